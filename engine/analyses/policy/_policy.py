"""A policy: a frozen rule with the record of who chose it, and its decisions and checks on a new table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from engine.analyses.thresholds import (
    TOPS,
    UNDECIDED,
    Analysis,
    CostSettings,
    Ids,
    OperatingPoint,
    Outcome,
    Role,
    Rows,
    Sample,
    ScoreColumn,
    beside,
    highest,
    lacks_a_cost,
    left_out_text,
    operating_point_of,
    read_labels,
    usable_rows,
    varies_within,
)
from engine.costs import ACTION_NAMES, FLAG, ConfusionCounts, DecisionRule
from engine.errors import InputError
from engine.intervals import Estimate
from engine.models import Model, Quantity
from engine.tables import (
    NOT_SCORED,
    BaselineGroups,
    Keep,
    Replay,
    as_numbers,
    check_units,
    matched,
    not_judged,
    source_columns,
    why_unusable,
    with_columns,
)
from engine.wording import listed, named, quoted

_SOME_TEST_ROWS = 0.02  # the share of them from which another table counts as showing them


@dataclass(frozen=True)
class Performance:
    """What a rule did on some cases. It is stored, so that an upgrade cannot rewrite it."""

    finding: str
    counts: ConfusionCounts
    deferred: int
    cost: Estimate  # per case
    savings: dict[str, Estimate]  # per case, by baseline


@dataclass(frozen=True)
class Policy:
    id: str
    name: str
    analysis: str  # its id; the analysis holds the model
    settings: CostSettings
    rule: DecisionRule
    record: Performance  # on the rows that it was chosen on
    who: str
    why: str
    when: datetime


@dataclass(frozen=True)
class HoldoutLook:
    """One look at the test rows."""

    analysis: str
    settings: CostSettings
    rule: DecisionRule
    record: Performance
    when: datetime


def decision_columns(point: OperatingPoint) -> dict[str, np.ndarray]:
    sample = point.sample
    columns = {"Decision": np.array(ACTION_NAMES, object)[point.tally.actions]}
    if not sample.scorer.is_risk:
        columns["Score"] = sample.scorer.as_written(sample.scores)
    if sample.risks is not None:
        columns["Risk"] = sample.risks
    if point.rule.on_gain and sample.risks is not None:
        columns["Expected saving"] = point.case_costs.gain(sample.risks)
    return columns


def decisions_behind(point: OperatingPoint, ids: Ids | None) -> pd.DataFrame:
    """A row for each case that the page counts."""
    sample = point.sample
    added = pd.DataFrame(decision_columns(point))
    added["Event"] = np.where(sample.events, "yes", np.where(sample.is_known, "no", "censored"))
    if sample.weights:
        added["Weight"] = sample.weights.values
    return beside(sample.columns([ids.column] if ids and ids.one_decision else list(sample.table)), added)


@dataclass(frozen=True, eq=False)
class Application:
    decisions: pd.DataFrame  # every row of the table, or every case
    counts: dict[str, int]  # by decision
    cautions: list[str]


def needed_columns(analysis: Analysis, policy: Policy) -> list[str]:
    """Name the columns that a new table needs, as the first file had them."""
    return source_columns(analysis.table.steps, used_columns(analysis, policy))


def used_columns(analysis: Analysis, policy: Policy) -> list[str]:
    ids = case_ids(analysis)
    scorer = analysis.scorer(policy.settings.score)
    used = [*scorer.columns, *policy.rule.columns, *policy.settings.cost_columns.values()]
    return list(dict.fromkeys([ids.column, *used] if ids else used))


def columns_to_check(analysis: Analysis) -> list[str]:
    """What a table needs besides, to show whether a policy still holds."""
    steps = [step for step in analysis.table.steps if not isinstance(step, Keep)]
    return source_columns(steps, [*analysis.config.outcome.columns, *time_columns(analysis)])


def time_columns(analysis: Analysis) -> list[str]:
    ids = case_ids(analysis)
    return list(filter(None, (ids.time, ids.event_time))) if ids else []


def prepared(analysis: Analysis, table: pd.DataFrame, units: Mapping[str, str] | None = None) -> Replay:
    """Give a later table the labels and the cohort's steps of the first. `units` are by default the reader's."""
    return Replay.of(table, table.attrs.get("units", {}) if units is None else units, analysis.table.steps)


def case_ids(analysis: Analysis) -> Ids | None:
    """The ids, if all the rows of one are a single case."""
    ids = analysis.config.ids
    return ids if ids and ids.one_decision else None


def why_undecided(analysis: Analysis, policy: Policy, replay: Replay) -> np.ndarray:
    """Say for each row why the policy cannot decide it, or give "". A table in other units is refused."""
    scorer, old = analysis.scorer(policy.settings.score), analysis.table
    table, units, used = replay.frame, replay.units, used_columns(analysis, policy)
    if lacking := [name for name in used if not matched([name], table)]:  # name what the user's file must have
        with_columns(table, source_columns([step for step in old.steps if not isinstance(step, Keep)], lacking))
    check_units(units, {name: old.units.get(name, "") for name in used})
    new, in_percent = with_columns(table, used)[scorer.columns], []
    scale = scorer.source.scale if isinstance(scorer.source, ScoreColumn) else None
    for name in scorer.columns:
        is_stated = units.get(matched([name], units).get(name, "")) == "%"
        if scale == "probability" and is_stated:
            raise InputError(
                f"{quoted(name)} is in per cent here, but the policy takes probabilities. Divide it by 100."
            )
        if (scale == "percent" or old.units.get(name) == "%") and not is_stated:
            in_percent.append(name)
    reasons = why_unusable(new, old.frame[scorer.columns], in_percent=in_percent)
    if NOT_SCORED in table:
        reasons = np.where(new.isna().any(axis=1) & (table[NOT_SCORED].fillna("") != ""), table[NOT_SCORED], reasons)
    if top := TOPS.get(scale or ""):
        values = as_numbers(new[scorer.name], purpose="a score")
        reasons[((values < 0) | (values > top)) & (reasons == "")] = f"{quoted(scorer.name)} is not between 0 and {top}"
    reasons[
        lacks_a_cost(with_columns(table, policy.settings.cost_columns.values()), policy.settings.cost_columns)
        & (reasons == "")
    ] = "a cost is blank"
    for groups in policy.rule.by_group.columns if policy.rule.by_group else ():
        ids = with_columns(table, [own.column])[own.column] if (own := case_ids(analysis)) else None
        strange = _why_in_no_group(groups, with_columns(table, [groups.column]), old.frame, ids)
        reasons = np.where(reasons == "", strange, reasons)
    return np.where(replay.outside == "", reasons, replay.outside)


def _why_in_no_group(groups: BaselineGroups, new: pd.DataFrame, old: pd.DataFrame, ids: pd.Series | None) -> np.ndarray:
    """A group that the first table lacked must not silently get the common threshold, nor a case its first row's."""
    name, labels = groups.column, groups.later(new[groups.column])
    reasons = np.full(len(new), "", object)
    if groups.cuts:
        reasons = np.where(new[name].isna() & old[name].hasnans, "", why_unusable(new, old[[name]]))
    is_new = ~labels.isin(groups.levels) & (reasons == "")
    reasons[is_new] = [f"{quoted(name)} is {quoted(label)}, which it never was before" for label in labels[is_new]]
    if ids is not None:
        reasons[varies_within(labels.codes, ids.to_numpy()) & (reasons == "")] = f"its rows differ in {quoted(name)}"
    return reasons


