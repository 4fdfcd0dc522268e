"""Dividing rows at random, with one person's rows together and the events spread evenly."""

from collections.abc import Iterator

import numpy as np
import scipy

FOLDS = 5
# With fewer of the rarer outcome, holding rows out costs more precision than refitting costs time.
_PLENTY = 2_000


def lots(units: np.ndarray, labels: np.ndarray, seed: tuple[int, ...]) -> np.ndarray:
    """A number in (0, 1) for each row, the same within a unit, and evenly spaced among the units of each label.

    A unit's label is the highest among its rows. So `lots < share` is a stratified sample.
    """
    _, unit_of_row = np.unique(units, return_inverse=True)
    unit_labels = np.zeros(unit_of_row.max(initial=-1) + 1, int)
    np.maximum.at(unit_labels, unit_of_row, labels.astype(int))
    drawn, rng = np.empty(len(unit_labels)), np.random.default_rng(seed)
    for label in np.unique(unit_labels):
        members = np.flatnonzero(unit_labels == label)
        drawn[members] = (rng.permutation(len(members)) + 0.5) / len(members)
    return drawn[unit_of_row]


def folds(units: np.ndarray, labels: np.ndarray, seed: tuple[int, ...], count: int = FOLDS) -> Iterator[np.ndarray]:
    """The rows held out, fold by fold."""
    fold_of_row = (lots(units, labels, seed) * count).astype(int)
    return (fold_of_row == fold for fold in np.unique(fold_of_row))


def rarer_count(units: np.ndarray, events: np.ndarray) -> int:
    """The number of units that have a row with the event, or one without it, whichever is smaller."""
    return int(min(np.count_nonzero(np.bincount(units[rows])) for rows in (events, ~events)))


def joined(units: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Renumber the units so that those which share an id become one. An id of -1 is a blank, and joins nothing."""
    has_id, count = ids >= 0, units.max() + 1
    size = count + ids.max() + 1
    links = scipy.sparse.coo_array((np.ones(has_id.sum()), (units[has_id], count + ids[has_id])), shape=(size, size))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1][units].astype(int)


def has_rows_to_spare(units: np.ndarray, events: np.ndarray) -> bool:
    return rarer_count(units, events) >= _PLENTY
