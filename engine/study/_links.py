"""Participants' links. Each opens the questions of one elicitation or analysis, and nothing else."""

import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.study._database import Database
from engine.study._schema import links

_TOKEN = re.compile(r"[0-9a-f]{24}")
_BY_TOKEN = links.select().where(links.c.token == sa.bindparam("token"))


@dataclass(frozen=True)
class Link:
    token: str
    study_id: str
    subject: str
    reached: float | None  # the Unix time at which a device other than the facilitator's last opened it


def find_link(database: Database, token: str) -> Link | None:
    return _first(database.rows(_BY_TOKEN, token=token)) if _TOKEN.fullmatch(token) else None


def link_to(database: Database, study_id: str, subject: str) -> Link | None:
    return _first(database.rows(links.select().where(links.c.study_id == study_id, links.c.subject == subject)))


def _first(rows: Sequence[sa.Row]) -> Link | None:
    return Link(*rows[0]) if rows else None


def new_link(study_id: str, subject: str) -> tuple[sa.Executable, ...]:
    """In place of the one before."""
    added = links.insert().values(token=secrets.token_hex(12), study_id=study_id, subject=subject)
    return erasure_of_link(study_id, subject), added


def erasure_of_link(study_id: str, subject: str) -> sa.Executable:
    return links.delete().where(links.c.study_id == study_id, links.c.subject == subject)


def note_reached(database: Database, link: Link) -> None:
    with database.transaction() as connection:
        connection.execute(links.update().where(links.c.token == link.token).values(reached=time.time()))


def not_yet_reached(study_id: str, subject: str) -> sa.Executable:
    return links.update().where(links.c.study_id == study_id, links.c.subject == subject).values(reached=None)
