"""A table that the user has chosen, and the file that it came from."""

from dataclasses import dataclass, field

from engine.tables._table import Table


@dataclass(frozen=True)
class Upload:
    name: str
    id: str
    raw: bytes = field(repr=False)


@dataclass(frozen=True)
class ChosenTable:
    name: str
    table: Table  # its frame is indexed by the row numbers in the user's file
    source: str  # the same for as long as the file is, so that choices about its columns outlive corrections
    identity: str  # changes whenever the table does
    is_stored: bool = False
    workbook: Upload | None = None  # its file, if that has other sheets
    other_sheets: tuple[str, ...] = ()
