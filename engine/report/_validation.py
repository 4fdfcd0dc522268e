"""The report's validation of a score: its use, participants, performance, subgroups, thresholds, limits and methods."""

from dataclasses import asdict

from engine.analyses.performance import Flow, MissingData, ValidatedRule
from engine.analyses.thresholds import Role
from engine.figures import calibration_chart, decision_curve_chart, flow_chart, forest_chart, precision_chart, roc_chart
from engine.report._document import Blocks, Bullets, Chart, Fields, Section, TableBlock, Text, cautions, pairs
from engine.rounding import percent
from engine.text import cohort as cohort_text
from engine.text import validation as validation_text
from engine.text.cost_tables import rows_used
from engine.text.costs import rule_text
from engine.text.decision import about_the_score

USE, PARTICIPANTS, PERFORMANCE, SUBGROUPS = "Intended use", "Participants", "Performance", "Subgroups"
THRESHOLD, DECISION, LIMITS, METHODS = "Threshold and costs", "Decision", "Limits", "Methods"
VALIDATION_SECTIONS = (USE, PARTICIPANTS, PERFORMANCE, SUBGROUPS, THRESHOLD)
_NOT_STATED = "Not stated."
_ROWS_ON_A_PAGE = 30  # of a forest plot


def intended_use(rule: ValidatedRule) -> Blocks:
    background = asdict(rule.plan.background)
    yield Text(about_the_score(rule.score.analysis, rule.score.sample.scorer))
    yield Fields(
        {title: background[name].strip() or _NOT_STATED for name, (title, _) in cohort_text.BACKGROUND.items()}
    )


def who_took_part(rule: ValidatedRule) -> Blocks:
    score, plan = rule.score, rule.plan
    yield Text(" ".join([validation_text.basis(score, rule.words), *cohort_text.steps_made(score.analysis.table)]))
    yield Chart("From the file to the cases that were analysed", flow_chart(Flow.of(score)))
    yield TableBlock("Characteristics of the cases", cohort_text.characteristics_table(score, plan))
    yield Text(cohort_text.CHARACTERISTICS_NOTE, "note")
    yield Text("Missing data", "heading")
    missing = MissingData.of(score, plan)
    yield Text(cohort_text.missing_text(score, missing))
    if any(missing.blanks.values()):
        yield TableBlock("Missing data in the cohort", cohort_text.missing_table(missing))


def performance(rule: ValidatedRule) -> Blocks:
    validation, score = rule.validation, rule.score
    yield Text(validation_text.finding(score), "finding")
    yield from cautions(validation_text.cautions(score))
    yield TableBlock("Discrimination and calibration", validation_text.measures_table(validation))
    if not score.cases.has_both_outcomes:
        return
    if validation.calibration:
        title = "Calibration, with its 95% band, over the risks of those with the event and without"
        yield Chart(title, calibration_chart(validation).update_layout(height=440), 460)
        yield from (Text(note, "note") for note in [validation_text.clipping_note(validation)] if note)
    yield Chart("ROC curve", roc_chart(rule.validations, rule.flagging).update_layout(height=350), 380)
    yield Chart(
        "Precision-recall curve", precision_chart(rule.validations, rule.flagging).update_layout(height=350), 380
    )
    if rule.rivals:
        yield Text("Other scores and current practice", "heading")
        yield Text(validation_text.rivals_finding(rule))
        yield TableBlock("Each on its own cases", validation_text.scores_side_by_side(rule))
        yield TableBlock("Paired differences", validation_text.differences_table(rule))
        yield Text(validation_text.differences_note(rule), "note")
    elif rule.unjudged:
        yield Text(validation_text.rivals_finding(rule), "note")
    yield Text("Sample size", "heading")
    yield Text(validation_text.sample_size_text(validation, rule.words))
    yield TableBlock(
        "Precision reached, and the cases that each aim needs", validation_text.sample_size_table(validation)
    )
    if recalibration := score.recalibration:
        yield Text("Recalibration", "heading")
        yield Text(validation_text.recalibration_text(score, recalibration))
        yield TableBlock("Before and after", validation_text.recalibration_table(validation, recalibration.after))
        yield Text(validation_text.RECALIBRATION_NOTE, "note")


def by_subgroup(rule: ValidatedRule) -> Blocks:
    if not rule.plan.subgroups:
        yield Text("No subgroups were compared.", "caution")
        return
    subgroups = rule.subgroups
    first, *others = validation_text.subgroup_findings(subgroups)
    yield Text(first, "finding")
    yield Text(" ".join([*others, f"Sensitivity and PPV are for the rule: {rule_text(rule.point)}."]))
    yield from cautions(validation_text.subgroup_cautions(subgroups))
    for start in range(0, len(subgroups.groups), _ROWS_ON_A_PAGE):
        title = "Performance by subgroup, with 95% intervals. Orange marks the gaps stated above"
        yield Chart(title, forest_chart(subgroups, slice(start, start + _ROWS_ON_A_PAGE)))
    yield TableBlock("Performance by subgroup", validation_text.subgroups_table(subgroups))
    yield Text(validation_text.subgroups_note(subgroups), "note")


def thresholds(rule: ValidatedRule) -> Blocks:
    if not rule.score.cases.has_both_outcomes:
        return
    if rule.validation.calibration:
        yield Text(validation_text.net_benefit_text(rule.validation))
        yield Chart(
            "Decision curve, with each score on its own cases" if rule.rivals else "Decision curve",
            decision_curve_chart(rule.validations, rule.acting_risk).update_layout(height=300),
        )
    yield TableBlock("Candidate thresholds, on all the validated cases", validation_text.thresholds_table(rule))


