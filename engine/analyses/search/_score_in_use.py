"""The remedies that keep the score in use and train nothing: separate thresholds, and recalibration by group."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analyses.search._candidates import BY_GROUP, EVEN, IN_USE
from engine.analyses.search._evaluation import Division, figures_of
from engine.analyses.search._pareto import Candidate, Figures, SearchConfig
from engine.analyses.thresholds import (
    Analysis,
    OperatingPoint,
    Rows,
    Sample,
    choose_operating_point,
    idle_cost,
    operating_point_of,
    with_group_thresholds,
)
from engine.fairness import GAP_RATES


def on_the_score_in_use(analysis: Analysis, config: SearchConfig, division: Division) -> tuple[list[Candidate], float]:
    """Choose each remedy on the analysis's own rows, and measure it on the search's.

    The rule in use comes first. The cost per case of one decision for everybody comes with them.
    """
    in_use = choose_operating_point(analysis.sample(config.settings.score), config.settings)
    judged, tested = (_sample(analysis, config, rows) for rows in (division.validation, division.test))

    def figures(sample: Sample, point: OperatingPoint) -> Figures:
        outcomes = operating_point_of(sample, point.settings, point.rule).tally
        return figures_of(outcomes, sample.scores, division.codes[sample.positions], len(division.groups))

    candidates = [
        Candidate(
            name,
            figures(judged, point),
            np.nan,
            about,
            threshold=point.rule.threshold,
            broken_guards=[f"breaks {limit}" for limit in point.broken_limits],
            tested=figures(tested, point) if len(tested) else None,
            by_group=point.rule.by_group,
            has_score_in_use=True,
        )
        for name, about, point in _remedies(in_use, config, division)
        if point
    ]
    return candidates, idle_cost(operating_point_of(judged, in_use.settings, in_use.rule).tally, config.settings.limits)


def _remedies(
    in_use: OperatingPoint, config: SearchConfig, division: Division
) -> Iterator[tuple[str, str, OperatingPoint | None]]:
    sample, name = in_use.sample, in_use.sample.scorer.name
    yield IN_USE, f"{name}, as it is set on the Costs page.", in_use
    if division.named is None:
        return
    even = replace(division.named, rates=GAP_RATES[config.gap], most_gap=EVEN)
    about = f"{name}, with the cheapest threshold for each group that"
    yield f"{BY_GROUP}, closing the gap", f"{about} closes the gap.", with_group_thresholds(in_use, even)
    gap = figures_of(in_use.tally, sample.scores, division.codes[sample.positions], len(division.groups))[config.gap]
    if gap.value > 4 * EVEN:
        halved = with_group_thresholds(in_use, replace(even, most_gap=round(gap.value / 2, 3)))
        yield f"{BY_GROUP}, halving the gap", f"{about} halves the gap.", halved
    about = f"{name}, recalibrated within each group, and flagged from the risk at which that pays."
    yield "Recalibration by group", about, with_group_thresholds(in_use, division.named)


def _sample(analysis: Analysis, config: SearchConfig, rows: Rows) -> Sample:
    fitted = analysis.fitted[analysis.score_name(config.settings.score)]
    places = pd.Index(analysis.rows.positions).get_indexer(rows.positions)
    places = places[has_score := ~np.isnan(fitted.scores[places])]
    risks = None if fitted.risks is None else fitted.risks[places]
    return Sample.of(fitted.scorer, analysis.table.frame, rows.at(has_score), fitted.scores[places], risks)
