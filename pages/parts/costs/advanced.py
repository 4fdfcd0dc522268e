"""Advanced: limits, a reviewer, costs by case, and the way to more than two actions."""

import streamlit as st

from engine.analyses.guesses import number_columns
from engine.costs import Capacity, Limits, Reviewer
from engine.text.cost_tables import cost_names
from pages.parts import forms
from pages.parts.costs.view import CostsView
from pages.parts.display import explained, plain
from pages.parts.forms import number_box

_BASES = {False: "The cheapest on these rows", True: "The formula's, from the costs alone"}


def draw(view: CostsView) -> None:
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
