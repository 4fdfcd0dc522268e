"""The pages without a browser: what each control does to the stored study."""

import pandas as pd
import pytest

from engine.storage import Database, StudyCatalogue
from engine.study import create_study, load_study

QUESTION = "Which option do you prefer?"
TABS = [
    "Ranking",
    "Rules",
    "Answers",
    "New options",
]


def study_names():
    return [study.name for study in StudyCatalogue(Database()).all()]


def test_studies_are_created_renamed_and_deleted_only_on_confirmation(visit):
    user = visit().open_tab(True, "importing")
    user.find("text_input", "Name of a new study").set_value("Ward")
    user.app.session_state["importing"] = True
    user.press("Create")
    assert study_names() == ["Ward"]

    user = visit().press("Rename")
    user.find("text_input", "New name").set_value("Clinic")
    user.press("Save")
    visit().press("Delete").press("Keep it")
    assert study_names() == ["Clinic"]
    visit().press("Delete").press("Delete for good")
    assert study_names() == []


def test_a_typed_table_with_a_doubt_and_corrections(visit):
    user = visit("preferences").paste("name\tprice\tgrade\tnote\nA\t1,250\t1\tx\nB\t3,125\t2\ty\nC\t2,375\t1\tx")
    assert not any(button.label == "Start comparing" for button in user.app.button)
    user.set("radio", "“1", ".").set("multiselect", "Lower", ["price"]).set("multiselect", "Leave out", ["note"])
    user.set("multiselect", "Change the type", ["grade"]).set("selectbox", "Read grade", "category")
    user.press("Start comparing")
    elicitation = load_study(QUESTION).elicitation(QUESTION)
    assert elicitation.options.to_dict("list") == {
        "name": list("ABC"),
        "price": [1250, 3125, 2375],
        "grade": list("121"),
    }
    assert elicitation.ranking().index.tolist() == ["A", "C", "B"]


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"%PDF-1.4", "PDF"), (b"a,b\nx,1\n", "at least 2")])
def test_an_unusable_file_is_explained_and_nothing_is_stored(visit, content, cause):
    user = visit("preferences")
    user.app.file_uploader[0].upload("table.csv", content)
    assert cause in user.run().reads("error")
    assert study_names() == []


def test_options_from_levels_without_those_ruled_out(visit):
    user = visit("preferences").set("segmented_control", "They come from", "Attributes and levels")
    user.set("text_input", "Attribute 1", "Price").set("text_input", "Levels of attribute 1", "$10, $20")
    user.set("text_input", "Attribute 2", "Speed").set("text_input", "Levels of attribute 2", "slow, fast")
    user.set("multiselect", "Never together", [(0, "$10"), (1, "fast")])
    user.set("segmented_control", "They come from", "A table").set(
        "segmented_control", "They come from", "Attributes and levels"
    )
    assert "not applied" in user.set("text_input", "Levels of attribute 1", "$15, $20").reads("warning")
    user.set("text_input", "Levels of attribute 1", "$10, $20").set("text_input", "Attribute 1", "Fee").press(
        "Start comparing"
    )
    options = load_study(QUESTION).elicitation(QUESTION).options
    assert options.to_numpy().tolist() == [[10, "slow"], [20, "slow"], [20, "fast"]]


def test_options_from_ranges_with_the_plain_tree(visit):
    user = visit("preferences").set("segmented_control", "They come from", "Numeric ranges")
    user.set("text_input", "Setting 1", "Warmth").type("Lowest", 26.0).type("Highest", 16.0)
    assert "lower end first" in user.reads("error")
    user.type("Lowest", 6.0).set("radio", "Model", "tree").press("Start comparing")
    stored = load_study(QUESTION).store.questions.find(QUESTION)
    assert (stored.settings.model, stored.settings.goal, stored.setup.space.ranges["Warmth"].step) == (
        "tree",
        "best",
        0.5,
    )


@pytest.mark.parametrize("model", ["hybrid", "tree"])
@pytest.mark.parametrize("form", ["table", "two names", "blanks", "ranges"])
def test_every_tab_draws_before_and_after_answers(visit, flats, form, model):
    options = {
        "table": flats,
        "two names": pd.DataFrame(index=["tea", "coffee"]),
        "blanks": pd.DataFrame({"x": [1, None, 1, 4], "same": 1, "empty": None, "kind": ["a", None, "a", "b"]}),
        "ranges": {"x": (0, 1)},
    }[form]
    elicitation = create_study("s").start_elicitation("e", options, model=model)
    user = visit("preferences", "s")
    for tab in TABS:
        assert "No answers yet" in user.open_tab(tab).reads("info")
    while len(elicitation.answers) < 12 and (pair := elicitation.ask()):
        elicitation.tell(*sorted(pair), "first")
    for tab in ["Compare", *TABS]:
        assert not user.open_tab(tab).app.error
        assert "No answers yet" not in user.reads("info")


