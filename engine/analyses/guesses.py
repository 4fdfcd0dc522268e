"""First guesses at what a table's columns are, and checks on them. The page shows each for the user to confirm."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.analyses.thresholds import (
    TOPS,
    AnalysisConfig,
    FollowUp,
    Outcome,
    Role,
    Rows,
    ScoreColumn,
    ScoreScale,
    assign_roles,
    column_scores,
    read_labels,
    with_found_ids,
)
from engine.costs import ThresholdSweep
from engine.models import goes_with, id_columns, is_named_like_an_id, leak_signs, repeated_ids, strengths, units_of
from engine.tables import MOST_LABELS, Table, folded, same_unit

_OUTCOME = (
    r"outcome|event|label|target|truth|dead|death|died|mortal|fraud|default|bad|recid|disease|cancer|sepsis"
    r"|^y$|^(vital )?status$"
)
_SCORE = r"score|risk|prob|pred|surv|logit|margin|^p$|^p "
_TIME = r"^(hour|hours|time|timestamp|date|datetime|day|minute|t)$|chart ?time|score ?time"
_SPLIT = {r"train|dev|fit|deriv": Role.TRAIN, r"val|tun|cho|cal": Role.CHOOSE, r"test|hold|extern": Role.TEST}
_EVENT = (
    r"1|true|y|yes|ja|oui|s[ií]|\+|pos(itive)?|event|dead|died|death|deceased|fraud|bad|default(ed)?|case|malignant"
)
_NO_EVENT = r"0|-1|false|n|no|none|nein|-|neg(ative)?|(no|not|non)\W.*|alive|survived|good|healthy|control|benign"
_NO_OUTCOME = r"unknown|pending|missing|not known|n/?k|tbd|tbc|lost.*|censored|unclear|withdr.*|cancell?ed|incomplete"
DAYS_IN = {"hours": 1 / 24, "days": 1, "weeks": 7, "months": 30.4375, "years": 365.25}
_MOST_MONTHS = 400
_CLEARLY_BELOW_CHANCE = 0.3  # an AUC that is worth a warning however few the rows


def number_columns(table: Table) -> list[str]:
    return [name for name, kind in table.kinds.items() if kind == "number"]


def label_columns(table: Table) -> list[str]:
    head = table.frame.head(20_000)
    return [name for name in head if head[name].nunique() <= MOST_LABELS and table.kinds[name] != "date"]


def group_columns(table: Table) -> list[str]:
    """List the columns that have a few labels, or can be cut into bands."""
    labelled = set(label_columns(table))
    return [name for name, kind in table.kinds.items() if name in labelled or kind in ("number", "date")]


def outcome_columns(table: Table) -> list[str]:
    """List the columns that have a few labels, and the numbers that can be cut in two."""
    usable = {*label_columns(table), *number_columns(table)}
    return [name for name in table.frame if name in usable]


def named_like(pattern: str, names: list[str]) -> list[str]:
    return [name for name in names if re.search(pattern, folded(name))]


def likely_outcome(table: Table) -> str | None:
    """Guess the outcome's column, or give None if several could be it."""
    return candidates[0] if len(candidates := outcome_candidates(table)) == 1 else None


def outcome_candidates(table: Table) -> list[str]:
    head = table.frame.head(20_000)
    few = [name for name in label_columns(table) if name not in named_like(r"pred|prob", [name])]
    two_valued = [name for name in few if head[name].nunique() == 2]
    named_so = named_like(_OUTCOME, two_valued) or named_like(
        _OUTCOME, [name for name in few if head[name].nunique() <= 4]
    )
    return named_so or (two_valued if len(two_valued) == 1 else [])


def rival_outcomes(table: Table, chosen: str) -> list[str]:
    head = table.frame.head(20_000)
    return [name for name in named_like(_OUTCOME, list(head)) if name != chosen and head[name].nunique() == 2]


