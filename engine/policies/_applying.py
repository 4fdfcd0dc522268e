"""A saved policy on a new table: its decisions and, with outcomes, whether it still holds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine._rounding import percent, with_interval
from engine._wording import counted, named, quoted
from engine.models._model import Model
from engine.policies._advice import Advice, advise, judge
from engine.policies._analysis import Analysis
from engine.policies._findings import PER, amount
from engine.policies._policy import Policy, beside, decision_columns
from engine.policies._recipe import Ids, Outcome, ScoreColumn
from engine.policies._rows import highest, left_out_text, usable_rows
from engine.policies._sample import Sample
from engine.tables._labels import with_columns

UNDECIDED = "not decided"


@dataclass(frozen=True, eq=False)
class Application:
    decisions: pd.DataFrame  # every row of the table, or every case
    counts: dict[str, int]  # by decision
    cautions: list[str]


def needed_columns(analysis: Analysis, policy: Policy) -> list[str]:
    ids = _ids(analysis)
    scorer = analysis.fitted[analysis.score_name(policy.terms.score)].scorer
    return list(dict.fromkeys([*([ids.column] if ids else []), *scorer.columns, *policy.terms.cost_columns.values()]))


def _ids(analysis: Analysis) -> Ids | None:
    ids = analysis.recipe.ids
    return ids if ids and ids.one_decision else None


def _scored(analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome | None) -> Sample:
    scorer, ids = analysis.fitted[analysis.score_name(policy.terms.score)].scorer, _ids(analysis)
    needed = needed_columns(analysis, policy)
    if ids and outcome:
        needed += filter(None, (ids.time, ids.event_time))
    elif ids:
        ids = Ids(ids.column)
    practice = policy.terms.practice
    frame = with_columns(
        table, [*needed, *([outcome.column] if outcome else [])], optional=[practice.column] if practice else []
    )
    rows = usable_rows(frame, outcome, ids)
    raw = scorer.raw(frame)
    rows = rows.without(np.isnan(raw[rows.positions]), f"without {quoted(scorer.name)}")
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
    parts = [advice]
    if outcome and _ids(analysis):
        parts.insert(0, check_policy(analysis, policy, table, outcome))
    added = pd.concat([_decided(part, _ids(analysis)) for part in parts])
    if ids := _ids(analysis):
        table = with_columns(table, [ids.column]).dropna().drop_duplicates()
        added = added[~added.index.duplicated()].reindex(table[ids.column])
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
    elif _has_other_scale(source, sample.scores, analysis.sample(source.name).scores):
        found.append(
            f"Most values of {quoted(source.name)} lie outside those that the policy was chosen on. Check that they "
            "are on the same scale: a probability of 0.2 is 20 as a percentage."
        )
    if "the capacity" in advice.broken_limits:
        found.append("The policy flags more of these cases than its capacity allows. Its threshold does not move.")
    return found


def _has_other_scale(column: ScoreColumn, new: np.ndarray, old: np.ndarray) -> bool:
    low, high = np.quantile(old, [0.01, 0.99])
    shrunk = column.scale == "percent" and np.abs(new).max() <= 1 < np.abs(old).max()
    return len(new) >= 5 and bool(shrunk or ((new < low) | (new > high)).mean() > 0.5)


def check_policy(analysis: Analysis, policy: Policy, table: pd.DataFrame, outcome: Outcome) -> Advice:
    return judge(_scored(analysis, policy, table, outcome), policy.terms, policy.rule)


def holds_the_test_rows(analysis: Analysis, table: pd.DataFrame, outcome: Outcome) -> bool:
    """Whether this is the analysis's own table again, so that checking it is a look at the test rows."""
    own = analysis.table.frame[analysis.recipe.outcome.column]
    theirs = with_columns(table, [outcome.column])[outcome.column]
    return len(own) == len(theirs) and np.array_equal(pd.factorize(own)[0], pd.factorize(theirs)[0])


def still_holds(policy: Policy, check: Advice) -> list[str]:
    """The verdict first."""
    words, before = policy.terms.words, policy.record
    change = check.tally.cost.minus(before.cost).times(PER)
    shown = with_interval(change, lambda cost: amount(cost, words))
    if change.low > 0:
        found = [f"It now costs more than when it was chosen, by {shown} per {PER:,}."]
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
        found.append(f"Choosing again on these rows would save up to {amount(gain.value * PER, words)} per {PER:,}.")
    found += [f"It no longer keeps {limit}." for limit in check.broken_limits]
    return [*found, f"Based on {counted(now.rows, words.case.one, words.case.many)}, {now.events:,.0f} with the event."]
