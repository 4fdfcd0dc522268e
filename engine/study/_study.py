"""The public face of storage."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from engine.errors import InputError
from engine.preferences import Elicitation, ElicitationSettings, Goal, ModelName, RangeSpace, TableSpace, Way
from engine.storage import FACILITATOR, Database, Storage, StudyRow, add_study, find_study
from engine.study._store import StudyStore
from engine.trials import StandardFunction, Trial


class Study:
    """Tables and answers that outlive the program. Get one from `create_study` or `load_study`."""

    def __init__(self, _database: Database, _row: StudyRow, /) -> None:
        self._name = _row.name
        self._contents = StudyStore(_database, _row.id)

    @property
    def name(self) -> str:
        return self._name

    def start_elicitation(
        self,
        name: str,
        options: pd.DataFrame | Mapping[str, Sequence[float]],
        *,
        goal: Goal | None = None,
        model: ModelName = "hybrid",
        attributes: Sequence[str] | None = None,
        directions: Mapping[str, Way] | None = None,
        units: Mapping[str, str] | None = None,
        noise_to_prior: float | None = None,
        max_depth: int | None = None,
        random_state: int = 0,
    ) -> Elicitation:
        """Store a copy of the options, and return the facilitator's round. The app shows `name` as the question.

        `options` and the keywords are those of `Elicitation`, or of `Elicitation.from_ranges` for a mapping.
        """
        space: TableSpace | RangeSpace
        if not isinstance(options, Mapping):
            space = TableSpace.checked(options, attributes=attributes, directions=directions, units=units)
        elif attributes is None:
            space = RangeSpace.checked(options, directions=directions, units=units)
        else:
            raise InputError("attributes chooses among a table's columns. With ranges, leave it out.")
        if goal is None:
            goal = "both" if isinstance(space, TableSpace) else "best"
        self._contents.questions.start(
            name, space, ElicitationSettings(goal, model, noise_to_prior, max_depth, random_state)
        )
        return self.elicitation(name)

    def elicitation(self, name: str, *, participant: str = FACILITATOR) -> Elicitation:
        """One person's round. Each answer is committed before `tell` returns."""
        return Elicitation._over(self._contents.questions.find(name).round(participant))

    def group_ranking(self, name: str) -> pd.DataFrame:
        """The options by id, best first, in the latest well-attended round. Each participant weighs the same.

        Columns: `rank`; `value`, the average of people's standardised values; `spread_low` and `spread_high`, around
        the middle half of those; `rank_low` and `rank_high`, around 80% of the ranks when people are resampled, which
        is no interval for the true rank; and `first_for`, how many people rank the option first. The facilitator's own
        answers are left out.
        """
        workshop = self._contents.questions.find(name).workshop
        if not (groups := workshop.main_results(workshop.attendees())):
            raise InputError(
                "A group needs at least 2 participants who have chosen between options. Add their answers."
            )
        ranking = groups[-1].ranking
        ends = groups[-1].resampled_ranks().loc[ranking.index]
        return pd.concat([ranking.drop(columns="first_for"), ends, ranking["first_for"]], axis=1)

    def start_trial(self, name: str, history: pd.DataFrame, **protocol: Any) -> Trial:
        """The keywords are those of `Trial`. The protocol and the bound are stored, and the history is not."""
        trial = Trial(history, **protocol)
        self._contents.trials.start(name, trial._journal.read())
        return self.trial(name, standard_of_care=trial._function)

    def trial(self, name: str, *, standard_of_care: StandardFunction | None = None) -> Trial:
        """Each step is committed before it returns. A standard of care that is a function must be given again."""
        trials = self._contents.trials
        return Trial._over(trials.journal(trials.find(name).id), standard_of_care)


def create_study(name: str, *, storage: Storage = None) -> Study:
    """`storage` is a SQLAlchemy URL: by default WEIGHPOINT_STORAGE, or else a file in the user's data folder."""
    database = Database(storage)
    return Study(database, add_study(database, name))


def load_study(name: str, *, storage: Storage = None) -> Study:
    """Open a study that `create_study` or the app made."""
    database = Database(storage)
    return Study(database, find_study(database, name))
