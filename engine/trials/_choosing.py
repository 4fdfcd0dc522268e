"""One step: the gate, the caution, and the choice of an action. Live and simulated trials share it.

The gate and the bound alone give the guarantee. The rest only decides how useful the trial is.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from engine.trials._beliefs import Outlook
from engine.trials._protocol import Method, Protocol, budget

Why = Literal["gate", "ruled out", "unbounded", "caution", "nothing safe", "nothing better", "safe", "probe"]


@dataclass(frozen=True)
class Account:
    """Before a case is enrolled."""

    breach_rate: float
    planned: int
    enrolled: int
    breaches: int
    pending: int  # departures whose outcomes are awaited or lost

    @property
    def budget(self) -> int:
        return budget(self.breach_rate, self.planned)

    @property
    def left(self) -> int:
        return self.budget - self.breaches - self.pending

    @property
    def is_open(self) -> bool:
        return self.left >= 1

    @property
    def on_schedule(self) -> float:
        """The breaches expected by now, on a course that spends half of the budget."""
        return self.enrolled * self.budget / (2 * max(self.planned - 1, 1))

    def caution(self, method: Method) -> float:
        """In standard deviations. It rises when breaches come faster than planned, and may be infinite."""
        if method == "published":
            excess = 2 * (
                self.breaches - self.enrolled * (self.planned * self.breach_rate - 1.5) / max(self.planned - 1, 1)
            )
        else:
            excess = 1 - 2 * self.breach_rate + 4 * self.breach_rate / self.budget * (self.breaches - self.on_schedule)
        return float(ndtri((1 + min(max(excess, 0), 1)) / 2))


@dataclass(frozen=True, eq=False)
class Choice:
    action: int
    why: Why
    caution: float = np.inf
    outlook: Outlook | None = None  # None when it was not needed
    reaches: np.ndarray | None = None  # half the width of the safety bands, by outcome and action
    is_safe: np.ndarray | None = None


def is_breach(values: np.ndarray, thresholds: np.ndarray) -> bool:
    """Of a departure. Standard care is never a breach."""
    return bool((values[: len(thresholds)] < thresholds).any())


def choose(
    account: Account,
    protocol: Protocol,
    standard: int,
    allowed: np.ndarray,
    thresholds: np.ndarray,
    look: Callable[[], Outlook],
    went_well: Collection[int] = (),
) -> Choice:
    """`went_well` holds the actions of earlier departures that were no breach."""
    method = protocol.method
    if not account.is_open:
        return Choice(standard, "gate")
    allowed = allowed & protocol.actions.within(protocol.largest_step, standard, went_well)
    if allowed.sum() < 2:
        return Choice(standard, "ruled out")
    if not np.isfinite(thresholds).all():
        return Choice(standard, "unbounded")
    if (caution := account.caution(method)) == np.inf:
        return Choice(standard, "caution")
    outlook = look()
    noises = outlook.noises[:-1, None] * (method == "adapted")
    reaches = caution * np.sqrt(outlook.variances[:-1] + noises**2)
    room = outlook.means[:-1] - thresholds[:, None]
    is_safe = allowed & (room >= reaches).all(axis=0)
    is_safe[standard] = True
    why: Why = "safe" if is_safe.sum() > 1 else "nothing safe"
    if method == "published":
        action = _most_uncertain(outlook, is_safe, allowed, room, caution)
    else:
        hopes = outlook.means[-1] - outlook.means[-1, standard] + np.sqrt(outlook.variances[-1])
        hopes[standard] = 0
        action = int(np.where(is_safe, hopes, -np.inf).argmax())
        if hopes[action] <= 0:
            action = standard
        # A safe dose shows its neighbours to be safe. A safe treatment says nothing of the others, so they need probes.
        needs_probes = why == "nothing safe" or not protocol.actions.are_numbers
        may_probe = needs_probes and account.breaches + account.pending <= account.on_schedule
        if may_probe and (probe := _probe(outlook, allowed & (hopes > hopes[action]), room, caution)) is not None:
            action, why = probe, "probe"
    return Choice(
        action, "nothing better" if action == standard and why == "safe" else why, caution, outlook, reaches, is_safe
    )


def _probe(outlook: Outlook, is_wanted: np.ndarray, room: np.ndarray, caution: float) -> int | None:
    """Of the actions that could yet prove safe, the least uncertain, which is at first the nearest to standard care."""
    variances, noises = outlook.variances[:-1], outlook.noises[:-1, None]
    could_be_safe = is_wanted & (room + 2 * np.sqrt(variances) >= caution * noises).all(axis=0)
    if not could_be_safe.any():
        return None
    return int(np.where(could_be_safe, (variances / noises**2).max(axis=0), np.inf).argmin())


def _most_uncertain(
    outlook: Outlook, is_safe: np.ndarray, allowed: np.ndarray, room: np.ndarray, caution: float
) -> int:
    """SafeOpt's rule: of the safe actions that may be the best, or may show another to be safe, the least known."""
    assert outlook.covariances is not None
    spreads = np.sqrt(outlook.variances)
    may_be_best = outlook.means[-1] + 3 * spreads[-1] >= (outlook.means[-1] - 3 * spreads[-1])[is_safe].max()
    # By outcome, action tried, and action learned about: if the first were seen at its upper bound.
    between = outlook.covariances[:-1][:, is_safe][:, :, allowed & ~is_safe]
    pulls = between / (outlook.variances[:-1, is_safe, None] + outlook.noises[:-1, None, None] ** 2)
    after = room[:, None, allowed & ~is_safe] + pulls * caution * spreads[:-1, is_safe, None]
    left = np.sqrt(np.maximum(outlook.variances[:-1, None, allowed & ~is_safe] - pulls * between, 0))
    is_candidate = is_safe & may_be_best
    is_candidate[is_safe] |= (after >= caution * left).all(axis=0).any(axis=1)
    return int(np.where(is_candidate, (spreads / outlook.prior_spreads[:, None]).max(axis=0), -np.inf).argmax())
