"""The participants' pages as plain form posts, as a browser without scripts makes them."""

from datetime import date, timedelta

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from engine.errors import InputError
from engine.preferences import TableSpace, combinations, fixed_design, sample_size
from engine.storage import Database, Names
from engine.study import BackgroundQuestion, Plan, Survey, create_study
from pages.parts import studies
from pages.parts.access.door import Door
from pages.parts.starting import routes
from pages.parts.survey.routes import Allowance
from tests.cases import registry


class Phone:
    def __init__(self, workshop, query=""):
        self.client = TestClient(Starlette(routes=routes(), middleware=[Middleware(Door)]))
        self.url = f"/answer/{workshop.link.token}{query}"
        self.see(self.client.get(self.url))

    def see(self, response):
        self.page = BeautifulSoup(response.text, "html.parser")
        self.kind, self.text = self.page.main["data-kind"], self.page.main.get_text(" ")
        return self

    def form(self, action):
        form = self.page.find("button", value=action).find_parent("form")
        return {box["name"]: box["value"] for box in form.find_all("input", type="hidden")} | {"action": action}

    def press(self, action, **typed):
        return self.see(self.client.post(self.url, data=self.form(action) | typed))

    @property
    def names(self):
        return [name.text for name in self.page.select(".card .name")]


@pytest.fixture
def opened(flats):
    studies.database.clear()
    studies.shared_store.clear()

    def open_with(questions=3, **survey):
        study = create_study("s")
        study.start_elicitation("Which?", flats)
        (workshop := study.store.questions.find("Which?").workshop).open(Plan(questions, survey=Survey(**survey)))
        return study, workshop

    return open_with


def verdicts(workshop):
    return [[answer.verdict for answer in each.rounds[1].answers] for each in workshop.attendees() if each.rounds]


@pytest.mark.databases("sqlite", "postgresql")
def test_a_press_counts_once_and_only_on_the_question_that_it_was_made_on(opened):
    _, workshop = opened()
    phone = Phone(workshop).press("join", name="Ada")
    first, other_side = phone.form("first"), phone.form("second") | {"key": "another tab's"}
    for form in (first, first, other_side):
        phone.see(phone.client.post(phone.url, data=form))
    assert (verdicts(workshop), bool(phone.page.select("[role=alert]"))) == ([["first"]], True)
    phone.press("undo").see(phone.client.post(phone.url, data=first))  # a late copy of what was undone
    phone.press("equal").press("skip").press("second", seconds="2.5")
    assert (phone.kind, verdicts(workshop)) == ("end", [["equal", "skip", "second"]])
    assert [answer.seconds for answer in workshop.attendees()[0].rounds[1].answers] == [None, None, 2.5]


def test_an_answer_that_arrives_after_the_device_was_passed_on_is_not_the_next_persons(opened):
    _, workshop = opened()
    phone = Phone(workshop).press("join")
    late = phone.form("first")
    phone.press("hand_over").press("join").client.post(phone.url, data=late)
    assert (len(workshop.attendees()), verdicts(workshop)) == (2, [])


def test_consent_is_recorded_by_version_and_declining_or_being_ineligible_stores_nothing(opened):
    adult = BackgroundQuestion("Adult?", ("Yes", "No"), ("No",))
    study, workshop = opened(consent="Version one", background=(adult,))
    assert Phone(workshop).press("decline").kind == "message"
    assert Phone(workshop).press("agree").press("join", name="Kid", **{adult.key: "No"}).kind == "message"
    assert Phone(workshop).press("agree").press("join", name="Shy").kind == "join"
    assert Phone(workshop).press("agree").press("join", consent="", **{adult.key: "Yes"}).kind == "consent"
    assert set(Names(Database(), study.store.id).by_id().values()) == {"Facilitator"}

    phone = Phone(workshop).press("agree").press("join", **{adult.key: "Yes"}).press("first")
    first_version, late = workshop.plan.survey.consent_version, phone.form("first")
    assert workshop.attendees()[0].joining.consent == first_version
    workshop.set_survey(Survey("Version two", background=(adult,)))
    assert phone.see(phone.client.post(phone.url, data=late)).kind == "consent"
    phone.press("agree").press("join", **{adult.key: "Yes"})
    assert workshop.attendees()[0].joining.consent == workshop.plan.survey.consent_version != first_version
    assert (verdicts(workshop), workshop.plan.survey.earlier_consents) == ([["first"]], ("Version one",))


