"""An audit that checks itself: simulate the files of a hidden model, audit them, and compare with the truth."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.analyses.guesses import likely_fixed
from engine.analyses.outside import (
    AuditConfig,
    AuditData,
    AuditFile,
    BlackBoxAudit,
    LogColumns,
    ScoredSurrogate,
    compile_audit_data,
    features_for,
)
from engine.analyses.thresholds import Analysis, CostSettings, Outcome, choose_operating_point
from engine.errors import InputError
from engine.fairness import Coding, ScoreDistance, ranks, tidp_distance
from engine.intervals import Estimate
from engine.simulators._hidden_model import Adviser, HiddenKind, HiddenModel, Style, from_the_study, lender
from engine.tables import Kind, Table
from engine.wording import unused_name

SIZES = (25, 50, 100, 200, 400)
_REPEATS = 8


@dataclass(frozen=True)
class Conditions:
    style: Style = "sparse"
    size: int = 100
    noise: float = 0  # the share of decisions that are logged wrongly; the advice is blurred too
    shift: float = 0  # how far the population leans towards the weaker applicants
    random_state: int = 0


@dataclass(frozen=True)
class Rehearsal:
    """A model of the study at one threshold, or else a lender of some `kind`."""

    conditions: Conditions = field(default_factory=Conditions)
    kind: HiddenKind = "logistic"
    analysis: str | None = None
    score: str | None = None
    threshold: float = 0.5

    @classmethod
    def of_analysis(cls, analysis_id: str, analysis: Analysis, settings: CostSettings) -> "Rehearsal":
        """The score on the sliders, at their threshold."""
        sample = analysis.sample(settings.score)
        plain = replace(settings, reviewer=None, cost_columns={})  # one threshold must make all the decisions
        found = cls(
            analysis=analysis_id,
            score=sample.scorer.name,
            threshold=choose_operating_point(sample, plain).rule.threshold,
        )
        found.hidden(lambda _: analysis)  # refuses what cannot be hidden
        return found

    def hidden(self, open_analysis: Callable[[str], Analysis]) -> HiddenModel:
        if self.analysis is None:
            return lender(self.kind)
        return from_the_study(open_analysis(self.analysis), self.score, self.threshold)


@dataclass(frozen=True, eq=False)
class Simulation:
    columns: LogColumns
    files: tuple[AuditFile, AuditFile | None, AuditFile]
    true_scores: np.ndarray  # of the population

    def audit_data(self) -> AuditData:
        return compile_audit_data(self.columns, *self.files)

    def truth(self, audit: BlackBoxAudit, group: str) -> "Truth":
        scores = self.true_scores
        fidelity = float(((audit.scores >= 0.5) == (scores >= 0.5)).mean())
        own, other = (audit.scored.get(name) for name in (group, audit.reference))
        if own is None or other is None:
            return Truth(fidelity, np.nan, None)
        gap = float((scores[own] >= 0.5).mean() - (scores[other] >= 0.5).mean())
        return Truth(fidelity, gap, tidp_distance(scores, ranks(scores), own, other))


def simulate(hidden: HiddenModel, conditions: Conditions) -> Simulation:
    rng, table = np.random.default_rng(conditions.random_state), hidden.applicants
    frame, features = table.frame, hidden.features
    if conditions.size > len(frame):
        raise InputError(f"This table has only {len(frame):,} cases to draw a log from. Choose a smaller log.")
    scores = hidden.score(hidden.encoder.encode(frame))
    logged = rng.permutation(len(frame))[: conditions.size]
    accepted = (scores[logged] >= 0.5) != (rng.random(len(logged)) < conditions.noise)
    refused = np.flatnonzero(~accepted & (scores[logged] < 0.5))
    advice = (
        _advice(hidden, frame[features].iloc[logged[refused]], conditions, rng).set_axis(refused + 1).dropna(how="all")
    )
    leaning = np.exp(-3 * conditions.shift * ranks(scores))
    drawn = rng.choice(len(frame), len(frame), p=leaning / leaning.sum()) if conditions.shift else np.arange(len(frame))

    case, decision, outcome, reason = (
        unused_name(name, list(frame)) for name in ("Case", "Decision", "Outcome", "Reason")
    )
    everyone = frame.assign(**{outcome: np.where(hidden.is_good, "good", "bad")})
    log = everyone.iloc[logged].assign(
        **{case: np.arange(1, len(logged) + 1), decision: np.where(accepted, "accepted", "refused")}
    )
    stated = {number: "; ".join(cells.dropna().index) for number, cells in advice.iterrows()}
    log[reason] = log[case].map(stated).astype("str")
    kinds: dict[str, Kind] = {
        **table.kinds,
        case: "number",
        decision: "category",
        outcome: "category",
        reason: "text",
    }

    def file(name: str, own: pd.DataFrame) -> AuditFile:
        numbered = own.set_axis(pd.RangeIndex(2, len(own) + 2, name="Row"))
        return AuditFile(name, Table(numbered, {column: kinds[column] for column in own}, table.units))

    columns = LogColumns(
        Outcome(decision, ("accepted",), ("refused",)),
        tuple(features),
        case,
        Outcome(outcome, ("good",), ("bad",)),
        (reason,),
        advice_id=case,
    )
    advice_file = file("Simulated advice", advice.reset_index(names=case)) if len(advice) else None
    return Simulation(
        columns, (file("Simulated log", log), advice_file, file("Population", everyone.iloc[drawn])), scores[drawn]
    )


def _advice(
    hidden: HiddenModel, refused: pd.DataFrame, conditions: Conditions, rng: np.random.Generator
) -> pd.DataFrame:
    """Simulate the advice, keeping only the changed cells."""
    coding = Coding.learn(hidden.applicants.frame[hidden.features], hidden.trained_on, ())
    adviser = Adviser(
        lambda rows: hidden.score(hidden.encoder.encode(coding.decoded(rows))),
        coding.coded(hidden.trained_on),
        coding.is_categorical,
        ~coding.names.isin(likely_fixed(hidden.features)),
        hidden.is_smooth,
        rng,
    )
    before = coding.coded(refused)
    after = adviser.advise(conditions.style, before)
    blur = 2 * conditions.noise * adviser.spreads * rng.standard_normal(before.shape) * ~coding.is_categorical
    return coding.decoded(np.where(after == before, np.nan, after + blur))


@dataclass(frozen=True)
class Truth:
    fidelity: float
    gap: float
    parity: ScoreDistance | None


@dataclass(frozen=True)
class SizeTried:
    """Means over several simulated logs."""

    size: int
    logs: int  # that could be audited
    fidelity: Estimate  # the true one, with its lowest and highest
    margin: float  # half the width of the gap's interval
    error: float  # of the gap
    informative: int


def try_sizes(
    hidden: HiddenModel,
    conditions: Conditions,
    audit_config: AuditConfig,
    group: str,
    progress: Callable[[float], object],
) -> list[SizeTried]:
    """How much a larger log would buy. `audit_config` must name its reference."""
    sizes, found = [size for size in SIZES if size <= len(hidden.applicants.frame)], []
    for done, size in enumerate(sizes):
        runs = []
        for repeat in range(_REPEATS):
            progress((done + repeat / _REPEATS) / len(sizes))
            simulation = simulate(hidden, replace(conditions, size=size, random_state=repeat))
            try:
                audit_data = simulation.audit_data()
                audit = BlackBoxAudit.of(
                    audit_data, audit_config, ScoredSurrogate.of(audit_data, features_for(audit_data, audit_config))
                )
            except InputError:
                continue  # a small log can lack a group or a kind of decision
            if (
                group in audit.in_log
                and audit.reference == audit_config.reference
                and (gap := audit.gap(group)).is_known
            ):
                real = simulation.truth(audit, group)
                runs.append((real.fidelity, (gap.high - gap.low) / 2, abs(gap.value - real.gap), audit.is_informative))
        if runs:
            fidelities, margins, errors, informative = np.transpose(runs)
            fidelity = Estimate(fidelities.mean(), fidelities.min(), fidelities.max())
            found.append(SizeTried(size, len(runs), fidelity, margins.mean(), errors.mean(), int(informative.sum())))
    return found
