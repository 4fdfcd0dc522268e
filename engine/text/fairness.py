"""How the groups fare, in sentences and tables."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from engine.analyses.groups import COMPARED, GroupMetrics
from engine.analyses.thresholds import Words
from engine.fairness import FEW, RATES, Gap, GroupMeasure, GroupOutcomes, Measured
from engine.intervals import Estimate
from engine.rounding import NOT_KNOWN, PER, gap_text, percent, points, rounded, signed, with_interval
from engine.text.costs import amount
from engine.text.key_figures import KeyFigure
from engine.wording import counted, named, quoted

_AMONG: dict[str, str] = {
    GroupMeasure.FLAGGED: "Of all",
    GroupMeasure.SENSITIVITY: "Among those with the event",
    GroupMeasure.FALSE_POSITIVE_RATE: "Among those without it",
}
_TITLES: dict[str, str] = {
    GroupMeasure.CALIBRATION: f"{GroupMeasure.CALIBRATION} (points)",
    GroupMeasure.COST: f"{GroupMeasure.COST} per {PER:,}",
    GroupMeasure.NET_BENEFIT: f"{GroupMeasure.NET_BENEFIT} per {PER:,}",
}


def is_one_decision(metrics: GroupMetrics) -> bool:
    return {group[GroupMeasure.FLAGGED].value for group in metrics.groups} in ({0}, {1})


def headline(metrics: GroupMetrics) -> str:
    reference, measure = metrics.reference, metrics.main_measure
    if is_one_decision(metrics):
        who = "Everybody" if reference[GroupMeasure.FLAGGED].value else "Nobody"
        return f"{who} is flagged, so this rule cannot show how groups are treated."
    group, gap = metrics.leading(measure) or (reference, Gap.of(measure, reference, reference))
    own, other = (percent(each[measure].value) for each in (group, reference))
    if measure == GroupMeasure.FLAGGED:
        both = f"{own} of {metrics.decided.words.case.many} in {quoted(group.name)} are flagged"
    else:
        both = f"The {measure.lower()} is {own} in {quoted(group.name)}"
    verdict = verdict_text(gap.difference, metrics.is_clear(group, measure), len(metrics.p_values))
    return f"{both}, against {other} in {quoted(reference.name)}: {verdict}."


def gap_figures(metrics: GroupMetrics) -> list[KeyFigure]:
    """Give the gaps of the headline's group to the reference, that of the headline first."""
    if is_one_decision(metrics) or not (leading := metrics.leading(metrics.main_measure)):
        return []
    group, reference, figures = leading[0], metrics.reference, []
    for measure in dict.fromkeys([metrics.main_measure, *COMPARED]):
        if (gap := Gap.of(measure, group, reference).difference).is_known:
            rates = f"{percent(group[measure].value)} against {percent(reference[measure].value)}"
            doubt = "could be chance, among so many gaps" if gap.clearance > 0 else "no clear gap"
            meaning = rates if metrics.is_clear(group, measure) else f"{rates}; {doubt}"
            figures.append(KeyFigure.of(f"{measure}: gap (points)", gap, signed(points), meaning, ""))
    return figures


def detail(metrics: GroupMetrics) -> str:
    if is_one_decision(metrics):
        return "Choose a threshold that flags some cases and not others."
    main, leading = metrics.main_measure, metrics.leading(metrics.main_measure)
    clear = [group for group in metrics.others if metrics.is_clear(group, main)]
    clear.sort(key=lambda group: metrics.p_values[group.name, main])
    further = [group.name for group in clear if leading and group is not leading[0]]
    found = [f"The gap is also clear for {named(further, most=4)}."] if further else []
    if not clear and len(metrics.others) > 1:
        found.append("No other group clearly differs either.")
    if not metrics.decided.is_known.any():
        return " ".join([*found, "Without outcomes, this cannot say whether the flags are right."])
    return " ".join([*found, *(_error_gap(metrics, measure) for measure in _AMONG if measure != main)])


def _error_gap(metrics: GroupMetrics, measure: str) -> str:
    reference = metrics.reference
    if (leading := metrics.leading(measure)) is None:
        lacking = reference if not reference[measure].is_known else metrics.others[0]
        why = lacking.measures[measure].why_unknown
        return f"{_AMONG[measure]}, no gap can be estimated ({why} in {quoted(lacking.name)})."
    group = leading[0]
    rates = (
        f"{percent(group[measure].value)} are flagged in {quoted(group.name)} and "
        f"{percent(reference[measure].value)} in {quoted(reference.name)}"
    )
    return f"{_AMONG[measure]}, {rates}{'' if metrics.is_clear(group, measure) else ', which is no clear gap'}."


