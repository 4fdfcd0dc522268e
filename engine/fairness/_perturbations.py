"""The perturbed copies of each case that GESD explains, and the model as the explainers call it."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import as_days, as_numbers
from engine.wording import quoted

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_DAY = pd.Timedelta(days=1)
Form = Literal["adapted", "published"]
MOST_FEATURES = 200
MOST_CELLS = 12_000_000  # rows by copies by features
_MOST_REFERENCE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Coding:
    names: pd.Index
    levels: dict[Hashable, pd.Index]  # of the columns that are neither numbers nor dates
    dates: dict[Hashable, Any]  # their types
    is_categorical: np.ndarray

    @classmethod
    def learn(cls, cases: pd.DataFrame, reference: pd.DataFrame, categorical: Collection[Hashable]) -> "Coding":
        cases, reference = cases.infer_objects(), reference.infer_objects()
        for name in cases:
            if len({_sort_of(each[name]) for each in (cases, reference) if each[name].notna().any()}) > 1:
                raise InputError(
                    f"{quoted(name)} holds {_sort_of(cases[name])} in cases, but {_sort_of(reference[name])} in "
                    "reference. Give it one type in both."
                )
        both = {name: _joined(reference[name], cases[name]) for name in cases}
        levels = {name: pd.factorize(both[name], sort=True)[1] for name in both if _sort_of(both[name]) == "labels"}
        dates = {name: both[name].dtype for name in both if _sort_of(both[name]) == "dates"}
        is_categorical = [name in levels or name in categorical or both[name].nunique() <= 2 for name in both]
        return cls(cases.columns, levels, dates, np.array(is_categorical))

    def coded(self, frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack([self._coded(name, frame[name]) for name in self.names])

    def _coded(self, name: Hashable, column: pd.Series) -> np.ndarray:
        if name in self.levels:
            return np.where(column.isna(), np.nan, self.levels[name].get_indexer(column))
        if name in self.dates:
            return as_days(pd.to_datetime(column, utc=True))
        return as_numbers(column, purpose="a feature")

    def decoded(self, matrix: np.ndarray) -> pd.DataFrame:
        """Turn a coded matrix back into a table.

        Numbers come back as floats. A code between two levels takes the nearer.
        """
        frame = pd.DataFrame(matrix, columns=self.names)
        for name, levels in self.levels.items():
            codes = np.nan_to_num(np.rint(frame[name].to_numpy()).clip(0, len(levels) - 1), nan=-1).astype(int)
            cells = levels.array.take(codes, allow_fill=True)
            frame[name] = pd.Series(cells, dtype=cells.dtype)
        for name, dtype in self.dates.items():
            since = pd.to_timedelta((frame[name] * _DAY.total_seconds()).round(), unit="s")
            frame[name] = (_EPOCH + since).dt.tz_convert(getattr(dtype, "tz", None)).astype(dtype)
        return frame


def _joined(reference: pd.Series, cases: pd.Series) -> pd.Series:
    """Join the reference and the cases, in the type that the model was trained on."""
    both = pd.concat([own for own in (reference, cases) if own.notna().any()] or [reference], ignore_index=True)
    if isinstance(reference.dtype, pd.CategoricalDtype):
        known = reference.cat.categories
        return both.astype(
            pd.CategoricalDtype([*known, *both[~both.isin(known)].dropna().unique()], reference.cat.ordered)
        )
    return both


def _sort_of(column: pd.Series) -> str:
    return "numbers" if column.dtype.kind in "iuf" else "dates" if column.dtype.kind == "M" else "labels"


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model in two steps, so that rows are encoded once however often SHAP mixes them."""

    embed: Callable[[np.ndarray], np.ndarray]  # coded rows, to the columns that the model reads
    owners: np.ndarray  # the feature that each of those columns comes from
    predict: Callable[[np.ndarray], np.ndarray]  # those columns, to the probability of the event

    @classmethod
    def of_function(cls, predict: Callable[[pd.DataFrame], object], coding: Coding) -> "Predictor":
        def checked(matrix: np.ndarray) -> np.ndarray:
            return probabilities(predict(coding.decoded(matrix)), len(matrix))

        return cls(np.asarray, np.arange(len(coding.names)), checked)

    def __call__(self, coded: np.ndarray) -> np.ndarray:
        return self.predict(self.embed(coded))


def probabilities(output: object, rows: int) -> np.ndarray:
    values = np.asarray(output)
    if values.shape not in ((rows,), (rows, 1)) or values.dtype.kind not in "fiub":
        raise InputError(
            f"The model must give one probability for each row, but for {rows:,} rows it gave {values.dtype} values "
            f"of shape {values.shape}. From predict_proba, return the event's column."
        )
    values = values.astype(float).ravel()
    if len(wrong := values[~((values >= 0) & (values <= 1))]):
        cause = "Check how it treats blanks" if np.isnan(wrong[0]) else "Give probabilities, not points or log odds"
        raise InputError(f"The model must give finite probabilities from 0 to 1, but it gave {wrong[0]:g}. {cause}.")
    return values


