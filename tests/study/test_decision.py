from dataclasses import replace

import numpy as np
import pytest

from engine.analyses.groups import GroupSpec
from engine.analyses.thresholds import Learner, Noun, Outcome, Role, Split, Words, choose_operating_point
from engine.costs import Capacity, Limits, Reviewer
from engine.errors import InputError
from engine.fairness import Grouping
from engine.study import Plan, load_study
from engine.text.cost_ratio import NO_COSTS
from engine.text.decision import (
    OTHER_SPLIT,
    SEEN_IN_VALIDATION,
    adoption_cautions,
    adoption_table,
    left_out_policies,
    omitted_groups,
)
from pages.parts.progress import next_step
from tests.cases import analysed, settings, stored

pytestmark = pytest.mark.databases("sqlite", "postgresql")


def reopened():
    return load_study("s").store


def shortlist(contents, analysis, **thresholds):
    for name, threshold in thresholds.items():
        point = choose_operating_point(contents.analyses.open(analysis).sample(), settings(threshold=threshold))
        contents.analyses.save_policy(analysis, point, name=name, who="Analyst", why="")


@pytest.fixture
def contents(ward):
    analysis = stored(analysed(ward))[1]
    shortlist(opened := reopened(), analysis, low=0.1, high=0.5, copy=0.5)
    return opened


def test_policies_are_counted_on_the_same_cases_and_never_on_test_or_training_rows(contents, ward):
    trained = analysed(ward, learners=(Learner("logistic"),), random_state=1)
    other_outcome = analysed(ward, outcome=Outcome("sex", ("male",), ("female",)))
    first, add = contents.analyses.open(contents.analyses.listings[0].id), contents.analyses.add
    shortlist(contents, add(other_outcome, "ward.csv", settings()).id, other=0.3)
    shortlist(contents, add(trained, "ward.csv", settings()).id, model=0.3)
    policy_comparison = contents.decision.policy_comparison
    rows = ward.iloc[np.intersect1d(*(each.rows.positions[each.roles == Role.CHOOSE] for each in (first, trained)))]
    flagged, sick = rows["risk"] >= 0.1, rows["sepsis"] == "yes"
    by_hand = [(sick & ~flagged).mean(), (~sick & flagged).mean(), np.ptp(flagged.groupby(rows["sex"]).mean())]
    assert [harm.value for harm in policy_comparison.effects[0].harms] / np.array([1000, 1000, 100]) == pytest.approx(
        by_hand
    )
    assert {effect.counts.rows for effect in policy_comparison.effects} == {len(rows)}
    assert [policy.name for policy in policy_comparison.apart] == ["other"]
    assert "other" in left_out_policies(policy_comparison)[-1]


def test_the_shortlist_becomes_one_question_without_its_beaten_policies(contents):
    assert contents.decision.policy_comparison.beaten == {"copy": "high"}
    assert contents.decision.compare() == reopened().decision.compare()
    options = load_study("s").elicitation("Which policy should we adopt?").options
    assert list(options.index) == ["low", "high"]
    assert list(options) == ["Misses per 1,000", "False alarms per 1,000", "Parity gap (points)"]
    contents.decision.remove_policy(contents.analyses.shortlist[0].id)
    assert contents.decision.changes_since_comparison(contents.decision.comparison) == ["the shortlist has changed"]
    with pytest.raises(InputError, match="nothing to weigh"):
        contents.decision.compare()


def test_adopting_counts_a_look_and_records_the_earlier_ones(contents, ward):
    decision, (low, high, _) = contents.decision, contents.analyses.shortlist
    with pytest.raises(InputError, match="reason"):
        decision.adopt(low, who="Chair", why=" ")
    assert contents.analyses.look_count == 0
    for policy in (low, high):
        decision.adopt(policy, who="Chair", why="Because")
    first, second = reopened().decision.adoptions
    assert (first.earlier_looks, second.earlier_looks, second.who) == (0, 1, "Chair")
    analysis = contents.analyses.open(high.analysis)
    tested = ward.iloc[analysis.rows.positions[analysis.roles == Role.TEST]]
    assert second.tested.counts.flagged == (tested["risk"] >= 0.5).sum()
    with pytest.raises(InputError, match="is adopted"):
        decision.remove_policy(high.id)
    decision.withdraw()
    assert reopened().decision.adopted is None


