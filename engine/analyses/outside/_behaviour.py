"""How the rebuilt model decides: a map of it, and the features that move it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analyses.outside._audit import BlackBoxAudit
from engine.fairness import METRIC, RECAST, Metric, Prototypes
from engine.tables import is_ordered

_SHUFFLED_ROWS = 1_000
_MOST_MAPPED = 400
SURE = 0.4  # from a score of one half


@dataclass(frozen=True, eq=False)
class BoundaryMap:
    """The log's cases on a plane: across is the distance from the boundary, and upwards their main other difference."""

    method: str
    cases: np.ndarray
    accepted: np.ndarray
    counterfactuals: np.ndarray
    origins: np.ndarray
    prototypes: np.ndarray


def map_of(audit: BlackBoxAudit) -> BoundaryMap:
    """Project the cases on a plane across the boundary. The blend has no straight one, so it takes metric RECAST's."""
    surrogate, method = audit.fitted, audit.method
    evidence, model = surrogate.ensemble.evidence, surrogate.ensemble.models[RECAST if method == RECAST else METRIC]
    if isinstance(model, Metric):
        means, normal, offset = (
            model.prototypes.means,
            np.linalg.solve(model.basis, model.line.weights),
            model.line.intercept,
        )
        evidence = evidence.mapped(model.basis)
    else:
        assert isinstance(model, Prototypes)
        means, normal = model.means, 2 * (model.means[1] - model.means[0])
        offset = float(((model.means**2).sum(axis=1) + model.variances) @ [1, -1])
    length, centre = np.linalg.norm(normal) or 1, evidence.cases.mean(axis=0)
    rest = (evidence.cases - centre) - np.outer((evidence.cases - centre) @ normal, normal) / length**2
    upwards = np.linalg.eigh(rest.T @ rest)[1][:, -1] * (rest.shape[1] > 1)

    def placed(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([(rows @ normal + offset) / length, (rows - centre) @ upwards])

    shown = evidence.of(np.random.default_rng(0).permutation(len(evidence.cases)) < _MOST_MAPPED)
    advice = slice(2 * _MOST_MAPPED)
    name = RECAST if method == RECAST else METRIC
    return BoundaryMap(
        name,
        placed(shown.cases),
        shown.accepted,
        placed(shown.counterfactuals[advice]),
        shown.origins[advice],
        placed(means),
    )


@dataclass(frozen=True)
class Driver:
    feature: str
    changed: float  # the share of decisions that change when the feature is shuffled
    favours: str
    advised: float  # the share of the advice that changes it; NaN without any


def drivers(audit: BlackBoxAudit) -> list[Driver]:
    """The strongest first."""
    assert audit.surrogate
    audit_data, rng, features = audit.audit_data, np.random.default_rng(0), audit.surrogate.features
    source = (audit_data.population or audit_data.log).features[features]
    rows, donors = (
        source.iloc[rng.integers(len(source), size=_SHUFFLED_ROWS)].reset_index(drop=True) for _ in range(2)
    )
    ensemble, given = audit.surrogate.ensemble, audit_data.counterfactuals
    advised = pd.DataFrame(
        given.changes(audit_data.log.features) if given.are_tied else [], columns=audit_data.log.features.columns
    ).mean()
    before, found = ensemble.scores(rows, audit.method), []
    for name in features:
        shuffled = rows.copy()
        shuffled[name] = donors[name]
        after = ensemble.scores(shuffled, audit.method)
        changed = float(((after >= 0.5) != (before >= 0.5)).mean())
        found.append(
            Driver(name, changed, _favours(rows[name], donors[name], after - before) if changed else "", advised[name])
        )
    return sorted(found, key=lambda driver: -driver.changed)


def _favours(old: pd.Series, new: pd.Series, gains: np.ndarray) -> str:
    if not is_ordered(old):
        return str(pd.Series(gains).groupby(new.fillna("leaving it blank")).mean().idxmax())
    rises = gains * ((new > old).to_numpy(float) - (new < old).to_numpy(float))
    lean = rises.sum() / (np.abs(gains).sum() or 1)
    return "higher values" if lean > 0.5 else "lower values" if lean < -0.5 else "no one direction"
