"""All that a participant's link opens."""
