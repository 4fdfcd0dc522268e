"""The pieces of the Decision page."""
