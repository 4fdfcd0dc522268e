import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError
from engine.preferences import (
    Changed,
    Elicitation,
    ElicitationState,
    Results,
    StoppingRule,
    disagreements,
    imported_answers,
    likely_columns,
    not_yet_given,
)
from engine.preferences._state import Answer
from engine.tables import as_csv, read_table
from engine.text.preferences import answers_export, cautions, ranking_export, sentences, unfamiliar


@pytest.fixture
def state_of(flats, answer_by):
    def build(count, value=lambda flat: flat["area"], **options):
        return answer_by(Elicitation(flats, **options), value, count)._journal.read()

    return build


def test_the_parts_of_a_gap_add_up_to_it(state_of):
    fit = state_of(20, directions={"rent": "lower"}).fit
    for first, second in [(0, 1), (5, 20), *fit.pairs[:3]]:
        assert Results(fit).difference(first, second)["points"].sum() == pytest.approx(
            fit.means[first] - fit.means[second]
        )


def test_the_scorecard_puts_what_matters_first(state_of):
    table = Results(state_of(30, goal="rank").fit).scorecard()
    area = table[table["attribute"] == "area"]["points"]
    assert table["attribute"][0] == "area"
    assert area.iloc[0] < 0 < area.iloc[-1]


def test_rules_count_the_answers_for_and_against():
    elicitation = Elicitation(pd.DataFrame({"flag": ["yes"] * 4 + ["no"] * 4}))
    for first, verdict in enumerate(["first", "first", "first", "second"]):
        elicitation.tell(first, first + 4, verdict)
    elicitation.tell(0, 5, "equal")
    assert sentences(elicitation.tree) == [
        "Overall, the choice goes to “flag: yes”. 3 answers for, 1 against: thin evidence."
    ]


def test_a_slip_is_the_answer_most_at_odds_and_can_be_changed(state_of, flats):
    state = state_of(25, goal="rank")
    state = state.after(state.answered([(flats["area"].argmin(), flats["area"].argmax(), "first")]))
    assert disagreements(state).index[0] == 25
    assert 25 not in disagreements(state.after(Changed(25, "second")))


def test_a_contradicted_direction_is_pointed_out(state_of):
    assert "“area”, lower is better" in cautions(state_of(25, directions={"area": "lower"}))[0]
    assert cautions(state_of(25, directions={"area": "higher"})) == []


def test_a_leader_that_is_beaten_on_every_direction_is_pointed_out():
    elicitation = Elicitation(pd.DataFrame({"price": [1, 2]}, index=["cheap", "dear"]), directions={"price": "lower"})
    for _ in range(3):
        elicitation.tell("dear", "cheap", "first")
    assert cautions(elicitation._journal.read())[-1].startswith("“dear” comes first, yet “cheap”")


def test_values_that_no_original_option_had_are_pointed_out(state_of, flats):
    notes = unfamiliar(flats.head(2).assign(rent=[600, 9000], district=["NORTH", "west"]), state_of(0).space)
    assert ["“rent” lies outside" in notes[0], "has “west” for" in notes[1], len(notes)] == [True, True, 2]


def test_a_stop_is_suggested_only_when_there_is_reason(state_of):
    assert not StoppingRule(state_of(10, goal="best")).progress().is_complete
    assert not StoppingRule(state_of(39, goal="rank")).progress().is_complete
    assert StoppingRule(state_of(40, goal="rank")).progress().is_complete


def is_told_to_stop(options, goal, seed, value):
    elicitation = Elicitation(options, goal=goal, random_state=seed)
    for _ in range(40):
        pair = elicitation.ask()
        elicitation.tell(*pair, "first" if value(pair[0]) > value(pair[1]) else "second")
        if StoppingRule(elicitation._journal.read()).progress().leader_is_clear:
            return True
    return False


def test_a_careful_person_is_told_to_stop_and_a_coin_flipper_hardly_ever():
    rng = np.random.default_rng(0)
    options = pd.DataFrame(rng.random((100, 3)), columns=list("abc"))
    assert any(is_told_to_stop(options, "best", seed, options["a"].get) for seed in range(3))
    assert not is_told_to_stop(options, "rank", 0, options["a"].get)
    assert sum(is_told_to_stop(options, "both", seed, lambda _: rng.random()) for seed in range(12)) <= 1


def test_forecasts_are_made_before_the_answer_and_decide_the_consistency_check(state_of):
    state = state_of(12)
    assert [answer.forecast is None for answer in state.answers] == [True] * 5 + [False] * 7
    question = state.ask()
    chances = [state.answered([(question.first, question.second, v)]).answers[0].forecast for v in ("first", "second")]
    assert sum(chances) == pytest.approx(1)

    def passes(forecasts):
        return StoppingRule(
            ElicitationState(state.start, state.settings, tuple(Answer(0, 1, "first", f) for f in forecasts))
        ).beats_chance()

    assert [passes([0.9] * 4), passes([0.9] * 5), passes([0.9] * 5 + [0.1] * 5), passes([0.5] * 99)] == [
        False,
        True,
        True,
        False,
    ]


