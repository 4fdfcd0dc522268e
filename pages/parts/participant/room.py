"""What a link leads to at one moment, and saving a press there."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st

from engine.errors import InputError, StorageError
from engine.study._contents import Contents
from engine.study._links import Link, find_link
from engine.study._seats import Person
from engine.study._workshop import Plan
from engine.study._workshop_kinds import CostWorkshop, PairWorkshop
from pages.parts import studies


@dataclass(frozen=True)
class Room:
    """Two are equal while nothing that a participant sees has changed."""

    link: Link = field(compare=False)
    contents: Contents = field(compare=False)
    workshop: PairWorkshop | CostWorkshop = field(compare=False)
    question: str
    name_column: str | None
    browser: str
    plan: Plan
    person: Person | None

    def save(self, write: Callable[[str], object]) -> None:
        """`write` takes a key, with which a second attempt cannot count twice."""
        key = uuid.uuid4().hex

        def attempt() -> None:
            if (
                not find_link(studies.database(), self.link.token)
                or self.workshop.seats.holder(self.browser) != self.person
            ):
                raise InputError("This page was out of date, so that press was not counted.")
            write(key)

        try_saving(attempt)


def find_room(token: str, browser: str) -> Room | None:
    if (link := find_link(studies.database(), token.strip().lower())) is None:
        return None
    contents = studies.contents(link.study_id)
    workshop = contents.workshop(link.subject)
    name_column = next((each.name_column for each in contents.elicitations if each.id == link.subject), None)
    return Room(
        link,
        contents,
        workshop,
        contents.question(link.subject),
        name_column,
        browser,
        workshop.plan,
        workshop.seats.holder(browser),
    )


def try_saving(attempt: Callable[[], None]) -> None:
    """What could not be saved is kept, for another attempt."""
    st.session_state.pop("unsaved", None)
    try:
        attempt()
    except InputError as error:
        st.session_state["notice"] = str(error)
    except StorageError as error:
        logging.error("A participant's answer was not saved. %s", error)
        st.session_state["unsaved"] = attempt
