"""A saved policy on a new table: its decisions and, with outcomes, whether it still holds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine._rounding import percent, with_interval
from engine._wording import counted, named, quoted
from engine.costs._rules import FLAG
from engine.models._encoding import Quantity
from engine.models._model import Model
from engine.policies._advice import PRACTICE, Advice, advise, judge
from engine.policies._analysis import Analysis
from engine.policies._findings import PER, amount, per_thousand
from engine.policies._policy import UNDECIDED, Policy, beside, decision_columns
from engine.policies._recipe import Ids, Outcome, Role, ScoreColumn
from engine.policies._rows import highest, left_out_text, read_labels, usable_rows
from engine.policies._sample import Sample
from engine.tables._matching import matched, with_columns


@dataclass(frozen=True, eq=False)
class Application:
    decisions: pd.DataFrame  # every row of the table, or every case
    counts: dict[str, int]  # by decision
    cautions: list[str]


def needed_columns(analysis: Analysis, policy: Policy) -> list[str]:
    ids = _ids(analysis)
    scorer = analysis.scorer(policy.terms.score)
    return list(dict.fromkeys([*([ids.column] if ids else []), *scorer.columns, *policy.terms.cost_columns.values()]))


def columns_to_check(analysis: Analysis) -> list[str]:
    """What a table needs besides, to show whether a policy still holds."""
    ids = _ids(analysis)
    return [analysis.recipe.outcome.column, *(filter(None, (ids.time, ids.event_time)) if ids else ())]


def _ids(analysis: Analysis) -> Ids | None:
    ids = analysis.recipe.ids
    return ids if ids and ids.one_decision else None


def _scored(analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome | None) -> Sample:
    scorer, ids = analysis.scorer(policy.terms.score), _ids(analysis)
    needed = needed_columns(analysis, policy)
    if outcome:
        needed += columns_to_check(analysis)[1:]
    elif ids:
        ids = Ids(ids.column, time=ids.time if ids.time and matched([ids.time], table) else None)
        needed += filter(None, [ids.time])
    practice = policy.terms.practice
    frame = with_columns(
        table, [*needed, *([outcome.column] if outcome else [])], optional=[practice.column] if practice else []
    )
    rows = usable_rows(frame, outcome, ids)
    raw = scorer.raw(frame)
    lacking = "any feature" if isinstance(scorer.source, Model) else quoted(scorer.name)
    rows = rows.without(frame[scorer.columns].isna().all(axis=1).to_numpy()[rows.positions], f"without {lacking}")
    case_of_row = rows.cases()[1]
    raw = highest(raw[rows.positions], case_of_row)[case_of_row]
    risks = scorer.risks(raw)
    return Sample.of(scorer, frame, rows, scorer.scores(raw, risks), risks)


def apply_policy(
    analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome | None = None
) -> Application:
    """A row that cannot be scored stays in the result, as not decided.

    With an `outcome`, a case's scores after its event are not used, just as when the policy is checked.
    """
    advice = judge(_scored(analysis, policy, table, None), policy.terms, policy.rule)
    added = _decided(advice, ids := _ids(analysis))
    if ids:
        own, times = with_columns(table, [ids.column]), columns_to_check(analysis)[1:]
        if outcome and len(matched(times, table)) == len(set(times)):
            checked = _decided(check_policy(analysis, policy, table, outcome), ids)
            with_event = own[ids.column][read_labels(with_columns(table, [outcome.column]), outcome)[0]]
            added = pd.concat([checked, added.drop([*checked.index, *with_event], errors="ignore")])
        table = own.dropna().drop_duplicates()
        added = added.reindex(table[ids.column])
    else:
        added = added.reindex(np.arange(len(table)))
    added["Decision"] = added["Decision"].fillna(UNDECIDED)
    counts = added["Decision"].value_counts().to_dict()
    return Application(beside(table, added), counts, _cautions(analysis, advice))


def _decided(advice: Advice, ids: Ids | None) -> pd.DataFrame:
    sample = advice.sample
    columns = decision_columns(sample.scorer, advice.rule, sample.scores, sample.risks, advice.prices)
    return pd.DataFrame(columns, index=sample.columns([ids.column])[ids.column] if ids else sample.rows.positions)


def _cautions(analysis: Analysis, advice: Advice) -> list[str]:
    sample = advice.sample
    found = [f"Not used: {left_out_text(sample.rows.left_out)}."] if sample.rows.left_out else []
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
    elif _has_other_scale(source, sample.scores, analysis.sample(source.name).scores):
        found.append(
            f"Most values of {quoted(source.name)} lie outside those that the policy was chosen on. Check that they "
            "are on the same scale: a probability of 0.2 is 20 as a percentage."
        )
    # Without outcomes, what a reviewer will flag is not known.
    capacity, flagged = advice.terms.limits.capacity, advice.tally.table[:, FLAG].sum()
    if capacity and flagged > capacity.among(len(sample)):
        found.append("The policy flags more of these cases than its capacity allows. Its threshold does not move.")
    if "the limit on reviews" in advice.broken_limits:
        found.append("The policy sends more of these cases to the reviewer than its limit allows.")
    return found


def _has_other_scale(column: ScoreColumn, new: np.ndarray, old: np.ndarray) -> bool:
    low, high = np.quantile(old, [0.01, 0.99])
    shrunk = column.scale == "percent" and np.abs(new).max() <= 1 < np.abs(old).max()
    return len(new) >= 5 and bool(shrunk or ((new < low) | (new > high)).mean() > 0.5)


def check_policy(analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome) -> Advice:
    return judge(_scored(analysis, policy, table, outcome), policy.terms, policy.rule)


def holds_the_test_rows(analysis: Analysis, table: pd.DataFrame) -> bool:
    """Whether a table seems to hold the analysis's hidden rows, in any order and among any others."""
    names = matched(analysis.table.frame, table)
    own, theirs = _fingerprints(analysis.table.frame[list(names)]), _fingerprints(table[list(names.values())])
    hidden = analysis.rows.positions[analysis.roles == Role.TEST]
    telling = own.iloc[hidden][~own.duplicated(keep=False).to_numpy()[hidden]]
    if len(telling) > len(hidden) / 2:
        return bool(telling.isin(theirs).mean() > 0.9)
    return len(hidden) > 0 and np.array_equal(np.sort(own), np.sort(theirs))  # such rows also recur by chance


