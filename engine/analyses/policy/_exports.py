"""Later exports of cases: reading each as the first table was read, and merging them so that a case counts once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from engine.analyses.guesses import likely_outcomes
from engine.analyses.policy._policy import (
    Policy,
    case_ids,
    prepared,
    scored_on,
    time_columns,
    used_columns,
    why_undecided,
)
from engine.analyses.thresholds import (
    Analysis,
    OperatingPoint,
    Outcome,
    operating_point_of,
    read_labels,
)
from engine.costs import PASS
from engine.errors import InputError
from engine.models import Model
from engine.tables import (
    BaselineGroups,
    Replay,
    Table,
    as_labels,
    as_numbers,
    check_units,
    has_label,
    matched,
    not_judged,
    respelt,
    shown,
    with_columns,
)
from engine.validation import (
    FlaggedCases,
    ScoredCases,
    as_dates,
    grouped,
)
from engine.wording import counted, named, quoted, unused_name

# Added to an export's rows. No column of a table has a line break in its name.
DAY_COLUMN, ID_COLUMN, REASON_COLUMN, _COPY_COLUMN = "\nday", "\nid", "\nreason", "\ncopy"
_FEWEST_TO_JUDGE_UNITS = 30  # values


def later_outcome(analysis: Analysis, replay: Replay) -> Outcome:
    """Give the outcome as it is read from a later table. One with labels that the first lacked is refused."""
    outcome = replace(analysis.config.outcome, prevalence=None)
    outcomes = with_columns(replay.frame[replay.outside == ""], [outcome.column])
    is_unread = outcomes[outcome.column].notna() & ~read_labels(outcomes, outcome)[1]
    unread = list(map(str, outcomes[outcome.column][is_unread].unique()))
    if strange := likely_outcomes(unread):
        raise InputError(
            f"{quoted(outcome.column)} holds {named(strange)}, but the policy knows "
            f"{named([*outcome.events, *outcome.others])}. Spell the outcomes as before."
        )
    # With a time, a label such as "lost to follow-up" is one of the censored.
    return (
        replace(outcome, others=(*outcome.others, *likely_outcomes(unread, censored=True)))
        if outcome.follow_up
        else outcome
    )


@dataclass(frozen=True)
class Dating:
    """How an export's cases are placed in time, and known again in a later export."""

    column: str | None = None  # of dates
    day: date | None = None  # without one, a day in the period that they all belong to
    ids: str | None = None


