"""A room's result, in sentences, tables and downloads."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.intervals import FEWEST_IN_A_ROLE
from engine.preferences import FEW_ANSWERS, Z_90, ElicitationState, RoomResult, question_budget, tier_ranks
from engine.rounding import rounded
from engine.text.key_figures import KeyFigure
from engine.text.preferences import answers_export, gist
from engine.wording import counted, distinct_names, listed, named, quoted

PEOPLE = ("person", "people")
LEANING = (
    "A person counts on a side when their own answers make it 95% likely. The others are unsure or do not mind. "
    "Attributes that go together in the options are not told apart."
)
NO_DIVISION = "No attribute clearly divides the room. With few answers, that need not mean agreement."
_A_SIDE = 0.15  # of the room; 5% land on each side by chance


def leaders(group: RoomResult, most: int = 3) -> str:
    best = group.common_scale.space.table.index[tier_ranks(group.average) == 1]
    return listed(map(quoted, best[:most]), most=most, total=len(best))


def headline(group: RoomResult, *, with_segments: bool = True) -> str:
    ranking = group.ranking
    top = ranking[ranking["rank"] == 1]
    if is_early(group):
        return (
            f"It is too early to say, with so few answers from each person. So far, the lead goes to {leaders(group)}."
        )
    if with_segments and group.segments:
        firsts = (f"{len(part):,} rank {leaders(part, 1)} first" for part in group.segments.values())
        return f"The room is in {len(group.segments)} segments, so its average says little: {listed(firsts)}."
    if len(top) == len(ranking):
        return "The room's answers cancel out, and separate no options."
    if len(top) > 1:
        return f"{len(top):,} options share first place: {leaders(group)}."
    first_for = int(top["first_for"].iloc[0])
    own = (
        f"and is the first choice of {first_for} of the {len(group):,}"
        if first_for
        else "though it is nobody's own first choice"
    )
    if tied := [option for option, place in group.places.items() if place == 1 and option != top.index[0]]:
        return (
            f"{leaders(group)} leads on average, but {named(tied, most=1)} {'are' if tied[1:] else 'is'} the first "
            "choice of as many people."
        )
    return f"{leaders(group)} comes first, {own}."


def room_figures(group: RoomResult) -> list[KeyFigure]:
    leader, answers = group.ranking.iloc[0], sum(respondent_fit.answers for respondent_fit in group.fits)
    ranks = dict.fromkeys(f"{leader[end]:,.0f}" for end in ("rank_low", "rank_high"))
    return [
        KeyFigure("First choice of", f"{leader['first_for']:,.0f}", f"of {counted(len(group), *PEOPLE)}", "The leader"),
        KeyFigure("Its likely rank", " to ".join(ranks), f"of {len(group.ranking):,}", "An 80% interval"),
        KeyFigure("Answers", f"{answers:,}", "", "Each person weighs the same"),
    ]


def is_early(group: RoomResult) -> bool:
    """Whether most people have answered only a few of the questions."""
    enough = question_budget(group.common_scale.space, FEW_ANSWERS)
    return bool(np.median([respondent_fit.answers for respondent_fit in group.fits]) < enough)


def leader_in_brief(group: RoomResult) -> str:
    space, leader = group.common_scale.space, int(group.average.argmax())
    text = gist(space, leader)
    return f"About {quoted(space.table.index[leader])} — {text}" if text else ""


def basis(group: RoomResult) -> str:
    answers = [respondent_fit.answers for respondent_fit in group.fits]
    text = f"From {counted(len(group), *PEOPLE)} and {counted(sum(answers), 'answer')}. Each person weighs the same"
    if few := sum(count < min(FEW_ANSWERS, max(answers) / 2) for count in answers):
        return f"{text}, also the {few:,} who gave only a few."
    return f"{text}."


def agreements(group: RoomResult) -> list[str]:
    sides = group.attribute_sides
    shared = sides[
        ~sides["is_a_price"].astype(bool) & (2 * sides["for"] >= len(group)) & (sides["against"] < _A_SIDE * len(group))
    ]
    return [
        f"{row['for']} of {len(group):,} clearly favour {quoted(row['condition'])}, and {row['against'] or 'nobody'} "
        "the opposite."
        for _, row in shared.sort_values("for", ascending=False, kind="stable").iterrows()
    ]


def divisions(group: RoomResult) -> list[str]:
    sides = group.attribute_sides
    return [
        f"{row['for']} clearly favour {quoted(row['condition'])}, and {row['against']} {quoted(row['otherwise'])}."
        for _, row in sides[sides["against"] >= max(_A_SIDE * len(group), 1 + (len(group) > 4))].iterrows()
    ]


def segments_finding(group: RoomResult) -> str:
    if not (segments := list(group.segments.values())):
        return "No distinct segments. That need not mean agreement: tastes may vary smoothly, and mild ones go unseen."
    sizes = listed((f"{len(part):,}" for part in segments), most=5)
    return f"{len(segments)} segments, of {sizes} people. {_why(*segments) if len(segments) == 2 else ''}".strip()


def _why(first: RoomResult, second: RoomResult) -> str:
    splits = first.common_scale.space.splits
    ours, theirs = (
        np.mean([respondent_fit.split_leans for respondent_fit in side.fits], axis=0) for side in (first, second)
    )
    opposed = np.where(ours * theirs < 0, np.minimum(abs(ours), abs(theirs)), 0)
    if opposed.max(initial=0) < Z_90 / 2:
        return "No one attribute accounts for it."
    condition = splits.condition(split := int(opposed.argmax()))
    words = (condition.if_true, condition.if_false)[:: 1 if ours[split] > 0 else -1]
    return f"The first favours {quoted(words[0])}, and the second {quoted(words[1])}."


def roles_in(part: RoomResult) -> str:
    """Describe a segment's roles, unless a count could point at one or two people."""
    counts = pd.Series(part.roles).value_counts().drop("", errors="ignore")
    shown = counts[counts >= FEWEST_IN_A_ROLE]
    if 0 < len(part) - shown.sum() < FEWEST_IN_A_ROLE:
        return ""
    return listed((f"{count} in the role {role}" for role, count in shown.items()), most=12)


