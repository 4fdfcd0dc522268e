"""GESD: the stability of each case's explanation, and whether it differs between groups by more than chance."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_list_like
from scipy.special import stdtrit

from engine.checks import check_choice, check_whole, checked_seed
from engine.errors import InputError, InputWarning
from engine.fairness._explainers import batched_explainer, library_explainer
from engine.fairness._groups import FEW, LEVEL, given_groups
from engine.fairness._perturbations import Form, PerturbationDesign, Perturbations, Predictor
from engine.intervals import Estimate, ShownAsTable
from engine.outcomes import given_ids
from engine.threads import one_thread
from engine.wording import named

Explainers = Literal["batched", "libraries"]
COMBINED, SHAP, LIME = "combined", "SHAP", "LIME"
# LIME sees only a change of bin, so most of the 5% of false alarms is spent on SHAP.
_SHARES = {SHAP: 0.8, LIME: 0.1, COMBINED: 0.1}
_QUERIES_AT_ONCE = {"batched": 1_200, "libraries": 50}
_SUMS_AT_ONCE = 4_000_000  # LIME holds a features-by-features matrix for each query
_NO_EXPLANATION = 1e-10
_LEAST_VARIANCE = 1e-18  # below it, stabilities differ only by rounding
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Stability:
    FEWEST_FOR_INTERVAL = 10

    by_explainer: dict[str, np.ndarray]  # for each row; 1 is perfectly stable
    losses: np.ndarray  # by row and feature; a row's add up to 1 less its stability by one of the explainers


def explanations(
    perturbations: Perturbations,
    predictor: Predictor,
    explainers: Explainers,
    progress: Callable[[float], object] = lambda _: None,
) -> np.ndarray:
    """Compute SHAP and LIME values, by explainer, row, copy and feature."""
    queries = perturbations.queries.reshape(-1, perturbations.queries.shape[-1])
    at_once = min(_QUERIES_AT_ONCE[explainers], _SUMS_AT_ONCE // queries.shape[1] ** 2)
    explain = {"batched": batched_explainer, "libraries": library_explainer}[explainers](perturbations, predictor)
    values = np.empty((2, *queries.shape))
    with one_thread():  # the products are small, and threads would only wait for each other
        for start in range(0, len(queries), at_once):
            values[:, start : start + at_once] = explain(queries[start : start + at_once])
            progress(min((start + at_once) / len(queries), 1))
    return values.reshape(2, *perturbations.queries.shape)


def stability(values: np.ndarray, *, normalised: bool, losses_of: str = COMBINED) -> Stability:
    """The mean over a row's copies of 1 / (1 + the L1 distance between their explanations).

    When `normalised`, each explainer is first divided by its mean L1 norm over the rows. Otherwise LIME would
    outweigh SHAP, and a model could look stable just by shrinking its scores.
    """
    sizes = np.abs(values[:, :, 0]).sum(axis=-1).mean(axis=1)
    if sizes.min() < _NO_EXPLANATION:
        raise InputError(
            "The model is constant: it gives these rows the same probability whatever their features, so it has no "
            "explanations to compare. Check that it was fitted, and on these columns."
        )
    shap, lime = (
        (own[:, 1:] - own[:, :1]) / (size if normalised else 1) for own, size in zip(values, sizes, strict=True)
    )
    losses = {COMBINED: _losses((shap + lime) / 2), SHAP: _losses(shap), LIME: _losses(lime)}
    return Stability({name: 1 - own.sum(axis=1) for name, own in losses.items()}, losses[losses_of])


def _losses(changes: np.ndarray) -> np.ndarray:
    """1 - 1 / (1 + D) is D / (1 + D), which splits among the features as D does."""
    distances = np.abs(changes)
    return (distances / (1 + distances.sum(axis=-1, keepdims=True))).mean(axis=1)


@dataclass(frozen=True)
class Disparity:
    SHUFFLES = 999

    value: float  # GESD
    p_value: float
    least_stable: int  # the group, after allowing for blanks
    explainer: str = COMBINED  # whose gap this is


def disparity(values: np.ndarray, groups: np.ndarray, blanks: np.ndarray, random_state: int = 0) -> Disparity:
    """GESD is the gap between two groups' means, or the variance of more. `groups` counts from 0, with no gap.

    A blank is not perturbed, so it looks stable. The test therefore compares, and shuffles, only among rows with
    equally many blanks.
    """
    return strongest_disparity({COMBINED: values}, groups, blanks, random_state)


def strongest_disparity(
    by_explainer: Mapping[str, np.ndarray], groups: np.ndarray, blanks: np.ndarray, random_state: int = 0
) -> Disparity:
    """Give the explainer's `disparity` that stands out most, with a p-value that allows for having picked it.

    Each shuffle moves whole rows, and keeps the least of the explainers' p-values, each divided by its share of the
    false alarms (a weighted form of Westfall and Young's min-P). Averaging the explainers instead lets one that is
    blind to a gap dilute the other.
    """
    strata = np.unique(blanks, return_inverse=True)[1]
    residuals = np.array([own - group_means(own, strata)[strata] for own in by_explainer.values()])
    shares = np.array([_SHARES[name] for name in by_explainer])
    p_value, leading = _p_value(residuals, shares, groups, strata, np.random.default_rng(random_state))
    name = list(by_explainer)[leading]
    means = group_means(by_explainer[name], groups)
    value = float(np.ptp(means) if len(means) == 2 else means.var())
    if len(np.unique(strata * len(means) + groups)) == strata.max() + 1:  # no two groups have like rows
        return Disparity(value, math.nan, int(means.argmin()), name)
    return Disparity(value, p_value, int(group_means(residuals[leading], groups).argmin()), name)


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)


def welch_statistic(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Compute Welch's statistic for each row of `values`: the precision-weighted spread of the groups' means.

    For two, t squared.
    """
    sizes, members = np.bincount(groups), np.eye(groups.max() + 1)[groups]
    means = values @ members / sizes
    variances = (values - means[..., groups]) ** 2 @ members / (sizes - 1)
    weights = sizes / np.maximum(variances, _LEAST_VARIANCE)
    return (weights * (means - np.average(means, -1, weights, keepdims=True)) ** 2).sum(axis=-1)


def _p_value(
    values: np.ndarray, shares: np.ndarray, groups: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> tuple[float, int]:
    """Give the joint p-value, and which explainer leads. `values` are by explainer and row."""
    values = np.where(values.var(axis=1, keepdims=True) < _LEAST_VARIANCE, 0, values)
    statistics = [welch_statistic(values, groups)[:, None]]
    batches = math.ceil(Disparity.SHUFFLES * values.size / _CELLS_AT_ONCE)
    for batch in np.array_split(np.arange(Disparity.SHUFFLES), batches):
        order = np.tile(np.arange(len(groups)), (len(batch), 1))
        for stratum in range(strata.max() + 1):
            order[:, strata == stratum] = rng.permuted(order[:, strata == stratum], axis=1)
        statistics.append(welch_statistic(values[:, order], groups))
    # By explainer, how many of all the arrangements are as extreme as each. The real one comes first.
    as_extreme = np.array(
        [len(own) - np.searchsorted(np.sort(own), own * (1 - 1e-9) - 1e-12) for own in np.hstack(statistics)]
    )
    weighed = as_extreme / shares[:, None]
    least = weighed.min(axis=0)
    return float((least <= least[0]).mean()), int(weighed[:, 0].argmin())


def comparable_share(groups: np.ndarray, blanks: np.ndarray) -> float:
    """Give the lowest share, over the groups, of rows that another group matches in their number of blanks."""
    is_shared = [len(np.unique(groups[blanks == count])) > 1 for count in range(blanks.max() + 1)]
    return float(group_means(np.array(is_shared)[blanks], groups).min())


def mean_or_gap(own: np.ndarray, other: np.ndarray | None = None, *, comparisons: int = 1) -> Estimate:
    """A mean, or its signed gap to another's, with Welch's interval among that many. Too few rows get none."""
    samples = [own] if other is None else [own, -other]
    value, sizes = float(sum(sample.mean() for sample in samples)), np.array([len(sample) for sample in samples])
    if sizes.min() < Stability.FEWEST_FOR_INTERVAL:
        return Estimate(value, math.nan, math.nan)
    variances = np.maximum([sample.var(ddof=1) for sample in samples], _LEAST_VARIANCE) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half = float(stdtrit(freedom, 1 - LEVEL / 2 / comparisons) * math.sqrt(variances.sum()))
    return Estimate(value, value - half, value + half)


@dataclass(frozen=True, eq=False, repr=False)
class Gesd(ShownAsTable):
    value: float
    p_value: float
    by_group: pd.DataFrame
    by_explainer: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        return self.by_group

    @property
    def _title(self) -> str:
        return f"Gesd of {self.value:.3g}, p = {self.p_value:.3g}"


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
    random_state: int | None = 0,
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
    positive, so go by `p_value`, which is NaN if the groups' blanks leave nothing to compare. In the adapted recipe it
    tests SHAP, LIME and their average together, and in the published one their average alone.
    `by_group` has `n`, `stability`, `gap` (to the largest group), both with `_low` and
    `_high` from 10 rows up, and `blank_share`. `by_explainer` has `value` and `p_value` for each explainer alone.
    """
    protected, categorical = _checked(cases, reference, protected=protected, categorical=categorical)
    _check_options(predict, recipe, explainers, copies)
    random_state = checked_seed(random_state)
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
    design = PerturbationDesign.of(recipe, copies=copies, random_state=random_state)
    perturbations = Perturbations.of(
        cases, reference[cases.columns], design, protected=protected, categorical=categorical
    )
    values = explanations(perturbations, Predictor.of_function(predict, perturbations.coding), explainers)
    by_explainer = stability(values, normalised=recipe == "adapted").by_explainer

    is_compared = sizes[codes] > 1
    compared, blanks = np.unique(codes[is_compared], return_inverse=True)[1], perturbations.blanks[is_compared]
    if len(few := index[sizes < FEW]):
        alone = " A group of one is not compared." if not is_compared.all() else ""
        _warn(f"There are fewer than {FEW} cases in {named(few)}, so the test may miss a gap there.{alone}")
    if comparable_share(compared, blanks) < 0.5:
        _warn("The groups differ so much in their blanks that the test has few like rows to compare.")
    found = {name: disparity(own[is_compared], compared, blanks, random_state) for name, own in by_explainer.items()}
    tested = {name: own[is_compared] for name, own in by_explainer.items()}
    verdict = strongest_disparity(tested, compared, blanks, random_state) if recipe == "adapted" else found[COMBINED]
    by_group = _by_group(by_explainer[COMBINED], codes, index)
    return Gesd(
        found[COMBINED].value,
        verdict.p_value,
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
        argument: list(given) if is_list_like(given) else ([given] if given is not None else [])
        for argument, given in lists.items()
    }
    for argument, given in names.items():
        if unknown := [name for name in given if name not in cases]:
            raise InputError(f"{argument} names {named(unknown)}, but the columns of cases are {named(cases)}.")
    return [list(given) for given in names.values()]


def _check_options(predict: object, recipe: object, explainers: object, copies: object) -> None:
    if not callable(predict):
        raise InputError("predict must be a function, such as lambda rows: model.predict_proba(rows)[:, 1].")
    check_choice("recipe", recipe, get_args(Form))
    check_choice("explainers", explainers, get_args(Explainers))
    check_whole("copies", copies, 1)


def _by_group(values: np.ndarray, codes: np.ndarray, index: pd.Index) -> pd.DataFrame:
    largest, rows = np.bincount(codes).argmax(), []
    for code in range(len(index)):
        own = values[codes == code]
        gap = (0, 0, 0) if code == largest else mean_or_gap(own, values[codes == largest]).numbers
        rows.append((len(own), *mean_or_gap(own).numbers, *gap))
    return pd.DataFrame(
        rows, index, ["n", "stability", "stability_low", "stability_high", "gap", "gap_low", "gap_high"]
    )
