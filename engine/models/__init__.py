"""Encoding, splitting, training and calibrating classifiers. Internal: the policies use them."""
