"""The shortlist's policies as the library shows them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from engine.analyses.policy import (
    Application,
    MatrixPolicy,
    Policy,
    apply_matrix_policy,
    apply_policy,
    later_outcome,
    prepared,
)
from engine.analyses.thresholds import (
    OperatingPoint,
    Rows,
    left_out_text,
)
from engine.checks import checked_name
from engine.errors import InputError, InputWarning
from engine.study._outcomes import checked_prevalence
from engine.study._store import StudyStore
from engine.tables import Table
from engine.text.rule_sheet import matrix_rule_sheet, rule_sheet
from engine.wording import distinct_names, named, quoted


def left_out_notes(rows: Rows) -> list[str]:
    return [f"Left out: {left_out_text(rows.left_out)}."] if rows.left_out else []


def warn_of(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=3)


@dataclass(frozen=True, repr=False)
class SavedPolicy:
    """A policy on a study's shortlist. Get one from `Study.policy`, `Study.adopted` or a `save_policy`."""

    _store: StudyStore
    _policy: Policy

    @property
    def name(self) -> str:
        return self._policy.name

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """Decide new cases, and give the table with the column `Decision` in front.

        A decision is "flag", "pass" or "review". A case unlike those that the policy was chosen on is "not decided",
        with a warning, and `Why not decided` gives the reason.
        """
        analysis = self._store.analyses.open(self._policy.analysis)
        cases = self._store.with_model_risks(self._policy, Table.of(table))
        return _decisions(apply_policy(analysis, self._policy, cases.frame, units=table.attrs.get("units", {})))

    @property
    def rule(self) -> str:
        """The policy as a text that people can follow, with every number exact."""
        store, policy = self._store, self._policy
        return rule_sheet(
            store.analyses.open(policy.analysis), policy, store.decision.adopted, store.about_the_model(policy)
        )

    def check(self, table: pd.DataFrame, *, prevalence: float | None = None) -> OperatingPoint:
        """Judge the policy on cases with outcomes. If they include its test rows, that counts as a look.

        Give the population's `prevalence` if these cases are a case-control sample.
        """
        analyses, policy = self._store.analyses, self._policy
        cases = self._store.with_model_risks(policy, Table.of(table))
        outcome = analyses.listing(policy.analysis).config.outcome
        if outcome.prevalence and prevalence is None:
            warn_of(
                [
                    "The policy was chosen on a case-control sample. Without prevalence, these cases are "
                    "taken as a cohort."
                ]
            )
        analysis = analyses.open(policy.analysis)
        outcome = later_outcome(analysis, prepared(analysis, cases.frame))
        outcome = replace(outcome, prevalence=checked_prevalence(prevalence))
        while (point := analyses.check_on(policy, cases, outcome)) is None:
            analyses.reveal_test_result(policy.analysis, policy.settings, policy.rule)
        warn_of(left_out_notes(point.sample.rows))
        return point

    def __repr__(self) -> str:
        return f"SavedPolicy({self.name!r}): {self._policy.record.finding}"


@dataclass(frozen=True, repr=False)
class SavedMatrixPolicy:
    """A cost matrix with its model. Get one from `Study.policy` or `Study.adopted`."""

    _store: StudyStore
    _policy: MatrixPolicy

    @property
    def name(self) -> str:
        return self._policy.name

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give the table with `Decision`, which is each case's cheapest action, and the classes' probabilities."""
        first = self._store.table(self._policy.table)
        return _decisions(apply_matrix_policy(self._policy, first, Table.of(table).frame, table.attrs.get("units", {})))

    @property
    def rule(self) -> str:
        return matrix_rule_sheet(self._policy, self._store.decision.adopted_matrix)

    def __repr__(self) -> str:
        return f"SavedMatrixPolicy({self.name!r})"


def _decisions(applied: Application) -> pd.DataFrame:
    for note in applied.cautions:
        warnings.warn(note, InputWarning, stacklevel=3)
    # A decision from an earlier run must not keep the name under which the caller looks for this one.
    return applied.decisions.set_axis(distinct_names(["Decision", *applied.decisions.columns[1:]]), axis=1)


def adopted_policy(store: StudyStore) -> SavedPolicy | SavedMatrixPolicy | None:
    if matrix := store.decision.adopted_matrix:
        return SavedMatrixPolicy(store, store.matrix_policies.get(matrix.policy))
    return SavedPolicy(store, adoption.policy) if (adoption := store.decision.adopted) else None


def saved_policy(store: StudyStore, name: str) -> SavedPolicy:
    by_name = {policy.name: policy for policy in store.analyses.shortlist}
    if (policy := by_name.get(checked_name("policy", name))) is None:
        remedy = f"It has {named(by_name)}." if by_name else "Save one first."
        raise InputError(f"The shortlist has no policy {quoted(name)}. {remedy}")
    return SavedPolicy(store, policy)
