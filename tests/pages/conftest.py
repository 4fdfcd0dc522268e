import json
from unittest.mock import patch

import pytest
import streamlit as st
from bs4 import BeautifulSoup

from pages.parts import answering
from tests.pages.driver import entry_script, opened


class User:
    def __init__(self, app_test):
        self.app = app_test

    def run(self):
        self.app.run()
        assert not self.app.exception
        return self

    def find(self, kind, label):
        return next(widget for widget in getattr(self.app, kind) if widget.label.startswith(label))

    def set(self, kind, label, value):
        self.find(kind, label).set_value(value)
        return self.run()

    def type(self, label, text):
        return self.set("text_input", label, str(text))

    def press(self, label):
        self.find("button", label).click()
        return self.run()

    def open_tab(self, name, key="view"):
        self.app.session_state[key] = self.app.query_params[key] = name
        return self.run()

    def paste(self, text):
        return self.set("radio", "Where is the table?", "Paste or type").set("text_area", "Paste cells", text)

    def column(self, name):
        """Its cells, in the first table of results that has it."""
        for element in self.app.get("html"):
            if cells := BeautifulSoup(element.proto.body, "html.parser").select("tr"):
                head, *rows = ([cell.text for cell in row.children] for row in cells)
                if name in head:
                    return [row[head.index(name)] for row in rows]
        raise LookupError(name)

    def open_part(self, tab, key, part):
        self.open_tab(tab, key).app.session_state[key] = tab
        return self.set("segmented_control", "Part", part)

    def demo(self, title):
        self.open_tab(True, "demos").app.session_state["demos"] = True
        return self.press(title)

    @property
    def live(self):
        """What the sliders' component was given."""
        return json.loads(self.app.get("bidi_component")[0].proto.json)

    @property
    def sentence(self):
        return self.live["now"]["sentence"]

    def reads(self, kind):
        return " ".join(element.value for element in getattr(self.app, kind)).replace("\\", "").replace("\u2060", "")


@pytest.fixture(autouse=True, scope="module")
def _no_search_for_components():
    """Each AppTest would read every installed package's metadata, to find components that the app does not use."""
    with patch("streamlit.components.v2.manifest_scanner.scan_component_manifests", list):
        yield


@pytest.fixture
def visit(monkeypatch, tmp_path, no_workers):
    st.cache_resource.clear()
    monkeypatch.setattr(answering, "_TOO_SOON_SECONDS", 0)
    script = entry_script(tmp_path)
    return lambda page=None, study=None, address=(): User(opened(script, page, study, address)).run()
