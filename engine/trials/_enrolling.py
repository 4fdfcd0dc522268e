"""From a new case to its recommendation, with the reason that is stored beside it."""

import hashlib
import importlib.util
import threading
import uuid
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.journal import Journal
from engine.rounding import percent, rounded
from engine.tables import Table, as_labels, check_units, checked_text, folded, matched
from engine.trials._actions import UNLISTED
from engine.trials._baseline import Baseline, Forecast, Observation
from engine.trials._conformal import rows_needed
from engine.trials._gaussian_process import ActionPosterior, ArrayProcess, MakeProcess, OutcomeModels
from engine.trials._history import Cell, as_frame, as_in_history, cells_of
from engine.trials._protocol import Measure, amount, difference, harm_name
from engine.trials._safeopt import ActionChoice, choose
from engine.trials._state import Case, ChoiceSnapshot, Enrolled, TrialEvent, TrialState
from engine.wording import counted, named, quoted

TrialJournal = Journal[TrialState, TrialEvent]
_MOST_SOLVED_AFRESH = 400  # cases with an outcome
_UPDATED: WeakKeyDictionary[Baseline, tuple[set[Case], OutcomeModels | None]] = WeakKeyDictionary()
_UPDATING = threading.Lock()
_OWN_JUDGEMENT = "The trial cannot advise on it, so decide for yourself and log what is given."


def limit_text(threshold: float, measure: Measure) -> str:
    if measure.is_yes_no:
        return f"the risk of {harm_name(measure)} at most {percent(min(measure.best - threshold, 1))}"
    return (
        f"{measure.column} {'at most' if measure.lower_is_better else 'at least'} "
        f"{amount(measure.sign * threshold, measure)}"
    )


def reason_for(
    state: TrialState, choice: ActionChoice, picture: ChoiceSnapshot | None, thresholds: np.ndarray, oddity: str
) -> str:
    protocol = state.protocol
    if picture is None:
        return f"Standard care, because {_without_looking(state, choice, oddity)}."
    limits = " and ".join(map(limit_text, thresholds.tolist(), protocol.safety))
    gain, objective = float(picture.gains[choice.action]), protocol.objective
    near = " within the largest step" if protocol.largest_step else ""
    match choice.why:
        case "nothing safe":
            return f"Standard care, because no other action{near} is known well enough to keep {limits}."
        case "nothing better":
            return f"Standard care, because no action{near} that looks safe promises enough in {objective.name}."
        case "probe":
            return (
                f"Exploratory: it is not yet known to keep {limits}, but it may, and the budget has room to find out."
            )
    keeps = f"{'is likely to' if protocol.method == 'adapted' and not protocol.harms else 'may'} keep {limits}"
    if gain > picture.gain_spreads[choice.action] / 2:
        way = "lower" if objective.lower_is_better else "raise"
        return f"It is expected to {way} {objective.name} by about {difference(gain, objective)}, and {keeps}."
    return f"It {keeps}, and is worth trying: its effect on {objective.name} is not yet known."


def _without_looking(state: TrialState, choice: ActionChoice, oddity: str) -> str:
    account, protocol = state.account, state.protocol
    if choice.why == "ruled out":
        return (
            "the protocol rules out every other "
            f"action{' within the largest step' if protocol.largest_step else ''} for "
            "this case"
        )
    if choice.why == "caution":
        return "breaches have come faster than planned; departures resume after more cases"
    if state.awaits_history:
        return "standard care has changed, and the limits wait for a history of it"
    for harm, own in zip(protocol.harms, account.harms, strict=True):
        if choice.why == "gate" and own.left < 1:
            return (
                f"one more case of {harm_name(harm)} could pass its budget of {rounded(own.budget, 3)} extra, with "
                "pending cases counted as harmed"
            )
    if choice.why == "gate" and not account.budget:
        return f"{counted(account.planned, 'planned case')} at this tolerated rate leave no budget for a breach"
    if choice.why == "gate":
        return (
            f"the safety budget of {account.budget} is taken up by {counted(account.breaches, 'breach', 'breaches')} "
            f"and {account.pending} pending"
        )
    if oddity:
        return f"the history has too few cases with {oddity} to say what standard care would give"
    if (count := len(state.calibration.weights)) < (needed := rows_needed(protocol.miss_rate)):
        return f"the bound has {count} calibration rows from the history, and needs {needed}"
    if protocol.shift.change == "drift":
        return "the control rows are too few or too old to bound what standard care would give; add new ones"
    return "cases like this one got standard care too rarely in the history to bound what it would give"


def enrol(journal: TrialJournal, case: object, *, key: str | None = None, label: str = "") -> Enrolled:
    """The same `key` again gives the same case. If another writer gets in first, the gate is tested afresh."""
    request = request_of(uuid.uuid4().hex if key is None else key)
    journal.write(
        lambda state: _enrolled(state, case, request, " ".join(checked_text(label, "reference").split())), key=request
    )
    found = journal.read().enrolled_by(request)
    assert found
    if found.cells != cells_of(case, journal.read().baseline.fields):
        raise InputError(f"That key was used for case {found.number}, which is another case. Give each its own key.")
    return found


