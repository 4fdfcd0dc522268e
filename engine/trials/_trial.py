"""SafeOpt-CPC for the library: from its arguments to a protocol, and the running trial."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.checks import checked_seed
from engine.errors import InputError, InputWarning
from engine.journal import MemoryJournal
from engine.tables import check_units, checked_text, matched, with_columns
from engine.trials._actions import UNLISTED, Actions, Standard
from engine.trials._baseline import drift_in, fit_baseline
from engine.trials._characteristics import WhatIf, operating_characteristics, usual_scenarios
from engine.trials._conclusion import Conclusion
from engine.trials._enrolling import TrialJournal, enrol
from engine.trials._history import cells_of, number, read_history
from engine.trials._protocol import Measure, Protocol, StoppingRules, TrialMethod, is_yes_no
from engine.trials._readiness import obstacle
from engine.trials._recording import Recorder, checked_outcomes, implausible
from engine.trials._state import TrialEvent, TrialState
from engine.wording import named, quoted, unused_name

Names = str | Sequence[str]
StandardFunction = Callable[[Mapping[str, Any]], object]
OutcomeValues = float | str | Mapping[str, float | str]
Target = Sequence[float] | Mapping[str, Sequence[float]] | None


def _names(argument: str, given: Names) -> list[str]:
    names: list[Any] = [given] if isinstance(given, str) or not pd.api.types.is_list_like(given) else list(given)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError(f"{argument} must be a column's name, or a list of different ones, not {given!r}.")
    return names


def function_columns(actions: Actions) -> tuple[str, ...]:
    """Name the columns where a function's answer is put, so that the trial can treat it as a column."""
    return tuple(f"{column} (standard of care)" for column in actions.columns)


def standard_cells(
    actions: Actions, function: StandardFunction, case: Mapping[str, Any], whose: str
) -> dict[str, object]:
    try:
        action = function(case)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The standard of care fails on {whose}, with {error!r}. Check its columns and blanks."
        ) from error
    number = actions.number_of(action, f"The standard of care of {whose}")
    return dict(zip(function_columns(actions), actions.settings[number], strict=True))


def first_state(
    history: pd.DataFrame,
    *,
    context: Names,
    action: Names,
    outcome: Names,
    actions: Iterable[object],
    standard_of_care: object,
    margin: float | Mapping[str, float],
    objective: str | None,
    lower_is_better: Names,
    target: Target,
    **limits: Any,
) -> TrialState:
    if not isinstance(history, pd.DataFrame) or history.empty or history.columns.has_duplicates:
        raise InputError("history must be a DataFrame with a row for each past case, and no column twice.")
    allowed, outcomes = Actions.checked(_names("action", action), actions), _names("outcome", outcome)
    margins = margin if isinstance(margin, Mapping) else dict.fromkeys(outcomes[:1], margin)
    if not outcomes or set(margins) != set(outcomes):
        raise InputError(
            f"Name a safety outcome, and give margin as a mapping with a number for each of {named(outcomes)}."
        )
    goal, lower = (
        outcomes[0] if objective is None else _names("objective", [objective])[0],
        _names("lower_is_better", lower_is_better),
    )
    if unknown := set(lower) - {*outcomes, goal}:
        raise InputError(
            f"lower_is_better names {named(sorted(unknown))}, which is neither an outcome nor the objective."
        )
    with_columns(history, _names("context", context))
    units = dict(history.attrs.get("units", {}))
    standard, history = _standard(standard_of_care, allowed, history)
    ranges, recorded = (
        _ranges(target, outcomes, goal, lower),
        with_columns(history, list(dict.fromkeys([*outcomes, goal]))),
    )
    measures = {
        name: Measure(
            name,
            name in lower,
            margins.get(name, 0),
            is_yes_no=name not in ranges and is_yes_no(recorded[name]),
            target=ranges.get(name),
        )
        for name in (*outcomes, goal)
    }
    protocol = Protocol(
        tuple(_names("context", context)),
        allowed,
        standard,
        tuple(side for name in outcomes for side in measures[name].as_safety()),
        measures[goal].as_objective(),
        units=units,
        **limits,
    )
    past = read_history(protocol, history)
    baseline = fit_baseline(protocol, past)
    if drift := drift_in(protocol, past, baseline):
        raise InputError(
            f"{drift} If it has settled, bring only the rows since. If not, the trial needs new control rows as it "
            "goes, which the app takes."
        )
    for note in filter(None, [obstacle(protocol, baseline), *past.notes]):
        warnings.warn(note, InputWarning, stacklevel=3)
    return TrialState(protocol, baseline)


