"""GESD, for the library."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_list_like

from engine._checks import check_choice, check_whole
from engine._wording import named
from engine.errors import InputError, InputWarning
from engine.fairness._comparisons import FEW
from engine.fairness._disparity import comparable_share, disparity, group_means, mean_or_gap
from engine.fairness._groups import given_groups, given_ids
from engine.fairness._predictor import Predictor
from engine.fairness._probe import Design, Form, Probe
from engine.fairness._stability import COMBINED, Explainers, explanations, stability


@dataclass(frozen=True, eq=False)
class Gesd:
    value: float
    p_value: float
    by_group: pd.DataFrame
    by_explainer: pd.DataFrame


def gesd(
    predict: Callable[[pd.DataFrame], ArrayLike],
    cases: pd.DataFrame,
    *,
    groups: Hashable | ArrayLike | pd.DataFrame,
    reference: pd.DataFrame,
    ids: Hashable | ArrayLike | None = None,
    protected: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
    recipe: Form = "adapted",
    explainers: Explainers = "batched",
    copies: int = 10,
    random_state: int = 0,
) -> Gesd:
    """Whether a model's explanations are less stable for some groups (Popoola and Sheppard, arXiv 2605.15295).

    Each case is copied with small perturbations, and explained by SHAP and LIME. Its stability is the mean over the
    copies of 1 / (1 + the L1 distance between the explanations). docs/method-fairness.md has the details.

    Parameters
    ----------
    predict : takes a DataFrame with the columns of `cases`, numbers as floats, and gives the probability of the event.
    cases : the rows to audit. A few hundred are usually enough.
    groups : a value for each case, matched by position; the name of a column; or a DataFrame for intersections.
    reference : the training rows.
    ids : whose each case is, matched by position, or the name of a column. The test takes cases as independent, so
        only an id's first case in each group is audited.
    protected : columns that are never perturbed. In the adapted recipe, so is any that `groups` is named after.
    categorical : numeric columns that hold categories. Other types and two-valued columns need not be named.
    recipe : "adapted", or "published" for the authors' perturbations and scale. Never compare values across recipes.
    explainers : "batched", or "libraries" for the shap and lime packages themselves, which is far slower.

    Returns
    -------
    `value` is the gap in mean stability between two groups, or the variance among more. Chance alone makes it
    positive, so go by `p_value`, which is NaN if the groups' blanks leave nothing to compare.
    `by_group` has `n`, `stability`, `gap` (to the largest group), both with `_low` and
    `_high` from 10 rows up, and `blank_share`. `by_explainer` has `value` and `p_value` for each explainer alone.
    """
    protected, categorical = _checked(cases, reference, protected=protected, categorical=categorical)
    _check_options(predict, recipe, explainers, copies, random_state)
    if isinstance(groups, str | int):
        groups = cases[_checked(cases, reference, groups=groups)[0]]
    codes, index = given_groups(groups, len(cases))
    if isinstance(ids, str | int):
        ids = cases[_checked(cases, reference, ids=ids)[0][0]]
    if ids is not None:
        is_first = ~pd.DataFrame({"id": given_ids(ids, len(cases)), "group": codes}).duplicated().to_numpy()
        cases, codes = cases[is_first], codes[is_first]
    if recipe == "adapted" and isinstance(groups, pd.DataFrame | pd.Series):
        protected += list(groups.columns) if isinstance(groups, pd.DataFrame) else [groups.name]
    sizes = np.bincount(codes)
    if (sizes > 1).sum() < 2:
        raise InputError(
            f"GESD compares groups, so it needs two or more with at least 2 cases each. These are {named(index)}."
        )
    design = Design.of(recipe, copies=copies, random_state=random_state)
    probe = Probe.of(cases, reference[cases.columns], design, protected=protected, categorical=categorical)
    values = explanations(probe, Predictor.of_function(predict, probe.coding), explainers)
    by_explainer = stability(values, normalised=recipe == "adapted").by_explainer

    is_compared = sizes[codes] > 1
    compared, blanks = np.unique(codes[is_compared], return_inverse=True)[1], probe.blanks[is_compared]
    if len(few := index[sizes < FEW]):
        alone = " A group of one is not compared." * (not is_compared.all())
        _warn(f"There are fewer than {FEW} cases in {named(few)}, so the test may miss a gap there.{alone}")
    if comparable_share(compared, blanks) < 0.5:
        _warn("The groups differ so much in their blanks that the test has few like rows to compare.")
    found = {name: disparity(own[is_compared], compared, blanks, random_state) for name, own in by_explainer.items()}
    by_group = _by_group(by_explainer[COMBINED], codes, index)
    return Gesd(
        found[COMBINED].value,
        found[COMBINED].p_value,
        by_group.assign(blank_share=group_means(cases.isna().mean(axis=1).to_numpy(), codes)),
        pd.DataFrame([(each.value, each.p_value) for each in found.values()], list(found), ["value", "p_value"]),
    )


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)


def _checked(cases: object, reference: object, **lists: Any) -> list[list[Hashable]]:
    """The lists of columns. One name will do for a list."""
    for argument, frame in (("cases", cases), ("reference", reference)):
        if not isinstance(frame, pd.DataFrame) or frame.empty or frame.columns.has_duplicates:
            raise InputError(
                f"{argument} must be a DataFrame with at least one row, and a name of its own for each column."
            )
    assert isinstance(cases, pd.DataFrame)
    assert isinstance(reference, pd.DataFrame)
    if missing := [name for name in cases if name not in reference]:
        raise InputError(f"reference lacks {named(missing)}. Give it every column of cases.")
    names = {
        argument: list(given) if is_list_like(given) else [given] * (given is not None)
        for argument, given in lists.items()
    }
    for argument, given in names.items():
        if unknown := [name for name in given if name not in cases]:
            raise InputError(f"{argument} names {named(unknown)}, but the columns of cases are {named(cases)}.")
    return [list(given) for given in names.values()]


def _check_options(predict: object, recipe: object, explainers: object, copies: object, random_state: object) -> None:
    if not callable(predict):
        raise InputError("predict must be a function, such as lambda rows: model.predict_proba(rows)[:, 1].")
    check_choice("recipe", recipe, get_args(Form))
    check_choice("explainers", explainers, get_args(Explainers))
    check_whole("copies", copies, 1)
    check_whole("random_state", random_state)


def _by_group(values: np.ndarray, codes: np.ndarray, index: pd.Index) -> pd.DataFrame:
    largest, rows = np.bincount(codes).argmax(), []
    for code in range(len(index)):
        own = values[codes == code]
        gap = (0, 0, 0) if code == largest else vars(mean_or_gap(own, values[codes == largest])).values()
        rows.append((len(own), *vars(mean_or_gap(own)).values(), *gap))
    return pd.DataFrame(
        rows, index, ["n", "stability", "stability_low", "stability_high", "gap", "gap_low", "gap_high"]
    )
