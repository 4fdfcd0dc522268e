"""The process that does one job: python -m engine.study._worker STUDY JOB SERVER_PID"""

import logging
import os
import sys
import threading
import time
from contextlib import suppress
from functools import partial

from engine.errors import InputError, StorageError
from engine.storage import Database, JobTable, stored_form
from engine.study._store import StudyStore
from engine.system import end_with, give_way

_BEAT_SECONDS = 0.4
_OUR_FAULT = (
    "Something went wrong in Weighpoint itself, and nothing was changed. The window where it was started has the "
    "details for a bug report."
)


class Reporter:
    """Keeps the latest progress, so that reporting often costs nothing."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._news: list[dict[str, object]] = []

    def __call__(self, done: float, so_far: object = None) -> None:
        # From the first report, so that loading libraries does not count as work.
        began, done_then = self._first = self._first or (time.monotonic(), done)
        is_steady = done - done_then > 0.05
        left = (time.monotonic() - began) * (1 - done) / (done - done_then) if is_steady else None
        self._news = [{"progress": done, "seconds_left": left, "result": so_far}]

    def take(self) -> dict[str, object]:
        news = self._news.pop() if self._news else {}
        return {name: stored_form(value) for name, value in news.items()}


def do_job(database: Database, study_id: str, job_id: str, report: Reporter) -> None:
    contents = StudyStore(database, study_id)
    if (job := contents.jobs.get(job_id)) is None:
        return
    try:
        ending = {"state": "done", "progress": 1, "result": stored_form(job.request.run(contents, report))}
    except (InputError, StorageError) as error:
        ending = {"state": "failed", "message": str(error), "result": None}
    except Exception:
        logging.exception("A job failed.")
        ending = {"state": "failed", "message": _OUR_FAULT, "result": None}
    contents.jobs.table.update_running(job_id, **ending)


def main(study_id: str, job_id: str, server_pid: str) -> None:
    give_way()
    database, report, is_over = Database(), Reporter(), threading.Event()
    update = partial(JobTable(database, study_id).update_running, job_id)
    end_with(int(server_pid), lambda: update(state="interrupted", result=None))

    def beat() -> None:
        while not is_over.wait(_BEAT_SECONDS):
            with suppress(StorageError):  # a busy database; the next beat tries again
                if not update(**report.take()) and not is_over.wait(_BEAT_SECONDS):
                    os._exit(0)

    threading.Thread(target=beat, daemon=True).start()
    with suppress(KeyboardInterrupt):
        do_job(database, study_id, job_id, report)
        is_over.set()
        return
    update(state="interrupted", result=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
