"""What the room prefers, by what rules, and what moved between rounds."""

import streamlit as st

from engine._intervals import Estimate
from engine.figures._estimates import estimates_chart
from engine.figures._room import spread_chart
from engine.figures._tree_boxes import ROOM_LEGEND
from engine.preferences._exports import readable, with_options
from engine.preferences._room import _findings as findings
from engine.preferences._room._exports import moves_table, ranking_table
from engine.preferences._room._group import Group, moves
from engine.preferences._tree import sentences
from pages.parts.charts import ROWS_SHOWN, show_rows, show_table
from pages.parts.preferences.tree import show_tree
from pages.parts.text import bullets, plain
from pages.parts.workshop.view import View

_CHARTED = 10


def draw(view: View) -> None:
    group: Group | None = view.result()
    if group is None:
        return
    st.subheader(plain(findings.headline(group)))
    st.markdown(plain(" ".join([*findings.agreements(group)[:2], findings.basis(group)])))
    if not findings.clear_camps(group):
        st.caption(plain(findings.leader_in_brief(group)))
    left, right = (st.container(), None) if view.is_projected else st.columns(2, gap="medium")
    with left:
        view.chart(
            spread_chart(group.ranking.head(8 if view.is_projected else _CHARTED)),
            key="room-ranking",
            alt="The leading options' values",
        )
        st.caption(
            "A dot is the room's average. Its bar holds the middle half of the people, so a long bar is disagreement."
        )
    if right:
        with right:
            show_table(ranking_table(group, _CHARTED), alt="The room's leading options")
        _draw_every_option(group)


def _draw_every_option(group: Group) -> None:
    with st.expander("Every option, with its attributes", key="every-option", on_change="rerun") as fold:
        if fold.open:
            space = group.yardstick.space
            options = readable(space.options.loc[group.ranking.index[:ROWS_SHOWN]], space.units)
            show_rows(with_options(ranking_table(group, ROWS_SHOWN), options), alt="The room's whole ranking")


def draw_rules(view: View) -> None:
    group: Group | None = view.result()
    if group is None:
        return
    tree, share = group.tree
    if not (rules := sentences(tree, votes=findings.PEOPLE)):
        st.subheader("No rule describes the room's average.")
        return
    st.subheader(plain(rules[0]))
    right, left = view.halves()
    with left:
        st.markdown(bullets(rules[1:]))
        st.markdown(f"These rules account for {share:.0%} of the differences between options in the room's average.")
        if findings.clear_camps(group):
            st.warning("The room is in two camps, so these rules may be nobody's own.")
    with right:
        show_tree(tree, ROOM_LEGEND)


def draw_moves(view: View) -> None:
    if not (rounds := view.last_two_rounds()):
        return
    moved = moves(*rounds)
    st.subheader(plain(findings.moves_finding(rounds[1], moved)))
    st.markdown(findings.likeness_moved(*rounds))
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
