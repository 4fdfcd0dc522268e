"""What an outside audit found, in plain sentences and tables. They are text, not Markdown."""

import numpy as np
import pandas as pd

from engine._rounding import NOT_KNOWN, percent, points, signed, with_interval
from engine._wording import listed, named, quoted, unused_name
from engine.fairness._comparisons import claim, verdict_text
from engine.fairness._groups import alike_names
from engine.fairness._rebuild._blend import BLEND
from engine.fairness._rebuild._distances import FEWEST_IN_A_CELL, Distance
from engine.policies._outside._dossier import Dossier
from engine.policies._outside._inquiry import Inquiry

NO_PROOF = "A gap proves neither discrimination nor that the model uses the group."
NO_CONCLUSION = "The rebuild is not clearly better than guessing, so nothing is concluded from it."


def group_in_view(inquiry: Inquiry) -> str:
    """The user's choice, or else the one with the best claim to the headline."""
    if (chosen := inquiry.approach.group) in inquiry.others:
        return chosen
    return max(
        inquiry.others,
        key=lambda name: claim(inquiry.gap(name), name in inquiry.clear_groups, len(inquiry.in_log[name])),
    )


def headline(inquiry: Inquiry, group: str) -> str:
    gap, reference = inquiry.gap(group), inquiry.reference
    own, other = (percent(rate.value) for rate in inquiry.rates(group))
    opening = "An estimated" if inquiry.corrects(group) else "In the log,"
    both = f"{opening} {own} in {quoted(group)} are accepted, against {other} in {quoted(reference)}"
    return f"{both}: {verdict_text(gap, group in inquiry.clear_groups, len(inquiry.others))}."


def detail(inquiry: Inquiry, group: str) -> str:
    dossier = inquiry.dossier
    if inquiry.rebuilt is None:
        return f"This rests on the log's {len(dossier.accepted):,} decisions alone; no model was rebuilt."
    rebuild = inquiry.rebuilt.rebuild
    text = (
        f"The rebuild predicts {percent(rebuild.fidelity(inquiry.method))} of the log's decisions without seeing them; "
        f"guessing would get {percent(rebuild.majority)}. "
    )
    if not inquiry.is_informative:
        return text + NO_CONCLUSION
    if inquiry.corrects(group):
        assert dossier.population
        return text + (
            f"The rates are for the population's {len(dossier.population.frame):,} cases, corrected by the "
            f"log's {len(dossier.accepted):,} decisions."
        )
    can_improve = dossier.columns.is_random and inquiry.gap(group).is_known
    return (
        text
        + "A population with more of both groups than the log has would usually narrow the gap's interval."
        * can_improve
    )


def cautions(inquiry: Inquiry, group: str) -> list[str]:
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
    if inquiry.population_lacks_groups:
        found.append(f"The population lacks {named(inquiry.approach.grouping.columns, last='or')}, so it is not used.")
    if inquiry.dossier.counterfactuals.look_wrong:
        found.append("The advice's numbers lie mostly outside the log's, and may be misread; see the notes.")
    gap, alone = inquiry.gap(group), inquiry.log_gap(group)
    if inquiry.corrects(group) and not inquiry.shifted and alone.clearance > 0 >= gap.clearance:
        found.append(
            f"The log alone shows a gap of {with_interval(alone, signed(points))} points. The finding is usually "
            "the nearer, because it allows for who happened to be in the log."
        )
    found += filter(None, [inquiry.withholding])
    found += alike_names(list(inquiry.in_log))
    if absent := [name for name in inquiry.scored if name not in inquiry.in_log and not inquiry.withholding]:
        found.append(f"The population has {named(absent, most=3)}, and the log does not. Check the spelling.")
    return found


def across_thresholds(inquiry: Inquiry, group: str) -> str:
    if (parity := inquiry.parity(group)) is None:
        return f"This needs at least {FEWEST_IN_A_CELL} cases of each of the two groups among those scored."
    own, other = quoted(group), quoted(inquiry.reference)
    if not parity.exceeds_chance and group in inquiry.clear_groups:
        missing = "something" if inquiry.approach.group_is_a_feature else "the group itself, which it was not given"
        return (
            f"The rebuild shows no gap between {own} and {other} beyond chance, but the real decisions do. Go by the "
            f"decisions: the rebuild may be missing {missing}."
        )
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
    if not (inquiry.dossier.columns.is_random or inquiry.dossier.population):
        text += " But these are the log's selected cases, and the selection alone can make such a gap."
    elif group not in inquiry.clear_groups:
        text += " The decisions themselves do not confirm a gap, so this may be the rebuild's own error."
    return text


def distances_table(inquiry: Inquiry, group: str) -> pd.DataFrame:
    found = {"Everyone (TIDP)": inquiry.parity(group)}
    if not inquiry.why_no_odds:
        good, bad = inquiry.odds(group, good=True), inquiry.odds(group, good=False)
        found |= {"Those with a good outcome (TIEO)": good, "Those with a bad outcome (TIEO)": bad}

    def cells(own: Distance | None) -> dict[str, str]:
        if own is None:
            return {"Mean gap (points)": f"{NOT_KNOWN}: under {FEWEST_IN_A_CELL} cases"}
        return {
            "Mean gap (points)": points(own.by_rank),
            "Gap by chance": f"up to {points(own.rank_chance)}",
            "Shaded area": f"{own.raw:.3f}",
            "Area by chance": f"up to {own.raw_chance:.3f}",
            "Scored higher": (group if own.lead > 0 else inquiry.reference) if own.lead else "neither",
        }

    return pd.DataFrame({"Among": name} | cells(own) for name, own in found.items())


def members_table(inquiry: Inquiry) -> pd.DataFrame:
    assert inquiry.rebuilt
    rebuild = inquiry.rebuilt.rebuild
    return pd.DataFrame(
        {
            "Method": name,
            "Estimated fidelity": percent(rebuild.fidelity(name)),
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


def meanings(dossier: Dossier) -> str:
    own = dossier.columns
    text = f"Accepted means that {quoted(own.decision.column)} is {own.decision.event_text}."
    if own.outcome:
        text += f" It went well when {quoted(own.outcome.column)} is {own.outcome.event_text}."
    return text + f" The features are {listed(own.features, most=30)}." * bool(own.features)
