"""Help: what each page is for, and the glossary."""

import pandas as pd
import streamlit as st

from engine.text.glossary import GLOSSARY
from pages.parts.display import show_table
from pages.parts.navigation import QUESTIONS, TITLES, WORKFLOWS

st.title("Help")
for column, workflow in zip(st.columns(len(WORKFLOWS), gap="large"), WORKFLOWS, strict=True):
    with column:
        st.header(workflow.title)
        st.markdown("\n".join(f"1. **{TITLES[page]}.** {QUESTIONS[page]}" for page in workflow.pages))

st.header("Glossary")
wanted = st.text_input("Find a term", placeholder="Such as PPV", width=320).strip().casefold()
found = {
    topic: rows
    for topic, terms in GLOSSARY.items()
    if (rows := [(term, meaning) for term, meaning in terms.items() if wanted in f"{term} {meaning}".casefold()])
}
for topic, rows in found.items():
    st.subheader(topic)
    show_table(pd.DataFrame(rows, columns=["Term", "Meaning"]), alt=f"Terms: {topic}")
if not found:
    st.markdown("The glossary has no such term. Try a shorter word.")
