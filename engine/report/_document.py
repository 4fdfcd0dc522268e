"""What a report is made of. All text is plain: whatever writes it out does the escaping."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go

from engine.errors import InputError
from engine.storage import NOT_IN_THE_ROOM, is_simulated
from engine.study import Attendee
from engine.wording import counted, listed

# An aside is a caution that has no bearing on the decision, and so stays off the first page.
Style = Literal["heading", "finding", "plain", "caution", "aside", "note"]
SIMULATED = "of the participants are simulated."


@dataclass(frozen=True)
class Text:
    text: str
    style: Style = "plain"


@dataclass(frozen=True)
class Bullets:
    lines: list[str]


@dataclass(frozen=True, eq=False)
class TableBlock:
    title: str
    frame: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    figure: go.Figure


@dataclass(frozen=True)
class Drawing:
    """Our own SVG."""

    description: str
    svg: str


Block = Text | Bullets | TableBlock | Chart | Drawing
Blocks = Iterator[Block]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]

    def texts(self, style: str) -> list[str]:
        return [block.text for block in self.blocks if isinstance(block, Text) and block.style == style]


@dataclass(frozen=True)
class Report:
    title: str
    date: str
    first_page: Section
    sections: list[Section]
    is_for_signing: bool


def cautions(found: Iterable[str]) -> Blocks:
    return (Text(caution, "caution") for caution in found if caution)


def pairs(title: str, rows: dict[str, str], *, headings: tuple[str, str]) -> TableBlock:
    return TableBlock(title, pd.DataFrame(list(rows.items()), columns=list(headings)))


def part(heading: str, blocks: Callable[[], Blocks]) -> Blocks:
    """Write one part of a report. If it cannot be worked out it says why, and the rest goes on."""
    yield Text(heading, "heading")
    try:
        yield from blocks()
    except InputError as error:
        yield Text(f"This part could not be worked out. {error}", "note")


def participants(attendees: list[Attendee[Any]], *, with_names: bool) -> Blocks:
    answering = [each for each in attendees if each.rounds]
    counting = [each for each in answering if each.is_counted]
    if simulated := sum(is_simulated(each.person.name) for each in counting):
        yield Text(f"{'All' if simulated == len(counting) else f'{simulated:,}'} {SIMULATED}", "caution")
    if left_out := sum(not each.is_counted and each.person.name not in NOT_IN_THE_ROOM for each in answering):
        yield Text(f"The facilitator left the answers of {counted(left_out, 'person', 'people')} out.", "caution")
    if with_names and counting:
        names = [each.person.name + (f" ({each.role})" if each.role else "") for each in counting]
        yield Text(f"Participants: {listed(names, most=len(names))}.", "note")
