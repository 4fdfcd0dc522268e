"""The app without a browser, for the page tests and the memory benchmark."""

import shutil
from pathlib import Path

from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

import app

# As under st.App. Otherwise AppTest would run a file in pages/ by itself, without the frame around it.
PagesManager.is_pages_directory_enabled = False


def entry_script(folder):
    """AppTest cannot run an st.App, so a script beside a copy of the pages calls its main()."""
    script = folder / "entry.py"
    script.write_text("from app import main\nmain()")
    shutil.copytree(
        Path(app.__file__).parent / "pages", folder / "pages", ignore=shutil.ignore_patterns("parts", "__*")
    )
    return script


def opened(script, page=None, study=None, address=()):
    """Ready to run. `address` holds the parameters of a page that is loaded again."""
    test = AppTest.from_file(script, default_timeout=60)
    test.query_params = dict(address) | ({"study": study} if study else {})
    return test.switch_page(f"pages/{page}.py") if page else test
