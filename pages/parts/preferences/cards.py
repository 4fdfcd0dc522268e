"""Two options side by side, row against row, with their differences standing out."""

import re
from dataclasses import dataclass
from html import escape
from weakref import WeakKeyDictionary

import pandas as pd
import streamlit as st

from engine.preferences._interview import Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._table_space import TableSpace
from engine.tables._columns import LONG_TEXT
from engine.tables._display import UNKNOWN_TEXT, shown

_SAMPLED = 50
_CHARACTERS_PER_LINE = 30


@dataclass(frozen=True)
class _Layout:
    """Room for the longer names and texts, in lines, so that the buttons stay where they are."""

    title_lines: int
    texts: dict[str, int]
    rows: list[str]

    @classmethod
    def of(cls, space: TableSpace | RangeSpace) -> "_Layout":
        if isinstance(space, RangeSpace):
            return cls(1, {}, list(space.ranges))
        lengths = {name: _longest(space.table[name]) for name in space.card_columns}
        texts = {
            name: min(length // _CHARACTERS_PER_LINE + 1, 8)
            for name, length in lengths.items()
            if length > LONG_TEXT and name not in space.attributes
        }
        return cls(
            min(_lines(space.table.index.to_series()), 2), texts, [name for name in lengths if name not in texts]
        )


_LAYOUTS: WeakKeyDictionary[TableSpace | RangeSpace, _Layout] = WeakKeyDictionary()


def draw_cards(interview: Interview, first: int, second: int, *, name_column: str | None) -> None:
    options, space = interview.options, interview.start
    layout = _LAYOUTS.get(space) or _LAYOUTS.setdefault(space, _Layout.of(space))
    mentions, prefix = (space.mentions, "") if isinstance(space, TableSpace) else ((), "Option ")
    style = f"min-height: {1.25 * layout.title_lines + 0.3}em"
    cards = [
        [f'<div class="name" style="{style}">{prefix}{escape(str(options.index[row]))}</div>']
        for row in (first, second)
    ]
    texts = [name for name in layout.texts if name != name_column]
    for name in (*texts, *(name for name in layout.rows if name != name_column)):
        cells = options[name].array
        values = [shown(cells[row], space.units.get(name, "")) for row in (first, second)]
        for card, value in zip(cards, values, strict=True):
            if name in texts:
                marked = _marked(value, [mention.pattern for mention in mentions if mention.column == name])
                heading = f"<b>{escape(name)}:</b> " if len(texts) > 1 or value == UNKNOWN_TEXT else ""
                card.append(
                    f'<p class="text" style="min-height: {1.35 * layout.texts[name] + 0.4:.1f}em">{heading}{marked}</p>'
                )
            else:
                style = "row differs" if values[0] != values[1] else "row"
                card.append(f'<div class="{style}"><span>{escape(name)}</span><span>{escape(value)}</span></div>')
    html = "".join(
        f'<section class="card" aria-label="{side} option" style="grid-row: span {len(card)}">{"".join(card)}</section>'
        for side, card in zip(("First", "Second"), cards, strict=True)
    )
    st.html(f'<div class="cards">{html}</div>')


def _longest(column: pd.Series) -> int:
    sample = column.iloc[:: len(column) // _SAMPLED + 1]
    return 0 if column.dtype.kind in "iufMb" else max(len(str(cell)) for cell in sample.tolist())


def _lines(names: pd.Series) -> int:
    return _longest(names) // (_CHARACTERS_PER_LINE - 6) + 1


def _marked(text: str, patterns: list[str]) -> str:
    if not patterns:
        return escape(text)
    pieces = re.split(f"({'|'.join(patterns)})", text)
    return "".join(f"<mark>{escape(piece)}</mark>" if odd % 2 else escape(piece) for odd, piece in enumerate(pieces))
