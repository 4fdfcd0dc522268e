from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import sqlalchemy as sa

from engine.errors import InputError
from engine.preferences import ElicitationState, Mention
from engine.storage import Database, Links, Passes
from engine.storage._schema import events, passes
from engine.study import Plan, checked_roles, create_study, load_study

pytestmark = pytest.mark.databases("sqlite", "postgresql")


def reopened():
    """As another server sees it."""
    return load_study("s").store.questions.find("e").workshop


@pytest.fixture
def workshop(flats):
    create_study("s").start_elicitation(
        "e", flats.assign(advert=[f"A {'sunny' * (n % 2)} flat {n}" for n in range(30)])
    )
    opened = reopened()
    opened.open(Plan(10))
    return opened


def answer(workshop, person, count=1, round=1, key=None):
    for _ in range(count):
        state = workshop.read(person, round)
        question = state.ask()
        first, second = state.options["area"].iloc[[question.first, question.second]]
        verdict = "first" if (first > second) == (round == 1) else "second"
        workshop.write(person, round, partial(ElicitationState.answer_to, question=question, verdict=verdict), key=key)


def progress(workshop):
    return {each.person.name: {n: len(own.answers) for n, own in each.rounds.items()} for each in workshop.attendees()}


def test_a_device_carries_on_as_the_same_person_at_the_same_question_on_another_server(workshop):
    person = workshop.join("phone", "  Zoë ", None)
    answer(workshop, person, 7)
    other = reopened()
    assert other.seats.holder("phone") == other.join("phone", "", None) == person
    assert other.read(person, 1).ask() == workshop.read(person, 1).ask()
    assert len(load_study("s").elicitation("e", participant="Zoë").answers) == 7
    assert load_study("s").store.questions.find("e").participants == []


def test_guests_who_join_at_once_get_a_number_each_and_their_own_questions(workshop):
    with ThreadPoolExecutor(8) as pool:
        people = list(pool.map(lambda number: workshop.join(f"phone {number // 2}", "", None), range(24)))
    assert list(progress(workshop)) == [f"Guest {number}" for number in range(1, 13)]
    assert len({workshop.read(person, 1).ask() for person in people}) > 8


@pytest.mark.parametrize(("name", "cause"), [("ZOË", "already joined"), ("facilitator", "app's own use")])
def test_a_name_opens_nobody_elses_answers(workshop, name, cause):
    workshop.join("phone", "Zoë", None)
    with pytest.raises(InputError, match=cause):
        workshop.join("other phone", name, None)


def test_a_tablet_is_passed_on_and_comes_back_for_the_next_round_only(workshop):
    answer(workshop, first := workshop.join("tablet", "One", None), 2)
    workshop.seats.hand_over(first, "tablet")
    with pytest.raises(InputError, match="already joined"):
        workshop.join("tablet", "One", None)
    answer(workshop, second := workshop.join("tablet", "Two", None))
    workshop.seats.hand_over(second, "tablet")
    workshop.start_round(2)
    with pytest.raises(InputError, match="already joined"):
        workshop.join("phone", "One", None)
    answer(workshop, workshop.join("tablet", "one", None), 3, round=2)
    assert progress(reopened()) == {"One": {1: 2, 2: 3}, "Two": {1: 1}}


def test_the_facilitator_lets_a_person_back_in_once(workshop):
    answer(workshop, person := workshop.join("old phone", "One", None))
    workshop.seats.let_back_in(person)
    assert (workshop.join("new phone", "One", None), workshop.seats.holder("old phone")) == (person, None)
    with pytest.raises(InputError, match="already joined"):
        workshop.join("third phone", "One", None)


@pytest.mark.parametrize("change", [{"phase": "paused"}, {"phase": "finished"}, {"round": 2}])
def test_a_press_from_a_page_that_is_out_of_date_is_refused(workshop, change):
    person = workshop.join("phone", "", None)
    reopened().change(**change)
    with pytest.raises(InputError, match="not counted"):
        answer(workshop, person)
    assert progress(workshop) == {"Guest 1": {}}


def test_a_second_attempt_with_the_same_key_counts_once(workshop):
    person = workshop.join("phone", "", None)
    for server in (workshop, reopened()):
        answer(server, person, key="one press")
    assert progress(workshop) == {"Guest 1": {1: 1}}


