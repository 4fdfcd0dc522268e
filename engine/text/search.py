"""What a search found, in plain sentences and tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from engine.analyses.search import HIGHER_IS_BETTER, INACCURATE, Candidate, Front, Objective, SearchResult
from engine.analyses.thresholds import Words
from engine.fairness import FEW, GAP_RATES
from engine.rounding import PER, points, rounded, with_interval
from engine.text.costs import TOO_GOOD_AUC, per_thousand
from engine.text.decision import USES_THE_GROUP
from engine.text.key_figures import KeyFigure
from engine.wording import counted, listed, named

TITLES: dict[str, str] = {
    Objective.COST: f"Cost per {PER:,}",
    **{gap: f"{gap} (points)" for gap in GAP_RATES},
    Objective.MISSED: f"Missed per {PER:,}",
    Objective.FLAGGED: "Flagged (%)",
    Objective.ACCURACY: "Balanced accuracy (%)",
    Objective.AUC: Objective.AUC,
    Objective.F1: Objective.F1,
    Objective.GESD: Objective.GESD,
}
# To the titles' units.
FACTORS: dict[str, int] = dict.fromkeys([*GAP_RATES, Objective.ACCURACY, Objective.FLAGGED], 100) | {
    Objective.COST: PER,
    Objective.MISSED: PER,
}


def _form(measure: str, words: Words) -> Callable[[float], str]:
    if measure == Objective.COST:
        return partial(per_thousand, words=words)
    if measure == Objective.MISSED:
        return lambda share: rounded(PER * share)
    return points if measure in FACTORS else rounded if measure == Objective.GESD else "{:.2f}".format


def search_figures(front: Front, chosen: Candidate, *, on_test: bool) -> list[KeyFigure]:
    """Set the pick's gap, performance and workload against those of the first baseline."""
    reference, words = front.search.baselines[0], front.config.settings.words
    return [
        KeyFigure.of(
            TITLES[measure],
            chosen.figure(measure, on_test=on_test),
            form,
            f"{reference.name}: {form(reference.figure(measure, on_test=on_test).value)}",
            "a group has no such case",
        )
        for measure in (*front.axes, Objective.MISSED, Objective.FLAGGED)
        if measure in chosen.figures
        for form in [_form(measure, words)]
    ]


def headline(front: Front, chosen: Candidate, *, on_test: bool) -> str:
    reference, gap = front.search.baselines[0], front.config.gap
    own, before = (each.figure(gap, on_test=on_test) for each in (chosen, reference))
    if not (own.is_known and before.is_known):
        return "A group has too few cases among these rows to show the gap."
    if chosen is reference:
        return f"{chosen.name} is the best trade-off: no remedy is worth what it gives up."
    doubt = ", which chance could explain" if own.minus(before).clearance <= 0 else ""
    return f"{chosen.name}: the {gap.lower()} goes from {points(before.value)} to {points(own.value)} points{doubt}."


def caveats(front: Front, chosen: Candidate, *, on_test: bool) -> list[str]:
    """Say what changes the reading of the pick, such as a remedy that beats it on both axes of the chart."""
    signs = [-1 if axis in HIGHER_IS_BETTER else 1 for axis in front.axes]

    def place(candidate: Candidate) -> list[float]:
        return [
            sign * candidate.figure(axis, on_test=on_test).value for sign, axis in zip(signs, front.axes, strict=True)
        ]

    better = [
        each.name
        for each in dict.fromkeys([*front.search.baselines, *front.members])
        if not each.broken_guards and (front.may_use_groups or not each.by_group) and each.has_risks
        if all(theirs < own for theirs, own in zip(place(each), place(chosen), strict=True))
    ]
    found = [USES_THE_GROUP] if chosen.by_group else []
    return found + ([f"On these rows, {named(better, most=2)} did better on both axes."] if better else [])


def nothing_feasible(search: SearchResult) -> str:
    reasons = Counter(reason for each in (*search.baselines, *search.candidates) for reason in each.broken_guards)
    return (
        "No remedy stays within the limits "
        f"({listed(f'{reason}: {count}' for reason, count in reasons.most_common())}). "
        "Check the costs, loosen a limit, or bring other features."
    )


def notes(front: Front) -> list[str]:
    search, gap, found = front.search, front.config.gap, []
    narrowest = min(each.figure(gap).value for each in front.members)
    held_back = [
        each.figure(gap).value
        for each in search.candidates
        if each.broken_guards and set(each.broken_guards) <= set(INACCURATE) and each.figure(gap).value < narrowest / 2
    ]
    if held_back:
        found.append(
            f"{counted(len(held_back), 'model')} narrowed the gap much further, to as little as "
            f"{points(min(held_back))} points, but gave up more accuracy than you allowed."
        )
    if (auc := max(each.figure(Objective.AUC).value for each in front.members)) > TOO_GOOD_AUC:
        found.append(
            f"An AUC of {auc:.2f} is often a leak: check that every feature is known at the time of the decision."
        )
    if search.too_small:
        found.append(f"The gaps leave out {counted(len(search.too_small), 'group')} of under {FEW} people to judge by.")
    return found


def about(candidate: Candidate) -> str:
    broken = f" It is ruled out, because it {listed(candidate.broken_guards)}." if candidate.broken_guards else ""
    return " ".join([candidate.about + broken, *([USES_THE_GROUP] if candidate.by_group else [])])


def figures_table(front: Front, candidates: Sequence[Candidate], *, on_test: bool) -> pd.DataFrame:
    wanted = dict.fromkeys([*front.axes, Objective.MISSED, Objective.FLAGGED, Objective.AUC, *front.first_weights])
    measures = [name for name in wanted if name in front.search.baselines[0].figures]

    def cell(candidate: Candidate, measure: str) -> str:
        figure = candidate.figure(measure, on_test=on_test)
        is_comparable = candidate.has_risks or measure not in (Objective.AUC, Objective.GESD)
        return (
            with_interval(figure, _form(measure, front.config.settings.words))
            if figure.is_known and is_comparable
            else ""
        )

    return pd.DataFrame(
        {"Remedy": f"{each.name} (ruled out: {listed(each.broken_guards)})" if each.broken_guards else each.name}
        | {TITLES[name]: cell(each, name) for name in measures}
        for each in candidates
    )


def figures_download(front: Front) -> pd.DataFrame:
    """Tabulate every remedy's figures at full precision, as shares and per case."""
    return pd.DataFrame(
        {"Remedy": each.name, "On the front": each in front.members, "Ruled out": listed(each.broken_guards)}
        | {name: each.figure(name).value for name in TITLES}
        | {f"{name}, test": each.figure(name, on_test=True).value for name in TITLES if each.tested}
        | {"About": about(each)}
        for each in (*front.search.baselines, *front.search.candidates)
    )
