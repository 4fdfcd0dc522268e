"""A room's results: what it prefers and where it splits, or what a miss is worth to it."""

import itertools

import streamlit as st

from engine.analyses.thresholds import (
    CostSettings,
    CostSource,
    at_ratio,
    check_one_cost_of_a_miss,
    choose_operating_point,
    slider_ratio,
)
from engine.costs import CostRoom
from engine.figures import ROOM_LEGEND, estimates_chart, ratios_chart, sides_chart, spread_chart
from engine.intervals import Estimate
from engine.preferences import RoomResult
from engine.rounding import rounded
from engine.text import workshop as workshop_text
from engine.text.cost_ratio import (
    RatioSensitivity,
    ratio_by_role,
    ratio_figures,
    ratio_moved,
    ratio_name,
    room_basis,
    room_ratio,
)
from engine.text.preferences import readable, sentences, with_options
from engine.text.workshop import moves_table, ranking_table, ranks_side_by_side
from pages.parts import studies
from pages.parts.display import ROWS_SHOWN, bullets, plain, show_rows, show_table
from pages.parts.drafts import remembered
from pages.parts.layout import draw_finding
from pages.parts.preferences.cards import show_tree
from pages.parts.workshop.view import WorkshopView

_CHARTED = 10
_CHARTED_SPLITS = 8


def _set_up(view: WorkshopView) -> str:
    """The analysis whose sliders are in use, which may have replaced the one that the room was opened on."""
    return view.contents.analyses.lineage(view.workshop.subject)[-1].id


def _settings(view: WorkshopView) -> CostSettings:
    return view.contents.analyses.settings_store(_set_up(view)).settings


def _axis(view: WorkshopView) -> str:
    return ratio_name(_settings(view).words)


def draw_worth(view: WorkshopView) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    draw_finding(room_ratio(room, _settings(view).words), ratio_figures(room))
    with st.container(horizontal=True, vertical_alignment="center"):
        if not view.is_projected and st.button(
            f"Set the sliders to {rounded(slider_ratio(room.spread.value))}", key="use-room", type="primary"
        ):
            _use(view, room)
    view.chart(ratios_chart(room, _axis(view)), key="ratios", alt="Each person's ratio, lowest first")
    st.caption(f"Bars are each person's 80% interval. {room_basis(room)}")


def _use(view: WorkshopView, room: CostRoom) -> None:
    analyses, subject = view.contents.analyses, _set_up(view)

    def change(settings: CostSettings) -> CostSettings:
        check_one_cost_of_a_miss(settings)
        changed = at_ratio(settings, room.spread.value, CostSource(room.spread, len(room)))
        return choose_operating_point(
            analyses.open(subject).sample(settings.score), changed
        ).settings  # settings that lead to no rule are refused

    analyses.settings_store(subject).change(change)
    studies.go_to(view.study.name, "costs", analysis=subject)


def draw_stakes(view: WorkshopView) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    settings = _settings(view)
    sample = view.contents.analyses.open(_set_up(view)).sample(settings.score)
    stakes = remembered("stakes", (room, settings, _set_up(view)), lambda: RatioSensitivity.of(room, sample, settings))
    st.subheader(plain(stakes.finding))
    show_table(stakes.table, alt="The rule that each ratio leads to")
    st.caption(plain(f"Counted on the {len(sample):,} {settings.words.case.many} that thresholds are chosen on."))


def draw_ratio_roles(view: WorkshopView) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    st.subheader(plain(ratio_by_role(room)))
    if len(room.by_role) > 1:
        _spreads(view, room.by_role, key="role-ratios")


def draw_ratio_moves(view: WorkshopView) -> None:
    if rounds := view.last_two_rounds():
        st.subheader(ratio_moved(*rounds))
        _spreads(view, dict(zip(("Before", "After"), rounds, strict=True)), key="round-ratios")


def _spreads(view: WorkshopView, rooms: dict[str, CostRoom], *, key: str) -> None:
    figure = estimates_chart(list(rooms), [room.spread for room in rooms.values()], axis_title=_axis(view))
    view.chart(figure, key=key, alt="The middle ratio of each")
    st.caption("A dot is the median, and its bar holds the middle half of the people.")


def draw_ranking(view: WorkshopView) -> None:
    group: RoomResult | None = view.result()
    if group is None:
        return
    draw_finding(workshop_text.headline(group, with_segments=not view.is_crowded), workshop_text.room_figures(group))
    left, right = (st.container(), None) if view.is_projected else st.columns(2, gap="medium")
    with left:
        view.chart(
            spread_chart(group.ranking.head(8 if view.is_projected else _CHARTED)),
            key="room-ranking",
            alt="The leading options' values",
        )
        st.caption("A dot is the room's average, and its bar holds the middle half of the people.")
    if right:
        with right:
            show_table(ranking_table(group, _CHARTED), alt="The room's leading options")
            if st.button("See the part-worths and trade-offs"):
                studies.go_to(view.study.name, "choices", choices=view.workshop.subject)
        _draw_every_option(group)
        with st.expander("Method"):
            leader = workshop_text.leader_in_brief(group) if view.is_crowded or not group.segments else ""
            st.markdown(plain(" ".join([*workshop_text.agreements(group)[:2], workshop_text.basis(group)])))
            st.markdown(
                plain(f"Likely ranks are 80% intervals. First choices are by each person's own answers. {leader}")
            )


