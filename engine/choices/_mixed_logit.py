"""The mixed logit: each person's weights are normal around their segment's mean (Train, 2009, chapter 14).

EM fits it, with a normal curve for each person's posterior that is found by variational Bayes (Ormerod and Wand, 2012).
Those curves are a little narrow, so Fisher scoring on the importance-sampled likelihood finishes the fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from engine.choices._panel import Panel

_FITTING_DRAWS, _JUDGING_DRAWS = 16, 128
_SETS_OF_DRAWS = 64
_ROUNDS, _FINISHING_STEPS = 60, 4
_SETTLED = 0.1  # by which a round may still move a weight, times the root of the number of people
_PACE = 0.7  # of a person's update; whole ones overshoot for someone who is never wrong
_LONGEST_STEP = 0.5
_FIRMNESS = 0.5  # of the prior on a spread: a gamma's shape, less 1
_SLIGHT_BEND = 0.08
_SIMULATED = 60  # people for each feature
_WIDER = 1.1  # the sampling curve, since a posterior's tails are longer than its normal curve's


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """By feature: the standard deviation of its mean weight, and the likeliest spread between people."""

    of_means: np.ndarray
    spreads: np.ndarray  # the mode of a gamma, which keeps a spread from 0 (Chung et al., 2013)
    is_bend: np.ndarray


@dataclass(frozen=True, eq=False)
class Population:
    shares: np.ndarray  # by segment
    means: np.ndarray  # by segment and feature
    covariance: np.ndarray  # within a segment

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance)

    @property
    def spreads(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())


def standard_draws(people: int, features: int, least: int, seed: int) -> np.ndarray:
    """Draw normal points whose mean and covariance are exact, by person, feature and draw."""
    half = max(least // 2, features + 2)
    points = np.random.default_rng(seed).standard_normal((min(people, _SETS_OF_DRAWS), half, features))
    points = np.linalg.qr(points)[0] * np.sqrt(half)
    return np.concatenate([points, -points], axis=1).mT[np.arange(people) % len(points)]


@dataclass(frozen=True, eq=False)
class Beliefs:
    """The normal curve of each person's weights, if they are in one segment."""

    means: np.ndarray  # by person and feature
    precisions: np.ndarray
    roots: np.ndarray  # of the covariances

    @classmethod
    def of(cls, means: np.ndarray, precisions: np.ndarray) -> "Beliefs":
        # Forward substitution over all people at once is several times faster than a LAPACK call for each.
        lower = np.linalg.cholesky(precisions)
        inverse = np.zeros_like(lower)
        for row in range(lower.shape[1]):
            inverse[:, row, :row] = -(lower[:, row, None, :row] @ inverse[:, :row, :row])[:, 0]
            inverse[:, row, row] = 1
            inverse[:, row] /= lower[:, row, row, None]
        return cls(means, precisions, inverse.mT)

    @cached_property
    def covariances(self) -> np.ndarray:
        return self.roots @ self.roots.mT

    @property
    def log_volumes(self) -> np.ndarray:
        return np.log(self.roots.diagonal(0, 1, 2)).sum(axis=1)

    def draws(self, standard: np.ndarray) -> np.ndarray:
        return self.means[..., None] + self.roots @ standard

    def stepped(self, slopes: np.ndarray, curvatures: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> "Beliefs":
        """Move towards the posterior, from the likelihood's derivatives and the segment's normal curve."""
        new = Beliefs.of(self.means, _PACE * (curvatures + precision) + (1 - _PACE) * self.precisions)
        pulls = slopes - (self.means - mean) @ precision
        return replace(new, means=self.means + _PACE * (new.roots @ (new.roots.mT @ pulls[..., None]))[..., 0])


@dataclass(frozen=True, eq=False)
class MixedLogit:
    panel: Panel
    prior: WeightPrior
    population: Population
    beliefs: list[Beliefs]  # by segment
    seed: int

    @classmethod
    def starting(cls, panel: Panel, prior: WeightPrior, population: Population, seed: int) -> "MixedLogit":
        precisions = np.tile(3 * population.precision, (panel.count, 1, 1))
        beliefs = [Beliefs.of(np.tile(mean, (panel.count, 1)), precisions) for mean in population.means]
        return cls(panel, prior, population, beliefs, seed)

    def derivatives(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        standard = standard_draws(self.panel.count, self.panel.features, _FITTING_DRAWS, self.seed)
        return [self.panel.derivatives(belief.draws(standard)) for belief in self.beliefs]

    def with_people_fitted(self, rounds: int) -> "MixedLogit":
        """Update the beliefs, and leave the population as it is."""
        fit, precision = self, self.population.precision
        for _ in range(rounds):
            parts = zip(fit.beliefs, fit.derivatives(), self.population.means, strict=True)
            fit = replace(fit, beliefs=[belief.stepped(*own[1:], mean, precision) for belief, own, mean in parts])
        return fit

    def _sampled(self, segment: int) -> tuple[np.ndarray, np.ndarray]:
        """Sample a segment's beliefs. Returns the draws less its mean, and their log importance weights."""
        population, belief, size = self.population, self.beliefs[segment], self.panel.features
        standard = standard_draws(self.panel.count, size, _JUDGING_DRAWS, self.seed)
        wider = 1 + (_WIDER - 1) * min(2 / np.sqrt(size), 1)
        centred = (draws := belief.draws(wider * standard)) - population.means[segment][:, None]
        ratios = 0.5 * (standard**2 - centred * (population.precision @ centred)).sum(axis=1)
        constant = size * np.log(wider) - 0.5 * np.linalg.slogdet(population.covariance)[1] - np.log(draws.shape[2])
        return centred, self.panel.log_likelihoods(draws) + ratios + belief.log_volumes[:, None] + constant

    @cached_property
    def by_segment(self) -> np.ndarray:
        """The log likelihood of each person's choices in each segment, with their own weights integrated out."""
        return np.array([logsumexp(self._sampled(segment)[1], axis=1) for segment in range(len(self.beliefs))])

    @property
    def log_likelihoods(self) -> np.ndarray:
        return logsumexp(self.by_segment, axis=0, b=self.population.shares[:, None])

    @property
    def memberships(self) -> np.ndarray:
        """By segment and person."""
        return softmax(self.by_segment + np.log(self.population.shares)[:, None], axis=0)

    def scores(self) -> np.ndarray:
        """For a single segment, the slopes of each person's log likelihood: by its mean, then by each log spread."""
        centred, logs = self._sampled(0)
        pulls, weights = self.population.precision @ centred, softmax(logs, axis=1)[..., None]
        return np.concatenate([pulls @ weights, (centred * pulls) @ weights - 1], axis=1)[..., 0]

    @cached_property
    def information(self) -> np.ndarray:
        """Fisher's information about the same, from simulated people who answer the same tasks, and the prior's."""
        population, panel, rng = self.population, self.panel, np.random.default_rng(self.seed)
        copies = -(-_SIMULATED * panel.features // panel.count)
        weights = rng.multivariate_normal(population.means[0], population.covariance, (copies, panel.count))
        simulated = MixedLogit.starting(panel.answered_by(weights, rng), self.prior, population, self.seed)
        scores = simulated.with_people_fitted(5).scores()
        of_spreads = _FIRMNESS * (1 + population.spreads / self.prior.spreads)
        return scores.T @ scores / copies + np.diag([*self.prior.of_means**-2.0, *of_spreads])

    @cached_property
    def mean_covariance(self) -> np.ndarray:
        """The covariance of a single segment's mean, allowing for the unknown spreads."""
        return np.linalg.inv(self.information)[: self.panel.features, : self.panel.features]

    def finished(self, information: np.ndarray) -> "MixedLogit":
        """Take a step of Fisher scoring."""
        population, prior = self.population, self.prior
        pulls = np.append(
            -population.means[0] / prior.of_means**2, _FIRMNESS * (1 - population.spreads / prior.spreads)
        )
        shift, growth = np.split(_PACE * _shortened(np.linalg.solve(information, self.scores().sum(axis=0) + pulls)), 2)
        covariance = population.covariance * np.exp(np.add.outer(growth, growth))
        population = Population(population.shares, population.means + shift, covariance)
        return replace(self, population=population).with_people_fitted(2)


def _shortened(step: np.ndarray) -> np.ndarray:
    return step / max(abs(step).max() / _LONGEST_STEP, 1)


def pooled_logit(panel: Panel, prior: WeightPrior, members: np.ndarray, start: np.ndarray, steps: int) -> np.ndarray:
    """Fit one set of weights to the people, each of whom counts by `members`: the multinomial logit."""
    weights = start
    for _ in range(steps):
        _, slopes, curvatures = panel.derivatives(np.tile(weights[:, None], (panel.count, 1, 1)))
        information = np.tensordot(members, curvatures, 1) + np.diag(prior.of_means**-2.0)
        step = np.linalg.solve(information, members @ slopes - weights / prior.of_means**2)
        weights = weights + step / max(abs(step).max(), 1)
    return weights


def _expansion(
    fit: MixedLogit, memberships: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the shift of each segment, and the stretch of people around it, that fit the choices better.

    EM alone takes hundreds of rounds to do this (parameter expansion; Liu, Rubin and Wu, 1998).
    """
    population, prior, size = fit.population, fit.prior, fit.panel.features
    pull = population.spreads / prior.spreads
    gradient = np.append(-population.means / prior.of_means**2, _FIRMNESS * (1 - pull))
    information = np.diag(np.append(np.tile(prior.of_means**-2.0, len(fit.beliefs)), _FIRMNESS * (1 + pull)))
    for segment, (belief, members) in enumerate(zip(fit.beliefs, memberships, strict=True)):
        own, offsets = slice(segment * size, (segment + 1) * size), belief.means - population.means[segment]
        bends, tilts = members[:, None, None] * curvatures[segment], members[:, None] * slopes[segment]
        blur = np.einsum("nkl,nkl->kl", bends, belief.covariances)
        gradient[own] += tilts.sum(axis=0)
        gradient[-size:] += (tilts * offsets).sum(axis=0) - blur.sum(axis=0)
        information[own, own] += bends.sum(axis=0)
        information[own, -size:] = link = np.einsum("nkl,nl->kl", bends, offsets)
        information[-size:, own] = link.T
        information[-size:, -size:] += blur + np.einsum("nkl,nk,nl->kl", bends, offsets, offsets)
    step = _shortened(np.linalg.solve(information, gradient))
    return step[:-size].reshape(-1, size), 1 + step[-size:]


def _memberships(fit: MixedLogit, values: np.ndarray) -> np.ndarray:
    """Weigh each person's segments by the variational bound."""
    population, bounds = fit.population, []
    for value, belief, mean in zip(values, fit.beliefs, population.means, strict=True):
        offsets = belief.means - mean
        distance = np.tensordot(belief.covariances, population.precision) + (
            offsets @ population.precision * offsets
        ).sum(1)
        bounds.append(value + belief.log_volumes - distance / 2)
    return softmax(np.array(bounds) + np.log(population.shares)[:, None], axis=0)


def _round_of_em(fit: MixedLogit) -> MixedLogit:
    population, prior, count = fit.population, fit.prior, fit.panel.count
    values, slopes, curvatures = map(np.array, zip(*fit.derivatives(), strict=True))
    memberships = _memberships(fit, values)
    shifts, stretch = _expansion(fit, memberships, slopes, curvatures)
    squeeze = 1 / np.outer(stretch, stretch)
    precision, beliefs, means, scatter = population.precision * squeeze, [], [], np.zeros_like(squeeze)
    for segment, (belief, members) in enumerate(zip(fit.beliefs, memberships, strict=True)):
        centre = population.means[segment] + shifts[segment]
        moved = centre + (belief.means - population.means[segment]) * stretch
        slope = slopes[segment] - (curvatures[segment] @ (moved - belief.means)[..., None])[..., 0]
        belief = Beliefs(moved, belief.precisions * squeeze, belief.roots)
        beliefs.append(belief := belief.stepped(slope, curvatures[segment], centre, precision))
        information = members.sum() * precision + np.diag(prior.of_means**-2.0)
        means.append(np.linalg.solve(information, precision @ (members @ belief.means)))
        offsets = belief.means - means[-1]
        scatter += np.tensordot(members, belief.covariances, 1) + (offsets.T * members) @ offsets
    sizes = np.sqrt(scatter.diagonal())
    spreads = sizes / np.sqrt(count - _FIRMNESS * (1 - population.spreads * stretch / prior.spreads))
    # Within segments weights are independent, or a correlation could stand in for the line between two of them.
    kept = count / (count + len(sizes)) if len(beliefs) == 1 else 0
    correlations = kept * scatter / np.outer(sizes, sizes) + (1 - kept) * np.eye(len(sizes))
    shares = (memberships.sum(axis=1) + 0.5) / (count + 0.5 * len(means))
    population = Population(shares, np.array(means), correlations * np.outer(spreads, spreads))
    return replace(fit, population=population, beliefs=beliefs)


def by_em(fit: MixedLogit, rounds: int = _ROUNDS) -> MixedLogit:
    for _ in range(rounds):
        before, fit = fit.population, _round_of_em(fit)
        moves = np.append(fit.population.means - before.means, fit.population.spreads - before.spreads)
        if abs(moves).max() * np.sqrt(fit.panel.count) < _SETTLED:
            break
    return fit


def _with_bends_weighed(panel: Panel, prior: WeightPrior, mean: np.ndarray) -> WeightPrior:
    """Hold a bend close to 0, unless the multinomial logit shows it clearly."""
    curvatures = panel.derivatives(np.tile(mean[:, None], (panel.count, 1, 1)))[2]
    errors = np.sqrt(np.linalg.inv(curvatures.sum(axis=0) + np.diag(prior.of_means**-2.0)).diagonal())
    sizes = np.where(abs(mean) > 2.5 * errors, np.maximum(2 * abs(mean), _SLIGHT_BEND), _SLIGHT_BEND)
    return replace(prior, of_means=np.where(prior.is_bend, sizes, prior.of_means))


def fit_mixed_logit(panel: Panel, prior: WeightPrior, seed: int) -> MixedLogit:
    """Fit one normal population, with correlated weights."""
    mean = pooled_logit(panel, prior, np.ones(panel.count), np.zeros(panel.features), 5)
    prior = _with_bends_weighed(panel, prior, mean)
    fit = by_em(MixedLogit.starting(panel, prior, Population(np.ones(1), mean[None], np.diag(prior.spreads**2)), seed))
    information = fit.information
    for _ in range(_FINISHING_STEPS):
        fit = fit.finished(information)
    return fit
