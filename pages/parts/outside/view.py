"""What every tab is about: one audit's files, its rebuild, and the group in question."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import streamlit as st

from engine.analyses.outside import (
    AuditConfig,
    AuditData,
    BlackBoxAudit,
    ScoredSurrogate,
    features_for,
    first_audit_config,
    try_surrogate,
)
from engine.errors import InputError
from engine.simulators import Simulation, simulate
from engine.study import OutsideAudit
from engine.text.outside import group_in_view
from pages.parts.drafts import remembered
from pages.parts.layout import View

TITLE = "Is somebody else's model fair?"


@dataclass(frozen=True)
class AuditView(View):
    listing: OutsideAudit

    @property
    def simulation(self) -> Simulation:
        rehearsal = self.listing.rehearsal
        assert rehearsal
        return remembered(
            "simulation",
            rehearsal,
            lambda: simulate(rehearsal.hidden(self.contents.analyses.open), rehearsal.conditions),
        )

    @cached_property
    def audit_data(self) -> AuditData:
        files = self.listing.files
        with st.spinner("Opening the files…"):
            return remembered(
                "dossier",
                (self.listing.id, self.listing.rehearsal),
                lambda: files.audit_data(self.contents.table) if files else self.simulation.audit_data(),
            )

    @cached_property
    def audit_config(self) -> AuditConfig:
        return self.listing.audit_config or first_audit_config(self.audit_data)

    @cached_property
    def _surrogate(self) -> ScoredSurrogate | str:
        features = features_for(self.audit_data, self.audit_config)

        with st.spinner("Rebuilding the model…"):
            return remembered("rebuilt", (self.audit_data, features), lambda: try_surrogate(self.audit_data, features))

    @property
    def why_no_rebuild(self) -> str:
        return self._surrogate if isinstance(self._surrogate, str) else ""

    @property
    def audit(self) -> BlackBoxAudit:
        if not self.audit_config.grouping.columns:
            raise InputError("Choose a column to make the groups from. The log needs one, such as sex or age.")
        inputs = self.audit_data, self.audit_config, None if isinstance(self._surrogate, str) else self._surrogate
        return remembered("inquiry", inputs, lambda: BlackBoxAudit.of(*inputs))

    @property
    def group(self) -> str:
        return group_in_view(self.audit)

    def set(self, **fields: Any) -> None:
        self.save(
            lambda: self.contents.outside.change(self.listing.id, audit_config=replace(self.audit_config, **fields))
        )
