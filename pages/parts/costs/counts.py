"""What happens? The confusion counts, and the rates that follow from them."""

import pandas as pd
import streamlit as st

from engine.policies._advice_tables import confusion_table, rates, records_table, savings_table
from engine.policies._policy import Record, decisions_behind
from engine.policies._terms import Words
from engine.tables._downloads import as_csv
from pages.parts.charts import show_table
from pages.parts.costs.view import View
from pages.parts.downloads import download
from pages.parts.text import plain


def draw(view: View) -> None:
    advice = view.advice
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(confusion_table(advice), alt="Cases by outcome and decision")
        show_table(savings_table(advice), alt="The cost beside simpler rules")
        download(
            "Each decision (CSV)", "decisions.csv", lambda: as_csv(decisions_behind(advice, view.analysis.recipe.ids))
        )
    with right:
        own = rates(advice.tally.counts)
        show_table(pd.DataFrame({"Measure": list(own), "Estimate (95% interval)": list(own.values())}), alt="Rates")
    note = (
        f"The counts and the download cover the {len(view.sample):,} {view.words.case.many} that the sliders work on."
    )
    st.caption(plain(note + " Rates include what the reviewer is expected to decide." * bool(advice.tally.deferred)))


def side_by_side(records: dict[str, Record], words: Words) -> None:
    show_table(records_table(records, words), alt="The rule's figures, side by side")
