import pytest

from engine.demos._preferences import DEMOS
from engine.preferences._interview import Interview
from engine.preferences._settings import Settings


@pytest.mark.parametrize(("name", "rule"), [("messages", "Red flag: yes"), ("cars", "Drive is four-wheel")])
def test_the_tree_mostly_finds_the_simulated_persons_main_rule(name, rule):
    demo, found = DEMOS[name], 0
    for seed in range(5):
        interview = Interview(demo.space(), Settings("rank", random_state=seed))
        for _ in range(40):
            interview = interview.after(demo.simulated_answer(interview))
        found += str(interview.tree).startswith(rule)
    assert found >= 4


def test_every_synthetic_message_says_so():
    assert DEMOS["messages"].space().options.index.str.startswith("Synthetic").all()
