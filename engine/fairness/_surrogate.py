"""The surrogate of a black-box model: blending its members by cross-validation, and estimating its fidelity."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from engine.checks import check_choice, checked_seed
from engine.errors import InputError, InputWarning
from engine.fairness._counterfactuals import Counterfactuals, aligned, comparable, tied, too_many_levels
from engine.fairness._groups import given_groups
from engine.fairness._recast import METRIC, RECAST, Evidence, Scores, members
from engine.fairness._threshold_invariance import distances_by_group
from engine.intervals import wilson
from engine.models import Encoder, folds, lots
from engine.outcomes import yes_or_no
from engine.threads import one_thread
from engine.wording import quoted

SurrogateMethod = Literal["blend", "metric", "recast"]
BLEND = "The blend"
METHOD_NAMES: dict[SurrogateMethod, str] = {"blend": BLEND, "metric": METRIC, "recast": RECAST}
FEWEST_OF_A_DECISION = 3
MOST_LEARNED_FROM = 3_000  # cases; the others are only scored
MOST_COUNTERFACTUALS = 6_000
MOST_COLUMNS = 500
_KEPT_OF_EACH = 300  # decision, however rare it is
_ROWS_AT_ONCE = 20_000
_NO_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class SurrogateEnsemble:
    FEWEST_COUNTERFACTUALS = 3
    FEW_CASES = 50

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
        """Score cases by each method, rounded so that equal rows get equal scores in any batch."""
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


def fit_ensemble(
    log: pd.DataFrame,
    accepted: np.ndarray,
    people: np.ndarray,
    counterfactuals: Counterfactuals,
    *,
    only: str | None = None,
    random_state: int = 0,
) -> SurrogateEnsemble:
    """Fit the members, and weigh them by cross-validation.

    `people` numbers the cases, so that one person's share a fold. `only` names a member to fit alone.
    """
    shares = np.maximum(MOST_LEARNED_FROM / len(log), _KEPT_OF_EACH / np.bincount(accepted)[accepted.astype(int)])
    is_learned = lots(people, accepted, (random_state, 0)) <= shares
    _check_decisions(accepted[is_learned], people[is_learned])
    encoder, varies, evidence = _evidence(log, accepted, counterfactuals, is_learned, random_state)
    fits = {name: fit for name, fit in members(evidence, random_state).items() if only in (None, name)}
    strata = 2 * evidence.accepted + np.isin(np.arange(len(evidence.cases)), evidence.origins)
    held_out = np.empty((len(evidence.cases), len(fits)))
    with one_thread():
        for held in folds(people[is_learned], strata, (random_state, 1)):
            rest = evidence.blind_to(held)
            if 0 < rest.accepted.mean() < 1:
                held_out[held] = np.transpose([fit(rest)(evidence.cases[held]) for fit in fits.values()])
            else:  # one person had all the decisions of a kind
                held_out[held] = rest.accepted.mean()
        models = {name: fit(evidence) for name, fit in fits.items()}
    weights, blended = blend_weights(held_out, evidence.accepted)
    by_name = {name: np.empty(len(log)) for name in (*fits, BLEND)}
    found = SurrogateEnsemble(
        encoder, varies, evidence, models, dict(zip(fits, weights.tolist(), strict=True)), accepted, by_name
    )
    others = found.all_scores(log[~is_learned], by_name)
    for (name, scores), learned in zip(by_name.items(), (*held_out.T, blended), strict=True):
        scores[is_learned], scores[~is_learned] = learned, others[name]
    return found


def blend_weights(held_out: np.ndarray, accepted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weigh the members by exp(-summed squared error), and blend each case's scores by weights that leave it out.

    With each case's blended score, by weights that leave it out.
    """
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
    origins = np.append(np.cumsum(is_learned) - 1, Counterfactuals.UNTIED)[given.cases[kept]]
    if len(np.unique(origins) if given.are_tied else origins) < SurrogateEnsemble.FEWEST_COUNTERFACTUALS:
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


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate:
    """Get one from `reconstruct`."""

    _ensemble: SurrogateEnsemble
    _name: str
    _log: pd.DataFrame

    @property
    def fidelity(self) -> float:
        """The share of cases that it is estimated to decide as the real model does, by cross-validation on the log.

        Compare it with the share of the commoner decision, which guessing reaches.
        """
        return self._ensemble.fidelity(self._name)

    def score(self, cases: pd.DataFrame) -> np.ndarray:
        """Score cases from 0 to 1, and at least 0.5 for a case that it accepts.

        It is not the real model's probability.
        """
        rows, notes = aligned(_checked("cases", cases, may_be_empty=True), self._log, "cases")
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=2)
        return self._ensemble.scores(rows, self._name)

    def predict(self, cases: pd.DataFrame) -> np.ndarray:
        """1 for a case that it accepts, and 0 otherwise."""
        return (self.score(cases) >= 0.5).astype(int)

    def tidp(self, cases: pd.DataFrame, *, groups: ArrayLike | pd.DataFrame) -> pd.DataFrame:
        """Measure threshold-invariant demographic parity: the Wasserstein distance between two groups' scores.

        Returns
        -------
        A row for each group against the largest. `by_rank` is the mean gap in acceptance over all thresholds, and `raw`
        the distance on the surrogate's own scale. Shuffled groups stay below `rank_chance` and `raw_chance` 19 times
        in 20. `lead` is positive if the group scores higher. All are NaN where either group has under 5 cases.
        """
        return distances_by_group(self.score(cases), *given_groups(groups, len(cases)), np.ones(len(cases), bool))

    def tieo(self, cases: pd.DataFrame, y_true: ArrayLike, *, groups: ArrayLike | pd.DataFrame) -> pd.DataFrame:
        """Measure threshold-invariant equalised odds: `tidp` among the cases with each true outcome, 0 and 1."""
        outcomes, scores = yes_or_no("y_true", y_true, meaning="a good outcome"), self.score(cases)
        if len(outcomes) != len(cases):
            raise InputError(f"cases has {len(cases):,} rows and y_true {len(outcomes):,}. Give one outcome for each.")
        codes, index = given_groups(groups, len(cases))
        by_outcome = {value: distances_by_group(scores, codes, index, outcomes == value) for value in (0, 1)}
        return pd.concat(by_outcome, names=["outcome"])

    def __repr__(self) -> str:
        return f"Surrogate({self._name}, from {len(self._log):,} decisions, fidelity {self.fidelity:.3f})"


