"""The report's record of settings, seeds and versions."""

import platform
from collections.abc import Iterator
from importlib import metadata

import pandas as pd

from engine._wording import listed, named
from engine.fairness._rebuild._blend import METHOD_NAMES
from engine.policies._search._findings import NAMES
from engine.report._document import Blocks, Table, Text
from engine.report._fairness import finished_audits
from engine.study._contents import Contents
from engine.study._requests import Searching

_PACKAGES = (
    "weighpoint",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "torch",
    "gpytorch",
    "pot",
    "shap",
    "lime",
    "pymoo",
    "fairlearn",
    "plotly",
)


def blocks(contents: Contents) -> Blocks:
    yield Text(
        "The methods are Weighpoint's own, rebuilt from partial sources. The adapted forms differ from the "
        "publications in ways that its manual lists. Intervals of shares are Wilson's, and those of gaps Newcombe's."
    )
    versions = [f"Python {platform.python_version()}", *filter(None, map(_version, _PACKAGES))]
    yield Text(
        f"This report was written with {listed(versions, most=len(versions))}. Models, scores, searches, audits of "
        "explanations, the decision and trials are as they were stored. Other figures are worked out again from the "
        "stored tables and answers.",
        "note",
    )
    if rows := list(_settings(contents)):
        yield Table("Settings and seeds", pd.DataFrame(rows, columns=["Method", "For", "Settings", "Seed"]))


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:  # a clone that runs without being installed
        return ""


def _settings(contents: Contents) -> Iterator[tuple[str, str, str, int]]:
    for listing in contents.analyses.listings:
        recipe = listing.recipe
        if not recipe.is_found:
            split = (
                f"test rows from {recipe.split.column}"
                if recipe.split.column
                else f"{recipe.split.test_share:.0%} of rows for a test"
            )
            features = f"; features {listed(recipe.features, most=60)}" * bool(recipe.features)
            settings = f"{listed(recipe.score_names, most=12)}; calibration {recipe.calibration}; {split}{features}"
            yield "Cost-sensitive threshold", listing.name, settings, recipe.random_state
        for job in contents.jobs.of(Searching, listing.id):
            if job.state == "done":
                wishes = job.request.wishes
                settings = (
                    f"{wishes.genes}; {wishes.population} candidates over {wishes.generations} generations; objectives "
                    f"{listed(map(NAMES.get, wishes.objectives), most=9)}; groups by "
                    f"{named(wishes.grouping.columns)}; up to {100 * wishes.slack:g} points of accuracy given up; "
                    f"features {listed(wishes.features, most=60)}"
                )
                yield "Search (FEU)", listing.name, settings, wishes.random_state
    for title, audit in finished_audits(contents):
        own = audit.request.settings
        yield (
            "GESD",
            title,
            f"{own.form}; explainers {own.explainers}; up to {own.rows_per_group} cases a group",
            own.random_state,
        )
    for question in contents.elicitations:
        elicitation = contents.elicitation(question.name)
        used = elicitation.settings
        settings = (
            f"{used.model}; goal {used.goal}; depth {used.max_depth}; noise to prior {used.noise_to_prior or 0:.3g}"
        )
        if elicitation.workshop.is_planned:
            settings += (
                f"; {elicitation.workshop.plan.questions} questions each, with a seed offset by the person's name"
            )
        yield "Preferences (DT-PBO)", question.name, settings, used.random_state
    for outside in contents.outside.listings:
        yield (
            "Outside audit (RECAST)",
            outside.name,
            METHOD_NAMES[outside.approach.method if outside.approach else "blend"],
            0,
        )
    for trial in contents.trials.listings:
        yield (
            "Trial (SafeOpt-CPC)",
            trial.name,
            f"{trial.protocol.method}; see its protocol",
            trial.protocol.random_state,
        )
