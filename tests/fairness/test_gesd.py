from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from engine.errors import InputError, InputWarning
from engine.fairness import disparity, gesd, group_rates, mean_or_gap, strongest_disparity
from engine.fairness._gesd import welch_statistic
from engine.simulators import FEATURES, planted_risks, twins
from engine.simulators._samples import synthetic_applicants

CASES, REFERENCE = twins(40)[list(FEATURES)], synthetic_applicants(300, 1)


def audit(predict=planted_risks, cases=CASES, **options):
    return gesd(
        predict, cases, **{"groups": "Group", "reference": REFERENCE, "protected": ["Group"], "copies": 3} | options
    )


def test_the_worked_groups():
    values, groups, blanks = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4]), np.repeat([0, 1], 3), np.zeros(6, int)
    seen = welch_statistic(values, groups)
    assert seen**0.5 == pytest.approx(3.674235, abs=1e-6)
    every = [welch_statistic(values, np.isin(range(6), chosen) * 1) for chosen in combinations(range(6), 3)]
    assert sum(each >= seen - 1e-9 for each in every) == 2
    found = disparity(values, groups, blanks)
    assert (found.value, found.p_value, found.least_stable) == (pytest.approx(0.3), pytest.approx(0.1, abs=0.03), 1)
    assert disparity(np.repeat([0.8, 0.5, 0.2], 2), np.repeat([0, 1, 2], 2), blanks).value == pytest.approx(0.06)
    assert disparity(np.full(6, 0.7), groups, blanks).p_value == 1


def test_the_interval_is_welchs_and_needs_ten_rows():
    own, other = np.random.default_rng(0).random((2, 30)) * [[1], [3]]
    gap = mean_or_gap(own[:12], other)
    assert (gap.low, gap.high) == pytest.approx(ttest_ind(own[:12], other, equal_var=False).confidence_interval())
    assert np.isnan(mean_or_gap(own[:9], other).low)


def test_blanks_alone_are_no_disparity_and_do_not_hide_one():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 100)
    alarms, found = 0, 0
    for _ in range(40):
        blanks = rng.binomial(4, 0.2 + 0.4 * groups)
        values = 0.7 + 0.03 * blanks + rng.normal(0, 0.03, 200)
        alarms += disparity(values, groups, blanks).p_value <= 0.05
        hidden = disparity(values - 0.048 * groups, groups, blanks)
        found += hidden.p_value <= 0.05 and hidden.least_stable == 1
    assert (alarms <= 5, found) == (True, 40)


def test_the_planted_disparity_is_found_where_the_outcome_gaps_are_zero():
    cases = twins(200)
    rates = group_rates(cases["Defaulted"] == "yes", cases["Risk"] >= 0.5, groups=cases["Group"])
    assert (rates.nunique() == 1).all()
    found = audit(cases=cases[list(FEATURES)], copies=10)
    assert found.p_value == 0.001
    assert -0.06 < found.by_group.loc["Group B", "gap"] == pytest.approx(-found.value) != 0
    assert found.by_explainer.loc["LIME", "p_value"] > 0.05
    assert audit(lambda rows: planted_risks(rows, strength=0), cases[list(FEATURES)]).p_value > 0.05


def test_the_same_seed_gives_the_same_result_and_inputs_are_untouched():
    def meddling(rows):
        risks = planted_risks(rows)
        rows.iloc[:, 0] = 0.0
        return risks

    before = CASES.copy()
    assert audit(meddling).value == audit().value != audit(random_state=1).value
    pd.testing.assert_frame_equal(CASES, before)


def test_shrinking_the_scores_hides_the_gap_only_in_the_published_recipe():
    def shrunk(rows):
        return 0.5 + (planted_risks(rows) - 0.5) / 10

    assert audit(shrunk).value == pytest.approx(audit().value, rel=1e-3)
    assert audit(shrunk, recipe="published").value < audit(recipe="published").value / 4


