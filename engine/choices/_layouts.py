"""Reading choices from a table: long, with a row for each alternative, or wide, with a row for each task."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.checks import check_choice
from engine.choices._choices import MAX_ROWS, Choices
from engine.choices._coding import OPT_OUT, level_names
from engine.errors import InputError
from engine.tables import MOST_LABELS, UNKNOWN_TEXT, Table, as_labels, as_numbers, folded, matched
from engine.wording import counted, named, quoted

_RESPONDENT = (
    r"(resp\w*|participant|person|subject|individual|user|patient|panel\w*|case|indiv|p)( ?(id|no|number))?|id"
)
_TASK = (
    r"(task|question|q|scenario|set|trial|situation|obs\w*|card|choice ?(set|situation|task))( ?(id|no|number))?|"
    r"ch(oice)? ?id"
)
_CHOSEN = r"(is )?(chosen|choice|selected|picked|pick|answer|response|preferred|y)"
_ALTERNATIVE = r"(alt\w*|option|concept|profile|position|side)( ?(id|no|number))?"
_SECONDS = r"(response|answer|reaction|decision) ?time|seconds|rt|latency"
_AVAILABLE = r"av|avail\w*"
_FEWEST_ALIKE = 20  # tasks
_NONE = r"none.*|neither|opt.?out|no.?choice"
_PREFIX = r"(?:alt(?:ernative)?|option|opt|choice|profile|concept)"
# A column's name as an attribute and an alternative: price1, price_A and "Price (left)"; or else alt1.price.
_SUFFIXED = re.compile(
    rf"(?P<stem>.+?)(?:[\W_]*{_PREFIX})?(?:[\W_]*(?P<number>\d+)|[\W_]+(?P<word>[^\W_]+)|(?<=[a-z])(?P<letter>(?-i:[A-Z])))\)?",
    re.I,
)
_PREFIXED = re.compile(rf"(?:{_PREFIX}[\W_]*)?(?P<word>[^\W_]+)[\W_]+(?P<stem>.+)", re.I)


def _named(pattern: str, names: Iterable[str]) -> str | None:
    return next((name for name in names if re.fullmatch(pattern, folded(name))), None)


def wide_attributes(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Find the attributes that have a column for several alternatives: their columns, by alternative."""
    names = list(names)

    def split(pattern: re.Pattern[str]) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        spellings: dict[str, str] = {}
        for name in names:
            if parts := pattern.fullmatch(name.strip()):
                label = next(text for key, text in parts.groupdict().items() if text and key != "stem")
                found[spellings.setdefault(folded(parts["stem"]), parts["stem"])][folded(label)] = name
        # Numbered items such as Q1 and Q2 are no attribute, since their labels are not the alternatives'.
        labels = Counter(label for columns in found.values() if len(columns) > 1 for label in columns)
        commonest = max(labels, key=labels.__getitem__, default="")
        alternatives = {label for columns in found.values() if commonest in columns for label in columns}
        return {stem: columns for stem, columns in found.items() if len(columns.keys() & alternatives) > 1}

    ways = split(_SUFFIXED), split(_PREFIXED)
    return max(ways, key=lambda way: (sum(map(len, way.values())), _looks_like_labels(way)))


def _looks_like_labels(attributes: dict[str, dict[str, str]]) -> bool:
    return all(len(label) <= 2 or label in ("left", "right") for columns in attributes.values() for label in columns)


