"""Values given as a bound: results beyond an assay's range (>1000, <5) and top-coded ages (90+)."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables._grid import as_mask

_AT_LEAST = r"(?:>=?|=>|[≥⩾≧]|(?:more|greater|older) than |over |above |at least )"
_AT_MOST = r"(?:<=?|=<|[≤⩽≦]|(?:less|fewer|younger) than |under |below |up to |at most )"
_BEFORE = rf"(?i)^'?(?:{_AT_LEAST}|{_AT_MOST})\s*([^0-9]{{0,5}}[0-9])"
# A unit may follow the plus, as in "10+ years".
_PLUS = r"([0-9%]) ?\+( [A-Za-z]+)?$"
_AFTER = r"(?i)([0-9].*) (?:or|and|&) (?:more|over|above|older|higher|up|less|fewer|under|below|younger|lower)$"
_FORMS = {_BEFORE: r"\1", _PLUS: r"\1\2", _AFTER: r"\1"}
_COMPILED = {re.compile(form): number for form, number in _FORMS.items()}
_LONGEST = 60  # characters; this keeps the patterns away from prose
_HIGHEST_GRADE = 6


def without_bound(cell: str) -> str:
    """Give "5" for "<5", and any other cell as it is."""
    if len(cell) <= _LONGEST:
        for form, number in _COMPILED.items():
            cell = form.sub(number, cell)
    return cell


def without_bounds(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The cells without their signs of a bound, and which of them had one."""
    bare = cells
    for form, number in _FORMS.items():
        bare = pc.replace_substring_regex(bare, form, number, max_replacements=1)
    return bare, as_mask(pc.not_equal(bare, cells))


def are_classes(cells: pa.Array, values: np.ndarray, is_bound: np.ndarray) -> bool:
    """Whether the bounds name classes, and not measurements: <65 and 65+; 1, 2 and 3+; 0, 1-4 and >4."""
    exact = values[~is_bound & ~np.isnan(values)]
    if not len(exact):
        return True
    if len(np.unique(exact)) <= _HIGHEST_GRADE and _any(cells.filter(np.isnan(values)), r"^[0-9]+ ?(-|–|to) ?[0-9]"):
        return True
    are_grades = np.isin(values[~np.isnan(values)], np.arange(_HIGHEST_GRADE + 1)).all()
    return bool(are_grades) and _any(cells.filter(is_bound), rf"(?i)^{_AT_LEAST}|\+|(more|over|above|higher|up)$")


def _any(cells: pa.Array, form: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, form)).as_py())
