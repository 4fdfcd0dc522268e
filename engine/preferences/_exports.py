"""Results under the headings that people read, for the page and for downloads."""

import re
from collections.abc import Hashable, Iterable, Mapping

import pandas as pd

from engine._wording import distinct_names, shortened
from engine.preferences._interview import Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._table_space import TableSpace
from engine.tables._columns import LONG_TEXT
from engine.tables._display import shown

_VALUES_IN_A_NAME = 6
_HEADINGS = {
    "rank": "Rank",
    "value": "Value",
    "value_low": "Value, low end (90%)",
    "value_high": "Value, high end (90%)",
    "rank_low": "Best likely rank",
    "rank_high": "Worst likely rank",
    "comparisons": "Times compared",
    "why_not_scored": "Why not scored",
}


def readable(options: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """With units in the headings, and yes or no for true or false."""
    options = options.copy(deep=False)
    for name in options.select_dtypes("bool"):
        options[name] = options[name].map({True: "yes", False: "no"})
    return options.rename(columns={name: f"{name} ({unit})" for name, unit in units.items() if unit})


def described(interview: Interview, options: Iterable[Hashable]) -> list[str]:
    """Options by name. Those that were only numbered also get their first values."""
    table, units = interview.options, interview.space.units
    is_point = isinstance(interview.space, RangeSpace)
    if isinstance(interview.space, TableSpace):
        table = table[interview.space.card_columns]
    names = []
    for option in options:
        name = f"Option {option}" if is_point else str(option)
        if re.fullmatch(r"Option \d+", name) and 0 < len(table.columns) <= _VALUES_IN_A_NAME:
            values = table.iloc[[interview.row_of(option)]].to_dict("records")[0]
            name += f" ({', '.join(shown(value, units.get(column, '')) for column, value in values.items())})"
        names.append(name)
    return names


def ranking_export(ranking: pd.DataFrame, options: pd.DataFrame) -> pd.DataFrame:
    """A ranking or a table of scores, best first, beside the options' own columns."""
    ranking = ranking.sort_values("rank", kind="stable")
    results = ranking.round(3).rename(columns=_HEADINGS).reset_index(drop=True)
    results.insert(1, "Option", list(map(str, ranking.index)))
    results.insert(
        2,
        "Tied",
        (ranking["rank"].duplicated(keep=False) & ranking["rank"].notna()).map({True: "yes", False: "no"}).to_numpy(),
    )
    return with_options(results, options.loc[ranking.index])


def with_options(results: pd.DataFrame, options: pd.DataFrame) -> pd.DataFrame:
    """Row by row. A column of the user's that is named like one of ours is numbered."""
    table = pd.concat([results, options.reset_index(drop=True)], axis="columns")
    return table.set_axis(distinct_names(table.columns), axis="columns")


def answers_export(interview: Interview) -> pd.DataFrame:
    """In the form that the import reads."""
    answers = interview.answer_table().astype("str").rename(columns=str.capitalize)
    answers.insert(0, "Number", range(1, len(answers) + 1))
    if isinstance(interview.space, RangeSpace):  # a point's number says nothing without its values
        points = readable(interview.space.options, interview.space.units)
        for side, rows in zip(("First", "Second"), interview.pairs.T, strict=True):
            answers = with_options(answers, points.iloc[rows].add_prefix(f"{side}: "))
    return answers


def gist(space: TableSpace | RangeSpace, row: int) -> str:
    """Enough of an option to know it by: its text if it has one, and otherwise its first attributes."""
    options = space.options
    for name in space.card_columns if isinstance(space, TableSpace) else ():
        if isinstance(text := options[name].iloc[row], str) and len(text) > LONG_TEXT:
            return shortened(" ".join(text.split()), 200)
    names = [scale.name for scale in space.splits.scales][:_VALUES_IN_A_NAME]
    return "; ".join(f"{name}: {shown(options[name].iloc[row], space.units.get(name, ''))}" for name in names)
