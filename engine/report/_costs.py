"""The report on costs, calibration and net benefit."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from engine._rounding import with_interval
from engine._wording import quoted
from engine.costs._benefit import decision_curve, plausible_thresholds
from engine.costs._costs import worth_of_a_miss
from engine.costs._reliability import reliability
from engine.figures._cost_checks import decision_curve_chart
from engine.figures._room import ratios_chart
from engine.figures._score_quality import reliability_chart
from engine.figures._thresholds import cost_by_threshold
from engine.policies import _cautions, _findings, _worth
from engine.policies._advice import Advice, advise, cheaper_score, judge
from engine.policies._advice_tables import account, net_benefit, records_table, savings_table, stated_costs
from engine.report._document import Blocks, Chart, Style, Table, Text, cautions, pairs, part
from engine.report._people import participants
from engine.study._contents import Contents
from engine.study._workshop import last_two
from engine.study._workshop_kinds import CostWorkshop


@dataclass(frozen=True)
class InUse:
    title: str
    analysis: str
    advice: Advice
    is_adopted: bool = False


def rules_of(contents: Contents) -> list[InUse]:
    """The adopted policy first, and then what each analysis's sliders say."""
    analyses, found = contents.analyses, []
    if adopted := contents.decision.adopted:
        policy = adopted.policy
        advice = judge(analyses.open(policy.analysis).sample(policy.terms.score), policy.terms, policy.rule)
        found.append(InUse(f"The adopted policy, {quoted(policy.name)}", policy.analysis, advice, is_adopted=True))
    for listing in analyses.set_ups:
        terms = analyses.desk(listing.id).terms
        advice = advise(analyses.open(listing.id).sample(terms.score), terms)
        found.append(InUse(f"On the sliders: {listing.name}", listing.id, advice))
    return found


def featured(rules: list[InUse]) -> list[InUse]:
    return [rule for rule in rules if rule.is_adopted] or rules


def costs(contents: Contents, rules: list[InUse], *, with_names: bool) -> Blocks:
    for rule in rules:
        yield from part(rule.title, partial(_adopted if rule.is_adopted else _on_the_sliders, contents, rule))
        workshop = contents.analyses.desk(rule.analysis).workshop
        if not rule.is_adopted and workshop.is_planned:
            yield from part("What a miss is worth to the room", partial(_room, workshop, rule.advice, with_names))
    if matrix := contents.analyses.matrix:
        yield Text("Several classes or actions", "heading")
        rows = [(truth, *own) for truth, own in zip(matrix.classes, matrix.costs, strict=True)]
        yield Table(
            "Cost matrix",
            pd.DataFrame(rows, columns=["When the truth is", *(f"Cost of {each}" for each in matrix.actions)]),
        )


def _stated(contents: Contents, rule: InUse, doubt: Style) -> Blocks:
    advice, workshop = rule.advice, contents.analyses.room_of(rule.analysis)
    rounds = workshop.main_results(workshop.attendees())
    yield pairs("Costs", stated_costs(advice.terms), headings=("Outcome", "Cost"))
    yield Text(
        _worth.origin(advice.terms, rounds[-1] if rounds else None),
        doubt if advice.terms.has_example_costs else "plain",
    )


def _adopted(contents: Contents, rule: InUse) -> Blocks:
    adoption = contents.decision.adopted
    assert adoption
    policy = next(each for each in contents.analyses.shortlist if each.id == adoption.policy.id)
    yield from _stated(contents, rule, "aside")  # the adoption has its own record of this
    yield Text(f"{policy.who} shortlisted it at these costs. {policy.why}")
    if contents.analyses.open(rule.analysis).recipe.is_found:
        yield Text(
            "The policy's threshold came from a search, so it need not be the cheapest at these costs.", "caution"
        )
    records = {"On the test rows": adoption.test_record, "Where it was chosen": policy.record}
    yield Table(
        "The policy's rates", records_table({title: own for title, own in records.items() if own}, policy.terms.words)
    )
    yield from cautions(_cautions.score_cautions(rule.advice.sample))


def _on_the_sliders(contents: Contents, rule: InUse) -> Blocks:
    advice = rule.advice
    yield Text(_findings.headline(advice), "finding")
    yield Text(f"{_findings.verdict(advice)} {_findings.robustness(advice)} {_findings.restrictions(advice)}")
    doubt: Style = "aside" if contents.decision.adopted else "caution"
    yield from (Text(caution, doubt) for caution in _cautions.cautions(advice))
    if cheaper := cheaper_score(contents.analyses.open(rule.analysis), advice):
        yield Text(_findings.cheaper_score_text(*cheaper, advice.terms.words), doubt)
    yield from _stated(contents, rule, doubt)
    yield Table("Against simpler rules", savings_table(advice))
    yield Chart("What each threshold would cost", cost_by_threshold(advice).update_layout(height=280))
    yield Text(account(advice, contents.analyses.open(rule.analysis)), "note")


def _room(workshop: CostWorkshop, advice: Advice, with_names: bool) -> Blocks:
    attendees, words = workshop.attendees(), advice.terms.words
    if not (rounds := workshop.main_results(attendees)):
        yield Text("Fewer than two people have answered.")
        return
    room = rounds[-1]
    yield Text(_worth.room_worth(room, words), "finding")
    yield Text(_worth.room_basis(room) + f" {_worth.worth_by_role(room)}" * (room.roles_p_value is not None))
    yield from participants(attendees, with_names=with_names)
    if shared := last_two(rounds):
        yield Text(_worth.worth_moved(*shared))
    yield Chart("Each person's ratio, with its 80% interval", ratios_chart(room, _worth.ratio_name(words)))
    stakes = _worth.Stakes.of(room, advice.sample, advice.terms)
    yield Text(stakes.finding)
    yield Table("What the disagreement changes", stakes.table)


def quality(rules: list[InUse]) -> Blocks:
    for rule in featured(rules):
        if rule.advice.sample.has_both_outcomes:
            yield from part(rule.title, partial(_quality, rule.advice))


def _quality(advice: Advice) -> Blocks:
    sample, risks = advice.sample, advice.sample.held_out_risks
    ranking = (
        f"{sample.scorer.name} has a ROC AUC of {with_interval(sample.auc, '{:.2f}'.format)}, on {len(sample):,} cases."
    )
    if risks is None or sample.risk_sweep is None:
        yield Text(f"{ranking} It is not a probability, so it has no calibration or decision curve.")
        return
    check = reliability(sample.events, risks, ids=sample.ids)
    yield Text(
        f"{ranking} Its stated risks miss the observed ones by {100 * check.ece:.2g} points on average. Its Brier "
        f"score is {check.brier:.3g}, against {check.brier_of_prevalence:.3g} with no score."
    )
    yield Chart("Do the risks come true?", reliability_chart(check).update_layout(height=290))
    if worth_of_a_miss(advice.costs):
        risk = advice.costs.threshold
        curves = {sample.scorer.name: decision_curve(sample.risk_sweep, plausible_thresholds(risk))}
        yield Text(net_benefit(advice, sample.risk_sweep))
        yield Chart(
            "Net benefit at each preference",
            decision_curve_chart(curves, risk, per=_findings.PER).update_layout(height=290),
        )
