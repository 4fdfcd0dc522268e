"""From a new case to its recommendation."""

import hashlib
import importlib.util
import threading
import uuid
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from engine._journal import Journal
from engine._wording import named, quoted
from engine.errors import InputError
from engine.tables._labels import as_labels
from engine.tables._matching import folded, matched
from engine.tables._new_rows import check_units
from engine.tables._table import Table
from engine.tables._typed import checked_text
from engine.trials._actions import UNLISTED
from engine.trials._array_process import ArrayProcess
from engine.trials._baseline import Baseline, Forecast, Observation
from engine.trials._beliefs import Beliefs, MakeProcess, Outlook
from engine.trials._cases import Cell, as_frame, as_in_history, cells_of
from engine.trials._choosing import choose
from engine.trials._events import Enrolled, Event, Picture
from engine.trials._ledger import Case, Ledger
from engine.trials._reasons import reason_for
from engine.trials._rules import allowed_for

TrialJournal = Journal[Ledger, Event]
_MOST_SOLVED_AFRESH = 400  # cases with an outcome
_UPDATED: WeakKeyDictionary[Baseline, tuple[set[Case], Beliefs | None]] = WeakKeyDictionary()
_UPDATING = threading.Lock()


def enrol(journal: TrialJournal, case: object, *, key: str | None = None, label: str = "") -> Enrolled:
    """The same `key` again gives the same case. If another writer gets in first, the gate is tested afresh."""
    request = request_of(uuid.uuid4().hex if key is None else key)
    journal.write(
        lambda ledger: _enrolled(ledger, case, request, " ".join(checked_text(label, "reference").split())), key=request
    )
    found = journal.read().enrolled_by(request)
    assert found
    if found.cells != cells_of(case, journal.read().baseline.fields):
        raise InputError(f"That key was used for case {found.number}, which is another case. Give each its own key.")
    return found


def request_of(key: object) -> str:
    return hashlib.sha256(str(key).encode()).hexdigest()[:32]


def new_cases(ledger: Ledger, table: Table, label_column: str) -> dict[str, pd.Series]:
    """By reference, after checking every row. One that is already enrolled is passed over, so a sheet may grow."""
    check_units(table.units, ledger.protocol.case_units)
    frame = table.frame
    cases = as_in_history(frame, ledger.baseline.fields)
    labels = pd.Series(as_labels(frame[label_column]), frame.index, object).fillna("")
    if (is_unusable := (labels == "") | labels.map(folded).duplicated()).any():
        raise InputError(
            f"In row {is_unusable.idxmax()}, {quoted(label_column)} is blank or comes again. Give each case its own."
        )
    known = {folded(case.enrolled.label): case for case in ledger.cases}
    new = [row for row in frame.index if folded(labels[row]) not in known]
    if len(new) > (room := ledger.protocol.planned - len(ledger.cases)):
        raise InputError(f"This table has {len(new):,} cases, and only {room:,} more are planned. Bring fewer.")
    for row in frame.index:
        try:
            cells, twin = eligible(ledger, cases.loc[row])[0], known.get(folded(labels[row]))
            if twin and twin.enrolled.cells != cells:
                raise InputError(
                    f"{quoted(labels[row])} is already enrolled, as case {twin.number}, with other values."
                )
        except InputError as error:
            raise InputError(f"Row {row}: {error} No row was enrolled.") from error
    if not new:
        raise InputError("All these cases have already been enrolled. Nothing was changed.")
    return {labels[row]: cases.loc[row] for row in new}


def eligible(ledger: Ledger, case: object) -> tuple[dict[str, Cell], int, np.ndarray]:
    """The case's cells, its standard of care, and the actions that are not ruled out for it."""
    protocol, fields = ledger.protocol, ledger.baseline.fields
    cells = cells_of(case, fields)
    frame, actions, rule = as_frame([cells], fields), protocol.actions, protocol.standard
    for condition in protocol.conditions:
        _check_spelling(ledger, condition.column, cells[condition.column])
    if (standard := int(rule.of(frame, actions)[0])) == UNLISTED:
        if blank := [name for name in rule.needs if cells[name] is None]:
            raise InputError(
                f"The standard of care depends on {named(blank)}, which is blank. Fill it in to enrol the case."
            )
        given = tuple(cells[name] for name in rule.columns)
        actions.number_of(given if len(given) > 1 else given[0], "This case's standard of care")
    allowed = allowed_for(frame, protocol.exclusions, len(actions))[0]
    if not allowed[standard]:
        raise InputError(
            f"The standard of care, {actions.text(standard)}, is ruled out for this case, so it cannot be enrolled. "
            "Treat it outside the trial, or fill in a blank that rules it out."
        )
    return cells, standard, allowed


