"""The shortlist, the adopted policy and what has changed since, in sentences and tables."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from engine.analyses.policy import (
    Adoption,
    Effect,
    MatrixAdoption,
    Policy,
    PolicyComparison,
    Provenance,
    Rejection,
    harms_side_by_side,
)
from engine.analyses.thresholds import Analysis, CostSettings, Scorer, Words
from engine.fairness import FEW, GAP_MEASURES, Grouping, GroupMeasure
from engine.intervals import Estimate
from engine.models import Model
from engine.rounding import PER, points, rounded, with_interval
from engine.text.cost_tables import stated_costs
from engine.text.costs import per_thousand, so_many
from engine.text.key_figures import KeyFigure
from engine.wording import capitalised, counted, listed, named, ordinal, quoted, unused_name

BRACKETS = "Brackets are 95% intervals. That of a gap reaches below 0 when the two groups could be the other way round."
LEAKS = (
    "Check that each of the model's columns is known at the time of the decision. If one is not, every figure is too "
    "good."
)
SEEN_IN_VALIDATION = (
    "The threshold was set by hand. If it was picked from the validation, which includes the test rows, their figures "
    "are a little optimistic."
)
USES_THE_GROUP = "It uses a person's group at decision time, which may not be lawful."
OTHER_SPLIT = "Another analysis of this table split its rows differently, so some test rows may have been seen."


def gap_meaning(grouping: Grouping, effect: Effect, words: Words) -> str:
    among = {
        GroupMeasure.FLAGGED: words.case.many,
        GroupMeasure.SENSITIVITY: f"{words.case.many} with the event",
        GroupMeasure.FALSE_POSITIVE_RATE: f"{words.case.many} without the event",
    }
    cases = listed((among[GroupMeasure(measure)] for measure in GAP_MEASURES[effect.gap_name]), last="or")
    return (
        f"The gap is how many more of 100 {cases} are flagged in the most flagged group than in the least, by "
        f"{named(grouping.columns)}."
    )


def effect_figures(effect: Effect, words: Words, rival: tuple[str, Effect] | None = None) -> list[KeyFigure]:
    """Give a policy's misses, false alarms, workload and gap, each beside a named `rival`'s if that is known."""

    def figures(own: Effect) -> dict[str, Estimate]:
        missed, alarms, _ = own.harms
        counts = {words.miss.many: missed, words.false_alarm.many: alarms, "flagged": own.counts.flag_rate.times(PER)}
        return {f"{capitalised(name)} per {PER:,}": estimate for name, estimate in counts.items()}

    theirs = {name: f"{rival[0]}: {rounded(own.value)}" for name, own in figures(rival[1]).items()} if rival else {}
    cards = [KeyFigure.of(name, own, rounded, theirs.get(name, ""), "") for name, own in figures(effect).items()]
    gap = KeyFigure.of(f"{effect.gap_name} (points)", effect.gap, points, "", "")
    return [*cards, gap] if effect.gap.is_known else cards


def effects_table(effects: dict[str, Effect], words: Words) -> pd.DataFrame:
    """A column for each."""
    flagged = {f"Flagged per {PER:,}": [effect.counts.flag_rate.times(PER) for effect in effects.values()]}
    rows = [
        [name, *(with_interval(each, rounded) for each in own)]
        for name, own in (flagged | harms_side_by_side(list(effects.values()), words)).items()
    ]
    rows.append(
        [f"{capitalised(words.case.many)} counted", *(f"{effect.counts.rows:,}" for effect in effects.values())]
    )
    return pd.DataFrame(rows, columns=["Figure", *effects])


def omitted_groups(effect: Effect) -> str:
    text = f"The gap leaves out {counted(len(effect.too_small), 'group')} of under {FEW} cases to judge by."
    return text * bool(effect.too_small)


def changes(then: Provenance, now: Provenance) -> list[str]:
    """List the changes of table, set-up and groups, each as a clause. Costs are compared by `cost_changes`."""
    found = []
    if then.table != now.table:
        found.append(f"the table is now {quoted(now.table)}")
    elif then.set_up != now.set_up:
        found.append("the set-up on the Costs page has changed")
    if then.grouping != now.grouping:
        is_same = then.grouping.columns == now.grouping.columns
        found.append(
            "the groups are cut differently"
            if is_same
            else f"the groups are now by {named(now.grouping.columns) or 'nothing'}"
        )
    return found


def cost_changes(then: CostSettings, now: CostSettings) -> list[str]:
    """List the costs and limits that changed.

    Wording, and a threshold tried by hand, change nothing that was stored.
    """
    before, after = (stated_costs(replace(settings, words=now.words)) for settings in (then, now))
    found = [
        f"{name[0].lower()}{name[1:]} now costs {after[name]}, not {cost}"
        for name, cost in before.items()
        if cost != after[name]
    ]
    if not found and then.costs != now.costs and not now.cost_columns:
        found.append("the costs have changed slightly")
    if (then.limits, then.reviewer) != (now.limits, now.reviewer):
        found.append("the limits on flags or reviews have changed")
    return found


def out_of_date(clauses: list[str]) -> str:
    return f"Out of date: {'; '.join(clauses)}." if clauses else ""


def comparison_finding(policy_comparison: PolicyComparison) -> str:
    contenders = policy_comparison.contenders
    if len(contenders) == 1:
        only = quoted(contenders.index[0])
        return (
            f"{only} is the only policy to compare so far."
            if len(policy_comparison.policies) == 1
            else f"No other policy beats {only} on any count."
        )
    count = (
        f"{len(contenders)} of the {len(policy_comparison.policies)}" if policy_comparison.beaten else len(contenders)
    )
    return f"{count} policies each do better on some count, so the choice is a matter of values."


def contrast(policy_comparison: PolicyComparison, policy: Policy, other: Policy) -> str:
    own, theirs = (policy_comparison.figures.loc[each.name].map(rounded).tolist() for each in (policy, other))
    return (
        f"On the cases that the shortlist shares, it gives {own[0]} {policy_comparison.words.miss.many} and {own[1]} "
        f"{policy_comparison.words.false_alarm.many} per {PER:,}, where {quoted(other.name)} gives "
        f"{theirs[0]} and {theirs[1]}."
    )


def left_out_policies(policy_comparison: PolicyComparison) -> list[str]:
    beaten = [
        f"{quoted(name)} is no better on any count than {quoted(other)}."
        for name, other in policy_comparison.beaten.items()
    ]
    return beaten + [
        f"{quoted(policy.name)} is about other cases or another outcome." for policy in policy_comparison.apart
    ]


def comparison_table(policy_comparison: PolicyComparison) -> pd.DataFrame:
    names, words = [policy.name for policy in policy_comparison.policies], policy_comparison.words
    columns = {"Policy": [f"{number}. {name}" for number, name in enumerate(names, 1)]}
    for title, own in harms_side_by_side(policy_comparison.effects, words).items():
        columns[title] = [with_interval(each, rounded) for each in own]
    costs = [(each.settings.costs, each.settings.cost_columns) for each in policy_comparison.policies]
    if costs.count(costs[0]) == len(costs):
        columns[unused_name(f"Cost per {PER:,}", columns)] = [
            per_thousand(each.cost or 0, words) for each in policy_comparison.effects
        ]
    if beaten := policy_comparison.beaten:
        columns["Beaten by"] = [str(names.index(beaten[name]) + 1) if name in beaten else "" for name in names]
    return pd.DataFrame(columns)


def cards_explanation(policy_comparison: PolicyComparison) -> str:
    """Say what the cards show."""
    text = f"Each card shows what a policy would do to {PER:,} {policy_comparison.words.case.many}. Lower is better."
    return (
        f"{text} {gap_meaning(policy_comparison.grouping, policy_comparison.effects[0], policy_comparison.words)}"
        if policy_comparison.has_gaps
        else text
    )


def comparison_basis(policy_comparison: PolicyComparison) -> str:
    noun = policy_comparison.words.case
    return (
        "All are counted on the same "
        f"{counted(policy_comparison.effects[0].counts.rows, noun.one, noun.many)}, so other "
        "pages' figures can differ a little. These cases helped to choose the policies, so the figures are "
        f"optimistic. {BRACKETS} "
        + (
            f"{gap_meaning(policy_comparison.grouping, policy_comparison.effects[0], policy_comparison.words)}"
            if policy_comparison.has_gaps
            else "No gap is shown, since there are not two groups large enough."
        )
        + f" {omitted_groups(policy_comparison.effects[0])}".rstrip()
    )


def about_the_score(analysis: Analysis, scorer: Scorer) -> str:
    outcome = analysis.config.outcome
    event = f"The event is {outcome.text}."
    if not isinstance(scorer.source, Model):
        return f"{event} The score is the table's column {quoted(scorer.name)}."
    kind = "that a search found" if analysis.config.is_found else f"({scorer.name.lower()})"
    return (
        f"{event} The risk is from a new model {kind}, trained in this study, and the threshold fits no other score. "
        f"It uses {listed(scorer.columns, most=20)}."
    )


def adoption_title(adoption: Adoption) -> str:
    is_named_by_its_rule = adoption.rule.startswith(adoption.policy.name.removesuffix("…")) and len(
        adoption.policy.name
    ) >= min(len(adoption.rule), 90)
    name = "" if is_named_by_its_rule else f" {quoted(adoption.policy.name)}"
    return f"Adopt{name}{' on conditions' if adoption.conditions else ''}. {adoption.rule}."


def conditions_text(adoption: Adoption | MatrixAdoption) -> str:
    review = f"It is to be reviewed by {adoption.review.day} {adoption.review:%B %Y}." if adoption.review else ""
    conditions = " ".join(adoption.conditions.split())
    return f"{conditions}{'.' if conditions[-1:].isalnum() else ''} {review}".strip()


def rejection_title(rejection: Rejection) -> str:
    return f"Reject {quoted(rejection.score)}. It is not to be used."


def adoption_finding(adoption: Adoption) -> str:
    words, (missed, alarms, _) = adoption.policy.settings.words, (adoption.tested or adoption.chosen).harms
    rows = "On the test rows" if adoption.tested else "On the rows that it was chosen on"
    return (
        f"{rows}, it gives {so_many(missed.value, words.miss)} and {so_many(alarms.value, words.false_alarm)} per "
        f"{PER:,} {words.case.many}."
    )


def adoption_table(adoption: Adoption) -> pd.DataFrame:
    effects = {"On the test rows": adoption.tested, "Where it was chosen": adoption.chosen}
    return effects_table({title: effect for title, effect in effects.items() if effect}, adoption.policy.settings.words)


def adoption_note(adoption: Adoption) -> str:
    meaning = f"{gap_meaning(adoption.provenance.grouping, adoption.chosen, adoption.policy.settings.words)} {BRACKETS}"
    return meaning if adoption.chosen.gap.is_known else "Brackets are 95% intervals."


def looks_text(adoption: Adoption) -> str:
    if adoption.tested is None:
        return "No rows were kept for a test, so these figures are optimistic."
    if not adoption.earlier_looks:
        return "The study had made no earlier look at its test rows."
    return (
        f"The study had made {counted(adoption.earlier_looks, 'earlier look')} at its test rows, which can make these "
        "figures optimistic."
    )


def support_text(adoption: Adoption) -> str:
    if (standing := adoption.standing) is None:
        return ""
    who = f"A room of {standing.people:,}" if standing.people > 1 else "The one person who compared the policies"
    if standing.tied and standing.rank == 1:
        others = sorted(standing.winners - {adoption.policy.name})
        return f"{who} gave no clear first place: it ties with {named(others)}."
    place = "did not see it" if standing.rank is None else f"ranked it {ordinal(standing.rank)} of {standing.options}"
    return f"{who} {place}" + ("." if standing.rank == 1 else f", with {named(sorted(standing.winners))} first.")


def adoption_cautions(adoption: Adoption) -> list[str]:
    found = [*adoption.reservations, *([looks_text(adoption)] if adoption.earlier_looks or not adoption.tested else [])]
    if adoption.standing and (adoption.standing.rank != 1 or adoption.standing.tied):
        found.append(support_text(adoption))
    if adoption.are_groups_chosen:
        found += _about_groups(adoption)
    if adoption.test_record and not adoption.policy.settings.has_no_costs:
        found += [
            f"On the test rows it is {'dearer' if saving.high < 0 else 'not clearly cheaper'} than {baseline}, at "
            "its costs."
            for baseline, saving in adoption.test_record.savings.items()
            if saving.low <= 0 and saving.low < saving.high
        ]
    return found


def _about_groups(adoption: Adoption) -> Iterator[str]:
    judged = adoption.tested if adoption.tested and adoption.tested.gap.is_known else adoption.chosen
    if (gap := judged.harms[2]).clearance > 0:
        yield (
            f"It treats groups unequally: its {judged.gap_name.lower()} by "
            f"{named(adoption.provenance.grouping.columns)} "
            f"is {with_interval(gap, rounded)} points."
        )
    if adoption.tested and judged is adoption.chosen and judged.gap.is_known:
        yield "A group has too few test rows, so the gap is known only where the policy was chosen."
    if adoption.chosen.too_small:
        yield omitted_groups(adoption.chosen)
