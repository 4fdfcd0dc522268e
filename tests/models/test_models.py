import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from engine.errors import InputError
from engine.models import (
    MODEL_NAMES,
    Encoder,
    Layers,
    Model,
    Sigmoid,
    _training,
    calibrate,
    encoded,
    fit,
    folds,
    leak_signs,
    lots,
    with_class_mix,
)
from engine.models._training import smooth_cost
from tests.cases import FEATURES


def test_the_worked_calibrations():
    scores, events = np.array([0.9, 0.7, 0.4, 0.4, 0.2, 0.1]), np.array([1, 0, 1, 0, 0, 0], bool)
    steps = calibrate("isotonic", scores, events, are_probabilities=True)
    assert steps(np.array([0, 0.1, 0.2, 0.4, 0.7, 0.9, 1])) == pytest.approx([0, 0, 0, 1 / 3, 1 / 3, 1, 1])
    assert Sigmoid(1 / 2, 0, edge=1e-6)(np.array([0.9])) == pytest.approx(0.75)
    corrected = with_class_mix(np.array([[0.5, 0.5], [0.9, 0.1]]), np.array([0.5, 0.5]), np.array([0.9, 0.1]))
    assert corrected[:, 1] == pytest.approx([0.1, 1 / 82])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 8)), min_size=2, max_size=40))
def test_isotonic_is_scikit_learns_and_no_calibration_reverses_the_order(rows):
    events, scores = np.array([row[0] for row in rows]), np.array([row[1] / 8 for row in rows])
    grid = np.linspace(0, 1, 33)
    theirs = IsotonicRegression(out_of_bounds="clip").fit(scores, events).predict(grid)
    assert calibrate("isotonic", scores, events, are_probabilities=True)(grid) == pytest.approx(theirs)
    for method in ("platt", "temperature"):
        risks = calibrate(method, scores, events, are_probabilities=True)(grid)
        assert (np.diff([0, *risks, 1]) >= 0).all()


@pytest.mark.parametrize(("method", "shift", "scale"), [("platt", 2, 1e6), ("platt", -1, 0.3), ("temperature", 0, 4)])
def test_calibration_recovers_distorted_log_odds(method, shift, scale):
    rng = np.random.default_rng(0)
    truth = rng.normal(-1, 1.5, 20_000)
    margins = (truth + shift) * scale
    calibrator = calibrate(method, margins, rng.random(len(truth)) < expit(truth), are_probabilities=False)
    assert np.abs(calibrator(margins) - expit(truth)).max() < 0.02


def test_platt_stays_finite_when_the_classes_separate():
    risks = calibrate("platt", np.arange(10.0), np.arange(10) > 4, are_probabilities=False)(np.arange(10.0))
    assert 0.01 < risks[0] < 0.1 < 0.9 < risks[-1] < 0.99


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1, max_size=80), st.integers(0, 9))
def test_folds_cover_every_row_once_and_keep_a_unit_together(rows, seed):
    units, labels = map(np.array, zip(*rows, strict=True))
    held = np.array(list(folds(units, labels, (seed,))))
    assert (held.sum(axis=0) == 1).all()
    assert (pd.Series(held.argmax(axis=0)).groupby(units).nunique() == 1).all()


def test_a_share_of_the_lots_holds_that_share_of_the_events():
    events = np.arange(1000) < 40
    assert (lots(np.arange(1000), events, (0,))[events] < 0.25).sum() == 10


def test_blanks_dates_and_levels_typed_otherwise_are_encoded():
    days = pd.to_datetime(["2026-01-01", "2026-01-03", None] * 3)
    encoder = Encoder.learn(pd.DataFrame({"x": [1, 3, None] * 3, "day": days, "kind": ["Big one", "small", None] * 3}))
    new = pd.DataFrame({"x": [3, None], "day": days[[0, 2]], "kind": ["big  ONE", "other"]})
    assert encoder.encode(new).tolist() == [[1, 0, -1, 0, 1, 0, 0], [0, 1, 0, 1, 0, 0, 0]]
    assert encoder.unfamiliar(new) == {"kind": ["other"]}
    with pytest.raises(InputError, match="“x” must hold numbers"):
        encoder.encode(new.assign(x=["high", "low"]))


@pytest.mark.parametrize("kind", MODEL_NAMES)
def test_each_model_learns_and_scores_a_row_alike_in_any_batch(kind, ward):
    frame, events = ward[list(FEATURES)], (ward["sepsis"] == "yes").to_numpy()
    encoder, matrix = encoded(frame[:800])
    model, again = (Model(encoder, fit(kind, matrix, events[:800])) for _ in range(2))
    margins = model.margins(frame[800:])
    assert roc_auc_score(events[800:], margins) > roc_auc_score(events[800:], ward["risk"][800:]) - 0.06
    assert [again.margins(frame.iloc[[row]]).item() for row in range(800, 820)] == margins[:20].tolist()


def test_the_plain_arrays_give_scikit_learns_probabilities(ward):
    (_, matrix), events = encoded(ward[list(FEATURES)]), ward["sepsis"] == "yes"
    theirs = LogisticRegression().fit(matrix, events).predict_proba(matrix)[:, 1]
    assert fit("logistic", matrix, events.to_numpy()).margins(matrix) == pytest.approx(logit(theirs))


@pytest.mark.parametrize("shapes", [[(3, 1)], [(3, 4), (4, 1)]])
def test_the_smooth_costs_gradient_is_the_finite_difference(shapes):
    rng = np.random.default_rng(0)
    matrix, gains = rng.normal(size=(30, 3)), rng.normal(size=30)
    layers = Layers(tuple(rng.normal(size=s) for s in shapes), tuple(rng.normal(size=s[1]) for s in shapes))
    gradients = smooth_cost(layers, matrix, gains)[1]
    for array, slope in zip((*layers.weights, *layers.biases), (*gradients.weights, *gradients.biases), strict=True):

        def value(flat, array=array):
            array.flat = flat
            return smooth_cost(layers, matrix, gains)[0]

        assert approx_fprime(array.flatten(), value) == pytest.approx(slope.ravel(), abs=1e-6)


def test_impossible_training_is_refused(ward, monkeypatch):
    with pytest.raises(InputError, match="Weights must be"):
        fit("logistic", np.eye(2), np.array([0, 1]), weights=np.array([1, -1]))
    monkeypatch.setattr(_training, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="fewer features"):
        encoded(ward)


def test_leaks_are_pointed_out_and_honest_features_are_not(ward):
    events, rng = (ward["sepsis"] == "yes").to_numpy(), np.random.default_rng(0)
    leaks = {
        "antibiotic days": events * 6 + rng.poisson(1, len(ward)),
        "culture": np.where(events & (rng.random(len(ward)) < 0.5), "grown", None),
        "Length_of_stay": rng.poisson(5, len(ward)),
    }
    assert list(leak_signs(ward.drop(columns="sepsis").assign(**leaks), events)) == list(leaks)
