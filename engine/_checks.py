"""Checks on the library's arguments that every method shares."""

from collections.abc import Collection
from numbers import Integral

from engine._wording import named
from engine.errors import InputError


def check_choice(argument: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{argument} must be {named(allowed, last='or')}, not {value!r}.")


def check_whole(argument: str, value: object, least: int = 0) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument} must be a whole number, {least} or more, not {value!r}.")
