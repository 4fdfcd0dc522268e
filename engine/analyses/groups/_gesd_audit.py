"""A GESD audit of one model: which rows it takes, and what it keeps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from engine.analyses.thresholds import Analysis, Progress, Role, Scorer
from engine.errors import InputError
from engine.fairness import (
    COMBINED,
    Coding,
    Disparity,
    Explainers,
    Form,
    Grouping,
    PerturbationDesign,
    Perturbations,
    Predictor,
    Stability,
    disparity,
    explanations,
    group_means,
    mean_or_gap,
    stability,
    strongest_disparity,
)
from engine.intervals import Estimate, ShownAsTable, with_ends
from engine.models import Encoder, Model
from engine.outcomes import numbered_ids
from engine.tables import BLANK, Table, matched, members_of, shown
from engine.wording import named, quoted

MOST_ROWS = 3_000
_BACKGROUND_FOR_ONE = 100


@dataclass(frozen=True)
class GesdConfig:
    grouping: Grouping
    form: Form = "adapted"
    explainers: Explainers = "batched"
    rows_per_group: int = 150
    random_state: int = 0


@dataclass(frozen=True, eq=False)
class AuditedModel:
    table: Table
    features: list[str]
    cases: np.ndarray  # positions in the table, which may be audited
    reference: np.ndarray
    predictor: Callable[[Coding], Predictor]
    categorical: tuple[str, ...] = ()  # numbers that the model reads as categories

    @classmethod
    def of_analysis(cls, analysis: Analysis, score: str | None) -> "AuditedModel":
        """Audit an analysis's model on its rows for choosing, with one row for each id, as the test needs."""
        scorer, rows = analysis.sample(score).scorer, analysis.rows
        model = scorer.source
        if not isinstance(model, Model):
            raise InputError(f"{quoted(scorer.name)} is a column of scores, so there is no model to explain.")
        choosing = rows.at(analysis.roles == Role.CHOOSE)
        return cls(
            analysis.table,
            model.columns,
            choosing.positions[np.unique(choosing.units, return_index=True)[1]],
            rows.positions[analysis.roles != Role.TEST],
            lambda coding: encoded_predictor(model.encoder, risks_from_matrix(scorer), coding),
        )

    @classmethod
    def of_function(
        cls,
        table: Table,
        features: list[str],
        predict: Callable[[pd.DataFrame], object],
        categorical: Iterable[str] = (),
        id_column: str | None = None,
    ) -> "AuditedModel":
        """Audit any prediction function. Only one row of an id is audited."""
        everyone, names = np.arange(len(table.frame)), list(matched(features, table.frame).values())
        categorical = tuple(matched(categorical, table.frame).values())
        cases = np.unique(numbered_ids(table.frame[id_column]), return_index=True)[1] if id_column else everyone
        return cls(table, names, np.sort(cases), everyone, partial(Predictor.of_function, predict), categorical)

    def explain_case(self, settings: GesdConfig, position: int) -> "CaseExplanation":
        """Explain one case by the shap and lime packages, with a larger background than an audit can afford."""
        design = replace(
            PerturbationDesign.of(settings.form, random_state=settings.random_state), background=_BACKGROUND_FOR_ONE
        )
        perturbations = _perturbations(self, np.array([position]), settings, design)
        predictor, units = self.predictor(perturbations.coding), self.table.units
        cells = [
            [BLANK if pd.isna(cell) else shown(cell, units.get(name, "")) for name, cell in row.items()]
            for row in perturbations.coding.decoded(perturbations.queries[0]).to_dict("records")
        ]
        return CaseExplanation(
            cells, predictor(perturbations.queries[0]), explanations(perturbations, predictor, "libraries")[:, 0]
        )

    def audit(self, settings: GesdConfig, progress: Progress = lambda _: None) -> "GesdAudit":
        members = members_of(settings.grouping.of(self.table.frame, self.table.units)[self.cases])
        large = {name: self.cases[own] for name, own in members.items() if len(own) >= Stability.FEWEST_FOR_INTERVAL}
        too_small = [name for name in members if name not in large]
        if len(large) < 2:
            raise InputError(
                f"An audit needs two groups of at least {Stability.FEWEST_FOR_INTERVAL} cases. "
                + (f"There are fewer in {named(too_small)}. " if too_small else "There is only one group. ")
                + "Choose broader groups, or bring more rows."
            )
        each = max(min(settings.rows_per_group, MOST_ROWS // len(large)), Stability.FEWEST_FOR_INTERVAL)
        positions, codes = drawn_cases(large, each, settings.random_state)
        perturbations = _perturbations(
            self, positions, settings, PerturbationDesign.of(settings.form, random_state=settings.random_state)
        )
        values = explanations(perturbations, self.predictor(perturbations.coding), settings.explainers, progress)
        found = stability(values, normalised=settings.form == "adapted")
        disparities = {
            name: disparity(own, codes, perturbations.blanks, settings.random_state)
            for name, own in found.by_explainer.items()
        }
        audit = GesdAudit(
            self.features, list(large), too_small, positions, codes, perturbations.blanks, found, disparities
        )
        if settings.form == "published":
            return audit
        strongest = strongest_disparity(found.by_explainer, codes, perturbations.blanks, settings.random_state)
        return replace(
            audit, stability=stability(values, normalised=True, losses_of=strongest.explainer), strongest=strongest
        )


def encoded_predictor(encoder: Encoder, predict: Callable[[np.ndarray], np.ndarray], coding: Coding) -> Predictor:
    owners = np.repeat(np.arange(len(encoder.features)), [feature.width for feature in encoder.features])
    return Predictor(lambda coded: encoder.encode(coding.decoded(coded)), owners, predict)


def risks_from_matrix(scorer: Scorer) -> Callable[[np.ndarray], np.ndarray]:
    model = scorer.source
    assert isinstance(model, Model)

    def risks(matrix: np.ndarray) -> np.ndarray:
        margins = model.margins_of(matrix)
        return scorer.scores(margins, scorer.risks(margins))

    return risks


@dataclass(frozen=True, eq=False, repr=False)
class GesdAudit(ShownAsTable):
    features: list[str]
    groups: list[str]
    too_small: list[str]  # groups that were left out
    positions: np.ndarray  # of the audited rows in the table
    codes: np.ndarray  # each row's place in `groups`
    blanks: np.ndarray  # each row's number of them
    stability: Stability
    disparities: dict[str, Disparity]  # by explainer
    strongest: Disparity | None = None  # None where only their average is tested, as published

    @property
    def verdict(self) -> Disparity:
        """The disparity that the audit goes by. Its explainer is the default for every figure."""
        return self.strongest or self.disparities[COMBINED]

    def values(self, group: str, explainer: str | None = None) -> np.ndarray:
        return self.stability.by_explainer[explainer or self.verdict.explainer][self.codes == self.groups.index(group)]

    def gap(self, group: str, reference: str, *, comparisons: int = 1) -> Estimate:
        """Its interval also allows for the choice among the explainers."""
        choices = len(self.disparities) if self.strongest else 1
        return mean_or_gap(self.values(group), self.values(reference), comparisons=comparisons * choices)

    def parts_of_gap(self, group: str, reference: str) -> dict[str, Estimate]:
        """Split a gap in stability into one part for each feature. They add up to the gap."""
        own, other = (-self.stability.losses[self.codes == self.groups.index(name)] for name in (group, reference))
        return {name: mean_or_gap(own[:, at], other[:, at]) for at, name in enumerate(self.features)}

    @property
    def blank_shares(self) -> np.ndarray:
        return group_means(self.blanks, self.codes) / len(self.features)

    @property
    def p_value(self) -> float:
        """The chance of so wide a gap in stability among shuffled groups."""
        return self.verdict.p_value

    @property
    def table(self) -> pd.DataFrame:
        """A row for each group: its `cases`, and its mean `stability` with `_low` and `_high`."""
        rows = [
            {"cases": len(self.values(group))} | with_ends("stability", mean_or_gap(self.values(group)))
            for group in self.groups
        ]
        return pd.DataFrame(rows, pd.Index(self.groups, name="group"))

    @property
    def _title(self) -> str:
        return f"GesdAudit, p = {self.p_value:.3g}"


def drawn_cases(members: dict[str, np.ndarray], each: int, random_state: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw equally many cases from each group, which gives the test most power, and give them with their groups."""
    rng = np.random.default_rng(random_state)
    drawn = [np.sort(rng.permutation(own)[:each]) for own in members.values()]
    return np.concatenate(drawn), np.repeat(np.arange(len(drawn)), [len(own) for own in drawn])


def _perturbations(
    audited_model: AuditedModel, positions: np.ndarray, settings: GesdConfig, design: PerturbationDesign
) -> Perturbations:
    frame = audited_model.table.frame[audited_model.features]
    protected = settings.grouping.columns if settings.form == "adapted" else ()
    return Perturbations.of(
        frame.iloc[positions],
        frame.iloc[audited_model.reference],
        design,
        protected=protected,
        categorical=audited_model.categorical,
    )


@dataclass(frozen=True, eq=False)
class CaseExplanation:
    """The first of each is the case itself, and the others are its copies."""

    cells: list[list[str]]  # by copy and feature
    risks: np.ndarray
    values: np.ndarray  # by explainer, copy and feature
