"""Dividing an analysis's rows for a search, and checking that they are enough."""

import numpy as np
import pandas as pd

from engine._wording import named
from engine.errors import InputError
from engine.fairness._comparisons import FEW, count_people
from engine.fairness._probe import Design, Probe
from engine.models._splitting import lots
from engine.models._training import encoded
from engine.policies._analysis import Analysis
from engine.policies._audit import drawn_cases
from engine.policies._fitting import FEWEST_TO_TRAIN
from engine.policies._recipe import Role, check_features
from engine.policies._rows import Rows
from engine.policies._search._bench import Bench, Exam, Part
from engine.policies._search._results import ODDS, Wishes
from engine.policies._terms import prices_in
from engine.tables._groups import members_of

MOST_ROWS = 20_000  # for each use; more would slow every candidate and change little
_VALIDATION_SHARE = 0.3
_AUDITED_ROWS = 200


def prepare(analysis: Analysis, wishes: Wishes) -> tuple[Bench, np.ndarray, list[str]]:
    """With each row's role, and the groups that are too small to compare. The analysis's test rows stay its own."""
    frame, rows, seed = analysis.table.frame, analysis.rows, wishes.random_state
    check_features(wishes.features)
    labels = wishes.grouping.of(frame, analysis.table.units)
    roles = _roles(analysis, labels.codes[rows.positions], seed)
    train, validation, test = (_at_most(rows.at(roles == role), seed) for role in (Role.TRAIN, Role.CHOOSE, Role.TEST))
    sizes = [_people_by_group(each, labels) for each in (validation, train)]
    compared = [name for name in labels.categories if sizes[0][name] >= FEW and sizes[1][name]]
    too_small = [name for name in labels.categories if name not in compared]
    if len(compared) < 2:
        cause = f"There are fewer in {named(too_small)}" if too_small else "There is only one group"
        raise InputError(
            f"A search needs two groups with at least {FEW} cases each among the rows that it is judged "
            f"on, about a fifth of the table. {cause}. Choose broader groups, or bring more rows."
        )
    codes, features = labels.set_categories(compared).codes.astype(int), frame[list(wishes.features)]
    encoder = encoded(features.iloc[train.positions])[0]

    def part(own: Rows) -> Part:
        firsts, case_of_row = own.cases()
        at, terms = own.positions[firsts], wishes.terms
        matrix = np.ascontiguousarray(encoder.encode(features.iloc[own.positions]))
        return Part(
            matrix,
            case_of_row,
            at,
            own.events[firsts],
            codes[at],
            prices_in(frame.iloc[at], terms.costs, terms.cost_columns),
            own.units[firsts] if count_people(own.units) < len(firsts) else None,
        )

    exams = [_exam(part(own), features, train, compared, wishes) if len(own) else None for own in (validation, test)]
    assert exams[0]
    bench = Bench(wishes, compared, encoder, part(train), exams[0], exams[1])
    _check_outcomes(bench)
    _ = bench.cuts  # once, before the bench is copied to other processes
    return bench, roles, too_small


def _people_by_group(rows: Rows, labels: pd.Categorical) -> pd.Series:
    firsts = rows.cases()[0]
    return pd.Series(rows.units[firsts]).groupby(labels[rows.positions[firsts]], observed=False).nunique()


def _roles(analysis: Analysis, groups: np.ndarray, seed: int) -> np.ndarray:
    roles, rows = analysis.roles, analysis.rows
    if (roles == Role.TRAIN).any():
        return np.where(roles == Role.CALIBRATE, Role.CHOOSE, roles).astype(np.int8)
    free, roles = roles != Role.TEST, roles.copy()
    strata = 2 * (groups[free].astype(int) + 1) + rows.events[free]
    roles[free] = np.where(
        lots(rows.units[free], strata, (seed, Role.CHOOSE)) < _VALIDATION_SHARE, Role.CHOOSE, Role.TRAIN
    )
    return roles


def _at_most(rows: Rows, seed: int) -> Rows:
    if len(rows) <= MOST_ROWS:
        return rows
    return rows.at(lots(rows.units, rows.events, (seed,)) < MOST_ROWS / len(rows))


def _exam(part: Part, features: pd.DataFrame, train: Rows, groups: list[str], wishes: Wishes) -> Exam:
    audited = part.groups
    if part.ids is not None:  # GESD's test takes its cases as independent
        audited = np.where(pd.DataFrame({"id": part.ids, "group": audited}).duplicated(), -1, audited)
    members = members_of(pd.Categorical.from_codes(audited, groups))
    if len(members) < len(groups) or min(map(len, members.values())) < 2:
        return Exam(part, None, np.empty(0))
    drawn, codes = drawn_cases(members, max(_AUDITED_ROWS // len(groups), 10), wishes.random_state)
    design = Design(copies=5, neighbours=2_000, background=8, random_state=wishes.random_state)
    cases, reference = features.iloc[part.positions[drawn]], features.iloc[train.positions]
    return Exam(part, Probe.of(cases, reference, design, protected=wishes.grouping.columns), codes)


def _check_outcomes(bench: Bench) -> None:
    judged = bench.validation.part
    if min(np.bincount(part.events, minlength=2).min() for part in (bench.train, judged)) < FEWEST_TO_TRAIN:
        raise InputError(
            f"A search needs at least {FEWEST_TO_TRAIN} cases with the event and {FEWEST_TO_TRAIN} without, both to "
            "train on and to judge by. Bring more rows."
        )
    one_sided = [name for code, name in enumerate(bench.groups) if len(set(judged.events[judged.groups == code])) < 2]
    if one_sided and ODDS in bench.wishes.objectives:
        raise InputError(
            f"Equalised odds cannot be an objective, because all cases of {named(one_sided)} have the same outcome. "
            "Drop that objective, or leave the group out."
        )
