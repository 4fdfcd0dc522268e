"""Frames for the live sliders: all that the Costs page shows at each stop, worked out beforehand.

The browser only puts a frame's texts and positions in place, so no mathematics is written twice.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from engine.analyses.thresholds import NOBODY, PRACTICE, OperatingPoint, Sample, Words, choose_operating_point, moved
from engine.costs import ConfusionCounts, Costs, ThresholdSweep
from engine.errors import InputError
from engine.fairness import Grouping, ShownGroups
from engine.figures._costs import COLUMNS, crowd
from engine.rounding import PER, percent, rounded
from engine.tables import Table, members_of
from engine.text.cost_ratio import cost_stops, stop_label, threshold_stops
from engine.text.cost_tables import cost_names
from engine.text.costs import per_thousand, rule_text
from engine.wording import capitalised

Json = dict[str, Any]
THRESHOLD = "threshold"
_SIDE = 1_000  # a chart's positions run from 0 to this, from its top left
_MOST_GROUPS = 5
_FEWEST_EVENTS = 20  # a bar has no interval, so a group with fewer gets none
_CURVE_POINTS = 40
_MOST_CASES_ONE_BY_ONE = 100_000  # above this, a rule that is not one cut gets no frames, and follows on release


@dataclass(frozen=True, eq=False)
class LiveGroups:
    """The largest groups, each with its own counts at every cut."""

    members: dict[str, np.ndarray]
    sweeps: list[ThresholdSweep]

    @classmethod
    def of(cls, sample: Sample, table: Table, grouping: Grouping) -> "LiveGroups":
        if not grouping.columns:
            return cls({}, [])
        labels = grouping.of(table.frame, table.units)[sample.positions]
        shown = members_of(ShownGroups.of(labels, sample.rows.units[sample.firsts], beside_totals=True).labels)
        enough = [name for name, own in shown.items() if sample.events[own].sum() >= _FEWEST_EVENTS]
        largest = sorted(enough, key=lambda name: -len(shown[name]))[: _MOST_GROUPS if len(enough) > 1 else 0]
        members, sweeps = {}, []
        for name in (name for name in shown if name in largest):
            own = shown[name]
            with suppress(InputError):  # too few of the group reach the horizon
                sweeps.append(
                    ThresholdSweep.of(sample.events[own], sample.scores[own], sample.weights and sample.weights.at(own))
                )
                members[name] = own
        return cls(members, sweeps)

    def sensitivities(self, point: OperatingPoint) -> list[float]:
        if not point.is_whole_cut:
            return [point.tally.at(own).counts.sensitivity.value for own in self.members.values()]
        return [sweep.caught[sweep.cut_at(point.rule.threshold)] / sweep.events for sweep in self.sweeps]


@dataclass(frozen=True, eq=False)
class SliderFrames:
    point: OperatingPoint
    groups: LiveGroups
    top: int  # the power of ten at which the cost sliders end
    people: int = 1_000

    def as_json(self) -> Json:
        """Give the frame in force with its intervals, each slider with a frame for every stop, and what stays put."""
        sweep, counts, words = self.point.sample.sweep, self.point.tally.counts, self.point.settings.words
        titles = (words.miss.many, words.false_alarm.many, "flagged", "cost")
        rates = [counts.share(rate).estimate.times(PER) for rate in ("missed", "false_alarms", "flag_rate")]
        forms: list[Callable[[float], str]] = [rounded, rounded, rounded, partial(per_thousand, words=words)]
        intervals = zip([*rates, self.point.tally.cost], forms, strict=True)
        roc = sweep.false_alarms[self._cuts] / (sweep.others or 1), sweep.caught[self._cuts] / (sweep.events or 1)
        return {
            "titles": [f"{capitalised(name)} per {PER:,}" for name in titles],
            "intervals": [
                f"{form(own.low)} to {form(own.high)}" if own.low <= own.high else "" for own, form in intervals
            ],
            "now": self.frame(self.point),
            "sliders": list(self._sliders()),
            "crowd": {
                "people": self.people,
                "columns": COLUMNS[self.people],
                "title": f"Of {self.people:,} {words.case.many}",
            },
            "groups": list(self.groups.members),
            "axis": self._axis,
            "roc": _path(np.append(0, roc[0]), np.append(0, roc[1])),
        }

    def _sliders(self) -> Iterator[Json]:
        point, settings = self.point, self.point.settings
        for field in ("false_negative", "false_positive"):
            if field not in settings.cost_columns:
                stops = cost_stops(self.top, now := float(getattr(settings.costs, field)))
                labels = [f"{cost:,.12g} {settings.words.unit}".strip() for cost in stops]
                yield self._slider(field, f"{cost_names(settings.words)[field]} costs", stops, labels, stops.index(now))
        by_label, now, scorer = self._by_label, self._threshold_of(point), point.sample.scorer
        title = (
            "Threshold: risk from"
            if scorer.is_risk
            else f"Threshold: {scorer.name} {'from' if scorer.rises else 'up to'}"
        )
        if point.rule.reviewer:
            title = title.replace("Threshold", "Without review")
        yield self._slider(
            THRESHOLD, title, list(by_label.values()), list(by_label), list(by_label).index(stop_label(scorer, now))
        )

    def _slider(self, name: str, title: str, stops: list[float], labels: list[str], place: int) -> Json:
        return {
            "name": name,
            "title": title,
            "values": [repr(stop) for stop in stops],  # as text, since JSON has no infinity
            "labels": labels,
            "place": place,
            "frames": [self._frame_at(name, stop) for stop in stops],
        }

    def _frame_at(self, slider: str, value: float) -> Json | None:
        is_slow = not (self.point.is_one_threshold and self.point.is_whole_cut)
        if is_slow and len(self.point.sample) > _MOST_CASES_ONE_BY_ONE:
            return None
        try:
            frame = self.frame(choose_operating_point(self.point.sample, moved(self.point.settings, slider, value)))
        except InputError:  # the page will give the reason on release
            return None
        return frame | {"curve": None} if slider == THRESHOLD else frame  # the curve in force serves

    def frame(self, point: OperatingPoint) -> Json:
        sample, words = point.sample, point.settings.words
        counts, cost = _counts_and_cost(point)
        rival, theirs, their_cost = self._comparator(point)
        heights = self._costs_at(point, self._cuts)
        low, high = self._cost_range(point, heights)
        sensitivities, threshold = self.groups.sensitivities(point), self._threshold_of(point)
        return {
            "sentence": f"{rule_text(point)}.",
            "threshold": (
                int(np.searchsorted(self._offered, threshold).clip(max=len(self._offered) - 1)),
                stop_label(sample.scorer, threshold),
            ),
            "figures": _figures(counts, cost, words),
            "rivals": [f"{rival}: {text}" for text in _figures(theirs, their_cost, words)],
            "crowd": [kind[:2] for kind in crowd(point, self.people)],
            "curve": {
                "path": _path(self._across(sample.sweep.thresholds[self._cuts]), (heights - low) / (high - low)),
                "ends": [per_thousand(end, words) for end in (low, high)],
            },
            "onCurve": _place(self._across(np.array(threshold)), (cost - low) / (high - low)),
            "onRoc": _place(
                counts.false_alarms / (counts.rows - counts.events or 1), counts.caught / (counts.events or 1)
            ),
            "groups": [(round(100 * own, 1), percent(own)) for own in sensitivities],
        }

    @staticmethod
    def _threshold_of(point: OperatingPoint) -> float:
        return point.cheapest_threshold if point.rule.on_gain else point.rule.threshold

    def _costs_at(self, point: OperatingPoint, cuts: np.ndarray) -> np.ndarray:
        if point.case_costs.vary:
            return (self.point if point.settings.costs == self.point.settings.costs else point).costs_at(cuts)
        return point.sample.sweep.cost(point.settings.costs, cuts)

    def _cost_range(self, point: OperatingPoint, heights: np.ndarray) -> tuple[float, float]:
        """When events are rare, flagging everybody is so dear that it would flatten the part that matters."""
        low, ends = min(heights.min(), 0), self._costs_at(point, np.array([0, point.sample.sweep.last]))
        high = min(max(heights.max(), *ends), low + 2.5 * (ends.min() - low))
        return low, high if high > low else max(heights.max(), low + 1)

    def _comparator(self, point: OperatingPoint) -> tuple[str, ConfusionCounts, float]:
        """Current practice where it is recorded for every case, or else flagging nobody. No slider changes which."""
        name = PRACTICE if PRACTICE in self.point.pairs and self.point.is_on_all_cases(PRACTICE) else NOBODY
        theirs = self.point.baselines[name]
        if point.case_costs.vary:
            return capitalised(name), theirs.counts, replace(theirs, case_costs=point.case_costs).cost.value
        return capitalised(name), theirs.counts, _cost_of(theirs.counts, point.settings.costs)

    @cached_property
    def _cuts(self) -> np.ndarray:
        """The cuts that the curves pass through: those of the threshold's stops, thinned."""
        sample = self.point.sample
        cuts = np.unique(sample.sweep.cut_at(self._stops).clip(1))
        return np.unique(np.append(cuts[:: math.ceil(len(cuts) / (2 * _CURVE_POINTS))], [cuts[-1], sample.sweep.last]))

    @cached_property
    def _by_label(self) -> dict[str, float]:
        return threshold_stops(self.point.sample, self._threshold_of(self.point))

    @cached_property
    def _offered(self) -> np.ndarray:
        return np.array(list(self._by_label.values()))

    @cached_property
    def _stops(self) -> np.ndarray:
        """The stops without the threshold in force, so that the curves stay put when it changes."""
        return np.array(list(threshold_stops(self.point.sample, math.inf).values()))[:-1]

    def _across(self, thresholds: np.ndarray) -> np.ndarray:
        """Place thresholds as the slider does, by its stops, so that the mark moves with the hand."""
        return np.interp(thresholds, self._stops, np.linspace(0, 1, len(self._stops)))

    @property
    def _axis(self) -> list[tuple[int, str]]:
        places = np.unique(np.linspace(0, len(self._stops) - 1, 3).round().astype(int))
        return [
            (
                round(100 * place / max(len(self._stops) - 1, 1)),
                stop_label(self.point.sample.scorer, self._stops[place]),
            )
            for place in places
        ]


