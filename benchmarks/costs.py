"""From new costs to a new cut at 1,000,000 rows, against refitting scikit-learn's threshold tuner."""

import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks.output import print_table, verdict
from engine.costs import Costs, cost_curve

_ROWS = 1_000_000


def _cost(y_true: np.ndarray, flagged: np.ndarray, *, ratio: float) -> float:
    return float(np.mean((flagged > y_true) + ratio * (flagged < y_true)))


def main() -> None:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((_ROWS, 3))
    outcomes = (features @ [1.0, 0.7, 0.3] + rng.logistic(size=_ROWS) > 3).astype(int)
    model = LogisticRegression().fit(features[:10_000], outcomes[:10_000])
    scores = model.predict_proba(features)[:, 1]
    start = time.perf_counter()
    curve = cost_curve(outcomes, scores)
    curve.best(Costs(false_positive=1, false_negative=1))
    counting = time.perf_counter() - start

    rows = []
    for ratio in (2, 10, 200):
        scorer = make_scorer(_cost, greater_is_better=False, ratio=ratio)
        start = time.perf_counter()
        tuned = TunedThresholdClassifierCV(model, scoring=scorer, cv="prefit", refit=False).fit(features, outcomes)
        middle = time.perf_counter()
        cut = curve.best(Costs(false_positive=1, false_negative=ratio))
        peer, ours = middle - start, time.perf_counter() - middle
        our_cost, peer_cost = (
            _cost(outcomes, scores >= t, ratio=ratio) for t in (cut.threshold, tuned.best_threshold_)
        )
        rows.append(
            {
                "A miss is worth": f"{ratio} false alarms",
                "`best`": f"{1000 * ours:.1f} ms",
                "scikit-learn": f"{1000 * peer:,.0f} ms",
                "Ratio (target ≥ 100)": f"{peer / ours:,.0f}, {verdict(peer / ours >= 100)}",
                "Cost per 1,000, ours and the peer's (target: no higher)": f"{1000 * our_cost:.2f}, "
                f"{1000 * peer_cost:.2f}, {verdict(our_cost <= peer_cost)}",
            }
        )
    print_table("New costs to a new cut", rows)
    print(f"\nCounting the cuts, once for each set of scores: {1000 * counting:.0f} ms.")
