"""The usual ways to narrow a gap, on the same rows as the search. Like it, they weigh both outcomes the same."""

from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from engine.models._fair_training import adversary, descend, fair_weights, log_loss
from engine.policies._audit import risks_from_matrix
from engine.policies._search._bench import Bench, Decider
from engine.policies._search._candidates import measured, tested
from engine.policies._search._results import Candidate

PLAIN, BY_GROUP = "Plain model", "Per-group thresholds"
_ADVERSARY_WEIGHT = 2


def _plain(bench: Bench, name: str) -> Candidate:
    return measured(bench, name, bench.logistic(), None, "Logistic regression that ignores the groups.")


def _reweighing(bench: Bench, name: str) -> Candidate:
    about = "Logistic regression, with rows weighed so that group and outcome are independent."
    return measured(bench, name, bench.logistic(reweighing=1), None, about)


def _adversarial(bench: Bench, name: str) -> Candidate:
    matrix, events, groups = bench.train.rows
    fitting, hiding = (
        log_loss(events, fair_weights(events, groups, 0)),
        bench.train.on_rows(adversary(bench.train.groups)),
    )
    layers = descend(
        matrix,
        lambda margins: fitting(margins) + _ADVERSARY_WEIGHT * hiding(margins),
        rate=0.02,
        steps=200,
        penalty=0.02,
        seed=bench.wishes.random_state,
    )
    return measured(
        bench,
        name,
        layers,
        None,
        "A small network, trained so that a second model cannot tell the group from its risks.",
    )


def _unsaveable(bench: Bench, name: str, decider: Decider, about: str, *, has_risks: bool = True) -> Candidate:
    on_test = bench.measure(decider, bench.test)[0] if bench.test else None
    return Candidate(name, *bench.measure(decider, bench.validation), about, tested=on_test, has_risks=has_risks)


def _by_group(bench: Bench, name: str) -> Candidate:
    train, predict = bench.train, risks_from_matrix(bench.scorer(name, bench.logistic()))
    risks = train.by_case(predict(train.matrix))
    share = (risks >= train.events.mean()).mean()
    by_group = [*(risks[train.groups == code] for code in range(len(bench.groups))), risks]  # the last is for -1
    cuts = np.array([np.quantile(own, 1 - share, method="inverted_cdf") for own in by_group])
    tied = np.array(
        [(share - (own > cut).mean()) / (own == cut).mean() for own, cut in zip(by_group, cuts, strict=True)]
    )
    about = (
        "The plain model, with a threshold for each group that evens the flag rates; ties go by lot. It uses the "
        "group at the time of the decision, which may be unlawful."
    )
    decider = Decider(predict, lambda own, groups: np.where(own == cuts[groups], tied[groups], own > cuts[groups]))
    return _unsaveable(bench, name, decider, about)


def _reductions(bench: Bench, name: str, bound: float) -> Candidate:
    from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient  # slow to import
    from sklearn.linear_model import LogisticRegression

    train = bench.train
    rows, is_compared = train.deciding_rows(bench.logistic().margins(train.matrix)), train.groups >= 0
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
    return _unsaveable(bench, name, Decider(chances, lambda own, _groups: own), about, has_risks=False)


BASELINES: dict[str, Callable[[Bench, str], Candidate]] = {
    PLAIN: _plain,
    "Reductions (tight)": partial(_reductions, bound=0.01),
    "Reductions (loose)": partial(_reductions, bound=0.05),
    "Reweighing": _reweighing,
    "Adversarial learning": _adversarial,
    BY_GROUP: _by_group,
}


def baseline(bench: Bench, name: str) -> Candidate:
    with threadpool_limits(1):
        return tested(bench, BASELINES[name](bench, name))
