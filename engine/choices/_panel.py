"""Many people's choices as arrays, and the multinomial logit's likelihood for each person's own weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_ENTRIES_AT_ONCE = 200_000
_LARGEST_EXPONENT = 60  # single precision holds it, and no choice is that unlikely


@dataclass(frozen=True, eq=False)
class _Block:
    """People with about as many answers, padded to the same shape."""

    people: np.ndarray
    gaps: np.ndarray  # by person, rejected alternative, task and feature: its features less the chosen one's
    is_shown: np.ndarray  # by person, rejected alternative and task; False for padding

    def odds(self, weights: np.ndarray) -> np.ndarray:
        """Give each rejected alternative's odds against the chosen one, for weights by person, feature and draw."""
        count, others, tasks, features = self.gaps.shape
        utilities = self.gaps.reshape(count, others * tasks, features) @ weights[self.people].astype(np.float32)
        odds = np.exp(np.minimum(utilities, _LARGEST_EXPONENT)).reshape(count, others, tasks, -1)
        return odds * self.is_shown[..., None]


@dataclass(frozen=True, eq=False)
class Panel:
    blocks: list[_Block]
    count: int  # of people
    features: int
    lapses: float = 0  # the share of choices that are taken to be made at random

    @classmethod
    def of(cls, gaps: np.ndarray, task_of_gap: np.ndarray, person_of_task: np.ndarray) -> "Panel":
        """Arrange a row for each rejected alternative. Rows are in order of task, and tasks in order of person."""
        answers, person_of_gap = np.bincount(person_of_task), person_of_task[task_of_gap]
        turn = (np.arange(len(person_of_task)) - np.searchsorted(person_of_task, person_of_task))[task_of_gap]
        place = np.arange(len(gaps)) - np.searchsorted(task_of_gap, task_of_gap)
        sizes, blocks = np.ceil(2 * np.log2(answers)), []
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            entries = len(alike) * answers[alike].max() * (place.max() + 1) * 64
            for people in np.array_split(alike, min(entries // _ENTRIES_AT_ONCE + 1, len(alike))):
                start, stop = np.searchsorted(person_of_gap, [people[0], people[-1] + 1])
                rows = start + np.flatnonzero(np.isin(person_of_gap[start:stop], people))
                shape = len(people), place[rows].max() + 1, answers[people].max()
                block = _Block(people, np.zeros((*shape, gaps.shape[1]), np.float32), np.zeros(shape, bool))
                cells = np.searchsorted(people, person_of_gap[rows]), place[rows], turn[rows]
                block.gaps[cells], block.is_shown[cells] = gaps[rows], True
                blocks.append(block)
        return cls(blocks, len(answers), gaps.shape[1])

    def answered_by(self, weights: np.ndarray, rng: np.random.Generator) -> "Panel":
        """Let simulated people answer the same tasks. `weights` are by copy of the panel, person and feature."""
        blocks = []
        for block in self.blocks:
            people = (block.people + self.count * np.arange(len(weights))[:, None]).ravel()
            gaps = np.tile(np.pad(block.gaps, [(0, 0), (0, 1), (0, 0), (0, 0)]), (len(weights), 1, 1, 1))
            is_shown = np.tile(
                np.pad(block.is_shown, [(0, 0), (0, 1), (0, 0)], constant_values=True), (len(weights), 1, 1)
            )
            utilities = np.einsum("nitk,nk->nit", gaps, weights.reshape(-1, self.features)[people])
            picks = np.where(is_shown, utilities + rng.gumbel(size=is_shown.shape), -np.inf).argmax(axis=1)[:, None]
            gaps = gaps - np.take_along_axis(gaps, picks[..., None], axis=1)
            np.put_along_axis(gaps, picks[..., None], gaps[:, -1:].copy(), axis=1)  # the old choice takes its place
            blocks.append(_Block(people, gaps[:, :-1], is_shown[:, :-1]))
        return Panel(blocks, self.count * len(weights), self.features)

    @cached_property
    def chance(self) -> np.ndarray:
        """Each person's log likelihood if they chose at random."""
        return self.log_likelihoods(np.zeros((self.count, self.features, 1)))[:, 0]

    def log_likelihoods(self, weights: np.ndarray) -> np.ndarray:
        """Give the log likelihood by person and draw, of weights by person, feature and draw."""
        result = np.empty((self.count, weights.shape[2]))
        for block in self.blocks:
            result[block.people] = np.log(self._chances(block, 1 + block.odds(weights).sum(axis=1))).sum(axis=1)
        return result

    def _chances(self, block: _Block, totals: np.ndarray) -> np.ndarray:
        """Give the chance of each choice, from the sum of its alternatives' odds."""
        sizes = 1 + block.is_shown.sum(axis=1, dtype=np.float32)[..., None]
        return (1 - self.lapses) / totals + self.lapses / sizes

    def derivatives(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give each person's log likelihood, its gradient, and minus its Hessian, each averaged over the draws."""
        values, slopes = np.empty(self.count), np.empty((self.count, self.features))
        curvatures, draws = np.empty((self.count, self.features, self.features)), weights.shape[2]
        for block in self.blocks:
            odds = block.odds(weights)
            totals = 1 + odds.sum(axis=1)
            chances, of_choices = odds / totals[:, None], self._chances(block, totals)
            # A choice counts as far as it is no lapse, as in EM.
            counted = chances * ((1 - self.lapses) / (totals * of_choices))[:, None] if self.lapses else chances
            means = np.einsum("nitr->nit", counted) / draws
            products = np.einsum("nitr,njtr->nijt", counted, chances) / draws
            tilted = block.gaps * means[..., None] - np.einsum("nijt,njtk->nitk", products, block.gaps)
            flat = block.gaps.reshape(len(block.people), -1, self.features)
            values[block.people] = np.log(of_choices).sum(axis=(1, 2)) / draws
            slopes[block.people] = -(means.reshape(len(flat), 1, -1) @ flat)[:, 0]
            curvatures[block.people] = tilted.reshape(flat.shape).mT @ flat
        return values, slopes, curvatures
