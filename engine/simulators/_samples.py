"""The sample tables, a synthetic model with a planted disparity, and a simulated respondent."""

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.preferences import Answered, ElicitationState, Verdict
from engine.system import APP_FOLDER
from engine.tables import Corrections, Kind, Table, interpret, load_grid, read_bytes

SOURCE = "Source: "  # how a table's note begins that gives its credit
_UNITS = {"loans.csv": {"Credit amount": "DM", "Duration": "months"}, "synthetic_payments.csv": {"Amount": "€"}}
CREDITS = {
    "cars.csv": "Fuel economy data of the US Environmental Protection Agency.",
    "loans.csv": "H. Hofmann (1994), Statlog German Credit, UCI.",
    "seriously_ill_patients.csv": "The SUPPORT study (Knaus et al., 1995). Data obtained from hbiostat.org/data "
    "courtesy of the Vanderbilt University Department of Biostatistics.",
}
FEATURES = ("Income", "Savings", "Debts", "Postcode index", "Years at address", "Group")
_STEADY, _WOBBLY = "Group A", "Group B"
_SLIPS = 0.1


def sample_table(file: str, units: dict[str, str] | None = None) -> Table:
    reading = interpret(load_grid(read_bytes(APP_FOLDER / "sample_data" / file)), Corrections())
    return Table(
        reading.table.frame.set_axis(pd.Index(reading.row_numbers, name="Row")),
        reading.table.kinds,
        units or _UNITS.get(file, {}),
        [f"{SOURCE}{CREDITS[file]}"] if file in CREDITS else [],
    )


def synthetic_table(frame: pd.DataFrame) -> Table:
    kinds: dict[str, Kind] = {name: "number" if frame[name].dtype.kind in "if" else "category" for name in frame}
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="Row")), kinds, {})


def _margins(cases: pd.DataFrame) -> np.ndarray:
    return cases[["Debts", "Income", "Savings"]].to_numpy(float) @ [1.2, -0.8, -0.5]


def planted_risks(cases: pd.DataFrame, strength: float = 1) -> np.ndarray:
    """The wobble multiplies the log odds by a positive number, so it never moves a case across 50%."""
    wobble = strength * (cases["Group"] == _WOBBLY).to_numpy() * np.sin(20 * cases["Postcode index"].to_numpy())
    return expit(_margins(cases) * np.exp(wobble))


def synthetic_applicants(count: int, random_state: int = 0) -> pd.DataFrame:
    """Draw synthetic applicants, in standard deviations. The groups take turns."""
    rng = np.random.default_rng(random_state)
    cases = pd.DataFrame(rng.standard_normal((count, 5)).round(3), columns=FEATURES[:5])
    defaulted = np.where(rng.random(count) < expit(_margins(cases)), "yes", "no")
    return cases.assign(Group=np.resize([_STEADY, _WOBBLY], count), Defaulted=defaulted)


def twins(count: int) -> pd.DataFrame:
    """The same applicants in both groups, so every gap in the decisions is exactly 0."""
    cases = synthetic_applicants(count)
    both = pd.concat([cases.assign(Group=_STEADY), cases.assign(Group=_WOBBLY)], ignore_index=True)
    return both.assign(Risk=planted_risks(both))


def simulated_answers(state: ElicitationState, worth: np.ndarray, count: int) -> Answered:
    """Answer questions by each option's value, but for an occasional slip."""
    rng, before = np.random.default_rng(state.settings.random_state), len(state.answers)
    while len(state.answers) < count and (question := state.ask()):
        is_first = (worth[question.first] > worth[question.second]) != (rng.random() < _SLIPS)
        verdict: Verdict = "first" if is_first else "second"
        state = state.after(state.answered([(question.first, question.second, verdict)]))
    return Answered(state.answers[before:])
