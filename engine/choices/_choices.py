"""The choices of a study in long format: a row for each alternative that was shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import folded
from engine.wording import counted, distinct_names, listed, named, quoted

MAX_ROWS = 500_000
MAX_RESPONDENTS = 20_000
MAX_ALTERNATIVES = 50

_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "chosen", "selected"}
_NO = {"0", "0.0", "false", "f", "no", "n", "", "-", "not chosen", "not selected"}


@dataclass(frozen=True, eq=False)
class Choices:
    """Rows are in order of task, and tasks in order of respondent. Each task has one chosen row."""

    options: pd.DataFrame  # the attributes of each row; all blank for "none of these"
    task_of_row: np.ndarray
    is_chosen: np.ndarray
    alternatives: np.ndarray  # by row: its label, or else its place from 1
    person_of_task: np.ndarray
    tasks: np.ndarray  # their labels
    respondents: pd.Index
    background: pd.DataFrame  # by respondent
    seconds: np.ndarray  # by task; NaN if not recorded
    units: Mapping[str, str] = field(default_factory=dict)
    directions: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # on what was left out

    @classmethod
    def of(
        cls,
        options: pd.DataFrame,
        respondents: pd.Series,
        tasks: pd.Series,
        chosen: pd.Series,
        *,
        alternatives: pd.Series | None = None,
        seconds: pd.Series | None = None,
        background: pd.DataFrame | None = None,
    ) -> "Choices":
        """Check and order columns that hold a value for each row of `options`."""
        if len(options) > MAX_ROWS:
            raise InputError(f"There are {len(options):,} alternatives in all, and the limit is {MAX_ROWS:,}.")
        people, names = _numbered(respondents)
        if len(names) > MAX_RESPONDENTS:
            raise InputError(f"There are {len(names):,} respondents, and the limit is {MAX_RESPONDENTS:,}.")
        task = pd.factorize(people * len(options) + _numbered(tasks)[0])[0]
        is_chosen = _read_marks(chosen)
        sizes, picks = np.bincount(task), np.bincount(task, is_chosen)
        if len(doubled := np.flatnonzero(picks > 1)):
            rows = np.unique(task, return_index=True)[1][doubled[:3]]
            where = (f"task {quoted(tasks.iloc[row])} of respondent {quoted(respondents.iloc[row])}" for row in rows)
            raise InputError(
                f"More than one alternative is chosen in {counted(len(doubled), 'task')}: "
                f"{listed(where, total=len(doubled))}. Correct those rows, or name the column that tells tasks apart."
            )
        if sizes.max() > MAX_ALTERNATIVES:
            raise InputError(f"A task has {sizes.max():,} alternatives, and the limit is {MAX_ALTERNATIVES}.")
        left_out = {"with no choice": picks == 0, "with a single alternative": (picks == 1) & (sizes == 1)}
        notes = [f"Left out: {counted(int(own.sum()), 'task')} {why}." for why, own in left_out.items() if own.any()]
        if not len(rows := np.flatnonzero(((picks == 1) & (sizes > 1))[task])):
            raise InputError(
                f"No task has two or more alternatives of which one is chosen. {' '.join(notes)} Check that "
                f"{quoted(tasks.name)} is the same in all the rows of a task."
            )
        places = pd.Series(task).groupby(task).cumcount().to_numpy() + 1
        rows = rows[np.lexsort((task[rows], people[rows]))]
        task_of_row = pd.factorize(task[rows])[0]
        firsts = rows[np.unique(task_of_row, return_index=True)[1]]
        person_of_task, kept = pd.factorize(people[firsts])
        traits = pd.DataFrame(index=options.index) if background is None else background
        return cls(
            options.iloc[rows].reset_index(drop=True),
            task_of_row,
            is_chosen[rows],
            (places if alternatives is None else alternatives.to_numpy())[rows],
            person_of_task,
            tasks.to_numpy()[firsts],
            names[kept].rename("respondent"),
            traits.groupby(people).first().reindex(kept).set_axis(names[kept]),
            np.full(len(firsts), np.nan)
            if seconds is None
            else seconds.groupby(task).max().to_numpy(float)[task[firsts]],
            notes=tuple(notes),
        )

    def __len__(self) -> int:
        return len(self.person_of_task)

    @cached_property
    def chosen_rows(self) -> np.ndarray:
        """By task."""
        return np.flatnonzero(self.is_chosen)

    @cached_property
    def duels(self) -> np.ndarray:
        """For each rejected row: the row that was chosen over it, and itself."""
        rejected = np.flatnonzero(~self.is_chosen)
        return np.column_stack([self.chosen_rows[self.task_of_row[rejected]], rejected])

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each task's number of alternatives."""
        return np.bincount(self.task_of_row)

    def among(self, is_in: np.ndarray) -> "Choices":
        """Keep the marked respondents."""
        tasks = is_in[self.person_of_task]
        rows = tasks[self.task_of_row]
        return replace(
            self,
            options=self.options[rows].reset_index(drop=True),
            task_of_row=(np.cumsum(tasks) - 1)[self.task_of_row[rows]],
            is_chosen=self.is_chosen[rows],
            alternatives=self.alternatives[rows],
            person_of_task=(np.cumsum(is_in) - 1)[self.person_of_task[tasks]],
            tasks=self.tasks[tasks],
            respondents=self.respondents[is_in],
            background=self.background[is_in],
            seconds=self.seconds[tasks],
        )

    def long_table(self) -> pd.DataFrame:
        """A row for each alternative, as mlogit and Apollo take it. `choice_id` numbers all the tasks."""
        task = self.task_of_row
        person = self.person_of_task[task]
        design = {
            "respondent": self.respondents[person],
            "task": self.tasks[task],
            "choice_id": task + 1,
            "alternative": self.alternatives,
            "chosen": self.is_chosen.astype(int),
        }
        times = {"seconds": self.seconds[task]} if np.isfinite(self.seconds).any() else {}
        parts = pd.DataFrame(design | times), self.options, self.background.iloc[person].reset_index(drop=True)
        table = pd.concat(parts, axis="columns")
        return table.set_axis(distinct_names(table.columns), axis="columns")


def _numbered(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, labels = pd.factorize(column)
    if len(blank := column.index[codes < 0]):
        raise InputError(
            f"{quoted(column.name)} is blank in {counted(len(blank), 'row')} ({listed(blank[:3], total=len(blank))}). "
            "Fill it in on every row."
        )
    labels = pd.Index(labels.tolist())
    return codes, labels.astype(int) if labels.dtype.kind == "f" and not (labels % 1).any() else labels


def _read_marks(column: pd.Series) -> np.ndarray:
    codes, labels = pd.factorize(column)
    marks = [folded(str(label)) for label in labels]
    if strange := [label for label, mark in zip(labels, marks, strict=True) if mark not in _YES | _NO]:
        raise InputError(
            f"{quoted(column.name)} must be 1 or True for the chosen alternative and 0 or False for the others, but it "
            f"holds {named(strange, most=3)}. Recode it, or name another column."
        )
    return np.array([*(mark in _YES for mark in marks), False])[codes]
