"""Signs that a respondent was not weighing the alternatives. They flag people, and never drop them."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from engine.choices._choices import Choices
from engine.choices._coding import level_names
from engine.choices._mixed_logit import MixedLogit, Population

REASONS = {
    "same_side": "nearly always the same position",
    "at_random": "no better than chance",
    "dominated": "chose dominated alternatives",
    "inconsistent": "answered repeats otherwise",
    "too_fast": "too fast",
}

_LEVEL = 0.01
_SORTED = 0.9  # of all choices in one position, from which the rows must have been put in that order afterwards
_KEEPS_TO_A_SIDE = 0.95
_ODDS_AGAINST_OTHERS, _ODDS_AGAINST_ANY = 8, 2  # for chance, against tastes like the others' and against any tastes
_FEWEST_FAILURES = 3
_FAST = 0.3  # of the median respondent's time


def respondent_quality(choices: Choices, fit: MixedLogit) -> pd.DataFrame:
    people = choices.person_of_task
    counts = {"answers": np.bincount(people)} | _dominance(choices) | _repeats(choices)
    seconds = pd.Series(choices.seconds).groupby(people).median()
    same_side = _keeps_to_a_side(choices, fit)
    flags = pd.DataFrame(
        {
            "same_side": same_side,
            "at_random": _is_at_random(fit) & ~same_side,
            "dominated": _fails(counts["dominated_chosen"], counts["dominance_tests"]),
            "inconsistent": _fails(counts["repeats_changed"], counts["repeats"]),
            "too_fast": seconds < _FAST * seconds.dropna().median(),
        }
    )
    table = pd.DataFrame(counts).assign(median_seconds=seconds)
    return pd.concat([flags.any(axis=1).rename("flagged"), flags, table], axis=1).set_axis(choices.respondents)


def _fails(failures: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """Careful people slip too, so one failure is only counted."""
    return (failures >= _FEWEST_FAILURES) & (2 * failures >= tests)


def _keeps_to_a_side(choices: Choices, fit: MixedLogit) -> np.ndarray:
    people, sides = choices.person_of_task, pd.factorize(choices.alternatives)[0][choices.chosen_rows]
    by_side = pd.crosstab(people, sides).to_numpy()
    answers, most = by_side.sum(axis=1), by_side.max(axis=1)
    if len(answers) >= 5 and by_side.sum(axis=0).max() > _SORTED * len(choices):
        return np.zeros(len(answers), bool)
    chance = np.bincount(people, 1 / choices.sizes) / answers
    is_unlikely = bdtrc(most - 1, answers, chance) / chance <= _LEVEL
    # Someone whose tastes explain the run, as when the first alternative is always the car, is not flagged.
    elsewhere = (1 - _KEEPS_TO_A_SIDE) * chance / (1 - chance)
    by_habit = most * np.log(_KEEPS_TO_A_SIDE) + (answers - most) * np.log(elsewhere)
    return is_unlikely & (by_habit > fit.log_likelihoods)


def _is_at_random(fit: MixedLogit) -> np.ndarray:
    """Chance must also beat tastes of any kind, or a minority would be flagged for disagreeing."""
    population, chance = fit.population, fit.panel.chance
    sizes = np.sqrt(population.means[0] ** 2 + population.spreads**2)
    main = ~fit.prior.is_bend
    sizes[main] = np.sqrt(np.mean(sizes[main] ** 2))
    anyone = Population(np.ones(1), np.zeros_like(population.means), np.diag(sizes**2))
    any_tastes = MixedLogit.starting(fit.panel, fit.prior, anyone, fit.seed).with_people_fitted(6).log_likelihoods
    return (chance - fit.log_likelihoods > np.log(_ODDS_AGAINST_OTHERS)) & (
        chance - any_tastes > np.log(_ODDS_AGAINST_ANY)
    )


def _dominance(choices: Choices) -> dict[str, np.ndarray]:
    """Count the tasks in which the chosen alternative beats, or is beaten by, another on every declared direction."""
    chosen, rejected = choices.duels.T
    is_no_worse, is_no_better = np.ones((2, len(chosen)), bool)
    for name, column in choices.options.items():
        if (way := choices.directions.get(name)) is None:
            gaps = np.where(np.equal(*pd.factorize(column)[0][choices.duels.T]), 0, np.nan)
        elif isinstance(way, str):
            gaps = np.subtract(*column.to_numpy(float, na_value=np.nan)[choices.duels.T]) * (
                1 if way == "higher" else -1
            )
        else:
            levels = level_names(column)
            merits = pd.Series(levels).map({level: -place for place, level in enumerate(way)}).fillna(-len(way))
            gaps = np.subtract(*merits.to_numpy()[choices.duels.T])
            gaps[(gaps == 0) & (levels[chosen] != levels[rejected])] = np.nan
        is_no_worse &= gaps >= 0
        is_no_better &= gaps <= 0

    def tasks_with(marks: np.ndarray) -> np.ndarray:
        tasks = np.unique(choices.task_of_row[chosen[marks]])
        return np.bincount(choices.person_of_task[tasks], minlength=len(choices.respondents))

    return {
        "dominance_tests": tasks_with(is_no_worse != is_no_better),
        "dominated_chosen": tasks_with(is_no_better & ~is_no_worse),
    }


def _repeats(choices: Choices) -> dict[str, np.ndarray]:
    """Count the tasks that show a person the alternatives of an earlier one, in any order."""
    rows = pd.util.hash_pandas_object(choices.options, index=False).to_numpy()
    starts = np.cumsum(choices.sizes) - choices.sizes
    tasks = pd.DataFrame({"person": choices.person_of_task, "shown": np.add.reduceat(rows, starts)})
    is_repeat = tasks.duplicated().to_numpy()
    picks = pd.Series(rows[choices.chosen_rows])
    is_changed = (picks != picks.groupby([tasks["person"], tasks["shown"]]).transform("first")).to_numpy()
    return {
        name: np.bincount(choices.person_of_task[marks], minlength=len(choices.respondents))
        for name, marks in {"repeats": is_repeat, "repeats_changed": is_changed}.items()
    }
