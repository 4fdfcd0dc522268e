"""Each person's taste, on options and a scale that the whole room shares."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from engine._wording import distinct_names, shortened
from engine.preferences._interview import Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._table_space import TableSpace
from engine.preferences._threads import one_thread
from engine.tables._display import shown

PANEL = 200
_FLAT = 1e-7
_PLACES = np.linspace(0, 1, 21)
_ODDS_OF_CARE = 6.0  # against a slip


@dataclass(frozen=True, eq=False)
class Taste:
    """A lean is an estimate over its own standard deviation."""

    values: np.ndarray  # by option, with mean 0 and standard deviation 1
    option_leans: np.ndarray  # by option of the panel: above the average
    split_leans: np.ndarray  # by split: the options that pass it above those that do not
    answers: int
    ideals: np.ndarray  # by number attribute: where from 0 to 1 it would be best, if nothing else mattered
    ideal_fits: np.ndarray  # and the share of the answers that this would explain


class Yardstick:
    """In ranges each person sees other points, so all are judged on an even spread of new ones."""

    def __init__(self, start: TableSpace | RangeSpace) -> None:
        self.start = start
        self._tastes: WeakKeyDictionary[Interview, Taste | None] = WeakKeyDictionary()

    @cached_property
    def space(self) -> TableSpace:
        if isinstance(self.start, TableSpace):
            return self.start
        from scipy.stats import qmc  # slow to import

        ranges, units = self.start.ranges, self.start.units
        shares = qmc.Halton(len(ranges), rng=np.random.default_rng(0)).random(PANEL)
        table = pd.DataFrame(self.start.values_at(shares), columns=list(ranges)).drop_duplicates()
        names = [
            ", ".join(
                shown(value, units[name]) if units.get(name) else f"{shortened(name, 12)} {shown(value)}"
                for name, value in point.items()
            )
            for point in table.to_dict("records")
        ]
        return TableSpace(table.set_axis(pd.Index(distinct_names(names), name="option")), list(ranges), units=units)

    @cached_property
    def panel(self) -> np.ndarray:
        """The rows on which uncertainty is worked out: all, or a draw from a large table."""
        rows = self.space.distinct
        return rows if len(rows) <= PANEL else np.sort(np.random.default_rng(0).choice(rows, PANEL, replace=False))

    @cached_property
    def _contrasts(self) -> np.ndarray:
        """Splits by options of the panel."""
        passes = self.space.splits.passes(self.space.points.bins[:, self.panel]).T
        return passes - passes.mean(axis=1, keepdims=True)

    @cached_property
    def numbers(self) -> list[str]:
        """The attributes on which someone could have an ideal."""
        table = self.space.table
        return [name for name in self.space.attributes if table[name].dtype.kind in "iuf" and table[name].nunique() > 3]

    @cached_property
    def _values(self) -> np.ndarray:
        """Options by number attributes."""
        return self.space.table[self.numbers].to_numpy(float, na_value=np.nan)

    @cached_property
    def _candidates(self) -> np.ndarray:
        return np.nanquantile(self._values, _PLACES, axis=0) if self.numbers else np.empty((len(_PLACES), 0))

    def _ideals(self, interview: Interview) -> tuple[np.ndarray, np.ndarray]:
        is_table = isinstance(interview.space, TableSpace)
        values = self._values if is_table else interview.space.options[self.numbers].to_numpy(float)
        winner, loser = (abs(values[rows][:, None] - self._candidates) for rows in interview.duels.T)
        agreeing = (winner < loser).sum(axis=0) + (~(winner < loser) & ~(winner > loser)).sum(axis=0) / 2
        weights = _ODDS_OF_CARE ** (agreeing - agreeing.max(axis=0))
        return _PLACES @ weights / weights.sum(axis=0), agreeing.max(axis=0) / len(winner)

    def taste(self, interview: Interview) -> Taste | None:
        """None while the answers favour nothing. It is worked out once for each state of a person's answers."""
        if interview not in self._tastes:
            self._tastes[interview] = self._taste(interview)
        return self._tastes[interview]

    def _taste(self, interview: Interview) -> Taste | None:
        if not len(interview.duels):
            return None
        fit, space = interview.fit, interview.space
        if isinstance(space, RangeSpace):
            points = space.at(self.space.table.to_numpy(float))
            means = fit.parts(points).total
        else:
            points, means = space.points, fit.means
        if means.std() < _FLAT:
            return None
        covariance, centred = fit.joint_covariance(points[self.panel]), means[self.panel] - means[self.panel].mean()
        of_options = np.diag(covariance) - 2 * covariance.mean(axis=0) + covariance.mean()
        with one_thread():
            of_splits = ((self._contrasts @ covariance) * self._contrasts).sum(axis=1)
        return Taste(
            ((means - means.mean()) / means.std()).astype(np.float32),
            centred / np.sqrt(np.maximum(of_options, _FLAT)),
            self._contrasts @ centred / np.sqrt(np.maximum(of_splits, _FLAT)),
            len(fit.wins),
            *self._ideals(interview),
        )
