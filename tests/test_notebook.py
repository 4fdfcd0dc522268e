"""Each page's main job, from the library alone."""

import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, wasserstein_distance
from sklearn.metrics import confusion_matrix, roc_auc_score

from engine import figures
from engine.costs import Costs, cost_curve
from engine.errors import InputError, InputWarning
from engine.fairness import gesd, reconstruct
from engine.preferences import Elicitation
from engine.study import create_study, load_study
from engine.trials import Trial
from tests.cases import DOSES, FEATURES, PATIENT, past_doses

COSTS = Costs(false_positive=1, false_negative=4)


@pytest.fixture
def study():
    return create_study("s")


@pytest.fixture
def analysis(study, ward):
    added = study.add_analysis("ward", ward, outcome="sepsis", event="yes", models="logistic", features=FEATURES)
    added.set_costs(COSTS)
    return added


@pytest.fixture
def applicants():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": rng.choice(["f", "m"], 900, p=[0.4, 0.6]), "debt": rng.normal(size=900)})
    frame["income"] = rng.normal(size=900) + (frame["sex"] == "m")
    return frame.assign(approved=frame["income"] > frame["debt"])


def test_a_cost_curves_table_agrees_with_scikit_learn_and_scipy(ward):
    events, curve = ward["sepsis"] == "yes", cost_curve(ward["sepsis"] == "yes", ward["risk"])
    best = curve.best(COSTS)
    row = curve.table.loc[best.threshold]
    counts = confusion_matrix(events, ward["risk"] >= best.threshold).ravel()
    assert row[["true_negatives", "false_positives", "false_negatives", "true_positives"]].tolist() == list(counts)
    interval = binomtest(counts[3], counts[3] + counts[1]).proportion_ci(method="wilson")
    assert row[["ppv_low", "ppv_high"]].tolist() == pytest.approx(interval)
    assert curve.cost(COSTS).min() == pytest.approx(best.cost)
    assert curve.auc.value == pytest.approx(roc_auc_score(events, ward["risk"]))
    assert np.isnan(curve.table["ppv"].iloc[0])


@pytest.mark.parametrize("spell", [lambda events: events, lambda events: events.astype("Int64")])
def test_a_falling_score_is_cut_in_its_own_units_whatever_type_the_outcome_has(study, ward, spell):
    table = pd.DataFrame({"died": spell(ward["sepsis"] == "yes"), "survival": 1 - ward["risk"]})
    event = table["died"].max()
    added = study.add_analysis(
        "t", table, outcome="died", event=event, scores="survival", lower_is_riskier="survival", test_share=0
    )
    point, flagged = added.set_costs(COSTS), cost_curve(table["died"], ward["risk"]).best(COSTS).flagged
    assert (table["survival"] <= point.threshold).sum() == flagged
    assert point.table.loc["flag_rate", "estimate"] == pytest.approx(flagged / len(ward))


def test_every_way_to_the_test_rows_counts_one_look(study, analysis, ward, no_workers):
    def looks():
        return load_study("s").store.analyses.look_count

    policy, search = (
        analysis.save_policy("p", who="A"),
        analysis.search("sex", features=FEATURES, population=4, generations=1, slack=0.3),
    )
    assert looks() == 0
    assert not any(model.tested for model in (*search.result.baselines, *search.result.candidates))
    assert len(policy.check(ward).sample) == len(ward)
    assert looks() == 1
    analysis.test()
    assert looks() == 1
    analysis.set_costs(COSTS, capacity=0.1)
    assert analysis.test().threshold == analysis.operating_point.threshold
    assert looks() == 2
    assert list(search.test().index) == list(search.table.index)
    assert looks() == 3
    assert search.save_policy(search.pick(), "found", who="A").name in study.shortlist.table.index
    assert figures.front_chart(search.result, search.front, search.pick()).data


