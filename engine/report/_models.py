"""The report on a model: its costs, groups, explanations, outside audits and the decision."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from engine.analyses.groups import DecidedCases, GesdAudit, GroupMetrics, GroupSpec, group_spec_for, offered_groups
from engine.analyses.outside import audit_black_box, first_audit_config
from engine.analyses.policy import Adoption, MatrixAdoption, MatrixPolicy, Rejection
from engine.analyses.thresholds import (
    OperatingPoint,
    cheaper_score,
    choose_operating_point,
    left_out_text,
    operating_point_of,
)
from engine.errors import InputError
from engine.fairness import GroupMeasure
from engine.figures import causes_chart, comparison_chart, cost_by_threshold, rate_chart, ratios_chart, thresholds_chart
from engine.report._document import Blocks, Bullets, Chart, Style, TableBlock, Text, cautions, pairs, part, participants
from engine.rounding import PER
from engine.simulators import simulate
from engine.study import (
    AnalysisListing,
    Auditing,
    CostWorkshop,
    Job,
    LogListing,
    OutsideAudit,
    StudyStore,
    UnsavedRule,
    last_two,
)
from engine.text import cost_ratio as cost_ratio_text
from engine.text import costs as costs_text
from engine.text import explanations as explanations_text
from engine.text import fairness as fairness_text
from engine.text import matrix as matrix_text
from engine.text import outside as outside_text
from engine.text.cost_ratio import NO_COSTS
from engine.text.cost_tables import account, records_table, savings_table, stated_costs
from engine.text.decision import (
    adoption_note,
    adoption_table,
    adoption_title,
    comparison_basis,
    comparison_finding,
    comparison_table,
    left_out_policies,
    out_of_date,
)
from engine.text.outside import files_summary, rates_table
from engine.wording import counted, day, named, quoted

_MOST_DRAWN = 20


@dataclass(frozen=True)
class InUse:
    title: str
    analysis: str
    point: OperatingPoint
    is_adopted: bool = False


def rules_of(contents: StudyStore, set_ups: list[AnalysisListing]) -> list[InUse]:
    """The adopted policy first, and then what each analysis's sliders say."""
    analyses, found = contents.analyses, []
    if adopted := contents.decision.adopted:
        policy = adopted.policy
        point = operating_point_of(
            analyses.open(policy.analysis).sample(policy.settings.score), policy.settings, policy.rule
        )
        found.append(InUse(f"The adopted policy, {quoted(policy.name)}", policy.analysis, point, is_adopted=True))
    for listing in set_ups:
        settings = analyses.settings_store(listing.id).settings
        point = choose_operating_point(analyses.open(listing.id).sample(settings.score), settings)
        found.append(InUse(f"The threshold in use for {listing.name}", listing.id, point))
    return found


def featured(rules: list[InUse]) -> list[InUse]:
    return [rule for rule in rules if rule.is_adopted] or rules


def costs(contents: StudyStore, rules: list[InUse], *, with_names: bool) -> Blocks:
    for rule in rules:
        yield from part(rule.title, partial(_adopted_rule if rule.is_adopted else _on_the_sliders, contents, rule))
        workshop = contents.analyses.settings_store(rule.analysis).workshop
        if not rule.is_adopted and workshop.is_planned:
            yield from part("What a miss is worth to the room", partial(_room, workshop, rule.point, with_names))
    if matrix := contents.analyses.matrix:
        yield Text("Several classes or actions", "heading")
        yield TableBlock("Cost matrix", matrix_text.by_truth(matrix, matrix.costs, "Cost of {}"))


def _stated(contents: StudyStore, rule: InUse, doubt: Style) -> Blocks:
    point, workshop = rule.point, contents.analyses.room_of(rule.analysis)
    rounds = workshop.main_results(workshop.attendees())
    if not point.settings.has_no_costs:
        yield pairs("Costs", stated_costs(point.settings), headings=("Outcome", "Cost"))
    yield Text(
        cost_ratio_text.origin(point.settings, rounds[-1] if rounds else None),
        doubt if point.settings.has_example_costs else "plain",
    )


