"""Who may see and change a study, where people sign in as themselves.

A study without shares is open to all. So is every study to a caller without an account: the computer's owner, whoever
has the secret, or a program that has the database itself.
"""

import re
from dataclasses import dataclass
from typing import Literal, get_args

import sqlalchemy as sa

from engine.checks import check_choice
from engine.errors import InputError, StorageError
from engine.storage._database import Database
from engine.storage._schema import shares, studies
from engine.wording import quoted

Level = Literal["read", "edit", "own"]
LEVELS: tuple[Level, ...] = get_args(Level)
_REFUSALS = {
    None: "This study is not shared with you. Ask its owner.",
    "read": "This study is shared with you only to read, so nothing was changed. Ask its owner to let you edit.",
    "edit": "Only the study's owner can do that, so nothing was changed.",
}


class NotSharedError(StorageError):
    pass


def visible_to(account: str) -> sa.ColumnElement[bool]:
    """Give the condition on `studies` that an account may open one."""
    own = sa.exists().where(shares.c.study_id == studies.c.id)
    return ~own | own.where(shares.c.account == account) if account else sa.true()


def first_share(database: Database, study_id: str) -> tuple[sa.Executable, ...]:
    """Give the statements that make a new study its creator's."""
    account = database.account()
    return (shares.insert().values(study_id=study_id, account=account, level="own"),) if account else ()


@dataclass(frozen=True)
class Shares:
    database: Database
    study_id: str

    def by_account(self) -> dict[str, Level]:
        query = shares.select().where(shares.c.study_id == self.study_id).order_by(shares.c.account)
        return {row.account: row.level for row in self.database.rows(query)}

    def level(self, account: str | None = None) -> Level | None:
        """Give what an account may do, by default the one at work."""
        account = self.database.account() if account is None else account
        return known.get(account) if account and (known := self.by_account()) else "own"

    def check(self, needed: Level) -> None:
        if (level := self.level()) is None or LEVELS.index(level) < LEVELS.index(needed):
            raise NotSharedError(_REFUSALS[level])

    def guarded(self) -> Database:
        """Give the database as this study's code should use it: each write first checks who is making it."""
        return self.database.with_check_before_writing(lambda: self.check("edit"))

    def set(self, account: str, level: Level | None) -> None:
        """Share the study, or with None stop. Whoever first shares an open study becomes its owner."""
        account = account.strip().casefold()
        if not re.fullmatch(r"[^@\s\0]{1,200}@[^@\s\0]{1,200}", account):
            raise InputError(f"{quoted(account)} is no e-mail address. Give the one that they sign in with.")
        check_choice("level", level or "read", LEVELS)
        own = shares.c.study_id == self.study_id
        with self.database.transaction() as connection:
            # Writing to the study's row first makes two changes take turns, so that they cannot leave it ownerless.
            connection.execute(studies.update().where(studies.c.id == self.study_id).values(name=studies.c.name))
            self.check("own")
            for statement in () if self.by_account() else first_share(self.database, self.study_id):
                connection.execute(statement)
            connection.execute(shares.delete().where(own, shares.c.account == account))
            if level:
                connection.execute(shares.insert().values(study_id=self.study_id, account=account, level=level))
            if not connection.execute(shares.select().where(own, shares.c.level == "own")).first():
                raise InputError("A study needs an owner. Make somebody its owner first.")
