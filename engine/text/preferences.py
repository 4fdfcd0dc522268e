"""One person's ranking, in sentences, tables and downloads."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr

from engine.preferences import (
    ElicitationState,
    RangeSpace,
    StoppingRule,
    TableSpace,
    Tree,
    as_levels,
    as_magnitudes,
    conformed,
    paths,
    tier_ranks,
)
from engine.tables import LONG_TEXT, is_ordered, shown
from engine.text.key_figures import KeyFigure
from engine.wording import counted, distinct_names, listed, named, quoted, shortened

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
    """Copy the options with units in the headings, and yes or no for true or false."""
    options = options.copy(deep=False)
    for name in options.select_dtypes("bool"):
        options[name] = options[name].map({True: "yes", False: "no"})
    return options.rename(columns={name: f"{name} ({unit})" for name, unit in units.items() if unit})


def described(state: ElicitationState, options: Iterable[Hashable]) -> list[str]:
    """Options by name. Those that were only numbered also get their first values."""
    table, units = state.options, state.space.units
    is_point = isinstance(state.space, RangeSpace)
    if isinstance(state.space, TableSpace):
        table = table[state.space.card_columns]
    names = []
    for option in options:
        name = f"Option {option}" if is_point else str(option)
        if re.fullmatch(r"Option \d+", name) and 0 < len(table.columns) <= _VALUES_IN_A_NAME:
            values = table.iloc[[state.row_of(option)]].to_dict("records")[0]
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
    """Put results beside their options, row by row.

    A column of the user's that is named like one of ours is numbered.
    """
    table = pd.concat([results, options.reset_index(drop=True)], axis="columns")
    return table.set_axis(distinct_names(table.columns), axis="columns")


def answers_export(state: ElicitationState) -> pd.DataFrame:
    """Tabulate the answers in the form that the import reads."""
    answers = state.answer_table().astype("str").rename(columns=str.capitalize)
    answers.insert(0, "Number", range(1, len(answers) + 1))
    if isinstance(state.space, RangeSpace):  # a point's number says nothing without its values
        points = readable(state.space.options, state.space.units)
        for side, rows in zip(("First", "Second"), state.pairs.T, strict=True):
            answers = with_options(answers, points.iloc[rows].add_prefix(f"{side}: "))
    return answers


def gist(space: TableSpace | RangeSpace, row: int) -> str:
    """Give enough of an option to know it by: its text if it has one, and otherwise its first attributes."""
    options = space.options
    for name in space.card_columns if isinstance(space, TableSpace) else ():
        if isinstance(text := options[name].iloc[row], str) and len(text) > LONG_TEXT:
            return shortened(" ".join(text.split()), 200)
    names = [scale.name for scale in space.splits.scales][:_VALUES_IN_A_NAME]
    return "; ".join(f"{name}: {shown(options[name].iloc[row], space.units.get(name, ''))}" for name in names)


def finding(ranking: pd.DataFrame, name: Callable[[pd.Index], list[str]]) -> str:
    leaders = ranking[ranking["rank"] == 1]
    names = listed(name(leaders.index[:3]), most=3, total=len(leaders))
    if len(leaders) == len(ranking):
        return "The answers so far do not separate the options."
    if len(leaders) > 1:
        return f"{len(leaders):,} options share first place: {names}."
    worst = leaders["rank_high"].iloc[0]
    if worst > max(3, len(ranking) / 4):
        return f"It is too early to name a winner. {names} leads, but its true place could be as low as {worst:,}."
    return f"{names} comes first" + (f", but its true place could be as low as {worst:,}." if worst > 1 else ".")


def ranking_figures(state: ElicitationState, ranking: pd.DataFrame) -> list[KeyFigure]:
    ranks = dict.fromkeys(f"{ranking[end].iloc[0]:,}" for end in ("rank_low", "rank_high"))
    is_foreseen = StoppingRule(state).beats_chance()
    return [
        KeyFigure("The leader's likely rank", " to ".join(ranks), f"of {len(ranking):,}", "A 90% interval"),
        KeyFigure("Answers", f"{len(state.fit.wins):,}", "", "Foreseen better than chance" if is_foreseen else ""),
        KeyFigure(
            "Options compared",
            f"{(ranking['comparisons'] > 0).sum():,}",
            f"of {len(ranking):,}",
            "" if ranking["comparisons"].iloc[0] else "The leader itself was not",
        ),
    ]


def basis(state: ElicitationState, ranking: pd.DataFrame) -> str:
    compared = int((ranking["comparisons"] > 0).sum())
    share = "all" if compared == len(ranking) else f"{compared:,} of the"
    text = f"From {counted(len(state.fit.wins), 'answer')} about {share} {len(ranking):,} options."
    if ranking["comparisons"].iloc[0] == 0:
        text += " The first option was never compared itself."
    if StoppingRule(state).beats_chance():
        text += " The model foresaw the answers better than chance."
    return text


def with_tiers(ranking: pd.DataFrame, most: int) -> pd.DataFrame:
    tied = ranking["rank"].duplicated(keep=False).head(most)
    top = ranking.head(most)
    results = {
        "Rank": [f"{'=' if is_tied else ''}{rank}" for rank, is_tied in zip(top["rank"], tied, strict=True)],
        "Option": list(map(str, top.index)),
        "Likely rank": [
            f"{low} to {high}" if low < high else str(low)
            for low, high in zip(top["rank_low"], top["rank_high"], strict=True)
        ],
        "Compared": [counted(count, "time") if count else "never" for count in top["comparisons"]],
    }
    return pd.DataFrame(results)


def cautions(state: ElicitationState) -> list[str]:
    """Declared directions that the answers contradict, and a leader that is beaten on all of them."""
    space, result = state.space, []
    if not space.directions or not len(state.duels):
        return []
    merits = {name: direction.merit(space.options[name]) for name, direction in space.directions.items()}
    for name, merit in merits.items():
        winner, loser = merit[state.duels].T
        agree, against = int((winner > loser).sum()), int((winner < loser).sum())
        if against > agree and bdtr(agree, agree + against, 0.5) <= 0.1:
            result.append(
                f"You said that for {quoted(name)}, {space.directions[name]}, but "
                f"{counted(against, 'answer')} went the other way and {agree} agreed."
            )
    ids, by_merit = space.options.index, np.array(list(merits.values()))
    for leader in np.flatnonzero(tier_ranks(state.fit.means) == 1)[:3]:
        own = by_merit[:, [leader]]
        no_worse = (by_merit >= own) | (np.isnan(by_merit) & np.isnan(own))
        better = np.flatnonzero(no_worse.all(axis=0) & (by_merit > own).any(axis=0))
        if len(better):
            rival = better[state.fit.means[better].argmax()]
            result.append(
                f"{quoted(ids[leader])} comes first, yet {quoted(ids[rival])} is at least as good on every "
                "attribute whose direction you gave, and better on one. Compare the two before you decide."
            )
            break
    return result


def unfamiliar(options: pd.DataFrame, space: TableSpace | RangeSpace) -> list[str]:
    """Values of new options that the answers can say nothing about."""
    if isinstance(space, RangeSpace):
        return []
    result = []
    for name, column in conformed(
        options, space.table[[name for name in space.needed_columns if name in space.attributes]]
    ).items():
        known = space.table[name]
        if not is_ordered(known):
            if levels := sorted(set(as_levels(column)) - set(as_levels(known))):
                result.append(
                    f"No original option has {named(levels)} for {quoted(name)}, so it is scored as an average one."
                )
        elif known.notna().any():
            new, old = as_magnitudes(column), as_magnitudes(known.dropna())
            if outside := int(((new < old.min()) | (new > old.max())).sum()):
                result.append(
                    f"{quoted(name)} lies outside the original range for {counted(outside, 'option')}, and is "
                    "scored as the nearest end of that range."
                )
    return result


CAVEAT = (
    "The rules are tentative. They were picked to fit these same answers, and even coin flips give some. Trust one "
    "only if it has many answers for it and few against."
)


def sentences(tree: Tree, *, votes: tuple[str, str] = ("answer", "answers")) -> list[str]:
    """Write one sentence for each split, with the answers for and against it."""
    result = []
    for *above, branch in paths(tree):
        if branch.is_preferred:
            narrowest = {step.bound or step.condition: f"“{step.condition}”" for step in above}
            where = f"Where {listed(narrowest.values(), most=len(above))}" if above else "Overall"
            result.append(
                f"{where}, the choice goes to “{branch.condition}”{branch.or_equally}. "
                f"{counted(branch.wins, *votes)} for, {branch.losses} "
                f"against{': thin evidence' if branch.is_thin else ''}."
            )
    return result
