"""One person's ranking in plain sentences. They are text, not Markdown: they quote the user's words."""

from collections.abc import Callable

import pandas as pd

from engine._wording import counted, listed
from engine.preferences._interview import Interview
from engine.preferences._progress import beats_chance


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


def basis(interview: Interview, ranking: pd.DataFrame) -> str:
    compared = int((ranking["comparisons"] > 0).sum())
    share = "all" if compared == len(ranking) else f"{compared:,} of the"
    text = f"From {counted(len(interview.fit.wins), 'answer')} about {share} {len(ranking):,} options."
    if ranking["comparisons"].iloc[0] == 0:
        text += " The first option was never compared itself."
    if beats_chance(interview):
        text += " The model foresaw the answers better than chance."
    return text


def with_tiers(ranking: pd.DataFrame, most: int) -> pd.DataFrame:
    tied = ranking["rank"].duplicated(keep=False).head(most)
    top = ranking.head(most)
    results = {
        "Rank": [f"{'=' * is_tied}{rank}" for rank, is_tied in zip(top["rank"], tied, strict=True)],
        "Option": list(map(str, top.index)),
        "Likely rank": [
            f"{low} to {high}" if low < high else str(low)
            for low, high in zip(top["rank_low"], top["rank_high"], strict=True)
        ],
        "Compared": [counted(count, "time") if count else "never" for count in top["comparisons"]],
    }
    return pd.DataFrame(results)
