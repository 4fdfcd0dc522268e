"""The Fairness demos."""

from engine.demos._blurbs import Blurb
from engine.demos._planted import twins
from engine.demos._tables import synthetic_table
from engine.policies._logs import LogRecipe
from engine.policies._recipe import Outcome, ScoreColumn
from engine.tables._table import Table

PLANTED, LENDING = "planted", "lending-groups"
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
PLANTED_LOG = LogRecipe(Outcome("Defaulted", ("yes",), ("no",)), score=ScoreColumn("Risk"), demo_model=PLANTED)


def planted_table() -> Table:
    return synthetic_table(twins(500))
