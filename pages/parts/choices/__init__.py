"""The pieces of the Choices page."""
