"""Rates by group, for the library."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine._intervals import UNKNOWN
from engine.costs._inputs import yes_or_no
from engine.costs._tally import Counts, design_effects
from engine.errors import InputError
from engine.fairness._groups import given_groups, given_ids
from engine.fairness._outcomes import FLAGGED, RATES, rate_shares

_COLUMNS = (
    "flag_rate",
    "true_positive_rate",
    "false_positive_rate",
    "positive_predictive_value",
    "negative_predictive_value",
    "prevalence",
)


def group_rates(
    y_true: ArrayLike | None, flagged: ArrayLike, *, groups: ArrayLike | pd.DataFrame, ids: ArrayLike | None = None
) -> pd.DataFrame:
    """How often each group is flagged, and how often rightly. The arguments are matched by position.

    Parameters
    ----------
    y_true : 1 or True for the event. With None, only the flag rate is estimated.
    flagged : 1 or True for a case that was flagged.
    groups : a value for each case, or a DataFrame for the intersections of its columns. Blanks are the group "(blank)".
    ids : whose each row is, if a person has several. The rates still count rows, and each interval is taken on the
        effective sample size: the rows divided by the design effect. A blank id is a person of its own.

    Returns
    -------
    A row for each group: the counts `n`, `flagged` and `events`, and the rates `flag_rate`, `true_positive_rate`,
    `false_positive_rate`, `positive_predictive_value`, `negative_predictive_value` and `prevalence`. Each rate has
    `_low` and `_high`, the ends of its 95% Wilson interval, and is NaN where it cannot be estimated.
    """
    flags = yes_or_no("flagged", flagged, meaning="a flag")
    events = np.zeros(len(flags), bool) if y_true is None else yes_or_no("y_true", y_true, meaning="the event")
    if len(events) != len(flags):
        raise InputError(f"y_true has {len(events):,} rows and flagged {len(flags):,}. Give one of each for a case.")
    codes, index = given_groups(groups, len(flags))
    cells = np.bincount(4 * codes + 2 * ~events + ~flags, minlength=4 * len(index)).reshape(-1, 4)
    effects: dict[int, dict[str, float]] = {}
    if ids is not None:
        people, members = given_ids(ids, len(flags)), pd.Series(codes).groupby(codes).indices
        effects = {code: design_effects(events[own], flags[own], people[own]) for code, own in members.items()}
    rows = [
        _row(Counts(caught, missed, alarms, cleared, effects.get(code, {})), y_true is not None)
        for code, (caught, missed, alarms, cleared) in enumerate(cells.tolist())
    ]
    return pd.DataFrame(rows, index=index)


def _row(counts: Counts, has_outcomes: bool) -> dict[str, float]:
    row = {"n": counts.rows, "flagged": counts.flagged, "events": counts.events if has_outcomes else np.nan}
    shares = rate_shares(counts)
    for name, measure in zip(_COLUMNS, RATES, strict=True):
        rate = shares[measure].estimate if has_outcomes or measure == FLAGGED else UNKNOWN
        row |= {name: rate.value, f"{name}_low": rate.low, f"{name}_high": rate.high}
    return row
