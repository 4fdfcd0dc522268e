"""The Costs demos. Their costs are examples, not advice."""

from dataclasses import dataclass

from engine.costs._costs import Costs
from engine.demos._blurbs import Blurb
from engine.demos._tables import sample_table
from engine.policies._recipe import Learner, Outcome, Recipe, ScoreColumn
from engine.policies._terms import Noun, Terms, Words
from engine.tables._table import Table


@dataclass(frozen=True)
class CostDemo(Blurb):
    file: str
    units: dict[str, str]
    recipe: Recipe
    terms: Terms

    def table(self) -> Table:
        return sample_table(self.file, self.units)


COST_DEMOS = {
    "patients": CostDemo(
        title="Seriously ill patients",
        question="Which patients should be flagged as at risk of dying?",
        about="9,105 real hospital patients from the SUPPORT study, with that study's own risk score.",
        file="seriously_ill_patients.csv",
        units={},
        recipe=Recipe(Outcome("Died within 180 days", ("yes",), ("no",)), (ScoreColumn("Risk"),)),
        terms=Terms(
            Costs(false_positive=1, false_negative=2),
            Words(Noun.of("patient"), Noun.of("missed death"), Noun.of("false alarm")),
        ),
    ),
    "lending": CostDemo(
        title="Lending",
        question="Which loan applications should be refused?",
        about="1,000 real German credit cases. A model is trained here, and a bad loan costs five good ones refused.",
        file="loans.csv",
        units={"Credit amount": "DM", "Duration": "months"},
        recipe=Recipe(
            Outcome("Credit", ("bad",), ("good",)),
            learners=(Learner("logistic"),),
            features=("Job", "Housing", "Saving accounts", "Checking account", "Credit amount", "Duration", "Purpose"),
        ),
        terms=Terms(
            Costs(false_positive=1, false_negative=5),
            Words(Noun.of("applicant"), Noun.of("bad loan"), Noun.of("needless refusal")),
        ),
    ),
    "fraud": CostDemo(
        title="Synthetic fraud",
        question="Which payments should be stopped and checked?",
        about="12,000 synthetic payments. A missed fraud costs its own amount, and a check costs €8.",
        file="synthetic_payments.csv",
        units={"Amount": "€"},
        recipe=Recipe(Outcome("Fraud", ("yes",), ("no",)), (ScoreColumn("Risk"),)),
        terms=Terms(
            Costs(false_positive=8, false_negative=150, true_positive=8),
            Words(Noun.of("payment"), Noun.of("missed fraud"), Noun.of("needless check"), "€"),
            cost_columns={"false_negative": "Amount"},
        ),
    ),
}
