"""Every condition that the tree may use, numbered across the attributes."""

from collections.abc import Sequence

import numpy as np

from engine.preferences._scales import Condition, Scale


class Splits:
    """Options are held as one small bin number per attribute, so that 100,000 of them stay cheap."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self.scales = tuple(scales)
        sizes = [scale.passes.shape[1] for scale in self.scales]
        self.attribute = np.repeat(np.arange(len(sizes)), sizes)
        self.starts = np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return len(self.attribute)

    def of_attribute(self, attribute: int) -> slice:
        return slice(self.starts[attribute], self.starts[attribute + 1])

    def passes(self, bins: np.ndarray) -> np.ndarray:
        """Options by splits, from `bins` (attributes by options)."""
        parts = (scale.passes[row] for scale, row in zip(self.scales, bins, strict=True))
        return np.hstack([np.empty((bins.shape[1], 0), bool), *parts])

    def passes_one(self, split: int, bins: np.ndarray) -> np.ndarray:
        attribute = self.attribute[split]
        return self.scales[attribute].passes[:, split - self.starts[attribute]].take(bins[attribute])

    def condition(self, split: int) -> Condition:
        attribute = self.attribute[split]
        return self.scales[attribute].condition(int(split - self.starts[attribute]))
