"""What the Costs page says of a rule: its finding, how robust it is, and what should make the reader doubt it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine.analyses.policy import Performance, Policy
from engine.analyses.thresholds import (
    PRACTICE,
    Noun,
    OperatingPoint,
    Practice,
    Sample,
    ScoreColumn,
    Scorer,
    Words,
    choose_operating_point,
)
from engine.costs import (
    DEFER,
    FLAG,
    NEARLY,
    PASS,
    ConfusionCounts,
    DecisionRule,
    cost_ratio,
    extra_costs,
    implied_cost_ratio,
)
from engine.intervals import Estimate
from engine.models import Model, Sigmoid
from engine.rounding import PER, percent, rounded, with_interval
from engine.tables import CURRENCY_SIGNS
from engine.wording import counted, listed, named, quoted

_FEW_EVENTS = 30
_DRIFT = 0.2
MOST_NAMED = 4  # groups in one sentence
TOO_GOOD_AUC = 0.96


def amount(cost: float, words: Words) -> str:
    digits = rounded(cost, 3)
    if words.unit and words.unit[-1] in CURRENCY_SIGNS:
        return f"{'−' if digits.startswith('−') else ''}{words.unit}{digits.removeprefix('−')}"
    return f"{digits} {words.unit}".strip()


def per_thousand(cost_per_case: float, words: Words) -> str:
    return amount(PER * cost_per_case, words)


def so_many(number: float, noun: Noun, between: str = "") -> str:
    digits = rounded(number)
    return " ".join(filter(None, (digits, between, noun.one if digits == "1" else noun.many)))


def threshold_text(scorer: Scorer, threshold: float) -> str:
    """Write a threshold, short and rounded."""
    if math.isinf(threshold):
        return "nobody"
    if scorer.is_risk:
        return percent(scorer.risk_at(threshold) or 0)
    return rounded(float(scorer.as_written(np.array(threshold))), 3)


def exact_rule(scorer: Scorer, threshold: float) -> str:
    """Write a rule at full precision, because rounding changes who is flagged."""
    if math.isinf(threshold):
        return "flag nobody"
    name = scorer.name if isinstance(scorer.source, ScoreColumn) else "the model's risk"
    sign = "≥" if scorer.rises else "≤"
    return (
        f"flag when {name} {sign} {np.format_float_positional(float(scorer.as_written(np.array(threshold))), trim='-')}"
    )


def _from_threshold(sample: Sample, threshold: float) -> str:
    scorer = sample.scorer
    shown, exact = threshold_text(scorer, threshold), float(scorer.as_written(np.array(threshold)))
    if scorer.is_risk:
        exact = 100 * (scorer.risk_at(threshold) or 0)
    is_exact = math.isclose(float(shown.rstrip("%").replace(",", "").replace("−", "-")), exact, rel_tol=1e-12)
    shown = shown if is_exact else f"about {shown}"
    if scorer.is_risk:
        return f"at {shown} {'stated ' if sample.is_off_level else ''}risk or more"
    risk = None if sample.is_off_level else scorer.risk_at(threshold)
    meaning = "" if risk is None else f" ({percent(risk)} risk or more)"
    return f"with {scorer.name} of {shown} or {'more' if scorer.rises else 'less'}{meaning}"


def _score_name(scorer: Scorer) -> str:
    return "risk" if scorer.is_risk else scorer.name


def _cut_text(scorer: Scorer, threshold: float) -> str:
    if math.isinf(threshold):
        return "nobody"
    return f"{'from' if scorer.rises else 'up to'} {threshold_text(scorer, threshold)}"


def _bands_text(sample: Sample, band: tuple[float, float]) -> str:
    """Write the bands as in "review 2 to 3, flag from 4". Only a score in whole points has a last value under a cut."""
    scorer, (low, high) = sample.scorer, band
    if math.isinf(high):
        return f"review {_cut_text(scorer, low)}"
    first, flagged = threshold_text(scorer, low), f"flag {_cut_text(scorer, high)}"
    if scorer.is_risk or (sample.scores % 1).any():
        return f"review {first} to {'under' if scorer.rises else 'over'} {threshold_text(scorer, high)}, {flagged}"
    ends = sorted({float(scorer.as_written(np.array(end))) for end in (math.ceil(low), math.ceil(high) - 1)})
    return f"review {' to '.join(f'{end:,.0f}' for end in ends)}, {flagged}"


def staffing(point: OperatingPoint) -> str:
    """Say what the rule counts on: its capacity, and its reviewer."""
    words, capacity, reviewer = point.settings.words, point.settings.limits.capacity, point.rule.reviewer
    found = (
        [f"There is room for {capacity.flags:,g} flags in every {capacity.cases:,} {words.case.many}."]
        if capacity
        else []
    )
    if reviewer:
        most = f", and can see {percent(reviewer.most_share)}" if reviewer.most_share < 1 else ""
        found.append(
            f"The reviewer sees {percent(point.tally.deferred / len(point.sample))} of "
            f"{words.case.many}{most}. A review "
            f"costs {amount(reviewer.cost, words)}, with a sensitivity of {percent(reviewer.sensitivity)} and a "
            f"specificity of {percent(reviewer.specificity)}."
        )
    return " ".join(found)


def group_cuts(scorer: Scorer, rule: DecisionRule) -> list[str]:
    groups = rule.by_group.groups if rule.by_group else ()
    return [f"{_cut_text(scorer, group.threshold)} for {group.name}" for group in groups]


def rule_text(point: OperatingPoint) -> str:
    """What to do, without a full stop."""
    rule, sample, cases = point.rule, point.sample, point.settings.words.case.many
    flagged, deferred = point.action_table.sum(axis=0)[[FLAG, DEFER]]
    if rule.by_group:
        count = len(rule.by_group.groups)
        own = (
            f"a threshold for each of {count} groups" if count > MOST_NAMED else listed(group_cuts(sample.scorer, rule))
        )
        return f"Flag {cases} by {_score_name(sample.scorer)}: {own}"
    if deferred and rule.review_band:
        return f"By {_score_name(sample.scorer)}: {_bands_text(sample, rule.review_band)}"
    if deferred:
        shares = percent(flagged / len(sample)), percent(deferred / len(sample))
        return f"Flag {shares[0]} of {cases} outright and send {shares[1]} to a reviewer"
    if not flagged or not point.action_table[:, PASS].any():
        return "Flag everybody" if flagged else "Flag nobody"
    if rule.on_gain:
        least = f"at least {amount(rule.threshold, point.settings.words)}" if rule.threshold else "more than it costs"
        return f"Flag {cases} where that is expected to save {least}"
    return f"Flag {cases} {_from_threshold(sample, rule.threshold)}"


def headline(point: OperatingPoint) -> str:
    """The rule's own errors, and their change from current practice. No comparator changes as the costs move."""
    words, ours = point.settings.words, point.tally.counts.per(PER)
    text = (
        f"{rule_text(point)}: {so_many(ours.missed, words.miss)} and {so_many(ours.false_alarms, words.false_alarm)} "
        f"per {PER:,}."
    )
    if PRACTICE not in point.pairs:
        return text
    own, theirs = (tally.counts for tally in point.pairs[PRACTICE])
    changes = [(_change(own, theirs, "missed"), words.miss), (_change(own, theirs, "false_alarms"), words.false_alarm)]
    parts = [so_many(abs(gap), noun, "more" if gap > 0 else "fewer") for gap, noun in changes if abs(gap) > 1e-9]
    return f"{text} That is {f'{listed(parts)} than' if parts else 'as in'} {point.baseline_title(PRACTICE)}."


