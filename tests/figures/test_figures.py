from xml.etree import ElementTree

import pandas as pd
import pytest

from engine.figures import as_picture, difference_chart, ranking_chart, tree_chart, tree_graph
from engine.figures._style import label
from engine.figures._tree import boxes
from engine.preferences import Elicitation

AWKWARD = '<5 & >"\\N\\'


@pytest.fixture
def elicitation():
    elicitation = Elicitation(pd.DataFrame({"k": [AWKWARD, AWKWARD, "b", "b", "b"]}))
    elicitation.tell(0, 2, "first")
    elicitation.tell(1, 3, "first")
    return elicitation


def test_a_leaf_shows_its_condition_evidence_value_and_count(elicitation):
    best, other = ([line.text for line in box.lines] for box in boxes(elicitation.tree))
    assert best[:3] == ["★ ranks highest", f"k is {AWKWARD}", "2 for, 0 against"]
    assert (best[3][0], other[1][0]) == ("+", "−")
    assert (best[3].endswith(" · 2 options"), other[1].endswith(" · 3 options")) == (True, True)


def test_users_text_stays_text(elicitation):
    assert f"k is {AWKWARD}" in ElementTree.fromstring(as_picture(tree_chart(elicitation.tree), "svg")).itertext()
    assert "<b>k is &lt;5 &amp; &gt;&quot;\\\\N\\\\</b>" in tree_graph(elicitation.tree).source
    assert label("<b>%{x}") == "&lt;b&gt;%&#123;x}"


def test_the_ranking_chart_draws_the_intervals_and_leaves_unseen_options_hollow(elicitation):
    ranking = elicitation.ranking()
    (dots,) = ranking_chart(ranking, list("abcde")).data
    assert dots.x + dots.error_x.array == pytest.approx(ranking["value_high"].to_numpy())
    assert [colour == "white" for colour in dots.marker.color] == [option == 4 for option in ranking.index]


def test_the_difference_chart_ends_with_the_sum():
    parts = pd.DataFrame({"part": ["a", "b"], "first": "1", "second": "2", "points": [0.25, -1.0]})
    bars, total = difference_chart(parts).data
    assert (list(bars.x), list(total.x)) == ([-1.0, 0.25], [-0.75])
