"""An audit of somebody else's model, from a log of its decisions."""
