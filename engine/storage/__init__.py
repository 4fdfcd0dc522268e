"""The only SQL: events, blobs, jobs, participants, archives and migrations. It knows no method."""

from engine.storage._archive import SUFFIX, export_study, import_archive
from engine.storage._codec import restored, stored_form
from engine.storage._database import Database, Storage
from engine.storage._jobs import JobRow, JobTable
from engine.storage._participants import (
    FACILITATOR,
    NOT_IN_THE_ROOM,
    SIMULATED_PERSON,
    Link,
    Links,
    Names,
    Passes,
    Person,
    Seats,
    erasure_of_link,
    is_simulated,
    new_link,
    not_yet_reached,
)
from engine.storage._registry import Index, Registry, table_id
from engine.storage._schema import VERSION_TABLE
from engine.storage._shares import Level, Shares
from engine.storage._streams import Entry, EventKinds, Statement, Stream
from engine.storage._studies import Blobs, StudyCatalogue, StudyRow
from engine.storage._trail import Trace, latest_events, traces

__all__ = [
    "FACILITATOR",
    "NOT_IN_THE_ROOM",
    "SIMULATED_PERSON",
    "SUFFIX",
    "VERSION_TABLE",
    "Blobs",
    "Database",
    "Entry",
    "EventKinds",
    "Index",
    "JobRow",
    "JobTable",
    "Level",
    "Link",
    "Links",
    "Names",
    "Passes",
    "Person",
    "Registry",
    "Seats",
    "Shares",
    "Statement",
    "Storage",
    "Stream",
    "StudyCatalogue",
    "StudyRow",
    "Trace",
    "erasure_of_link",
    "export_study",
    "import_archive",
    "is_simulated",
    "latest_events",
    "new_link",
    "not_yet_reached",
    "restored",
    "stored_form",
    "table_id",
    "traces",
]