def scored_on(
    analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome | None, reasons: np.ndarray
) -> Sample:
    scorer, ids = analysis.scorer(policy.settings.score), case_ids(analysis)
    needed = used_columns(analysis, policy)
    if outcome:
        if (own := analysis.config.ids) and not ids and matched([own.column], table):
            ids = Ids(own.column, one_decision=False)  # a person's rows widen the intervals
            needed.append(own.column)
        needed += [*outcome.columns, *time_columns(analysis)]
    elif ids:
        ids = Ids(ids.column, time=ids.time if ids.time and matched([ids.time], table) else None)
        needed += filter(None, [ids.time])
    practice = policy.settings.practice
    frame = with_columns(table, needed, optional=[practice.column] if practice else [])
    # Rows outside the cohort go first, so that nothing in them can stop the others from being read.
    everyone = np.arange(len(frame))
    is_outside = pd.Series(reasons, dtype="str").str.startswith(Replay.OUTSIDE).to_numpy()
    cohort = Rows(everyone, is_outside, everyone).without(is_outside, "outside the cohort")
    rows = usable_rows(frame.iloc[cohort.positions], outcome, ids)
    rows = replace(rows, positions=cohort.positions[rows.positions], left_out=cohort.left_out | rows.left_out)
    rows = rows.without(reasons[rows.positions] != "", "that the policy cannot decide")
    case_of_row = rows.cases()[1]
    raw = highest(scorer.raw(frame.iloc[rows.positions]), case_of_row)[case_of_row]
    risks = scorer.risks(raw)
    return Sample.of(scorer, frame, rows, scorer.scores(raw, risks), risks)


