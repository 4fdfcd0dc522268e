"""Worked examples, and the fit against a second, dense route."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_ndtr

from engine.preferences import Elicitation, ElicitationSettings, TableSpace
from engine.preferences._acquisition import bald, best_pair, eubo
from engine.preferences._kernels import Prior
from engine.preferences._posterior import Fit, log_evidences, win_chance
from engine.preferences._stopping import expected_rank_of_leader
from engine.preferences._tree_growth import TreeLimits, grow, leaves_of

SIX = TableSpace.checked(pd.DataFrame({"x": range(1, 7)}))
DUELS = np.array([(4, 1), (5, 2), (6, 3), (5, 4), (6, 4), (1, 2)]) - 1
SIDES = np.array([1, -1])


def close(value):
    return pytest.approx(value, abs=1e-5)


def grown(least_score=2, previous=None):
    winners, losers = (SIX.splits.passes(SIX.points.bins[:, rows]) for rows in DUELS.T)
    return grow(winners, losers, TreeLimits(4, 8, least_score, sticky=True), previous or {})


def two_leaves(*wins):
    space = TableSpace.checked(pd.DataFrame({"x": [0, 1]}))
    return Fit(
        space,
        ElicitationSettings(model="tree"),
        Prior(rule=2),
        {1: 0},
        np.array([(0, 1)] * len(wins), int).reshape(-1, 2),
        np.array(wins),
    )


def gap_variance(fit):
    return SIDES @ fit.joint_covariance(fit.space.points) @ SIDES


def test_the_split_with_the_highest_score_is_the_root():
    assert SIX.splits.scales[0].cuts.tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]
    assert grown() == {1: 3}
    assert leaves_of(grown(least_score=1), SIX.splits, SIX.points.bins).tolist() == [0, 1, 2, 2, 3, 3]


def test_an_earlier_root_stays_while_it_is_within_one_answer_of_the_best():
    assert grown(previous={1: 2})[1] == 2
    assert grown(previous={1: 1})[1] == 3


def test_one_answer_between_two_leaves():
    fit = two_leaves(1.0)
    variance = gap_variance(fit)
    assert fit.means == close([0.541132, -0.541132])
    assert fit.joint_covariance(fit.space.points)[0] == close([1.532347, 0.467653])
    assert fit.group_values(fit.leaves)[1] ** 2 == close([0.532347, 0.532347])
    assert variance == close(2.129390)
    assert win_chance(SIDES @ fit.means, variance) == close(0.702840)
    assert eubo(*fit.means, variance) == close(0.735309)
    assert bald(*fit.means, variance) == close(0.257140)


def test_the_criteria_before_any_answer():
    fit = two_leaves()
    assert eubo(*fit.means, gap_variance(fit)) == close(0.797885)
    assert bald(*fit.means, gap_variance(fit)) == close(0.406285)


@pytest.mark.parametrize(
    ("wins", "mean", "variance"), [([0.5], 0, 1.759603), ([1, 0.5], 0.329095, 1.213862), ([1, 0], 0, 1.127879)]
)
def test_ties_and_contradictions(wins, mean, variance):
    fit = two_leaves(*wins)
    assert (fit.means[0], gap_variance(fit)) == close((mean, variance))


def test_the_hybrid_and_its_next_questions():
    fit = Fit(SIX, ElicitationSettings(), Prior(rule=0.5, steps=2, own=0.3), grown(), DUELS, np.ones(6))
    assert fit.means == close([-1.099533, -1.574253, -0.811964, -0.054804, 1.358617, 1.749116])
    assert expected_rank_of_leader(fit, np.arange(6)) == close(1.716333)
    covariance, allowed = fit.joint_covariance(SIX.points), np.ones((6, 6), bool)
    allowed[*np.sort(DUELS).T] = False
    for goal, criterion, pair, worth in [
        ("best", eubo, (4, 5), 2.133283),
        ("rank", bald, (0, 2), 0.317663),
    ]:
        assert best_pair(fit.means, covariance, allowed, goal, np.random.default_rng(0)) == pair
        assert criterion(*fit.means[list(pair)], SIDES @ covariance[np.ix_(pair, pair)] @ SIDES) == close(worth)


@pytest.mark.parametrize(("form", "answers"), [("table", 18), ("table", 70), ("text", 18), ("ranges", 18)])
def test_the_fit_agrees_with_direct_optimisation_and_dense_algebra(form, answers, flats, answer_by):
    options = {"directions": {"rent": "lower"}, "noise_to_prior": 0.8}
    if form == "text":
        flats["advert"] = [
            f"a {size} flat, {view}" for size in ["big", "tiny", "new", "old", "dark", "calm"] for view in "abcdefghij"
        ][: len(flats)]
        options["attributes"] = list(flats)
    if form != "ranges":
        elicitation = Elicitation(flats, **options)
    else:
        elicitation = Elicitation.from_ranges({"rent": (500, 2000), "area": (25, 120)}, **options)
    fit = answer_by(elicitation, lambda flat: round(flat["area"] / 20), answers)._journal.read().fit
    points, count, same_leaf = fit.space.points, len(fit.means), fit.leaves[:, None] == fit.leaves
    stretch = 1 / 0.8 / 2.8
    prior = fit.prior.rule * same_leaf + fit.kernel.covariance(points, points) + fit.prior.own * np.eye(count)
    assert bool(points.grams) == (form == "text")
    prior += 5  # a shift of all values changes no difference, and makes the ranges' prior invertible
    start, root = np.sqrt(stretch) * points.declared.sum(axis=0), np.linalg.cholesky(prior)
    design = np.eye(count)[fit.pairs[:, 0]] - np.eye(count)[fit.pairs[:, 1]]

    def log_likelihoods(gaps):
        return fit.wins * log_ndtr(gaps / np.sqrt(2)) + (1 - fit.wins) * log_ndtr(-gaps / np.sqrt(2))

    best = minimize(lambda z: z @ z / 2 - log_likelihoods(design @ (start + root @ z)).sum(), np.zeros(count))
    assert fit.shape
    assert np.diff(fit.means) == pytest.approx(np.diff(start + root @ best.x), abs=1e-3)

    gaps, step = design @ fit.means, 1e-3
    curvature = (2 * log_likelihoods(gaps) - log_likelihoods(gaps + step) - log_likelihoods(gaps - step)) / step**2
    covariance = np.linalg.inv(np.linalg.inv(prior) + design.T @ (curvature[:, None] * design))
    centring = np.eye(count) - 1 / count
    groups = np.arange(count) % 3
    by_group = (groups == np.arange(3)[:, None]) / np.bincount(groups)[:, None] @ centring
    assert centring @ fit.joint_covariance(points) @ centring == close(centring @ covariance @ centring)
    assert fit.spreads(points) ** 2 == close(np.diag(centring @ covariance @ centring))
    assert fit.group_values(groups)[0] == close(by_group @ fit.means)
    assert fit.group_values(groups)[1] ** 2 == close(np.diag(by_group @ covariance @ by_group.T))


def test_the_evidence_is_near_that_by_simulation():
    rng, wins = np.random.default_rng(0), np.array([1, 1, 0, 1, 0.5])
    roots = rng.normal(size=(2, 5, 3)) * np.array([0.5, 1.2])[:, None, None]
    gaps = (roots @ rng.normal(size=(3, 200_000))).mT / np.sqrt(2)
    simulated = np.log(np.exp((wins * log_ndtr(gaps) + (1 - wins) * log_ndtr(-gaps)).sum(axis=2)).mean(axis=1))
    assert log_evidences(roots @ roots.mT, np.zeros(5), wins) == pytest.approx(simulated, abs=0.08)
