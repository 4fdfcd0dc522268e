"""The Choices page, on synthetic choices."""

from engine.storage import Database, StudyCatalogue
from engine.study import create_study, load_study
from tests.choices.studies import around, simulated
from tests.choices.test_layouts import widened

TABS = ("Part-worths", "Trade-offs", "Segments", "Shares", "Quality")


def test_a_wide_file_is_imported_and_what_is_chosen_on_its_tabs_is_kept(visit):
    rows = simulated(around([-0.8, -0.4, 1.0], 0.3, 30))
    rows.loc[rows["who"] == 1, "chosen"] = [1, 0] * 12
    wide = widened(rows, 2, "{name}_{letter}", "{letter}").assign(Site=lambda own: own["ID"] % 2)
    visit("choices").paste(wide.to_csv(index=False)).press("Analyse the choices")
    name = StudyCatalogue(Database()).all()[0].name
    for tab in TABS:
        assert not visit("choices", name).open_tab(tab, "result").reads("error")
    visit("choices", name).set("toggle", "Leave out the flagged", True)
    user = visit("choices", name, {"result": "Shares"}).open_tab("Shares", "result")
    user.find("button", "Add an option").click()
    user.open_tab("Shares", "result")
    choices = load_study(name).store.choices
    plan = choices.plan(choices.listings[0].id)
    assert (plan.without_flagged, len(plan.options), choices.listings[0].columns.background) == (True, 3, ("Site",))


def test_two_choices_in_a_task_are_refused_before_anything_is_stored(visit):
    rows = simulated(around([-1, -1, 1], 0, 3)).rename(columns={"who": "Respondent"}).assign(chosen=1)
    assert "More than one" in visit("choices").paste(rows.to_csv(index=False)).reads("error")
    assert not StudyCatalogue(Database()).all()


def test_a_questions_participants_appear_as_a_choice_study(visit, flats, answer_by):
    study = create_study("s")
    study.start_elicitation("Which flat?", flats)
    for name in ("Ada", "Ben", "Cy"):
        answer_by(study.elicitation("Which flat?", participant=name), lambda flat: flat["area"], 15)
    assert "“area” matters most" in visit("choices", "s").reads("subheader")
    for tab in TABS:
        assert not visit("choices", "s").open_tab(tab, "result").reads("error")