def test_a_change_upstream_is_named_and_leaves_the_stored_figures_alone(contents, ward):
    decision, policy = contents.decision, contents.analyses.shortlist[0]
    question = contents.question(decision.compare().elicitation)
    decision.adopt(policy, who="Chair", why="Because")
    adopted, settings_store = decision.adopted, contents.analyses.settings_store(policy.analysis)
    settings_store.change(lambda own: replace(own, words=Words(case=Noun("bed", "beds")), threshold=0.2))
    assert decision.changes_since_adoption(adopted) == []
    other = analysed(ward[:900])
    for change, clause in [
        (lambda: settings_store.change(lambda _: settings(9)), "one miss now costs 9, not 5"),
        (
            lambda: contents.logs.set_group_spec(policy.analysis, GroupSpec(Grouping(("unit",)))),
            "the groups are now by “unit”",
        ),
        (
            lambda: load_study("s").elicitation(question).tell("high", "low", "first"),
            "the comparison now puts “high” first",
        ),
        (
            lambda: contents.analyses.add(other, contents.add_table("ward.csv", other.table), settings()),
            "the table is now “ward.csv (2)”",
        ),
    ]:
        change()
        assert clause in decision.changes_since_adoption(adopted)
    assert decision.changes_since_policy(policy) == ["the table is now “ward.csv (2)”"]
    assert reopened().decision.adopted == adopted
    assert (next_step(contents).page, "Out of date" in next_step(contents).text) == ("decision", True)


def test_the_next_step_follows_the_chain(ward):
    analysis, contents = stored(analysed(ward))[1], reopened()
    pages = [next_step(contents).page]
    for step in (
        lambda: contents.analyses.settings_store(analysis).change(lambda _: settings(3)),
        lambda: shortlist(contents, analysis, low=0.1, high=0.5),
        contents.decision.compare,
        lambda: load_study("s").elicitation("Which policy should we adopt?").tell("low", "high", "first"),
        lambda: contents.decision.adopt(contents.analyses.shortlist[0], who="Chair", why="Because"),
    ):
        step()
        pages.append(next_step(contents).page)
    assert pages == ["costs", "fairness", "decision", "workshop", "decision", "report"]


def test_a_policy_over_a_limit_says_so_for_good_and_other_costs_do_not_date_it(contents, ward):
    decision, policy = contents.decision, contents.analyses.shortlist[0]
    contents.analyses.settings_store(policy.analysis).change(lambda _: settings(50, limits=Limits(Capacity(5, 100))))
    decision.adopt(policy, who="Chair", why="Because")
    assert adoption_cautions(reopened().decision.adopted)[0].startswith("It breaks")
    assert decision.changes_since_policy(policy) == decision.changes_since_adoption(decision.adopted) == []
    other = analysed(ward[:900])
    contents.analyses.add(other, contents.add_table("ward.csv", other.table), settings())
    assert decision.compare() == decision.compare()
    assert decision.changes_since_comparison(decision.comparison) == ["the table is now “ward.csv (2)”"]


def test_a_policy_follows_its_own_sliders_and_groups_and_owns_up_to_another_split(contents, ward):
    own, decision = contents.analyses.listings[0].id, contents.decision
    other = contents.analyses.add(analysed(ward, random_state=1), "ward.csv", settings()).id
    shortlist(contents, own, late=0.3)
    decision.adopt(policy := contents.analyses.shortlist[-1], who="Chair", why="Because")
    assert decision.adopted.reservations == (NO_COSTS, OTHER_SPLIT, SEEN_IN_VALIDATION)
    contents.analyses.settings_store(other).change(lambda _: settings(7))
    contents.logs.set_group_spec("an unrelated log", GroupSpec(Grouping(("unit",))))
    assert decision.changes_since_adoption(decision.adopted) == []
    contents.logs.set_group_spec(own, GroupSpec(Grouping(("unit",))))
    for _ in range(2):
        decision.adopt(policy, who="Chair", why="By other groups")
    assert contents.analyses.look_count == 2