def apply_policy(
    analysis: Analysis,
    policy: Policy,
    table: pd.DataFrame,
    outcome: Outcome | None = None,
    *,
    units: Mapping[str, str] | None = None,
) -> Application:
    """A row that is unlike those that the policy was chosen on stays in the result, as not decided, with the reason.

    With an `outcome`, a case's scores after its event are not used, just as when the policy is checked. `units` are by
    default those that `read_table` found.
    """
    given, replay = table, prepared(analysis, table, units)
    table, reasons, ids = replay.frame, why_undecided(analysis, policy, replay), case_ids(analysis)
    added, cautions, why = pd.DataFrame({"Decision": []}, dtype=object), [], pd.Series(reasons)
    if (reasons == "").any():
        point = operating_point_of(scored_on(analysis, policy, table, None, reasons), policy.settings, policy.rule)
        added, cautions = _decided(point, ids), _cautions(point)
    if ids:
        own, times = with_columns(table, [ids.column]), time_columns(analysis)
        if len(added) and outcome and len(matched(times, table)) == len(set(times)):
            checked = _decided(check_policy(analysis, policy, given, outcome, units=units), ids)
            with_event = own[ids.column][read_labels(with_columns(table, [outcome.column]), outcome)[0]]
            added = pd.concat([checked, added.drop([*checked.index, *with_event], errors="ignore")])
        table = own.dropna().drop_duplicates()
        why = (
            why.groupby(own[ids.column].to_numpy())
            .max()
            .reindex(table[ids.column])
            .replace("", "no score comes before its event")
        )
        added = added.reindex(table[ids.column])
    else:
        added, table = added.reindex(np.arange(len(table))), given
    if replay.unchecked:
        cautions.append(f"The cohort holds only cases where {listed(replay.unchecked)}. This table cannot show that.")
    if (is_undecided := added["Decision"].isna().to_numpy()).any():
        added.insert(1, "Why not decided", np.where(is_undecided, why, ""))
        cautions.insert(0, not_judged("decided", table.index[is_undecided], why[is_undecided]))
    added["Decision"] = added["Decision"].fillna(UNDECIDED)
    return Application(beside(table, added), added["Decision"].value_counts().to_dict(), cautions)


def _decided(point: OperatingPoint, ids: Ids | None) -> pd.DataFrame:
    sample = point.sample
    return pd.DataFrame(
        decision_columns(point), index=sample.columns([ids.column])[ids.column] if ids else sample.rows.positions
    )


def _cautions(point: OperatingPoint) -> list[str]:
    sample = point.sample
    left_out = sample.rows.left_out if sample.rows.one_decision else {}
    found = [f"Not used: {left_out_text(left_out)}."] if left_out else []
    if isinstance(source := sample.scorer.source, Model):
        found += [
            f"The model has seen {named(levels, most=3)} in {quoted(name)} seldom or never, and gives it no weight."
            for name, levels in source.encoder.unfamiliar(sample.table).items()
        ]
        if empty := [name for name in source.columns if sample.table[name].isna().all()]:
            found.append(f"No row has a value for {named(empty)}, so the model scores every case without.")
        quantities = [feature for feature in source.encoder.features if isinstance(feature, Quantity)]
        if far := [feature.name for feature in quantities if feature.is_far_from(sample.table[feature.name])]:
            found.append(f"The values of {named(far)} are far from those that the model learned on. Check their units.")
    # Without outcomes, what a reviewer will flag is not known.
    capacity, flagged = point.settings.limits.capacity, point.tally.table[:, FLAG].sum()
    if capacity and flagged > capacity.among(len(sample)):
        found.append("The policy flags more of these cases than its capacity allows. Its threshold does not move.")
    if "the limit on reviews" in point.broken_limits:
        found.append("The policy sends more of these cases to the reviewer than its limit allows.")
    return found


def check_policy(
    analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome, *, units: Mapping[str, str] | None = None
) -> OperatingPoint:
    replay = prepared(analysis, table, units)
    if timing := outcome.follow_up:
        check_units(replay.units, {timing.time: analysis.table.units.get(timing.time) or timing.unit})
    sample = scored_on(analysis, policy, replay.frame, outcome, why_undecided(analysis, policy, replay))
    return operating_point_of(sample, policy.settings, policy.rule)


def holds_the_test_rows(analysis: Analysis, table: pd.DataFrame) -> bool:
    """Whether a table seems to hold some of the analysis's test rows, in any order and among any others."""
    frame, hidden = analysis.table.frame, analysis.rows.positions[analysis.roles == Role.TEST]
    table = prepared(analysis, table).frame
    # A column that has been coded anew would make every row look different.
    names = {
        name: theirs
        for name, theirs in matched(frame, table).items()
        if table[theirs].dropna().isin(frame[name].unique()).any()
    }
    if not (names and len(hidden)):
        return False
    own, theirs = _fingerprints(frame[list(names)]), _fingerprints(table[list(names.values())])
    is_repeated = own.duplicated(keep=False).to_numpy()
    telling = own.iloc[hidden][~is_repeated[hidden]]
    if len(telling) > len(hidden) / 2:
        by_chance = is_repeated.mean() * len(theirs) / len(own)  # new rows match old ones as often as old ones do
        return bool(telling.isin(theirs).mean() > min(_SOME_TEST_ROWS + by_chance, 0.9))
    return np.array_equal(np.sort(own), np.sort(theirs))  # such rows also recur by chance


def _fingerprints(frame: pd.DataFrame) -> pd.Series:
    types = dict.fromkeys(frame.select_dtypes("number"), float) | dict.fromkeys(frame.select_dtypes("category"), "str")
    return pd.util.hash_pandas_object(frame.astype(types), index=False)
