"""A stored elicitation: what all who answer it share, and each person's round of answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from engine.errors import InputError
from engine.preferences._interview import Decision, Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._settings import Settings
from engine.preferences._table_space import TableSpace
from engine.preferences._words import Mention
from engine.study._database import Database
from engine.study._formats import entry_for, fold_answers
from engine.study._names import checked_name
from engine.study._participants import FACILITATOR, names_in, participant_id
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._workshop_kinds import PairWorkshop


@dataclass(frozen=True)
class Setup:
    space: TableSpace | RangeSpace
    hide_tree: bool = False


def _fold_setup(setup: Setup, entries: list[Entry]) -> Setup:
    for entry in entries:
        if entry.kind == "tree_hidden":
            setup = replace(setup, hide_tree=entry.payload["hidden"])
        elif entry.kind == "mentions_set" and isinstance(setup.space, TableSpace):
            mentions = [Mention(stored["column"], tuple(stored["phrases"])) for stored in entry.payload["mentions"]]
            setup = replace(setup, space=replace(setup.space, mentions=mentions))
        else:
            raise from_newer_release(entry.kind)
    return setup


def stream_prefix(elicitation_id: str) -> str:
    return f"elicitation/{elicitation_id}"


class StoredElicitation:
    def __init__(
        self,
        database: Database,
        study_id: str,
        elicitation_id: str,
        space: TableSpace | RangeSpace,
        settings: Settings,
        check_listed: Callable[[], None],
    ) -> None:
        self._database, self._study_id, self._prefix = database, study_id, stream_prefix(elicitation_id)
        self.settings, self._check_listed = settings, check_listed
        self._setup = Stream(database, study_id, self._prefix, Setup(space), _fold_setup)
        self._rounds: dict[str, Round] = {}  # by participant's id, since an erased name can be given again
        self.workshop = PairWorkshop(database, study_id, self._prefix, check_listed, lambda: self.setup.space, settings)

    @property
    def setup(self) -> Setup:
        return self._setup.read()

    def hide_tree(self, hidden: bool) -> None:
        self._setup.append(lambda _: Entry("tree_hidden", {"hidden": hidden}))

    def change_mentions(self, *, add: Mention | None = None, remove: Mention | None = None) -> None:
        def decide(setup: Setup) -> Entry:
            if not isinstance(setup.space, TableSpace):
                raise InputError("Ranges have no text to find words in.")
            space = setup.space.with_mention(add) if add else setup.space
            kept = [{"column": m.column, "phrases": m.phrases} for m in space.mentions if m != remove]
            return Entry("mentions_set", {"mentions": kept})

        self._setup.append(decide)

    @property
    def participants(self) -> list[str]:
        return names_in(self._database, self._study_id, self._prefix)

    def round(self, participant: str = FACILITATOR) -> "Round":
        owner = participant_id(self._database, self._study_id, checked_name("participant", participant))
        if owner not in self._rounds:
            interview, name = Interview(self.setup.space, self.settings), f"{self._prefix}/{owner}"
            stream = Stream(self._database, self._study_id, name, interview, fold_answers, owner=owner)
            self._rounds.setdefault(owner, Round(self._setup, stream, self._check_listed))
        return self._rounds[owner]


class Round:
    """One person's answers: a journal that commits before it returns."""

    def __init__(self, setup: Stream[Setup], stream: Stream[Interview], check_listed: Callable[[], None]) -> None:
        self._setup, self._stream, self._check_listed = setup, stream, check_listed

    def read(self) -> Interview:
        space = self._setup.read().space
        self._stream.revise(lambda interview: interview if interview.start is space else interview.over(space))
        return self._stream.read()

    def write(self, decide: Decision, *, key: str | None = None, request: object = None) -> bool:
        self._check_listed()
        return self._stream.append(lambda interview: entry_for(decide(interview)), key=key, request=request)
