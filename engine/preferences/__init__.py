"""Learning which option a person prefers, and by what rules, from answers to pairwise questions."""

from engine.choices import ChoiceModel, fit_choices
from engine.preferences._as_choices import as_choices, segment_tree
from engine.preferences._attributes import Way, as_levels, as_magnitudes
from engine.preferences._design import Blocks, SampleSize, fixed_design, sample_size
from engine.preferences._elicitation import Elicitation
from engine.preferences._imports import contradicting, imported_answers, likely_columns, not_yet_given
from engine.preferences._options import OptionColumns, OptionTable, check_count, combinations
from engine.preferences._range_space import Range, RangeSpace, readable_step
from engine.preferences._ranking import NOT_SCORED, Results, disagreements, tier_ranks
from engine.preferences._room import FEW_ANSWERS, CommonScale, RoomResult
from engine.preferences._settings import ElicitationSettings, Goal, ModelName, default_noise_to_prior
from engine.preferences._space import TableSpace, conformed
from engine.preferences._state import (
    AnswerDecision,
    Answered,
    AnswerEvent,
    Changed,
    ElicitationState,
    Question,
    Undone,
    Verdict,
)
from engine.preferences._stopping import Progress, StoppingRule, question_budget
from engine.preferences._texts import Mention, common_words
from engine.preferences._tree import Z_90, Branch, Leaf, Tree, paths

__all__ = [
    "FEW_ANSWERS",
    "NOT_SCORED",
    "Z_90",
    "AnswerDecision",
    "AnswerEvent",
    "Answered",
    "Blocks",
    "Branch",
    "Changed",
    "ChoiceModel",
    "CommonScale",
    "Elicitation",
    "ElicitationSettings",
    "ElicitationState",
    "Goal",
    "Leaf",
    "Mention",
    "ModelName",
    "OptionColumns",
    "OptionTable",
    "Progress",
    "Question",
    "Range",
    "RangeSpace",
    "Results",
    "RoomResult",
    "SampleSize",
    "StoppingRule",
    "TableSpace",
    "Tree",
    "Undone",
    "Verdict",
    "Way",
    "as_choices",
    "as_levels",
    "as_magnitudes",
    "check_count",
    "combinations",
    "common_words",
    "conformed",
    "contradicting",
    "default_noise_to_prior",
    "disagreements",
    "fit_choices",
    "fixed_design",
    "imported_answers",
    "likely_columns",
    "not_yet_given",
    "paths",
    "question_budget",
    "readable_step",
    "sample_size",
    "segment_tree",
    "tier_ranks",
]
