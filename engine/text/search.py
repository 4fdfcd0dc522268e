"""What a search found, in plain sentences and tables."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from engine.analyses.groups import GroupMetrics
from engine.analyses.search import BY_GROUP, INACCURATE, Candidate, Figures, Objective, SearchResult, losses, regrets
from engine.analyses.thresholds import Words
from engine.fairness import FEW, LEVEL, GroupMeasure, widest_gap
from engine.rounding import PER, percent, points, rounded, with_interval
from engine.text.costs import TOO_GOOD_AUC, per_thousand
from engine.wording import counted, listed

TITLES: dict[str, str] = {
    Objective.PARITY: "Gap between groups (points)",
    Objective.ACCURACY: "Balanced accuracy (%)",
    Objective.AUC: Objective.AUC,
    Objective.ODDS: "Gap in errors (points)",
    Objective.GESD: Objective.GESD,
    Objective.COST: f"Cost per {PER:,}",
    Objective.F1: Objective.F1,
    Objective.FLAGGED: "Flagged (%)",
}
NAMES: dict[str, str] = {measure: measure for measure in TITLES} | {
    Objective.PARITY: "Gap between groups",
    Objective.ODDS: "Gap in errors",
}
FACTORS: dict[str, int] = {
    Objective.PARITY: 100,
    Objective.ACCURACY: 100,
    Objective.ODDS: 100,
    Objective.FLAGGED: 100,
    Objective.COST: PER,
}  # to the titles' units


def headline(search: SearchResult, chosen: Candidate, *, on_test: bool) -> str:
    own, plain = (_figures(each, on_test) for each in (chosen, search.baselines[0]))
    if not own[Objective.PARITY].is_known:
        return "A group has no case among the test rows, so they cannot show the gap."
    return (
        f"{chosen.name} has a gap between groups of {points(own[Objective.PARITY].value)} points, against the "
        "plain model's "
        f"{points(plain[Objective.PARITY].value)}. Its balanced accuracy is "
        f"{percent(own[Objective.ACCURACY].value)}, against "
        f"{percent(plain[Objective.ACCURACY].value)}."
    )


def doubt(search: SearchResult, chosen: Candidate, *, on_test: bool) -> str:
    own, plain = (_figures(each, on_test)[Objective.PARITY] for each in (chosen, search.baselines[0]))
    return "On so few cases, the two gaps are not clearly different." if own.minus(plain).clearance <= 0 else ""


def beside_the_rule_in_use(search: SearchResult, metrics: GroupMetrics) -> str:
    """The plain model is not the user's own rule, which is the one that they have just been looking at."""
    rates = [
        own
        for group in metrics.groups
        if group.name in search.groups and (own := group.measures[GroupMeasure.FLAGGED].share)
    ]
    counts = metrics.decided.tally.counts
    return (
        f"The rule in use has a gap of {with_interval(widest_gap(rates), points)} points at a balanced accuracy of "
        f"{percent((counts.sensitivity.value + counts.specificity.value) / 2)}, and flags "
        f"{percent(counts.flag_rate.value)}. The search weighs both outcomes the same, so its models may flag quite "
        "another share."
    )


def _figures(candidate: Candidate, on_test: bool) -> Figures:
    return candidate.tested if on_test and candidate.tested else candidate.figures


def rivals(
    search: SearchResult,
    on_front: Sequence[Candidate],
    chosen: Candidate,
    weights: Mapping[str, float],
    *,
    on_test: bool,
) -> str:
    """Say which baselines win: on both the gap and accuracy, or else by the user's weights."""
    own = _figures(chosen, on_test)
    if not own[Objective.PARITY].is_known:
        return ""
    on_both = [
        each
        for each in search.baselines
        if (theirs := _figures(each, on_test))[Objective.PARITY].value <= own[Objective.PARITY].value
        and theirs[Objective.ACCURACY].value >= own[Objective.ACCURACY].value
    ]
    eligible = [each for each in search.baselines if each.has_risks and not each.broken_guards and each not in on_both]
    own_regret, *theirs_all = regrets([chosen, *eligible], on_front, weights)
    dominates = [row.all() for row in losses(eligible, list(weights)) <= losses([chosen], list(weights))]
    by_weights = [
        each
        for each, regret, is_better in zip(eligible, theirs_all, dominates, strict=True)
        if not on_test and (is_better or regret < own_regret)
    ]
    found = [
        f"{how} {listed(each.name.lower() for each in winners)}."
        for winners, how in (
            (on_both, "It is matched or beaten on both figures by a baseline:"),
            (by_weights, "By your weights, a baseline does better:"),
        )
        if winners
    ]
    if any(each.name == BY_GROUP for each in (*on_both, *by_weights)):
        found.append("Per-group thresholds use the group at the time of the decision, which may be unlawful.")
    return " ".join(found) or "No baseline beats it on both figures."


