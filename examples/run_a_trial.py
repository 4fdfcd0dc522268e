"""Run a safe trial: synthetic patients get a dose one at a time, within a safety budget."""

import numpy as np
import pandas as pd

from engine import figures
from engine.report import write_report
from engine.study import create_study

rng = np.random.default_rng(0)
history = pd.DataFrame({"weight": rng.uniform(50, 100, 200), "dose": 20})
history["comfort"], history["effect"] = rng.normal(80, 1, 200), rng.normal(30, 2, 200)

study = create_study("Example: a higher dose", storage="sqlite:///examples.db", who="The example")
trial = study.start_trial(
    "Dose (synthetic)",
    history,
    context="weight",
    action="dose",
    outcome="comfort",
    objective="effect",
    actions=[10, 20, 30, 40],
    standard_of_care=20,
    margin=8,
)
for weight in rng.uniform(55, 95, 20):
    proposal = trial.propose({"weight": weight})
    extra = (proposal.action - 20) / 10  # a higher dose works better, and costs a little comfort
    trial.record(
        proposal.number, action=proposal.action, outcome=rng.normal(80 - extra, 1), objective=rng.normal(30 + extra, 2)
    )

print(trial)
print(trial.log[["action", "status", "comfort", "effect"]].tail())
figures.budget_chart(trial.state).write_html("budget.html")
print(trial.conclusion())
write_report(study, "closing.docx", document="closing")
write_report(study, "report.html")
