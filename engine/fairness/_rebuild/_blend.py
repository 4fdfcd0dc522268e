"""Fitting the members, weighing them by cross-validation, and estimating how faithful the result is."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from engine._intervals import wilson
from engine.errors import InputError
from engine.fairness._rebuild._counterfactuals import UNTIED, Counterfactuals
from engine.fairness._rebuild._evidence import Evidence
from engine.fairness._rebuild._members import METRIC, RECAST, Scores, members
from engine.models._encoding import Encoder
from engine.models._splitting import folds, lots

Method = Literal["blend", "metric", "recast"]
BLEND = "The blend"
METHOD_NAMES: dict[Method, str] = {"blend": BLEND, "metric": METRIC, "recast": RECAST}
FEWEST_OF_A_DECISION = 3
FEWEST_COUNTERFACTUALS = 3
FEW_CASES = 50
MOST_LEARNED_FROM = 3_000  # cases; the others are only scored
MOST_COUNTERFACTUALS = 6_000
MOST_COLUMNS = 500
_KEPT_OF_EACH = 300  # decision, however rare it is
_ROWS_AT_ONCE = 20_000
_NO_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Rebuild:
    encoder: Encoder
    varies: np.ndarray  # which of the encoder's columns are used
    evidence: Evidence
    models: dict[str, Scores]
    weights: dict[str, float]
    accepted: np.ndarray  # of every case in the log
    held_out: dict[str, np.ndarray]  # each case's score, from a fit that saw neither it nor its counterfactuals

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        return self.encoder.encode(frame)[:, self.varies]

    def scores(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        return self.all_scores(frame, [name])[name]

    def all_scores(self, frame: pd.DataFrame, names: Collection[str]) -> dict[str, np.ndarray]:
        """Rounded, so that equal rows get equal scores whichever batch they are in."""
        shares = {name: weight for name, weight in self.weights.items() if weight > _NO_WEIGHT and BLEND in names}
        found = {name: np.empty(len(frame)) for name in self.models if name in shares or name in names}
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            rows = self.encode(frame.iloc[start : start + _ROWS_AT_ONCE])
            for name, scores in found.items():
                scores[start : start + len(rows)] = self.models[name](rows)
        if shares:
            found[BLEND] = np.average([found[name] for name in shares], axis=0, weights=list(shares.values()))
        return {name: found[name].round(12) for name in names}

    def fidelity(self, name: str) -> float:
        """The share of the log's decisions that it predicts when they are held out.

        It has no interval. Noise in the log and a population unlike it move the true figure by more than sampling does.
        """
        return float(((self.held_out[name] >= 0.5) == self.accepted).mean())

    @property
    def majority(self) -> float:
        """The fidelity of always guessing the commoner decision."""
        return float(max(self.accepted.mean(), 1 - self.accepted.mean()))

    def is_informative(self, name: str) -> bool:
        return wilson(self.fidelity(name) * len(self.accepted), len(self.accepted)).low > self.majority


def rebuild(
    log: pd.DataFrame,
    accepted: np.ndarray,
    people: np.ndarray,
    counterfactuals: Counterfactuals,
    *,
    only: str | None = None,
    random_state: int = 0,
) -> Rebuild:
    """`people` numbers the cases, so that one person's share a fold. `only` names a member to fit alone."""
    shares = np.maximum(MOST_LEARNED_FROM / len(log), _KEPT_OF_EACH / np.bincount(accepted)[accepted.astype(int)])
    is_learned = lots(people, accepted, (random_state, 0)) <= shares
    _check_decisions(accepted[is_learned], people[is_learned])
    encoder, varies, evidence = _evidence(log, accepted, counterfactuals, is_learned, random_state)
    fits = {name: fit for name, fit in members(evidence, random_state).items() if only in (None, name)}
    strata = 2 * evidence.accepted + np.isin(np.arange(len(evidence.cases)), evidence.origins)
    held_out = np.empty((len(evidence.cases), len(fits)))
    with threadpool_limits(1):
        for held in folds(people[is_learned], strata, (random_state, 1)):
            rest = evidence.blind_to(held)
            if 0 < rest.accepted.mean() < 1:
                held_out[held] = np.transpose([fit(rest)(evidence.cases[held]) for fit in fits.values()])
            else:  # one person had all the decisions of a kind
                held_out[held] = rest.accepted.mean()
        models = {name: fit(evidence) for name, fit in fits.items()}
    weights, blended = blend_weights(held_out, evidence.accepted)
    by_name = {name: np.empty(len(log)) for name in (*fits, BLEND)}
    found = Rebuild(
        encoder, varies, evidence, models, dict(zip(fits, weights.tolist(), strict=True)), accepted, by_name
    )
    others = found.all_scores(log[~is_learned], by_name)
    for (name, scores), learned in zip(by_name.items(), (*held_out.T, blended), strict=True):
        scores[is_learned], scores[~is_learned] = learned, others[name]
    return found


def blend_weights(held_out: np.ndarray, accepted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In proportion to exp(-summed squared error). With each case's blended score, by weights that leave it out."""
    errors = (held_out - accepted[:, None]) ** 2
    return softmax(-errors.sum(axis=0)), (softmax(errors - errors.sum(axis=0), axis=1) * held_out).sum(axis=1)


def _check_decisions(accepted: np.ndarray, people: np.ndarray) -> None:
    counts = [len(np.unique(people[accepted == decision])) for decision in (True, False)]
    if min(counts) < FEWEST_OF_A_DECISION:
        raise InputError(
            f"A rebuild needs at least {FEWEST_OF_A_DECISION} accepted and {FEWEST_OF_A_DECISION} refused cases, and "
            f"there are {counts[0]:,} and {counts[1]:,}. Ask for more of the rarer kind."
        )


def _evidence(
    log: pd.DataFrame, accepted: np.ndarray, given: Counterfactuals, is_learned: np.ndarray, seed: int
) -> tuple[Encoder, np.ndarray, Evidence]:
    kept = np.flatnonzero(np.append(is_learned, True)[given.cases])
    kept = np.sort(np.random.default_rng(seed).permutation(kept)[:MOST_COUNTERFACTUALS])
    origins = np.append(np.cumsum(is_learned) - 1, UNTIED)[given.cases[kept]]
    if len(np.unique(origins) if given.are_tied else origins) < FEWEST_COUNTERFACTUALS:
        kept, origins = kept[:0], origins[:0]
    both = pd.concat([log[is_learned], given.rows.iloc[kept]])
    encoder = Encoder.learn(both, fewest_of_a_level=1)
    if encoder.width > MOST_COLUMNS:
        raise InputError(
            f"The features make {encoder.width:,} columns, counting one for each level of a category, and the limit is "
            f"{MOST_COLUMNS}. Use fewer."
        )
    matrix = encoder.encode(both)
    if not (varies := np.ptp(matrix, axis=0) > 0).any():
        raise InputError("Every feature is the same for all cases, so there is nothing to learn from. Add features.")
    cases, counterfactuals = np.split(np.ascontiguousarray(matrix[:, varies]), [is_learned.sum()])
    return encoder, varies, Evidence(cases, accepted[is_learned], counterfactuals, origins)
