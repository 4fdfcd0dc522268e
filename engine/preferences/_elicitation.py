"""The public face of preference learning."""

import warnings
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from engine.checks import checked_seed
from engine.errors import InputError, InputWarning
from engine.journal import Journal, MemoryJournal
from engine.preferences._attributes import Way
from engine.preferences._range_space import RangeSpace
from engine.preferences._ranking import NOT_SCORED, Results
from engine.preferences._settings import ElicitationSettings, Goal, ModelName
from engine.preferences._space import TableSpace
from engine.preferences._state import Answered, AnswerEvent, ElicitationState, Verdict
from engine.preferences._tree import Tree
from engine.tables import not_judged


class Elicitation:
    """Learn what one person prefers by asking about pairs of options.

    Parameters
    ----------
    options : a row per option, indexed by option id. Blanks, duplicates and constant columns are fine.
    goal : "best" asks to find the best option, "rank" to order all of them, and "both" alternates.
    model : "hybrid" adds up lines, steps, wording, rules and a term for each option. "tree" is the plain DT-PBO tree.
    attributes : the columns to learn from. By default, all but identifiers.
    directions : by attribute, "higher" or "lower" for the better way, or its levels from the best down.
        Only the hybrid uses them.
    units : by column, such as "$" or "mg", for the wording of the rules.
    noise_to_prior : the variance of an answer's noise over the prior variance of an option's value.
        By default 1/2.8 for the hybrid and 1/2 for the tree.
    max_depth : of the tree; by default 4, or 12 for the plain tree on ranges.
    random_state : the same seed and answers give the same questions.
    """

    _journal: Journal[ElicitationState, AnswerEvent]
    _new_points: pd.DataFrame | None = None  # in ranges: the pair last asked, if it has a point not yet stored

    def __init__(
        self,
        options: pd.DataFrame,
        *,
        goal: Goal = "both",
        model: ModelName = "hybrid",
        attributes: Sequence[str] | None = None,
        directions: Mapping[str, Way] | None = None,
        units: Mapping[str, str] | None = None,
        noise_to_prior: float | None = None,
        max_depth: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        settings = ElicitationSettings(goal, model, noise_to_prior, max_depth, checked_seed(random_state))
        space = TableSpace.checked(options, attributes=attributes, directions=directions, units=units)
        self._journal = MemoryJournal(ElicitationState(space, settings))

    @classmethod
    def from_ranges(
        cls,
        ranges: Mapping[str, Sequence[float]],
        *,
        goal: Goal = "best",
        model: ModelName = "hybrid",
        directions: Mapping[str, Way] | None = None,
        units: Mapping[str, str] | None = None,
        noise_to_prior: float | None = None,
        max_depth: int | None = None,
        random_state: int | None = 0,
    ) -> "Elicitation":
        """Search numeric ranges, each `(low, high)` or `(low, high, step)`.

        Points are numbered from 1 as they are shown, and `options` holds their values.
        """
        settings = ElicitationSettings(goal, model, noise_to_prior, max_depth, checked_seed(random_state))
        space = RangeSpace.checked(ranges, directions=directions, units=units)
        return cls._over(MemoryJournal(ElicitationState(space, settings)))

    @classmethod
    def _over(cls, journal: Journal[ElicitationState, AnswerEvent]) -> "Elicitation":
        elicitation = cls.__new__(cls)
        elicitation._journal = journal
        return elicitation

    def ask(self) -> tuple[Hashable, Hashable] | None:
        """The pair to show, in random order; the same until it is answered. None when no pair is left."""
        state = self._journal.read()
        if (question := state.ask()) is None:
            return None
        rows = [question.first, question.second]
        self._new_points = state.options.iloc[rows] if question.new_points else None
        first, second = state.options.index[rows].tolist()
        return first, second

    def tell(self, first: Hashable, second: Hashable, answer: Verdict, *, key: str | None = None) -> None:
        """Record "first", "second", "equal" or "skip" for any pair.

        A `key` that comes again with the same answer adds nothing, and with another is refused.
        """

        def decide(now: ElicitationState) -> Answered:
            rows = now.row_of(first), now.row_of(second)
            shown = self._new_points
            if (
                shown is not None
                and {first, second} == set(shown.index)
                and not now.options.loc[shown.index].equals(shown)
            ):
                raise InputError("Another writer has given these numbers to other points. Call ask() again.")
            return now.answered([(*rows, answer)])

        self._journal.write(decide, key=key, request=(str(first), str(second), answer))

    def undo(self, *, key: str | None = None) -> None:
        """Take back the latest answer in force."""
        self._journal.write(ElicitationState.undone, key=key, request="undo")

    @property
    def options(self) -> pd.DataFrame:
        return self._journal.read().options.copy()

    @property
    def answers(self) -> pd.DataFrame:
        """A row per answer in force, oldest first: `first`, `second`, `answer`."""
        return self._journal.read().answer_table()

    @property
    def tree(self) -> Tree:
        """A frozen value; `str()` gives its rules."""
        return self._journal.read().tree

    def ranking(self, *, follow_tree: bool = False) -> pd.DataFrame:
        """The options by id, best first. With `follow_tree`, the tree's leaves are ordered before their options.

        Columns: `rank`, which options that the model cannot tell apart share; `value`; the 90% intervals
        `value_low`, `value_high`, `rank_low` and `rank_high`; and `comparisons`, 0 for an option never compared.
        """
        state = self._journal.read()
        return Results(state.fit).ranking(state.shown_shape if follow_tree else None)

    def score(self, options: pd.DataFrame) -> pd.DataFrame:
        """Give the `rank` (among themselves), `value`, `value_low` and `value_high` of new options, in order.

        An option that is unlike any that was compared, such as one with a blank where there never was one, gets NaN
        and a warning. The column `why_not_scored` then gives the reason.
        """
        fit = self._journal.read().fit
        if not len(fit.space.points):
            raise InputError("Nothing has been compared yet. Answer a question before scoring new points.")
        scored = Results(fit).scores(options)
        if NOT_SCORED in scored:
            reasons = scored[NOT_SCORED][scored[NOT_SCORED] != ""]
            warnings.warn(not_judged("scored", reasons.index, reasons), InputWarning, stacklevel=2)
        return scored

    def scorecard(self) -> pd.DataFrame:
        """Give the `points` that each `level` of each `attribute` adds to an option's value, the widest span first."""
        return Results(self._journal.read().fit).scorecard()

    def difference(self, first: Hashable, second: Hashable) -> pd.DataFrame:
        """Split the gap in value between two options into parts, whose `points` add up to it."""
        state = self._journal.read()
        return Results(state.fit).difference(state.row_of(first), state.row_of(second))

    def __repr__(self) -> str:
        state = self._journal.read()
        return f"Elicitation({len(state.options):,} options, {len(state.answers):,} answers)"
