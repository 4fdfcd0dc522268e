"""Preferences: which option do we prefer, and by what rules?"""

from pages.parts import forms, studies
from pages.parts.layout import draw_open_tab
from pages.parts.preferences import answers, compare, header, ranking, rules, scoring, setup, why

TABS = {
    "Compare": compare.draw,
    "Which is best?": ranking.draw,
    "By what rules?": rules.draw,
    "Why is one above another?": why.draw,
    "What was answered?": answers.draw,
    "How do new options score?": scoring.draw,
}

study = studies.open_study()
listings = studies.contents(study.id).elicitations if study else []

if study is None or not listings or forms.open_on("preferences"):
    setup.draw(study, can_go_back=bool(listings))
else:
    draw_open_tab(TABS, header.draw(study, listings), key="view")
