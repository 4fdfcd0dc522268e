"""What a miss is worth to one person or a room, in plain sentences, and what that does to who is flagged."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from engine.analyses.thresholds import (
    CostSettings,
    OperatingPoint,
    Sample,
    Words,
    at_ratio,
    check_one_cost_of_a_miss,
    choose_operating_point,
)
from engine.costs import FEWEST_CHOICES, HIGHEST, LOWEST, CostRoom, EitherOr, shifts
from engine.rounding import PER, rounded
from engine.text.costs import rule_text, so_many
from engine.wording import capitalised, counted, distinct_names, listed

EXAMPLE_COSTS = "The costs of 5 to 1 are only the example. Nobody is on record as having set or confirmed them."


def ratio_question(words: Words) -> str:
    return f"How bad is one {words.miss.one}?"


def error_meanings(words: Words) -> str:
    """A first introduction, for people who have not seen the Costs page."""
    return (
        f"Any rule for flagging {words.case.many} makes two kinds of error. One {words.miss.one}: it should have "
        f"flagged, and did not. One {words.false_alarm.one}: it flagged, and there was no need. We want to know how "
        "you weigh the two."
    )


def own_ratio(state: EitherOr, words: Words) -> str:
    return f"To you, one {words.miss.one} is worth about {so_many(state.ratio.value, words.false_alarm)}."


def own_range(state: EitherOr) -> str:
    return f"Your answers put it between {rounded(state.ratio.low)} and {rounded(state.ratio.high)} (an 80% interval)."


def own_cautions(state: EitherOr) -> list[str]:
    if state.is_one_sided:
        return [
            f"All your answers went one way. The questions cover {LOWEST:g} to {HIGHEST:,}, and your ratio may lie "
            "beyond."
        ]
    return (
        [f"{state.contrary} of your answers go against this range, so it may be too narrow."]
        if state.contrary > 1
        else []
    )


def origin(settings: CostSettings, room: CostRoom | None = None) -> str:
    """Say where the costs came from, and whether the `room` that set them has moved since."""
    source = settings.source
    if settings.has_example_costs:
        return EXAMPLE_COSTS
    if source is None or at_ratio(settings, source.ratio.value).costs != settings.costs:
        return "The facilitator set these costs directly, or kept those that the analysis began with."
    ends = f"{rounded(source.ratio.low)} to {rounded(source.ratio.high)}"
    if source.people == 1:
        return f"The cost of a miss comes from the facilitator's either-or answers (80% interval of the ratio: {ends})."
    if room is None or (len(room), rounded(room.spread.value)) == (source.people, rounded(source.ratio.value)):
        return (
            f"The cost of a miss is the median of {source.people:,} participants' either-or answers (middle half of "
            f"the ratios: {ends})."
        )
    return (
        f"The cost of a miss was set when the median ratio was {rounded(source.ratio.value)}, from {source.people:,} "
        f"participants. It is now {rounded(room.spread.value)}, from {len(room):,}."
    )


def ratio_name(words: Words) -> str:
    return f"{capitalised(words.false_alarm.many)} per {words.miss.one}"


def room_ratio(room: CostRoom, words: Words) -> str:
    spread = room.spread
    return (
        f"In the middle of the room, one {words.miss.one} is worth about {so_many(spread.value, words.false_alarm)}. "
        f"Half of the room lies between {rounded(spread.low)} and {rounded(spread.high)}."
    )


def room_basis(room: CostRoom) -> str:
    ratios = [ratio.value for ratio in room.ratios.values()]
    return (
        f"From the {counted(len(room), 'person', 'people')} who gave at least {FEWEST_CHOICES} answers, each weighing "
        f"the same. Their ratios run from {rounded(min(ratios))} to {rounded(max(ratios))}."
    )


def ratio_by_role(room: CostRoom) -> str:
    roles = listed(
        (f"{rounded(own.spread.value)} for {role} ({len(own)} people)" for role, own in room.by_role.items()), most=12
    )
    if (p_value := room.roles_p_value) is None:
        return "Roles are compared once two of them have three people each."
    verdict = "The roles differ by more than chance" if p_value <= 0.05 else "No clear difference between the roles"
    return f"{verdict} (p = {rounded(p_value, 1)}). The middle ratio is {roles}."


def ratio_moved(before: CostRoom, after: CostRoom) -> str:
    up, down, p_value = shifts(before, after)
    way = "up" if up > down else "down"
    if max(up, down) == len(after):  # a fact about these people, though five are too few for a sign test
        verdict = f"Everyone moved {way}"
    else:
        verdict = f"The room moved {way}" if p_value <= 0.05 else "No clear move"
    return (
        f"{verdict}: of {len(after)} people in both rounds, {up} went up and {down} down. The middle ratio went from "
        f"{rounded(before.spread.value)} to {rounded(after.spread.value)}, and the middle half from "
        f"{rounded(before.spread.low)}–{rounded(before.spread.high)} to "
        f"{rounded(after.spread.low)}–{rounded(after.spread.high)}."
    )


@dataclass(frozen=True)
class RatioSensitivity:
    """The operating points at the lowest and highest of the room's ratios, and at its quartiles."""

    ratios: dict[str, float]
    point: list[OperatingPoint]

    @classmethod
    def of(cls, room: CostRoom, sample: Sample, settings: CostSettings) -> "RatioSensitivity":
        check_one_cost_of_a_miss(settings)
        values, spread = [ratio.value for ratio in room.ratios.values()], room.spread
        ratios = {
            "Lowest": min(values),
            "A quarter are lower": spread.low,
            "Middle": spread.value,
            "A quarter are higher": spread.high,
            "Highest": max(values),
        }
        return cls(ratios, [choose_operating_point(sample, at_ratio(settings, ratio)) for ratio in ratios.values()])

    @property
    def finding(self) -> str:
        lowest, low, _, high, highest = (each.tally.actions for each in self.point)
        cases = self.point[0].settings.words.case.many
        within, overall = (float((one != other).mean()) * PER for one, other in ((low, high), (lowest, highest)))
        if not overall:
            return f"The disagreement changes nothing: everyone's ratio flags the same {cases}."
        middle = (
            f"changes the decision for {rounded(within)} of every {PER:,} {cases}" if within else "changes no decision"
        )
        return (
            f"Within the middle half of the room, the disagreement {middle}. Between its extremes, it changes "
            f"{rounded(overall)} per {PER:,}."
        )

    @property
    def table(self) -> pd.DataFrame:
        words, rows = self.point[0].settings.words, []
        for (person, ratio), point in zip(self.ratios.items(), self.point, strict=True):
            counts = point.tally.counts
            numbers = (
                rounded(PER * count / counts.rows) for count in (counts.flagged, counts.missed, counts.false_alarms)
            )
            rows.append([person, rounded(ratio), rule_text(point), *numbers])
        per = [f"{capitalised(name)} per {PER:,}" for name in ("flagged", words.miss.many, words.false_alarm.many)]
        return pd.DataFrame(rows, columns=distinct_names(["In the room", "Ratio", "Its rule", *per]))


def ratios_table(rounds: Mapping[tuple[str, str, int], EitherOr]) -> pd.DataFrame:
    """Tabulate the cost ratios, from each name, role and round."""
    rows = [(*key, len(own.choices), *np.round(astuple(own.ratio), 2)) for key, own in rounds.items()]
    return pd.DataFrame(
        rows, columns=["Participant", "Role", "Round", "Answers", "Ratio", "Low end (80%)", "High end (80%)"]
    )
