"""Long work. Each job has a process of its own, which writes its progress and its result to the job's row."""

import os
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

import engine
from engine.errors import InputError
from engine.storage import Database, JobRow, JobTable, restored, stored_form

JobState = Literal["running", "done", "failed", "cancelled", "interrupted"]
MOST_AT_ONCE = 4
_POLL_SECONDS = 0.2
_SILENCE_SECONDS = 20  # after which a worker is taken for dead


class Request:
    """Something that a worker can do. A subclass is a frozen dataclass, and names its stored kind and its result."""

    by_kind: ClassVar[dict[str, type["Request"]]] = {}
    kind: ClassVar[str]
    gives: ClassVar[Any]
    subject: str  # the id of what the job belongs to, or "" for a set-up

    def __init_subclass__(cls, *, kind: str, gives: Any) -> None:
        cls.kind, cls.gives = kind, gives
        Request.by_kind[kind] = cls

    def run(self, contents: Any, report: Callable[..., object]) -> object:
        """Do the work on a study's store. `report` takes the share that is done, and perhaps the result so far."""
        raise NotImplementedError


R = TypeVar("R", bound=Request)


@dataclass(frozen=True)
class Job(Generic[R]):
    id: str
    request: R
    state: JobState
    progress: float
    seconds_left: float | None
    message: str  # why it failed


class Jobs:
    """A study's long work: starting it, following it and cancelling it."""

    def __init__(self, database: Database, study_id: str) -> None:
        self.table = JobTable(database, study_id)
        self._finished_result = lru_cache(8)(self._result)
        self._starting = threading.Lock()

    def of(self, request_type: type[R], subject: str = "") -> list[Job[R]]:
        """List a subject's jobs of one kind, newest first."""
        return self._select(kind=request_type.kind, subject=subject)

    def get(self, job_id: str) -> Job[Any] | None:
        return next(iter(self._select(id=job_id)), None)

    def find(self, request: R) -> Job[R] | None:
        return next((job for job in self.of(type(request), request.subject) if job.request == request), None)

    def _select(self, **equal_to: str) -> list[Job[Any]]:
        def state_of(row: JobRow) -> Any:
            return "interrupted" if row.state == "running" and time.time() - row.heard > _SILENCE_SECONDS else row.state

        return [
            Job(
                row.id,
                restored(row.request, Request.by_kind[row.kind]),
                state_of(row),
                row.progress,
                row.seconds_left,
                row.message,
            )
            for row in self.table.select(**equal_to)
            if row.kind in Request.by_kind
        ]

    def result(self, job: Job[Any]) -> Any:
        """Give a job's result. A running job gives what it has so far, or None."""
        return (self._finished_result if job.state == "done" else self._result)(job.id, job.request.kind)

    def _result(self, job_id: str, kind: str) -> Any:
        stored = self.table.result(job_id)
        return None if stored is None else restored(stored, Request.by_kind[kind].gives)

    def start(self, request: R) -> Job[R]:
        """Start a worker. The same request again gives the same job, as the newest, unless that came to nothing."""
        with self._starting:
            earlier = self.find(request)
            if earlier and earlier.state in ("running", "done"):
                self.table.make_newest(earlier.id)
                return earlier
            if sum(job.state == "running" for job in self._select(state="running")) >= MOST_AT_ONCE:
                raise InputError(f"This study already has {MOST_AT_ONCE} jobs running. Wait for one, or cancel it.")
            job = Job(uuid.uuid4().hex, request, "running", 0, None, "")
            self.table.add(
                job.id, request.kind, request.subject, stored_form(request), in_place_of=earlier.id if earlier else None
            )
            _launch(self.table.database, self.table.study_id, job.id)
            return job

    def wait_for(self, request: R) -> Job[R]:
        """Start a job and wait until it is done. An interruption cancels it."""
        job = self.start(request)
        try:
            while job.state == "running":
                time.sleep(_POLL_SECONDS)
                job = self.get(job.id) or replace(job, state="cancelled")
        except KeyboardInterrupt:
            self.cancel(job.id)
            raise
        if job.state != "done":
            raise InputError(job.message or f"The work was {job.state}. Run it again.")
        return job

    def cancel(self, job_id: str) -> None:
        """Cancel a job. Its worker sees that within a second, and ends."""
        self.table.update_running(job_id, state="cancelled", result=None)

    def remove(self, job_id: str) -> None:
        self.table.remove(job_id)


def _launch(database: Database, study_id: str, job_id: str) -> None:
    settings = {
        "WEIGHPOINT_STORAGE": database.url.render_as_string(hide_password=False),
        "WEIGHPOINT_WHO": database.who(),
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
            JobTable(database, study_id).update_running(job_id, state="interrupted", result=None)

    threading.Thread(target=note_a_crash, daemon=True).start()
