"""One step: the gate, the safe set, and the choice of an action. Live and simulated trials share it.

The gate and the bound alone give the guarantee. The rest only decides how useful the trial is.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from engine.trials._budget import SafetyBudget
from engine.trials._gaussian_process import ActionPosterior
from engine.trials._protocol import Protocol, TrialMethod

Why = Literal["gate", "ruled out", "unbounded", "caution", "nothing safe", "nothing better", "safe", "probe"]


_SPENT = 0.9  # the share of the breach budget that a trial aims to use
_LEAST_CAUTION = 0.5  # standard deviations
_PRICE, _PRICE_RISE = 5, 3  # of a breach, on schedule; and its logarithm's rise over the whole budget
_OPTIMISM = 2  # standard deviations of the gain
_PROBE_CAUTION = 1.645  # noises
_HARM_CAUTIONS = -1.0, 0.3  # standard deviations, with the whole budget of extra harms left and with none
_RISK_BAND = 1.282  # standard deviations, for 80%


def on_schedule(account: SafetyBudget) -> float:
    """Give the breaches expected by now, on a course that spends most of the budget."""
    return account.enrolled * _SPENT * account.budget / max(account.planned - 1, 1)


def caution_of(account: SafetyBudget, method: TrialMethod) -> float:
    """Give the caution β, in standard deviations. The published one follows the breaches, and may be infinite."""
    if method == "adapted":
        return _LEAST_CAUTION
    allowed = (account.planned * account.breach_rate - 1.5) / max(account.planned - 1, 1)
    excess = 2 * (account.breaches - account.enrolled * allowed)
    return float(ndtri((1 + min(max(excess, 0), 1)) / 2))


def price_of_a_breach(account: SafetyBudget) -> float:
    """Give what a breach costs, in units of the most that a case could gain. It rises as the budget runs ahead."""
    return _PRICE * math.exp(_PRICE_RISE * (account.breaches - on_schedule(account)) / max(account.budget, 1))


@dataclass(frozen=True, eq=False)
class ActionChoice:
    action: int
    why: Why
    caution: float = np.inf
    posterior: ActionPosterior | None = None  # None when it was not needed
    reaches: np.ndarray | None = None  # half the width of the safety bands, by outcome and action
    is_safe: np.ndarray | None = None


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

    `went_well` holds the actions from which a further step may be taken.
    """
    method = protocol.method
    if not account.is_open:
        return ActionChoice(standard, "gate")
    allowed = allowed & protocol.actions.within(protocol.largest_step, standard, went_well)
    if allowed.sum() < 2:
        return ActionChoice(standard, "ruled out")
    if not np.isfinite(thresholds).all():
        return ActionChoice(standard, "unbounded")
    if (caution := caution_of(account, method)) == np.inf:
        return ActionChoice(standard, "caution")
    posterior, is_harm = look(), protocol.is_harm
    noises = np.where(is_harm | (method == "published"), 0, posterior.noises[:-1])
    spreads = np.sqrt(posterior.variances[:-1] + noises[:, None] ** 2)
    cautions = np.full(len(is_harm), caution)
    cautions[is_harm] = [np.interp(each.known / each.budget, (0, 1), _HARM_CAUTIONS) for each in account.harms]
    room = posterior.means[:-1] - thresholds[:, None]
    keeps = room >= cautions[:, None] * spreads
    is_safe = allowed & keeps.all(axis=0)
    is_safe[standard] = True
    why: Why = "safe" if is_safe.sum() > 1 else "nothing safe"
    if method == "published":
        action = _most_uncertain(posterior, is_safe, allowed, room, caution)
    else:
        hopes = posterior.means[-1] - posterior.means[-1, standard] + _OPTIMISM * np.sqrt(posterior.variances[-1])
        hopes[standard] = 0
        breach_chances = ndtr(-room[~is_harm] / spreads[~is_harm]).sum(axis=0)
        worth = hopes - hopes[is_safe].max() * price_of_a_breach(account) * breach_chances
        worth[standard] = 0
        action = int(np.where(is_safe, worth, -np.inf).argmax())
        if worth[action] <= 0:
            action = standard
        # A safe dose shows its neighbours to be safe. A safe treatment says nothing of the others, so they need probes.
        needs_probes = why == "nothing safe" or not protocol.actions.are_numbers
        may_probe = (
            needs_probes and not is_harm.all() and account.breaches + account.pending <= on_schedule(account) / 2
        )
        is_wanted = allowed & (hopes > hopes[action]) & keeps[is_harm].all(axis=0) & ~is_safe
        if may_probe and (probe := _probe(posterior, is_wanted, room, ~is_harm)) is not None:
            action, why = probe, "probe"
        if is_harm.any() and action != standard and action not in went_well:  # a risk shows only over many cases
            why = "probe"
    reaches = np.where(is_harm, _RISK_BAND, caution)[:, None] * spreads
    return ActionChoice(
        action, "nothing better" if action == standard and why == "safe" else why, caution, posterior, reaches, is_safe
    )


def _probe(posterior: ActionPosterior, is_wanted: np.ndarray, room: np.ndarray, is_graded: np.ndarray) -> int | None:
    """Find the least uncertain action that could yet prove safe, which is at first the nearest to standard care."""
    variances, noises = posterior.variances[:-1][is_graded], posterior.noises[:-1, None][is_graded]
    could_be_safe = is_wanted & (room[is_graded] + 2 * np.sqrt(variances) >= _PROBE_CAUTION * noises).all(axis=0)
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
