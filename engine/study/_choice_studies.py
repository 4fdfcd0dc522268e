"""A study's imported choices, and what the user has chosen to see of any choice model."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from operator import itemgetter
from typing import Any

from engine.choices import ChoiceColumns, ChoiceModel
from engine.storage import Database, Index, Registry
from engine.tables import Table
from engine.wording import shortened, unused_name


@dataclass(frozen=True)
class ChoiceListing:
    id: str
    name: str
    table: str
    columns: ChoiceColumns


@dataclass(frozen=True)
class ChoicePlan:
    """What the page and the report show of a choice model."""

    subject: str  # the id of imported choices, or of a question
    without_flagged: bool = False
    per: str | None = None  # the attribute that trade-offs are stated in
    by: str | None = None  # the background column
    options: list[dict[str, Any]] = field(default_factory=list)  # whose shares are predicted

    def applied_to(self, model: ChoiceModel) -> ChoiceModel:
        return model.without_flagged if self.without_flagged else model


class ChoiceStudies:
    """Only the table and its columns' meanings are stored. The model is fitted on opening."""

    def __init__(self, database: Database, study_id: str, load_table: Callable[[str], Table]) -> None:
        index = Index(database, study_id, "choices")
        self._imports = Registry(index, ChoiceListing, "choice study", added="choices_added", deleted="choices_deleted")
        self._plans = Registry(index, ChoicePlan, "plan", added="choice_plan_set", identify=itemgetter("subject"))
        self._load_table, self._fitted = load_table, lru_cache(2)(self._fit)

    @property
    def listings(self) -> list[ChoiceListing]:
        return self._imports.all()

    def add(self, name: str, table: str, columns: ChoiceColumns) -> ChoiceListing:
        key, name = uuid.uuid4().hex, shortened(name, 120)
        self._imports.add(
            lambda: ChoiceListing(key, unused_name(name, [each.name for each in self.listings]), table, columns)
        )
        return self._imports.get(key)

    def delete(self, key: str) -> None:
        """Erase a choice study. Its table stays."""
        self._imports.delete(key)
        self._fitted.cache_clear()

    def model(self, key: str) -> ChoiceModel:
        return self._fitted(self._imports.get(key).id)

    def _fit(self, key: str) -> ChoiceModel:
        listing = self._imports.get(key)
        return ChoiceModel.of(listing.columns.read(self._load_table(listing.table)))

    def plan(self, subject: str) -> ChoicePlan:
        return self._plans.by_id().get(subject) or ChoicePlan(subject)

    def change_plan(self, subject: str, **fields: Any) -> None:
        self._plans.add(lambda: replace(self.plan(subject), **fields))