def shares_a_word(name: str, outcome: str) -> bool:
    """Whether two names share a word for an outcome, as is_recid and two_year_recid do."""
    own, other = (
        {re.sub("dead|died|mortal", "death", word) for word in re.findall(_OUTCOME, folded(each))}
        for each in (name, outcome)
    )
    return bool(own & other)


def likely_events(labels: list[str]) -> list[str]:
    """Guess which labels are the event, or none where it could be either, as with 1 and 2."""
    known = likely_outcomes(labels)
    if any(re.fullmatch(r"[\d.]+", label) and label not in ("0", "1") for label in known):
        return []
    events, others = named_like(f"^({_EVENT})$", known), named_like(f"^({_NO_EVENT})$", known)
    return events or ([label for label in known if label not in others] if others and len(known) == 2 else [])


def likely_outcomes(labels: list[str], *, censored: bool = False) -> list[str]:
    """Drop the labels that say that the outcome is not known, but for those of the `censored` if they have a time."""
    unknown = named_like(f"^({_NO_OUTCOME})$", labels)
    kept = named_like(r"^(lost|censored|withdr|pending)", labels) if censored else []
    return [label for label in labels if label in kept or label not in unknown]


def likely_scores(table: Table, outcome: str) -> list[str]:
    numbers = [name for name in number_columns(table) if name != outcome and not is_named_like_an_id(name)]
    shares = [name for name in numbers if table.frame[name].dtype.kind == "f" and likely_scale(table, name) != "points"]
    return (named_like(_SCORE, shares) or named_like(_SCORE, numbers) or (numbers if len(numbers) == 1 else []))[:1]


def likely_scale(table: Table, name: str) -> ScoreScale:
    """Guess a score's scale. In doubt it is points, which are calibrated, so that a wrong guess does no harm."""
    low, high = table.frame[name].min(), table.frame[name].max()
    if pd.isna(low):
        return "points"
    if low >= 0 and high <= 100 and (table.units.get(name) == "%" or named_like(r"%|percent|pct", [name])):
        return "percent"
    if low >= 0 and high <= 1:
        return "probability"
    return "margin" if low < 0 and table.frame[name].dtype.kind == "f" else "points"


def likely_id(table: Table) -> str | None:
    """Guess the narrowest id whose values repeat: the admission rather than the patient."""
    return next(reversed(repeated_ids(table)), None)


def likely_one_decision(table: Table, id_column: str, outcome: Outcome) -> bool:
    """Whether an id's rows look like one case followed through time, and not like cases with outcomes of their own."""
    if likely_time([name for name, kind in table.kinds.items() if kind in ("number", "date")]):
        return True
    events, known = read_labels(table.frame, outcome)
    ids, marks = table.frame[id_column][known].to_numpy(), pd.Series(events[known], dtype=int)
    is_undone = marks.groupby(ids).diff() < 0
    return bool(is_undone.sum() <= 0.02 * marks.groupby(ids).max().sum())


def likely_case_date(dates: list[str]) -> str | None:
    """Guess which column of dates says when a case was scored."""
    return next(iter(named_like(r"admi|arriv|index|visit|encounter|score|screen|enrol|^date$", dates)), None)


def likely_time(names: list[str]) -> str | None:
    return next(iter(named_like(_TIME, names)), None)


def looks_like_follow_up(name: str) -> bool:
    """Whether a column is named like the time until an event or the end of follow-up."""
    return bool(
        named_like(r"time|(^|\W)(days?|months?|years?|yrs|fu|os|pfs|tte)($|\W)|follow|survival|duration", [name])
    )


def likely_follow_up(table: Table) -> str | None:
    names = [
        name for name in number_columns(table) if looks_like_follow_up(name) and not named_like(r"\bage\b", [name])
    ]
    return next(iter(named_like("time|follow", names) or names), None)


