"""Decided cases, from a policy or from a log made elsewhere, and their rates by group."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.analyses.guesses import label_columns, likely_group, names_a_group, number_columns
from engine.analyses.thresholds import OperatingPoint, Outcome, Rows, ScoreColumn, Scorer, Words, read_labels
from engine.costs import Costs, DecisionOutcomes, PerCaseCosts, ThresholdSweep
from engine.errors import InputError
from engine.fairness import (
    GAP_MEASURES,
    PARITY_GAP,
    Gap,
    Grouping,
    GroupMeasure,
    GroupOutcomes,
    ShownGroups,
    claim,
    group_outcomes,
    holm,
)
from engine.intervals import UNKNOWN, ShownAsTable, repeating, with_ends
from engine.models import OutsideModel
from engine.outcomes import numbered_ids
from engine.tables import MOST_LABELS, NOT_SCORED, Table, check_units, matched, why_unusable, with_columns
from engine.wording import quoted, unused_name

_SAME_RISK = 1e-6
COMPARED = (GroupMeasure.FLAGGED, GroupMeasure.SENSITIVITY, GroupMeasure.FALSE_POSITIVE_RATE, GroupMeasure.PPV)


@dataclass(frozen=True)
class ModelFile:
    name: str
    blob: str
    columns: tuple[str, ...] = ()
    event_class: int | None = None  # by default the class named like the event
    event_label: str = ""


@dataclass(frozen=True)
class LogConfig:
    """Where a log's decisions are: in `flags`, whose "events" are the labels of a flag, or in a `score`.

    A model says where the score came from.
    """

    outcome: Outcome | None = None
    flags: Outcome | None = None
    score: ScoreColumn | None = None
    model: ModelFile | None = None
    demo_model: str | None = None
    id: str | None = None  # the column that one person's rows share

    @property
    def title(self) -> str:
        source = self.model.name if self.model else self.score.name if self.score else self.flags and self.flags.column
        source = "Synthetic model" if self.demo_model else source
        return f"{source}, against {self.outcome.column}" if self.outcome else str(source)


def scored_by(model: OutsideModel, table: Table, config: LogConfig) -> tuple[Table, LogConfig]:
    """The table gains a column of the model's risks, which are what the model is later checked against."""
    assert config.model
    model.check_spellings(table)
    event_class = config.model.event_class
    if event_class is None:
        event_class = model.event_class(config.outcome.events if config.outcome else ())
    name = unused_name("Model's risk", list(table.frame))
    frame = table.frame.assign(**{name: model.risks(table.frame, event_class)})
    events, is_known = read_labels(frame, config.outcome)
    if (
        config.model.event_class is None
        and is_known.any()
        and ThresholdSweep.of(events[is_known], frame[name].to_numpy()[is_known]).auc.high < 0.5
    ):
        raise InputError(model.question_of_class)
    file = replace(
        config.model, columns=tuple(model.columns), event_class=event_class, event_label=model.classes[event_class]
    )
    return replace(table, frame=frame, kinds=table.kinds | {name: "number"}), replace(
        config, score=ScoreColumn(name), model=file
    )


def scored_later(model: OutsideModel, table: Table, first: Table, config: LogConfig) -> Table:
    """Add the model's risks to a later table. A row unlike those of the `first` gets no risk, and the reason."""
    assert config.model
    assert config.model.event_class is not None
    assert config.score
    check_units(
        table.units, {name: first.units.get(theirs, "") for name, theirs in matched(model.columns, first.frame).items()}
    )
    model.check_spellings(table)
    reasons = why_unusable(*(with_columns(own.frame, model.columns) for own in (table, first)))
    risks, is_usable = np.full(len(reasons), np.nan), reasons == ""
    if is_usable.any():
        risks[is_usable] = model.risks(table.frame[is_usable], config.model.event_class)
    added = {config.score.name: risks} | ({} if is_usable.all() else {NOT_SCORED: reasons})
    return replace(
        table, frame=table.frame.assign(**added), kinds=table.kinds | {config.score.name: "number", NOT_SCORED: "text"}
    )


def check_unchanged(risks: np.ndarray, stored: pd.Series, file: ModelFile) -> None:
    if not np.allclose(risks, stored, rtol=0, atol=_SAME_RISK):
        raise InputError(
            f"{quoted(file.name)} no longer gives the risks that it gave when it was uploaded, probably because "
            "scikit-learn has changed. Earlier results still open. To audit it again, upload it afresh."
        )


