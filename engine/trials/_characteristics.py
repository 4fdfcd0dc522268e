"""Operating characteristics: how a design behaves under what-if scenarios, beside equal randomisation."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.checks import check_whole, checked_name
from engine.errors import InputError
from engine.threads import one_thread
from engine.trials._baseline import FEWEST_ROWS, Baseline, Forecast, fit_baseline, in_force
from engine.trials._history import History
from engine.trials._protocol import Protocol, Shift
from engine.trials._simulation import Cohort, simulate
from engine.wording import quoted

MOST_SCENARIOS = 8
_TRIALS_PER_HISTORY = 10
_MOST_HISTORY_ROWS = 2_000
_RESIDUAL_QUANTILES = (np.arange(40) + 0.5) / 40
_LATE = 0.1  # of the planned cases


@dataclass(frozen=True)
class WhatIf:
    """A scenario: what other actions do to each outcome's column, in its units or as a difference in risk.

    The next action is one step up, or the first other named treatment. Each step down does the opposite of it.
    """

    name: str
    at_next: dict[str, float] = field(default_factory=dict)
    beyond: dict[str, float] = field(default_factory=dict)  # for each further step up, or for any other treatment
    delay: int = 0  # cases that are enrolled before a case's outcomes are in


def usual_scenarios(protocol: Protocol, baseline: Baseline) -> tuple[WhatIf, ...]:
    """Propose four scenarios, from the protocol's margins and its worthwhile gain."""
    goal, expected = protocol.by_column[protocol.objective.column], baseline.expectations
    gain = {goal.column: goal.sign * (protocol.worthwhile or expected[-1].least_noise / 2)}
    if goal.target and not goal.is_a_risk:  # a shift of the measurement itself, to the middle of its range
        level = goal.sign * expected[protocol.measures.index(goal)].level
        gain = {goal.column: float(np.mean(goal.target)) - level}
    harm = {
        each.column: -each.sign
        * (min(4 * each.margin, 0.5) if each.is_yes_no else 2 * each.margin or 2 * own.least_noise)
        for each, own in zip(protocol.safety, expected, strict=False)
    }
    gain, harm = ({name: float(f"{size:.3g}") for name, size in own.items()} for own in (gain, harm))
    return (
        WhatIf("No action helps"),
        WhatIf("The next is better, and those beyond harm", gain, harm),
        WhatIf("The next harms", gain | harm, harm),
        WhatIf("The next is better, and outcomes are late", gain, harm, round(_LATE * protocol.planned)),
    )


def checked_scenarios(protocol: Protocol, scenarios: Sequence[WhatIf]) -> tuple[WhatIf, ...]:
    scenarios = tuple(replace(each, name=checked_name("scenario", each.name)) for each in scenarios)
    if not 1 <= len({each.name for each in scenarios}) == len(scenarios) <= MOST_SCENARIOS:
        raise InputError(f"Give from 1 to {MOST_SCENARIOS} scenarios, each with a name of its own.")
    for each in scenarios:
        check_whole("A scenario's delay", each.delay)
        for name, size in (*each.at_next.items(), *each.beyond.items()):
            if name not in protocol.by_column:
                raise InputError(f"The scenario {quoted(each.name)} names {quoted(name)}, which is no outcome.")
            if not abs(size) < (1 if protocol.by_column[name].is_yes_no else np.inf):
                raise InputError(f"In the scenario {quoted(each.name)}, {quoted(name)} cannot change by that much.")
    return scenarios


