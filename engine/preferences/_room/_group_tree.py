"""The room's rules: a least-squares tree on its average values, over the splits that each person's tree may use."""

import numpy as np
from scipy.special import bdtr

from engine._intervals import student_margin
from engine.preferences._growth import ROOT, Shape, leaf_nodes, leaves_of
from engine.preferences._table_space import TableSpace
from engine.preferences._tree import COVERAGE, Branch, Leaf, Tree, branches

_DEPTH, _LEAVES, _LEAST_GAIN = 3, 6, 0.02
_SMALLEST_LEAF = 4  # or a fifth of the options, if that is fewer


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
    """From people by options: a tree whose wins and losses count people, and the share of the average's variance
    that it accounts for."""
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
