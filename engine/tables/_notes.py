"""The reader's notes. They are stored as sentences, so their form says which column or rows each is about."""

import re
from collections.abc import Collection, Iterable

from engine._wording import listed, quoted

_LEFT_OUT = "Left out as "


def note_on_rows(reason: str, places: Iterable[str], total: int) -> str:
    return f"{_LEFT_OUT}{reason}: {listed(places, total=total)}."


def notes_without(notes: Iterable[str], columns: Collection[str]) -> list[str]:
    """Drop the notes about these columns, and the cells that notes on rows quote, which may come from them."""
    if not columns:
        return list(notes)
    about = re.compile(rf"(In |The cell in row [\d,]+ of )?({'|'.join(re.escape(quoted(name)) for name in columns)})")
    return [_without_cells(note) for note in notes if not about.match(note)]


def _without_cells(note: str) -> str:
    if not note.startswith(_LEFT_OUT) or not (places := re.findall(r"(row [\d,]+) \(“", note)):
        return note
    further = re.search(r" and ([\d,]+) more\.$", note)
    total = len(places) + (int(further[1].replace(",", "")) if further else 0)
    return note_on_rows(note.removeprefix(_LEFT_OUT).partition(": ")[0], places, total)
