"""Choosing where a table comes from."""

import re
import tempfile
import threading
import weakref

import streamlit as st

from engine.study import StudyStore
from pages.parts import drafts
from pages.parts.display import plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept
from pages.parts.tables.labels import draw_labels
from pages.parts.tables.reading import ChosenTable, Upload, draw_preview, read_file

_UPLOAD, _PASTE, _STORED = "Upload a file", "Paste or type", "From this study"
_NONE, _SIBLING = "None", "Another sheet of that file"


def table_step(
    key: str,
    *,
    example: str,
    study: StudyStore | None = None,
    as_text: bool = False,
    beside: ChosenTable | None = None,
    sheet_names: str = "",
    with_labels: bool = True,
) -> ChosenTable | None:
    """Ask for a table, and give None until there is one with no open doubt. Nothing is stored here.

    With `as_text`, cells are kept as they were written, for tables that hold names. A table `beside` another is
    optional, and may be a sheet of the same file: at first one whose name matches the pattern `sheet_names`. Pass
    `with_labels=False` where labels are asked for later, or come from an earlier table.
    """
    chosen = _chosen(key, example, study, as_text, beside, sheet_names)
    return draw_labels(chosen) if chosen and with_labels and not as_text else chosen


def _chosen(
    key: str, example: str, study: StudyStore | None, as_text: bool, beside: ChosenTable | None, sheet_names: str
) -> ChosenTable | None:
    stored = study.table_names if study else []
    sources = [_UPLOAD, _PASTE, *([_STORED] if stored else [])]
    siblings = beside.other_sheets if beside else ()
    likely = next((name for name in siblings if re.search(sheet_names, name, re.IGNORECASE)), None)
    if beside:
        sources = [_NONE, *([_SIBLING] if siblings else []), *sources]
    if (wanted := st.session_state.pop(f"preselected-{key}", None)) in stored:
        st.session_state[drafts.widget_key(_source_key(key, beside))] = _STORED
        st.session_state[drafts.widget_key(f"{key}-stored")] = wanted
    source = st.radio(
        "Where is the table?",
        sources,
        int(likely is not None),
        horizontal=True,
        label_visibility="collapsed",
        **kept(_source_key(key, beside)),
    )
    if source == _NONE:
        return None
    if beside and beside.workbook and source == _SIBLING:
        return read_file(key, beside.workbook, as_text, first_sheet=likely or siblings[0])
    if study and source == _STORED:
        name = st.selectbox("Table", stored, **kept(f"{key}-stored"))
        table = remembered(f"{key}-table", (study.id, name, study.table_digest(name)), lambda: study.table(name))
        draw_preview(table)
        # With the key, so that two forms on one table never share an answer.
        identity = f"{key}-{study.id}-{name}-{study.table_digest(name)[:12]}"
        return ChosenTable(name, table, identity, identity, is_stored=True)
    if source == _PASTE:
        text = st.text_area(
            "Paste cells from a spreadsheet, or type rows with commas between the cells",
            placeholder=example,
            height=160,
            **kept(f"{key}-pasted{drafts.FILE}"),
        )
        st.button("Read the table", key=f"{key}-read")  # any press hands the text over
        return read_file(key, Upload("Typed table", str(hash(text)), text.encode()), as_text) if text.strip() else None
    if (file := _upload(key, "CSV, text, Excel, OpenDocument, Parquet, SPSS, Stata or SAS")) is None:
        return None
    if as_text:
        return read_file(key, file, as_text)
    dictionary = None
    if st.checkbox("It is a REDCap export, and I have its data dictionary", **kept(f"{key}-has-dictionary")):
        dictionary = _upload(f"{key}-dictionary", "The data dictionary, whose labels replace the export's codes")
    return read_file(key, file, as_text, dictionary=dictionary)


class _KeptFile:
    """An upload, held outside memory in a file without a name, which the system removes however the server ends."""

    def __init__(self, name: str, file_id: str, raw: bytes) -> None:
        self.name, self.id = name, file_id
        self._lock = threading.Lock()  # two windows may share it
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.write(raw)
        self._file.flush()

    def read(self) -> Upload:
        with self._lock:
            self._file.seek(0)
            return Upload(self.name, self.id, self._file.read())


def _upload(key: str, label: str) -> Upload | None:
    """The uploader forgets its file on a reload and whenever it is not drawn, so the draft keeps it."""
    slot = f"{key}{drafts.FILE}"
    # Any kind is let through, so that a wrong file gets a message that names the cause.
    file = st.file_uploader(
        label,
        key=f"{slot}-{drafts.current_id()}",
        on_change=drafts.keep,
        args=(slot, None),
    )
    earlier: _KeptFile | None = drafts.value(slot, None)
    if file:
        upload = Upload(file.name, file.file_id, file.getvalue())
        if earlier is None:
            try:
                drafts.keep(slot, _KeptFile(upload.name, upload.id, upload.raw))
            except OSError as error:
                st.warning(f"A reload will lose this file, since it could not be set aside: {plain(error.strerror)}.")
        return upload
    if earlier is None:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Still using **{plain(earlier.name)}**.", width="content")
        st.button("Remove", key=f"{key}-remove", type="tertiary", on_click=drafts.keep, args=(slot, None))
    return remembered(slot, earlier.id, earlier.read)


def _source_key(key: str, beside: ChosenTable | None) -> str:
    return f"{key}-source" + (f"-{beside.workbook.id}" if beside and beside.workbook else "")


def is_left_out(key: str, beside: ChosenTable) -> bool:
    """Whether the user wants no such table, as opposed to having one that is not ready."""
    return st.session_state[drafts.widget_key(_source_key(key, beside))] == _NONE


def preselecting(key: str, stored_name: str) -> dict[str, str]:
    """The session state that opens that step on one of the study's tables."""
    return {f"preselected-{key}": stored_name}
