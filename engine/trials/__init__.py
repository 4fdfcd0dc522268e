"""Trying something better than standard care, one case at a time, within a safety budget (SafeOpt-CPC)."""

from engine.trials._trial import Trial

__all__ = ["Trial"]
