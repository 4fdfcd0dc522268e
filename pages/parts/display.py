"""Showing users' text as text, and charts, tables and downloads."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Literal

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from engine.errors import InputError, StorageError
from engine.figures import as_picture, narrowed
from engine.journal import KeyReusedError
from engine.report import Report, as_html, as_word
from engine.tables import as_csv, as_excel, cell_text
from engine.text.glossary import meaning_of
from engine.text.key_figures import KeyFigure
from pages.parts.access import downloads

# Longer tables are left to the downloads.
ROWS_SHOWN = 2_000
_INTERVAL = re.compile(r"\([^()\s]{1,14} to [^()\s]{1,14}\)")
_TERM_COLUMNS = ("Measure", "Figure", "Remedy")  # whose cells are our terms, and not users' text
_MOST_WORKBOOK_ROWS = 100_000


def plain(text: object) -> str:
    """Escape text for anything that Streamlit reads as Markdown, where an image link in a cell would be fetched."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Emoji codes, arrows and bare links are replaced even when escaped. An invisible joiner breaks them up.
    return re.sub(
        r"(\\:(?=[\w\\])|\\@|\\-(?=\\[->])|\\[<>](?=\\[-=])|\bwww)", "\\1\u2060", escaped, flags=re.IGNORECASE
    )


def plain_lines(text: str) -> str:
    return "  \n".join(map(plain, text.splitlines()))


def bullets(lines: Iterable[object]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)


@contextmanager
def explained() -> Iterator[None]:
    """Show what is wrong with the input, here, and let the rest of the page draw."""
    try:
        yield
    except KeyReusedError:
        st.error("Not saved, because another window had just done this differently. Check what is shown now.")
    except (InputError, StorageError) as error:
        st.error(plain(error))


def chart(figure: go.Figure, *, key: str, alt: str) -> None:
    with savable(lambda: figure, key=key, alt=alt):
        on_screen = narrowed(go.Figure(figure)) if "Mobi" in st.context.headers.get("User-Agent", "") else figure
        st.plotly_chart(on_screen, key=key, alt=alt, theme=None, config={"displayModeBar": False})


@contextmanager
def savable(figure: Callable[[], go.Figure], *, key: str, alt: str) -> Iterator[None]:
    """Put a menu in the corner of what is drawn inside, which downloads the figure as a picture."""
    with st.container(key=f"savable-{key}", gap=None):
        yield
        menu = st.popover("Save the chart", icon=":material/download:", type="tertiary", key=f"save-{key}")
        with menu:
            download("PNG", file_name(alt, ".png"), lambda: as_picture(figure(), "png"), key=f"png-{key}")
            download("SVG", file_name(alt, ".svg"), lambda: as_picture(figure(), "svg"), key=f"svg-{key}")


def show_picture(png: bytes, *, width: int, alt: str) -> None:
    """Draw a picture within the page, where st.image would give it an address that others could open."""
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    st.html(f'<img class="picture" src="{source}" width="{width}" alt="{escape(alt)}">')


def key_figures(figures: Iterable[KeyFigure]) -> None:
    cards = (
        f"<div><dt>{_term(figure.name)}</dt><dd><b>{escape(figure.value)}</b> {escape(figure.detail)}</dd>"
        f"<dd>{escape(figure.meaning)}</dd></div>"
        for figure in figures
    )
    st.html(f'<dl class="key-figures">{"".join(cards)}</dl>')


def _term(heading: str) -> str:
    """Escape a heading, and put its term's plain meaning at hand."""
    meaning = meaning_of(heading)
    return f'<abbr title="{escape(meaning)}">{escape(heading)}</abbr>' if meaning else escape(heading)


def show_table(frame: pd.DataFrame, *, alt: str) -> None:
    """A table of results. Its text wraps, and where columns would be too narrow, each row becomes a block."""
    names, rows = [escape(str(name)) for name in frame.columns], []
    for first, *others in frame.head(ROWS_SHOWN).itertuples(index=False, name=None):
        cells = (
            f'<td data-name="{name}"><span>{_cell(value)}</span></td>'
            for name, value in zip(names[1:], others, strict=True)
        )
        heading = _term(str(first)) if names[0] in _TERM_COLUMNS else _cell(first)
        rows.append(f'<tr><th scope="row">{heading}</th>{"".join(cells)}</tr>')
    head = "".join(f'<th scope="col">{_term(str(name))}</th>' for name in frame.columns)
    breadth = "wide" if len(names) > 3 else ""
    st.html(
        f'<div class="results {breadth}" role="region" aria-label="{escape(alt)}" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _cell(value: object) -> str:
    return _INTERVAL.sub(r"<small>\g<0></small>", escape(cell_text(value)))


def show_rows(
    frame: pd.DataFrame,
    *,
    alt: str,
    height: int | Literal["auto"] = "auto",
    hide_index: bool = True,
) -> None:
    """A grid that scrolls and sorts, for rows of the user's own data."""
    days = [
        name
        for name in frame.select_dtypes("datetime")
        if (frame[name].dropna().dt.normalize() == frame[name].dropna()).all()
    ]
    formats = {name: st.column_config.DateColumn(format="D MMM YYYY") for name in days}
    st.dataframe(frame, alt=alt, height=height, hide_index=hide_index, placeholder="", column_config=formats)


def file_name(title: str, suffix: str) -> str:
    return (re.sub(r"\W+", "-", title).strip("-")[:80] or "study") + suffix


def download(
    label: str,
    name: str,
    make: Callable[[], bytes | str],
    *,
    is_main: bool = False,
    key: str | None = None,
    study_id: str | None = None,
) -> None:
    st.download_button(
        label,
        downloads.noted(make, study_id),
        name,
        key=key,
        type="primary" if is_main else "secondary",
        on_click="ignore",
        icon=":material/download:",
    )


def document_downloads(title: str, name: str, compile_it: Callable[[], Report]) -> None:
    """Offer a document for Word and as a web page. It is put together only when it is asked for."""
    download(f"Download the {title} (Word)", file_name(name, ".docx"), lambda: as_word(compile_it()), is_main=True)
    download("As a web page", file_name(name, ".html"), lambda: as_html(compile_it()))


def table_downloads(name: str, sheets: Mapping[str, Callable[[], pd.DataFrame]], *, rows: int = 0) -> None:
    """The first sheet as CSV, and all of them as a workbook, unless that many `rows` would take minutes."""
    first, stem = next(iter(sheets.values())), name.replace(" ", "-").replace("'", "")
    with st.container(horizontal=True):
        download(f"{name.capitalize()} (CSV)", f"{stem}.csv", lambda: as_csv(first()))
        if rows > _MOST_WORKBOOK_ROWS:
            return
        download(
            f"{name.capitalize()} (Excel)",
            f"{stem}.xlsx",
            lambda: as_excel({sheet: make() for sheet, make in sheets.items()}),
        )
