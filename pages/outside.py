"""Outside audit: is somebody else's model fair, given only its decisions?"""

from collections.abc import Callable

from engine.text.outside import cautions, detail, headline
from pages.parts import forms, studies
from pages.parts.display import explained
from pages.parts.layout import draw_finding, draw_open_tab
from pages.parts.outside import header, results, setup
from pages.parts.outside.view import AuditView


def tabs_for(view: AuditView) -> dict[str, Callable[[AuditView], None]]:
    is_surrogate, advice = view.audit.surrogate is not None, view.audit_data.counterfactuals
    tabs = [
        ("At every threshold?", results.draw_thresholds, is_surrogate),
        ("What does the log say?", results.draw_log_alone, True),
        ("How far to trust it?", results.draw_trust, True),
        ("How does it decide?", results.draw_behaviour, is_surrogate),
        ("What must the refused change?", results.draw_recourse, len(advice.cases) and advice.are_tied),
        ("Was the audit right?", header.draw_reveal, is_surrogate and view.listing.rehearsal),
    ]
    return {name: draw for name, draw, has_content in tabs if has_content}


def draw_result(view: AuditView) -> None:
    audit, group = view.audit, view.group
    doubts = [*filter(None, [view.why_no_rebuild]), *cautions(audit, group)]
    draw_finding(headline(audit, group), detail(audit, group), doubts)
    draw_open_tab(tabs_for(view), view, key="topic")


study, form = studies.open_study(), forms.open_on("outside")
audits = studies.contents(study.id).outside.listings if study else []

if study is None or not audits or form:
    setup.draw(study, can_go_back=bool(audits), earlier=next((each for each in audits if each.id == form), None))
else:
    with explained():
        draw_result(header.draw(study, audits))
