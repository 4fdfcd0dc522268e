"""From the library's arguments to a protocol and its baseline."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from engine._wording import named
from engine.errors import InputError, InputWarning
from engine.tables._matching import with_columns
from engine.trials._actions import UNLISTED, Actions
from engine.trials._baseline import fit_baseline
from engine.trials._drift import drift_in
from engine.trials._history import read_history
from engine.trials._ledger import Ledger
from engine.trials._protocol import Measure, Protocol
from engine.trials._readiness_findings import obstacle
from engine.trials._rules import Standard

Names = str | Sequence[str]
StandardFunction = Callable[[Mapping[str, Any]], object]


def _names(argument: str, given: Names) -> list[str]:
    names: list[Any] = [given] if isinstance(given, str) or not pd.api.types.is_list_like(given) else list(given)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError(f"{argument} must be a column's name, or a list of different ones, not {given!r}.")
    return names


def function_columns(actions: Actions) -> tuple[str, ...]:
    """Where a function's answer is put, so that the trial can treat it as a column."""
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


def first_ledger(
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
    **limits: Any,
) -> Ledger:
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
    safety = tuple(Measure(name, name in lower, margins[name]) for name in outcomes)
    protocol = Protocol(
        tuple(_names("context", context)),
        allowed,
        standard,
        safety,
        Measure(goal, goal in lower),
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
    return Ledger(protocol, baseline)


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