def _ranges(target: Target, outcomes: list[str], goal: str, lower: list[str]) -> dict[str, tuple[float, float]]:
    if target is None:
        return {}
    if not isinstance(target, Mapping) and len(outcomes) > 1:
        raise InputError(f"With several outcomes, give target as a mapping, such as {{{outcomes[0]!r}: (2, 3)}}.")
    ranges = {}
    for name, ends in (target if isinstance(target, Mapping) else {outcomes[0]: target}).items():
        if name not in (*outcomes, goal) or name in lower:
            raise InputError(
                f"target names {quoted(name)}, which must be an outcome or the objective, and not in lower_is_better."
            )
        if not pd.api.types.is_list_like(ends) or len(ends) != 2:
            raise InputError(f"The target of {quoted(name)} must be a pair (low, high), not {ends!r}.")
        low, high = (number(end, "target", {}) for end in ends)
        ranges[name] = low, high
    return ranges


def _standard(given: object, actions: Actions, history: pd.DataFrame) -> tuple[Standard, pd.DataFrame]:
    if callable(given):
        rows = zip(history.index, history.to_dict("records"), strict=True)
        cells = [standard_cells(actions, given, case, f"row {row} of the history") for row, case in rows]
        return Standard(columns=function_columns(actions)), pd.concat(
            [history, pd.DataFrame(cells, history.index)], axis=1
        )
    columns = tuple(given) if isinstance(given, list | tuple) else (given,)
    names_columns = len(columns) == len(actions.columns) and all(
        isinstance(each, str) and each in history for each in columns
    )
    if names_columns and actions.find(given) == UNLISTED:
        return Standard(columns=columns), history
    return Standard(actions.number_of(given, "The standard of care")), history


