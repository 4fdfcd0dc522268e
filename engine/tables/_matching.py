"""Finding the same label or column again in a table that was typed differently."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import pandas as pd

from engine._wording import named
from engine.errors import InputError

SYNONYMS = (
    {"f", "fem", "female", "woman", "women"},
    {"m", "male", "man", "men"},
    {"y", "yes", "true"},
    {"n", "no", "false"},
    {"+", "pos", "positive"},
    {"-", "neg", "negative"},
)


def folded(text: object) -> str:
    """Text without the differences that retyping brings."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).replace("_", " ").split()).casefold().removesuffix(".")


def loosely(cell: object) -> object:
    """A key under which "007", 7 and 7.0 agree, as do spellings that `folded` joins."""
    text = folded(cell)
    return Decimal(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) else text


def matched(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Each wanted name's counterpart: the same spelling, or else the only one that differs in case or spacing."""
    exact = set(available)
    alike: dict[str, list[str]] = {}
    for name in exact:
        alike.setdefault(folded(name), []).append(name)
    return {
        name: name if name in exact else alike[folded(name)][0]
        for name in wanted
        if name in exact or len(alike.get(folded(name), ())) == 1
    }


def with_columns(frame: pd.DataFrame, needed: Iterable[str], *, optional: Iterable[str] = ()) -> pd.DataFrame:
    """The columns under the spelling that is asked for."""
    needed = list(dict.fromkeys(needed))
    found = matched([*needed, *optional], frame.columns)
    if missing := [name for name in needed if name not in found]:
        raise InputError(
            f"This table lacks {named(missing)}; it has {named(frame.columns)}. Add or rename "
            f"{'that column' if len(missing) == 1 else 'those columns'}."
        )
    return pd.DataFrame({name: frame[theirs] for name, theirs in found.items()}, index=frame.index)
