"""Public tables that the benchmarks use. They are not shipped: BENCHMARK_DATA names their folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engine.tables import read_table


@dataclass(frozen=True)
class PublicTable:
    name: str
    file: str
    group: str
    prepare: Callable[[pd.DataFrame], pd.DataFrame]  # to the features, the group and `event`

    def load(self) -> pd.DataFrame:
        if not (folder := os.environ.get("BENCHMARK_DATA")):
            raise SystemExit(f"Set BENCHMARK_DATA to a folder with {self.file}; see docs/benchmarks.md.")
        return self.prepare(read_table(Path(folder, self.file))).reset_index(drop=True)


def _compas(frame: pd.DataFrame) -> pd.DataFrame:
    kept = frame[(frame["propublica_filter"] == 1) & frame["race"].isin(["African-American", "Caucasian"])]
    counts = ["priors_count", "juv_fel_count", "juv_misd_count", "juv_other_count"]
    return kept[["age", *counts, "c_charge_degree", "sex", "race"]].assign(event=kept["two_year_recid"])


def _german(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns="personal_status_sex").rename(columns={"bad_credit": "event"})


def _students(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns=["G1", "G2", "G3"]).assign(event=(frame["G3"] < 10).astype(int))


def _adult(frame: pd.DataFrame) -> pd.DataFrame:
    features = frame.drop(columns=["income", "split", "fnlwgt", "education", "native_country"])
    return features.assign(event=(frame["income"] != ">50K").astype(int))


def _housing(frame: pd.DataFrame) -> pd.DataFrame:
    values, place = frame.pop("median_house_value"), frame.pop("ocean_proximity")
    return frame.assign(place=place.where(place == "INLAND", "COAST"), event=(values <= values.median()).astype(int))


ADULT = PublicTable("Adult", "adult.csv.gz", "sex", _adult)
HOUSING = PublicTable("California housing", "california_housing.csv", "place", _housing)
COMPAS = PublicTable("COMPAS", "compas_two_year.csv", "race", _compas)
GERMAN = PublicTable("German credit", "german_credit.csv", "sex", _german)
MATHEMATICS = PublicTable("Students, mathematics", "student-mat.csv", "sex", _students)
PORTUGUESE = PublicTable("Students, Portuguese", "student-por.csv", "sex", _students)
