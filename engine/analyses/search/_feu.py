"""The FEU search by NSGA-II or NSGA-III. Candidates go through joblib, so the caller chooses where they run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from engine.analyses.search._candidates import BASELINES, GENE_COUNTS, baseline, evaluate, tested
from engine.analyses.search._evaluation import Evaluator, check_searchable, prepare
from engine.analyses.search._pareto import Candidate, SearchConfig, SearchResult, guards, losses, pareto_front
from engine.analyses.thresholds import Analysis, CostSettings, Fitted, Learner, highest

_BEFORE_THE_TEST = 0.9  # of the work


def run_search(
    analysis: Analysis, search_config: SearchConfig, report: Callable[[float, SearchResult], object] = lambda *_: None
) -> SearchResult:
    """Run the baselines and the evolutionary search.

    `report` gets the share that is done, and what has been found so far.
    """
    check_searchable(analysis)
    evaluator, roles, too_small = prepare(analysis, search_config)
    parts = {"train": evaluator.train, "search": evaluator.validation.part} | (
        {"test": evaluator.test.part} if evaluator.test else {}
    )
    search = SearchResult(evaluator.groups, too_small, {use: len(part.events) for use, part in parts.items()}, [], [])
    total = len(BASELINES) + search_config.population * search_config.generations

    def collect(found: Iterable[Candidate], among: list[Candidate]) -> None:
        for candidate in found:
            broken = _violations(evaluator, candidate, (search.baselines or [candidate])[0])
            among.append(replace(candidate, broken_guards=[name for name, by in broken.items() if by > 0]))
            report(_BEFORE_THE_TEST * (len(search.baselines) + len(search.candidates)) / total, _outline(search))

    collect(_in_parallel(partial(baseline, evaluator, name) for name in BASELINES), search.baselines)
    algorithm = _algorithm(search_config, guard_count=len(_violations(evaluator, *search.baselines[:1] * 2)))
    for _ in range(search_config.generations):
        population, done = algorithm.ask(), len(search.candidates)
        tasks = (
            partial(evaluate, evaluator, number, genes) for number, genes in enumerate(population.get("X"), done + 1)
        )
        collect(_in_parallel(tasks), search.candidates)
        _tell(algorithm, population, search.candidates[done:], evaluator, search.baselines[0])

    best = {
        each.name: each
        for each in _in_parallel(
            partial(tested, evaluator, own) for own in pareto_front(search.candidates, search_config.objectives)
        )
    }
    return replace(search, candidates=[best.get(each.name, each) for each in _outline(search).candidates], roles=roles)


def _in_parallel(tasks: Iterable[Callable[[], Candidate]]) -> Iterator[Candidate]:
    from joblib import Parallel, delayed  # slow to import, and pages import this module for its results

    return Parallel(return_as="generator", batch_size=1)(delayed(task)() for task in tasks)


def _outline(search: SearchResult) -> SearchResult:
    """Copy a search without the models, and without anything from the test rows."""
    baselines, candidates = (
        [replace(each, scorer=None, tested=None) for each in own] for own in (search.baselines, search.candidates)
    )
    return replace(search, baselines=baselines, candidates=candidates)


def _violations(evaluator: Evaluator, candidate: Candidate, plain: Candidate) -> dict[str, float]:
    return guards(
        candidate.figures, plain.figures, evaluator.validation.part.events.mean(), evaluator.search_config.slack
    )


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


def _tell(algorithm: Any, population: Any, found: list[Candidate], evaluator: Evaluator, plain: Candidate) -> None:
    from pymoo.problems.static import StaticProblem

    objectives = np.nan_to_num(losses(found, evaluator.search_config.objectives), nan=1)
    violations = np.array([list(_violations(evaluator, each, plain).values()) for each in found])
    algorithm.evaluator.eval(StaticProblem(algorithm.problem, F=objectives, G=violations), population)
    algorithm.tell(infills=population)


def found_name(candidate: Candidate) -> str:
    return f"{candidate.name} of a search"


def as_analysis(
    searched: Analysis, search_config: SearchConfig, search: SearchResult, candidate: Candidate
) -> tuple[Analysis, CostSettings]:
    """Turn a candidate into an analysis of its own.

    It keeps the search's rows in their roles, and its threshold is set by hand, so no cost moves it.
    """
    assert candidate.scorer
    assert search.roles is not None
    scorer, rows = replace(candidate.scorer, name=found_name(candidate)), searched.rows
    case_of_row = rows.cases()[1]
    raw = highest(scorer.raw(searched.table.frame[scorer.columns].iloc[rows.positions]), case_of_row)[case_of_row]
    risks = scorer.scores(raw, scorer.risks(raw))
    learners = (Learner("network", found_as=scorer.name),)
    config = replace(
        searched.config, columns=(), learners=learners, features=search_config.features, calibration="auto"
    )
    analysis = Analysis(config, searched.table, rows, search.roles, {scorer.name: Fitted(scorer, risks, risks)})
    return analysis, replace(search_config.settings, threshold=candidate.threshold)
