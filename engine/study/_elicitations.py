"""A stored elicitation: what all who answer it share, and each person's round of answers."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from engine.checks import checked_name
from engine.errors import InputError
from engine.preferences import (
    AnswerDecision,
    ElicitationSettings,
    ElicitationState,
    Mention,
    Range,
    RangeSpace,
    TableSpace,
    default_noise_to_prior,
)
from engine.storage import FACILITATOR, Blobs, Database, Entry, EventKinds, Index, Names, Registry, Stream
from engine.study._workshop import ANSWER_EVENTS, PairWorkshop, fold_answers
from engine.wording import named, quoted


@dataclass(frozen=True)
class StoredOptions:
    """A space of options as it is stored. Pairs stand for mappings, because some databases reorder an object's keys."""

    directions: list[tuple[str, Any]]
    units: dict[str, str]
    ranges: list[tuple[str, float, float, float | None]] | None = None  # a name, its ends and its step
    table: str = ""  # the hash of a blob
    attributes: list[str] = field(default_factory=list)
    merge_duplicates: bool = False
    also_shown: list[str] | None = None

    @classmethod
    def of(cls, space: TableSpace | RangeSpace, store: Callable[[pd.DataFrame], str]) -> "StoredOptions":
        ways, units = list(space.ways.items()), dict(space.units)
        if isinstance(space, RangeSpace):
            return cls(ways, units, [(name, span.low, span.high, span.step) for name, span in space.ranges.items()])
        also_shown = None if space.also_shown is None else list(space.also_shown)
        return cls(ways, units, None, store(space.table), list(space.attributes), space.merge_duplicates, also_shown)

    def space(self, load: Callable[[str], pd.DataFrame]) -> TableSpace | RangeSpace:
        ways = dict(self.directions)
        if self.ranges is not None:
            return RangeSpace({name: Range(low, high, step) for name, low, high, step in self.ranges}, ways, self.units)
        return TableSpace(
            load(self.table), self.attributes, ways, self.units, self.merge_duplicates, also_shown=self.also_shown
        )


@dataclass(frozen=True)
class ElicitationListing:
    """An elicitation as the study lists it. Its name is the question that people are asked."""

    id: str
    name: str
    name_column: str | None  # the column that the options' ids came from
    demo: str | None
    settings: ElicitationSettings
    options: StoredOptions
    table: str | None = None  # the study's table that its options came from


@dataclass(frozen=True)
class Setup:
    space: TableSpace | RangeSpace
    hide_tree: bool = False


@dataclass(frozen=True)
class _TreeHidden:
    hidden: bool


@dataclass(frozen=True)
class _MentionsSet:
    mentions: list[Mention]


_SETUP_EVENTS: EventKinds[_TreeHidden | _MentionsSet] = EventKinds(
    {"tree_hidden": _TreeHidden, "mentions_set": _MentionsSet}
)


def _fold_setup(setup: Setup, entries: list[Entry]) -> Setup:
    for event in _SETUP_EVENTS.events(entries):
        if isinstance(event, _TreeHidden):
            setup = replace(setup, hide_tree=event.hidden)
        elif isinstance(setup.space, TableSpace):
            setup = replace(setup, space=replace(setup.space, mentions=event.mentions))
    return setup


class StoredElicitation:
    def __init__(
        self,
        database: Database,
        study_id: str,
        elicitation_id: str,
        space: TableSpace | RangeSpace,
        settings: ElicitationSettings,
        check_listed: Callable[[], ElicitationListing],
    ) -> None:
        self._database, self._study_id, self._prefix = database, study_id, f"elicitation/{elicitation_id}"
        self._names = Names(database, study_id)
        self.settings, self._check_listed = settings, check_listed
        self._setup = Stream(database, study_id, self._prefix, Setup(space), _fold_setup)
        self._rounds: dict[str, Round] = {}  # by participant's id, since an erased name can be given again
        self.workshop = PairWorkshop(
            database,
            study_id,
            self._prefix,
            check_listed,
            lambda: self.setup.space,
            settings,
            check_listed().name_column,
        )

    @property
    def setup(self) -> Setup:
        return self._setup.read()

    def hide_tree(self, hidden: bool) -> None:
        self._setup.append(lambda _: _SETUP_EVENTS.entry(_TreeHidden(hidden)))

    def change_mentions(self, *, add: Mention | None = None, remove: Mention | None = None) -> None:
        def decide(setup: Setup) -> Entry:
            if not isinstance(setup.space, TableSpace):
                raise InputError("Ranges have no text to find words in.")
            space = setup.space.with_mention(add) if add else setup.space
            return _SETUP_EVENTS.entry(_MentionsSet([mention for mention in space.mentions if mention != remove]))

        self._setup.append(decide)

    @property
    def participants(self) -> list[str]:
        return self._names.under(self._prefix)

    def round(self, participant: str = FACILITATOR) -> "Round":
        owner = self._names.participant_id(checked_name("participant", participant))
        if owner not in self._rounds:
            state, name = ElicitationState(self.setup.space, self.settings), f"{self._prefix}/{owner}"
            stream = Stream(self._database, self._study_id, name, state, fold_answers, owner=owner)
            self._rounds.setdefault(owner, Round(self._setup, stream, self._check_listed))
        return self._rounds[owner]


