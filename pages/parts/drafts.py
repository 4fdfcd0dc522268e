"""What a window keeps: the ids in its address, what has been typed but is not stored yet, and slow results.

The address holds ids, so it outlives a renaming and never opens a newer thing. Each window has one draft for each
study and page, so nothing carries over into another study. The address also names the window, and a reloaded page
starts from a copy of that window's drafts. They live in the server's memory.
"""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakSet

import streamlit as st

T = TypeVar("T")
Place = tuple[str | None, str]  # a study's id, and a page
FILE = "-file"  # ends the keys of uploaded and pasted tables


def lasting_parameter(name: str) -> str:
    """A parameter that every page keeps, which Streamlit does only for a widget's. Set it in the session state."""
    with st.container(key=f"unseen-{name}"):
        return st.text_input(name, key=name, bind="query-params")


def chosen_in_address(key: str, titles: Mapping[str, str], default: str) -> str:
    """The id of the thing that the page is about, among `titles` by id.

    `st.session_state[key]` asks for one by id or title, or with None for the default. Otherwise the address decides,
    and after a visit to another page the last choice does.
    """
    last = st.session_state.setdefault("chosen_ids", {})
    is_asked = key in st.session_state
    wanted = st.session_state.pop(key) if is_asked else st.query_params.get(key, last.get(key))
    if wanted not in titles:
        by_title = {title: id_ for id_, title in titles.items()}
        if wanted and wanted not in by_title and not is_asked:
            st.toast("What this page showed has been deleted or replaced, so it shows another.", duration="long")
        wanted = by_title.get(wanted, default)
    last[key] = wanted
    if st.query_params.get(key) != wanted:
        st.query_params[key] = wanted
    return wanted


def forget_choices() -> None:
    for key in st.session_state.pop("chosen_ids", {}):
        st.query_params.pop(key, None)


def _new_id() -> str:
    return secrets.token_hex(4)


@dataclass(eq=False)
class _Draft:
    study_id: str | None
    values: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=_new_id)  # part of its widgets' keys, so that no other draft finds their values

    def __post_init__(self) -> None:
        _EVERY_DRAFT.add(self)


_EVERY_DRAFT: WeakSet[_Draft] = WeakSet()


@st.cache_resource(show_spinner=False, ttl=86_400, max_entries=500)
def _drafts_of(visitor: str, window: str) -> dict[Place, _Draft]:
    return {}


def follow_window(visitor: str) -> None:
    """Take over the drafts of the window that the address names, and name this one in their place."""
    state = st.session_state
    if "drafts" not in state:
        earlier = dict(_drafts_of(visitor, st.query_params["window"])) if "window" in st.query_params else {}
        # A copy, because the address may have been pasted into a second window while the first goes on.
        state["window_id"] = _new_id()
        state["drafts"] = {place: _Draft(draft.study_id, dict(draft.values)) for place, draft in earlier.items()}
    if state["drafts"]:
        state["window"] = state["window_id"]
        state["shelf"] = _drafts_of(visitor, state["window_id"])
        state["shelf"].update(state["drafts"])
    lasting_parameter("window")


def move_to(study_id: str | None, page: str) -> None:
    st.session_state["place"] = study_id, page


def page() -> str:
    return st.session_state["place"][1]


def _current() -> _Draft:
    place = st.session_state["place"]
    if place not in st.session_state["drafts"]:
        _put(place, _Draft(place[0]))
    return st.session_state["drafts"][place]


def _put(place: Place, draft: _Draft) -> None:
    st.session_state["drafts"][place] = st.session_state.get("shelf", {})[place] = draft


def current_id() -> str:
    return _current().id


def value(key: str, default: T) -> T:
    """What `keep` was given. Treat it as frozen, and pass each change to `keep`."""
    return _current().values.get(key, default)


def keep(key: str, new: object) -> None:
    _current().values[key] = new


def widget_key(key: str) -> str:
    """The session's key for a widget whose value belongs to the draft."""
    draft = _current()
    own, name = f"{key}-{draft.id}", f"widget-{key}"
    if own in st.session_state:
        draft.values[name] = st.session_state[own]
    elif name in draft.values:
        st.session_state[own] = draft.values[name]
    return own


def widget_value(key: str) -> Any:
    """What such a widget holds, before it is drawn. None if it never was."""
    return st.session_state.get(widget_key(key))


def hand_over(study_id: str) -> None:
    """Let a set-up that was begun outside any study go on in the study that was just made for it."""
    _put((study_id, page()), _Draft(study_id, _current().values))
    _put(st.session_state["place"], _Draft(None))


def finish() -> None:
    """Drop the files of a set-up that has been stored, and all of one that was begun outside any study."""
    draft = _current()
    remaining = {key: kept for key, kept in draft.values.items() if not key.endswith(FILE)} if draft.study_id else {}
    _put(st.session_state["place"], _Draft(draft.study_id, remaining))


def forget(study_id: str) -> None:
    """Empty every window's drafts of a study that has been deleted."""
    for draft in list(_EVERY_DRAFT):
        if draft.study_id == study_id:
            draft.values.clear()


def remembered(slot: str, inputs: object, compute: Callable[[], T]) -> T:
    """Compute a result once for these inputs.

    Each slot holds only its latest result, so a large table is never in memory twice.
    """
    slots = st.session_state.setdefault("remembered", {})
    if slot not in slots or slots[slot][0] != inputs:
        slots.pop(slot, None)
        slots[slot] = inputs, compute()
    return slots[slot][1]


def forget_all() -> None:
    st.session_state.pop("remembered", None)
