"""SHAP and LIME: batched over many rows, or a row at a time by the shap and lime packages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from engine.fairness._perturbations import Perturbations, Predictor

Explainer = Callable[[np.ndarray], np.ndarray]  # coded rows, to values by explainer (SHAP, LIME), row and feature
_CELLS_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 10_000  # about; beyond that, a network's layers no longer fit in the cache
_WALKS = 10


def batched_explainer(perturbations: Perturbations, predictor: Predictor) -> Explainer:
    nearby = predictor(perturbations.neighbours)

    def explain(queries: np.ndarray) -> np.ndarray:
        own, bins = predictor(queries), perturbations.bins(np.concatenate([queries, perturbations.neighbours]))
        return np.array(
            [
                shapley_values(predictor, queries, own, perturbations.background, perturbations.orderings),
                lime_weights(bins[: len(queries)], own, bins[len(queries) :], nearby),
            ]
        )

    return explain


def shapley_values(
    predictor: Predictor, queries: np.ndarray, own: np.ndarray, background: np.ndarray, orderings: np.ndarray
) -> np.ndarray:
    """Walk from each background row to the query, a feature at a time, in its ordering and then in reverse.

    Each change in the prediction is credited to the feature that was switched. So the values add up to the query's
    `own` prediction less the background's mean.
    """
    features = queries.shape[1]
    starts, ends = predictor.embed(background), np.ascontiguousarray(predictor.embed(queries))
    columns = [np.flatnonzero(predictor.owners == feature) for feature in range(features)]
    at_once = max(min(_CELLS_AT_ONCE // (features * ends.shape[1]), max(_ROWS_AT_ONCE // features, 100)), 1)
    values = np.zeros((features, len(queries)))
    for row, start, first, ordering in zip(background, starts, predictor.predict(starts), orderings, strict=True):
        # Switching to an equal value changes nothing, and among categories that is about half of all steps.
        differs = ((queries != row) & ~(np.isnan(queries) & np.isnan(row))).T
        for part in (slice(at, at + at_once) for at in range(0, len(queries), at_once)):
            walks, moves = (ordering, ordering[::-1]), differs[:, part]
            stops = [stop for walk in walks for stop in _stops(start, ends[part], walk[:-1], moves, columns)]
            seen = iter(_predicted(predictor, stops))
            for walk in walks:
                now = np.full(moves.shape[1], first)
                for feature in walk[:-1]:
                    moved, after = moves[feature], next(seen)
                    values[feature, part][moved] += after - now[moved]
                    now[moved] = after
                values[walk[-1], part] += own[part] - now
    return values.T / (2 * len(background))


def _stops(
    start: np.ndarray, ends: np.ndarray, walk: np.ndarray, moves: np.ndarray, columns: list[np.ndarray]
) -> Iterator[np.ndarray]:
    mixed = np.tile(start, (len(ends), 1))
    for feature in walk:
        mixed[:, columns[feature]] = ends[:, columns[feature]]
        yield mixed.compress(moves[feature], axis=0)


def _predicted(predictor: Predictor, blocks: list[np.ndarray]) -> list[np.ndarray]:
    """Score several blocks in one call, because a call's overhead can outweigh its rows."""
    ends = np.cumsum([0, *map(len, blocks)])
    return np.split(predictor.predict(np.concatenate(blocks)) if ends[-1] else np.empty(0), ends[1:-1])


def lime_weights(bins: np.ndarray, own: np.ndarray, nearby_bins: np.ndarray, nearby: np.ndarray) -> np.ndarray:
    """LIME's ridge regression of the prediction on "shares the query's bin", over one neighbourhood for all queries.

    A neighbour that differs in m of d bins weighs exp(-m / (1.125 d)), which is lime's default kernel. The query is a
    point too, of weight 1. Queries with the same bins share their sums.
    """
    features, level = bins.shape[1], nearby.mean()
    patterns, pattern_of = np.unique(bins, axis=0, return_inverse=True)
    nearby_bins = np.ascontiguousarray(nearby_bins.T)
    roots = np.exp(-np.arange(features + 1) / (2.25 * features)).astype(np.float32)
    # Regressing on "differs" only flips the signs, and a constant feature is then exactly 0 in single precision.
    differs, rows = np.empty(nearby_bins.shape, bool), np.empty((features + 2, len(nearby)), np.float32)
    targets, sums = (nearby - level).astype(np.float32), np.empty((len(patterns), features + 2, features + 2))
    for place, pattern in enumerate(patterns):
        np.not_equal(nearby_bins, pattern[:, None], out=differs)
        rows[-2] = roots.take(differs.view(np.uint8).sum(axis=0, dtype=np.uint8))
        np.multiply(differs, rows[-2], out=rows[:-2])
        np.multiply(targets, rows[-2], out=rows[-1])
        sums[place] = rows @ rows.T
    total, differing = sums[:, -2, -2] + 1, sums[:, :-2, -2]
    spread = sums[:, :-2, :-2] - differing[:, :, None] * differing[:, None, :] / total[:, None, None]
    solved = np.linalg.solve(spread + np.eye(features), sums[:, :-2, -2:])[pattern_of]
    mean_target = (sums[pattern_of, -2, -1] + own - level) / total[pattern_of]
    return solved[:, :, 0] * mean_target[:, None] - solved[:, :, 1]


def library_explainer(perturbations: Perturbations, predictor: Predictor) -> Explainer:
    """Make an explainer from the shap and lime packages.

    Both are seeded afresh for each row, so that all rows share their draws.
    """

    def explain(queries: np.ndarray) -> np.ndarray:
        return np.array([_from_shap(perturbations, predictor, queries), _from_lime(perturbations, predictor, queries)])

    return explain


def _from_shap(perturbations: Perturbations, predictor: Predictor, queries: np.ndarray) -> np.ndarray:
    import shap  # slow to import

    masker = shap.maskers.Independent(perturbations.background, max_samples=len(perturbations.background))
    values = []
    for query in queries:
        with _global_state_kept():
            explainer = shap.PermutationExplainer(predictor, masker, seed=perturbations.design.random_state)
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


def _from_lime(perturbations: Perturbations, predictor: Predictor, queries: np.ndarray) -> np.ndarray:
    """lime's own bins cannot hold a blank, so it is given ours as categories."""
    from lime.lime_tabular import LimeTabularExplainer  # slow to import

    bins, features, seed = (
        perturbations.bins(np.concatenate([queries, perturbations.neighbours])),
        queries.shape[1],
        perturbations.design.random_state,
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
        columns = map(partial(_values_in, rng=rng), drawn[1:].T, nearby_bins.T, perturbations.neighbours.T)
        return predictor(np.vstack([query, np.column_stack(list(columns))]))

    weights = np.zeros(queries.shape)
    for place, (query, own) in enumerate(zip(queries, own_bins, strict=True)):
        explainer.random_state.seed(seed)
        found = explainer.explain_instance(own, partial(predict, query), num_samples=perturbations.design.neighbours)
        for feature, weight in found.local_exp[1]:
            weights[place, feature] = weight
    return weights


def _values_in(drawn: np.ndarray, bins: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw, for each drawn bin, one of the values that lie in it."""
    order = np.argsort(bins, kind="stable")
    starts, ends = np.searchsorted(bins[order], drawn), np.searchsorted(bins[order], drawn, "right")
    return values[order[rng.integers(starts, ends)]]