def limits(rule: ValidatedRule) -> Blocks:
    score, outcome = rule.score, rule.score.analysis.config.outcome
    flow, lines = Flow.of(score), ["The figures show how the score performs, not whether acting on it helps."]
    if score.is_trained_here:
        lines.append(
            "The model was trained on this table, so the validation is internal, and may flatter it elsewhere."
        )
    else:
        lines.append("The figures are too good if the score was fitted to these cases, which the table cannot show.")
        if Role.TEST in score.analysis.role_counts:
            lines.append("The validation uses every row with the score, those kept to test the threshold among them.")
    if not rule.point.is_by_hand:
        lines.append("The threshold was chosen on most of these cases, so its rates are a little optimistic.")
    if flow.censored:
        lines.append(
            f"{percent(flow.censored / flow.cases)} of the cases were censored before the horizon. The weights assume "
            "that they would have fared like those who stayed."
        )
    if (lacking := sum(score.sample.rows.left_out.values())) > 0.01 * flow.eligible:
        lines.append(
            f"{percent(lacking / flow.eligible)} of the cohort's rows could not be used, and may differ from the rest."
        )
    if outcome.prevalence:
        lines.append("Calibration, PPV, NPV, workload and net benefit are only as right as the stated prevalence.")
    lines.append("If anyone saw the score and acted on it, that changed the outcomes which it is judged by.")
    yield Bullets(lines)


def methods(rule: ValidatedRule) -> Blocks:
    score, sample = rule.score, rule.score.sample
    is_plain = sample.weights is None and sample.ids is None
    sentences = [
        "Discrimination was measured by the AUC, with DeLong's variance on the logit scale."
        if is_plain
        else "Discrimination was measured by the AUC, with a linearised (sandwich) variance.",
        f"Shares have Wilson intervals{'' if is_plain else ' on their effective sample size'}. All intervals "
        "are of 95%.",
    ]
    if rule.validation.calibration:
        sentences.append(
            "O:E is the observed over the mean predicted risk, with its interval on the log scale. The calibration "
            "intercept and slope come from logistic regressions on the logit of the risk, the first with the "
            "slope held "
            "at 1, and the curve from a restricted cubic spline in it. Their variances, and the Brier score's, are "
            "sandwich estimates. Net benefit is the true positives less the false ones times the odds of the threshold."
        )
    if rule.rivals:
        sentences.append("Differences were paired on the shared cases, and judged with Holm's correction.")
    if rule.plan.subgroups:
        sentences.append(
            "Every two subgroups of a column with at least 10 events each were compared, by Fisher's test (mid-p) for "
            "sensitivity and by their intervals otherwise, with Holm's correction."
        )
    sentences.append(
        "The cases needed are those at which each interval, narrowing with the root of their number, meets its aim."
    )
    if score.is_trained_here:
        sentences.append(f"{rows_used(score.analysis)} Each case was scored by a fit that had not seen it.")
    yield Text(" ".join(sentences))
    if weighting := cohort_text.weighting(score):
        yield Text(" ".join(weighting))


def reporting_topics(rule: ValidatedRule, sections: list[Section], *, has_verdict: bool) -> Blocks:
    """List where each topic of TRIPOD+AI is answered."""
    numbers = {section.title: f"Section {number}" for number, section in enumerate(sections, 1)}
    background, score = rule.plan.background, rule.score

    def where(section: str, is_answered: object = True, lack: str = "") -> str:
        return numbers[section] if is_answered and section in numbers else f"Open: {lack}"

    elsewhere = "Open: this report does not cover it"
    topics = {
        "Summary": "First page",
        "Purpose, users and place in care": where(
            USE, background.intended_use and background.action, "state the use and the action"
        ),
        "Source of the data, setting and dates": where(
            USE, background.setting and background.dates, "state the setting and dates"
        ),
        "Eligibility": where(USE, background.eligibility, "state who was eligible"),
        "Preparation of the data": where(PARTICIPANTS),
        "The outcome, and how it was established": where(USE, background.outcome, "state how it was established"),
        "The model, its version and its predictors": where(
            USE, background.vendor or score.is_trained_here, "state the vendor and version"
        ),
        "Development of the model": where(METHODS, score.is_trained_here, "ask the developer"),
        "Comparison with the development data": elsewhere,
        "Sample size": where(PERFORMANCE, score.cases.has_both_outcomes, "there is only one outcome"),
        "Missing data": where(PARTICIPANTS),
        "Statistical methods": where(METHODS),
        "Flow and characteristics of the participants": where(PARTICIPANTS),
        "Discrimination": where(PERFORMANCE, score.cases.has_both_outcomes, "there is only one outcome"),
        "Calibration": where(PERFORMANCE, rule.validation.calibration, "the score states no risk of this outcome"),
        "Thresholds and clinical utility": where(THRESHOLD),
        "Fairness and variation between groups": where(SUBGROUPS, rule.plan.subgroups, "choose subgroups"),
        "Updating the model": where(PERFORMANCE, score.recalibration, "none was tried"),
        "Interpretation and next steps": "First page" if has_verdict else "Open: record a decision",
        "Limitations": where(LIMITS),
        "Ethical approval, funding and interests": where(USE, background.governance, "state them"),
        "Protocol, registration, and sharing of data and code": elsewhere,
        "Involvement of patients and the public": elsewhere,
    }
    yield Text("These are the guideline's topics in our own words. The table is a guide, and no claim of compliance.")
    yield pairs("Where each topic is answered", topics, headings=("Topic", "Where"))
