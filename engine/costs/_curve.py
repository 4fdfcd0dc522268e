"""The public face of a sweep."""

from dataclasses import dataclass
from numbers import Integral

from numpy.typing import ArrayLike

from engine.costs._costs import Costs
from engine.costs._inputs import outcomes_and_scores
from engine.costs._sweep import Sweep
from engine.errors import InputError


@dataclass(frozen=True)
class Cut:
    threshold: float  # flag when score >= threshold; infinite for "flag nobody"
    cost: float  # per row
    flagged: int


@dataclass(frozen=True, eq=False, repr=False)
class CostCurve:
    """Get one from `cost_curve`."""

    _sweep: Sweep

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
        sweep = self._sweep
        cut = sweep.cheapest(costs, sweep.candidates(sweep.last if capacity is None else sweep.within(capacity)))
        return Cut(float(sweep.thresholds[cut]), float(sweep.cost(costs, cut)), int(sweep.flagged[cut]))


def cost_curve(y_true: ArrayLike, y_score: ArrayLike) -> CostCurve:
    """Count the events caught and the false alarms at every distinct score.

    Parameters
    ----------
    y_true : 1 or True for the event. One class alone is allowed.
    y_score : any numbers that rise with the risk; they need not be probabilities.
    """
    return CostCurve(Sweep.of(*outcomes_and_scores(y_true, y_score)))
