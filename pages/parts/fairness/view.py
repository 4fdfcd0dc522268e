"""What every tab is about: the decisions of a policy, the sliders or a log, and the groups that they are split by."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine.analyses.groups import DecidedCases, GroupMetrics, GroupSpec, group_spec_for, offered_groups
from engine.analyses.thresholds import CostSettings, choose_operating_point, operating_point_of
from engine.costs import DecisionRule
from engine.models import Model
from engine.storage import StudyRow
from engine.study import LogListing, Request, Searching, StudyStore
from engine.tables import Table
from pages.parts import studies
from pages.parts.display import explained
from pages.parts.drafts import remembered
from pages.parts.layout import View


@dataclass(frozen=True)
class Subject:
    id: str  # of the analysis or log
    log: LogListing | None = None
    settings: CostSettings | None = None  # a policy's; the sliders' are read when they are needed
    rule: DecisionRule | None = None
    policy: str | None = None  # its id

    @property
    def key(self) -> str:
        return self.policy or self.id


def policy_title(name: str) -> str:
    return f"Policy: {name}"


def sliders_title(analysis_name: str) -> str:
    return f"Threshold in use: {analysis_name}"


def log_title(log: LogListing) -> str:
    return f"Uploaded: {log.name}"


def subjects(contents: StudyStore) -> dict[str, Subject]:
    """List what the page can look at, by title, the likeliest first."""
    analyses, adopted = contents.analyses, contents.decision.adopted
    saved = {policy.analysis for policy in analyses.shortlist}
    return (
        {
            policy_title(each.name): Subject(each.analysis, None, each.settings, each.rule, each.id)
            for each in sorted(analyses.shortlist, key=lambda each: bool(adopted and adopted.policy.id == each.id))[
                ::-1
            ]
        }
        | {
            sliders_title(each.name): Subject(each.id)
            for each in analyses.listings[::-1]
            if not (each.config.is_found and each.id in saved)
        }
        | {log_title(each): Subject(each.id, each) for each in contents.logs.listings[::-1]}
    )


@dataclass(frozen=True)
class FairnessView(View):
    title: str
    subject: Subject
    settings: CostSettings
    table: Table
    columns: list[str]  # that could make groups
    group_spec: GroupSpec

    @property
    def decided(self) -> DecidedCases:
        inputs = self.subject, self.settings, self.group_spec.threshold, self.group_spec.cost_ratio
        return remembered("decided", inputs, self._decide)

    def _decide(self) -> DecidedCases:
        if self.subject.log:
            return DecidedCases.of_log(self.table, self.subject.log.config, self.group_spec)
        sample, rule = self.contents.analyses.open(self.subject.id).sample(self.settings.score), self.subject.rule
        return DecidedCases.of_point(
            operating_point_of(sample, self.settings, rule) if rule else choose_operating_point(sample, self.settings),
            self.table,
        )

    @property
    def metrics(self) -> GroupMetrics:
        decided = self.decided
        return remembered("breakdown", (decided, self.group_spec), lambda: GroupMetrics.of(decided, self.group_spec))

    @property
    def score_name(self) -> str | None:
        return self.decided.scorer.name if self.decided.scorer else None

    @property
    def has_a_model(self) -> bool:
        if log := self.subject.log:
            return bool(log.config.model or log.config.demo_model)
        return bool(self.decided.scorer and isinstance(self.decided.scorer.source, Model))

    def set(self, **fields: Any) -> None:
        self.save(lambda: self.contents.logs.set_group_spec(self.subject.id, replace(self.group_spec, **fields)))

    def start(self, request: Request) -> None:
        with explained():
            job = self.contents.jobs.start(request)
            self.pin(**({"search": job.id} if isinstance(request, Searching) else {}))
            st.session_state["scroll_to_top"] = True
            st.rerun()

    def pin(self, **more: object) -> None:
        """Keep this subject and its groups, whatever is added to the study next."""
        self.set()
        studies.choose(self.study.name, subject=self.subject.key, **more)


def open_view(study: StudyRow, title: str, subject: Subject) -> FairnessView:
    contents = studies.contents(study.id)
    with st.spinner("Opening the table…"):
        if log := subject.log:
            table, settings = remembered("log-table", log.id, lambda: contents.table(log.table)), CostSettings()
            labels = [log.config.outcome, log.config.flags]
        else:
            analysis = contents.analyses.open(subject.id)
            table, settings = analysis.table, subject.settings or contents.analyses.settings_store(subject.id).settings
            labels = [analysis.config.outcome]
    columns = remembered("group-columns", subject.id, lambda: offered_groups(table, *labels))
    group_spec = (
        group_spec_for(subject.id, table, columns, contents.logs.group_specs)
        if log
        else contents.decision.group_spec(subject.id)
    )
    return FairnessView(study, title, subject, settings, table, columns, group_spec)
