"""What the log says without any rebuild."""

import math
import re

import numpy as np
import pandas as pd

from engine._intervals import UNKNOWN, Estimate, Z, design_effect, wilson
from engine.fairness._rebuild._distances import FEWEST_IN_A_CELL
from engine.policies._outside._inquiry import Inquiry
from engine.tables._groups import as_groups, members_of
from engine.tables._labels import as_labels
from engine.tables._matching import folded

NO_REASON = "(none stated)"
MOST_REASONS = 30


def share(marks: np.ndarray) -> Estimate:
    return wilson(int(marks.sum()), len(marks)) if len(marks) >= FEWEST_IN_A_CELL else UNKNOWN


def error_cases(inquiry: Inquiry, group: str) -> tuple[np.ndarray, np.ndarray]:
    """The group's cases that went well, and those that did not."""
    log, own = inquiry.dossier.log, inquiry.in_log[group]
    known = own[log.is_known[own]]
    return known[log.is_good[known]], known[~log.is_good[known]]


def reasons(inquiry: Inquiry) -> dict[str, np.ndarray]:
    """By reason, the commonest among the refused first: which cases were given it. A cell may list several."""
    dossier = inquiry.dossier
    names: dict[str, str] = {}
    labelled = [as_labels(dossier.log.frame[column].mask(dossier.accepted)) for column in dossier.columns.reasons]
    cells: dict[str, list[tuple[int, int]]] = {}
    counts: dict[str, int] = {}
    for column, labels in enumerate(labelled):
        sizes = np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
        for code, cell in enumerate(labels.categories):
            for part in filter(None, map(str.strip, re.split(r"[;|\n]", cell))):
                name = names.setdefault(folded(part), part)
                cells.setdefault(name, []).append((column, code))
                counts[name] = counts.get(name, 0) + sizes[code]
    found = {
        name: np.any(
            [
                np.isin(labels.codes, [code for at, code in cells[name] if at == column])
                for column, labels in enumerate(labelled)
            ],
            axis=0,
        )
        for name in sorted(counts, key=lambda name: -counts[name])[:MOST_REASONS]
    }
    unexplained = ~dossier.accepted & np.all([labels.codes < 0 for labels in labelled], axis=0)
    return found | ({NO_REASON: unexplained} if unexplained.any() else {})


def within_bands(inquiry: Inquiry, group: str, column: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By band of the column: the group's cases, and the reference's."""
    dossier = inquiry.dossier
    bands = as_groups(dossier.log.frame[column], dossier.units.get(column, ""))
    own, other = (inquiry.in_log[name] for name in (group, inquiry.reference))
    return {
        band: (
            np.intersect1d(places, own, assume_unique=True),
            np.intersect1d(places, other, assume_unique=True),
        )
        for band, places in members_of(pd.Categorical(bands)).items()
    }


def gap_within_bands(inquiry: Inquiry, bands: dict[str, tuple[np.ndarray, np.ndarray]]) -> Estimate:
    """The bands' gaps, averaged with Mantel and Haenszel's weights."""
    if not (shared := [pair for pair in bands.values() if len(pair[0]) and len(pair[1])]):
        return UNKNOWN
    sizes, hits = (
        np.array([[count(inquiry.dossier.accepted[each]) for each in pair] for pair in shared])
        for count in (len, np.sum)
    )
    weights, tempered = sizes.prod(axis=1) / sizes.sum(axis=1), (hits + 1) / (sizes + 2)  # so that 3 of 3 has a spread
    weights = weights / weights.sum()
    value = float(weights @ (hits / sizes @ [1, -1]))
    half = Z * math.sqrt(weights**2 @ (tempered * (1 - tempered) / sizes).sum(axis=1))
    cases = np.concatenate([own for pair in shared for own in pair])
    half *= math.sqrt(design_effect(inquiry.dossier.accepted[cases].astype(float), inquiry.dossier.people[cases]))
    return Estimate(value, value - half, value + half).within(-1, 1)
