"""Real people's held-out choices, predicted from their own answers alone and with everyone's."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

from benchmarks.choice_sets import KIDNEY, RAIL, Split
from benchmarks.output import mean_and_error, print_table, verdict
from benchmarks.peer_logit import xlogit_values
from benchmarks.public_tables import PublicTable
from engine.choices import fit_choices
from engine.preferences import Elicitation

_SEEDS = range(100, 110)  # the priors were settled on other seeds
_POOLED_TARGETS = {("Kidney", 5): 82.0, ("Kidney", 10): 84.5, ("Rail", 8): 75.0}
_TRIAGE = PublicTable("Triage", "ktas_triage.csv", "", lambda frame: frame)
_TRIAGE_RUNS = 20


def alone(split: Split) -> np.ndarray:
    values = np.empty(len(split.rows))
    for _, own in split.rows.groupby("respondent"):
        elicitation, given = Elicitation(own[split.attributes]), own[split.is_given[own.index]]
        for first in given.index[::2]:
            elicitation.tell(first, first + 1, "first" if given.at[first, "chosen"] else "second")
        values[own.index] = elicitation.ranking()["value"][own.index]
    return values


def logistic(split: Split) -> np.ndarray:
    """scikit-learn's default, on the differences of standardised attributes, taken both ways round."""
    options, values = split.rows[split.attributes], np.empty(len(split.rows))
    features = ((options - options.mean()) / options.std()).to_numpy()
    for _, own in split.rows.groupby("respondent"):
        firsts = own.index[split.is_given[own.index]][::2]
        gaps, won = features[firsts] - features[firsts + 1], own.loc[firsts, "chosen"].to_numpy()
        model = LogisticRegression(fit_intercept=False).fit(np.vstack([gaps, -gaps]), np.append(won, 1 - won))
        values[own.index] = model.decision_function(features[own.index])
    return values


def pooled(split: Split) -> np.ndarray:
    given = split.rows[split.is_given]
    with warnings.catch_warnings(action="ignore"):
        model = fit_choices(given, respondent="respondent", task="task", chosen="chosen", attributes=split.attributes)
    return pd.concat(model.utility(own, who) for who, own in split.rows.groupby("respondent")).sort_index().to_numpy()


def _accuracies(choices: pd.DataFrame, answers: int, seed: int) -> list[float]:
    split = Split.of(choices, answers, seed)
    return [100 * split.accuracy(method(split)) for method in (alone, logistic, pooled, xlogit_values)]


def _row(table: PublicTable, answers: int) -> dict[str, str]:
    choices = table.load()
    runs = np.array(Parallel(-1)(delayed(_accuracies)(choices, answers, seed) for seed in _SEEDS))
    own, plain, together, peer = runs.mean(axis=0)
    target = _POOLED_TARGETS.get((table.name, answers))
    return {
        "Set, answers": f"{table.name}, {answers}",
        "One person": f"{own:.1f}",
        "Logistic regression": f"{plain:.1f}",
        "Difference (target ≥ −0.5)": f"{mean_and_error(runs[:, 0] - runs[:, 1], 1)}, {verdict(own >= plain - 0.5)}",
        "Pooled": f"{together:.1f}" + (f" (≥ {target:g}, {verdict(together >= target)})" if target else ""),
        "xlogit": f"{peer:.1f}",
        "Difference (target ≥ 0)": f"{mean_and_error(runs[:, 2] - runs[:, 3], 1)}, {verdict(together >= peer)}",
    }


def triage(cases: pd.DataFrame, answers: int, seed: int) -> float:
    """Answer random pairs of complaints by the expert's level, and correlate the values with it."""
    rng, urgency = np.random.default_rng(seed), -cases["KTAS_expert"].to_numpy()
    elicitation = Elicitation(cases[["Chief_complain"]])
    while len(elicitation.answers) < answers:
        first, second = rng.choice(len(cases), 2, replace=False).tolist()
        if urgency[first] != urgency[second]:
            elicitation.tell(first, second, "first" if urgency[first] > urgency[second] else "second")
    return float(spearmanr(elicitation.ranking()["value"].sort_index(), urgency).statistic)


def main() -> None:
    sets = [(KIDNEY, answers) for answers in (5, 10, 15, 25)] + [(RAIL, 5), (RAIL, 8)]
    print_table("Held-out choices predicted, in per cent", [_row(*each) for each in sets])
    cases = _TRIAGE.load()
    runs = {answers: [triage(cases, answers, 100 + run) for run in range(_TRIAGE_RUNS)] for answers in (40, 100, 300)}
    print_table(
        "Triage complaints, by their text alone",
        [{"Answers": str(answers), "Rank correlation": mean_and_error(own, 2)} for answers, own in runs.items()],
    )
    print(f"\nTarget at 100 answers (≥ 0.5): {verdict(np.mean(runs[100]) >= 0.5)}.")
