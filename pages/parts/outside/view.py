"""What every tab is about: one audit's files, its rebuild, and the group in question."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import streamlit as st

from engine.demos._self_check import Simulation, simulate
from engine.errors import InputError
from engine.policies._outside._dossier import Dossier
from engine.policies._outside._findings import group_in_view
from engine.policies._outside._inquiry import Approach, Inquiry, Rebuilt, features_for, first_approach, try_rebuilding
from engine.study._contents import Contents
from engine.study._outside_audits import OutsideAudit
from pages.parts.memory import remembered
from pages.parts.text import explained

TITLE = "Is somebody else's model fair?"


@dataclass(frozen=True)
class View:
    contents: Contents
    audit: OutsideAudit

    @property
    def simulation(self) -> Simulation:
        rehearsal = self.audit.rehearsal
        assert rehearsal
        return remembered(
            "simulation",
            rehearsal,
            lambda: simulate(rehearsal.hidden(self.contents.analyses.open), rehearsal.conditions),
        )

    @cached_property
    def dossier(self) -> Dossier:
        files = self.audit.files
        with st.spinner("Opening the files…"):
            return remembered(
                "dossier",
                (self.audit.id, self.audit.rehearsal),
                lambda: files.dossier(self.contents.table) if files else self.simulation.dossier(),
            )

    @cached_property
    def approach(self) -> Approach:
        return self.audit.approach or first_approach(self.dossier)

    @cached_property
    def _rebuilt(self) -> Rebuilt | str:
        features = features_for(self.dossier, self.approach)

        with st.spinner("Rebuilding the model…"):
            return remembered("rebuilt", (self.dossier, features), lambda: try_rebuilding(self.dossier, features))

    @property
    def why_no_rebuild(self) -> str:
        return self._rebuilt if isinstance(self._rebuilt, str) else ""

    @property
    def inquiry(self) -> Inquiry:
        if not self.approach.grouping.columns:
            raise InputError("Choose a column to make the groups from. The log needs one, such as sex or age.")
        inputs = self.dossier, self.approach, None if isinstance(self._rebuilt, str) else self._rebuilt
        return remembered("inquiry", inputs, lambda: Inquiry.of(*inputs))

    @property
    def group(self) -> str:
        return group_in_view(self.inquiry)

    def set(self, **fields: Any) -> None:
        with explained():
            self.contents.outside.change(self.audit.id, approach=replace(self.approach, **fields))
