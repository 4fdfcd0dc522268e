"""Advice in plain sentences. They are text, not Markdown: they quote the user's words."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine._intervals import Estimate
from engine._rounding import percent, rounded, with_interval
from engine._wording import listed, quoted
from engine.costs._costs import extra_costs, implied_worth, worth_of_a_miss
from engine.costs._rules import DEFER, FLAG
from engine.costs._tally import Counts
from engine.costs._what_if import NEARLY
from engine.policies._advice import PRACTICE, Advice
from engine.policies._recipe import ScoreColumn
from engine.policies._sample import Sample
from engine.policies._scorers import Scorer
from engine.policies._terms import Noun, Words
from engine.tables._numbers import CURRENCY_SIGNS

PER = 1000


def amount(cost: float, words: Words) -> str:
    digits = rounded(cost, 3)
    if words.unit and words.unit[-1] in CURRENCY_SIGNS:
        return f"{'−' * digits.startswith('−')}{words.unit}{digits.removeprefix('−')}"
    return f"{digits} {words.unit}".strip()


def per_thousand(cost_per_case: float, words: Words) -> str:
    return amount(PER * cost_per_case, words)


def so_many(number: float, noun: Noun, between: str = "") -> str:
    digits = rounded(number)
    return " ".join(filter(None, (digits, between, noun.one if digits == "1" else noun.many)))


def threshold_text(scorer: Scorer, threshold: float) -> str:
    """Short, and rounded."""
    if math.isinf(threshold):
        return "nobody"
    if scorer.is_risk:
        return percent(scorer.risk_at(threshold) or 0)
    return rounded(float(scorer.as_written(np.array(threshold))), 3)


def exact_rule(scorer: Scorer, threshold: float) -> str:
    """At full precision, because rounding changes who is flagged."""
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
        return f"at {shown} {'stated ' * sample.is_off_level}risk or more"
    risk = None if sample.is_off_level else scorer.risk_at(threshold)
    meaning = "" if risk is None else f" ({percent(risk)} risk or more)"
    return f"with {scorer.name} of {shown} or {'more' if scorer.rises else 'less'}{meaning}"


def rule_text(advice: Advice) -> str:
    """What to do, without a full stop."""
    rule, sample, cases = advice.rule, advice.sample, advice.terms.words.case.many
    flagged, deferred = advice.tally.table.sum(axis=0)[[FLAG, DEFER]]
    if deferred:
        shares = percent(flagged / len(sample)), percent(deferred / len(sample))
        return f"Flag {shares[0]} of {cases} outright and send {shares[1]} to a reviewer"
    if flagged in (0, len(sample)):
        return "Flag everybody" if flagged else "Flag nobody"
    if rule.on_gain:
        least = f"at least {amount(rule.threshold, advice.terms.words)}" if rule.threshold else "more than it costs"
        return f"Flag {cases} where that is expected to save {least}"
    return f"Flag {cases} {_from_threshold(sample, rule.threshold)}"


def headline(advice: Advice) -> str:
    """The rule's own errors, and their change from current practice. No comparator changes as the costs move."""
    words, ours = advice.terms.words, advice.tally.counts.per(PER)
    text = (
        f"{rule_text(advice)}: {so_many(ours.missed, words.miss)} and {so_many(ours.false_alarms, words.false_alarm)} "
        f"per {PER:,}."
    )
    if PRACTICE not in advice.pairs:
        return text
    own, theirs = (tally.counts for tally in advice.pairs[PRACTICE])
    changes = [(_change(own, theirs, "missed"), words.miss), (_change(own, theirs, "false_alarms"), words.false_alarm)]
    parts = [so_many(abs(gap), noun, "more" if gap > 0 else "fewer") for gap, noun in changes if abs(gap) > 1e-9]
    return f"{text} That is {f'{listed(parts)} than' if parts else 'as in'} {advice.baseline_title(PRACTICE)}."


def _change(ours: Counts, theirs: Counts, error: str) -> float:
    """A large change agrees with the rounded counts beside it. Rounding could turn a small one round."""
    exact = (getattr(ours, error) - getattr(theirs, error)) * PER / ours.rows
    return exact if abs(exact) < 10 else getattr(ours.per(PER), error) - getattr(theirs.per(PER), error)


def verdict(advice: Advice) -> str:
    """Whether it beats each baseline."""
    names = sorted(advice.baselines, key=lambda name: name != PRACTICE)
    differing = [name for name in names if (advice.pairs[name][0].actions != advice.baselines[name].actions).any()]
    clear = [name for name in differing if advice.savings[name].clearance > 0]
    sentences = [clear] * bool(clear) + [[name] for name in differing if name not in clear]
    return " ".join(f"It is {listed(_against(advice, name) for name in each)}." for each in sentences)


