"""The same explanations from the shap and lime packages, a row at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from engine.fairness._batched import Explainer
from engine.fairness._predictor import Predictor
from engine.fairness._probe import Probe

_WALKS = 10


def library_explainer(probe: Probe, predictor: Predictor) -> Explainer:
    """Both are seeded afresh for each row, so that all rows share their draws."""

    def explain(queries: np.ndarray) -> np.ndarray:
        return np.array([_from_shap(probe, predictor, queries), _from_lime(probe, predictor, queries)])

    return explain


def _from_shap(probe: Probe, predictor: Predictor, queries: np.ndarray) -> np.ndarray:
    import shap  # slow to import

    masker = shap.maskers.Independent(probe.background, max_samples=len(probe.background))
    values = []
    for query in queries:
        with _global_state_kept():
            explainer = shap.PermutationExplainer(predictor, masker, seed=probe.design.random_state)
            values.append(explainer(query[None], max_evals=_WALKS * (2 * len(query) + 1), silent=True).values[0])
    return np.array(values)


@contextmanager
def _global_state_kept() -> Iterator[None]:
    """shap seeds, and draws from, NumPy's global generator."""
    before = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


def _from_lime(probe: Probe, predictor: Predictor, queries: np.ndarray) -> np.ndarray:
    """lime's own bins cannot hold a blank, so it is given ours as categories."""
    from lime.lime_tabular import LimeTabularExplainer  # slow to import

    bins, features, seed = (
        probe.bins(np.concatenate([queries, probe.neighbours])),
        queries.shape[1],
        probe.design.random_state,
    )
    own_bins, nearby_bins = np.split(bins.astype(int), [len(queries)])
    explainer = LimeTabularExplainer(
        nearby_bins,
        mode="regression",
        categorical_features=range(features),
        discretize_continuous=False,
        feature_selection="none",
        random_state=seed,
    )

    def predict(query: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(seed)
        columns = map(partial(_values_in, rng=rng), drawn[1:].T, nearby_bins.T, probe.neighbours.T)
        return predictor(np.vstack([query, np.column_stack(list(columns))]))

    weights = np.zeros(queries.shape)
    for place, (query, own) in enumerate(zip(queries, own_bins, strict=True)):
        explainer.random_state.seed(seed)
        found = explainer.explain_instance(own, partial(predict, query), num_samples=probe.design.neighbours)
        for feature, weight in found.local_exp[1]:
            weights[place, feature] = weight
    return weights


def _values_in(drawn: np.ndarray, bins: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each drawn bin, one of the values that lie in it."""
    order = np.argsort(bins, kind="stable")
    starts, ends = np.searchsorted(bins[order], drawn), np.searchsorted(bins[order], drawn, "right")
    return values[order[rng.integers(starts, ends)]]
