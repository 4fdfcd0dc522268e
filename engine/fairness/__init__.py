"""Whether a model, ours or somebody else's, treats and explains itself to every group alike."""

from engine.fairness._gesd import gesd
from engine.fairness._rates import group_rates
from engine.fairness._rebuild._surrogate import Surrogate, reconstruct

__all__ = ["Surrogate", "gesd", "group_rates", "reconstruct"]
