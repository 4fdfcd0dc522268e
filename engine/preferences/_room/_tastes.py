"""Each person's taste, on options and a scale that the whole room shares."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from engine.preferences._interview import Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._table_space import TableSpace
from engine.preferences._threads import one_thread
from engine.tables._display import shown

PANEL = 200
_FLAT = 1e-7


@dataclass(frozen=True, eq=False)
class Taste:
    """A lean is an estimate over its own standard deviation."""

    values: np.ndarray  # by option, with mean 0 and standard deviation 1
    option_leans: np.ndarray  # by option of the panel: above the average
    split_leans: np.ndarray  # by split: the options that pass it above those that do not
    answers: int


class Ground:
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
            ", ".join(f"{name} {shown(value, units.get(name, ''))}" for name, value in point.items())
            for point in table.to_dict("records")
        ]
        table = table.set_axis(pd.Index(names, name="option"))
        return TableSpace(table[~table.index.duplicated()], list(ranges), units=units)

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
        )