def test_the_adopted_policy_decides_new_cases_after_a_restart(study, analysis, ward):
    analysis.save_policy("p", who="A")
    assert study.adopted is None
    study.adopt("p", who="The committee", why="It is the cheapest.")
    new = ward[list(FEATURES)].dropna().head(3).assign(age=[60, 70, 999])
    with pytest.warns(InputWarning, match="999"):
        decisions = load_study("s").adopted.apply(new)["Decision"]
    assert set(decisions[:2]) <= {"flag", "pass"}
    assert decisions.iloc[2] == "not decided"


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"outcome": "sespis"}, "sespis"),
        ({"event": "ja"}, "ja"),
        ({"models": "forest"}, "forest"),
        ({"ids": "x"}, "x"),
        ({"scores": "unit"}, "unit"),
        ({"test_share": None}, "test_share"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_stored(study, ward, wrong, named):
    with pytest.raises(InputError, match=named):
        study.add_analysis("ward", ward, **{"outcome": "sepsis", "event": "yes", "scores": "risk"} | wrong)
    assert study.store.table_names == []


def test_tidp_and_tieo_are_wasserstein_distances(applicants):
    cases, good = applicants[["income", "debt"]], applicants["debt"] < 0
    surrogate = reconstruct(cases[:100], applicants["approved"][:100], random_state=None)
    scores, is_woman = surrogate.score(cases), applicants["sex"] == "f"
    parity = surrogate.tidp(cases, groups=applicants["sex"]).loc["f"]
    assert parity["raw"] == pytest.approx(wasserstein_distance(scores[is_woman], scores[~is_woman]))
    assert parity["lead"] < 0 < parity["rank_chance"] < parity["by_rank"]
    odds = surrogate.tieo(cases, good, groups=applicants["sex"]).loc[(1, "f"), "raw"]
    assert odds == pytest.approx(wasserstein_distance(scores[is_woman & good], scores[~is_woman & good]))


def test_an_outside_audit_covers_the_populations_gap_and_is_stored(study, applicants):
    audit = study.audit_decisions(
        "Lender",
        applicants[:150],
        decision="approved",
        accepted=True,
        groups="sex",
        features=["income", "debt"],
        population=applicants[150:].drop(columns="approved"),
    )
    row, rates = audit.table.loc["f"], applicants[150:].groupby("sex")["approved"].mean()
    assert row["is_corrected"]
    assert row["gap_low"] < rates["f"] - rates["m"] < row["gap_high"] < 0
    assert [listing.name for listing in load_study("s").store.outside.listings] == ["Lender"]
    assert figures.thresholds_chart(audit, "f").data
    assert figures.distributions_chart(audit, "f").data
    assert figures.map_chart(audit).data
    assert figures.fidelity_chart(audit).data


def test_a_rooms_charts_come_from_the_study(study, flats):
    study.start_elicitation("Flats", flats)
    with pytest.raises(InputError, match="2 participants"):
        study.room("Flats")
    for number in range(10):
        person = study.elicitation("Flats", participant=f"Person {number}")
        for _ in range(9):
            first, second = person.ask()
            is_cheaper = flats.loc[first, "rent"] < flats.loc[second, "rent"]
            person.tell(first, second, "first" if is_cheaper == number % 2 else "second")
    room = study.room("Flats")
    assert len(figures.importance_chart(room.choice_model).data[0].x) == len(room.choice_model.importance)
    against, in_favour = figures.sides_chart(room, "options").data
    assert (-against.x[0], in_favour.x[0]) == tuple(room.option_sides.iloc[0][["against", "for"]])


def test_every_result_prints_draws_and_keeps_users_text_as_text(study, analysis, ward, flats, no_workers):
    point, metrics, audit = analysis.operating_point, analysis.by_group("sex"), analysis.audit_explanations("sex")
    elicitation, trial = Elicitation(flats, random_state=None), Trial(past_doses(), **DOSES, random_state=None)
    first, second = elicitation.ask()
    elicitation.tell(first, second, "first")
    trial.record(1, action=trial.propose(PATIENT).action, outcome=64)
    policy, cases = analysis.save_policy("<b>", who="A"), pd.DataFrame({"x": range(60)})
    stability = gesd(lambda rows: rows["x"] / 60, cases, groups=[0, 1] * 30, reference=cases, random_state=None)
    for result in (
        study,
        analysis,
        point,
        metrics,
        audit,
        elicitation,
        trial,
        policy,
        study.shortlist,
        stability,
        analysis.validation(),
    ):
        assert repr(result).startswith(type(result).__name__)
    assert "&lt;b&gt;" in study.shortlist._repr_html_()
    np.testing.assert_equal(trial.log.loc[1, ["comfort", "effect"]].tolist(), [64, np.nan])
    values = elicitation.ranking()["value"]
    assert elicitation.difference(first, second)["points"].sum() == pytest.approx(values[first] - values[second])
    of_point = "cost_by_threshold cost_curve_chart regret_chart icon_chart"
    of_validation, validation = (
        "calibration_chart roc_chart precision_chart decision_curve_chart",
        analysis.validation(),
    )
    charts = [
        *(getattr(figures, name)(point) for name in of_point.split()),
        *(getattr(figures, name)(validation) for name in of_validation.split()),
        figures.forest_chart(analysis.subgroups("sex")),
        figures.flow_chart(analysis.flow),
        figures.budget_chart(trial.state),
        figures.tree_chart(elicitation.tree),
        figures.rate_chart(metrics),
        figures.gaps_by_threshold(metrics),
        figures.stability_chart(audit, audit.groups),
        figures.causes_chart(audit, *audit.groups),
        figures.case_chart(analysis.explain_case(audit.positions[0], "sex"), audit.features, "LIME"),
        figures.comparison_chart(study.shortlist),
        figures.scorecard_chart(elicitation.scorecard()),
        figures.difference_chart(elicitation.difference(first, second)),
        figures.safety_chart(trial.state, 1),
        figures.benefit_chart(trial.state, 1),
    ]
    for chart in charts:
        drawn = set(ElementTree.fromstring(figures.as_picture(chart, "svg")).itertext())
        assert (title := chart.layout.xaxis.title.text) in (None, "") or re.sub("</?b>", "", unescape(title)) in drawn


@pytest.mark.parametrize(
    ("change", "looks"),
    [
        (lambda ward: ward[:1000][ward["sex"][:1000] == "male"], 1),
        (lambda ward: ward[:1000].assign(sex=ward["sex"].str[0]), 1),
        (lambda ward: ward[1000:], 0),
    ],
)
def test_checking_on_part_of_the_test_rows_is_a_look_and_on_new_rows_is_none(study, ward, change, looks):
    added = study.add_analysis("ward", ward[:1000], outcome="sepsis", event="yes", scores="risk")
    added.save_policy("p", who="A").check(change(ward))
    assert study.store.analyses.look_count == looks


def test_rows_that_a_check_cannot_read_are_never_dropped_in_silence(analysis, ward):
    policy = analysis.save_policy("p", who="A")
    with pytest.raises(InputError, match="“ja”"):
        policy.check(ward.assign(sepsis=ward["sepsis"].mask(ward.index < 9, "ja")))
    with pytest.warns(InputWarning, match="9 rows"):
        assert len(policy.check(ward.assign(sepsis=ward["sepsis"].mask(ward.index < 9))).sample) == len(ward) - 9


def test_an_earlier_decision_does_not_pass_for_the_new_one(analysis, ward):
    decided = analysis.save_policy("p", who="A").apply(ward.head().assign(Decision="old"))
    assert set(decided["Decision"]) <= {"flag", "pass"}
    assert (decided.iloc[:, -1] == "old").all()


def test_booleans_durations_and_boxed_numbers_keep_their_meaning(study, ward):
    stay = pd.to_timedelta(ward["risk"], unit="D")
    table = pd.DataFrame({"died": ward["sepsis"] == "yes", "stay": stay, "boxed": ward["risk"].astype(object)})
    added = study.add_analysis("t", table, outcome="died", scores=["stay", "boxed"], test_share=0)
    aucs = [added.set_costs(COSTS, score=name).table.loc["auc", "estimate"] for name in ("stay", "boxed")]
    assert aucs == pytest.approx([roc_auc_score(table["died"], ward["risk"])] * 2)
