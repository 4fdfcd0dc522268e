"""Learning which option a person prefers, and by what rules, from answers to pairwise questions."""

from engine.preferences._elicitation import Elicitation

__all__ = ["Elicitation"]
