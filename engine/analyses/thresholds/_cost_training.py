"""Does training with the costs beat training without them and moving the threshold? By cross-validated cost."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analyses.thresholds._analysis import Analysis, Fitted, Progress, fit_score, with_fitting_roles
from engine.analyses.thresholds._config import (
    EMPHASIS_NAMES,
    CostAware,
    CostSettings,
    Emphasis,
    Learner,
    Role,
    lacks_a_cost,
)
from engine.analyses.thresholds._operating_point import choose_operating_point, operating_point_of
from engine.analyses.thresholds._rows import Rows, highest
from engine.analyses.thresholds._scoring import Sample
from engine.costs import DecisionOutcomes, PerCaseCosts, cost_ratio
from engine.errors import InputError
from engine.intervals import Estimate
from engine.models import FOLDS, Model, folds
from engine.outcomes import CaseWeights
from engine.wording import quoted

PLAIN = "No costs in training"
TWICE = "Class weights, then the formula's threshold (a mistake)"
NEARBY = (0.5, 2)  # the cost of a miss is also tried at these multiples
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Contender:
    name: str
    learner: Learner | None  # None for the mistake
    cost: float  # per case, over all held-out rows
    by_fold: list[float]
    saving: Estimate  # over training with no costs
    nearby: list[float]


def compare_training(
    analysis: Analysis, learner: Learner, settings: CostSettings, progress: Progress = lambda _: None
) -> list[Contender]:
    """Cross-validate each way of training with the costs against moving the threshold.

    All share the folds. Weighting, resampling, calibration and the choice of the cut stay inside each fold.
    """
    settings = CostSettings(settings.costs, cost_columns=settings.cost_columns)
    frame, config = analysis.table.frame, analysis.config
    rows = analysis.rows.at(analysis.roles != Role.TEST)
    rows = rows.without(lacks_a_cost(frame, settings.cost_columns)[rows.positions], "without a cost")
    frame, learners = frame.iloc[rows.positions], _learners(learner, settings)
    tallies: dict[str, list[list[DecisionOutcomes]]] = {name: [] for name in [*learners, TWICE]}
    for fold, held in enumerate(folds(rows.units, rows.events, (config.random_state, FOLDS))):
        roles = with_fitting_roles(rows, np.where(held, Role.TEST, Role.CHOOSE), config)
        for done, (name, candidate) in enumerate(learners.items(), 1):
            fitted = fit_score(candidate, frame, rows, roles, config, fold_count=_INNER_FOLDS)
            chosen_on, judged_on = (_sample(analysis, rows, fitted, roles == role) for role in (Role.CHOOSE, Role.TEST))
            tallies[name].append([_held_out(chosen_on, judged_on, settings, factor) for factor in (1, *NEARBY)])
            if candidate.cost_aware and candidate.cost_aware.emphasis == "class_weights":
                tallies[TWICE].append(_counted_twice(fitted, judged_on, tallies[name][-1]))
            progress((fold + done / len(learners)) / FOLDS)
    pooled = {name: [_pooled(parts) for parts in zip(*by_fold, strict=True)] for name, by_fold in tallies.items()}
    return [
        Contender(
            name,
            learners.get(name),
            tally.cost.value,
            [fold[0].cost.value for fold in tallies[name]],
            tally.saving_over(pooled[PLAIN][0]),
            [other.cost.value for other in nearby],
        )
        for name, (tally, *nearby) in pooled.items()
    ]


def _learners(learner: Learner, settings: CostSettings) -> dict[str, Learner]:
    if not settings.cost_columns and cost_ratio(settings.costs) is None:
        raise InputError(f"With these costs one action is always best, so {quoted(learner.name)} has nothing to learn.")
    emphases: list[Emphasis] = ["class_weights", "resampling"]
    emphases += ["row_weights"] if settings.cost_columns else []
    emphases += ["smooth_cost"] if learner.kind != "boosting" else []
    return {PLAIN: Learner(learner.kind)} | {
        EMPHASIS_NAMES[emphasis].capitalize(): Learner(
            learner.kind, CostAware(emphasis, settings.costs, settings.cost_columns)
        )
        for emphasis in emphases
    }


def _sample(analysis: Analysis, rows: Rows, fitted: Fitted, keep: np.ndarray) -> Sample:
    return Sample.of(fitted.scorer, analysis.table.frame, rows.at(keep), fitted.scores[keep], fitted.scores[keep])


def _held_out(chosen_on: Sample, judged_on: Sample, settings: CostSettings, factor: float) -> DecisionOutcomes:
    rule = choose_operating_point(chosen_on, settings).with_misses_times(factor).rule
    judged = operating_point_of(judged_on, settings, rule)
    return replace(judged, case_costs=judged.case_costs.with_misses_times(factor)).tally


def _counted_twice(fitted: Fitted, judged_on: Sample, tallies: list[DecisionOutcomes]) -> list[DecisionOutcomes]:
    """The weighted model's own output, uncorrected, taken for a risk."""
    model = fitted.scorer.source
    assert isinstance(model, Model)
    margins = replace(model, offset=0).margins(judged_on.table.iloc[judged_on.rows.positions])
    inflated = expit(highest(margins, judged_on.case_of_row))
    return [tally.of(tally.case_costs.gain(inflated) >= 0) for tally in tallies]


def _pooled(tallies: tuple[DecisionOutcomes, ...]) -> DecisionOutcomes:
    weights = None
    if any(tally.weights for tally in tallies):  # each fold has weighed its own cases
        by_fold = [tally.weights or CaseWeights(np.ones(len(tally.events))) for tally in tallies]
        weights = CaseWeights(np.concatenate([fold.values[fold.is_known] for fold in by_fold]))
        tallies = tuple(tally.at(fold.is_known) for tally, fold in zip(tallies, by_fold, strict=True))
    case_costs = pd.concat([pd.DataFrame(vars(tally.case_costs), index=range(len(tally.events))) for tally in tallies])
    return DecisionOutcomes(
        np.concatenate([tally.events for tally in tallies]),
        np.concatenate([tally.actions for tally in tallies]),
        PerCaseCosts(**{name: case_costs[name].to_numpy() for name in case_costs}),
        ids=None if all(tally.ids is None for tally in tallies) else _pooled_ids(tallies),
        weights=weights,
    )


def _pooled_ids(tallies: tuple[DecisionOutcomes, ...]) -> np.ndarray:
    """Number the folds' ids on from each other, since no person is in two folds."""
    parts: list[np.ndarray] = []
    for tally in tallies:
        own = np.arange(len(tally.events)) if tally.ids is None else tally.ids
        parts.append(own + (parts[-1].max() + 1 if parts else 0))
    return np.concatenate(parts)
