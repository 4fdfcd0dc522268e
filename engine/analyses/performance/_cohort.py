"""Who is in a validation: the flow from the file to the cases, their characteristics, and what is missing."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analyses.performance._plan import ValidationPlan
from engine.analyses.performance._score import ValidatedScore
from engine.analyses.thresholds import Role, Sample, usable_rows
from engine.errors import InputError
from engine.fairness import FEW, ShownGroups, withheld_cells
from engine.intervals import UNKNOWN, Estimate, repeating
from engine.tables import BLANK, MOST_UNBANDED, Keep, as_groups, is_ordered
from engine.validation import ScoredCases
from engine.wording import distinct_names

_MOST_LEVELS = 12
OTHER_LEVELS = "(others)"


@dataclass(frozen=True)
class Flow:
    rows: int  # in the file
    ineligible: list[tuple[str, int]]  # by the condition that they did not meet
    unusable: list[tuple[str, int]]  # by reason
    cases: int
    events: int
    others: int

    @classmethod
    def of(cls, score: ValidatedScore) -> "Flow":
        analysis, sample = score.analysis, score.sample
        table = analysis.table
        steps = zip(table.steps, table.removed, strict=True)
        ineligible = [(step.text, removed) for step, removed in steps if isinstance(step, Keep)]
        unusable = list(sample.rows.left_out.items())
        if score.is_trained_here:
            uses = {
                Role.TRAIN: "used for training",
                Role.CALIBRATE: "used for calibrating",
                Role.TEST: "kept for the test",
            }
            unusable += [(use, count) for role, use in uses.items() if (count := int((analysis.roles == role).sum()))]
        return cls(len(table.frame) + sum(table.removed), ineligible, unusable, len(sample), *sample.seen)

    @property
    def eligible(self) -> int:
        return self.rows - sum(count for _, count in self.ineligible)

    @property
    def usable(self) -> int:
        """The rows that the cases are made from."""
        return self.eligible - sum(count for _, count in self.unusable)

    @property
    def censored(self) -> int:
        return self.cases - self.events - self.others


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One column of the table, among all the cases and by outcome: its quartiles, or else the counts of its levels."""

    name: str
    unit: str
    quartiles: pd.DataFrame | None  # by quartile and outcome
    counts: pd.DataFrame | None  # by level and outcome; NaN where so few would show single people


def outcome_groups(sample: Sample) -> dict[str, np.ndarray]:
    groups = {"All": np.ones(len(sample), bool), "Event": sample.events, "No event": sample.is_known & ~sample.events}
    return groups if sample.is_known.all() else groups | {"Censored": ~sample.is_known}


def characteristics(score: ValidatedScore, plan: ValidationPlan) -> list[Characteristic]:
    """Describe the cases, unweighted, for Table 1."""
    sample, table, groups = score.sample, score.analysis.table, outcome_groups(score.sample)
    scores = [] if score.is_trained_here else [score.name]
    described = []
    for name, column in sample.columns([*plan.subgroups, *plan.described, *scores]).items():
        if is_ordered(column) and column.nunique() > MOST_UNBANDED:
            quartiles = {title: _quartiles(column[rows].dropna()) for title, rows in groups.items()}
            described.append(Characteristic(name, table.units.get(name, ""), pd.DataFrame(quartiles), None))
        else:
            described.append(Characteristic(name, "", None, _level_counts(column, sample)))
    return described


def _quartiles(values: pd.Series) -> list[object]:
    return values.quantile([0.25, 0.5, 0.75]).tolist() if len(values) >= ShownGroups.FEWEST_PEOPLE else [None] * 3


def _level_counts(column: pd.Series, sample: Sample) -> pd.DataFrame:
    levels = as_groups(column)
    sizes = people_by_outcome(levels, sample)["All"]
    is_rare = (sizes < ShownGroups.FEWEST_PEOPLE) | (sizes.rank(ascending=False, method="first") > _MOST_LEVELS)
    if (is_rare := (is_rare & (sizes.index != BLANK)).to_numpy()).any():
        places = np.where(is_rare, (~is_rare).sum(), np.cumsum(~is_rare) - 1)
        levels = pd.Categorical.from_codes(places[levels.codes], distinct_names([*sizes.index[~is_rare], OTHER_LEVELS]))
    counts = {title: levels[rows].value_counts() for title, rows in outcome_groups(sample).items()}
    is_hidden = hidden_counts(people_by_outcome(levels, sample))
    for title in is_hidden.columns[1:]:  # the row's total would give a single hidden cell away
        is_hidden[title] = is_hidden.iloc[:, 1:].any(axis=1)
    return pd.DataFrame(counts).set_axis(levels.categories).mask(is_hidden)


def people_by_outcome(levels: pd.Categorical, sample: Sample) -> pd.DataFrame:
    """Count the people, and not their rows, in each level and each of the `outcome_groups`."""
    ids, size = sample.ids, len(levels.categories)

    def people(rows: np.ndarray) -> np.ndarray:
        codes = levels.codes[rows]
        return np.bincount(codes if ids is None else np.unique(ids[rows] * size + codes) % size, minlength=size)

    return pd.DataFrame({title: people(rows) for title, rows in outcome_groups(sample).items()}, levels.categories)


def hidden_counts(people: pd.DataFrame) -> pd.DataFrame:
    """Mark the counts of 1 to 4 people, and those that would give them away by subtraction from a column's total."""
    return people.apply(lambda sizes: withheld_cells(sizes) & (sizes > 0))


@dataclass(frozen=True, eq=False)
class MissingData:
    rows: int  # of the cohort
    blanks: dict[str, int]  # by column
    with_score: Estimate  # the share with the event
    without_score: Estimate  # not known if too few lack it

    @classmethod
    def of(cls, score: ValidatedScore, plan: ValidationPlan) -> "MissingData":
        analysis = score.analysis
        frame, config = analysis.table.frame, analysis.config
        scores = [column.name for column in config.columns]
        names = dict.fromkeys([*config.outcome.columns, *scores, *config.features, *plan.subgroups, *plan.described])
        blanks, without = {name: int(frame[name].isna().sum()) for name in names}, UNKNOWN
        shows_the_risk = not (config.outcome.prevalence or score.sample.rows.one_decision)
        if score.name in scores and blanks[score.name] and shows_the_risk:
            rows = usable_rows(frame, config.outcome, config.ids)
            rows = rows.at(frame[score.name].isna().to_numpy()[rows.positions])
            with suppress(InputError):  # too few of them reach the horizon
                if len(rows) >= FEW:
                    cases = ScoredCases(rows.events, np.zeros(len(rows)), None, rows.weights, repeating(rows.units))
                    without = cases.observed
        return cls(len(frame), blanks, score.cases.observed, without)
