"""Studies: tables, settings and answers, kept in a database."""

from engine.study._study import Study, create_study, load_study

__all__ = ["Study", "create_study", "load_study"]
