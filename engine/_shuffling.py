"""Whether people in different roles differ by more than shuffling the roles would give."""

from collections.abc import Sequence

import numpy as np

FEWEST_IN_A_ROLE = 3
_SHUFFLES = 999


def roles_p_value(by_role: Sequence[np.ndarray]) -> float | None:
    """From each role's people by measures. None with fewer than two roles."""
    if len(by_role) < 2:
        return None
    people = np.concatenate(by_role).astype(float)
    people -= people.mean(axis=0)
    labels = np.repeat(np.arange(len(by_role)), [len(own) for own in by_role])
    shuffled = np.vstack([labels, np.random.default_rng(0).permuted(np.tile(labels, (_SHUFFLES, 1)), axis=1)])
    between = np.sum(
        [(((shuffled == role) @ people) ** 2).sum(axis=1) / len(own) for role, own in enumerate(by_role)], axis=0
    )
    return float((between >= between[0] - 1e-9).mean())
