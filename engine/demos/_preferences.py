"""The Preferences demos, each with a simulated person whose rule is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.demos._blurbs import Blurb
from engine.demos._tables import sample_table
from engine.preferences._answers import Answered, Verdict
from engine.preferences._interview import Interview
from engine.preferences._options import with_names
from engine.preferences._ranking import tier_ranks
from engine.preferences._table_space import TableSpace
from engine.tables._table import Table

SIMULATED_PERSON = "Simulated person"
SLIP_RATE = 0.05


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
        return TableSpace.checked(with_names(self.table(), self.name_column), units=self.units)

    def simulated_answer(self, interview: Interview) -> Answered:
        """The simulated person's answer to the open question: by the rule, but for an occasional slip."""
        question = interview.ask()
        if question is None:
            return interview.answered([])
        first, second = self.hidden_value(interview.options.iloc[[question.first, question.second]])
        slips = np.random.default_rng([question.first, question.second, len(interview.answers)]).random() < SLIP_RATE
        verdict: Verdict = "equal" if first == second else "first" if (first > second) != slips else "second"
        return interview.answered([(question.first, question.second, verdict)])

    def true_rank_of_leader(self, interview: Interview) -> int:
        true_ranks = tier_ranks(self.hidden_value(interview.options).to_numpy(float))
        return int(true_ranks[interview.fit.means.argmax()])


DEMOS = {
    "messages": Demo(
        title="Patient messages",
        about="100 synthetic messages to a clinic, to be ranked by urgency. No real patient is among them.",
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
