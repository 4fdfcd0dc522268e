"""Real choices, split into the answers that a model sees and those that it must predict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.public_tables import PublicTable
from engine.choices import ChoiceColumns
from engine.tables import Table

PEOPLE = 80
_FEWEST_HELD_OUT = 3


def _long(frame: pd.DataFrame) -> pd.DataFrame:
    table = Table.of(frame)
    return ChoiceColumns.likely(table).read(table).long_table()


KIDNEY = PublicTable("Kidney", "kidney_choices.csv", "", _long)
RAIL = PublicTable("Rail", "rail_choices.csv", "", _long)


@dataclass(frozen=True)
class Split:
    rows: pd.DataFrame  # two for each task
    is_given: np.ndarray
    attributes: list[str]

    @classmethod
    def of(cls, choices: pd.DataFrame, answers: int, seed: int) -> "Split":
        """Draw the people, and the answers that each of them gives."""
        rng, tasks = np.random.default_rng(seed), choices.drop_duplicates("choice_id")
        counts = tasks.groupby("respondent").size()
        people = rng.permutation(counts.index[counts >= answers + _FEWEST_HELD_OUT])[:PEOPLE]
        tasks = tasks[tasks["respondent"].isin(people)].sample(frac=1, random_state=rng)
        given = tasks["choice_id"][tasks.groupby("respondent").cumcount() < answers]
        rows = choices[choices["respondent"].isin(people)].reset_index(drop=True)
        return cls(rows, rows["choice_id"].isin(given).to_numpy(), list(choices.columns[5:]))

    def accuracy(self, values: np.ndarray) -> float:
        """The mean over people of the share of held-out choices that these values predict. A tie earns a half."""
        held = self.rows[~self.is_given]
        gaps = np.subtract(*values[~self.is_given].reshape(-1, 2).T) * (2 * held["chosen"].to_numpy()[::2] - 1)
        hits = pd.Series((np.sign(gaps.round(9)) + 1) / 2)
        return float(hits.groupby(held["respondent"].to_numpy()[::2]).mean().mean())
