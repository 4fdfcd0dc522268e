"""Where a study stands, and its next sensible step."""

from dataclasses import dataclass

from engine._wording import counted, listed, quoted
from engine.policies._grounds import out_of_date
from engine.preferences._progress import progress
from engine.study._contents import Contents
from engine.study._requests import Searching


@dataclass(frozen=True)
class Step:
    page: str
    text: str
    is_about_the_search: bool = False


def holdings(contents: Contents) -> dict[str, str]:
    """By page, what the study holds there."""
    analyses, adopted = contents.analyses, contents.decision.adopted
    own = analyses.set_ups
    workshops = [contents.workshop(each.id) for each in contents.elicitations] + [
        contents.workshop(each.id) for each in own
    ]
    planned = [workshop for workshop in workshops if workshop.is_planned]
    people = {each.person for workshop in planned for each in workshop.attendees() if each.is_counted}
    counts = {
        "preferences": [(len(contents.elicitations), "question", "questions")],
        "costs": [(len(own), "analysis", "analyses")],
        "fairness": [
            (len(contents.logs.listings), "set of decisions", "sets of decisions"),
            (_searches(contents), "search", "searches"),
        ],
        "outside": [(len(contents.outside.listings), "audit", "audits")],
        "trial": [(len(contents.trials.listings), "trial", "trials")],
        "workshop": [(len(planned), "workshop", "workshops"), (len(people), "participant", "participants")],
        "decision": [(len(analyses.shortlist), "policy on the shortlist", "policies on the shortlist")],
    }
    held = {page: listed(counted(*each) for each in own if each[0]) for page, own in counts.items()}
    return held | ({"decision": f"{quoted(adopted.policy.name)} is adopted"} if adopted else {})


def is_out_of_date(contents: Contents) -> bool:
    """The decision, or before that any of the shortlist."""
    decision = contents.decision
    if adopted := decision.adopted:
        return bool(decision.changes_since_adoption(adopted))
    return any(map(decision.changes_since_policy, contents.analyses.shortlist))


def _searches(contents: Contents) -> int:
    jobs = (job for each in contents.analyses.listings for job in contents.jobs.of(Searching, each.id))
    return sum(job.state == "done" for job in jobs)


def next_step(contents: Contents) -> Step:
    decision, analyses = contents.decision, contents.analyses
    if adopted := decision.adopted:
        if changed := decision.changes_since_adoption(adopted):
            return Step("decision", f"Look at the decision again. {out_of_date(changed)}")
        return Step("report", "Download the report, for signing.")
    if line_up := decision.line_up:
        comparison = decision.comparison
        if comparison and not decision.changes_since_comparison(comparison):
            if decision.ranks(comparison)[0]:
                return Step("decision", "Adopt a policy, with your reason.")
            return Step("workshop", "Let a room compare the policies.")
        if len(line_up.contenders) > 1:
            return Step("decision", "Compare the shortlisted policies, yourself or with a room.")
        if _searches(contents):
            return Step("decision", "Adopt a policy, or shortlist more.")
    if listings := analyses.set_ups:
        if _searches(contents):
            return Step("fairness", "Shortlist models from the search.", is_about_the_search=True)
        if line_up is None and analyses.desk(listings[-1].id).terms == listings[-1].first_terms:
            return Step("costs", "Say what each error costs, on the sliders or by either-or questions.")
        return Step("fairness", "See how each group fares, and search for a better model.")
    return _step_outside_the_chain(contents)


def _step_outside_the_chain(contents: Contents) -> Step:
    for listing in contents.elicitations:
        workshop = contents.pair_workshop(listing.id)
        if workshop.is_planned and workshop.plan.phase != "finished":
            return Step("workshop", "Follow the room's answers, and finish the workshop.")
        if not workshop.is_planned and not any(
            progress(own).is_complete for each in workshop.attendees() for own in each.rounds.values()
        ):
            return Step("preferences", "Go on comparing, or ask a room.")
    if any(not contents.trials.journal(each.id).read().why_closed for each in contents.trials.listings):
        return Step("trial", "Enrol the trial's next case.")
    if any(holdings(contents).values()):
        return Step("report", "Download the report.")
    return Step("costs", "Bring past cases to Costs. To rank options instead, begin with Preferences.")