@dataclass(frozen=True, eq=False)
class WhatIfWorld:
    """Past cases on standard care, with the fitted outcomes taken as the truth, changed as a scenario says."""

    protocol: Protocol
    history: History
    seen: Forecast
    scenario: WhatIf

    @classmethod
    def of(cls, protocol: Protocol, history: History, baseline: Baseline, scenario: WhatIf) -> "WhatIfWorld":
        is_allowed = protocol.allowed_for(history.cases)[np.arange(len(history)), history.standards]
        usual = np.flatnonzero(history.is_standard & in_force(protocol, history) & is_allowed)
        if len(usual) < FEWEST_ROWS:
            raise InputError("The standard of care is ruled out for nearly every past case. Change what is ruled out.")
        history = history.at(np.random.default_rng(0).permutation(usual)[:_MOST_HISTORY_ROWS])
        return cls(
            replace(protocol, shift=Shift(is_randomised=True)), history, baseline.forecast(history.cases), scenario
        )

    def _shifts(self, column: str, standards: np.ndarray) -> np.ndarray:
        """Give the scenario's change in one column, by case and action."""
        actions, everything = self.protocol.actions, np.arange(len(self.protocol.actions))
        at_next, beyond = self.scenario.at_next.get(column, 0), self.scenario.beyond.get(column, 0)
        if not actions.is_amount.any():
            is_next = everything == (standards == 0)[:, None]
            return np.where(is_next, at_next, beyond) * (everything != standards[:, None])
        steps = ((actions.places - actions.places[standards][:, None]) * actions.is_amount).sum(axis=2)
        return np.minimum(steps, 1) * at_next + np.maximum(steps - 1, 0) * beyond

    def cohort(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, Cohort]:
        """Draw past cases, and give their rows with their outcomes under every action."""
        rows, measures = rng.integers(len(self.history), size=count), self.protocol.measures
        standards, means, values = self.history.standards[rows], [], []
        drawn: dict[str, np.ndarray] = {}
        for measure in measures:
            place = measures.index(first := self.protocol.by_column[measure.column])
            centres = first.sign * self.seen.means[rows, place, None] + self._shifts(measure.column, standards)
            if first.is_a_risk:
                centres = centres.clip(0, 1)
                values.append(
                    measure.sign * drawn.setdefault(measure.column, (rng.random(centres.shape) < centres) * 1.0)
                )
                means.append(measure.sign * centres)
                continue
            residuals = first.sign * (self.history.values - self.seen.means)[:, place] / self.seen.noises[:, place]
            residuals, noises = residuals - residuals.mean(), self.seen.noises[rows, place, None]
            values.append(
                measure.oriented(
                    drawn.setdefault(measure.column, centres + noises * rng.choice(residuals, centres.shape))
                )
            )
            spread = np.quantile(residuals, _RESIDUAL_QUANTILES)[:, None, None] * noises
            means.append(
                measure.oriented(centres + spread).mean(axis=0) if measure.is_a_risk else measure.sign * centres
            )
        return rows, Cohort(self.history.cases.iloc[rows], standards, np.stack(means, -1), np.stack(values, -1))

    def new_baseline(self, rng: np.random.Generator) -> Baseline:
        """Fit a history that is drawn afresh, so that its errors count as a real trial's would."""
        rows, past = self.cohort(rng, len(self.history))
        values = past.values[np.arange(len(rows)), past.standards]
        return fit_baseline(self.protocol, replace(self.history.at(rows), values=values))

    def best_move(self) -> tuple[int, ...] | None:
        """The move with the largest true gain among those within every margin; None if that is standard care."""
        protocol, (_, cohort) = self.protocol, self.cohort(np.random.default_rng(0), 500)
        cases, actions = np.nonzero(protocol.allowed_for(cohort.cases))
        means = cohort.means.copy()
        means[..., :-1] = np.minimum(means[..., :-1], protocol.bests)
        moves = protocol.actions.moves(cohort.standards[cases], actions)
        changes = pd.DataFrame(means[cases, actions] - means[cases, cohort.standards[cases]]).groupby(
            list(map(pd.Series, moves.T))
        )
        average = changes.mean()[changes.size() > len(cohort.cases) / 2]
        gains = average[(average.iloc[:, :-1] >= -protocol.margins - 1e-9).all(axis=1)].iloc[:, -1].round(9)
        if not len(gains) or gains.max() <= 0:
            return None
        tied = [tuple(np.atleast_1d(move).tolist()) for move in gains.index[gains == gains.max()]]
        return min(tied, key=lambda move: sum(map(abs, move)))


@dataclass(frozen=True)
class Characteristics:
    """Means over simulated trials of one design in one scenario."""

    scenario: str
    is_randomised: bool
    runs: int
    best: str  # the action that is truly best
    cases: float
    allocation: dict[str, float]  # cases on each action
    harms: dict[str, float]  # by yes/no safety outcome, like the next
    extra_harms: dict[str, float]
    violations: float  # as a share of the planned cases
    gain: float  # per case, with higher as better
    gate_shut: float  # the share of trials in which it ever did, like the shares below
    stopped_for_harm: float
    stopped_for_futility: float
    names_the_best: float  # standard care counts as named when the trial cannot tell
    names_another: float


