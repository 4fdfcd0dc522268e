"""What a rebuild learns from, as matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.fairness._rebuild._counterfactuals import UNTIED


@dataclass(frozen=True, eq=False)
class Evidence:
    cases: np.ndarray
    accepted: np.ndarray
    counterfactuals: np.ndarray
    origins: np.ndarray  # each counterfactual's place among the cases, or UNTIED

    @cached_property
    def weights(self) -> np.ndarray:
        """Of the counterfactuals: those of one case share a weight of 1."""
        return np.where(self.origins == UNTIED, 1, 1 / np.bincount(self.origins + 1)[self.origins + 1])

    def of(self, keep: np.ndarray) -> "Evidence":
        """A counterfactual goes where its case goes."""
        stays, places = np.append(keep, True)[self.origins], np.append(np.cumsum(keep) - 1, UNTIED)
        return Evidence(self.cases[keep], self.accepted[keep], self.counterfactuals[stays], places[self.origins[stays]])

    def blind_to(self, held: np.ndarray) -> "Evidence":
        """Without those cases, and without advice that copies one of them, as "be like this applicant" does."""
        rest, seen = self.of(~held), {row.tobytes() for row in self.cases[held]}
        stays = np.array([row.tobytes() not in seen for row in rest.counterfactuals], bool)
        return Evidence(rest.cases, rest.accepted, rest.counterfactuals[stays], rest.origins[stays])

    def mapped(self, basis: np.ndarray) -> "Evidence":
        return Evidence(self.cases @ basis, self.accepted, self.counterfactuals @ basis, self.origins)
