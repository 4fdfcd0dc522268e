"""The report's account of the data: where it came from, and what was left out."""

import re

from engine._wording import counted
from engine.demos._tables import SOURCE
from engine.policies._advice_tables import rows_used
from engine.policies._rows import left_out_text
from engine.report._document import Blocks, Bullets, Text
from engine.study._contents import Contents


def blocks(contents: Contents) -> Blocks:
    for name in contents.table_names:
        table = contents.table(name)
        lines = [
            f"{counted(len(table.frame), 'row')} and {counted(len(table.frame.columns), 'column')}.",
            *(note for note in table.notes if note.startswith(SOURCE)),
            f"SHA-256 of the copy in the study: {contents.table_digest(name)}",
            *filter(None, map(_rows_skipped, table.notes)),
        ]
        for listing in contents.analyses.set_ups:
            if listing.table == name:
                events, used = (
                    listing.recipe.outcome.event_text,
                    rows_used(contents.analyses.open(listing.id)),
                )
                left_out = left_out_text(dict(listing.left_out)) or "no row"
                lines.append(f"For {listing.name}: the event is {events}. {used} Left out: {left_out}.")
        yield Text(name, "heading")
        yield Bullets(lines)


def _rows_skipped(note: str) -> str:
    """Without the cells that the reader quotes. Its other notes are all about cells."""
    if not note.startswith(("Skipped ", "Left out ")):
        return ""
    reason, _, rows = note.partition(": ")
    further = re.search(r" and ([\d,]+) more\.$", rows)
    count = len(re.findall(r"row \d", re.sub(r"“.*?”\)", "", rows))) + (
        int(further[1].replace(",", "")) if further else 0
    )
    return f"{reason}: {counted(count, 'row')}." if rows else note
