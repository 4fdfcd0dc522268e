"""Checks on arguments and names that every package shares."""

from collections.abc import Collection
from numbers import Integral

from engine.errors import InputError
from engine.wording import named

MAX_NAME_LENGTH = 200


def check_choice(argument: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{argument} must be {named(allowed, last='or')}, not {value!r}.")


def check_whole(argument: str, value: object, least: int = 0) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument} must be a whole number, {least} or more, not {value!r}.")


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"The {what}'s name must be text, not {name!r}.")
    name = " ".join(name.replace("\0", " ").split())
    if not name:
        raise InputError(f"The {what} needs a name. Type one.")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"The {what}'s name has {len(name):,} characters. Shorten it to {MAX_NAME_LENGTH}.")
    return name
