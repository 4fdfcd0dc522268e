"""Who answers and who may come in: participants and their devices, workshop links, and facilitators' passes.

Events carry only an opaque id; the name is an ordinary row. Links and passes are stored to outlive a restart.
"""

import re
import secrets
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

import sqlalchemy as sa

from engine.checks import checked_name
from engine.errors import InputError
from engine.storage._database import Database
from engine.storage._schema import events, links, participants, passes
from engine.storage._shares import Shares
from engine.storage._streams import ACTING, deleted_study, participant_id
from engine.wording import quoted

SIMULATED_PERSON = "Simulated person"
FACILITATOR = "Facilitator"
NOT_IN_THE_ROOM = (FACILITATOR, SIMULATED_PERSON)
_ANY_DEVICE = "*"
_ATTEMPTS = 200
_TOKEN = re.compile(r"[0-9a-f]{24}")
_BY_TOKEN = links.select().where(links.c.token == sa.bindparam("token"))


def is_simulated(name: str) -> bool:
    return name.startswith(SIMULATED_PERSON)


@dataclass(frozen=True)
class Names:
    """The names of a study's participants and signatories. Events hold only their ids."""

    database: Database
    study_id: str

    def participant_id(self, name: str) -> str:
        return participant_id(self.database, self.study_id, name)

    def signatory_id(self, name: str) -> str:
        """Register whoever saves or adopts a policy. The name is kept apart from participants', who can be erased."""
        person_id = uuid.uuid4().hex
        if not self.database.insert_unless_there(
            participants, id=person_id, study_id=self.study_id, name=as_signature(name, person_id)
        ):
            raise deleted_study()
        return person_id

    def under(self, stream_prefix: str) -> list[str]:
        """Name those who have written to their own stream under the prefix, other than in its workshop."""
        own, its_events = f"{stream_prefix}/" + participants.c.id, sa.exists().where(events.c.study_id == self.study_id)
        wrote, joined = its_events.where(events.c.stream == own), its_events.where(events.c.stream == own + "/seat")
        query = sa.select(participants.c.name).where(participants.c.study_id == self.study_id, wrote, ~joined)
        with self.database.transaction() as connection:
            return sorted(connection.scalars(query))

    def by_id(self) -> dict[str, str]:
        query = sa.select(participants.c.id, participants.c.name).where(participants.c.study_id == self.study_id)
        with self.database.transaction() as connection:
            return {row.id: row.name.partition("\n")[0] for row in connection.execute(query)}


def as_signature(name: str, person_id: str) -> str:
    """Mark a name as a signature. No typed name holds a line break, so it clashes with none."""
    return f"{name}\n{person_id}"


@dataclass(frozen=True)
class Person:
    id: str
    name: str


