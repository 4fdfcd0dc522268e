"""Choosing where a table comes from."""

import re

import streamlit as st

from engine.study._contents import Contents
from pages.parts.choices import kept
from pages.parts.memory import remembered
from pages.parts.tables.chosen import ChosenTable, Upload
from pages.parts.tables.preview import draw_preview
from pages.parts.tables.reading import read_file
from pages.parts.text import plain

_UPLOAD, _PASTE, _STORED = "Upload a file", "Paste or type", "From this study"
_NONE, _SIBLING = "None", "Another sheet of that file"


def table_step(
    key: str,
    *,
    example: str,
    study: Contents | None = None,
    as_text: bool = False,
    beside: ChosenTable | None = None,
    sheet_names: str = "",
) -> ChosenTable | None:
    """None until there is a table with no open doubt. Nothing is stored here.

    With `as_text`, cells are kept as they were written, for tables that hold names. A table `beside` another is
    optional, and may be a sheet of the same file: at first one whose name matches the pattern `sheet_names`.
    """
    stored = study.table_names if study else []
    sources = [_UPLOAD, _PASTE, *([_STORED] if stored else [])]
    siblings = beside.other_sheets if beside else ()
    likely = next((name for name in siblings if re.search(sheet_names, name, re.IGNORECASE)), None)
    if beside:
        sources = [_NONE, *([_SIBLING] if siblings else []), *sources]
    source = st.radio(
        "Where is the table?",
        sources,
        int(likely is not None),
        horizontal=True,
        key=_source_key(key, beside),
        persist_state="session",
        label_visibility="collapsed",
    )
    if source == _NONE:
        return None
    if beside and beside.workbook and source == _SIBLING:
        return read_file(key, beside.workbook, as_text, first_sheet=likely or siblings[0])
    if study and source == _STORED:
        name = st.selectbox("Table", stored, **kept(f"{key}-stored"))
        table = remembered(f"{key}-table", (study.id, name), lambda: study.table(name))
        draw_preview(table)
        identity = f"{key}-{study.id}-{name}"  # so that two forms on one table never share an answer
        return ChosenTable(name, table, identity, identity, is_stored=True)
    if source == _PASTE:
        text = st.text_area(
            "Paste cells from a spreadsheet, or type rows with commas between the cells",
            key=f"{key}-text",
            persist_state="session",
            placeholder=example,
            height=160,
        )
        st.button("Read the table", key=f"{key}-read")  # any press hands the text over
        return read_file(key, Upload("Typed table", str(hash(text)), text.encode()), as_text) if text.strip() else None
    return read_file(key, file, as_text) if (file := _upload(key)) else None


def _upload(key: str) -> Upload | None:
    """The uploader forgets its file whenever it is not drawn, so the file is kept until it has been used."""
    uploads: dict[str, Upload | None] = st.session_state.setdefault("uploads", {})

    def note() -> None:
        file = st.session_state[f"{key}-file"]
        uploads[key] = Upload(file.name, file.file_id, file.getvalue()) if file else None

    # Any kind is let through, so that a wrong file gets a message that names the cause.
    is_shown = st.file_uploader("CSV, TSV, text, Excel, OpenDocument or Parquet", key=f"{key}-file", on_change=note)
    if is_shown and key not in uploads:
        note()
    if (earlier := uploads.get(key)) and not is_shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Still using **{plain(earlier.name)}**.", width="content")
            st.button("Remove", key=f"{key}-remove", type="tertiary", on_click=lambda: uploads.update({key: None}))
    return earlier


def _source_key(key: str, beside: ChosenTable | None) -> str:
    return f"{key}-source" + (f"-{beside.workbook.id}" if beside and beside.workbook else "")


def is_left_out(key: str, beside: ChosenTable) -> bool:
    """Whether the user wants no such table, as opposed to having one that is not ready."""
    return st.session_state[_source_key(key, beside)] == _NONE


def preselecting(key: str, stored_name: str) -> dict[str, str]:
    """The session state that opens that step on one of the study's tables."""
    return {f"{key}-source": _STORED, f"{key}-stored": stored_name}
