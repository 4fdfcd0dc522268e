"""Who is in a validation, in words and tables: Table 1, the missing data, and how the cases are weighted."""

from typing import Any

import pandas as pd

from engine.analyses.performance import (
    Flow,
    MissingData,
    ValidatedScore,
    ValidationPlan,
    characteristics,
    outcome_groups,
)
from engine.analyses.thresholds import Outcome, usable_rows
from engine.fairness import ShownGroups
from engine.rounding import percent, rounded, with_interval
from engine.tables import Codebook, Keep, Step, Table, shown
from engine.wording import counted, listed, named, quoted


def characteristics_table(score: ValidatedScore, plan: ValidationPlan) -> pd.DataFrame:
    sizes = {title: int(rows.sum()) for title, rows in outcome_groups(score.sample).items()}
    rows = [["Cases", *(f"{size:,}" for size in sizes.values())]]
    for described in characteristics(score, plan):
        if described.quartiles is not None:
            name = f"{described.name} ({described.unit})" if described.unit else described.name
            rows.append([name, *(_median(*described.quartiles[title]) for title in sizes)])
        elif described.counts is not None:
            rows += [
                [f"{described.name}: {level}", *(_count(counts[title], size) for title, size in sizes.items())]
                for level, counts in described.counts.iterrows()
            ]
    return pd.DataFrame(rows, columns=["Characteristic", *sizes])


CHARACTERISTICS_NOTE = (
    "Cells are the median with its quartiles, or the count with its share, without weights. Counts under 5 "
    "are withheld, "
    "with those that would give them away."
)


def _median(low: object, middle: object, high: object) -> str:
    def text(value: Any) -> str:
        return shown(value.normalize()) if isinstance(value, pd.Timestamp) else rounded(value, 3)

    return "–" if pd.isna(middle) else f"{text(middle)} ({text(low)} to {text(high)})"


def _count(count: float, size: int) -> str:
    return ShownGroups.WITHHELD if pd.isna(count) else f"{count:,.0f} ({percent(count / size if size else 0)})"


def missing_table(missing: MissingData) -> pd.DataFrame:
    fewest = ShownGroups.FEWEST_PEOPLE
    rows = [
        (name, f"{count:,}", percent(count / missing.rows)) if count >= fewest else (name, f"under {fewest}", "–")
        for name, count in missing.blanks.items()
        if count
    ]
    return pd.DataFrame(rows, columns=["Column", "Blanks", f"Of {missing.rows:,} rows"])


def missing_text(score: ValidatedScore, missing: MissingData) -> str:
    complete = [name for name, count in missing.blanks.items() if not count]
    nothing_missing = f"In the cohort, nothing is missing in {named(complete, most=12)}."
    if len(complete) == len(missing.blanks):
        return " ".join([nothing_missing, *score.analysis.table.ineligible_blanks])
    sentences = [*([nothing_missing] if complete else []), *score.analysis.table.ineligible_blanks]
    sentences.append(
        "A case without the outcome or the score is left out, and a blank in a subgroup is a group of its own."
    )
    if score.is_trained_here:
        sentences.append(
            "For the model, a blank number takes the median and is marked, and a blank category is a level."
        )
    if missing.without_score.is_known:
        sentences.append(
            f"Of the cases without {quoted(score.name)}, {with_interval(missing.without_score)} had the event, against "
            f"{with_interval(missing.with_score)} of those with it."
        )
    return " ".join(sentences)


def steps_made(table: Table) -> list[str]:
    """Describe the steps that changed or added a column."""
    return [f"{step.text}." for step in table.steps if not isinstance(step, Codebook | Keep)]


def weighting(score: ValidatedScore) -> list[str]:
    """Say how the cases are weighted, and what their intervals allow for."""
    outcome, weights, sentences = score.analysis.config.outcome, score.sample.weights, []
    if (timing := outcome.follow_up) and weights and (curve := weights.censoring):
        groups = weights.follow_up.groups if weights.follow_up else None
        within = [f"each group of {quoted(timing.differs_by)}"] if timing.differs_by else []
        if curve.stratum_count > (1 if groups is None else len(groups.unique())):
            within.append("bands of the score, on which censoring clearly depended (log-rank test, p < 0.01)")
        sentences.append(
            f"Cases censored before {timing.span()} were made up for by inverse probability of censoring weights, from "
            f"the Kaplan–Meier curve of censoring{f' within {listed(within)}' if within else ''}. Subgroups had curves "
            "of their own."
        )
    elif timing:
        sentences.append(f"No case was censored before {timing.span()}.")
    if timing and timing.competing:
        sentences.append(
            f"{named(timing.competing)} was a competing event, and counted as no event, so the observed risk is the "
            "Aalen–Johansen cumulative incidence."
        )
    if outcome.weights:
        sentences.append(f"Cases were weighted by {quoted(outcome.weights)}.")
    if outcome.prevalence:
        sentences.append(
            f"The case-control sample was weighted to a stated prevalence of {rounded(100 * outcome.prevalence, 3)}%, "
            "which the intervals take as known."
        )
    if score.sample.ids is not None:
        config = score.analysis.config
        ids = named([*([config.ids.column] if config.ids else []), *config.other_ids], last="or")
        sentences.append(f"The intervals allow for rows that share an id in {ids}.")
    if score.sample.rows.one_decision:
        sentences.append("Each id was one case, with its highest score before the event.")
    return sentences


# By field of `Background`: its title, and an example.
BACKGROUND = {
    "intended_use": ("Intended use", "To find adult inpatients at high risk of dying, on day 3"),
    "action": ("Action after a flag", "A palliative care review within 24 hours"),
    "vendor": ("Vendor and version", "Name, version and date of the score"),
    "setting": ("Setting", "Five medical wards of one teaching hospital"),
    "dates": ("Dates", "Admissions from January 2023 to June 2024"),
    "eligibility": ("Eligibility", "Adults who stayed at least two nights"),
    "outcome": ("How the outcome was established", "From the death register, blind to the score"),
    "governance": ("Approval, funding and interests", "Registered as a service evaluation; no outside funding"),
}


def timing_text(table: Table, outcome: Outcome) -> str:
    """Count the events and the censored by the horizon, and give the risk that follows."""
    assert outcome.follow_up
    rows = usable_rows(table.frame, outcome, None)
    assert rows.weights
    censored = f" ({named(outcome.others, last='or')})" if outcome.others else ""
    return (
        f"Within {outcome.follow_up.span()}: {counted(int(rows.events.sum()), 'event')}, and "
        f"{int((~rows.is_known).sum()):,} censored earlier{censored}. Allowing for those, the risk is "
        f"{100 * rows.weights.share(rows.events).estimate.value:.1f}%."
    )


def step_text(step: Step, removed: int | None) -> str:
    if isinstance(step, Codebook):
        return "Labels replace codes."
    if not isinstance(step, Keep):
        return f"{step.text}."
    return f"Keep the rows where {step.text}." + ("" if removed is None else f" That leaves out {removed:,}.")


def flow_text(flow: Flow) -> str:
    return (
        f"Of {counted(flow.rows, 'row')}, {flow.eligible:,} were in the cohort, and {counted(flow.cases, 'case')} were "
        f"analysed: {flow.events:,} with the event, {flow.others:,} without, and {flow.censored:,} censored."
    )