def _adopted_rule(contents: StudyStore, rule: InUse) -> Blocks:
    adoption = contents.decision.adopted
    assert adoption
    policy = next(each for each in contents.analyses.shortlist if each.id == adoption.policy.id)
    yield from _stated(contents, rule, "aside")  # the adoption has its own record of this
    if policy.why:
        yield Text(f"{policy.who} shortlisted it. {policy.why}")
    if contents.analyses.open(rule.analysis).config.is_found or policy.rule.by_group:
        yield Text(
            "The policy's threshold came from a search, so it need not be the cheapest at these costs.", "caution"
        )
    records = {"On the test rows": adoption.test_record, "Where it was chosen": policy.record}
    yield TableBlock(
        "The policy's rates",
        records_table(
            {title: own for title, own in records.items() if own},
            policy.settings.words,
            with_cost=not policy.settings.has_no_costs,
        ),
    )
    yield from cautions(costs_text.score_cautions(rule.point.sample))


def _on_the_sliders(contents: StudyStore, rule: InUse) -> Blocks:
    point = rule.point
    yield Text(costs_text.headline(point), "finding")
    adopted = contents.decision.adopted
    is_adopted = bool(adopted and UnsavedRule(rule.analysis, point).is_saved_as(adopted.policy))
    if point.settings.has_no_costs:
        meaning = costs_text.meaning_of_threshold(point)
        yield from (Text(text) for text in ("" if is_adopted else NO_COSTS, meaning[1] if meaning else "") if text)
        yield Text(account(point, contents.analyses.open(rule.analysis)), "note")
        return
    yield Text(f"{costs_text.verdict(point)} {costs_text.robustness(point)} {costs_text.restrictions(point)}")
    doubt: Style = "aside" if contents.decision.adopted else "caution"
    yield from (Text(caution, doubt) for caution in costs_text.cautions(point))
    if cheaper := cheaper_score(contents.analyses.open(rule.analysis), point):
        yield Text(costs_text.cheaper_score_text(*cheaper, point.settings.words), doubt)
    if not is_adopted:
        yield from _stated(contents, rule, doubt)
    yield TableBlock("Against simpler rules", savings_table(point))
    yield Chart("What each threshold would cost", cost_by_threshold(point).update_layout(height=280))
    yield Text(account(point, contents.analyses.open(rule.analysis)), "note")


def _room(workshop: CostWorkshop, point: OperatingPoint, with_names: bool) -> Blocks:
    attendees, words = workshop.attendees(), point.settings.words
    if not (rounds := workshop.main_results(attendees)):
        yield Text("Fewer than two people have answered.")
        return
    room = rounds[-1]
    yield Text(cost_ratio_text.room_ratio(room, words), "finding")
    yield Text(
        cost_ratio_text.room_basis(room)
        + (f" {cost_ratio_text.ratio_by_role(room)}" if room.roles_p_value is not None else "")
    )
    yield from participants(attendees, with_names=with_names)
    if shared := last_two(rounds):
        yield Text(cost_ratio_text.ratio_moved(*shared))
    yield Chart("Each person's ratio, with its 80% interval", ratios_chart(room, cost_ratio_text.ratio_name(words)))
    stakes = cost_ratio_text.RatioSensitivity.of(room, point.sample, point.settings)
    yield Text(stakes.finding)
    yield TableBlock("What the disagreement changes", stakes.table)


def groups(contents: StudyStore, rules: list[InUse]) -> Blocks:
    """Report the groups that were chosen on the Fairness page. The validation has subgroups of its own."""
    for rule in featured(rules):
        if not contents.decision.has_chosen_groups(rule.analysis):
            continue
        decided = DecidedCases.of_point(rule.point, contents.analyses.open(rule.analysis).table)
        group_spec = contents.decision.group_spec(rule.analysis)
        if rule.is_adopted and (adoption := contents.decision.adopted):
            group_spec = (
                group_spec
                if group_spec.grouping == adoption.provenance.grouping
                else GroupSpec(adoption.provenance.grouping, gap=adoption.chosen.gap_name)
            )
        yield from part(rule.title, partial(_metrics, decided, group_spec, "on the rows that it was chosen on"))
    for log in contents.logs.listings:
        yield from part(log.name, partial(_log, contents, log))


