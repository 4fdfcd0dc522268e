"""Simulated rooms: how often segments are claimed, how good the ranking is, and how long the result takes."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.output import print_table, verdict
from benchmarks.people import Person, make_person, make_taste, standardised, tau, true_ranks
from engine.preferences import CommonScale, ElicitationSettings, ElicitationState, RoomResult, TableSpace

Tastes = Callable[[pd.DataFrame, int, np.random.Generator], list[np.ndarray]]
_FIRST_SEED = 10_000  # the test's level was settled on seeds below this


def _camps(correlation: float, share: float = 0.5) -> Tastes:
    def tastes(options: pd.DataFrame, people: int, rng: np.random.Generator) -> list[np.ndarray]:
        new = partial(make_taste, options, rng)
        first = new()
        second = correlation * first + np.sqrt(1 - correlation**2) * new()
        return [(first if person < share * people else second) + 0.5 * new() for person in range(people)]

    return tastes


def _around_one(own: float) -> Tastes:
    def tastes(options: pd.DataFrame, people: int, rng: np.random.Generator) -> list[np.ndarray]:
        new = partial(make_taste, options, rng)
        shared = new()
        return [shared + own * new() for _ in range(people)]

    return tastes


def _along_a_line(draw: str) -> Tastes:
    def tastes(options: pd.DataFrame, people: int, rng: np.random.Generator) -> list[np.ndarray]:
        new = partial(make_taste, options, rng)
        shared, line = new(), new()
        places = rng.standard_normal(people) if draw == "normal" else rng.uniform(-1, 1, people)
        return [shared + place * line + 0.3 * new() for place in places]

    return tastes


def _ideal_points(*columns: str, power: int) -> Tastes:
    def tastes(options: pd.DataFrame, people: int, rng: np.random.Generator) -> list[np.ndarray]:
        ideals = rng.random((people, len(columns)))
        return [-(abs(options[list(columns)].to_numpy() - ideal) ** power).sum(axis=1) for ideal in ideals]

    return tastes


WITH_CAMPS = {
    "Opposite camps, 15 and 15": _camps(-1),
    "Opposite camps, 22 and 8": _camps(-1, 22 / 30),
    "Camps whose tastes correlate at −0.5": _camps(-0.5),
    "Camps with unrelated tastes": _camps(0),
}
SMOOTH = {
    "One shared taste": _around_one(0.5),
    "Mostly their own tastes": _around_one(2),
    "A bell curve along one line": _along_a_line("normal"),
    "An even spread along one line": _along_a_line("uniform"),
    "Own ideals on one number": _ideal_points("x0", power=2),
    "Own ideals on two numbers": _ideal_points("x0", "x1", power=1),
}


def simulate(
    seed: int, tastes: Tastes, people: int, *, answers: int = 25, options: int = 60
) -> tuple[CommonScale, list[ElicitationState], np.ndarray]:
    table, rng = make_person(seed, count=options).options, np.random.default_rng([seed, people])
    truths = standardised(np.array(tastes(table, people, rng)).T).T
    common_scale, interviews = CommonScale(TableSpace.checked(table)), []
    for truth in truths:
        person = Person(table, truth, rng, slips=0.1)
        state = ElicitationState(common_scale.start, ElicitationSettings(random_state=int(rng.integers(2**31))))
        while len(state.answers) < answers and (question := state.ask()):
            pair = question.first, question.second
            state = state.after(state.answered([(*pair, person.answer(*pair))]))
        interviews.append(state)
    return common_scale, interviews, truths


def _group(common_scale: CommonScale, interviews: list[ElicitationState]) -> RoomResult:
    return RoomResult.of(common_scale, {str(n): (each, "ab"[n % 2]) for n, each in enumerate(interviews)})


def _rooms(seed: int, tastes: Tastes, sizes: tuple[int, ...], options: int, answers: int) -> list[dict[str, float]]:
    """The largest room is also cut into smaller ones, which share its options and its kind of taste."""
    common_scale, interviews, truths = simulate(seed, tastes, max(sizes), options=options, answers=answers)
    found = []
    for size in sizes:
        for start in range(0, max(sizes) - size + 1, size):
            group, truth = (
                _group(common_scale, interviews[start : start + size]),
                truths[start : start + size].mean(axis=0),
            )
            is_claimed = bool(group.segments)
            ranking, ranks = group.ranking.sort_index(), true_ranks(truth)
            covered = ((ranking["rank_low"] <= ranks) & (ranks <= ranking["rank_high"])).mean()
            taus = {"tau": tau(group.average, truth), "alone": tau(group.values.mean(axis=0), truth)}
            found.append({"people": size, "claimed": is_claimed, "covered": covered} | taus)
    return found


def _means(name: str, sizes: tuple[int, ...], answers: int, options: int = 60) -> pd.DataFrame:
    """Give a row for each size of this kind of room."""
    tastes = (WITH_CAMPS | SMOOTH)[name]
    runs = Parallel(-1)(delayed(_rooms)(_FIRST_SEED + seed, tastes, sizes, options, answers) for seed in range(20))
    return pd.DataFrame([room for run in runs for room in run]).groupby("people").mean()


def _row(name: str, answers: int, means: pd.DataFrame) -> dict[str, str]:
    """Give the range over several kinds of room. It meets a target only if each of them does."""

    def span(column: str, form: str) -> str:
        return " to ".join(dict.fromkeys(format(end, form) for end in (means[column].min(), means[column].max())))

    target = "" if name in WITH_CAMPS else f"≤ 5%, {verdict(means['claimed'].max() <= 0.05)}"
    if name.startswith("Opposite") and answers == 25:
        target = f"≥ 90%, {verdict(means['claimed'].min() >= 0.9)}"
    is_calibrated = ((100 * means["covered"]).round() - 80).abs().max() <= 5
    return {
        "Room": name,
        "Answers each": str(answers),
        "Segments claimed": span("claimed", ".0%"),
        "Target": target,
        "Tau, together": span("tau", ".2f"),
        "Tau, each alone": span("alone", ".2f"),
        "80% rank intervals cover": f"{span('covered', '.0%')}, {verdict(is_calibrated)}",
    }


def _seconds(common_scale: CommonScale, interviews: list[ElicitationState], people: int) -> float:
    """From the bare answers, as after a restart."""
    fresh = [ElicitationState(each.start, each.settings, each.answers) for each in (interviews * 10)[:people]]
    start = time.perf_counter()
    group = _group(CommonScale(common_scale.start), fresh)
    _ = group.ranking, group.tree, group.option_sides, group.attribute_sides, group.roles_p_value
    return time.perf_counter() - start


def main() -> None:
    common_scale, interviews, _ = simulate(_FIRST_SEED, _camps(-1), 100, answers=40)
    seconds = {people: _seconds(common_scale, interviews, people) for people in (100, 300, 1000)}
    print_table(
        "The group result without segments, 40 answers each",
        [
            {"People": f"{people:,}", "Time": f"{took:.2f} s", "Per person": f"{1000 * took / people:.1f} ms"}
            for people, took in seconds.items()
        ],
    )
    growth = seconds[1000] / seconds[100]
    print(f"\nUnder 2 s at 100: {verdict(seconds[100] < 2)}. Ten times the people take {growth:.1f} times as long.")
    rows = []
    for answers in (10, 25):
        rows += [_row(name, answers, _means(name, (30,), answers)) for name in WITH_CAMPS]
        smooth = [_means(name, (10, 30), answers) for name in SMOOTH]
        smooth += [_means(name, (30,), answers, 12) for name in list(SMOOTH)[2:5] if answers == 10]
        rows.append(_row("No camps", answers, pd.concat(smooth)))
    print_table("Segments and ranks", rows)
