"""The search for remedies, by NSGA-II or III. Models go through joblib, so the caller chooses where they run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from engine.analyses.search._candidates import BASELINES, GENE_COUNTS, baseline, evaluate, tested
from engine.analyses.search._evaluation import check_searchable, divide, prepare
from engine.analyses.search._pareto import (
    USELESS,
    Candidate,
    Front,
    Objective,
    SearchConfig,
    SearchResult,
    guards,
    search_losses,
)
from engine.analyses.search._score_in_use import on_the_score_in_use
from engine.analyses.thresholds import Analysis, CostSettings, Fitted, Learner, highest
from engine.wording import unused_name

T = TypeVar("T")
_BEFORE_THE_TEST = 0.9  # of the work


def run_search(
    analysis: Analysis, search_config: SearchConfig, report: Callable[[float, SearchResult], object] = lambda *_: None
) -> SearchResult:
    """Run the baselines and the evolutionary search.

    `report` gets the share that is done, and what has been found so far.
    """
    check_searchable(analysis, search_config)
    division = divide(analysis, search_config)
    parts = {
        "train": division.train if search_config.features else None,
        "search": division.validation,
        "test": division.test,
    }
    cases = {use: len(rows.cases()[0]) for use, rows in parts.items() if rows}
    kept, idle = on_the_score_in_use(analysis, search_config, division) if search_config.is_on_costs else ([], 0.0)
    search = SearchResult(division.groups, division.too_small, cases, [], [], idle_cost=idle)
    total = len(kept) + len(BASELINES) + search_config.population * search_config.generations

    def violations(candidate: Candidate) -> dict[str, float]:
        if search_config.is_on_costs:
            is_useless = not search_config.settings.limits and candidate.figures[Objective.COST].value >= idle
            return {USELESS: float(is_useless)}
        plain, prevalence = (
            (search.baselines or [candidate])[0],
            division.validation.events[division.validation.cases()[0]].mean(),
        )
        return guards(candidate.figures, plain.figures, prevalence, search_config.slack)

    def collect(found: Iterable[Candidate | None], among: list[Candidate]) -> None:
        for candidate in filter(None, found):
            broken = [*candidate.broken_guards, *(name for name, by in violations(candidate).items() if by > 0)]
            name = unused_name(candidate.name, [other.name for other in among])
            among.append(replace(candidate, name=name, broken_guards=broken))
            report(_BEFORE_THE_TEST * (len(search.baselines) + len(search.candidates)) / total, _outline(search))

    collect(kept, search.baselines)
    if not search_config.features:
        return replace(search, roles=division.roles)
    evaluator = prepare(analysis, search_config, division)
    collect(_in_parallel(partial(baseline, evaluator, name) for name in BASELINES), search.baselines)
    algorithm = _algorithm(search_config, guard_count=1 + len(violations(search.baselines[0])))
    for _ in range(search_config.generations):
        population, done = algorithm.ask(), len(search.candidates)
        collect(_in_parallel(partial(evaluate, evaluator, genes) for genes in population.get("X")), search.candidates)
        found = search.candidates[done:]
        broken = [[len(each.broken_guards), *violations(each).values()] for each in found]
        _tell(algorithm, population, search_losses(found, search_config), np.array(broken))

    # A remedy that reads the group may beat the rest, and yet be ruled out later.
    blind = Front(search, search_config, may_use_groups=False).members
    tasks = (partial(tested, evaluator, each) for each in blind if each in search.candidates)
    best = {each.name: each for each in _in_parallel(tasks)}
    candidates = [best.get(each.name, each) for each in _outline(search).candidates]
    return replace(search, candidates=candidates, roles=division.roles)


def _in_parallel(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    from joblib import Parallel, delayed  # slow to import, and pages import this module for its results

    return Parallel(return_as="generator", batch_size=1)(delayed(task)() for task in tasks)


def _outline(search: SearchResult) -> SearchResult:
    """Copy a search without the models, and without anything from the test rows."""
    baselines, candidates = (
        [replace(each, scorer=None, tested=None) for each in own] for own in (search.baselines, search.candidates)
    )
    return replace(search, baselines=baselines, candidates=candidates)


def _algorithm(search_config: SearchConfig, guard_count: int) -> Any:
    from pymoo.algorithms.moo.nsga2 import NSGA2  # pymoo is slow to import
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.sampling.lhs import LHS
    from pymoo.operators.selection.rnd import RandomSelection
    from pymoo.util.ref_dirs.energy import RieszEnergyReferenceDirectionFactory

    count, seed = len(search_config.objectives), search_config.random_state
    operators = {
        "pop_size": search_config.population,
        "sampling": LHS(),
        "crossover": SBX(prob=0.9, eta=15),
        "mutation": PM(eta=20),
    }
    if count > 3:
        directions = RieszEnergyReferenceDirectionFactory(count, search_config.population).do(
            random_state=np.random.default_rng(seed)
        )
        # pymoo's own tournament here breaks ties without the seed.
        algorithm = NSGA3(directions, selection=RandomSelection(), **operators)
    else:
        algorithm = NSGA2(**operators)
    problem = Problem(n_var=GENE_COUNTS[search_config.genes], n_obj=count, n_ieq_constr=guard_count, xl=0.0, xu=1.0)
    return algorithm.setup(problem, termination=("n_gen", search_config.generations), seed=seed)


def _tell(algorithm: Any, population: Any, objectives: np.ndarray, violations: np.ndarray) -> None:
    from pymoo.problems.static import StaticProblem

    algorithm.evaluator.eval(StaticProblem(algorithm.problem, F=objectives, G=violations), population)
    algorithm.tell(infills=population)


def as_analysis(
    searched: Analysis, search_config: SearchConfig, search: SearchResult, candidate: Candidate
) -> tuple[Analysis, CostSettings]:
    """Turn a candidate into an analysis of its own.

    It keeps the search's rows in their roles, and its threshold is set by hand, so no cost moves it.
    """
    assert candidate.scorer
    assert search.roles is not None
    scorer, rows = replace(candidate.scorer, name=candidate.name), searched.rows
    case_of_row = rows.cases()[1]
    raw = highest(scorer.raw(searched.table.frame[scorer.columns].iloc[rows.positions]), case_of_row)[case_of_row]
    risks = scorer.scores(raw, scorer.risks(raw))
    learners = (Learner("network", found_as=scorer.name),)
    config = replace(
        searched.config, columns=(), learners=learners, features=search_config.features, calibration="auto"
    )
    analysis = Analysis(config, searched.table, rows, search.roles, {scorer.name: Fitted(scorer, risks, risks)})
    return analysis, replace(search_config.settings, score=None, threshold=candidate.threshold)