def _change(ours: ConfusionCounts, theirs: ConfusionCounts, error: str) -> float:
    """A large change agrees with the rounded counts beside it. Rounding could turn a small one round."""
    exact = (getattr(ours, error) - getattr(theirs, error)) * PER / ours.rows
    return exact if abs(exact) < 10 else getattr(ours.per(PER), error) - getattr(theirs.per(PER), error)


def verdict(point: OperatingPoint) -> str:
    """Whether it beats each baseline."""
    differing = _differing(point)
    clear = [name for name in differing if point.savings[name].clearance > 0]
    sentences = ([clear] if clear else []) + [[name] for name in differing if name not in clear]
    return " ".join(f"It is {listed(_against(point, name) for name in each)}." for each in sentences)


def unproven(point: OperatingPoint) -> str:
    """Give the part of the `verdict` that changes the reading: the baselines that the rule does not clearly beat."""
    doubts = [name for name in _differing(point) if not point.savings[name].low > 0]
    return " ".join(f"It is {_against(point, name)}." for name in doubts)


def _differing(point: OperatingPoint) -> list[str]:
    names = sorted(point.baselines, key=lambda name: name != PRACTICE)
    return [name for name in names if (point.pairs[name][0].actions != point.baselines[name].actions).any()]


def _against(point: OperatingPoint, name: str) -> str:
    """Word a saving as a share of the baseline's cost, unless benefits among the costs rule that out."""
    saving, whole = point.savings[name], point.baselines[name].cost.value
    name += "" if point.is_on_all_cases(name) else " where it is recorded"
    if whole > max(-saving.value / 10, 0) and min(vars(point.costs).values()) >= 0:
        saving, per = saving.times(1 / whole), ""
        saving = replace(saving, high=min(saving.high, 1))
        form: Callable[[float], str] = percent
    else:
        saving, form, per = saving.times(PER), partial(amount, words=point.settings.words), f" per {PER:,}"
    if saving.low <= 0 <= saving.high:
        return f"not clearly cheaper than {name} (from {form(-saving.low)} dearer to {form(saving.high)} cheaper{per})"
    way = "cheaper" if saving.value > 0 else "dearer"
    return f"{with_interval(saving.times(math.copysign(1, saving.value)), form)} {way}{per} than {name}"