class Seats:
    """The participants and their devices, as the workshop on one `subject` sees them."""

    def __init__(self, database: Database, study_id: str, subject: str) -> None:
        self._database, self._study_id, self._only_here = database, study_id, f"only for {subject}"
        self._everyone = participants.select().where(participants.c.study_id == study_id)
        self._names = sa.select(participants.c.name).where(participants.c.study_id == study_id)
        self._count = sa.select(sa.func.count()).where(participants.c.study_id == study_id)
        self._holder = self._everyone.where(participants.c.browser == sa.bindparam("browser"))

    def stream_lengths(self, prefix: str) -> dict[Person, dict[str, int]]:
        """Count the events in each person's streams under a prefix."""
        query = (
            sa.select(participants.c.id, participants.c.name, events.c.stream, sa.func.max(events.c.number))
            .join_from(events, participants, events.c.owner == participants.c.id)
            .where(events.c.study_id == self._study_id, events.c.stream.startswith(f"{prefix}/"))
            .group_by(participants.c.id, participants.c.name, events.c.stream)
        )
        lengths: dict[Person, dict[str, int]] = defaultdict(dict)
        with self._database.transaction() as connection:
            for person_id, name, stream, length in connection.execute(query):
                lengths[Person(person_id, name)][stream] = length
        return lengths

    def last_heard(self, prefix: str) -> dict[str, datetime]:
        """Give the time of each person's latest event under a prefix."""
        own = events.c.study_id == self._study_id, events.c.stream.startswith(f"{prefix}/"), events.c.owner.is_not(None)
        rows = self._database.rows(
            sa.select(events.c.owner, sa.func.max(events.c.time)).where(*own).group_by(events.c.owner)
        )
        return {person: when if when.tzinfo else when.replace(tzinfo=UTC) for person, when in rows}

    def count_names(self) -> int:
        """Count the people of the whole study."""
        return self._database.rows(self._count)[0][0]

    def count_people(self, prefix: str) -> int:
        """Count the people who have joined the workshop under a prefix."""
        query = sa.select(sa.func.count(events.c.owner.distinct())).where(
            events.c.study_id == self._study_id, events.c.stream.like(f"{prefix}/%/seat")
        )
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def holder(self, browser: str) -> Person | None:
        rows = self._database.rows(self._holder, browser=browser)
        return next((Person(row.id, row.name) for row in rows if row.welcome_from in (None, self._only_here)), None)

    def take(self, browser: str, name: str, *, has_begun: Callable[[Person], bool]) -> Person:
        """Seat a person on a device. Another name than its holder's takes their place, unless that name is refused.

        Without a name, as a numbered guest. Someone who passed this device on may have it back for questions that they
        have not begun, and for those alone, which shows nobody their answers.
        """
        name = checked_name("participant", name) if name.replace("\0", "").strip() else ""
        for _ in range(_ATTEMPTS):  # a lost race for a name or a number is decided again
            if (person := self.holder(browser)) and name.casefold() in ("", person.name.casefold()):
                return person
            known = {other.casefold(): other for (other,) in self._database.rows(self._names)}
            if name.casefold() in map(str.casefold, NOT_IN_THE_ROOM):
                raise InputError(f"The name {quoted(name)} is kept for the app's own use. Type another.")
            if namesake := known.get(name.casefold()):
                for row in self._database.rows(self._everyone.where(participants.c.name == namesake)):
                    self._take_back(row, browser, has_begun)
                continue
            self._clear(browser, name)
            guests = sum(other.startswith("guest ") for other in known)
            guest = next(f"Guest {number}" for number in count(guests + 1) if f"guest {number}" not in known)
            self._database.insert_unless_there(
                participants, id=uuid.uuid4().hex, study_id=self._study_id, name=name or guest, browser=browser
            )
        raise InputError("You could not be added just now. Try again.")

    def _take_back(self, row: sa.Row, browser: str, has_begun: Callable[[Person], bool]) -> None:
        with self._database.transaction() as connection:
            has_events = connection.scalar(
                sa.select(sa.exists().where(events.c.study_id == self._study_id, events.c.owner == row.id))
            )
        is_only_a_name = row.browser is None and not has_events
        is_back = row.welcome_from == browser and not has_begun(Person(row.id, row.name))
        if not (row.welcome_from == _ANY_DEVICE or is_only_a_name or is_back):
            raise InputError(
                f"Somebody has already joined as {quoted(row.name)}. If that was you, ask the facilitator to let "
                "you back in. If not, add an initial."
            )
        self._clear(browser, row.name)
        self._set(
            row.id, participants.c.browser.is_(None), browser=browser, welcome_from=self._only_here if is_back else None
        )

    def _clear(self, browser: str, newcomer: str) -> None:
        """Unseat whoever has this device, unless a second press of the same button has just put them there."""
        for row in self._database.rows(self._holder, browser=browser):
            is_elsewhere = row.welcome_from not in (None, self._only_here)
            if is_elsewhere or newcomer.casefold() not in ("", row.name.casefold()):
                self.hand_over(Person(row.id, row.name), browser)

    def awaited(self, browser: str) -> list[Person]:
        """List those who may come back on this device by typing their name."""
        rows = self._database.rows(self._everyone.where(participants.c.welcome_from.in_([_ANY_DEVICE, browser])))
        return [Person(row.id, row.name) for row in rows]

    def hand_over(self, person: Person, browser: str) -> None:
        self._set(person.id, participants.c.browser == browser, browser=None, welcome_from=browser)

    def let_back_in(self, person: Person) -> None:
        """The next to type their name, on any device, carries on as them."""
        self._set(person.id, sa.true(), browser=None, welcome_from=_ANY_DEVICE)

    def _set(self, person_id: str, only_if: sa.ColumnElement[bool], **values: str | None) -> None:
        with self._database.transaction() as connection:
            connection.execute(participants.update().where(participants.c.id == person_id, only_if).values(values))

    def erase(self, person: Person) -> None:
        """Erase their name, and with it every stream of theirs in the study. What they signed keeps its signature."""
        own = participants.c.id == person.id
        signed = sa.exists().where(
            events.c.study_id == self._study_id, events.c.actor == person.id, events.c.owner.is_(None)
        )
        with self._database.transaction() as connection:
            connection.execute(participants.delete().where(own, ~signed))
            connection.execute(events.delete().where(events.c.owner == person.id))
            connection.execute(
                participants.update()
                .where(own)
                .values(name=as_signature(person.name, person.id), browser=None, welcome_from=None)
            )
        self._database.erase_deleted()


