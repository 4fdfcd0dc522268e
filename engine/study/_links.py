"""Participants' links. Each opens the questions of one elicitation or analysis, and nothing else."""

import re
import secrets
import time
from dataclasses import dataclass

import sqlalchemy as sa

from engine.study._database import Database
from engine.study._schema import links

_TOKEN = re.compile(r"[0-9a-f]{24}")


@dataclass(frozen=True)
class Link:
    token: str
    study_id: str
    subject: str
    reached: float | None  # the Unix time at which a device other than the facilitator's last opened it


def find_link(database: Database, token: str) -> Link | None:
    return _first(database, links.c.token == token) if _TOKEN.fullmatch(token) else None


def link_to(database: Database, study_id: str, subject: str) -> Link | None:
    return _first(database, links.c.study_id == study_id, links.c.subject == subject)


def _first(database: Database, *conditions: sa.ColumnElement[bool]) -> Link | None:
    with database.transaction() as connection:
        row = connection.execute(links.select().where(*conditions)).first()
    return Link(*row) if row else None


def new_link(study_id: str, subject: str) -> tuple[sa.Executable, ...]:
    """In place of the one before."""
    added = links.insert().values(token=secrets.token_hex(12), study_id=study_id, subject=subject)
    return erasure_of_link(study_id, subject), added


def erasure_of_link(study_id: str, subject: str) -> sa.Executable:
    return links.delete().where(links.c.study_id == study_id, links.c.subject == subject)


def note_reached(database: Database, link: Link) -> None:
    with database.transaction() as connection:
        connection.execute(links.update().where(links.c.token == link.token).values(reached=time.time()))
