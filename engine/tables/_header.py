"""Finding the header among a file's first rows, also where it takes several."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.tables._dates import DATE
from engine.tables._grid import Grid
from engine.tables._missing import MISSING, NO_VALUE
from engine.tables._numbers import is_number, without_bound

_ROWS_ABOVE_HEADER = 25
_CAPTION = re.compile(r"#|[^:]+:( |$)")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_RULE = re.compile(r":?[-=_+]+:?")
_UNIT = re.compile(
    r"([kmµμnpdc]?(g|l|m|mol|s|j|cal|w|wh|eq|u|iu|pa|hz)[2²³]?|[%$€£]|°[cf]|mm ?hg|bpm|lbs?|[mgt]b|usd|eur|gbp|h|min"
    r"|(year|yr|month|week|day|hour|minute|second)s?)( ?/ ?[\w.²]+)*",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")
_MOST_ROWS = 4
_CODE = re.compile(r"([a-z]{1,2}|var|col|column|item|field|qid)[ _.]?\d+([a-z]|[_.#]\w+)?|[xy]", re.IGNORECASE)
_IMPORT_ID = '{"ImportId"'  # Qualtrics
_ANSWER_KINDS = frozenset({"Response", "Open-Ended Response"})  # SurveyMonkey
# What a row of data may say in place of a number.
_AMOUNT = re.compile(r"free|unlimited|custom|varies|included|ask|call|contact|on request|negative|normal|trace", re.I)


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.match(cell))


def is_blank(cell: str) -> bool:
    """Whether the cell would be blank among numbers."""
    return cell in MISSING or cell.lower() in NO_VALUE


def is_sentence(text: str) -> bool:
    return text.count(" ") >= 3 and text.rstrip("\"”’')").endswith((".", "!", "?", "…"))


def filled_count(cells: list[str]) -> int:
    return sum(map(bool, cells))


def is_rule(cells: list[str]) -> bool:
    """The line under a Markdown or plain-text header."""
    present = [cell for cell in cells if cell]
    return len(present) > 1 and all(map(_RULE.fullmatch, present)) and max(map(len, present)) > 1


def is_bracketed(cells: list[str]) -> bool:
    return all(_BRACKETED.fullmatch(cell) for cell in cells if cell)


def _form(cell: str) -> str:
    if _YEAR.fullmatch(cell) or DATE.match(cell):
        return "time"
    if without_bound(cell) != cell:
        return "bound"
    return "with a unit" if re.search(r"[^\W\de]", cell) else "bare"


class TopRows:
    """The first filled rows of a grid, and what its columns usually hold."""

    def __init__(self, grid: Grid, positions: np.ndarray) -> None:
        self.cells = dict(zip(positions.tolist(), grid.rows(positions), strict=True))
        self.lengths = {} if grid.field_counts is None else {row: grid.field_counts[row] for row in self.cells}
        widths = sorted(map(filled_count, self.cells.values()), reverse=True)
        # Titles and notes may outnumber the rows of a tiny table, so two wide rows are enough to make it wide.
        self.width = max(widths[len(widths) // 4], min(*widths[:2], 2))
        wide = [cells for cells in self.cells.values() if self.spans(cells)]
        columns = [[cell for cell in column[1:] if not is_blank(cell)] for column in zip(*wide, strict=True)]
        self.numeric = [i for i, cells in enumerate(columns) if cells and 2 * sum(map(is_value, cells)) >= len(cells)]
        self._usually_filled = [i for i, cells in enumerate(columns) if 2 * len(cells) >= len(wide)]
        self._holds_years = any(all(map(_YEAR.fullmatch, columns[i])) for i in self.numeric)
        self.worded = [i for i, cells in enumerate(columns) if cells and i not in self.numeric]

    def spans(self, cells: list[str]) -> bool:
        return 2 * filled_count(cells) > self.width

    def holds_values(self, cells: list[str]) -> bool:
        return any(is_value(cells[column]) for column in self.numeric)

    def is_units(self, cells: list[str]) -> bool:
        """Whether a row holds units: short words above the numbers, and nothing or brackets above the rest.

        Where the words are unmistakably units, the other columns may have words too.
        """
        if not self.is_wording(cells):
            return False
        above_numbers = [cells[column] for column in self.numeric if cells[column] not in MISSING]
        units = sum(bool(_BRACKETED.fullmatch(cell) or _UNIT.fullmatch(cell)) for cell in above_numbers)
        if units > max(1, len(above_numbers) / 2):
            return True
        return (
            all(len(cell) <= 16 for cell in cells)
            and is_bracketed([cells[column] for column in self.worded if cells[column] not in MISSING])
            and (bool(self.worded) or filled_count(cells) > 1 or is_bracketed(cells))
        )

    def is_wording(self, cells: list[str]) -> bool:
        """Whether the row has no value at all, and words where the other rows have numbers."""
        return any(not is_blank(cells[column]) for column in self.numeric) and not any(map(is_value, cells))

    def find_header(self) -> tuple[int | None, int]:
        """The header row, if there is one, and the row where the data starts.

        It is the first row as wide as the table, unless a row below it, and above the data, is clearly better.
        """
        spanning = [row for row, cells in self.cells.items() if self.spans(cells) or self._lacks_corner(row)]
        best = spanning[0]
        if self.width == 1 and self._is_list_of_sentences():
            return None, best
        for place, (above, row) in enumerate(pairwise(spanning[:_ROWS_ABOVE_HEADER])):
            if self._is_better_header(row, best):
                best = row
            elif self._is_data(above, place):
                break
        if self.holds_values(self.cells[best]) and not self._numbers_name_columns(best):
            return None, best
        return best, best + 1

    def _is_list_of_sentences(self) -> bool:
        """Whether the first row is a sentence like the others. A question above its answers is a header."""
        first, *others = ("".join(cells) for cells in self.cells.values())
        is_question = first.endswith("?") and 2 * sum(other.endswith("?") for other in others) < len(others)
        return is_sentence(first) and not is_question and 2 * sum(map(is_sentence, others)) >= len(others) > 0

    def _names_columns(self, cells: list[str]) -> bool:
        """Whether words, or a run such as 2019, 2020, stand where the other rows have numbers."""
        above_numbers = [cells[column] for column in self.numeric if not is_blank(cells[column])]
        values = [cell for cell in above_numbers if is_value(cell)]
        if not values:
            return bool(above_numbers) or not self.numeric
        years = all(map(_YEAR.fullmatch, values)) and values == sorted(set(values)) and not self._holds_years
        return len(values) < len(above_numbers) / 2 or (years and len(values) > 1)

    def _lacks_corner(self, row: int) -> bool:
        """A header with empty cells, as when the first column holds row names, may not look wide."""
        cells, below = self.cells[row], self.cells.get(row + 1)
        if below is None or not self.spans(below) or not self.holds_values(below):
            return False
        first_column = next(column for column, cell in enumerate(below) if cell)
        return self._names_columns(cells) and any(cells[first_column + 1 :])

    def _is_caption(self, row: int) -> bool:
        """A row such as "Exported:, 1 May 2024", which is as wide as a narrow table."""
        return bool(_CAPTION.match(next(filter(None, self.cells[row]))))

    def _is_data(self, row: int, place: int) -> bool:
        if self._is_caption(row):
            return False
        if not self.numeric:
            return place >= 2
        return self.holds_values(self.cells[row]) and filled_count(self.cells[row]) >= self.width

    def _is_better_header(self, row: int, best: int) -> bool:
        cells, rival = self.cells[row], self.cells[best]
        if not self._names_columns(cells) or self.is_units(cells) or is_rule(cells) or row == max(self.cells):
            return False
        set_off = row - 1 not in self.cells
        gain = sum(bool(cells[i]) - bool(rival[i]) for i in self._usually_filled if i)
        after_caption = self._is_caption(best) and not self._is_caption(row)
        if not self.numeric:  # any row of words could be the header, so only the shape of the rows can tell
            longer = self.lengths.get(row, 0) > self.lengths.get(best, 0)
            return (set_off or longer) and (gain > 0 or after_caption)
        if not self._names_columns(rival):
            return set_off or after_caption or gain > 0
        labels = [cell for cell in rival if cell]
        groups_columns = len(set(labels)) < len(labels) and len(set(cells)) == len(cells)
        return gain > 0 or after_caption or groups_columns or (set_off and filled_count(cells) == self.width)

    def _numbers_name_columns(self, row: int) -> bool:
        """Years, days or doses can name columns. They then look unlike the numbers below them."""
        cells = self.cells[row]
        if self._names_columns(cells) or any(not is_blank(cells[i]) and not is_value(cells[i]) for i in self.numeric):
            return True
        below = [other for position, other in self.cells.items() if position > row and self.spans(other)]
        return all(_form(cells[i]) not in {"bare", *(_form(other[i]) for other in below)} for i in self.numeric)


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
