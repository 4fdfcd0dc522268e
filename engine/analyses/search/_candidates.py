"""Training the candidates from their genes, and the baselines: reweighing, reductions and adversarial learning."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logit

from engine.analyses.search._evaluation import Evaluator
from engine.analyses.search._pareto import Candidate, Objective
from engine.analyses.thresholds import Scorer, evened
from engine.costs import DecisionRule
from engine.fairness import GAP_RATES
from engine.models import Layers, adversary, descend, fair_weights, log_loss, parity_penalty, published_network
from engine.threads import one_thread

GENE_COUNTS = {"adapted": 6, "published": 3}
PLAIN, IN_USE, BY_GROUP = "Logistic regression", "The rule in use", "Separate thresholds"
EVEN = 0.01  # the gap that separate thresholds aim at
_ADVERSARY_WEIGHT = 2
_CONSTRAINTS: dict[str, str] = {
    Objective.PARITY: "DemographicParity",
    Objective.SENSITIVITY: "TruePositiveRateParity",
    Objective.FALSE_POSITIVES: "FalsePositiveRateParity",
    Objective.ODDS: "EqualizedOdds",
}


def _between(share: float, low: float, high: float) -> float:
    return float(low + share * (high - low))


def _adapted(evaluator: Evaluator, genes: np.ndarray) -> tuple[str, Layers, float, str]:
    train, cut = evaluator.train, _between(genes[0], *evaluator.cuts)
    rate, steps = 10 ** _between(genes[1], -2, -1), round(_between(genes[2], 40, 200))
    penalty, exponent = 10 ** _between(genes[3], -3, -1), 4 * genes[4] ** 2
    strength = 10 * np.expm1(3 * genes[5]) / np.expm1(3)  # most of the change comes below 3
    _, events, groups = train.rows
    fit = log_loss(events, fair_weights(events, groups, exponent))
    gaps = [
        train.on_rows(parity_penalty(train.counting_for(rate), cut)) for rate in GAP_RATES[evaluator.search_config.gap]
    ]
    layers = descend(
        train.matrix,
        lambda margins: fit(margins) + strength * sum(gap(margins) for gap in gaps),
        rate=rate,
        steps=steps,
        penalty=penalty,
        seed=evaluator.search_config.random_state,
    )
    about = (
        f"A network of 16 units, with a penalty on the gap of {strength:.2g}, a reweighing exponent of "
        f"{exponent:.2g}, an "
        f"L2 penalty of {penalty:.2g}, and {steps} steps from a rate of {rate:.2g}."
    )
    margins = train.by_case(layers.margins(train.matrix))
    name = f"Network with a {'light' if strength < 0.5 else 'moderate' if strength < 2.5 else 'heavy'} gap penalty"
    return name, layers, float(margins.mean() + cut * margins.std()), about


def _published(evaluator: Evaluator, genes: np.ndarray) -> tuple[str, Layers, float, str]:
    train, rate, epochs = evaluator.train, 10 ** _between(genes[1], -5, -1), round(_between(genes[2], 5, 50))
    layers = published_network(*train.rows[:2], rate=rate, epochs=epochs, seed=evaluator.search_config.random_state)
    about = f"A network of 64 and 32 units, trained for {epochs} epochs at a rate of {rate:.2g}."
    return f"Network of {epochs} epochs", layers, float(logit(np.clip(genes[0], 1e-3, 1 - 1e-3))), about


def _as_candidate(evaluator: Evaluator, name: str, scorer: Scorer, rule: DecisionRule, about: str) -> Candidate:
    figures, p_value = evaluator.measure(scorer, rule, evaluator.validation)
    broken = [f"breaks {limit}" for limit in evaluator.broken_limits(scorer, rule)]
    return Candidate(name, figures, p_value, about, scorer, rule.threshold, broken, by_group=rule.by_group)


def measured(evaluator: Evaluator, name: str, layers: Layers, cut: float | None, about: str) -> Candidate:
    """Calibrate and measure a trained model. `cut` is in its own log odds; with none, it flags where that pays."""
    scorer, margin = evaluator.scorer(name, layers), np.array([cut or 0])
    wish = None if cut is None else float(scorer.scores(margin, scorer.risks(margin))[0])
    return _as_candidate(evaluator, name, scorer, DecisionRule(evaluator.threshold(scorer, wish)), about)


def evaluate(evaluator: Evaluator, genes: np.ndarray) -> Candidate:
    with one_thread():  # so that the figures are the same wherever it runs
        train = _adapted if evaluator.search_config.genes == "adapted" else _published
        found = measured(evaluator, *train(evaluator, genes))
    return replace(found, name=f"{found.name}, flagging {found.figures[Objective.FLAGGED].value:.1%}")


def tested(evaluator: Evaluator, candidate: Candidate) -> Candidate:
    if evaluator.test is None or candidate.scorer is None:
        return candidate
    with one_thread():
        return replace(candidate, tested=evaluator.measure(candidate.scorer, candidate.rule, evaluator.test)[0])


def _plain(evaluator: Evaluator, name: str) -> Candidate:
    return measured(
        evaluator, name, evaluator.logistic(), None, "A new model of the features, which ignores the groups."
    )


def _reweighing(evaluator: Evaluator, name: str) -> Candidate:
    about = "Logistic regression, with rows weighed so that group and outcome are independent."
    return measured(evaluator, name, evaluator.logistic(reweighing=1), None, about)


def _adversarial(evaluator: Evaluator, name: str) -> Candidate:
    matrix, events, groups = evaluator.train.rows
    fitting, hiding = (
        log_loss(events, fair_weights(events, groups, 0)),
        evaluator.train.on_rows(adversary(evaluator.train.groups)),
    )
    layers = descend(
        matrix,
        lambda margins: fitting(margins) + _ADVERSARY_WEIGHT * hiding(margins),
        rate=0.02,
        steps=200,
        penalty=0.02,
        seed=evaluator.search_config.random_state,
    )
    return measured(
        evaluator,
        name,
        layers,
        None,
        "A small network, trained so that a second model cannot tell the group from its risks.",
    )


def _by_group(evaluator: Evaluator, name: str) -> Candidate | None:
    if evaluator.named is None:
        return None
    scorer, rates = evaluator.scorer(name, evaluator.logistic()), GAP_RATES[evaluator.search_config.gap]
    # Limits must hold on the rows that the policy is judged on. Without them, the larger part steadies the thresholds.
    part, threshold = evaluator.validation.part if evaluator.limits else evaluator.train, evaluator.threshold(scorer)
    risks, wanted = part.risks(scorer), replace(evaluator.named, rates=rates, most_gap=EVEN)
    if (by_group := evened(part.outcomes(risks >= threshold), risks, part.groups, wanted, evaluator.limits)) is None:
        return None
    about = "Logistic regression, with the cheapest threshold for each group that closes the gap."
    return _as_candidate(evaluator, name, scorer, DecisionRule(threshold, by_group=by_group), about)


def _reductions(evaluator: Evaluator, name: str, bound: float) -> Candidate | None:
    """Fairlearn's mixture decides by lot among linear models, which no committee could sign. We take their average."""
    from fairlearn import reductions  # slow to import
    from sklearn.linear_model import LogisticRegression

    train = evaluator.train
    rows, is_compared = train.deciding_rows(evaluator.logistic().margins(train.matrix)), train.groups >= 0
    matrix, events, groups = (each[is_compared] for each in (train.matrix[rows], train.events, train.groups))
    risk = float(np.clip(evaluator.threshold(evaluator.scorer(name, evaluator.logistic())), 0.001, 0.999))
    constraint = getattr(reductions, _CONSTRAINTS[evaluator.search_config.gap])(difference_bound=bound)
    errors = reductions.ErrorRate(costs={"fp": 2 * risk, "fn": 2 * (1 - risk)})
    mixture = reductions.ExponentiatedGradient(
        LogisticRegression(max_iter=1000), constraint, objective=errors, max_iter=20
    )
    mixture.fit(matrix, events.astype(int), sensitive_features=groups)
    voters = [(mixture.predictors_[place], weight) for place, weight in mixture.weights_.items() if weight > 1e-9]
    if not (voters := [(voter, weight) for voter, weight in voters if hasattr(voter, "coef_")]):
        return None  # it gave everybody one decision
    layers = Layers(
        (np.sum([weight * voter.coef_.T for voter, weight in voters], axis=0),),
        (np.sum([weight * voter.intercept_ for voter, weight in voters], axis=0),),
    )
    about = (
        f"Fairlearn's exponentiated gradient, holding each group's rate within {bound:.0%} of the whole's. Its models "
        "are averaged into one, so that no case is decided by lot."
    )
    return measured(evaluator, name, layers, 0, about)


BASELINES: dict[str, Callable[[Evaluator, str], Candidate | None]] = {
    PLAIN: _plain,
    "Reductions (tight)": partial(_reductions, bound=0.01),
    "Reductions (loose)": partial(_reductions, bound=0.05),
    "Reweighing": _reweighing,
    "Adversarial learning": _adversarial,
    f"{BY_GROUP} on logistic regression": _by_group,
}


def baseline(evaluator: Evaluator, name: str) -> Candidate | None:
    with one_thread():
        found = BASELINES[name](evaluator, name)
    return found and tested(evaluator, found)
