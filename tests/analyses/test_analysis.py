import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from engine.analyses.guesses import (
    likely_events,
    likely_id,
    likely_outcome,
    likely_scale,
    likely_scores,
    looks_reversed,
)
from engine.analyses.thresholds import (
    PLAIN,
    AnalysisConfig,
    Ids,
    Learner,
    Outcome,
    Role,
    ScoreColumn,
    Split,
    choose_operating_point,
    compare_training,
    from_columns,
    from_features,
)
from engine.analyses.thresholds._analysis import train
from engine.analyses.thresholds._config import EMPHASIS_NAMES, CostAware
from engine.analyses.thresholds._cost_training import TWICE
from engine.costs import CostMatrix, Costs
from engine.errors import InputError
from engine.models import _preprocessing
from engine.tables import as_labels
from tests.cases import FEATURES, SEPSIS, analysed, as_table, settings

LOGISTIC = (Learner("logistic"),)
HOURS = pd.DataFrame(
    [
        ("a", 2, 0.9, "yes", 2),
        ("a", 1, 0.3, "yes", 2),
        ("b", 1, 0.2, "no", None),
        ("b", 2, 0.6, "no", None),
        ("c", 5, 0.8, "yes", 4),
        (None, 1, 0.5, "no", None),
    ],
    columns=["stay", "hour", "risk", "sepsis", "onset"],
)


@pytest.mark.parametrize(
    ("column", "written"),
    [
        (ScoreColumn("x", "percent"), lambda risk: (100 * risk).round(2)),
        (ScoreColumn("x", rises=False), lambda risk: (1 - risk).round(4)),
        (ScoreColumn("x", "percent", rises=False), lambda risk: (100 - 100 * risk).round(2)),
        (ScoreColumn("x", "margin"), lambda risk: logit(risk.clip(1e-9, 1 - 1e-9))),
        (ScoreColumn("x", "points", rises=False), lambda risk: 850 - 500 * risk),
    ],
)
def test_the_same_people_are_flagged_however_the_score_is_written(ward, column, written):
    ward.loc[0, "risk"] = 0.2  # exactly at the formula's threshold
    plain, other = analysed(ward).sample(), analysed(ward.assign(x=written(ward["risk"])), column).sample()
    for by_formula in {False, other.scorer.states_risks}:
        ours, theirs = (
            choose_operating_point(sample, settings(4, by_formula=by_formula)).tally.actions
            for sample in (plain, other)
        )
        assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("plenty", [2000, 20], ids=["cross-fitted", "rows set aside"])
def test_nothing_depends_on_a_test_rows_values(ward, plenty, monkeypatch):
    monkeypatch.setattr(_preprocessing, "_PLENTY", plenty)
    first = analysed(ward, ScoreColumn("risk"), learners=LOGISTIC, calibration="isotonic")
    assert (Role.TRAIN in first.role_counts) == (Role.CALIBRATE in first.role_counts) == (plenty == 20)
    ward.loc[first.rows.positions[first.roles == Role.TEST], ["risk", "lactate", "age"]] = 0
    second = analysed(ward, ScoreColumn("risk"), learners=LOGISTIC, calibration="isotonic")
    for name in first.fitted:
        assert first.sample(name).risks.tolist() == second.sample(name).risks.tolist()


def test_a_model_of_noise_does_not_look_good_on_the_rows_that_the_sliders_use(ward):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 8))).add_prefix("x")
    frame = noise.assign(sepsis=ward["sepsis"])
    sample = analysed(frame, learners=(Learner("boosting"),), features=tuple(noise), calibration="none").sample()
    assert sample.sweep.auc.low < 0.5


