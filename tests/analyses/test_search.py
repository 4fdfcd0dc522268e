from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit

from engine.analyses.search import (
    FEU_OBJECTIVES,
    Candidate,
    Front,
    Objective,
    SearchResult,
    as_analysis,
    cost_objectives,
    feu_pick,
    pareto_front,
    run_search,
)
from engine.analyses.search._candidates import PLAIN, baseline
from engine.analyses.search._evaluation import divide, prepare
from engine.analyses.search._pareto import TOO_MANY, guards
from engine.analyses.thresholds import Ids, Role, choose_operating_point, operating_point_of
from engine.costs import Capacity, Limits
from engine.errors import InputError
from engine.fairness import Grouping
from engine.intervals import Estimate
from engine.models import fair_weights, parity_penalty
from engine.text.search import caveats, nothing_feasible
from tests.cases import analysed, settings, small_search

EQUAL = dict.fromkeys(FEU_OBJECTIVES, 1)


def candidate(name, auc, parity, gesd, flagged=0.3, accuracy=0.7):
    values = {
        Objective.AUC: auc,
        Objective.PARITY: parity,
        Objective.GESD: gesd,
        Objective.FLAGGED: flagged,
        Objective.ACCURACY: accuracy,
    }
    return Candidate(name, {measure: Estimate(value, value, value) for measure, value in values.items()}, 1)


def values(figures):
    return [estimate.value for estimate in figures.values()]


def test_the_worked_pick():
    a, b, c, d = (
        candidate(*each)
        for each in [("A", 0.8, 0.2, 0.03), ("B", 0.78, 0.08, 0.02), ("C", 0.7, 0.02, 0.01), ("D", 0.76, 0.1, 0.025)]
    )
    assert pareto_front([a, b, c, d], FEU_OBJECTIVES) == [a, b, c]
    assert [
        feu_pick([a, b, c], EQUAL | more)
        for more in ({}, {Objective.AUC: 9}, {Objective.PARITY: 9}, dict.fromkeys(EQUAL, 0))
    ] == [
        b,
        a,
        c,
        b,
    ]
    assert guards(candidate("All", 0.8, 0, 0.01, flagged=1).figures, a.figures, 0.3, 0.03)[TOO_MANY] > 0
    assert max(guards(candidate("Rare", 0.8, 0, 0.01, flagged=0.01).figures, a.figures, 0.01, 0.03).values()) <= 0


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=12), st.tuples(*[st.integers(1, 9)] * 3))
def test_nothing_beats_the_pick_on_every_objective(points, weights):
    candidates = [candidate("", *point) for point in points]
    chosen = feu_pick(pareto_front(candidates, FEU_OBJECTIVES), dict(zip(FEU_OBJECTIVES, weights, strict=True)))
    auc, parity, gesd = own = points[candidates.index(chosen)]
    assert {point for point in points if point[0] >= auc and point[1] <= parity and point[2] <= gesd} == {own}


def priced(name, cost, gap, gesd=0.0, p_value=1, **more):
    figures = {Objective.COST: cost, Objective.PARITY: gap, Objective.GESD: gesd}
    return Candidate(
        name, {key: Estimate(own, own - 0.01, own + 0.01) for key, own in figures.items()}, p_value, **more
    )


def front_of(*candidates, **more):
    return Front(SearchResult([], [], {}, list(candidates), [], idle_cost=10), small_search(), **more)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3, st.sampled_from([0.001, 0.5])), min_size=1, max_size=12))
def test_nothing_beats_the_default_pick_on_both_axes(points):
    candidates = [priced("", *point) for point in points]
    cost, gap, *_ = points[candidates.index(front_of(*candidates).pick())]
    assert {point[:2] for point in points if point[0] <= cost and point[1] <= gap} == {(cost, gap)}


def test_gesd_has_a_weight_only_where_it_stands_out():
    steady = priced("Steady", 2, 0.1, 0.001)
    by_chance, unstable = (priced("Unstable", 1.9, 0.11, 0.05, p_value) for p_value in (0.2, 0.001))
    assert Objective.GESD not in front_of(steady, by_chance).first_weights
    assert front_of(steady, unstable).first_weights[Objective.GESD] > 0
    weights = {Objective.COST: 5, Objective.PARITY: 0, Objective.GESD: 5}
    assert [front_of(steady, other).pick(weights).name for other in (by_chance, unstable)] == ["Unstable", "Steady"]


def test_a_remedy_that_wins_on_the_test_rows_is_named():
    chosen = priced("Ours", 1, 0.1, tested=priced("", 3, 0.3).figures)
    front = front_of(priced("Reweighing", 2, 0.2, tested=priced("", 2, 0.2).figures), chosen)
    assert [len(caveats(front, chosen, on_test=on_test)) for on_test in (False, True)] == [0, 1]


@pytest.mark.parametrize("gap", [Objective.SENSITIVITY, Objective.ODDS])
def test_the_search_goes_by_the_costs_limits_and_gap(ward, gap):
    wanted = settings(8, limits=Limits(Capacity(25)))
    config = small_search(settings=wanted, objectives=cost_objectives(gap), generations=1)
    search = run_search(analysed(ward), config)
    new_models = [each for each in (*search.baselines, *search.candidates) if each.scorer]
    assert max(each.figures[Objective.FLAGGED].value for each in new_models) <= 0.25
    assert Front(search, config).pick().figures[gap].value < search.baselines[0].figures[gap].value
    assert not Front(search, config, may_use_groups=False).pick().by_group