def _fingerprints(frame: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(frame.astype(dict.fromkeys(frame.select_dtypes("number"), float)), index=False)


def still_holds(policy: Policy, check: Advice) -> list[str]:
    """The verdict first."""
    words, before = policy.terms.words, policy.record
    change = check.tally.cost.minus(before.cost).times(PER)
    shown = with_interval(change, lambda cost: amount(cost, words))
    if change.low > 0:
        found = [f"It now costs more than when it was chosen, by {shown} per {PER:,}."]
        found.append("A small rise is to be expected, because a threshold looks its best on the rows that chose it.")
    elif change.high < 0:
        found = [f"It now costs less than when it was chosen: a change of {shown} per {PER:,}."]
    else:
        found = [f"Its cost has not clearly changed since it was chosen: {shown} per {PER:,}."]
    now = check.tally.counts
    for name, new, old in (
        ("The share with the event", now.prevalence, before.counts.prevalence),
        ("The share of events caught", now.sensitivity, before.counts.sensitivity),
        ("The share of the others left alone", now.specificity, before.counts.specificity),
    ):
        if (gap := new.minus(old)).low > 0 or gap.high < 0:
            found.append(f"{name} has gone from {percent(old.value)} to {percent(new.value)}.")
    free = replace(policy.terms, threshold=None, by_formula=False)
    if not policy.terms.limits and (gain := advise(check.sample, free).tally.saving_over(check.tally)).low > 0:
        found.append(f"Choosing again on these rows would save up to {per_thousand(gain.value, words)} per {PER:,}.")
    if (
        (practice := policy.terms.practice)
        and practice.column in check.sample.table
        and PRACTICE not in check.baselines
    ):
        labels = named(practice.labels, last="or")
        found.append(f"Current practice is left out: {quoted(practice.column)} is never {labels} here.")
    found += [f"It no longer keeps {limit}." for limit in check.broken_limits]
    return [*found, f"Based on {counted(now.rows, words.case.one, words.case.many)}, {now.events:,.0f} with the event."]
