"""From a point in the unit cube to a trained, measured model."""

from dataclasses import replace

import numpy as np
from scipy.special import logit
from threadpoolctl import threadpool_limits

from engine.models._fair_training import descend, fair_weights, log_loss, parity_penalty, published_network
from engine.models._model import Layers
from engine.policies._audit import risks_from_matrix
from engine.policies._scorers import Scorer
from engine.policies._search._bench import Bench, Decider
from engine.policies._search._results import Candidate

GENE_COUNTS = {"adapted": 6, "published": 3}


def _between(share: float, low: float, high: float) -> float:
    return float(low + share * (high - low))


def _adapted(bench: Bench, genes: np.ndarray) -> tuple[Layers, float, str]:
    train, cut = bench.train, _between(genes[0], *bench.cuts)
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
        seed=bench.wishes.random_state,
    )
    about = (
        f"A network of 16 units, with a parity penalty of {strength:.2g}, a reweighing exponent of {exponent:.2g}, an "
        f"L2 penalty of {penalty:.2g}, and {steps} steps from a rate of {rate:.2g}."
    )
    margins = train.by_case(layers.margins(train.matrix))
    return layers, float(margins.mean() + cut * margins.std()), about


def _published(bench: Bench, genes: np.ndarray) -> tuple[Layers, float, str]:
    train, rate, epochs = bench.train, 10 ** _between(genes[1], -5, -1), round(_between(genes[2], 5, 50))
    layers = published_network(*train.rows[:2], rate=rate, epochs=epochs, seed=bench.wishes.random_state)
    about = f"A network of 64 and 32 units, trained for {epochs} epochs at a rate of {rate:.2g}."
    return layers, float(logit(np.clip(genes[0], 1e-3, 1 - 1e-3))), about


def one_threshold(scorer: Scorer, threshold: float) -> Decider:
    return Decider(risks_from_matrix(scorer), lambda risks, _groups: risks >= threshold)


def measured(bench: Bench, name: str, layers: Layers, cut: float | None, about: str) -> Candidate:
    """`cut` is in the model's own log odds. With none, it flags from the average risk, as balanced accuracy would."""
    scorer, margin = bench.scorer(name, layers), np.array([cut or 0])
    threshold = float(bench.train.events.mean() if cut is None else scorer.scores(margin, scorer.risks(margin))[0])
    return Candidate(name, *bench.measure(one_threshold(scorer, threshold), bench.validation), about, scorer, threshold)


def evaluate(bench: Bench, number: int, genes: np.ndarray) -> Candidate:
    with threadpool_limits(1):  # so that the figures are the same wherever it runs
        train = _adapted if bench.wishes.genes == "adapted" else _published
        return measured(bench, f"Candidate {number}", *train(bench, genes))


def tested(bench: Bench, candidate: Candidate) -> Candidate:
    if bench.test is None or candidate.scorer is None:
        return candidate
    with threadpool_limits(1):
        return replace(
            candidate, tested=bench.measure(one_threshold(candidate.scorer, candidate.threshold), bench.test)[0]
        )
