"""RECAST, for the library."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine._checks import check_choice, check_whole
from engine._wording import quoted
from engine.costs._inputs import yes_or_no
from engine.errors import InputError, InputWarning
from engine.fairness._rebuild._alignment import aligned, comparable, too_many_levels
from engine.fairness._rebuild._blend import BLEND, METHOD_NAMES, Method, Rebuild, rebuild
from engine.fairness._rebuild._counterfactuals import Counterfactuals, tied


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate:
    """Get one from `reconstruct`."""

    _rebuild: Rebuild
    _name: str
    _log: pd.DataFrame

    @property
    def fidelity(self) -> float:
        """The share of cases that it is estimated to decide as the real model does, by cross-validation on the log.

        Compare it with the share of the commoner decision, which guessing reaches.
        """
        return self._rebuild.fidelity(self._name)

    def score(self, cases: pd.DataFrame) -> np.ndarray:
        """From 0 to 1, and at least 0.5 for a case that it accepts. It is not the real model's probability."""
        rows, notes = aligned(_checked("cases", cases, may_be_empty=True), self._log, "cases")
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=2)
        return self._rebuild.scores(rows, self._name)

    def predict(self, cases: pd.DataFrame) -> np.ndarray:
        """1 for a case that it accepts, and 0 otherwise."""
        return (self.score(cases) >= 0.5).astype(int)


def reconstruct(
    cases: pd.DataFrame,
    decisions: ArrayLike,
    counterfactuals: pd.DataFrame | None = None,
    *,
    method: Method = "blend",
    in_differences: bool = False,
    random_state: int = 0,
) -> Surrogate:
    """Rebuild a model from a log of its decisions, after RECAST (Zhao et al., arXiv 2606.27948).

    Parameters
    ----------
    cases : the features, indexed by id. Cases with one id are held out together.
    decisions : 1 or True for a case that was accepted, matched by position.
    counterfactuals : changes that would have got a refused case accepted, indexed by its id. A blank or a missing
        column means unchanged, and a case may have several or none. Any that cannot be used are left out with an
        `InputWarning`.
    in_differences : whether the counterfactuals' numbers are to be added to the case's, and not to replace them.
    method : "blend" weighs up to seven models by cross-validation. "recast" is the published rule, and "metric" is that
        rule after whitening, with a refitted boundary. docs/method-outside-audit.md has the details.
    """
    log, accepted = (
        comparable(_checked("cases", cases), "cases"),
        yes_or_no("decisions", decisions, meaning="an acceptance"),
    )
    if len(accepted) != len(log):
        raise InputError(
            f"cases has {len(log):,} rows and decisions {len(accepted):,}. Give one decision for each case."
        )
    check_choice("method", method, METHOD_NAMES)
    check_whole("random_state", random_state)
    ids, found = log.index.to_flat_index().to_series(), Counterfactuals.none(log)
    if counterfactuals is not None and len(table := _checked("counterfactuals", counterfactuals, may_be_empty=True)):
        found = tied(
            log,
            accepted,
            ids,
            table,
            table.index.to_flat_index().to_series(),
            "counterfactuals",
            in_differences=in_differences,
        )
    name, people = METHOD_NAMES[method], pd.factorize(ids, use_na_sentinel=False)[0]
    built = rebuild(log, accepted, people, found, only=None if name == BLEND else name, random_state=random_state)
    for note in (*too_many_levels(log, "cases"), *found.notes):
        warnings.warn(note, InputWarning, stacklevel=2)
    return Surrogate(built, name, log)


def _checked(argument: str, frame: object, *, may_be_empty: bool = False) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame) or (frame.empty and not may_be_empty):
        raise InputError(f"{argument} must be a DataFrame with a row for each case and a column for each feature.")
    if (renamed := frame.set_axis([str(name) for name in frame.columns], axis=1)).columns.has_duplicates:
        raise InputError(
            f"{argument} repeats the column {quoted(renamed.columns[renamed.columns.duplicated()][0])}. Rename it."
        )
    return renamed
