"""A room's result. Its ranking comes from all the answers together, and its disagreements from each person's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtr

from engine.choices import ChoiceModel
from engine.errors import InputError
from engine.intervals import FEWEST_IN_A_ROLE, roles_p_value, student_margin
from engine.preferences._as_choices import as_choices
from engine.preferences._kernels import Points, Prior
from engine.preferences._pooling import AnswerGaps, Basis, PooledFit, fit_together
from engine.preferences._range_space import RangeSpace
from engine.preferences._ranking import tier_ranks
from engine.preferences._space import TableSpace
from engine.preferences._state import ElicitationState
from engine.preferences._tree import COVERAGE, Z_90, Tree, describe, without_rules
from engine.preferences._tree_growth import SHARED_TREE, grow_on_values, leaves_of
from engine.tables import shown
from engine.threads import one_thread
from engine.wording import distinct_names, shortened

PANEL = 200
_FLAT = 1e-7
FEWEST_TO_POOL = 4
FEW_ANSWERS = 8  # from each person
_BASE = Prior(lines=1, steps=1, wording=1, broad=1)
_LATEST_ANSWERS = 200  # of each person, in the pooled fit
_DRAWS, _RANK_COVERAGE = 200, 0.8
_DIGITS = 5  # values are kept in single precision


@dataclass(frozen=True, eq=False)
class RespondentFit:
    """A lean is an estimate over its own standard deviation."""

    values: np.ndarray  # by option, with mean 0 and standard deviation 1
    option_leans: np.ndarray  # by option of the panel: above the average
    split_leans: np.ndarray  # by split: the options that pass it above those that do not
    answers: int
    gaps: AnswerGaps


class CommonScale:
    """The options on which everyone in a room is judged.

    In ranges each person sees other points, so all are judged on an even spread of new ones.
    """

    def __init__(self, start: TableSpace | RangeSpace) -> None:
        self.start = start
        self._fits: WeakKeyDictionary[ElicitationState, RespondentFit | None] = WeakKeyDictionary()

    @cached_property
    def space(self) -> TableSpace:
        if isinstance(self.start, TableSpace):
            return self.start
        from scipy.stats import qmc  # slow to import

        ranges, units = self.start.ranges, self.start.units
        shares = qmc.Halton(len(ranges), rng=np.random.default_rng(0)).random(PANEL)
        table = pd.DataFrame(self.start.values_at(shares), columns=list(ranges)).drop_duplicates()
        names = [
            ", ".join(
                shown(value, units[name]) if units.get(name) else f"{shortened(name, 12)} {shown(value)}"
                for name, value in point.items()
            )
            for point in table.to_dict("records")
        ]
        return TableSpace(table.set_axis(pd.Index(distinct_names(names), name="option")), list(ranges), units=units)

    @cached_property
    def panel(self) -> np.ndarray:
        """The rows on which uncertainty is worked out: all, or a draw from a large table."""
        rows = self.space.distinct
        return rows if len(rows) <= PANEL else np.sort(np.random.default_rng(0).choice(rows, PANEL, replace=False))

    @cached_property
    def _contrasts(self) -> np.ndarray:
        """Splits by options of the panel."""
        passes = self.space.splits.passes(self.space.points.bins[:, self.panel]).T
        return passes - passes.mean(axis=1, keepdims=True)

    @cached_property
    def _points(self) -> Points:
        """The options, in the terms of the people's own fits."""
        return (
            self.start.at(self.space.table.to_numpy(float)) if isinstance(self.start, RangeSpace) else self.space.points
        )

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.start.kernel(_BASE), self._points[self.panel])

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray]:
        with one_thread():
            return self._basis.features(self._points)

    @property
    def can_pool(self) -> bool:
        """Not if options outside the panel have nothing in common with those in it."""
        return len(self.panel) == len(self.space.distinct) or bool(len(self.space.splits) or self.space.texts)

    def respondent_fit(self, state: ElicitationState) -> RespondentFit | None:
        """Put one person's values on this scale, or give None while their answers favour nothing.

        It is worked out once for each state of a person's answers.
        """
        if state not in self._fits:
            self._fits[state] = self._respondent_fit(state)
        return self._fits[state]

    def _respondent_fit(self, state: ElicitationState) -> RespondentFit | None:
        if not len(state.duels):
            return None
        fit, space = state.fit, state.space
        if isinstance(space, RangeSpace):
            points = space.at(self.space.table.to_numpy(float))
            means = fit.values(points)
        else:
            points, means = space.points, fit.means
        if means.std() < _FLAT:
            return None
        covariance, centred = fit.joint_covariance(points[self.panel]), means[self.panel] - means[self.panel].mean()
        of_options = np.diag(covariance) - 2 * covariance.mean(axis=0) + covariance.mean()
        with one_thread():
            of_splits = ((self._contrasts @ covariance) * self._contrasts).sum(axis=1)
            gaps = AnswerGaps.of(self._basis, space.points, fit.pairs[-_LATEST_ANSWERS:], fit.wins[-_LATEST_ANSWERS:])
        return RespondentFit(
            ((means - means.mean()) / means.std()).astype(np.float32),
            centred / np.sqrt(np.maximum(of_options, _FLAT)),
            self._contrasts @ centred / np.sqrt(np.maximum(of_splits, _FLAT)),
            len(fit.wins),
            gaps,
        )


