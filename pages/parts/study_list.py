"""Home's studies: where the open one stands, its next step, and creating, renaming, moving and deleting them."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial

import streamlit as st

from engine.errors import StorageError
from engine.preferences import StoppingRule
from engine.storage import SUFFIX, StudyCatalogue, StudyRow, export_study
from engine.study import Searching, StudyStore, import_study, statuses
from engine.text.decision import out_of_date
from engine.wording import counted, listed, moment, named, quoted
from pages.parts import drafts, navigation, sharing, studies
from pages.parts.connection import database, signed_in_account
from pages.parts.display import download, explained, file_name, plain
from pages.parts.layout import ask_before_deleting

_ACROSS, _CARDS = 3, 6


@dataclass(frozen=True)
class NextStep:
    page: str
    text: str
    is_about_the_search: bool = False


def holdings(contents: StudyStore) -> dict[str, str]:
    """Say for each page what the study holds there."""
    analyses, adopted = contents.analyses, contents.decision.adopted
    own = analyses.set_ups
    workshops = [contents.workshop(each.id) for each in contents.questions.listings] + [
        contents.workshop(each.id) for each in own
    ]
    planned = [workshop for workshop in workshops if workshop.is_planned]
    people = {each.person for workshop in planned for each in workshop.attendees() if each.is_counted}
    counts = {
        "preferences": [(len(contents.questions.listings), "question", "questions")],
        "choices": [(len(contents.choices.listings), "choice study", "choice studies")],
        "validation": [(len({name for listing in own for name in listing.config.score_names}), "score", "scores")],
        "costs": [(len(own), "analysis", "analyses")],
        "fairness": [
            (len(contents.logs.listings), "set of decisions", "sets of decisions"),
            (_searches(contents), "search", "searches"),
        ],
        "outside": [(len(contents.outside.listings), "audit", "audits")],
        "trial": [(len(contents.trials.listings), "trial", "trials"), (len(contents.trials.drafts), "draft", "drafts")],
        "workshop": [(len(planned), "workshop", "workshops"), (len(people), "participant", "participants")],
        "decision": [
            (
                len(analyses.shortlist) + len(contents.matrix_policies.all()),
                "policy on the shortlist",
                "policies on the shortlist",
            )
        ],
        "monitoring": [(len(contents.monitor.exports), "export", "exports")],
    }
    held = {page: listed(counted(*each) for each in own if each[0]) for page, own in counts.items()}
    if matrix := contents.decision.adopted_matrix:
        return held | {"decision": f"{quoted(matrix.policy_name)} is adopted"}
    if rejected := contents.decision.rejected:
        return held | {"decision": f"{quoted(rejected.score)} is rejected"}
    return held | ({"decision": f"{quoted(adopted.policy.name)} is adopted"} if adopted else {})


def _searches(contents: StudyStore) -> int:
    jobs = (job for each in contents.analyses.listings for job in contents.jobs.of(Searching, each.id))
    return sum(job.state == "done" for job in jobs)


def next_step(contents: StudyStore) -> NextStep:
    decision, analyses = contents.decision, contents.analyses
    if adopted := decision.adopted:
        if changed := decision.changes_since_adoption(adopted):
            return NextStep("decision", f"Look at the decision again. {out_of_date(changed)}")
        status = statuses(contents.database).get(contents.id)
        if status and (attention := status.attention(date.today())):
            return NextStep("monitoring", attention)
        if contents.monitor.exports:
            return NextStep("monitoring", "Add the next period's export when it is ready.")
        return NextStep("report", "Download the report, for signing.")
    if decision.rejected or decision.adopted_matrix:
        return NextStep("report", "Download the report, for signing.")
    if policy_comparison := decision.policy_comparison:
        comparison = decision.comparison
        if comparison and not decision.changes_since_comparison(comparison):
            if decision.ranks(comparison)[0]:
                return NextStep("decision", "Adopt a policy, with your reason.")
            return NextStep("workshop", "Let a room compare the policies.")
        if len(policy_comparison.contenders) > 1:
            return NextStep("decision", "Compare the shortlisted policies, yourself or with a room.")
        if _searches(contents):
            return NextStep("decision", "Adopt a policy, or shortlist more.")
    if listings := analyses.set_ups:
        if _searches(contents):
            return NextStep("fairness", "Shortlist models from the search.", is_about_the_search=True)
        if (
            policy_comparison is None
            and analyses.settings_store(listings[-1].id).settings == listings[-1].first_settings
        ):
            return NextStep("costs", "Say what each error costs, on the sliders or by either-or questions.")
        return NextStep("fairness", "See how each group fares, and search for remedies.")
    return _step_outside_the_chain(contents)


def _step_outside_the_chain(contents: StudyStore) -> NextStep:
    for listing in contents.questions.listings:
        workshop = contents.questions.open(listing.id).workshop
        if workshop.is_planned and workshop.plan.phase != "finished":
            return NextStep("workshop", "Follow the room's answers, and finish the workshop.")
        if not workshop.is_planned and not any(
            StoppingRule(own).progress().is_complete for each in workshop.attendees() for own in each.rounds.values()
        ):
            return NextStep("preferences", "Go on comparing, or ask a room.")
    if contents.trials.drafts:
        return NextStep("trial", "Finish the trial's protocol.")
    if any(
        not (each.is_archived or contents.trials.journal(each.id).read().why_closed)
        for each in contents.trials.listings
    ):
        return NextStep("trial", "Enrol the trial's next case.")
    if any(holdings(contents).values()):
        return NextStep("report", "Download the report.")
    return NextStep("validation", "Bring past cases to Validation. To rank options instead, begin with Preferences.")


def draw_open_study(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    step = next_step(contents)
    with st.container(border=True, key="next-step", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(study.name)}**  \n**Next:** {plain(step.text)}", width="stretch")
            if st.button("Take this step", type="primary"):
                studies.go_to(
                    study.name, step.page, part=studies.SEARCH_PART if step.is_about_the_search else studies.FIRST_PART
                )
        navigation.draw_steps(navigation.workflow_of(contents, step.page), contents, "home", coming=step.page)
        if contents.table_names:
            _draw_tables(contents)


def _draw_tables(contents: StudyStore) -> None:
    with st.expander(f"Its tables ({len(contents.table_names)})", key="tables", on_change="rerun") as fold:
        for name in contents.table_names if fold.open else ():
            users = contents.users_of_table(name)
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                use = f"Needed for {named(users, most=3)}" if users else "No result needs it"
                st.markdown(f"{plain(name)}  \n:small[:gray[{plain(use)}]]", width="stretch")
                if st.button("Delete table", key=f"delete-table-{name}", type="tertiary", disabled=bool(users)):
                    lost = f"**{plain(name)}** will be erased."
                    ask_before_deleting("Delete the table?", lost, partial(contents.delete_table, name))


def draw_new_study() -> None:
    with st.form("new-study", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name of a new study", placeholder="Ward equipment 2027")
            submitted = st.form_submit_button("Create the study")
        if submitted:
            with explained():
                studies.go_to(StudyCatalogue(database()).add(name).name, "home")


def draw_list() -> None:
    """Draw the studies as cards, the latest changed first, a page at a time."""
    catalogue = StudyCatalogue(database())
    if not (rows := catalogue.all()):
        return
    changed, by_study = catalogue.last_changed(), statuses(database())
    notices = {key: status.attention(date.today()) for key, status in by_study.items()}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header("Recent studies", width="stretch")
        is_urgent = len(rows) > _CARDS and any(notices.get(row.id) for row in rows) and st.toggle("Due or alerting")
        wanted = st.text_input("Search the studies", placeholder="Search", label_visibility="collapsed", width=240)
    rows = [
        row
        for row in rows
        if wanted.strip().casefold() in row.name.casefold() and (notices.get(row.id) or not is_urgent)
    ]
    rows.sort(key=lambda row: changed.get(row.id, row.created), reverse=True)
    cards, pages = st.container(), math.ceil(len(rows) / _CARDS)
    number = st.pagination(pages, key=f"studies-{pages}-{wanted}") if pages > 1 else 1
    shown = rows[(number - 1) * _CARDS : number * _CARDS]
    with cards:
        if not shown:
            st.markdown("No study has such a name.")
        for start in range(0, len(shown), _ACROSS):
            for column, study in zip(st.columns(_ACROSS), shown[start : start + _ACROSS], strict=False):
                with column:
                    _draw_card(study, changed.get(study.id, study.created), notices.get(study.id, ""))


def _draw_card(study: StudyRow, changed: datetime, notice: str) -> None:
    with st.container(border=True, height="stretch", key=f"study-{study.id}", gap="xsmall"):
        badge = f" :orange-badge[{'Alert' if notice.startswith('Alert') else 'Due'}]" if notice else ""
        st.markdown(f"**{plain(study.name)}**{badge}  \n:small[{moment(changed)}]", help=plain(notice) or None)
        with st.container(horizontal=True, gap="xsmall"):
            if st.button("Open", key=f"open-{study.id}"):
                begun = [page for page, held in holdings(studies.contents(study.id)).items() if held]
                studies.go_to(study.name, begun[0] if len(begun) == 1 else "home")
            with st.popover("Manage", key=f"manage-{study.id}", type="tertiary"):
                _draw_menu(study)


def _draw_menu(study: StudyRow) -> None:
    actions = {"Rename": _rename} | ({"Share": sharing.share} if signed_in_account() else {}) | {"Delete": _delete}
    for label, act in actions.items():
        if st.button(label, key=f"{label.lower()}-{study.id}", width="stretch"):
            act(study)
    for label, with_names in (("Export the study", True), ("Export without people's names", False)):
        export = partial(export_study, database(), study, with_names=with_names)
        download(label, file_name(study.name, SUFFIX), export, key=f"export-{study.id}-{with_names}", study_id=study.id)
    st.caption("Either file holds the study's tables, with any names in them.")


def draw_import() -> None:
    with explained():
        if file := st.file_uploader(
            "Import a study that was exported", key=f"import-{st.session_state.get('imports', 0)}"
        ):
            with st.spinner("Checking the file…"):
                study = import_study(database(), file)
            st.session_state["imports"] = st.session_state.get("imports", 0) + 1
            studies.go_to(study.name, "home")


@st.dialog("Rename the study")
def _rename(study: StudyRow) -> None:
    with st.form("rename-study", border=False), explained():
        name = st.text_input("New name", study.name)
        if st.form_submit_button("Save", type="primary"):
            StudyCatalogue(database()).rename(study.id, name)
            st.rerun()


def _delete(study: StudyRow) -> None:
    def delete() -> None:
        trials = studies.contents(study.id).trials
        with suppress(StorageError):  # a study that cannot be read must still be deletable
            trials.check_deletable(trials.listings)
        StudyCatalogue(database()).delete(study.id)
        studies.shared_store.clear(study.id)
        drafts.forget(study.id)
        if study == studies.open_study():
            studies.choose(None)

    lost = (
        f"**{plain(study.name)}** will be erased, with its tables, answers, policies, audits and trials. This cannot "
        "be undone."
    )
    ask_before_deleting("Delete the study?", lost, delete)
