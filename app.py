"""Navigation and the access gate. Start it with `python run.py`, `weighpoint` or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import starting
from pages.parts.access.door import Door


def main() -> None:
    starting.load()
    from pages.parts import forms, frame, navigation
    from pages.parts.access import gate

    is_admitted = gate.admit()
    page = st.navigation(navigation.sections(), position="top" if is_admitted else "hidden")
    frame.draw(page.url_path or "home", is_admitted=is_admitted)
    if is_admitted:
        page.run()
        forms.report_lost_press()
    else:
        gate.draw_sign_in()


def show_error(error: Exception) -> bool:
    from pages.parts import frame

    return frame.show_error(error)


# Without st.App, a direct link on a fresh server would run a file in pages/ and skip main().
app = st.App(
    main,
    routes=starting.routes(),
    middleware=[Middleware(Door)],
    lifespan=starting.lifespan,
    on_script_error=show_error,
)
