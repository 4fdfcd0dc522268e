"""How far one trial can stray from a guarantee that holds on average."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from engine.trials._state import TrialState


@dataclass(frozen=True)
class TrialEstimates:
    """The 95th percentiles of one trial."""

    state: TrialState

    def one_run_bound(self) -> float:
        """The budget, plus a quantile of the bound's misses, which are beta-binomial. Weights make it approximate."""
        protocol = self.state.protocol
        rows, count = round(self.state.baseline.calibration.effective_size(0, protocol.decay)), len(protocol.graded)
        rank = int(np.ceil((rows + 1) * (1 - protocol.miss_rate) - 1e-9))
        misses = scipy.stats.betabinom.ppf(1 - 0.05 / count, protocol.planned, max(rows + 1 - rank, 1), rank)
        return min((protocol.budget + count * float(misses)) / protocol.planned, 1)

    def one_run_harms(self) -> list[int]:
        """By yes/no harm, the budget plus a 95th percentile of how many fewer harms standard care might have had."""
        protocol, found = self.state.protocol, []
        for measure, expected in zip(protocol.safety, self.state.baseline.expectations, strict=False):
            if measure.is_yes_no:
                spread = expected.least_noise * math.sqrt(protocol.planned * (1 + protocol.planned / expected.rows))
                found.append(math.ceil(measure.margin * protocol.planned + scipy.special.ndtri(0.95) * spread))
        return found
