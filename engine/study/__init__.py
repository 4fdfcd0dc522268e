"""Studies: tables, settings and answers, kept in a database."""

from engine.study._analyses import Analyses, AnalysisListing, SettingsStore
from engine.study._audit_trail import audit_trail
from engine.study._audits import AuditFiles, LogListing, OutsideAudit
from engine.study._choice_studies import ChoicePlan
from engine.study._decision import UnsavedRule
from engine.study._elicitations import ElicitationListing, StoredElicitation
from engine.study._evaluation import StudyAnalysis
from engine.study._jobs import Job, Jobs, R, Request
from engine.study._monitoring import statuses
from engine.study._requests import (
    Auditing,
    Characterising,
    Comparing,
    Experimenting,
    Explaining,
    Scoring,
    Searching,
    Sizing,
    Training,
    design_evidence,
    evidence_of,
)
from engine.study._saved_policies import SavedMatrixPolicy, SavedPolicy, adopted_policy
from engine.study._searches import Search, save_found, shortlist_search
from engine.study._store import StudyStore, import_study
from engine.study._study import Study, create_study, load_study
from engine.study._survey import BackgroundQuestion, Survey, consent_version, small_picture
from engine.study._trial_drafts import DesignEvidence, Endpoints, Treatment, TrialDesign, TrialDraft
from engine.study._trials import CheckedDraft, StoredJournal, TrialListing
from engine.study._workshop import (
    Asked,
    Attendee,
    CostWorkshop,
    PairWorkshop,
    Plan,
    Reply,
    Workshop,
    checked_roles,
    last_two,
)

__all__ = [
    "Analyses",
    "AnalysisListing",
    "Asked",
    "Attendee",
    "AuditFiles",
    "Auditing",
    "BackgroundQuestion",
    "Characterising",
    "CheckedDraft",
    "ChoicePlan",
    "Comparing",
    "CostWorkshop",
    "DesignEvidence",
    "ElicitationListing",
    "Endpoints",
    "Experimenting",
    "Explaining",
    "Job",
    "Jobs",
    "LogListing",
    "OutsideAudit",
    "PairWorkshop",
    "Plan",
    "R",
    "Reply",
    "Request",
    "SavedMatrixPolicy",
    "SavedPolicy",
    "Scoring",
    "Search",
    "Searching",
    "SettingsStore",
    "Sizing",
    "StoredElicitation",
    "StoredJournal",
    "Study",
    "StudyAnalysis",
    "StudyStore",
    "Survey",
    "Training",
    "Treatment",
    "TrialDesign",
    "TrialDraft",
    "TrialListing",
    "UnsavedRule",
    "Workshop",
    "adopted_policy",
    "audit_trail",
    "checked_roles",
    "consent_version",
    "create_study",
    "design_evidence",
    "evidence_of",
    "import_study",
    "last_two",
    "load_study",
    "save_found",
    "shortlist_search",
    "small_picture",
    "statuses",
]