def _against(advice: Advice, name: str) -> str:
    """As a share of the baseline's cost, unless benefits among the costs make such a share meaningless."""
    saving, whole = advice.savings[name], advice.baselines[name].cost.value
    name += "" if advice.is_on_all_cases(name) else " where it is recorded"
    if whole > max(-saving.value / 10, 0) and min(vars(advice.costs).values()) >= 0:
        saving, per = saving.times(1 / whole), ""
        saving = replace(saving, high=min(saving.high, 1))
        form: Callable[[float], str] = percent
    else:
        saving, form, per = saving.times(PER), partial(amount, words=advice.terms.words), f" per {PER:,}"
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


def robustness(advice: Advice) -> str:
    """How far the costs may be wrong."""
    words = advice.terms.words
    if not advice.prices.vary and worth_of_a_miss(advice.costs) is None:
        return one_sided_costs(advice)
    if not advice.is_one_threshold:
        half, double = advice.regret(np.array([0.5, 2]))[0]
        return (
            f"If {words.miss.many} really cost half as much, these decisions are {_dearer(half)} than the best; "
            f"if twice as much, {_dearer(double)}."
        )
    exact, nearly = advice.holding_range(), advice.holding_range(nearly=True)
    if nearly is None:
        return f"Whatever the costs, another threshold is more than {percent(NEARLY)} cheaper on these rows."
    close = f"within {percent(NEARLY)} of the cheapest"
    it = "Under the limits, it" if advice.terms.limits and not advice.is_by_hand else "It"
    if exact is None:
        return f"{it} is {close} if one {words.miss.one} is worth {_span(nearly, words.false_alarm)}."
    return (
        f"{it} is the cheapest if one {words.miss.one} is worth {_span(exact, words.false_alarm)}, and {close} for "
        f"{_span(nearly)}."
    )


def _dearer(excess: float) -> str:
    return "far dearer" if math.isinf(excess) else f"{percent(excess)} dearer" if excess > 0 else "no dearer"


def one_sided_costs(advice: Advice) -> str:
    false_alarm, miss = extra_costs(advice.costs)
    words = advice.terms.words
    if false_alarm == miss == 0:
        return "With these costs an error costs the same as being right, so the choice does not matter."
    if miss <= 0:
        return f"With these costs one {words.miss.one} costs no more than catching the event, so flagging never pays."
    return f"With these costs one {words.false_alarm.one} costs no more than leaving alone, so flagging always pays."


def meaning_of_threshold(advice: Advice) -> tuple[float, str] | None:
    """The ratio of costs that the threshold stands for."""
    risk, words = advice.sample.scorer.risk_at(advice.rule.threshold), advice.terms.words
    if advice.rule.on_gain or not advice.sample.has_both_outcomes:
        return None
    if risk is not None and 0 < risk < 1 and not advice.sample.is_off_level:
        ratio = implied_worth(risk)
        # The cheapest cut on these rows can lie well away from where its risk would put it.
        worth, ends = worth_of_a_miss(advice.costs), advice.holding_range()
        if worth and ends and not advice.is_by_hand and not advice.terms.limits and rounded(ratio) != rounded(worth):
            return worth, f"On these rows, this says one {words.miss.one} is worth {_span(ends, words.false_alarm)}."
    elif (ends := advice.holding_range() or advice.holding_range(nearly=True)) and 0 < ends[0] <= ends[1] < math.inf:
        ratio = math.sqrt(ends[0] * ends[1])
    else:
        return None
    return ratio, f"This says one {words.miss.one} is worth {so_many(ratio, words.false_alarm)}."


def restrictions(advice: Advice) -> str:
    """What the limits and the reviews did."""
    terms, rule, sample = advice.terms, advice.rule, advice.sample
    found = []
    if not advice.is_by_hand and (terms.limits or (terms.reviewer and terms.reviewer.most_share < 1)):
        added = advice.cost_of_limits
        found.append(
            f"The limits add {per_thousand(added, terms.words)} per {PER:,}."
            if added > 0
            else "The limits add no cost."
        )
    if rule.tied_share < 1:
        found.append(
            f"Of the cases tied at the threshold, {percent(rule.tied_share)} are flagged, to fill the capacity."
        )
    elif (capacity := terms.limits.capacity) and not advice.is_by_hand and advice.cost_of_limits > 0:
        room, used = capacity.among(len(sample)), int(rule.flags(sample.scores, sample.risks, advice.prices).sum())
        if not rule.on_gain and sample.sweep.flagged[sample.sweep.within(room)] < room:
            found.append(f"It uses {used:,} of {room:,} places. A tie that does not fit is left out whole.")
    if rule.reviewer and sample.risks is not None:
        if not len(reviewed := sample.risks[advice.tally.actions == DEFER]):
            found.append("No review is worth its cost.")
        elif not advice.prices.vary:
            found.append(f"Those with a risk from {percent(reviewed.min())} to {percent(reviewed.max())} are reviewed.")
    return " ".join(found)


def cheaper_score_text(name: str, saving: Estimate, words: Words) -> str:
    return (
        f"At these costs {quoted(name)} is cheaper, by {with_interval(saving, partial(per_thousand, words=words))} "
        f"per {PER:,}."
    )
