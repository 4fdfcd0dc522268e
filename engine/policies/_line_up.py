"""The shortlist side by side, on the same cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._rounding import rounded, with_interval
from engine._wording import counted, quoted, unused_name
from engine.errors import InputError
from engine.fairness._groups import Grouping
from engine.policies._advice import judge
from engine.policies._analysis import Analysis
from engine.policies._effects import BRACKETS, Effect, gap_meaning, harms_side_by_side
from engine.policies._findings import PER, per_thousand
from engine.policies._policy import Policy
from engine.policies._terms import Words
from engine.preferences._table_space import TableSpace


@dataclass(frozen=True)
class LineUp:
    policies: list[Policy]
    effects: list[Effect]
    grouping: Grouping
    apart: list[Policy]  # about other cases, or another outcome

    @classmethod
    def of(cls, shortlist: Sequence[Policy], open_analysis: Callable[[str], Analysis], grouping: Grouping) -> "LineUp":
        """Those that can be set beside the last, on the cases that none of them trained on or keeps for its test."""
        last = open_analysis(shortlist[-1].analysis)
        labels = grouping.of(last.table.frame, last.table.units) if grouping.columns else None
        shared, judged = np.ones(len(last.table.frame), bool), {}
        for policy in reversed(shortlist):
            analysis = open_analysis(policy.analysis)
            if not _has_the_same_cases(analysis, last):
                continue
            advice = judge(analysis.sample(policy.terms.score), policy.terms, policy.rule)
            narrowed = shared & np.isin(np.arange(len(shared)), advice.sample.positions, kind="table")
            if 2 * narrowed.sum() >= min(shared.sum(), len(advice.sample)):
                shared, judged[policy.id] = narrowed, advice
        policies = [policy for policy in shortlist if policy.id in judged]
        effects = [Effect.of(judged[each.id], labels, shared[judged[each.id].sample.positions]) for each in policies]
        return cls(policies, effects, grouping, [policy for policy in shortlist if policy.id not in judged])

    @property
    def words(self) -> Words:
        return self.policies[-1].terms.words

    @property
    def has_gaps(self) -> bool:
        return all(effect.gap.is_known for effect in self.effects)

    @property
    def figures(self) -> pd.DataFrame:
        """By policy's name: rounded as in the table. Lower is better."""
        columns = {
            name: [float(rounded(each.value).replace(",", "")) for each in own]
            for name, own in harms_side_by_side(self.effects, self.words).items()
        }
        return pd.DataFrame(columns, pd.Index([policy.name for policy in self.policies], name="option"))

    @property
    def contenders(self) -> pd.DataFrame:
        return self.figures.drop(index=list(self.beaten))

    @property
    def beaten(self) -> dict[str, str]:
        """Each policy that is no better on any count than one that stays, with that one. Of equals, the first stays."""
        figures = self.figures
        staying: list[str] = []
        found = {}
        for name in figures.sum(axis=1).sort_values(kind="stable").index:
            if rivals := [other for other in staying if (figures.loc[other] <= figures.loc[name]).all()]:
                found[name] = rivals[0]
            else:
                staying.append(name)
        return found

    def as_options(self) -> TableSpace:
        options = self.contenders
        if len(options) < 2:
            raise InputError("There is nothing to weigh yet. Shortlist policies that each do better on some count.")
        return TableSpace.checked(options, attributes=list(options), directions=dict.fromkeys(options, "lower"))

    @property
    def finding(self) -> str:
        contenders = self.contenders
        if len(contenders) == 1:
            only = quoted(contenders.index[0])
            return (
                f"{only} is the only policy to compare so far."
                if len(self.policies) == 1
                else f"No other policy beats {only} on any count."
            )
        lowest, highest, words = contenders.min().tolist(), contenders.max().tolist(), self.words
        return (
            f"{len(contenders)}{f' of the {len(self.policies)}' * bool(self.beaten)} policies each do better on some "
            f"count. Per {PER:,}, {words.miss.many} run from {rounded(lowest[0])} to {rounded(highest[0])}, and "
            f"{words.false_alarm.many} from {rounded(lowest[1])} to {rounded(highest[1])}."
        )

    def contrast(self, policy: Policy, other: Policy) -> str:
        own, theirs = (self.figures.loc[each.name].map(rounded).tolist() for each in (policy, other))
        return (
            f"On the cases that the shortlist shares, it gives {own[0]} {self.words.miss.many} and {own[1]} "
            f"{self.words.false_alarm.many} per {PER:,}, where {quoted(other.name)} gives {theirs[0]} and {theirs[1]}."
        )

    @property
    def left_out(self) -> list[str]:
        beaten = [
            f"{quoted(name)} is no better on any count than {quoted(other)}." for name, other in self.beaten.items()
        ]
        return beaten + [f"{quoted(policy.name)} is about other cases or another outcome." for policy in self.apart]

    @property
    def table(self) -> pd.DataFrame:
        names, words = [policy.name for policy in self.policies], self.words
        columns = {"Policy": [f"{number}. {name}" for number, name in enumerate(names, 1)]}
        for title, own in harms_side_by_side(self.effects, words).items():
            columns[title] = [with_interval(each, rounded) for each in own]
        costs = [(each.terms.costs, each.terms.cost_columns) for each in self.policies]
        if costs.count(costs[0]) == len(costs):
            columns[unused_name(f"Cost per {PER:,}", columns)] = [
                per_thousand(each.cost or 0, words) for each in self.effects
            ]
        if beaten := self.beaten:
            columns["Beaten by"] = [str(names.index(beaten[name]) + 1) if name in beaten else "" for name in names]
        return pd.DataFrame(columns)

    @property
    def explanation(self) -> str:
        """Of the cards."""
        text = f"Each card shows what a policy would do to {PER:,} {self.words.case.many}. Lower is better."
        return f"{text} {gap_meaning(self.grouping, self.words)}" if self.has_gaps else text

    @property
    def basis(self) -> str:
        noun = self.words.case
        return (
            f"All are counted on the same {counted(self.effects[0].counts.rows, noun.one, noun.many)}, so other "
            "pages' figures can differ a little. These cases helped to choose the policies, so the figures are "
            f"optimistic. {BRACKETS} "
            + (
                f"{gap_meaning(self.grouping, self.words)} A gap of 10 here is 1 point on the Fairness page."
                if self.has_gaps
                else "No gap is shown, since there are not two groups large enough."
            )
            + f" {self.effects[0].omissions}".rstrip()
        )


def _has_the_same_cases(one: Analysis, other: Analysis) -> bool:
    is_alike = (one.recipe.outcome, one.recipe.ids) == (other.recipe.outcome, other.recipe.ids)
    return is_alike and (one.table is other.table or one.table.frame.equals(other.table.frame))