def _log(contents: StudyStore, log: LogListing) -> Blocks:
    table, group_specs = contents.table(log.table), contents.logs.group_specs
    group_spec = group_spec_for(log.id, table, offered_groups(table, log.config.outcome, log.config.flags), group_specs)
    yield from _metrics(DecidedCases.of_log(table, log.config, group_spec), group_spec, f"in {log.table}")


def _metrics(decided: DecidedCases, group_spec: GroupSpec, where: str) -> Blocks:
    if not group_spec.grouping.columns:
        yield Text("No groups were compared.", "caution")
        return
    try:
        metrics = GroupMetrics.of(decided, group_spec)
    except InputError as error:  # too few groups can be shown
        yield Text(str(error), "caution")
        return
    yield Text(fairness_text.headline(metrics), "finding")
    yield Text(fairness_text.detail(metrics))
    yield from cautions(fairness_text.cautions(metrics))
    yield Chart(f"{metrics.main_measure}, by group", rate_chart(metrics, metrics.main_measure, most=_MOST_DRAWN))
    has_outcomes = decided.is_known.any()
    yield TableBlock(
        "Rates by group",
        fairness_text.measures_table(
            metrics,
            (GroupMeasure.FLAGGED, GroupMeasure.SENSITIVITY, GroupMeasure.FALSE_POSITIVE_RATE, GroupMeasure.PPV)[
                : 4 if has_outcomes else 1
            ],
        ),
    )
    if has_outcomes:
        yield TableBlock(
            "Events and calibration by group",
            fairness_text.measures_table(metrics, (GroupMeasure.PREVALENCE, GroupMeasure.CALIBRATION)),
        )
    text = f"By {named(group_spec.grouping.columns)}, {where}. Brackets and bars are 95% intervals."
    text += f" Groups left out: {named(group_spec.grouping.left_out)}." if group_spec.grouping.left_out else ""
    yield Text(text + (f" Left out: {left_out_text(decided.left_out)}." if decided.left_out else ""), "note")


def finished_audits(contents: StudyStore) -> list[tuple[str, Job[Auditing]]]:
    """The latest for each model and grouping, with the name of what it audited."""
    subjects = {each.id: each.name for each in contents.analyses.listings} | {
        each.id: each.name for each in contents.logs.listings
    }
    latest = {
        (subject, job.request.score, repr(job.request.settings.grouping)): (
            f"{job.request.score or name}, by {named(job.request.settings.grouping.columns)}",
            job,
        )
        for subject, name in subjects.items()
        for job in reversed(contents.jobs.of(Auditing, subject))
        if job.state == "done"
    }
    return list(latest.values())


def explanations(contents: StudyStore) -> Blocks:
    for title, job in finished_audits(contents):
        yield from part(title, partial(_stability, contents.jobs.result(job)))


def _stability(audit: GesdAudit) -> Blocks:
    least, most = explanations_text.least_and_most_stable(audit)
    yield Text(explanations_text.headline(audit), "finding")
    yield Text(explanations_text.detail(audit))
    yield from cautions(explanations_text.cautions(audit))
    yield TableBlock("Stability by group", explanations_text.groups_table(audit, most))
    yield Chart(f"The features that make the gap of {least} to {most}", causes_chart(audit, least, most))


def outside_audits(contents: StudyStore) -> Blocks:
    for audit in contents.outside.listings:
        yield from part(audit.name, partial(_outside, contents, audit))


def _outside(contents: StudyStore, listing: OutsideAudit) -> Blocks:
    if listing.files:
        audit_data = listing.files.audit_data(contents.table)
    else:
        assert listing.rehearsal
        audit_data = simulate(
            listing.rehearsal.hidden(contents.analyses.open), listing.rehearsal.conditions
        ).audit_data()
    audit = audit_black_box(audit_data, listing.audit_config or first_audit_config(audit_data))
    group = outside_text.group_in_view(audit)
    yield Text(outside_text.headline(audit, group), "finding")
    yield Text(f"{outside_text.detail(audit, group)} {files_summary(audit_data)}")
    yield Text(f"{outside_text.meanings(audit_data)} {outside_text.NO_PROOF}")
    yield from cautions(["The outside audit is a rehearsal, on simulated decisions."] if not listing.files else [])
    yield from cautions([audit.why_no_surrogate, *outside_text.cautions(audit, group)])
    yield TableBlock("Acceptance by group", rates_table(audit))
    if audit.surrogate and audit.is_informative:
        yield Text(outside_text.across_thresholds(audit, group))
        yield Chart("At every threshold of the rebuild", thresholds_chart(audit, group).update_layout(height=280))


