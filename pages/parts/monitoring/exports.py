"""Adding a period's export, and the list of those that are stored."""

from datetime import date
from functools import partial

import streamlit as st

from engine.analyses.guesses import likely_case_date, likely_case_id
from engine.analyses.policy import Dating, columns_to_check, needed_columns
from engine.validation import PERIODS_IN_TWO_YEARS
from engine.wording import moment, named, quoted
from pages.parts import drafts, forms, studies
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, optional_column, tied
from pages.parts.layout import View, ask_before_deleting
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step


def draw(view: View) -> None:
    monitor = view.contents.monitor
    rule = monitor.rule(monitor.versions[-1])
    needed = needed_columns(rule.analysis, rule.policy)
    st.header("Add an export")
    st.markdown(
        plain(
            f"It needs {named(needed, most=30)}, and {named(columns_to_check(rule.analysis))} as far as that is known. "
            "A case that comes again counts once, and its late outcome is filled in."
        )
    )
    key = f"export-{drafts.value('exports-added', 0)}"
    if chosen := table_step(key, example=",".join(needed), with_labels=False):
        with explained():
            _add(view, chosen)
    if monitor.exports:
        _draw_stored(view)


def _add(view: View, chosen: ChosenTable) -> None:
    monitor, table, key = view.contents.monitor, chosen.table, chosen.source
    last = monitor.exports[-1].dating if monitor.exports else None
    dates = [name for name, kind in table.kinds.items() if kind == "date"]
    others = [name for name in table.frame if name not in dates]
    with st.container(horizontal=True, gap="medium"):
        with st.container(width=260):
            first = last.column if last and last.column in dates else likely_case_date(dates)
            column = optional_column("Each case's date is in", dates, first, f"date-{key}", none="(no column)")
        day = None
        if column is None:
            label = f"A day in the {monitor.length} that these cases belong to"
            day = st.date_input(
                label, None, date(1970, 1, 1), date.today(), format="YYYY-MM-DD", width=320, **kept(f"day-{key}")
            )
        with st.container(width=260):
            first = last.ids if last and last.ids in others else likely_case_id(table, others)
            ids = optional_column("Its id is in", others, first, f"ids-{key}", none="(no column)")
        if not monitor.exports:
            _ask_length(view)
    if column is None and day is None:
        st.info("Choose the column of dates, or the period that all these cases belong to.")
        return
    dating = Dating(column, day, ids)
    inputs = chosen.identity, dating, monitor.exports, monitor.versions[-1].policy.id
    count, *notes = remembered("export-preview", inputs, lambda: monitor.preview(table, dating))
    st.markdown(plain(count))
    if notes:
        st.warning(plain(" ".join(notes)))
    if ids is None:
        st.caption(
            "Without an id, a row with the same date and values as an earlier export's is taken as the same case."
        )
    if forms.submit("Add the export", type="primary"):
        monitor.add(chosen.name, table, dating)
        drafts.keep("exports-added", drafts.value("exports-added", 0) + 1)
        drafts.finish()
        studies.choose(view.study.name, watch=studies.FIRST_CHARTS, scroll_to_top=True)
        st.rerun()


def _ask_length(view: View) -> None:
    monitor, lengths = view.contents.monitor, list(PERIODS_IN_TWO_YEARS)
    tie = tied(f"length-{view.study.id}", monitor.length, lambda length: view.save(partial(monitor.set_length, length)))
    st.selectbox("Period", lengths, lengths.index(monitor.length), str.capitalize, width=160, **tie)


def _draw_stored(view: View) -> None:
    st.header("Stored exports")
    _ask_length(view)
    for export in reversed(view.contents.monitor.exports):
        dating = (
            f"dated by {quoted(export.dating.column)}" if export.dating.column else f"all dated {export.dating.day}"
        )
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(
                f"{plain(export.table)}  \n:small[:gray[{plain(f'Added {moment(export.when)}; {dating}')}]]",
                width="stretch",
            )
            if st.button("Take out", key=f"remove-{export.id}", type="tertiary"):
                lost = f"The cases of **{plain(export.table)}** will no longer count. Its table stays, on Home."
                ask_before_deleting("Take the export out?", lost, partial(view.contents.monitor.remove, export.id))
