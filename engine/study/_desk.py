"""What changes while an analysis is worked on: its terms, and each person's either-or choices."""

from collections.abc import Callable

from engine.costs._either_or import Choice, EitherOr
from engine.errors import InputError
from engine.policies._terms import Terms
from engine.study._database import Database
from engine.study._participants import FACILITATOR, participant_id
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import restored, stored_form


def stream_prefix(analysis_id: str) -> str:
    return f"analysis/{analysis_id}"


def _fold_terms(_terms: Terms, entries: list[Entry]) -> Terms:
    if others := [entry.kind for entry in entries if entry.kind != "terms_set"]:
        raise from_newer_release(others[0])
    return restored(entries[-1].payload, Terms)


def _fold_choices(before: EitherOr, entries: list[Entry]) -> EitherOr:
    choices = list(before.choices)
    for entry in entries:
        match entry.kind:
            case "chose":
                choices.append(restored(entry.payload, Choice))
            case "undone":
                del choices[-entry.payload["count"] :]
            case _:
                raise from_newer_release(entry.kind)
    return EitherOr(tuple(choices))


class Desk:
    def __init__(
        self, database: Database, study_id: str, analysis_id: str, first: Terms, check_listed: Callable[[], object]
    ) -> None:
        self._database, self._study_id, self._prefix = database, study_id, stream_prefix(analysis_id)
        self._terms = Stream(database, study_id, self._prefix, first, _fold_terms)
        self._rounds: dict[str, tuple[Stream[EitherOr], str]] = {}
        self._check_listed = check_listed

    @property
    def terms(self) -> Terms:
        return self._terms.read()

    def change(self, change: Callable[[Terms], Terms]) -> None:
        """`change` gets the latest terms, so two tabs that set different things keep both."""
        self._check_listed()
        self._terms.append(lambda terms: Entry("terms_set", stored_form(change(terms))))

    def either_or(self, participant: str = FACILITATOR) -> EitherOr:
        return self._round(participant)[0].read()

    def choose(self, shown: EitherOr, choice: Choice, participant: str = FACILITATOR) -> None:
        self._write(shown, Entry("chose", stored_form(choice)), participant)

    def undo(self, shown: EitherOr, count: int = 1, participant: str = FACILITATOR) -> None:
        self._write(shown, Entry("undone", {"count": count}), participant)

    def _write(self, shown: EitherOr, entry: Entry, participant: str) -> None:
        def decide(now: EitherOr) -> Entry:
            if now != shown:
                raise InputError("The answers were changed in another tab, so this press was not counted.")
            return entry

        self._check_listed()
        stream, actor = self._round(participant)
        stream.append(decide, actor=actor)

    def _round(self, participant: str) -> tuple[Stream[EitherOr], str]:
        if participant not in self._rounds:
            actor = participant_id(self._database, self._study_id, participant)
            stream = Stream(self._database, self._study_id, f"{self._prefix}/{actor}", EitherOr(), _fold_choices)
            self._rounds.setdefault(participant, (stream, actor))
        return self._rounds[participant]
