"""Reading a large CSV, against pandas.read_csv on the clean file."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.output import print_table, verdict
from engine.tables import read_table


def _synthetic(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": rng.integers(18, 95, rows),
            "score": rng.random(rows).round(6),
            "cost": rng.lognormal(6, 1, rows).round(2),
            "albumin": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(3.5, 0.5, rows).round(1)),
            "ward": rng.choice(["North", "South", "East", "West"], rows),
            "admitted": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
            "died": rng.choice(["yes", "no"], rows),
        }
    )


def main() -> None:
    rows, ours = [], {}
    with tempfile.TemporaryDirectory() as folder:
        clean, messy = Path(folder, "clean.csv"), Path(folder, "messy.csv")
        for count in (100_000, 1_000_000):
            frame = _synthetic(count)
            frame.to_csv(clean, index=False)
            messy.write_text("Admissions\n\n" + frame.to_csv(index=False, sep=";", decimal=","), encoding="utf-8")
            peer, ours[count], untidy = (
                min(timeit.repeat(partial(read, path), number=1, repeat=3))
                for read, path in ((pd.read_csv, clean), (read_table, clean), (read_table, messy))
            )
            ratio = ours[count] / peer
            rows.append(
                {
                    "Rows": f"{count:,}",
                    "`pandas.read_csv`": f"{peer:.2f} s",
                    "`read_table`": f"{ours[count]:.2f} s",
                    "Ratio (target ≤ 5)": f"{ratio:.1f}, {verdict(ratio <= 5)}",
                    "With a title, `;` and decimal commas": f"{untidy:.2f} s",
                }
            )
    print_table("Reading a CSV", rows)
    growth = ours[1_000_000] / ours[100_000]
    print(
        f"\nTen times the rows take {growth:.1f} times as long (linear, taken as at most 12: {verdict(growth <= 12)})."
    )
