"""Watching the adopted policy: its stored exports, its periods, and its new versions."""

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from operator import itemgetter

import numpy as np
import pandas as pd

from engine.analyses.policy import Adoption, Dating, MonitoredRule, Monitoring, Policy, Revision
from engine.checks import check_choice, checked_name
from engine.errors import InputError
from engine.storage import Database, Index, Registry, latest_events, restored
from engine.study._analyses import Analyses
from engine.study._decision import Decision, checked_review, checked_signature
from engine.tables import Table
from engine.text.monitoring import monitoring_headline, span_text
from engine.validation import PERIODS_IN_TWO_YEARS, PeriodLength
from engine.wording import named, quoted, shortened, unused_name


@dataclass(frozen=True)
class Export:
    id: str
    table: str  # its name in the study
    digest: str
    dating: Dating
    when: datetime


@dataclass(frozen=True)
class _PeriodSet:
    length: PeriodLength


@dataclass(frozen=True)
class _Revised:
    analysis: str
    until: date  # the last day of the cases that it was chosen on


@dataclass(frozen=True)
class MonitoringStatus:
    """What was found when the exports last changed. It is stored so that a list of studies need not work each out."""

    alert: str = ""
    next_due: date | None = None  # the end of the first period without cases
    review: date | None = None

    def attention(self, today: date) -> str:
        """Say what is alerting or due, or give ""."""
        notes = [
            self.alert,
            "The next export is due." if self.next_due and self.next_due < today else "",
            f"The review was due on {self.review.day} {self.review:%B %Y}."
            if self.review and self.review <= today
            else "",
        ]
        return " ".join(filter(None, notes))


def statuses(database: Database) -> dict[str, MonitoringStatus]:
    """Give the status of each study that has a policy in force, by the study's id."""
    found = {}
    for study_id, entry in latest_events(
        database, ("monitoring_checked", "adopted", "withdrawn", "rejected", "matrix_adopted")
    ).items():
        if entry.kind in ("monitoring_checked", "adopted"):
            found[study_id] = restored(entry.payload, MonitoringStatus)
    return found


