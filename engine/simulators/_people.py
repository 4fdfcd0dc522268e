"""A simulated person who answers pairwise questions by known values."""

import numpy as np

from engine.preferences import Answered, ElicitationState, Verdict

_SLIPS = 0.1


def simulated_answers(state: ElicitationState, worth: np.ndarray, count: int) -> Answered:
    """Answer questions by each option's value, but for an occasional slip."""
    rng, before = np.random.default_rng(state.settings.random_state), len(state.answers)
    while len(state.answers) < count and (question := state.ask()):
        is_first = (worth[question.first] > worth[question.second]) != (rng.random() < _SLIPS)
        verdict: Verdict = "first" if is_first else "second"
        state = state.after(state.answered([(question.first, question.second, verdict)]))
    return Answered(state.answers[before:])
