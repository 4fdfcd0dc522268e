"""Labels for a table's columns and codes, as a statistical file, a REDCap dictionary or the user gives them."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables._labels import TRUTHS, as_labels, folded, loosely, matched
from engine.wording import shortened

_LONGEST_LABEL = 70
_MOSTLY = 0.9  # of a column's cells that must have a label; fewer, and it is a number with a few special codes
_REDCAP_COLUMNS = (
    ("variable / field name", "field name"),
    ("field type",),
    ("field label",),
    ("choices, calculations, or slider labels", "select choices or calculations"),
)
_NO_AND_YES = {"0": "No", "1": "Yes"}
_BUILT_IN_CHOICES = {"yesno": _NO_AND_YES, "truefalse": {"0": "False", "1": "True"}}


@dataclass(frozen=True)
class Codebook:
    """Labels that take the place of a table's codes: `names` by column, and `values` by column and code."""

    names: dict[str, str] = field(default_factory=dict)
    values: dict[str, dict[str, str]] = field(default_factory=dict)
    step: Literal["labels"] = "labels"

    def __bool__(self) -> bool:
        return bool(self.names or self.values)

    def for_columns(self, columns: Iterable[str]) -> "Codebook":
        """Keep what is about these columns, under their own spelling. No two get the same name."""
        columns = list(columns)
        found = matched(self.names, columns)
        wanted = {column: label for code, column in found.items() if (label := _tidy(self.names[code]))}
        taken = Counter(folded(wanted.get(column, column)) for column in columns)
        names = {
            column: label if taken[folded(label)] == 1 else f"{label} ({column})" for column, label in wanted.items()
        }
        values = {
            column: {str(_exact_code(code)): _tidy(label) for code, label in self.values[name].items() if _tidy(label)}
            for name, column in matched(self.values, columns).items()
        }
        return Codebook(
            {column: label for column, label in names.items() if label != column},
            {column: labels for column, labels in values.items() if labels},
        )

    def covers(self, column: str, counts: Mapping[str, int]) -> bool:
        """Whether nearly all of a column's cells, which are counted by code, have a label."""
        codes = set(map(loosely, self.values[column]))
        return sum(count for cell, count in counts.items() if loosely(cell) in codes) >= _MOSTLY * sum(counts.values())

    def labelled(self, column: pd.Series) -> pd.Series:
        """Replace a column's codes by their labels, in the codebook's order. Labels that are there already stay."""
        labels, cells = self.values[str(column.name)], as_labels(column)
        by_code = {loosely(code): label for code, label in labels.items()}
        by_code |= {truth: by_code[code] for truth, code in TRUTHS.items() if code in by_code and truth not in by_code}
        if column.dtype.kind not in "iuf" and set(cells.categories) <= set(labels.values()):
            by_code = {}
        new = [by_code.get(loosely(cell), cell) for cell in cells.categories]
        levels = pd.Index(dict.fromkeys([*(label for label in labels.values() if label in new), *new]), dtype="str")
        codes = np.append(levels.get_indexer(new), -1)[cells.codes]
        return pd.Series(pd.Categorical.from_codes(codes, levels), column.index)

    def value_of(self, column: str, code: str) -> str:
        return {loosely(old): new for old, new in self.values.get(column, {}).items()}.get(loosely(code), code)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        for name, column in matched(self.values, frame).items():
            frame[column] = self.labelled(frame[column].rename(name))
        return frame.rename(columns=self.renaming(frame))

    def renaming(self, columns: Iterable[str]) -> dict[str, str]:
        """Give the new name of each of these columns that gets one."""
        columns = list(columns)
        found = matched(self.names, columns)
        staying = set(columns) - set(found.values())
        return {column: self.names[code] for code, column in found.items() if self.names[code] not in staying}


def _exact_code(code: object) -> object:
    return int(code) if isinstance(code, float) and code.is_integer() else code


def _tidy(label: object) -> str:
    return shortened(" ".join(str(label or "").replace("\0", " ").split()), _LONGEST_LABEL)


def redcap_codebook(rows: list[list[str]]) -> Codebook:
    """Read the rows of a REDCap data dictionary, as it is downloaded or as its API gives it."""
    for number, header in enumerate(rows[:20]):
        cells = list(map(folded, header))
        places = [next((cells.index(name) for name in names if name in cells), -1) for names in _REDCAP_COLUMNS]
        if min(places) >= 0:
            fields = [part for row in rows[number + 1 :] for part in _redcap_field(*(row[place] for place in places))]
            return Codebook(
                {name: label for name, label, _ in fields}, {name: choices for name, _, choices in fields if choices}
            )
    raise InputError(
        "This is not a REDCap data dictionary: it lacks the columns “Variable / Field Name”, “Field Type”, “Field "
        "Label” and “Choices”. Download it from the project's Data Dictionary page."
    )


def _redcap_field(name: str, kind: str, label: str, choices: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Give the export's columns for one field, each with its label and those of its codes."""
    label, kind = _without_markup(label).removesuffix(":"), folded(kind)
    pairs = (choice.partition(",") for choice in choices.split("|"))
    labels = {code.strip(): _without_markup(text) for code, comma, text in pairs if comma}
    if kind == "checkbox":  # a column for each box
        for code, text in labels.items():
            yield f"{name}___{re.sub(r'[^a-z0-9]', '_', code.lower())}", f"{shortened(label, 35)}: {text}", _NO_AND_YES
    elif name:
        yield name, label, labels if kind in ("radio", "dropdown") else _BUILT_IN_CHOICES.get(kind, {})


def _without_markup(label: str) -> str:
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", label)).split())