@dataclass(frozen=True)
class Link:
    token: str
    study_id: str
    subject: str
    reached: float | None  # the Unix time at which a device other than the facilitator's last opened it


@dataclass(frozen=True)
class Links:
    """The links by which participants reach workshops."""

    database: Database

    def find(self, token: str) -> Link | None:
        return _first(self.database.rows(_BY_TOKEN, token=token)) if _TOKEN.fullmatch(token) else None

    def to(self, study_id: str, subject: str) -> Link | None:
        """Whoever has a link can answer, so somebody who may only read the study gets none."""
        if Shares(self.database, study_id).level() in ("read", None):
            return None
        return _first(
            self.database.rows(links.select().where(links.c.study_id == study_id, links.c.subject == subject))
        )

    def note_reached(self, link: Link) -> None:
        with self.database.transaction() as connection:
            connection.execute(links.update().where(links.c.token == link.token).values(reached=time.time()))


def _first(rows: Sequence[sa.Row]) -> Link | None:
    return Link(*rows[0]) if rows else None


def new_link(study_id: str, subject: str) -> tuple[sa.Executable, ...]:
    """Give the statements that put a new link in place of the one before."""
    added = links.insert().values(token=secrets.token_hex(12), study_id=study_id, subject=subject)
    return erasure_of_link(study_id, subject), added


def erasure_of_link(study_id: str, subject: str) -> sa.Executable:
    return links.delete().where(links.c.study_id == study_id, links.c.subject == subject)


def erasure_of_those_only_in(study_id: str, streams: sa.ColumnElement[bool]) -> sa.Executable:
    """Give the statement that erases the participants who have written to these streams and to no other."""
    writer = sa.func.coalesce(events.c.owner, events.c.actor)
    writers = sa.select(writer).where(events.c.study_id == study_id, writer.is_not(None))
    return participants.delete().where(
        participants.c.id.in_(writers.where(streams)),
        participants.c.id.not_in(writers.where(~streams)),
        participants.c.name.not_in(NOT_IN_THE_ROOM),
        ~participants.c.name.endswith(ACTING),
    )


def not_yet_reached(study_id: str, subject: str) -> sa.Executable:
    return links.update().where(links.c.study_id == study_id, links.c.subject == subject).values(reached=None)


@dataclass(frozen=True)
class Passes:
    """The browsers that are signed in as facilitators."""

    HOURS = 12

    database: Database

    def issue(self, browser: str, holder: str) -> None:
        now = time.time()
        with self.database.transaction() as connection:
            connection.execute(passes.delete().where((passes.c.browser == browser) | (passes.c.expires < now)))
        self.database.insert_unless_there(passes, browser=browser, holder=holder, expires=now + 3600 * Passes.HOURS)

    def holder(self, browser: str) -> str | None:
        query = sa.select(passes.c.holder).where(passes.c.browser == browser, passes.c.expires > time.time())
        with self.database.transaction() as connection:
            return connection.scalar(query)

    def withdraw(self, browser: str | None = None) -> None:
        """Sign one browser out, or all."""
        with self.database.transaction() as connection:
            connection.execute(passes.delete().where(sa.true() if browser is None else passes.c.browser == browser))
