"""Validation: how good is the score, and for whom?"""

from pages.parts import studies
from pages.parts.display import explained
from pages.parts.layout import draw_open_tab
from pages.parts.setup.analysis import open_or_set_up
from pages.parts.validation import results
from pages.parts.validation.summary import TITLE, draw_summary, draw_validation_header, validated

TABS = {
    "Calibration": results.draw_calibration,
    "Discrimination": results.draw_discrimination,
    "Decision curve": results.draw_thresholds,
    "Subgroups": results.draw_subgroups,
    "Participants": results.draw_participants,
}

if view := open_or_set_up(studies.open_study(), TITLE):
    draw_validation_header(view)
    with explained():
        draw_summary(view)
        has_curve = validated(view).score.validation.calibration
        draw_open_tab(TABS, view, key="measure", first=None if has_curve else "Discrimination")
