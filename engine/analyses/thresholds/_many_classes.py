"""A cost matrix on a table whose truth has several classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from engine.analyses.thresholds._config import check_features
from engine.analyses.thresholds._operating_point import UNDECIDED, beside
from engine.costs import CostMatrix
from engine.errors import InputError
from engine.intervals import Estimate, mean_estimate, repeating
from engine.models import FOLDS, Encoder, Layers, encoded, fit, fit_temperature, folds, units_of, with_class_mix
from engine.tables import Table, as_labels, as_numbers, matched
from engine.validation import expected_calibration_error
from engine.wording import named

_ROUNDING = 0.03  # by which typed probabilities may miss a sum of 1
_LEAST = 1e-12


@dataclass(frozen=True, eq=False)
class ClassModel:
    """How a row's class probabilities are found: from its columns, or by multinomial logistic regression."""

    by_class: tuple[tuple[str, ...], ...] = ()
    encoder: Encoder | None = None
    layers: Layers | None = None
    temperature: float | None = None
    mixes: tuple[tuple[float, ...], ...] = ()  # the table's mix of classes and the real one, if they differ

    @property
    def columns(self) -> list[str]:
        return (
            [feature.name for feature in self.encoder.features]
            if self.encoder
            else [name for own in self.by_class for name in own]
        )

    def stated(self, frame: pd.DataFrame) -> np.ndarray:
        """Give each class's probability before any correction. A row that does not add up to 1 or 100 is NaN."""
        if self.encoder and self.layers:
            output = self.layers.activations(self.encoder.encode(frame))[-1]
            return softmax(output if output.shape[1] > 1 else np.column_stack([0 * output, output]), axis=1)
        values = self.summed(frame)
        sums = values.sum(axis=1, keepdims=True)
        is_off = (abs(sums / np.where(sums > 10, 100, 1) - 1) > _ROUNDING) | (values < 0).any(axis=1, keepdims=True)
        return values / np.where(is_off, np.nan, sums)

    def summed(self, frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack(
            [sum(as_numbers(frame[name], purpose="a probability") for name in own) for own in self.by_class]
        )

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        chances = self.stated(frame)
        if self.temperature:
            chances = softmax(np.log(np.maximum(chances, _LEAST)) / self.temperature, axis=1)
        return with_class_mix(chances, *map(np.array, self.mixes)) if self.mixes else chances


@dataclass(frozen=True, eq=False)
class Forecasts:
    classes: tuple[str, ...]
    positions: np.ndarray  # of the rows that have a truth and every probability
    truth: np.ndarray
    probabilities: np.ndarray
    model: ClassModel  # fitted on all the rows, for new cases
    ids: np.ndarray | None = None  # where a person has several rows

    @property
    def mix(self) -> np.ndarray:
        return np.bincount(self.truth, minlength=len(self.classes)) / len(self.truth)

    @property
    def top_class_ece(self) -> float:
        return expected_calibration_error(
            self.probabilities.argmax(axis=1) == self.truth, self.probabilities.max(axis=1)
        )

    def tempered(self) -> "Forecasts":
        """Calibrate by temperature scaling. Each row's temperature is fitted on the other folds."""
        if len(self.truth) < 2 * FOLDS:
            raise InputError(f"Calibrating needs at least {2 * FOLDS} rows. Bring more, or switch it off.")
        logits, truth = np.log(np.maximum(self.probabilities, _LEAST)), self.truth
        scaled = np.empty_like(logits)
        for held in folds(self.positions if self.ids is None else self.ids, np.zeros(len(truth)), (1,)):
            scaled[held] = logits[held] / fit_temperature(logits[~held], truth[~held])
        model = replace(self.model, temperature=fit_temperature(logits, truth))
        return replace(self, probabilities=softmax(scaled, axis=1), model=model)

    def triage(self, matrix: CostMatrix, real_mix: np.ndarray | None = None) -> "Triage":
        """Take each case's cheapest action, and cost that against simpler rules.

        With `real_mix`, the probabilities are corrected to it and the costs are reweighed.
        """
        probabilities, truth, weights = self.probabilities, self.truth, np.ones(len(matrix.classes))
        if real_mix is not None:
            if not (real_mix > 0).all() or not (self.mix > 0).all():
                raise InputError("To correct the mix, every class needs a share above 0, here and in the table.")
            weights = real_mix / real_mix.sum() / self.mix
            probabilities = with_class_mix(probabilities, self.mix, real_mix)
        actions, prices = matrix.decide(probabilities), matrix.array * weights[:, None]
        rules = {
            "The cheapest action for each case": actions,
            "Acting as if the likeliest class were certain": matrix.array.argmin(axis=1)[probabilities.argmax(axis=1)],
        } | {f"Always {name}": np.full(len(truth), action) for action, name in enumerate(matrix.actions)}
        costs = {
            name: mean_estimate(
                prices[truth, chosen],
                (prices[:, np.unique(chosen)].min(), prices[:, np.unique(chosen)].max()),
                ids=self.ids,
            )
            for name, chosen in rules.items()
        }
        counts = np.bincount(truth * len(matrix.actions) + actions, minlength=prices.size).reshape(prices.shape)
        mixes = () if real_mix is None else (tuple(self.mix.tolist()), tuple(real_mix.tolist()))
        table = pd.DataFrame(counts, index=list(matrix.classes), columns=list(matrix.actions))
        return Triage(actions, table, costs, matrix, replace(self.model, mixes=mixes))


def true_classes(column: pd.Series, classes: Sequence[str], class_of: Mapping[str, str | None]) -> pd.Categorical:
    """Give each row's class, given that of each label.

    Several labels may share one, and a label without one is left out.
    """
    labels = as_labels(column)
    codes = [classes.index(own) if (own := class_of.get(label)) else -1 for label in labels.categories]
    return pd.Categorical.from_codes(np.array([*codes, -1])[labels.codes], classes)


def likely_class(label: str, classes: Sequence[str]) -> str | None:
    """The class of that name, or the one whose name ends in a span such as 1-2 that holds the label."""
    if label in (found := matched([label], classes)):
        return found[label]
    spans = ((name, re.search(r"(?<![\d.])(\d+)(?: ?(?:-|–|to) ?(\d+))?\)?$", name)) for name in classes)
    holding = [
        name
        for name, span in spans
        if span and label.isdecimal() and int(span[1]) <= int(label) <= int(span[2] or span[1])
    ]
    return holding[0] if len(holding) == 1 else None


def from_columns(table: Table, labels: pd.Categorical, by_class: list[list[str]]) -> Forecasts:
    """Read class probabilities from columns.

    Each class's probability is the sum of its columns, which may hold percentages.
    """
    frame, columns = table.frame, [name for own in by_class for name in own]
    if len(set(columns)) < len(columns):
        raise InputError("Two classes share a column. Choose each class's own probability.")
    values = (model := ClassModel(tuple(map(tuple, by_class)))).summed(frame)
    if not len(kept := np.flatnonzero((labels.codes >= 0) & ~np.isnan(values).any(axis=1))):
        raise InputError("No row has its class and every probability. Check the columns that you chose.")
    values, chances = values[kept], model.stated(frame)[kept]
    is_off = np.isnan(chances).any(axis=1)
    if is_off.any():
        raise InputError(
            f"In row {frame.index[kept[is_off.argmax()]]}, {named(columns)} hold "
            f"{', '.join(f'{value:g}' for value in values[is_off.argmax()])}. Probabilities are 0 or more and add up "
            "to 1 (or 100). Check that every class has its column."
        )
    return Forecasts(
        tuple(labels.categories),
        kept,
        labels.codes[kept].astype(int),
        chances,
        model,
        ids=repeating(units_of(table)[kept]),
    )


def from_features(table: Table, labels: pd.Categorical, features: list[str]) -> Forecasts:
    """Predict the classes by multinomial logistic regression, cross-fitted so that an id's rows stay together."""
    frame, units = table.frame, units_of(table)
    kept = np.flatnonzero(labels.codes >= 0)
    codes, frame = labels.codes[kept].astype(int), frame[features].iloc[kept]
    check_features(features)
    if len(rare := labels.categories[np.bincount(codes, minlength=len(labels.categories)) < FOLDS]):
        raise InputError(
            f"Training needs {FOLDS} rows of each class, and {named(rare)} has fewer. Give it more labels, or take it "
            "out."
        )

    def trained_on(rows: np.ndarray | slice) -> ClassModel:
        encoder, matrix = encoded(frame[rows])
        layers = fit("logistic", matrix, codes[rows])
        assert isinstance(layers, Layers)
        return ClassModel((), encoder, layers)

    chances = np.empty((len(kept), len(labels.categories)))
    for held in folds(units[kept], codes, (0,)):
        chances[held] = trained_on(~held).stated(frame[held])
    return Forecasts(tuple(labels.categories), kept, codes, chances, trained_on(slice(None)), repeating(units[kept]))


@dataclass(frozen=True, eq=False)
class Triage:
    actions: np.ndarray
    table: pd.DataFrame  # counts, by truth and action
    costs: dict[str, Estimate]  # per case: ours first, then simpler rules
    matrix: CostMatrix
    model: ClassModel


def triage_decisions(frame: pd.DataFrame, forecasts: Forecasts, matrix: CostMatrix, result: Triage) -> pd.DataFrame:
    added = pd.DataFrame({"Decision": np.array(matrix.actions, object)[result.actions]}, index=forecasts.positions)
    return beside(frame, added.reindex(np.arange(len(frame))).fillna(UNDECIDED))
