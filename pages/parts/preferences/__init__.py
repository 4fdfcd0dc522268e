"""The pieces of the Preferences page."""
