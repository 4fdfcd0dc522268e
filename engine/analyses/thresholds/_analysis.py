"""Splitting, training and calibrating, so that every row's score comes from a fit that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from engine.analyses.thresholds._config import (
    AnalysisConfig,
    CostAware,
    Learner,
    Role,
    ScoreColumn,
    case_costs_in,
    check_features,
    lacks_a_cost,
)
from engine.analyses.thresholds._rows import Rows, highest, usable_rows
from engine.analyses.thresholds._scoring import Sample, Scorer, column_scores
from engine.costs import cost_ratio
from engine.errors import InputError
from engine.models import (
    FOLDS,
    CalibrationMethod,
    Layers,
    Model,
    Sigmoid,
    calibrate,
    encoded,
    fit,
    folds,
    has_rows_to_spare,
    id_columns,
    lots,
    lower_smooth_cost,
    rarer_count,
)
from engine.tables import Table, as_labels, has_label
from engine.wording import counted, named, quoted

FEWEST_TO_TRAIN = 10
FEWEST_TO_CALIBRATE = 5
_TRAIN_SHARE = 0.5
_CALIBRATE_SHARE = 0.3
FEWEST_TO_TEST = 20  # of the rarer outcome; below that, test rows would tell nothing and be missed
MOST_SCORES = 12
Progress = Callable[[float], object]


@dataclass(frozen=True, eq=False)
class Fitted:
    """Scores and risks by row; a case's rows all hold the case's. They mean nothing on the training rows.

    They are NaN on a row that has another of the analysis's scores, but not this one.
    """

    scorer: Scorer
    scores: np.ndarray
    risks: np.ndarray | None


def with_fitting_roles(rows: Rows, roles: np.ndarray, config: AnalysisConfig) -> np.ndarray:
    """Set rows aside for training and calibrating, where there are enough. Otherwise those are cross-fitted."""
    roles = roles.copy()

    def set_aside(role: Role, share: float) -> None:
        free = np.flatnonzero(roles == Role.CHOOSE)
        known = free[rows.is_known[free]]
        if has_rows_to_spare(rows.units[known], rows.events[known]):
            roles[free[lots(rows.units[free], rows.events[free], (config.random_state, role)) < share]] = role

    if config.learners and not (roles == Role.TRAIN).any():
        set_aside(Role.TRAIN, _TRAIN_SHARE)
    if config.calibration != "none" and (config.learners or any(_method(config, c) for c in config.columns)):
        set_aside(Role.CALIBRATE, _CALIBRATE_SHARE)
    return roles


def _method(config: AnalysisConfig, source: ScoreColumn | Model) -> CalibrationMethod | None:
    if config.calibration != "auto":
        return None if config.calibration == "none" else config.calibration
    # The highest of a case's probabilities is not the probability of the case's event.
    is_reduced = config.ids is not None and config.ids.one_decision
    return None if Scorer("", source).states_these_risks and not is_reduced else "platt"


def fit_score(
    source: ScoreColumn | Learner,
    frame: pd.DataFrame,
    rows: Rows,
    roles: np.ndarray,
    config: AnalysisConfig,
    *,
    fold_count: int = FOLDS,
    on_fit: Callable[[], object] = lambda: None,
) -> Fitted:
    """Train and calibrate one score. `frame` holds just `rows`. Test rows are scored, and used for nothing."""
    if isinstance(source, ScoreColumn):
        scorer, raw = Scorer(source.name, source), column_scores(source, frame)
        if not (has := ~np.isnan(raw)).all():
            part = fit_score(source, frame[has], rows.at(has), roles[has], config)
            return Fitted(
                part.scorer, _spread(part.scores, has), None if part.risks is None else _spread(part.risks, has)
            )
    else:
        model, raw = _margins(source, frame, rows, roles, config, fold_count, on_fit)
        scorer = Scorer(source.name, model, Sigmoid(1, 0))
        if config.calibration == "none" and source.cost_aware and source.cost_aware.emphasis == "smooth_cost":
            config = replace(config, calibration="platt")  # no fixed factor turns this loss's output into a risk
    firsts, case_of_row = rows.cases()
    raw = highest(raw, case_of_row)
    scorer, risks = _calibrated(scorer, raw, rows.at(firsts), roles[firsts], config)
    return Fitted(scorer, scorer.scores(raw, risks)[case_of_row], None if risks is None else risks[case_of_row])


def _spread(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    spread = np.full(len(places), np.nan)
    spread[places] = values
    return spread


def _margins(
    learner: Learner,
    frame: pd.DataFrame,
    rows: Rows,
    roles: np.ndarray,
    config: AnalysisConfig,
    fold_count: int,
    on_fit: Callable[[], object],
) -> tuple[Model, np.ndarray]:
    def trained_on(places: np.ndarray) -> Model:
        weights = rows.weights.at(places).values if rows.weights else None
        known = rows.is_known[places]
        places, weights = places[known], None if weights is None else weights[known]
        model = train(learner, frame.iloc[places], rows.events[places], config, weights)
        on_fit()
        return model

    is_cross_fitted = not (roles == Role.TRAIN).any()
    pool = np.flatnonzero(roles != Role.TEST if is_cross_fitted else roles == Role.TRAIN)
    if (rarer := _rarer(rows.at(pool))) < FEWEST_TO_TRAIN:
        raise InputError(
            f"Training needs at least {FEWEST_TO_TRAIN} cases with the event and {FEWEST_TO_TRAIN} without, apart "
            f"from the test rows. The rarer outcome has {rarer}. Bring more rows, or a ready-made score."
        )
    model = trained_on(pool)
    margins = model.margins(frame)
    if is_cross_fitted:
        for held in folds(rows.units[pool], rows.events[pool], (config.random_state,), fold_count):
            margins[pool[held]] = trained_on(pool[~held]).margins(frame.iloc[pool[held]])
    return model, margins


def _rarer(rows: Rows) -> int:
    return rarer_count(rows.units[rows.is_known], rows.events[rows.is_known])


def _calibrated(
    scorer: Scorer, raw: np.ndarray, cases: Rows, roles: np.ndarray, config: AnalysisConfig
) -> tuple[Scorer, np.ndarray | None]:
    method = _method(config, scorer.source)
    is_cross_fitted = not (roles == Role.CALIBRATE).any()
    pool = np.flatnonzero(roles == (Role.CHOOSE if is_cross_fitted else Role.CALIBRATE))
    rarer = _rarer(cases.at(pool))
    if method is None or (rarer < FEWEST_TO_CALIBRATE and config.calibration == "auto"):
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
        weights = cases.weights.at(places).as_sample(raw[places]).values if cases.weights else None
        calibrator = calibrate(
            method, stated[places], cases.events[places], are_probabilities=scorer.states_risks, weights=weights
        )
        return replace(scorer, calibrator=calibrator)

    final = fitted_on(pool)
    risks = final.risks(raw)
    if is_cross_fitted and risks is not None:
        for held in folds(cases.units[pool], cases.events[pool], (config.random_state, Role.CALIBRATE)):
            risks[pool[held]] = fitted_on(pool[~held]).risks(raw[pool[held]])
    return final, risks


def train(
    learner: Learner,
    frame: pd.DataFrame,
    events: np.ndarray,
    config: AnalysisConfig,
    case_weights: np.ndarray | None = None,
) -> Model:
    """Train a classifier, with the costs if the learner asks for that.

    Cost weights and resampling multiply the odds by some k. The model's offset takes that out again.
    """
    encoder, matrix = encoded(frame[list(config.features)])
    aware, seed = learner.cost_aware, config.random_state
    if aware is None:
        return Model(encoder, fit(learner.kind, matrix, events, weights=case_weights, seed=seed))
    ratio = _ratio(aware, frame, events, case_weights)
    if aware.emphasis == "resampling":
        kept = _undersampled(events, ratio, seed)
        inflation = _odds(events[kept]) / _odds(events)
        weights = None if case_weights is None else case_weights[kept]
        return Model(
            encoder, fit(learner.kind, matrix[kept], events[kept], weights=weights, seed=seed), -np.log(inflation)
        )
    gains = case_costs_in(frame, aware.costs, aware.cost_columns).gain(events)
    weights = np.where(events, ratio, 1) if aware.emphasis == "class_weights" else np.where(events, gains, -gains)
    if case_weights is not None:
        weights, gains = weights * case_weights, gains * case_weights
    predictor = fit(learner.kind, matrix, events, weights=weights, seed=seed)
    if aware.emphasis == "smooth_cost" and isinstance(predictor, Layers):
        predictor = lower_smooth_cost(predictor, matrix, gains)
    return Model(encoder, predictor, -np.log(ratio))


def _ratio(aware: CostAware, frame: pd.DataFrame, events: np.ndarray, weights: np.ndarray | None) -> float:
    ratio = cost_ratio(case_costs_in(frame, aware.costs, aware.cost_columns).average(events, weights))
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


@dataclass(frozen=True, eq=False)
class Analysis:
    config: AnalysisConfig
    table: Table
    rows: Rows
    roles: np.ndarray
    fitted: dict[str, Fitted]  # by the score's name
    _samples: dict[tuple[str, Role | None], Sample] = field(default_factory=dict, repr=False)

    def score_name(self, wanted: str | None) -> str:
        return wanted if wanted in self.fitted else next(iter(self.fitted))

    def scorer(self, wanted: str | None) -> Scorer:
        return self.fitted[self.score_name(wanted)].scorer

    def sample(self, score: str | None = None, role: Role = Role.CHOOSE) -> Sample:
        return self._sample(self.score_name(score), role)

    def validation_sample(self, score: str | None = None) -> Sample:
        """Give all the cases of a ready-made score, which was fitted to none, or else a model's cases for choosing."""
        return self._sample(
            self.score_name(score), Role.CHOOSE if isinstance(self.scorer(score).source, Model) else None
        )

    def _sample(self, name: str, role: Role | None) -> Sample:
        if (name, role) not in self._samples:
            fitted, keep = self.fitted[name], np.ones(len(self.roles), bool) if role is None else self.roles == role
            rows = self.rows.at(keep).without(np.isnan(fitted.scores[keep]), f"without {quoted(name)}")
            keep &= ~np.isnan(fitted.scores)
            risks = None if fitted.risks is None else fitted.risks[keep]
            self._samples[name, role] = Sample.of(fitted.scorer, self.table.frame, rows, fitted.scores[keep], risks)
        return self._samples[name, role]

    def count(self, score: str | None, *roles: Role) -> int:
        """Count the cases in these roles that have a score."""
        has = ~np.isnan(self.fitted[self.score_name(score)].scores) & np.any([self.roles == role for role in roles], 0)
        return len(self.rows.at(has).cases()[0]) if self.rows.one_decision else int(has.sum())

    @cached_property
    def role_counts(self) -> dict[Role, int]:
        """The number of cases in each role that has any."""
        counts = np.bincount(self.roles[self.rows.cases()[0]] if self.rows.one_decision else self.roles)
        return {Role(role): int(number) for role, number in enumerate(counts) if number}