def test_a_link_can_be_replaced_and_closed_and_goes_with_its_question(workshop):
    first = workshop.link
    workshop.open(Plan(99))
    assert (Links(Database()).find(first.token), workshop.plan.questions) == (first, 10)
    workshop.replace_link()
    assert Links(Database()).find(first.token) is None
    workshop.close_link()
    assert workshop.link is None
    workshop.replace_link()
    last = workshop.link
    load_study("s").store.delete_elicitation(workshop.subject)
    assert [Links(Database()).find(token) for token in (last.token, "", "\0", "%")] == [None] * 4


def test_roles_are_tidied_and_must_be_chosen(workshop):
    workshop.change(roles=checked_roles(" Nurse;Patient , ,patient"))
    with pytest.raises(InputError, match="“Nurse” or “patient”"):
        workshop.join("phone", "", None)
    workshop.join("phone", "", "Nurse")
    workshop.join("phone", "", "patient")  # coming back changes no role
    assert [each.role for each in reopened().attendees()] == ["Nurse"]


def test_the_group_counts_the_librarys_participants_but_not_the_facilitator_or_those_left_out(workshop, answer_by):
    study = load_study("s")
    for name in ("Facilitator", "On paper"):
        answer_by(study.elicitation("e", participant=name), lambda flat: flat["area"], 10)
    with pytest.raises(InputError, match="at least 2"):
        study.group_ranking("e")
    answer(workshop, person := workshop.join("phone", "", None), 10)
    ranking = study.group_ranking("e")
    assert list(ranking) == ["rank", "value", "spread_low", "spread_high", "rank_low", "rank_high", "first_for"]
    assert ranking["value"].corr(study.elicitation("e").options["area"]) > 0.6
    workshop.set_counted(person, False)
    assert workshop.groups(workshop.attendees()) == {}


def test_words_added_half_way_reach_the_rooms_result(workshop):
    for phone in "ab":
        answer(workshop, workshop.join(phone, "", None), 3)
    workshop.groups(workshop.attendees())
    load_study("s").store.questions.find("e").change_mentions(add=Mention("advert", ("sunny",)))
    assert "mentions sunny" in workshop.groups(workshop.attendees())[1].attribute_sides.index


def test_erasing_a_person_leaves_nothing_of_theirs_and_stops_their_phone(workshop, tmp_path):
    workshop.change(roles=("Nurse",))
    kept, gone = (workshop.join(phone, name, "Nurse") for phone, name in (("a", "Kept"), ("b", "CONFIDENTIAL")))
    for person in (kept, gone):
        answer(workshop, person, 2)
    reopened().seats.erase(gone)
    with pytest.raises(InputError, match="has been erased"):
        answer(workshop, gone)
    assert progress(workshop) == {"Kept": {1: 2}}
    with Database().transaction() as connection:
        assert not connection.scalar(sa.select(sa.func.count()).where(events.c.stream.contains(gone.id)))
    assert not any(b"CONFIDENTIAL" in path.read_bytes() for path in tmp_path.iterdir() if path.suffix != ".db-shm")


def test_a_pass_ends_when_it_is_withdrawn_or_old():
    database = Database()
    for browser in "abc":
        Passes(database).issue(browser, "holder")
    Passes(database).withdraw("a")
    with database.transaction() as connection:
        connection.execute(passes.update().where(passes.c.browser == "b").values(expires=1))
    assert [Passes(database).holder(browser) for browser in "abc"] == [None, None, "holder"]
    Passes(database).withdraw()
    assert Passes(database).holder("c") is None


def test_a_name_typed_on_a_shared_tablet_opens_no_answers_to_another_question(workshop, flats):
    load_study("s").start_elicitation("other", flats)
    (other := load_study("s").store.questions.find("other").workshop).open(Plan(5))
    answer(workshop, person := workshop.join("tablet", "One", None))
    workshop.seats.hand_over(person, "tablet")
    assert other.join("tablet", "One", None) == other.seats.holder("tablet") == person
    assert workshop.seats.holder("tablet") is None
    with pytest.raises(InputError, match="already joined"):
        workshop.join("tablet", "One", None)


def test_a_person_is_asked_again_when_their_role_is_no_longer_offered(workshop):
    person = workshop.join("phone", "", None)
    workshop.change(roles=("Nurse",))
    assert not workshop.has_joined(person)
    workshop.join("phone", "", "Nurse")
    assert workshop.has_joined(person)


def test_a_round_that_has_just_begun_does_not_replace_a_finished_one(workshop):
    people = [workshop.join(name, name, None) for name in "abc"]
    for person in people:
        answer(workshop, person, 10)
    workshop.start_round(2)
    for taps, main in ((1, 1), (8, 2)):
        for person in people[:2]:
            answer(workshop, person, taps, round=2)
        assert len(workshop.main_results(workshop.attendees())) == main
