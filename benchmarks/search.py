"""The search beside its baselines, on the test rows of public tables. The group is never a feature."""

import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import joblib
import numpy as np

from benchmarks.output import mean_and_error, print_table, verdict
from benchmarks.public_tables import COMPAS, GERMAN, MATHEMATICS, PORTUGUESE, PublicTable
from engine.analyses.search import (
    USUAL_OBJECTIVES,
    Candidate,
    Objective,
    SearchConfig,
    SearchResult,
    pareto_front,
    pick,
    run_search,
)
from engine.analyses.thresholds import Analysis, AnalysisConfig, CostSettings, Outcome, ScoreColumn, analyse
from engine.fairness import Grouping
from engine.study import Searching, create_study
from engine.tables import Table

_SPLITS = 10
_WIDE_SLACK = 0.15
_TARGETS = ((0.06, 0.57), (0.10, 0.60))  # a parity gap, and a balanced accuracy
_GAP_PER_ACCURACY = 2  # about the front's slope


def _set_up(source: PublicTable, split: int, slack: float = SearchConfig.slack) -> tuple[Analysis, SearchConfig]:
    frame = source.load()
    features = tuple(name for name in frame if name not in (source.group, "event"))
    table = Table(frame.assign(unused=0), dict.fromkeys([*frame, "unused"], "number"), {})
    config = AnalysisConfig(Outcome("event", ("1",), ("0",)), (ScoreColumn("unused"),), random_state=split)
    return analyse(table, config), SearchConfig(
        Grouping((source.group,)), features, CostSettings(), slack=slack, random_state=split
    )


def _searches(source: PublicTable, slack: float = SearchConfig.slack) -> list[SearchResult]:
    with joblib.parallel_config(n_jobs=-1):
        return [run_search(*_set_up(source, split, slack)) for split in range(_SPLITS)]


def _tested(candidates: Sequence[Candidate], measure: str) -> list[float]:
    return [each.tested[measure].value for each in candidates if each.tested]


def _baselines(searches: list[SearchResult]) -> dict[str, Sequence[Candidate]]:
    return {own[0].name: own for own in zip(*(search.baselines for search in searches), strict=True)}


def _beside_the_baselines(source: PublicTable) -> None:
    searches = _searches(source)
    fronts = [own for search in searches if (own := pareto_front(search.candidates, USUAL_OBJECTIVES))]
    picks = [pick(own, dict.fromkeys(USUAL_OBJECTIVES, 1)) for own in fronts]
    rows = [
        {"Model": name}
        | {
            measure: mean_and_error(_tested(own, measure), 3)
            for measure in (Objective.AUC, Objective.F1, Objective.PARITY, Objective.ODDS, Objective.GESD)
        }
        for name, own in ({f"The search's pick ({len(picks)} splits)": picks} | _baselines(searches)).items()
    ]
    print_table(source.name, rows)


def _nearest(search: SearchResult, gap: float, accuracy: float) -> Candidate:
    """The member of the front that clears both limits by most, on the search's own rows."""
    return max(
        pareto_front(search.candidates, USUAL_OBJECTIVES),
        key=lambda each: min(
            gap - each.figures[Objective.PARITY].value,
            _GAP_PER_ACCURACY * (each.figures[Objective.ACCURACY].value - accuracy),
        ),
    )


def _reach_on_compas() -> None:
    searches = _searches(COMPAS, _WIDE_SLACK)
    baselines = _baselines(searches)

    def means(own: Sequence[Candidate]) -> np.ndarray:
        return np.mean([_tested(own, Objective.PARITY), _tested(own, Objective.ACCURACY)], axis=1)

    def row(name: str, own: Sequence[Candidate], result: str = "") -> dict[str, str]:
        return {
            "Model": name,
            **{each: mean_and_error(_tested(own, each), 3) for each in (Objective.PARITY, Objective.ACCURACY)},
            "Target": result,
        }

    rows, rivals = [], [means(own) for name, own in baselines.items() if name.startswith(("Reductions", "Reweighing"))]
    for gap, accuracy in _TARGETS:
        our_gap, our_accuracy = means(own := [_nearest(search, gap, accuracy) for search in searches])
        is_beaten = any(theirs[0] <= our_gap and theirs[1] >= our_accuracy for theirs in rivals)
        result = f"{verdict(our_gap <= gap and our_accuracy >= accuracy)}; not beaten on both: {verdict(not is_beaten)}"
        rows.append(row(f"The front, aiming at ≤ {gap:.2f} and ≥ {accuracy:.2f}", own, result))
    print_table("How far the front reaches on COMPAS", rows + [row(*each) for each in baselines.items()])


def _seconds(source: PublicTable) -> dict[str, str]:
    """As the app runs it: in a new worker, with the baselines and the test figures."""
    analysis, search_config = _set_up(source, 0)
    contents = create_study(source.name).store
    listing = contents.analyses.add(analysis, contents.add_table(source.file, analysis.table), CostSettings())
    start, job = time.perf_counter(), contents.jobs.start(Searching(listing.id, search_config))
    while (now := contents.jobs.get(job.id)) and now.state == "running":
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    is_met = seconds < 30 and now is not None and now.state == "done"
    return {
        "Table": source.name,
        "60 candidates (target < 30 s)": f"{seconds:.0f} s, {verdict(is_met)}",
    }


def main() -> None:
    sources = GERMAN, COMPAS, MATHEMATICS, PORTUGUESE
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        print_table("The time for a search", [_seconds(source) for source in sources])
    _reach_on_compas()
    for source in sources:
        _beside_the_baselines(source)
