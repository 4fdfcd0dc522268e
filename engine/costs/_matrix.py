"""Any number of classes and actions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError
from engine.wording import named, quoted


@dataclass(frozen=True)
class CostMatrix:
    """The cost of each action under each truth. Rows are the truth, and columns are actions."""

    MOST_CLASSES = 20

    classes: tuple[str, ...]
    actions: tuple[str, ...]
    costs: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        for what, names in (("classes", self.classes), ("actions", self.actions)):
            if not 2 <= len(names) <= CostMatrix.MOST_CLASSES or len(set(names)) < len(names):
                raise InputError(f"Give 2 to {CostMatrix.MOST_CLASSES} {what}, each with a name of its own.")
        if len(blanks := np.argwhere(~np.isfinite(self.array))):
            truth, action = blanks[0]
            raise InputError(
                f"The cost of {quoted(self.actions[action])} when the truth is {quoted(self.classes[truth])} is "
                "blank. Type a number; 0 means free."
            )

    @property
    def array(self) -> np.ndarray:
        return np.array(self.costs, float)

    @classmethod
    def of(
        cls, classes: Sequence[str], actions: Sequence[str], by_name: Mapping[tuple[str, str], float | None]
    ) -> "CostMatrix":
        """Make a matrix from costs by truth and action. A cost never moves to another name."""
        rows = ((by_name.get((truth, action)) for action in actions) for truth in classes)
        return cls(
            tuple(classes),
            tuple(actions),
            tuple(tuple(math.nan if cost is None else cost for cost in row) for row in rows),
        )

    @property
    def by_name(self) -> dict[tuple[str, str], float | None]:
        return {
            (truth, action): cost
            for truth, row in zip(self.classes, self.costs, strict=True)
            for action, cost in zip(self.actions, row, strict=True)
        }

    def expected_costs(self, probabilities: np.ndarray) -> np.ndarray:
        """The expected cost of each action."""
        return probabilities @ self.array

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The cheapest action for each row, and of equally cheap ones the first."""
        risks = probabilities @ (self.array - self.array.min(axis=1, keepdims=True))
        return (risks <= risks.min(axis=-1, keepdims=True) * (1 + 1e-12)).argmax(axis=-1)

    @property
    def cautions(self) -> list[str]:
        costs = self.array
        if (is_always_best := (costs == costs.min(axis=1, keepdims=True)).all(axis=0)).any():
            action = quoted(self.actions[is_always_best.argmax()])
            return [f"{action} is cheapest whatever the truth, so no probability can change the choice."]
        if costs.shape[0] == costs.shape[1] and (costs.diagonal() == costs.max(axis=1)).all():
            return ["In each row the matching action is the dearest. These look like benefits: give harms as costs."]
        flat = [name for name, row in zip(self.classes, costs, strict=True) if not np.ptp(row)]
        return ([f"Every action costs the same when the truth is {named(flat, last='or')}."] if flat else []) + [
            f"{quoted(self.actions[worse])} is never chosen: {quoted(self.actions[beats.argmax()])} is always cheaper."
            for worse, beats in enumerate((costs[:, None, :] - costs[:, :, None]).max(axis=0) < 0)
            if beats.any()
        ]
