"""Preferences: which option do we prefer, and by what rules?"""

from pages.parts import forms, studies
from pages.parts.layout import draw_open_tab
from pages.parts.preferences import answers, compare, results, setup, view

TABS = {
    "Compare": compare.draw,
    "Ranking": results.draw_ranking,
    "Rules": results.draw_rules,
    "Answers": answers.draw,
    "New options": results.draw_scoring,
}

study = studies.open_study()
listings = studies.contents(study.id).questions.listings if study else []

if study is None or not listings or forms.open_on("preferences"):
    setup.draw(study, can_go_back=bool(listings))
else:
    draw_open_tab(TABS, view.draw_header(study, listings), key="view")
