"""What a miss is worth to the room, and whether the disagreement matters."""

import streamlit as st

from engine.analyses.thresholds import (
    CostSettings,
    CostSource,
    at_ratio,
    check_one_cost_of_a_miss,
    choose_operating_point,
)
from engine.costs import CostRoom
from engine.figures import estimates_chart, ratios_chart
from engine.rounding import rounded
from engine.text.cost_ratio import RatioSensitivity, ratio_by_role, ratio_moved, ratio_name, room_basis, room_ratio
from pages.parts import studies
from pages.parts.display import plain, show_table
from pages.parts.drafts import remembered
from pages.parts.workshop.view import WorkshopView


def _set_up(view: WorkshopView) -> str:
    """The analysis whose sliders are in use, which may have replaced the one that the room was opened on."""
    return view.contents.analyses.lineage(view.workshop.subject)[-1].id


def _settings(view: WorkshopView) -> CostSettings:
    return view.contents.analyses.settings_store(_set_up(view)).settings


def _axis(view: WorkshopView) -> str:
    return ratio_name(_settings(view).words)


def draw_worth(view: WorkshopView) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    st.subheader(plain(room_ratio(room, _settings(view).words)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(room_basis(room), width="stretch")
        if not view.is_projected and st.button(
            f"Set the sliders to {rounded(room.spread.value)}", key="use-room", type="primary"
        ):
            _use(view, room)
    view.chart(ratios_chart(room, _axis(view)), key="ratios", alt="Each person's ratio, lowest first")
    st.caption("Bars are each person's 80% interval.")


def _use(view: WorkshopView, room: CostRoom) -> None:
    analyses, subject = view.contents.analyses, _set_up(view)

    def change(settings: CostSettings) -> CostSettings:
        check_one_cost_of_a_miss(settings)
        changed = at_ratio(settings, room.spread.value, CostSource(room.spread, len(room)))
        return choose_operating_point(
            analyses.open(subject).sample(settings.score), changed
        ).settings  # settings that lead to no rule are refused

    analyses.settings_store(subject).change(change)
    studies.go_to(view.study.name, "costs", analysis=subject)


def draw_stakes(view: WorkshopView) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    settings = _settings(view)
    sample = view.contents.analyses.open(_set_up(view)).sample(settings.score)
    stakes = remembered("stakes", (room, settings, _set_up(view)), lambda: RatioSensitivity.of(room, sample, settings))
    st.subheader(plain(stakes.finding))
    show_table(stakes.table, alt="The rule that each ratio leads to")
    st.caption(plain(f"Counted on the {len(sample):,} {settings.words.case.many} that thresholds are chosen on."))


def draw_roles(view: WorkshopView) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    st.subheader(plain(ratio_by_role(room)))
    if len(room.by_role) > 1:
        _spreads(view, room.by_role, key="role-ratios")


def draw_moves(view: WorkshopView) -> None:
    if rounds := view.last_two_rounds():
        st.subheader(ratio_moved(*rounds))
        _spreads(view, dict(zip(("Before", "After"), rounds, strict=True)), key="round-ratios")


def _spreads(view: WorkshopView, rooms: dict[str, CostRoom], *, key: str) -> None:
    figure = estimates_chart(list(rooms), [room.spread for room in rooms.values()], axis_title=_axis(view))
    view.chart(figure, key=key, alt="The middle ratio of each")
    st.caption("A dot is the median, and its bar holds the middle half of the people.")
