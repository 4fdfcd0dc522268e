"""Reading users' tables as they were saved or typed."""

from engine.tables._reading import read_table

__all__ = ["read_table"]
