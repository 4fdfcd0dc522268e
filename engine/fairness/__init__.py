"""Whether a model treats, and explains itself to, every group alike."""

from engine.fairness._gesd import gesd
from engine.fairness._rates import group_rates

__all__ = ["gesd", "group_rates"]