@dataclass(frozen=True)
class ChoiceColumns:
    """What a table's columns are. In a wide table `attributes` are the stems of their names, and `task` is optional."""

    respondent: str | None  # None if one person made all the choices
    task: str | None
    chosen: str | None
    attributes: tuple[str, ...]
    is_wide: bool = False
    alternative: str | None = None  # in a long table, its position or label; by default the order of the rows
    background: tuple[str, ...] = ()
    seconds: str | None = None
    directions: list[tuple[str, Any]] = field(default_factory=list)

    ALTERNATIVE = "Alternative"  # as an attribute of a wide table, for alternatives that are labelled

    @classmethod
    def likely(cls, table: Table, is_wide: bool | None = None) -> "ChoiceColumns":
        """Guess the columns from their names and values."""
        frame, stems = table.frame, wide_attributes(table.frame)
        respondent, task, chosen, seconds = (_named(name, frame) for name in (_RESPONDENT, _TASK, _CHOSEN, _SECONDS))
        if is_wide is None:
            ids = [name for name in (respondent, task) if name]
            is_wide = bool(stems) and not (task and frame.duplicated(ids).any())
        alternative = None if is_wide else _named(_ALTERNATIVE, frame)
        taken = {respondent, task, chosen, seconds, alternative}
        taken |= {name for columns in stems.values() for name in columns.values()} if is_wide else set()
        rest = [name for name, kind in table.kinds.items() if name not in taken and kind in ("number", "category")]

        def is_fixed(name: str, *within: str | None) -> bool:
            keys = [key for key in within if key]
            return bool(keys) and bool(frame.groupby(keys)[name].nunique().max() <= 1)

        background = [name for name in rest if is_fixed(name, respondent) and frame[name].nunique() > 1]
        attributes = [stem for stem in stems if not _named(_AVAILABLE, [stem])]
        if not is_wide:
            attributes = [name for name in rest if not is_fixed(name, respondent, task)]
            attributes = [
                name for name in attributes if table.kinds[name] == "number" or frame[name].nunique() <= MOST_LABELS
            ]
        return cls(respondent, task, chosen, tuple(attributes), is_wide, alternative, tuple(background), seconds)

    def read(self, table: Table, *, ids: pd.DataFrame | None = None) -> Choices:
        """Read the choices. `ids` is the table as a program gave it, whose ids and levels keep their types."""
        if self.chosen is None or (self.task is None and not self.is_wide):
            raise InputError("Name the column of the choice and, in a long table, that of the task.")
        if not self.attributes:
            raise InputError("Name at least one attribute.")
        single = {"respondent": self.respondent, "task": self.task, "chosen": self.chosen, "seconds": self.seconds}
        table.check_columns(
            **{argument: [name] for argument, name in single.items() if name is not None},
            background=self.background,
            attributes=() if self.is_wide else self.attributes,
        )
        if both := [name for name in self.attributes if name in (self.respondent, self.task, self.chosen)]:
            raise InputError(f"{named(both)} cannot also be an attribute. Take it out of those.")
        frame = table.frame
        if self.is_wide:
            rows, options, alternatives, chosen, units = self._lengthened(table)
        else:
            rows, options, units = np.arange(len(frame)), frame[list(dict.fromkeys(self.attributes))], table.units
            alternatives, chosen = frame[self.alternative] if self.alternative else None, frame[self.chosen]
        given = frame if ids is None else ids.rename(columns=str)
        for name in set(options) & set(given.select_dtypes("category")):  # a program's levels keep their order
            options = options.assign(**{name: pd.Series(as_labels(given[name]), frame.index)})
        people = given[self.respondent] if self.respondent else pd.Series(1, frame.index)
        tasks = frame[self.task] if self.task else people.groupby(people.to_numpy(), dropna=False).cumcount() + 1
        choices = Choices.of(
            _checked(options),
            people.iloc[rows],
            tasks.iloc[rows],
            chosen,
            alternatives=alternatives,
            seconds=pd.Series(as_numbers(frame[self.seconds], purpose="a time")[rows]) if self.seconds else None,
            background=frame[list(self.background)].iloc[rows],
        )
        return _with_opt_outs(replace(choices, units=units, directions=self._checked_directions(options)))

    def _checked_directions(self, options: pd.DataFrame) -> dict[str, Any]:
        directions = {}
        for name, way in self.directions:
            check_choice("Each of directions", name, list(options))
            if options[name].dtype.kind in "iuf":
                check_choice(f"The direction of {quoted(name)}", way, ("higher", "lower"))
                directions[name] = way
                continue
            wanted = level_names(pd.Series([way] if isinstance(way, str) else list(way)))
            directions[name] = list(matched(wanted, levels := set(level_names(options[name]))).values())
            if len(directions[name]) < len(wanted):
                raise InputError(
                    f"The direction of {quoted(name)} must list some of {named(sorted(levels))}, best first."
                )
        return directions

    def _lengthened(self, table: Table) -> tuple[np.ndarray, pd.DataFrame, pd.Series, pd.Series, dict[str, str]]:
        """Give each alternative's row in the table, its attributes, its label and its mark, and the units."""
        frame, stems = table.frame, wide_attributes(table.frame)
        used = {stem: stems.get(stem, {}) for stem in self.attributes if stem != self.ALTERNATIVE}
        if not used or not all(used.values()):
            raise InputError(
                "A wide table needs a column for each attribute of each alternative, named as price1 and price2, or "
                f"as A_price and B_price. This one has those for {named(stems) or 'no attribute'}."
            )
        labels = list(dict.fromkeys(label for columns in used.values() for label in columns))
        if len(frame) * len(labels) > MAX_ROWS:
            raise InputError(
                f"There are {len(frame) * len(labels):,} alternatives in all, and the limit is {MAX_ROWS:,}."
            )
        picks, available = _picked(frame[self.chosen], labels), stems.get(_named(_AVAILABLE, stems) or "", {})
        parts, is_shown = [], []
        for label in labels:
            own = {stem: frame[columns[label]] for stem, columns in used.items() if label in columns}
            parts.append(part := pd.DataFrame(own).reset_index(drop=True))
            is_offered = (
                frame[available[label]].map(str).map(folded).isin(["1", "1.0", "true", "yes"])
                if label in available
                else True
            )
            if len(faults := frame.index[(picks == label) & ~np.asarray(is_offered)]):
                raise InputError(
                    f"Row {faults[0]} chooses {quoted(label)}, which {quoted(available[label])} marks as not "
                    "available. "
                    f"Correct that in {counted(len(faults), 'row')}."
                )
            is_shown.append(part.notna().any(axis=1).to_numpy() & np.asarray(is_offered) | (picks == label))
            if self.ALTERNATIVE in self.attributes:
                part[self.ALTERNATIVE] = label
        if (picks == "none").any() and "none" not in labels:
            labels.append("none")
            parts.append(pd.DataFrame(index=range(len(frame))))
            is_shown.append(np.ones(len(frame), bool))
        rows, places = np.nonzero(np.array(is_shown).T)
        options = pd.concat(parts, ignore_index=True).iloc[places * len(frame) + rows]
        units = {
            stem: table.units[name]
            for stem, columns in used.items()
            for name in columns.values()
            if name in table.units
        }
        shown = np.array(labels)[places]
        return rows, options, pd.Series(shown), pd.Series(shown == picks[rows], name=self.chosen), units