def analyse(table: Table, config: AnalysisConfig, progress: Progress = lambda _: None) -> Analysis:
    config = with_found_ids(config, id_columns(table))
    check_config(config)
    rows, roles = assign_roles(table.frame, config)
    roles = with_fitting_roles(rows, roles, config)
    frame = table.frame.iloc[rows.positions]
    done, fits = count(1), len(config.learners) * (1 if (roles == Role.TRAIN).any() else FOLDS + 1)
    sources: list[ScoreColumn | Learner] = [*config.columns, *config.learners]
    fitted = {
        source.name: fit_score(source, frame, rows, roles, config, on_fit=lambda: progress(next(done) / fits))
        for source in sources
    }
    return Analysis(config, table, rows, roles, fitted)


def with_found_ids(config: AnalysisConfig, found: list[str]) -> AnalysisConfig:
    """Add the table's ids to a configuration, so that none is learned from or has rows on both sides of a split."""
    settled = {*config.reserved_columns, *config.not_ids, *(column.name for column in config.columns)}
    return replace(config, other_ids=(*config.other_ids, *(name for name in found if name not in settled)))


def check_config(config: AnalysisConfig) -> None:
    names = config.score_names
    if not names:
        raise InputError("There is no score yet. Choose a column that holds one, or a model to train.")
    if len(names) > MOST_SCORES or len(set(names)) < len(names):
        raise InputError(f"Compare up to {MOST_SCORES} scores, each with a name of its own. These are {named(names)}.")
    if config.learners:
        check_features(config.features)
    outcome, predictors = config.outcome, (*config.features, *(column.name for column in config.columns))
    for name in (outcome.column, outcome.follow_up and outcome.follow_up.time):
        if name in predictors:
            raise InputError(f"{quoted(name)} is the outcome, so it cannot also predict it.")
    if ids := [name for name in config.features if name in (*config.other_ids, config.ids and config.ids.column)]:
        raise InputError(
            f"{named(ids)} tells cases apart, and a model that learns from an id only remembers them. Take it out of "
            "the features, or out of the ids if it is none."
        )


