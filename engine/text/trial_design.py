"""A trial's design in sentences and tables: its protocol, guarantee, readiness and operating characteristics."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import pandas as pd

from engine.rounding import percent, rounded, signed, with_interval, with_sign
from engine.simulators import UNBOUNDED
from engine.tables import shown
from engine.text.key_figures import KeyFigure
from engine.trials import (
    FEWEST_BEFORE_A_STEP,
    RANDOMISED_STEPS,
    Baseline,
    Characteristics,
    Measure,
    Protocol,
    Readiness,
    SimulationSummary,
    TrialEstimates,
    TrialState,
    WhatIf,
    amount,
    difference,
    harm_name,
    obstacle,
    rows_needed,
)
from engine.wording import capitalised, counted, distinct_names, listed, quoted

_CHANGES = {
    "none": "Like the cases to come",
    "population": "The kind of case changed during it",
    "outcomes": "Standard care's outcomes changed during it",
    "drift": "Outcomes drift, so the bound needs new control rows",
}
_RARELY, _OFTEN, _POWER = 0.2, 0.05, 0.8
_MOST_ARMS = 6


def outcome_description(measure: Measure) -> str:
    """Say what is measured, which way is better, and when it is due."""
    if measure.target:
        low, high = map(shown, measure.target)
        text = f"{measure.column}, which should be from {low} to {high} {measure.unit}".strip()
    elif measure.is_yes_no:
        text = f"{measure.column}, a yes/no outcome of which “{measure.value_text(measure.lower_is_better)}” is worse"
    else:
        text = f"{measure.column}; {'lower' if measure.lower_is_better else 'higher'} is better"
    return text + (f"; due {counted(measure.due_days, 'day')} after enrolment" if measure.due_days else "")


def stopping_rules(protocol: Protocol) -> list[str]:
    rules, found = protocol.stopping, ["At the planned number of cases."]
    if rules.for_harm:
        found.append("For harm, once the outcomes that are in have used up a safety budget.")
    if rules.grade:
        found.append(
            f"For harm, at an adverse event of grade {rules.grade}{' or above' if rules.grade < 5 else ''} in a case "
            "that left standard care."
        )
    if rules.for_futility:
        found.append(
            f"For futility, at half and three quarters of the cases, if every action that was tried falls "
            "short of a "
            f"gain of {difference(protocol.worthwhile, protocol.objective)} at its one-sided 90% upper limit."
        )
    return found


def _budgets(protocol: Protocol) -> list[str]:
    harms = [
        f"{rounded(each.margin * protocol.planned, 3)} extra cases of {harm_name(each)}" for each in protocol.harms
    ]
    return harms + ([counted(protocol.budget, "breach", "breaches")] if protocol.graded else [])


def protocol_parts(protocol: Protocol) -> list[tuple[str, str]]:
    actions = protocol.actions

    def every(items: Sequence[str]) -> str:
        return listed(items, most=len(items))

    levels = ([shown(value) for value in dict.fromkeys(own)] for own in zip(*actions.settings, strict=True))
    step = f"{counted(protocol.largest_step or 0, 'value')} from standard care, or from what has gone well"
    parts = [
        ("Aim", protocol.aim),
        ("Eligibility", protocol.eligibility),
        ("Known before acting", every(protocol.context)),
        *(
            (f"Action: {column}", f"{every(own)} {unit}".strip())
            for column, own, unit in zip_longest(actions.columns, levels, actions.units, fillvalue="")
        ),
        ("Standard of care", protocol.standard.text(actions)),
        *(
            ("Ruled out", f"{every([*map(actions.text, each.actions)])}, if {each.condition}")
            for each in protocol.exclusions
        ),
        ("Withdrawn", every([*map(actions.text, protocol.withdrawn)])),
        ("Largest step", (step if protocol.largest_step else "No limit") if actions.is_amount.any() else ""),
        *(
            ("Safety outcome", f"{outcome_description(each)}; margin {each.margin_text()}")
            for each in protocol.safety
            if each.side != "too high"
        ),
        ("Objective", outcome_description(protocol.objective)),
        ("Worthwhile gain", difference(protocol.worthwhile, protocol.objective) if protocol.worthwhile else ""),
        ("Tolerated rate of violations", f"{100 * protocol.alpha:g}%" if protocol.graded else ""),
        ("Planned cases", f"{protocol.planned:,}"),
        ("Safety budget", every(_budgets(protocol))),
        ("Stopping", " ".join(stopping_rules(protocol))),
        (
            "The history",
            _CHANGES[protocol.shift.change]
            + ("; its departures are learned from" if protocol.learns_from_history else ""),
        ),
        (
            "Method",
            "Adapted SafeOpt-CPC" if protocol.method == "adapted" else "SafeOpt-CPC as published, in our rebuild",
        ),
    ]
    return [(part, text) for part, text in parts if text]


def parts_by_name(protocol: Protocol) -> dict[str, str]:
    """Give the protocol's parts under distinct names, so that two versions can be compared."""
    names, texts = zip(*protocol_parts(protocol), strict=True)
    return dict(zip(distinct_names(names), texts, strict=True))


