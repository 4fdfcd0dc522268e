"""Long work. Each job has a process of its own, which writes its progress and its result to the job's row."""

import os
import subprocess
import sys
import threading
import time
import uuid
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import sqlalchemy as sa

import engine
from engine.errors import InputError
from engine.study._database import Database
from engine.study._requests import KINDS, Request, kind_of
from engine.study._schema import jobs
from engine.study._streams import deleted_study
from engine.study._values import restored, stored_form

State = Literal["running", "done", "failed", "cancelled", "interrupted"]
R = TypeVar("R", bound=Request)
MOST_AT_ONCE = 4
_SILENCE_SECONDS = 20  # after which a worker is taken for dead


@dataclass(frozen=True)
class Job(Generic[R]):
    id: str
    request: R
    state: State
    progress: float
    seconds_left: float | None
    message: str  # why it failed


def update_running(database: Database, job_id: str, **values: object) -> bool:
    """False once the job has ended or been removed, so that nothing overwrites a cancellation."""
    with database.transaction() as connection:
        change = jobs.update().where(jobs.c.id == job_id, jobs.c.state == "running").values(heard=time.time(), **values)
        return bool(connection.execute(change).rowcount)


def erasure_of_jobs(study_id: str, subject: str) -> sa.Executable:
    return jobs.delete().where(jobs.c.study_id == study_id, jobs.c.subject == subject)


def erasure_of_set_up_jobs(study_id: str, table: str) -> sa.Executable:
    names_it = sa.or_(*(jobs.c.request[part].as_string() == table for part in ("table", "history", "population")))
    return jobs.delete().where(jobs.c.study_id == study_id, jobs.c.subject == "", names_it)


class Jobs:
    def __init__(self, database: Database, study_id: str) -> None:
        self._database, self._study_id = database, study_id
        self._finished_result = lru_cache(8)(self._result)
        self._starting = threading.Lock()

    def of(self, request_type: type[R], subject: str = "") -> list[Job[R]]:
        """Newest first."""
        return self._select(jobs.c.kind == kind_of(request_type), jobs.c.subject == subject)

    def get(self, job_id: str) -> Job[Any] | None:
        return next(iter(self._select(jobs.c.id == job_id)), None)

    def find(self, request: R) -> Job[R] | None:
        return next((job for job in self.of(type(request), request.subject) if job.request == request), None)

    def _select(self, *conditions: sa.ColumnElement[bool]) -> list[Job[Any]]:
        query = sa.select(*(column for column in jobs.c if column is not jobs.c.result))
        with self._database.transaction() as connection:
            rows = connection.execute(
                query.where(jobs.c.study_id == self._study_id, *conditions).order_by(jobs.c.started.desc())
            ).all()
        return [
            Job(
                row.id,
                restored(row.request, KINDS[row.kind][0]),
                "interrupted" if row.state == "running" and time.time() - row.heard > _SILENCE_SECONDS else row.state,
                row.progress,
                row.seconds_left,
                row.message,
            )
            for row in rows
        ]

    def result(self, job: Job[Any]) -> Any:
        """Of a running job, what it has so far, or None."""
        return (self._finished_result if job.state == "done" else self._result)(job.id)

    def _result(self, job_id: str) -> Any:
        with self._database.transaction() as connection:
            row = connection.execute(sa.select(jobs.c.kind, jobs.c.result).where(jobs.c.id == job_id)).first()
        return None if row is None or row.result is None else restored(row.result, KINDS[row.kind][1])

    def start(self, request: R) -> Job[R]:
        """The same request again gives the same job, as the newest of its kind, unless that came to nothing."""
        with self._starting:
            return self._start(request)

    def _start(self, request: R) -> Job[R]:
        earlier, now = self.find(request), time.time()
        if earlier and earlier.state in ("running", "done"):
            with self._database.transaction() as connection:
                connection.execute(jobs.update().where(jobs.c.id == earlier.id).values(started=now))
            return earlier
        if sum(job.state == "running" for job in self._select(jobs.c.state == "running")) >= MOST_AT_ONCE:
            raise InputError(f"This study already has {MOST_AT_ONCE} jobs running. Wait for one, or cancel it.")
        job = Job(uuid.uuid4().hex, request, "running", 0, None, "")
        if not self._database.insert_unless_there(
            jobs,
            *([jobs.delete().where(jobs.c.id == earlier.id)] if earlier else []),
            id=job.id,
            study_id=self._study_id,
            kind=kind_of(type(request)),
            subject=request.subject,
            request=stored_form(request),
            state=job.state,
            progress=0,
            message="",
            started=now,
            heard=now,
        ):
            raise deleted_study()
        _launch(self._database, self._study_id, job.id)
        return job

    def cancel(self, job_id: str) -> None:
        """The worker sees it within a second, and ends."""
        update_running(self._database, job_id, state="cancelled", result=None)

    def remove(self, job_id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(jobs.delete().where(jobs.c.id == job_id))


def _launch(database: Database, study_id: str, job_id: str) -> None:
    settings = {
        "WEIGHPOINT_STORAGE": database.url.render_as_string(hide_password=False),
        "NUMBA_DISABLE_JIT": "1",  # compiling shap's loops takes seconds, and saves almost none
    }
    process = subprocess.Popen(
        [sys.executable, "-m", "engine.study._worker", study_id, job_id, str(os.getpid())],
        cwd=Path(engine.__file__).parent.parent,  # a checkout need not be installed
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
    )

    def note_a_crash() -> None:
        if process.wait():
            update_running(database, job_id, state="interrupted", result=None)

    threading.Thread(target=note_a_crash, daemon=True).start()
