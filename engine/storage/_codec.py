"""The stored form of a dataclass: its fields, by name, as JSON.

So a field's name is part of the format. Give a new field a default, and enter a renamed one in `STORED_KEYS`.
tests/storage/stored_keys.json lists the keys that have been released, and a test holds the code to it.
"""

import math
from typing import Any, TypeVar

import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.preconf.json import make_converter

T = TypeVar("T")

# By class, the fields that are stored under another key than their name.
STORED_KEYS = {
    "Adoption": {"provenance": "grounds"},
    "AnalysisListing": {"config": "recipe", "first_settings": "first_terms"},
    "Answer": {"verdict": "answer", "was_asked": "asked"},
    "Changed": {"verdict": "answer"},
    "Comparing": {"settings": "terms"},
    "ElicitationListing": {"table": "from_table"},
    "GroupSpec": {"cost_ratio": "worth_of_a_miss"},
    "HoldoutLook": {"settings": "terms"},
    "LogListing": {"config": "recipe"},
    "OutsideAudit": {"audit_config": "approach"},
    "Policy": {"settings": "terms"},
    "PolicyQuestion": {"provenance": "grounds"},
    "Provenance": {"settings": "terms"},
    "Scoring": {"config": "recipe"},
    "SearchConfig": {"settings": "terms"},
    "Searching": {"search_config": "wishes"},
    "SimulationSummary": {"breaches": "flags", "most_breaches": "most_flags"},
    "Sizing": {"audit_config": "approach"},
    "Training": {"config": "recipe", "settings": "terms"},
    "_GroupsChosen": {"group_spec": "lens"},
}

_CONVERTER = make_converter()
# JSON has no infinity, so it is written as text.
_CONVERTER.register_unstructure_hook(float, lambda number: float(number) if math.isfinite(number) else str(number))
_CONVERTER.register_structure_hook(float, lambda stored, _: float(stored))
_CONVERTER.register_structure_hook(float | None, lambda stored, _: None if stored is None else float(stored))
_CONVERTER.register_unstructure_hook(np.ndarray, np.ndarray.tolist)
_CONVERTER.register_structure_hook(np.ndarray, lambda stored, _: np.array(stored))


def _is_renamed(cls: Any) -> bool:
    return getattr(cls, "__name__", None) in STORED_KEYS


def _overrides(cls: type) -> dict[str, Any]:
    return {field: override(rename=key) for field, key in STORED_KEYS[cls.__name__].items()}


_CONVERTER.register_unstructure_hook_factory(
    _is_renamed, lambda cls: make_dict_unstructure_fn(cls, _CONVERTER, **_overrides(cls))
)
_CONVERTER.register_structure_hook_factory(
    _is_renamed, lambda cls: make_dict_structure_fn(cls, _CONVERTER, **_overrides(cls))
)


def stored_form(value: object) -> Any:
    """Turn a value into what JSON can hold."""
    return _CONVERTER.unstructure(value)


def restored(stored: object, kind: type[T]) -> T:
    """Rebuild a value of that type from its stored form."""
    return _CONVERTER.structure(stored, kind)
