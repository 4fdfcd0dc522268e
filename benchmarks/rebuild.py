"""How faithful each rebuild is to a hidden model, and how well the audit estimates its gaps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from benchmarks.output import print_table, verdict
from benchmarks.public_tables import ADULT, COMPAS, GERMAN, HOUSING
from engine.analyses.outside import AuditConfig, BlackBoxAudit, ScoredSurrogate
from engine.errors import InputError
from engine.fairness import BLEND, METRIC, RECAST, Grouping, ranks, tidp_distance
from engine.fairness._recast import PLAIN, SAMPLES, Evidence
from engine.models import descend
from engine.simulators import KINDS, STYLES, Conditions, simulate
from engine.simulators._hidden_model import HiddenKind, HiddenModel, trained
from engine.tables import Table

_TABLES = {table.name: table for table in (ADULT, COMPAS, HOUSING, GERMAN)}
_METHODS = {
    BLEND: BLEND,
    METRIC: METRIC,
    RECAST: RECAST,
    "SAMPLES": SAMPLES,
    "Logistic, no counterfactuals": PLAIN,
    "CCA": "CCA",
}
_REPEATS = 5
_MOST_ROWS = 10_000
_NEAR = 0.2  # the share of the population that is closest to the hidden model's boundary
_CONDITIONS = {
    "25 rows": Conditions(size=25),
    "100 rows": Conditions(),
    "400 rows": Conditions(size=400),
    "100 rows, 10% noise": Conditions(noise=0.1),
    "100 rows, shifted population": Conditions(shift=0.7),
}


@cache
def hidden_model(name: str, kind: HiddenKind) -> HiddenModel:
    """Trained on 40% of the rows. The others are the population, from which each log is drawn."""
    frame = _TABLES[name].load().sample(frac=1, random_state=0)[:_MOST_ROWS]
    is_good, count = (frame.pop("event") == 0).to_numpy(), int(0.4 * len(frame))
    return trained(
        kind, frame[:count], is_good[:count], Table(frame[count:], dict.fromkeys(frame, "number"), {}), is_good[count:]
    )


def _cca(evidence: Evidence) -> Callable[[np.ndarray], np.ndarray]:
    """Counterfactual clamping (Dissanayake and Dutta): a counterfactual costs nothing once it scores above a half."""
    count = len(evidence.cases)

    def slopes(margins: np.ndarray) -> np.ndarray:
        chances = expit(margins)
        return np.append(chances[:count] - evidence.accepted, np.minimum(chances[count:] - 0.5, 0)) / len(margins)

    rows = np.concatenate([evidence.cases, evidence.counterfactuals])
    layers = descend(rows, slopes, rate=0.02, steps=300, penalty=0.003, seed=0, hidden=(20, 10, 5))
    return lambda own: expit(layers.margins(own))


def _run(name: str, kind: HiddenKind, conditions: Conditions) -> list[dict[str, object]]:
    simulation = simulate(hidden_model(name, kind), conditions)
    try:
        audit_data = simulation.audit_data()
        surrogate = ScoredSurrogate.of(audit_data, list(audit_data.columns.features))
        audit = BlackBoxAudit.of(audit_data, AuditConfig(Grouping((_TABLES[name].group,))), surrogate)
    except InputError:
        return []  # a small log with too few of one decision, or one group
    assert audit_data.population
    ensemble, group, true_scores = surrogate.ensemble, audit.others[0], simulation.true_scores
    real, rows = simulation.truth(audit, group), ensemble.encode(audit_data.population.features)
    assert real.parity
    models = {"CCA": _cca(ensemble.evidence)} | ensemble.models
    is_near = np.argsort(np.argsort(np.abs(true_scores - 0.5), kind="stable")) < _NEAR * len(true_scores)
    found: list[dict[str, object]] = []
    for method, member in _METHODS.items():
        scores = audit.scores if member == BLEND else models.get(member, models[PLAIN])(rows)
        agrees = (scores >= 0.5) == (true_scores >= 0.5)
        parity = tidp_distance(scores, ranks(scores), audit.scored[group], audit.scored[audit.reference])
        errors = {"raw": abs(parity.raw - real.parity.raw), "rank": abs(parity.by_rank - real.parity.by_rank)}
        found.append({"method": method, "fidelity": agrees.mean(), "near": agrees[is_near].mean(), **errors})
    estimate, gap, alone = ensemble.fidelity(BLEND), audit.gap(group), replace(audit, surrogate=None).gap(group)
    found[0] |= {
        "majority": max((true_scores >= 0.5).mean(), (true_scores < 0.5).mean()),
        "estimate_error": abs(estimate - real.fidelity),
        "corrected": float(audit.corrects(group)),
        "gap_error": abs(gap.value - real.gap),
        "gap_covers": float(gap.low <= real.gap <= gap.high) if gap.is_known else np.nan,
        "log_error": abs(alone.value - real.gap),
        "warned": float(bool(audit.shifted)),
    }
    return [row | {"table": name, "kind": KINDS[kind], "style": conditions.style} for row in found]


def _fidelities(runs: pd.DataFrame, by: str, order: Sequence[str], measure: str = "fidelity") -> list[dict[str, str]]:
    means = runs.pivot_table(measure, by, "method").loc[list(order), list(_METHODS)]
    form = "{:.1%}" if measure in ("fidelity", "near") else "{:.3f}"
    return [{"": str(name), **row.map(form.format)} for name, row in means.iterrows()]


def main() -> None:
    cells = list(product(_TABLES, KINDS, _CONDITIONS, STYLES, range(_REPEATS)))
    results = Parallel(n_jobs=-1)(
        delayed(_run)(name, kind, replace(_CONDITIONS[condition], style=style, random_state=seed))
        for seed, (name, kind, condition, style, _) in enumerate(cells)
    )
    runs = pd.DataFrame(row | {"condition": cell[2]} for cell, rows in zip(cells, results, strict=True) for row in rows)
    print_table("Fidelity", _fidelities(runs, "condition", list(_CONDITIONS), "fidelity"))
    usual = runs[runs["condition"] == "100 rows"]
    titles = {"near": "Fidelity near the boundary", "rank": "Error in TIDP by rank", "raw": "Error in raw TIDP"}
    rows = [
        _fidelities(usual, "condition", ["100 rows"], measure)[0] | {"": title} for measure, title in titles.items()
    ]
    parts: dict[str, list[str]] = {"table": list(_TABLES), "kind": list(KINDS.values())}
    print_table("At 100 rows", rows + [row for by, order in parts.items() for row in _fidelities(usual, by, order)])
    ours = runs[runs["method"] == BLEND].groupby("condition", sort=False)
    means = ours.mean(numeric_only=True)
    rows = [
        {
            "": str(name),
            "Runs": str(ours.size()[name]),
            "Majority": f"{own['majority']:.0%}",
            "Error of the estimated fidelity": f"{100 * own['estimate_error']:.1f}",
            "Corrected": f"{own['corrected']:.0%}",
            "Error of the gap": f"{100 * own['gap_error']:.1f}",
            "Of the log alone": f"{100 * own['log_error']:.1f}",
            "The gap's interval covers": f"{own['gap_covers']:.0%}",
            "Warns of a shift": f"{own['warned']:.0%}",
        }
        for name, own in means.iterrows()
    ]
    print_table("The audit's own estimates", rows)
    by_method, own = usual.groupby("method")["fidelity"].mean(), means.loc["100 rows"]
    three = usual[(usual["method"] == BLEND) & (usual["table"] != GERMAN.name)]["fidelity"].mean()
    print(
        f"\nAt 100 rows. Fidelity on the first three tables {three:.1%} (≥ 90%: {verdict(three >= 0.9)}); none higher "
        f"over all four: {verdict(by_method.idxmax() == BLEND)}; estimate within 3.5 points: "
        f"{verdict(own['estimate_error'] <= 0.035)}; coverage ≥ 90%: {verdict(own['gap_covers'] >= 0.9)}; error "
        f"{1 - own['gap_error'] / own['log_error']:.0%} below the log's (≥ 25%: "
        f"{verdict(own['gap_error'] <= 0.75 * own['log_error'])})."
    )
