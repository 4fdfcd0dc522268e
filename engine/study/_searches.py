"""A finished search as the library shows it, and putting its remedies on the shortlist."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from engine.analyses.search import (
    IN_USE,
    Candidate,
    Front,
    SearchConfig,
    SearchResult,
    as_analysis,
)
from engine.analyses.thresholds import (
    Analysis,
    CostSettings,
    OperatingPoint,
    choose_operating_point,
    operating_point_of,
)
from engine.checks import check_choice, checked_name
from engine.costs import DecisionRule
from engine.errors import InputError
from engine.intervals import Estimate, ShownAsTable
from engine.study._analyses import Analyses
from engine.study._jobs import Job
from engine.study._requests import Searching
from engine.study._saved_policies import SavedPolicy, saved_policy
from engine.study._store import StudyStore
from engine.text.costs import rule_text
from engine.text.search import nothing_feasible
from engine.wording import quoted, shortened, unused_name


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

    A new model becomes an analysis of its own. If the policy is refused, that is not kept either.
    """
    request = job.request
    analyses.check_unused(name)
    checked_name("person who chose it", who)
    analysis, point = _as_policy(analyses.open(request.subject), request.search_config, search, candidate)
    subject = request.subject
    if not candidate.has_score_in_use:
        table = analyses.origin(subject).table
        subject = analyses.add(analysis, table, point.settings, searched=subject, search=job.id).id
    analyses.save_policy(subject, point, name=name, who=who, why=why)


def _as_policy(
    searched: Analysis, config: SearchConfig, search: SearchResult, candidate: Candidate
) -> tuple[Analysis, OperatingPoint]:
    if not candidate.has_score_in_use:
        analysis, settings = as_analysis(searched, config, search, candidate)
        return analysis, operating_point_of(analysis.sample(), settings, candidate.rule)
    sample = searched.sample(config.settings.score)
    if not candidate.by_group:
        return searched, choose_operating_point(sample, config.settings)
    return searched, operating_point_of(sample, replace(config.settings, threshold=candidate.threshold), candidate.rule)


def shortlist_search(
    analyses: Analyses,
    job: Job[Searching],
    search: SearchResult,
    candidates: list[Candidate],
    settings: CostSettings,
    *,
    who: str,
) -> None:
    """Shortlist the rule that the `settings` give, and the candidates, the pick first. None is added twice."""
    request = job.request

    def is_new(score: str, rule: DecisionRule, own: CostSettings) -> bool:
        alike = [
            each for each in analyses.shortlist if analyses.origin(each.analysis) == analyses.origin(request.subject)
        ]
        return all((each.settings.score, each.rule, each.settings.costs) != (score, rule, own.costs) for each in alike)

    def free(name: str) -> str:
        return unused_name(shortened(name, 100), [policy.name for policy in analyses.shortlist])

    analysis, searched = analyses.open(request.subject), request.search_config.settings
    point = choose_operating_point(analysis.sample(settings.score), settings)
    if is_new(point.sample.scorer.name, point.rule, settings):
        why = "The rule in use at the time of a search."
        analyses.save_policy(request.subject, point, name=free(rule_text(point)), who=who, why=why)
    for candidate in candidates:
        score = analysis.score_name(searched.score) if candidate.has_score_in_use else candidate.name
        if candidate.name != IN_USE and is_new(score, candidate.rule, searched):
            why = "The search's pick." if candidate is candidates[0] else "Another trade-off than the search's pick."
            save_found(analyses, job, search, candidate, name=free(candidate.name), who=who, why=why)


@dataclass(frozen=True, repr=False)
class Search(ShownAsTable):
    """A finished search for remedies. Get one from `StudyAnalysis.search`."""

    _store: StudyStore
    _job: Job[Searching]

    @property
    def result(self) -> SearchResult:
        """All that the search found, for `engine.figures.front_chart`."""
        return self._store.search_result(self._job)

    @property
    def front(self) -> list[Candidate]:
        """The remedies that keep the limits and that no other beats on every objective."""
        return Front(self.result, self._job.request.search_config).members

    @property
    def table(self) -> pd.DataFrame:
        """A row for each baseline and each candidate on the front, with its figures on the search's own rows."""
        return _figures_table({model.name: model.figures for model in (*self.result.baselines, *self.front)})

    def test(self) -> pd.DataFrame:
        """Give `table` for the test rows. That counts as a look at them."""
        if "test" not in self.result.cases:
            raise InputError("This analysis keeps no rows for a test. Set it up with a test_share above 0.")
        result = self._store.search_result(self._job, reveal_test=True)
        return _figures_table({model.name: model.tested for model in (*result.baselines, *self.front) if model.tested})

    def pick(self, weights: Mapping[str, float] | None = None, *, may_use_groups: bool = True) -> Candidate:
        """Take the remedy whose worst weighted objective is least. By default cost and gap weigh the same.

        Without `may_use_groups`, those that read a person's group at the time of the decision are left out.
        """
        config = self._job.request.search_config
        for objective in weights or ():
            check_choice("Each key of weights", objective, config.objectives)
        if (chosen := Front(self.result, config, may_use_groups).pick(weights)) is None:
            raise InputError(nothing_feasible(self.result))
        return chosen

    def save_policy(self, candidate: Candidate, name: str, *, who: str, why: str = "") -> SavedPolicy:
        """Put a remedy from `front`, `pick` or `result.baselines` on the shortlist."""
        if not candidate.can_be_saved:
            raise InputError(f"The search did not keep the model of {quoted(candidate.name)}. Choose one of its front.")
        save_found(self._store.analyses, self._job, self.result, candidate, name=name, who=who, why=why)
        return saved_policy(self._store, name)


def _figures_table(by_model: Mapping[str, Mapping[str, Estimate]]) -> pd.DataFrame:
    rows = {
        name: {measure: estimate.value for measure, estimate in figures.items()} for name, figures in by_model.items()
    }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")
