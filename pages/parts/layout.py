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
from engine.wording import capitalised
from pages.parts import drafts, forms, studies
from pages.parts.display import explained, plain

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


@contextmanager
def title_row(title: str) -> Iterator[None]:
    """What is drawn inside stands beside the title."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.container(key="title").title(plain(title))
        yield


def level_row(key: str) -> DeltaGenerator:
    """Open a row that is as high as a button also when it holds only text, so that the charts below stay level."""
    return st.container(horizontal=True, vertical_alignment="center", key=f"level-{key}")


def draw_finding(headline: str, detail: str, cautions: Sequence[str] = ()) -> None:
    with st.container(key="finding", gap="xxsmall"):
        st.subheader(plain(headline))
        st.markdown(plain(detail))
        if cautions:
            st.warning(plain(" ".join(cautions)))


def ask_before_deleting(question: str, consequence: str, delete: Callable[[], object]) -> None:
    """Ask in a dialog before deleting. `consequence` is Markdown."""

    @st.dialog(question)
    def dialog() -> None:
        st.markdown(consequence)
        if studies.database().backups:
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
    demos, add = BY_PAGE[page]
    for key, demo in demos.items():
        if st.button(
            capitalised(prefix + demo.title.lower()), key=f"demo-{key}", help=f"**{demo.question}** {demo.about}"
        ):
            with st.spinner("Preparing the demo…"):
                study = studies.new_study(f"Demo: {demo.title.lower()}")
                add(studies.contents(study.id), key)
            place = "validation" if drafts.page() == "validation" else page  # it shares the demos of Costs
            studies.go_to(study.name, place, **({"aspect": studies.ROOM_RESULT} if page == "workshop" else {}))


def draw_finished_button(label: str = "Demo: a finished study", *, page: str = "decision") -> None:
    if st.button(label, key="demo-finished"):
        with st.spinner("Opening the study…"):
            study = import_study(studies.database(), FINISHED_STUDY)
        studies.go_to(study.name, page)


def back_or_demos(page: str, *, can_go_back: bool) -> None:
    """Draw Back, or the demos' buttons, beside the title of a set-up."""
    if can_go_back:
        st.button("Back", on_click=forms.close)
    else:
        draw_buttons(page)
