"""An outcome from the library's keywords."""

from dataclasses import replace
from datetime import timedelta
from numbers import Real

import pandas as pd

from engine.analyses.guesses import likely_outcomes, likely_time_unit
from engine.analyses.thresholds import (
    FollowUp,
    Outcome,
)
from engine.errors import InputError
from engine.tables import Table, Translation, as_labels, folded, label_counts, matched
from engine.wording import named, quoted

_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}


def outcome_in(table: Table, column: str, event: object, argument: str) -> Outcome:
    """Read an outcome from its column and its event's label, or list of labels. Any other label is no event."""
    given = as_labels(pd.Series(event if isinstance(event, list | tuple) else [event]))
    wanted = [Translation((), table.steps).label(Translation(table.steps, ()).name(column), label) for label in given]
    column = table.known_as(column)
    labels = list(label_counts(table.frame[column], purpose="an outcome"))
    if {folded(label) for label in labels} <= _YES | _NO and {folded(label) for label in wanted} <= _YES | _NO:
        kinds = {folded(label) in _YES for label in wanted}
        wanted = [label for label in labels if (folded(label) in _YES) in kinds] or wanted
    if len(events := tuple(matched(wanted, labels).values())) < len(wanted):
        raise InputError(f"{argument} must be among {named(labels)}, which {quoted(column)} holds, not {event!r}.")
    return Outcome(column, events, tuple(label for label in likely_outcomes(labels) if label not in events))


def checked_prevalence(prevalence: float | None) -> float | None:
    if prevalence is not None and not (isinstance(prevalence, Real) and 0 < prevalence < 1):
        raise InputError(f"prevalence must be a share between 0 and 1, not {prevalence!r}.")
    return prevalence


def designed(
    outcome: Outcome,
    table: Table,
    *,
    time: str | None,
    horizon: float | timedelta | None,
    competing: object,
    weights: str | None,
    prevalence: float | None,
    censoring_groups: str | None,
) -> Outcome:
    """Add the library's keywords on follow-up and sampling to an outcome."""
    time, weights, groups = (name and table.known_as(name) for name in (time, weights, censoring_groups))
    table.check_columns(
        time=filter(None, [time]), weights=filter(None, [weights]), censoring_groups=filter(None, [groups])
    )
    outcome = replace(outcome, weights=weights, prevalence=checked_prevalence(prevalence))
    if time is None and horizon is None and competing is None and groups is None:
        return outcome
    if time and table.units.get(time) == Table.DURATION:
        if not isinstance(horizon, timedelta):
            raise InputError(f"{quoted(time)} holds durations, so give horizon as one, such as timedelta(days=30).")
        horizon = horizon / timedelta(hours=1)
    if time is None or not isinstance(horizon, Real):
        raise InputError("A time to the event needs both time and horizon, in one unit. Give both, or neither.")
    rivals = () if competing is None else outcome_in(table, outcome.column, competing, "competing").events
    labels = label_counts(table.frame[outcome.column], purpose="an outcome")
    censored = tuple(
        label for label in likely_outcomes(list(labels), censored=True) if label not in (*outcome.events, *rivals)
    )
    timing = FollowUp(time, float(horizon), likely_time_unit(table, time), rivals, groups)
    return replace(outcome, others=censored, follow_up=timing)
