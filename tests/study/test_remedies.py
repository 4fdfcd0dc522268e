"""Each kind of remedy, from the search to the shortlist, the signature, a new table and the report."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from engine.analyses.thresholds import Ids, Role, ScoreColumn, Split, choose_operating_point, evened, from_features
from engine.cli import main
from engine.costs import (
    DEFER,
    CostMatrix,
    Costs,
    DecisionOutcomes,
    GroupThreshold,
    GroupThresholds,
    Limits,
    PerCaseCosts,
    Reviewer,
)
from engine.errors import InputError, InputWarning
from engine.report import write_report
from engine.study import create_study, load_study
from engine.text.costs import rule_text, staffing
from tests.cases import FEATURES, admissions, analysed, as_table, settings

COSTS = Costs(false_positive=1, false_negative=4)
pytestmark = pytest.mark.usefixtures("no_workers")


def set_up(table, **more):
    study = create_study("s")
    analysis = study.add_analysis("ward", table, outcome="sepsis", event="yes", **(more or {"scores": "risk"}))
    analysis.set_costs(COSTS)
    return study, analysis


def report_text(study, folder):
    write_report(study, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=24, max_size=40), st.sampled_from([0.2, 0.4]))
def test_separate_thresholds_are_as_cheap_as_any_pair_within_the_gap(cases, most_gap):
    scores, events = map(np.array, zip(*cases, strict=True))
    scores, codes = scores + 2.0 * events, np.arange(len(cases)) % 2
    common = DecisionOutcomes(events, np.zeros(len(cases), np.int8), PerCaseCosts.of(COSTS))

    def cost_and_gap(cuts):
        flags = scores >= np.array(cuts)[codes]
        return common.of(flags).cost.value, abs(flags[codes == 0].mean() - flags[codes == 1].mean())

    wanted = GroupThresholds((), (GroupThreshold("a", ()), GroupThreshold("b", ())), ("flag_rate",), most_gap)
    cost, gap = cost_and_gap([group.threshold for group in evened(common, scores, codes, wanted, Limits()).groups])
    pairs = [cost_and_gap(cuts) for cuts in itertools.product([*range(7), np.inf], repeat=2)]
    # The windows are centred on rates that occur, so the search is exact for half of the allowed gap.
    assert cost <= min(own for own, width in pairs if width <= most_gap / 2) + 1e-9
    assert gap <= most_gap + 1e-9 or min(own for own, width in pairs if width <= most_gap) > cost


def test_every_remedy_can_be_saved_and_then_decides_as_the_search_counted(ward):
    study, analysis = set_up(ward)
    search = analysis.search("unit", features=FEATURES, population=4, generations=1)
    result, tested = search.result, search.test()
    rows = ward[study.store.analyses.open(study.store.analyses.listings[0].id).roles == Role.TEST]
    assert {"Reweighing", "Reductions (tight)", "Recalibration by group"} < {each.name for each in result.baselines}
    for remedy in {each.name: each for each in (*result.baselines, *search.front)}.values():
        search.save_policy(remedy, remedy.name, who="A")
        flags = load_study("s").policy(remedy.name).apply(rows)["Decision"] == "flag"
        assert flags.mean() == pytest.approx(tested.loc[remedy.name, "Flagged"])
        assert np.ptp(flags.groupby(rows["unit"]).mean()) == pytest.approx(tested.loc[remedy.name, "Parity gap"])


def test_separate_thresholds_are_adopted_with_their_warning_and_read_a_retyped_table(ward, tmp_path):
    study, analysis = set_up(ward)
    search = analysis.search("unit")
    assert search.pick().figures["Parity gap"].value < search.table.loc["The rule in use", "Parity gap"] / 4
    search.save_policy(search.pick(), "Even", who="A")
    policy = study.adopt("Even", who="B", why="It closes the gap.")
    cuts = {name: float(cut) for name, cut in re.findall(r"or (\w+), flag when risk ≥ ([\d.]+\d)", policy.rule)}
    expected = np.where(ward["risk"] >= ward["unit"].map(cuts), "flag", "pass").tolist()
    retyped = ward.assign(unit=ward["unit"].str.upper() + " ").rename(columns=str.title)
    assert policy.apply(retyped)["Decision"].tolist() == expected
    with pytest.warns(InputWarning, match="never was before"):
        assert set(policy.apply(ward[:2].assign(unit=["children", None]))["Decision"]) == {"not decided"}
    with pytest.raises(InputError, match="unit"):
        policy.apply(ward.drop(columns="unit"))
    assert "may not be lawful" in report_text(study, tmp_path)


def test_bands_of_a_number_keep_their_cuts_and_a_new_version_keeps_the_groups():
    study, analysis = set_up(admissions(3000, 0))
    search = analysis.search("age", gap="Sensitivity gap")
    closing = next(each for each in search.result.baselines if each.by_group)
    policy, later = search.save_policy(closing, "By age", who="A"), admissions(3000, 1, odds=2, start="2025-01-01")
    old = later["age"] > 80
    assert policy.apply(later[old])["Decision"].tolist() == policy.apply(later)["Decision"][old].tolist()

    study.adopt("By age", who="B", why="Even.")
    monitoring = study.monitor("later", later, date="day")
    for remedy in ("recalibration", "threshold"):
        revision = monitoring.revised(remedy, monitoring.settled[0])
        assert revision.new.rule.by_group.columns == closing.by_group.columns
        assert revision.new.tally.cost.value < revision.old.tally.cost.value
    study.store.monitor.adopt(revision, who="B", why="Drift.")
    assert study.store.decision.adopted.policy.rule == revision.new.rule


@pytest.mark.parametrize(
    ("rises", "text"), [(True, "review 4 to 5, flag from 6"), (False, "review 5 to 6, flag up to 4")]
)
def test_a_reviewers_policy_is_printed_as_the_bands_that_it_applies(rises, text):
    points = np.repeat(np.arange(11), 200)
    sepsis = np.tile(np.arange(200), 11) < 200 * expit(points - 5.5)
    table = pd.DataFrame({"news": points if rises else 10 - points, "sepsis": np.where(sepsis, "yes", "no")})
    sample = analysed(table, ScoreColumn("news", "points", rises), split=Split(0)).sample()
    point = choose_operating_point(sample, settings(4, reviewer=Reviewer(0.3, 0.95, 0.85)))
    assert sorted(set(points[point.tally.actions == DEFER])) == [4, 5]
    assert rule_text(point) == f"By news: {text}"
    assert "sensitivity of 95%" in staffing(point)


def test_the_printed_formula_gives_the_models_risks(ward, capsys):
    study, analysis = set_up(ward, models="logistic", features=FEATURES)
    analysis.save_policy("Model", who="A")
    risks = study.adopt("Model", who="B", why="Best.").apply(ward)["Risk"]
    main(["rule", "s"])
    total = 0
    for weight, term in re.findall(r"^  ([+-][\d.e-]+)(.*)$", capsys.readouterr().out, re.M):
        if number := re.match(r" × \((\w+) − ([\d.]+)\)", term):
            total += float(weight) * (ward[number[1]] - float(number[2])).fillna(0)
        elif level := re.match(r" if (\w+) is “?(\w+)", term):
            total += float(weight) * (ward[level[1]].astype(object).fillna("blank") == level[2])
        else:
            total += float(weight)
    assert expit(total).to_numpy() == pytest.approx(risks.to_numpy(), abs=1e-7)


@pytest.mark.databases("sqlite", "postgresql")
def test_a_cost_matrix_with_its_model_is_adopted_applied_and_reported(ward, tmp_path):
    study, table = (
        create_study("s"),
        as_table(ward.assign(state=pd.cut(ward["risk"], [0, 0.1, 0.4, 1], labels=list("abc")).astype(str))),
    )
    matrix = CostMatrix(tuple("abc"), ("home", "ward", "ICU"), ((0, 1, 4), (5, 0, 2), (50, 10, 0)))
    forecasts = from_features(table, pd.Categorical(table.frame["state"]), list(FEATURES)).tempered()
    triage = forecasts.triage(matrix, np.array([0.6, 0.3, 0.1]))
    study.store.matrix_policies.save(triage, study.store.add_table("ward", table), name="Triage", who="A", why="")
    study.adopt("Triage", who="B", why="Cheapest.")

    with pytest.warns(InputWarning, match="far outside"):
        decided = load_study("s").adopted.apply(ward.assign(age=[9000, *ward["age"][1:]]))
    assert decided["Decision"][0] == "not decided"
    assert (decided["Decision"] == np.array(matrix.actions)[triage.actions]).mean() > 0.95
    assert "Adopt “Triage”" in report_text(study, tmp_path)
    with pytest.raises(InputError, match="still needed"):
        study.store.delete_table("ward")
    study.store.decision.withdraw()
    assert study.adopted is None

    with pytest.raises(InputError, match="already has a policy"):
        study.add_analysis("ward", ward, outcome="sepsis", event="yes", scores="risk").save_policy("Triage", who="A")
    study.store.matrix_policies.save(triage, "ward", name="Unwanted", who="Zora", why="")
    study.store.matrix_policies.remove(study.store.matrix_policies.all()[-1].id)
    assert not re.search("Unwanted|Zora", study.audit_trail.to_string())


def separate(table, group, remedy="Separate thresholds, closing the gap", *, capacity=None, **more):
    _, analysis = set_up(table, scores="risk", **more)
    analysis.set_costs(COSTS, capacity=capacity)
    search = analysis.search(group)
    found = next((each for each in search.result.baselines if each.name == remedy), None)
    return found and search.save_policy(found, "p", who="A")


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (lambda table: table.index % 2, lambda codes: codes.astype(bool)),
        (lambda table: table.index % 2 == 0, lambda codes: codes.astype(int)),
        (lambda table: table["age"], lambda ages: ages.astype(str)),
    ],
)
def test_a_group_in_another_type_is_decided_alike(first, later):
    table = admissions(2000, 0).assign(group=first)
    policy = separate(table, "group")
    assert policy.apply(table.assign(group=later(table["group"])))["Decision"].equals(policy.apply(table)["Decision"])


def test_a_new_code_stops_only_its_own_rows():
    table = admissions(2000, 0).assign(site=lambda table: table.index % 3 + 1)
    with pytest.warns(InputWarning, match="never was before"):
        decided = separate(table, "site").apply(table[:20].assign(site=[9] * 5 + [1] * 15))
    assert list(decided["Decision"] == "not decided") == [True] * 5 + [False] * 15


def test_a_groups_name_stays_whole_in_the_printed_rule():
    table = admissions(2000, 0).replace({"sex": {"male": "male; other"}})
    assert "For male; other, flag when" in separate(table, "sex").rule


def test_recalibration_by_group_keeps_the_capacity():
    table = admissions(4000, 0)
    policy = separate(table, "sex", "Recalibration by group", capacity=0.1, test_share=0)
    assert 0.09 < (policy.apply(table)["Decision"] == "flag").mean() <= 0.1


def test_a_case_in_two_groups_has_no_threshold():
    table = admissions(2000, 0)
    study, twice = create_study("s"), pd.concat([table, table], ignore_index=True)
    study.store.analyses.add(
        analysed(twice, ids=Ids("visit")), study.store.add_table("ward", as_table(twice)), settings()
    )
    search = study.analysis().search("sex")
    policy = search.save_policy(next(each for each in search.result.baselines if each.by_group), "p", who="A")
    with pytest.warns(InputWarning, match="its rows differ in “sex”|Not used: 2 rows"):
        decided = policy.apply(pd.concat([table[:2].assign(sex="male"), table[:1].assign(sex="female")]))
    assert list(decided["Decision"] == "not decided") == [True, False]


def test_the_command_names_its_own_flag_for_a_code_in_doubt(tmp_path):
    table = admissions(500, 0).assign(points=lambda table: pd.qcut(table["risk"], 10, False) + 1)
    set_up(table, scores="points")[1].save_policy("p", who="A")
    table.assign(points=[99, *table["points"][1:]]).to_csv(tmp_path / "new.csv", index=False)
    command = ["apply", "s", str(tmp_path / "new.csv"), "--policy", "p", "--output", str(tmp_path / "out.csv")]
    with pytest.raises(SystemExit, match="--missing points 99"):
        main(command)
    main([*command, "--missing", "points", "99"])
    assert list(pd.read_csv(tmp_path / "out.csv")["Decision"] == "not decided") == [True] + [False] * 499
