"""A study's logs of outside decisions, and the lens that each log or analysis is seen through."""

import uuid
from dataclasses import dataclass, field, replace

from engine._wording import shortened, unused_name
from engine.errors import InputError
from engine.models._model_files import checked_types
from engine.policies._lens import Lens
from engine.policies._logs import LogRecipe, ModelFile
from engine.study._blobs import load_bytes, store_bytes
from engine.study._database import Database
from engine.study._erasure import erase_deleted
from engine.study._jobs import erasure_of_jobs
from engine.study._schema import blobs
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import restored, stored_form


@dataclass(frozen=True)
class LogListing:
    id: str
    name: str
    table: str
    recipe: LogRecipe


@dataclass(frozen=True)
class _Index:
    logs: dict[str, LogListing] = field(default_factory=dict)
    lenses: dict[str, Lens] = field(default_factory=dict)  # by subject, the latest last


def _fold(index: _Index, entries: list[Entry]) -> _Index:
    index = _Index(dict(index.logs), dict(index.lenses))
    for entry in entries:
        stored = entry.payload
        match entry.kind:
            case "log_added":
                index.logs[stored["id"]] = restored(stored, LogListing)
            case "log_deleted":
                index.logs.pop(stored["id"], None)
            case "lens_set":
                index.lenses.pop(stored["subject"], None)
                index.lenses[stored["subject"]] = restored(stored["lens"], Lens)
            case _:
                raise from_newer_release(entry.kind)
    return index


class Logs:
    def __init__(self, database: Database, study_id: str) -> None:
        self._database, self._study_id = database, study_id
        self._index = Stream(database, study_id, "fairness", _Index(), _fold)

    @property
    def listings(self) -> list[LogListing]:
        return list(self._index.read().logs.values())

    def add(self, table_name: str, recipe: LogRecipe) -> LogListing:
        listing = LogListing(uuid.uuid4().hex, shortened(recipe.title, 120), table_name, recipe)

        def decide(index: _Index) -> Entry:
            name = unused_name(listing.name, [other.name for other in index.logs.values()])
            return Entry("log_added", stored_form(replace(listing, name=name)))

        self._index.append(decide)
        return self._index.read().logs[listing.id]

    def delete(self, log_id: str) -> None:
        """With its model and audits. The table stays."""

        def decide(index: _Index) -> Entry:
            if log_id not in index.logs:
                raise InputError("These decisions have already been deleted.")
            files = {key: log.recipe.model.blob for key, log in index.logs.items() if log.recipe.model}
            unused = {files.pop(log_id, "")} - set(files.values())
            its_model = blobs.delete().where(blobs.c.study_id == self._study_id, blobs.c.hash.in_(unused))
            return Entry("log_deleted", {"id": log_id}, (its_model, erasure_of_jobs(self._study_id, log_id)))

        self._index.append(decide)
        erase_deleted(self._database, self._study_id)

    def store_model(self, name: str, content: bytes) -> ModelFile:
        checked_types(content)
        return ModelFile(name, store_bytes(self._database, self._study_id, content))

    def model_bytes(self, file: ModelFile) -> bytes:
        return load_bytes(self._database, self._study_id, file.blob)

    @property
    def lenses(self) -> dict[str, Lens]:
        return self._index.read().lenses

    def set_lens(self, subject: str, lens: Lens) -> None:
        self._index.append(lambda _: Entry("lens_set", {"subject": subject, "lens": stored_form(lens)}))
