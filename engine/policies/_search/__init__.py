"""The search for better trade-offs (FEU), and the baselines that it is set against."""