def protocol_table(protocol: Protocol) -> pd.DataFrame:
    return pd.DataFrame(protocol_parts(protocol), columns=["Part", "The protocol says"])


def allocation_rules(protocol: Protocol) -> list[str]:
    """Say how each case's action is chosen, for a reader who does not know the method."""
    rules = [
        "Cases are enrolled one at a time. Each gets a recommendation, which a clinician may override with a reason."
    ]
    if protocol.graded:
        rules.append(
            f"Each case has a limit in {listed(dict.fromkeys(each.column for each in protocol.graded))}: the best that "
            "standard care would plausibly give it, worsened by the margin. A departure from standard care that does "
            f"worse than its limit is a breach. The budget is {counted(protocol.budget, 'breach', 'breaches')}."
        )
    rules += [
        f"The budget for {harm_name(each)} is {rounded(each.margin * protocol.planned, 3)} extra cases. Each departure "
        "from standard care adds 1 to a running sum if it is harmed, and takes off standard care's risk for that case. "
        "The sum never falls below 0, so a good run cannot pay for a later bad one."
        for each in protocol.harms
    ]
    rules.append(
        "A departure is recommended only if every budget could bear its going badly. Until its outcome is in, it "
        "counts as having gone badly. Otherwise the case gets standard care, as does a case unlike the history."
    )
    if protocol.harms and protocol.largest_step and protocol.actions.is_amount.any():
        rules.append(
            f"A further step is allowed only once {FEWEST_BEFORE_A_STEP} cases on the one before have known outcomes, "
            "with extra harms within the margin."
        )
    return [*rules, "Among the actions that look safe, a model of the outcomes so far picks the most promising."]


def guarantee(state: TrialState) -> str:
    protocol, estimates, sentences = state.protocol, TrialEstimates(state), []
    if protocol.graded:
        margins = dict.fromkeys(
            f"{each.margin_text()} in "
            f"{each.column}{' (counted beyond its range, on either side)' if each.target else ''}"
            for each in protocol.graded
        )
        sentences.append(
            f"On average, at most {100 * protocol.alpha:g}% of the {protocol.planned:,} planned cases do worse than "
            f"standard care would have done for them by more than {listed(margins, last='or')}. In any one "
            "trial it can "
            f"be more: up to {percent(estimates.one_run_bound())}, 19 times in 20."
        )
    for each, most in zip(protocol.harms, estimates.one_run_harms(), strict=True):
        budget = rounded(each.margin * protocol.planned, 3)
        sentences.append(
            f"Among the {protocol.planned:,} planned cases, those that leave standard care never have more "
            f"than {budget} "
            f"cases of {harm_name(each)} beyond what a cautiously low estimate of standard care's risk predicts. So on "
            f"average there are at most {budget} extra, unless that estimate is too high. In any one trial standard "
            f"care might by chance have done better, which makes it up to about {most:,} extra, 19 times in 20."
        )
    return " ".join(sentences)


