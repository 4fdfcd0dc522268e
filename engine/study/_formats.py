"""The stored form of an elicitation, of its answers and of either-or choices.

Every field is spelt out, so that renaming something in the code cannot change what is stored.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from engine.costs._either_or import Choice, EitherOr
from engine.errors import InputError
from engine.preferences._answers import Answer, Answered, Changed, Event, Undone
from engine.preferences._interview import Interview
from engine.preferences._range_space import Range, RangeSpace
from engine.preferences._settings import Settings, default_noise_to_prior
from engine.preferences._table_space import TableSpace
from engine.study._streams import Entry, from_newer_release
from engine.study._values import restored, stored_form

Payload = dict[str, Any]


def settings_payload(settings: Settings, space: TableSpace | RangeSpace) -> Payload:
    """With the defaults filled in, so that a later change of default leaves this elicitation alone."""
    return {
        "goal": settings.goal,
        "model": settings.model,
        "noise_to_prior": float(settings.noise_to_prior or default_noise_to_prior(settings.model)),
        "max_depth": int(space.tree_limits(settings).depth),
        "random_state": int(settings.random_state),
    }


def settings_from(stored: Payload) -> Settings:
    return Settings(
        stored["goal"], stored["model"], stored["noise_to_prior"], stored["max_depth"], stored["random_state"]
    )


def space_payload(space: TableSpace | RangeSpace, store: Callable[[pd.DataFrame], str]) -> Payload:
    # Lists of pairs, because some databases reorder the keys of a JSON object.
    shared = {"directions": list(space.ways.items()), "units": dict(space.units)}
    if isinstance(space, RangeSpace):
        return {**shared, "ranges": [[name, span.low, span.high, span.step] for name, span in space.ranges.items()]}
    return {
        **shared,
        "table": store(space.table),
        "attributes": list(space.attributes),
        "merge_duplicates": space.merge_duplicates,
        "also_shown": None if space.also_shown is None else list(space.also_shown),
    }


def space_from(stored: Payload, load: Callable[[str], pd.DataFrame]) -> TableSpace | RangeSpace:
    ways, units = dict(stored["directions"]), stored["units"]
    if "ranges" in stored:
        return RangeSpace({name: Range(*ends) for name, *ends in stored["ranges"]}, ways, units)
    return TableSpace(
        load(stored["table"]),
        stored["attributes"],
        ways,
        units,
        stored["merge_duplicates"],
        also_shown=stored.get("also_shown"),
    )


def entry_for(event: Event) -> Entry:
    match event:
        case Answered(answers):
            rows = [
                {
                    "first": answer.first,
                    "second": answer.second,
                    "answer": answer.verdict,
                    "forecast": answer.forecast,
                    "new_points": answer.new_points,
                    "asked": answer.was_asked,
                }
                for answer in answers
            ]
            return Entry("answered", {"answers": rows})
        case Undone(count):
            return Entry("undone", {"count": count})
        case Changed(position, verdict):
            return Entry("changed", {"position": position, "answer": verdict})


def fold_answers(interview: Interview, entries: list[Entry]) -> Interview:
    return interview.after(*map(_event_from, entries))


def _event_from(entry: Entry) -> Event:
    stored = entry.payload
    match entry.kind:
        case "answered":
            return Answered(tuple(map(_answer_from, stored["answers"])))
        case "undone":
            return Undone(stored["count"])
        case "changed":
            return Changed(stored["position"], stored["answer"])
    raise from_newer_release(entry.kind)


def _answer_from(row: Payload) -> Answer:
    new_points = tuple(map(tuple, row["new_points"]))
    return Answer(row["first"], row["second"], row["answer"], row["forecast"], new_points, row["asked"])


def choice_entry(now: EitherOr, shown: EitherOr, choice: Choice | None, *, count: int = 1) -> Entry:
    """No `choice` takes back `count` of them."""
    if now != shown:
        raise InputError("The answers were changed in another tab, so this press was not counted.")
    return Entry("chose", stored_form(choice)) if choice else Entry("undone", {"count": count})


def fold_choices(before: EitherOr, entries: list[Entry]) -> EitherOr:
    choices = list(before.choices)
    for entry in entries:
        match entry.kind:
            case "chose":
                choices.append(restored(entry.payload, Choice))
            case "undone":
                del choices[-entry.payload["count"] :]
            case _:
                raise from_newer_release(entry.kind)
    return EitherOr(tuple(choices))
