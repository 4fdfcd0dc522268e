"""What the Validation page says of a score: its discrimination, calibration, thresholds, rivals and subgroups."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analyses.performance import (
    Recalibration,
    Rival,
    Subgroup,
    SubgroupGap,
    Subgroups,
    ValidatedRule,
    ValidatedScore,
)
from engine.analyses.thresholds import ScoreColumn, Words
from engine.intervals import UNKNOWN, Estimate
from engine.rounding import PER, percent, points, rounded, signed, with_interval
from engine.text.costs import basis_text, looks_reversed, score_cautions, threshold_text
from engine.text.key_figures import KeyFigure
from engine.validation import Flagging, Validation
from engine.wording import counted, listed, quoted, shortened

MEASURES = {
    "observed": ("Observed risk", "The share who had the event"),
    "expected": ("Mean predicted risk", "The share that the score expects"),
    "auc": ("AUC (c-statistic)", "How often a case with the event outscores one without; 0.5 is chance"),
    "observed_expected": ("O:E ratio", "Observed over predicted risk; under 1, the score overstates it"),
    "calibration_intercept": ("Calibration intercept", "The same on the logit scale; 0 is ideal"),
    "calibration_slope": ("Calibration slope", "Under 1, the risks are too extreme; over 1, too moderate"),
    "brier": ("Brier score", "The mean squared error of the risks; lower is better"),
    "scaled_brier": ("Scaled Brier score", "The share of that error which the score saves over none"),
}
_MATTERS = 0.05  # a departure of O:E from 1, or twice as much of the slope, below which none is reported
_CLOSE = (0.8, 1.25)
_SHORT_NAMES = {"auc": "AUC", "observed_expected": "O:E", "calibration_slope": "Calibration slope"}


def decimals(places: int) -> Callable[[float], str]:
    return lambda number: f"{round(number, places) + 0.0:,.{places}f}".replace("-", "−")


def _share(share: float) -> str:
    return f"{100 * share:.1f}%" if 0.01 <= share <= 0.99 else percent(share)


_FORMS = {
    "observed": _share,
    "expected": _share,
    "auc": decimals(3),
    "brier": decimals(3),
    "scaled_brier": percent,
    "sensitivity": percent,
    "ppv": percent,
}


def measure_text(measure: str, estimate: Estimate) -> str:
    if measure == "observed" and estimate.high - estimate.low < 1e-9:
        return f"{_share(estimate.value)}, as stated"
    return with_interval(estimate, _FORMS.get(measure, decimals(2)))


def key_figures(rule: ValidatedRule) -> dict[str, KeyFigure]:
    validation, flagging, two = rule.validation, rule.flagging, decimals(2)
    no_risks = "too few events" if validation.calibration else "not a probability"
    if validation.calibration and not np.ptp(validation.calibration.risks):
        no_risks = "all risks are equal"
    workload = KeyFigure.of("Flagged", flagging.flag_rate.estimate, percent, "The workload", "")
    if rule.cases_per_day:
        workload = replace(
            workload, remark=f"about {rounded(rule.cases_per_day * flagging.flag_rate.estimate.value)} a day"
        )
    return {
        "auc": KeyFigure.of("AUC", validation["auc"], two, "How well it ranks", "needs both outcomes"),
        "observed_expected": KeyFigure.of(
            "O:E", validation["observed_expected"], two, "Observed over predicted", no_risks
        ),
        "slope": KeyFigure.of("Calibration slope", validation["calibration_slope"], two, "1 is ideal", no_risks),
        "sensitivity": KeyFigure.of(
            "Sensitivity", flagging.sensitivity.estimate, percent, "Events flagged", "no events"
        ),
        "ppv": KeyFigure.of("PPV", flagging.ppv.estimate, percent, "Flags with the event", "nobody is flagged"),
        "flag_rate": workload,
    }


def threshold_source(rule: ValidatedRule) -> str:
    """Say how many the threshold flags, and where it comes from."""
    point, flagged = rule.point, f"That flags {percent(rule.flagging.flag_rate.estimate.value)}."
    if point.rule.by_group:
        return f"{flagged} Each group has a threshold of its own."
    if point.is_by_hand:
        return f"{flagged} It is fixed, and does not follow the costs."
    if point.settings.has_example_costs:
        return f"{flagged} It comes from example costs: type your own threshold, or set the costs on Costs."
    return f"{flagged} It follows from the costs{', case by case' if point.rule.on_gain else ''}."


def finding(score: ValidatedScore) -> str:
    validation, name = score.validation, quoted(shortened(score.name, 40))
    if not score.cases.has_both_outcomes:
        return f"{'Every' if score.cases.event_count else 'No'} case had the event, so {name} cannot be judged."
    ranking = f"{name} has an AUC of {decimals(2)(validation['auc'].value)}"
    if validation.calibration is None:
        return f"{ranking}. It states no risk of this outcome, so it has no calibration."
    ratio, slope = validation["observed_expected"], validation["calibration_slope"]
    seen = "assumed" if score.analysis.config.outcome.prevalence else "observed"
    levels = f"{percent(validation['expected'].value)} predicted, {percent(validation['observed'].value)} {seen}"
    if _departs(ratio, _MATTERS):
        return f"{ranking}, but {'overstates' if ratio.value < 1 else 'understates'} the risk: {levels}."
    if _departs(slope, 2 * _MATTERS):
        return (
            f"{ranking}. Its risks are too {'extreme' if slope.value < 1 else 'moderate'} (slope "
            f"{decimals(2)(slope.value)}). Overall: {levels}."
        )
    if all(_CLOSE[0] < estimate.low and estimate.high < _CLOSE[1] for estimate in (ratio, slope)):
        return f"{ranking}, and its risks are close to the observed ones: {levels}."
    return f"{ranking}, with {levels}. The cases are too few to confirm its calibration."


def _departs(ratio: Estimate, least: float) -> bool:
    return (ratio.high < 1 or ratio.low > 1) and abs(ratio.value - 1) > least


def basis(score: ValidatedScore, words: Words) -> str:
    rows = (
        "They are those for choosing, each scored by a fit that never saw it."
        if score.is_trained_here
        else "They are all those with the score and an outcome."
    )
    outcome = score.analysis.config.outcome
    if outcome.prevalence:
        rows += (
            f" It is a case-control sample: the observed risk of {rounded(100 * outcome.prevalence, 3)}% is the stated "
            "prevalence, and O:E and PPV rest on it."
        )
    return f"The event is {outcome.text}. {basis_text(score.sample, words)} {rows}"


def cautions(score: ValidatedScore) -> list[str]:
    """List what changes the reading of the figures."""
    cases, source, timing = score.cases, score.sample.scorer.source, score.analysis.config.outcome.follow_up
    if not cases.has_both_outcomes or looks_reversed(score.sample):
        return score_cautions(score.sample)
    found = []
    if timing and isinstance(source, ScoreColumn) and source.horizon:
        found.append(
            f"{quoted(score.name)} gives the risk within {timing.span(source.horizon)}, and the outcome is within "
            f"{timing.span()}, so only its ranking is judged. To judge its calibration, set the horizon to match."
        )
    if (rarer := min(cases.event_count, cases.other_count)) < Validation.FEW_EVENTS:
        found.append(
            f"Only {counted(rarer, 'case')} {'had' if rarer == cases.event_count else 'did not have'} the event. A "
            f"validation needs at least {Validation.FEW_EVENTS}, so these figures are rough."
        )
    if (calibration := score.validation.calibration) and calibration.is_clipped.any():
        slope, without = calibration.slope, calibration.slope_without_clipped
        if without.value < slope.low or without.value > slope.high:
            found.append(
                f"The calibration slope hangs on {counted(int(calibration.is_clipped.sum()), 'risk')} stated as 0 or "
                f"1. Without them it is {measure_text('calibration_slope', without)}."
            )
    return found


def measures_table(validation: Validation) -> pd.DataFrame:
    rows = [
        (name, measure_text(measure, validation[measure]), meaning)
        for measure, (name, meaning) in MEASURES.items()
        if measure in validation.estimates
    ]
    if validation.calibration and not math.isnan(validation.ici):
        meaning = "The mean gap between the curve and the diagonal; it has no interval"
        rows.append(("ICI", f"{rounded(100 * validation.ici)} points", meaning))
    if validation.cases.has_both_outcomes:
        meaning = "The mean PPV over all sensitivities; it has no interval"
        rows.append(("PR AUC", decimals(3)(validation.cases.sweep.average_precision), meaning))
    return pd.DataFrame(rows, columns=["Measure", "Estimate (95% interval)", "Meaning"])


def clipping_note(validation: Validation) -> str:
    if not (validation.calibration and (count := int(validation.calibration.is_clipped.sum()))):
        return ""
    return (
        f"For the intercept, slope and curve, {counted(count, 'risk')} at or next to 0 or 1 "
        f"{'is' if count == 1 else 'are'} moved to one in a million from there. Without them, the slope is "
        f"{measure_text('calibration_slope', validation.calibration.slope_without_clipped)}."
    )


def sample_size_text(validation: Validation, words: Words) -> str:
    cases, needed = validation.cases, validation.sample_size["cases"]
    have = f"{counted(len(cases), words.case.one, words.case.many)}, with {counted(cases.event_count, 'event')}"
    if needed.empty:
        return f"The sample is too small: {have}."
    by_events = math.ceil(len(cases) * Validation.FEW_EVENTS / min(cases.event_count, cases.other_count))
    if (most := max(needed.max(), by_events)) <= len(cases):
        return f"The sample is large enough for every aim: {have}."
    met = [_SHORT_NAMES[measure] for measure in needed.index[needed <= len(cases)]] if by_events <= len(cases) else []
    verdict = f"large enough for the {listed(met)} only" if met else "too small"
    return f"The sample is {verdict}: {have}. About {float(f'{most:.2g}'):,.0f} would meet every aim."


def sample_size_table(validation: Validation) -> pd.DataFrame:
    rows = [
        (_SHORT_NAMES[measure], f"{width:.2f}", f"{aim:.2f}", f"{float(f'{cases:.2g}'):,.0f}")
        for measure, width, aim, cases in validation.sample_size.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Measure", "Width of its interval", "Aim", "Cases needed"])


def recalibration_text(score: ValidatedScore, recalibration: Recalibration) -> str:
    line, scorer, three = recalibration.line, score.supplied, decimals(3)
    name = quoted(score.name) if scorer.rises else f"−{quoted(score.name)}"
    term = f"logit(the risk that {quoted(score.name)} {'states' if scorer.rises else 'implies, 1 less it'})"
    term = term if scorer.states_risks else name
    text = (
        f"Recalibrated, logit(risk) = {three(line.intercept)} + {line.slope:.4g} × {term}. The ranking stays the same."
    )
    if line.edge and (calibration := score.validation.calibration) and calibration.is_clipped.any():
        text += (
            f" Risks of 0 and 1 are first moved by {line.edge:.2g}, which is further than for the calibration "
            "slope, so "
            "the two slopes differ."
        )
    if not (change := recalibration.brier_change).is_known:
        return text
    size = with_interval(change, decimals(4))
    return f"{text} The Brier score {'falls' if change.high < 0 else 'does not clearly fall'}: a change of {size}."


RECALIBRATION_NOTE = (
    "Each recalibrated risk comes from a fit on the other four fifths of the cases. That puts O:E and the slope near 1 "
    "by design, so they have no interval, and need checking on new cases."
)


def recalibration_table(before: Validation, after: Validation) -> pd.DataFrame:
    def column(validation: Validation) -> list[str]:
        if validation.calibration is None:
            return ["–"] * 5
        estimates = [(measure, validation[measure].value) for measure in measures]
        texts = [measure_text(measure, Estimate(value, math.nan, math.nan)) for measure, value in estimates]
        return [*texts, f"{rounded(100 * validation.ici)} points"]

    measures = ("observed_expected", "calibration_intercept", "calibration_slope", "brier")
    names = [*(MEASURES[measure][0] for measure in measures), "ICI"]
    return pd.DataFrame({"Measure": names, "As supplied": column(before), "Recalibrated": column(after)})


def thresholds_table(rule: ValidatedRule) -> pd.DataFrame:
    """Tabulate the round thresholds, with the rule in use among them."""
    scorer, has_risks, in_use = rule.score.supplied, rule.validation.calibration is not None, rule.point.rule

    def row(title: str, flagging: Flagging, risk: float | None) -> dict[str, str]:
        shares = {
            "Flagged": flagging.flag_rate,
            "Sensitivity": flagging.sensitivity,
            "Specificity": flagging.specificity,
            "PPV": flagging.ppv,
            "NPV": flagging.npv,
        }
        cells = {"Threshold": title} | {name: with_interval(share.estimate) for name, share in shares.items()}
        if has_risks:
            benefit = flagging.net_benefit(risk).times(PER) if risk is not None and risk < 1 else UNKNOWN
            cells[f"Net benefit per {PER:,}"] = with_interval(benefit, rounded)
        if rule.cases_per_day:
            cells["Flags a day"] = rounded(rule.cases_per_day * flagging.flag_rate.estimate.value)
        return cells

    def title(cut: float) -> str:
        risk = scorer.risk_at(cut) if has_risks else None
        if math.isinf(cut) or (scorer.is_risk and has_risks):
            return threshold_text(scorer, cut)
        written = f"{'≥' if scorer.rises else '≤'} {threshold_text(scorer, cut)}"
        return written if risk is None else f"{percent(risk)} ({written})"

    rows = {cut: row(title(cut), flagging, scorer.risk_at(cut)) for cut, flagging in rule.candidates.items()}
    if in_use.on_gain or in_use.by_group:
        rows[math.inf] = row(
            f"In use, {'by group' if in_use.by_group else 'case by case'}", rule.flagging, rule.acting_risk
        )
    else:
        cut = in_use.threshold
        rows[cut] = row(f"{title(cut)}, in use", rule.flagging, scorer.risk_at(cut))
    return pd.DataFrame([rows[cut] for cut in sorted(rows)])


def net_benefit_text(validation: Validation, harm: float = 0) -> str:
    """Say over which risk thresholds the score beats flagging everybody and flagging nobody."""
    curve = validation.decision_curve(harm=harm)
    is_better = curve["net_benefit"] > curve["treat_all"].clip(lower=0) + 1e-9
    if not is_better.any():
        return "At no risk threshold does the score beat both flagging everybody and flagging nobody."
    runs = (is_better != is_better.shift()).cumsum()[is_better]
    longest = runs.index[runs == runs.mode().iloc[0]]
    return (
        "On these cases, the score beats both flagging everybody and flagging nobody for risk thresholds from "
        f"{percent(longest[0])} to {percent(longest[-1])}."
    )


def rivals_finding(rule: ValidatedRule) -> str:
    unjudged = [
        f"{quoted(name)} is not judged, since too few of its cases reach the horizon." for name in rule.unjudged
    ]
    return " ".join([*(against(rule, rival) for rival in rule.rivals), *unjudged])


def against(rule: ValidatedRule, rival: Rival) -> str:
    ours, shared = quoted(rule.score.name), f"the {rival.shared:,} {rule.words.case.many}"
    if rival.validation is None:
        if (gain := rival.differences.get("net_benefit")) is None:
            return "With these costs, the rule cannot be compared with current practice."
        way = (
            ("beats" if gain.value > 0 else "loses to")
            if rule.is_clear(rival, "net_benefit")
            else "does not clearly differ from"
        )
        return (
            f"If acting pays from {percent(rule.acting_risk or 0)} risk, the rule {way} current practice: "
            f"{with_interval(gain.times(PER), signed(rounded))} in "
            f"net benefit per {PER:,}, on {shared} where that is recorded."
        )
    theirs = quoted(rival.name)
    if (gap := rival.differences.get("auc")) is None:
        return f"{ours} and {theirs} share too few cases to be compared."
    if not rule.is_clear(rival, "auc"):
        size = with_interval(gap, signed(decimals(3)))
        return f"Neither {ours} nor {theirs} clearly ranks better: the AUCs differ by {size} on {shared} with both."
    better, worse, gap = (ours, theirs, gap) if gap.value > 0 else (theirs, ours, gap.times(-1))
    return (
        f"{better} ranks better than {worse}: its AUC is {with_interval(gap, decimals(3 + (gap.low < 5e-4)))} "
        f"higher on {shared} "
        "with both."
    )


def scores_side_by_side(rule: ValidatedRule) -> pd.DataFrame:
    """Tabulate each score, and current practice, on its own cases."""

    def row(name: str, validation: Validation | None, flagging: Flagging | None) -> list[object]:
        cases = validation.cases if validation else flagging.cases if flagging else ()
        estimates = validation.estimates if validation else {}
        measures = [
            measure_text(key, estimates[key]) if key in estimates else "–" for key in ("auc", "observed_expected")
        ]
        shares = (flagging.flag_rate, flagging.sensitivity, flagging.ppv) if flagging else ()
        return [name, len(cases), *measures, *([with_interval(share.estimate) for share in shares] or ["–"] * 3)]

    rows = [row(rule.score.name, rule.validation, rule.flagging)]
    rows += [
        row(rival.name if rival.validation else "Current practice", rival.validation, rival.flagging)
        for rival in rule.rivals
    ]
    return pd.DataFrame(rows, columns=["Score", "Cases", "AUC", "O:E", "Flagged", "Sensitivity", "PPV"])


def differences_table(rule: ValidatedRule) -> pd.DataFrame:
    forms = {"auc": decimals(3), "brier": decimals(4), "net_benefit": lambda benefit: rounded(PER * benefit)}
    rows = [
        [rival.name if rival.validation else "Current practice", rival.shared]
        + [
            with_interval(rival.differences[key], signed(form)) if key in rival.differences else "–"
            for key, form in forms.items()
        ]
        for rival in rule.rivals
    ]
    return pd.DataFrame(rows, columns=["Against", "Shared cases", "AUC", "Brier", f"Net benefit per {PER:,}"])


def differences_note(rule: ValidatedRule) -> str:
    costs = (
        f" Net benefit is for someone to whom acting pays from a risk of {percent(rule.acting_risk)}."
        if rule.acting_risk
        else ""
    )
    return (
        f"Each difference is {quoted(rule.score.name)} less the other, paired on the cases that have both. A lower "
        f"Brier score is better. Every other score is at its own cheapest threshold.{costs}"
    )


def subgroup_name(group: Subgroup) -> str:
    return (
        f"{quoted(group.column)} {group.name}"
        if re.search(r"\d|^(yes|no|true|false)$", group.name.lower())
        else quoted(group.name)
    )


def subgroup_findings(subgroups: Subgroups) -> list[str]:
    """State the clear gaps, with that in missed events first."""
    found = [_gap_text(gap) for gap in subgroups.leading] + [
        f"{subgroup_name(group)} has far fewer events than predicted: O:E is "
        f"{measure_text('observed_expected', group['observed_expected'])}."
        for group in subgroups.lacking_events
    ]
    if found:
        return found
    if not subgroups.gaps:
        return ["No two subgroups have enough events to be compared."]
    return ["No two subgroups clearly differ in sensitivity, O:E or AUC. Small ones could still hide a gap."]


def subgroup_cautions(subgroups: Subgroups) -> list[str]:
    return [
        f"Too few cases in {subgroup_name(group)} reach the horizon. The overall figures take them to fare "
        "like the rest."
        for group in subgroups.groups
        if group.why_unknown == Subgroup.NOT_FOLLOWED
    ]


def _gap_text(gap: SubgroupGap) -> str:
    form = percent if gap.measure == "sensitivity" else decimals(2)
    lower, higher = (f"{form(group[gap.measure].value)} in {subgroup_name(group)}" for group in (gap.lower, gap.higher))
    if gap.measure == "sensitivity":
        return f"Sensitivity is {lower}, against {higher}: {with_interval(gap.difference, points)} points apart."
    return f"{'The AUC' if gap.measure == 'auc' else 'O:E'} is {lower}, against {higher}."


def subgroups_note(subgroups: Subgroups) -> str:
    return " ".join(
        [
            f"A gap is stated only if it survives Holm's correction for {counted(len(subgroups.gaps), 'comparison')}.",
            "One threshold catches fewer events in a group whose risks are lower, even if those are right, and the",
            "PPV follows how common the event is. With under 10 events, the AUC has no interval. Counts of",
            "1 to 4 people are withheld, with what would give them away.",
            *subgroups.notes,
        ]
    )


def subgroups_table(subgroups: Subgroups) -> pd.DataFrame:
    titles = {
        "observed": "Observed risk",
        "auc": "AUC",
        "observed_expected": "O:E",
        "sensitivity": "Sensitivity",
        "ppv": "PPV",
    }
    forms = {"auc": decimals(2), "observed_expected": decimals(2)}

    def cell(group: Subgroup, measure: str) -> str:
        if group[measure].is_known:
            return with_interval(group[measure], forms.get(measure, percent))
        return group.why_unknown or "nobody is flagged"

    return pd.DataFrame(
        {
            "Subgroup": f"{group.column}: {group.name}" if group.column else group.name,
            "Cases": group.cases,
            "Events": "withheld" if group.is_withheld else f"{group.events:,}",
        }
        | {title: cell(group, measure) for measure, title in titles.items() if measure in subgroups.overall.estimates}
        for group in (subgroups.overall, *subgroups.groups)
    )
