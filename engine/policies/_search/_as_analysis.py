"""A model from a search as an analysis of its own, so that it can be saved, tested and applied like any other."""

from dataclasses import replace

from engine.policies._analysis import Analysis
from engine.policies._fitting import Fitted
from engine.policies._recipe import Learner
from engine.policies._rows import highest
from engine.policies._search._results import Candidate, Search, Wishes
from engine.policies._terms import Terms


def found_name(candidate: Candidate) -> str:
    return f"{candidate.name} of a search"


def as_analysis(searched: Analysis, wishes: Wishes, search: Search, candidate: Candidate) -> tuple[Analysis, Terms]:
    """It keeps the search's rows in their roles, and its threshold is set by hand, so no cost moves it."""
    assert candidate.scorer
    assert search.roles is not None
    scorer, rows = replace(candidate.scorer, name=found_name(candidate)), searched.rows
    case_of_row = rows.cases()[1]
    raw = highest(scorer.raw(searched.table.frame[scorer.columns].iloc[rows.positions]), case_of_row)[case_of_row]
    risks = scorer.scores(raw, scorer.risks(raw))
    learners = (Learner("network", found_as=scorer.name),)
    recipe = replace(searched.recipe, columns=(), learners=learners, features=wishes.features, calibration="auto")
    analysis = Analysis(recipe, searched.table, rows, search.roles, {scorer.name: Fitted(scorer, risks, risks)})
    return analysis, replace(wishes.terms, threshold=candidate.threshold)
