"""From a search to the shortlist."""

from engine._wording import shortened, unused_name
from engine.costs._rules import Rule
from engine.policies._advice import advise
from engine.policies._findings import rule_text
from engine.policies._search._as_analysis import as_analysis, found_name
from engine.policies._search._results import Candidate, Search
from engine.policies._terms import Terms
from engine.study._analyses import Analyses
from engine.study._jobs import Job
from engine.study._names import checked_name
from engine.study._requests import Searching


def save_found(
    analyses: Analyses, job: Job[Searching], search: Search, candidate: Candidate, *, name: str, who: str, why: str
) -> None:
    """Its model becomes an analysis of its own. If the policy is refused, that is not kept either."""
    request = job.request
    analyses.check_unused(name)
    checked_name("person who chose it", who)
    analysis, terms = as_analysis(analyses.open(request.subject), request.wishes, search, candidate)
    advice = advise(analysis.sample(), terms)
    added = analyses.add(
        analysis, analyses.origin(request.subject).table, terms, searched=request.subject, search=job.id
    )
    analyses.save_policy(added.id, advice, name=name, who=who, why=why)


def shortlist_search(
    analyses: Analyses, job: Job[Searching], search: Search, candidates: list[Candidate], terms: Terms, *, who: str
) -> None:
    """The rule that the `terms` give, and the candidates, the pick first. None is added twice."""
    request = job.request

    def is_new(score: str, rule: Rule, own: Terms) -> bool:
        alike = [
            each for each in analyses.shortlist if analyses.origin(each.analysis) == analyses.origin(request.subject)
        ]
        return all((each.terms.score, each.rule, each.terms.costs) != (score, rule, own.costs) for each in alike)

    def free(name: str) -> str:
        return unused_name(shortened(name, 100), [policy.name for policy in analyses.shortlist])

    advice = advise(analyses.open(request.subject).sample(terms.score), terms)
    if is_new(advice.sample.scorer.name, advice.rule, terms):
        why = "The rule in use at the time of a search."
        analyses.save_policy(request.subject, advice, name=free(rule_text(advice)), who=who, why=why)
    for candidate in candidates:
        if is_new(found_name(candidate), Rule(candidate.threshold), request.wishes.terms):
            why = (
                "The search's pick."
                if candidate is candidates[0]
                else "Found by the search, with another trade-off than its pick."
            )
            save_found(analyses, job, search, candidate, name=free(candidate.name), who=who, why=why)
