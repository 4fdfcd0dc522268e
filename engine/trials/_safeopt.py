"""One step: the gate, the caution, and the choice of an action. Live and simulated trials share it.

The gate and the bound alone give the guarantee. The rest only decides how useful the trial is.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from engine.trials._gaussian_process import ActionPosterior
from engine.trials._protocol import Protocol, TrialMethod, budget

Why = Literal["gate", "ruled out", "unbounded", "caution", "nothing safe", "nothing better", "safe", "probe"]


@dataclass(frozen=True)
class SafetyBudget:
    """The safety budget as it stands before a case is enrolled."""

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

    def caution(self, method: TrialMethod) -> float:
        """Give the caution β, in standard deviations.

        It rises when breaches come faster than planned, and may be infinite.
        """
        if method == "published":
            excess = 2 * (
                self.breaches - self.enrolled * (self.planned * self.breach_rate - 1.5) / max(self.planned - 1, 1)
            )
        else:
            excess = 1 - 2 * self.breach_rate + 4 * self.breach_rate / self.budget * (self.breaches - self.on_schedule)
        return float(ndtri((1 + min(max(excess, 0), 1)) / 2))


@dataclass(frozen=True, eq=False)
class ActionChoice:
    action: int
    why: Why
    caution: float = np.inf
    posterior: ActionPosterior | None = None  # None when it was not needed
    reaches: np.ndarray | None = None  # half the width of the safety bands, by outcome and action
    is_safe: np.ndarray | None = None


def is_breach(values: np.ndarray, thresholds: np.ndarray) -> bool:
    """Whether a departure's outcomes fall short of its limits. Standard care is never a breach."""
    return bool((values[: len(thresholds)] < thresholds).any())


def choose(
    account: SafetyBudget,
    protocol: Protocol,
    standard: int,
    allowed: np.ndarray,
    thresholds: np.ndarray,
    look: Callable[[], ActionPosterior],
    went_well: Collection[int] = (),
) -> ActionChoice:
    """Choose a case's action: the gate first, then the safe set, then the most promising action in it.

    `went_well` holds the actions of earlier departures that were no breach.
    """
    method = protocol.method
    if not account.is_open:
        return ActionChoice(standard, "gate")
    allowed = allowed & protocol.actions.within(protocol.largest_step, standard, went_well)
    if allowed.sum() < 2:
        return ActionChoice(standard, "ruled out")
    if not np.isfinite(thresholds).all():
        return ActionChoice(standard, "unbounded")
    if (caution := account.caution(method)) == np.inf:
        return ActionChoice(standard, "caution")
    posterior = look()
    noises = posterior.noises[:-1, None] * (method == "adapted")
    reaches = caution * np.sqrt(posterior.variances[:-1] + noises**2)
    room = posterior.means[:-1] - thresholds[:, None]
    is_safe = allowed & (room >= reaches).all(axis=0)
    is_safe[standard] = True
    why: Why = "safe" if is_safe.sum() > 1 else "nothing safe"
    if method == "published":
        action = _most_uncertain(posterior, is_safe, allowed, room, caution)
    else:
        hopes = posterior.means[-1] - posterior.means[-1, standard] + np.sqrt(posterior.variances[-1])
        hopes[standard] = 0
        action = int(np.where(is_safe, hopes, -np.inf).argmax())
        if hopes[action] <= 0:
            action = standard
        # A safe dose shows its neighbours to be safe. A safe treatment says nothing of the others, so they need probes.
        needs_probes = why == "nothing safe" or not protocol.actions.are_numbers
        may_probe = needs_probes and account.breaches + account.pending <= account.on_schedule
        if may_probe and (probe := _probe(posterior, allowed & (hopes > hopes[action]), room, caution)) is not None:
            action, why = probe, "probe"
    return ActionChoice(
        action, "nothing better" if action == standard and why == "safe" else why, caution, posterior, reaches, is_safe
    )


def _probe(posterior: ActionPosterior, is_wanted: np.ndarray, room: np.ndarray, caution: float) -> int | None:
    """Find the least uncertain action that could yet prove safe, which is at first the nearest to standard care."""
    variances, noises = posterior.variances[:-1], posterior.noises[:-1, None]
    could_be_safe = is_wanted & (room + 2 * np.sqrt(variances) >= caution * noises).all(axis=0)
    if not could_be_safe.any():
        return None
    return int(np.where(could_be_safe, (variances / noises**2).max(axis=0), np.inf).argmin())


def _most_uncertain(
    posterior: ActionPosterior, is_safe: np.ndarray, allowed: np.ndarray, room: np.ndarray, caution: float
) -> int:
    """SafeOpt's rule: of the safe actions that may be the best, or may show another to be safe, the least known."""
    assert posterior.covariances is not None
    spreads = np.sqrt(posterior.variances)
    may_be_best = posterior.means[-1] + 3 * spreads[-1] >= (posterior.means[-1] - 3 * spreads[-1])[is_safe].max()
    # By outcome, action tried, and action learned about: if the first were seen at its upper bound.
    between = posterior.covariances[:-1][:, is_safe][:, :, allowed & ~is_safe]
    pulls = between / (posterior.variances[:-1, is_safe, None] + posterior.noises[:-1, None, None] ** 2)
    after = room[:, None, allowed & ~is_safe] + pulls * caution * spreads[:-1, is_safe, None]
    left = np.sqrt(np.maximum(posterior.variances[:-1, None, allowed & ~is_safe] - pulls * between, 0))
    is_candidate = is_safe & may_be_best
    is_candidate[is_safe] |= (after >= caution * left).all(axis=0).any(axis=1)
    return int(np.where(is_candidate, (spreads / posterior.prior_spreads[:, None]).max(axis=0), -np.inf).argmax())
