"""What may be said of a case after it is enrolled. Each function gives the event, or refuses and changes nothing."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import checked_text
from engine.trials._actions import UNLISTED, allowed_for
from engine.trials._history import YES_OR_NO, as_frame, number, read_history
from engine.trials._protocol import amount
from engine.trials._state import ControlsAdded, Corrected, Lost, Recorded, Stopped, Taken, TrialState
from engine.wording import named, quoted

Outcomes = Mapping[str, object]


@dataclass(frozen=True)
class Recorder:
    """Checks what is entered about a trial. Each method gives the event to store, or refuses."""

    state: TrialState

    def taken(self, case_number: int, action: int, note: str = "") -> Taken:
        case = self.state.case(case_number)
        if case.is_confirmed:
            raise InputError(
                f"Case {case.number} is already logged as {self.state.protocol.actions.text(case.action)}. "
                "Correct it instead."
            )
        if action != case.enrolled.action and not note.strip():
            raise InputError("An override needs a reason. Say why.")
        return Taken(case.number, action, note=_note(note))

    def recorded(self, case_number: int, action: int, outcomes: Outcomes, note: str = "") -> Recorded:
        """Add the outcomes that are in, also to a case that was marked as lost."""
        case, new = self.state.case(case_number), checked_outcomes(self.state, outcomes)
        if case.is_complete:
            raise InputError(f"Case {case.number} already has its outcome, so nothing was changed. Correct it instead.")
        if clashes := [name for name, value in new.items() if case.outcomes.get(name, value) != value]:
            raise InputError(
                f"Case {case.number} already has another {named(clashes)}, so nothing was changed. Correct it instead."
            )
        if case.outcomes and action != case.action:
            raise InputError(
                f"Case {case.number} is already logged as {self.state.protocol.actions.text(case.action)}. "
                "Correct it instead."
            )
        missing = [name for name in self.state.protocol.outcome_columns if name not in case.outcomes]
        if not set(new) & set(missing):
            raise InputError(f"Give a number for {named(missing, last='or')}. Nothing was changed.")
        return Recorded(case.number, action, case.outcomes | new, note=_note(note))

    def corrected(self, case_number: int, action: int | None, outcomes: Outcomes, note: str = "") -> Corrected:
        """What is not given stays as it was."""
        case, given = self.state.case(case_number), checked_outcomes(self.state, outcomes)
        if unrecorded := [name for name in given if name not in case.outcomes]:
            raise InputError(f"Case {case.number} has no outcome to correct in {named(unrecorded)}. Record it instead.")
        action, new = case.action if action is None else action, case.outcomes | given
        if (action, new) == (case.action, case.outcomes):
            raise InputError(f"That is what case {case.number} already holds. Give the action or outcome that differs.")
        return Corrected(case.number, action, new or None, note=_note(note))

    def lost(self, case_number: int, note: str = "") -> Lost:
        case = self.state.case(case_number)
        if case.is_complete or case.is_lost:
            standing = "is already marked as lost" if case.is_lost else "has its outcome, so it is not lost"
            raise InputError(f"Case {case.number} {standing}. Nothing was changed.")
        return Lost(case.number, note=_note(note))

    def stopped(self, note: str) -> Stopped:
        if self.state.why_closed:
            raise InputError(self.state.why_closed)
        return Stopped(note=_note(note))

    def controls_added(self, frame: pd.DataFrame, note: str) -> ControlsAdded:
        """Make the event that adds control rows.

        They must come from a control group: the trial's own cases on standard care are a selection.

        Only new rows count, so a sheet that grows can be brought again. They are aged as if they had come in evenly.
        """
        rows = read_history(self.state.protocol, frame, self.state.baseline.fields)
        if unusable := len(frame) - int(rows.is_standard.sum()):
            raise InputError(
                f"Of these {len(frame):,} rows, {unusable:,} did not get the standard of care, or lack a time or an "
                "outcome. Bring only control rows that are complete."
            )
        for row, values in zip(rows.cases.index, rows.values * self.state.protocol.signs, strict=True):
            if doubts := implausible(
                self.state,
                {each.column: value for each, value in zip(self.state.protocol.measures, values, strict=True)},
            ):
                raise InputError(f"Row {row}: {doubts[0]} Correct it; no row was added.")
        earlier = [event for event in self.state.events if isinstance(event, ControlsAdded)]
        cells = zip(rows.times.tolist(), rows.cases.to_numpy().tolist(), rows.values.tolist(), strict=True)
        fingerprints = np.array([hashlib.sha256(repr(row).encode()).hexdigest()[:16] for row in cells])
        is_new = rows.times >= earlier[-1].latest if earlier else rows.times > self.state.baseline.latest
        is_new &= ~np.isin(fingerprints, [each for event in earlier for each in event.fingerprints])
        if not len(rows := rows.at(is_new)):
            raise InputError(
                f"By {quoted(self.state.protocol.shift.time_column)}, none of these rows is newer than those "
                "that the bound has."
            )
        before, now = self.state.calibration.stamps.max(), len(self.state.cases) - 1
        stamps = before + (now - before) * pd.Series(rows.times).rank().to_numpy() / len(rows)
        return ControlsAdded(
            self.state.baseline.controls(rows, stamps),
            float(rows.times.max()),
            fingerprints[is_new].tolist(),
            note=note,
        )

    def warnings_for(self, event: Taken | Recorded | Corrected) -> list[str]:
        """What the user should confirm before this is logged. None of it stops the truth from being logged."""
        case, protocol = self.state.case(event.number), self.state.protocol
        outcomes = None if isinstance(event, Taken) else event.outcomes
        found = implausible(self.state, outcomes) if outcomes else []
        if event.action not in (case.action, UNLISTED):
            frame = as_frame([case.enrolled.cells], self.state.baseline.fields)
            if not allowed_for(frame, protocol.exclusions, len(protocol.actions))[0, event.action]:
                found.append(f"The protocol rules out {protocol.actions.text(event.action)} for this case.")
        if self.state.guarantee_holds and not self.state.after(event).guarantee_holds:
            found.append("The safety budget has no room for this, so it voids the guarantee.")
        return found


def _note(text: str) -> str:
    return checked_text(text, "reason").strip()


def checked_outcomes(state: TrialState, outcomes: Outcomes) -> dict[str, float]:
    """Read outcomes as numbers. None stands for one that is not in yet."""
    graded = [each.column for each in state.protocol.safety]
    return {
        name: number(outcomes[name], name, {} if name in graded else YES_OR_NO)
        for name in state.protocol.outcome_columns
        if outcomes.get(name) is not None
    }


def implausible(state: TrialState, given: dict[str, float]) -> list[str]:
    """Values that lie further outside the history's range than that is wide, below its 0, or above its top of 1."""
    found = {}
    for measure, expected in zip(state.protocol.measures, state.baseline.expectations, strict=True):
        if measure.column not in given:
            continue
        (low, high), value = np.sort(measure.sign * np.array(expected.extremes)), given[measure.column]
        if not 2 * low - high <= value <= 2 * high - low or value < 0 <= low or (high == 1 and value > 1):
            found[measure.column] = (
                f"{quoted(measure.column)} is {value:.10g}, and on standard care it usually runs from "
                f"{amount(low, measure)} to {amount(high, measure)}."
            )
    return list(found.values())
