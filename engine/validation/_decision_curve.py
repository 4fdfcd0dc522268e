"""Decision curve analysis: net benefit by threshold (Vickers and Elkin, 2006), and the rates at each threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine.costs import ThresholdSweep
from engine.intervals import Estimate, Share
from engine.validation._cases import Linearised, ScoredCases


def decision_curve(sweep: ThresholdSweep, thresholds: np.ndarray, harm: float = 0) -> pd.DataFrame:
    """Give the net benefit, TP / n - FP / n * t / (1 - t) - harm, of flagging from each risk t in [0, 1)."""
    prevalence, odds, cuts = sweep.events / sweep.rows, thresholds / (1 - thresholds), sweep.cut_at(thresholds)
    columns = {
        "net_benefit": (sweep.caught[cuts] - sweep.false_alarms[cuts] * odds) / sweep.rows - harm,
        "treat_all": prevalence - (1 - prevalence) * odds,
    }
    return pd.DataFrame(columns, pd.Index(thresholds, name="threshold"))


@dataclass(frozen=True, eq=False)
class Flagging:
    """What one set of flags does among some cases."""

    cases: ScoredCases
    flags: np.ndarray

    @cached_property
    def flag_rate(self) -> Share:
        return self.cases.share(self.flags, needs_outcome=False)

    @cached_property
    def sensitivity(self) -> Share:
        return self.cases.share(self.flags, self.cases.events)

    @cached_property
    def specificity(self) -> Share:
        return self.cases.share(~self.flags, ~self.cases.events)

    @cached_property
    def ppv(self) -> Share:
        return self.cases.share(self.cases.events, self.flags)

    @cached_property
    def npv(self) -> Share:
        return self.cases.share(~self.cases.events, ~self.flags)

    def linearised_net_benefit(self, risk: float) -> Linearised:
        """The net benefit to someone for whom acting pays from that risk."""
        return self.cases.mean(self.flags * np.where(self.cases.events, 1, -risk / (1 - risk)))

    def net_benefit(self, risk: float) -> Estimate:
        estimate = self.cases.interval(self.linearised_net_benefit(risk))
        return estimate if self.flags.any() else Estimate(0, np.nan, np.nan)  # which says nothing of the next sample
