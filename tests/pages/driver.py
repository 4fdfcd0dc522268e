"""The app without a browser, for the page tests and the memory benchmark."""

import shutil
from pathlib import Path

from streamlit.testing.v1 import AppTest

import app


def entry_script(folder):
    """AppTest cannot run an st.App, so a script beside a copy of the pages calls its main()."""
    script = folder / "entry.py"
    script.write_text("from app import main\nmain()")
    shutil.copytree(
        Path(app.__file__).parent / "pages", folder / "pages", ignore=shutil.ignore_patterns("parts", "__*")
    )
    return script


def opened(script, page=None, study=None):
    """Ready to run."""
    test = AppTest.from_file(script, default_timeout=60)
    if study:
        test.query_params["study"] = study
    test.run()
    return test.switch_page(f"pages/{page}.py") if page else test
