"""Small pieces of English that messages share."""

from collections.abc import Collection, Iterable
from datetime import datetime


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def capitalised(text: str) -> str:
    """Capitalise the first letter. Unlike str.capitalize, it leaves "ICU" alone."""
    return text[:1].upper() + text[1:]


def quoted(value: object) -> str:
    return f"“{shortened(' '.join(str(value).split()), 60)}”"


def listed(items: Iterable[object], *, most: int = 5, total: int | None = None, last: str = "and") -> str:
    """Join items as in a sentence. `total` is their number, when `items` holds only the first few."""
    words = [str(item) for item in items]
    hidden = (total or len(words)) - len(words[:most])
    words = words[:most] + ([f"{hidden:,} more"] if hidden else [])
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def named(items: Iterable[object], *, most: int = 8, last: str = "and") -> str:
    return listed(map(quoted, items), most=most, last=last)


def unused_name(name: str, taken: Collection[str]) -> str:
    copy = 1
    candidate = name
    while candidate in taken:
        copy += 1
        candidate = f"{name} ({copy})"
    return candidate


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats: a, a (2), a (3). A name that occurs once is never changed."""
    names = list(names)
    taken = set(names)
    copies: dict[str, int] = {}
    result = []
    for name in names:
        candidate = name
        copies.setdefault(name, 0)
        while copies[name] and candidate in taken:
            copies[name] += 1
            candidate = f"{name} ({copies[name]})"
        copies[name] = copies[name] or 1
        taken.add(candidate)
        result.append(candidate)
    return result


def day(time: datetime) -> str:
    """Write a date in this computer's time zone."""
    local = time.astimezone()
    return f"{local.day} {local:%B %Y}"


def moment(time: datetime) -> str:
    local = time.astimezone()
    return f"{local.day} {local:%b %Y, %H:%M}"


def ordinal(number: int) -> str:
    if number <= 3:
        return ("first", "second", "third")[number - 1]
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
