"""Every sentence that a participant reads, which a facilitator can reword; and a design's sample size."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from engine.preferences import SampleSize

SENTENCES = {
    "consent_title": "Before you start",
    "agree": "I agree to take part",
    "decline": "I do not agree",
    "declined": "You will not be asked anything, and nothing has been stored. Thank you.",
    "withdrawn": "You will not be asked anything more, and your earlier answers no longer count. To have them erased, "
    "ask the facilitator. Thank you.",
    "length": "Questions: up to {total}. Each asks you to choose between two things.",
    "name": "Your name, or nothing to stay anonymous",
    "role": "Your role",
    "stored": "Your name, role and answers are stored with their times, and the facilitator can see and erase them. A "
    "cookie lets this device carry on where you were.",
    "start": "Start",
    "incomplete": "Answer each of these questions, then press Start.",
    "name_taken": "That name cannot be used, or somebody has already joined with it. If that was you, ask the "
    "facilitator to let you back in. If not, add an initial.",
    "id_taken": "This link has already been used on another device. Carry on there, or ask the facilitator.",
    "no_panel_id": "This link lacks your participant id. Open the link that you were sent, in full.",
    "ineligible": "This study is not meant for you, so nothing has been stored. Thank you for your time.",
    "full": "This study has all the participants that it needs. Thank you.",
    "practice": "A practice question, which does not count",
    "question": "Question {number} of {total}",
    "round": "Round {number}.",
    "dilemma": "Out of {people} {cases}, which would you rather have?",
    "first_card": "First option",
    "second_card": "Second option",
    "option": "Option {number}",
    "first": "First",
    "equal": "About equal",
    "second": "Second",
    "neither": "Neither",
    "skip": "Skip",
    "undo": "Undo",
    "yes": "yes",
    "no": "no",
    "unknown": "unknown",
    "progress": "{number} of {total} saved",
    "saving": "Saving…",
    "not_saved": "Your last answer is not saved yet. Keep this page open, and it is sent as soon as it can be.",
    "not_saved_without_script": "That was not saved, because the server cannot store it just now. Your earlier answers "
    "are safe.",
    "unavailable": "The server cannot reach its database just now. The answers that it showed as saved are safe.",
    "try_again": "Try again",
    "not_counted": "This page was out of date, so that press was not counted.",
    "paused": "The facilitator has paused the questions. They come back here by themselves.",
    "finished": "The questions are closed. Thank you.",
    "done": "That was the last question. Thank you.",
    "another_round": "Keep this page, in case of another round.",
    "continue": "Continue",
    "own_result": "Your own result",
    "own_leaders": "These come first for you, as far as so few answers can tell:",
    "own_ratio": "To you, one {miss} is worth about {ratio} {false_alarms}, with an 80% interval from {low} to {high}.",
    "you_are": "You are {name}.",
    "sharing": "Sharing this device?",
    "hand_over_about": "Your answers stay saved, and the next person cannot see them. For another round, type "
    "{name} as your name on this device.",
    "hand_over_early": "You have not finished. To carry on afterwards, you would have to ask the facilitator.",
    "hand_over": "Pass it to the next person",
    "no_cookie": "This browser did not keep the cookie by which it is known. Allow cookies here, then reload.",
}


@dataclass(frozen=True)
class Sentences:
    reworded: Mapping[str, str]

    def __call__(self, key: str, **values: object) -> str:
        """Fill in a sentence. Braces around anything else stay as they are."""
        sentence = self.reworded.get(key) or SENTENCES[key]
        return re.sub(r"\{(\w+)\}", lambda slot: str(values.get(slot[1], slot[0])), sentence)


def sample_size_text(size: SampleSize, blocks: int) -> str:
    power = "It cannot tell all the levels apart, so ask more questions."
    if size.for_power:
        power = (
            f"About {size.for_power:,} give 80% power for a part-worth gap of 0.3 between each attribute's first and "
            "last level, if people differ moderately and no attribute is taken as a line."
        )
    return (
        f"Each person gets one of {blocks} block{'s' * (blocks > 1)} of pairs. The design needs "
        f"{size.by_rule_of_thumb:,} "
        f"respondents by Johnson and Orme's rule of thumb. {power}"
    )