@dataclass(frozen=True)
class PerturbationDesign:
    form: Form = "adapted"
    copies: int = 10
    neighbours: int = 5_000  # for LIME, the explained row included
    background: int = 32  # for SHAP
    noise: float = 0.1  # in standard deviations
    masking: float = 0.2
    random_state: int = 0

    @classmethod
    def of(cls, form: Form, *, copies: int = 10, random_state: int = 0) -> "PerturbationDesign":
        return cls(form, copies, background=100 if form == "published" else 32, random_state=random_state)


@dataclass(frozen=True, eq=False)
class Perturbations:
    design: PerturbationDesign
    coding: Coding
    queries: np.ndarray  # by row, copy and feature; copy 0 is the row itself
    neighbours: np.ndarray
    background: np.ndarray
    orderings: np.ndarray  # of the features, one for each background row
    edges: list[np.ndarray | None]  # between LIME's bins; None where each value is a bin
    blanks: np.ndarray  # in each row, among the features that are perturbed

    @classmethod
    def of(
        cls,
        cases: pd.DataFrame,
        reference: pd.DataFrame,
        design: PerturbationDesign,
        *,
        protected: Collection[Hashable] = (),
        categorical: Collection[Hashable] = (),
    ) -> "Perturbations":
        _check_size(cases, design)
        rng = np.random.default_rng(design.random_state)
        reference = reference.iloc[rng.permutation(len(reference))[:_MOST_REFERENCE_ROWS]]
        coding = Coding.learn(cases, reference, categorical)
        rows, known = coding.coded(cases), coding.coded(reference)
        is_categorical = coding.is_categorical & (design.form == "adapted")
        is_perturbed = ~coding.names.isin(protected)
        observed = [column[~np.isnan(column)] for column in known.T]
        queries = np.repeat(rows[:, None], 1 + design.copies, axis=1)
        for feature in np.flatnonzero(is_perturbed):
            queries[:, 1:, feature] = _copies(
                rows[:, [feature]], observed[feature], is_categorical[feature], design, rng
            )
        if not any(len(observed[feature]) and np.ptp(observed[feature]) for feature in np.flatnonzero(is_perturbed)):
            raise InputError("Every feature is protected, blank or constant, so nothing can be perturbed. Add one.")
        # A small reference is gone through again, with other orderings.
        background = known[np.arange(design.background) % len(known)]
        return cls(
            design,
            coding,
            queries,
            np.column_stack([rng.choice(column, design.neighbours - 1) for column in known.T]),
            background,
            rng.random(background.shape).argsort(axis=1),
            [
                None if is_level else _edges(own, design.form)
                for own, is_level in zip(observed, is_categorical, strict=True)
            ],
            np.isnan(rows[:, is_perturbed]).sum(axis=1),
        )

    def bins(self, matrix: np.ndarray) -> np.ndarray:
        """Small whole numbers, which can be compared only within one call. Blanks have a bin of their own."""
        columns = [
            column if edges is None else np.where(np.isnan(column), np.nan, np.searchsorted(edges, column))
            for column, edges in zip(matrix.T, self.edges, strict=True)
        ]
        bins = np.column_stack([pd.factorize(column, use_na_sentinel=False)[0] for column in columns])
        return bins.astype(np.min_scalar_type(bins.max()))


def _check_size(cases: pd.DataFrame, design: PerturbationDesign) -> None:
    rows, features = cases.shape
    if features > MOST_FEATURES:
        raise InputError(f"An audit takes up to {MOST_FEATURES} features, and this model has {features:,}.")
    if rows > (most := MOST_CELLS // (features * (1 + design.copies))):
        raise InputError(
            f"With {features} features and {design.copies} copies, an audit takes up to {most:,} rows, not {rows:,}. "
            "A sample of a few hundred from each group is usually enough."
        )


def _copies(
    own: np.ndarray, observed: np.ndarray, is_categorical: bool, design: PerturbationDesign, rng: np.random.Generator
) -> np.ndarray:
    """Perturb the copies of one feature. A blank stays blank."""
    shape = len(own), design.copies
    if not len(observed):
        return own
    is_masked = (rng.random(shape) < design.masking) & ~np.isnan(own)
    if is_categorical:
        return np.where(is_masked, rng.choice(observed, shape), own)
    noisy = own + rng.normal(0, design.noise * (observed.std() or 1), shape)
    if design.form == "adapted":
        noisy = noisy.clip(np.minimum(observed.min(), own), np.maximum(observed.max(), own))
    return np.where(is_masked, observed.mean(), noisy)


def _edges(observed: np.ndarray, form: Form) -> np.ndarray:
    """Quartiles. One that sits on a common value would let the least noise change the bin, so it is moved off."""
    if not len(observed):
        return observed
    edges = np.unique(np.quantile(observed, [0.25, 0.5, 0.75]))
    if form == "published":
        return edges
    values = np.unique(observed)
    edges = edges[edges < values[-1]]
    return (edges + values[np.searchsorted(values, edges, "right")]) / 2
