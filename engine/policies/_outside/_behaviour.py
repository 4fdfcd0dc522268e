"""How the rebuilt model decides: a map of it, and the features that move it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._rounding import percent, with_interval
from engine._wording import named
from engine.fairness._rebuild._alignment import aligned
from engine.fairness._rebuild._members import METRIC, RECAST, Metric
from engine.fairness._rebuild._prototypes import Prototypes
from engine.policies._outside._inquiry import Inquiry, Rebuilt
from engine.policies._outside._log_alone import share
from engine.tables._quantities import is_ordered

_SHUFFLED_ROWS = 1_000
_MOST_MAPPED = 400
_SURE = 0.4  # from a score of one half


@dataclass(frozen=True, eq=False)
class Map:
    """Across is the distance from the boundary, and upwards the direction in which the cases otherwise differ most."""

    method: str
    cases: np.ndarray
    accepted: np.ndarray
    counterfactuals: np.ndarray
    origins: np.ndarray
    prototypes: np.ndarray


def map_of(rebuilt: Rebuilt, method: str) -> Map:
    """The blend has no straight boundary, so it is drawn by metric RECAST's."""
    evidence, model = rebuilt.rebuild.evidence, rebuilt.rebuild.models[RECAST if method == RECAST else METRIC]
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
    return Map(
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


def drivers(inquiry: Inquiry) -> list[Driver]:
    """The strongest first."""
    assert inquiry.rebuilt
    dossier, rng, features = inquiry.dossier, np.random.default_rng(0), inquiry.rebuilt.features
    source = (dossier.population or dossier.log).features[features]
    rows, donors = (
        source.iloc[rng.integers(len(source), size=_SHUFFLED_ROWS)].reset_index(drop=True) for _ in range(2)
    )
    rebuild, given = inquiry.rebuilt.rebuild, dossier.counterfactuals
    advised = pd.DataFrame(
        given.changes(dossier.log.features) if given.are_tied else [], columns=dossier.log.features.columns
    ).mean()
    before, found = rebuild.scores(rows, inquiry.method), []
    for name in features:
        shuffled = rows.copy()
        shuffled[name] = donors[name]
        after = rebuild.scores(shuffled, inquiry.method)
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


def drivers_table(found: list[Driver]) -> pd.DataFrame:
    table = pd.DataFrame(
        (each.feature, percent(each.changed), each.favours, percent(each.advised)) for each in found
    ).set_axis(["Feature", "Decisions changed", "Favours", "In the advice"], axis=1)
    return table.iloc[:, :3] if np.isnan(found[0].advised) else table


def try_case(inquiry: Inquiry, case: Mapping[str, object]) -> str:
    """With how often the rebuild was right on the log's cases that it was about as sure of."""
    assert inquiry.rebuilt
    rebuild, log = inquiry.rebuilt.rebuild, inquiry.dossier.log.features[inquiry.rebuilt.features]
    row = aligned(pd.DataFrame([case]), log, "The case")[0]
    score, held_out = float(rebuild.scores(row, inquiry.method)[0]), rebuild.held_out[inquiry.method]
    is_sure = abs(score - 0.5) >= _SURE
    is_alike = (np.abs(held_out - 0.5) >= _SURE) == is_sure
    text = f"The rebuild {'accepts' if score >= 0.5 else 'refuses'} this case, with a score of {score:.2f}."
    if (right := share(((held_out >= 0.5) == rebuild.accepted)[is_alike])).is_known:
        kind = "under 0.1 or over 0.9" if is_sure else "from 0.1 to 0.9"
        text += f" With scores {kind}, it was right on {with_interval(right)} of {is_alike.sum():,} in the log."
    numbers = [name for name in log if is_ordered(log[name]) and row[name].notna().all()]
    if outside := [name for name in numbers if not row[name].between(log[name].min(), log[name].max()).all()]:
        text += f" The log has no case with such a value of {named(outside, last='or')}, so this is a guess."
    return text
