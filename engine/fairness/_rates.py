"""Rates by group, for the library."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine._intervals import UNKNOWN, wilson
from engine.costs._inputs import yes_or_no
from engine.costs._tally import Counts
from engine.errors import InputError
from engine.fairness._groups import given_groups

_FROM_OUTCOMES = {
    "true_positive_rate": "sensitivity",
    "false_positive_rate": "false_alarm_rate",
    "positive_predictive_value": "predictive_value",
    "negative_predictive_value": "negative_predictive_value",
    "prevalence": "prevalence",
}


def group_rates(y_true: ArrayLike | None, flagged: ArrayLike, *, groups: ArrayLike | pd.DataFrame) -> pd.DataFrame:
    """How often each group is flagged, and how often rightly. The arguments are matched by position.

    Parameters
    ----------
    y_true : 1 or True for the event. With None, only the flag rate is estimated.
    flagged : 1 or True for a case that was flagged.
    groups : a value for each case, or a DataFrame for the intersections of its columns. Blanks are the group "(blank)".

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
    return pd.DataFrame([_row(Counts(*own), y_true is not None) for own in cells.tolist()], index=index)


def _row(counts: Counts, has_outcomes: bool) -> dict[str, float]:
    row = {"n": counts.rows, "flagged": counts.flagged, "events": counts.events if has_outcomes else np.nan}
    rates = {name: getattr(counts, own) if has_outcomes else UNKNOWN for name, own in _FROM_OUTCOMES.items()}
    for name, rate in {"flag_rate": wilson(counts.flagged, counts.rows), **rates}.items():
        row |= {name: rate.value, f"{name}_low": rate.low, f"{name}_high": rate.high}
    return row
