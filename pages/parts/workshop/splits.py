"""Where the room splits: over which options and attributes, into which camps, and between which roles."""

import streamlit as st

from engine.figures._room import camps_chart, sides_chart
from engine.preferences._room import _findings as findings
from engine.preferences._room._exports import ranks_side_by_side
from engine.preferences._room._group import Group
from pages.parts.charts import show_table
from pages.parts.text import bullets, plain
from pages.parts.workshop.view import View

_CHARTED = 8


def draw(view: View) -> None:
    group: Group | None = view.result()
    if group is None:
        return
    divisions, agreements = findings.divisions(group), findings.agreements(group)
    st.subheader(plain(f"The sharpest split: {divisions[0]}") if divisions else findings.NO_DIVISION)
    if agreements:
        st.markdown(plain(f"Most agree: {' '.join(agreements[:2])}"))
    attributes, options = (
        sides[sides["for"] + sides["against"] > 0].head(4 if view.is_projected else _CHARTED)
        for sides in (group.attribute_sides, group.option_sides)
    )
    left, right = view.halves()
    if len(attributes):
        with left:
            st.markdown("**Attributes, the most divisive first**")
            figure = sides_chart(list(attributes["condition"]), attributes, len(group))
            view.chart(figure, key="attribute-sides", alt="People for and against each attribute")
    if len(options):
        drawn, count = len(group.yardstick.panel), len(group.yardstick.space.distinct)
        with right:
            st.markdown("**Options, the most divisive first**" + f" (of {drawn} drawn at random)" * (drawn < count))
            figure = sides_chart(list(map(str, options.index)), options, len(group))
            view.chart(figure, key="option-sides", alt="People who put each option above and below their average")
    st.caption(findings.LEANING)


def draw_camps(view: View) -> None:
    group: Group | None = view.result()
    if group is None:
        return
    st.subheader(plain(findings.camps_finding(group)))
    if not (camps := group.camps) or camps.are_clear != camps.divide.is_clear:
        return
    left, right = view.halves()
    with left:
        view.chart(camps_chart(camps.divide), key="camps", alt="People along the line on which they differ most")
        st.caption(findings.camps_basis(camps))
    if camps.are_clear:
        with right:
            _parts(dict(zip(("First camp", "Second camp"), camps.sides, strict=True)), with_roles=True)


def draw_roles(view: View) -> None:
    group: Group | None = view.result()
    if group is None:
        return
    st.subheader(plain(findings.roles_finding(group)))
    if len(group.by_role) > 1:
        with st.container(width=1100):
            _parts(group.by_role, with_roles=False)
        st.caption("A role with fewer than three people is not shown, so that nobody can be picked out.")


def _parts(parts: dict[str, Group], *, with_roles: bool) -> None:
    lines = []
    for name, part in parts.items():
        roles = findings.roles_in(part) if with_roles else ""
        shared = " ".join(findings.agreements(part)[:2]) or "No attribute is clearly favoured by most."
        lines.append(f"{name}{f' ({roles})' if roles else ''}: {shared}")
    st.markdown(bullets(lines))
    show_table(ranks_side_by_side(parts, leading=3), alt="Each part's leading options")
