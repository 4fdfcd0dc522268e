"""Results under the headings that people read, for the page and for downloads."""

import pandas as pd

from engine._wording import distinct_names
from engine.preferences._interview import Interview

_HEADINGS = {
    "rank": "Rank",
    "value": "Value",
    "value_low": "Value, low end (90%)",
    "value_high": "Value, high end (90%)",
    "rank_low": "Best likely rank",
    "rank_high": "Worst likely rank",
    "comparisons": "Times compared",
}


def ranking_export(ranking: pd.DataFrame, options: pd.DataFrame) -> pd.DataFrame:
    """A ranking or a table of scores, best first, beside the options' own columns."""
    ranking = ranking.sort_values("rank", kind="stable")
    results = ranking.round(3).rename(columns=_HEADINGS).reset_index(drop=True)
    results.insert(1, "Option", list(map(str, ranking.index)))
    results.insert(2, "Tied", ranking["rank"].duplicated(keep=False).map({True: "yes", False: "no"}).to_numpy())
    return beside(results, options.loc[ranking.index])


def beside(results: pd.DataFrame, options: pd.DataFrame) -> pd.DataFrame:
    """Row by row. A column of the user's that is named like one of ours is numbered."""
    table = pd.concat([results, options.reset_index(drop=True)], axis="columns")
    return table.set_axis(distinct_names(table.columns), axis="columns")


def answers_export(interview: Interview) -> pd.DataFrame:
    """In the form that the import reads."""
    answers = interview.answer_table().astype("str").rename(columns=str.capitalize)
    answers.insert(0, "Number", range(1, len(answers) + 1))
    return answers
