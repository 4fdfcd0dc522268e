"""An adopted policy. Its figures are stored, so that nothing done later can rewrite them."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from engine._rounding import rounded, with_interval
from engine._wording import counted, listed, named, quoted
from engine.models._model import Model
from engine.policies._analysis import Analysis
from engine.policies._effects import BRACKETS, Effect, effects_table, gap_meaning
from engine.policies._findings import PER, so_many
from engine.policies._grounds import Grounds
from engine.policies._policy import Policy, Record
from engine.policies._scorers import Scorer

LEAKS = (
    "Check that each of the model's columns is known at the time of the decision. If one is not, every figure is too "
    "good."
)
OTHER_SPLIT = "Another analysis of this table split its rows differently, so some test rows may have been seen."


@dataclass(frozen=True)
class Standing:
    """A policy's place in a comparison."""

    rank: int | None  # None if it was not among the options
    options: int
    people: int
    first: str
    tied: tuple[str, ...] = ()  # others that share the first place

    @property
    def winners(self) -> set[str]:
        return {self.first, *self.tied}


@dataclass(frozen=True)
class Adoption:
    policy: Policy
    rule: str  # in words
    exact_rule: str
    who: str
    why: str
    when: datetime
    grounds: Grounds
    chosen: Effect  # on the rows that it was chosen on
    tested: Effect | None
    test_record: Record | None
    earlier_looks: int
    standing: Standing | None
    reservations: tuple[str, ...] = ()  # as things stood then
    score: str = ""  # what it is, in words
    beside: str = ""  # the rule in use, on the same cases

    @property
    def title(self) -> str:
        is_named_by_its_rule = self.policy.name == self.rule
        return f"{self.rule}." if is_named_by_its_rule else f"Adopt {quoted(self.policy.name)}. {self.rule}."

    @property
    def finding(self) -> str:
        words, (missed, alarms, _) = self.policy.terms.words, (self.tested or self.chosen).harms
        rows = "On the test rows" if self.tested else "On the rows that it was chosen on"
        return (
            f"{rows}, it gives {so_many(missed.value, words.miss)} and {so_many(alarms.value, words.false_alarm)} per "
            f"{PER:,} {words.case.many}."
        )

    @property
    def table(self) -> pd.DataFrame:
        effects = {"On the test rows": self.tested, "Where it was chosen": self.chosen}
        return effects_table({title: effect for title, effect in effects.items() if effect}, self.policy.terms.words)

    @property
    def note(self) -> str:
        meaning = f"{gap_meaning(self.grounds.grouping, self.policy.terms.words)} {BRACKETS}"
        return f"{meaning if self.chosen.gap.is_known else 'Brackets are 95% intervals.'} Exactly: {self.exact_rule}."

    @property
    def looks(self) -> str:
        if self.tested is None:
            return "No rows were kept for a test, so these figures are optimistic."
        if not self.earlier_looks:
            return "The study had made no earlier look at its test rows."
        return (
            f"The study had made {counted(self.earlier_looks, 'earlier look')} at its test rows, which can make these "
            "figures optimistic."
        )

    @property
    def support(self) -> str:
        if (standing := self.standing) is None:
            return ""
        who = f"A room of {standing.people:,}" if standing.people > 1 else "The one person who compared the policies"
        if standing.tied and standing.rank == 1:
            others = sorted(standing.winners - {self.policy.name})
            return f"{who} gave no clear first place: it ties with {named(others)}."
        place = (
            "did not see it" if standing.rank is None else f"put it in place {standing.rank} among {standing.options}"
        )
        return f"{who} {place}" + ("." if standing.rank == 1 else f", with {named(sorted(standing.winners))} first.")

    @property
    def cautions(self) -> list[str]:
        found = [*self.reservations, *([self.looks] if self.earlier_looks or not self.tested else [])]
        if self.standing and (self.standing.rank != 1 or self.standing.tied):
            found.append(self.support)
        judged = self.tested if self.tested and self.tested.gap.is_known else self.chosen
        if (gap := judged.harms[2]).clearance > 0:
            found.append(
                f"It flags groups unequally: {with_interval(gap, rounded)} more per {PER:,} in the most flagged group "
                "than in the least."
            )
        if self.tested and judged is self.chosen and judged.gap.is_known:
            found.append("A group has too few test rows, so the gap is known only where the policy was chosen.")
        if self.chosen.too_small:
            found.append(self.chosen.omissions)
        if self.test_record:
            found += [
                f"On the test rows it is {'dearer' if saving.high < 0 else 'not clearly cheaper'} than {baseline}, at "
                "its costs."
                for baseline, saving in self.test_record.savings.items()
                if saving.low <= 0 and saving.low < saving.high
            ]
        return found


def about_the_score(analysis: Analysis, scorer: Scorer) -> str:
    outcome = analysis.recipe.outcome
    event = f"The event is {quoted(outcome.column)} being {outcome.event_text}."
    if not isinstance(scorer.source, Model):
        return f"{event} The score is the table's column {quoted(scorer.name)}."
    kind = "that a search found" if analysis.recipe.is_found else f"({scorer.name.lower()})"
    return (
        f"{event} The risk is from a new model {kind}, trained in this study, and the threshold fits no other score. "
        f"It uses {listed(scorer.columns, most=20)}."
    )
