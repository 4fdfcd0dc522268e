"""Earlier answers, from a table."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from engine.errors import InputError
from engine.preferences._options import as_names
from engine.preferences._state import MAX_ANSWERS, Answers, Verdict
from engine.tables import folded, matched, undefused
from engine.wording import listed, quoted

_SPELLINGS: dict[Verdict, tuple[str, ...]] = {
    "first": ("first", "1st", "left", "a", "1", "option a", "option 1", ">"),
    "second": ("second", "2nd", "right", "b", "2", "option b", "option 2", "<"),
    "equal": ("equal", "about equal", "same", "tie", "draw", "both", "="),
    "skip": ("skip", "skipped", ""),
}
_VERDICTS = {spelling: verdict for verdict, spellings in _SPELLINGS.items() for spelling in spellings}
_COLUMN_NAMES = (
    ("first", "left", "a", "option a", "option 1"),
    ("second", "right", "b", "option b", "option 2"),
    ("answer", "choice", "chosen", "preferred", "winner", "result", "verdict", "pick"),
)


def likely_columns(columns: Sequence[str]) -> tuple[str | None, str | None, str | None]:
    """The columns of the two options and of the answer. Without an answer column, the first option won."""
    by_name = {folded(column): column for column in columns}
    if "winner" in by_name and "loser" in by_name:
        return by_name["winner"], by_name["loser"], None
    first, second, answer = (next((by_name[n] for n in names if n in by_name), None) for names in _COLUMN_NAMES)
    return first, second, answer


def imported_answers(
    table: pd.DataFrame, ids: pd.Index, *, first: str, second: str, answer: str | None
) -> list[tuple[int, int, Verdict]]:
    """Read the rows and verdicts for the whole table, or an error that names the rows at fault by the table's index."""
    if len(table) > MAX_ANSWERS:
        raise InputError(f"The table has {len(table):,} answers, and the limit is {MAX_ANSWERS:,}. Import a part.")
    rows = {str(option): row for row, option in enumerate(ids)}
    sides = [_texts(table[first]), _texts(table[second])]
    choices = ["first"] * len(table) if answer is None else _texts(table[answer])
    known = matched({*sides[0], *sides[1]}, rows)
    # A column that always names one of the two options is read so, even if they are called "A" or "1".
    by_name = all(
        folded(choice) in (folded(a), folded(b)) or _VERDICTS.get(folded(choice)) in ("equal", "skip")
        for a, b, choice in zip(*sides, choices, strict=True)
    )
    result, faults = [], []
    for number, a, b, choice in zip(table.index, *sides, choices, strict=True):
        by_option: dict[str, Verdict] = {folded(a): "first", folded(b): "second"}
        as_name, as_side = by_option.get(folded(choice)) if answer else None, _VERDICTS.get(folded(choice))
        verdict = as_name or as_side
        if unknown := [name for name in (a, b) if name not in known]:
            faults.append(f"row {number} names {quoted(unknown[0]) if unknown[0] else 'a blank'}, which is no option")
        elif known[a] == known[b]:
            faults.append(f"row {number} compares {quoted(a)} with itself")
        elif as_name and as_side and as_name != as_side and not by_name:
            faults.append(f"row {number} has the answer {quoted(choice)}, which could be a name or a side")
        elif verdict is None:
            faults.append(f"row {number} has the answer {quoted(choice)}")
        else:
            result.append((rows[known[a]], rows[known[b]], verdict))
    if faults:
        raise InputError(
            f"Nothing was imported: {listed(faults, most=3)}. Name the options as the ranking does, such as "
            f"{quoted(ids[0])}, and give each answer as first, second, equal, skip or the chosen option's name."
        )
    return result


def not_yet_given(verdicts: list[tuple[int, int, Verdict]], answers: Answers) -> list[tuple[int, int, Verdict]]:
    """Drop the answers that are already there, so that importing a table twice does not double its weight.

    Repeats within the table all count.
    """
    surplus = Counter(_by_pair(answer.first, answer.second, answer.verdict) for answer in answers)
    new = []
    for verdict in verdicts:
        surplus[same := _by_pair(*verdict)] -= 1
        if surplus[same] < 0:
            new.append(verdict)
    return new


def contradicting(verdicts: list[tuple[int, int, Verdict]], answers: Answers) -> int:
    """How many are about a pair that has another answer already."""
    given = dict(
        _by_pair(answer.first, answer.second, answer.verdict) for answer in answers if answer.verdict != "skip"
    )
    pairs = (_by_pair(*each) for each in verdicts)
    return sum(verdict != "skip" and given.get(pair, verdict) != verdict for pair, verdict in pairs)


def _by_pair(first: int, second: int, verdict: Verdict) -> tuple[tuple[int, int], Verdict]:
    """The same for an answer and for its mirror image."""
    mirrored: dict[Verdict, Verdict] = {"first": "second", "second": "first"}
    return ((first, second), verdict) if first < second else ((second, first), mirrored.get(verdict, verdict))


def _texts(column: pd.Series) -> list[str]:
    return list(map(undefused, as_names(column)))
