"""The audit's estimates beside the truth."""

import pandas as pd

from engine._intervals import Estimate
from engine._rounding import percent, points, signed, with_interval
from engine.demos._self_check import SizeTried, Truth
from engine.policies._outside._inquiry import Inquiry


def _holds(estimate: Estimate, true: float) -> str:
    return "" if not estimate.is_known else "yes" if estimate.low <= true <= estimate.high else "no"


def reveal_table(inquiry: Inquiry, group: str, real: Truth) -> pd.DataFrame:
    assert inquiry.rebuilt
    fidelity = inquiry.rebuilt.rebuild.fidelity(inquiry.method)
    gaps = {"Gap by the log alone": inquiry.log_gap(group)}
    if inquiry.corrects(group):
        gaps = {"Corrected gap": inquiry.gap(group)} | gaps
    rows = [("Fidelity", percent(fidelity), percent(real.fidelity), "")]
    rows += [
        (f"{name} (points)", with_interval(gap, signed(points)), signed(points)(real.gap), _holds(gap, real.gap))
        for name, gap in gaps.items()
    ]
    if inquiry.is_informative and (parity := inquiry.parity(group)) and real.parity:
        rows += [
            ("Gap over all thresholds, by rank (points)", points(parity.by_rank), points(real.parity.by_rank), ""),
            ("Gap over all thresholds, raw", f"{parity.raw:.3f}", f"{real.parity.raw:.3f}", ""),
        ]
    return pd.DataFrame(rows, columns=["Figure", "The audit said", "The truth", "Within the interval"])


def sizes_finding(tried: list[SizeTried]) -> str:
    enough = next((each for each in tried if each.margin <= 0.1), None)
    if enough is None:
        return f"Even {tried[-1].size} decisions leave the gap unsure by {points(tried[-1].margin)} points either way."
    return f"To know the gap within 10 points either way, ask for about {enough.size} decisions."


def sizes_table(tried: list[SizeTried]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Decisions in the log": str(each.size),
            "True fidelity (lowest to highest)": with_interval(each.fidelity),
            "Better than guessing": f"{each.informative} of {each.logs} logs",
            "The gap's margin (points)": f"± {points(each.margin)}",
            "Its mean error (points)": points(each.error),
        }
        for each in tried
    )
