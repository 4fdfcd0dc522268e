"""Evaluate a model: from past cases to an adopted policy and its report. Run it in a clone."""

from pathlib import Path

from engine import figures
from engine.costs import Costs
from engine.report import write_report
from engine.study import create_study
from engine.tables import read_table

patients = read_table(Path(__file__).parents[1] / "sample_data/seriously_ill_patients.csv").dropna(subset="Risk")
study = create_study("Example: whom to flag", storage="sqlite:///examples.db")

# The table's own score, beside a model that is trained here.
analysis = study.add_analysis(
    "patients",
    patients[:8000],
    outcome="Died within 180 days",
    event="yes",
    scores="Risk",
    models="logistic",
    features=["Age", "Illness", "Coma score", "Blood pressure"],
)
point = analysis.set_costs(Costs(false_positive=1, false_negative=2))
print(analysis.validation(), analysis.subgroups(["Sex", "Illness"]), point, sep="\n")
figures.decision_curve_chart(analysis.validation()).write_html("decision_curve.html")
print(analysis.by_group("Sex").table.xs("Flagged", level="measure"))

analysis.save_policy("Cheapest", who="The analyst")
analysis.set_costs(Costs(false_positive=1, false_negative=2), capacity=0.3)
analysis.save_policy("Within capacity", who="The analyst")
print(study.shortlist)

policy = study.adopt("Within capacity", who="The committee", why="The team can see 30% of the patients.")
print(policy.apply(patients[8000:])["Decision"].value_counts())
analysis.describe(intended_use="Finding patients for a talk on the goals of care", setting="Five US hospitals")
write_report(study, "report.docx")
