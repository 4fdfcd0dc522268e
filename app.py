"""Navigation and the access gate. Start it with `python run.py`, `weighpoint` or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import forms, frame
from pages.parts.access import door, gate
from pages.parts.survey.routes import routes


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
        st.Page("pages/monitoring.py", title="Monitoring"),
        st.Page("pages/report.py", title="Report"),
    ]
    is_admitted = gate.admit()
    page = st.navigation(pages, position="top" if is_admitted else "hidden")
    frame.draw(page.url_path or "home", is_admitted=is_admitted)
    if is_admitted:
        page.run()
        forms.report_lost_press()
    else:
        gate.draw_sign_in()


# Without st.App, a direct link on a fresh server would run a file in pages/ and skip main().
app = st.App(
    main, routes=routes(), middleware=[Middleware(door.Door)], lifespan=door.lifespan, on_script_error=frame.show_error
)
