"""The pieces of the Fairness page."""
