"""What every tab is about: one workshop, and the room at one moment."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.figures._style import enlarged
from engine.study._catalogue import StudyRow
from engine.study._contents import Contents
from engine.study._workshop import Attendee, Workshop, last_two
from pages.parts.charts import chart
from pages.parts.memory import remembered
from pages.parts.text import explained


@dataclass(frozen=True)
class View:
    study: StudyRow
    contents: Contents
    workshop: Workshop[Any, Any]
    is_projected: bool

    def change(self, **fields: Any) -> None:
        with explained():
            self.workshop.change(**fields)

    def chart(self, figure: go.Figure, *, key: str, alt: str) -> None:
        chart(enlarged(figure) if self.is_projected else figure, key=key, alt=alt)

    def halves(self) -> list[DeltaGenerator]:
        """Side by side, except in large type."""
        return [st.container(), st.container()] if self.is_projected else list(st.columns(2, gap="medium"))

    def results(self) -> tuple[list[Attendee[Any]], dict[int, Any]]:
        """Everyone, and the room's result by round."""
        attendees = self.workshop.attendees()
        return attendees, remembered("room", (self.workshop, attendees), lambda: self.workshop.groups(attendees))

    def result(self) -> Any | None:
        """Of the round that the facilitator chooses. Without one, this says why."""
        attendees, by_round = self.results()
        if not by_round:
            st.info("Results appear here once two people have answered a few questions.")
            return None
        number = self.workshop.main_round(attendees, by_round)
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
        """Cut down to the people in both. Without them, this says why."""
        _, by_round = self.results()
        if (shared := last_two(list(by_round.values()))) is None:
            st.info("This appears once two people have answered in both rounds.")
        return shared
