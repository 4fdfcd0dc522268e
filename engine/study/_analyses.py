"""A study's analyses, its shortlist of policies, and its count of looks at test rows."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache, partial

from engine._wording import named, quoted, shortened, unused_name
from engine.costs._matrix import CostMatrix
from engine.errors import InputError
from engine.policies._advice import Advice
from engine.policies._analysis import Analysis
from engine.policies._policy import Look, Policy, Record
from engine.policies._recipe import Recipe
from engine.policies._scorers import Scorer
from engine.policies._terms import Terms
from engine.study._blobs import load_bytes, load_frame, store_bytes, store_frame
from engine.study._database import Database
from engine.study._desk import Desk, stream_prefix
from engine.study._erasure import erase_deleted
from engine.study._jobs import erasure_of_jobs
from engine.study._links import erasure_of_link
from engine.study._names import checked_name
from engine.study._participants import names_by_id, signatory_id
from engine.study._schema import blobs, events
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import analysis_from, restored, scored_rows, stored_form
from engine.study._workshop_kinds import CostWorkshop
from engine.tables._table import Table
from engine.tables._typed import checked_text

_KEPT_IN_MEMORY = 3


@dataclass(frozen=True)
class AnalysisListing:
    id: str
    name: str
    table: str  # its name in the study
    recipe: Recipe
    first_terms: Terms
    left_out: list[tuple[str, int]]
    scored: str  # the hashes of two blobs
    scorers: str
    searched: str | None = None  # for a model that a search found: the id of the analysis that it ran on
    search: str | None = None  # and the id of that search's job


@dataclass(frozen=True)
class _Index:
    analyses: dict[str, AnalysisListing] = field(default_factory=dict)
    policies: dict[str, Policy] = field(default_factory=dict)
    looks: tuple[Look, ...] = ()
    other_looks: tuple[str, ...] = ()  # the ids of the searches and logs that showed test rows
    matrix: CostMatrix | None = None
    known_to: dict[str, frozenset[str]] = field(default_factory=dict)  # by policy: the analyses there were then

    def listing(self, analysis_id: str) -> AnalysisListing:
        if analysis_id not in self.analyses:
            raise InputError("This analysis has been deleted, so nothing was saved. Open another.")
        return self.analyses[analysis_id]

    def origin(self, analysis_id: str) -> AnalysisListing:
        """The analysis itself, or the one whose search found its model."""
        own = self.listing(analysis_id)
        return self.origin(own.searched) if own.searched and own.searched in self.analyses else own

    def users(self, analysis_id: str) -> list[str]:
        return [
            each.name
            for each in self.policies.values()
            if analysis_id in (each.analysis, self.origin(each.analysis).id)
        ]

    def check_unused(self, name: str) -> None:
        if any(other.name == name for other in self.policies.values()):
            raise InputError(f"The shortlist already has a policy called {quoted(name)}. Choose another name.")


def _fold(index: _Index, entries: list[Entry]) -> _Index:
    index = replace(index, analyses=dict(index.analyses), policies=dict(index.policies), known_to=dict(index.known_to))
    for entry in entries:
        stored = entry.payload
        match entry.kind:
            case "analysis_added":
                index.analyses[stored["id"]] = restored(stored, AnalysisListing)
            case "analysis_deleted":
                index.analyses.pop(stored["id"], None)
            case "policy_saved":
                index.policies[stored["id"]] = restored(stored, Policy)
                index.known_to[stored["id"]] = frozenset(index.analyses)
            case "policy_removed":
                index.policies.pop(stored["id"], None)
            case "test_rows_seen":
                index = replace(index, looks=(*index.looks, restored(stored, Look)))
            case "test_rows_shown":
                index = replace(index, other_looks=tuple(dict.fromkeys([*index.other_looks, stored["by"]])))
            case "matrix_set":
                index = replace(index, matrix=restored(stored, CostMatrix))
            case _:
                raise from_newer_release(entry.kind)
    return index


class Analyses:
    def __init__(self, database: Database, study_id: str, load_table: Callable[[str], Table]) -> None:
        self._database, self._study_id = database, study_id
        self._index = Stream(database, study_id, "analyses", _Index(), _fold)
        self._desks: dict[str, Desk] = {}
        self._table = lru_cache(1)(load_table)
        self.open = lru_cache(_KEPT_IN_MEMORY)(self._load)

    @property
    def listings(self) -> list[AnalysisListing]:
        return list(self._index.read().analyses.values())

    @property
    def set_ups(self) -> list[AnalysisListing]:
        """Without the models that a search added."""
        return [each for each in self.listings if not each.recipe.is_found]

    def listing(self, analysis_id: str) -> AnalysisListing:
        return self._index.read().listing(analysis_id)

    def add(
        self,
        analysis: Analysis,
        table_name: str,
        terms: Terms,
        *,
        searched: str | None = None,
        search: str | None = None,
    ) -> AnalysisListing:
        scorers = json.dumps([stored_form(fitted.scorer) for fitted in analysis.fitted.values()], allow_nan=False)
        listing = AnalysisListing(
            uuid.uuid4().hex,
            shortened(analysis.recipe.title, 120),
            table_name,
            analysis.recipe,
            terms,
            list(analysis.rows.left_out.items()),
            store_frame(self._database, self._study_id, scored_rows(analysis)),
            store_bytes(self._database, self._study_id, scorers.encode()),
            searched,
            search,
        )

        def decide(index: _Index) -> Entry:
            name = unused_name(listing.name, [other.name for other in index.analyses.values()])
            return Entry("analysis_added", stored_form(replace(listing, name=name)))

        self._index.append(decide)
        return self.listing(listing.id)

    def origin(self, analysis_id: str) -> AnalysisListing:
        return self._index.read().origin(analysis_id)

    def set_up_now(self, policy: Policy) -> AnalysisListing:
        """The latest analysis of its outcome that was added after it, or else the one that it came from."""
        index = self._index.read()
        own = index.origin(policy.analysis)
        later = [each for each in index.analyses.values() if each.id not in index.known_to[policy.id]]
        alike = [
            each
            for each in later
            if each.recipe.outcome.column == own.recipe.outcome.column and not each.recipe.is_found
        ]
        return alike[-1] if alike else own

    def lineage(self, analysis_id: str) -> list[AnalysisListing]:
        """The set-ups of the same table and outcome column, oldest first. Each replaces the one before."""
        own = self.origin(analysis_id)
        subject = own.table, own.recipe.outcome.column
        return [each for each in self.set_ups if (each.table, each.recipe.outcome.column) == subject] or [own]

    def room_of(self, analysis_id: str) -> CostWorkshop:
        """Its own workshop, or else the latest that was opened on an earlier or later set-up."""
        own = self.desk(self.origin(analysis_id).id).workshop
        others = (self.desk(each.id).workshop for each in reversed(self.lineage(analysis_id)))
        return next((workshop for workshop in (own, *others) if workshop.is_planned), own)

    def users(self, analysis_id: str) -> list[str]:
        """The names of the policies that need it."""
        return self._index.read().users(analysis_id)

    def has_another_split(self, analysis_id: str) -> bool:
        own = self.listing(analysis_id)
        return any(
            own.table == other.table and own.recipe.what_draws_the_test != other.recipe.what_draws_the_test
            for other in self.listings
        )

    def check_unused(self, policy_name: str) -> None:
        self._index.read().check_unused(checked_name("policy", policy_name))

    def _load(self, analysis_id: str) -> Analysis:
        listing = self.listing(analysis_id)
        scorers = restored(json.loads(load_bytes(self._database, self._study_id, listing.scorers)), list[Scorer])
        scored = load_frame(self._database, self._study_id, listing.scored)
        return analysis_from(listing.recipe, self._table(listing.table), scored, scorers, dict(listing.left_out))

    def desk(self, analysis_id: str) -> Desk:
        listing = partial(self.listing, analysis_id)
        if analysis_id not in self._desks:
            desk = Desk(self._database, self._study_id, analysis_id, listing().first_terms, listing)
            self._desks.setdefault(analysis_id, desk)
        return self._desks[analysis_id]

    def delete(self, analysis_id: str) -> None:
        """With its models, scores, settings, audits and searches. The table stays, and so do the looks."""

        def decide(index: _Index) -> Entry:
            own = index.listing(analysis_id)
            if users := index.users(analysis_id):
                raise InputError(f"The shortlist still needs this analysis, for {named(users)}. Remove those first.")
            others = [other for other in index.analyses.values() if other is not own]
            unused = {own.scored, own.scorers} - {blob for other in others for blob in (other.scored, other.scorers)}
            its_streams = events.c.stream.startswith(stream_prefix(analysis_id))
            erasures = (
                events.delete().where(events.c.study_id == self._study_id, its_streams),
                blobs.delete().where(blobs.c.study_id == self._study_id, blobs.c.hash.in_(unused)),
                erasure_of_jobs(self._study_id, analysis_id),
                erasure_of_link(self._study_id, analysis_id),
            )
            return Entry("analysis_deleted", {"id": analysis_id}, erasures)

        self._index.append(decide)
        self._desks.pop(analysis_id, None)
        self.open.cache_clear()
        self._table.cache_clear()
        erase_deleted(self._database, self._study_id)

    @property
    def shortlist(self) -> list[Policy]:
        policies, names = self._index.read().policies.values(), names_by_id(self._database, self._study_id)
        return [replace(policy, who=names.get(policy.who, "(erased)")) for policy in policies]

    def save_policy(self, analysis_id: str, advice: Advice, *, name: str, who: str, why: str) -> None:
        name, who = checked_name("policy", name), checked_name("person who chose it", who)
        self.check_unused(name)
        checked_text(why, "reason")
        actor = signatory_id(self._database, self._study_id, who)
        terms, when = _naming_the_score(advice), datetime.now(UTC)
        policy = Policy(uuid.uuid4().hex, name, analysis_id, terms, advice.rule, Record.of(advice), actor, why, when)

        def decide(index: _Index) -> Entry:
            index.listing(analysis_id)
            index.check_unused(name)
            return Entry("policy_saved", stored_form(policy))

        self._index.append(decide, actor=actor)

    def remove_policy(self, policy_id: str) -> None:
        self._index.append(lambda _: Entry("policy_removed", {"id": policy_id}))
        erase_deleted(self._database, self._study_id)

    @property
    def looks(self) -> tuple[Look, ...]:
        return self._index.read().looks

    def look_at(self, analysis_id: str, advice: Advice) -> Look | None:
        """The earlier look that showed just this."""
        wanted = analysis_id, _what_counts(_naming_the_score(advice)), advice.rule
        return next(
            (look for look in self.looks if (look.analysis, _what_counts(look.terms), look.rule) == wanted), None
        )

    def count_look(self, analysis_id: str, on_test_rows: Advice) -> None:
        """Seeing the same thing again is not another look."""
        if self.look_at(analysis_id, on_test_rows):
            return
        terms = _naming_the_score(on_test_rows)
        look = Look(analysis_id, terms, on_test_rows.rule, Record.of(on_test_rows), datetime.now(UTC))
        key = json.dumps([analysis_id, stored_form(_what_counts(terms)), stored_form(look.rule)], sort_keys=True)
        self._index.append(lambda _: Entry("test_rows_seen", stored_form(look)), key=key)

    @property
    def other_looks(self) -> tuple[str, ...]:
        return self._index.read().other_looks

    def count_other_look(self, analysis_id: str, by: str) -> None:
        self._index.append(lambda _: Entry("test_rows_shown", {"analysis": analysis_id, "by": by}), key=by)

    @property
    def look_count(self) -> int:
        return len(self.looks) + len(self.other_looks)

    @property
    def matrix(self) -> CostMatrix | None:
        return self._index.read().matrix

    def set_matrix(self, matrix: CostMatrix) -> None:
        self._index.append(lambda _: Entry("matrix_set", stored_form(matrix)))


def _naming_the_score(advice: Advice) -> Terms:
    return replace(advice.terms, score=advice.sample.scorer.name)


def _what_counts(terms: Terms) -> Terms:
    """Only what changes a given rule's figures."""
    return Terms(terms.costs, score=terms.score, cost_columns=terms.cost_columns, practice=terms.practice)
