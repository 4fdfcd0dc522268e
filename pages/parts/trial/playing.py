"""A demo's cases: one at a time, playing, or all at once."""

import time

import streamlit as st

from engine.demos._trials import demo_cohort, hidden_truth, is_over, step
from pages.parts.text import plain
from pages.parts.trial import recommendation
from pages.parts.trial.view import View

_PAUSE_SECONDS = 0.4


def draw(view: View, key: str) -> None:
    ledger = view.ledger
    is_done = is_over(ledger)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_stepping = st.button("Next case", type="primary", disabled=is_done)
        is_playing = st.toggle("Play", key=f"play-{view.listing.id}", disabled=is_done) and not is_done
        is_running = st.button("Run to the end", disabled=is_done)
        shows_truth = st.toggle("Show the hidden truth", key="truth", persist_state="page")
        bar = st.container(width=220).empty()
    if ledger.cases:
        case = ledger.cases[-1]
        if shows_truth:
            st.info(plain(hidden_truth(ledger, key)))
        recommendation.draw_advice(view, case)
        recommendation.draw_pictures(view, case, demo_cohort(key).means[case.number - 1] if shows_truth else None)
    else:
        st.markdown("Each step brings a synthetic case, and the simulated outcome of the one before. You can override.")
    while is_running and not is_over(now := view.journal.read()):
        step(view.journal, key)
        bar.progress(len(now.cases) / view.protocol.planned)
    if is_stepping or is_playing:
        time.sleep(_PAUSE_SECONDS * is_playing)
        with bar, st.spinner("Weighing the actions…"):
            step(view.journal, key)
    if is_stepping or is_playing or is_running:
        st.rerun()