def test_answers_are_imported_once_and_can_be_changed(visit, flats):
    elicitation = create_study("s").start_elicitation("e", flats)
    user = visit("preferences", "s").open_tab("Answers")
    user.paste("Winner;Loser\nFlat 1;flat 2\nflat 3;flat 4").press("Import 2 answers")
    assert "Already stored: 2" in user.reads("info")
    user.set("selectbox", "Answer to look at", 1).set("segmented_control", "The answer given", "equal")
    assert elicitation.answers.to_numpy().tolist() == [["flat 1", "flat 2", "first"], ["flat 3", "flat 4", "equal"]]


def test_new_options_are_scored(visit, flats, answer_by):
    answer_by(create_study("s").start_elicitation("e", flats), lambda flat: flat["area"], 20)
    user = visit("preferences", "s").open_tab("New options")
    user.paste("Name,Rent,Area,Garden,District\nBox,900,26,no,north\nLoft,900,118,no,west")
    assert user.reads("subheader") == "Best of 2 new options: “Loft”."
    assert "“west”" in user.reads("warning")


def test_scores_follow_a_correction_of_the_table(visit):
    elicitation = create_study("s").start_elicitation("e", pd.DataFrame({"P": [1, 2, 3]}))
    elicitation.tell(2, 0, "first")
    user = visit("preferences", "s").open_tab("New options").paste("Name;P\nX;1,125\nY;2,875")
    assert user.set("radio", "“1", ",").reads("subheader").endswith(": “Y”.")
    assert "Not scored: rows 2 (“P” is 1125, far outside" in user.set("radio", "“1", ".").reads("warning")


def test_answers_about_options_named_like_numbers_are_imported(visit):
    elicitation = create_study("s").start_elicitation("e", pd.DataFrame(index=["10 mg", "20 mg", "40 mg"]))
    user = visit("preferences", "s").open_tab("Answers")
    user.paste("First,Second,Answer\n10 mg,20 mg,second\n40 mg,20 mg,first").press("Import 2 answers")
    assert elicitation.ranking().index.tolist() == ["40 mg", "20 mg", "10 mg"]


def test_the_tree_can_be_hidden_for_every_tab(visit, flats, answer_by):
    answer_by(create_study("s").start_elicitation("e", flats), lambda flat: flat["area"], 12)
    user = visit("preferences", "s")
    assert user.app.get("graphviz_chart")
    user.set("toggle", "Hide until the end", True)
    other = visit("preferences", "s")
    assert not other.app.get("graphviz_chart")
    assert not other.open_tab("Rules").app.get("graphviz_chart")


def test_words_become_an_attribute_half_way(visit):
    visit().demo("Patient messages")
    user = visit("preferences", "Demo: patient messages").press("First").press("Use words")
    user.find("text_input", "Words or phrases").set_value("chest pain, breathless")
    user.press("Add the attribute")
    elicitation = load_study("Demo: patient messages").elicitation("Which patient message is more urgent?")
    assert elicitation.options["mentions chest pain or breathless"].any()
    assert len(elicitation.answers) == 1


def test_a_second_question_reuses_the_table_and_can_be_reworded_and_deleted(visit):
    visit().demo("Cars")
    user = visit("preferences", "Demo: cars").press("New question")
    user.set("radio", "Where is the table?", "From this study").press("Start comparing")
    contents = load_study("Demo: cars").store
    user = visit("preferences", "Demo: cars").press("Reword")
    user.find("text_input", "Question").set_value("Which is cheaper to run?")
    user.press("Save")
    assert [listing.name for listing in contents.questions.listings][1:] == ["Which is cheaper to run?"]
    visit("preferences", "Demo: cars").press("Delete this question").press("Delete for good")
    assert [listing.name for listing in contents.questions.listings] == ["Which car would you rather have?"]


def test_home_pages_and_searches_the_studies(visit):
    for number in range(14):
        create_study(f"Ward {number}")
    user = visit()
    assert sum(button.label == "Open" for button in user.app.button) == 6
    assert user.type("Search the studies", " WARD 1 ").reads("markdown").count("**Ward") == 5


def test_help_finds_a_term(visit):
    assert visit("help").type("Find a term", "ppv").column("Meaning")[0].startswith("Positive predictive value")
