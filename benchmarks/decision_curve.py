"""The decision curve at 1,000,000 rows, against dcurves.

dcurves holds pandas below 3, so it runs in an environment of its own, whose Python PEERS_PYTHON names.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.output import print_table, verdict
from engine.validation import validate

_ROWS = 1_000_000
_PEER = """
import json, sys, time, dcurves, numpy, pandas
given = numpy.load(sys.argv[1])
frame = pandas.DataFrame({"event": given["events"].astype(int), "risk": given["risks"]})
start = time.perf_counter()
curves = dcurves.dca(frame, "event", ["risk"], thresholds=given["thresholds"].tolist())
seconds = time.perf_counter() - start
print(json.dumps([seconds, *(curves[curves.model == name].net_benefit.tolist() for name in ("risk", "all"))]))
"""


def _compared(name: str, events: np.ndarray, risks: np.ndarray, python: str) -> dict[str, str]:
    # Not 0: there dcurves leaves a risk of exactly 0 unflagged, and we flag it as at any other threshold.
    thresholds = np.arange(1, 100) / 100
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "rows.npz"), events=events, risks=risks, thresholds=thresholds)
        peer, *theirs = json.loads(subprocess.check_output([python, "-c", _PEER, str(path)]))
    start = time.perf_counter()
    curve = validate(events, risks).decision_curve(thresholds)
    ours = time.perf_counter() - start
    gap = np.abs(curve[["net_benefit", "treat_all"]].to_numpy().T - theirs).max()
    return {
        "Risks": name,
        "Ours, sorting included": f"{1000 * ours:.0f} ms",
        "dcurves": f"{1000 * peer:,.0f} ms",
        "Ratio (target ≥ 10)": f"{peer / ours:,.0f}, {verdict(peer / ours >= 10)}",
        "Largest difference (target ≤ 1e-9)": f"{gap:.0e}, {verdict(gap <= 1e-9)}",
    }


def main() -> None:
    if not (python := os.environ.get("PEERS_PYTHON")):
        raise SystemExit("Set PEERS_PYTHON to the Python of an environment that has dcurves.")
    rng = np.random.default_rng(0)
    risks = rng.beta(1, 6, _ROWS)
    events = rng.random(_ROWS) < risks
    forms = {"All different": risks, "Rounded to 1%, so tied at each threshold": risks.round(2)}
    print_table("The decision curve", [_compared(name, events, each, python) for name, each in forms.items()])
