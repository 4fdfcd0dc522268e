"""Elicit preferences: two simulated drivers compare cars, and the study pools their answers. Run it in a clone."""

from pathlib import Path

from engine import figures
from engine.report import write_report
from engine.study import create_study
from engine.tables import read_table

cars = read_table(Path(__file__).parents[1] / "sample_data/cars.csv").set_index("Car")
study = create_study("Example: which car", storage="sqlite:///examples.db")
study.start_elicitation("Which car?", cars, goal="rank")

for cared_for in ("Highway", "City"):
    driver = study.elicitation("Which car?", participant=f"Simulated person, {cared_for}")
    while len(driver.answers) < 20 and (pair := driver.ask()):
        first, second = cars.loc[list(pair), cared_for]
        driver.tell(*pair, "equal" if first == second else "first" if first > second else "second")

print(driver.tree)
print(driver.scorecard().head())
figures.ranking_chart(driver.ranking().head(10)).write_html("ranking.html")
print(study.group_ranking("Which car?").head())
write_report(study, "report.html")
