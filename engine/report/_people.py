"""Who took part."""

from typing import Any

from engine._wording import counted, listed
from engine.demos._room import is_simulated
from engine.report._document import Blocks, Text
from engine.study._participants import NOT_IN_THE_ROOM
from engine.study._workshop import Attendee

SIMULATED = "of the participants are simulated."


def participants(attendees: list[Attendee[Any]], *, with_names: bool) -> Blocks:
    answering = [each for each in attendees if each.rounds]
    counting = [each for each in answering if each.is_counted]
    if simulated := sum(is_simulated(each.person.name) for each in counting):
        yield Text(f"{'All' if simulated == len(counting) else f'{simulated:,}'} {SIMULATED}", "caution")
    if left_out := sum(not each.is_counted and each.person.name not in NOT_IN_THE_ROOM for each in answering):
        yield Text(f"The facilitator left the answers of {counted(left_out, 'person', 'people')} out.", "caution")
    if with_names and counting:
        names = [each.person.name + f" ({each.role})" * bool(each.role) for each in counting]
        yield Text(f"Participants: {listed(names, most=len(names))}.", "note")