def test_reviews_are_counted_and_the_score_is_never_taken_for_the_groups(ward):
    analysis, contents = stored(analysed(ward[["sepsis", "risk"]]))[1], reopened()
    shortlist(contents, analysis, alone=0.3)
    point = choose_operating_point(contents.analyses.open(analysis).sample(), settings(reviewer=Reviewer(0.001)))
    contents.analyses.save_policy(analysis, point, name="reviewed", who="Analyst", why="")
    policy_comparison = contents.decision.policy_comparison
    assert (list(policy_comparison.figures)[2:], policy_comparison.beaten) == (["Reviews per 1,000"], {})


def test_the_adopted_gap_is_between_the_same_groups_on_the_test_rows_and_names_the_rest(ward):
    # 60 of the rare kind give 30 or more to choose on, but fewer for the test.
    kind = np.select([ward["risk"].rank(method="first") > 1140, ward.index < 8], ["rare", "tiny"], "usual")
    analysis, contents = stored(analysed(ward.assign(kind=kind)))[1], reopened()
    contents.logs.set_group_spec(analysis, GroupSpec(Grouping(("kind",))))
    shortlist(contents, analysis, high=0.5)
    contents.decision.adopt(contents.analyses.shortlist[0], who="Chair", why="Because")
    adopted = reopened().decision.adopted
    assert min(adopted.chosen.gap.value, adopted.tested.gap.value) > 0.8
    assert adopted.chosen.too_small == ("tiny",)
    assert omitted_groups(adopted.chosen) in adoption_cautions(adopted)


def test_a_group_with_one_test_row_neither_shows_that_person_nor_hides_the_gap(ward):
    is_rare = ward["risk"].rank(method="first") > 1140
    is_test = (~is_rare & (ward.index % 4 == 0)) | (ward.index == ward["risk"].idxmax())
    frame = ward.assign(kind=np.where(is_rare, "rare", "usual"), part=np.where(is_test, "test", "choose"))
    split = Split(column="part", roles={"test": Role.TEST, "choose": Role.CHOOSE})
    analysis, contents = stored(analysed(frame, split=split))[1], reopened()
    contents.logs.set_group_spec(analysis, GroupSpec(Grouping(("kind",))))
    shortlist(contents, analysis, high=0.5)
    contents.decision.adopt(contents.analyses.shortlist[0], who="Chair", why="Because")
    adopted = reopened().decision.adopted
    on_test, where_chosen = adoption_table(adopted).set_index("Figure").loc["Parity gap (points)"]
    assert (on_test, where_chosen[0]) == ("not known", "9")
    assert all(
        words in " ".join(adoption_cautions(adopted)) for words in ("treats groups unequally", "too few test rows")
    )


def test_a_late_answer_that_leaves_the_winner_alone_does_not_date_the_decision(contents):
    decision = contents.decision
    own = load_study("s").elicitation(contents.question(decision.compare().elicitation))
    own.tell("low", "high", "first")
    decision.adopt(contents.analyses.shortlist[0], who="Chair", why="Because")
    for name in ("Late", "Later"):
        load_study("s").elicitation(contents.question(decision.comparison.elicitation), participant=name).tell(
            "low", "high", "first"
        )
    assert decision.changes_since_adoption(decision.adopted) == []


def test_a_room_follows_a_change_of_set_up(contents, ward):
    first = contents.analyses.listings[0].id
    contents.analyses.settings_store(first).workshop.open(Plan(10))
    second = contents.analyses.add(analysed(ward, calibration="platt"), "ward.csv", settings()).id
    assert (contents.analyses.lineage(first)[-1].id, contents.analyses.room_of(second).subject) == (second, first)