def reconstruct(
    cases: pd.DataFrame,
    decisions: ArrayLike,
    counterfactuals: pd.DataFrame | None = None,
    *,
    method: SurrogateMethod = "blend",
    in_differences: bool = False,
    random_state: int | None = 0,
) -> Surrogate:
    """Rebuild a model from a log of its decisions, after RECAST (Zhao et al., arXiv 2606.27948).

    Parameters
    ----------
    cases : the features, indexed by id. Cases with one id are held out together.
    decisions : 1 or True for a case that was accepted, matched by position.
    counterfactuals : changes that would have got a refused case accepted, indexed by its id. A blank or a missing
        column means unchanged, and a case may have several or none. Any that cannot be used are left out with an
        `InputWarning`.
    in_differences : whether the counterfactuals' numbers are to be added to the case's, and not to replace them.
    method : "blend" weighs up to seven models by cross-validation. "recast" is the published rule, and "metric" is that
        rule after whitening, with a refitted boundary. docs/method-outside-audit.md has the details.
    """
    log, accepted = (
        comparable(_checked("cases", cases), "cases"),
        yes_or_no("decisions", decisions, meaning="an acceptance"),
    )
    if len(accepted) != len(log):
        raise InputError(
            f"cases has {len(log):,} rows and decisions {len(accepted):,}. Give one decision for each case."
        )
    check_choice("method", method, METHOD_NAMES)
    random_state = checked_seed(random_state)
    ids, found = log.index.to_flat_index().to_series(), Counterfactuals.none(log)
    if counterfactuals is not None and len(table := _checked("counterfactuals", counterfactuals, may_be_empty=True)):
        found = tied(
            log,
            accepted,
            ids,
            table,
            table.index.to_flat_index().to_series(),
            "counterfactuals",
            in_differences=in_differences,
        )
    name, people = METHOD_NAMES[method], pd.factorize(ids, use_na_sentinel=False)[0]
    built = fit_ensemble(log, accepted, people, found, only=None if name == BLEND else name, random_state=random_state)
    for note in (*too_many_levels(log, "cases"), *found.notes):
        warnings.warn(note, InputWarning, stacklevel=2)
    return Surrogate(built, name, log)


def _checked(argument: str, frame: object, *, may_be_empty: bool = False) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame) or (frame.empty and not may_be_empty):
        raise InputError(f"{argument} must be a DataFrame with a row for each case and a column for each feature.")
    if (renamed := frame.set_axis([str(name) for name in frame.columns], axis=1)).columns.has_duplicates:
        raise InputError(
            f"{argument} repeats the column {quoted(renamed.columns[renamed.columns.duplicated()][0])}. Rename it."
        )
    return renamed