@dataclass(frozen=True)
class GroupSpec:
    grouping: Grouping
    reference: str | None = None  # by default the largest group
    # A policy has its own threshold and costs. A log gets these.
    threshold: float | None = None
    cost_ratio: float = 1
    gap: str = PARITY_GAP  # the one that findings, remedies and the shortlist go by


def offered_groups(table: Table, *labels: Outcome | None) -> list[str]:
    """The columns that could make groups, without those that hold outcomes or decisions."""
    taken = [each.column for each in labels if each]
    most = min(
        Grouping.MOST_GROUPS, max(MOST_LABELS, len(table.frame) // 2)
    )  # a value for each row is an id or free text
    return [
        name
        for name, kind in table.kinds.items()
        if name not in taken and (kind in ("number", "date") or table.frame[name].nunique() <= most)
    ]


def first_group(table: Table, columns: list[str]) -> str:
    """Guess the column to make groups from. One with very many labels comes last."""
    few = set(label_columns(table))
    return likely_group(table, [name for name in columns if name in few or table.kinds[name] == "number"] or columns)


def group_spec_for(subject: str, table: Table, offered: list[str], group_specs: dict[str, GroupSpec]) -> GroupSpec:
    """Find a subject's groups: its own, or else the last used that this table has, or else a guess."""
    if subject in group_specs:
        return group_specs[subject]
    for group_spec in reversed(group_specs.values()):
        columns, cuts = group_spec.grouping.columns, group_spec.grouping.cuts
        if columns and set(columns) <= set(offered) and set(cuts) <= set(number_columns(table)):
            return GroupSpec(group_spec.grouping, group_spec.reference, gap=group_spec.gap)
    # Bands of some number, perhaps of the score itself, would show a gap that means nothing.
    likely = [name for name in offered if table.kinds[name] == "category" or names_a_group(name)]
    return GroupSpec(Grouping((first_group(table, likely),) if likely else ()))


@dataclass(frozen=True, eq=False)
class DecidedCases:
    table: Table
    positions: np.ndarray  # of each case in the table
    ids: np.ndarray  # numbered; one person's cases share theirs
    tally: DecisionOutcomes
    is_known: np.ndarray  # the outcome
    left_out: dict[str, int]
    words: Words
    scorer: Scorer | None = None
    scores: np.ndarray | None = None
    risks: np.ndarray | None = None
    threshold: float | None = None  # None unless one cut of the scores makes all the decisions
    has_totals: bool = False  # other pages show its counts over all cases

    @cached_property
    def looks_reversed(self) -> bool:
        if self.scores is None or len(np.unique(events := self.tally.events[self.is_known])) < 2:
            return False
        return ThresholdSweep.of(events, self.scores[self.is_known]).auc.high < 0.5

    @classmethod
    def of_point(cls, point: OperatingPoint, table: Table) -> "DecidedCases":
        sample, rule = point.sample, point.rule
        return cls(
            table,
            sample.positions,
            sample.rows.units[sample.firsts],
            point.tally,
            np.ones(len(sample), bool),
            sample.rows.left_out,
            point.settings.words,
            sample.scorer,
            sample.scores,
            sample.held_out_risks,
            rule.threshold if rule.is_one_cut else None,
            has_totals=True,
        )

    @classmethod
    def of_log(cls, table: Table, config: LogConfig, group_spec: GroupSpec) -> "DecidedCases":
        frame, everyone = table.frame, np.arange(len(table.frame))
        events, is_known = read_labels(frame, config.outcome)
        rows = Rows(everyone, events, numbered_ids(frame[config.id]) if config.id else everyone)
        scorer, scores, risks, threshold = None, None, None, None
        if config.score:
            scorer = Scorer(config.score.name, config.score)
            rows = rows.without(np.isnan(raw := scorer.raw(frame)), "without a score")
            scores = raw[rows.positions]
            threshold = first_threshold(scorer, scores) if group_spec.threshold is None else group_spec.threshold
            flagged, risks = scores >= threshold, scorer.risks(scores)
        else:
            flagged, is_decided = read_labels(frame, config.flags)
            rows = rows.without(~is_decided, "without a decision")
            flagged = flagged[rows.positions]
        case_costs = PerCaseCosts.of(Costs(false_positive=1, false_negative=group_spec.cost_ratio))
        tally = DecisionOutcomes(rows.events, flagged.astype(np.int8), case_costs, ids=repeating(rows.units))
        known = is_known[rows.positions]
        return cls(
            table, rows.positions, rows.units, tally, known, rows.left_out, Words(), scorer, scores, risks, threshold
        )


def first_threshold(scorer: Scorer, scores: np.ndarray) -> float:
    """Choose a threshold to start from: 50% risk, or else the score that flags nearest to half."""
    if scorer.states_risks:
        return scorer.threshold_for(0.5, scores)
    values, counts = np.unique(scores, return_counts=True)
    return float(values[np.abs(np.cumsum(counts) - counts - len(scores) / 2).argmin()])


@dataclass(frozen=True, eq=False, repr=False)
class GroupMetrics(ShownAsTable):
    decided: DecidedCases
    shown: ShownGroups
    groups: list[GroupOutcomes]
    reference: GroupOutcomes
    gap: str = PARITY_GAP

    @classmethod
    def of(cls, decided: DecidedCases, group_spec: GroupSpec) -> "GroupMetrics":
        labels = group_spec.grouping.of(decided.table.frame, decided.table.units)[decided.positions]
        shown = ShownGroups.of(labels, decided.ids, beside_totals=decided.has_totals)
        shown.check_comparable(group_spec.grouping.columns)
        groups = group_outcomes(decided.tally, decided.is_known, decided.risks, shown.labels)
        reference = max(groups, key=lambda group: (group.name == group_spec.reference, group.rows))
        return cls(decided, shown, groups, reference, group_spec.gap)

    @property
    def labels(self) -> pd.Categorical:
        return self.shown.labels

    @cached_property
    def others(self) -> list[GroupOutcomes]:
        return [group for group in self.groups if group is not self.reference]

    @cached_property
    def p_values(self) -> dict[tuple[str, str], float]:
        """The p-value of every gap to the reference that can be estimated, by group and measure."""
        return {
            (group.name, measure): own.p_value(theirs)
            for group in self.others
            for measure in COMPARED
            if (own := group.measures[measure].share) and (theirs := self.reference.measures[measure].share)
            if own.total and theirs.total
        }

    @cached_property
    def _clear(self) -> set[tuple[str, str]]:
        return holm(self.p_values)

    def is_clear(self, group: GroupOutcomes, measure: str) -> bool:
        """Whether its gap to the reference is more than chance, allowing for all the gaps that are looked at."""
        return (group.name, measure) in self._clear

    def leading(self, measure: str) -> tuple[GroupOutcomes, Gap] | None:
        """Find the clear gap that touches most people. The widest is often that of a small group."""
        gaps = [(group, Gap.of(measure, group, self.reference)) for group in self.others]
        return max(
            ((group, gap) for group, gap in gaps if gap.difference.is_known),
            key=lambda pair: claim(pair[1].difference, self.is_clear(pair[0], measure), pair[0].rows),
            default=None,
        )

    @cached_property
    def main_measure(self) -> str:
        """The rate of the chosen gap; of two, that with the wider gap. Without outcomes, it is the flag rate."""
        gaps = {measure: own[1] for measure in GAP_MEASURES[self.gap] if (own := self.leading(measure))}
        return max(gaps, key=lambda measure: abs(gaps[measure].difference.value), default=GroupMeasure.FLAGGED)

    def largest(self, most: int) -> list[GroupOutcomes]:
        """The reference and the largest others, in their own order."""
        kept = sorted(self.groups, key=lambda group: (group is not self.reference, -group.rows))[:most]
        return [group for group in self.groups if group in kept]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each group and measure: its `cases`, its `estimate` and its `gap` to the reference.

        Each has `_low` and `_high`. `is_clear` says whether a rate's gap survives Holm's correction.
        """
        rows = {
            (group.name, measure): {"cases": measured.cases}
            | with_ends("estimate", measured.estimate)
            | with_ends("gap", UNKNOWN if group is self.reference else measured.estimate.minus(self.reference[measure]))
            | {"is_clear": self.is_clear(group, measure)}
            for group in self.groups
            for measure, measured in group.measures.items()
        }
        return pd.DataFrame.from_dict(rows, "index").rename_axis(["group", "measure"])

    @property
    def _title(self) -> str:
        return f"GroupMetrics, against {self.reference.name}"
