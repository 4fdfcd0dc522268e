"""Setting the costs other than by dragging: typed, by either-or questions, or with limits and a reviewer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.analyses.guesses import number_columns
from engine.analyses.thresholds import CostSource, at_ratio
from engine.costs import Capacity, EitherOr, EitherOrAnswer, Limits, Reviewer
from engine.preferences import Verdict
from engine.text.cost_ratio import (
    as_typed,
    from_typed,
    own_cautions,
    own_range,
    own_ratio,
    ratio_question,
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

_BOX = 200  # pixels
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


def draw_typed(view: CostsView) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", key="typed"):
        _cost(view, "false_negative")
        _cost(view, "false_positive")
        threshold_box(view, "typed-threshold", width=_BOX - 60)
        costs = view.settings.costs
        for field in ("true_positive", "true_negative"):
            if getattr(costs, field) or field in view.settings.cost_columns:
                _cost(view, field)
        done = len(view.settings_store.either_or().choices)
        st.button(
            f"Go on with the questions ({done} of {EitherOr.QUESTIONS})"
            if 0 < done < EitherOr.QUESTIONS
            else "Answer questions instead",
            on_click=forms.show,
            args=("costs", "ask"),
            key="ask",
            help=f"{EitherOr.QUESTIONS} either-or questions find what a miss is worth to you.",
            disabled="false_negative" in view.settings.cost_columns,
        )
        if view.settings.has_example_costs:
            st.button("Confirm the example costs", on_click=view.confirm_costs, key="confirm", type="primary")
    if not view.point.is_by_hand:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        meaning = meaning_of_threshold(view.point)
        st.markdown(plain(meaning[1]) if meaning else "The threshold is set by hand.", width="content")
        st.button("Follow the costs", on_click=view.set_threshold, args=(None,))
        if meaning and not view.settings.cost_columns:
            st.button("Use that ratio", on_click=use_ratio, args=(view, meaning[0]))


def _cost(view: CostsView, field: str) -> None:
    label = f"{plain(cost_names(view.words)[field])} costs"
    if column := view.settings.cost_columns.get(field):
        average = amount(getattr(view.point.costs, field), view.words)
        st.markdown(f":small[{label}]  \nits own **{plain(column)}**, {plain(average)} on average", width="content")
        return
    number_box(
        label,
        float(getattr(view.settings.costs, field)),
        key=view.key(f"typed-{field}"),
        unit=view.words.unit,
        low=-1e12,
        high=1e12,
        required=True,
        save=partial(view.move, field),
        width=_BOX,
    )


def threshold_box(view: CostsView, key: str, **look: Any) -> None:
    point, scorer = view.point, view.sample.scorer
    low, high = typed_range(scorer, view.sample.scores)
    number_box(
        "Threshold",
        None if point.rule.on_gain else as_typed(scorer, point.rule.threshold),
        key=view.key(key),
        unit="%" if scorer.is_risk else view.analysis.table.units.get(scorer.name, ""),
        low=low,
        high=high,
        save=lambda new: view.set(threshold=None if new is None else from_typed(scorer, new)),
        placeholder="Case by case" if point.rule.on_gain else None,
        **look,
    )


def use_ratio(view: CostsView, ratio: float, source: CostSource | None = None) -> None:
    view.change(lambda settings: at_ratio(settings, ratio, source))


def draw_advanced(view: CostsView) -> None:
    with st.expander("Capacity, reviewer and other costs", key="advanced", on_change="rerun") as fold:
        if not fold.open:
            return
        limits, reviewer, per_case = st.columns(3, gap="large")
        with limits:
            _limits(view)
        with reviewer:
            _reviewer(view)
        with per_case:
            _cost_columns(view)
            st.markdown("**Costs of being right**", help="Type a negative number for a benefit.")
            for field in ("true_positive", "true_negative"):
                if not (getattr(view.settings.costs, field) or field in view.settings.cost_columns):
                    _cost(view, field)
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
        st.markdown("**Capacity and limits**")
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
        sensitivity = _share(view, "Least sensitivity", before.sensitivity or None)
        right_flags = _share(view, "Least PPV", before.predictive_value or None)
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
        sensitivity = _share(view, "The reviewer's sensitivity", old.sensitivity, "All")
        specificity = _share(view, "The reviewer's specificity", old.specificity, "All")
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