def assign_roles(frame: pd.DataFrame, config: AnalysisConfig) -> tuple[Rows, np.ndarray]:
    """Find the usable rows, and set the test rows aside.

    A row needs only one of the scores. Test rows are drawn first, so that choosing other scores leaves them the same.
    """
    rows, split = usable_rows(frame, config.outcome, config.ids).kept_together(frame, config.other_ids), config.split
    roles = np.full(len(frame), Role.CHOOSE, np.int8)
    if split.column:
        rows, roles = _own_roles(frame, rows, config, split.column)
    elif _rarer(rows) >= FEWEST_TO_TEST:
        drawn = lots(rows.units, rows.events, (config.random_state, Role.TEST))
        roles[rows.positions[drawn < split.test_share]] = Role.TEST
    lacking = {column.name: np.isnan(column_scores(column, frame)) for column in config.columns}
    for name, is_blank in lacking.items():
        if not (
            roles[rows.without(is_blank[rows.positions], f"without {quoted(name)}").positions] == Role.CHOOSE
        ).any():
            raise InputError(
                f"No row with {quoted(name)} is left to choose a threshold on. Keep fewer rows for the test."
            )
    if lacking and not config.learners:
        reason = "without any of the scores" if len(lacking) > 1 else f"without {named(lacking)}"
        rows = rows.without(np.all(list(lacking.values()), axis=0)[rows.positions], reason)
    for aware in filter(None, (learner.cost_aware for learner in config.learners)):
        rows = rows.without(lacks_a_cost(frame, aware.cost_columns)[rows.positions], "without a cost")
    if not (roles[rows.positions] == Role.CHOOSE).any():
        raise InputError("No row is left to choose a threshold on. Keep fewer rows for the test.")
    return rows, roles[rows.positions]


