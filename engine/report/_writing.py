"""Putting a study's report together, and writing it out."""

import base64
import re
import textwrap
from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import jinja2
import pandas as pd

from engine.analyses.performance import ValidatedRule
from engine.checks import check_choice, write_file
from engine.errors import InputError
from engine.report import _choices, _models, _preferences, _record, _trials, _validation
from engine.report._document import Blocks, Report, Section, TableBlock, Text, lines_of, part, sections_of, subtitle
from engine.report._first_page import first_page
from engine.report._monitoring import monitoring_report
from engine.report._word import as_word
from engine.study import Study, StudyStore, TrialDraft, TrialListing
from engine.tables import as_excel, cell_text
from engine.wording import quoted


def compile_report(
    name: str, contents: StudyStore, *, with_names: bool = False, analysis_id: str | None = None
) -> Report:
    """Put a study's report together. It validates the given analysis, or else the verdict's, or else the latest."""
    decision, rejected = contents.decision, contents.decision.rejected
    set_ups = contents.analyses.latest_set_ups([analysis_id, rejected.analysis if rejected else None])
    rules = _models.rules_of(contents, set_ups)
    in_use = _models.validated_rule(contents, rules, analysis_id)
    rule = contents.analyses.validated(in_use.analysis, in_use.point) if in_use else None

    def validated(blocks: Callable[[ValidatedRule], Blocks]) -> Blocks:
        return part("", partial(blocks, rule)) if rule else iter(())

    parts = {
        _validation.USE: validated(_validation.intended_use),
        _validation.PARTICIPANTS: validated(_validation.who_took_part),
        _validation.PERFORMANCE: validated(_validation.performance),
        _validation.SUBGROUPS: validated(_validation.by_subgroup),
        _validation.THRESHOLD: chain(
            validated(_validation.thresholds), _models.costs(contents, rules, with_names=with_names)
        ),
        "Fairness": _models.groups(contents, rules),
        "Explanations": _models.explanations(contents),
        _validation.DECISION: _models.shortlist(contents),
        "Preferences and dissent": _preferences.blocks(contents, with_names=with_names),
        "Choice study": _choices.blocks(contents),
        "Outside audit": _models.outside_audits(contents),
        "Trial": _trials.trial_blocks(contents),
        _validation.LIMITS: validated(_validation.limits),
        "Data": _record.data_blocks(contents, set_ups),
        _validation.METHODS: chain(validated(_validation.methods), _record.method_blocks(contents, set_ups)),
    }
    sections = sections_of(parts)
    has_verdict = bool(decision.adopted or rejected or decision.adopted_matrix)
    is_the_verdicts = bool(in_use and (in_use.is_adopted or (rejected and rejected.analysis == in_use.analysis)))
    summary = Section("Summary", list(first_page(contents, sections, rule, is_the_verdicts=is_the_verdicts)))
    topics = validated(partial(_validation.reporting_topics, sections=sections, has_verdict=is_the_verdicts))
    sections += [section for section in [Section("TRIPOD+AI topics", list(topics))] if section.blocks]
    # A set-up names a new study after its columns, which is no title for a committee.
    if rule and any(name.startswith(listing.config.title[:79]) for listing in contents.analyses.listings):
        name = f"Validation of {quoted(rule.score.name)} for {rule.score.analysis.config.outcome.text}"
    return Report(name, subtitle("A validation report" if rule else "A report"), summary, sections, has_verdict)


def write_report(
    study: Study,
    path: str | Path,
    *,
    names: bool = False,
    analysis: str | None = None,
    trial: str | None = None,
    document: _trials.TrialDocument | Literal["monitoring"] | None = None,
    cut_off: date | None = None,
) -> None:
    """Write a study's report: for Word if `path` ends in .docx, its tables if in .xlsx, and else as one web page.

    Parameters
    ----------
    names : whether to name the participants of workshops.
    analysis : the name of the analysis to validate; by default that of the decision, or else the latest.
    document : in place of the study's report, "monitoring", or a trial's "protocol", "safety" or "closing".
    trial, cut_off : the name of that trial or draft, unless there is only one; and the last day whose entries count.
    """
    path, ids = Path(path), {listing.name: listing.id for listing in study.store.analyses.set_ups}
    if (suffix := path.suffix.lower()) in (".pdf", ".doc", ".xls", ".csv"):
        raise InputError(
            "Name a file that ends in .docx or .html, which can be printed to PDF; or .xlsx for the tables."
        )
    if document == "monitoring":
        report = monitoring_report(study.name, study.store)
    elif document:
        report = _trials.trial_report(study.store, _trial_named(study.store, trial), document, cut_off)
    elif trial or cut_off:
        raise InputError("Say which of the trial's documents to write: protocol, safety or closing.")
    else:
        if analysis is not None:
            check_choice("analysis", analysis, ids)
        report = compile_report(study.name, study.store, with_names=names, analysis_id=ids.get(analysis or ""))
    write_file(path, {".docx": as_word, ".xlsx": as_workbook}.get(suffix, as_html)(report))


def _trial_named(contents: StudyStore, name: str | None) -> TrialListing | TrialDraft:
    if not (by_name := {each.name: each for each in contents.trials.everything}):
        raise InputError("This study has no trial. Start one first.")
    name = next(iter(by_name)) if name is None and len(by_name) == 1 else name
    check_choice("trial", name, by_name)
    return by_name[name or ""]


def as_html(report: Report) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("engine.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda content: base64.b64encode(content).decode(),
        "cell": cell_text,
    }
    page = templates.get_template("report.html")
    return page.render(report=report, captions=report.captions()).encode()


def as_workbook(report: Report) -> bytes:
    """A sheet for each table, after the first page's words and a list of the sheets."""
    sheets: dict[str, pd.DataFrame] = {}
    listing = []
    for section in (report.first_page, *report.sections):
        subject = ""
        for block in section.blocks:
            if isinstance(block, Text) and block.style == "heading":
                subject = block.text
            elif isinstance(block, TableBlock):
                words = re.sub(r"[^\w ,’]", "", block.title.replace("'", "’"))
                name = textwrap.shorten(f"{len(sheets) + 1} {words}", 31, placeholder="…")  # as much as Excel allows
                sheets[name] = block.frame.map(_as_number)
                listing.append((name, section.title, subject, block.title))
    summary = [line for block in report.first_page.blocks for line in lines_of(block)]
    opening = {
        "Summary": pd.DataFrame({report.title: summary}),
        "Contents": pd.DataFrame(listing, columns=["Sheet", "Section", "About", "Table"]),
    }
    return as_excel(opening | sheets)


def _as_number(cell: object) -> object:
    """Turn a cell into a number only if we would have written it so, which keeps an id such as 007 as text."""
    is_number = isinstance(cell, str) and re.fullmatch(r"(0|[1-9]\d{0,2}(,\d{3})*)(\.\d*[1-9])?", cell)
    return float(str(cell).replace(",", "")) if is_number else cell
