"""The audit trail: who changed what in a study, when, from what to what, and why."""

import json
from collections.abc import Iterator

import pandas as pd

from engine.errors import InputError
from engine.storage import Trace, restored, traces
from engine.study._store import StudyStore
from engine.study._trial_drafts import TrialDraft
from engine.study._trials import TrialListing
from engine.text.trial import TrailRow, trail_rows, trail_table
from engine.text.trial_design import parts_by_name, scenarios_table
from engine.wording import listed, shortened

# Events that each replace the one before, so that their old and new values can be shown.
_CHANGES = {
    "terms_set": "Changed the costs or the threshold",
    "matrix_set": "Changed the cost matrix",
    "validation_planned": "Changed the validation's settings",
    "lens_set": "Changed the groups",
    "plan_set": "Changed the workshop",
    "choice_plan_set": "Changed the choice model's settings",
    "elicitation_renamed": "Renamed the question",
    "mentions_set": "Changed the words that count",
    "tree_hidden": "Hid or showed the tree",
    "audit_changed": "Changed the outside audit",
    "period_set": "Changed the monitoring's periods",
    "trial_draft_changed": "Saved the draft",
    "trial_changed": "Archived or restored the trial",
}
_ACTS = {
    "table_added": "Added the table",
    "table_deleted": "Deleted a table",
    "analysis_added": "Set up the analysis",
    "analysis_deleted": "Deleted an analysis",
    "test_rows_seen": "Looked at the test rows",
    "test_rows_shown": "Looked at the test rows",
    "policy_saved": "Shortlisted the policy",
    "policy_removed": "Removed a policy",
    "compared": "Put the shortlist to a comparison",
    "adopted": "Adopted a policy",
    "matrix_saved": "Shortlisted the policy",
    "matrix_removed": "Removed a policy",
    "matrix_adopted": "Adopted a policy",
    "withdrawn": "Withdrew the decision",
    "rejected": "Rejected a score",
    "log_added": "Added the log of decisions",
    "log_deleted": "Deleted a log of decisions",
    "audit_added": "Set up the outside audit",
    "audit_deleted": "Deleted an outside audit",
    "elicitation_started": "Set up the question",
    "elicitation_deleted": "Deleted a question",
    "picture_set": "Changed an option's picture",
    "choices_added": "Added the choices",
    "choices_deleted": "Deleted a choice study",
    "export_added": "Added an export to the monitoring",
    "export_deleted": "Took an export out of the monitoring",
    "trial_drafted": "Began the draft",
    "trial_draft_deleted": "Deleted a draft",
    "trial_started": "Locked the protocol",
    "trial_deleted": "Deleted a trial",
}
_LONGEST_LIST = 400


def audit_trail(contents: StudyStore, trial: TrialListing | None = None) -> pd.DataFrame:
    """List the changes to a whole study, or to one trial from its draft onwards. Participants' answers are left out."""
    found = traces(contents.database, contents.id, _CHANGES | _ACTS)
    if trial:
        found = [each for each in found if each.payload.get("id") in (trial.id, trial.draft)]
    rows = list(_rows(found))
    for listing in [trial] if trial else contents.trials.listings:
        rows += trail_rows(contents.trials.journal(listing.id).read(), listing.name)
    table = trail_table(sorted(rows, key=lambda row: row.when))
    return table.drop(columns="About") if trial else table


def _rows(found: list[Trace]) -> Iterator[TrailRow]:
    names: dict[str, str] = {}
    latest: dict[tuple[str, str], dict[str, str]] = {}
    for each in found:
        payload = each.payload
        subject = str(payload.get("id") or payload.get("subject") or payload.get("analysis") or "")
        subject = subject or each.stream.partition("/")[2].partition("/")[0]
        names[subject] = str(payload.get("name") or names.get(subject, ""))
        # A thing's own events follow on from the one that added it. Its settings follow on from their own kind.
        key = subject, "" if "id" in payload else each.kind
        before, now, old, new = latest.get(key, {}), dict(_flat(payload)), "", ""
        if each.kind in ("trial_drafted", "trial_draft_changed"):
            now = _draft_parts(restored(payload, TrialDraft))
        latest[key] = now
        if each.kind in _CHANGES:
            changed = [name for name in before | now if before.get(name, "") != now.get(name, "") and name != "subject"]
            old, new = (
                "; ".join(f"{name}: {_readable(own[name])}" for name in changed if own.get(name))
                for own in (before, now)
            )
        elif each.kind == "trial_started":
            new = f"version {payload.get('version', 1)}; approval: {payload.get('approval') or 'not recorded'}"
        what = (_CHANGES | _ACTS)[each.kind]
        yield TrailRow(each.when, each.who, names[subject], None, what, old, new, str(payload.get("why", "")))


def _draft_parts(draft: TrialDraft) -> dict[str, str]:
    """Word a draft as its protocol does. Until it is complete, only name the steps that it has."""
    parts = {"Version": str(draft.version), "Name": draft.name}
    try:
        scenarios = scenarios_table(draft.protocol, draft.scenarios).to_numpy()
    except InputError:
        return parts | {
            "Steps saved": listed(step for step in ("treatment", "endpoints", "design") if getattr(draft, step))
        }
    return parts | parts_by_name(draft.protocol) | {"Scenarios": ". ".join(map(" / ".join, scenarios))}


def _flat(stored: dict[str, object], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in stored.items():
        name = f"{path}{key.replace('_', ' ')}"
        if isinstance(value, dict):
            yield from _flat(value, f"{name}, ")
        elif value not in (None, [], ""):
            yield name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _readable(text: str) -> str:
    """Prose stays whole, and only long lists are cut."""
    return shortened(text, _LONGEST_LIST) if text.startswith("[") else {"true": "yes", "false": "no"}.get(text, text)
