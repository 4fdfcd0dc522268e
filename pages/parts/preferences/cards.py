"""Two options side by side, row against row, with their differences standing out."""

import re
from html import escape

import pandas as pd
import streamlit as st

from engine.preferences._interview import Interview
from engine.preferences._table_space import TableSpace
from engine.tables._columns import LONG_TEXT
from engine.tables._display import UNKNOWN, shown

_SAMPLED = 50
_CHARACTERS_PER_LINE = 30


def draw_cards(interview: Interview, first: int, second: int, *, name_column: str | None) -> None:
    options, space = interview.options.drop(columns=name_column or []), interview.space
    mentions = space.mention_names if isinstance(space, TableSpace) else {}
    names = [str(options.index[row]) for row in (first, second)]
    if not isinstance(space, TableSpace):
        names = [f"Option {name}" for name in names]
    title_lines = min(_lines(options.index.to_series()), 2)
    cards = [
        [f'<div class="name" style="min-height: {1.25 * title_lines + 0.3}em">{escape(name)}</div>'] for name in names
    ]
    columns = [name for name in options if name not in mentions]
    attributes = {scale.name for scale in space.splits.scales}
    lengths = {name: _longest(options[name]) for name in columns}
    texts = [name for name in columns if lengths[name] > LONG_TEXT and name not in attributes]
    for name in sorted(columns, key=lambda name: name not in texts):
        values = [shown(options[name].iloc[row], space.units.get(name, "")) for row in (first, second)]
        for card, value in zip(cards, values, strict=True):
            if name in texts:
                marked = _marked(value, [m.pattern for m in mentions.values() if m.column == name])
                heading = f"<b>{escape(name)}:</b> " if len(texts) > 1 or value == UNKNOWN else ""
                # Room for the longer texts, so that the buttons stay where they are.
                room = 1.35 * min(lengths[name] // _CHARACTERS_PER_LINE + 1, 8) + 0.4
                card.append(f'<p class="text" style="min-height: {room:.1f}em">{heading}{marked}</p>')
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
