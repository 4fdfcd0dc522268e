"""A question's two cards as HTML, for the facilitator's pages and the participants' alike."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from engine.analyses.thresholds import Words
from engine.costs import Dilemma
from engine.preferences import ElicitationState, RangeSpace, TableSpace
from engine.tables import LONG_TEXT, UNKNOWN_TEXT, shown
from engine.text.survey import Sentences

_OURS = Sentences({})
_ICONS = [f"M{place % 10}.5 {place // 10}.5h0" for place in range(100)]
_SAMPLED = 50
_CHARACTERS_PER_LINE = 30


@dataclass(frozen=True)
class _Layout:
    """Room for the longer names and texts, in lines, so that the buttons stay where they are."""

    title_lines: int
    texts: dict[str, int]
    rows: list[str]
    cells: dict[str, Any]  # a table's columns, which are slow to look up

    @classmethod
    def of(cls, space: TableSpace | RangeSpace) -> "_Layout":
        if isinstance(space, RangeSpace):
            return cls(1, {}, list(space.ranges), {})
        lengths = {name: _longest(space.table[name]) for name in space.card_columns}
        texts = {
            name: min(length // _CHARACTERS_PER_LINE + 1, 8)
            for name, length in lengths.items()
            if length > LONG_TEXT and (name not in space.attributes or name in space.texts)
        }
        title_lines, rows = (
            min(_lines(space.table.index.to_series()), 2),
            [name for name in lengths if name not in texts],
        )
        return cls(title_lines, texts, rows, {name: space.table[name].array for name in lengths})


_LAYOUTS: WeakKeyDictionary[TableSpace | RangeSpace, _Layout] = WeakKeyDictionary()


def _cards(cards: list[list[str]], say: Sentences) -> str:
    html = "".join(
        f'<section class="card" aria-label="{escape(say(side))}" style="grid-row: span {len(card)}">'
        f"{''.join(card)}</section>"
        for side, card in zip(("first_card", "second_card"), cards, strict=True)
    )
    return f'<div class="cards">{html}</div>'


def pair_html(
    state: ElicitationState,
    rows: tuple[int, int],
    name_column: str | None,
    say: Sentences = _OURS,
    *,
    icon_arrays: Collection[str] = (),
    pictures: Mapping[int, str] | None = None,
) -> str:
    """`pictures` holds their addresses, by row."""
    options, space = state.options, state.start
    layout = _LAYOUTS.get(space) or _LAYOUTS.setdefault(space, _Layout.of(space))
    mentions = space.mentions if isinstance(space, TableSpace) else ()
    style = f"min-height: {1.25 * layout.title_lines + 0.3}em"
    names = (str(options.index[row]) for row in rows)
    titles = (
        re.sub(
            r"^Option (\d+)$" if isinstance(space, TableSpace) else r"(\d+)",
            lambda found: say("option", number=found[1]),
            name,
        )
        for name in names
    )
    cards = [[f'<div class="name" style="{style}">{escape(title)}</div>'] for title in titles]
    for card, row in zip(cards, rows, strict=True) if pictures and set(rows) & set(pictures) else ():
        card.append(
            f'<img src="{escape(address)}" alt="">' if (address := (pictures or {}).get(row)) else "<div></div>"
        )
    texts = [name for name in layout.texts if name != name_column]
    for name in (*texts, *(name for name in layout.rows if name != name_column)):
        cells = layout.cells[name] if layout.cells else options[name].array
        values = [shown(cells[row], space.units.get(name, "")) for row in rows]
        for card, value, row in zip(cards, values, rows, strict=True):
            said = say(value) if value in ("yes", "no", UNKNOWN_TEXT) else value
            if name in texts:
                marked = _marked(said, [mention.pattern for mention in mentions if mention.column == name])
                heading = f"<b>{escape(name)}:</b> " if len(texts) > 1 or value == UNKNOWN_TEXT else ""
                height = 1.35 * layout.texts[name] + 0.4
                card.append(f'<p class="text" style="min-height: {height:.1f}em">{heading}{marked}</p>')
            else:
                style = "row differs" if values[0] != values[1] else "row"
                icons = _icon_array(cells[row]) if name in icon_arrays and pd.notna(cells[row]) else ""
                card.append(f'<div class="{style}"><span>{escape(name)}</span><span>{escape(said)}</span>{icons}</div>')
    return _cards(cards, say)


def _icon_array(percent: float) -> str:
    """A hundred dots. A part of one is drawn smaller, so that a small risk does not look like none."""
    whole, part = int(percent), percent % 1
    paths = [
        ("rest", _ICONS, 0.7),
        ("affected", _ICONS[:whole], 0.8),
        ("affected", _ICONS[whole : whole + 1], 0.8 * part**0.5),
    ]
    drawn = "".join(
        f'<path class="{kind}" d="{"".join(dots)}" stroke-width="{size:.2f}"/>' for kind, dots, size in paths
    )
    return f'<svg viewBox="0 0 10 10" aria-hidden="true">{drawn}</svg>'


def dilemma_html(dilemma: Dilemma, words: Words, say: Sentences = _OURS) -> str:
    cards = [
        [
            f'<p class="errors"><b>{count:,}</b> {escape(noun.one if count == 1 else noun.many)}</p>'
            for count, noun in ((errors.missed, words.miss), (errors.false_alarms, words.false_alarm))
        ]
        for errors in (dilemma.first, dilemma.second)
    ]
    question = say("dilemma", people=f"{dilemma.people:,}", cases=words.case.many)
    return f"<p><b>{escape(question)}</b></p>{_cards(cards, say)}"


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
