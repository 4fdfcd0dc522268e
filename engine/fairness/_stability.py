"""How far each row's explanation moves when the row is perturbed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from engine.errors import InputError
from engine.fairness._batched import batched_explainer
from engine.fairness._libraries import library_explainer
from engine.fairness._predictor import Predictor
from engine.fairness._probe import Probe

Explainers = Literal["batched", "libraries"]
COMBINED, SHAP, LIME = "combined", "SHAP", "LIME"
_QUERIES_AT_ONCE = {"batched": 1_200, "libraries": 50}
_SUMS_AT_ONCE = 4_000_000  # LIME holds a features-by-features matrix for each query
_NO_EXPLANATION = 1e-10


@dataclass(frozen=True, eq=False)
class Stability:
    by_explainer: dict[str, np.ndarray]  # for each row; 1 is perfectly stable
    losses: np.ndarray  # by row and feature; a row's add up to 1 less its combined stability


def explanations(
    probe: Probe, predictor: Predictor, explainers: Explainers, progress: Callable[[float], object] = lambda _: None
) -> np.ndarray:
    """By explainer, row, copy and feature."""
    queries = probe.queries.reshape(-1, probe.queries.shape[-1])
    at_once = min(_QUERIES_AT_ONCE[explainers], _SUMS_AT_ONCE // queries.shape[1] ** 2)
    explain = {"batched": batched_explainer, "libraries": library_explainer}[explainers](probe, predictor)
    values = np.empty((2, *queries.shape))
    with threadpool_limits(1, "blas"):  # the products are small, and threads would only wait for each other
        for start in range(0, len(queries), at_once):
            values[:, start : start + at_once] = explain(queries[start : start + at_once])
            progress(min((start + at_once) / len(queries), 1))
    return values.reshape(2, *probe.queries.shape)


def stability(values: np.ndarray, *, normalised: bool) -> Stability:
    """The mean over a row's copies of 1 / (1 + the L1 distance between their explanations).

    When `normalised`, each explainer is first divided by its mean L1 norm over the rows. Otherwise LIME would
    outweigh SHAP, and a model could look stable just by shrinking its scores.
    """
    sizes = np.abs(values[:, :, 0]).sum(axis=-1).mean(axis=1)
    if sizes.min() < _NO_EXPLANATION:
        raise InputError(
            "The model is constant: it gives these rows the same probability whatever their features, so it has no "
            "explanations to compare. Check that it was fitted, and on these columns."
        )
    shap, lime = (
        (own[:, 1:] - own[:, :1]) / (size if normalised else 1) for own, size in zip(values, sizes, strict=True)
    )
    losses = _losses((shap + lime) / 2)
    by_explainer = {COMBINED: losses, SHAP: _losses(shap), LIME: _losses(lime)}
    return Stability({name: 1 - own.sum(axis=1) for name, own in by_explainer.items()}, losses)


def _losses(changes: np.ndarray) -> np.ndarray:
    """1 - 1 / (1 + D) is D / (1 + D), which splits among the features as D does."""
    distances = np.abs(changes)
    return (distances / (1 + distances.sum(axis=-1, keepdims=True))).mean(axis=1)