def _with_opt_outs(choices: Choices) -> Choices:
    """Blank the rows that stand for "none of these" by zeros, or by a label beside blanks."""
    options, numbers = choices.options, choices.options.select_dtypes("number")
    texts = (pd.Series(level_names(options[name])) for name in options.columns.difference(numbers.columns))
    says_nothing = np.all([own.str.fullmatch(f"{_NONE}|0|{UNKNOWN_TEXT}", case=False) for own in texts], axis=0)
    is_empty = (numbers.fillna(0) == 0).all(axis=1).to_numpy() & says_nothing
    is_none, notes = is_empty & numbers.isna().all(axis=1).to_numpy() & bool(numbers.shape[1]), list(choices.notes)
    for label in pd.unique(choices.alternatives):
        rows = choices.alternatives == label
        if rows.sum() >= _FEWEST_ALIKE and is_empty[rows].all():
            notes += [f"Alternative {quoted(label)} is always 0, so it is taken as “{OPT_OUT}”."] * (
                not is_none[rows].all()
            )
            is_none |= rows
        elif (
            rows.sum() >= _FEWEST_ALIKE
            and len(options[rows].drop_duplicates()) == 1
            and not _is_labelled(choices, rows)
        ):
            notes.append(
                f"Alternative {quoted(label)} is the same in every task. If it is the status quo, add the "
                "alternative as "
                "an attribute, or any liking for it will bend the other weights."
            )
    return replace(
        choices, options=options.mask(pd.Series(is_none), axis=0) if is_none.any() else options, notes=tuple(notes)
    )


def _is_labelled(choices: Choices, rows: np.ndarray) -> bool:
    """Whether some category has a level that only these rows have."""
    categories = choices.options.select_dtypes(exclude="number")
    return any(not own[~rows].isin(own[rows].iloc[:1]).any() for _, own in categories.items())


def _checked(options: pd.DataFrame) -> pd.DataFrame:
    for name, column in options.items():
        if column.dtype.kind == "M" or (column.dtype.kind == "f" and np.isinf(column).any()):
            raise InputError(f"{quoted(name)} must hold finite numbers or levels to be an attribute. Correct it.")
        if column.dtype == object and column.dropna().map(type).nunique() > 1:
            raise InputError(
                f"{quoted(name)} holds numbers for one alternative and text for another. Correct its cells."
            )
    return options.infer_objects()


def _picked(column: pd.Series, labels: list[str]) -> np.ndarray:
    """Give the label of each row's chosen alternative, "none" for an opt-out, or "" for no answer."""
    codes, values = pd.factorize(column)
    given = [re.sub(rf"^{_PREFIX}\W*(?=.)", "", folded(text)) for text in level_names(pd.Series(values))]
    meanings = {label: label for label in labels}
    if labels == list("abcdefgh"[: len(labels)]):
        meanings |= {str(number): label for number, label in enumerate(labels, 1)}
    elif labels == list("12345678"[: len(labels)]):
        meanings |= dict(zip("abcdefgh", labels, strict=False))
    meanings |= {text: "none" for text in given if re.fullmatch(_NONE, text) and text not in meanings}
    if strange := [value for value, text in zip(values, given, strict=True) if text not in meanings]:
        raise InputError(
            f"{quoted(column.name)} holds {named(strange, most=3)}, but the alternatives are {named(labels)}. Write "
            "the chosen one's label there, “none” for an opt-out, or nothing for no answer."
        )
    return np.array([*(meanings[text] for text in given), ""])[codes]
