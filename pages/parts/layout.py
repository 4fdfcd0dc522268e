"""What the pages share: the title row, the tabs, the question before deleting, and the demos' buttons."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.demos import BY_PAGE, FINISHED_STUDY
from engine.storage import StudyRow
from engine.study import StudyStore, import_study
from engine.text.key_figures import KeyFigure
from engine.wording import capitalised
from pages.parts import drafts, forms, navigation, studies
from pages.parts.connection import database
from pages.parts.display import explained, key_figures, plain

V = TypeVar("V")


@dataclass(frozen=True)
class View:
    """What every tab of a page is about. Each page's subclass adds the thing that is open."""

    study: StudyRow

    @property
    def contents(self) -> StudyStore:
        return studies.contents(self.study.id)

    def save(self, write: Callable[[], object]) -> None:
        """Make a write from a callback, and show a refusal in place."""
        with explained():
            write()


def draw_open_tab(tabs: Mapping[str, Callable[[V], None]], view: V, *, key: str, first: str | None = None) -> None:
    """The others are not computed. The open one is kept in the address."""
    for draw, tab in zip(
        tabs.values(), st.tabs(list(tabs), default=first, key=key, on_change="rerun", bind="query-params"), strict=True
    ):
        if tab.open:
            with tab, explained():
                draw(view)


def draw_part(parts: Mapping[str, Callable[[V], None]], view: V, *, key: str) -> None:
    """Divide a tab further, so that no page needs more than five."""
    name = st.segmented_control(
        "Part",
        list(parts),
        default=next(iter(parts)),
        required=True,
        label_visibility="collapsed",
        **forms.kept(f"{key}-{len(parts)}"),
    )
    parts[name](view)


def draw_title(title: str) -> None:
    """Draw a title. That of a page has its plain question beside it."""
    question = navigation.QUESTIONS.get(drafts.page()) if title == navigation.TITLES[drafts.page()] else None
    with st.container(key="title", horizontal=True, vertical_alignment="bottom"):
        st.title(plain(title), width="content")
        if question:
            st.caption(question, width="content")


@contextmanager
def title_row(title: str) -> Iterator[None]:
    """What is drawn inside stands beside the title."""
    with st.container(horizontal=True, vertical_alignment="center"):
        draw_title(title)
        yield


def level_row(key: str) -> DeltaGenerator:
    """Open a row that is as high as a button also when it holds only text, so that the charts below stay level."""
    return st.container(horizontal=True, vertical_alignment="center", key=f"level-{key}")


def draw_finding(headline: str, figures: Sequence[KeyFigure], cautions: Sequence[str] = ()) -> None:
    """Open a page or a tab: one sentence, a few large figures, and whatever changes their reading."""
    with st.container(key="finding", gap="xsmall"):
        st.subheader(plain(headline))
        if figures:
            key_figures(figures)
        if cautions:
            st.warning(plain(" ".join(cautions)))


def ask_before_deleting(question: str, consequence: str, delete: Callable[[], object]) -> None:
    """Ask in a dialog before deleting. `consequence` is Markdown."""

    @st.dialog(question)
    def dialog() -> None:
        st.markdown(consequence)
        if database().backups:
            st.caption("The backup that an upgrade made holds a copy, so it is deleted too.")
        with st.container(horizontal=True):
            is_kept, is_confirmed = st.button("Keep it"), st.button("Delete for good", type="primary")
        with explained():
            if is_confirmed:
                delete()
            if is_kept or is_confirmed:
                st.rerun()

    dialog()


def draw_buttons(page: str, *, prefix: str = "Demo: ") -> None:
    for key, demo in BY_PAGE[page][0].items():
        if st.button(
            capitalised(prefix + demo.title.lower()), key=f"demo-{key}", help=f"**{demo.question}** {demo.about}"
        ):
            open_demo(page, key)


def open_demo(page: str, key: str) -> None:
    demos, add = BY_PAGE[page]
    with st.spinner("Preparing the demo…"):
        study = studies.new_study(f"Demo: {demos[key].title.lower()}")
        add(studies.contents(study.id), key)
    place = "validation" if drafts.page() == "validation" else page  # it shares the demos of Costs
    studies.go_to(study.name, place, **({"aspect": studies.ROOM_RESULT} if page == "workshop" else {}))


def open_finished_study(page: str) -> None:
    with st.spinner("Opening the study…"):
        study = import_study(database(), FINISHED_STUDY)
    studies.go_to(study.name, page)


def draw_finished_button(page: str = "decision") -> None:
    if st.button("Demo: a finished study", key="demo-finished"):
        open_finished_study(page)


def back_or_demos(page: str, *, can_go_back: bool) -> None:
    """Draw Back, or the demos' buttons, beside the title of a set-up."""
    if can_go_back:
        st.button("Back", on_click=forms.close)
    else:
        draw_buttons(page)
