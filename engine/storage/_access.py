"""Participants' links and facilitators' passes. They are stored, so that a restart shuts nobody out."""

import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.storage._database import Database
from engine.storage._schema import links, passes

_TOKEN = re.compile(r"[0-9a-f]{24}")
_BY_TOKEN = links.select().where(links.c.token == sa.bindparam("token"))
PASS_HOURS = 12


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
    """Give the statements that put a new link in place of the one before."""
    added = links.insert().values(token=secrets.token_hex(12), study_id=study_id, subject=subject)
    return erasure_of_link(study_id, subject), added


def erasure_of_link(study_id: str, subject: str) -> sa.Executable:
    return links.delete().where(links.c.study_id == study_id, links.c.subject == subject)


def note_reached(database: Database, link: Link) -> None:
    with database.transaction() as connection:
        connection.execute(links.update().where(links.c.token == link.token).values(reached=time.time()))


def not_yet_reached(study_id: str, subject: str) -> sa.Executable:
    return links.update().where(links.c.study_id == study_id, links.c.subject == subject).values(reached=None)


def issue_pass(database: Database, browser: str, holder: str) -> None:
    now = time.time()
    with database.transaction() as connection:
        connection.execute(passes.delete().where((passes.c.browser == browser) | (passes.c.expires < now)))
    database.insert_unless_there(passes, browser=browser, holder=holder, expires=now + 3600 * PASS_HOURS)


def pass_holder(database: Database, browser: str) -> str | None:
    query = sa.select(passes.c.holder).where(passes.c.browser == browser, passes.c.expires > time.time())
    with database.transaction() as connection:
        return connection.scalar(query)


def withdraw_passes(database: Database, browser: str | None = None) -> None:
    """Sign one browser out, or all."""
    with database.transaction() as connection:
        connection.execute(passes.delete().where(sa.true() if browser is None else passes.c.browser == browser))