class Monitor:
    """A study's exports, judged by each version of its policy."""

    def __init__(
        self,
        database: Database,
        study_id: str,
        analyses: Analyses,
        decision: Decision,
        load_table: Callable[[str], Table],
        add_table: Callable[[str, Table], str],
        with_model_risks: Callable[[Policy, Table], Table],
    ) -> None:
        self._with_model_risks = with_model_risks
        self._analyses, self._decision, self._load_table, self._add_table = analyses, decision, load_table, add_table
        index = Index(database, study_id, "monitoring")
        self._exports = Registry(index, Export, "export", added="export_added", deleted="export_deleted")
        self._lengths = Registry(index, _PeriodSet, "period", added="period_set", identify=lambda _: "only")
        self._revisions = Registry(index, _Revised, "version", added="policy_revised", identify=itemgetter("analysis"))
        self._statuses = Registry(
            index, MonitoringStatus, "status", added="monitoring_checked", identify=lambda _: "only"
        )
        decision.after_adoption.append(self._note_status)
        self._latest: tuple[object, Monitoring] | None = None

    @property
    def exports(self) -> list[Export]:
        return self._exports.all()

    @property
    def synthetic_note(self) -> str:
        """Say which exports are synthetic, by their names, or give ""."""
        names = [each.table for each in self.exports if "synthetic" in each.table.lower()]
        return f"The cases of {named(names)} are synthetic." if names else ""

    @property
    def length(self) -> PeriodLength:
        return next((each.length for each in self._lengths.all()), "quarter")

    @property
    def versions(self) -> list[Adoption]:
        """The adoption in force, after those that it was revised from. Empty if there is none."""
        adoptions, listed = (
            self._decision.adoptions if self._decision.adopted else [],
            {each.id for each in self._analyses.listings},
        )
        found = adoptions[-1:]
        for earlier in reversed(adoptions[:-1]):
            if not self._chosen_until(found[0]) or earlier.policy.analysis not in listed:
                break
            if earlier.policy.analysis != found[0].policy.analysis:
                found.insert(0, earlier)
        return found

    def is_a_revision(self, analysis_id: str) -> bool:
        """Whether an analysis holds the monitored cases that a new version was chosen on."""
        return analysis_id in self._revisions.by_id()

    def _chosen_until(self, adoption: Adoption) -> date | None:
        revised = self._revisions.by_id().get(adoption.policy.analysis)
        return revised.until if revised else None

    def _in_force(self) -> Adoption:
        if (adoption := self._decision.adopted) is None:
            raise InputError("This study has no adopted policy to monitor. Adopt one on the Decision page first.")
        return adoption

    def rule(self, adoption: Adoption) -> MonitoredRule:
        """Watch the groups of the decision and of the validation."""
        policy, grouping = adoption.policy, adoption.provenance.grouping
        analysis, plan = (
            self._analyses.open(policy.analysis),
            self._analyses.plan(self._analyses.origin(policy.analysis).id),
        )
        cuts = {name: (plan.cuts | grouping.cuts).get(name, ()) for name in (*grouping.columns, *plan.subgroups)}
        table = analysis.table
        return MonitoredRule(
            analysis,
            policy,
            {name: own for name, own in cuts.items() if table.kinds.get(name) in ("number", "category")},
        )

    def _scored(self, table: Table) -> Table:
        return self._with_model_risks(self.versions[0].policy, table)

    def _read(self, rule: MonitoredRule, export: Export) -> pd.DataFrame:
        try:
            return rule.read(self._scored(self._load_table(export.table)), export.dating)[0]
        except InputError as error:
            raise InputError(
                f"The export {quoted(export.table)} does not fit {quoted(rule.policy.name)}. {error} Or take "
                "it out, under Exports."
            ) from error

    def result(self, adoption: Adoption | None = None) -> Monitoring:
        """Judge the periods of one version, by default that in force."""
        adoption, versions = adoption or self._in_force(), self.versions
        if not (exports := self.exports):
            raise InputError("No export has been added yet. Add a period's cases first.")
        later = versions[versions.index(adoption) + 1 :] if adoption in versions else []
        rule, span = (
            self.rule(adoption),
            (self._chosen_until(adoption), self._chosen_until(later[0]) if later else None),
        )
        inputs = adoption.policy.id, rule.cuts, exports, self.length, span
        if (latest := self._latest) is None or latest[0] != inputs:
            latest = self._latest = (
                inputs,
                Monitoring.of(rule, [self._read(rule, each) for each in exports], self.length, *span),
            )
        return latest[1]

    def twin_of(self, table: Table) -> Export | None:
        by_digest = {each.digest: each for each in self.exports}
        return by_digest.get(_digest(table)) if by_digest else None

    def preview(self, table: Table, dating: Dating) -> list[str]:
        """Say what an export would add, or refuse it. Nothing is stored."""
        rule = self.rule(self._in_force())
        if twin := self.twin_of(table):
            raise InputError(f"This table has already been added, as {quoted(twin.table)}, so nothing was changed.")
        if (dating.column is None) == (dating.day is None):
            raise InputError("Name the column of dates, or else a day in the period that all the cases belong to.")
        if any(bool(each.dating.ids) != bool(dating.ids) for each in self.exports):
            remedy = "Leave the id out here too" if dating.ids else "Name the column of ids here too"
            raise InputError(f"Either all exports have ids, or none, or cases would count twice. {remedy}.")
        rows, notes = rule.read(self._scored(table), self._by_whole_period(dating))
        return [*rule.overlap([self._read(rule, each) for each in self.exports], rows), *notes]

    def _by_whole_period(self, dating: Dating) -> Dating:
        """Any day of a period stands for the same one."""
        return replace(dating, day=dating.day and pd.Period(dating.day, self.length[0].upper()).start_time.date())

    def add(self, name: str, table: Table, dating: Dating) -> list[str]:
        """Store an export, and give the notes on it. One that cannot be read changes nothing."""
        notes = self.preview(table, dating)
        export = Export(
            uuid.uuid4().hex,
            self._add_table(checked_name("table", name), table),
            _digest(table),
            self._by_whole_period(dating),
            datetime.now(UTC),
        )

        def checked() -> Export:
            if any(each.digest == export.digest for each in self.exports):
                raise InputError("Another window has just added this table, so nothing was changed.")
            return export

        self._exports.add(checked)
        self._note_status()
        return notes

    def remove(self, export_id: str) -> None:
        """Take an export out. Its table stays in the study."""
        self._exports.delete(export_id)
        self._note_status()

    def set_length(self, length: PeriodLength) -> None:
        check_choice("period", length, PERIODS_IN_TWO_YEARS)
        if length != self.length:
            if any(each.dating.day for each in self.exports):
                raise InputError(
                    "An export without dates belongs to one whole period, so its length cannot change now."
                )
            self._lengths.add(lambda: _PeriodSet(length))
            self._note_status()

    def status(self) -> MonitoringStatus:
        adoption = self._in_force()
        if not self.exports:
            return MonitoringStatus(review=adoption.review)
        result = self.result()
        alert = monitoring_headline(result) if result.charts.standing_alerts else ""
        last = result.charts.periods[-1].period if result.charts.periods else self._chosen_until(adoption)
        next_due = (pd.Period(last, self.length[0].upper()) + 1).end_time.date() if last else None
        return MonitoringStatus(alert, next_due, adoption.review)

    def _note_status(self) -> None:
        with suppress(InputError):  # no policy is in force, or an export no longer fits, which the page then says
            self._statuses.add(self.status)

    def adopt(self, revision: Revision, *, who: str, why: str, review: date | None = None) -> None:
        """Sign a new version off. It is stored with the cases that it was chosen on, which become its baseline."""
        adoption, analyses = self._in_force(), self._analyses
        who, why = checked_signature(who, why)
        review = checked_review(review) or (
            adoption.review if adoption.review and adoption.review > date.today() else None
        )
        if adoption.conditions and not review:
            raise InputError("The decision has conditions, so the new version needs a date for its review. Choose one.")
        if revision.policy != adoption.policy.id:
            raise InputError("Another version has just been adopted, so nothing was changed. Check it first.")
        table = self._add_table(f"Monitored cases, {span_text(revision.first, revision.last)}", revision.analysis.table)
        listing = analyses.add(revision.analysis, table, revision.new.settings)
        cuts = {
            name: tuple(own.cuts)
            for own in self.rule(adoption).groups
            if (name := own.column) in revision.analysis.table.frame
        }
        background = analyses.plan(analyses.origin(adoption.policy.analysis).id).background
        analyses.change_plan(
            listing.id,
            lambda plan: replace(
                plan,
                subgroups=tuple(cuts),
                cuts={name: own for name, own in cuts.items() if own},
                background=background,
            ),
        )
        self._revisions.add(lambda: _Revised(listing.id, revision.last_day))
        stem = shortened(self.versions[0].policy.name, 150)
        name = unused_name(f"{stem}, version {len(self.versions) + 1}", [each.name for each in analyses.shortlist])
        analyses.save_policy(listing.id, revision.new, name=name, who=who, why=why)
        policy = next(each for each in analyses.shortlist if each.name == name)
        self._decision.adopt(policy, who=who, why=why, conditions=adoption.conditions, review=review)


def _digest(table: Table) -> str:
    """The same for the same rows in any order."""
    return hashlib.sha256(np.sort(pd.util.hash_pandas_object(table.frame, index=False)).tobytes()).hexdigest()
