"""Training and calibrating so that every row's score comes from a fit that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.costs._costs import worth_of_a_miss
from engine.errors import InputError
from engine.models._calibration import Calibration, Sigmoid, calibrate
from engine.models._model import Layers, Model
from engine.models._splitting import FOLDS, folds, has_rows_to_spare, lots, rarer_count
from engine.models._training import encoded, fit, lower_smooth_cost
from engine.policies._recipe import CostAware, Learner, Recipe, Role, ScoreColumn
from engine.policies._rows import Rows, highest
from engine.policies._scorers import Scorer, column_scores
from engine.policies._terms import prices_in

FEWEST_TO_TRAIN = 10
FEWEST_TO_CALIBRATE = 5
_TRAIN_SHARE = 0.5
_CALIBRATE_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Fitted:
    """Scores and risks by row; a case's rows all hold the case's. They mean nothing on the training rows."""

    scorer: Scorer
    scores: np.ndarray
    risks: np.ndarray | None


def with_fitting_roles(rows: Rows, roles: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Set rows aside for training and calibrating, where there are enough. Otherwise those are cross-fitted."""
    roles = roles.copy()

    def set_aside(role: Role, share: float) -> None:
        free = np.flatnonzero(roles == Role.CHOOSE)
        if has_rows_to_spare(rows.units[free], rows.events[free]):
            roles[free[lots(rows.units[free], rows.events[free], (recipe.random_state, role)) < share]] = role

    if recipe.learners and not (roles == Role.TRAIN).any():
        set_aside(Role.TRAIN, _TRAIN_SHARE)
    if recipe.calibration != "none" and (recipe.learners or any(_method(recipe, c) for c in recipe.columns)):
        set_aside(Role.CALIBRATE, _CALIBRATE_SHARE)
    return roles


def _method(recipe: Recipe, source: ScoreColumn | Model) -> Calibration | None:
    if recipe.calibration != "auto":
        return None if recipe.calibration == "none" else recipe.calibration
    # The highest of a case's probabilities is not the probability of the case's event.
    is_reduced = recipe.ids is not None and recipe.ids.one_decision
    return None if Scorer("", source).states_risks and not is_reduced else "platt"


def fit_score(
    source: ScoreColumn | Learner,
    frame: pd.DataFrame,
    rows: Rows,
    roles: np.ndarray,
    recipe: Recipe,
    *,
    fold_count: int = FOLDS,
    on_fit: Callable[[], object] = lambda: None,
) -> Fitted:
    """`frame` holds just `rows`. Test rows are scored, and used for nothing."""
    if isinstance(source, ScoreColumn):
        scorer, raw = Scorer(source.name, source), column_scores(source, frame)
    else:
        model, raw = _margins(source, frame, rows, roles, recipe, fold_count, on_fit)
        scorer = Scorer(source.name, model, Sigmoid(1, 0))
        if recipe.calibration == "none" and source.cost_aware and source.cost_aware.emphasis == "smooth_cost":
            recipe = replace(recipe, calibration="platt")  # no fixed factor turns this loss's output into a risk
    firsts, case_of_row = rows.cases()
    raw = highest(raw, case_of_row)
    scorer, risks = _calibrated(scorer, raw, rows.at(firsts), roles[firsts], recipe)
    return Fitted(scorer, scorer.scores(raw, risks)[case_of_row], None if risks is None else risks[case_of_row])


def _margins(
    learner: Learner,
    frame: pd.DataFrame,
    rows: Rows,
    roles: np.ndarray,
    recipe: Recipe,
    fold_count: int,
    on_fit: Callable[[], object],
) -> tuple[Model, np.ndarray]:
    def trained_on(places: np.ndarray) -> Model:
        model = train(learner, frame.iloc[places], rows.events[places], recipe)
        on_fit()
        return model

    is_cross_fitted = not (roles == Role.TRAIN).any()
    pool = np.flatnonzero(roles != Role.TEST if is_cross_fitted else roles == Role.TRAIN)
    if (rarer := rarer_count(rows.units[pool], rows.events[pool])) < FEWEST_TO_TRAIN:
        raise InputError(
            f"Training needs at least {FEWEST_TO_TRAIN} cases with the event and {FEWEST_TO_TRAIN} without, apart "
            f"from the test rows. The rarer outcome has {rarer}. Bring more rows, or a ready-made score."
        )
    model = trained_on(pool)
    margins = model.margins(frame)
    if is_cross_fitted:
        for held in folds(rows.units[pool], rows.events[pool], (recipe.random_state,), fold_count):
            margins[pool[held]] = trained_on(pool[~held]).margins(frame.iloc[pool[held]])
    return model, margins