def likely_time_unit(table: Table, column: str) -> str:
    """Guess the unit of a time: the one that it states, or else days if it runs into the hundreds."""
    if stated_so := [unit for unit in DAYS_IN if same_unit(unit, table.units.get(column, ""))]:
        return stated_so[0]
    stated = f"{table.units.get(column, '')} {folded(column)}"
    named_so = (unit for unit in DAYS_IN if re.search(rf"\b{unit.removesuffix('s')}s?\b", stated))
    return next(named_so, "days" if table.frame[column].max() > _MOST_MONTHS else "")


def likely_horizon(score: str, unit: str) -> float | None:
    """Read a horizon from a score's name, such as surv6m or "10-year risk", and give it in that unit."""
    found = re.search(r"(?<![\d.])(\d+)[- ]?(d|days?|w|weeks?|m|mo|months?|y|yrs?|years?)(?![a-z])", folded(score))
    if not found or unit not in DAYS_IN:
        return None
    days = next(days for name, days in DAYS_IN.items() if name[0] == found[2][0])
    return float(f"{int(found[1]) * days / DAYS_IN[unit]:.3g}")


def likely_event_time(names: list[str]) -> str | None:
    return next(
        iter(named_like(r"onset|event ?(time|hour|date|day)|(time|hour|date|day) of (the )?event", names)), None
    )


def likely_role(label: str) -> Role | None:
    return next((role for pattern, role in _SPLIT.items() if re.match(pattern, folded(label))), None)


def likely_split(table: Table) -> str | None:
    for name in label_columns(table):
        labels = table.frame[name].dropna().unique() if table.kinds[name] != "number" else []
        roles = {likely_role(str(label)) for label in labels}
        if len(roles) > 1 and None not in roles:
            return name
    return None


def likely_features(table: Table) -> list[str]:
    """Guess the features: every column but free text, dates and ids."""
    ids = id_columns(table)
    return [name for name, kind in table.kinds.items() if kind in ("number", "category") and name not in ids]


def likely_group(table: Table, columns: list[str]) -> str:
    categories = [name for name in columns if table.kinds[name] == "category"]
    return [
        *named_like(r"^(race|ethnic.*)$", columns),
        *named_like(r"^(sex|gender)$", columns),
        *named_like("^group$", columns),
        *categories,
        *columns,
    ][0]


def names_a_group(name: str) -> bool:
    return bool(named_like(r"^(race|ethnic.*|group|sex|gender|male|female|age)$", [name]))


def likely_decision(columns: list[str]) -> str | None:
    return next(
        iter(named_like(r"decision|flag|approv|accept|refus|reject|denied|declin|hired|selected|predict", columns)),
        None,
    )


def likely_probability(class_name: str, columns: list[str]) -> int | None:
    """The place of the column that is named after the class."""
    found = named_like(rf"(^|\W|^p){re.escape(folded(class_name))}($|\W)", columns)
    return columns.index(found[0]) if len(found) == 1 else None


def likely_case_id(table: Table, columns: list[str]) -> str | None:
    """Guess the column of the cases' ids, whose values must mostly differ."""
    references = named_like(r"^(applica(nt|tion)|loan|ref|reference)(\W?(id|no|number))?\W?$|^\w+id$", columns)
    named_so = [name for name in columns if name in references or is_named_like_an_id(name)]
    candidates, head = named_so + [name for name in id_columns(table) if name in columns], table.frame.head(20_000)
    return next((name for name in candidates if head[name].nunique() > max(len(head) / 4, 2)), None)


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
    """Find the labels that consist of one affirming word, as “Approval denied” does not.

    Yes or 1 only where the column's name is such a word.
    """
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
    """Find the columns that are filled in mostly for one decision, as an interest rate is."""
    if accepted.all() or not accepted.any():
        return []
    return list(frame.columns[(frame[accepted].isna().mean() - frame[~accepted].isna().mean()).abs() > 0.8])