def not_covered(protocol: Protocol) -> list[str]:
    return [
        "Any one patient or subgroup. Departures can be few and still often harmful, so watch the harms per departure.",
        "The size of a harm, or any outcome that is not a safety outcome here.",
        "Cases that differ from the history in ways that were not declared. If standard care has improved since, the "
        "limits are too lax, and the budget cannot show it.",
        "A history in which standard care was chosen for reasons that are not in the context columns.",
        "Cases that are not logged, departures with no room in the budget, and a trial that stops early: the "
        "rate is of "
        "the planned cases.",
        *(["A history that missed harms, or counted them otherwise than the trial will."] if protocol.harms else []),
    ]


def verdict(protocol: Protocol, baseline: Baseline, found: Readiness) -> str:
    if blocked := obstacle(protocol, baseline):
        return blocked
    if found.drift:
        return (
            f"This trial cannot start as it is set up. {found.drift} Say what changed under “How the history differs "
            "from the cases to come”, in the design."
        )
    if not found.has_choice:
        return (
            "Every case gets standard care, because every other action is ruled out or beyond the largest step. Change "
            "what is ruled out."
        )
    if not found.bounded:
        return (
            f"After weighing, the history counts as only {rounded(found.effective_rows)} rows, too few to set limits, "
            "so every case gets standard care. Bring more rows like the cases to come."
        )
    needed = listed(
        f"{amount(size, each)} in {each.name}"
        for size, each in zip(found.margins_needed, protocol.safety, strict=False)
        if not each.is_yes_no
    )
    if found.possible >= 0.5:
        return f"This trial can leave standard care for about {percent(found.possible)} of cases from the start."
    remedy = (
        f"it would have to be {needed}"
        if needed
        else "no margin would do, since too few have both a limit and another allowed action"
    )
    share = percent(math.floor(100 * found.possible) / 100 or found.possible)  # 49.7% must not read as half
    text = f"The margin alone allows a departure for {share} of cases; for half, {remedy}."
    if not protocol.graded:
        return f"Only {share} of cases can leave standard care, since too few are like the history and have a choice."
    if found.possible >= _RARELY:
        return text
    return (
        f"This trial will mostly give standard care, unless another action proves safer than it. {text} The method "
        "protects each case against its own noise, so for so noisy an outcome an ordinary randomised trial suits "
        "better."
    )


def reservation(protocol: Protocol, baseline: Baseline, found: Readiness) -> str:
    """Word what the readiness check had against the trial, for the record.

    Empty if the check had nothing against the trial.
    """
    against = ([verdict(protocol, baseline, found)] if found.possible < _RARELY else []) + doubts(protocol, found)
    return f"The check before the start said: {' '.join(against)}" if against else ""


def checks_table(protocol: Protocol, found: Readiness) -> pd.DataFrame:
    rows: list[tuple[str, str, str, object]] = [
        ("Past cases on standard care", f"{found.rows:,}", f"at least {found.needed:,}", found.rows >= found.needed),
        ("Cases with another allowed action", percent(found.has_choice), "most", found.has_choice >= 0.5),
        ("Cases for which a limit can be set", percent(found.bounded), "most", found.bounded >= 0.5),
    ]
    if found.unsuited:
        rows.append(("Cases that standard care may not suit", percent(found.unsuited), "few", found.unsuited < _OFTEN))
    if found.dated_by and protocol.shift.change != "drift":
        drift = "a clear improvement" if found.drift else "none found"
        rows.append((f"Change in standard care's outcomes, by {found.dated_by}", drift, "none", not found.drift))
    for each, risk, cautious in zip(protocol.harms, found.risks, found.cautious_risks, strict=False):
        rows.append(
            (
                f"Standard care's risk of {harm_name(each)}",
                f"{percent(risk)}, and {percent(cautious)} as the budget counts it",
                "closer than the margin",
                risk - cautious < each.margin,
            )
        )
    rows += _graded_checks(protocol, found) if protocol.graded else []
    return pd.DataFrame(
        [(*cells, "✓ yes" if is_met else "✗ no") for *cells, is_met in rows],
        columns=["Check", "Found", "Wanted", "Met"],
    )


