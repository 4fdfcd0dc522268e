"""Checks on arguments and names that every package shares."""

import secrets
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from pathlib import Path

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


def check_share(argument: str, value: object, most: float = 1) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{argument} must be a share from 0 to {most:g}, not {value!r}.")


def checked_seed(random_state: int | None) -> int:
    """Give the seed to use. For None, draw a new one, which a stored result then keeps."""
    if random_state is None:
        return secrets.randbelow(2**31)
    check_whole("random_state", random_state)
    return random_state


def listed_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """Take one name, or several, as a tuple of text."""
    return tuple(map(str, names)) if isinstance(names, Iterable) and not isinstance(names, str) else (str(names),)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path} could not be written ({error.strerror}). Choose another place.") from error