def _batch(world: WhatIfWorld, seed: tuple[int, ...], count: int) -> list[dict[str, Any]]:
    """Simulate trials on one history, each by the design and at random, and keep a few figures of each."""
    rng, protocol, rows = np.random.default_rng(seed), world.protocol, []
    with one_thread():
        baseline = world.new_baseline(rng)
        for _ in range(count):
            cohort = world.cohort(rng, protocol.planned)[1]
            for variant in ("bounded", "randomised"):
                run = simulate(
                    protocol, baseline, cohort, variant, delay=world.scenario.delay, seed=int(rng.integers(2**32))
                )
                assert run.results
                found, moves = run.results.conclusion(), protocol.actions.moves(run.results.standards, run.actions)
                rows.append(
                    {
                        "is_randomised": variant == "randomised",
                        "cases": len(run.actions),
                        "moves": Counter(map(tuple, moves[run.departed].tolist())),
                        "harms": run.harms.sum(axis=0),
                        "extra_harms": run.extra_risks.sum(axis=0),
                        "violations": run.violated.sum() / protocol.planned,
                        "gain": run.gains.mean(),
                        "gate_shut": bool(run.gated or run.stopped == "harm"),
                        "stopped": run.stopped,
                        "named": max(found.rule, key=lambda part: part.cases).move if found.is_better else None,
                    }
                )
    return rows


def _summed_up(world: WhatIfWorld, runs: pd.DataFrame) -> Characteristics:
    protocol, best, standards = world.protocol, world.best_move(), set(world.history.standards.tolist())
    moves: Counter[tuple[int, ...]] = sum(runs["moves"], Counter())
    allocation = {"standard care": float(runs["cases"].sum() - moves.total()) / len(runs)}
    allocation |= {protocol.actions.move_text(move, standards): moves[move] / len(runs) for move in sorted(moves)}
    harms, extra_harms = (
        dict(zip((each.column for each in protocol.harms), np.mean(list(runs[part]), axis=0).tolist(), strict=True))
        for part in ("harms", "extra_harms")
    )
    return Characteristics(
        world.scenario.name,
        bool(runs["is_randomised"].iloc[0]),
        len(runs),
        protocol.actions.move_text(best, standards) if best else "standard care",
        float(runs["cases"].mean()),
        allocation,
        harms,
        extra_harms,
        float(runs["violations"].mean()),
        float(runs["gain"].mean()),
        float(runs["gate_shut"].mean()),
        float((runs["stopped"] == "harm").mean()),
        float((runs["stopped"] == "futility").mean()),
        float(np.mean([move == best for move in runs["named"]])),
        float(np.mean([move not in (best, None) for move in runs["named"]])),
    )


def operating_characteristics(
    protocol: Protocol,
    history: History,
    baseline: Baseline,
    scenarios: Sequence[WhatIf],
    runs: int = 1_000,
    report: Callable[[float], object] = lambda _: None,
) -> list[Characteristics]:
    """Simulate each scenario `runs` times by the design, and as often by equal randomisation, on joblib's workers."""
    from joblib import Parallel, delayed  # slow to import

    check_whole("runs", runs, 1)
    worlds = [WhatIfWorld.of(protocol, history, baseline, each) for each in checked_scenarios(protocol, scenarios)]
    starts, found = range(0, runs, _TRIALS_PER_HISTORY), []
    for place, world in enumerate(worlds):
        batches = (
            delayed(_batch)(world, (protocol.random_state, first), min(_TRIALS_PER_HISTORY, runs - first))
            for first in starts
        )
        rows = []
        for done, batch in enumerate(Parallel(return_as="generator")(batches), 1):
            rows += batch
            report((place + done / len(starts)) / len(worlds))
        found += [
            _summed_up(world, own) for _, own in pd.DataFrame(rows).astype({"named": object}).groupby("is_randomised")
        ]
    return found
