"""Navigation. Start it with `python run.py`, `weighpoint` or `streamlit run app.py`."""

import streamlit as st

from pages.parts import frame


def main() -> None:
    pages = [
        st.Page("pages/home.py", title="Home", default=True),
        st.Page("pages/preferences.py", title="Preferences"),
        st.Page("pages/costs.py", title="Costs"),
        st.Page("pages/fairness.py", title="Fairness"),
        st.Page("pages/outside.py", title="Outside audit"),
        st.Page("pages/trial.py", title="Trial"),
    ]
    page = st.navigation(pages, position="top")
    frame.draw()
    page.run()


# Without st.App, a direct link on a fresh server would run a file in pages/ and skip main().
app = st.App(main, on_script_error=frame.show_error)
