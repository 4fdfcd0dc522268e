"""Whose each download is. Streamlit serves a file to whoever knows its address, so the door asks here first."""

import hashlib
from collections.abc import Callable
from pathlib import PurePosixPath

import streamlit as st
from streamlit import runtime

from engine.storage import Database, Shares

# By the hash of a file, the accounts that have made it, each with the id of the study that it is about.
_MAKERS: dict[bytes, set[tuple[str, str | None]]] = {}


def noted(make: Callable[[], bytes | str], study_id: str | None = None) -> Callable[[], bytes | str]:
    """Tie a download to this window's account and to a study, by default the open one."""
    if not (account := st.session_state.get("account")):
        return make
    study = st.session_state.get("open_study")
    maker = account, study_id or (study.id if study else None)

    def made() -> bytes:
        content = text.encode() if isinstance(text := make(), str) else text
        _MAKERS.setdefault(hashlib.sha256(content).digest(), set()).add(maker)
        return content

    return made


def may_fetch(path: str, account: str, database: Database) -> bool:
    if "/media/" not in path or not (file := runtime.get_instance().media_file_mgr.read_file(PurePosixPath(path).stem)):
        return True
    makers = _MAKERS.get(hashlib.sha256(file.content).digest())
    return makers is None or any(
        own == account and (study is None or Shares(database, study).level(account)) for own, study in makers.copy()
    )
