"""A model to hide, so that an audit of it can be checked against the truth."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine._wording import quoted
from engine.demos._costs import COST_DEMOS
from engine.errors import InputError
from engine.models._encoding import Encoder
from engine.models._model import Layers, Model
from engine.models._training import encoded
from engine.policies._analysis import Analysis
from engine.policies._audit import risks_from_matrix
from engine.policies._recipe import Role
from engine.tables._table import Table

HiddenKind = Literal["logistic", "network", "tree"]
KINDS: dict[HiddenKind, str] = {"logistic": "Logistic regression", "network": "A network", "tree": "A decision tree"}
_LENDING_TRAINED_ON = 400
_LENDING_DECAY = 3  # with less, the network learns so few rows by heart
_MOST_APPLICANTS = 20_000


@dataclass(frozen=True, eq=False)
class Hidden:
    encoder: Encoder
    score: Callable[[np.ndarray], np.ndarray]  # of encoded rows; a case is accepted from 0.5
    is_smooth: bool
    trained_on: pd.DataFrame
    applicants: Table  # whom it decides on
    is_good: np.ndarray  # each applicant's true outcome

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.encoder.features]


def trained(
    kind: HiddenKind,
    frame: pd.DataFrame,
    is_good: np.ndarray,
    applicants: Table,
    turn_out_good: np.ndarray,
    *,
    decay: float = 0.1,
) -> Hidden:
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    encoder, matrix = encoded(frame)
    model = {
        "logistic": LogisticRegression(max_iter=1000),
        "network": MLPClassifier((20, 10), max_iter=max(200_000 // len(frame), 20), alpha=decay, random_state=0),
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=20, random_state=0),
    }[kind]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(matrix, is_good)
    return Hidden(
        encoder, lambda rows: model.predict_proba(rows)[:, 1], kind != "tree", frame, applicants, turn_out_good
    )


@cache
def lender(kind: HiddenKind) -> Hidden:
    """Trained on some of the lending table, sex and age included, with good and bad loans equally common."""
    table = COST_DEMOS["lending"].table()
    order = np.random.default_rng(0).permutation(len(table.frame))
    is_good, table = (table.frame["Credit"] == "good").to_numpy(), table.without(["Credit"])
    own, rest = order[:_LENDING_TRAINED_ON], np.sort(order[_LENDING_TRAINED_ON:])
    own = np.concatenate([own[is_good[own]], np.resize(own[~is_good[own]], is_good[own].sum())])
    applicants = Table(table.frame.iloc[rest], table.kinds, table.units)
    return trained(kind, table.frame.iloc[own], is_good[own], applicants, is_good[rest], decay=_LENDING_DECAY)


def from_the_study(analysis: Analysis, score_name: str | None, threshold: float) -> Hidden:
    """A flag is a refusal. The test rows take no part."""
    scorer, table = analysis.sample(score_name).scorer, analysis.table
    model = scorer.source
    if not isinstance(model, Model) or not 0 < threshold < 1:
        raise InputError(
            f"Only a trained model that flags some cases and not others can be hidden, and "
            f"{quoted(scorer.name)} is not one. On the Costs page, choose a trained model or another threshold."
        )
    rows, risks = analysis.rows.at(analysis.roles != Role.TEST), risks_from_matrix(scorer)
    rows = rows.at(np.random.default_rng(0).permutation(len(rows)) < _MOST_APPLICANTS)
    applicants = table.without([analysis.recipe.outcome.column])
    applicants = Table(applicants.frame.iloc[rows.positions], applicants.kinds, applicants.units)

    def score(matrix: np.ndarray) -> np.ndarray:
        return expit(logit(threshold) - logit(risks(matrix).clip(1e-12, 1 - 1e-12)) - 1e-12)

    is_smooth = isinstance(model.predictor, Layers) and analysis.recipe.calibration != "isotonic"
    return Hidden(model.encoder, score, is_smooth, applicants.frame[model.columns], applicants, ~rows.events)
