"""Putting a study's report together, and writing it out."""

import base64
import re
import textwrap
from datetime import UTC, datetime
from pathlib import Path

import jinja2
import pandas as pd
import plotly.offline

from engine.checks import write_file
from engine.errors import InputError
from engine.report import _models, _preferences, _record
from engine.report._document import Block, Bullets, Chart, Report, Section, TableBlock, Text
from engine.study import Study, StudyStore
from engine.tables import as_excel, cell_text
from engine.wording import day

_PRINTED_WIDTH = 660  # pixels, within the margins of A4 and of Letter
_TALLEST = 820
_FITS_ON_A_PAGE = 2_200  # characters, beside the table and the lines for signing


def compile_report(name: str, contents: StudyStore, *, with_names: bool = False) -> Report:
    rules = _models.rules_of(contents)
    parts = {
        "Data": _record.data_blocks(contents),
        "Costs, and who set them": _models.costs(contents, rules, with_names=with_names),
        "Calibration and net benefit": _models.quality(rules),
        "Groups": _models.groups(contents, rules),
        "Explanations": _models.explanations(contents),
        "The shortlist": _models.shortlist(contents),
        "Preferences and dissent": _preferences.blocks(contents, with_names=with_names),
        "Outside audit": _models.outside_audits(contents),
        "Trial": _record.trial_blocks(contents),
        "Methods": _record.method_blocks(contents),
    }
    sections = [section for title, blocks in parts.items() if (section := Section(title, list(blocks))).blocks]
    first_page = Section("Summary", list(_models.first_page(contents, sections)))
    return Report(name, day(datetime.now(UTC)), first_page, sections, contents.decision.adopted is not None)


def write_report(study: Study, path: str | Path, *, names: bool = False) -> None:
    """Write a study's report as one web page, or its tables as a workbook if `path` ends in .xlsx.

    With `names`, the participants are named.
    """
    path = Path(path)
    if path.suffix.lower() in (".pdf", ".docx", ".doc", ".xls", ".csv"):
        raise InputError(
            "The report is a web page. Name a file that ends in .html, and print that to PDF; or .xlsx for its tables."
        )
    report = compile_report(study.name, study.store, with_names=names)
    write_file(path, as_workbook(report) if path.suffix.lower() == ".xlsx" else as_html(report))


def as_html(report: Report) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("engine.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "printable": _printable,
        "base64": lambda text: base64.b64encode(text.encode()).decode(),
        "cell": cell_text,
    }
    has_charts = any(isinstance(block, Chart) for section in report.sections for block in section.blocks)
    page = templates.get_template("report.html")
    is_crowded = sum(len(line) for block in report.first_page.blocks for line in _lines(block)) > _FITS_ON_A_PAGE
    return page.render(
        report=report, is_crowded=is_crowded, plotly=plotly.offline.get_plotlyjs() if has_charts else ""
    ).encode()


def _printable(chart: Chart) -> str:
    figure = chart.figure.update_layout(
        width=_PRINTED_WIDTH, height=min(chart.figure.layout.height, _TALLEST), font_size=12
    )
    return figure.to_json()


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
    summary = [line for block in report.first_page.blocks for line in _lines(block)]
    opening = {
        "Summary": pd.DataFrame({report.title: summary}),
        "Contents": pd.DataFrame(listing, columns=["Sheet", "Section", "About", "Table"]),
    }
    return as_excel(opening | sheets)


def _lines(block: Block) -> list[str]:
    return [block.text] if isinstance(block, Text) else block.lines if isinstance(block, Bullets) else []


def _as_number(cell: object) -> object:
    """Turn a cell into a number only if we would have written it so, which keeps an id such as 007 as text."""
    is_number = isinstance(cell, str) and re.fullmatch(r"(0|[1-9]\d{0,2}(,\d{3})*)(\.\d*[1-9])?", cell)
    return float(str(cell).replace(",", "")) if is_number else cell