def _own_roles(frame: pd.DataFrame, rows: Rows, config: AnalysisConfig, column: str) -> tuple[Rows, np.ndarray]:
    roles = np.full(len(frame), -1, np.int8)
    for label, role in config.split.roles.items():
        roles[has_label(frame[column], [label])] = role
    rows = rows.without(roles[rows.positions] < 0, f"with no role in {quoted(column)}")
    parts = pd.Series(roles[rows.positions])
    is_divided = parts.groupby(rows.units).transform("nunique").to_numpy() > 1
    for name in (*([config.ids.column] if config.ids else []), *config.other_ids) if is_divided.any() else ():
        ids = pd.Series(as_labels(frame[name].iloc[rows.positions]))[is_divided]
        part_counts = parts[is_divided].groupby(ids, observed=True).nunique()
        if len(divided := part_counts.index[part_counts > 1]):
            raise InputError(
                f"{quoted(column)} puts the rows of {counted(len(divided), 'id')} of {quoted(name)} in different parts "
                f"({named(divided, most=3)}), so the test would not be fair. Give all rows of an id one part, or let "
                "Weighpoint split the rows."
            )
    if not (roles[rows.positions] == Role.CHOOSE).any():
        roles[roles == Role.TRAIN] = Role.CHOOSE
    elif not config.learners:
        rows = rows.without(roles[rows.positions] == Role.TRAIN, "marked for training")
    return rows, roles
