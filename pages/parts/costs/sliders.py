"""The four costs, and the threshold that answers in reverse."""

from dataclasses import replace

import streamlit as st

from engine.costs._either_or import QUESTIONS
from engine.policies._advice_tables import cost_names
from engine.policies._findings import amount, meaning_of_threshold
from engine.policies._slider_stops import (
    as_typed,
    cost_stops,
    cost_top,
    from_typed,
    stop_label,
    threshold_stops,
    typed_range,
)
from engine.policies._terms import Source
from engine.policies._worth import at_ratio
from pages.parts import forms
from pages.parts.costs.view import View
from pages.parts.numbers import number_box
from pages.parts.text import plain


def draw(view: View) -> None:
    costs = view.terms.costs
    # The scale only ever grows, so that a slider does not jump from under the pointer.
    slot = f"slider-top-{view.listing.id}"
    top = st.session_state[slot] = max(st.session_state.get(slot, 0), cost_top(max(vars(costs).values()) / 2))
    with st.container(key="sliders", gap="xxsmall"):
        _cost(view, "false_negative", top)
        _cost(view, "false_positive", top)
        with st.expander(
            "Costs of being right" + " (set)" * bool(costs.true_positive or costs.true_negative), key="being-right"
        ):
            _cost(view, "true_positive", top)
            _cost(view, "true_negative", top)
            st.caption("Type a negative number for a benefit.")
        done = len(view.desk.either_or().choices)
        label = (
            f"Go on with the questions ({done} of {QUESTIONS})"
            if 0 < done < QUESTIONS
            else f"Cannot say? Answer {QUESTIONS} either-or questions"
        )
        st.button(
            label,
            on_click=forms.show,
            args=("costs", "ask"),
            type="tertiary",
            key="ask",
            disabled="false_negative" in view.terms.cost_columns,
        )
        _threshold(view)


def _cost(view: View, field: str, top: int) -> None:
    label = f"{plain(cost_names(view.words)[field])} costs"
    if column := view.terms.cost_columns.get(field):
        average = amount(getattr(view.advice.costs, field), view.words)
        st.markdown(f":small[{label}]  \nits own **{plain(column)}**, {plain(average)} on average")
        return
    value = float(getattr(view.terms.costs, field))

    def save(cost: float) -> None:
        view.change(
            lambda terms: replace(
                terms, costs=replace(terms.costs, **{field: cost}), threshold=None, costs_are_confirmed=True
            )
        )

    with st.container(horizontal=True, vertical_alignment="center", key=f"cost-{field}"):
        unit = f" ({plain(view.words.unit)})" if view.words.unit else ""
        st.select_slider(
            label + unit, cost_stops(top, value), value, "{:,.12g}".format, **view.tied(f"{field}-{top}", value, save)
        )
        number_box(
            f"{label}, typed",
            value,
            key=view.key(f"typed-{field}"),
            unit=view.words.unit,
            low=-1e12,
            high=1e12,
            required=True,
            save=save,
            label_visibility="collapsed",
            width=84,
        )


def _threshold(view: View) -> None:
    advice, scorer = view.advice, view.sample.scorer
    current = advice.cheapest_threshold if advice.rule.on_gain else advice.rule.threshold
    stops, label = threshold_stops(view.sample, current), stop_label(scorer, current)
    if scorer.is_risk:
        title = "Or set the threshold: risk (%) from"
    else:
        title = f"Or set the threshold: {plain(scorer.name)} {'from' if scorer.rises else 'up to'}"
    with st.container(horizontal=True, vertical_alignment="center", key="threshold"):
        st.select_slider(
            title,
            list(stops),
            label,
            **view.tied(f"threshold-{scorer.name}", label, lambda new: view.set(threshold=stops[new])),
        )
        low, high = typed_range(scorer, view.sample.scores)
        number_box(
            "Threshold, typed",
            as_typed(scorer, current),
            key=view.key("typed-threshold"),
            unit="%" if scorer.is_risk else view.analysis.table.units.get(scorer.name, ""),
            low=low,
            high=high,
            save=lambda new: view.set(threshold=None if new is None else from_typed(scorer, new)),
            label_visibility="collapsed",
            width=84,
        )
    meaning = meaning_of_threshold(advice)
    if advice.rule.on_gain:
        st.caption("Not in use: each case has a threshold of its own, from its costs.")
    elif meaning:
        st.markdown(f":small[{plain(meaning[1])}]")
    if not advice.is_by_hand:
        return
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Back to the advice", on_click=view.set_threshold, args=(None,))
        if meaning and not view.terms.cost_columns:
            st.button("Use that ratio", on_click=use_ratio, args=(view, meaning[0]))


def use_ratio(view: View, ratio: float, source: Source | None = None) -> None:
    view.change(lambda terms: at_ratio(terms, ratio, source))
