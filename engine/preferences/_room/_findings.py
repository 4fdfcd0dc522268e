"""A room's result in plain sentences. They are text, not Markdown: they quote the user's words."""

import numpy as np
import pandas as pd

from engine._rounding import rounded
from engine._shuffling import FEWEST_IN_A_ROLE
from engine._wording import counted, listed, named, quoted
from engine.preferences._exports import gist
from engine.preferences._progress import question_budget
from engine.preferences._ranking import tier_ranks
from engine.preferences._room._camps import FEWEST_ANSWERS, FEWEST_OPTIONS, LEAST_SEPARATION, LEVEL, SMALLEST_CAMP
from engine.preferences._room._group import Camps, Group
from engine.preferences._tree import Z_90

PEOPLE = ("person", "people")
LEANING = (
    "A person counts on a side when their own answers make it 95% likely. The others are unsure or do not mind. "
    "Attributes that go together in the options are not told apart."
)
NO_DIVISION = "No attribute clearly divides the room. With few answers, that need not mean agreement."
_A_SIDE = 0.15  # of the room; 5% land on each side by chance


def clear_camps(group: Group) -> Camps | None:
    return group.camps if group.camps and group.camps.are_clear else None


def leaders(group: Group, most: int = 3) -> str:
    best = group.yardstick.space.table.index[tier_ranks(group.average) == 1]
    return listed(map(quoted, best[:most]), most=most, total=len(best))


def headline(group: Group) -> str:
    ranking = group.ranking
    top = ranking[ranking["rank"] == 1]
    if is_early(group):
        return (
            f"It is too early to say, with so few answers from each person. So far, the lead goes to {leaders(group)}."
        )
    if camps := clear_camps(group):
        first, second = camps.sides
        return (
            f"The room is in two camps, so its average says little. The camp of {len(first)} ranks "
            f"{leaders(first, 2)} first, and the camp of {len(second)} {leaders(second, 2)}."
        )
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
            f"{leaders(group)} leads on average, but as many people put {named(tied, most=3)} first: {first_for} of "
            f"the {len(group):,}."
        )
    return f"{leaders(group)} comes first, {own}."


def is_early(group: Group) -> bool:
    """Most have answered only a few of the questions that there are."""
    enough = question_budget(group.yardstick.space, FEWEST_ANSWERS)
    return bool(np.median([taste.answers for taste in group.tastes]) < enough)


def leader_in_brief(group: Group) -> str:
    space, leader = group.yardstick.space, int(group.average.argmax())
    text = gist(space, leader)
    return f"About {quoted(space.table.index[leader])} — {text}" if text else ""


def basis(group: Group) -> str:
    answers = [taste.answers for taste in group.tastes]
    text = f"From {counted(len(group), *PEOPLE)} and {counted(sum(answers), 'answer')}. Each person weighs the same"
    if few := sum(count < min(FEWEST_ANSWERS, max(answers) / 2) for count in answers):
        return f"{text}, also the {few:,} who gave only a few."
    return f"{text}."


def agreements(group: Group) -> list[str]:
    sides = group.attribute_sides
    shared = sides[
        ~sides["is_a_price"].astype(bool) & (2 * sides["for"] >= len(group)) & (sides["against"] < _A_SIDE * len(group))
    ]
    return [
        f"{row['for']} of {len(group):,} clearly favour {quoted(row['condition'])}, and {row['against'] or 'nobody'} "
        "the opposite."
        for _, row in shared.sort_values("for", ascending=False, kind="stable").iterrows()
    ]


def divisions(group: Group) -> list[str]:
    sides = group.attribute_sides
    return [
        f"{row['for']} clearly favour {quoted(row['condition'])}, and {row['against']} {quoted(row['otherwise'])}."
        for _, row in sides[sides["against"] >= max(_A_SIDE * len(group), 1 + (len(group) > 4))].iterrows()
    ]


def camps_finding(group: Group) -> str:
    if (camps := group.camps) is None:
        return (
            f"Camps are looked for once {2 * SMALLEST_CAMP} people have given {FEWEST_ANSWERS} answers each, about at "
            f"least {FEWEST_OPTIONS} options."
        )
    if camps.spectrum and camps.divide.is_clear:
        return (
            f"No clear camps. People differ mainly in how much {quoted(camps.spectrum)} they want, and spread along it."
        )
    if not camps.are_clear:
        return "No clear camps. That need not mean agreement: tastes may vary smoothly, and mild camps go unseen."
    first, second = camps.sides
    return f"Two camps, of {len(first)} and {len(second)} people. {_why(first, second)}".strip()


def camps_basis(camps: Camps) -> str:
    return (
        f"From the {len(camps.members):,} people with enough answers. The best cut in two accounts for "
        f"{camps.divide.separation:.0%} of their spread along the line (p = {rounded(camps.divide.p_value, 1)} "
        f"against an even spread). Camps are claimed from {LEAST_SEPARATION:.0%}, with p at most {LEVEL}."
    )


def _why(first: Group, second: Group) -> str:
    splits = first.yardstick.space.splits
    ours, theirs = (np.mean([taste.split_leans for taste in side.tastes], axis=0) for side in (first, second))
    opposed = np.where(ours * theirs < 0, np.minimum(abs(ours), abs(theirs)), 0)
    if opposed.max(initial=0) < Z_90 / 2:
        return "No one attribute accounts for it."
    condition = splits.condition(split := int(opposed.argmax()))
    words = (condition.if_true, condition.if_false)[:: 1 if ours[split] > 0 else -1]
    return f"The first favours {quoted(words[0])}, and the second {quoted(words[1])}."


def roles_in(camp: Group) -> str:
    """Nothing where a count could point at one or two people."""
    counts = pd.Series(camp.roles).value_counts().drop("", errors="ignore")
    shown = counts[counts >= FEWEST_IN_A_ROLE]
    if 0 < len(camp) - shown.sum() < FEWEST_IN_A_ROLE:
        return ""
    return listed((f"{count} in the role {role}" for role, count in shown.items()), most=12)


def roles_finding(group: Group) -> str:
    if (p_value := group.roles_p_value) is None:
        return "Roles are compared once two of them have three people each."
    if p_value > 0.05:
        return f"No clear difference between {named(group.by_role)} (p = {rounded(p_value, 1)})."
    why = _why(*group.by_role.values()) if len(group.by_role) == 2 else ""
    return f"{named(group.by_role)} differ by more than chance (p = {rounded(p_value, 1)}). {why}".strip()


def moves_finding(after: Group, moves: pd.DataFrame) -> str:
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


def likeness_moved(before: Group, after: Group) -> str:
    earlier, later = (rounded(round(group.likeness, 2)) for group in (before, after))
    return (
        f"How alike two people's tastes are, on average, went from {earlier} to {later} (1 is the same, 0 unrelated)."
    )
