"""Short ways to set up an analysis, for the tests of policies, storage and pages."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.costs import Costs
from engine.fairness._groups import Grouping
from engine.policies._analysis import analyse
from engine.policies._recipe import Outcome, Recipe, ScoreColumn
from engine.policies._search._results import Wishes
from engine.policies._terms import Terms
from engine.study import create_study
from engine.tables._table import Table

SEPSIS = Outcome("sepsis", ("yes",), ("no",))
FEATURES = ("lactate", "age", "unit")


def as_table(frame):
    kinds = {name: {"O": "category", "M": "date"}.get(frame[name].dtype.kind, "number") for name in frame}
    return Table(frame, kinds, {})


def analysed(frame, *columns, outcome=SEPSIS, **recipe):
    if recipe.get("learners"):
        recipe.setdefault("features", FEATURES)
    elif not columns:
        columns = (ScoreColumn("risk"),)
    return analyse(as_table(frame), Recipe(outcome, columns, **recipe))


def terms(miss=5, **more):
    return Terms(Costs(false_positive=1, false_negative=miss), **more)


def stored(analysis, study="s"):
    """A new study's analyses, and the id of this one."""
    contents = create_study(study)._contents
    listing = contents.analyses.add(analysis, contents.add_table("ward.csv", analysis.table), terms())
    return contents.analyses, listing.id


def small_search(**changes):
    """Patients in intensive care are flagged more often."""
    wishes = Wishes(Grouping(("unit",), left_out=("surgical",)), FEATURES, terms(), population=4, generations=2)
    return replace(wishes, **changes)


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
