"""What can be estimated from a running trial."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from engine.intervals import UNKNOWN, Estimate, student
from engine.trials._actions import allowed_for
from engine.trials._enrolling import outcome_models_of
from engine.trials._gaussian_process import ArrayProcess
from engine.trials._history import as_frame
from engine.trials._state import TrialState

_MOST_REVIEWED = 200


@dataclass(frozen=True)
class TrialEstimates:
    """What a trial has shown so far."""

    FEWEST_FOR_A_GAIN = 5

    state: TrialState

    def one_run_bound(self) -> float:
        """The budget, plus a quantile of the bound's misses, which are beta-binomial. Weights make it approximate."""
        protocol = self.state.protocol
        rows, count = round(self.state.baseline.calibration.effective_size(0, protocol.decay)), len(protocol.safety)
        rank = int(np.ceil((rows + 1) * (1 - protocol.miss_rate) - 1e-9))
        misses = scipy.stats.betabinom.ppf(1 - 0.05 / count, protocol.planned, max(rows + 1 - rank, 1), rank)
        return min((protocol.budget + count * float(misses)) / protocol.planned, 1)

    def gain(self) -> tuple[Estimate, int]:
        """Estimate the gain per departure over what the history predicts, and give the number of departures.

        With their number.
        """
        known = [
            (case.enrolled.cells, self.state.values(case.outcomes)[-1])
            for case in self.state.cases
            if case.departs and self.state.protocol.objective.column in case.outcomes
        ]
        if len(known) < TrialEstimates.FEWEST_FOR_A_GAIN:
            return UNKNOWN, len(known)
        cells, values = zip(*known, strict=True)
        gains = values - self.state.baseline.forecast(as_frame(cells, self.state.baseline.fields)).means[:, -1]
        return student(gains).times(self.state.protocol.objective.sign), len(gains)

    def best_actions(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give the latest cases, and the best action that looks safe for each today, without exploring."""
        protocol, baseline, cases = self.state.protocol, self.state.baseline, self.state.cases[-_MOST_REVIEWED:]
        frame, outcome_models = (
            as_frame([case.enrolled.cells for case in cases], baseline.fields),
            outcome_models_of(self.state, ArrayProcess),
        )
        seen, allowed = baseline.forecast(frame), allowed_for(frame, protocol.exclusions, len(protocol.actions))
        found, caution = [], scipy.special.ndtri(1 - protocol.breach_rate)
        for at, (case, standard) in enumerate((case, case.enrolled.standard) for case in cases):
            posterior = outcome_models.posterior(seen.places[at], standard, seen.means[at], seen.noises[at])
            lows = posterior.means[:-1] - caution * np.sqrt(posterior.variances[:-1] + posterior.noises[:-1, None] ** 2)
            is_near = protocol.actions.within(protocol.largest_step, standard, self.state.went_well)
            is_safe = allowed[at] & is_near & (case.enrolled.thresholds <= lows.T).all(axis=1)
            gains = np.where(is_safe, posterior.means[-1] - posterior.means[-1, standard], 0)
            best = int(gains.argmax())
            found.append((best, gains[best], np.sqrt(posterior.variances[-1, best])))
        return frame, pd.DataFrame(found, columns=["action", "gain", "spread"])
