"""A cost matrix with its model, in sentences and tables."""

from collections.abc import Iterable

import pandas as pd

from engine.analyses.policy import MatrixPolicy
from engine.costs import CostMatrix
from engine.intervals import Estimate
from engine.rounding import PER, percent, rounded, with_interval
from engine.wording import distinct_names, listed, named, quoted


def _per_thousand(cost: Estimate) -> str:
    return with_interval(cost.times(PER), lambda each: rounded(each, 3))


def triage_finding(cost: Estimate) -> str:
    return f"Taking the cheapest action for each case costs {_per_thousand(cost)} per {PER:,}."


def rules_table(costs: Iterable[tuple[str, Estimate]]) -> pd.DataFrame:
    rows = [(name, _per_thousand(cost)) for name, cost in costs]
    return pd.DataFrame(rows, columns=["Rule", f"Cost per {PER:,} (95% interval)"])


def by_truth(matrix: CostMatrix, cells: Iterable[Iterable[float]], heading: str = "{}") -> pd.DataFrame:
    """Tabulate a number for each truth and action."""
    rows = [(truth, *own) for truth, own in zip(matrix.classes, cells, strict=True)]
    return pd.DataFrame(rows, columns=distinct_names(["When the truth is", *map(heading.format, matrix.actions)]))


def about_the_model(policy: MatrixPolicy) -> str:
    model = policy.model
    source = "a multinomial logistic regression on" if model.encoder else "the columns"
    text = f"The probabilities come from {source} {named(model.columns, most=20)}. "
    if model.temperature:
        text += f"They are calibrated at a temperature of {model.temperature:.3g}. "
    if model.mixes:
        text += f"They are corrected to a mix of {listed(map(percent, model.mixes[1]), most=20)}. "
    return (
        f"{text}Its figures are from the {sum(map(sum, policy.counts)):,} cases of {quoted(policy.table)}, "
        "each scored by "
        "a fit that left it out. No rows were kept for a test."
    )
