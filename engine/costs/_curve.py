"""Every cut that the scores allow, counted once, so that new costs only reweigh the counts."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from engine.costs._costs import Costs
from engine.costs._inputs import outcomes_and_scores
from engine.errors import InputError

# Without it, costs (1, 3) and (0.1, 0.3) would break ties differently.
_SAME_COST = 1e-12


@dataclass(frozen=True)
class Cut:
    threshold: float  # flag when score >= threshold; infinite for "flag nobody"
    cost: float  # per row
    flagged: int


@dataclass(frozen=True, eq=False, repr=False)
class CostCurve:
    """Get one from `cost_curve`. Cuts run from "flag nobody" down to "flag everybody"."""

    _thresholds: np.ndarray
    _caught: np.ndarray
    _false_alarms: np.ndarray

    def best(self, costs: Costs, *, capacity: int | None = None) -> Cut:
        """The cheapest cut on these rows, as `.threshold`, `.cost` (per row) and `.flagged` (a count).

        Among equally cheap cuts it takes the one that flags fewest. With `capacity`, at most that many rows are
        flagged; equal scores always move together, so a tied block that does not fit is left out.

        The cost is optimistic, because the cut was chosen on the same rows. Judge it on others.
        """
        if not isinstance(costs, Costs):
            raise InputError(f"costs must be Costs(false_positive=..., false_negative=...), not {costs!r}.")
        if capacity is not None and (not isinstance(capacity, Integral) or isinstance(capacity, bool) or capacity < 0):
            raise InputError(f"capacity must be a whole number of rows, 0 or more, not {capacity!r}.")
        last = len(self._flagged) - 1 if capacity is None else np.searchsorted(self._flagged, capacity, "right") - 1
        cuts = np.append(self._corners[: np.searchsorted(self._corners, last)], last)
        spent, saved = costs._false_alarm * self._false_alarms[cuts], costs._miss * self._caught[cuts]
        added = spent - saved
        cheapest = added.argmin()
        tolerance = _SAME_COST * (abs(spent[cheapest]) + abs(saved[cheapest]))
        chosen = np.argmax(added <= added[cheapest] + tolerance)
        passing_all = costs.false_negative * float(self._caught[-1]) + costs.true_negative * float(
            self._false_alarms[-1]
        )
        cost = (passing_all + added[chosen]) / self._flagged[-1]
        return Cut(float(self._thresholds[cuts[chosen]]), float(cost), int(self._flagged[cuts[chosen]]))

    @cached_property
    def _flagged(self) -> np.ndarray:
        return self._caught + self._false_alarms

    @cached_property
    def _corners(self) -> np.ndarray:
        """The cuts that can be cheapest, other than the last: where the ROC curve turns.

        Unlike the convex hull, they also hold the best cut under every capacity.
        """
        up, across = np.diff(self._caught), np.diff(self._false_alarms)
        return np.append(0, 1 + np.flatnonzero(up[:-1] * across[1:] != up[1:] * across[:-1]))


def cost_curve(y_true: ArrayLike, y_score: ArrayLike) -> CostCurve:
    """Count the events caught and the false alarms at every distinct score.

    Parameters
    ----------
    y_true : 1 or True for the event. One class alone is allowed.
    y_score : any numbers that rise with the risk; they need not be probabilities.
    """
    outcomes, scores = outcomes_and_scores(y_true, y_score)
    thresholds, counts = np.unique(scores, return_counts=True)
    event_scores = np.sort(scores[outcomes])
    caught = np.append(0, len(event_scores) - np.searchsorted(event_scores, thresholds)[::-1])
    flagged = np.append(0, np.cumsum(counts[::-1]))
    return CostCurve(np.append(np.inf, thresholds[::-1]), caught, flagged - caught)
