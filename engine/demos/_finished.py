"""The finished demo study, which scripts/make_finished_study.py builds."""

from engine._paths import APP_FOLDER
from engine.demos._blurbs import Blurb

FINISHED_STUDY = APP_FOLDER / "sample_data" / "finished_study.weighpoint"
FINISHED = Blurb(
    "Finished study",
    "From a table of patients to a report that a committee can sign",
    "Real patients from the SUPPORT study. Every participant is simulated, and so are the outside audit and the trial.",
)
