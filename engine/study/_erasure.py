"""Removing the wording of deleted things from the events that once described them."""

import hashlib
from typing import Any

import sqlalchemy as sa

from engine.study._database import Database
from engine.study._schema import events, participants
from engine.study._streams import ERASED

_DELETIONS = (
    "elicitation_deleted",
    "analysis_deleted",
    "policy_removed",
    "log_deleted",
    "audit_deleted",
    "trial_deleted",
    "table_deleted",
)
# By kind of event, the field that holds the id of what it describes.
_DESCRIBES = dict.fromkeys(
    (
        "elicitation_started",
        "elicitation_renamed",
        "analysis_added",
        "policy_saved",
        "log_added",
        "audit_added",
        "audit_changed",
        "trial_started",
        "table_added",
    ),
    "id",
) | {"lens_set": "subject", "compared": "elicitation", "test_rows_seen": "analysis"}


def erase_deleted(database: Database, study_id: str) -> None:
    """Blank those events, and then clear what the database keeps of deleted rows."""
    blank_descriptions(database, study_id)
    database.erase_deleted()


def blank_descriptions(database: Database, study_id: str) -> None:
    """For all that the study has ever deleted, so one call also makes up for one that was interrupted."""
    own = events.c.study_id == study_id
    with database.transaction() as connection:
        deleted = {
            stored["id"]
            for stored in connection.scalars(sa.select(events.c.payload).where(own, events.c.kind.in_(_DELETIONS)))
        }
        for row in (
            connection.execute(events.select().where(own, events.c.kind.in_(_DESCRIBES))).all() if deleted else ()
        ):
            if (
                table_id(row.payload) if row.kind == "table_added" else row.payload[_DESCRIBES[row.kind]]
            ) not in deleted:
                continue
            blank: dict[str, object] = {"kind": ERASED, "payload": {}, "actor": None}
            if row.kind == "test_rows_seen":  # the look still counts
                blank = {
                    "kind": "test_rows_shown",
                    "payload": {"analysis": row.payload["analysis"], "by": f"look {row.number}"},
                }
            connection.execute(
                events.update().where(own, events.c.stream == row.stream, events.c.number == row.number).values(blank)
            )
            if row.kind == "policy_saved":
                connection.execute(
                    participants.delete().where(participants.c.id == row.actor, participants.c.name.contains("\n"))
                )


def table_id(stored: dict[str, Any]) -> str:
    """A table that was stored without an id is known by its name and content."""
    return stored.get("id") or hashlib.sha256(f"{stored['name']} {stored['table']}".encode()).hexdigest()[:32]