@dataclass(frozen=True, eq=False)
class MonitoredRule:
    """A policy, with the columns whose groups are watched."""

    analysis: Analysis
    policy: Policy
    cuts: Mapping[str, Sequence[float]]  # by column of groups; empty for labels, or for bands of equal size

    @cached_property
    def baseline(self) -> OperatingPoint:
        return operating_point_of(
            self.analysis.validation_sample(self.policy.settings.score), self.policy.settings, self.policy.rule
        )

    @cached_property
    def groups(self) -> list[BaselineGroups]:
        table = self.analysis.table
        return [
            BaselineGroups.of(table.frame[name], table.units.get(name, ""), cuts) for name, cuts in self.cuts.items()
        ]

    @property
    def outcome(self) -> Outcome:
        return replace(self.analysis.config.outcome, prevalence=None)

    def read(self, table: Table, dating: Dating) -> tuple[pd.DataFrame, list[str]]:
        """Give an export's rows in the cohort, in the first table's columns and spellings, with notes on the rest."""
        analysis, notes = self.analysis, []
        replay = prepared(analysis, table.frame, table.units)
        reasons, outcome = why_undecided(analysis, self.policy, replay), self.outcome
        has_outcomes = bool(matched([outcome.column], replay.frame))
        needed = [
            *used_columns(analysis, self.policy),
            *time_columns(analysis)[:1],
            *(outcome.columns if has_outcomes else ()),
        ]
        person = [analysis.config.ids.column] if analysis.config.ids else []
        frame = with_columns(replay.frame, needed, optional=[*self.cuts, *person, *time_columns(analysis)])
        if has_outcomes:
            if timing := outcome.follow_up:
                check_units(replay.units, {timing.time: analysis.table.units.get(timing.time) or timing.unit})
            frame[outcome.column] = _in_first_labels(frame, later_outcome(analysis, replay), outcome)
        else:
            notes.append(f"It has no {quoted(outcome.column)}, so its outcomes are pending.")
        if lacking := [name for name in self.cuts if name not in frame]:
            notes.append(f"It has no {named(lacking)}, so those groups cannot be checked.")
        check_units(replay.units, {name: analysis.table.units.get(name, "") for name in self.cuts if name in frame})
        for name in frame:
            if (
                (first := analysis.table.frame[name]).dtype.kind == "O"
                and name != outcome.column
                and name not in person
            ):
                frame[name] = respelt(frame[name], first.dropna().unique())
        is_inside, is_undecided = replay.outside == "", (reasons != "") & (replay.outside == "")
        if not is_inside.any() or is_undecided.sum() > is_inside.sum() / 2:
            why = not_judged("decided", frame.index[reasons != ""], reasons[reasons != ""])
            raise InputError(f"{why} Check the table's columns and units.")
        grouped(self.groups, frame[is_inside])  # refuses text among numbers
        self._check_scales(frame[is_inside])
        if not is_inside.all():
            notes.append(f"Outside the cohort, and left out: {counted(int((~is_inside).sum()), 'row')}.")
        if is_undecided.any():
            notes.append(not_judged("decided", frame.index[is_undecided], reasons[is_undecided]))
        # A known case that has left the cohort stays until the merge, so that it replaces its earlier row.
        given = with_columns(table.frame, filter(None, (dating.column, dating.ids)))
        is_kept = is_inside | (bool(dating.ids) & given.notna().all(axis=1).to_numpy())
        return _placed(frame.assign(**{REASON_COLUMN: reasons})[is_kept], given[is_kept], dating), notes

    def _check_scales(self, frame: pd.DataFrame) -> None:
        """Refuse a number that has moved too far for any drift."""
        for name in dict.fromkeys([*self.baseline.sample.scorer.columns, *self.cuts]):
            first = self.analysis.table.frame[name]
            if name not in frame or not (first.dtype.kind in "iuf" and frame[name].dtype.kind in "iuf"):
                continue
            (low, high), values = first.quantile([0.05, 0.95]), frame[name].dropna()
            if len(values) >= _FEWEST_TO_JUDGE_UNITS and values.between(low, high).mean() < 0.05 and low < high:
                raise InputError(
                    f"{quoted(name)} was mostly from {shown(low)} to {shown(high)} in the first table, and is "
                    "typically "
                    f"{shown(values.median())} here. Check its units."
                )

    def merged(self, exports: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """Count each case once, with its latest row and its latest known outcome."""
        outcomes = self.outcome.columns
        columns = list(dict.fromkeys([*(name for frame in exports for name in frame), *outcomes]))
        rows = pd.concat(exports, keys=range(len(exports))).reindex(columns=columns)
        shared = [
            name
            for name in columns
            if name not in (*outcomes, DAY_COLUMN, REASON_COLUMN) and all(name in frame for frame in exports)
        ]
        keys = rows[[ID_COLUMN] if rows[ID_COLUMN].notna().all() else shared].assign(
            **{DAY_COLUMN: rows[DAY_COLUMN].dt.normalize()}
        )
        prints = pd.util.hash_pandas_object(keys, index=False)
        copies = prints.groupby([rows.index.get_level_values(0), prints.to_numpy()]).cumcount()
        case = pd.factorize(
            pd.util.hash_pandas_object(pd.DataFrame({ID_COLUMN: prints, _COPY_COLUMN: copies}), index=False)
        )[0]
        rows = rows.reset_index(drop=True)
        source = pd.Series(rows.index).where(self._tells_the_outcome(rows, case)).groupby(case).ffill()
        rows[outcomes] = rows[outcomes].reindex(source).set_axis(rows.index)
        is_outside = rows[REASON_COLUMN].astype("str").str.startswith(Replay.OUTSIDE)
        rows = rows[~pd.Series(case).duplicated(keep="last") & ~is_outside].reset_index(drop=True)
        if ids := case_ids(self.analysis):  # a case with several scores belongs to the period of its first
            rows[DAY_COLUMN] = rows[DAY_COLUMN].groupby(rows[ids.column], dropna=False).transform("min")
        return rows

    def _tells_the_outcome(self, rows: pd.DataFrame, case: np.ndarray) -> pd.Series:
        """Mark the rows that know an outcome. One censored sooner than an earlier row is from an older extract."""
        outcome = self.outcome
        is_known = rows[outcome.columns].notna().all(axis=1)
        if not (timing := outcome.follow_up):
            return is_known
        times = pd.Series(as_numbers(rows[timing.time], purpose="a time")).where(is_known)
        return is_known & ~(has_label(rows[outcome.column], outcome.others) & (times < times.groupby(case).cummax()))

    def overlap(self, earlier: Sequence[pd.DataFrame], new: pd.DataFrame) -> list[str]:
        """Say how an export's rows relate to those that are stored."""
        own, before = self.merged([new]), self.merged(earlier) if earlier else new[:0]
        if (last := own[DAY_COLUMN].max().date()) > date.today() + timedelta(1):
            raise InputError(f"A case is dated {last}, which is still to come. Check the order of day and month.")
        both = self.merged([*earlier, new]) if earlier else own
        again = min(len(own) + len(before) - len(both), len(own))
        notes = [
            f"It has {counted(len(own), 'row')}" + (f", of which {again:,} replace earlier ones." if again else ".")
        ]
        if (returning := int(own[ID_COLUMN].dropna().isin(before[ID_COLUMN]).sum()) - again) > 0:
            notes.append(
                f"An earlier export has the id of {counted(returning, 'row')} under another date, so each counts anew."
            )
        return notes

    def point_on(self, rows: pd.DataFrame, *, with_outcomes: bool) -> OperatingPoint | None:
        """Judge the policy on merged rows, or give None if none can be used yet."""
        with suppress(InputError):
            sample = scored_on(
                self.analysis,
                self.policy,
                rows,
                self.outcome if with_outcomes else None,
                rows[REASON_COLUMN].to_numpy(object),
            )
            return operating_point_of(replace(sample, table=rows), self.policy.settings, self.policy.rule)
        return None

    def flagged(self, point: OperatingPoint) -> FlaggedCases:
        sample, present = point.sample, [name for name in self.cuts if name in point.sample.table]
        cases = ScoredCases(sample.events, sample.scores, sample.risks, sample.weights, sample.ids)
        return FlaggedCases(
            cases, point.tally.actions != PASS, point.tally.row_costs, grouped(self.groups, sample.columns(present))
        )

    def inputs(self, point: OperatingPoint) -> pd.DataFrame:
        """The score, then what a model makes it from, and the columns of groups."""
        sample = point.sample
        columns = sample.table.reindex(columns=list(dict.fromkeys([*sample.scorer.columns, *self.cuts]))).iloc[
            sample.positions
        ]
        if isinstance(sample.scorer.source, Model):
            columns.insert(0, unused_name("The model's risk", list(columns)), sample.scores)
        return columns


def _placed(frame: pd.DataFrame, given: pd.DataFrame, dating: Dating) -> pd.DataFrame:
    """Add each row's day and id."""
    ids = pd.Series(as_labels(given[dating.ids]), frame.index).astype("str").str.casefold() if dating.ids else None
    if ids is not None and ids.hasnans:
        raise InputError(f"{quoted(dating.ids)} is blank in row {ids.isna().idxmax()}. Give every case its id.")
    return frame.assign(
        **{DAY_COLUMN: as_dates(given[dating.column]) if dating.column else pd.Timestamp(dating.day), ID_COLUMN: ids}
    )


def _in_first_labels(frame: pd.DataFrame, later: Outcome, first: Outcome) -> pd.Series:
    """Spell outcomes as the first table did, with a blank for one that is not known."""
    column = frame[first.column]
    if first.cut:
        return pd.Series(as_numbers(column, purpose="an outcome"), frame.index)
    kinds = [(first.events, first.events), (later.others, first.others)]
    kinds += [(first.follow_up.competing,) * 2] if first.follow_up else []
    labels = pd.Series(None, frame.index, "str")
    for theirs, ours in kinds:
        if ours:
            labels[has_label(column, theirs)] = ours[0]
    return labels