def _graded_checks(protocol: Protocol, found: Readiness) -> list[tuple[str, str, str, object]]:
    coverage = f"{with_interval(found.coverage)} of {found.held_out:,}" if found.held_out else "too few rows to check"
    pairs = zip(found.noises, protocol.safety, strict=True)
    noises = listed(
        {each.column: f"{amount(size, each)} in {each.column}" for size, each in pairs if not each.is_yes_no}.values()
    )
    needed = rows_needed(protocol.miss_rate)
    calibrating = f"{found.calibration_rows:,}, or {rounded(found.effective_rows)} in effect after weighting"
    return [
        ("Past cases that set the limits", calibrating, f"at least {needed:,}", found.effective_rows >= needed),
        (
            "Held-out cases that did no better than was thought plausible",
            coverage,
            f"about {percent(1 - protocol.alpha / 2)}",
            found.held_out and not _is_undercovered(protocol, found),
        ),
        (
            f"Cases for which the margin allows a departure, with a noise of {noises}",
            percent(found.possible),
            "most",
            found.possible >= 0.5,
        ),
        ("Budget of breaches", f"{protocol.budget:,}", "at least 1", protocol.budget),
    ]


def _is_undercovered(protocol: Protocol, found: Readiness) -> bool:
    return bool(found.held_out) and found.coverage.high < 1 - protocol.alpha / 2


def doubts(protocol: Protocol, found: Readiness) -> list[str]:
    against = []
    if _is_undercovered(protocol, found):
        against.append(
            "Clearly too many held-out cases did better on standard care than was thought plausible. If the history "
            "is weighed, that may be so only for cases unlike those to come; otherwise do not rely on the guarantee."
        )
    if found.unsuited >= _OFTEN:
        against.append(
            f"This standard of care is far from what {percent(found.unsuited)} of past cases' like were given, and the "
            "trial cannot advise on such cases. A standard from a formula or a column suits this history better."
        )
    return against


def sample_size_text(protocol: Protocol, found: Readiness) -> str:
    if not protocol.worthwhile:
        return "No worthwhile gain is stated, so the number of cases that the aim needs is not known."
    aim = f"a gain of {difference(protocol.worthwhile, protocol.objective)} in {protocol.objective.name}"
    if found.cases_needed is None:
        return (
            f"Even {Protocol.MOST_PLANNED:,} cases would not reliably show {aim}, beside a history of {found.rows:,} "
            "cases on standard care. A longer history helps."
        )
    return (
        f"Showing {aim} four times in five takes at least {found.cases_needed:,} cases; {protocol.planned:,} "
        "are planned. "
        "That assumes that half of them get the better action and that the trial does not stop early, which the "
        "operating characteristics test."
    )


def power_caution(found: Sequence[Characteristics]) -> str:
    """Name the scenarios with a better action that the design too seldom finds, or give ""."""
    weak = [
        f"{percent(each.names_the_best)} of trials in {quoted(each.scenario)}"
        for each in found
        if not each.is_randomised and each.best != "standard care" and each.names_the_best < _POWER
    ]
    remedy = "More cases, a wider margin or earlier outcomes would raise that."
    return f"This design names the better action in only {listed(weak, most=8)}. {remedy}" if weak else ""


def design_figures(protocol: Protocol, found: Readiness) -> list[KeyFigure]:
    needed = f"{found.cases_needed:,}+" if found.cases_needed else f"over {Protocol.MOST_PLANNED:,}"
    figures = [
        KeyFigure("History", f"{found.rows:,}", "cases", "on standard care"),
        KeyFigure("Cases needed", needed if protocol.worthwhile else "–", "", f"{protocol.planned:,} are planned"),
        KeyFigure("May depart", percent(found.possible), "of cases", "from the start"),
    ]
    figures += [
        KeyFigure(
            "Budget", rounded(each.margin * protocol.planned, 3), "extra", f"{harm_name(each)}, now {percent(risk)}"
        )
        for each, risk in zip(protocol.harms, found.risks, strict=True)
    ]
    return figures + (
        [KeyFigure("Budget", f"{protocol.budget:,}", "", "breaches of a limit")] if protocol.graded else []
    )


