"""Where a study stands: what it holds on each page, and its next step."""

from dataclasses import dataclass
from datetime import date

from engine.preferences import StoppingRule
from engine.study import Searching, StudyStore, statuses
from engine.text.decision import out_of_date
from engine.wording import counted, listed, quoted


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
