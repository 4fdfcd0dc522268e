"""Somebody's scikit-learn model, run on a table as our reader typed it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from engine._wording import named, quoted, shortened
from engine.errors import InputError
from engine.models._model_files import checked_types, saved_by
from engine.tables._columns import MISSING
from engine.tables._labels import as_labels
from engine.tables._matching import folded, loosely, matched, with_columns
from engine.tables._table import Table


@dataclass(frozen=True, eq=False)
class OutsideModel:
    """Use it only in a worker process: scikit-learn does not check a tree's indices, so a damaged one can crash."""

    estimator: Any
    columns: list[str]
    classes: list[str]
    levels: dict[str, np.ndarray]  # by column, as its encoder learned them
    has_names: bool

    @classmethod
    def load(cls, content: bytes, columns: Sequence[str] = ()) -> "OutsideModel":
        """`columns` is for a model that was fitted without names."""
        import skops.io  # slow to import

        types = checked_types(content)
        try:
            estimator = skops.io.loads(content, trusted=types)
        except Exception as error:
            raise InputError(_why_it_fails(content, error)) from error
        if not hasattr(estimator, "predict_proba") or len(getattr(estimator, "classes_", ())) != 2:
            raise InputError("The file must hold a fitted classifier of two classes, with predict_proba.")
        first = _steps(estimator)[0]
        names, count = list(getattr(first, "feature_names_in_", columns)), getattr(first, "n_features_in_", 0)
        if not names or count not in (0, len(names)):
            raise InputError(f"The model was fitted without column names. List its {count} columns in their order.")
        classes = [str(as_labels(pd.Series([label]))[0]) for label in estimator.classes_]
        return cls(estimator, names, classes, _levels(estimator, names), hasattr(first, "feature_names_in_"))

    def event_class(self, events: Sequence[str]) -> int:
        """The class named like the event, or else 1 or True. Any other would be a guess."""
        if len(own := set(matched(events, self.classes).values())) == 1:
            return self.classes.index(own.pop())
        if [folded(name) for name in self.classes] in (["0", "1"], ["-1", "1"], ["false", "true"]):
            return 1
        raise InputError(self.question_of_class)

    @property
    def question_of_class(self) -> str:
        first, second = map(quoted, self.classes)
        return (
            f"It is not clear which of the model's classes is the event. Choose its first, {first}, or its second, "
            f"{second}."
        )

    def check_spellings(self, table: Table) -> None:
        """Refuse labels that the model cannot know, or that our reader merged and the model keeps apart."""
        for name, theirs in matched(self.levels, table.frame).items():
            known = [level for level in self.levels[name] if pd.notna(level)]
            cells = _respelt(table.frame[theirs], self.levels[name]).dropna()
            if len(unknown := cells[~cells.isin(known)]) > len(cells) / 2:
                raise InputError(
                    f"{quoted(name)} mostly holds {named(unknown.unique(), most=3)}, and the model knows "
                    f"{named(known, most=3)}. Code the column as it was in training."
                )
            keys = Counter(map(loosely, known))
            if table.kinds[theirs] == "category" and (twins := [level for level in known if keys[loosely(level)] > 1]):
                raise InputError(
                    f"The model tells {named(twins, most=4)} apart in {quoted(name)}, but they were read as one level. "
                    "Under “Correct how it was read”, change that column's type to text."
                )

    def risks(self, frame: pd.DataFrame, event_class: int) -> np.ndarray:
        frame = with_columns(frame, self.columns)
        for name in frame:
            frame[name] = _respelt(frame[name], self.levels[name]) if name in self.levels else _with_truths(frame[name])
        try:
            risks = np.asarray(self.estimator.predict_proba(frame if self.has_names else frame.to_numpy()), float)
        except Exception as error:
            raise InputError(
                f"The model does not fit this table: {_cause(error)} Check that its columns have the types, labels "
                "and blanks that it was trained on."
            ) from error
        if not np.isfinite(risks).all():
            raise InputError("The model gives some rows no finite probability. Check how it treats blanks.")
        return risks[:, event_class]


def _why_it_fails(content: bytes, error: Exception) -> str:
    theirs, ours = saved_by(content), metadata.version("scikit-learn")
    if theirs in (None, ours):
        return (
            f"The model cannot be opened ({_cause(error)}). Save it again with skops.io.dump, under scikit-learn "
            f"{ours}."
        )
    return (
        f"The model was saved with scikit-learn {theirs}, and cannot be opened with {ours}, which Weighpoint has here. "
        f"Fit and save it under scikit-learn {ours}, or bring a table with its scores."
    )


def _steps(estimator: Any) -> list[Any]:
    """In order, from within any pipelines and wrappers."""
    match type(estimator).__name__:
        case "Pipeline":
            return [inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in _steps(step)]
        case "CalibratedClassifierCV":
            return _steps(estimator.calibrated_classifiers_[0].estimator)
        case "FrozenEstimator":
            return _steps(estimator.estimator)
    return [estimator]


def _levels(estimator: Any, columns: list[str]) -> dict[str, np.ndarray]:
    """Of the encoders that get the table's own cells, with at most their blanks filled."""
    step = next((step for step in _steps(estimator) if type(step).__name__ != "SimpleImputer"), None)
    step = getattr(step, "_preprocessor", None) or step  # where histogram boosting keeps its encoder
    if len(getattr(step, "categories_", ())) == len(columns):
        return dict(zip(columns, getattr(step, "categories_", ()), strict=True))
    places = pd.Series(columns, columns)
    found: dict[str, np.ndarray] = {}
    for _, inner, chosen in getattr(step, "transformers_", ()):
        by_name = any(isinstance(each, str) for each in np.ravel(chosen.start if isinstance(chosen, slice) else chosen))
        own = np.ravel((places.loc if by_name else places.iloc)[chosen]).tolist()
        found |= {} if isinstance(inner, str) or not own else _levels(inner, own)
    return found


def _respelt(column: pd.Series, levels: np.ndarray) -> pd.Series:
    """Our reader tidies cells, and pandas does not. An encoder would silently take the tidy ones for unknown levels."""
    alike: dict[object, list[object]] = {}
    for level in levels[pd.notna(levels)]:
        alike.setdefault(loosely(level), []).append(level)
    codes, cells = pd.factorize(column)
    blank = next((level for level in levels if isinstance(level, str) and level.strip() in MISSING), np.nan)
    candidates = [alike.get(loosely(cell), [np.nan if cell == "None" else cell]) for cell in cells]
    spellings = [cell if len(own) > 1 and cell in own else own[0] for cell, own in zip(cells, candidates, strict=True)]
    return pd.Series(np.array([*spellings, blank], object)[codes], column.index).infer_objects()


def _with_truths(column: pd.Series) -> pd.Series:
    """Our reader keeps True and False as text."""
    if column.dtype.kind in "iufMb" or not (labels := column.dropna().unique()[:3].tolist()):
        return column
    truths = {label: folded(label) == "true" for label in labels if folded(label) in ("true", "false")}
    return column.map(truths) if len(truths) == len(labels) else column


def _cause(error: Exception) -> str:
    return shortened(str(error).strip().partition("\n")[0] or type(error).__name__, 200)
