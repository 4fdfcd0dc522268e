"""A study's events as they were stored, with who made each and when."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from engine.storage._database import Database
from engine.storage._participants import Names
from engine.storage._schema import events
from engine.storage._streams import ERASED, Entry, Payload


@dataclass(frozen=True)
class Trace:
    when: datetime
    who: str  # "" if that was not recorded
    stream: str
    kind: str
    payload: Payload


def traces(database: Database, study_id: str, kinds: Collection[str]) -> list[Trace]:
    """List the events of these kinds, oldest first. Participants' own streams are left out."""
    query = (
        events.select()
        .where(events.c.study_id == study_id, events.c.owner.is_(None), events.c.kind.in_({*kinds} - {ERASED}))
        .order_by(events.c.time, events.c.number)
    )
    rows, names = database.rows(query), Names(database, study_id).by_id()
    return [
        Trace(
            row.time if row.time.tzinfo else row.time.replace(tzinfo=UTC),
            names.get(row.actor, ""),
            row.stream,
            row.kind,
            row.payload,
        )
        for row in rows
    ]


def latest_events(database: Database, kinds: Collection[str]) -> dict[str, Entry]:
    """Give each study's latest event of these kinds, by the study's id."""
    place = sa.func.row_number().over(partition_by=events.c.study_id, order_by=events.c.time.desc()).label("place")
    ranked = (
        sa.select(events.c.study_id, events.c.kind, events.c.payload, place).where(events.c.kind.in_(kinds)).subquery()
    )
    return {
        row.study_id: Entry(row.kind, row.payload) for row in database.rows(ranked.select().where(ranked.c.place == 1))
    }
