"""The search itself. Candidates go through joblib, so the caller chooses where they run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from engine.policies._analysis import Analysis
from engine.policies._search._baselines import BASELINES, baseline
from engine.policies._search._bench import Bench
from engine.policies._search._candidates import GENE_COUNTS, evaluate, tested
from engine.policies._search._front import front, guards, losses
from engine.policies._search._preparing import prepare
from engine.policies._search._results import Candidate, Search, Wishes

_BEFORE_THE_TEST = 0.9  # of the work


def run_search(
    analysis: Analysis, wishes: Wishes, report: Callable[[float, Search], object] = lambda *_: None
) -> Search:
    """`report` gets the share that is done, and what has been found so far."""
    bench, roles, too_small = prepare(analysis, wishes)
    parts = {"train": bench.train, "search": bench.validation.part} | ({"test": bench.test.part} if bench.test else {})
    search = Search(bench.groups, too_small, {use: len(part.events) for use, part in parts.items()}, [], [])
    total = len(BASELINES) + wishes.population * wishes.generations

    def collect(found: Iterable[Candidate], among: list[Candidate]) -> None:
        for candidate in found:
            broken = _violations(bench, candidate, (search.baselines or [candidate])[0])
            among.append(replace(candidate, broken_guards=[name for name, by in broken.items() if by > 0]))
            report(_BEFORE_THE_TEST * (len(search.baselines) + len(search.candidates)) / total, _outline(search))

    collect(_in_parallel(delayed(baseline)(bench, name) for name in BASELINES), search.baselines)
    algorithm = _algorithm(wishes, guard_count=len(_violations(bench, *search.baselines[:1] * 2)))
    for _ in range(wishes.generations):
        population, done = algorithm.ask(), len(search.candidates)
        tasks = (delayed(evaluate)(bench, number, genes) for number, genes in enumerate(population.get("X"), done + 1))
        collect(_in_parallel(tasks), search.candidates)
        _tell(algorithm, population, search.candidates[done:], bench, search.baselines[0])

    best = {
        each.name: each
        for each in _in_parallel(delayed(tested)(bench, own) for own in front(search.candidates, wishes.objectives))
    }
    return replace(search, candidates=[best.get(each.name, each) for each in _outline(search).candidates], roles=roles)


def _in_parallel(tasks: Iterable[Any]) -> Iterator[Candidate]:
    return Parallel(return_as="generator", batch_size=1)(tasks)


def _outline(search: Search) -> Search:
    """Without the models, and without anything from the test rows."""
    baselines, candidates = (
        [replace(each, scorer=None, tested=None) for each in own] for own in (search.baselines, search.candidates)
    )
    return replace(search, baselines=baselines, candidates=candidates)


def _violations(bench: Bench, candidate: Candidate, plain: Candidate) -> dict[str, float]:
    return guards(candidate.figures, plain.figures, bench.validation.part.events.mean(), bench.wishes.slack)


def _algorithm(wishes: Wishes, guard_count: int) -> Any:
    from pymoo.algorithms.moo.nsga2 import NSGA2  # pymoo is slow to import
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.sampling.lhs import LHS
    from pymoo.operators.selection.rnd import RandomSelection
    from pymoo.util.ref_dirs.energy import RieszEnergyReferenceDirectionFactory

    count, seed = len(wishes.objectives), wishes.random_state
    operators = {
        "pop_size": wishes.population,
        "sampling": LHS(),
        "crossover": SBX(prob=0.9, eta=15),
        "mutation": PM(eta=20),
    }
    if count > 3:
        directions = RieszEnergyReferenceDirectionFactory(count, wishes.population).do(
            random_state=np.random.default_rng(seed)
        )
        # pymoo's own tournament here breaks ties without the seed.
        algorithm = NSGA3(directions, selection=RandomSelection(), **operators)
    else:
        algorithm = NSGA2(**operators)
    problem = Problem(n_var=GENE_COUNTS[wishes.genes], n_obj=count, n_ieq_constr=guard_count, xl=0.0, xu=1.0)
    return algorithm.setup(problem, termination=("n_gen", wishes.generations), seed=seed)


def _tell(algorithm: Any, population: Any, found: list[Candidate], bench: Bench, plain: Candidate) -> None:
    from pymoo.problems.static import StaticProblem

    objectives = np.nan_to_num(losses(found, bench.wishes.objectives), nan=1)
    violations = np.array([list(_violations(bench, each, plain).values()) for each in found])
    algorithm.evaluator.eval(StaticProblem(algorithm.problem, F=objectives, G=violations), population)
    algorithm.tell(infills=population)
