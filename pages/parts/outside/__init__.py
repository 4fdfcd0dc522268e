"""The pieces of the Outside audit page."""