def scenario_scale(measure: Measure) -> tuple[float, str]:
    """Give the factor and the unit with which a scenario's change in an outcome is shown."""
    return (100, "per 100") if measure.is_yes_no else (1, measure.unit)


def scenarios_table(protocol: Protocol, scenarios: Sequence[WhatIf]) -> pd.DataFrame:
    def changes(by_column: dict[str, float]) -> str:
        parts = []
        for name, size in by_column.items():
            factor, unit = scenario_scale(protocol.by_column[name])
            parts += [f"{name} {signed(partial(rounded, digits=3))(factor * size)} {unit}".strip()] if size else []
        return "; ".join(parts) or "no change"

    rows = [(each.name, changes(each.at_next), changes(each.beyond), f"{each.delay:,}") for each in scenarios]
    beyond = "Each further step up" if protocol.actions.is_amount.any() else "Any other action"
    return pd.DataFrame(rows, columns=["Scenario", "The next action", beyond, "Cases enrolled before an outcome is in"])


def characteristics_table(protocol: Protocol, found: Sequence[Characteristics]) -> pd.DataFrame:
    """Set each scenario's means beside those of equal randomisation."""

    def row(each: Characteristics) -> dict[str, str]:
        cells = {
            "Scenario": "" if each.is_randomised else each.scenario,
            "Design": "Equal randomisation" if each.is_randomised else "This design",
            "Cases": rounded(each.cases),
        }
        for harm in protocol.harms:
            extra = with_sign(each.extra_harms[harm.column])
            cells[f"{capitalised(harm_name(harm))} (extra)"] = f"{each.harms[harm.column]:.1f} ({extra})"
        cells |= {"Violations": percent(each.violations)} if protocol.graded else {}
        stops = f"{percent(each.stopped_for_harm)} / {percent(each.stopped_for_futility)}"
        return cells | {
            "Gain per case": difference(each.gain, protocol.objective),
            "Gate shuts": "no gate" if each.is_randomised else percent(each.gate_shut),
            "Stops for harm / futility": "never" if each.is_randomised else stops,
            "Names the best": percent(each.names_the_best),
            "Names another": percent(each.names_another),
        }

    return pd.DataFrame(map(row, found))


def allocation_table(found: Sequence[Characteristics]) -> pd.DataFrame:
    def cases(each: Characteristics) -> str:
        largest = sorted(each.allocation.items(), key=lambda item: -item[1])[:_MOST_ARMS]
        return "; ".join(f"{action}: {rounded(count)}" for action, count in largest if count >= 0.5)

    rows = [
        (ours.scenario, capitalised(ours.best), cases(ours), cases(randomised))
        for ours, randomised in zip(found[::2], found[1::2], strict=True)
    ]
    return pd.DataFrame(rows, columns=["Scenario", "Truly best", "This design", "Equal randomisation"])


def characteristics_note(found: Sequence[Characteristics]) -> str:
    return (
        f"Means over {counted(found[0].runs, 'simulated trial')} in each row, on cases drawn from the history. Equal "
        f"randomisation draws among the allowed actions within {RANDOMISED_STEPS} steps of standard care, and "
        "is analysed "
        "in the same way. Where standard care is best, a trial that cannot tell counts as naming it."
    )


def results_table(found: Sequence[SimulationSummary]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "Setting": each.setting,
            "Method": each.name,
            "Violations": with_interval(each.violations),
            "In the worst run": percent(each.worst_violations),
            "Breaches seen": percent(each.breaches.value),
            "The bound's misses": percent(each.misses.value) if each.name not in UNBOUNDED else "",
            "Left standard care": percent(each.departures.value),
            "Gain per case": with_interval(each.gain, rounded),
            "Of the attainable": percent(each.gain.value / each.attainable) if each.attainable else "none is",
        }
        for each in found
    )
    return table if found[0].setting else table.drop(columns="Setting")
