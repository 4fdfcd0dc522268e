import pytest

from engine.demos import DEMOS
from engine.preferences import ElicitationSettings, ElicitationState


@pytest.mark.parametrize(("name", "rule"), [("messages", "Red flag: yes"), ("cars", "Drive is four-wheel")])
def test_the_tree_mostly_finds_the_simulated_persons_main_rule(name, rule):
    demo, found = DEMOS[name], 0
    for seed in range(5):
        state = ElicitationState(demo.space(), ElicitationSettings("rank", random_state=seed))
        for _ in range(40):
            state = state.after(demo.simulated_answer(state))
        found += str(state.tree).startswith(rule)
    assert found >= 4


def test_every_synthetic_message_says_so():
    assert DEMOS["messages"].space().options.index.str.startswith("Synthetic").all()
