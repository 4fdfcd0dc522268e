"""The report on what people prefer, and where they disagree."""

from functools import partial

import pandas as pd

from engine.figures import LEGEND, ROOM_LEGEND, ranking_chart, spread_chart, tree_chart
from engine.preferences import ElicitationState, RangeSpace, Results, RoomResult, Tree
from engine.report._document import Blocks, Bullets, Chart, TableBlock, Text, cautions, part, participants
from engine.storage import NOT_IN_THE_ROOM, is_simulated
from engine.study import StudyStore, last_two
from engine.text import preferences as preferences_text
from engine.text import workshop as workshop_text
from engine.text.decision import out_of_date
from engine.text.preferences import CAVEAT, basis, described, finding, sentences, with_tiers
from engine.text.workshop import moves_table, ranking_table, ranks_side_by_side

_LISTED, _CHARTED, _FEW_OPTIONS = 15, 10, 12


def blocks(contents: StudyStore, *, with_names: bool) -> Blocks:
    for listing in contents.questions.listings:
        yield from part(listing.name, partial(_question, contents, listing.id, with_names))


def _question(contents: StudyStore, subject: str, with_names: bool) -> Blocks:
    workshop = contents.questions.open(subject).workshop
    attendees = workshop.attendees()
    if comparison := contents.decision.comparison_of(subject):
        yield from cautions([out_of_date(contents.decision.changes_since_comparison(comparison))])
    if rounds := workshop.main_results(attendees):
        yield Text(workshop_text.headline(rounds[-1]), "finding")
        if comparison and (
            workshop_text.is_early(rounds[-1]) or rounds[-1].segments or list(rounds[-1].places.values()).count(1) > 1
        ):
            yield Text("The room gave no clear first place among the policies.", "caution")
        yield from participants(attendees, with_names=with_names)
        yield from _group(rounds[-1])
        if shared := last_two(rounds):
            moved = shared[0].moves_to(shared[1])
            yield Text(f"{workshop_text.moves_finding(shared[1], moved)} {workshop_text.likeness_moved(*shared)}")
            yield TableBlock("What moved", moves_table(moved.head(_CHARTED)))
    pooled = [each for each in attendees if each.is_counted] if rounds else []
    alone = [
        each
        for each in attendees
        if each.rounds and each not in pooled and (each.is_counted or each.person.name in NOT_IN_THE_ROOM)
    ]
    answered = [(each.person.name, own) for each in alone if len((own := each.rounds[max(each.rounds)]).fit.wins)]
    for name, state in answered:
        is_named = with_names or name in NOT_IN_THE_ROOM or is_simulated(name)
        yield from _person(state, name if is_named else "One participant")
    if not rounds and not answered:
        yield Text("Nobody has answered yet.")


def _tree(tree: Tree, rules: list[str], legend: str) -> Blocks:
    if rules:
        yield Bullets(rules)
        yield Chart("The tree", tree_chart(tree))
        yield Text(legend, "note")


def _group(group: RoomResult) -> Blocks:
    yield Text(" ".join([*workshop_text.agreements(group)[:3], workshop_text.basis(group)]))
    yield Chart("The room's average, and the middle half of its people", spread_chart(group.ranking.head(_CHARTED)))
    yield TableBlock("The room's ranking, with 80% intervals", ranking_table(group, _LISTED))
    if len(group.ranking) < _FEW_OPTIONS:
        yield Text("With so few options, a rule is little more than a way to name some of them.", "note")
    yield from _tree(group.tree[0], sentences(group.tree[0], votes=workshop_text.PEOPLE), ROOM_LEGEND)
    divisions, dissent = workshop_text.divisions(group), len(group) - int(group.ranking["first_for"].iloc[0])
    yield Text(
        f"Dissent: {dissent:,} of the {len(group):,} put another option first. "
        + (" ".join(divisions[:4]) or workshop_text.NO_DIVISION)
    )
    yield Text(workshop_text.segments_finding(group))
    if group.segments:
        yield TableBlock("Each segment's leading options", ranks_side_by_side(group.segments, leading=3))
    if len(group.by_role) > 1:
        yield Text(workshop_text.roles_finding(group))
        yield TableBlock("Each role's leading options", ranks_side_by_side(group.by_role, leading=3))


def _person(state: ElicitationState, who: str) -> Blocks:
    def names(options: pd.Index) -> list[str]:
        """A table's row may be a case, so only a point of a range is given by its values."""
        return described(state, options) if isinstance(state.space, RangeSpace) else list(map(str, options))

    ranked = Results(state.fit).ranking()
    yield Text(finding(ranked, names), "finding")
    yield Text(f"Answered by: {who}. {basis(state, ranked)}")
    yield from cautions(preferences_text.cautions(state))
    yield Chart(
        "The leading options, with 90% intervals. A hollow dot was never compared",
        ranking_chart(ranked.head(_CHARTED), names(ranked.index[:_CHARTED])),
    )
    yield TableBlock("The ranking", with_tiers(ranked, _LISTED).assign(Option=names(ranked.index[:_LISTED])))
    if rules := sentences(state.tree):
        yield from _tree(state.tree, rules, LEGEND)
        yield Text(CAVEAT, "caution")
