"""Choices: what matters to people, how much, and to whom?"""

from pages.parts import forms, studies
from pages.parts.choices import results, setup, view
from pages.parts.display import explained
from pages.parts.layout import draw_open_tab

TABS = {
    "Part-worths": results.draw_part_worths,
    "Trade-offs": results.draw_trade_offs,
    "Segments": results.draw_segments,
    "Shares": results.draw_shares,
    "Quality": results.draw_quality,
}

study = studies.open_study()
subjects = studies.contents(study.id).choice_subjects if study else {}
if study is None or not subjects or forms.open_on("choices"):
    setup.draw(study, can_go_back=bool(subjects))
else:
    opened = view.draw_header(study, subjects)
    with explained():
        view.draw_summary(opened)
        draw_open_tab(TABS, opened, key="result")
