"""The Fairness page without a browser."""

import pytest

from engine.analyses.search import SIZES
from engine.analyses.thresholds import Learner
from engine.costs import Reviewer
from engine.study import load_study
from tests.cases import analysed, settings, stored
from tests.pages.tabs import tab_opener

OUTCOMES, GAPS, EXPLANATIONS, SEARCH = TABS = (
    "Rates",
    "Gaps",
    "Explanations",
    "Remedies",
)
on = tab_opener("part")


def test_the_demo_has_no_gap_in_outcomes_and_one_in_explanations(visit):
    visit().demo("Hidden disparity")
    user = visit("fairness", "Demo: hidden disparity")
    assert "54% of cases in “Group B” are flagged, against 54%" in user.reads("subheader")
    on(on(user, EXPLANATIONS).run(), EXPLANATIONS).press("Audit the explanations")
    assert "less stable for “Group B”" in on(user, EXPLANATIONS).run().reads("subheader")
    assert "Its risk is" in on(user, EXPLANATIONS).press("Explain this case").reads("markdown")


def test_decisions_alone_are_enough(visit):
    user = visit("fairness").paste(
        "Sex;Decision\n" + "f;Refused\n" * 30 + "f;approved\nm;refused\n" * 10 + "m;approved\n" * 40
    )
    assert "Say which label is the flag" in user.reads("info")
    user.set("multiselect", "A case is flagged", ["Refused"]).press("See how each group fares")
    user = visit("fairness", "Decision")
    assert user.reads("subheader").startswith("75% of cases in “f” are flagged, against 20% in “m”")
    for tab in TABS[1:]:
        assert on(user, tab).run().app.info


def test_a_score_its_threshold_and_bands_are_stored(visit, ward):
    visit("fairness").paste(ward.to_csv(index=False)).press("See how each group fares")
    user = visit("fairness", "risk, against sepsis").type("Flag from", 20.0)
    assert "not a number" in user.set("multiselect", "Groups by", ["age"]).set("text_input", "Cut", "old").reads(
        "error"
    )
    user.set("text_input", "Cut", "65")
    share = (ward["risk"] >= 0.2)[ward["age"] >= 65].mean()
    assert (
        visit("fairness", "risk, against sepsis")
        .reads("subheader")
        .startswith(f"{share:.0%} of cases in “age 65 or more”")
    )
    assert "only one group" in user.set("multiselect", "Leave out", ["age under 65"]).reads("error")


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        ({"sepsis": "no"}, settings()),
        ({"risk": 0.5}, settings(0)),
        (
            {"sex": ["![x](http://x) <b>"] * 12 + [None] * 1188},
            settings(reviewer=Reviewer(0.2, 0.9, 0.9), cost_columns={"false_negative": "bill"}),
        ),
    ],
    ids=["one class", "constant", "a tiny group and reviews"],
)
def test_every_tab_draws_at_the_edges(visit, ward, change, chosen):
    analyses, analysis_id = stored(analysed(ward.assign(**change)))
    analyses.settings_store(analysis_id).change(lambda _: chosen)
    user = visit("fairness", "s")
    for tab in TABS:
        assert not on(user, tab).run().app.error
        assert "nan" not in (user.reads("markdown") + user.reads("subheader")).split()


def test_from_a_search_to_the_shortlist_and_back_to_the_costs_page(visit, ward, monkeypatch):
    monkeypatch.setitem(SIZES, 60, (4, 1))
    monkeypatch.setitem(SIZES, 4, (4, 1))
    stored(analysed(ward, learners=(Learner("logistic"),)))
    user = on(visit("fairness", "s"), SEARCH).run()
    on(user, SEARCH).press("Search")
    assert "optimistic" in on(user, SEARCH).run().reads("caption")
    before = user.column("Cost per 1,000")
    assert on(user, SEARCH).press("Show the test figures").column("Cost per 1,000") != before
    on(user, SEARCH).set("selectbox", "Remedy", "Reweighing")
    analyses = load_study("s").store.analyses
    assert "needs a name" in on(user, SEARCH).press("Save to the shortlist").reads("error")
    assert (analyses.look_count, len(analyses.listings)) == (1, 1)
    user.find("text_input", "Who chose").set_value("Analyst")
    on(user, SEARCH).press("Save to the shortlist")
    assert analyses.shortlist[0].name == "Reweighing"
    user = visit("costs", "s")
    assert "Reweighing" not in user.find("selectbox", "This study's").placeholder
    user.set("selectbox", "This study's", analyses.listings[-1].name)
    assert user.sentence.startswith("Flag cases at")
    assert not user.press("Change the set-up").app.error


def test_a_reversed_score_is_pointed_out(visit, ward):
    visit("fairness").paste(ward.assign(risk=1 - ward["risk"]).to_csv(index=False)).set(
        "radio", "A higher", True
    ).press("See how each group fares")
    assert "looks reversed" in visit("fairness", "risk, against sepsis").reads("warning")


def test_a_feature_that_gives_the_group_away_is_pointed_out(visit, ward):
    ward["title"] = ward["sex"].map({"female": "Ms", "male": "Mr"})
    stored(analysed(ward))
    user = on(on(visit("fairness", "s"), SEARCH).run(), SEARCH).set("toggle", "Also train", True)
    assert "almost for certain from “title”." in user.reads("warning")
