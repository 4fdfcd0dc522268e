"""Checking new rows against the old ones that a model, a policy or a trial rests on."""

import re
from collections.abc import Mapping

from engine._wording import quoted
from engine.errors import InputError
from engine.tables._matching import folded, matched
from engine.tables._numbers import CURRENCY_SIGNS

_SPELLINGS = {
    "$": "usd us$ dollar",
    "€": "eur euro",
    "£": "gbp",
    "%": "percent pct",
    "kg": "kilo kilogram",
    "g": "gram",
    "mg": "milligram",
    "μg": "mcg ug microgram",
    "h": "hr hour",
    "min": "minute",
    "d": "day",
    "y": "yr year",
}
_USUAL_SPELLING = {other: usual for usual, others in _SPELLINGS.items() for other in others.split()}


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings, such as "Kgs" and "kilogram", name one unit."""
    return _usual(one) == _usual(other)


def _usual(unit: str) -> str:
    singular = re.sub(r"(?<=[a-z]{2})s$", "", folded(unit))
    return _USUAL_SPELLING.get(singular, singular)


def unit_in_name(unit: str, name: str) -> bool:
    """Whether a column's name states that unit, as "Weight (kg)" and "weight_kg" do."""
    return any(same_unit(unit, word) for word in re.split(r"[\s_()\[\],]+", name))


def check_units(new_units: Mapping[str, str], old_units: Mapping[str, str]) -> None:
    """Refuse new rows that are written in another unit than the old ones.

    Both map a column's name to its unit. `old_units` names every column that is used, with "" where it had no unit.
    New numbers without a unit are taken to be in the old one.
    """
    for name, new_name in matched(old_units, new_units).items():
        new, old = new_units[new_name], old_units[name]
        if not new or same_unit(new, old):
            continue
        if old:
            raise InputError(f"{quoted(name)} is in {new} here, but in {old} in the earlier rows. Convert it to {old}.")
        # A bare column of prices or percentages is common, and another scale shows in its values.
        if not (new in CURRENCY_SIGNS or new == "%" or unit_in_name(new, name)):
            raise InputError(
                f"{quoted(name)} is in {new} here, but the earlier rows state no such unit. Convert it if they were in "
                "another, and give the numbers alone."
            )
