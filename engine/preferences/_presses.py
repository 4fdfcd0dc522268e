"""What a press on a page means, given that the page may be out of date: another tab may have moved on."""

from engine.errors import InputError
from engine.preferences._answers import Answered, Answers, Changed, Undone, Verdict
from engine.preferences._interview import Interview, Question
from engine.preferences._range_space import RangeSpace


def answer_to(now: Interview, *, question: Question, verdict: Verdict) -> Answered:
    """Counts unless the pair has an answer already. Points in ranges exist only while their question is open."""
    is_answered = any(question.is_about(answer.first, answer.second) for answer in now.answers)
    if is_answered or (now.ask() != question and isinstance(now.start, RangeSpace)):
        raise InputError(
            "That pair was already dealt with in another tab, so this press was not counted. Here is the "
            "current question."
        )
    return now.answered([(question.first, question.second, verdict)])


def undo_of(now: Interview, *, shown: Interview, count: int = 1) -> Undone:
    _check_unchanged(now.answers, shown.answers)
    return Undone(count)


def change_of(now: Interview, *, shown: Interview, position: int, verdict: Verdict) -> Changed:
    _check_unchanged(now.answers[: position + 1], shown.answers[: position + 1])
    return Changed(position, verdict)


def _check_unchanged(now: Answers, shown: Answers) -> None:
    if now != shown:
        raise InputError("The answers were changed in another tab, so nothing was done. Look again, then repeat it.")