def _check_spelling(ledger: Ledger, column: str, cell: Cell) -> None:
    """A rule about "yes" must not let "Y" through."""
    levels = next(each.levels for each in ledger.baseline.fields if each.name == column)
    known = {
        *(levels or ()),
        *(label for each in ledger.protocol.conditions if each.column == column for label in each.labels),
    }
    if isinstance(cell, str) and not matched([cell], known):
        raise InputError(
            f"A rule depends on {quoted(column)}, and {quoted(cell)} is not one of its values. Use "
            f"{named(sorted(known), last='or')}, or leave it blank."
        )


def _forecast(ledger: Ledger, cells: dict[str, Cell], standard: int) -> Forecast:
    seen = ledger.baseline.forecast(as_frame([cells], ledger.baseline.fields))
    if standard in ledger.baseline.standards:
        return seen
    return replace(seen, oddities=[f"{ledger.protocol.actions.text(standard)} as the standard of care"])


def doubts_about(ledger: Ledger, case: object) -> list[str]:
    """An enrolment cannot be taken back, so what looks like a slip should be asked about first."""
    cells, standard, _ = eligible(ledger, case)
    blank, oddity = (
        [name for name, cell in cells.items() if cell is None],
        _forecast(ledger, cells, standard).oddities[0],
    )
    odd = f"The history has too few cases with {oddity}, so this one would get standard care."
    return [f"Left blank: {named(blank)}."] * bool(blank) + [odd] * bool(oddity)


def _enrolled(ledger: Ledger, case: object, request: str, label: str) -> Enrolled:
    if ledger.why_closed:
        raise InputError(ledger.why_closed)
    if label and (twin := next((each for each in ledger.cases if folded(each.enrolled.label) == folded(label)), None)):
        raise InputError(f"{quoted(label)} is already enrolled, as case {twin.number}. Nothing was changed.")
    protocol, (cells, standard, allowed) = ledger.protocol, eligible(ledger, case)
    seen = _forecast(ledger, cells, standard)
    bounds = seen.bounds(
        ledger.calibration.quantiles(seen.weights, protocol.miss_rate, len(ledger.cases), protocol.decay)
    )[0]
    thresholds = bounds - protocol.margins
    choice = choose(
        ledger.account,
        protocol,
        standard,
        allowed,
        thresholds,
        lambda: _outlook(ledger, seen, standard),
        ledger.went_well,
    )
    picture = Picture.of(choice, standard, allowed)
    return Enrolled(
        len(ledger.cases) + 1,
        request,
        label,
        cells,
        standard,
        choice.action,
        choice.why,
        reason_for(ledger, choice, picture, thresholds, seen.oddities[0]),
        tuple(bounds.tolist()),
        tuple(thresholds.tolist()),
        choice.caution,
        picture,
    )


def _outlook(ledger: Ledger, seen: Forecast, standard: int) -> Outlook:
    """GPyTorch solves afresh for each case, which in a long trial takes seconds and fragments the memory."""
    case = seen.places[0], standard, seen.means[0], seen.noises[0]
    observed = _observed(ledger)
    if len(observed) <= _MOST_SOLVED_AFRESH and importlib.util.find_spec("gpytorch"):
        from engine.trials._torch_process import TorchProcess  # PyTorch is slow to import

        return beliefs_of(ledger, TorchProcess).outlook(*case)
    with _UPDATING:
        known, beliefs = _UPDATED.pop(ledger.baseline, (set(), None))
        if beliefs is None or not known <= set(observed):  # an outcome was corrected or completed
            known, beliefs = set(), Beliefs(ledger.protocol, ledger.baseline, ArrayProcess)
        _learn(beliefs, ledger, [each for each in observed if each not in known])
        _UPDATED[ledger.baseline] = set(observed), beliefs
        return beliefs.outlook(*case)


def beliefs_of(ledger: Ledger, make: MakeProcess) -> Beliefs:
    beliefs = Beliefs(ledger.protocol, ledger.baseline, make)
    _learn(beliefs, ledger, _observed(ledger))
    return beliefs


def _observed(ledger: Ledger) -> list[Case]:
    return [case for case in ledger.cases if case.outcomes and case.action != UNLISTED]


def _learn(beliefs: Beliefs, ledger: Ledger, cases: list[Case]) -> None:
    """A case unlike the history teaches nothing, since what standard care would have given it is a guess."""
    if not cases:
        return
    baseline = ledger.baseline
    seen = baseline.forecast(as_frame([case.enrolled.cells for case in cases], baseline.fields))
    for case, place, means, noises, oddity in zip(
        cases, seen.places, seen.means, seen.noises, seen.oddities, strict=True
    ):
        if not oddity and case.enrolled.standard in baseline.standards:
            beliefs.add(
                Observation(place, case.action, case.enrolled.standard, ledger.values(case.outcomes), means, noises)
            )
