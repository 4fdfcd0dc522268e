"""What a policy decided for a new table."""

from typing import Literal

import streamlit as st

from engine.analyses.policy import Application
from engine.analyses.thresholds import Noun
from engine.wording import counted, listed
from pages.parts.display import plain, show_rows, table_downloads

_PREVIEW_ROWS = 100
_DONE = {"flag": "flagged", "pass": "passed", "review": "for review"}


def draw_decisions(result: Application, noun: Noun) -> None:
    shares = listed((f"{count:,} {_DONE.get(name, name)}" for name, count in result.counts.items()), most=21)
    st.subheader(plain(f"{counted(len(result.decisions), noun.one, noun.many)}: {shares}."))
    for caution in result.cautions:
        st.warning(plain(caution))
    height: int | Literal["auto"] = 250 if len(result.decisions) > 6 else "auto"
    show_rows(result.decisions.head(_PREVIEW_ROWS), alt="The first decisions", height=height)
    table_downloads("decisions", {"Decisions": lambda: result.decisions}, rows=len(result.decisions))