def _calibrated(
    scorer: Scorer, raw: np.ndarray, cases: Rows, roles: np.ndarray, recipe: Recipe
) -> tuple[Scorer, np.ndarray | None]:
    method = _method(recipe, scorer.source)
    is_cross_fitted = not (roles == Role.CALIBRATE).any()
    pool = np.flatnonzero(roles == (Role.CHOOSE if is_cross_fitted else Role.CALIBRATE))
    rarer = rarer_count(cases.units[pool], cases.events[pool])
    if method is None or (rarer < FEWEST_TO_CALIBRATE and recipe.calibration == "auto"):
        return scorer, scorer.risks(raw)
    if rarer < FEWEST_TO_CALIBRATE:
        raise InputError(
            f"Calibrating needs at least {FEWEST_TO_CALIBRATE} cases with the event and {FEWEST_TO_CALIBRATE} "
            f"without. The rarer outcome has {rarer}. Bring more rows, or switch calibration off."
        )
    if method == "temperature" and isinstance(scorer.source, ScoreColumn) and scorer.source.scale == "points":
        raise InputError(
            f"Temperature needs probabilities or margins, and {quoted(scorer.name)} holds points. Use Platt."
        )
    stated = scorer.stated(raw)

    def fitted_on(places: np.ndarray) -> Scorer:
        calibrator = calibrate(method, stated[places], cases.events[places], are_probabilities=scorer.states_risks)
        return replace(scorer, calibrator=calibrator)

    final = fitted_on(pool)
    risks = final.risks(raw)
    if is_cross_fitted and risks is not None:
        for held in folds(cases.units[pool], cases.events[pool], (recipe.random_state, Role.CALIBRATE)):
            risks[pool[held]] = fitted_on(pool[~held]).risks(raw[pool[held]])
    return final, risks


def train(learner: Learner, frame: pd.DataFrame, events: np.ndarray, recipe: Recipe) -> Model:
    """Weights and resampling multiply the odds by some k. The model's offset takes that out again."""
    encoder, matrix = encoded(frame[list(recipe.features)])
    aware, seed = learner.cost_aware, recipe.random_state
    if aware is None:
        return Model(encoder, fit(learner.kind, matrix, events, seed=seed))
    if aware.emphasis == "resampling":
        kept = _undersampled(events, _ratio(aware, frame, events), seed)
        inflation = _odds(events[kept]) / _odds(events)
        return Model(encoder, fit(learner.kind, matrix[kept], events[kept], seed=seed), -np.log(inflation))
    ratio = _ratio(aware, frame, events)
    gains = prices_in(frame, aware.costs, aware.cost_columns).gain(events)
    weights = np.where(events, ratio, 1) if aware.emphasis == "class_weights" else np.where(events, gains, -gains)
    predictor = fit(learner.kind, matrix, events, weights=weights, seed=seed)
    if aware.emphasis == "smooth_cost" and isinstance(predictor, Layers):
        predictor = lower_smooth_cost(predictor, matrix, gains)
    return Model(encoder, predictor, -np.log(ratio))


def _ratio(aware: CostAware, frame: pd.DataFrame, events: np.ndarray) -> float:
    ratio = worth_of_a_miss(prices_in(frame, aware.costs, aware.cost_columns).average(events))
    if ratio is None:
        raise InputError("With these costs one action is always best, so there is nothing to train for.")
    return ratio


def _odds(events: np.ndarray) -> float:
    return float(events.sum() / (~events).sum())


def _undersampled(events: np.ndarray, ratio: float, seed: int) -> np.ndarray:
    """Thin the cheaper class by the ratio of the costs, but leave enough of it to learn from."""
    thinned = np.flatnonzero(~events if ratio > 1 else events)
    enough = min(len(thinned), len(events) - len(thinned), 200)
    kept = np.ones(len(events), bool)
    kept[
        np.random.default_rng(seed).permutation(thinned)[max(round(len(thinned) * min(ratio, 1 / ratio)), enough) :]
    ] = False
    return kept
