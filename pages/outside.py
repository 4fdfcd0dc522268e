"""Outside audit: is somebody else's model fair, given only its decisions?"""

from collections.abc import Callable

from engine.text.outside import audit_figures, cautions, headline
from pages.parts import forms, studies
from pages.parts.display import explained
from pages.parts.layout import draw_finding, draw_open_tab
from pages.parts.outside import results, setup, view
from pages.parts.outside.view import AuditView


def tabs_for(opened: AuditView) -> dict[str, Callable[[AuditView], None]]:
    has_surrogate, advice = opened.audit.surrogate is not None, opened.audit_data.counterfactuals
    tabs = [
        ("Acceptance", results.draw_log_alone, True),
        ("Thresholds", results.draw_thresholds, has_surrogate),
        ("Fidelity", results.draw_trust, True),
        ("Drivers", results.draw_behaviour, has_surrogate),
        ("Recourse", results.draw_recourse, len(advice.cases) and advice.are_tied),
    ]
    return {name: draw for name, draw, has_content in tabs if has_content}


def draw_result(opened: AuditView) -> None:
    audit, group = opened.audit, opened.group
    doubts = [*filter(None, [audit.why_no_surrogate]), *cautions(audit, group)]
    draw_finding(headline(audit, group), audit_figures(audit, group), doubts)
    draw_open_tab(tabs_for(opened), opened, key="topic")


study, form = studies.open_study(), forms.open_on("outside")
audits = studies.contents(study.id).outside.listings if study else []

if study is None or not audits or form:
    setup.draw(study, can_go_back=bool(audits), earlier=next((each for each in audits if each.id == form), None))
else:
    with explained():
        draw_result(view.draw_header(study, audits))