def test_a_press_on_a_stale_page_neither_doubles_nor_undoes_the_unseen(state_of):
    shown = state_of(6)
    press = partial(ElicitationState.answer_to, question=shown.ask(), verdict="first")
    now = shown.after(press(shown))
    for stale in (press, partial(ElicitationState.undo_of, shown=shown)):
        with pytest.raises(InputError, match="another tab"):
            stale(now)
    assert now.change_of(shown=shown, position=2, verdict="equal") == Changed(2, "equal")
    assert len(press(shown.after(Changed(0, "equal"))).answers) == 1


def test_downloaded_answers_import_again_but_only_once():
    elicitation = Elicitation(pd.DataFrame({"x": range(4)}, index=["=a", "007", "B, c", "-d"]))
    for verdict in ("first", "second", "equal", "skip"):
        elicitation.tell(*elicitation.ask(), verdict)
    state = elicitation._journal.read()
    table = read_table(io.BytesIO(as_csv(answers_export(state))))
    first, second, answer = likely_columns(list(table))
    verdicts = imported_answers(table, state.options.index, first=first, second=second, answer=answer)
    assert verdicts == [(a.first, a.second, a.verdict) for a in state.answers]
    assert not_yet_given(verdicts + verdicts[:1], state.answers) == verdicts[:1]


@pytest.mark.parametrize(
    ("rows", "verdicts"),
    [
        ([("b", "a ", "A"), ("A", "C", "tie")], [(1, 0, "second"), (0, 2, "equal")]),
        ([("B", "C", "Left"), ("C", "B", "2")], [(1, 2, "first"), (2, 1, "second")]),
    ],
)
def test_imported_answers_may_be_spelt_in_several_ways(rows, verdicts):
    table = pd.DataFrame(rows, columns=["x", "y", "z"])
    assert imported_answers(table, pd.Index(list("ABC")), first="x", second="y", answer="z") == verdicts


def test_a_faulty_import_names_its_rows():
    table = pd.DataFrame([("A", "Z", "first"), ("A", "A", "first"), ("A", "B", "perhaps")], [2, 3, 4], list("xyz"))
    with pytest.raises(InputError, match=r"row 2 names “Z”.*row 3 compares.*row 4 has the answer “perhaps”"):
        imported_answers(table, pd.Index(list("AB")), first="x", second="y", answer="z")


def test_the_exported_ranking_keeps_columns_that_are_named_like_ours():
    elicitation = Elicitation(pd.DataFrame({"Rank": [7, 9]}, index=list("ab")))
    elicitation.tell("b", "a", "first")
    table = ranking_export(elicitation.ranking(), elicitation.options)
    assert np.array_equal(table[["Rank", "Option", "Rank (2)"]], np.array([[1, "b", 9], [2, "a", 7]], object))


def test_an_imported_answer_that_could_be_a_name_or_a_side_is_refused():
    table = pd.DataFrame([("B", "A", "A"), ("A", "C", "first")], columns=list("xyz"))
    with pytest.raises(InputError, match="a name or a side"):
        imported_answers(table, pd.Index(list("ABC")), first="x", second="y", answer="z")


@pytest.mark.parametrize(("winners", "is_thin"), [([0, 1, 2, 3, 0], False), ([0] * 5, True), ([0, 1, 2], True)])
def test_a_rule_is_thin_on_few_answers_or_on_one_option(winners, is_thin):
    elicitation = Elicitation(pd.DataFrame({"flag": ["yes"] * 5 + ["no"] * 5}))
    for loser, winner in enumerate(winners, 5):
        elicitation.tell(winner, loser, "first")
    assert ("thin evidence" in sentences(elicitation.tree)[0]) == is_thin


def test_a_sentence_names_only_the_narrowest_limit_on_a_number():
    elicitation = Elicitation(pd.DataFrame({"x": [1, 2, 3, 4]}), model="tree")
    for first, times in [(1, 9), (2, 6), (3, 3)]:
        for _ in range(times):
            elicitation.tell(first, first - 1, "first")
    assert sentences(elicitation.tree)[2].startswith("Where “x ≥ 3”, the choice goes to “x is 4”")


def test_the_winner_wins_even_if_the_loser_is_called_first():
    table, ids = pd.DataFrame({"winner": ["Business"], "loser": ["First"]}), pd.Index(["First", "Business"])
    assert imported_answers(table, ids, first="winner", second="loser", answer=None) == [(1, 0, "first")]