def cautions(metrics: GroupMetrics) -> list[str]:
    decided, found = metrics.decided, []
    if decided.scorer and decided.looks_reversed:
        found.append(
            f"{quoted(decided.scorer.name)} looks reversed: cases with the event mostly get the safer scores. Set it "
            "up again, and check which label is the event and which way the score points; for a model file, which of "
            "its classes is the event."
        )
    if small := [group.name for group in metrics.groups if group.rows < FEW]:
        found.append(
            f"There are fewer than {FEW} cases in {named(small, most=4)}, so those figures are rough, and a large gap "
            "could hide there."
        )
    if 0 < (unknown := int((~decided.is_known).sum())) < len(decided.is_known):
        found.append(
            f"The outcome is not known for {counted(unknown, 'case')}, which count only towards the flag rates. If "
            "the decision affects whether the outcome is seen, the other rates are biased."
        )
    found += alike_names([group.name for group in metrics.groups])
    if metrics.shown.note:
        found.append(metrics.shown.note)
    return found


def _form(measure: str, words: Words) -> Callable[[float], str]:
    if measure in (GroupMeasure.COST, GroupMeasure.NET_BENEFIT):
        form = partial(amount, words=words) if measure == GroupMeasure.COST else rounded
        return lambda each: form(PER * each)
    return signed(points) if measure == GroupMeasure.CALIBRATION else percent


def measures_table(metrics: GroupMetrics, measures: Sequence[str]) -> pd.DataFrame:
    """Tabulate the measures for reading, with a row for each group."""

    def cell(measure: str, own: Measured) -> str:
        if not own.estimate.is_known:
            return f"{NOT_KNOWN}: {own.why_unknown}"
        return with_interval(own.estimate, _form(measure, metrics.decided.words)) + (
            f" of {own.cases:,}" if measure in RATES else ""
        )

    return pd.DataFrame(
        {"Group": group.name} | {_TITLES.get(each, each): cell(each, group.measures[each]) for each in measures}
        for group in metrics.groups
    )


def measures_download(metrics: GroupMetrics) -> pd.DataFrame:
    """Tabulate the measures at full precision: a row for each group and measure. Cost and net benefit are per case."""
    return pd.DataFrame(
        (group.name, measure, own.cases, *own.estimate.numbers, "" if own.estimate.is_known else own.why_unknown)
        for group in metrics.groups
        for measure, own in group.measures.items()
    ).set_axis(["Group", "Measure", "Cases", "Estimate", "Low", "High", "Not known because"], axis=1)


def gaps_table(metrics: GroupMetrics) -> pd.DataFrame:
    reference, rows = metrics.reference, []
    has_outcomes = metrics.decided.is_known.any()

    def add(group: GroupOutcomes, name: str, by_difference: Gap, by_ratio: Gap) -> None:
        difference, ratio = by_difference.difference, by_ratio.ratio
        lacking = reference if group[by_difference.measure].is_known else group
        why = f"{NOT_KNOWN}: {lacking.measures[by_difference.measure].why_unknown} in {quoted(lacking.name)}"
        shown = with_interval(difference, signed(points)) if difference.is_known else why
        no_ratio = f"{NOT_KNOWN}: the reference has 0%" if difference.is_known else NOT_KNOWN
        times = with_interval(ratio, "{:.2f}".format) if ratio.is_known else no_ratio
        verdict = "yes" if metrics.is_clear(group, by_difference.measure) else "no"
        rows.append((group.name, name, shown, times, verdict if difference.is_known else ""))

    for group in metrics.others:
        gaps = {measure: Gap.of(measure, group, reference) for measure in COMPARED}
        add(group, "Flagged (demographic parity)", gaps[GroupMeasure.FLAGGED], gaps[GroupMeasure.FLAGGED])
        if not has_outcomes:
            continue
        add(group, "Sensitivity (equal opportunity)", gaps[GroupMeasure.SENSITIVITY], gaps[GroupMeasure.SENSITIVITY])
        add(
            group,
            GroupMeasure.FALSE_POSITIVE_RATE,
            gaps[GroupMeasure.FALSE_POSITIVE_RATE],
            gaps[GroupMeasure.FALSE_POSITIVE_RATE],
        )
        unknown = gaps[
            GroupMeasure.FALSE_POSITIVE_RATE
            if gaps[GroupMeasure.SENSITIVITY].difference.is_known
            else GroupMeasure.SENSITIVITY
        ]
        add(group, "The worse of those two (equalised odds)", *(group.equalised_odds(reference) or (unknown, unknown)))
        add(group, "PPV (predictive parity)", gaps[GroupMeasure.PPV], gaps[GroupMeasure.PPV])
    return pd.DataFrame(rows, columns=["Group", "Measure", "Difference (points)", "Ratio", "Clear"])


def verdict_text(gap: Estimate, is_clear: bool, comparisons: int) -> str:
    """Word a gap, which may be unclear although its own interval leaves out 0."""
    if is_clear or not gap.clearance > 0:
        return gap_text(gap)
    among = f" among {comparisons:,} comparisons" if comparisons > 1 else ""
    return f"no clear gap, since chance could give one this wide{among}"


def alike_names(groups: list[str]) -> list[str]:
    """A caution, if a group's name is another's initial."""
    words = {name[0].casefold(): name for name in groups if len(name) > 1 and name.isalpha()}
    pairs = [(name, words[name.casefold()]) for name in groups if name.casefold() in words]
    remedy = "If they are one, merge them under “Correct how it was read” when you bring the table."
    return [f"{named(pairs[0])} count as different groups. {remedy}"] if pairs else []
