"""Lines, text and smooth surfaces; and that the tree, the ranking and the reasons agree."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from engine.preferences import Elicitation, Leaf, OptionTable, paths
from engine.tables import Table


def headphones(seed):
    rng = np.random.default_rng(seed)
    columns = {"price": rng.integers(20, 300, 30), "weight": rng.integers(150, 350, 30)}
    return pd.DataFrame(columns | {"wireless": rng.permutation(["yes", "no"] * 15)})


@pytest.mark.parametrize("seed", range(5))
def test_wireless_first_then_cheapest_is_told_that_way_everywhere(seed, answer_by):
    options = headphones(seed)
    elicitation = Elicitation(options, random_state=seed)
    answer_by(elicitation, lambda row: 1000 * (row["wireless"] == "yes") - row["price"], 30)
    ranking, ways = elicitation.ranking(), list(paths(elicitation.tree))
    starred = next(way for way in ways if isinstance(way[-1].content, Leaf) and way[-1].content.is_best)
    assert (ways[0][0].condition, starred[0].condition) == ("wireless: yes", "wireless: yes")
    assert starred[-1].content.count <= 15
    assert options.loc[ranking.index[:3], "wireless"].tolist() == ["yes"] * 3
    assert elicitation.scorecard()["attribute"].iloc[-1] == "weight"
    cheapest = options.sort_values("price").groupby("wireless").head(1).sort_values("wireless", ascending=False).index
    parts = elicitation.difference(*cheapest).set_index("part")["points"]
    assert (parts.idxmax(), parts.sum()) == ("wireless", pytest.approx(np.subtract(*ranking.loc[cheapest, "value"])))


def test_a_few_answers_along_a_line_order_the_options_within_a_step(answer_by):
    options = pd.DataFrame({"dose": np.arange(200.0)})
    ranking = answer_by(Elicitation(options), lambda row: row["dose"], 6).ranking()
    assert ranking["rank"].nunique() > 150
    assert spearmanr(ranking["value"], ranking.index).statistic > 0.99


def test_the_prior_is_the_same_after_an_undo_and_from_the_bare_answers(flats, answer_by):
    elicitation = answer_by(Elicitation(flats), lambda flat: flat["area"], 49)
    elicitation.undo()
    elicitation.undo()
    again = Elicitation(flats)
    for row in elicitation.answers.itertuples(index=False):
        again.tell(*row)
    pd.testing.assert_frame_equal(elicitation.ranking(), again.ranking())


URGENT, MILD = ("chest pain", "heavy bleeding"), ("mild rash", "repeat prescription", "sore toe")
MESSAGES = pd.DataFrame(
    {
        "message": [
            f"{start} {what}"
            for start in ("I have", "mum has", "today", "again", "help,", "re")
            for what in URGENT + MILD
        ]
    }
)


def test_short_messages_are_ranked_and_explained_by_their_words(answer_by):
    elicitation = Elicitation(MESSAGES, goal="rank")
    answer_by(elicitation, lambda row: row["message"].endswith(URGENT), 30)
    new = pd.DataFrame({"message": ["CHEST PAINS since noon", "a rash", "zzz"]})
    assert elicitation.score(new)["rank"].tolist() == [1, 3, 2]
    assert next(paths(elicitation.tree))[0].condition.startswith("message ")
    words = elicitation.scorecard()["level"]
    assert any(word in words.iloc[0] for word in ("chest", "pain", "heavy", "bleeding"))


def test_messages_that_name_the_options_are_still_an_attribute_but_names_are_not():
    assert OptionTable(Table.of(MESSAGES)).attributes() == ["message"]
    notes = [f"no. {number} has {what} today" for number in range(8) for what in URGENT]
    assert OptionTable(Table.of(pd.DataFrame({"x": notes, "age": range(16)}))).attributes() == ["x", "age"]
    names = [f"{make} 2.0 GT {model}" for make in ("Alder", "Birch", "Cedar") for model in ("Swift", "Lark", "Wren")]
    assert OptionTable(Table.of(pd.DataFrame({"car": names, "price": range(9)}))).attributes() == ["price"]


def test_a_ridge_across_two_ranges_is_climbed(answer_by):
    def worth(point):
        return -((point["a"] - point["b"]) ** 2) * 20 - (point["a"] + point["b"] - 1.4) ** 2

    elicitation = answer_by(Elicitation.from_ranges({"a": (0, 1), "b": (0, 1)}), worth, 40)
    assert worth(elicitation.options.loc[elicitation.ranking().index[0]]) > -0.05
