"""Every random draw of an audit. Rows, copies and models all share them, so only the perturbation moves an
explanation."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.fairness._coding import Coding

Form = Literal["adapted", "published"]
MOST_FEATURES = 200
MOST_CELLS = 12_000_000  # rows by copies by features
_MOST_REFERENCE_ROWS = 50_000


@dataclass(frozen=True)
class Design:
    form: Form = "adapted"
    copies: int = 10
    neighbours: int = 5_000  # for LIME, the explained row included
    background: int = 32  # for SHAP
    noise: float = 0.1  # in standard deviations
    masking: float = 0.2
    random_state: int = 0

    @classmethod
    def of(cls, form: Form, *, copies: int = 10, random_state: int = 0) -> "Design":
        return cls(form, copies, background=100 if form == "published" else 32, random_state=random_state)


@dataclass(frozen=True, eq=False)
class Probe:
    design: Design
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
        design: Design,
        *,
        protected: Collection[Hashable] = (),
        categorical: Collection[Hashable] = (),
    ) -> "Probe":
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


def _check_size(cases: pd.DataFrame, design: Design) -> None:
    rows, features = cases.shape
    if features > MOST_FEATURES:
        raise InputError(f"An audit takes up to {MOST_FEATURES} features, and this model has {features:,}.")
    if rows > (most := MOST_CELLS // (features * (1 + design.copies))):
        raise InputError(
            f"With {features} features and {design.copies} copies, an audit takes up to {most:,} rows, not {rows:,}. "
            "A sample of a few hundred from each group is usually enough."
        )


def _copies(
    own: np.ndarray, observed: np.ndarray, is_categorical: bool, design: Design, rng: np.random.Generator
) -> np.ndarray:
    """Of one feature. A blank stays blank."""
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
