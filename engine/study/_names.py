"""Names that users give to what they store."""

from engine.errors import InputError

MAX_NAME_LENGTH = 200


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"The {what}'s name must be text, not {name!r}.")
    name = " ".join(name.replace("\0", " ").split())
    if not name:
        raise InputError(f"The {what} needs a name. Type one.")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"The {what}'s name has {len(name):,} characters. Shorten it to {MAX_NAME_LENGTH}.")
    return name