def _span(ends: tuple[float, float], noun: Noun | None = None) -> str:
    low, high = ends
    things = "" if noun is None else noun.one if rounded(low if math.isinf(high) else high) == "1" else noun.many
    digits = 3 if rounded(low) == rounded(high) else 2
    if math.isinf(high):
        return f"at least {rounded(low)} {things}".strip() if low else "any amount"
    return f"{f'{rounded(low, digits)} to' if low else 'up to'} {rounded(high, digits)} {things}".strip()


def robustness(point: OperatingPoint) -> str:
    """How far the costs may be wrong."""
    words = point.settings.words
    if not point.case_costs.vary and cost_ratio(point.costs) is None:
        return one_sided_costs(point)
    if not point.is_one_threshold:
        half, double = point.regret(np.array([0.5, 2]))[0]
        return (
            f"If {words.miss.many} really cost half as much, these decisions are {_dearer(half)} than the best; "
            f"if twice as much, {_dearer(double)}."
        )
    exact, nearly = point.holding_range(), point.holding_range(nearly=True)
    if nearly is None:
        return f"Whatever the costs, another threshold is more than {percent(NEARLY)} cheaper on these rows."
    close = f"within {percent(NEARLY)} of the cheapest"
    it = "Under the limits, it" if point.settings.limits and not point.is_by_hand else "It"
    if exact is None:
        return f"{it} is {close} if one {words.miss.one} is worth {_span(nearly, words.false_alarm)}."
    return (
        f"{it} is the cheapest if one {words.miss.one} is worth {_span(exact, words.false_alarm)}, and {close} for "
        f"{_span(nearly)}."
    )


def _dearer(excess: float) -> str:
    return "far dearer" if math.isinf(excess) else f"{percent(excess)} dearer" if excess > 0 else "no dearer"


def one_sided_costs(point: OperatingPoint) -> str:
    false_alarm, miss = extra_costs(point.costs)
    words = point.settings.words
    if false_alarm == miss == 0:
        return "With these costs an error costs the same as being right, so the choice does not matter."
    if miss <= 0:
        return f"With these costs one {words.miss.one} costs no more than catching the event, so flagging never pays."
    return f"With these costs one {words.false_alarm.one} costs no more than leaving alone, so flagging always pays."


def meaning_of_threshold(point: OperatingPoint) -> tuple[float, str] | None:
    """The ratio of costs that a threshold set by hand stands for."""
    risk, words = point.sample.scorer.risk_at(point.rule.threshold), point.settings.words
    if not point.is_by_hand or point.rule.by_group or not point.sample.has_both_outcomes:
        return None
    if risk is not None and 0 < risk < 1 and not point.sample.is_off_level:
        ratio = implied_cost_ratio(risk)
    elif (ends := point.holding_range() or point.holding_range(nearly=True)) and 0 < ends[0] <= ends[1] < math.inf:
        ratio = math.sqrt(ends[0] * ends[1])
    else:
        return None
    return ratio, f"This threshold says that one {words.miss.one} is worth {so_many(ratio, words.false_alarm)}."


def restrictions(point: OperatingPoint) -> str:
    """What the limits and the reviews did."""
    settings, rule, sample = point.settings, point.rule, point.sample
    found = []
    if not point.is_by_hand and (settings.limits or (settings.reviewer and settings.reviewer.most_share < 1)):
        added = point.cost_of_limits
        found.append(
            f"The limits add {per_thousand(added, settings.words)} per {PER:,}."
            if added > 0
            else "The limits add no cost."
        )
    if rule.tied_share < 1:
        found.append(
            f"Of the cases tied at the threshold, {percent(rule.tied_share)} are flagged, to fill the capacity."
        )
    elif (
        (capacity := settings.limits.capacity) and not (point.is_by_hand or rule.reviewer) and point.cost_of_limits > 0
    ):
        room, used = capacity.among(len(sample)), int(rule.flags(sample.scores, sample.risks, point.case_costs).sum())
        if not rule.on_gain and sample.sweep.flagged[sample.sweep.within(room)] < room:
            found.append(f"It uses {used:,} of {room:,} places. A tie that does not fit is left out whole.")
    if rule.reviewer:
        found.append(staffing(point) if point.tally.deferred else "No review is worth its cost.")
    return " ".join(found)


