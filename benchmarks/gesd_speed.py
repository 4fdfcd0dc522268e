"""A GESD audit against a loop over lime and Permutation SHAP, and its memory at 3,000 rows."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.output import print_table, verdict
from benchmarks.public_tables import GERMAN
from engine.fairness import gesd

_ROWS, _QUERIES, _QUERIES_TIMED = 100, 1_100, 110
_MODELS: dict[str, Callable[[], Any]] = {
    "Logistic": LogisticRegression,
    "Boosting": HistGradientBoostingClassifier,
    "Network": lambda: MLPClassifier((64, 32), early_stopping=True, random_state=0),
}


def _german() -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """Numbered and standardised, as in the publication, so that a bare model takes it."""
    frame = GERMAN.load()
    events = frame.pop("event").to_numpy()
    numbered = frame.apply(lambda column: column if column.dtype.kind == "i" else pd.factorize(column)[0])
    return (numbered - numbered.mean()) / numbered.std(), events, list(frame.select_dtypes(exclude="number"))


def _ours(model: Any, frame: pd.DataFrame, categorical: list[str], rows: int) -> float:
    cases, start = frame.sample(rows, replace=rows > len(frame), random_state=1), time.perf_counter()
    gesd(
        lambda own: model.predict_proba(own.to_numpy())[:, 1],
        cases,
        groups=np.arange(rows) % 2,
        reference=frame,
        categorical=categorical,
    )
    return time.perf_counter() - start


def _peer(model: Any, frame: pd.DataFrame, categorical: list[str], background: int) -> float:
    import shap
    from lime.lime_tabular import LimeTabularExplainer

    data = frame.to_numpy()
    lime = LimeTabularExplainer(data, categorical_features=frame.columns.get_indexer(categorical), random_state=0)
    permutation = shap.PermutationExplainer(lambda rows: model.predict_proba(rows)[:, 1], data[:background])
    permutation(data[:1], silent=True)  # compiles its loops
    start = time.perf_counter()
    for row in data[-_QUERIES_TIMED:]:
        lime.explain_instance(row, model.predict_proba, num_features=len(row))
        permutation(row[None], silent=True)
    return (time.perf_counter() - start) * _QUERIES / _QUERIES_TIMED


def _peak_megabytes() -> float:
    frame, events, categorical = _german()
    _ours(_MODELS["Network"]().fit(frame.to_numpy(), events), frame, categorical, 3_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        megabytes = pool.apply(_peak_megabytes)
    (frame, events, categorical), rows = _german(), []
    for name, make in _MODELS.items():
        with threadpool_limits(1):
            model = make().fit(frame.to_numpy(), events)
            ours = float(np.median([_ours(model, frame, categorical, _ROWS) for _ in range(3)]))
            usual, like_ours = (_peer(model, frame, categorical, background) for background in (100, 32))
        rows.append(
            {
                "Model": name,
                "Ours": f"{ours:.2f} s",
                "The loop": f"{usual:.0f} s",
                "Ratio (target ≥ 50)": f"{usual / ours:.0f}, {verdict(usual / ours >= 50)}",
                "With our 32 background rows": f"{like_ours:.0f} s, a ratio of {like_ours / ours:.0f}",
            }
        )
    print_table("GESD, 100 rows by 10 copies", rows)
    print(f"\nPeak memory at 3,000 rows: {megabytes:.0f} MB (target < 1 GB: {verdict(megabytes < 1024)}).")
