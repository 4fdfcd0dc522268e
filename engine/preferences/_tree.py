"""The tree as people read it: a frozen value that holds words and numbers, and no model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from engine.preferences._space import Space
from engine.preferences._tree_growth import ROOT, Shape, leaf_nodes, leaves_of
from engine.rounding import with_sign
from engine.wording import counted, listed

COVERAGE = 0.9
Z_90 = float(ndtri((1 + COVERAGE) / 2))


@dataclass(frozen=True)
class Leaf:
    value: float
    margin: float | None
    count: int
    is_best: bool

    def __str__(self) -> str:
        return with_sign(self.value) + ("" if self.margin is None else f" ± {self.margin:.1f}")


@dataclass(frozen=True)
class Branch:
    """The options that meet one more condition."""

    condition: str
    equally: tuple[str, ...]  # conditions on other attributes that pick the same options here
    wins: int  # answers that chose an option of this branch over one of its sibling
    losses: int
    content: "Leaf | tuple[Branch, Branch]"  # the preferred branch comes first
    bound: tuple[str, bool] | None  # the number that it limits, and whether from below
    is_thin: bool
    is_preferred: bool

    @property
    def or_equally(self) -> str:
        return f" (or equally: {listed(self.equally, most=3, last='or')})" if self.equally else ""


@dataclass(frozen=True)
class Tree:
    """A preference tree, as a frozen value. `str(tree)` gives the rules."""

    _content: Leaf | tuple[Branch, Branch]

    def __str__(self) -> str:
        if isinstance(self._content, Leaf):
            return "No rule yet."
        lines = []
        for path in paths(self):
            branch = path[-1]
            line = f"{'    ' * (len(path) - 1)}{branch.condition}{branch.or_equally}"
            line += f" [won {branch.wins}, lost {branch.losses}]"
            if isinstance(leaf := branch.content, Leaf):
                line += f": value {leaf}, {counted(leaf.count, 'option')}{', best' if leaf.is_best else ''}"
            lines.append(line)
        return "\n".join(lines)


def without_rules(options: int) -> Tree:
    return Tree(Leaf(0.0, 0.0, options, is_best=False))


def paths(tree: Tree) -> Iterator[tuple[Branch, ...]]:
    """The way to every branch, in reading order."""

    def below(content: Leaf | tuple[Branch, Branch], path: tuple[Branch, ...]) -> Iterator[tuple[Branch, ...]]:
        for branch in () if isinstance(content, Leaf) else content:
            yield (*path, branch)
            yield from below(branch.content, (*path, branch))

    return below(tree._content, ())


# From the marks of a split's passing and failing options: the votes for passing and against, and whether they are thin.
Tally = Callable[[np.ndarray, np.ndarray], tuple[int, int, bool]]


def by_answers(duels: np.ndarray) -> Tally:
    def tally(passing: np.ndarray, failing: np.ndarray) -> tuple[int, int, bool]:
        across = duels[passing[duels].any(axis=1) & failing[duels].any(axis=1)]
        won = passing[across[:, 0]]
        return int(won.sum()), int((~won).sum()), _is_thin(across, won)

    return tally


def describe(space: Space, shape: Shape, values: np.ndarray, margins: np.ndarray | None, tally: Tally) -> Tree:
    """Put a tree into words, from the value of each leaf and the margin of its interval."""
    splits, bins, nodes = space.splits, space.points.bins, leaf_nodes(shape)
    by_option = values[leaves_of(shape, splits, bins)]

    def content(node: int, inside: np.ndarray) -> Leaf | tuple[Branch, Branch]:
        if node not in shape:
            value, margin = (
                float(values[nodes.index(node)]),
                None if margins is None else float(margins[nodes.index(node)]),
            )
            return Leaf(value, margin, int(inside.sum()), bool(value >= values.max() - 1e-9))
        passing, condition = splits.passes_one(shape[node], bins), splits.condition(shape[node])
        *record, is_thin = tally(inside & passing, inside & ~passing)
        passing_leads = bool(by_option[inside & passing].mean() > by_option[inside & ~passing].mean())
        alike = _same_cuts(space, shape[node], np.flatnonzero(inside), passing, passing_leads)
        ahead, behind = (
            Branch(
                condition.if_true if passed else condition.if_false,
                tuple(words[not passed] for words in alike),
                record[not passed],
                record[passed],
                content(2 * node + passed, inside & (passing == passed)),
                (condition.bounds, passed) if condition.bounds else None,
                is_thin or record[not passing_leads] <= record[passing_leads],
                passed == passing_leads,
            )
            for passed in (passing_leads, not passing_leads)
        )
        return ahead, behind

    return Tree(content(ROOT, np.ones(bins.shape[1], bool)))


def _is_thin(duels: np.ndarray, won: np.ndarray) -> bool:
    """Whether coin flips would split this unevenly one time in ten, or one option alone accounts for the rule."""
    supporting = duels[won == (won.mean() > 0.5)]
    by_chance = bdtr(len(duels) - len(supporting), len(duels), 0.5) > 0.1
    return bool(by_chance or min(len(set(side)) for side in supporting.T) == 1)


def _same_cuts(
    space: Space, split: int, rows: np.ndarray, passing: np.ndarray, passing_won: bool
) -> list[tuple[str, str]]:
    """Conditions on other attributes that part `rows` in the same way: the answers cannot choose among them.

    One that goes against a declared direction is no reason for the choice, but its price, and is left out.
    """
    splits, bins = space.splits, space.points.bins
    sample = rows[:: len(rows) // 100 + 1]
    agreement = splits.passes(bins[:, sample]) == passing[sample, None]
    found: dict[int, tuple[str, str]] = {}
    for other in np.flatnonzero(agreement.all(axis=0) | ~agreement.any(axis=0)).tolist():
        attribute = splits.attribute[other]
        if attribute != splits.attribute[split] and attribute not in found:
            same = (splits.passes_one(other, bins) == passing)[rows]
            if (same.all() or not same.any()) and not _is_worse(space, attribute, rows, passing[rows] == passing_won):
                words = splits.condition(other)
                found[attribute] = (words.if_true, words.if_false) if same[0] else (words.if_false, words.if_true)
    return list(found.values())


def _is_worse(space: Space, attribute: int, rows: np.ndarray, won: np.ndarray) -> bool:
    name = space.splits.scales[attribute].name
    if name not in space.directions or won.all() or not won.any():
        return False
    standing = space.directions[name].standing(space.options[name].iloc[rows])
    return bool(standing[won].mean() < standing[~won].mean())
