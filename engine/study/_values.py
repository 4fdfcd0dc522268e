"""The stored form of recipes, terms, models and policies: their dataclasses, field by field, as JSON.

So a field's name is part of the format. Add fields with defaults; to rename one, register a hook that reads the old
name. The databases in tests/study/formats fail if that is forgotten.
"""

import math
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.preconf.json import make_converter

from engine.policies._analysis import Analysis
from engine.policies._fitting import Fitted
from engine.policies._recipe import Recipe
from engine.policies._rows import Rows
from engine.policies._scorers import Scorer
from engine.tables._table import Table
from engine.trials._simulation import Summary

T = TypeVar("T")

_CONVERTER = make_converter()
# JSON has no infinity, so it is written as text.
_CONVERTER.register_unstructure_hook(float, lambda number: float(number) if math.isfinite(number) else str(number))
_CONVERTER.register_structure_hook(float, lambda stored, _: float(stored))
_CONVERTER.register_structure_hook(float | None, lambda stored, _: None if stored is None else float(stored))
_CONVERTER.register_unstructure_hook(np.ndarray, np.ndarray.tolist)
_CONVERTER.register_structure_hook(np.ndarray, lambda stored, _: np.array(stored))
_RENAMED: dict[str, Any] = {"breaches": override(rename="flags"), "most_breaches": override(rename="most_flags")}
_CONVERTER.register_unstructure_hook(Summary, make_dict_unstructure_fn(Summary, _CONVERTER, **_RENAMED))
_CONVERTER.register_structure_hook(Summary, make_dict_structure_fn(Summary, _CONVERTER, **_RENAMED))


def stored_form(value: object) -> Any:
    return _CONVERTER.unstructure(value)


def restored(stored: object, kind: type[T]) -> T:
    return _CONVERTER.structure(stored, kind)


def scored_rows(analysis: Analysis) -> pd.DataFrame:
    rows = analysis.rows
    columns = {"position": rows.positions, "event": rows.events, "unit": rows.units, "role": analysis.roles}
    if rows.case_ids is not None:
        columns["case"] = rows.case_ids
    for number, fitted in enumerate(analysis.fitted.values()):
        columns[f"score {number}"] = fitted.scores
        if fitted.risks is not None:
            columns[f"risk {number}"] = fitted.risks
    return pd.DataFrame(columns)


def analysis_from(
    recipe: Recipe, table: Table, scored: pd.DataFrame, scorers: list[Scorer], left_out: dict[str, int]
) -> Analysis:
    arrays = {name: scored[name].to_numpy() for name in scored}
    one_decision = recipe.ids is not None and recipe.ids.one_decision
    rows = Rows(arrays["position"], arrays["event"], arrays["unit"], one_decision, left_out, arrays.get("case"))
    fitted = {
        scorer.name: Fitted(scorer, arrays[f"score {number}"], arrays.get(f"risk {number}"))
        for number, scorer in enumerate(scorers)
    }
    return Analysis(recipe, table, rows, arrays["role"], fitted)