def request_of(key: object) -> str:
    return hashlib.sha256(str(key).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Screener:
    """Checks new cases before they are enrolled."""

    state: TrialState

    def new_cases(self, table: Table, label_column: str) -> dict[str, pd.Series]:
        """List a table's new cases by reference, after checking every row.

        One that is already enrolled is passed over, so a sheet may grow.
        """
        check_units(table.units, self.state.protocol.case_units)
        frame = table.frame
        cases = as_in_history(frame, self.state.baseline.fields)
        labels = pd.Series(as_labels(frame[label_column]), frame.index, object).fillna("")
        if (is_unusable := (labels == "") | labels.map(folded).duplicated()).any():
            raise InputError(
                f"In row {is_unusable.idxmax()}, {quoted(label_column)} is blank or comes again. Give each "
                "case its own."
            )
        known = {folded(case.enrolled.label): case for case in self.state.cases}
        new = [row for row in frame.index if folded(labels[row]) not in known]
        if len(new) > (room := self.state.protocol.planned - len(self.state.cases)):
            raise InputError(f"This table has {len(new):,} cases, and only {room:,} more are planned. Bring fewer.")
        for row in frame.index:
            try:
                cells, twin = eligible(self.state, cases.loc[row])[0], known.get(folded(labels[row]))
                if twin and twin.enrolled.cells != cells:
                    raise InputError(
                        f"{quoted(labels[row])} is already enrolled, as case {twin.number}, with other values."
                    )
            except InputError as error:
                raise InputError(f"Row {row}: {error} No row was enrolled.") from error
        if not new:
            raise InputError("All these cases have already been enrolled. Nothing was changed.")
        return {labels[row]: cases.loc[row] for row in new}

    def doubts_about(self, case: object) -> list[str]:
        """An enrolment cannot be taken back, so what looks like a slip should be asked about first."""
        cells, standard, _ = eligible(self.state, case)
        blank = [name for name, cell in cells.items() if cell is None]
        return ([f"Left blank: {named(blank)}."] if blank else []) + doubts_about(self.state, cells, standard)


def doubts_about(state: TrialState, cells: dict[str, Cell], standard: int) -> list[str]:
    """Say what the history has against a case's values, or against its standard of care."""
    if unsuited := _why_unsuited(state, cells, standard):
        return [unsuited]
    oddity = _forecast(state, cells, standard).oddities[0]
    return (
        [f"The history has too few cases with {oddity}, so the trial can advise only standard care."] if oddity else []
    )


def standard_of(state: TrialState, cells: dict[str, Cell]) -> int:
    protocol, rule = state.protocol, state.protocol.standard
    summed = [term.column for term in rule.formula.terms] if rule.formula else []
    for column in dict.fromkeys([*summed, *(each.column for each in protocol.conditions)]):
        _check_spelling(state, column, cells[column])
    if (standard := int(rule.of(as_frame([cells], state.baseline.fields), protocol.actions)[0])) == UNLISTED:
        if blank := [name for name in rule.needs if cells[name] is None]:
            raise InputError(f"The standard of care depends on {named(blank)}, which is blank. Fill it in.")
        given = tuple(cells[name] for name in rule.columns)
        protocol.actions.number_of(given if len(given) > 1 else given[0], "This case's standard of care")
    return standard


def eligible(state: TrialState, case: object) -> tuple[dict[str, Cell], int, np.ndarray]:
    """The case's cells, its standard of care, and the actions that are not ruled out for it."""
    cells = cells_of(case, state.baseline.fields)
    standard, allowed = (
        standard_of(state, cells),
        state.protocol.allowed_for(as_frame([cells], state.baseline.fields))[0],
    )
    if not allowed[standard]:
        raise InputError(
            f"The standard of care, {state.protocol.actions.text(standard)}, is ruled out for this case, so it cannot "
            "be enrolled. Treat it outside the trial, or fill in a blank that rules it out."
        )
    return cells, standard, allowed


def _why_unsuited(state: TrialState, cells: dict[str, Cell], standard: int) -> str:
    baseline, actions, frame = state.baseline, state.protocol.actions, as_frame([cells], state.baseline.fields)
    if not (baseline.usual and baseline.is_unsuited(frame, np.array([standard]), actions)[0]):
        return ""
    median, low, high = map(rounded, baseline.usual.ranges(baseline.contexts.encode(frame))[0])
    return (
        f"Standard care, {actions.text(standard)}, may not suit this case: past cases like it got about "
        f"{' '.join([median, *filter(None, actions.units)])}, and nine in ten got from {low} to {high}."
    )


def limits_for(state: TrialState, cells: dict[str, Cell], standard: int) -> tuple[Forecast, np.ndarray, np.ndarray]:
    """Give what standard care is expected to do for a case, with its bounds and thresholds."""
    protocol, seen = state.protocol, _forecast(state, cells, standard)
    bounds = seen.bounds(
        state.calibration.quantiles(seen.weights, protocol.miss_rate, len(state.cases), protocol.decay)
    )
    if state.awaits_history:
        bounds = np.full_like(bounds, np.inf)
    return seen, bounds[0], seen.thresholds(bounds, protocol)[0]


def _check_spelling(state: TrialState, column: str, cell: Cell) -> None:
    """A rule about "yes" must not let "Y" through."""
    levels = next(each.levels for each in state.baseline.fields if each.name == column)
    known = {
        *(levels or ()),
        *(label for each in state.protocol.conditions if each.column == column for label in each.labels),
    }
    if isinstance(cell, str) and not matched([cell], known):
        raise InputError(
            f"A rule depends on {quoted(column)}, and {quoted(cell)} is not one of its values. Use "
            f"{named(sorted(known), last='or')}, or leave it blank."
        )


def _forecast(state: TrialState, cells: dict[str, Cell], standard: int) -> Forecast:
    seen = state.baseline.forecast(as_frame([cells], state.baseline.fields))
    if standard in state.baseline.standards:
        return seen
    return replace(seen, oddities=[f"{state.protocol.actions.text(standard)} as the standard of care"])


def _enrolled(state: TrialState, case: object, request: str, label: str) -> Enrolled:
    if state.why_closed:
        raise InputError(state.why_closed)
    if label and (twin := next((each for each in state.cases if folded(each.enrolled.label) == folded(label)), None)):
        raise InputError(f"{quoted(label)} is already enrolled, as case {twin.number}. Nothing was changed.")
    protocol, (cells, standard, allowed) = state.protocol, eligible(state, case)
    seen, bounds, thresholds = limits_for(state, cells, standard)
    choice = choose(
        state.account,
        protocol,
        standard,
        allowed,
        thresholds,
        lambda: _posterior(state, seen, standard),
        state.went_well,
    )
    if unsuited := _why_unsuited(state, cells, standard):
        choice = ActionChoice(standard, "gate" if choice.why == "gate" else "unbounded")
    picture = ChoiceSnapshot.of(choice, standard, allowed)
    return Enrolled(
        len(state.cases) + 1,
        request,
        label,
        cells,
        standard,
        choice.action,
        choice.why,
        f"{unsuited} {_OWN_JUDGEMENT}"
        if unsuited
        else reason_for(state, choice, picture, thresholds, seen.oddities[0]),
        tuple(bounds.tolist()),
        tuple(thresholds.tolist()),
        choice.caution,
        picture,
        is_unsuited=bool(unsuited),
    )


def _posterior(state: TrialState, seen: Forecast, standard: int) -> ActionPosterior:
    """GPyTorch solves afresh for each case, which in a long trial takes seconds and fragments the memory."""
    case = seen.places[0], standard, seen.means[0], seen.noises[0]
    observed = _observed(state)
    if len(observed) <= _MOST_SOLVED_AFRESH and importlib.util.find_spec("gpytorch"):
        from engine.trials._torch_process import TorchProcess  # PyTorch is slow to import

        return outcome_models_of(state, TorchProcess).posterior(*case)
    with _UPDATING:
        known, outcome_models = _UPDATED.pop(state.baseline, (set(), None))
        if outcome_models is None or not known <= set(observed):  # an outcome was corrected or completed
            known, outcome_models = set(), OutcomeModels(state.protocol, state.baseline, ArrayProcess)
        _learn(outcome_models, state, [each for each in observed if each not in known])
        _UPDATED[state.baseline] = set(observed), outcome_models
        return outcome_models.posterior(*case)


def outcome_models_of(state: TrialState, make: MakeProcess) -> OutcomeModels:
    outcome_models = OutcomeModels(state.protocol, state.baseline, make)
    _learn(outcome_models, state, _observed(state))
    return outcome_models


def _observed(state: TrialState) -> list[Case]:
    return [case for case in state.cases[state.since : state.until] if case.outcomes and case.action != UNLISTED]


def _learn(outcome_models: OutcomeModels, state: TrialState, cases: list[Case]) -> None:
    """A case unlike the history teaches nothing, since what standard care would have given it is a guess."""
    if not cases:
        return
    baseline = state.baseline
    seen = baseline.forecast(as_frame([case.enrolled.cells for case in cases], baseline.fields))
    for case, place, means, noises, oddity in zip(
        cases, seen.places, seen.means, seen.noises, seen.oddities, strict=True
    ):
        if not oddity and case.enrolled.standard in baseline.standards:
            outcome_models.add(
                Observation(
                    place, case.action, case.enrolled.standard, state.protocol.oriented(case.outcomes), means, noises
                )
            )
