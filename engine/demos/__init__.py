"""The demo studies."""

from engine.demos._catalogue import COST_DEMOS, DEMOS, FINISHED_STUDY, SLIP_RATE, Demo, templates
from engine.demos._studies import BY_PAGE, demo_cohort, demo_history, demo_state, hidden_truth, is_over, step

__all__ = [
    "BY_PAGE",
    "COST_DEMOS",
    "DEMOS",
    "FINISHED_STUDY",
    "SLIP_RATE",
    "Demo",
    "demo_cohort",
    "demo_history",
    "demo_state",
    "hidden_truth",
    "is_over",
    "step",
    "templates",
]
