"""Monitoring: false alerts in two years, how soon a change in the odds is found, and a million rows."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit

from benchmarks.output import print_table, verdict
from engine.costs import Costs
from engine.study import create_study
from engine.validation import monitor
from tests.cases import admissions

_SEEDS = range(5_000, 5_400)
# The mean of the log odds, the baseline's cases, and each quarter's.
_SETTINGS = (-1.7, 5_000, 1_000), (-1.7, 1_000, 1_000), (-2.8, 2_000, 1_000), (-1.7, 2_000, 100)


def _cases(rng: np.random.Generator, count: int, level: float, odds: np.ndarray | float = 1) -> pd.DataFrame:
    """The score is a little too confident, as most are."""
    risks = expit(rng.normal(level, 1.2, count))
    columns = {
        "risk": risks,
        "event": rng.random(count) < expit(0.9 * logit(risks) + np.log(odds)),
        "sex": rng.choice(["female", "male"], count),
        "site": rng.choice(list("ABCD"), count, p=[0.5, 0.3, 0.15, 0.05]),
    }
    return pd.DataFrame(columns)


def _alerts(rng: np.random.Generator, level: float, first: int, each: int, odds: list[float]) -> np.ndarray:
    dates = np.repeat(pd.date_range("2024-01-01", periods=len(odds), freq="QS"), each)
    cases = _cases(rng, len(dates), level, np.repeat(odds, each)).assign(day=dates)
    baseline, cut = _cases(rng, first, level), expit(level + 0.5)
    found = monitor(
        cases, baseline=baseline, outcome="event", score="risk", date="day", threshold=cut, groups=["sex", "site"]
    )
    return found["alert"].to_numpy()


def _run(seed: int, level: float, first: int, each: int) -> tuple[np.bool_, np.bool_]:
    rng = np.random.default_rng(seed)
    return _alerts(rng, level, first, each, [1] * 8).any(), _alerts(rng, level, first, each, [1, 1.8, 1.8])[1:].any()


def _in_a_study() -> float:
    """Give the seconds to check, store and judge an export with ids."""
    with tempfile.TemporaryDirectory() as folder:
        study = create_study("s", storage=f"sqlite:///{Path(folder, 'studies.db')}")
        analysis = study.add_analysis("first", admissions(5_000, 0), outcome="sepsis", event="yes", scores="risk")
        analysis.set_costs(Costs(false_positive=1, false_negative=4))
        analysis.subgroups(["sex"])
        study.adopt(analysis.save_policy("p", who="A").name, who="A", why="To time it.")
        table, start = admissions(1_000_000, 1, start="2025-01-01", days=720), time.perf_counter()
        _ = study.monitor("later", table, date="day", ids="visit").table
        return time.perf_counter() - start


def main() -> None:
    seconds, megabytes = _in_a_study(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    rows = []
    for level, first, each in _SETTINGS:
        false, found = np.mean(Parallel(-1)(delayed(_run)(seed, level, first, each) for seed in _SEEDS), axis=0)
        rows.append(
            {
                "Prevalence": f"{_cases(np.random.default_rng(0), 100_000, level)['event'].mean():.0%}",
                "Baseline": f"{first:,}",
                "A quarter": f"{each:,}",
                "Any false alert (target ≤ 5%)": f"{false:.1%}, {verdict(false <= 0.05)}",
                "Odds × 1.8 found in two quarters (target ≥ 90% at 1,000)": f"{found:.0%}"
                + (f", {verdict(found >= 0.9)}" if each == 1_000 else ""),
            }
        )
    print_table("Eight quarters, with six groups", rows)
    print(
        f"\nStoring and judging a study's first export, of 1,000,000 rows, takes {seconds:.1f} s and "
        f"{megabytes:,.0f} MB "
        "(target under "
        "10 s and 1 GB: "
        f"{verdict(seconds < 10 and megabytes < 1024)})."
    )
