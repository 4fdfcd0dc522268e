"""What a report is made of. All text is plain: whatever writes it out does the escaping."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd
import plotly.graph_objects as go

from engine.errors import InputError

# An aside is a caution that has no bearing on the decision, and so stays off the first page.
Style = Literal["heading", "finding", "plain", "caution", "aside", "note"]


@dataclass(frozen=True)
class Text:
    text: str
    style: Style = "plain"


@dataclass(frozen=True)
class Bullets:
    lines: list[str]


@dataclass(frozen=True, eq=False)
class Table:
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


Block = Text | Bullets | Table | Chart | Drawing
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


def pairs(title: str, rows: dict[str, str], *, headings: tuple[str, str]) -> Table:
    return Table(title, pd.DataFrame(list(rows.items()), columns=list(headings)))


def part(heading: str, blocks: Callable[[], Blocks]) -> Blocks:
    """One that cannot be worked out says why, and the rest of the report goes on."""
    yield Text(heading, "heading")
    try:
        yield from blocks()
    except InputError as error:
        yield Text(f"This part could not be worked out. {error}", "note")