def likely_give_aways(frame: pd.DataFrame, accepted: np.ndarray) -> list[str]:
    """Find the columns that settle the decision by themselves, as the model's own score does."""
    return [name for name, auc in strengths(frame, accepted).items() if auc >= 0.99]


def _visible_rows(frame: pd.DataFrame, config: AnalysisConfig) -> Rows:
    rows, roles = assign_roles(frame, config)
    return rows.at((roles != Role.TEST) & rows.is_known)


def looks_reversed(frame: pd.DataFrame, config: AnalysisConfig, column: ScoreColumn) -> bool:
    rows = _visible_rows(frame, replace(config, columns=(column,), learners=()))
    auc = ThresholdSweep.of(rows.events, column_scores(column, frame)[rows.positions]).auc
    return auc.high < 0.5 or auc.value < _CLEARLY_BELOW_CHANCE


@dataclass(frozen=True)
class Screening:
    """What a model may learn from, and which of that looks like a leak."""

    offered: list[str]
    usual: list[str]  # without suspects, free text and dates
    suspects: dict[str, str]  # with the reason
    strengths: dict[str, float]  # the AUC by itself, the highest first


def screen_features(table: Table, config: AnalysisConfig) -> Screening:
    """Check the columns that could be features of a model of the outcome. Ids are not offered."""
    rows, outcome = _visible_rows(table.frame, config), config.outcome.column
    rows = rows.at(np.sort(np.unique(rows.units, return_index=True)[1]))  # an id's rows would vouch for each other
    taken = with_found_ids(config, id_columns(table)).reserved_columns
    frame = table.frame[[name for name in table.frame if name not in taken]].iloc[rows.positions]
    rivals = [
        name
        for name in rival_outcomes(table, outcome)
        if name in frame and shares_a_word(name, outcome) and goes_with(frame[name], rows.events)
    ]
    return _screened(
        table, frame, rows.events, dict.fromkeys(rivals, "is named like the outcome, and mostly goes with it")
    )


def screen_class_features(table: Table, truth: str, classes: np.ndarray) -> Screening:
    """The same for a model of several classes, which are numbered by row, with -1 for a blank."""
    taken, units = {truth, *id_columns(table)}, units_of(table)
    known = np.flatnonzero(classes >= 0)
    rows = known[np.sort(np.unique(units[known], return_index=True)[1])]
    frame = table.frame[[name for name in table.frame if name not in taken]].iloc[rows]
    return _screened(table, frame, classes[rows], {})


def _screened(table: Table, frame: pd.DataFrame, labels: np.ndarray, suspects: dict[str, str]) -> Screening:
    suspects = suspects | leak_signs(frame, labels)
    usual = [name for name in frame if table.kinds[name] in ("number", "category") and name not in suspects]
    return Screening(list(frame), usual, suspects, strengths(frame, labels))


def likely_subgroups(table: Table, columns: list[str]) -> list[str]:
    """Guess the columns that a validation should be broken down by: sex, age, ethnicity, site and diagnosis."""
    few = set(label_columns(table))
    kinds = (
        r"\b(sex|gender)\b",
        r"\bage\b",
        r"\b(race|ethnic\w*)\b",
        r"\b(site|hospital|cent(re|er))$",
        r"diagnos|group$",
    )
    usable = [name for name in columns if name in few or named_like(kinds[1], [name])]
    # Bands of age that the table has come before age itself.
    picks = (named_like(kind, [name for name in usable if name in few]) or named_like(kind, usable) for kind in kinds)
    return list(dict.fromkeys(names[0] for names in picks if names))


def with_likely_horizon(column: ScoreColumn, timing: FollowUp) -> ScoreColumn:
    """Note the horizon that a probability's name states, if that is clearly not the outcome's."""
    stated = likely_horizon(column.name, timing.unit) if column.scale in TOPS else None
    return replace(column, horizon=stated) if stated and not timing.is_about(stated) else column
