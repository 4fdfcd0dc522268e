"""A study as one HTML file, and its tables as a workbook."""

from engine.report._document import Report
from engine.report._monitoring import monitoring_report
from engine.report._trials import TrialDocument, trial_report
from engine.report._word import as_word
from engine.report._writing import as_html, as_workbook, compile_report, write_report

__all__ = [
    "Report",
    "TrialDocument",
    "as_html",
    "as_word",
    "as_workbook",
    "compile_report",
    "monitoring_report",
    "trial_report",
    "write_report",
]
