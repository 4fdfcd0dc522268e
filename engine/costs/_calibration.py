"""Calibration: the reliability curve, the expected calibration error (ECE) and the Brier score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.intervals import Share, wilson

BINS = 10


@dataclass(frozen=True)
class Reliability:
    bins: pd.DataFrame  # n, risk (the mean), rate (of events), low and high; without the empty bins
    ece: float
    brier: float
    brier_of_prevalence: float  # of giving every case the average


def reliability(
    events: np.ndarray, risks: np.ndarray, edges: np.ndarray | None = None, ids: np.ndarray | None = None
) -> Reliability:
    """Compute the calibration curve, the ECE and the Brier score.

    `edges` lie between the bins. By default the bins are of equal size, which suits rare events too.
    """
    if edges is None:
        edges = np.unique(np.quantile(risks, np.arange(1, BINS) / BINS, method="higher"))
    bins = np.searchsorted(edges, risks, "right")
    sizes, hits, stated = np.bincount(bins), np.bincount(bins, events), np.bincount(bins, risks)
    shares = (
        wilson(hits[place], sizes[place])
        if ids is None
        else Share.of(events[bins == place], ids[bins == place]).estimate
        for place in np.flatnonzero(sizes)
    )
    table = pd.DataFrame(
        [
            (size, total / size, share.value, share.low, share.high)
            for size, total, share in zip(sizes[sizes > 0], stated[sizes > 0], shares, strict=True)
        ],
        columns=["n", "risk", "rate", "low", "high"],
    )
    ece = float(abs(hits - stated).sum() / len(risks))
    return Reliability(table, ece, float(np.mean((risks - events) ** 2)), float(events.var()))