def _draw_every_option(group: RoomResult) -> None:
    with st.expander("Every option, with its attributes", key="every-option", on_change="rerun") as fold:
        if fold.open:
            space = group.common_scale.space
            options = readable(space.options.loc[group.ranking.index[:ROWS_SHOWN]], space.units)
            show_rows(with_options(ranking_table(group, ROWS_SHOWN), options), alt="The room's whole ranking")


def draw_rules(view: WorkshopView) -> None:
    group: RoomResult | None = view.result()
    if group is None:
        return
    tree, share = group.tree
    if not (rules := sentences(tree, votes=workshop_text.PEOPLE)):
        st.subheader("No rule describes the room's average.")
        return
    st.subheader(plain(rules[0]))
    right, left = view.halves()
    with left:
        st.markdown(bullets(rules[1:]))
        st.markdown(f"These rules account for {share:.0%} of the differences between options in the room's average.")
        if not view.is_crowded and group.segments:
            st.warning("The room is in segments, so these rules may be nobody's own.")
    with right:
        show_tree(tree, ROOM_LEGEND)


def draw_moves(view: WorkshopView) -> None:
    if not (rounds := view.last_two_rounds()):
        return
    moved = RoomResult.moves_to(*rounds)
    st.subheader(plain(workshop_text.moves_finding(rounds[1], moved)))
    st.markdown(workshop_text.likeness_moved(*rounds))
    if (top := moved[moved["change"] != 0].head(_CHARTED)).empty:
        return
    left, right = view.halves()
    changes = [Estimate(row.change, row.change - row.margin, row.change + row.margin) for row in top.itertuples()]
    with left:
        figure = estimates_chart(
            list(map(str, top.index)), changes, axis_title="Change in value to the room", reference=0
        )
        view.chart(figure, key="room-moves", alt="The options that moved most")
        st.caption(
            "Bars are 90% intervals across people. These are the largest of many changes, so some miss 0 by chance. "
            "The table allows for that."
        )
    with right:
        show_table(moves_table(top), alt="Ranks before and after")


def draw_splits(view: WorkshopView) -> None:
    group: RoomResult | None = view.result()
    if group is None:
        return
    divisions, agreements = workshop_text.divisions(group), workshop_text.agreements(group)
    st.subheader(plain(f"The sharpest split: {divisions[0]}") if divisions else workshop_text.NO_DIVISION)
    if agreements:
        st.markdown(plain(f"Most agree: {' '.join(agreements[:2])}"))
    most = 4 if view.is_projected else _CHARTED_SPLITS
    has_attributes, has_options = (
        sides[["for", "against"]].any(axis=None) for sides in (group.attribute_sides, group.option_sides)
    )
    left, right = view.halves()
    if has_attributes:
        with left:
            st.markdown("**Attributes, the most divisive first**")
            figure = sides_chart(group, "attributes", most)
            view.chart(figure, key="attribute-sides", alt="People for and against each attribute")
    if has_options:
        drawn, count = len(group.common_scale.panel), len(group.common_scale.space.distinct)
        with right:
            st.markdown(
                "**Options, the most divisive first**" + (f" (of {drawn} drawn at random)" if drawn < count else "")
            )
            figure = sides_chart(group, "options", most)
            view.chart(figure, key="option-sides", alt="People who put each option above and below their average")
    st.caption(workshop_text.LEANING)


def draw_segments(view: WorkshopView) -> None:
    group: RoomResult | None = view.result()
    if group is None:
        return
    st.subheader(plain(workshop_text.segments_finding(group)))
    if not group.segments:
        return
    _parts(group.segments, with_roles=True)
    for column, (name, part) in zip(itertools.cycle(view.halves()), group.segments.items()):
        with column:
            st.markdown(f"**{name}: {len(part):,} people**")
            show_tree(part.tree[0], "", key=f"tree-{name}")
    st.caption(ROOM_LEGEND)


def draw_roles(view: WorkshopView) -> None:
    group: RoomResult | None = view.result()
    if group is None:
        return
    st.subheader(plain(workshop_text.roles_finding(group)))
    if len(group.by_role) > 1:
        with st.container(width=1100):
            _parts(group.by_role, with_roles=False)
        st.caption("A role with fewer than three people is not shown, so that nobody can be picked out.")


def _parts(parts: dict[str, RoomResult], *, with_roles: bool) -> None:
    lines = []
    for name, part in parts.items():
        roles = workshop_text.roles_in(part) if with_roles else ""
        shared = " ".join(workshop_text.agreements(part)[:2]) or "No attribute is clearly favoured by most."
        lines.append(f"{name}{f' ({roles})' if roles else ''}: {shared}")
    st.markdown(bullets(lines))
    show_table(ranks_side_by_side(parts, leading=3), alt="Each part's leading options")
