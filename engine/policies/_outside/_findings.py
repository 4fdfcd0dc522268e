"""What an outside audit found, in plain sentences and tables. They are text, not Markdown."""

import numpy as np
import pandas as pd

from engine._rounding import NOT_KNOWN, percent, points, signed, with_interval
from engine._wording import listed, named, quoted, unused_name
from engine.fairness._disparity import FEW
from engine.fairness._rebuild._blend import BLEND
from engine.fairness._rebuild._distances import FEWEST_IN_A_CELL, Distance
from engine.policies._outside._inquiry import Inquiry

NO_CONCLUSION = "The rebuild is not clearly better than guessing, so nothing is concluded from it."
_MANY_GROUPS = 6


def clearest_group(inquiry: Inquiry) -> str:
    """Not the widest gap, so that a group of six cases does not take the headline."""

    def claim(group: str) -> tuple[bool, bool, bool, float]:
        gap = inquiry.gap(group)
        return gap.is_known, gap.clearance > 0, len(inquiry.in_log[group]) >= FEW, np.nan_to_num(gap.clearance)

    return max(inquiry.others, key=claim)


def headline(inquiry: Inquiry, group: str) -> str:
    gap, reference = inquiry.gap(group), inquiry.reference
    if not gap.is_known:
        small = reference if inquiry.rate(group).is_known else group
        where = "the log" if len(inquiry.in_log[small]) < FEWEST_IN_A_CELL else "the population"
        return f"No gap can be estimated, because {where} has fewer than {FEWEST_IN_A_CELL} cases in {quoted(small)}."
    own, other = (percent(inquiry.rate(name).value) for name in (group, reference))
    opening = "An estimated" if inquiry.is_corrected else "In the log,"
    both = f"{opening} {own} in {quoted(group)} are accepted, against {other} in {quoted(reference)}"
    if gap.clearance <= 0:
        return f"{both}: no clear gap ({signed(points)(gap.low)} to {signed(points)(gap.high)} points)."
    size = gap.times(np.sign(gap.value))
    way = "more" if gap.value > 0 else "fewer"
    return f"{both}: {points(size.value)} points {way} ({points(size.low)} to {points(size.high)})."


def detail(inquiry: Inquiry) -> str:
    dossier = inquiry.dossier
    if inquiry.rebuilt is None:
        return f"This rests on the log's {len(dossier.accepted):,} decisions alone; no model was rebuilt."
    rebuild = inquiry.rebuilt.rebuild
    text = (
        f"The rebuild decides about {with_interval(rebuild.fidelity(inquiry.method))} of cases as the model does; "
        f"guessing would get {percent(rebuild.majority)}. "
    )
    if not inquiry.is_informative:
        return text + NO_CONCLUSION
    if inquiry.is_corrected:
        assert dossier.population
        return text + (
            f"The rates are the rebuild's on a population of {len(dossier.population.frame):,}, corrected by its "
            f"errors on the log's {len(dossier.accepted):,} decisions."
        )
    return (
        text + "With a population to score, the gap's interval would usually be narrower." * dossier.columns.is_random
    )


def cautions(inquiry: Inquiry) -> list[str]:
    found = []
    if not inquiry.dossier.columns.is_random:
        found.append(
            "The log is not a random sample, so its rates describe only the log, and no corrected gap is given."
        )
    elif inquiry.shifted:
        found.append(
            f"The log differs from the population in {listed(inquiry.shifted, most=3)}, by more than a random sample "
            "would. The rebuild may do worse there, and the interval may be too narrow."
        )
    if len(inquiry.in_log) > _MANY_GROUPS:
        found.append(f"Among {len(inquiry.in_log)} groups, expect about one gap in twenty to look clear by chance.")
    if absent := [name for name in inquiry.scored if name not in inquiry.in_log]:
        found.append(f"The log has no decision on {named(absent, most=3)}, so nothing is said of them.")
    return found


def across_thresholds(inquiry: Inquiry, group: str) -> str:
    if (parity := inquiry.parity(group)) is None:
        return f"This needs at least {FEWEST_IN_A_CELL} cases in each of the two groups."
    own, other = quoted(group), quoted(inquiry.reference)
    if not parity.exceeds_chance:
        return (
            f"Over all thresholds, the rebuild's gap between {own} and {other} is no wider than chance makes it. That "
            "does not show that there is none."
        )
    size = (
        f"{points(parity.by_rank)} points on average, where chance rarely gives more than {points(parity.rank_chance)}"
    )
    if abs(parity.lead) < parity.by_rank / 2:
        text = f"In the rebuild, which of {own} and {other} is ahead depends on the threshold. The gap is {size}."
    else:
        way = "more" if parity.lead > 0 else "less"
        text = f"Over all thresholds, the rebuild accepts {own} {way} often than {other}: by {size}."
    if not inquiry.gap(group).clearance > 0:
        text += " The decisions themselves do not confirm a gap, so this may be the rebuild's own error."
    return text


def distances_table(inquiry: Inquiry, group: str) -> pd.DataFrame:
    found = {"Everyone (TIDP)": inquiry.parity(group)}
    if not inquiry.why_no_odds:
        good, bad = inquiry.odds(group, good=True), inquiry.odds(group, good=False)
        found |= {"Those with a good outcome (TIEO)": good, "Those with a bad outcome (TIEO)": bad}

    def cells(own: Distance | None) -> dict[str, str]:
        if own is None:
            return {"By rank (points)": f"{NOT_KNOWN}: under {FEWEST_IN_A_CELL} cases"}
        return {
            "By rank (points)": points(own.by_rank),
            "Chance, by rank": f"up to {points(own.rank_chance)}",
            "Raw": f"{own.raw:.3f}",
            "Chance, raw": f"up to {own.raw_chance:.3f}",
            "Scored higher": (group if own.lead > 0 else inquiry.reference) if own.lead else "neither",
        }

    return pd.DataFrame({"Among": name} | cells(own) for name, own in found.items())


def members_table(inquiry: Inquiry) -> pd.DataFrame:
    assert inquiry.rebuilt
    rebuild = inquiry.rebuilt.rebuild
    return pd.DataFrame(
        {
            "Method": name,
            "Estimated fidelity": with_interval(rebuild.fidelity(name)),
            "Weight in the blend": "" if name == BLEND else f"{rebuild.weights[name]:.0%}",
        }
        for name in (BLEND, *rebuild.weights)
    )


def scored_cases(inquiry: Inquiry) -> pd.DataFrame:
    """The population, or else the log, whose cases get the scores of fits that left them out."""
    frame = (inquiry.dossier.population or inquiry.dossier.log).frame
    added = {
        "Rebuilt score": inquiry.scores,
        "Rebuilt decision": np.where(inquiry.scores >= 0.5, "accepted", "refused"),
    }
    return frame.assign(**{unused_name(name, list(frame)): column for name, column in added.items()})