def _counts_and_cost(point: OperatingPoint) -> tuple[ConfusionCounts, float]:
    if not point.is_whole_cut or point.case_costs.vary:
        return point.tally.counts, point.tally.cost.value
    (cleared, false_alarms, _), (missed, caught, _) = point.action_table.tolist()
    counts = ConfusionCounts(caught, missed, false_alarms, cleared)
    return counts, _cost_of(counts, point.settings.costs)


def _cost_of(counts: ConfusionCounts, costs: Costs) -> float:
    prices = costs.true_positive, costs.false_negative, costs.false_positive, costs.true_negative
    return float(np.dot(counts.cells, prices) / counts.rows)


def _figures(counts: ConfusionCounts, cost: float, words: Words) -> list[str]:
    shown = counts.per(PER)
    return [*map(rounded, (shown.missed, shown.false_alarms, shown.flagged)), per_thousand(cost, words)]


def _place(across: Any, up: Any) -> tuple[int, int]:
    return round(_SIDE * float(across)), round(_SIDE * (1 - float(np.clip(up, 0, 1))))


def _path(across: np.ndarray, up: np.ndarray) -> str:
    points = np.column_stack([across, 1 - up.clip(-1, 3)]) * _SIDE
    return " ".join(map(str, points.round().astype(int).ravel().tolist()))
