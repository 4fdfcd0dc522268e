"""Discrete choice experiments: a mixed logit of many people's choices, with its segments and quality flags."""

from engine.choices._choices import Choices
from engine.choices._layouts import ChoiceColumns, wide_attributes
from engine.choices._model import ChoiceModel, GroupComparison, Segment, fit_choices
from engine.choices._quality import REASONS

__all__ = [
    "REASONS",
    "ChoiceColumns",
    "ChoiceModel",
    "Choices",
    "GroupComparison",
    "Segment",
    "fit_choices",
    "wide_attributes",
]
