"""What should make the reader doubt a finding."""

import numpy as np

from engine._rounding import percent
from engine._wording import counted, listed, quoted
from engine.costs._rules import FLAG
from engine.models._calibration import Sigmoid
from engine.models._model import Model
from engine.policies._advice import Advice
from engine.policies._sample import Sample
from engine.policies._terms import Practice

_FEW_EVENTS = 30
_DRIFT = 0.2
TOO_GOOD_AUC = 0.96


def cautions(advice: Advice) -> list[str]:
    found = score_cautions(advice.sample)
    if advice.broken_limits:
        subject = (
            "With what the reviewer is expected to decide, the rule" if advice.tally.deferred else "This threshold"
        )
        found.append(f"{subject} breaks {listed(advice.broken_limits)}.")
    if (practice := advice.terms.practice) and advice.sample.shows(practice) and advice.sample.is_reversed(practice):
        found.append(reversed_practice(practice))
    found += _after_saving(advice)
    found = found or one_decision(advice)
    sample, formula = advice.sample, advice.formula_threshold
    if not found and formula is not None and sample.risks is not None:
        by_formula, least = advice.costs_at(sample.sweep.cut_at(np.array([formula, advice.cheapest_threshold])))
        floor = advice.tally.of(sample.events).cost.value
        is_off = by_formula - floor > 1.15 * (least - floor) > 0
        if is_off and not advice.prices.vary:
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


def one_decision(advice: Advice) -> list[str]:
    actions = np.unique(advice.tally.actions)
    if len(actions) > 1 or advice.tally.deferred:
        return []
    text = (
        f"It flags {'everybody' if actions[0] == FLAG else 'nobody'}, so {quoted(advice.sample.scorer.name)} plays no "
        "part."
    )
    if advice.is_by_hand:
        return [text]
    if advice.terms.limits and advice.cost_of_limits > 0:
        return [f"{text} A cheaper threshold exists, but it breaks the limits."]
    return [f"{text} At these costs, no threshold of it does better."]


def _after_saving(advice: Advice) -> list[str]:
    """A model of few distinct scores gives each fold its own, so a cut can split cases that it later treats alike."""
    sample = advice.sample
    if not isinstance(sample.scorer.source, Model):
        return []
    now, later = (advice.rule.flags(own, own, advice.prices).mean() for own in (sample.scores, sample.final_scores))
    if abs(later - now) <= max(_DRIFT * min(now, 1 - now), 10 / len(sample)):
        return []
    return [
        f"Saved as a policy, this threshold would flag {percent(later)} of these cases, not {percent(now)}: here each "
        "case is scored by a fit that left it out, and the policy uses one fit on all. Try a nearby threshold, or "
        "features that tell more cases apart."
    ]


def looks_reversed(sample: Sample) -> bool:
    return sample.sweep.auc.high < 0.5


def score_cautions(sample: Sample) -> list[str]:
    sweep, name = sample.sweep, quoted(sample.scorer.name)
    if not sample.has_both_outcomes:
        return [
            f"{'Every' if sweep.events else 'No'} case here has the event, so the score cannot be judged. Check "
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
    if (rarer := min(sweep.events, sweep.others)) < _FEW_EVENTS:
        found.append(
            f"With only {counted(rarer, 'case')} {'with' if rarer == sweep.events else 'without'} the event, another "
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
            f"{name} gives an average risk of {percent(float(sample.risks.mean()))}, but "
            f"{percent(sample.prevalence)} have the event, so it needs calibrating. Until then, a threshold worked out "
            "from the costs alone would be off."
        )
    return found
