"""What a .skops file may hold. Only the types listed here are ever built."""

import io
import json
import re
import zipfile
from collections.abc import Iterator

from engine._wording import named
from engine.errors import InputError
from engine.tables._limits import MAX_BYTES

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
    if content.startswith(_PICKLE_STARTS):
        raise PickleError(
            "This looks like a pickle, which can run any code when it is opened, so Weighpoint never opens one. "
            "Convert it where it was made, and upload the .skops file."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"The model unpacks to more than {MAX_BYTES // 2**20} MB, which is the limit.")
            types = sorted(set(_types_in(json.loads(archive.read("schema.json")))))
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise InputError("This is not a .skops file, or it is damaged. Save the model with skops.io.dump.") from error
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
