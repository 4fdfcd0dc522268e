"""What a report is made of. All text is plain: whatever writes it out does the escaping."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go

from engine.errors import InputError
from engine.figures import as_picture
from engine.storage import NOT_IN_THE_ROOM, is_simulated
from engine.study import Attendee
from engine.text.key_figures import KeyFigure
from engine.wording import counted, day, listed

# An aside is a caution that has no bearing on the decision, and so stays off the first page.
Style = Literal["heading", "finding", "plain", "caution", "aside", "note"]
PRINTED_WIDTH = 660
_FITS_ON_A_PAGE = 2_600  # characters, beside the lines for signing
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
    most_width: int = PRINTED_WIDTH

    @property
    def width(self) -> int:
        """In pixels, as printed within the margins of A4 and of Letter."""
        return int(min(self.figure.layout.width or self.most_width, self.most_width))

    @cached_property
    def picture(self) -> bytes:
        return as_picture(self.figure.update_layout(font_size=12), width=self.most_width)


@dataclass(frozen=True)
class KeyFigures:
    figures: list[KeyFigure]

    @classmethod
    def as_on_screen(cls, figures: list[KeyFigure]) -> "KeyFigures":
        """Print each figure with the line that a page shows under it."""
        return cls([replace(each, remark=each.meaning) for each in figures])


@dataclass(frozen=True)
class Fields:
    """Short texts, each after its name."""

    texts: dict[str, str]


Block = Text | Bullets | Fields | KeyFigures | TableBlock | Chart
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
    subtitle: str
    first_page: Section
    sections: list[Section]
    is_for_signing: bool

    @property
    def is_crowded(self) -> bool:
        """Whether the first page needs smaller type to fit."""
        return sum(len(line) for block in self.first_page.blocks for line in lines_of(block)) > _FITS_ON_A_PAGE

    def captions(self) -> dict[Block, str]:
        """Number the tables, and the figures, through the sections."""
        blocks = [block for section in self.sections for block in section.blocks]
        tables: list[TableBlock | Chart] = [block for block in blocks if isinstance(block, TableBlock)]
        charts: list[TableBlock | Chart] = [block for block in blocks if isinstance(block, Chart)]
        return {
            block: f"{word} {number}. {block.title}"
            for word, numbered in (("Table", tables), ("Figure", charts))
            for number, block in enumerate(numbered, 1)
        }


def sections_of(parts: Mapping[str, Iterable[Block]]) -> list[Section]:
    """Make a section of each part that has anything in it."""
    return [section for title, blocks in parts.items() if (section := Section(title, list(blocks))).blocks]


def subtitle(kind: str) -> str:
    return f"{kind}, written with Weighpoint on {day(datetime.now(UTC))}"


def lines_of(block: Block) -> list[str]:
    """Give a block's words, without any table or chart."""
    match block:
        case Text():
            return [block.text]
        case Bullets():
            return block.lines
        case Fields():
            return [f"{name}: {text}" for name, text in block.texts.items()]
        case KeyFigures():
            return [f"{figure.name}: {figure.value} ({figure.detail})" for figure in block.figures]
    return []


def cautions(found: Iterable[str]) -> Blocks:
    return (Text(caution, "caution") for caution in found if caution)


def pairs(title: str, rows: dict[str, str], *, headings: tuple[str, str]) -> TableBlock:
    return TableBlock(title, pd.DataFrame(list(rows.items()), columns=list(headings)))


def part(heading: str, blocks: Callable[[], Blocks]) -> Blocks:
    """Write one part of a report. If it cannot be worked out it says why, and the rest goes on."""
    if heading:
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
