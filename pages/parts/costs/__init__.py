"""The pieces of the Costs page."""
