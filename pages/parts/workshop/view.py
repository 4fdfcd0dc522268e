"""What every tab is about: one of the study's workshops, and the room at one moment."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.figures import enlarged
from engine.storage import StudyRow
from engine.study import Attendee, Workshop, last_two
from engine.wording import distinct_names
from pages.parts import drafts, studies
from pages.parts.display import chart, plain
from pages.parts.drafts import remembered
from pages.parts.layout import View, title_row
from pages.parts.shortlist import draw_out_of_date

_SLOW_SECONDS, _CROWD, _MOST_PROJECTED = 1, 60, 100


@dataclass(frozen=True)
class WorkshopView(View):
    workshop: Workshop[Any, Any]
    is_projected: bool

    def change(self, **fields: Any) -> None:
        self.save(lambda: self.workshop.change(**fields))

    def chart(self, figure: go.Figure, *, key: str, alt: str) -> None:
        chart(enlarged(figure) if self.is_projected else figure, key=key, alt=alt)

    def halves(self) -> list[DeltaGenerator]:
        """Make two halves, side by side, except in large type."""
        return [st.container(), st.container()] if self.is_projected else list(st.columns(2, gap="medium"))

    def results(self) -> tuple[list[Attendee[Any]], dict[int, Any]]:
        """Everyone, and the room's result by round. While a hall answers, a slow result is kept for a while."""
        subject, attendees, until = st.session_state.get("kept-room", (None, [], 0))
        if subject is not self.workshop or time.monotonic() > until or self.workshop.plan.phase != "open":
            attendees = self.workshop.attendees()
            st.session_state["kept-room"] = self.workshop, attendees, 0
        pooled = self._sample_of(attendees)
        return attendees, remembered("room", (self.workshop, pooled), lambda: self.workshop.groups(pooled))

    def _sample_of(self, attendees: list[Attendee[Any]]) -> list[Attendee[Any]]:
        """While a hall answers, the projector follows a random part of it, since pooling all would slow the phones."""
        if not (self.is_projected and self.workshop.plan.phase == "open" and len(attendees) > _MOST_PROJECTED):
            return attendees
        return sorted(attendees, key=lambda each: each.person.id)[:_MOST_PROJECTED]  # ids are random

    def _declared_sample(self, attendees: list[Attendee[Any]]) -> list[Attendee[Any]]:
        if len(pooled := self._sample_of(attendees)) < len(attendees):
            st.caption(
                f"A random {len(pooled)} of the {len(attendees):,} who have joined. All count once the room is paused."
            )
        return pooled

    @contextmanager
    def sparing_the_phones(self) -> Iterator[None]:
        """If what is drawn inside takes long, keep its result for four times as long before working it out again."""
        start = time.monotonic()
        yield
        if (took := time.monotonic() - start) > _SLOW_SECONDS and (kept := st.session_state.get("kept-room")):
            st.session_state["kept-room"] = *kept[:2], max(kept[2], time.monotonic() + 4 * took)

    @property
    def is_crowded(self) -> bool:
        """Whether so many are still answering that looking for segments must wait for their own tab."""
        return len(self.results()[0]) > _CROWD and self.workshop.plan.phase == "open"

    def result(self) -> Any | None:
        """Give the result of the round that the facilitator chooses. Without one, this says why."""
        attendees, by_round = self.results()
        if not by_round:
            st.info("Results appear here once two people have answered a few questions.")
            return None
        number = self.workshop.main_round(self._declared_sample(attendees), by_round)
        if len(by_round) > 1 or number < self.workshop.plan.round:
            key = f"round-{self.workshop.subject}-{number}"
            number = st.segmented_control(
                "Round",
                list(by_round),
                default=number,
                required=True,
                format_func="Round {}".format,
                key=key,
                label_visibility="collapsed",
                persist_state="page",
            )
        return by_round[number]

    def last_two_rounds(self) -> tuple[Any, Any] | None:
        """Give the last two rounds, cut down to the people in both. Without them, this says why."""
        attendees, by_round = self.results()
        self._declared_sample(attendees)
        if (shared := last_two(list(by_round.values()))) is None:
            st.info("This appears once two people have answered in both rounds.")
        return shared


def subjects(study: StudyRow) -> dict[str, str]:
    """Titles by id, oldest first. Models that a search added have no questions of their own."""
    contents = studies.contents(study.id)
    titles = {each.id: f"{contents.question(each.id)} ({each.name})" for each in contents.analyses.set_ups}
    titles |= {each.id: each.name for each in contents.questions.listings}
    return dict(zip(titles, distinct_names(titles.values()), strict=True))


def draw_header(study: StudyRow, titles: dict[str, str]) -> WorkshopView:
    contents, is_projected = studies.contents(study.id), st.query_params.get("projector") == "on"
    latest = max(reversed(titles), key=lambda each: contents.workshop(each).is_planned)
    subject = drafts.chosen_in_address("workshop", titles, latest)
    with title_row(contents.question(subject)):
        if not is_projected and contents.decision.comparison_of(subject) and st.button("Go to Decision"):
            studies.go_to(study.name, "decision")
        if len(titles) > 1 and not is_projected:
            with st.popover("Questions"):
                for other, title in titles.items():
                    st.button(
                        plain(title),
                        on_click=st.session_state.update,
                        args=({"workshop": other},),
                        disabled=other == subject,
                        width="stretch",
                    )
    if not is_projected:
        draw_out_of_date(study, subject)
    return WorkshopView(study, contents.workshop(subject), is_projected)
