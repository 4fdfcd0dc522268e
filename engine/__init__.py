"""Weighpoint's methods and storage. The public names are listed in docs/library.md."""

__version__ = "0.1.0"