class Round:
    """One person's answers: a journal that commits before it returns."""

    def __init__(
        self, setup: Stream[Setup], stream: Stream[ElicitationState], check_listed: Callable[[], object]
    ) -> None:
        self._setup, self._stream, self._check_listed = setup, stream, check_listed

    def read(self) -> ElicitationState:
        space = self._setup.read().space
        self._stream.revise(lambda state: state if state.start is space else state.over(space))
        return self._stream.read()

    def write(self, decide: AnswerDecision, *, key: str | None = None, request: object = None) -> bool:
        self._check_listed()
        return self._stream.append(lambda state: ANSWER_EVENTS.entry(decide(state)), key=key, request=request)


class Elicitations:
    """A study's questions. Each pins its own copy of its options."""

    def __init__(self, index: Index, blobs_in_use: Callable[[], set[str]]) -> None:
        self._database, self._study_id, self._blobs_in_use = index.database, index.study_id, blobs_in_use
        self._blobs = Blobs(index.database, index.study_id)
        self._questions = Registry(
            index,
            ElicitationListing,
            "question",
            added="elicitation_started",
            changed="elicitation_renamed",
            deleted="elicitation_deleted",
            streams="elicitation",
        )
        self._opened: dict[str, StoredElicitation] = {}

    @property
    def listings(self) -> list[ElicitationListing]:
        return self._questions.all()

    def check_unasked(self, name: str, *, apart_from: str | None = None) -> None:
        if any(listing.name == name and listing.id != apart_from for listing in self.listings):
            raise InputError(f"This study already asks {quoted(name)}. Word the new question differently.")

    def start(
        self,
        name: str,
        space: TableSpace | RangeSpace,
        settings: ElicitationSettings,
        *,
        name_column: str | None = None,
        demo: str | None = None,
        table: str | None = None,
    ) -> StoredElicitation:
        name = checked_name("elicitation", name)
        self.check_unasked(name)
        # The defaults are filled in, so that a later change of default leaves this elicitation alone.
        settings = replace(
            settings,
            noise_to_prior=float(settings.noise_to_prior or default_noise_to_prior(settings.model)),
            max_depth=int(space.tree_limits(settings).depth),
            random_state=int(settings.random_state),
        )
        options = StoredOptions.of(space, self._blobs.store_frame)
        listing = ElicitationListing(uuid.uuid4().hex, name, name_column, demo, settings, options, table)

        def checked() -> ElicitationListing:
            self.check_unasked(name)
            return listing

        self._questions.add(checked)
        return self.open(listing.id)

    def find(self, name: str) -> StoredElicitation:
        ids = {listing.name: listing.id for listing in self.listings}
        if (elicitation_id := ids.get(checked_name("elicitation", name))) is None:
            remedy = f"It has {named(ids)}." if ids else "Start one first."
            raise InputError(f"This study has no elicitation {quoted(name)}. {remedy}")
        return self.open(elicitation_id)

    def open(self, elicitation_id: str) -> StoredElicitation:
        return self.opened(self._questions.get(elicitation_id))

    def opened(self, listing: ElicitationListing) -> StoredElicitation:
        if (elicitation_id := listing.id) not in self._opened:
            check_listed = partial(self._questions.get, elicitation_id)
            space = listing.options.space(self._blobs.load_frame)
            opened = StoredElicitation(
                self._database, self._study_id, listing.id, space, listing.settings, check_listed
            )
            self._opened.setdefault(elicitation_id, opened)
        return self._opened[elicitation_id]

    def rename(self, elicitation_id: str, name: str) -> str:
        """Reword a question, and give its name as stored."""
        name = checked_name("elicitation", name)

        def renamed(listing: ElicitationListing) -> ElicitationListing:
            self.check_unasked(name, apart_from=elicitation_id)
            return replace(listing, name=name)

        self._questions.change(elicitation_id, renamed)
        return name

    def delete(self, elicitation_id: str) -> None:
        def unused_blobs(listing: ElicitationListing) -> set[str]:
            others = {other.options.table for other in self.listings if other.id != elicitation_id}
            return {listing.options.table} - others - self._blobs_in_use()

        self._questions.delete(elicitation_id, unused_blobs)
        self._opened.pop(elicitation_id, None)
