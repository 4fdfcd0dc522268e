"""The validation's measures against statsmodels, lifelines, scikit-survival and dcurves; its speed; and the report's.

The peers run in an environment of their own, whose Python PEERS_PYTHON names.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import cohort
from benchmarks.output import print_table, verdict
from engine.study import create_study
from engine.validation import validate

_THRESHOLDS = np.arange(1, 100) / 100
_MEASURES = """
import json, sys, lifelines, numpy as np, pandas as pd, statsmodels.api as sm
from scipy.special import logit
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv
cases, rivals = (pd.read_csv(path) for path in sys.argv[1:])
logits, family = logit(cases["risk"]), sm.families.Binomial()
line = sm.GLM(cases["truth"], sm.add_constant(logits), family).fit(cov_type="HC0")
level = sm.GLM(cases["truth"], np.ones(len(cases)), family, offset=logits).fit(cov_type="HC0")
weighted = sm.GLM(cases["truth"], sm.add_constant(logits), family, var_weights=cases["weight"]).fit()
survival = Surv.from_arrays(cases["status"] == 1, cases["time"])
curve = lifelines.KaplanMeierFitter().fit(cases["time"], cases["status"] == 1)
incidence = lifelines.AalenJohansenFitter(calculate_variance=False).fit(rivals["time"], rivals["status"], 1)
print(json.dumps([
    line.params.iloc[1], line.conf_int().iloc[1, 0], level.params.iloc[0], level.conf_int().iloc[0, 1],
    weighted.params.iloc[1], 1 - curve.predict(1), incidence.predict(1),
    cumulative_dynamic_auc(survival, survival, cases["risk"], [1])[0][0],
    brier_score(survival, survival, 1 - cases[["risk"]].to_numpy(), [1])[1][0],
]))
"""
_DCURVES = """
import json, sys, time, dcurves, pandas
cases = pandas.read_csv(sys.argv[1])
start = time.perf_counter()
curves = dcurves.dca(cases, "status", ["risk"], [n / 100 for n in range(1, 100)], time=1, time_to_outcome_col="time")
print(json.dumps([time.perf_counter() - start, curves[curves.model == "risk"].net_benefit.tolist()]))
"""
_FULL = """
import json, resource, sys, time, numpy as np
from benchmarks.cohorts import cohort
from engine.validation import validate
cases = cohort(int(sys.argv[1]), np.random.default_rng(0), censoring="by score")
timing = {"time": cases["time"], "horizon": 1} if sys.argv[2] == "censored" else {}
start = time.perf_counter()
found = validate(cases["status" if timing else "truth"], cases["risk"], **timing)
found.metrics, found.calibration_curve, found.ici, found.decision_curve(), found.sample_size
found.threshold_table([0.1, 0.2, 0.3, 0.4, 0.5])
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))
"""


def _peer(script: str, *tables: pd.DataFrame) -> list:
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"{number}.csv")) for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.astype({"truth": int}).to_csv(path, index=False)
        return json.loads(subprocess.check_output([os.environ["PEERS_PYTHON"], "-W", "ignore", "-c", script, *paths]))


def _agreement() -> None:
    rng = np.random.default_rng(0)
    cases, rivals = cohort(5000, rng).assign(weight=rng.uniform(1, 9, 5000)), cohort(5000, rng, competing=True)
    plain, weighted = (
        validate(cases["truth"], cases["risk"], sample_weight=weights) for weights in (None, cases["weight"])
    )
    timed, competing = (
        validate(each["status"], each["risk"], time=each["time"], horizon=1) for each in (cases, rivals)
    )
    ours = {
        ("Calibration slope", "statsmodels"): plain["calibration_slope"].value,
        ("Its lower limit", "statsmodels, HC0"): plain["calibration_slope"].low,
        ("Calibration intercept", "statsmodels"): plain["calibration_intercept"].value,
        ("Its upper limit", "statsmodels, HC0"): plain["calibration_intercept"].high,
        ("Weighted slope", "statsmodels"): weighted["calibration_slope"].value,
        ("Kaplan–Meier risk", "lifelines"): timed["observed"].value,
        ("Aalen–Johansen risk", "lifelines"): competing["observed"].value,
        ("AUC by the horizon", "scikit-survival"): timed["auc"].value,
        ("Brier score by the horizon", "scikit-survival"): timed["brier"].value,
    }
    gaps = abs(np.array(list(ours.values())) - _peer(_MEASURES, cases, rivals))
    rows = [
        {"Measure": measure, "Peer": peer, "Difference (target ≤ 1e-4)": f"{gap:.0e}, {verdict(gap <= 1e-4)}"}
        for (measure, peer), gap in zip(ours, gaps, strict=True)
    ]
    print_table("Agreement on 5,000 cases", rows)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _full(rows: int, kind: str, limit: float) -> dict[str, str]:
    seconds, megabytes = json.loads(subprocess.check_output([sys.executable, "-c", _FULL, str(rows), kind]))
    figure, target = f"{seconds:.2f} s, {megabytes:,.0f} MB", f"under {limit:g} s and 1 GB"
    return _row(f"A full validation, {rows:,} {kind} cases", figure, target, seconds < limit and megabytes < 1024)


def _row(work: str, figure: str, target: str, is_met: bool) -> dict[str, str]:
    return {"Work": work, "Measured": figure, "Target": f"{target}, {verdict(is_met)}"}


def _decision_curve() -> dict[str, str]:
    cases = cohort(100_000, np.random.default_rng(0))
    peer, theirs = _peer(_DCURVES, cases)

    def curve() -> pd.DataFrame:
        return validate(cases["status"], cases["risk"], time=cases["time"], horizon=1).decision_curve(_THRESHOLDS)

    ours, gap = _seconds(curve), np.nanmax(abs(curve()["net_benefit"] - np.array(theirs, float))[:0.8])
    figure = f"{peer / ours:,.0f} times dcurves ({1000 * ours:.0f} ms); within {gap:.4f} of it up to a threshold of 80%"
    return _row("A survival decision curve, 100,000 cases", figure, "at least 20 times", peer / ours >= 20)


def _reports() -> list[dict[str, str]]:
    rng, rows = np.random.default_rng(0), []
    cases = cohort(20_000, rng).assign(age=rng.integers(18, 95, 20_000), site=rng.choice(list("ABCDEFGH"), 20_000))
    with tempfile.TemporaryDirectory() as folder:
        storage = f"sqlite:///{folder}/studies.db"
        study = create_study("Paper", storage=storage)
        analysis = study.add_analysis(
            "cases", cases, outcome="status", time="time", horizon=1, scores=["risk", "rival"]
        )
        analysis.subgroups(["group", "age", "site"])
        study.adopt(analysis.save_policy("Policy", who="Analyst").name, who="Committee", why="It is synthetic.")
        for path in (Path(folder, "paper.docx"), Path(folder, "paper.html")):
            command = [
                sys.executable,
                "-m",
                "engine.cli",
                "report",
                "Paper",
                "--storage",
                storage,
                "--output",
                str(path),
            ]
            seconds = _seconds(lambda: subprocess.check_output(command))  # noqa: B023
            size = path.stat().st_size / 1e6
            work = f"The report as {path.suffix}, from the command, on 20,000 censored cases"
            rows.append(_row(work, f"{seconds:.1f} s, {size:.2f} MB", "under 10 s and 1 MB", seconds < 10 and size < 1))
    return rows


def main() -> None:
    if not os.environ.get("PEERS_PYTHON"):
        raise SystemExit("Set PEERS_PYTHON to a Python that has statsmodels, lifelines, scikit-survival and dcurves.")
    _agreement()
    full = [
        _full(rows, kind, limit) for rows, limit in ((100_000, 1), (1_000_000, 10)) for kind in ("plain", "censored")
    ]
    print_table("Speed", [*full, _decision_curve(), *_reports()])
