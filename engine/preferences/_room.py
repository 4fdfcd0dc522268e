"""A room's result. Each person is fitted alone and put on a common scale, so all weigh the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtr

from engine.intervals import FEWEST_IN_A_ROLE, roles_p_value, student_margin
from engine.preferences._camps import CampSplit, divide
from engine.preferences._range_space import RangeSpace
from engine.preferences._ranking import tier_ranks
from engine.preferences._space import TableSpace
from engine.preferences._state import ElicitationState
from engine.preferences._tree import COVERAGE, Z_90, Branch, Leaf, Tree, branches
from engine.preferences._tree_growth import ROOT, Shape, leaf_nodes, leaves_of
from engine.tables import shown
from engine.threads import one_thread
from engine.wording import distinct_names, shortened

PANEL = 200
_FLAT = 1e-7
_PLACES = np.linspace(0, 1, 21)
_ODDS_OF_CARE = 6.0  # against a slip
_DEPTH, _LEAVES, _LEAST_GAIN = 3, 6, 0.02
_SMALLEST_LEAF = 4  # or a fifth of the options, if that is fewer
_RESAMPLES = 200
_WELL_EXPLAINED = 0.8  # of the answers
_DIGITS = 5  # values are kept in single precision


@dataclass(frozen=True, eq=False)
class RespondentFit:
    """A lean is an estimate over its own standard deviation."""

    values: np.ndarray  # by option, with mean 0 and standard deviation 1
    option_leans: np.ndarray  # by option of the panel: above the average
    split_leans: np.ndarray  # by split: the options that pass it above those that do not
    answers: int
    ideals: np.ndarray  # by number attribute: where from 0 to 1 it would be best, if nothing else mattered
    ideal_fits: np.ndarray  # and the share of the answers that this would explain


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
    def numbers(self) -> list[str]:
        """The attributes on which someone could have an ideal."""
        table = self.space.table
        return [name for name in self.space.attributes if table[name].dtype.kind in "iuf" and table[name].nunique() > 3]

    @cached_property
    def _values(self) -> np.ndarray:
        """Options by number attributes."""
        return self.space.table[self.numbers].to_numpy(float, na_value=np.nan)

    @cached_property
    def _candidates(self) -> np.ndarray:
        return np.nanquantile(self._values, _PLACES, axis=0) if self.numbers else np.empty((len(_PLACES), 0))

    def _ideals(self, state: ElicitationState) -> tuple[np.ndarray, np.ndarray]:
        is_table = isinstance(state.space, TableSpace)
        values = self._values if is_table else state.space.options[self.numbers].to_numpy(float)
        winner, loser = (abs(values[rows][:, None] - self._candidates) for rows in state.duels.T)
        agreeing = (winner < loser).sum(axis=0) + (~(winner < loser) & ~(winner > loser)).sum(axis=0) / 2
        weights = _ODDS_OF_CARE ** (agreeing - agreeing.max(axis=0))
        return _PLACES @ weights / weights.sum(axis=0), agreeing.max(axis=0) / len(winner)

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
            means = fit.parts(points).total
        else:
            points, means = space.points, fit.means
        if means.std() < _FLAT:
            return None
        covariance, centred = fit.joint_covariance(points[self.panel]), means[self.panel] - means[self.panel].mean()
        of_options = np.diag(covariance) - 2 * covariance.mean(axis=0) + covariance.mean()
        with one_thread():
            of_splits = ((self._contrasts @ covariance) * self._contrasts).sum(axis=1)
        return RespondentFit(
            ((means - means.mean()) / means.std()).astype(np.float32),
            centred / np.sqrt(np.maximum(of_options, _FLAT)),
            self._contrasts @ centred / np.sqrt(np.maximum(of_splits, _FLAT)),
            len(fit.wins),
            *self._ideals(state),
        )


def grow_on_values(space: TableSpace, values: np.ndarray) -> Shape:
    splits, bins = space.splits, space.points.bins
    smallest = max(min(_SMALLEST_LEAF, len(values) // 5), 1)
    least = max(_LEAST_GAIN * float(((values - values.mean()) ** 2).sum()), 1e-9)

    def offer(node: int, rows: np.ndarray) -> list[tuple[float, int, int]]:
        if node.bit_length() > _DEPTH or not len(splits):
            return []
        inside[node], centred = rows, values[rows] - values[rows].mean()
        counts, sums = (
            np.concatenate(
                [
                    np.bincount(column[rows], weights, len(scale.passes)) @ scale.passes
                    for scale, column in zip(splits.scales, bins, strict=True)
                ]
            )
            for weights in (np.ones(len(rows)), centred)
        )
        is_allowed = np.minimum(counts, len(rows) - counts) >= smallest
        gains = np.where(is_allowed, sums**2 * len(rows) / np.maximum(counts * (len(rows) - counts), 1), 0).round(6)
        return [(-float(gains.max()), int(gains.argmax()), node)] if gains.max() >= least else []

    shape: Shape = {}
    inside: dict[int, np.ndarray] = {}
    offers = offer(ROOT, np.arange(len(values)))
    while offers and len(shape) + 1 < _LEAVES:
        offers.remove(chosen := min(offers))
        _, split, node = chosen
        shape[node], passing = split, splits.passes_one(split, bins)[inside[node]]
        offers += offer(2 * node, inside[node][~passing]) + offer(2 * node + 1, inside[node][passing])
    return shape


def group_tree(space: TableSpace, values: np.ndarray) -> tuple[Tree, float]:
    """Fit the room's tree.

    From people by options: a tree whose wins and losses count people, and the share of the average's variance that it
    accounts for.
    """
    average, splits, bins = values.mean(axis=0, dtype=float), space.splits, space.points.bins
    if not (shape := grow_on_values(space, average)):
        return Tree(Leaf(0.0, 0.0, len(average), is_best=False)), 0.0
    leaves = leaves_of(shape, splits, bins)
    leaf_means = np.bincount(leaves, average) / np.bincount(leaves)

    def content(node: int, inside: np.ndarray) -> Leaf | tuple[Branch, Branch]:
        if node not in shape:
            value = float(leaf_means[leaf_nodes(shape).index(node)])
            margin = mean_margin(values[:, inside].mean(axis=1))
            return Leaf(value, float(margin), int(inside.sum()), bool(value >= leaf_means.max() - 1e-9))
        passing = splits.passes_one(shape[node], bins)
        gaps = values[:, inside & passing].mean(axis=1) - values[:, inside & ~passing].mean(axis=1)
        record = int((gaps > 1e-5).sum()), int((gaps < -1e-5).sum())
        is_thin = bool(bdtr(min(record), sum(record), 0.5) > 0.05)
        return branches(
            space, shape[node], inside, record, is_thin, lambda passed, own: content(2 * node + passed, own)
        )

    return Tree(content(ROOT, np.ones(len(average), bool))), float(leaf_means[leaves].var() / average.var())


def mean_margin(by_person: np.ndarray) -> np.ndarray:
    return student_margin(by_person, COVERAGE)


@dataclass(frozen=True)
class Camps:
    divide: CampSplit
    members: "RoomResult"  # those with enough answers to be placed
    spectrum: str | None = None  # a number on which people's own ideals vary smoothly

    @property
    def are_clear(self) -> bool:
        return self.divide.is_clear and self.spectrum is None

    @cached_property
    def sides(self) -> tuple["RoomResult", "RoomResult"]:
        return self.members.among(self.divide.in_first), self.members.among(~self.divide.in_first)


@dataclass(frozen=True, eq=False)
class RoomResult:
    common_scale: CommonScale
    people: tuple[str, ...]
    roles: tuple[str, ...]
    fits: tuple[RespondentFit, ...]

    @classmethod
    def of(cls, common_scale: CommonScale, answers: Mapping[str, tuple[ElicitationState, str]]) -> "RoomResult":
        """Pool from each person's answers and role. Those whose answers favour nothing are left out."""
        fits = {
            person: respondent_fit
            for person, (state, _) in answers.items()
            if (respondent_fit := common_scale.respondent_fit(state))
        }
        return cls(common_scale, tuple(fits), tuple(answers[person][1] for person in fits), tuple(fits.values()))

    def __len__(self) -> int:
        return len(self.people)

    def among(self, is_in: np.ndarray) -> "RoomResult":
        return self._at(np.flatnonzero(is_in).tolist())

    def _at(self, places: list[int]) -> "RoomResult":
        people, roles = (tuple(each[place] for place in places) for each in (self.people, self.roles))
        return RoomResult(self.common_scale, people, roles, tuple(self.fits[place] for place in places))

    @cached_property
    def values(self) -> np.ndarray:
        """People by options."""
        return np.array([respondent_fit.values for respondent_fit in self.fits], np.float32).reshape(
            -1, len(self.common_scale.space.table)
        )

    @cached_property
    def average(self) -> np.ndarray:
        return self.values.mean(axis=0, dtype=float).round(_DIGITS)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Best first. The `spread` ends hold the middle half of people's values."""
        ranks, (low, high) = tier_ranks(self.average), np.quantile(self.values, [0.25, 0.75], axis=0)
        columns = {
            "rank": ranks,
            "value": self.average,
            "spread_low": low.astype(float),
            "spread_high": high.astype(float),
            "first_for": (self.values >= self.values.max(axis=1, keepdims=True) - 10**-_DIGITS).sum(axis=0),
        }
        return pd.DataFrame(columns, index=self.common_scale.space.table.index).sort_values("rank", kind="stable")

    def resampled_ranks(self) -> pd.DataFrame:
        """The ends of 80% of each option's ranks when the people are resampled.

        This leaves out how unsure each person's fit is. It is no interval for the true rank, so no page shows it.
        """
        ranks = tier_ranks(self.average)
        weights = np.random.default_rng(0).multinomial(len(self), np.full(len(self), 1 / len(self)), _RESAMPLES)
        with one_thread():
            resampled = [
                tier_ranks((row.astype(np.float32) @ self.values / len(self)).round(_DIGITS)).astype(np.int32)
                for row in weights
            ]
        best, worst = np.quantile(resampled, [0.1, 0.9], axis=0, method="nearest")
        ends = {"rank_low": np.minimum(best, ranks), "rank_high": np.maximum(worst, ranks)}
        return pd.DataFrame(ends, index=self.common_scale.space.table.index)

    @property
    def places(self) -> dict[str, int]:
        """Each option's place, best first. One that as many people put first as the leader shares the first place."""
        ranking = self.ranking
        first_for = ranking["first_for"]
        ranks = ranking["rank"].mask((first_for == first_for.iloc[0]) & (first_for > 0), 1)
        return ranks.sort_values(kind="stable").to_dict()

    @cached_property
    def tree(self) -> tuple[Tree, float]:
        return group_tree(self.common_scale.space, self.values)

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

    @cached_property
    def camps(self) -> Camps | None:
        """The test for camps, or None when the people, options or answers are too few."""
        members = self.among(
            np.array([respondent_fit.answers >= CampSplit.FEWEST_ANSWERS for respondent_fit in self.fits])
        )
        if len(members) < 2 * CampSplit.SMALLEST_CAMP or len(self.common_scale.panel) < CampSplit.FEWEST_OPTIONS:
            return None
        with one_thread():
            return Camps(divide(members.values[:, self.common_scale.panel]), members, members._spectrum())

    def _spectrum(self) -> str | None:
        """Standardising bends such a room into a horseshoe, whose ends would pass for camps."""
        fits = np.mean([respondent_fit.ideal_fits for respondent_fit in self.fits], axis=0)
        if fits.max(initial=0) < _WELL_EXPLAINED:
            return None
        ideals = np.array([[respondent_fit.ideals[fits.argmax()]] for respondent_fit in self.fits])
        return None if divide(ideals).is_clear else self.common_scale.numbers[fits.argmax()]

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
        return (people * float((self.average**2).mean()) - 1) / (people - 1)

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


def _most_divided_first(sides: pd.DataFrame) -> pd.DataFrame:
    counts = sides[["for", "against"]].to_numpy(int)
    return sides.iloc[np.lexsort((-counts.sum(axis=1), -counts.min(axis=1)))]
