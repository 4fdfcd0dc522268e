"""Rebuilding somebody else's model from its decisions and counterfactuals (RECAST)."""