def cheaper_score_text(name: str, saving: Estimate, words: Words) -> str:
    return (
        f"At these costs {quoted(name)} is cheaper, by {with_interval(saving, partial(per_thousand, words=words))} "
        f"per {PER:,}."
    )


def cautions(point: OperatingPoint) -> list[str]:
    found = score_cautions(point.sample)
    if point.broken_limits:
        subject = "With what the reviewer is expected to decide, the rule" if point.tally.deferred else "This threshold"
        found.append(f"{subject} breaks {listed(point.broken_limits)}.")
    if (practice := point.settings.practice) and point.sample.shows(practice) and point.sample.is_reversed(practice):
        found.append(reversed_practice(practice))
    found += _after_saving(point)
    found = found or one_decision(point)
    sample, formula = point.sample, point.formula_threshold
    if not found and formula is not None and sample.risks is not None:
        by_formula, least = point.costs_at(sample.sweep.cut_at(np.array([formula, point.cheapest_threshold])))
        floor = point.tally.of(sample.events).cost.value
        is_off = by_formula - floor > 1.15 * (least - floor) > 0
        if is_off and not point.case_costs.vary:
            found.append(
                f"The formula's threshold costs {percent((by_formula - least) / (least - floor))} more than the "
                "cheapest here. Either the risks need calibrating, or there are too few events to place the cut."
            )
    return found


def reversed_practice(practice: Practice) -> str:
    return (
        f"Current practice looks reversed: the cases that {quoted(practice.column)} flags have the event less often "
        "than the others. Check which values mean a flag."
    )


def one_decision(point: OperatingPoint) -> list[str]:
    actions = np.unique(point.tally.actions)
    if len(actions) > 1 or point.tally.deferred:
        return []
    text = (
        f"It flags {'everybody' if actions[0] == FLAG else 'nobody'}, so {quoted(point.sample.scorer.name)} plays no "
        "part."
    )
    if point.is_by_hand:
        return [text]
    if point.settings.limits and point.cost_of_limits > 0:
        return [f"{text} A cheaper threshold exists, but it breaks the limits."]
    if min(extra_costs(point.costs)) < 0:
        return [f"{text} One error costs less than being right: check its sign."]
    return [f"{text} At these costs, no threshold of it does better."]


def _after_saving(point: OperatingPoint) -> list[str]:
    """A model of few distinct scores gives each fold its own, so a cut can split cases that it later treats alike."""
    sample = point.sample
    if not isinstance(sample.scorer.source, Model):
        return []
    groups = sample.groups_for(point.rule)
    now, later = (
        point.rule.flags(own, own, point.case_costs, groups).mean() for own in (sample.scores, sample.final_scores)
    )
    if abs(later - now) <= max(_DRIFT * min(now, 1 - now), 10 / len(sample)):
        return []
    return [
        f"Saved as a policy, this threshold would flag {percent(later)} of these cases, not {percent(now)}: here each "
        "case is scored by a fit that left it out, and the policy uses one fit on all. Try a nearby threshold, or "
        "features that tell more cases apart."
    ]


def looks_reversed(sample: Sample) -> bool:
    return sample.auc.high < 0.5


def score_cautions(sample: Sample) -> list[str]:
    sweep, name = sample.sweep, quoted(sample.scorer.name)
    if not sample.has_both_outcomes:
        return [
            f"{'Every' if sample.seen[0] else 'No'} case here has the event, so the score cannot be judged. Check "
            "which label is the event."
        ]
    if sweep.last == 1:
        return [f"{name} is the same for every case, so the only choice is between everybody and nobody."]
    if looks_reversed(sample):
        return [
            f"{name} looks reversed: cases with the event mostly get the safer scores (AUC {sweep.auc.value:.2f}). "
            "In the set-up, check which label is the event and which way the score points."
        ]
    found = []
    if (rarer := min(sample.seen)) < _FEW_EVENTS:
        found.append(
            f"With only {counted(rarer, 'case')} {'with' if rarer == sample.seen[0] else 'without'} the event, another "
            "sample could give quite another threshold."
        )
    is_model = isinstance(sample.scorer.source, Model)
    if (is_model or sample.rows.one_decision) and sweep.auc.value > TOO_GOOD_AUC:
        check = "every feature is known at the time of the decision" if is_model else "no score follows its event"
        found.append(
            f"{name} is almost never wrong (AUC {sweep.auc.value:.3f}). That is often a leak: check that {check}."
        )
    if isinstance(calibrator := sample.scorer.calibrator, Sigmoid) and calibrator.slope == 0:
        found.append(f"The risk does not rise with {name}, so calibration gives every case the same risk.")
    if sample.risks is not None and sample.is_off_level:
        found.append(
            f"On {len(sample):,} cases, {name} gives an average risk of {percent(sample.mean_risk)}, but "
            f"{percent(sample.prevalence)} have the event, so it needs calibrating. Until then, a threshold worked out "
            "from the costs alone would be off."
        )
    return found