def test_the_practice_does_not_count_and_the_repeat_swaps_sides_and_neither_is_an_opt_out(opened):
    study, workshop = opened(has_practice=True, has_repeat=True, offers_neither=True)
    for _ in range(2):
        phone = Phone(workshop).press("join").press("second")
        names = phone.names
        assert phone.press("first").press("neither").press("second").names == names[::-1]
        assert phone.press("first").kind == "end"
    assert verdicts(workshop) == [["first", "skip", "second", "first"]] * 2
    model = study.choices("Which?")
    assert (model.choices.sizes.tolist(), model.quality["repeats_changed"].tolist()) == ([3] * 8, [1, 1])
    assert model.choices.alternatives[model.choices.chosen_rows][:4].tolist() == [1, 3, 2, 1]


def test_a_panel_sends_each_id_once_up_to_the_quota_and_gets_it_back(opened):
    _, workshop = opened(1, panel_parameter="PID", redirect="https://panel.example/done?id={id}", quota=2)
    assert Phone(workshop).kind == "message"
    phone = Phone(workshop, "?PID=a%26b").press("join").press("first")
    assert phone.page.select_one("a[data-follow]")["href"] == "https://panel.example/done?id=a%26b"
    assert Phone(workshop, "?PID=a%26b").press("join").kind == "message"
    assert Phone(workshop, "?PID=c").press("join").kind == "question"
    assert Phone(workshop, "?PID=d").kind == "message"
    assert [each.person.name for each in workshop.attendees()] == ["a&b", "c"]


def test_whoever_declines_a_new_consent_or_becomes_ineligible_stops_counting_and_keeps_their_record(opened):
    adult = BackgroundQuestion("Adult?", ("Yes", "No"))
    _, workshop = opened(consent="One", background=(adult,))
    ada, _ = (
        Phone(workshop).press("agree").press("join", name=name, **{adult.key: answer}).press("first")
        for name, answer in (("Ada", "Yes"), ("Kid", "No"))
    )
    version = workshop.plan.survey.consent_version
    workshop.set_survey(Survey("Two", background=(BackgroundQuestion("Adult?", ("No", "Yes"), ("No",)),)))
    ada.see(ada.client.get(ada.url)).press("decline")
    assert [(each.is_counted, each.joining.consent) for each in workshop.attendees()] == [(False, version)] * 2

    workshop.set_survey(Survey())
    ada.see(ada.client.get(ada.url)).press("join")
    assert [(each.is_counted, each.joining.consent) for each in workshop.attendees()] == [(True, version)] * 2


def test_another_name_on_one_device_is_another_person_and_a_full_quota_lets_people_back(opened):
    study, workshop = opened(quota=2)
    phone = Phone(workshop)
    form = phone.form("join")
    for name in ("Ada", "Bob", "Cy"):
        phone.see(phone.client.post(phone.url, data=form | {"name": name}))
        phone = phone.press("first") if name != "Cy" else phone
    ada, _ = workshop.attendees()
    assert (phone.kind, verdicts(workshop)) == ("message", [["first"]] * 2)
    workshop.seats.let_back_in(ada.person)
    assert Phone(workshop).press("join", name="ada").kind == "question"
    study.store.delete_elicitation(workshop.subject)
    assert set(Names(Database(), study.store.id).by_id().values()) == {"Facilitator"}


def test_someone_who_always_says_neither_is_in_the_choices_and_more_questions_repeat_nothing_twice(opened):
    study, workshop = opened(2, offers_neither=True, has_repeat=True)
    phones = [
        Phone(workshop).press("join").press(each).press(each).press(each) for each in ("first", "neither", "second")
    ]
    assert study.store.long_table(workshop.subject)["respondent"].nunique() == 3
    workshop.change(questions=3)
    phones[0].see(phones[0].client.get(phones[0].url)).press("first")
    assert len({frozenset(pair) for pair in workshop.attendees()[0].rounds[1].pairs.tolist()}) == 3


