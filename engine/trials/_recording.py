"""What may be said of a case after it is enrolled. Each function gives the event, or refuses and changes nothing."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import checked_text, folded, matched, shown
from engine.trials._actions import UNLISTED, Standard
from engine.trials._baseline import drift_in, fit_baseline
from engine.trials._enrolling import doubts_about, limits_for, standard_of
from engine.trials._history import as_frame, cells_of, number, read_history, yes_no_words
from engine.trials._protocol import YES_OR_NO, Measure, Shift, amount
from engine.trials._readiness import obstacle
from engine.trials._state import (
    AdverseEvent,
    Amended,
    ContextCorrected,
    ControlsAdded,
    Corrected,
    Lost,
    Recorded,
    StandardChanged,
    Stopped,
    Taken,
    TrialState,
)
from engine.wording import capitalised, named, quoted

Outcomes = Mapping[str, object]
AMENDABLE = "aim", "eligibility", "planned", "largest_step", "withdrawn", "worthwhile", "stopping"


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

    def recorded(
        self, case_number: int, action: int, outcomes: Outcomes, note: str = "", day: date | None = None
    ) -> Recorded:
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
            raise InputError(f"Give a value for {named(missing, last='or')}. Nothing was changed.")
        if day and not case.enrolled.when.astimezone().date() <= day <= date.today():
            raise InputError(f"An outcome's day must lie between case {case.number}'s enrolment and today. Correct it.")
        return Recorded(case.number, action, case.outcomes | new, day, note=_note(note))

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

    def context_corrected(self, case_number: int, changes: Mapping[str, object], note: str) -> ContextCorrected:
        """Put right what was known of a case. Its limits follow, unless standard care has changed since."""
        state, old = self.state, self.state.case(case_number).enrolled
        theirs = matched(changes, old.cells)
        if unknown := [name for name in changes if name not in theirs]:
            raise InputError(f"A case has no {named(unknown)}. It has {named(old.cells)}.")
        cells = cells_of(old.cells | {theirs[name]: value for name, value in changes.items()}, state.baseline.fields)
        if cells == old.cells:
            raise InputError(f"That is what case {old.number} already holds. Give the value that differs.")
        note = _required(note, "A correction")
        if old.number <= state.since or state.awaits_history:
            return ContextCorrected(old.number, cells, old.standard, old.bounds, old.thresholds, note=note)
        _, bounds, thresholds = limits_for(state, cells, standard := standard_of(state, cells))
        return ContextCorrected(
            old.number, cells, standard, tuple(bounds.tolist()), tuple(thresholds.tolist()), note=note
        )

    def adverse_event(
        self, case_number: int, term: str, grade: int, *, is_serious: bool = False, note: str = ""
    ) -> AdverseEvent:
        """Note an adverse event. One of grade 4 or 5 is always serious."""
        case, term = self.state.case(case_number), " ".join(checked_text(term, "adverse event").split())
        if not term or isinstance(grade, bool) or grade not in range(6):
            raise InputError("An adverse event needs its name, and a grade from 1 to 5, or 0 to withdraw it.")
        known = {folded(each.term): each.term for each in self.state.adverse_events}
        earlier = next(
            (
                each
                for each in self.state.adverse_events
                if (each.number, folded(each.term)) == (case.number, folded(term))
            ),
            None,
        )
        if not (grade or earlier):
            raise InputError(f"Case {case.number} has no adverse event {quoted(term)} to withdraw.")
        if earlier and grade < earlier.grade and not _note(note):
            raise InputError(
                "Withdrawing an adverse event, or lowering its grade, needs a reason. Say why in the note."
            )
        return AdverseEvent(
            case.number, known.get(folded(term), term), int(grade), is_serious or grade >= 4, note=_note(note)
        )

    def stopped(self, note: str) -> Stopped:
        self._check_running()
        cause, why = self.state.rule_met
        return Stopped(cause, note=_note(note) or capitalised(why) or _required(note, "Stopping"))

    def _check_running(self) -> None:
        if self.state.stop:
            raise InputError(self.state.why_closed)

    def amended(self, changes: Mapping[str, Any], note: str, approval: str = "", *, resume: bool = False) -> Amended:
        """Change parts of the protocol that leave every stored limit valid, or `resume` after a halt was reviewed."""
        self._check_running()
        if fixed := [name for name in changes if name not in AMENDABLE]:
            raise InputError(f"{named(fixed)} cannot be amended, only {named(AMENDABLE)}. Start a new trial for it.")
        state, protocol = self.state, replace(self.state.protocol, **changes)
        reviewed = tuple(state.to_review) if resume else ()
        if protocol == state.protocol and not reviewed:
            raise InputError("That is what the protocol already says. Change something first.")
        was = state.protocol
        loosens = protocol.planned > was.planned or set(was.withdrawn) - set(protocol.withdrawn)
        moves_a_rule = (protocol.stopping, protocol.largest_step, protocol.worthwhile) != (
            was.stopping,
            was.largest_step,
            was.worthwhile,
        )
        if (reviewed or loosens or moves_a_rule) and not _note(approval):
            raise InputError(
                "This amendment bears on safety, so it needs its approval's reference. If none is needed, write why."
            )
        if state.account.left < 0 and protocol.planned > state.protocol.planned:
            raise InputError("The safety budget is overspent, and more cases cannot undo that. Start a new trial.")
        event = Amended(protocol, _note(approval), reviewed, note=_required(note, "An amendment"))
        if protocol.planned < len(state.cases) or (state.account.left >= 0 > state.after(event).account.left):
            raise InputError(
                f"With {protocol.planned:,} planned cases, the trial would already be past that number or its safety "
                "budget. Plan more, or stop it."
            )
        return event

    def standard_changed(self, standard: Standard | None, history: pd.DataFrame | None, note: str) -> StandardChanged:
        """Declare that standard care has changed, perhaps to another `standard`, and perhaps with a `history` since."""
        self._check_running()
        state, note = self.state, _required(note, "A change in standard care")
        standard = standard or state.protocol.standard
        if standard.otherwise in state.protocol.withdrawn:
            raise InputError("That action has been withdrawn. Amend the protocol first, or choose another.")
        if history is None:
            return StandardChanged(standard, None, note=note)
        shift = state.protocol.shift if state.protocol.shift.change == "drift" else Shift()
        protocol = replace(state.protocol, standard=standard, shift=shift)
        baseline = fit_baseline(protocol, past := read_history(protocol, history, state.baseline.fields))
        if problem := obstacle(protocol, baseline):
            raise InputError(problem)
        if drift := drift_in(protocol, past, baseline):
            raise InputError(f"{drift} Bring only the rows since it settled.")
        if np.array_equal(baseline.calibration.scores, state.baseline.calibration.scores):
            raise InputError("That is the history that the trial already has. Bring the cases since the change.")
        return StandardChanged(standard, baseline, note=note)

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
            given = zip(self.state.protocol.measures, values, strict=True)
            if doubts := implausible(self.state, {each.column: value for each, value in given if not each.is_a_risk}):
                raise InputError(f"Row {row}: {doubts[0]} Correct it; no row was added.")
        earlier = self.state.controls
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

    def warnings_for(self, event: Taken | Recorded | Corrected | ContextCorrected) -> list[str]:
        """What the user should confirm before this is logged. None of it stops the truth from being logged."""
        case, protocol = self.state.case(event.number), self.state.protocol
        after, found = self.state.after(event).case(event.number), []
        if isinstance(event, Recorded | Corrected) and event.outcomes:
            found += implausible(self.state, event.outcomes)
        is_changed = after.action != case.action or isinstance(event, ContextCorrected)
        frame = as_frame([after.enrolled.cells], self.state.baseline.fields)
        if is_changed and after.action != UNLISTED and not protocol.allowed_for(frame)[0, after.action]:
            found.append(f"The protocol rules out {protocol.actions.text(after.action)} for this case.")
        if after.enrolled.standard != case.enrolled.standard:
            found.append(f"The case's standard of care becomes {protocol.actions.text(after.enrolled.standard)}.")
        if isinstance(event, ContextCorrected):
            found += doubts_about(self.state, event.cells, event.standard)
        elif after.action != case.action and after.departs and after.action != UNLISTED:
            if not protocol.actions.within(protocol.largest_step, after.enrolled.standard, self.state.went_well)[
                after.action
            ]:
                found.append(
                    f"{capitalised(protocol.actions.text(after.action))} is beyond the protocol's largest step."
                )
            if not np.isfinite(after.enrolled.thresholds).all():
                found.append(
                    "The history can set no limit for this case, so a departure counts fully against the budget."
                )
        if not case.is_confirmed and after.action == case.action and after.action in protocol.withdrawn:
            found.append(f"An amendment has withdrawn {protocol.actions.text(after.action)}.")
        if self.state.guarantee_holds and not self.state.after(event).guarantee_holds:
            found.append("The safety budget has no room for this, so it voids the guarantee.")
        return found


def _note(text: str) -> str:
    return checked_text(text, "reason").strip()


def checked_outcomes(state: TrialState, outcomes: Outcomes) -> dict[str, float]:
    """Read outcomes as numbers. None stands for one that is not in yet."""
    found = {}
    for name, measure in state.protocol.by_column.items():
        if (given := outcomes.get(name)) is None:
            continue
        if measure.is_yes_no:
            found[name] = _yes_or_no(given, measure)
        else:
            found[name] = number(given, name, {} if measure in state.protocol.safety else YES_OR_NO)
    return found


def _yes_or_no(given: object, measure: Measure) -> float:
    digits = {} if measure.labels else {"0": 0.0, "1": 1.0}
    if (value := (digits | yes_no_words(measure)).get(folded(shown(given)))) is None:
        raise InputError(
            f"{quoted(measure.column)} must be {named(measure.labels or ('yes', 'no'), last='or')}, and it is "
            f"{quoted(given)}. Nothing was changed."
        )
    return value


def _required(note: str, what: str) -> str:
    if not _note(note):
        raise InputError(f"{what} needs a reason. Say why.")
    return _note(note)


def implausible(state: TrialState, given: dict[str, float]) -> list[str]:
    """Values that lie further outside the history's range than that is wide, below its 0, or above its top of 1."""
    found = {}
    for measure, expected in zip(state.protocol.measures, state.baseline.expectations, strict=True):
        if measure.column not in given or measure.is_a_risk:
            continue
        (low, high), value = np.sort(measure.sign * np.array(expected.extremes)), given[measure.column]
        if not 2 * low - high <= value <= 2 * high - low or value < 0 <= low or (high == 1 and value > 1):
            found[measure.column] = (
                f"{quoted(measure.column)} is {value:.10g}, and on standard care it usually runs from "
                f"{amount(low, measure)} to {amount(high, measure)}."
            )
    return list(found.values())
