"""Synthetic worlds for trials, in which the truth is known. They are not medical or engineering advice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, exprel, ndtri

from engine.trials import (
    Actions,
    CareRule,
    CaseCondition,
    Cohort,
    Exclusion,
    Measure,
    Protocol,
    Standard,
    StoppingRules,
    steps,
)


@dataclass(frozen=True, eq=False)
class World:
    protocol: Protocol
    draw_cases: Callable[[np.random.Generator, int], pd.DataFrame]
    # In their own units: the means by case and action, and the noise by case, for each measure.
    truth: Callable[[pd.DataFrame], tuple[list[np.ndarray], list[np.ndarray | float]]]
    loudness: float = 1  # a factor on the noise

    def _oriented(self, cases: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        means, noises = self.truth(cases)
        spreads = np.column_stack([np.broadcast_to(each, len(cases)) for each in noises])
        return np.stack(means, axis=-1) * self.protocol.signs, self.loudness * spreads[:, None]

    def cohort(self, rng: np.random.Generator, cases: pd.DataFrame, rise: np.ndarray | float = 0) -> Cohort:
        """Draw the cases' outcomes under every action.

        `rise` is added to each case's safety outcomes, whatever the action.
        """
        protocol, (means, noises) = self.protocol, self._oriented(cases)
        means[..., :-1] += np.reshape(rise, (-1, 1, 1))
        values = means + noises * rng.standard_normal(means.shape)
        for place, measure in enumerate(protocol.measures):
            if measure.is_yes_no:
                values[..., place] = measure.best - (rng.random(means.shape[:2]) < measure.best - means[..., place])
        if protocol.objective.column == protocol.safety[0].column:
            values[..., -1] = values[..., 0]
        return Cohort(cases, protocol.standard.of(cases, protocol.actions), means, values)

    def table(self, cohort: Cohort, taken: np.ndarray | None = None) -> pd.DataFrame:
        """Write a cohort as a user would bring it. By default every case had standard care."""
        protocol, taken = self.protocol, cohort.standards if taken is None else taken
        settings = pd.DataFrame(protocol.actions.settings, columns=protocol.actions.columns).iloc[taken]
        values = (cohort.values[np.arange(len(taken)), taken] * protocol.signs).round(2)
        outcomes = {each.column: own for each, own in zip(protocol.measures, values.T, strict=True)}
        outcomes |= {each.column: np.where(outcomes[each.column], "yes", "no") for each in protocol.harms}
        return pd.concat([cohort.cases, settings.set_axis(cohort.cases.index)], axis=1).assign(**outcomes)

    def attainable_gain(self, cohort: Cohort) -> float:
        """Give the gain of taking, by the truth, the best action that violates no more often than is tolerated."""
        protocol, noises = self.protocol, self._oriented(cohort.cases)[1]
        changes = cohort.means - cohort.means[np.arange(len(cohort.cases)), cohort.standards, None]
        reach = ndtri(1 - protocol.alpha) * np.sqrt(2) * noises[..., :-1]
        is_safe = (changes[..., :-1] + protocol.margins >= reach).all(axis=-1)
        is_safe &= protocol.allowed_for(cohort.cases)
        return float(np.where(is_safe, changes[..., -1], 0).max(axis=1, initial=0).mean())


_DOSES = Actions.on_a_grid({"Dose": steps("Dose", 0, 100, 5)}, ["mg"])
_BY_SIZE = Standard(
    _DOSES.find(40),
    tuple(CareRule(CaseCondition("Size", "is under", (step + 1) / 5), _DOSES.find(20 + 5 * step)) for step in range(4)),
)


def _patients(rng: np.random.Generator, count: int) -> pd.DataFrame:
    return pd.DataFrame(rng.random((count, 2)).round(3), columns=["Size", "Kidney function"])


def dosing(cases: pd.DataFrame) -> tuple[list[np.ndarray], list[np.ndarray | float]]:
    """Tolerability and benefit."""
    size, kidney = (cases[name].to_numpy()[:, None] for name in ("Size", "Kidney function"))
    exposure = np.ravel(_DOSES.settings) / ((30 + 30 * size) * (0.6 + 0.8 * kidney))
    tolerability = 80 + 10 * kidney - 40 * expit((exposure - 1.6) / 0.2)
    return [tolerability, 100 * exposure / (1 + exposure)], [3 - 2 * kidney[:, 0], 2]


def _net_dosing(cases: pd.DataFrame) -> tuple[list[np.ndarray], list[np.ndarray | float]]:
    means, noises = dosing(cases)
    return [means[0] + means[1]] * 2, [noises[0]] * 2


_SETTINGS = Actions.on_a_grid({"Temperature": steps("", 140, 200, 5), "pH": steps("", 0, 1, 0.1)}, ["°C", ""])


def reactor(cases: pd.DataFrame) -> tuple[list[np.ndarray], list[np.ndarray | float]]:
    """Selectivity and yield of fructose to HMF in plug flow, with the constants of Swift et al. (ACS Catal., 2014)."""
    minutes, (celsius, acidity) = 10 ** cases[["Log minutes"]].to_numpy(), np.transpose(_SETTINGS.settings)
    kelvin, protons, gas = celsius + 273, 10**-acidity, 8.314
    water = 47.522423 + 0.069315723 * kelvin - 0.00014440077 * kelvin**2
    heats = np.c_[[-30_200, -19_000, -5_500, -14_200]]
    forms = np.c_[[59.2, 26.4, 0.6, 6.4]] * np.exp(-heats / gas * (1 / kelvin - 1 / 303))
    barriers = 1000 * np.c_[[127, 133, 97, 64, 129]]
    rates = protons * np.exp(np.c_[[1.44, -4.22, -3.25, -5.14, -4.92]] - barriers / gas * (1 / kelvin - 1 / 381))
    made = rates[0] * (forms[1] + forms[3]) / (1 + forms.sum(axis=0)) / water
    used, lost = made + rates[1] + rates[4], rates[2] + rates[3]
    product = 100 * made * minutes * np.exp(-np.minimum(used, lost) * minutes) * exprel(-np.abs(used - lost) * minutes)
    return [product / -np.expm1(-used * minutes), product], [1, 1]


_DRESSINGS = Actions.on_a_grid({"Dressing": ["gauze", "foam", "hydrogel", "silver"]})
# What each dressing adds to pain and to healing, by the kind of wound.
_EFFECTS = {
    "burn": [(0, -3, -8, 4), (0, 3, 14, 6)],
    "surgical": [(0, -2, 1, 16), (0, 9, 1, 2)],
    "ulcer": [(0, -1, 2, 0), (0, 5, -4, 13)],
}


def _wounds(rng: np.random.Generator, count: int) -> pd.DataFrame:
    columns = {
        "Wound": rng.choice(list(_EFFECTS), count),
        "Diabetes": rng.choice(["no", "yes"], count, p=[0.7, 0.3]),
        "Age": np.where(rng.random(count) < 0.05, np.nan, rng.integers(18, 90, count)),
        "Silver allergy": rng.choice(["no", "yes"], count, p=[0.9, 0.1]),
    }
    return pd.DataFrame(columns)


def _healing(cases: pd.DataFrame) -> tuple[list[np.ndarray], list[np.ndarray | float]]:
    pain, healed = np.array([_EFFECTS[wound] for wound in cases["Wound"]], float).transpose(1, 0, 2)
    pain += np.c_[35 + 15 * (cases["Wound"] == "burn")]
    healed += np.c_[65 - 12 * (cases["Diabetes"] == "yes") - 0.2 * cases["Age"].fillna(55)]
    return [pain, healed], [3, 4]


_PATIENT = ("Size", "Kidney function")
DOSING = World(
    Protocol(_PATIENT, _DOSES, _BY_SIZE, (Measure("Tolerability", margin=8),), Measure("Benefit")), _patients, dosing
)
NET_DOSING = World(Protocol(_PATIENT, _DOSES, _BY_SIZE, (Measure("Net"),), Measure("Net")), _patients, _net_dosing)
REACTOR = World(
    Protocol(
        ("Log minutes",),
        _SETTINGS,
        Standard(_SETTINGS.find((160, 0.7))),
        (Measure("Selectivity", margin=5),),
        Measure("Yield"),
    ),
    lambda rng, count: pd.DataFrame({"Log minutes": -rng.random(count).round(3)}),
    reactor,
)
DRESSINGS = World(
    Protocol(
        ("Wound", "Diabetes", "Age"),
        _DRESSINGS,
        Standard(_DRESSINGS.find("gauze")),
        (Measure("Pain", lower_is_better=True, margin=12),),
        Measure("Area healed"),
        exclusions=(Exclusion(CaseCondition("Silver allergy", "is", labels=("yes",)), (_DRESSINGS.find("silver"),)),),
    ),
    _wounds,
    _healing,
)
_INFUSIONS = Actions.on_a_grid({"Dose": steps("Dose", 40, 120, 20)}, ["mg"])


def _oncology_patients(rng: np.random.Generator, count: int) -> pd.DataFrame:
    ages, is_frail = rng.normal(63, 9, count).clip(40, 85).round(), rng.random(count) < 0.25
    return pd.DataFrame({"Age": ages, "Frail": np.where(is_frail, "yes", "no")})


def _chemotherapy(cases: pd.DataFrame) -> tuple[list[np.ndarray], list[np.ndarray | float]]:
    """The risk of toxicity, which climbs steeply from 100 mg, and the tumour's shrinkage."""
    frailty = np.c_[0.03 * (cases["Age"] - 63) + 0.6 * (cases["Frail"] == "yes")]
    return [expit(frailty + np.array([-2.5, -2.1, -2.05, -0.7, 0.4])), np.array([12, 20, 29, 33, 35]) - 3 * frailty], [
        0,
        12,
    ]


TOXICITY = World(
    Protocol(
        ("Age", "Frail"),
        _INFUSIONS,
        Standard(_INFUSIONS.find(60)),
        (Measure("Severe toxicity", lower_is_better=True, margin=0.05, is_yes_no=True, due_days=21),),
        Measure("Tumour shrinkage", unit="%", due_days=63),
        largest_step=1,
        aim="To find whether more than the usual 60 mg shrinks tumours more, without much more severe toxicity.",
        eligibility="Synthetic adults who are due to start the made-up drug.",
        worthwhile=7,
        stopping=StoppingRules(for_harm=True, for_futility=True, grade=5),
    ),
    _oncology_patients,
    _chemotherapy,
)
WORLDS = {"toxicity": TOXICITY, "dosing": DOSING, "net dosing": NET_DOSING, "reactor": REACTOR, "dressings": DRESSINGS}
