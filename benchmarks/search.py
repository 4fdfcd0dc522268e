"""The default remedy beside Fairlearn's, on the test rows of public tables. The group is never a feature."""

import os
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression

from benchmarks.output import mean_and_error, print_table, verdict
from benchmarks.public_tables import ADULT, COMPAS, GERMAN, PublicTable
from engine.analyses.search import Front, Objective, SearchConfig, run_search
from engine.analyses.thresholds import Analysis, AnalysisConfig, CostSettings, Learner, Outcome, Role, analyse
from engine.costs import Costs
from engine.fairness import Grouping
from engine.models import encoded
from engine.study import Searching, create_study
from engine.tables import Table

_SPLITS = 10
_MISS_COSTS = {COMPAS: 1, ADULT: 1, GERMAN: 5}  # in false alarms; German credit's are its own
_OURS, _BLIND = "The default remedy", "The default without the group"


def _set_up(source: PublicTable, split: int) -> tuple[Analysis, SearchConfig]:
    """The rule in use is the cheapest threshold of a logistic regression."""
    table = Table.of(source.load())
    features = tuple(name for name in table.frame if name not in (source.group, "event"))
    config = AnalysisConfig(Outcome("event", ("1",), ("0",)), (), (Learner("logistic"),), features, random_state=split)
    settings = CostSettings(Costs(false_positive=1, false_negative=_MISS_COSTS[source]))
    return analyse(table, config), SearchConfig(Grouping((source.group,)), features, settings, random_state=split)


def _fairlearns(source: PublicTable, analysis: Analysis, features: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    """Give each peer's cost and gap. They learn from all but the test rows, and their lots count by their chances."""
    frame, miss = analysis.table.frame.iloc[analysis.rows.positions], _MISS_COSTS[source]
    is_test, events, groups = analysis.roles == Role.TEST, analysis.rows.events, frame[source.group].to_numpy(str)
    matrix = encoded(frame[list(features)][~is_test])[0].encode(frame[list(features)])
    train = np.flatnonzero(~is_test)
    model = LogisticRegression(max_iter=1000).fit(matrix[train], events[train])
    # ThresholdOptimizer has no costs, so each event is repeated as often as a miss is dearer.
    priced = np.repeat(train, np.where(events[train], miss, 1))
    chances = {}
    for name, rows in {"ThresholdOptimizer": train, "ThresholdOptimizer, events repeated": priced}.items():
        if rows is train or miss > 1:
            peer = ThresholdOptimizer(estimator=model, prefit=True, predict_method="predict_proba")
            peer.fit(matrix[rows], events[rows].astype(int), sensitive_features=groups[rows])
            chances[name] = peer._pmf_predict(matrix[is_test], sensitive_features=groups[is_test])[:, 1]
    errors = {"fp": 2 / (1 + miss), "fn": 2 * miss / (1 + miss)}
    for bound in (0.01, 0.05):
        mixture = ExponentiatedGradient(
            LogisticRegression(max_iter=1000),
            DemographicParity(difference_bound=bound),
            objective=ErrorRate(costs=errors),
        ).fit(matrix[train], events[train].astype(int), sensitive_features=groups[train])
        chances[f"ExponentiatedGradient, bound {bound}"] = mixture._pmf_predict(matrix[is_test])[:, 1]
    return {
        name: (
            float(np.where(events[is_test], miss * (1 - own), own).mean()),
            float(np.ptp([own[groups[is_test] == group].mean() for group in np.unique(groups)])),
        )
        for name, own in chances.items()
    }


def _one_split(source: PublicTable, split: int) -> dict[str, tuple[float, float]]:
    analysis, config = _set_up(source, split)
    search = run_search(analysis, config)
    picks = {
        _OURS: Front(search, config).pick(),
        _BLIND: Front(search, config, may_use_groups=False).pick(),
        "The rule in use": search.baselines[0],
    }
    ours = {
        name: (own.figure(Objective.COST, on_test=True).value, own.figure(config.gap, on_test=True).value)
        for name, own in picks.items()
        if own
    }
    return ours | _fairlearns(source, analysis, config.features)


def _beside_fairlearn(source: PublicTable) -> None:
    """A peer wins if it is lower on both figures, each by more than two standard errors of the paired difference."""
    splits = joblib.Parallel(n_jobs=-1)(joblib.delayed(_one_split)(source, split) for split in range(_SPLITS))
    figures, rows = {name: np.array([own[name] for own in splits]) for name in splits[0]}, []
    for number, (name, own) in enumerate(figures.items()):
        lead = figures[_OURS] - own
        wins = (lead.mean(axis=0) > 2 * lead.std(axis=0, ddof=1) / np.sqrt(_SPLITS)).all()
        rows.append(
            {
                "Remedy": name,
                "Cost per case": mean_and_error(list(own[:, 0]), 3),
                "Parity gap": mean_and_error(list(own[:, 1]), 3),
                "Ours is not beaten on both": verdict(not wins) if number > 2 else "",
            }
        )
    print_table(f"{source.name}, a miss costing {_MISS_COSTS[source]}", rows)


def _seconds(source: PublicTable) -> dict[str, str]:
    """As the app runs it: in a new worker, with the baselines and the test figures."""
    analysis, search_config = _set_up(source, 0)
    contents = create_study(source.name).store
    listing = contents.analyses.add(analysis, contents.add_table(source.file, analysis.table), CostSettings())
    start = time.perf_counter()
    contents.jobs.wait_for(Searching(listing.id, search_config))
    seconds = time.perf_counter() - start
    return {"Table": source.name, "With 60 networks (target < 30 s)": f"{seconds:.0f} s, {verdict(seconds < 30)}"}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        print_table("The time for a search", [_seconds(source) for source in _MISS_COSTS])
    for source in _MISS_COSTS:
        _beside_fairlearn(source)
