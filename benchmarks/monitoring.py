"""Monitoring: false alerts in two years, how soon a change in the odds is found, and a million rows."""

import resource
import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit

from benchmarks.output import print_table, verdict
from engine.validation import monitor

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


def main() -> None:
    start = time.perf_counter()
    _alerts(np.random.default_rng(0), -1.7, 10_000, 125_000, [1] * 8)
    seconds, megabytes = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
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
        f"\nMaking and monitoring 1,000,000 rows takes {seconds:.1f} s and {megabytes:,.0f} MB (target under "
        "10 s and 1 GB: "
        f"{verdict(seconds < 10 and megabytes < 1024)})."
    )
