"""Who answers. Events carry only an opaque id; the name is an ordinary row."""

import uuid

import sqlalchemy as sa

from engine.demos._preferences import SIMULATED_PERSON
from engine.study._database import Database
from engine.study._schema import events, participants
from engine.study._streams import deleted_study

FACILITATOR = "Facilitator"
NOT_IN_THE_ROOM = (FACILITATOR, SIMULATED_PERSON)


def participant_id(database: Database, study_id: str, name: str) -> str:
    query = sa.select(participants.c.id).where(participants.c.study_id == study_id, participants.c.name == name)

    def find() -> str | None:
        with database.transaction() as connection:
            return connection.scalar(query)

    if known := find():
        return known
    database.insert_unless_there(participants, id=uuid.uuid4().hex, study_id=study_id, name=name)
    if added := find():
        return added
    raise deleted_study()


def signatory_id(database: Database, study_id: str, name: str) -> str:
    """For whoever saves or adopts a policy. The name is kept apart from a participant's, which can be erased."""
    person_id = uuid.uuid4().hex
    if not database.insert_unless_there(
        participants, id=person_id, study_id=study_id, name=as_signature(name, person_id)
    ):
        raise deleted_study()
    return person_id


def as_signature(name: str, person_id: str) -> str:
    """No typed name holds a line break, so this one clashes with none."""
    return f"{name}\n{person_id}"


def names_in(database: Database, study_id: str, stream_prefix: str) -> list[str]:
    """Those who have written to their own stream under the prefix, other than in its workshop."""
    own, its_events = f"{stream_prefix}/" + participants.c.id, sa.exists().where(events.c.study_id == study_id)
    wrote, joined = its_events.where(events.c.stream == own), its_events.where(events.c.stream == own + "/seat")
    query = sa.select(participants.c.name).where(participants.c.study_id == study_id, wrote, ~joined)
    with database.transaction() as connection:
        return sorted(connection.scalars(query))


def names_by_id(database: Database, study_id: str) -> dict[str, str]:
    query = sa.select(participants.c.id, participants.c.name).where(participants.c.study_id == study_id)
    with database.transaction() as connection:
        return {row.id: row.name.partition("\n")[0] for row in connection.execute(query)}