def library_log(state: TrialState) -> pd.DataFrame:
    def value(action: int) -> object:
        return None if action == UNLISTED else state.protocol.actions.value(action)

    rows = [
        (
            case.number,
            value(case.enrolled.standard),
            value(case.enrolled.action),
            value(case.action),
            case.status().replace("breach", "flagged"),  # the word that the library has promised
            case.enrolled.reason,
        )
        for case in state.cases
    ]
    log = pd.DataFrame(rows, columns=["number", "standard_of_care", "recommended", "action", "status", "reason"])
    for column in state.protocol.outcome_columns:
        log[unused_name(column, list(log))] = np.array([case.outcomes.get(column) for case in state.cases], float)
    return log.set_index("number")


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
    margin : how much worse than standard care is tolerable, in the outcome's units. For a yes/no outcome (0 and 1,
        or booleans), it is the tolerated extra harms per case: 0.05 is 5 per 100.
    target : a range (low, high) that the outcome should stay in, or a mapping of them by outcome. Too low and too high
        then each have a limit, and as the objective it counts whether a case is in range.
    objective : the column to improve; by default the first safety outcome.
    lower_is_better : the outcomes, or the objective, for which that is so. Name a yes/no outcome if 1 is the harm.
    worthwhile, stopping : the smallest gain that matters, and the `StoppingRules`, of which none is on by default.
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
        margin: float | Mapping[str, float],
        objective: str | None = None,
        lower_is_better: Names = (),
        alpha: float = 0.1,
        planned: int = 200,
        largest_step: int | None = 1,
        target: Target = None,
        worthwhile: float = 0,
        stopping: StoppingRules | None = None,
        aim: str = "",
        eligibility: str = "",
        method: TrialMethod = "adapted",
        random_state: int | None = 0,
    ) -> None:
        state = first_state(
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
            target=target,
            worthwhile=worthwhile,
            stopping=stopping or StoppingRules(),
            aim=checked_text(aim, "aim"),
            eligibility=checked_text(eligibility, "eligibility"),
            method=method,
            random_state=checked_seed(random_state),
        )
        self._journal, self._function = MemoryJournal(state), standard_of_care if callable(standard_of_care) else None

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
        check_units(getattr(case, "attrs", {}).get("units", {}), protocol.case_units)
        if isinstance(case, Mapping | pd.Series):
            case = self._with_standard(case)
        found = enrol(self._journal, case, key=key)
        if found.is_unsuited:
            warnings.warn(found.reason, InputWarning, stacklevel=2)
        return Proposal(found.number, protocol.actions.value(found.action), found.reason)

    def _stored_function(self) -> StandardFunction | None:
        protocol = self.state.protocol
        if protocol.standard.columns != function_columns(protocol.actions):
            return None
        if not callable(self._function):
            raise InputError(
                "This trial's standard of care is a function, which cannot be stored. Give it again, as "
                "study.trial(name, standard_of_care=function)."
            )
        return self._function

    def _with_standard(self, case: Mapping[str, Any]) -> Mapping[str, Any]:
        """Add the answer of a standard of care that is a function. It sees the case in the bound's spelling."""
        if (function := self._stored_function()) is None:
            return case
        protocol = self.state.protocol
        context = cells_of(case, [each for each in self.state.baseline.fields if each.name in protocol.context])
        case = {**case, **{name: math.nan if cell is None else cell for name, cell in context.items()}}
        return {**case, **standard_cells(protocol.actions, function, case, "this case")}

    def _history_with_standard(self, history: pd.DataFrame) -> pd.DataFrame:
        function = self._stored_function()
        return _standard(function, self.state.protocol.actions, history)[1] if function else history

    def record(
        self,
        number: int,
        *,
        action: object,
        outcome: OutcomeValues | None = None,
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
        self._write(lambda state: Recorder(state).recorded(number, given, outcomes), key, request)
        self._warn_if_implausible(number)

    def correct(
        self,
        number: int,
        *,
        action: object = None,
        outcome: OutcomeValues | None = None,
        objective: float | None = None,
        unlisted: bool = False,
        reason: str = "",
    ) -> None:
        """Replace what is given, by a new event. The case keeps the threshold that it had when it was enrolled."""
        given = None if action is None else self._action(action, unlisted)
        outcomes = self._outcomes(outcome, objective)
        self._write(lambda state: Recorder(state).corrected(number, given, outcomes, str(reason)))
        self._warn_if_implausible(number)

    def mark_lost(self, number: int) -> None:
        """A lost departure keeps its place in the budget, unless its outcome is recorded after all."""
        self._write(lambda state: Recorder(state).lost(number))

    def correct_case(self, number: int, changes: Mapping[str, Any], *, reason: str) -> None:
        """Put right what was known of a case. Its standard of care and its limits follow."""
        cells = self.state.case(number).enrolled.cells
        theirs = matched(changes, cells)
        case = self._with_standard(cells | {theirs.get(name, name): value for name, value in changes.items()})
        self._write(lambda state: Recorder(state).context_corrected(number, case, reason))

    def note_adverse_event(self, number: int, term: str, *, grade: int, serious: bool = False, note: str = "") -> None:
        """Note an adverse event of grade 1 to 5. The same term again replaces it, and grade 0 withdraws it."""
        self._write(lambda state: Recorder(state).adverse_event(number, term, grade, is_serious=serious, note=note))

    def amend(self, *, reason: str, approval: str = "", resume: bool = False, **changes: Any) -> None:
        """Change `planned`, `largest_step`, `worthwhile`, `stopping`, `aim`, `eligibility` or `withdrawn` actions.

        `resume` lifts a halt for an adverse event or for futility, once that has been reviewed.
        """
        if "withdrawn" in changes:
            changes["withdrawn"] = tuple(self._action(each, False) for each in changes["withdrawn"])
        self._write(lambda state: Recorder(state).amended(changes, reason, approval, resume=resume))

    def change_standard_care(self, *, reason: str, action: object = None, history: pd.DataFrame | None = None) -> None:
        """Declare that standard care has changed. Nobody departs from it until a `history` of it is given."""
        standard = None if action is None else Standard(self._action(action, False))
        history = None if history is None else self._history_with_standard(history)
        self._write(lambda state: Recorder(state).standard_changed(standard, history, reason))

    def stop(self, *, reason: str) -> None:
        """End enrolment. Outcomes can still be recorded."""
        self._write(lambda state: Recorder(state).stopped(reason))

    def conclusion(self) -> Conclusion:
        """Give the rule that did best, with its gain over standard care and whether that `is_better`."""
        return self.state.results.conclusion()

    def operating_characteristics(
        self, history: pd.DataFrame, scenarios: Sequence[WhatIf] | None = None, *, runs: int = 1_000
    ) -> pd.DataFrame:
        """Simulate the design on its history, beside equal randomisation, by default in four usual scenarios."""
        protocol, baseline = self.state.protocol, self.state.baseline
        history = self._history_with_standard(history)
        past, scenarios = read_history(protocol, history), scenarios or usual_scenarios(protocol, baseline)
        return pd.DataFrame(operating_characteristics(protocol, past, baseline, scenarios, runs))

    @property
    def log(self) -> pd.DataFrame:
        """The cases so far.

        By number: `standard_of_care`, `recommended`, `action`, `reason`, and a `status` of "awaited", "lost",
        "recorded" or "flagged" (a breach). The outcomes follow under their own names, with NaN until they are in.
        """
        return library_log(self._journal.read())

    @property
    def state(self) -> TrialState:
        """The trial as it stands, for the charts in `engine.figures`. It does not follow later steps."""
        return self._journal.read()

    def __repr__(self) -> str:
        budget = self.state.account
        return f"Trial({budget.enrolled:,} of {budget.planned:,} cases, {budget.left} left in the budget)"

    @property
    def budget_left(self) -> int:
        """How many more departures could all go badly, by the tightest budget. Below 1, all get standard care."""
        return self._journal.read().account.left

    @property
    def guarantee_holds(self) -> bool:
        """Whether the guarantee holds. It is void after a departure with no room, or while the budget is overspent."""
        return self._journal.read().guarantee_holds

    def _action(self, action: object, unlisted: bool) -> int:
        actions = self._journal.read().protocol.actions
        return actions.find(action) if unlisted else actions.number_of(action, "The action")

    def _outcomes(self, outcome: OutcomeValues | None, objective: float | None) -> dict[str, object]:
        protocol = self._journal.read().protocol
        names, goal = list(dict.fromkeys(each.column for each in protocol.safety)), protocol.objective.column
        found: dict[str, object] = {}
        if isinstance(outcome, Mapping | pd.Series):
            found.update(outcome.items())
        elif outcome is not None and len(names) > 1:
            raise InputError(f"outcome must be a mapping, with a value for each of {named(names)}.")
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
        state = self._journal.read()
        for doubt in implausible(state, outcomes) if (outcomes := state.case(number).outcomes) else ():
            warnings.warn(f"{doubt} If that is a slip, correct it.", InputWarning, stacklevel=3)

    def _write(
        self, decide: Callable[[TrialState], TrialEvent], key: str | None = None, request: object = None
    ) -> None:
        held = self.guarantee_holds
        self._journal.write(decide, key=key, request=request)
        if held and (why := self._journal.read().why_void()):
            warnings.warn(why, InputWarning, stacklevel=3)
