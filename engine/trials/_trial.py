"""SafeOpt-CPC, for the library."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from engine._journal import MemoryJournal
from engine._wording import named
from engine.errors import InputError, InputWarning
from engine.tables._new_rows import check_units
from engine.trials._arguments import Names, StandardFunction, first_ledger, function_columns, standard_cells
from engine.trials._cases import cells_of
from engine.trials._enrolling import TrialJournal, enrol
from engine.trials._events import Event
from engine.trials._ledger import Ledger
from engine.trials._logs import library_log
from engine.trials._progress import why_void
from engine.trials._protocol import Method
from engine.trials._recording import checked_outcomes, corrected, implausible, lost, recorded

Outcome = float | Mapping[str, float]


@dataclass(frozen=True)
class Proposal:
    number: int
    action: Any
    reason: str


class Trial:
    """Try something better than standard care, one case at a time, after SafeOpt-CPC (Avery et al., arXiv 2607.05620).

    On average at most `alpha` of the planned cases do worse than standard care would have done for them by more than
    the margin. docs/method-trials.md says what that assumes, and what it does not cover.

    Parameters
    ----------
    history : past cases, with their context, action and outcomes. Those that had standard care give the bound.
    context : the columns that are known before acting: numbers or categories, with blanks allowed.
    action : one column, or two. With two, an action is a tuple.
    outcome : the safety outcome, or a list of them. With a list, margins and outcomes are mappings by column.
    actions : the allowed values. Numbers are doses, so that near ones act alike; give codes of treatments as text.
    standard_of_care : an allowed action, a function from a case to one, or the column that holds it.
    margin : how much worse than standard care is tolerable, in the outcome's units.
    objective : the column to improve; by default the first safety outcome.
    lower_is_better : the outcomes, or the objective, for which that is so.
    largest_step : how many allowed values a dose may lie from standard care, or from one that has gone well. With
        None, even the first case may be offered the farthest.
    method : "adapted", or "published" for our rebuild of the published choice of action. Both keep the gate.
    """

    _journal: TrialJournal
    _function: StandardFunction | None

    def __init__(
        self,
        history: pd.DataFrame,
        *,
        context: Names,
        action: Names,
        outcome: Names,
        actions: Iterable[object],
        standard_of_care: object,
        margin: Outcome,
        objective: str | None = None,
        lower_is_better: Names = (),
        alpha: float = 0.1,
        planned: int = 200,
        largest_step: int | None = 1,
        method: Method = "adapted",
        random_state: int = 0,
    ) -> None:
        ledger = first_ledger(
            history,
            context=context,
            action=action,
            outcome=outcome,
            actions=actions,
            standard_of_care=standard_of_care,
            margin=margin,
            objective=objective,
            lower_is_better=lower_is_better,
            alpha=alpha,
            planned=planned,
            largest_step=largest_step,
            method=method,
            random_state=random_state,
        )
        self._journal, self._function = MemoryJournal(ledger), standard_of_care if callable(standard_of_care) else None

    @classmethod
    def _over(cls, journal: TrialJournal, function: StandardFunction | None) -> "Trial":
        trial = cls.__new__(cls)
        trial._journal, trial._function = journal, function
        return trial

    def propose(self, case: Mapping[str, Any], *, key: str | None = None) -> Proposal:
        """Enrol the case. A departure from standard care holds a place in the budget until its outcome is recorded.

        A repeated `key` enrols nothing, and gives its first proposal again.
        """
        protocol = self._journal.read().protocol
        if protocol.standard.columns == function_columns(protocol.actions) and isinstance(case, Mapping | pd.Series):
            if not callable(self._function):
                raise InputError(
                    "This trial's standard of care is a function, which cannot be stored. Give it again, as "
                    "study.trial(name, standard_of_care=function)."
                )
            # The function must see the case in the spelling that the bound does.
            context = cells_of(
                case, [each for each in self._journal.read().baseline.fields if each.name in protocol.context]
            )
            case = {**case, **{name: math.nan if cell is None else cell for name, cell in context.items()}}
            case = {**case, **standard_cells(protocol.actions, self._function, dict(case), "this case")}
        check_units(getattr(case, "attrs", {}).get("units", {}), protocol.case_units)
        found = enrol(self._journal, case, key=key)
        return Proposal(found.number, protocol.actions.value(found.action), found.reason)

    def record(
        self,
        number: int,
        *,
        action: object,
        outcome: Outcome | None = None,
        objective: float | None = None,
        unlisted: bool = False,
        key: str | None = None,
    ) -> None:
        """What was really done, and what came of it: now or later, in any order.

        Outcomes may come in several calls, and a breach counts as soon as its own outcome is in.
        With `unlisted`, the action may be one that is not allowed, which counts as a departure and teaches nothing. A
        departure for which the budget has no room is logged, with a warning that it voids the guarantee.
        """
        given, outcomes = self._action(action, unlisted), self._outcomes(outcome, objective)
        key = None if key is None else f"record {number} {key}"
        request = given, sorted(checked_outcomes(self._journal.read(), outcomes).items())
        self._write(lambda ledger: recorded(ledger, number, given, outcomes), key, request)
        self._warn_if_implausible(number)

    def correct(
        self,
        number: int,
        *,
        action: object = None,
        outcome: Outcome | None = None,
        objective: float | None = None,
        unlisted: bool = False,
        reason: str = "",
    ) -> None:
        """Replace what is given, by a new event. The case keeps the threshold that it had when it was enrolled."""
        given = None if action is None else self._action(action, unlisted)
        outcomes = self._outcomes(outcome, objective)
        self._write(lambda ledger: corrected(ledger, number, given, outcomes, str(reason)))
        self._warn_if_implausible(number)

    def mark_lost(self, number: int) -> None:
        """A lost departure keeps its place in the budget, unless its outcome is recorded after all."""
        self._write(lambda ledger: lost(ledger, number))

    @property
    def log(self) -> pd.DataFrame:
        """By number: `standard_of_care`, `recommended`, `action`, `reason`, and a `status` of "awaited", "lost",
        "recorded" or "flagged" (a breach)."""
        return library_log(self._journal.read())

    @property
    def budget_left(self) -> int:
        """The breaches allowed, less those seen and the pending departures. Below 1, all get standard care."""
        return self._journal.read().account.left

    @property
    def guarantee_holds(self) -> bool:
        """False after a departure that had no room in the budget, or while a correction leaves it overspent."""
        return self._journal.read().guarantee_holds

    def _action(self, action: object, unlisted: bool) -> int:
        actions = self._journal.read().protocol.actions
        return actions.find(action) if unlisted else actions.number_of(action, "The action")

    def _outcomes(self, outcome: Outcome | None, objective: float | None) -> dict[str, object]:
        protocol = self._journal.read().protocol
        names, goal = [each.column for each in protocol.safety], protocol.objective.column
        found: dict[str, object] = {}
        if isinstance(outcome, Mapping | pd.Series):
            found.update(outcome.items())
        elif outcome is not None and len(names) > 1:
            raise InputError(f"outcome must be a mapping, with a number for each of {named(names)}.")
        elif outcome is not None:
            found[names[0]] = outcome
        if unknown := set(found) - set(protocol.outcome_columns):
            raise InputError(f"outcome names {named(unknown)}, but this trial's are {named(names)}.")
        if objective is not None and found.setdefault(goal, objective) != objective:
            raise InputError(
                f"{named([goal])} is both an outcome and the objective, and was given two values. Give one."
            )
        return found

    def _warn_if_implausible(self, number: int) -> None:
        ledger = self._journal.read()
        for doubt in implausible(ledger, outcomes) if (outcomes := ledger.case(number).outcomes) else ():
            warnings.warn(f"{doubt} If that is a slip, correct it.", InputWarning, stacklevel=3)

    def _write(self, decide: Callable[[Ledger], Event], key: str | None = None, request: object = None) -> None:
        held = self.guarantee_holds
        self._journal.write(decide, key=key, request=request)
        if held and (why := why_void(self._journal.read())):
            warnings.warn(why, InputWarning, stacklevel=3)
