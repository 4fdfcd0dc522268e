"""What is guaranteed, what was fixed, and everything that happened."""

import streamlit as st

from engine.tables._downloads import as_csv
from engine.trials._logs import cases_table, events_table, protocol_table
from engine.trials._progress import NOT_COVERED, guarantee
from pages.parts.charts import ROWS_SHOWN, show_rows
from pages.parts.downloads import download, table_downloads
from pages.parts.text import bullets, plain
from pages.parts.trial.view import View


def draw_guarantee(view: View) -> None:
    left, right = st.columns(2, gap="large")
    promise = plain(guarantee(view.ledger))
    left.markdown(f"**{promise}**" if view.ledger.guarantee_holds else f"**Void.** It was: {promise}")
    left.markdown(f"**What it does not cover**\n{bullets(NOT_COVERED)}")
    lines = (f"- **{plain(part)}:** {plain(text)}" for part, text in protocol_table(view.protocol).to_numpy())
    right.markdown("**Fixed at the start**\n" + "\n".join(lines))
    if view.listing.history:
        right.caption(f"The limits come from {plain(view.listing.history)}.")


def draw_log(view: View) -> None:
    ledger = view.ledger
    if not ledger.cases:
        st.info("No case has been enrolled yet.")
        return
    sheets = {
        "Cases": lambda: cases_table(ledger),
        "Events": lambda: events_table(ledger),
        "Protocol": lambda: protocol_table(view.protocol),
    }
    table_downloads("trial log", sheets)
    show_rows(cases_table(ledger)[::-1], alt="The cases, latest first")
    st.header("Everything that was entered")
    show_rows(events_table(ledger)[::-1].head(ROWS_SHOWN), alt="The events, latest first")
    download("Events (CSV)", "trial-events.csv", lambda: as_csv(events_table(ledger)))
