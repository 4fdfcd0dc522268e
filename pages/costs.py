"""Costs and threshold: whom should we flag, given what each error costs?"""

from pages.parts import forms, studies
from pages.parts.costs import classes, overview, performance, sensitivity, shortlist, sliders
from pages.parts.layout import draw_open_tab
from pages.parts.setup.analysis import open_or_set_up

TABS = {
    studies.FIRST_TAB: overview.draw_threshold,
    "Performance": performance.draw_counts,
    "Robustness": sensitivity.draw,
    "Groups": performance.draw_by_group,
    "Test and policies": shortlist.draw,
}

study, form = studies.open_study(), forms.open_on("costs")
if form == "classes":
    classes.draw(study)
elif view := open_or_set_up(study, overview.TITLE):
    if form == "ask":
        sliders.draw_either_or(view)
    else:
        overview.draw_header(view)
        draw_open_tab(TABS, view, key="tab")
