"""What each demo holds, and how Home describes it. Their costs are examples, not advice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analyses.groups import LogConfig
from engine.analyses.thresholds import (
    AnalysisConfig,
    CostSettings,
    Learner,
    Noun,
    Outcome,
    Practice,
    ScoreColumn,
    Words,
)
from engine.costs import Costs
from engine.preferences import Answered, ElicitationState, OptionTable, TableSpace, Verdict, tier_ranks
from engine.simulators import Conditions, lender, sample_table, simulate, synthetic_table, twins
from engine.storage import SIMULATED_PERSON
from engine.system import APP_FOLDER
from engine.tables import Table

SLIP_RATE = 0.05
PLANTED, LENDING = "planted", "lending-groups"
PLANTED_LOG = LogConfig(Outcome("Defaulted", ("yes",), ("no",)), score=ScoreColumn("Risk"), demo_model=PLANTED)
ROLES = ("Town", "Country")
PEOPLE, QUESTIONS = 30, 25
CLINICIANS = ("Nurse", "Doctor")
FINISHED_STUDY = APP_FOLDER / "sample_data" / "finished_study.weighpoint"


@dataclass(frozen=True)
class Blurb:
    title: str
    question: str
    about: str


@dataclass(frozen=True)
class Demo(Blurb):
    file: str
    name_column: str
    units: dict[str, str]
    hidden_rule: str
    hidden_value: Callable[[pd.DataFrame], pd.Series]

    def table(self) -> Table:
        return sample_table(self.file, self.units)

    def space(self) -> TableSpace:
        return TableSpace.checked(OptionTable(self.table()).with_names(self.name_column), units=self.units)

    def simulated_answer(self, state: ElicitationState) -> Answered:
        """The simulated person's answer to the open question: by the rule, but for an occasional slip."""
        question = state.ask()
        if question is None:
            return state.answered([])
        first, second = self.hidden_value(state.options.iloc[[question.first, question.second]])
        slips = np.random.default_rng([question.first, question.second, len(state.answers)]).random() < SLIP_RATE
        verdict: Verdict = "equal" if first == second else "first" if (first > second) != slips else "second"
        return state.answered([(question.first, question.second, verdict)])

    def true_rank_of_leader(self, state: ElicitationState) -> int:
        true_ranks = tier_ranks(self.hidden_value(state.options).to_numpy(float))
        return int(true_ranks[state.fit.means.argmax()])


DEMOS = {
    "messages": Demo(
        title="Patient messages",
        about="100 synthetic messages to a clinic, to be ranked by urgency. A simulated room has answered too.",
        question="Which patient message is more urgent?",
        file="synthetic_patient_messages.csv",
        name_column="Message",
        units={"Waiting": "h"},
        hidden_rule="A red flag matters most, then whether it is getting worse, then whether the clinic can act on it.",
        hidden_value=lambda messages: (
            4 * (messages["Red flag"] == "yes")
            + 2 * (messages["Getting worse"] == "yes")
            + (messages["Actionable"] == "yes")
        ),
    ),
    "cars": Demo(
        title="Cars",
        about="Real cars of 2008, with fuel economy from the US Environmental Protection Agency.",
        question="Which car would you rather have?",
        file="cars.csv",
        name_column="Car",
        units={"Engine": "L", "City": "mpg", "Highway": "mpg"},
        hidden_rule="Four-wheel drive matters most, then a manual gearbox, then miles per gallon on the highway.",
        hidden_value=lambda cars: (
            4 * (cars["Drive"] == "four-wheel") + 2 * (cars["Gearbox"] == "manual") + cars["Highway"] / 20
        ),
    ),
}


@dataclass(frozen=True)
class CostDemo(Blurb):
    file: str
    config: AnalysisConfig
    settings: CostSettings

    def table(self) -> Table:
        return sample_table(self.file)


