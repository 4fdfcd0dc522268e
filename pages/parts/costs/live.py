"""The sliders that follow the hand: a component that shows frames from the engine, and reports where it was let go."""

import streamlit as st

from engine.figures import LiveGroups, SliderFrames
from engine.system import APP_FOLDER
from engine.text.cost_ratio import cost_top
from engine.wording import shortened
from pages.parts.costs.view import CostsView
from pages.parts.drafts import remembered

_EXAMPLE = "These are example costs. Set your own."
_FILES = {
    part: (APP_FOLDER / "assets" / "sliders" / f"sliders.{part}").read_text(encoding="utf-8")
    for part in ("html", "css", "js")
}


def draw(view: CostsView, *, people: int = 1_000, is_brief: bool = False) -> None:
    """Draw the finding and the sliders. Unless it `is_brief`, the pictures are between them."""
    key, point = f"live-{view.listing.id}", view.point
    # The scale only ever grows, so that a slider does not jump from under the pointer.
    top = st.session_state[f"top-{key}"] = max(
        st.session_state.get(f"top-{key}", 0), cost_top(max(vars(point.settings.costs).values()) / 2)
    )
    grouping = view.contents.decision.group_spec(view.listing.id).grouping
    groups = remembered(
        "live-groups",
        (view.listing.id, point.sample.scorer.name, point.settings.cost_columns, grouping),
        lambda: LiveGroups.of(point.sample, view.analysis.table, grouping),
    )
    frames = remembered("frames", (point, groups, top, people), SliderFrames(point, groups, top, people).as_json)

    def store() -> None:
        if move := st.session_state[key].get("moved"):
            st.session_state["answered-move"] = move["press"]
            view.move(move["slider"], float(move["value"]))

    action = view.analyses.action_after_a_flag(view.listing.id)
    state = {
        "remark": _EXAMPLE
        if point.settings.has_example_costs and not point.is_by_hand
        else action and f"A flag leads to: {shortened(action, 60)}",
        "isBrief": is_brief,
        "isLocked": view.contents.shares.level() == "read",
        "press": st.session_state.get("answered-move"),
    }
    component = st.components.v2.component(
        "sliders", html=_FILES["html"], css=_FILES["css"], js=_FILES["js"], isolate_styles=False
    )
    component(key=key, data=frames | state, on_moved_change=store)
