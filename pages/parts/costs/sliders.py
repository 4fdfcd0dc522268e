"""Setting the costs: on sliders, by either-or questions, or under Advanced."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analyses.guesses import number_columns
from engine.analyses.thresholds import CostSource, at_ratio
from engine.costs import Capacity, EitherOr, EitherOrAnswer, Limits, Reviewer
from engine.preferences import Verdict
from engine.text.cost_ratio import (
    as_typed,
    cost_stops,
    cost_top,
    from_typed,
    own_cautions,
    own_range,
    own_ratio,
    ratio_question,
    stop_label,
    threshold_stops,
    typed_range,
)
from engine.text.cost_tables import cost_names
from engine.text.costs import amount, meaning_of_threshold
from engine.wording import counted
from pages.parts import forms
from pages.parts.answering import draw_buttons, draw_dilemma, is_deliberate
from pages.parts.costs.view import CostsView
from pages.parts.display import explained, plain
from pages.parts.forms import number_box
from pages.parts.layout import title_row

_BASES = {False: "The cheapest on these rows", True: "The formula's, from the costs alone"}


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

            def choose(verdict: Verdict, _seconds: float) -> None:
                _write(view.settings_store.choose, state, EitherOrAnswer(dilemma, took_first=verdict == "first"))

            draw_dilemma(dilemma, view.words)
            draw_buttons(key, choose, undo, must_choose=True)
            st.caption(
                "If they seem equally bad, take either. The answers are weighed together, so one slip does little harm."
            )
        st.progress(
            len(state.choices) / EitherOr.QUESTIONS,
            f"{len(state.choices)} of {counted(EitherOr.QUESTIONS, 'answer')} saved",
        )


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
            f"Go on with the questions ({done} of {EitherOr.QUESTIONS})"
            if 0 < done < EitherOr.QUESTIONS
            else f"Cannot say? Answer {EitherOr.QUESTIONS} either-or questions"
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


def draw_advanced(view: CostsView) -> None:
    with st.expander("Advanced", key="advanced", on_change="rerun") as fold:
        if not fold.open:
            return
        limits, reviewer, per_case = st.columns(3, gap="large")
        with limits:
            _limits(view)
        with reviewer:
            _reviewer(view)
        with per_case:
            _cost_columns(view)
        with st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"):
            st.radio(
                "Which threshold to advise",
                list(_BASES),
                int(view.settings.by_formula),
                _BASES.__getitem__,
                horizontal=True,
                help="The formula is A / (A + B), for the extra costs A of a false alarm and B of a miss. It is "
                "steadier when events are few, but trusts the risks. Costs by case always use it.",
                **view.tied("basis", view.settings.by_formula, lambda new: view.set(by_formula=new, threshold=None)),
            )
            st.button("More than two classes or actions", on_click=forms.show, args=("costs", "classes"))


def _share(view: CostsView, label: str, share: float | None, placeholder: str = "No limit") -> float | None:
    value = None if share is None else round(100 * share, 10)
    typed = number_box(label, value, key=view.key(label, share), unit="%", low=0, high=100, placeholder=placeholder)
    return None if typed is None else typed / 100


def _limits(view: CostsView) -> None:
    before = view.settings.limits
    old = before.capacity or Capacity(0)
    with st.form(view.key("limits", before), border=False), explained():
        st.markdown("**Limits**")
        left, right = st.columns(2)
        with left:
            flags = number_box(
                "Room for this many flags",
                old.flags if before.capacity else None,
                key=view.key("flags", before),
                low=0,
                placeholder="No limit",
            )
        with right:
            cases = number_box(
                f"in every so many {plain(view.words.case.many)}",
                old.cases,
                key=view.key("cases", before),
                low=1,
                whole=True,
                required=True,
                help="100 for a rate. For a count, such as 12 a day, give the cases in a day.",
            )
        exactly = st.checkbox("Fill every place, even at a loss", old.exactly, view.key("exactly", before))
        split_ties = st.checkbox(
            "Split a tie that does not fit",
            old.split_ties,
            view.key("ties", before),
            help="Otherwise equal scores are all left out. If split, the flags are spread evenly through them.",
        )
        sensitivity = _share(view, "Catch at least this share of events", before.sensitivity or None)
        right_flags = _share(view, "At least this share of flags must be right", before.predictive_value or None)
        with st.container(horizontal=True):
            if forms.submit("Apply the limits", in_form=True, help="An empty box means no such limit."):
                capacity = None if flags is None else Capacity(flags, int(cases or 100), exactly, split_ties)
                _apply(view, limits=Limits(capacity, sensitivity or 0, right_flags or 0))
            if before and st.form_submit_button("Remove the limits"):
                _apply(view, limits=Limits())


def _apply(view: CostsView, **fields: object) -> None:
    if view.set(**fields, threshold=None):
        forms.close()  # back up to the finding
        st.rerun()


def _reviewer(view: CostsView) -> None:
    before = view.settings.reviewer
    old = before or Reviewer(0, 0.9, 0.9)
    with st.form(view.key("reviewer", before), border=False), explained():
        st.markdown("**Send doubtful cases to a reviewer**")
        cost = number_box(
            "One review costs",
            old.cost if before else None,
            key=view.key("review", before),
            unit=view.words.unit,
            low=0,
            placeholder="No reviews",
        )
        sensitivity = _share(view, "Events that the reviewer catches", old.sensitivity, "All")
        specificity = _share(view, "Others that the reviewer leaves alone", old.specificity, "All")
        most = _share(view, "Most cases that can be reviewed", old.most_share if old.most_share < 1 else None)
        with st.container(horizontal=True):
            if forms.submit("Apply the reviews", in_form=True):
                shares = (1 if share is None else share for share in (sensitivity, specificity, most))
                _apply(view, reviewer=None if cost is None else Reviewer(cost, *shares))
            if before and st.form_submit_button("Stop the reviews"):
                _apply(view, reviewer=None)


def _cost_columns(view: CostsView) -> None:
    before = view.settings.cost_columns
    columns = [name for name in number_columns(view.analysis.table) if name != view.analysis.config.outcome.column]
    with st.form(view.key("cost-columns", before), border=False):
        st.markdown("**Costs that differ by case**", help="A cost must be known at the time of the decision.")
        chosen = {
            field: st.selectbox(
                f"{plain(name)} costs",
                [None, *columns],
                columns.index(before[field]) + 1 if field in before else 0,
                lambda column: "(what the slider says)" if column is None else column,
                key=view.key(field, before),
            )
            for field, name in cost_names(view.words).items()
        }
        if st.form_submit_button("Apply the costs"):
            _apply(view, cost_columns={field: name for field, name in chosen.items() if name})
