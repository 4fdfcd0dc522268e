"""Somebody's model in a .skops or ONNX file: what it may hold, and running it on a table."""

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.models._onnx import OnnxClassifier, checked_graph, is_onnx
from engine.tables import MAX_BYTES, MISSING, Table, as_labels, folded, loosely, matched, with_columns
from engine.wording import named, quoted, shortened

CONVERSION = 'import joblib, skops.io\nskops.io.dump(joblib.load("model.pkl"), "model.skops")'
_PICKLE_STARTS = (b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"ccopy_reg")  # plain, or as joblib packs it
# By package, because scikit-learn moves its classes between private modules.
_ALLOWED = {
    "builtins": "bool bytes dict float int list object set slice str tuple",
    "functools": "partial",
    "numpy": """bool dtype float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 longlong str_ object_
        number ndarray MaskedArray RandomState Generator PCG64 log log1p sqrt""",
    "scipy": "csr_matrix csr_array",
    "sklearn": """Pipeline ColumnTransformer make_column_selector FunctionTransformer check_array Bunch
        SimpleImputer MissingIndicator OneHotEncoder OrdinalEncoder TargetEncoder LabelEncoder LabelBinarizer
        StandardScaler MinMaxScaler MaxAbsScaler RobustScaler PowerTransformer QuantileTransformer KBinsDiscretizer
        PolynomialFeatures SplineTransformer Normalizer Binarizer VarianceThreshold PCA SelectKBest f_classif
        FeatureUnion KNNImputer FrozenEstimator KFold StratifiedKFold BaggingClassifier ModifiedHuber
        ExponentialLoss CyExponentialLoss HalfLogitLink
        LogisticRegression LogisticRegressionCV SGDClassifier GaussianNB BernoulliNB LinearDiscriminantAnalysis
        MLPClassifier AdamOptimizer SGDOptimizer DummyClassifier VotingClassifier AdaBoostClassifier
        DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier Tree RandomForestClassifier
        ExtraTreesClassifier GradientBoostingClassifier HistGradientBoostingClassifier TreePredictor _BinMapper
        HalfBinomialLoss CyHalfBinomialLoss Interval LogitLink
        CalibratedClassifierCV _CalibratedClassifier _SigmoidCalibration IsotonicRegression LinearSVC""",
}


class PickleError(InputError):
    """The page shows the two lines of CONVERSION with it."""


def checked_types(content: bytes) -> list[str]:
    """The types in the file, without building any of them."""
    if is_onnx(content):
        return sorted({node.op_type for node in checked_graph(content).node})
    if content.startswith(_PICKLE_STARTS):
        raise PickleError(
            "This looks like a pickle, which can run any code when it is opened, so Weighpoint never opens one. "
            "Convert it where it was made, and upload the ONNX or .skops file."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"The model unpacks to more than {MAX_BYTES // 2**20} MB, which is the limit.")
            types = sorted(set(_types_in(json.loads(archive.read("schema.json")))))
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise InputError("This is no ONNX or .skops file, or it is damaged. Save the model again.") from error
    if refused := [name for name in types if not _is_allowed(name)]:
        raise InputError(
            f"The model holds {named(refused, most=4)}, which Weighpoint does not open. Use scikit-learn's usual "
            "classifiers and transformers (of a grid search, its best_estimator_), or audit the model from Python "
            "with engine.fairness.gesd."
        )
    return types


def saved_by(content: bytes) -> str | None:
    """The version of scikit-learn that a checked file names."""
    schema = zipfile.ZipFile(io.BytesIO(content)).read("schema.json")
    found = re.search(rb'"_sklearn_version":\s*\{[^{}]*?"content":\s*"\\"([\w.+-]{1,30})', schema)
    return found[1].decode() if found else None


def _types_in(node: object) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("__loader__"), str):
        # A bound method has its object's type, and could be any of its methods.
        yield "method" if node["__loader__"] == "MethodNode" else f"{node['__module__']}.{node['__class__']}"
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _types_in(child)


def _is_allowed(name: str) -> bool:
    return name.rpartition(".")[2] in _ALLOWED.get(name.partition(".")[0], "").split()


@dataclass(frozen=True, eq=False)
class OutsideModel:
    """Use a .skops one only in a worker: scikit-learn does not check a tree's indices, so a damaged one can crash."""

    estimator: Any
    columns: list[str]
    classes: list[str]
    levels: dict[str, np.ndarray]  # by column, as its encoder learned them
    has_names: bool

    @classmethod
    def load(cls, content: bytes, columns: Sequence[str] = ()) -> "OutsideModel":
        """Open a model file. `columns` is for a model that was fitted without names."""
        if is_onnx(content):
            graph = OnnxClassifier.load(content, columns)
            return cls(graph, graph.columns, graph.classes, graph.levels, has_names=True)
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
    """List an estimator's steps in order, from within any pipelines and wrappers."""
    match type(estimator).__name__:
        case "Pipeline":
            return [inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in _steps(step)]
        case "CalibratedClassifierCV":
            return _steps(estimator.calibrated_classifiers_[0].estimator)
        case "FrozenEstimator":
            return _steps(estimator.estimator)
    return [estimator]


def _levels(estimator: Any, columns: list[str]) -> dict[str, np.ndarray]:
    """Collect the levels of the encoders that get the table's own cells, with at most their blanks filled."""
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