def performance_of(point: OperatingPoint) -> Performance:
    """Freeze a rule's figures together with its headline, so that they can be stored."""
    tally = point.tally
    return Performance(headline(point), tally.counts, tally.deferred, tally.cost, point.savings)


def rule_in_full(scorer: Scorer, rule: DecisionRule) -> str:
    return "; ".join(rule_clauses(scorer, rule))


def rule_clauses(scorer: Scorer, rule: DecisionRule) -> list[str]:
    if rule.by_group:
        own = (f"for {group.name}, {exact_rule(scorer, group.threshold)}" for group in rule.by_group.groups)
        return [*own, f"for the first table's other groups, {exact_rule(scorer, rule.threshold)}"]
    if (band := rule.review_band) and band[0] < band[1]:
        return [exact_rule(scorer, band[1]), f"otherwise {exact_rule(scorer, band[0]).replace('flag', 'review', 1)}"]
    clauses = [
        f"flag when risk × (cost of a miss) − (1 − risk) × (cost of a false alarm) ≥ {rule.threshold:.17g}"
        if rule.on_gain
        else exact_rule(scorer, rule.threshold)
    ]
    if rule.tied_share < 1:
        clauses.append(
            f"of the cases exactly there, flag {100 * rule.tied_share:.10g}%, evenly spread through the table"
        )
    if rule.reviewer and not rule.review_band:
        clauses.append(f"but review where that is expected to save more than {rule.least_saving:.15g}")
    return clauses


def still_holds(policy: Policy, check: OperatingPoint) -> list[str]:
    """The verdict first."""
    words, before = policy.settings.words, policy.record
    change = check.tally.cost.minus(before.cost).times(PER)
    shown = with_interval(change, lambda cost: amount(cost, words))
    if change.low > 0:
        found = [f"It now costs more than when it was chosen, by {shown} per {PER:,}."]
        found.append("A small rise is to be expected, because a threshold looks its best on the rows that chose it.")
    elif change.high < 0:
        found = [f"It now costs less than when it was chosen: a change of {shown} per {PER:,}."]
    else:
        found = [f"Its cost has not clearly changed since it was chosen: {shown} per {PER:,}."]
    now = check.tally.counts
    for name, new, old in (
        ("The prevalence", now.prevalence, before.counts.prevalence),
        ("The sensitivity", now.sensitivity, before.counts.sensitivity),
        ("The specificity", now.specificity, before.counts.specificity),
    ):
        if (gap := new.minus(old)).low > 0 or gap.high < 0:
            found.append(f"{name} has gone from {percent(old.value)} to {percent(new.value)}.")
    free = replace(policy.settings, threshold=None, by_formula=False)
    if (
        not (policy.settings.limits or policy.rule.by_group)
        and (gain := choose_operating_point(check.sample, free).tally.saving_over(check.tally)).low > 0
    ):
        found.append(f"Choosing again on these rows would save up to {per_thousand(gain.value, words)} per {PER:,}.")
    if (
        (practice := policy.settings.practice)
        and practice.column in check.sample.table
        and PRACTICE not in check.baselines
    ):
        labels = named(practice.labels, last="or")
        found.append(f"Current practice is left out: {quoted(practice.column)} is never {labels} here.")
    found += [f"It no longer keeps {limit}." for limit in check.broken_limits]
    return [*found, basis_text(check.sample, words)]


def basis_text(sample: Sample, words: Words) -> str:
    """Count the cases that some figures rest on, and say if they are weighted."""
    text = f"Based on {counted(len(sample), words.case.one, words.case.many)}, {sample.seen[0]:,} with the event"
    if censored := len(sample) - sum(sample.seen):
        text += f" and {censored:,} censored before the horizon"
    return f"{text}{', and weighted' if sample.weights else ''}."