def roles_finding(group: RoomResult) -> str:
    if (p_value := group.roles_p_value) is None:
        return "Roles are compared once two of them have three people each."
    if p_value > 0.05:
        return f"No clear difference between {named(group.by_role)} (p = {rounded(p_value, 1)})."
    why = _why(*group.by_role.values()) if len(group.by_role) == 2 else ""
    return f"{named(group.by_role)} differ by more than chance (p = {rounded(p_value, 1)}). {why}".strip()


def moves_finding(after: RoomResult, moves: pd.DataFrame) -> str:
    clear = moves[moves["is_clear"]]
    text = f"Among the {len(after):,} people in both rounds, "
    if clear.empty:
        text += "no option moved by more than chance."
    else:
        row = clear.iloc[0]
        text += (
            f"{counted(len(clear), 'option')} clearly moved. {quoted(clear.index[0])} moved most, from place "
            f"{row['rank_before']} to {row['rank_after']}."
        )
    return text


def likeness_moved(before: RoomResult, after: RoomResult) -> str:
    earlier, later = (rounded(round(group.likeness, 2)) for group in (before, after))
    return (
        f"How alike two people's tastes are, on average, went from {earlier} to {later} (1 is the same, 0 unrelated)."
    )


def ranking_table(group: RoomResult, most: int | None = None) -> pd.DataFrame:
    ranking = group.ranking.iloc[:most]
    columns = {
        "Rank": ranking["rank"].to_numpy(),
        "Option": list(map(str, ranking.index)),
        "Likely rank": [
            f"{low} to {high}" if low < high else str(low)
            for low, high in zip(ranking["rank_low"], ranking["rank_high"], strict=True)
        ],
        "First choice of": ranking["first_for"].to_numpy(),
        "Value": ranking["value"].round(2).to_numpy(),
    }
    return pd.DataFrame(columns)


def ranks_side_by_side(parts: Mapping[str, RoomResult], *, leading: int) -> pd.DataFrame:
    """The options that any part of the room puts among its `leading` ones, with each part's rank for them."""
    options = next(iter(parts.values())).common_scale.space.table.index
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


def all_answers(rounds: Mapping[tuple[str, str, int], ElicitationState]) -> pd.DataFrame:
    """Tabulate everyone's answers, from each name, role and round."""
    tables = {key: answers_export(state) for key, state in rounds.items()}
    return pd.concat(tables, names=["Participant", "Role", "Round", None]).reset_index([0, 1, 2]).reset_index(drop=True)
