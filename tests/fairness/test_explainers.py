from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from engine.fairness import COMBINED, PerturbationDesign, Perturbations, Predictor, explanations, stability
from engine.fairness._explainers import lime_weights, shapley_values

FEATURES = ["lactate", "age", "unit", "sex"]


def bare(predict, features):
    return Predictor(np.asarray, np.arange(features), predict)


def risk(rows):
    return expit(rows["lactate"].fillna(1) * (1 + (rows["unit"] == "intensive")) / 2 + rows["age"] / 40 - 3)


@given(st.permutations(range(3)), st.permutations(range(3)))
def test_the_worked_shapley_values_whatever_the_orderings(first, second):
    model = bare(lambda x: x[:, 0] * x[:, 1] + 2 * x[:, 2], 3)
    query, background = np.array([[2.0, 3, 1]]), np.array([[0.0, 0, 0], [1, 1, 1]])
    values = shapley_values(model, query, model(query), background, np.array([first, second]))
    assert values[0] == pytest.approx([2.5, 3, 1])


@given(st.integers(0, 1000), st.integers(1, 6))
def test_shapley_values_add_up_with_blanks_and_ties(seed, features):
    rng = np.random.default_rng(seed)
    queries, background = rng.choice([0, 1, 2.5, np.nan], (2, 5, features))
    model = bare(lambda x: np.sin(np.nan_to_num(x, nan=-1) @ np.arange(1, features + 1)), features)
    values = shapley_values(model, queries, model(queries), background, rng.random(background.shape).argsort(axis=1))
    assert values.sum(axis=1) == pytest.approx(model(queries) - model(background).mean())


def test_the_worked_lime_solve():
    weights = lime_weights(
        np.array([[1, 1]]), np.array([0.9]), np.array([[1, 0], [0, 1], [0, 0]]), np.array([0.7, 0.4, 0.2])
    )
    assert weights[0] == pytest.approx([0.195341, 0.078136], abs=1e-6)


def test_given_limes_own_neighbourhood_the_weights_are_limes():
    from lime.lime_tabular import LimeTabularExplainer

    data, seen = np.random.default_rng(0).standard_normal((300, 5)), []

    def predict(rows):
        seen.append((rows, expit(rows[:, 0] * rows[:, 1] + rows[:, 2])))
        return seen[-1][1]

    explainer = LimeTabularExplainer(data, mode="regression", feature_selection="none", random_state=0)
    theirs = dict(explainer.explain_instance(data[0], predict).local_exp[1])
    bins, risks = explainer.discretizer.discretize(seen[0][0]), seen[0][1]
    ours = lime_weights(bins[:1], risks[:1], bins[1:], risks[1:])[0]
    assert ours == pytest.approx([theirs[feature] for feature in range(5)], abs=1e-5)


def test_the_packages_agree_with_the_batched_path_on_blanks_and_categories(ward):
    cases = ward[FEATURES].iloc[[0, ward["lactate"].isna().argmax()]]
    perturbations, state = (
        Perturbations.of(cases, ward[FEATURES], PerturbationDesign(copies=2)),
        np.random.get_state()[1].copy(),  # noqa: NPY002
    )
    ours, theirs = (
        explanations(perturbations, Predictor.of_function(risk, perturbations.coding), way)
        for way in ("batched", "libraries")
    )
    errors = np.abs(ours - theirs).sum(axis=(1, 2, 3)) / np.abs(theirs).sum(axis=(1, 2, 3))
    assert errors[0] < 0.03
    assert errors[1] < 0.15  # lime draws a neighbourhood of its own
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_the_worked_stabilities():
    values = np.array([[[(0.2, -0.1), (0.1, -0.1), (0.2, 0.3)]], [[(0.6, -0.3), (0.2, -0.3), (0.2, 0.9)]]])
    found = [
        stability(values * factor, normalised=way).by_explainer[COMBINED][0]
        for factor in (1, 0.01)
        for way in (False, True)
    ]
    assert found == pytest.approx([0.65, 0.555652, 0.993803, 0.555652], abs=1e-6)


@pytest.mark.parametrize("explainers", ["batched", "libraries"])
def test_without_perturbation_every_row_is_perfectly_stable(ward, explainers):
    perturbations = Perturbations.of(
        ward[FEATURES][:2], ward[FEATURES], PerturbationDesign(copies=1, noise=0, masking=0)
    )
    found = stability(
        explanations(perturbations, Predictor.of_function(risk, perturbations.coding), explainers), normalised=True
    )
    assert found.by_explainer[COMBINED] == pytest.approx(1, abs=1e-9)


def test_copies_are_possible_rows_and_the_published_ones_need_not_be(ward):
    frame = ward[FEATURES].assign(
        smoker=ward["age"] % 2, admitted=pd.Timestamp("2026-01-01") + pd.to_timedelta(ward["bill"], "D")
    )
    perturbations = Perturbations.of(frame[:200], frame, PerturbationDesign(), protected=["sex"])
    copies, own = perturbations.coding.decoded(perturbations.queries[:, 1]), frame[:200]
    pd.testing.assert_frame_equal(perturbations.coding.decoded(perturbations.queries[:, 0]), own, check_dtype=False)
    assert copies["sex"].equals(own["sex"])
    assert copies["lactate"].isna().equals(own["lactate"].isna())
    assert copies["age"].between(18, 94).all()
    assert set(copies["smoker"]) == {0, 1}
    assert 0.05 < (copies["unit"] != own["unit"]).mean() < 0.2
    published = Perturbations.of(own, frame, replace(PerturbationDesign(), form="published"))
    assert published.coding.decoded(published.queries[:, 1])["smoker"].nunique() > 100


def test_noise_does_not_move_a_mostly_zero_count_out_of_its_bin():
    counts = pd.DataFrame({"count": [0] * 90 + [1] * 7 + [2] * 3})
    perturbations = Perturbations.of(counts[:90], counts, PerturbationDesign(masking=0))
    assert len(np.unique(perturbations.bins(perturbations.queries.reshape(-1, 1)))) == 1
