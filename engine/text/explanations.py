"""What a GESD audit found, in sentences and tables."""

import math

import numpy as np
import pandas as pd

from engine.analyses.groups import GesdAudit
from engine.fairness import COMBINED, FEW, LEVEL, Disparity, Stability, comparable_share, mean_or_gap
from engine.rounding import percent, rounded, signed, with_interval
from engine.text.key_figures import KeyFigure
from engine.wording import capitalised, counted, named, quoted


def _three_places(number: float) -> str:
    return f"{number:z.3f}".replace("-", "−")


def least_and_most_stable(audit: GesdAudit) -> tuple[str, str]:
    """The first is the verdict's, which allows for blanks."""
    least = audit.groups[audit.verdict.least_stable]
    return least, max((name for name in audit.groups if name != least), key=lambda name: audit.values(name).mean())


def p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return "cannot be tested"
    return f"p {'≤' if p_value <= 1 / (1 + Disparity.SHUFFLES) else '='} {p_value:.2g}"


def headline(audit: GesdAudit) -> str:
    p_value, least = audit.verdict.p_value, least_and_most_stable(audit)[0]
    if np.isnan(p_value):
        return "The gap cannot be tested, because each group has its own number of blanks, and a blank looks stable."
    if p_value <= LEVEL:
        how = "less" if len(audit.groups) == 2 else "least"
        return f"The explanations are {how} stable for {quoted(least)}, by more than chance ({p_text(p_value)})."
    return f"No gap in the stability of the explanations stands out from chance ({p_text(p_value)})."


def stability_figures(audit: GesdAudit) -> list[KeyFigure]:
    least, most = least_and_most_stable(audit)
    figures = [
        KeyFigure.of(
            f"Stability: {name}",
            mean_or_gap(audit.values(name)),
            _three_places,
            counted(len(audit.values(name)), "case"),
            "",
        )
        for name in (least, most)
    ]
    gap = audit.gap(least, most, comparisons=math.comb(len(audit.groups), 2))
    return [
        *figures,
        KeyFigure.of("Gap (GESD)", gap, signed(_three_places), f"Explainer: {audit.verdict.explainer}", ""),
    ]


def detail(audit: GesdAudit) -> str:
    least, most = least_and_most_stable(audit)
    own, other = (_three_places(audit.values(name).mean()) for name in (least, most))
    pairs = math.comb(len(audit.groups), 2)  # the two were picked from all of them
    gap = with_interval(audit.gap(least, most, comparisons=pairs), signed(_three_places))
    by = "" if audit.verdict.explainer == COMBINED else f" by {audit.verdict.explainer}"
    text = (
        f"Stability{by}, where 1 means that a small change to a case never moves its explanation, is {own} in "
        f"{quoted(least)} and {other} in {quoted(most)}: a gap of {gap}. "
    )
    if audit.verdict.p_value <= LEVEL:
        return text + "That does not prove that the model uses the group: features that spread more widely do it too."
    alone = [name for name, own in audit.disparities.items() if own.p_value * len(audit.disparities) <= LEVEL]
    if alone and not audit.strongest:
        text += (
            f"{' and '.join(alone)} alone {'does' if len(alone) == 1 else 'do'} show a gap; more rows may settle it. "
        )
    return text + "Not finding a gap does not show that there is none."


def cautions(audit: GesdAudit) -> list[str]:
    found = []
    if audit.too_small:
        found.append(
            f"Left out: {counted(len(audit.too_small), 'group')} of under {Stability.FEWEST_FOR_INTERVAL} cases."
        )
    if few := [name for name in audit.groups if len(audit.values(name)) < FEW]:
        found.append(f"There are fewer than {FEW} cases in {named(few, most=4)}, so the test may miss a gap there.")
    if comparable_share(audit.codes, audit.blanks) < 0.5:
        found.append(
            "The groups differ so much in their blanks that the test has few like rows to compare. "
            "Try a model without a feature that one group lacks."
        )
    elif np.ptp(audit.blank_shares) > 0.02:
        found.append(
            "Some groups have more blanks, and a blank looks stable. The verdict allows for that; the figures and "
            "pictures do not."
        )
    return found


def groups_table(audit: GesdAudit, reference: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Group": name,
            "Cases": len(audit.values(name)),
            "Stability": with_interval(mean_or_gap(audit.values(name)), _three_places),
            "Gap": "reference"
            if name == reference
            else with_interval(audit.gap(name, reference), signed(_three_places)),
            "Blank cells": percent(share),
        }
        for name, share in zip(audit.groups, audit.blank_shares, strict=True)
    )


def explainers_table(audit: GesdAudit) -> pd.DataFrame:
    rows, lowest = [], "Lowest, given blanks" if audit.blanks.any() else "Lowest in"
    for explainer, found in audit.disparities.items():
        means = [audit.values(name, explainer).mean() for name in audit.groups]
        row = {"Explainer": capitalised(explainer), "GESD": rounded(found.value)}
        if len(means) > 2:
            row = {
                "Explainer": row["Explainer"],
                "GESD (variance)": row["GESD"],
                "Widest gap": _three_places(np.ptp(means)),
            }
        rows.append(row | {lowest: audit.groups[found.least_stable], "Tested alone": p_text(found.p_value)})
    return pd.DataFrame(rows)


def rows_download(audit: GesdAudit, row_numbers: pd.Index) -> pd.DataFrame:
    columns = {
        "Row": row_numbers[audit.positions],
        "Group": np.array(audit.groups)[audit.codes],
        "Blanks": audit.blanks,
    }
    return pd.DataFrame(columns | {f"Stability, {name}": own for name, own in audit.stability.by_explainer.items()})


def typical_case(audit: GesdAudit) -> int:
    """The place of the median row of the least stable group."""
    members = np.flatnonzero(audit.codes == audit.verdict.least_stable)
    return int(members[audit.stability.by_explainer[audit.verdict.explainer][members].argsort()[len(members) // 2]])
