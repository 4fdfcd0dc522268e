"""Setting the costs: the sliders' stops, and what a miss is worth to one person or a room."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from engine.analyses.thresholds import (
    CostSettings,
    OperatingPoint,
    Sample,
    ScoreColumn,
    Scorer,
    Words,
    at_ratio,
    check_one_cost_of_a_miss,
    choose_operating_point,
    slider_ratio,
)
from engine.costs import HIGHEST, LOWEST, CostRoom, EitherOr
from engine.rounding import PER, rounded
from engine.text.costs import rule_text, so_many
from engine.text.key_figures import KeyFigure
from engine.wording import capitalised, counted, distinct_names, listed

NO_COSTS = "The threshold was set by hand, and no costs of errors were stated."
EXAMPLE_COSTS = "The costs of 5 to 1 are only the example. Nobody is on record as having set or confirmed them."
_MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
_RISKS = np.round([*np.outer([1e-4, 1e-3], np.arange(1, 10)).ravel(), *np.arange(1, 100) / 100], 4)
_MOST_STOPS = 100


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
    return f"To you, one {words.miss.one} is worth about {so_many(slider_ratio(state.ratio.value), words.false_alarm)}."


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
        return NO_COSTS if settings.has_no_costs else EXAMPLE_COSTS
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
        f"In the middle of the room, one {words.miss.one} is worth about "
        f"{so_many(slider_ratio(spread.value), words.false_alarm)}; half "
        f"say {rounded(spread.low)} to {rounded(spread.high)}."
    )


def ratio_figures(room: CostRoom) -> list[KeyFigure]:
    ratios, spread = [ratio.value for ratio in room.ratios.values()], room.spread
    return [
        KeyFigure(
            "Median cost ratio",
            rounded(slider_ratio(spread.value)),
            "",
            f"From {counted(len(room), 'person', 'people')}",
        ),
        KeyFigure("Middle half", f"{rounded(spread.low)} to {rounded(spread.high)}", ""),
        KeyFigure("Range", f"{rounded(min(ratios))} to {rounded(max(ratios))}", ""),
    ]


def room_basis(room: CostRoom) -> str:
    ratios = [ratio.value for ratio in room.ratios.values()]
    return (
        f"From the {counted(len(room), 'person', 'people')} who gave at least {EitherOr.FEWEST_CHOICES} "
        "answers, each weighing "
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
    up, down, p_value = before.shifts_to(after)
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


def cost_top(largest: float) -> int:
    """The power of ten at which the cost sliders end."""
    return max(2, math.ceil(math.log10(max(largest, 1) * 2)))


def cost_stops(top: int, current: float) -> list[float]:
    ladder = [float(f"{mantissa}e{power}") for power in range(top - 3 - (top > 2), top) for mantissa in _MANTISSAS]
    return sorted({0.0, *ladder, 10.0**top, float(current)})


def threshold_stops(sample: Sample, current: float) -> dict[str, float]:
    """List the slider's stops by label, from flagging everybody to flagging nobody.

    The current threshold takes its own label.
    """
    scorer, rising = sample.scorer, sample.sweep.thresholds[:0:-1]
    if len(rising) <= _MOST_STOPS:
        stops = rising
    elif scorer.is_risk:
        risks = _RISKS[min(sample.prevalence / 20, 0.01) <= _RISKS]
        stops = np.array([scorer.threshold_for(float(risk), rising) for risk in (0, *risks)])
    else:
        low, high = rising[len(rising) // 1000], rising[-1 - len(rising) // 1000]
        finest = (high - low) / _MOST_STOPS
        step = min(size for size in np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(finest)) if size >= finest)
        stops = np.array([float(f"{k * step:.12g}") for k in range(math.floor(low / step), math.ceil(high / step) + 1)])
    by_label = {stop_label(scorer, stop): stop for stop in (*stops.tolist(), math.inf, current)}
    return dict(sorted(by_label.items(), key=lambda item: item[1]))


def stop_label(scorer: Scorer, threshold: float) -> str:
    """Label a threshold with enough digits to keep neighbouring stops apart."""
    typed = as_typed(scorer, threshold)
    return "nobody" if typed is None else f"{typed:.3g}%" if scorer.is_risk else f"{typed:,.6g}"


def _typed_factor(scorer: Scorer) -> int:
    """Risks are typed in per cent."""
    return (
        100
        if scorer.is_risk and not (isinstance(scorer.source, ScoreColumn) and scorer.source.scale == "percent")
        else 1
    )


def as_typed(scorer: Scorer, threshold: float) -> float | None:
    if math.isinf(threshold):
        return None
    return float(f"{float(scorer.as_written(np.array(threshold))) * _typed_factor(scorer):.6g}")


def from_typed(scorer: Scorer, typed: float) -> float:
    return float(f"{float(scorer.as_written(np.array(typed))) / _typed_factor(scorer):.15g}")


def typed_range(scorer: Scorer, scores: np.ndarray) -> tuple[float | None, float | None]:
    """The thresholds that may be typed. Any other would flag everybody or nobody, and is probably on another scale."""
    if scorer.is_risk:
        return 0, 100
    written = scorer.as_written(scores)
    return float(written.min()), float(written.max())