def group_tree(space: TableSpace, average: np.ndarray, values: np.ndarray) -> tuple[Tree, float]:
    """Fit a tree to the room's `average`, whose wins and losses count people by their own `values`.

    Returns it, and the share of the average's variance that it accounts for.
    """
    if not (shape := grow_on_values(space.splits, space.points.bins, average, SHARED_TREE)):
        return without_rules(len(average)), 0.0
    leaves = leaves_of(shape, space.splits, space.points.bins)
    means = np.bincount(leaves, average) / np.bincount(leaves)

    def by_people(passing: np.ndarray, failing: np.ndarray) -> tuple[int, int, bool]:
        gaps = values[:, passing].mean(axis=1) - values[:, failing].mean(axis=1)
        record = int((gaps > 1e-5).sum()), int((gaps < -1e-5).sum())
        return *record, bool(bdtr(min(record), sum(record), 0.5) > 0.05)

    return describe(space, shape, means, None, by_people), float(means[leaves].var() / average.var())


def mean_margin(by_person: np.ndarray) -> np.ndarray:
    return student_margin(by_person, COVERAGE)


@dataclass(frozen=True, eq=False)
class RoomResult:
    common_scale: CommonScale
    people: tuple[str, ...]
    roles: tuple[str, ...]
    states: tuple[ElicitationState, ...]
    fits: tuple[RespondentFit, ...]
    background: Mapping[str, Mapping[str, str]]  # by person and question
    opted_out: Mapping[str, tuple[ElicitationState, str]] = field(default_factory=dict)  # only ever said "neither"

    @classmethod
    def of(
        cls,
        common_scale: CommonScale,
        answers: Mapping[str, tuple[ElicitationState, str]],
        background: Mapping[str, Mapping[str, str]] | None = None,
    ) -> "RoomResult":
        """Pool from each person's answers and role. Those whose answers favour nothing are left out."""
        fits = {
            person: respondent_fit
            for person, (state, _) in answers.items()
            if (respondent_fit := common_scale.respondent_fit(state))
        }
        states, roles = [answers[person][0] for person in fits], [answers[person][1] for person in fits]
        opted_out = {
            person: own
            for person, own in answers.items()
            if person not in fits and any(answer.is_neither for answer in own[0].answers)
        }
        return cls(
            common_scale, tuple(fits), tuple(roles), tuple(states), tuple(fits.values()), background or {}, opted_out
        )

    def __len__(self) -> int:
        return len(self.people)

    def among(self, is_in: np.ndarray) -> "RoomResult":
        return self._at(np.flatnonzero(is_in).tolist())

    def _at(self, places: list[int]) -> "RoomResult":
        people, roles = (tuple(each[place] for place in places) for each in (self.people, self.roles))
        states = tuple(self.states[place] for place in places)
        return RoomResult(
            self.common_scale, people, roles, states, tuple(self.fits[place] for place in places), self.background
        )

    @cached_property
    def values(self) -> np.ndarray:
        """People by options, each from their own answers alone."""
        return np.array([respondent_fit.values for respondent_fit in self.fits], np.float32).reshape(
            -1, len(self.common_scale.space.table)
        )

    @cached_property
    def _pooled(self) -> tuple[PooledFit, np.ndarray]:
        """The fit, and its values as people by options."""
        with one_thread():
            fit = fit_together([respondent_fit.gaps for respondent_fit in self.fits])
            values = fit.weights.astype(np.float32) @ self.common_scale.features[0].T
        if isinstance(start := self.common_scale.start, TableSpace):
            for own, pulls, respondent_fit in zip(values, fit.pulls, self.fits, strict=True):
                own[respondent_fit.gaps.rows] += respondent_fit.gaps.leftovers @ pulls
            values = values[:, start.points.identity]
        return fit, values - values.mean(axis=1, keepdims=True)

    @cached_property
    def informed_values(self) -> np.ndarray:
        """People by options, each standardised, and each informed by the others' answers if there are enough."""
        if len(self) < FEWEST_TO_POOL or not self.common_scale.can_pool:
            return self.values
        # One spread around one mean fits a room with camps badly, so each person's own fit keeps half the say.
        return _standardised(_standardised(self._pooled[1]) + self.values)

    @cached_property
    def average(self) -> np.ndarray:
        return self.informed_values.mean(axis=0, dtype=float).round(_DIGITS)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Best first. The `spread` ends hold the middle half of people's values; the `rank` ends are of 80%."""
        ranks, (low, high) = tier_ranks(self.average), np.quantile(self.informed_values, [0.25, 0.75], axis=0)
        best, worst = self._likely_ranks()
        columns = {
            "rank": ranks,
            "value": self.average,
            "spread_low": low.astype(float),
            "spread_high": high.astype(float),
            "rank_low": np.minimum(best, ranks),
            "rank_high": np.maximum(worst, ranks),
            "first_for": (self.values >= self.values.max(axis=1, keepdims=True) - 10**-_DIGITS).sum(axis=0),
        }
        return pd.DataFrame(columns, index=self.common_scale.space.table.index).sort_values("rank", kind="stable")

    def _likely_ranks(self) -> np.ndarray:
        """Rank the options in draws of the room's mean values from their posterior."""
        (fit, values), (features, leftover) = self._pooled, self.common_scale.features
        rng, mean = np.random.default_rng(0), values.mean(axis=0)
        ranks, spreads = np.empty((_DRAWS, len(mean)), np.int32), np.sqrt(fit.leftover_variance * leftover)
        with one_thread():
            errors = rng.multivariate_normal(np.zeros(len(fit.errors)), fit.errors, _DRAWS, "ignore", method="eigh")
            for own, error in zip(ranks, errors.astype(np.float32), strict=True):
                drawn = mean + features @ error + spreads * rng.standard_normal(len(mean))
                own[np.argsort(-drawn)] = np.arange(1, len(mean) + 1)
        ends = [(1 - _RANK_COVERAGE) / 2, (1 + _RANK_COVERAGE) / 2]
        # A whole rank stands for half a rank either side, or the ends would hold more than their share.
        best, worst = np.quantile(ranks + np.linspace(-0.5, 0.5, _DRAWS, dtype=np.float32)[:, None], ends, axis=0)
        return np.array([best + 0.5, worst - 0.5]).round().clip(1, len(mean)).astype(int)

    @property
    def places(self) -> dict[str, int]:
        """Each option's place, best first. One that as many people put first as the leader shares the first place."""
        ranking = self.ranking
        first_for = ranking["first_for"]
        ranks = ranking["rank"].mask((first_for == first_for.iloc[0]) & (first_for > 0), 1)
        return ranks.sort_values(kind="stable").to_dict()

    @cached_property
    def tree(self) -> tuple[Tree, float]:
        return group_tree(self.common_scale.space, self.average, self.values)

    @cached_property
    def option_sides(self) -> pd.DataFrame:
        """How many people clearly put each option of the panel above their average, and how many below it."""
        leans = np.array([respondent_fit.option_leans for respondent_fit in self.fits])
        sides = {"for": (leans > Z_90).sum(axis=0), "against": (leans < -Z_90).sum(axis=0)}
        return _most_divided_first(
            pd.DataFrame(sides, index=self.common_scale.space.table.index[self.common_scale.panel])
        )

    @cached_property
    def attribute_sides(self) -> pd.DataFrame:
        """For each attribute, the condition that people lean on most, and how many clearly favour each side of it.

        A condition that is worse by a declared direction `is_a_price`: it comes with something that people want. Of
        conditions that pick the very same options, one stays.
        """
        space, leans = self.common_scale.space, np.array([respondent_fit.split_leans for respondent_fit in self.fits])
        splits, strength, rows = space.splits, (leans**2).sum(axis=0).round(6), []
        for attribute, scale in enumerate(splits.scales):
            if (own := splits.of_attribute(attribute)).stop == own.start:
                continue
            split = own.start + int(strength[own].argmax())
            condition, passing = splits.condition(split), splits.passes_one(split, space.points.bins)
            sides = [
                (condition.if_true, int((leans[:, split] > Z_90).sum()), passing),
                (condition.if_false, int((leans[:, split] < -Z_90).sum()), ~passing),
            ]
            more, fewer = sorted(sides, key=lambda side: -side[1])
            merit = pd.Series(
                space.directions[scale.name].merit(space.options[scale.name])
                if scale.name in space.directions
                else np.zeros(len(passing))
            )
            is_a_price = merit[more[2]].mean() < merit[fewer[2]].mean()
            rows.append((scale.name, *more[:2], *fewer[:2], is_a_price, np.packbits(passing ^ passing[0]).tobytes()))
        table = pd.DataFrame(
            rows, columns=["attribute", "condition", "for", "otherwise", "against", "is_a_price", "cut"]
        )
        table = table.sort_values("is_a_price", kind="stable").drop_duplicates("cut").drop(columns="cut")
        return _most_divided_first(table.set_index("attribute"))

    @property
    def answers(self) -> dict[str, tuple[ElicitationState, str]]:
        return dict(zip(self.people, zip(self.states, self.roles, strict=True), strict=True)) | dict(self.opted_out)

    @cached_property
    def choice_model(self) -> ChoiceModel:
        """The mixed logit of the room's answers, for part-worths, trade-offs, segments and quality."""
        return ChoiceModel.of(as_choices(self.answers, self.background))

    @cached_property
    def segments(self) -> dict[str, "RoomResult"]:
        """The result of each distinct segment, the largest first. Empty if tastes only vary, or cannot be modelled."""
        try:
            found = self.choice_model.segment_list
        except InputError:  # too many attributes or options
            return {}
        ranking = {each.name: each.is_member[: len(self)] for each in found}  # those who opted out come last
        return {name: self.among(marks) for name, marks in ranking.items() if len(found) > 1 and marks.any()}

    @cached_property
    def by_role(self) -> dict[str, "RoomResult"]:
        """The result of each role that has enough people to hide one among them."""
        groups = {role: self.among(np.array(self.roles) == role) for role in sorted(set(self.roles) - {""})}
        return {role: group for role, group in groups.items() if len(group) >= FEWEST_IN_A_ROLE}

    @cached_property
    def roles_p_value(self) -> float | None:
        with one_thread():
            return roles_p_value([group.values[:, self.common_scale.panel] for group in self.by_role.values()])

    def shared_with(self, other: "RoomResult") -> tuple["RoomResult", "RoomResult"]:
        """Cut two rounds down to the people in both, in one order."""
        theirs = {person: place for place, person in enumerate(other.people)}
        own = self.among(np.array([person in theirs for person in self.people]))
        return own, other._at([theirs[person] for person in own.people])

    @property
    def likeness(self) -> float:
        """The average correlation between two people's values."""
        people = len(self)
        return (people * float((self.values.mean(axis=0, dtype=float) ** 2).mean()) - 1) / (people - 1)

    def moves_to(self, after: "RoomResult") -> pd.DataFrame:
        """Tabulate how each option moved between two rounds of the same people, the largest move first.

        A move `is_clear` if it passes Benjamini and Hochberg's test at 5%, since some of many options move by chance.
        """
        changes = (after.values - self.values).astype(float)
        change, errors = changes.mean(axis=0), changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
        p_values = 2 * stdtr(len(changes) - 1, -np.abs(change) / np.maximum(errors, 10**-_DIGITS))
        # Few people who all move alike have no spread, yet flipping their signs would do as well quite often.
        p_values = np.maximum(p_values, 0.5 ** ((np.abs(changes) > 10**-_DIGITS).sum(axis=0) - 1.0))
        ordered = np.sort(p_values)
        passing = ordered[ordered <= 0.05 * np.arange(1, len(ordered) + 1) / len(ordered)]
        columns = {
            "rank_before": tier_ranks(self.average),
            "rank_after": tier_ranks(after.average),
            "change": change,
            "margin": mean_margin(changes),
            "is_clear": p_values <= passing.max(initial=-1),
        }
        return pd.DataFrame(columns, index=after.common_scale.space.table.index).iloc[
            np.argsort(-np.abs(change), kind="stable")
        ]


def _standardised(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(values.std(axis=1, keepdims=True), _FLAT)


def _most_divided_first(sides: pd.DataFrame) -> pd.DataFrame:
    counts = sides[["for", "against"]].to_numpy(int)
    return sides.iloc[np.lexsort((-counts.sum(axis=1), -counts.min(axis=1)))]
