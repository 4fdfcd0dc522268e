"""RECAST's closed form against POT's barycentre solver, and a whole audit with a population of 100,000."""

import resource
import time
import timeit
from dataclasses import replace

import numpy as np
import ot

from benchmarks.output import print_table, verdict
from benchmarks.public_tables import ADULT, COMPAS, GERMAN, HOUSING
from benchmarks.rebuild import hidden_model
from engine.analyses.outside import (
    AuditConfig,
    AuditFile,
    BlackBoxAudit,
    LogColumns,
    ScoredSurrogate,
    compile_audit_data,
    drivers,
    map_of,
)
from engine.fairness import Grouping, Recourse
from engine.fairness._recast import Evidence, prototypes
from engine.simulators import Conditions, simulate

_SUPPORT = 50  # points, as in the publication


def _objective(atoms: np.ndarray, masses: np.ndarray, clouds: list[np.ndarray], share: float) -> float:
    costs = [ot.emd2(masses, ot.unif(len(cloud)), ot.dist(atoms, cloud)) for cloud in clouds]
    return float(np.dot([1 - share, share], costs))


def _against_the_solver(name: str, size: int) -> dict[str, str]:
    audit_data = simulate(hidden_model(name, "network"), Conditions(size=size)).audit_data()
    evidence: Evidence = ScoredSurrogate.of(audit_data, list(audit_data.columns.features)).ensemble.evidence
    ours = float(np.median(timeit.repeat(lambda: prototypes(evidence), number=1, repeat=5)))
    peer, objectives = 0.0, np.zeros(2)
    for accepted, share in enumerate(prototypes(evidence).shares):
        clouds = [evidence.cases[evidence.accepted == accepted], evidence.counterfactuals]
        masses, start = [ot.unif(len(cloud)) for cloud in clouds], time.perf_counter()
        solved = ot.lp.free_support_barycenter(
            clouds, masses, clouds[0][:_SUPPORT], weights=np.array([1 - share, share])
        )
        peer += time.perf_counter() - start
        plan = ot.emd(*masses, ot.dist(*clouds))
        sources, targets = np.nonzero(plan)
        atoms = (1 - share) * clouds[0][sources] + share * clouds[1][targets]
        np.testing.assert_allclose(plan[sources, targets] @ atoms, prototypes(evidence).means[accepted], atol=1e-9)
        objectives += (
            _objective(atoms, plan[sources, targets], clouds, share),
            _objective(solved, ot.unif(len(solved)), clouds, share),
        )
    exact, found = objectives
    return {
        "Table": name,
        "Objective, ours and POT's": f"{exact:.2f}, {found:.2f}, {verdict(exact <= found)}",
        "Ours": f"{1000 * ours:.1f} ms",
        "POT": f"{1000 * peer:.0f} ms",
        "Ratio (target ≥ 10)": f"{peer / ours:.1f}, {verdict(peer / ours >= 10)}",
    }


def _audit_seconds(columns: LogColumns, log: AuditFile, advice: AuditFile | None, population: AuditFile) -> float:
    """Everything that the page's tabs show."""
    start, audit_data = time.perf_counter(), compile_audit_data(columns, log, advice, population)
    surrogate = ScoredSurrogate.of(audit_data, list(columns.features))
    audit = BlackBoxAudit.of(audit_data, AuditConfig(Grouping((ADULT.group,))), surrogate)
    group = audit.others[0]
    _ = (
        audit.gap(group),
        audit.shifted,
        audit.parity(group),
        audit.odds(group, good=True),
        audit.odds(group, good=False),
    )
    Recourse.of(
        audit_data.log.features, audit_data.counterfactuals, (audit_data.population or audit_data.log).features, []
    )
    map_of(audit)
    drivers(audit)
    return time.perf_counter() - start


def main() -> None:
    for size in (100, 400):
        rows = [_against_the_solver(each.name, size) for each in (ADULT, COMPAS, HOUSING, GERMAN)]
        print_table(f"The closed form, at {size} rows", rows)
    simulation = simulate(hidden_model(ADULT.name, "network"), Conditions(size=400))
    log, advice, population = simulation.files
    many = population.table.frame.sample(100_000, replace=True, random_state=0, ignore_index=True)
    files = log, advice, AuditFile("population", replace(population.table, frame=many))
    seconds = float(np.median([_audit_seconds(simulation.columns, *files) for _ in range(3)]))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"\nA whole audit: {seconds:.1f} s (target < 3 s: {verdict(seconds < 3)}); this process's peak memory is "
        f"{megabytes:.0f} MB (target < 1 GB: {verdict(megabytes < 1024)})."
    )
