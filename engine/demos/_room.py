"""A simulated room for the cars demo: two kinds of driver who agree on one thing."""

import numpy as np
import pandas as pd

from engine.demos._blurbs import Blurb
from engine.demos._preferences import SIMULATED_PERSON
from engine.preferences._answers import Answered, Verdict
from engine.preferences._interview import Interview

ROOM_DEMOS = {
    "room": Blurb(
        title="Simulated room",
        question="Where does a room agree, and where does it split?",
        about="Thirty simulated people have compared real cars. You can join them.",
    )
}
ROLES = ("Town", "Country")
PEOPLE, QUESTIONS = 30, 25
_SLIPS = 0.1


def is_simulated(name: str) -> bool:
    return name.startswith(SIMULATED_PERSON)


def simulated_driver(number: int, cars: pd.DataFrame) -> tuple[str, str, np.ndarray]:
    """A name, a role, and each car's worth to them."""
    rng, role = np.random.default_rng(number), ROLES[number % 5 > 2]
    off_road = (cars["Drive"] == "four-wheel") * 2 + cars["Engine"] / 2
    likes_off_road = (role == "Country") != (rng.random() < 0.1)
    worth = (off_road if likes_off_road else -off_road) + 2.5 * (cars["Gearbox"] != "manual")
    return f"{SIMULATED_PERSON} {number + 1}", role, worth.to_numpy(float) + rng.normal(0, 0.3, len(cars))


def simulated_answers(interview: Interview, worth: np.ndarray, count: int) -> Answered:
    """By their worth, but for an occasional slip."""
    rng, before = np.random.default_rng(interview.settings.random_state), len(interview.answers)
    while len(interview.answers) < count and (question := interview.ask()):
        is_first = (worth[question.first] > worth[question.second]) != (rng.random() < _SLIPS)
        verdict: Verdict = "first" if is_first else "second"
        interview = interview.after(interview.answered([(question.first, question.second, verdict)]))
    return Answered(interview.answers[before:])
