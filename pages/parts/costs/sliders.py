"""Setting the costs, on sliders or by either-or questions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analyses.thresholds import CostSource, at_ratio
from engine.costs import QUESTIONS, EitherOr, EitherOrAnswer
from engine.preferences import Verdict
from engine.text.cost_ratio import own_cautions, own_range, own_ratio, ratio_question
from engine.text.cost_tables import cost_names
from engine.text.costs import amount, meaning_of_threshold
from engine.text.sliders import as_typed, cost_stops, cost_top, from_typed, stop_label, threshold_stops, typed_range
from engine.wording import counted
from pages.parts import forms
from pages.parts.answering import draw_buttons, draw_dilemma, is_deliberate
from pages.parts.costs.view import CostsView
from pages.parts.display import explained, plain
from pages.parts.forms import number_box
from pages.parts.layout import title_row


def draw_either_or(view: CostsView) -> None:
    state = view.settings_store.either_or()
    with title_row(ratio_question(view.words)):
        st.button("Back", on_click=forms.close)
    key = view.key("either-or", state)
    undo = partial(_write, view.settings_store.undo, state) if state.choices else None
    with st.container(key="pair", width=760):
        if state.is_finished:
            _result(view, state)
            draw_buttons(key, None, undo)
        else:
            dilemma = state.ask(view.sample.prevalence)

            def choose(verdict: Verdict) -> None:
                _write(view.settings_store.choose, state, EitherOrAnswer(dilemma, took_first=verdict == "first"))

            draw_dilemma(dilemma, view.words)
            draw_buttons(key, choose, undo, must_choose=True)
            st.caption(
                "If they seem equally bad, take either. The answers are weighed together, so one slip does little harm."
            )
        st.progress(len(state.choices) / QUESTIONS, f"{len(state.choices)} of {counted(QUESTIONS, 'answer')} saved")


def _write(write: Callable[..., None], *arguments: object) -> None:
    with explained():
        write(*arguments)


def _result(view: CostsView, state: EitherOr) -> None:
    st.subheader(plain(own_ratio(state, view.words)))
    st.markdown(own_range(state))
    for caution in own_cautions(state):
        st.warning(caution)

    def use() -> None:
        if is_deliberate():
            use_ratio(view, state.ratio.value, CostSource(state.ratio))
            forms.close()

    def start_again() -> None:
        if is_deliberate():
            _write(view.settings_store.undo, state, len(state.choices))

    with st.container(horizontal=True):
        st.button("Set the sliders to this", type="primary", on_click=use)
        st.button("Start again", on_click=start_again)


def draw(view: CostsView) -> None:
    costs = view.settings.costs
    # The scale only ever grows, so that a slider does not jump from under the pointer.
    slot = f"slider-top-{view.listing.id}"
    top = st.session_state[slot] = max(st.session_state.get(slot, 0), cost_top(max(vars(costs).values()) / 2))
    with st.container(key="sliders", gap="xxsmall"):
        _cost(view, "false_negative", top)
        _cost(view, "false_positive", top)
        with st.expander(
            "Costs of being right" + (" (set)" if costs.true_positive or costs.true_negative else ""), key="being-right"
        ):
            _cost(view, "true_positive", top)
            _cost(view, "true_negative", top)
            st.caption("Type a negative number for a benefit.")
        done = len(view.settings_store.either_or().choices)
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
            disabled="false_negative" in view.settings.cost_columns,
        )
        _threshold(view)


def _cost(view: CostsView, field: str, top: int) -> None:
    label = f"{plain(cost_names(view.words)[field])} costs"
    if column := view.settings.cost_columns.get(field):
        average = amount(getattr(view.point.costs, field), view.words)
        st.markdown(f":small[{label}]  \nits own **{plain(column)}**, {plain(average)} on average")
        return
    value = float(getattr(view.settings.costs, field))

    def save(cost: float) -> None:
        view.change(
            lambda settings: replace(
                settings, costs=replace(settings.costs, **{field: cost}), threshold=None, costs_are_confirmed=True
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


def _threshold(view: CostsView) -> None:
    point, scorer = view.point, view.sample.scorer
    current = point.cheapest_threshold if point.rule.on_gain else point.rule.threshold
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
    meaning = meaning_of_threshold(point)
    if point.rule.on_gain:
        st.caption("Not in use: each case has a threshold of its own, from its costs.")
    elif meaning:
        st.markdown(f":small[{plain(meaning[1])}]")
    if not point.is_by_hand:
        return
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Back to the advice", on_click=view.set_threshold, args=(None,))
        if meaning and not view.settings.cost_columns:
            st.button("Use that ratio", on_click=use_ratio, args=(view, meaning[0]))


def use_ratio(view: CostsView, ratio: float, source: CostSource | None = None) -> None:
    view.change(lambda settings: at_ratio(settings, ratio, source))
