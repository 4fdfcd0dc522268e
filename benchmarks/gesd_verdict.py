"""How often GESD's test fires: when there is nothing to find, and on the planted disparity."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.output import print_table, verdict
from engine.fairness import gesd
from engine.intervals import wilson
from engine.rounding import with_interval
from engine.simulators import FEATURES, planted_risks
from engine.simulators._samples import synthetic_applicants

_CASES = 200
Change = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]


def _as_drawn(cases: pd.DataFrame, _rng: np.random.Generator) -> pd.DataFrame:
    return cases


def _regrouped(cases: pd.DataFrame, _rng: np.random.Generator, shares: tuple[int, ...]) -> pd.DataFrame:
    return cases.assign(Group=np.resize(np.repeat(list("abc")[: len(shares)], shares), len(cases)))


def _more_blanks_in_one(cases: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    chance = np.where(cases["Group"] == "Group B", 0.6, 0.2)
    return cases.assign(
        **{
            name: cases[name].mask(rng.random(len(cases)) < chance)
            for name in ("Income", "Savings", "Years at address")
        }
    )


def _fires(seed: int, change: Change, strength: float) -> list[bool]:
    frame = change(synthetic_applicants(1_000 + _CASES, seed)[list(FEATURES)], np.random.default_rng([seed, 1]))
    found = gesd(
        lambda rows: planted_risks(rows.fillna(dict.fromkeys(FEATURES[:5], 0)), strength),
        frame[:_CASES],
        groups="Group",
        reference=frame[_CASES:],
        protected=["Group"],
        random_state=seed,
    )
    return [p_value <= 0.05 for p_value in (found.p_value, *found.by_explainer["p_value"])]


def main() -> None:
    conditions: list[tuple[str, Change, float, int]] = [
        ("No disparity", _as_drawn, 0, 2_000),
        ("No disparity, groups of 170 and 30", partial(_regrouped, shares=(17, 3)), 0, 2_000),
        ("No disparity, three groups", partial(_regrouped, shares=(5, 3, 2)), 0, 2_000),
        ("No disparity, 60% against 20% blanks", _more_blanks_in_one, 0, 2_000),
        ("Planted, a quarter as strong", _as_drawn, 0.25, 400),
        ("Planted, half as strong", _as_drawn, 0.5, 150),
        ("Planted", _as_drawn, 1, 150),
    ]
    rows = []
    for number, (name, change, strength, trials) in enumerate(conditions):
        tasks = (delayed(_fires)(10_000 * (number + 1) + trial, change, strength) for trial in range(trials))
        fired, combined, shap, lime = np.sum(Parallel(n_jobs=-1)(tasks), axis=0)
        share = fired / trials
        target: dict[float, str] = {
            0: f"≤ 6%, {verdict(share <= 0.06)}",
            0.25: f"≥ 70%, {verdict(share >= 0.7)}",
            1: f"≥ 90%, {verdict(share >= 0.9)}",
        }
        rows.append(
            {
                "Condition": name,
                "Trials": str(trials),
                "Fires": with_interval(wilson(fired, trials)),
                "Target": target.get(strength, ""),
                "Their average": f"{combined / trials:.0%}",
                "SHAP alone": f"{shap / trials:.0%}",
                "LIME alone": f"{lime / trials:.0%}",
            }
        )
    print_table("GESD's verdict", rows)
