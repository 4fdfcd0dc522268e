"""Whether standard care improved during the history, so that its bound is too lax for the cases to come."""

import numpy as np
import pandas as pd
import scipy

from engine._wording import quoted
from engine.trials._baseline import Baseline, in_force
from engine.trials._history import History
from engine.trials._protocol import Protocol
from engine.trials._reasons import amount

_LEVEL = 0.002  # low, since a trial is refused on it
_MATERIAL = 0.15  # noises, by which the latest rows lie above the average


def drift_in(protocol: Protocol, history: History, baseline: Baseline) -> str:
    """Describe a rise over time in what the bound is made from, or give "" if there is none or it was declared.

    The test is one-sided, on the slope of the conformal scores against the rank of each row's date.
    """
    rows = history.at(history.is_standard & in_force(protocol, history))
    if protocol.shift.change == "drift" or not history.dated_by or len(np.unique(rows.times)) < 2:
        return ""
    seen, progress = baseline.forecast(rows.cases), pd.Series(rows.times).rank(pct=True).to_numpy()
    for place, (measure, scores) in enumerate(zip(protocol.safety, seen.scores(rows.values).T, strict=True)):
        trend = scipy.stats.linregress(progress, scores, alternative="greater")
        if trend.pvalue * len(protocol.safety) < _LEVEL and trend.slope / 2 > _MATERIAL:
            change = amount(trend.slope * float(np.median(seen.noises[:, place])), measure)
            return (
                f"By {quoted(history.dated_by)}, standard care improved during the history, by about {change} in "
                f"{measure.column}. Limits set on all of it are too lax for the latest cases."
            )
    return ""
