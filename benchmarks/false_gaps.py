"""How often the Fairness page claims a gap between groups that are treated alike, and how often it finds a real one."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.output import print_table, verdict
from engine.analyses.groups import DecidedCases, GroupMetrics, GroupSpec, LogConfig
from engine.analyses.thresholds import Outcome
from engine.fairness import Grouping, GroupMeasure
from engine.intervals import wilson
from engine.rounding import with_interval
from engine.tables import Table

_LOGS = 1_000
_PATIENTS = 600
_LENS = GroupSpec(Grouping(("site",)))
_RECIPE = LogConfig(Outcome("event", ("yes",), ("no",)), Outcome("alert", ("yes",), ("no",)), id="patient")


def _claims(rng: np.random.Generator, groups: int, rows_each: int, log_odds: float) -> tuple[bool, bool]:
    """Whether the headline claims a gap, and whether any sentence does."""
    patient = np.arange(_PATIENTS).repeat(rows_each)
    site, frailty = rng.integers(groups, size=_PATIENTS)[patient], rng.normal(-1, 1.5, _PATIENTS)[patient]
    chances = {"event": expit(frailty), "alert": expit(frailty + log_odds * (site == 0))}
    frame = pd.DataFrame(
        {"patient": patient.astype(str), "site": site.astype(str)}
        | {name: np.where(rng.random(len(patient)) < chance, "yes", "no") for name, chance in chances.items()}
    )
    table = Table(frame, dict.fromkeys(frame, "category"), {})
    metrics = GroupMetrics.of(DecidedCases.of_log(table, _RECIPE, _LENS), _LENS)
    clear = {measure for group in metrics.others for measure in group.measures if metrics.is_clear(group, measure)}
    return GroupMeasure.FLAGGED in clear, bool(clear)


def main() -> None:
    rows, rng = [], np.random.default_rng(0)
    for groups, rows_each in ((2, 1), (6, 1), (20, 1), (2, 10), (6, 10)):
        headline, anywhere = np.sum([_claims(rng, groups, rows_each, 0) for _ in range(_LOGS)], axis=0)
        found = np.mean([_claims(rng, groups, rows_each, 1)[0] for _ in range(_LOGS // 5)])
        rows.append(
            {
                "Groups": str(groups),
                "Rows for each patient": str(rows_each),
                "False headline (target ≤ 5%)": f"{headline / _LOGS:.1%}, {verdict(headline / _LOGS <= 0.05)}",
                "A false claim on any measure": with_interval(wilson(anywhere, _LOGS)),
                "A real gap found": f"{found:.0%}",
            }
        )
    print_table("Claims of a gap", rows)
