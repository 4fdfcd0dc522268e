"""The pieces of the Trial page."""