def test_a_pipeline_on_blanks_categories_and_truth_values(ward):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    frame = ward[["lactate"]].assign(unit=ward["unit"].astype("category"), old=ward["age"] > 65, bed=ward["bill"] % 3)
    steps = make_column_transformer((SimpleImputer(), ["lactate"]), (OneHotEncoder(), ["unit", "old", "bed"]))
    model = make_pipeline(steps, LogisticRegression()).fit(frame, ward["sepsis"])
    groups = ward["sex"][:150].mask(ward["age"] > 70)
    found = gesd(
        lambda rows: model.predict_proba(rows)[:, 1],
        frame[:150],
        groups=groups,
        reference=frame,
        categorical=["bed"],
        copies=2,
    )
    assert found.by_group.index.tolist() == ["female", "male", "(blank)"]
    assert found.value == pytest.approx(found.by_group["stability"].var(ddof=0))
    assert found.by_group["blank_share"].min() > 0


def test_a_group_of_five_is_warned_of_and_gets_no_interval():
    with pytest.warns(InputWarning, match="fewer than 30 cases in “Group B”"):
        assert np.isnan(audit(cases=CASES[:45]).by_group.loc["Group B", "gap_low"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cases": CASES[:40]}, "needs two or more"),
        ({"predict": lambda rows: np.full(len(rows), 0.3)}, "constant"),
        ({"predict": lambda rows: np.full(len(rows), np.nan)}, "finite probabilities"),
        ({"predict": lambda rows: rows["Debts"]}, "from 0 to 1"),
        ({"predict": lambda rows: np.ones((len(rows), 2))}, "event's column"),
        ({"reference": REFERENCE[["Debts"]]}, "reference lacks"),
        ({"reference": REFERENCE.assign(Debts="many")}, "one type in both"),
        ({"protected": ["Sex"]}, "protected names “Sex”"),
        ({"protected": FEATURES}, "nothing can be perturbed"),
        ({"cases": CASES.assign(Debts=np.inf)}, "infinite"),
        ({"recipe": "new"}, "recipe must be"),
        ({"copies": 10**6}, "takes up to"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        audit(**options)


def test_the_groups_own_column_is_protected_unasked():
    assert audit(protected=None).value == audit(protected=(), groups=CASES["Group"]).value == audit().value
    assert audit(protected=(), groups=CASES["Group"].to_numpy()).value != audit().value


def test_blanks_that_mark_the_group_leave_nothing_to_test():
    with pytest.warns(InputWarning, match="few like rows"):
        found = audit(cases=CASES.assign(Extra=np.repeat([1, np.nan], 40)), reference=REFERENCE.assign(Extra=1.0))
    assert np.isnan(found.p_value)


def test_predict_gets_the_types_of_the_reference():
    days = pd.Timestamp("2026-03-01", tz="Europe/Paris") + pd.to_timedelta(np.arange(300), "D")
    reference = REFERENCE.assign(Group=REFERENCE["Group"].astype("category").cat.add_categories("Unused"), Seen=days)
    reference["Born"] = pd.Series(days.date).astype("date32[pyarrow]")
    cases = CASES.astype({"Debts": object}).assign(Income=None, Seen=days[:80], Born=reference["Born"][:80])

    def predict(rows):
        assert rows.dtypes.equals(reference[cases.columns].dtypes)
        return planted_risks(rows.fillna({"Income": 0}))

    assert audit(predict, cases, reference=reference).value > 0


def test_one_explainers_gap_is_not_diluted_and_picking_it_raises_no_more_false_alarms():
    rng, groups, blanks = np.random.default_rng(0), np.arange(60) % 2, np.zeros(60, int)

    def fires(shift):
        shap, lime = rng.normal(shift * groups, 1), rng.normal(0, 4, 60)
        by_explainer = {"combined": (shap + lime) / 2, "SHAP": shap, "LIME": lime}
        return strongest_disparity(by_explainer, groups, blanks).p_value <= 0.05

    assert np.mean([fires(0) for _ in range(300)]) < 0.08
    assert np.mean([fires(1) for _ in range(50)]) > 0.8
