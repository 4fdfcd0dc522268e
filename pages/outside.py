"""Outside audit: is somebody else's model fair, given only its decisions?"""

from collections.abc import Callable

from engine.policies._outside._findings import cautions, detail, headline
from pages.parts import forms, studies
from pages.parts.layout import draw_finding, draw_open_tab
from pages.parts.outside import behaviour, header, log_alone, recourse, rehearsal, setup, thresholds, trust
from pages.parts.outside.view import View
from pages.parts.text import explained


def tabs_for(view: View) -> dict[str, Callable[[View], None]]:
    is_rebuilt, advice = view.inquiry.rebuilt is not None, view.dossier.counterfactuals
    tabs = [
        ("At every threshold?", thresholds.draw, is_rebuilt),
        ("What does the log say?", log_alone.draw, True),
        ("How far to trust it?", trust.draw, True),
        ("How does it decide?", behaviour.draw, is_rebuilt),
        ("What must the refused change?", recourse.draw, len(advice.cases) and advice.are_tied),
        ("Was the audit right?", rehearsal.draw_reveal, is_rebuilt and view.audit.rehearsal),
    ]
    return {name: draw for name, draw, has_content in tabs if has_content}


def draw_result(view: View) -> None:
    inquiry, group = view.inquiry, view.group
    doubts = [*filter(None, [view.why_no_rebuild]), *cautions(inquiry, group)]
    draw_finding(headline(inquiry, group), detail(inquiry, group), doubts)
    draw_open_tab(tabs_for(view), view, key="topic")


study, form = studies.open_study(), forms.open_on("outside")
audits = studies.contents(study.id).outside.listings if study else []

if study is None or not audits or form:
    setup.draw(study, can_go_back=bool(audits), earlier=next((each for each in audits if each.id == form), None))
else:
    with explained():
        draw_result(header.draw(study, audits))