def test_an_id_never_has_rows_in_two_roles(ward):
    analysis = analysed(ward.assign(stay=ward.index // 3), ids=Ids("stay", one_decision=False))
    assert (pd.Series(analysis.roles).groupby(analysis.rows.positions // 3).nunique() == 1).all()
    assert analysis.role_counts[Role.TEST] == pytest.approx(300, abs=6)


def test_hourly_scores_count_as_cases_by_their_highest_score_before_the_event():
    sample = analysed(HOURS, ids=Ids("stay", time="hour", event_time="onset")).sample()
    assert (sample.scores.tolist(), sample.events.tolist()) == ([0.3, 0.6], [True, False])
    assert sample.rows.left_out == {
        "without an id": 1,
        "of 1 case with no score before the event": 1,
        "scored at or after the event": 1,
    }


def test_an_outcome_that_turns_on_marks_the_event():
    frame = pd.DataFrame({"stay": 1, "hour": [3, 1, 2], "risk": [0.9, 0.1, 0.4], "sepsis": ["yes", "no", "yes"]})
    assert analysed(frame, ids=Ids("stay", time="hour")).sample().scores.tolist() == [0.1]


def test_the_events_own_row_is_not_before_the_event():
    frame = pd.DataFrame({"stay": [1, 1, 2, 3], "risk": [0.2, 0.9, 0.9, 0.3], "sepsis": ["no", "yes", "yes", "no"]})
    sample = analysed(frame, ids=Ids("stay")).sample()
    assert (sample.scores.tolist(), sample.events.tolist()) == ([0.2, 0.3], [True, False])
    assert sample.rows.left_out == {"of 1 case with no score before the event": 1, "scored at or after the event": 1}


def test_a_daily_score_does_not_count_on_the_day_of_the_event():
    frame = pd.DataFrame({"stay": 1, "day": pd.date_range("2024-03-01", periods=2), "risk": [0.2, 0.9]})
    frame = frame.assign(sepsis="yes", onset=pd.Timestamp("2024-03-02 14:00"))
    assert analysed(frame, ids=Ids("stay", time="day", event_time="onset")).sample().scores.tolist() == [0.2]


def test_the_users_own_split_is_followed(ward):
    ward["part"] = np.resize(["Train", "train", "val", "test", "other", None], len(ward))
    split = Split(
        column="part", roles={"Train": Role.TRAIN, "train": Role.TRAIN, "val": Role.CHOOSE, "test": Role.TEST}
    )
    analysis = analysed(ward, learners=LOGISTIC, split=split)
    assert analysis.role_counts == {Role.TRAIN: 400, Role.CHOOSE: 200, Role.TEST: 200}
    assert analysis.rows.left_out == {"with no role in “part”": 400}
    with pytest.raises(InputError, match="in different parts"):
        analysed(ward.assign(stay=ward.index // 6), ids=Ids("stay", False), split=split)


def test_blank_outcomes_and_scores_are_counted_and_labels_may_be_any(ward):
    ward["sepsis"] = ward["sepsis"].map({"yes": 2, "no": 1}).mask(ward.index < 5)
    ward.loc[3:7, "risk"] = np.nan
    analysis = analysed(ward, outcome=Outcome("sepsis", ("2",), ("1",)))
    assert analysis.rows.left_out == {"without an outcome": 5, "without “risk”": 3}
    assert analysis.rows.events.sum() == (ward["sepsis"][8:] == 2).sum()


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda ward: analysed(ward, ScoreColumn("age")), "from 0 to 1, but row 0 holds"),
        (lambda ward: analysed(ward, ScoreColumn("unit", "points")), "must hold numbers"),
        (lambda ward: analysed(ward.assign(risk=np.nan)), "No row is left"),
        (lambda ward: analysed(ward[:20], learners=LOGISTIC), "at least 10 cases with the event"),
        (lambda ward: analysed(ward.assign(sepsis="no"), calibration="platt"), "Calibrating needs"),
        (lambda ward: analysed(ward, learners=LOGISTIC, features=("sepsis",)), "cannot also predict"),
        (lambda ward: analysed(ward, learners=LOGISTIC, features=()), "at least one feature"),
        (lambda ward: analysed(ward, ScoreColumn("age", "points"), calibration="temperature"), "Use Platt"),
        (lambda _: analysed(HOURS, ids=Ids("stay", event_time="onset")), "time of each score"),
    ],
)
def test_a_set_up_that_cannot_work_is_explained(ward, act, cause):
    with pytest.raises(InputError, match=cause):
        act(ward)


def test_a_survival_probability_looks_reversed(ward):
    ward["survival"] = 1 - ward["risk"]
    assert looks_reversed(ward, AnalysisConfig(SEPSIS), ScoreColumn("survival"))
    assert not looks_reversed(ward, AnalysisConfig(SEPSIS), ScoreColumn("survival", rises=False))


def test_first_guesses(ward):
    table = as_table(ward.assign(**{"Patient ID": ward.index // 2}))
    assert (likely_outcome(table), likely_scores(table, "sepsis"), likely_id(table)) == (
        "sepsis",
        ["risk"],
        "Patient ID",
    )
    assert [likely_scale(table, name) for name in ("risk", "age")] == ["probability", "points"]
    guesses = [
        likely_events(labels) for labels in (["0", "1"], ["1", "2"], ["Alive", "Gone"], ["No", "Yes", "unknown"])
    ]
    assert guesses == [["1"], [], ["Gone"], ["Yes"]]


@pytest.mark.parametrize("emphasis", [each for each in EMPHASIS_NAMES if each != "smooth_cost"])
def test_the_prior_correction_takes_the_costs_out_again(ward, emphasis):
    events = (ward["sepsis"] == "yes").to_numpy()
    learner = Learner("logistic", CostAware(emphasis, Costs(false_positive=1, false_negative=3)))
    model = train(learner, ward, events, AnalysisConfig(SEPSIS, features=FEATURES))
    assert model.offset == pytest.approx(-np.log(3), abs=0.01)
    assert np.mean(1 / (1 + np.exp(-model.margins(ward)))) == pytest.approx(events.mean(), abs=0.02)


def test_counting_costs_twice_loses_the_comparison(ward):
    contenders = compare_training(analysed(ward, learners=LOGISTIC), LOGISTIC[0], settings(4))
    by_name = {each.name: each for each in contenders}
    assert list(by_name) == [PLAIN, "Class weights", "Resampling", "The smooth cost loss", TWICE]
    assert by_name[TWICE].saving.high < 0
    assert all(each.cost == pytest.approx(by_name[PLAIN].cost, rel=0.15) for each in contenders[:-1])
    assert all(each.nearby[0] < each.cost < each.nearby[1] for each in contenders)


def test_several_classes_from_columns_or_features():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([2, 1, 0.5], 2000)
    truth = np.array(list("abc"))[(rng.random((2000, 1)) > chances.cumsum(axis=1)).sum(axis=1)]
    overconfident = 100 * chances**2 / (chances**2).sum(axis=1, keepdims=True)
    frame = pd.DataFrame(overconfident, columns=list("pqr")).assign(truth=truth)
    labels, columns = as_labels(frame["truth"]), [["p"], ["q"], ["r"]]
    stated = from_columns(as_table(frame), labels, columns)
    assert stated.tempered().model.temperature == pytest.approx(2, rel=0.1)
    matrix = CostMatrix(("a", "b", "c"), ("x", "y", "z"), ((0, 1, 4), (5, 0, 2), (50, 10, 0)))
    for forecasts in (stated.tempered(), from_features(as_table(frame), labels, list("pqr"))):
        result = forecasts.triage(matrix)
        ours, *others = (cost.value for cost in result.costs.values())
        assert ours < min(others)
        assert (result.table.to_numpy() * matrix.array).sum() / 2000 == pytest.approx(ours)
    with pytest.raises(InputError, match="add up to 1"):
        from_columns(as_table(frame.assign(r=0)), labels, columns)
