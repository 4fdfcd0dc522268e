"""The report on what people prefer, and where they disagree."""

from functools import partial

import pandas as pd

from engine.demos._room import is_simulated
from engine.figures._preferences import ranking_chart
from engine.figures._room import camps_chart, spread_chart
from engine.figures._tree_boxes import LEGEND, ROOM_LEGEND
from engine.figures._tree_svg import tree_svg
from engine.policies._grounds import out_of_date
from engine.preferences import _explanations
from engine.preferences._exports import described
from engine.preferences._findings import basis, finding, with_tiers
from engine.preferences._interview import Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._ranking import ranking
from engine.preferences._room import _findings as room
from engine.preferences._room._exports import moves_table, ranking_table, ranks_side_by_side
from engine.preferences._room._group import Group, moves
from engine.preferences._tree import CAVEAT, Tree, sentences
from engine.report._document import Blocks, Bullets, Chart, Drawing, Table, Text, cautions, part
from engine.report._people import participants
from engine.study._contents import Contents
from engine.study._participants import NOT_IN_THE_ROOM
from engine.study._workshop import last_two

_LISTED, _CHARTED, _FEW_OPTIONS = 15, 10, 12


def blocks(contents: Contents, *, with_names: bool) -> Blocks:
    for listing in contents.elicitations:
        yield from part(listing.name, partial(_question, contents, listing.id, with_names))


def _question(contents: Contents, subject: str, with_names: bool) -> Blocks:
    workshop = contents.pair_workshop(subject)
    attendees = workshop.attendees()
    if comparison := contents.decision.comparison_of(subject):
        yield from cautions([out_of_date(contents.decision.changes_since_comparison(comparison))])
    if rounds := workshop.main_results(attendees):
        yield Text(room.headline(rounds[-1]), "finding")
        if comparison and (
            room.is_early(rounds[-1]) or room.clear_camps(rounds[-1]) or list(rounds[-1].places.values()).count(1) > 1
        ):
            yield Text("The room gave no clear first place among the policies.", "caution")
        yield from participants(attendees, with_names=with_names)
        yield from _group(rounds[-1])
        if shared := last_two(rounds):
            moved = moves(*shared)
            yield Text(f"{room.moves_finding(shared[1], moved)} {room.likeness_moved(*shared)}")
            yield Table("What moved", moves_table(moved.head(_CHARTED)))
    pooled = [each for each in attendees if each.is_counted] if rounds else []
    alone = [
        each
        for each in attendees
        if each.rounds and each not in pooled and (each.is_counted or each.person.name in NOT_IN_THE_ROOM)
    ]
    answered = [(each.person.name, own) for each in alone if len((own := each.rounds[max(each.rounds)]).fit.wins)]
    for name, interview in answered:
        is_named = with_names or name in NOT_IN_THE_ROOM or is_simulated(name)
        yield from _person(interview, name if is_named else "One participant")
    if not rounds and not answered:
        yield Text("Nobody has answered yet.")


def _tree(tree: Tree, rules: list[str], legend: str) -> Blocks:
    if rules:
        yield Bullets(rules)
        yield Drawing(str(tree), tree_svg(tree, "", ""))
        yield Text(legend, "note")


def _group(group: Group) -> Blocks:
    yield Text(" ".join([*room.agreements(group)[:3], room.basis(group)]))
    yield Chart("The room's average, and the middle half of its people", spread_chart(group.ranking.head(_CHARTED)))
    yield Table("The room's ranking", ranking_table(group, _LISTED))
    if len(group.ranking) < _FEW_OPTIONS:
        yield Text("With so few options, a rule is little more than a way to name some of them.", "note")
    yield from _tree(group.tree[0], sentences(group.tree[0], votes=room.PEOPLE), ROOM_LEGEND)
    divisions, dissent = room.divisions(group), len(group) - int(group.ranking["first_for"].iloc[0])
    yield Text(
        f"Dissent: {dissent:,} of the {len(group):,} put another option first. "
        + (" ".join(divisions[:4]) or room.NO_DIVISION)
    )
    if group.camps:
        yield Text(room.camps_finding(group))
    if camps := room.clear_camps(group):
        yield Chart("The two camps", camps_chart(camps.divide))
        yield Table(
            "Each camp's leading options",
            ranks_side_by_side(dict(zip(("First camp", "Second camp"), camps.sides, strict=True)), leading=3),
        )
    if len(group.by_role) > 1:
        yield Text(room.roles_finding(group))
        yield Table("Each role's leading options", ranks_side_by_side(group.by_role, leading=3))


def _person(interview: Interview, who: str) -> Blocks:
    def names(options: pd.Index) -> list[str]:
        """A table's row may be a case, so only a point of a range is given by its values."""
        return described(interview, options) if isinstance(interview.space, RangeSpace) else list(map(str, options))

    ranked = ranking(interview.fit)
    yield Text(finding(ranked, names), "finding")
    yield Text(f"Answered by: {who}. {basis(interview, ranked)}")
    yield from cautions(_explanations.cautions(interview))
    yield Chart(
        "The leading options, with 90% intervals. A hollow dot was never compared",
        ranking_chart(ranked.head(_CHARTED), names(ranked.index[:_CHARTED])),
    )
    yield Table("The ranking", with_tiers(ranked, _LISTED).assign(Option=names(ranked.index[:_LISTED])))
    if rules := sentences(interview.tree):
        yield from _tree(interview.tree, rules, LEGEND)
        yield Text(CAVEAT, "caution")