def test_the_parity_penaltys_gradient():
    rng = np.random.default_rng(0)
    groups, margins = rng.integers(-1, 3, 30), rng.standard_normal(30)

    def penalty(own):
        flags = expit(((own - own.mean()) / own.std() - 0.3) / 0.2)
        return 4 * np.var([flags[groups == group].mean() for group in range(3)])

    assert parity_penalty(groups, 0.3)(margins) == pytest.approx(approx_fprime(margins, penalty), abs=1e-6)


def test_reweighing_makes_group_and_outcome_independent():
    groups, events = np.repeat([0, 1], [10, 30]), np.arange(40) < 17
    events[0] = False
    weights = fair_weights(events, groups, 1)
    assert [np.average(events[groups == group], weights=weights[groups == group]) for group in (0, 1)] == pytest.approx(
        [0.5] * 2
    )


@pytest.mark.parametrize("ids", [None, Ids("stay")], ids=["rows", "cases"])
def test_a_saved_candidate_does_what_the_search_showed(ward, ids):
    stays = ward.assign(stay=ward.index // 2)
    if ids:  # an outcome that changed within a stay would date its event
        stays["sepsis"] = stays.groupby("stay")["sepsis"].transform("max")
    analysis, reports = analysed(stays, ids=ids), []
    search_config = small_search()
    search = run_search(analysis, search_config, lambda *report: reports.append(report))
    assert [len(so_far.baselines) + len(so_far.candidates) for _, so_far in reports] == list(
        range(1, len(search.baselines) + 9)
    )
    assert not any(each.tested for _, so_far in reports for each in so_far.baselines)
    assert ((search.roles == Role.TEST) == (analysis.roles == Role.TEST)).all()

    front = Front(search, search_config, may_use_groups=False)
    on_front = [each for each in front.members if each in search.candidates]
    assert (
        min(each.figures[Objective.PARITY].value for each in on_front)
        < search.baselines[0].figures[Objective.PARITY].value / 2
    )
    saved, settings = as_analysis(analysis, search_config, search, chosen := on_front[0])
    point = choose_operating_point(saved.sample(), settings)
    for own, figures in (
        (point, chosen.figures),
        (operating_point_of(saved.sample(role=Role.TEST), settings, point.rule), chosen.tested),
    ):
        assert (own.tally.counts.flag_rate, own.tally.cost.value) == (
            figures[Objective.FLAGGED],
            pytest.approx(figures[Objective.COST].value),
        )


def test_the_test_rows_change_no_choice_with_more_objectives(ward):
    analysis, search_config = (
        analysed(ward[:500]),
        small_search(objectives=(*FEU_OBJECTIVES, Objective.ODDS, Objective.COST), population=5),
    )
    frame = analysis.table.frame
    changed = replace(analysis.table, frame=frame.assign(age=frame["age"].mask(analysis.roles == Role.TEST, 50)))
    one, other = (run_search(each, search_config) for each in (analysis, replace(analysis, table=changed)))
    assert [values(each.figures) for each in one.candidates] == [values(each.figures) for each in other.candidates]
    assert values(one.baselines[0].tested) != values(other.baselines[0].tested)


def test_with_the_published_genes_and_impossible_guards_nothing_is_feasible(ward):
    search = run_search(
        analysed(ward[:500]), small_search(objectives=FEU_OBJECTIVES, genes="published", slack=-0.5, generations=1)
    )
    assert not pareto_front(search.candidates, FEU_OBJECTIVES)
    assert "No remedy stays within the limits (gives up too much" in nothing_feasible(search)


@pytest.mark.parametrize(
    ("change", "search_config", "cause"),
    [
        ({"site": "one"}, {}, "only one group"),
        ({"site": ["rare"] * 5 + ["usual"] * 1195}, {}, "fewer in “rare”"),
        ({"site": lambda ward: ward["sepsis"]}, {"objectives": (*FEU_OBJECTIVES, Objective.ODDS)}, "same outcome"),
        ({"site": lambda ward: ward["sex"]}, {"features": (), "objectives": FEU_OBJECTIVES}, "at least one feature"),
    ],
)
def test_bad_input_is_named(ward, change, search_config, cause):
    with pytest.raises(InputError, match=cause):
        run_search(analysed(ward.assign(**change)), small_search(grouping=Grouping(("site",)), **search_config))


def test_baselines_stay_sensible_with_many_rows_to_a_case(ward):
    hourly = ward.loc[ward.index[:500].repeat(8)].reset_index(names="stay")
    hourly["lactate"] += np.random.default_rng(0).normal(0, 1, len(hourly))
    analysis, config = analysed(hourly, ids=Ids("stay")), small_search()
    evaluator = prepare(analysis, config, divide(analysis, config))
    for name in (PLAIN, "Adversarial learning"):
        assert 0.2 < baseline(evaluator, name).figures[Objective.FLAGGED].value < 0.7
