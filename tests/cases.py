"""Short ways to set up an analysis, for the tests of policies, storage and pages."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analyses.search import SearchConfig
from engine.analyses.thresholds import AnalysisConfig, CostSettings, Outcome, ScoreColumn, analyse
from engine.costs import Costs
from engine.fairness import Grouping
from engine.study import create_study
from engine.tables import Table

SEPSIS = Outcome("sepsis", ("yes",), ("no",))
FEATURES = ("lactate", "age", "unit")


def as_table(frame):
    kinds = {name: {"O": "category", "M": "date"}.get(frame[name].dtype.kind, "number") for name in frame}
    return Table(frame, kinds, {})


def analysed(frame, *columns, outcome=SEPSIS, **config):
    if config.get("learners"):
        config.setdefault("features", FEATURES)
    elif not columns:
        columns = (ScoreColumn("risk"),)
    return analyse(as_table(frame), AnalysisConfig(outcome, columns, **config))


def settings(miss=5, **more):
    return CostSettings(Costs(false_positive=1, false_negative=miss), **more)


def stored(analysis, study="s"):
    """A new study's analyses, and the id of this one."""
    contents = create_study(study).store
    listing = contents.analyses.add(analysis, contents.add_table("ward.csv", analysis.table), settings())
    return contents.analyses, listing.id


def small_search(**changes):
    """Patients in intensive care are flagged more often."""
    search_config = SearchConfig(
        Grouping(("unit",), left_out=("surgical",)), FEATURES, settings(), population=4, generations=2
    )
    return replace(search_config, **changes)


def admissions(count, seed, *, odds=1, start="2024-01-01", days=365):
    """Synthetic dated patients, whose true odds of sepsis are those of `risk` times `odds`."""
    rng = np.random.default_rng(seed)
    lactate, age = rng.gamma(2, 1, count).round(2), rng.integers(18, 95, count)
    stated = np.exp(lactate + 0.02 * age - 5)
    columns = {
        "visit": [f"V{seed}-{number}" for number in range(count)],
        "day": pd.Timestamp(start) + pd.to_timedelta(rng.integers(days, size=count), "D"),
        "sepsis": np.where(rng.random(count) < 1 - 1 / (1 + odds * stated), "yes", "no"),
        "risk": (stated / (1 + stated)).round(4),
        "sex": rng.choice(["female", "male"], count),
    }
    return pd.DataFrame(columns | {"lactate": lactate, "age": age})


def past_toxicity(count=300, seed=0):
    """Synthetic patients who all got 20 mg, of whom the heavier more often had a toxicity."""
    history = past_doses(count, seed).drop(columns="comfort")
    return history.assign(toxicity=np.random.default_rng(seed + 1).random(count) < history["weight"] / 500)


def past_doses(count=200, seed=0):
    """Synthetic patients who all got 20 mg."""
    rng = np.random.default_rng(seed)
    weight = rng.uniform(50, 100, count).round()
    columns = {"weight": weight, "ward": rng.choice(["east", "west"], count), "dose": 20}
    return pd.DataFrame(
        columns | {"comfort": 50 + weight / 5 + rng.normal(0, 1, count), "effect": rng.normal(30, 2, count)}
    )


DOSES = {
    "context": ["weight", "ward"],
    "action": "dose",
    "outcome": "comfort",
    "objective": "effect",
    "actions": [10, 20, 30, 40],
    "standard_of_care": 20,
    "margin": 30,
}
PATIENT = {"weight": 75, "ward": "east"}


def registry(count=6000, seed=0):
    """Site B is followed less long, and `risk` understates its risk. `died` is the outcome that censoring hides."""
    rng = np.random.default_rng(seed)
    frailty, site = rng.normal(size=count), rng.choice(["A", "B"], count)
    hazards = 0.35 * np.exp(frailty) / 365
    death, leaving = (
        rng.exponential(1 / (hazards * np.where(site == "B", 2, 1))),
        rng.exponential(np.where(site == "B", 350, 2000)),
    )
    columns = {
        "dead": (death <= leaving).astype(int),
        "days": np.minimum(death, leaving).round(1),
        "died": death <= 365,
    }
    risk = -np.expm1(-365 * hazards)
    return pd.DataFrame(
        columns | {"site": site, "frailty": frailty, "age": rng.integers(5, 95, count), "risk": risk, "alive": 1 - risk}
    )


TOXIC = DOSES | {"outcome": "toxicity", "lower_is_better": "toxicity", "margin": 0.05}
