"""What a miss is worth to a room, from each person's either-or choices."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr

from engine._intervals import Estimate
from engine._shuffling import FEWEST_IN_A_ROLE, roles_p_value
from engine.costs._either_or import EitherOr

FEWEST_CHOICES = 5  # with fewer, a ratio mostly reflects where the questions start


@dataclass(frozen=True, eq=False)
class CostRoom:
    ratios: dict[str, Estimate]  # by person
    roles: dict[str, str]

    @classmethod
    def of(cls, answers: Mapping[str, tuple[EitherOr, str]]) -> "CostRoom":
        ratios = {person: own.ratio for person, (own, _) in answers.items() if len(own.choices) >= FEWEST_CHOICES}
        return cls(ratios, {person: answers[person][1] for person in ratios})

    def __len__(self) -> int:
        return len(self.ratios)

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.log([ratio.value for ratio in self.ratios.values()])

    @cached_property
    def spread(self) -> Estimate:
        """The median person's ratio, between the ends of the middle half of people. No one person can drag it."""
        return Estimate(*np.exp(np.quantile(self._logs, [0.5, 0.25, 0.75])).tolist())

    def _among(self, people: list[str]) -> "CostRoom":
        return CostRoom({each: self.ratios[each] for each in people}, {each: self.roles[each] for each in people})

    @cached_property
    def by_role(self) -> dict[str, "CostRoom"]:
        """Only roles with enough people to hide one among them."""
        rooms = {
            role: self._among([person for person, own in self.roles.items() if own == role])
            for role in sorted(set(self.roles.values()) - {""})
        }
        return {role: room for role, room in rooms.items() if len(room) >= FEWEST_IN_A_ROLE}

    @cached_property
    def roles_p_value(self) -> float | None:
        return roles_p_value([room._logs[:, None] for room in self.by_role.values()])

    def shared_with(self, other: "CostRoom") -> tuple["CostRoom", "CostRoom"]:
        """Both, cut down to the people in both, in one order."""
        people = [person for person in self.ratios if person in other.ratios]
        return self._among(people), other._among(people)


def shifts(before: CostRoom, after: CostRoom) -> tuple[int, int, float]:
    """For two rounds of the same people: how many went up, how many down, and the sign test's p-value."""
    changes = after._logs - before._logs
    up, down = int((changes > 1e-9).sum()), int((changes < -1e-9).sum())
    return up, down, min(2 * float(bdtr(min(up, down), up + down, 0.5)), 1)


def ratios_table(rounds: Mapping[tuple[str, str, int], EitherOr]) -> pd.DataFrame:
    """From each name, role and round."""
    rows = [(*key, len(own.choices), *np.round(astuple(own.ratio), 2)) for key, own in rounds.items()]
    return pd.DataFrame(
        rows, columns=["Participant", "Role", "Round", "Answers", "Ratio", "Low end (80%)", "High end (80%)"]
    )