def shortlist(contents: StudyStore) -> Blocks:
    decision = contents.decision
    if adoption := decision.adopted:
        yield Text(f"{adoption_title(adoption)} {adoption.score} {adoption.beside}")
        yield TableBlock(f"The adopted policy, per {PER:,}", adoption_table(adoption))
        yield Text(f"{adoption_note(adoption)} Exactly: {adoption.exact_rule}.", "note")
    is_the_only_one = adoption and len(contents.analyses.shortlist) == 1
    if not is_the_only_one and (policy_comparison := decision.policy_comparison):
        yield Text(comparison_finding(policy_comparison), "finding")
        yield TableBlock("The shortlist", comparison_table(policy_comparison))
        yield Text(comparison_basis(policy_comparison), "note")
        if left_out_policies(policy_comparison):
            yield Bullets(left_out_policies(policy_comparison))
        if len(policy_comparison.policies) > 1:
            yield Chart("Misses against false alarms", comparison_chart(policy_comparison))
        rows = [
            (
                each.name,
                f"{each.who}, {day(each.when)}",
                f"{each.why} {out_of_date(decision.changes_since_policy(each))}".strip(),
            )
            for each in contents.analyses.shortlist
        ]
        yield TableBlock("Who shortlisted each", pd.DataFrame(rows, columns=["Policy", "Who and when", "Why"]))
        yield Text(f"In all, the study has had {counted(contents.analyses.look_count, 'look')} at test rows.")
    for policy in contents.matrix_policies.all():
        yield from part(policy.name, partial(_matrix_policy, policy))
    matrices = decision.matrix_adoptions[: -1 if decision.adopted_matrix else None]
    earlier = [
        (f"Adopt {quoted(each.policy.name)}", each) for each in decision.adoptions[: -1 if decision.adopted else None]
    ]
    rejections = decision.rejections[: -1 if decision.rejected else None]
    verdicts: list[tuple[str, Adoption | MatrixAdoption | Rejection]] = [
        *earlier,
        *((f"Adopt {quoted(each.policy_name)}", each) for each in matrices),
        *((f"Reject {quoted(each.score)}", each) for each in rejections),
    ]
    if verdicts:
        yield Text(f"The decision was withdrawn or taken again {counted(len(verdicts), 'time')}.", "caution")
        rows = [
            (name, f"{each.who}, {day(each.when)}", each.why)
            for name, each in sorted(verdicts, key=lambda pair: pair[1].when)
        ]
        yield TableBlock("Earlier decisions", pd.DataFrame(rows, columns=["Verdict", "Who and when", "Why"]))


def _matrix_policy(policy: MatrixPolicy) -> Blocks:
    yield Text(matrix_text.triage_finding(policy.costs[0][1]), "finding")
    yield Text(f"{policy.who} shortlisted it on {day(policy.when)}. {policy.why} {matrix_text.about_the_model(policy)}")
    yield TableBlock("Its costs", matrix_text.by_truth(policy.matrix, policy.matrix.costs, "Cost of {}"))
    yield TableBlock("Against simpler rules", matrix_text.rules_table(policy.costs))
    yield TableBlock("Cases by truth and action", matrix_text.by_truth(policy.matrix, policy.counts))


def validated_rule(contents: StudyStore, rules: list[InUse], analysis_id: str | None) -> InUse | None:
    """Choose the rule whose validation is reported: of the given analysis, or the verdict's, or else the latest."""
    rejected = contents.decision.rejected
    wanted = analysis_id or (rejected and rejected.analysis)
    rule = next((rule for rule in rules if rule.analysis == wanted or (rule.is_adopted and not wanted)), None)
    if rule and rejected and rejected.analysis == rule.analysis and rejected.score != rule.point.sample.scorer.name:
        settings = replace(rule.point.settings.without_a_rule, score=rejected.score, cost_columns={})
        return replace(
            rule, point=choose_operating_point(contents.analyses.open(rule.analysis).sample(rejected.score), settings)
        )
    return rule or next(reversed(rules), None)
