"""Navigation and the access gate. Start it with `python run.py`, `weighpoint` or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import forms, frame, participant
from pages.parts.access import door, gate


def main() -> None:
    pages = [
        st.Page("pages/home.py", title="Home", default=True),
        st.Page("pages/preferences.py", title="Preferences"),
        st.Page("pages/choices.py", title="Choices"),
        st.Page("pages/validation.py", title="Validation"),
        st.Page("pages/costs.py", title="Costs"),
        st.Page("pages/fairness.py", title="Fairness"),
        st.Page("pages/outside.py", title="Outside audit"),
        st.Page("pages/trial.py", title="Trial"),
        st.Page("pages/workshop.py", title="Workshop"),
        st.Page("pages/decision.py", title="Decision"),
        st.Page("pages/report.py", title="Report"),
    ]
    token = st.query_params.get("token")
    is_admitted = token is None and gate.admit()
    page = st.navigation(pages, position="top" if is_admitted else "hidden")
    frame.draw(page.url_path or "home", is_admitted=is_admitted)
    if token is not None:
        participant.draw_visit(token)
    elif is_admitted:
        page.run()
        forms.report_lost_press()
    else:
        gate.draw_sign_in()


# Without st.App, a direct link on a fresh server would run a file in pages/ and skip main().
app = st.App(main, middleware=[Middleware(door.Door)], lifespan=door.lifespan, on_script_error=frame.show_error)
