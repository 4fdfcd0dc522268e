"""The tabs of a choice study."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import streamlit as st

from engine.figures import compared_part_worths_chart, importance_chart, part_worths_chart, shares_chart
from engine.preferences import segment_tree
from engine.text import choices as text
from engine.text.preferences import sentences
from pages.parts.choices.view import ChoiceView
from pages.parts.display import chart, plain, show_rows, show_table
from pages.parts.drafts import remembered
from pages.parts.forms import number_box, tied
from pages.parts.preferences.cards import show_tree

_MOST_OPTIONS = 5


def draw_part_worths(view: ChoiceView) -> None:
    model = view.model
    left, right = st.columns(2, gap="medium")
    with left:
        chart(part_worths_chart(model), key="part-worths", alt="Part-worths")
    with right:
        chart(importance_chart(model), key="importance", alt="Importance of the attributes")
        st.caption(text.PART_WORTHS_NOTE)
    with st.expander("The table, and the method"):
        show_table(text.part_worths_table(model), alt="Part-worths")
        st.markdown(plain(f"{text.sample_text(model)} {text.methods(model)}"))


def draw_trade_offs(view: ChoiceView) -> None:
    model, per = view.model, view.per
    if per is None:
        st.info(
            "A trade-off is stated in a number, such as a price or a risk, and no attribute here is one. If a column "
            "mixes numbers with words such as “Free”, write those as numbers, and import it again."
        )
        return
    st.selectbox("Valued in", model.numbers, model.numbers.index(per), width=320, **view.tied_to("per", per))
    st.markdown(f"**{plain(text.trade_offs_finding(model, per))}**")
    with st.container(width=860):
        show_table(text.trade_offs_table(model, per), alt="Trade-offs")
        st.caption(text.TRADE_OFFS_NOTE)


def draw_segments(view: ChoiceView) -> None:
    model = view.model
    with st.spinner("Looking for segments…"):
        segments = model.segment_list
    st.markdown(f"**{plain(text.segments_finding(model))}**")
    if len(segments) > 1:
        left, right = st.columns(2, gap="medium")
        with left:
            chart(compared_part_worths_chart(model.segment_part_worths), key="segments", alt="Part-worths by segment")
        with right:
            show_table(text.segments_table(model), alt="The segments")
            st.caption(text.SEGMENTS_NOTE)
        trees = remembered("segment-trees", model, lambda: [segment_tree(model, segment) for segment in segments])
        for column, segment, tree in zip(cycle(st.columns(2, gap="medium")), segments, trees, strict=False):
            if sentences(tree):
                with column:
                    st.markdown(f"**{segment.name}**")
                    show_tree(tree, "", key=f"tree-{segment.name}")
        st.caption(text.SEGMENT_TREE_NOTE)
    if columns := list(model.choices.background):
        _groups(view, columns)


def _groups(view: ChoiceView, columns: list[str]) -> None:
    model, column = view.model, view.plan.by if view.plan.by in columns else columns[0]
    st.header("By background")
    st.selectbox("Compare by", columns, columns.index(column), width=320, **view.tied_to("by", column))
    groups = remembered("choice-groups", (model, column), lambda: model.by(column))
    st.markdown(f"**{plain(text.groups_finding(groups))}**")
    if groups.p_value is None:
        return
    left, right = st.columns(2, gap="medium")
    with left, st.spinner("Fitting each group…"):
        chart(compared_part_worths_chart(text.group_part_worths(groups)), key="groups", alt="Part-worths by group")
    with right:
        show_table(text.importance_table(groups.models), alt="Importance by group")
        st.caption("Each group is fitted alone. One of under three people is not shown.")


def draw_shares(view: ChoiceView) -> None:
    model = view.model
    options = text.offered(model, view.plan.options)
    rows = options.to_dict("records")

    def change(number: int, name: str, value: object) -> None:
        now = text.offered(model, view.contents.choices.plan(view.subject).options).to_dict("records")
        view.set(options=[row | {name: value} if place == number else row for place, row in enumerate(now)])

    left, right = st.columns([3, 2], gap="medium")
    with left:
        for number, column in enumerate(st.columns(len(options), gap="xsmall")):
            with column:
                st.markdown(f"**{options.index[number]}**")
                for name, value in rows[number].items():
                    _level(view, f"option-{view.subject}-{number}-{name}", name, value, partial(change, number, name))
        with st.container(horizontal=True):
            more, fewer = {"options": [*rows, rows[-1]]}, {"options": rows[:-1]}
            st.button("Add an option", on_click=view.set, kwargs=more, disabled=len(rows) >= _MOST_OPTIONS)
            st.button("Remove the last", on_click=view.set, kwargs=fewer, disabled=len(rows) <= 2, type="tertiary")
    with right:
        chart(shares_chart(model.shares(options)), key="shares", alt="Predicted shares")
        st.caption(text.SHARES_NOTE)


def _level(view: ChoiceView, key: str, name: str, value: Any, save: Callable[[object], None]) -> None:
    choices = view.everyone.choices
    if name in view.model.numbers:
        low, high, unit = choices.options[name].min(), choices.options[name].max(), choices.units.get(name, "")
        number_box(plain(name), value, key=key, unit=unit, low=low, high=high, required=True, save=save)
    else:
        levels = list(view.model.coding.attributes[name].levels)
        st.selectbox(plain(name), levels, levels.index(value), **tied(key, value, save))


def draw_quality(view: ChoiceView) -> None:
    everyone = view.everyone
    st.markdown(f"**{plain(text.quality_finding(everyone))}** A flag is a sign, and no proof.")
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(text.quality_table(everyone), alt="The quality checks")
        if everyone.quality["flagged"].any():
            show_rows(text.flagged_table(everyone), alt="The flagged respondents", height=250)
    if everyone.without_flagged is not everyone:
        with right:
            show_table(text.with_and_without(everyone, view.per), alt="Results with and without the flagged")
