"""Showing users' text, and messages that quote it, as text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from engine._journal import KeyReusedError
from engine.errors import InputError, StorageError


def plain(text: object) -> str:
    """For anything that Streamlit reads as Markdown, where an image link in a cell would be fetched."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Emoji codes, arrows and bare links are replaced even when escaped. An invisible joiner breaks them up.
    return re.sub(
        r"(\\:(?=[\w\\])|\\@|\\-(?=\\[->])|\\[<>](?=\\[-=])|\bwww)", "\\1\u2060", escaped, flags=re.IGNORECASE
    )


def plain_lines(text: str) -> str:
    return "  \n".join(map(plain, text.splitlines()))


def bullets(lines: Iterable[object]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)


@contextmanager
def explained() -> Iterator[None]:
    """Show what is wrong with the input, here, and let the rest of the page draw."""
    try:
        yield
    except KeyReusedError:
        st.error("Not saved, because another window had just done this differently. Check what is shown now.")
    except (InputError, StorageError) as error:
        st.error(plain(error))
