"""The Outside audit's demo, and its templates."""

import pandas as pd

from engine.demos._blurbs import Blurb
from engine.demos._hidden import lender
from engine.demos._self_check import Conditions, simulate

OUTSIDE_DEMOS = {
    "hidden-lender": Blurb(
        "Hidden lender",
        "Can 100 decisions show whether a lender's secret model is even-handed?",
        "Real German credit applicants, and the simulated decisions of a model that is revealed at the end.",
    )
}


def templates() -> dict[str, pd.DataFrame]:
    """Filled in from the demo, so that they can be uploaded as they are."""
    files = simulate(lender("logistic"), Conditions()).files
    return {name: file.table.frame for name, file in zip(("Log", "Advice", "Population"), files, strict=True) if file}
