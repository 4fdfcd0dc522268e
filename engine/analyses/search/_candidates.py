"""Training the candidates from their genes, and the baselines: reweighing, reductions and adversarial learning."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logit

from engine.analyses.groups import risks_from_matrix
from engine.analyses.search._evaluation import Decider, Evaluator
from engine.analyses.search._pareto import Candidate
from engine.analyses.thresholds import Scorer
from engine.models import Layers, adversary, descend, fair_weights, log_loss, parity_penalty, published_network
from engine.threads import one_thread

GENE_COUNTS = {"adapted": 6, "published": 3}
PLAIN, BY_GROUP = "Plain model", "Per-group thresholds"
_ADVERSARY_WEIGHT = 2


def _between(share: float, low: float, high: float) -> float:
    return float(low + share * (high - low))


def _adapted(evaluator: Evaluator, genes: np.ndarray) -> tuple[Layers, float, str]:
    train, cut = evaluator.train, _between(genes[0], *evaluator.cuts)
    rate, steps = 10 ** _between(genes[1], -2, -1), round(_between(genes[2], 40, 200))
    penalty, exponent = 10 ** _between(genes[3], -3, -1), 4 * genes[4] ** 2
    strength = 10 * np.expm1(3 * genes[5]) / np.expm1(3)  # most of the change comes below 3
    _, events, groups = train.rows
    fit, parity = (
        log_loss(events, fair_weights(events, groups, exponent)),
        train.on_rows(parity_penalty(train.groups, cut)),
    )
    layers = descend(
        train.matrix,
        lambda margins: fit(margins) + strength * parity(margins),
        rate=rate,
        steps=steps,
        penalty=penalty,
        seed=evaluator.search_config.random_state,
    )
    about = (
        f"A network of 16 units, with a parity penalty of {strength:.2g}, a reweighing exponent of {exponent:.2g}, an "
        f"L2 penalty of {penalty:.2g}, and {steps} steps from a rate of {rate:.2g}."
    )
    margins = train.by_case(layers.margins(train.matrix))
    return layers, float(margins.mean() + cut * margins.std()), about


def _published(evaluator: Evaluator, genes: np.ndarray) -> tuple[Layers, float, str]:
    train, rate, epochs = evaluator.train, 10 ** _between(genes[1], -5, -1), round(_between(genes[2], 5, 50))
    layers = published_network(*train.rows[:2], rate=rate, epochs=epochs, seed=evaluator.search_config.random_state)
    about = f"A network of 64 and 32 units, trained for {epochs} epochs at a rate of {rate:.2g}."
    return layers, float(logit(np.clip(genes[0], 1e-3, 1 - 1e-3))), about


def one_threshold(scorer: Scorer, threshold: float) -> Decider:
    return Decider(risks_from_matrix(scorer), lambda risks, _groups: risks >= threshold)


def measured(evaluator: Evaluator, name: str, layers: Layers, cut: float | None, about: str) -> Candidate:
    """Calibrate and measure a trained model.

    `cut` is in the model's own log odds. With none, it flags from the average risk, as balanced accuracy would.
    """
    scorer, margin = evaluator.scorer(name, layers), np.array([cut or 0])
    threshold = float(evaluator.train.events.mean() if cut is None else scorer.scores(margin, scorer.risks(margin))[0])
    return Candidate(
        name, *evaluator.measure(one_threshold(scorer, threshold), evaluator.validation), about, scorer, threshold
    )


def evaluate(evaluator: Evaluator, number: int, genes: np.ndarray) -> Candidate:
    with one_thread():  # so that the figures are the same wherever it runs
        train = _adapted if evaluator.search_config.genes == "adapted" else _published
        return measured(evaluator, f"Candidate {number}", *train(evaluator, genes))


def tested(evaluator: Evaluator, candidate: Candidate) -> Candidate:
    if evaluator.test is None or candidate.scorer is None:
        return candidate
    with one_thread():
        return replace(
            candidate, tested=evaluator.measure(one_threshold(candidate.scorer, candidate.threshold), evaluator.test)[0]
        )


def _plain(evaluator: Evaluator, name: str) -> Candidate:
    return measured(evaluator, name, evaluator.logistic(), None, "Logistic regression that ignores the groups.")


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


def _unsaveable(evaluator: Evaluator, name: str, decider: Decider, about: str, *, has_risks: bool = True) -> Candidate:
    on_test = evaluator.measure(decider, evaluator.test)[0] if evaluator.test else None
    return Candidate(
        name, *evaluator.measure(decider, evaluator.validation), about, tested=on_test, has_risks=has_risks
    )


def _by_group(evaluator: Evaluator, name: str) -> Candidate:
    train, predict = evaluator.train, risks_from_matrix(evaluator.scorer(name, evaluator.logistic()))
    risks = train.by_case(predict(train.matrix))
    share = (risks >= train.events.mean()).mean()
    by_group = [*(risks[train.groups == code] for code in range(len(evaluator.groups))), risks]  # the last is for -1
    cuts = np.array([np.quantile(own, 1 - share, method="inverted_cdf") for own in by_group])
    tied = np.array(
        [(share - (own > cut).mean()) / (own == cut).mean() for own, cut in zip(by_group, cuts, strict=True)]
    )
    about = (
        "The plain model, with a threshold for each group that evens the flag rates; ties go by lot. It uses the "
        "group at the time of the decision, which may be unlawful."
    )
    decider = Decider(predict, lambda own, groups: np.where(own == cuts[groups], tied[groups], own > cuts[groups]))
    return _unsaveable(evaluator, name, decider, about)


def _reductions(evaluator: Evaluator, name: str, bound: float) -> Candidate:
    from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient  # slow to import
    from sklearn.linear_model import LogisticRegression

    train = evaluator.train
    rows, is_compared = train.deciding_rows(evaluator.logistic().margins(train.matrix)), train.groups >= 0
    matrix, events, groups = (each[is_compared] for each in (train.matrix[rows], train.events, train.groups))
    balanced = ErrorRate(costs={"fp": 0.5 / (1 - events.mean()), "fn": 0.5 / events.mean()})
    mixture = ExponentiatedGradient(
        LogisticRegression(max_iter=1000), DemographicParity(difference_bound=bound), objective=balanced, max_iter=20
    ).fit(matrix, events.astype(int), sensitive_features=groups)
    voters = [(mixture.predictors_[place], weight) for place, weight in mixture.weights_.items() if weight > 1e-9]

    def chances(rows: np.ndarray) -> np.ndarray:
        return np.clip(sum(weight * voter.predict(rows) for voter, weight in voters), 0, 1)

    about = (
        f"Fairlearn's exponentiated gradient, holding each group's flag rate within {bound:.0%} of the whole's. It "
        "decides by lot among several models, so its figures are expectations, and its AUC and GESD are not comparable."
    )
    return _unsaveable(evaluator, name, Decider(chances, lambda own, _groups: own), about, has_risks=False)


BASELINES: dict[str, Callable[[Evaluator, str], Candidate]] = {
    PLAIN: _plain,
    "Reductions (tight)": partial(_reductions, bound=0.01),
    "Reductions (loose)": partial(_reductions, bound=0.05),
    "Reweighing": _reweighing,
    "Adversarial learning": _adversarial,
    BY_GROUP: _by_group,
}


def baseline(evaluator: Evaluator, name: str) -> Candidate:
    with one_thread():
        return tested(evaluator, BASELINES[name](evaluator, name))
