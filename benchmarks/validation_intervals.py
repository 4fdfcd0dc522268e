"""How often the validation's 95% intervals cover the truth, and what censoring does to the cheapest threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.cohorts import censored_share, cohort
from benchmarks.output import print_table, verdict
from engine.costs import Costs, DecisionOutcomes, PerCaseCosts, cost_curve
from engine.intervals import Estimate
from engine.validation import Flagging, validate

_RUNS, _CASES, _POPULATION = 1000, 2000, 2_000_000
_COSTS, _THRESHOLD = Costs(false_positive=1, false_negative=2), 0.35
_NAMES = {
    "observed": "Risk",
    "auc": "AUC",
    "observed_expected": "O:E",
    "calibration_intercept": "Intercept",
    "calibration_slope": "Slope",
    "brier": "Brier",
    "scaled_brier": "Scaled Brier",
}
Draw = Callable[[np.random.Generator], tuple[pd.DataFrame, dict[str, Any]]]


def _estimates(cases: pd.DataFrame, arguments: dict[str, Any]) -> dict[str, Estimate]:
    validation = validate(cases["status" if "time" in arguments else "truth"], cases["risk"], **arguments)
    scored, curve = validation.cases, validation.calibration_curve
    flagging = Flagging(scored, scored.scores >= _THRESHOLD)
    tally = DecisionOutcomes(
        scored.events, flagging.flags.astype(np.int8), PerCaseCosts.of(_COSTS), weights=scored.given_weights
    )
    on_curve = (expit(np.interp(_THRESHOLD, curve["risk"], logit(curve[end]))) for end in ("observed", "low", "high"))
    return {name: validation[measure] for measure, name in _NAMES.items()} | {
        "Curve at 35%": Estimate(*on_curve),
        "AUC difference": Estimate(*validation.compare(cases["rival"]).loc["auc"]),
        "Sensitivity": flagging.sensitivity.estimate,
        "PPV": flagging.ppv.estimate,
        "Net benefit": flagging.net_benefit(_THRESHOLD),
        "Cost": tally.cost,
    }


def _censored(how: str, *, competing: bool = False, weighted: bool = False) -> Draw:
    def draw(rng: np.random.Generator) -> tuple[pd.DataFrame, dict[str, Any]]:
        cases, arguments = (
            _sampled(rng, censoring=how) if weighted else (cohort(_CASES, rng, censoring=how, competing=competing), {})
        )
        groups = {"censoring_groups": cases["group"]} if how == "by group" else {}
        return cases, arguments | groups | {"time": cases["time"], "horizon": 1}

    return draw


def _sampled(rng: np.random.Generator, censoring: str = "at random") -> tuple[pd.DataFrame, dict[str, Any]]:
    """Sample the group, and those seen to have the event, more densely. The weights run from 1 to 10."""
    cases = cohort(4 * _CASES, rng, censoring=censoring)
    chances = np.where(cases["group"], 0.4, 0.1) * np.where((cases["status"] == 1) & (cases["time"] <= 1), 2.5, 1)
    kept = rng.random(len(cases)) < chances
    return cases[kept], {"sample_weight": 1 / chances[kept]}


def _case_control(prevalence: float) -> Draw:
    return lambda rng: (cohort(3 * _CASES, rng).groupby("truth").head(_CASES // 4), {"prevalence": prevalence})


def _coverage(draw: Draw, truth: dict[str, Estimate], seed: int) -> dict[str, float]:
    runs = [_estimates(*draw(np.random.default_rng([seed, run]))) for run in range(_RUNS)]
    return {
        name: float(np.mean([run[name].low <= true.value <= run[name].high for run in runs]))
        for name, true in truth.items()
    }


def _intervals() -> None:
    plain, competing = (
        _estimates(cohort(_POPULATION, np.random.default_rng(0), competing=kind), {}) for kind in (False, True)
    )
    designs: dict[str, Draw] = {
        "Plain, 500 cases": lambda rng: (cohort(500, rng), {}),
        "Censored at random": _censored("at random"),
        "By score": _censored("by score"),
        "By a named group": _censored("by group"),
        "With a competing event": _censored("at random", competing=True),
        "Sampling weights": _sampled,
        "Weights and censoring": _censored("at random", weighted=True),
        "Case-control": _case_control(plain["Risk"].value),
    }
    coverage = {
        name: _coverage(draw, competing if "competing" in name else plain, seed)
        for seed, (name, draw) in enumerate(designs.items(), 1)
    }
    del coverage["Case-control"]["Risk"]  # it is stated

    def cell(share: float | None) -> str:
        return "stated" if share is None else f"{100 * share:.1f}" + ("" if 0.92 <= share <= 0.98 else ", **missed**")

    rows = [
        {"Measure": measure} | {name: cell(shares.get(measure)) for name, shares in coverage.items()}
        for measure in plain
    ]
    print_table(f"Coverage of 95% intervals in {_RUNS:,} samples, in per cent (target 92 to 98)", rows)


def _threshold(name: str, how: str, *, is_named: bool = False) -> dict[str, str]:
    excess, errors, shares = [], [], []
    for seed in range(50):
        cases = cohort(20_000, np.random.default_rng([99, seed]), censoring=how)
        groups = cases["group"] if is_named else None
        cut = cost_curve(cases["status"], cases["risk"], time=cases["time"], horizon=1, censoring_groups=groups).best(
            _COSTS
        )
        costs = cost_curve(cases["truth"], cases["risk"]).cost(_COSTS)
        excess.append(costs[cut.threshold] / costs.min() - 1)
        errors.append(cut.cost / costs[cut.threshold] - 1)
        shares.append(censored_share(cases))
    return {
        "Censoring": name,
        "Censored": f"{np.mean(shares):.0%}",
        "Extra true cost, mean": f"{np.mean(excess):.2%}",
        "Worst (target ≤ 2%)": f"{max(excess):.2%}, {verdict(max(excess) <= 0.02)}",
        "Error of the stated cost, mean ± SD": f"{np.mean(errors):+.1%} ± {np.std(errors):.1%}",
    }


def main() -> None:
    _intervals()
    rows = [
        _threshold("At random", "at random"),
        _threshold("By score", "by score"),
        _threshold("By a group that is named", "by group", is_named=True),
        _threshold("By a group that is not named", "by group"),
    ]
    print_table("The threshold chosen on 20,000 censored cases, judged on their true outcomes, in 50 samples", rows)
