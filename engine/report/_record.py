"""The report's record of the data, and of the settings, seeds and versions."""

import platform
import re
from collections.abc import Iterator
from importlib import metadata

import pandas as pd

from engine.analyses.thresholds import left_out_text
from engine.fairness import METHOD_NAMES
from engine.report._document import Blocks, Bullets, TableBlock, Text
from engine.report._models import finished_audits
from engine.simulators import SOURCE
from engine.study import AnalysisListing, Searching, StudyStore
from engine.text.cost_tables import rows_used
from engine.wording import counted, listed, named

# By method, the packages whose version could change its results.
_PACKAGES = {
    "Training": ("scikit-learn",),
    "Search (FEU)": ("scikit-learn", "pymoo", "fairlearn"),
    "GESD": ("shap", "lime"),
    "Preferences (DT-PBO)": (),
    "Outside audit (RECAST)": ("scikit-learn", "pot"),
    "Trial (SafeOpt-CPC)": ("scikit-learn", "torch", "gpytorch"),
}


def data_blocks(contents: StudyStore, set_ups: list[AnalysisListing]) -> Blocks:
    for name in contents.table_names:
        table = contents.table(name)
        lines = [
            f"{counted(len(table.frame), 'row')} and {counted(len(table.frame.columns), 'column')}.",
            *(note for note in table.notes if note.startswith(SOURCE)),
            f"SHA-256 of the copy in the study: {contents.table_digest(name)}",
            *filter(None, map(_rows_skipped, table.notes)),
        ]
        for listing in set_ups:
            if listing.table == name:
                events, used = (
                    listing.config.outcome.text,
                    rows_used(contents.analyses.open(listing.id)),
                )
                left_out = left_out_text(dict(listing.left_out)) or "no row"
                lines.append(f"For {listing.name}: the event is {events}. {used} Left out: {left_out}.")
        yield Text(name, "heading")
        yield Bullets(lines)


def _rows_skipped(note: str) -> str:
    """Keep a note on skipped rows, without the cells that the reader quotes. Its other notes are all about cells."""
    if not note.startswith(("Skipped ", "Left out ")):
        return ""
    reason, _, rows = note.partition(": ")
    further = re.search(r" and ([\d,]+) more\.$", rows)
    count = len(re.findall(r"row \d", re.sub(r"“.*?”\)", "", rows))) + (
        int(further[1].replace(",", "")) if further else 0
    )
    return f"{reason}: {counted(count, 'row')}." if rows else note


def method_blocks(contents: StudyStore, set_ups: list[AnalysisListing]) -> Blocks:
    rows = list(_settings(contents, set_ups))
    used = list(dict.fromkeys(method for method, *_ in rows if method in _PACKAGES))
    if rebuilt := [method for method in used if method != "Training"]:
        yield Text(
            f"Weighpoint's forms of {listed(rebuilt, most=9)} are rebuilt from partial sources, and differ from the "
            "publications in ways that its manual lists. Their shares have Wilson's intervals, and gaps Newcombe's."
        )
    packages = dict.fromkeys(
        ["weighpoint", "numpy", "pandas", "scipy", *(name for method in used for name in _PACKAGES[method])]
    )
    versions = [f"Python {platform.python_version()}", *filter(None, map(_version, packages))]
    yield Text(
        f"This report was written with {listed(versions, most=len(versions))}. Scores, decisions and the results of "
        "long work are as they were stored. Other figures are worked out again from the stored tables and answers.",
        "note",
    )
    if rows:
        yield TableBlock("Settings and seeds", pd.DataFrame(rows, columns=["Method", "For", "Settings", "Seed"]))


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:  # a clone that runs without being installed
        return ""


def _settings(contents: StudyStore, set_ups: list[AnalysisListing]) -> Iterator[tuple[str, str, str, int]]:
    for listing in contents.analyses.listings:
        config = listing.config
        if listing in set_ups:
            split = (
                f"test rows from {config.split.column}"
                if config.split.column
                else f"{config.split.test_share:.0%} of rows for a test"
            )
            settings = f"{listed(config.score_names, most=12)}; calibration {config.calibration}; {split}"
            yield "Cost-sensitive threshold", listing.name, settings, config.random_state
            if config.learners:
                yield "Training", listing.name, f"features {listed(config.features, most=60)}", config.random_state
        for job in contents.jobs.of(Searching, listing.id):
            if job.state == "done":
                search_config = job.request.search_config
                settings = (
                    f"{search_config.genes}; {search_config.population} candidates over "
                    f"{search_config.generations} generations; objectives "
                    f"{listed(search_config.objectives, most=9)}; groups by "
                    f"{named(search_config.grouping.columns)}; "
                    f"features {listed(search_config.features, most=60) or 'none'}"
                )
                if not search_config.is_on_costs:
                    settings += f"; up to {100 * search_config.slack:g} points of accuracy given up"
                yield "Search (FEU)", listing.name, settings, search_config.random_state
    for title, audit in finished_audits(contents):
        own = audit.request.settings
        yield (
            "GESD",
            title,
            f"{own.form}; explainers {own.explainers}; up to {own.rows_per_group} cases a group",
            own.random_state,
        )
    for question in contents.questions.listings:
        elicitation = contents.questions.find(question.name)
        used = elicitation.settings
        settings = (
            f"{used.model}; goal {used.goal}; depth {used.max_depth}; noise to prior {used.noise_to_prior or 0:.3g}"
        )
        if elicitation.workshop.is_planned:
            settings += (
                f"; {elicitation.workshop.plan.questions} questions each, with a seed offset by the person's name"
            )
        yield "Preferences (DT-PBO)", question.name, settings, used.random_state
    for imported in contents.choices.listings:
        yield "Choice model", imported.name, f"mixed logit of {listed(imported.columns.attributes, most=60)}", 0
    for outside in contents.outside.listings:
        yield (
            "Outside audit (RECAST)",
            outside.name,
            METHOD_NAMES[outside.audit_config.method if outside.audit_config else "blend"],
            0,
        )
    for trial in contents.trials.listings:
        yield (
            "Trial (SafeOpt-CPC)",
            trial.name,
            f"{trial.protocol.method}; see its protocol",
            trial.protocol.random_state,
        )
