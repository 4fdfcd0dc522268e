"""Group rates with intervals at 100,000 rows, against Fairlearn's MetricFrame with 100 resamples."""

import time
import timeit

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

from benchmarks.output import print_table, verdict
from engine.fairness import group_rates

_ROWS = 100_000
_METRICS = {
    "flag_rate": selection_rate,
    "true_positive_rate": true_positive_rate,
    "false_positive_rate": false_positive_rate,
}


def main() -> None:
    rng = np.random.default_rng(0)
    groups, events = pd.Series(rng.choice(list("abcde"), _ROWS)), rng.random(_ROWS) < 0.3
    flagged = rng.random(_ROWS) < 0.2 + 0.5 * events
    start = time.perf_counter()
    theirs = MetricFrame(
        metrics=_METRICS,
        y_true=events,
        y_pred=flagged,
        sensitive_features=groups,
        n_boot=100,
        ci_quantiles=[0.025, 0.975],
    ).by_group
    peer = time.perf_counter() - start
    ours = float(np.median(timeit.repeat(lambda: group_rates(events, flagged, groups=groups), number=1, repeat=5)))
    gap = np.abs(group_rates(events, flagged, groups=groups)[list(_METRICS)].to_numpy() - theirs.to_numpy()).max()
    row = {
        "Ours": f"{1000 * ours:.1f} ms",
        "MetricFrame": f"{peer:.1f} s",
        "Ratio (target ≥ 1,000)": f"{peer / ours:,.0f}, {verdict(peer / ours >= 1000)}",
        "Largest difference": f"{gap:.0e}, {verdict(gap < 1e-12)}",
    }
    print_table("Group rates", [row])
