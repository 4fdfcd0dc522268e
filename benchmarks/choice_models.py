"""Simulated choice studies: the intervals, the segments, the quality flags, and the time against xlogit."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import choice_studies as studies
from benchmarks.choice_studies import ATTRIBUTES, Study, Tastes
from benchmarks.output import print_table, verdict
from benchmarks.peer_logit import fit_xlogit
from engine.errors import InputError

_FIRST_SEED = 10_000  # the method was settled on seeds below this
_ONE_SIDERS = 20
_KINDS: dict[str, tuple[Tastes, int, int, int]] = {  # with the people, the answers and the studies
    "Normal": (studies.normal(0.6), 200, 12, 60),
    "Normal, a small room": (studies.normal(0.6), 30, 10, 60),
    "Normal, many people": (studies.normal(0.6), 1_000, 12, 20),
    "Widely normal, few answers": (studies.normal(1.2), 200, 6, 40),
    "All alike": (studies.normal(0), 200, 12, 40),
    "Evenly along a line": (studies.along_a_line, 200, 12, 40),
    "Log-normal": (studies.log_normal, 200, 12, 40),
    "More or less sure": (studies.more_or_less_sure, 200, 12, 40),
    "Three segments": (studies.three_segments, 200, 12, 60),
}


def _covered(table: pd.DataFrame, truth: np.ndarray) -> float:
    return float(((table["low"] <= truth) & (truth <= table["high"])).mean())


def _one_study(seed: int, tastes: Tastes, people: int, answers: int) -> dict[str, float]:
    study = Study.of(seed, tastes, people, answers)
    model, found = study.model(), {"trade-offs": np.nan}
    with suppress(InputError):
        table = model.trade_offs("cost")
        found["trade-offs"] = _covered(table, pd.Series(study.slopes)[table.index].to_numpy() / study.slopes["cost"])
    ranges = pd.Series(study.part_worths).groupby(model.part_worths["attribute"]).agg(np.ptp)
    return found | {
        "part-worths": _covered(model.scaled_part_worths, 100 * study.part_worths / ranges.sum()),
        "log odds": _covered(model.part_worths, study.part_worths),
        "importance": _covered(model.importance, (ranges / ranges.sum())[model.importance.index].to_numpy()),
        "segments": len(model.segments),
        "flagged": model.quality["flagged"].mean(),
    }


def _with_one_siders(seed: int) -> dict[str, float]:
    model = Study.of(seed, studies.three_segments, one_siders=_ONE_SIDERS).model()
    flagged = model.quality["flagged"].to_numpy()
    return {
        "caught": flagged[:_ONE_SIDERS].mean(),
        "careful": flagged[_ONE_SIDERS:].mean(),
        "three": len(model.segments) == 3,
    }


def _row(name: str, tastes: Tastes, people: int, answers: int, count: int) -> dict[str, str]:
    runs = pd.DataFrame(
        Parallel(-1)(delayed(_one_study)(_FIRST_SEED + run, tastes, people, answers) for run in range(count))
    )
    is_planted = tastes is studies.three_segments
    right = (runs["segments"] == (3 if is_planted else 1)).mean()
    covered = {
        f"{part.capitalize()} covered": f"{runs[part].mean():.0%}"
        + ("" if round(runs[part].mean(), 2) >= 0.9 else f", {verdict(False)}")
        for part in ("part-worths", "log odds", "trade-offs", "importance")
    }
    return (
        {"Tastes": name, "People × answers": f"{people:,} × {answers}", "Studies": str(count)}
        | covered
        | {
            "Right number of segments": f"{right:.0%}, {verdict(right >= (0.8 if is_planted else 0.95))}",
            "Careful people flagged": f"{runs['flagged'].mean():.1%}, {verdict(runs['flagged'].mean() <= 0.05)}",
        }
    )


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _speed() -> None:
    study = Study.of(_FIRST_SEED, studies.normal(0.6), 1_000)
    features = study.rows[ATTRIBUTES].assign(route=study.rows["route"] == "injection").astype(float)
    start, model = time.perf_counter(), study.model()
    _ = model.part_worths, model.importance, model.trade_offs("cost"), model.quality
    ours = time.perf_counter() - start
    segments, peer = (
        _seconds(lambda: model.segments),
        _seconds(lambda: fit_xlogit(study.rows, features / features.std())),
    )
    print(
        f"\n1,000 people with 12 answers each take {ours:.1f} s for the fit, its intervals and the flags (target under "
        f"3 s: {verdict(ours < 3)}). xlogit takes {peer:.0f} s, a ratio of {peer / ours:.0f} (target ≥ 10: "
        f"{verdict(peer >= 10 * ours)}). Looking for segments takes {segments:.1f} s more."
    )


def main() -> None:
    print_table("95% intervals, segments and flags", [_row(name, *kind) for name, kind in _KINDS.items()])
    caught, careful, three = pd.DataFrame(
        Parallel(-1)(delayed(_with_one_siders)(_FIRST_SEED + run) for run in range(30))
    ).mean()
    print(
        f"\nIn 30 studies of three segments with {_ONE_SIDERS} one-siders among 200, {caught:.0%} of those are flagged "
        f"(target ≥ 90%: {verdict(caught >= 0.9)}) and {careful:.1%} of the others. Three segments are found "
        f"in {three:.0%}."
    )
    _speed()
