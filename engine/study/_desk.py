"""What changes while an analysis is worked on: its terms, the facilitator's either-or choices, and its workshop."""

from collections.abc import Callable
from functools import cached_property

from engine.costs._either_or import Choice, EitherOr
from engine.policies._terms import Terms
from engine.study._database import Database
from engine.study._formats import choice_entry, fold_choices
from engine.study._participants import FACILITATOR, participant_id
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import restored, stored_form
from engine.study._workshop_kinds import CostWorkshop


def stream_prefix(analysis_id: str) -> str:
    return f"analysis/{analysis_id}"


def _fold_terms(_terms: Terms, entries: list[Entry]) -> Terms:
    if others := [entry.kind for entry in entries if entry.kind != "terms_set"]:
        raise from_newer_release(others[0])
    return restored(entries[-1].payload, Terms)


class Desk:
    def __init__(
        self, database: Database, study_id: str, analysis_id: str, first: Terms, check_listed: Callable[[], object]
    ) -> None:
        self._database, self._study_id, self._prefix = database, study_id, stream_prefix(analysis_id)
        self._terms = Stream(database, study_id, self._prefix, first, _fold_terms)
        self.workshop = CostWorkshop(database, study_id, self._prefix, check_listed)
        self._check_listed = check_listed

    @property
    def terms(self) -> Terms:
        return self._terms.read()

    def change(self, change: Callable[[Terms], Terms]) -> None:
        """`change` gets the latest terms, so two tabs that set different things keep both."""
        self._check_listed()
        self._terms.append(lambda terms: Entry("terms_set", stored_form(change(terms))))

    def either_or(self) -> EitherOr:
        return self._choices.read()

    def choose(self, shown: EitherOr, choice: Choice) -> None:
        self._check_listed()
        self._choices.append(lambda now: choice_entry(now, shown, choice))

    def undo(self, shown: EitherOr, count: int = 1) -> None:
        self._check_listed()
        self._choices.append(lambda now: choice_entry(now, shown, None, count=count))

    @cached_property
    def _choices(self) -> Stream[EitherOr]:
        owner = participant_id(self._database, self._study_id, FACILITATOR)
        return Stream(self._database, self._study_id, f"{self._prefix}/{owner}", EitherOr(), fold_choices, owner=owner)
