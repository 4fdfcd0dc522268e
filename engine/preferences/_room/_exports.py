"""A room's results under the headings that people read."""

from collections.abc import Mapping

import pandas as pd

from engine._wording import distinct_names
from engine.preferences._exports import answers_export
from engine.preferences._interview import Interview
from engine.preferences._ranking import tier_ranks
from engine.preferences._room._group import Group


def ranking_table(group: Group, most: int | None = None) -> pd.DataFrame:
    ranking = group.ranking.iloc[:most]
    columns = {
        "Rank": ranking["rank"].to_numpy(),
        "Option": list(map(str, ranking.index)),
        "First choice of": ranking["first_for"].to_numpy(),
        "Value": ranking["value"].round(2).to_numpy(),
    }
    return pd.DataFrame(columns)


def ranks_side_by_side(parts: Mapping[str, Group], *, leading: int) -> pd.DataFrame:
    """The options that any part of the room puts among its `leading` ones, with each part's rank for them."""
    options = next(iter(parts.values())).yardstick.space.table.index
    ranks = pd.DataFrame({name: tier_ranks(part.average) for name, part in parts.items()}, index=options)
    shown = list(dict.fromkeys(option for name in ranks for option in ranks[name].nsmallest(leading).index))
    table = ranks.loc[shown].reset_index(drop=True)
    table.insert(0, "Option", list(map(str, shown)), allow_duplicates=True)
    return table.set_axis(distinct_names(["Option", *(f"Rank for {name}" for name in parts)]), axis=1)


def moves_table(moves: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Option": list(map(str, moves.index)),
        "Rank before": moves["rank_before"].to_numpy(),
        "Rank after": moves["rank_after"].to_numpy(),
        "Beyond chance": moves["is_clear"].map({True: "yes", False: "no"}).to_numpy(),
    }
    return pd.DataFrame(columns)


def all_answers(rounds: Mapping[tuple[str, str, int], Interview]) -> pd.DataFrame:
    """From each name, role and round."""
    tables = {key: answers_export(interview) for key, interview in rounds.items()}
    return pd.concat(tables, names=["Participant", "Role", "Round", None]).reset_index([0, 1, 2]).reset_index(drop=True)
