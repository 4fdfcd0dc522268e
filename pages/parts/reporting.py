"""The report's download buttons. It is written only when it is asked for."""

from functools import partial

from engine.report._writing import as_html, as_workbook, compile_report
from engine.study._catalogue import StudyRow
from pages.parts import studies
from pages.parts.downloads import download, file_name


def report_button(study: StudyRow, *, with_names: bool) -> None:
    report = partial(compile_report, study.name, studies.contents(study.id), with_names=with_names)
    download("Download the report", file_name(study.name, ".html"), lambda: as_html(report()), is_main=True)


def workbook_button(study: StudyRow, *, with_names: bool) -> None:
    report = partial(compile_report, study.name, studies.contents(study.id), with_names=with_names)
    download("Its tables (Excel)", file_name(study.name, ".xlsx"), lambda: as_workbook(report()))