def test_nothing_counts_after_the_last_day(opened):
    _, workshop = opened(closes=date.today())
    phone = Phone(workshop).press("join").press("first")
    workshop.set_survey(Survey(closes=date.today() - timedelta(1)))
    assert (phone.press("first").kind, Phone(workshop).kind, verdicts(workshop)) == ("end", "message", [["first"]])


def test_either_or_questions_are_answered_and_undone(opened):
    study = create_study("s")
    (
        workshop := study.store.workshop(
            study.add_analysis("t", registry(300), outcome="died", event=True, scores="risk")._id
        )
    ).open(Plan(6))
    phone = Phone(workshop).press("join").press("second").press("undo")
    for _ in range(6):
        phone.press("first")
    assert (workshop.count(workshop.attendees()[0].rounds[1]), "80% interval" in phone.text) == (6, True)


def test_posts_from_elsewhere_large_ones_and_floods_are_refused_and_a_preview_needs_a_login(opened):
    _, workshop = opened()
    phone = Phone(workshop).press("join")
    form = phone.form("first")
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "http://["},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert phone.client.post(phone.url, data=form, headers=headers).status_code == 403
    assert phone.client.post(phone.url, data=form | {"more": "x" * 9_000}).status_code == 413
    for broken in ({"round": "x"}, {"round": "7"}, {"key": ""}, {"action": "neither"}):
        assert phone.client.post(phone.url, data=form | broken).status_code == 200
    assert (phone.client.get(f"{phone.url}?preview=1").status_code, verdicts(workshop)) == (403, [])
    assert phone.client.get(f"/?token={workshop.link.token}&x=1").url.query == b"x=1"
    assert phone.client.get("/answer/mistyped").status_code == 404

    now = [0.0]
    allowance = Allowance(3, 1, lambda: now[0])
    assert [allowance.take(key) for key in "aaaab"] == [True, True, True, False, True]
    now[0] = 1
    assert [allowance.take("a"), allowance.take("a")] == [True, False]


@pytest.mark.parametrize(
    "survey", [{"redirect": "javascript:alert(1)"}, {"panel_parameter": "a b"}, {"language": "<en>"}]
)
def test_a_survey_that_cannot_work_is_refused(survey):
    with pytest.raises(InputError):
        Survey(**survey)


@settings(max_examples=15, deadline=None)
@given(st.lists(st.integers(2, 4), min_size=2, max_size=4), st.integers(1, 12), st.integers(0, 9))
def test_a_fixed_design_repeats_no_pair_and_compares_no_option_with_itself(sizes, questions, seed):
    space = TableSpace.checked(combinations({f"a{n}": list("wxyz"[:size]) for n, size in enumerate(sizes)}).frame)
    design = fixed_design(space, questions := min(questions, len(space.table)), seed)
    pairs = [frozenset(pair) for block in design for pair in block]
    assert ({len(block) for block in design}, {len(pair) for pair in pairs}, len(set(pairs))) == (
        {questions},
        {2},
        len(pairs),
    )


def test_a_fixed_design_is_balanced_and_needs_fewer_people_than_random_pairs():
    table = combinations({name: list("xyz") for name in "abcd"}).frame
    space, rng = TableSpace.checked(table), np.random.default_rng(0)
    design = fixed_design(space, 12)
    counts = table.iloc[np.ravel(design)].apply(lambda column: column.value_counts())
    assert (counts.min(axis=None) >= 29, [len(set(np.ravel(block))) for block in design]) == (True, [24] * 4)
    random = tuple(rng.choice(81, (12, 2), replace=False) for _ in range(4))
    assert sample_size(space, design).for_power < 0.8 * sample_size(space, random).for_power
    assert sample_size(space, design).by_rule_of_thumb == 63