COST_DEMOS = {
    "patients": CostDemo(
        title="Seriously ill patients",
        question="Who should be offered a talk about the goals of their care?",
        about="9,105 real hospital patients from the SUPPORT study, with that study's own risk score. "
        "Current practice is taken to be a rule by age.",
        file="seriously_ill_patients.csv",
        config=AnalysisConfig(Outcome("Died within 180 days", ("yes",), ("no",)), (ScoreColumn("Risk"),)),
        settings=CostSettings(
            Costs(false_positive=1, false_negative=2),
            Words(Noun.of("patient"), Noun.of("missed patient"), Noun.of("needless talk")),
            practice=Practice("Age", threshold=65),
        ),
    ),
    "lending": CostDemo(
        title="Lending",
        question="Which loan applications should be refused?",
        about="1,000 real German credit cases. A model is trained here, and a bad loan costs five good ones refused.",
        file="loans.csv",
        config=AnalysisConfig(
            Outcome("Credit", ("bad",), ("good",)),
            learners=(Learner("logistic"),),
            features=("Job", "Housing", "Saving accounts", "Checking account", "Credit amount", "Duration", "Purpose"),
        ),
        settings=CostSettings(
            Costs(false_positive=1, false_negative=5),
            Words(Noun.of("applicant"), Noun.of("bad loan"), Noun.of("needless refusal")),
        ),
    ),
    "fraud": CostDemo(
        title="Synthetic fraud",
        question="Which payments should be stopped and checked?",
        about="12,000 synthetic payments. A missed fraud costs its own amount, and a check costs €8.",
        file="synthetic_payments.csv",
        config=AnalysisConfig(Outcome("Fraud", ("yes",), ("no",)), (ScoreColumn("Risk"),)),
        settings=CostSettings(
            Costs(false_positive=8, false_negative=150, true_positive=8),
            Words(Noun.of("payment"), Noun.of("missed fraud"), Noun.of("needless check"), "€"),
            cost_columns={"false_negative": "Amount"},
        ),
    ),
}
FAIRNESS_DEMOS = {
    PLANTED: Blurb(
        "Hidden disparity",
        "Can a model decide alike for two groups, and still explain itself worse to one?",
        "1,000 synthetic applicants. Every gap in the decisions is 0, and the audit finds what was planted.",
    ),
    LENDING: Blurb(
        "Lending by sex",
        "Are women refused loans more often, and is there a better model?",
        "1,000 real German credit cases, and a model that is trained here.",
    ),
}


def planted_table() -> Table:
    return synthetic_table(twins(500))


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


CHOICE_DEMOS = {
    "treatments": Blurb(
        "Treatment choices",
        "How much risk would patients accept for more relief?",
        "240 synthetic respondents have each made 12 choices between two made-up treatments.",
    )
}

ROOM_DEMOS = {
    "room": Blurb(
        title="Simulated room",
        question="Where does a room agree, and where does it split?",
        about="Thirty simulated people have compared real cars. You can join them.",
    )
}


def simulated_driver(number: int, cars: pd.DataFrame) -> tuple[str, str, np.ndarray]:
    """A name, a role, and each car's worth to them."""
    rng, role = np.random.default_rng(number), ROLES[number % 5 > 2]
    off_road = (cars["Drive"] == "four-wheel") * 2 + cars["Engine"] / 2
    likes_off_road = (role == "Country") != (rng.random() < 0.1)
    worth = (off_road if likes_off_road else -off_road) + 2.5 * (cars["Gearbox"] != "manual")
    return f"{SIMULATED_PERSON} {number + 1}", role, worth.to_numpy(float) + rng.normal(0, 0.3, len(cars))


def simulated_clinician(number: int, messages: pd.DataFrame) -> tuple[str, str, np.ndarray]:
    """A name, a role, and each message's urgency to them. Nurses mind the wait, and doctors whether they can act."""
    rng, role = np.random.default_rng(number), CLINICIANS[number % 2]
    own = messages["Waiting"] / messages["Waiting"].std() if role == "Nurse" else 2 * (messages["Actionable"] == "yes")
    worth = 4 * (messages["Red flag"] == "yes") + 2 * (messages["Getting worse"] == "yes") + own
    return f"{SIMULATED_PERSON} {number + 1}", role, worth.to_numpy(float) + rng.normal(0, 0.3, len(messages))
