"""The browsers in which a facilitator has signed in. They are stored, so that a restart signs nobody out."""

import time

import sqlalchemy as sa

from engine.study._database import Database
from engine.study._schema import passes

PASS_HOURS = 12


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
    """One browser's, or all."""
    with database.transaction() as connection:
        connection.execute(passes.delete().where(sa.true() if browser is None else passes.c.browser == browser))
