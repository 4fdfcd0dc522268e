"""The report's account of the data: where it came from, and what was left out."""

import re

from engine._wording import counted, listed, named
from engine.demos._tables import SOURCE
from engine.policies._recipe import Role
from engine.policies._rows import left_out_text
from engine.report._document import Blocks, Bullets, Text
from engine.study._contents import Contents

_USES = {Role.TRAIN: "to train", Role.CALIBRATE: "to calibrate", Role.CHOOSE: "to choose on", Role.TEST: "for the test"}


def blocks(contents: Contents) -> Blocks:
    for name in contents.table_names:
        table = contents.table(name)
        lines = [
            f"{counted(len(table.frame), 'row')} and {counted(len(table.frame.columns), 'column')}.",
            *(note for note in table.notes if note.startswith(SOURCE)),
            f"SHA-256 of the copy in the study: {contents.table_digest(name)}",
            *filter(None, map(_rows_skipped, table.notes)),
        ]
        for listing in contents.analyses.listings:
            if listing.table == name and not listing.recipe.is_found:
                outcome, counts = listing.recipe.outcome, contents.analyses.open(listing.id).role_counts
                left_out = left_out_text(dict(listing.left_out)) or "no row"
                uses = listed(f"{count:,} {_USES[role]}" for role, count in counts.items())
                lines.append(
                    f"For {listing.name}: the event is {named(outcome.events, last='or')}. Cases: {uses}. Left out: "
                    f"{left_out}."
                )
        yield Text(name, "heading")
        yield Bullets(lines)


def _rows_skipped(note: str) -> str:
    """Without the cells that the reader quotes. Its other notes are all about cells."""
    if not note.startswith(("Skipped ", "Left out ")):
        return ""
    reason, _, rows = note.partition(": ")
    further = re.search(r" and ([\d,]+) more\.$", rows)
    count = len(re.findall(r"row [\d,]+ \(“", rows)) + (int(further[1].replace(",", "")) if further else 0)
    return f"{reason}: {counted(count, 'row')}." if rows else note