def nothing_feasible(search: SearchResult) -> str:
    reasons = Counter(reason for each in search.candidates for reason in each.broken_guards)
    return (
        f"None of the {len(search.candidates)} candidates stays within the limits "
        f"({listed(f'{reason}: {count}' for reason, count in reasons.most_common())}). Give up more accuracy, try "
        "more candidates, or use a baseline."
    )


def notes(search: SearchResult, on_front: Sequence[Candidate]) -> list[str]:
    found = []
    narrowest = min(each.figures[Objective.PARITY].value for each in on_front)
    held_back = [
        each.figures[Objective.PARITY].value
        for each in search.candidates
        if each.broken_guards
        and set(each.broken_guards) <= set(INACCURATE)
        and each.figures[Objective.PARITY].value < narrowest / 2
    ]
    if held_back:
        found.append(
            f"{counted(len(held_back), 'candidate')} narrowed the gap much further, to as little as "
            f"{points(min(held_back))} points, but gave up more accuracy than you allowed."
        )
    if sum(each.gesd_p_value <= LEVEL for each in on_front) < len(on_front) / 2:
        found.append("On most of the front, GESD is no larger than chance makes it, so its weight mostly picks noise.")
    if (auc := max(each.figures[Objective.AUC].value for each in on_front)) > TOO_GOOD_AUC:
        found.append(
            f"An AUC of {auc:.2f} is often a leak: check that every feature is known at the time of the decision."
        )
    if search.too_small:
        found.append(f"The gaps leave out {counted(len(search.too_small), 'group')} of under {FEW} people to judge by.")
    return found


def about(candidate: Candidate) -> str:
    return candidate.about + (
        f" By the search's limits, it {listed(candidate.broken_guards)}." if candidate.broken_guards else ""
    )


def _form(measure: str, words: Words) -> Callable[[float], str]:
    if measure == Objective.COST:
        return lambda cost: per_thousand(cost, words)
    return points if measure in FACTORS else rounded if measure == Objective.GESD else "{:.2f}".format


def figures_table(candidates: Sequence[Candidate], words: Words, *, with_test: bool) -> pd.DataFrame:
    rows = []
    for each in candidates:
        for use, figures in (("Search (optimistic)", each.figures), ("Test", each.tested if with_test else None)):
            if figures is None:
                continue
            cells = {title: with_interval(figures[name], _form(name, words)) for name, title in TITLES.items()}
            if not each.has_risks:
                cells |= {
                    name: f"{_form(name, words)(figures[name].value)} (not comparable)"
                    for name in (Objective.AUC, Objective.GESD)
                }
            rows.append({"Model": each.name, "Rows": use} | cells)
    return pd.DataFrame(rows)


def figures_download(search: SearchResult, on_front: Sequence[Candidate], *, with_test: bool) -> pd.DataFrame:
    """Tabulate every model's figures at full precision, as shares and per case."""
    return pd.DataFrame(
        {"Model": each.name, "On the front": each in on_front, "Outside the limits": listed(each.broken_guards)}
        | {NAMES[name]: each.figures[name].value for name in TITLES}
        | ({f"{NAMES[name]}, test": each.tested[name].value for name in TITLES} if with_test and each.tested else {})
        | {"About": each.about}
        for each in (*search.baselines, *search.candidates)
    )
