"""From a search to the shortlist."""

from engine.analyses.search import Candidate, SearchResult, as_analysis, found_name
from engine.analyses.thresholds import CostSettings, choose_operating_point
from engine.checks import checked_name
from engine.costs import DecisionRule
from engine.study._analyses import Analyses
from engine.study._jobs import Job
from engine.study._requests import Searching
from engine.text.costs import rule_text
from engine.wording import shortened, unused_name


def save_found(
    analyses: Analyses,
    job: Job[Searching],
    search: SearchResult,
    candidate: Candidate,
    *,
    name: str,
    who: str,
    why: str,
) -> None:
    """Put a candidate on the shortlist.

    Its model becomes an analysis of its own. If the policy is refused, that is not kept either.
    """
    request = job.request
    analyses.check_unused(name)
    checked_name("person who chose it", who)
    analysis, settings = as_analysis(analyses.open(request.subject), request.search_config, search, candidate)
    point = choose_operating_point(analysis.sample(), settings)
    added = analyses.add(
        analysis, analyses.origin(request.subject).table, settings, searched=request.subject, search=job.id
    )
    analyses.save_policy(added.id, point, name=name, who=who, why=why)


def shortlist_search(
    analyses: Analyses,
    job: Job[Searching],
    search: SearchResult,
    candidates: list[Candidate],
    settings: CostSettings,
    *,
    who: str,
) -> None:
    """The rule that the `settings` give, and the candidates, the pick first. None is added twice."""
    request = job.request

    def is_new(score: str, rule: DecisionRule, own: CostSettings) -> bool:
        alike = [
            each for each in analyses.shortlist if analyses.origin(each.analysis) == analyses.origin(request.subject)
        ]
        return all((each.settings.score, each.rule, each.settings.costs) != (score, rule, own.costs) for each in alike)

    def free(name: str) -> str:
        return unused_name(shortened(name, 100), [policy.name for policy in analyses.shortlist])

    point = choose_operating_point(analyses.open(request.subject).sample(settings.score), settings)
    if is_new(point.sample.scorer.name, point.rule, settings):
        why = "The rule in use at the time of a search."
        analyses.save_policy(request.subject, point, name=free(rule_text(point)), who=who, why=why)
    for candidate in candidates:
        if is_new(found_name(candidate), DecisionRule(candidate.threshold), request.search_config.settings):
            why = (
                "The search's pick."
                if candidate is candidates[0]
                else "Found by the search, with another trade-off than its pick."
            )
            save_found(analyses, job, search, candidate, name=free(candidate.name), who=who, why=why)
