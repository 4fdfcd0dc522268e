"""The tree as people read it: a frozen value that holds words and numbers, and no model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from engine.preferences._posterior import Fit
from engine.preferences._space import Space
from engine.preferences._tree_growth import ROOT, leaf_nodes
from engine.rounding import with_sign
from engine.wording import counted, listed

COVERAGE = 0.9
Z_90 = float(ndtri((1 + COVERAGE) / 2))


@dataclass(frozen=True)
class Leaf:
    value: float
    margin: float
    count: int
    is_best: bool

    def __str__(self) -> str:
        return f"{with_sign(self.value)} ± {self.margin:.1f}"


@dataclass(frozen=True)
class Branch:
    """The options that meet one more condition."""

    condition: str
    equally: tuple[str, ...]  # conditions on other attributes that pick the same options here
    wins: int  # answers that chose an option of this branch over one of its sibling
    losses: int
    content: "Leaf | tuple[Branch, Branch]"  # the branch with more wins comes first
    bound: tuple[str, bool] | None  # the number that it limits, and whether from below
    is_thin: bool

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


def paths(tree: Tree) -> Iterator[tuple[Branch, ...]]:
    """The way to every branch, in reading order."""

    def below(content: Leaf | tuple[Branch, Branch], path: tuple[Branch, ...]) -> Iterator[tuple[Branch, ...]]:
        for branch in () if isinstance(content, Leaf) else content:
            yield (*path, branch)
            yield from below(branch.content, (*path, branch))

    return below(tree._content, ())


def describe(fit: Fit, duels: np.ndarray) -> Tree:
    splits, bins = fit.space.splits, fit.space.points.bins
    if not fit.shape:
        return Tree(Leaf(0.0, 0.0, bins.shape[1], is_best=False))
    values, spreads = fit.leaf_values()
    leaves = {
        node: Leaf(float(value), Z_90 * float(spread), int(count), bool(value >= values.max() - 1e-9))
        for node, value, spread, count in zip(leaf_nodes(fit.shape), values, spreads, fit.leaf_sizes, strict=True)
    }

    def content(node: int, inside: np.ndarray) -> Leaf | tuple[Branch, Branch]:
        if node in leaves:
            return leaves[node]
        split = fit.shape[node]
        passing = splits.passes_one(split, bins)
        across = duels[inside[duels].all(axis=1) & (passing[duels[:, 0]] != passing[duels[:, 1]])]
        won = passing[across[:, 0]]
        record = int(won.sum()), int((~won).sum())
        return branches(
            fit.space, split, inside, record, _is_thin(across, won), lambda passed, own: content(2 * node + passed, own)
        )

    return Tree(content(ROOT, np.ones(bins.shape[1], bool)))


def branches(
    space: Space,
    split: int,
    inside: np.ndarray,
    record: tuple[int, int],
    is_thin: bool,
    content: Callable[[bool, np.ndarray], Leaf | tuple[Branch, Branch]],
) -> tuple[Branch, Branch]:
    """The two sides of a split of the options `inside`. `record` holds the votes for passing it, and those against."""
    passing, condition = space.splits.passes_one(split, space.points.bins), space.splits.condition(split)
    alike = _same_cuts(space, split, np.flatnonzero(inside), passing, record[0] > record[1])
    yes, no = (
        Branch(
            condition.if_true if passed else condition.if_false,
            tuple(words[not passed] for words in alike),
            record[not passed],
            record[passed],
            content(passed, inside & (passing == passed)),
            (condition.bounds, passed) if condition.bounds else None,
            is_thin,
        )
        for passed in (True, False)
    )
    return (yes, no) if yes.wins > no.wins else (no, yes)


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
