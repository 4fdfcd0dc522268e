"""Growing a tree: by the answers' votes (DT-PBO: Leenders, Quadt et al., arXiv 2512.14263), or on fitted values."""

from dataclasses import dataclass

import numpy as np

from engine.preferences._attributes import Splits

# Node -> split. The root is 1; node a has the children 2a (condition false) and 2a + 1 (true).
Shape = dict[int, int]
ROOT = 1

_LEAST_GAIN = 0.02  # of the values' variance
_SMALLEST_LEAF = 4  # or a tenth of the options, if that is fewer
_FEWEST_FOR = 2


@dataclass(frozen=True)
class TreeLimits:
    depth: int
    leaves: int
    least_score: int
    sticky: bool


SHARED_TREE = TreeLimits(depth=3, leaves=6, least_score=0, sticky=False)  # of a room or a segment


def grow(winners: np.ndarray, losers: np.ndarray, limits: TreeLimits, previous: Shape) -> Shape:
    """Split the leaf with the highest score until a limit is reached.

    `winners` and `losers` are answers by splits: whether that option passes the split. A split's score is
    |answers for - answers against| among the answers whose two options are both in the node. Answers that a
    split cuts are not passed to its children. Equal scores go to the fewest answers cut, then to the first
    split, then to the first node. A split of `previous` stays while it is within one answer of the best.
    """
    votes = winners.view(np.int8) - losers.view(np.int8)

    def offer(node: int, answers: np.ndarray) -> list[tuple[int, int, int, int]]:
        if node.bit_length() > limits.depth or len(answers) < limits.least_score or not votes.shape[1]:
            return []
        within = votes[answers]
        scores = np.abs(within.sum(axis=0, dtype=np.int16))
        best = int(scores.max())
        if best < limits.least_score:
            return []
        split = previous.get(node)
        if split is None or scores[split] < max(best - 1, limits.least_score):
            tied = np.flatnonzero(scores == best)
            split = int(tied[np.count_nonzero(within[:, tied], axis=0).argmin()])
        answers_in[node] = answers
        return [(-int(scores[split]), int(np.count_nonzero(within[:, split])), split, node)]

    shape: Shape = {}
    answers_in: dict[int, np.ndarray] = {}
    offers = offer(ROOT, np.arange(len(votes)))
    while offers and len(shape) + 1 < limits.leaves:
        offers.remove(chosen := min(offers))
        *_, split, node = chosen
        shape[node] = split
        uncut = answers_in[node][votes[answers_in[node], split] == 0]
        passing = winners[uncut, split]
        offers += offer(2 * node, uncut[~passing]) + offer(2 * node + 1, uncut[passing])
    return shape


def grow_on_values(
    splits: Splits, bins: np.ndarray, values: np.ndarray, limits: TreeLimits, duels: np.ndarray | None = None
) -> Shape:
    """Grow a least-squares tree. With `duels`, more of those within a node must be for its split than against."""
    smallest = max(min(_SMALLEST_LEAF, len(values) // 10), 1)
    least = max(_LEAST_GAIN * float(((values - values.mean()) ** 2).sum()), 1e-9)
    if duels is not None:
        votes = np.subtract(*(splits.passes(bins[:, rows]).view(np.int8) for rows in duels.T))

    def totals(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        by_scale = zip(splits.scales, bins, strict=True)
        return np.concatenate(
            [np.bincount(own[rows], weights, len(scale.passes)) @ scale.passes for scale, own in by_scale]
        )

    def offer(node: int, is_inside: np.ndarray) -> list[tuple[float, int, int]]:
        if node.bit_length() > limits.depth or not len(splits):
            return []
        inside[node], rows = is_inside, np.flatnonzero(is_inside)
        counts, sums = totals(rows, None), totals(rows, values[rows] - values[rows].mean())
        is_allowed = np.minimum(counts, len(rows) - counts) >= smallest
        if duels is not None:
            within = votes[is_inside[duels].all(axis=1)] * np.sign(sums)
            is_allowed &= ((within > 0).sum(axis=0) >= _FEWEST_FOR) & (within.sum(axis=0) > 0)
        gains = np.where(is_allowed, sums**2 * len(rows) / np.maximum(counts * (len(rows) - counts), 1), 0).round(6)
        return [(-float(gains.max()), int(gains.argmax()), node)] if gains.max() >= least else []

    shape: Shape = {}
    inside: dict[int, np.ndarray] = {}
    offers = offer(ROOT, np.ones(len(values), bool))
    while offers and len(shape) + 1 < limits.leaves:
        offers.remove(chosen := min(offers))
        _, split, node = chosen
        shape[node], passing = split, splits.passes_one(split, bins)
        offers += offer(2 * node, inside[node] & ~passing) + offer(2 * node + 1, inside[node] & passing)
    return shape


def leaf_nodes(shape: Shape, node: int = ROOT) -> list[int]:
    if node not in shape:
        return [node]
    return leaf_nodes(shape, 2 * node) + leaf_nodes(shape, 2 * node + 1)


def leaves_of(shape: Shape, splits: Splits, bins: np.ndarray) -> np.ndarray:
    """Find each option's leaf, as a position in `leaf_nodes(shape)`."""
    # Leaves are in order, so passing a split moves an option past all the leaves of the other branch.
    leaves = np.zeros(bins.shape[1], np.int16)

    def descend(node: int, inside: np.ndarray) -> None:
        if node in shape:
            passing = splits.passes_one(shape[node], bins) & inside
            np.add(leaves, passing * np.int16(len(leaf_nodes(shape, 2 * node))), out=leaves)
            descend(2 * node, inside ^ passing)
            descend(2 * node + 1, passing)

    descend(ROOT, np.ones(len(leaves), bool))
    return leaves
