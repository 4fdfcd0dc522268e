"""The hybrid away from its usual conditions, the stop rule, and whether its statements of trust hold."""

import math

import numpy as np

from benchmarks.output import mean_and_error, print_table, verdict
from benchmarks.people import leaders, make_person, rank_of_pick, tau, true_ranks
from benchmarks.runs import RUNS, interviews
from engine.preferences import ElicitationSettings, Goal, Results, StoppingRule

_COIN_FLIPS = 0.5


def _conditions(name: str, *, count: int = 100, slips: float = 0.1, ratio: float | None = None) -> dict[str, str]:
    results = []
    for run in range(RUNS):
        person = make_person(run, count=count, slips=slips)
        *_, last = interviews(person, ElicitationSettings(noise_to_prior=ratio, random_state=run))
        table, values, truth = Results(last.fit).ranking().sort_index(), last.fit.means, true_ranks(person.utility)
        unseen = (table["comparisons"] == 0).to_numpy()
        results.append(
            (
                rank_of_pick(values, person.utility),
                tau(values, person.utility),
                tau(values[unseen], person.utility[unseen]) if unseen.sum() > 1 else np.nan,
                ((table["rank_low"] <= truth) & (truth <= table["rank_high"])).mean(),
                StoppingRule(last).beats_chance(),
            )
        )
    ranks, taus, unseen_taus, covered, passed = np.array(results, float).T
    unseen_taus = unseen_taus[~np.isnan(unseen_taus)]
    return {
        "Condition": name,
        "True rank of the pick": mean_and_error(ranks, 1),
        "Tau": mean_and_error(taus, 2),
        "Tau, options never shown": mean_and_error(unseen_taus, 2) if len(unseen_taus) > 1 else "all shown",
        "90% rank intervals cover": f"{covered.mean():.0%}",
        "“Better than chance”": f"{passed.mean():.0%}",
    }


def _stops(goal: Goal, count: int, slips: float) -> np.ndarray:
    """By run: the answers at which the leader was called clear (NaN: never), and the hit then and at the end."""
    results = []
    for run in range(RUNS):
        person = make_person(run, count=count, slips=slips)
        is_top = true_ranks(person.utility) <= math.ceil(count / 20)
        steps = list(interviews(person, ElicitationSettings(goal, random_state=run)))
        stop = next((step for step in steps if StoppingRule(step).progress().leader_is_clear), None)
        hits = [is_top[leaders(step.fit.means)].mean() for step in (stop or steps[-1], steps[-1])]
        results.append((len(stop.answers) if stop else np.nan, *hits))
    return np.array(results)


def _stop_rule(goal: Goal, count: int) -> dict[str, str]:
    answers, hit, hit_at_end = _stops(goal, count, 0.1).T
    fired = ~np.isnan(answers)
    on_flips = (~np.isnan(_stops(goal, count, _COIN_FLIPS)[:, 0])).mean()
    return {
        "Goal": goal,
        "Options": f"{count:,}",
        "Fires by 40 answers": f"{fired.mean():.0%}",
        "Mean answers then": f"{answers[fired].mean():.0f}" if fired.any() else "",
        "Hit when it fires": f"{hit[fired].mean():.0%}" if fired.any() else "",
        "Hit at 40, all runs": f"{hit_at_end.mean():.0%}",
        "Fires on coin flips (target ≤ 5%)": f"{on_flips:.1%}, {verdict(on_flips <= 0.05)}",
    }


def main() -> None:
    rows = [_conditions(f"{slips:.0%} slips", slips=slips) for slips in (0, 0.1, 0.2, 0.3)]
    rows.append(_conditions("coin flips", slips=_COIN_FLIPS))
    rows += [_conditions(f"noise-to-prior {ratio}", ratio=ratio) for ratio in (0.1, 1, 3)]
    rows += [_conditions(f"{count:,} options", count=count) for count in (12, 2000)]
    print_table("Other conditions", rows)
    goals: list[Goal] = ["both", "best"]
    print_table("The stop rule", [_stop_rule(goal, count) for goal in goals for count in (12, 100, 2000)])
