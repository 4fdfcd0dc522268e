"""The two cards of a question, and the tree beside them. Participants see them too."""

import re
from dataclasses import dataclass
from html import escape
from weakref import WeakKeyDictionary

import pandas as pd
import streamlit as st

from engine.figures import LEGEND, tree_chart, tree_graph, tree_outline
from engine.preferences import ElicitationState, RangeSpace, TableSpace, Tree, paths
from engine.tables import LONG_TEXT, UNKNOWN_TEXT, shown
from pages.parts.display import savable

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
            if length > LONG_TEXT and (name not in space.attributes or name in space.texts)
        }
        return cls(
            min(_lines(space.table.index.to_series()), 2), texts, [name for name in lengths if name not in texts]
        )


_LAYOUTS: WeakKeyDictionary[TableSpace | RangeSpace, _Layout] = WeakKeyDictionary()


def draw_cards(state: ElicitationState, first: int, second: int, *, name_column: str | None) -> None:
    options, space = state.options, state.start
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


def draw_tree(state: ElicitationState) -> None:
    if not state.shown_shape:
        with st.container(border=True, height=220, vertical_alignment="center"):
            st.markdown(f"**No rule yet.** {_why_no_rule(state)}", text_alignment="center")
        return
    show_tree(state.tree, LEGEND)


def show_tree(tree: Tree, legend: str, key: str = "tree") -> None:
    with savable(lambda: tree_chart(tree), key=key, alt="The tree"), st.container(key=key):
        st.graphviz_chart(tree_graph(tree), alt=str(tree))
        st.html(tree_outline(tree))
    has_alike = any(path[-1].equally for path in paths(tree))
    st.caption(
        legend + (" “Or equally” names another condition that picks the very same options." if has_alike else "")
    )


def _why_no_rule(state: ElicitationState) -> str:
    if len(state.space.options) and not len(state.space.splits):
        return "The options have no attribute that differs, so they can be ranked, but not explained."
    return "One appears as soon as the answers favour the same kind of option more than once."
