"""The pages, the three workflows that they make up, and how far a study has come in each."""

from dataclasses import dataclass

import streamlit as st

from engine.study import StudyStore

TITLES = {
    "home": "Home",
    "validation": "Validation",
    "costs": "Costs and threshold",
    "fairness": "Fairness",
    "outside": "Outside audit",
    "decision": "Decision",
    "monitoring": "Monitoring",
    "preferences": "Preferences",
    "workshop": "Workshop",
    "choices": "Choice study",
    "trial": "Trial",
    "report": "Report",
    "help": "Help",
}
QUESTIONS = {
    "validation": "How good is the score, and for whom?",
    "costs": "Whom should we flag?",
    "fairness": "Is every group treated alike?",
    "outside": "Is somebody else's model fair?",
    "decision": "Which policy do we adopt?",
    "monitoring": "Does the policy still hold?",
    "preferences": "Which option do we prefer, and by what rules?",
    "workshop": "Where does a room agree, and where does it split?",
    "choices": "What matters to people, and how much?",
    "trial": "Can we do better than standard care, safely?",
    "report": "What goes on the record?",
}


@dataclass(frozen=True)
class Workflow:
    key: str
    title: str
    promise: str
    pages: tuple[str, ...]
    document: str


WORKFLOWS = (
    Workflow(
        "evaluate",
        "Evaluate a model",
        "Validate a risk score, set its threshold, check every group, and watch it in use.",
        ("validation", "costs", "fairness", "outside", "decision", "monitoring"),
        "a validation report",
    ),
    Workflow(
        "elicit",
        "Elicit preferences",
        "Compare options in pairs, alone or with a room, and see the rules emerge.",
        ("preferences", "workshop", "choices"),
        "a ranking, with its rules and trade-offs",
    ),
    Workflow(
        "trial",
        "Run a safe trial",
        "Try something better than standard care, within a budget of harm.",
        ("trial",),
        "a protocol and a safety report",
    ),
)


def sections() -> dict[str, list[st.Page]]:
    """Group the pages for `st.navigation`. A page's address is its file's name."""

    def pages(*names: str) -> list[st.Page]:
        return [st.Page(f"pages/{name}.py", title=TITLES[name], default=name == "home") for name in names]

    return {
        "": pages("home"),
        **{workflow.title: pages(*workflow.pages) for workflow in WORKFLOWS},
        "More": pages("report", "help"),
    }


def _begun(contents: StudyStore, page: str) -> bool:
    """Whether a study has something to show on a page. This runs on every page, so it opens no table."""
    analyses, decision = contents.analyses, contents.decision
    match page:
        case "validation":
            return bool(analyses.listings)
        case "costs":
            return bool(contents.matrix_policies.all()) or any(
                (own := analyses.settings_store(each.id).settings).has_no_costs or not own.has_example_costs
                for each in analyses.set_ups
            )
        case "fairness":
            return bool(contents.logs.group_specs or contents.logs.listings)
        case "outside":
            return bool(contents.outside.listings)
        case "decision":
            return bool(decision.adopted or decision.adopted_matrix or decision.rejected)
        case "monitoring":
            return bool(contents.monitor.exports)
        case "preferences":
            return bool(contents.questions.listings)
        case "workshop":
            subjects = [each.id for each in contents.questions.listings] + [each.id for each in analyses.set_ups]
            return any(contents.workshop(subject).is_planned for subject in subjects)
        case "choices":
            return bool(contents.choices.listings)
        case _:
            return bool(contents.trials.listings)


def workflow_of(contents: StudyStore, page: str) -> Workflow:
    """Give the workflow of a page. The report's is the first that the study has begun."""
    begun = (workflow for workflow in WORKFLOWS if any(_begun(contents, own) for own in workflow.pages))
    return next((workflow for workflow in WORKFLOWS if page in workflow.pages), None) or next(begun, WORKFLOWS[0])


def draw_steps(workflow: Workflow, contents: StudyStore | None, here: str, *, coming: str | None = None) -> None:
    """Draw a workflow's pages in order, with a tick on those that are begun and an arrow on the next."""
    begun = {page for page in workflow.pages if contents and _begun(contents, page)}
    reached = max((place for place, page in enumerate(workflow.pages) if page in (*begun, here)), default=-1)
    if begun and not coming and here != "report":
        assert contents
        is_possible = {"outside": False, "decision": "validation" in begun, "monitoring": contents.decision.adopted}
        coming = next((page for page in workflow.pages[reached + 1 :] if is_possible.get(page, True)), "report")
    with st.container(horizontal=True, gap="xxsmall", key=f"steps-{workflow.key}"):
        for page in (*workflow.pages, "report"):
            icon = ":material/arrow_forward:" if page == coming else ":material/check:" if page in begun else None
            st.page_link(
                f"pages/{page}.py", label=f"Next: {TITLES[page]}" if page == coming else TITLES[page], icon=icon
            )


def draw_strip(contents: StudyStore | None, page: str) -> None:
    if own := next((workflow for workflow in WORKFLOWS if page in workflow.pages), None):
        draw_steps(own, contents, page)
    elif contents and page == "report":
        draw_steps(workflow_of(contents, page), contents, page)
