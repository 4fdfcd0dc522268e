"""Why is one above another?"""

import streamlit as st

from engine._wording import quoted
from engine.errors import InputError
from engine.figures._preferences import difference_chart
from engine.preferences._explanations import chance_of_order, difference
from engine.preferences._exports import described
from engine.tables._matching import matched
from pages.parts.charts import chart
from pages.parts.memory import remembered
from pages.parts.preferences.cards import draw_cards
from pages.parts.preferences.view import View, has_answers, ranking_of
from pages.parts.text import explained, plain

_OFFERED = 1_000


def draw(view: View) -> None:
    interview = view.read()
    if not has_answers(interview, then="any two options can be set against each other here"):
        return
    ranking = ranking_of(interview)
    ids = {str(option): option for option in ranking.index}
    offered = list(ids)[:_OFFERED]
    labels = remembered(
        "labels", interview, lambda: dict(zip(offered, described(interview, ranking.index[:_OFFERED]), strict=True))
    )
    runner_up = min(int((ranking["rank"] == 1).sum()), len(offered) - 1)
    names = [
        column.selectbox(
            label,
            offered,
            index,
            lambda name: labels.get(name, name),
            key=f"why-{label}-{view.key}",
            accept_new_options=len(ids) > _OFFERED,
        )
        or ""
        for column, label, index in zip(st.columns(2), ("One option", "Another"), (0, runner_up), strict=True)
    ]
    with explained():
        known = matched(names, ids)
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no option {quoted(unknown[0])}. Type its name as the ranking spells it.")
        higher, lower = sorted((ids[known[name]] for name in names), key=lambda option: -ranking.at[option, "value"])
        if higher == lower:
            st.info("Choose two different options.")
            return
        rows = interview.row_of(higher), interview.row_of(lower)
        first, second = (plain(quoted(name)) for name in described(interview, (higher, lower)))
        parts = difference(interview.fit, *rows)
        if ranking.at[higher, "rank"] == ranking.at[lower, "rank"]:
            st.subheader(f"The model cannot tell {first} from {second}.")
        else:
            st.subheader(f"{first} is {parts['points'].sum():.2f} points above {second}.")
            chance = min(chance_of_order(interview.fit, *rows), 0.99)
            st.markdown(f"By the model, the chance that this order is right is {chance:.0%}.")
        left, right = st.columns([9, 11], gap="medium")
        with left:
            draw_cards(interview, *rows, name_column=view.listing.name_column)
        with right:
            chart(difference_chart(parts[parts["points"].abs() > 1e-9]), key="why", alt="The parts of the gap")
