"""Decision curve analysis: net benefit by threshold (Vickers and Elkin, 2006)."""

import numpy as np
import pandas as pd

from engine.costs._curve import ThresholdSweep


def decision_curve(
    sweep: ThresholdSweep, thresholds: np.ndarray, *, harm: float = 0, prevalence: float | None = None
) -> pd.DataFrame:
    """Net benefit, TP / n - FP / n * t / (1 - t) - harm, of flagging from each risk t in [0, 1).

    `sweep` is over risks. With `prevalence`, the rows are reweighed to it and the risks are shifted to match.
    """
    observed = sweep.events / sweep.rows
    odds = thresholds / (1 - thresholds)
    if prevalence is None:
        prevalence, cuts, weights = observed, sweep.cut_at(thresholds), (1.0, 1.0)
    else:
        weights = prevalence / observed, (1 - prevalence) / (1 - observed)
        cuts = sweep.cut_at(odds / (odds + weights[0] / weights[1]))
    benefit = (weights[0] * sweep.caught[cuts] - weights[1] * sweep.false_alarms[cuts] * odds) / sweep.rows - harm
    flag_all = prevalence - (1 - prevalence) * odds
    return pd.DataFrame(
        {
            "net_benefit": benefit,
            "flag_all": flag_all,
            "avoided": (benefit - flag_all) / np.where(odds > 0, odds, np.nan),
            "standardised": benefit / (prevalence or np.nan),
        },
        index=pd.Index(thresholds, name="threshold"),
    )


def plausible_thresholds(risk: float) -> np.ndarray:
    """Space risk thresholds from 0 to where a miss is worth a quarter of what `risk` says."""
    return np.linspace(0, min(4 * risk / (1 + 3 * risk), 0.99), 200)
