"""Showing long work while a worker does it."""

from collections.abc import Callable
from typing import Any, NoReturn

import streamlit as st

from engine.storage import StudyRow
from engine.study import Job, Jobs, R, Request
from pages.parts import studies
from pages.parts.display import explained, plain

_ENDINGS = {"cancelled": "was cancelled", "interrupted": "was interrupted, because its process or Weighpoint stopped"}


def is_done(jobs: Jobs, job: Job[Any], what: str, draw_so_far: Callable[[Any], None] | None = None) -> bool:
    """Say whether a job is done.

    Until it is, this draws its progress, or else why it came to nothing. `what` is a noun, such as "The search".
    """
    if job.state == "running":
        # Redrawing a chart takes the browser a good part of a core, which the worker often shares.
        st.fragment(_follow, run_every=2 if draw_so_far else 0.5)(jobs, job.id, what, draw_so_far)
    elif job.state != "done":
        if job.state == "failed":
            st.error(plain(job.message))
        else:
            st.info(f"{what} {_ENDINGS[job.state]}. Nothing else was lost.")
        with st.container(horizontal=True):
            st.button("Run it again", key=f"again-{job.id}", on_click=start, args=(jobs, job.request))
            st.button("Dismiss", key=f"dismiss-{job.id}", on_click=jobs.remove, args=(job.id,), type="tertiary")
    return job.state == "done"


def result_on_request(jobs: Jobs, request: Request, label: str, what: str, *, is_main: bool = False) -> Any | None:
    """Give a job's result, or None until the button with that `label` has started it and it is done."""
    if (job := jobs.find(request)) is None:
        st.button(label, type="primary" if is_main else "secondary", on_click=start, args=(jobs, request))
    return jobs.result(job) if job and is_done(jobs, job, what) else None


def start(jobs: Jobs, request: Request) -> None:
    """Start a job, for a button's callback."""
    with explained():
        jobs.start(request)


def start_alone(jobs: Jobs, study: StudyRow, request: Request) -> NoReturn:
    """Start a set-up's job, which replaces any earlier one.

    The set-up stays on the page, in case it needs correcting.
    """
    for earlier in jobs.of(type(request)):
        jobs.remove(earlier.id)
    jobs.start(request)
    studies.choose(study.name, scroll_to_top=True)
    st.rerun()


def take_result(jobs: Jobs, request_type: type[R], what: str) -> tuple[R, Any] | None:
    """Follow a set-up's job. Its request and result are given once, and then it is removed."""
    for job in jobs.of(request_type):
        if is_done(jobs, job, what):
            result = jobs.result(job)
            jobs.remove(job.id)
            return job.request, result
    return None


def _follow(jobs: Jobs, job_id: str, what: str, draw_so_far: Callable[[Any], None] | None) -> None:
    if (job := jobs.get(job_id)) is None or job.state != "running":
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(min(job.progress, 1.0), f"{what} is {_stage(job)}. You can leave this page; it goes on.")
        st.button("Cancel", key=f"cancel-{job_id}", on_click=jobs.cancel, args=(job_id,))
    if draw_so_far and (so_far := jobs.result(job)):
        draw_so_far(so_far)


def _stage(job: Job[Any]) -> str:
    if job.seconds_left is None:
        return "under way"
    left = f"{max(round(job.seconds_left), 1)} s" if job.seconds_left < 90 else f"{job.seconds_left / 60:.0f} min"
    return f"{job.progress:.0%} done, with about {left} left"
