"""First guesses at what a log's columns are. The page shows each one for the user to confirm."""

import numpy as np
import pandas as pd

from engine.models._leaks import strengths
from engine.policies._guesses import likely_events, named_like


def likely_fixed(columns: list[str]) -> list[str]:
    """What a person cannot change."""
    return named_like(
        r"(^|\W)(age|sex|gender|race|ethnic\w*|birth\w*|born|nationality|native|disab\w*|religion)($|\W)", columns
    )


def likely_acceptances(labels: list[str], column: str = "") -> list[str]:
    return _affirming(r"^(accept|approv|grant|hire|admit|offer|select|originat|pass)", labels, column)


def likely_good_outcomes(labels: list[str], column: str = "") -> list[str]:
    return _affirming(r"^(good|repaid|paid|fully paid|success)", labels, column)


def _affirming(start: str, labels: list[str], column: str) -> list[str]:
    """Labels of one such word: “Approval denied” is none. Yes or 1 only where the column's name is such a word."""
    word = rf"{start}[a-z]*( in full)?\W*$"
    if len(named_like(start, labels)) > len(affirming := named_like(word, labels)) and not affirming:
        return []
    return affirming or (likely_events(labels) if named_like(word, [column]) else [])


def likely_reasons(columns: list[str]) -> list[str]:
    return named_like(r"reason", columns)


def likely_score(columns: list[str]) -> str | None:
    return next(iter(named_like(r"score|fico|rating", columns)), None)


def likely_result(columns: list[str]) -> str | None:
    """What became of a case after the decision."""
    return next(iter(named_like(r"^(true |actual )?outcome$|^repaid$|^default(ed)?$", columns)), None)


def likely_set_afterwards(frame: pd.DataFrame, accepted: np.ndarray) -> list[str]:
    """Columns that are filled in mostly for one decision, as an interest rate is."""
    if accepted.all() or not accepted.any():
        return []
    return list(frame.columns[(frame[accepted].isna().mean() - frame[~accepted].isna().mean()).abs() > 0.8])


def likely_give_aways(frame: pd.DataFrame, accepted: np.ndarray) -> list[str]:
    """Columns that settle the decision by themselves, as the model's own score does."""
    return [name for name, auc in strengths(frame, accepted).items() if auc >= 0.99]
