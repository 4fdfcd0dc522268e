"""Weighpoint's methods and storage. The public names are listed in docs/library.md."""
