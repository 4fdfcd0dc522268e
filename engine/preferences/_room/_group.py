"""A room's result. Each person is fitted alone and put on one scale, so all weigh the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtr

from engine._shuffling import FEWEST_IN_A_ROLE, roles_p_value
from engine.preferences._interview import Interview
from engine.preferences._ranking import tier_ranks
from engine.preferences._room._camps import FEWEST_ANSWERS, FEWEST_OPTIONS, SMALLEST_CAMP, Divide, divide
from engine.preferences._room._group_tree import group_tree, mean_margin
from engine.preferences._room._tastes import Taste, Yardstick
from engine.preferences._threads import one_thread
from engine.preferences._tree import Z_90, Tree

_RESAMPLES = 200
_WELL_EXPLAINED = 0.8  # of the answers
_DIGITS = 5  # values are kept in single precision


@dataclass(frozen=True)
class Camps:
    divide: Divide
    members: "Group"  # those with enough answers to be placed
    spectrum: str | None = None  # a number on which people's own ideals vary smoothly

    @property
    def are_clear(self) -> bool:
        return self.divide.is_clear and self.spectrum is None

    @cached_property
    def sides(self) -> tuple["Group", "Group"]:
        return self.members.among(self.divide.in_first), self.members.among(~self.divide.in_first)


@dataclass(frozen=True, eq=False)
class Group:
    yardstick: Yardstick
    people: tuple[str, ...]
    roles: tuple[str, ...]
    tastes: tuple[Taste, ...]

    @classmethod
    def of(cls, yardstick: Yardstick, answers: Mapping[str, tuple[Interview, str]]) -> "Group":
        """From each person's answers and role. Those whose answers favour nothing are left out."""
        tastes = {person: taste for person, (interview, _) in answers.items() if (taste := yardstick.taste(interview))}
        return cls(yardstick, tuple(tastes), tuple(answers[person][1] for person in tastes), tuple(tastes.values()))

    def __len__(self) -> int:
        return len(self.people)

    def among(self, is_in: np.ndarray) -> "Group":
        return self._at(np.flatnonzero(is_in).tolist())

    def _at(self, places: list[int]) -> "Group":
        people, roles = (tuple(each[place] for place in places) for each in (self.people, self.roles))
        return Group(self.yardstick, people, roles, tuple(self.tastes[place] for place in places))

    @cached_property
    def values(self) -> np.ndarray:
        """People by options."""
        return np.array([taste.values for taste in self.tastes], np.float32).reshape(
            -1, len(self.yardstick.space.table)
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
        return pd.DataFrame(columns, index=self.yardstick.space.table.index).sort_values("rank", kind="stable")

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
        return pd.DataFrame(ends, index=self.yardstick.space.table.index)

    @property
    def places(self) -> dict[str, int]:
        """By option, best first. One that as many people put first as the leader shares the first place."""
        ranking = self.ranking
        first_for = ranking["first_for"]
        ranks = ranking["rank"].mask((first_for == first_for.iloc[0]) & (first_for > 0), 1)
        return ranks.sort_values(kind="stable").to_dict()

    @cached_property
    def tree(self) -> tuple[Tree, float]:
        return group_tree(self.yardstick.space, self.values)

    @cached_property
    def option_sides(self) -> pd.DataFrame:
        """How many people clearly put each option of the panel above their average, and how many below it."""
        leans = np.array([taste.option_leans for taste in self.tastes])
        sides = {"for": (leans > Z_90).sum(axis=0), "against": (leans < -Z_90).sum(axis=0)}
        return _most_divided_first(pd.DataFrame(sides, index=self.yardstick.space.table.index[self.yardstick.panel]))

    @cached_property
    def attribute_sides(self) -> pd.DataFrame:
        """For each attribute, the condition that people lean on most, and how many clearly favour each side of it.

        A condition that is worse by a declared direction `is_a_price`: it comes with something that people want. Of
        conditions that pick the very same options, one stays.
        """
        space, leans = self.yardstick.space, np.array([taste.split_leans for taste in self.tastes])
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
        """None when the room is too small to tell, or the options or answers too few."""
        members = self.among(np.array([taste.answers >= FEWEST_ANSWERS for taste in self.tastes]))
        if len(members) < 2 * SMALLEST_CAMP or len(self.yardstick.panel) < FEWEST_OPTIONS:
            return None
        with one_thread():
            return Camps(divide(members.values[:, self.yardstick.panel]), members, members._spectrum())

    def _spectrum(self) -> str | None:
        """Standardising bends such a room into a horseshoe, whose ends would pass for camps."""
        fits = np.mean([taste.ideal_fits for taste in self.tastes], axis=0)
        if fits.max(initial=0) < _WELL_EXPLAINED:
            return None
        ideals = np.array([[taste.ideals[fits.argmax()]] for taste in self.tastes])
        return None if divide(ideals).is_clear else self.yardstick.numbers[fits.argmax()]

    @cached_property
    def by_role(self) -> dict[str, "Group"]:
        """Only roles with enough people to hide one among them."""
        groups = {role: self.among(np.array(self.roles) == role) for role in sorted(set(self.roles) - {""})}
        return {role: group for role, group in groups.items() if len(group) >= FEWEST_IN_A_ROLE}

    @cached_property
    def roles_p_value(self) -> float | None:
        with one_thread():
            return roles_p_value([group.values[:, self.yardstick.panel] for group in self.by_role.values()])

    def shared_with(self, other: "Group") -> tuple["Group", "Group"]:
        """Both, cut down to the people in both, in one order."""
        theirs = {person: place for place, person in enumerate(other.people)}
        own = self.among(np.array([person in theirs for person in self.people]))
        return own, other._at([theirs[person] for person in own.people])

    @property
    def likeness(self) -> float:
        """The average correlation between two people's values."""
        people = len(self)
        return (people * float((self.average**2).mean()) - 1) / (people - 1)


def _most_divided_first(sides: pd.DataFrame) -> pd.DataFrame:
    counts = sides[["for", "against"]].to_numpy(int)
    return sides.iloc[np.lexsort((-counts.sum(axis=1), -counts.min(axis=1)))]


def moves(before: Group, after: Group) -> pd.DataFrame:
    """By option, for two rounds of the same two or more people; the largest move first.

    A move `is_clear` if it passes Benjamini and Hochberg's test at 5%, since among many options some move by chance.
    """
    changes = (after.values - before.values).astype(float)
    change, errors = changes.mean(axis=0), changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
    p_values = 2 * stdtr(len(changes) - 1, -np.abs(change) / np.maximum(errors, 10**-_DIGITS))
    # Few people who all move alike have no spread, yet flipping their signs would do as well quite often.
    p_values = np.maximum(p_values, 0.5 ** ((np.abs(changes) > 10**-_DIGITS).sum(axis=0) - 1.0))
    ordered = np.sort(p_values)
    passing = ordered[ordered <= 0.05 * np.arange(1, len(ordered) + 1) / len(ordered)]
    columns = {
        "rank_before": tier_ranks(before.average),
        "rank_after": tier_ranks(after.average),
        "change": change,
        "margin": mean_margin(changes),
        "is_clear": p_values <= passing.max(initial=-1),
    }
    return pd.DataFrame(columns, index=after.yardstick.space.table.index).iloc[
        np.argsort(-np.abs(change), kind="stable")
    ]
