"""Four ways in which a lender might tell a refused applicant what would have got them accepted.

They work on coded rows, and ask the model only for its scores. A row of NaN means that no advice was found.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

Style = Literal["nearest", "sparse", "minimal", "overshoot"]
STYLES: dict[Style, str] = {
    "sparse": "A few changes",
    "minimal": "Just enough",
    "overshoot": "More than enough",
    "nearest": "The nearest accepted case",
}
_EDITS = 150
_STEP = 0.05  # standard deviations
_MOST_STEPS = 100
_MOST_KNOWN = 3_000


@dataclass(frozen=True, eq=False)
class Adviser:
    score: Callable[[np.ndarray], np.ndarray]  # a case is accepted from 0.5
    known: np.ndarray  # the rows that the model was trained on
    is_categorical: np.ndarray
    is_mutable: np.ndarray
    is_smooth: bool
    rng: np.random.Generator

    def advise(self, style: Style, refused: np.ndarray) -> np.ndarray:
        """Every piece is checked against the model."""
        if not len(refused):
            return refused
        if style == "nearest":
            found = self._nearest(refused)
        elif style == "sparse":
            found = self._cheapest_edit(refused, self.is_mutable)
        else:
            found = self._walked(refused, style) if self.is_smooth else self._trimmed(refused, style)
        return np.where((self.score(found) >= 0.5)[:, None], found, np.nan)

    @cached_property
    def spreads(self) -> np.ndarray:
        spreads = np.ma.masked_invalid(self.known).std(axis=0).filled(0)
        return np.where(spreads > 0, spreads, 1)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.array([np.fmin.reduce(self.known), np.fmax.reduce(self.known)])

    def _costs(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        sizes = np.where(self.is_categorical, ends != starts, np.abs(ends - starts) / self.spreads)
        return np.where(np.isnan(starts) | np.isnan(ends), np.isnan(starts) & ~np.isnan(ends), sizes).sum(axis=-1)

    def _nearest(self, refused: np.ndarray) -> np.ndarray:
        known = self.known[:_MOST_KNOWN]
        if not len(accepted := known[self.score(known) >= 0.5]):
            return refused
        nearest = accepted[[self._costs(row, accepted).argmin() for row in refused]]
        return np.where(np.isnan(nearest), refused, nearest)

    def _cheapest_edit(self, refused: np.ndarray, may_change: np.ndarray) -> np.ndarray:
        """Of random edits of one to three features, to values that other applicants have."""
        shape = len(refused), _EDITS, refused.shape[1]
        order = np.where(may_change, self.rng.random(shape), 2).argsort(axis=-1).argsort(axis=-1)
        donors = self.known[self.rng.integers(len(self.known), size=shape), np.arange(shape[-1])]
        is_edited = (order < self.rng.integers(1, 4, (*shape[:2], 1))) & may_change & ~np.isnan(donors)
        edits = np.where(is_edited, donors, refused[:, None])
        is_accepted = self.score(edits.reshape(-1, shape[-1])).reshape(shape[:2]) >= 0.5
        best = np.where(is_accepted, self._costs(refused[:, None], edits), np.inf).argmin(axis=1)
        return edits[np.arange(len(refused)), best]

    def _walked(self, refused: np.ndarray, style: Style) -> np.ndarray:
        """Up the score's gradient in small steps, until it is accepted or, for an overshoot, well past that."""
        movable, rows = np.flatnonzero(self.is_mutable & ~self.is_categorical), refused.copy()
        goals = self.rng.uniform(0.6, 0.9, len(rows)) if style == "overshoot" else np.full(len(rows), 0.5)
        nudges, (low, high) = np.eye(rows.shape[1])[movable] * self.spreads, self._ends[:, movable]
        walking = np.arange(len(rows) * bool(len(movable)))
        for _ in range(_MOST_STEPS):
            if not len(walking):
                break
            tried = np.concatenate([rows[walking, None], rows[walking, None] + _STEP * nudges], axis=1)
            scores = self.score(tried.reshape(-1, rows.shape[1])).reshape(len(walking), -1)
            slopes, own = scores[:, 1:] - scores[:, :1], rows[walking][:, movable]
            slopes[((own <= low) & (slopes < 0)) | ((own >= high) & (slopes > 0))] = 0
            lengths = np.linalg.norm(slopes, axis=1)
            goes_on = (scores[:, 0] < goals[walking]) & (lengths > 0)
            moved = own[goes_on] + _STEP * self.spreads[movable] * slopes[goes_on] / lengths[goes_on, None]
            walking, own = walking[goes_on], own[goes_on]
            rows[np.ix_(walking, movable)] = moved.clip(np.minimum(low, own), np.maximum(high, own))
        return rows

    def _trimmed(self, refused: np.ndarray, style: Style) -> np.ndarray:
        """A tree has no gradient. So an edit that works is drawn back, a feature at a time, to the edge of its leaf."""
        is_movable = self.is_mutable & ~self.is_categorical
        rows = self._cheapest_edit(refused, is_movable)
        for feature in np.flatnonzero(is_movable):
            failing = np.where(np.isnan(refused[:, feature]), rows[:, feature], refused[:, feature])
            for share in (0, *[0.5] * 10):
                tried = rows.copy()
                tried[:, feature] = failing + share * (rows[:, feature] - failing)
                works = self.score(tried) >= 0.5
                rows[works], failing = tried[works], np.where(works, failing, tried[:, feature])
        if style == "minimal":
            return rows
        moves = np.nan_to_num(rows - refused)
        lengths = np.maximum(np.linalg.norm(moves / self.spreads, axis=1, keepdims=True), 1e-9)
        further = np.where(
            moves == 0, rows, (rows + moves / lengths * self.rng.uniform(0.2, 1.2, lengths.shape)).clip(*self._ends)
        )
        return np.where((self.score(further) >= 0.5)[:, None], further, rows)
