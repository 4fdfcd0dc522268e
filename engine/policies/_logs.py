"""Decisions or scores that were made elsewhere, brought to see how the groups fare. No row is held back."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine._wording import quoted, unused_name
from engine.costs._sweep import Sweep
from engine.errors import InputError
from engine.models._outside_model import OutsideModel
from engine.policies._recipe import Outcome, ScoreColumn
from engine.policies._rows import read_labels
from engine.tables._table import Table

_SAME_RISK = 1e-6


@dataclass(frozen=True)
class ModelFile:
    name: str
    blob: str
    columns: tuple[str, ...] = ()
    event_class: int | None = None  # by default the class named like the event
    event_label: str = ""


@dataclass(frozen=True)
class LogRecipe:
    """Either `flags`, whose "events" are the labels of a flag, or a `score`. A model says where the score came from."""

    outcome: Outcome | None = None
    flags: Outcome | None = None
    score: ScoreColumn | None = None
    model: ModelFile | None = None
    demo_model: str | None = None
    id: str | None = None  # the column that one person's rows share

    @property
    def title(self) -> str:
        source = self.model.name if self.model else self.score.name if self.score else self.flags and self.flags.column
        source = "Synthetic model" if self.demo_model else source
        return f"{source}, against {self.outcome.column}" if self.outcome else str(source)


def scored_by(model: OutsideModel, table: Table, recipe: LogRecipe) -> tuple[Table, LogRecipe]:
    """The table gains a column of the model's risks, which are what the model is later checked against."""
    assert recipe.model
    model.check_spellings(table)
    event_class = recipe.model.event_class
    if event_class is None:
        event_class = model.event_class(recipe.outcome.events if recipe.outcome else ())
    name = unused_name("Model's risk", list(table.frame))
    frame = table.frame.assign(**{name: model.risks(table.frame, event_class)})
    events, is_known = read_labels(frame, recipe.outcome)
    if (
        recipe.model.event_class is None
        and is_known.any()
        and Sweep.of(events[is_known], frame[name].to_numpy()[is_known]).auc.high < 0.5
    ):
        raise InputError(model.question_of_class)
    file = replace(
        recipe.model, columns=tuple(model.columns), event_class=event_class, event_label=model.classes[event_class]
    )
    return replace(table, frame=frame, kinds=table.kinds | {name: "number"}), replace(
        recipe, score=ScoreColumn(name), model=file
    )


def check_unchanged(risks: np.ndarray, stored: pd.Series, file: ModelFile) -> None:
    if not np.allclose(risks, stored, rtol=0, atol=_SAME_RISK):
        raise InputError(
            f"{quoted(file.name)} no longer gives the risks that it gave when it was uploaded, probably because "
            "scikit-learn has changed. Earlier results still open. To audit it again, upload it afresh."
        )
