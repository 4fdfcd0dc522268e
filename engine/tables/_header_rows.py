"""Headers of several rows: codes over names, groups over their parts, and names over units."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import pandas as pd

from engine.tables._header import TopRows, filled_count, is_blank, is_bracketed, is_rule
from engine.tables._missing import MISSING

_MOST_ROWS = 4
_CODE = re.compile(r"([a-z]{1,2}|var|col|column|item|field|qid)[ _.]?\d+([a-z]|[_.#]\w+)?|[xy]", re.IGNORECASE)
_IMPORT_ID = '{"ImportId"'  # Qualtrics
_ANSWER_KINDS = frozenset({"Response", "Open-Ended Response"})  # SurveyMonkey
# What a row of data may say in place of a number.
_AMOUNT = re.compile(r"free|unlimited|custom|varies|included|ask|call|contact|on request|negative|normal|trace", re.I)


@dataclass(frozen=True)
class Reason:
    """Why a row is left out."""

    text: str
    is_guess: bool = False  # the row may be data after all


@dataclass
class Header:
    """The names and units that the header's rows give together."""

    row: int  # the one that gave the names
    end: int  # the last one
    labels: list[str]
    units: list[str]
    left_out: dict[int, Reason] = field(default_factory=dict)


def read_header(top: TopRows, row: int, *, is_given: bool) -> Header:
    """Follow the header down from `row` to the data. If the user gave that row, its names stay."""
    header = Header(row, row, top.cells[row], [""] * len(top.cells[row]))
    below = [position for position in top.cells if position > row][: _MOST_ROWS + 1]
    for position, following in pairwise(below):
        cells = top.cells[position]
        if is_rule(cells) or set(cells) <= {"", "-", "–", "—"}:
            pass
        elif _is_import_ids(cells):
            header.left_out[position] = Reason("a further row of the header")
        elif not is_given and _names_parts(top, header.labels, cells):
            header.labels = _joined(header.labels, cells)
            header.left_out[position] = Reason("a further row of the header")
        elif top.is_units(cells) and not any(header.units) and not _are_codes(header.labels, cells):
            over_numbers = [cell if i in top.numeric and cell not in MISSING else "" for i, cell in enumerate(cells)]
            header.units = [cell.strip("()[]") for cell in over_numbers]
            header.left_out[position] = Reason("a row of units", is_guess=not is_bracketed(over_numbers))
        elif (is_survey := _is_import_ids(top.cells[following])) or _names_again(top, header.labels, cells, is_given):
            if not is_given and (is_survey or _are_codes(header.labels, cells)):
                header.left_out[header.row] = Reason("a row of codes above the names")
                header.row, header.labels = (
                    position,
                    [new or old for old, new in zip(header.labels, cells, strict=True)],
                )
            else:
                header.left_out[position] = Reason("a further row of the header", is_guess=not is_survey)
        else:
            break
        header.end = position
    groups = top.cells.get(row - 1)
    if groups and any(groups[1:]) and not top.holds_values(groups) and _needs_groups(groups, header.labels):
        header.labels = _joined(groups, header.labels)
        header.left_out[row - 1] = Reason("a further row of the header")
    return header


def _is_import_ids(cells: list[str]) -> bool:
    return 2 * sum(cell.startswith(_IMPORT_ID) for cell in cells) > filled_count(cells)


def _are_codes(labels: list[str], cells: list[str]) -> bool:
    """Whether the labels are such as V1 and Q2, and the cells below them say more."""
    pairs = [(label, cell) for label, cell in zip(labels, cells, strict=True) if label and label != cell]
    codes = [cell for label, cell in pairs if _CODE.fullmatch(label)]
    are_names = all(codes) and len(set(codes)) == len(codes) and not is_bracketed(codes)
    return 2 * len(codes) > len(pairs) and are_names and max(map(len, codes)) > 4


def _names_parts(top: TopRows, labels: list[str], cells: list[str]) -> bool:
    """Whether the cells name the parts of labels that span several columns."""
    if _ANSWER_KINDS.intersection(cells) and not cells[0] and not top.holds_values(cells):
        return True
    spanned = [i for i in top.numeric if i and labels[i] in ("", labels[i - 1]) and cells[i] not in ("", cells[i - 1])]
    return bool(spanned) and top.is_wording(cells) and not is_bracketed([cells[i] for i in spanned])


def _names_again(top: TopRows, labels: list[str], cells: list[str], is_given: bool) -> bool:
    """Whether the cells are a second name for each column, and not a row of data with words for numbers."""
    words = [cells[i] for i in top.numeric]
    if cells == labels or not top.is_wording(cells) or len(set(words)) < len(words):
        return False
    if any(is_blank(word) or _AMOUNT.match(word) for word in words):
        return False
    pairs = zip(map(_letters, labels), map(_letters, cells), strict=True)
    echoes = sum(len(label) > 1 and len(cell) > 1 and (label in cell or cell in label) for label, cell in pairs)
    return _are_codes(labels, cells) or 2 * echoes >= filled_count(labels) or (len(words) > 2 and not is_given)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _needs_groups(groups: list[str], labels: list[str]) -> bool:
    """Whether the labels repeat, or have gaps, where the row above tells them apart."""
    named = [label for label in labels if label]
    fills_gap = filled_count(groups) > 1 and any(
        group and not label for group, label in zip(groups, labels, strict=True)
    )
    return fills_gap or len(set(_joined(groups, labels)) - {""}) > len(set(named))


def _joined(groups: list[str], parts: list[str]) -> list[str]:
    """Put a group's name before its parts. A group reaches to the right until the next one."""
    reaching = pd.Series(groups).mask(lambda names: names == "").ffill().fillna("").tolist()
    sizes = Counter(group for group, part in zip(reaching, parts, strict=True) if part)
    names = []
    for own, group, part in zip(groups, reaching, parts, strict=True):
        if not part or part == group or part in _ANSWER_KINDS:
            names.append(own or part)
        else:
            names.append(f"{group} {part}".strip() if sizes[group] > 1 or own else part)
    return names
