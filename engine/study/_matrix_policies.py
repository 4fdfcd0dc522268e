"""A study's policies with more than two classes or actions."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from engine.analyses.policy import MatrixPolicy
from engine.analyses.thresholds import Triage
from engine.checks import checked_name
from engine.storage import Database, Index, Names, Registry
from engine.tables import checked_text


class MatrixPolicies:
    def __init__(self, database: Database, study_id: str, check_unused: Callable[[str], None]) -> None:
        self._check_unused = check_unused
        self._names = Names(database, study_id)
        self._policies = Registry(
            Index(database, study_id, "matrices"),
            MatrixPolicy,
            "policy",
            added="matrix_saved",
            deleted="matrix_removed",
        )

    def all(self) -> list[MatrixPolicy]:
        return [self.get(key) for key in self._policies.by_id()]

    def get(self, policy_id: str) -> MatrixPolicy:
        policy = self._policies.get(policy_id)
        return replace(policy, who=self._names.by_id().get(policy.who, "(erased)"))

    def save(self, triage: Triage, table: str, *, name: str, who: str, why: str) -> None:
        name, actor = checked_name("policy", name), self._names.signatory_id(checked_name("person who chose it", who))
        counts, costs = triage.table.to_numpy().tolist(), list(triage.costs.items())
        record = actor, checked_text(why, "reason"), datetime.now(UTC)

        def checked() -> MatrixPolicy:
            self._check_unused(name)
            return MatrixPolicy(uuid.uuid4().hex, name, table, triage.matrix, triage.model, counts, costs, *record)

        self._policies.add(checked, actor=actor)

    def remove(self, policy_id: str) -> None:
        if policy_id in self._policies.by_id():  # a second window may have been first
            self._policies.delete(policy_id)
