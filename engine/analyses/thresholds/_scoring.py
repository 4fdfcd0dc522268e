"""From a table's columns to scores and risks, and the scored cases that every count and plot is made from."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine.analyses.thresholds._config import Practice, ScoreColumn
from engine.analyses.thresholds._rows import Rows, highest
from engine.costs import DecisionRule, GroupThresholds, ThresholdSweep
from engine.errors import InputError
from engine.intervals import Estimate, repeating, wilson
from engine.models import Calibrator, Model
from engine.outcomes import CaseWeights
from engine.tables import as_numbers
from engine.wording import quoted

TOPS = {"probability": 1, "percent": 100}


def column_scores(column: ScoreColumn, frame: pd.DataFrame) -> np.ndarray:
    """Read a column of scores, negated if they fall with the risk, which unlike 1 - x loses no digit.

    NaN for a blank.
    """
    values = as_numbers(frame[column.name], purpose="a score")
    top = TOPS.get(column.scale)
    if top and (is_outside := (values < 0) | (values > top)).any():
        row = int(is_outside.argmax())
        raise InputError(
            f"{quoted(column.name)} is read as {'probabilities' if top == 1 else 'percentages'}, from 0 to {top}, but "
            f"row {frame.index[row]} holds {values[row]:g}. Correct such cells, or choose another kind of score."
        )
    return values if column.rises else -values


@dataclass(frozen=True, eq=False)
class Scorer:
    """A column is cut in its own units, and its calibration only says what the cut means. A model is cut by risk."""

    name: str
    source: ScoreColumn | Model
    calibrator: Calibrator | None = None

    @property
    def columns(self) -> list[str]:
        return self.source.columns if isinstance(self.source, Model) else [self.source.name]

    @property
    def states_risks(self) -> bool:
        return isinstance(self.source, ScoreColumn) and self.source.scale in TOPS

    @property
    def states_these_risks(self) -> bool:
        """Whether the column holds probabilities of this outcome, and not of one with another horizon."""
        return self.states_risks and isinstance(self.source, ScoreColumn) and self.source.horizon is None

    @property
    def rises(self) -> bool:
        """Whether the score, as the user knows it, rises with the risk."""
        return isinstance(self.source, Model) or self.source.rises

    @property
    def has_risks(self) -> bool:
        return self.states_these_risks or self.calibrator is not None

    @property
    def is_risk(self) -> bool:
        """The score as the user knows it is the risk itself."""
        return isinstance(self.source, Model) or (self.states_these_risks and self.source.rises and not self.calibrator)

    def raw(self, frame: pd.DataFrame) -> np.ndarray:
        return self.source.margins(frame) if isinstance(self.source, Model) else column_scores(self.source, frame)

    def stated(self, raw: np.ndarray) -> np.ndarray:
        """What the calibrator takes: the probability that a column states, or else the raw score."""
        if isinstance(self.source, Model) or not (top := TOPS.get(self.source.scale)):
            return raw
        if self.source.rises and top == 1:
            return raw
        return np.round(raw / top + (not self.source.rises), 14)  # so that 1 - 0.8 is 0.2

    def risks(self, raw: np.ndarray) -> np.ndarray | None:
        if self.calibrator is None:
            return self.stated(raw) if self.states_these_risks else None
        return np.round(self.calibrator(self.stated(raw)), 14)

    def scores(self, raw: np.ndarray, risks: np.ndarray | None) -> np.ndarray:
        return risks if isinstance(self.source, Model) and risks is not None else raw

    def risks_at(self, scores: np.ndarray) -> np.ndarray | None:
        return scores if isinstance(self.source, Model) else self.risks(scores)

    def risk_at(self, threshold: float) -> float | None:
        risks = self.risks_at(np.array([threshold])) if math.isfinite(threshold) else None
        return None if risks is None else float(np.clip(risks[0], 0, 1))

    def threshold_for(self, risk: float, falling_scores: np.ndarray) -> float:
        """The threshold that flags from this risk upwards. For a calibrated column, one of `falling_scores`."""
        if isinstance(self.source, Model) or math.isinf(risk):
            return risk
        if self.calibrator is None:
            top = TOPS[self.source.scale]
            return risk if self.source.rises and top == 1 else round((risk - (not self.source.rises)) * top, 12)
        risks = self.risks(falling_scores)
        reached = 0 if risks is None else int((risks >= round(risk, 14)).sum())
        return float(falling_scores[reached - 1]) if reached else math.inf

    def as_written(self, scores: np.ndarray) -> np.ndarray:
        """Scores as the table has them, or the other way about."""
        return scores if self.rises else -scores + 0.0


@dataclass(frozen=True, eq=False)
class Sample:
    scorer: Scorer
    table: pd.DataFrame
    rows: Rows
    firsts: np.ndarray  # each case's first place in `rows`
    case_of_row: np.ndarray
    scores: np.ndarray
    risks: np.ndarray | None  # those that the scores stand for, and that decisions go by
    held_out_risks: np.ndarray | None  # from a calibration that never saw the case, to judge the risks by

    @classmethod
    def of(
        cls, scorer: Scorer, table: pd.DataFrame, rows: Rows, scores: np.ndarray, risks: np.ndarray | None
    ) -> "Sample":
        """Make the cases from scores and risks by row."""
        firsts, case_of_row = rows.cases()
        scores, held_out = scores[firsts], None if risks is None else risks[firsts]
        return cls(scorer, table, rows, firsts, case_of_row, scores, scorer.risks_at(scores), held_out)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def positions(self) -> np.ndarray:
        """The position of each case's first row in the table."""
        return self.rows.positions[self.firsts]

    @cached_property
    def events(self) -> np.ndarray:
        return self.rows.events[self.firsts]

    @cached_property
    def weights(self) -> CaseWeights | None:
        """The weights, with censoring estimated among these cases and by this score. None if all are equal."""
        weights = self.rows.weights
        return None if weights is None or weights.are_equal else weights.at(self.firsts).as_sample(self.scores)

    @cached_property
    def is_known(self) -> np.ndarray:
        return self.rows.is_known[self.firsts]

    @cached_property
    def seen(self) -> tuple[int, int]:
        """The numbers of cases known to have had the event and not to, whatever they weigh."""
        return int(self.events.sum()), int(self.is_known.sum() - self.events.sum())

    @cached_property
    def sweep(self) -> ThresholdSweep:
        return ThresholdSweep.of(self.events, self.scores, self.weights)

    @cached_property
    def cut_of_case(self) -> np.ndarray:
        """The first cut that flags each case."""
        return self.sweep.cut_at(self.scores)

    @cached_property
    def final_scores(self) -> np.ndarray:
        """What the stored scorer gives these cases. Cross-fitted scores come from other fits, and differ a little."""
        if not isinstance(self.scorer.source, Model):
            return self.scores
        raw = highest(self.scorer.raw(self.table[self.scorer.columns].iloc[self.rows.positions]), self.case_of_row)
        return self.scorer.scores(raw, self.scorer.risks(raw))

    @property
    def prevalence(self) -> float:
        return self.sweep.events / len(self)

    @property
    def has_both_outcomes(self) -> bool:
        return all(self.seen)

    @cached_property
    def mean_risk(self) -> float:
        assert self.risks is not None
        return float(np.average(self.risks, weights=self.weights.sampling if self.weights else None))

    @cached_property
    def is_off_level(self) -> bool:
        """The average risk misses the prevalence's interval, by more than half as much again in the odds."""
        if self.risks is None or not self.has_both_outcomes:
            return False
        stated = self.mean_risk
        rate = self.weights.share(self.events).estimate if self.weights else wilson(self.sweep.events, len(self))
        is_too_high = stated * (1 - rate.high) > 1.5 * rate.high * (1 - stated)
        return is_too_high or 1.5 * stated * (1 - rate.low) < rate.low * (1 - stated)

    @cached_property
    def ids(self) -> np.ndarray | None:
        """Each case's numbered id, or None if no person has several cases."""
        return repeating(self.rows.units[self.firsts])

    @cached_property
    def auc(self) -> Estimate:
        return self.sweep.auc_of(self.events, self.scores, self.weights, self.ids)

    def columns(self, names: list[str]) -> pd.DataFrame:
        """Take these columns from each case's first row."""
        return self.table[list(dict.fromkeys(names))].iloc[self.positions]

    def group_codes(self, by_group: GroupThresholds) -> np.ndarray:
        return by_group.codes(self.columns([own.column for own in by_group.columns]))

    def groups_for(self, rule: DecisionRule) -> np.ndarray | None:
        """What a rule needs to know of each case's group."""
        return self.group_codes(rule.by_group) if rule.by_group else None

    def without(self, drop: np.ndarray, reason: str) -> "Sample":
        """Leave out the cases that `drop` marks, and note the reason."""
        if not drop.any():
            return self
        rows = self.rows.without(drop[self.case_of_row], reason)
        firsts, case_of_row = rows.cases()
        risks, held_out = (None if each is None else each[~drop] for each in (self.risks, self.held_out_risks))
        return Sample(self.scorer, self.table, rows, firsts, case_of_row, self.scores[~drop], risks, held_out)

    def shows(self, practice: Practice) -> bool:
        """A new table may lack the column, or code it differently."""
        if practice.column not in self.table:
            return False
        if practice.threshold is None:
            return bool(practice.flags(self.table[practice.column]).any())
        return bool(self.table[practice.column].iloc[self.rows.positions].notna().any())

    def flagged_by(self, practice: Practice) -> tuple[np.ndarray, np.ndarray]:
        """Mark the cases that current practice flags, and those for which that is known.

        A column that holds only flags leaves the others blank.
        """
        column = self.table[practice.column].iloc[self.rows.positions]
        flagged, is_known = practice.flags(column), column.notna().to_numpy()
        if practice.blank_is_no_flag or (practice.labels and flagged[is_known].all()):
            is_known = np.ones(len(column), bool)
        return highest(flagged.astype(float), self.case_of_row) > 0, highest(
            is_known.astype(float), self.case_of_row
        ) > 0

    def is_reversed(self, practice: Practice) -> bool:
        """Whether those whom it flags clearly have the event less often than the others."""
        flagged, is_recorded = self.flagged_by(practice)
        sides = flagged & self.is_known, is_recorded & ~flagged & self.is_known
        own, others = (wilson(self.events[cases].sum(), cases.sum()) for cases in sides)
        return own.minus(others).high < 0


def shared_cases(one: Sample, other: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Find the cases that two samples of one analysis share, as places in each. Those in the first are in order."""
    keys = [
        (sample.rows.units if sample.rows.case_ids is None else sample.rows.case_ids)[sample.firsts]
        if sample.rows.one_decision
        else sample.positions
        for sample in (one, other)
    ]
    theirs = pd.Index(keys[1]).get_indexer(keys[0])
    return np.flatnonzero(theirs >= 0), theirs[theirs >= 0]
