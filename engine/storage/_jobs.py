"""The rows of long work, in which a worker leaves its progress and its result."""

import time
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from engine.storage._database import Database
from engine.storage._schema import jobs
from engine.storage._streams import Payload, Statement, deleted_study


@dataclass(frozen=True)
class JobRow:
    id: str
    kind: str
    request: Payload
    state: str
    progress: float
    seconds_left: float | None
    message: str
    heard: float  # the Unix time of the worker's last word


class JobTable:
    """One study's jobs."""

    def __init__(self, database: Database, study_id: str) -> None:
        self.database, self.study_id = database, study_id

    def select(self, **equal_to: str) -> list[JobRow]:
        """List the jobs whose columns have these values, newest first."""
        query = (
            sa.select(*(jobs.c[column.name] for column in fields(JobRow)))
            .filter_by(study_id=self.study_id, **equal_to)
            .order_by(jobs.c.started.desc())
        )
        with self.database.transaction() as connection:
            return [JobRow(*row) for row in connection.execute(query)]

    def result(self, job_id: str) -> Any:
        with self.database.transaction() as connection:
            return connection.scalar(sa.select(jobs.c.result).where(jobs.c.id == job_id))

    def add(self, job_id: str, kind: str, subject: str, request: Payload, *, in_place_of: str | None) -> None:
        now = time.time()
        if not self.database.insert_unless_there(
            jobs,
            jobs.delete().where(jobs.c.id == in_place_of),
            id=job_id,
            study_id=self.study_id,
            kind=kind,
            subject=subject,
            request=request,
            state="running",
            progress=0,
            message="",
            started=now,
            heard=now,
        ):
            raise deleted_study()

    def make_newest(self, job_id: str) -> None:
        self._execute(jobs.update().where(jobs.c.id == job_id).values(started=time.time()))

    def update_running(self, job_id: str, **values: object) -> bool:
        """Change a job, and say whether it was still running. Nothing overwrites a cancellation."""
        change = jobs.update().where(jobs.c.id == job_id, jobs.c.state == "running")
        return self._execute(change.values(heard=time.time(), **values))

    def remove(self, job_id: str) -> None:
        self._execute(jobs.delete().where(jobs.c.id == job_id))

    def erasure_of_set_ups(self, table: str) -> Statement:
        """Give the statement that removes the jobs that belong to nothing yet, and whose requests name this table."""
        names_it = sa.or_(*(jobs.c.request[part].as_string() == table for part in ("table", "history", "population")))
        return jobs.delete().where(jobs.c.study_id == self.study_id, jobs.c.subject == "", names_it)

    def _execute(self, statement: Statement) -> bool:
        with self.database.transaction() as connection:
            return bool(connection.execute(statement).rowcount)
