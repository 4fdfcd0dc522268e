"""What does the log say? Nothing here rests on the rebuild, but the corrected gap."""

import streamlit as st

from engine.figures._estimates import estimates_chart
from engine.policies._column_kinds import number_columns
from engine.policies._outside._group_tables import bands_table, rates_table, reasons_table
from engine.policies._outside._guesses import likely_score
from engine.policies._outside._inquiry import why_no_error_rates
from pages.parts.charts import chart, show_table
from pages.parts.downloads import table_downloads
from pages.parts.outside.view import View
from pages.parts.text import plain

_MOST_DRAWN = 12


def draw(view: View) -> None:
    inquiry, dossier = view.inquiry, view.dossier
    largest = sorted(inquiry.in_log, key=lambda name: -len(inquiry.in_log[name]))[:_MOST_DRAWN]
    drawn = [name for name in inquiry.in_log if name in largest]
    figure = estimates_chart(
        [f"{name} ({len(inquiry.in_log[name]):,})" for name in drawn],
        [inquiry.log_rate(name).times(100) for name in drawn],
        axis_title="Accepted in the log (%)",
    )
    with st.container(width=760):
        chart(figure.update_xaxes(range=[-2, 102]), key="accepted", alt="The share accepted, by group")
    show_table(rates_table(inquiry), alt="Acceptance by group")
    why = why_no_error_rates(dossier.log, dossier.accepted)
    st.caption(
        "Brackets and bars are 95% intervals."
        + f" The chart shows the {_MOST_DRAWN} largest groups." * (len(drawn) < len(inquiry.in_log))
        + f" Error rates are withheld. {why}" * bool(why)
    )
    _bands(view)
    if dossier.columns.reasons:
        st.header("The reasons given for refusals")
        show_table(reasons_table(inquiry, view.group), alt="Stated reasons, by group")
        st.caption("As shares of each group's refusals. Among many reasons, one gap may look clear by chance.")
    table_downloads("rates", {"Rates": lambda: rates_table(inquiry)})


def _bands(view: View) -> None:
    columns = [name for name in view.dossier.group_columns if name not in view.approach.grouping.columns]
    if not columns:
        return
    numbers = [name for name in number_columns(view.dossier.table) if name in columns]
    st.header("Among like cases")
    features = [name for name in (*numbers, *columns) if name in view.dossier.columns.features] or numbers or columns
    first = likely_score(features) or features[0]
    column = st.selectbox("Within bands of", columns, columns.index(first), key=f"bands-{view.audit.id}", width=320)
    finding, table = bands_table(view.inquiry, view.group, column)
    st.markdown(plain(finding))
    show_table(table, alt="The share accepted in each band")
    st.caption("The gap within bands averages those that hold both groups, by their size. Small bands count too.")
