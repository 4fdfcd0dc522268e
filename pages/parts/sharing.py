"""Sharing a study, where people sign in as themselves."""

from functools import partial

import streamlit as st

from engine.errors import InputError, StorageError
from engine.storage import Level, Shares, StudyRow
from pages.parts.access import rules
from pages.parts.connection import database, signed_in_account
from pages.parts.display import explained, plain
from pages.parts.forms import tied

_LEVELS: dict[Level | None, str] = {"read": "Can read", "edit": "Can edit", "own": "Owner", None: "No access"}


@st.dialog("Share the study", on_dismiss="rerun")
def share(study: StudyRow) -> None:
    shares = Shares(database(), study.id)
    with explained():
        shares.check("read")
        known, is_owner = shares.by_account(), shares.level() == "own"
        if not known:
            st.markdown("Everyone who can sign in may open it. Once you share it, only you and those named here can.")
            st.button("Make it mine alone", on_click=_set, args=(shares, signed_in_account(), "own"))
        if refusal := st.session_state.pop("share-refusal", None):
            st.error(plain(refusal))
        for account in sorted({*known, *(rules.allowed_emails() if is_owner else ())}):
            level = known.get(account)
            st.selectbox(
                plain(account),
                list(_LEVELS.values()),
                list(_LEVELS).index(level) if known else None,
                disabled=not is_owner,
                placeholder="Can edit, like everyone",
                **tied(
                    f"share-{study.id}-{account}", _LEVELS[level] if known else None, partial(_choose, shares, account)
                ),
            )


def _choose(shares: Shares, account: str, title: str) -> None:
    _set(shares, account, next(level for level, own in _LEVELS.items() if own == title))


def _set(shares: Shares, account: str, level: Level | None) -> None:
    try:
        shares.set(account, level)
    except (InputError, StorageError) as error:  # a callback would draw it outside the dialog
        st.session_state["share-refusal"] = str(error)
