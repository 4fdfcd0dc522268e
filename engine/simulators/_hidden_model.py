"""A model to hide from an audit, and four ways in which it might advise those whom it refuses."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.analyses.groups import risks_from_matrix
from engine.analyses.thresholds import Analysis, Role
from engine.errors import InputError
from engine.models import Encoder, Layers, Model, encoded
from engine.simulators._samples import sample_table
from engine.tables import Table
from engine.wording import quoted

HiddenKind = Literal["logistic", "network", "tree"]
KINDS: dict[HiddenKind, str] = {"logistic": "Logistic regression", "network": "A network", "tree": "A decision tree"}
_LENDING_TRAINED_ON = 400
_LENDING_DECAY = 3  # with less, the network learns so few rows by heart
_MOST_APPLICANTS = 20_000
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
class HiddenModel:
    encoder: Encoder
    score: Callable[[np.ndarray], np.ndarray]  # of encoded rows; a case is accepted from 0.5
    is_smooth: bool
    trained_on: pd.DataFrame
    applicants: Table  # whom it decides on
    is_good: np.ndarray  # each applicant's true outcome

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.encoder.features]


def trained(
    kind: HiddenKind,
    frame: pd.DataFrame,
    is_good: np.ndarray,
    applicants: Table,
    turn_out_good: np.ndarray,
    *,
    decay: float = 0.1,
) -> HiddenModel:
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    encoder, matrix = encoded(frame)
    model = {
        "logistic": LogisticRegression(max_iter=1000),
        "network": MLPClassifier((20, 10), max_iter=max(200_000 // len(frame), 20), alpha=decay, random_state=0),
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=20, random_state=0),
    }[kind]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(matrix, is_good)
    return HiddenModel(
        encoder, lambda rows: model.predict_proba(rows)[:, 1], kind != "tree", frame, applicants, turn_out_good
    )


@cache
def lender(kind: HiddenKind) -> HiddenModel:
    """Trained on some of the lending table, sex and age included, with good and bad loans equally common."""
    table = sample_table("loans.csv")
    order = np.random.default_rng(0).permutation(len(table.frame))
    is_good, table = (table.frame["Credit"] == "good").to_numpy(), table.without(["Credit"])
    own, rest = order[:_LENDING_TRAINED_ON], np.sort(order[_LENDING_TRAINED_ON:])
    own = np.concatenate([own[is_good[own]], np.resize(own[~is_good[own]], is_good[own].sum())])
    applicants = Table(table.frame.iloc[rest], table.kinds, table.units)
    return trained(kind, table.frame.iloc[own], is_good[own], applicants, is_good[rest], decay=_LENDING_DECAY)


def from_the_study(analysis: Analysis, score_name: str | None, threshold: float) -> HiddenModel:
    """A flag is a refusal. The test rows take no part."""
    scorer, table = analysis.sample(score_name).scorer, analysis.table
    model = scorer.source
    if not isinstance(model, Model) or not 0 < threshold < 1:
        raise InputError(
            f"Only a trained model that flags some cases and not others can be hidden, and "
            f"{quoted(scorer.name)} is not one. On the Costs page, choose a trained model or another threshold."
        )
    rows, risks = analysis.rows.at(analysis.roles != Role.TEST), risks_from_matrix(scorer)
    rng = np.random.default_rng(0)
    if rows.weights:  # the audit takes no weights, so draw a plain sample of the population
        rows = rows.at(rng.random(len(rows)) * rows.weights.values.max() < rows.weights.values)
    rows = rows.at(rng.permutation(len(rows)) < _MOST_APPLICANTS)
    applicants = table.without([analysis.config.outcome.column])
    applicants = Table(applicants.frame.iloc[rows.positions], applicants.kinds, applicants.units)

    def score(matrix: np.ndarray) -> np.ndarray:
        return expit(logit(threshold) - logit(risks(matrix).clip(1e-12, 1 - 1e-12)) - 1e-12)

    is_smooth = isinstance(model.predictor, Layers) and analysis.config.calibration != "isotonic"
    return HiddenModel(model.encoder, score, is_smooth, applicants.frame[model.columns], applicants, ~rows.events)


@dataclass(frozen=True, eq=False)
class Adviser:
    score: Callable[[np.ndarray], np.ndarray]  # a case is accepted from 0.5
    known: np.ndarray  # the rows that the model was trained on
    is_categorical: np.ndarray
    is_mutable: np.ndarray
    is_smooth: bool
    rng: np.random.Generator

    def advise(self, style: Style, refused: np.ndarray) -> np.ndarray:
        """Advise the refused in one style. Every piece is checked against the model."""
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
        """Take the cheapest of random edits of one to three features, to values that other applicants have."""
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
