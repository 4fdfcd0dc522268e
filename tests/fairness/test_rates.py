import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from engine.errors import InputError
from engine.fairness import Grouping, group_rates
from engine.intervals import wilson

ROWS = st.lists(st.tuples(st.booleans(), st.booleans(), st.sampled_from(["a", "b", "c", None])), min_size=1)


def test_rates_equal_fairlearns_and_intervals_equal_scipys(ward):
    from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

    events, flagged, groups = ward["sepsis"] == "yes", ward["risk"] > 0.3, ward[["sex", "unit"]]
    metrics = {
        "flag_rate": selection_rate,
        "true_positive_rate": true_positive_rate,
        "false_positive_rate": false_positive_rate,
    }
    theirs = MetricFrame(metrics=metrics, y_true=events, y_pred=flagged, sensitive_features=groups).by_group
    ours = group_rates(events, flagged, groups=groups)
    pd.testing.assert_frame_equal(ours[list(metrics)], theirs, check_index_type=False)
    row = ours.iloc[0]
    interval = binomtest(int(row["flagged"]), int(row["n"])).proportion_ci(method="wilson")
    assert (row["flag_rate_low"], row["flag_rate_high"]) == pytest.approx(interval)


@given(ROWS)
def test_groups_add_up_and_every_rate_lies_in_its_interval(rows):
    events, flagged, groups = map(list, zip(*rows, strict=True))
    rates = group_rates(events, flagged, groups=groups)
    assert rates[["n", "flagged", "events"]].sum().tolist() == [len(rows), sum(flagged), sum(events)]
    assert rates["true_positive_rate"].isna().tolist() == (rates["events"] == 0).tolist()
    for name in (name.removesuffix("_low") for name in rates if name.endswith("_low")):
        assert rates[name].dropna().between(*(rates[name + end].dropna() for end in ("_low", "_high"))).all()
    pd.testing.assert_frame_equal(rates, group_rates(events[::-1], flagged[::-1], groups=groups[::-1]))


def test_blanks_are_one_group_and_outcomes_are_optional():
    rates = group_rates(None, [1, 0, 1, 1], groups=["a", None, " ", np.nan])
    assert rates["flag_rate"].to_dict() == {"a": 1, "(blank)": pytest.approx(2 / 3)}
    assert rates["true_positive_rate"].isna().all()
    pairs = [("a", 1), ("b", 2)]
    for groups in (pd.Series(pairs), pd.MultiIndex.from_tuples(pairs)):
        assert group_rates(None, [1, 0], groups=groups)["flagged"].to_dict() == {("a", 1): 1, ("b", 2): 0}
    assert group_rates(None, [1, 0], groups=[7, 3]).loc[7, "flag_rate"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 0], [0.2, 0.9], "ab"), "flagged must be 1 or True"),
        ((["yes", "no"], [1, 0], "ab"), "y_true == 'yes'"),
        (([1], [1, 0], "ab"), "y_true has 1 rows"),
        (([1, 0], [1, 0], "abc"), "groups has 3 rows"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        group_rates(*arguments[:2], groups=list(arguments[2]))


def test_a_ratios_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    ratios = [wilson(rng.binomial(60, 0.2), 60).over(wilson(rng.binomial(200, 0.4), 200)) for _ in range(2000)]
    assert 0.93 < np.mean([ratio.low <= 0.5 <= ratio.high for ratio in ratios]) < 0.97
    assert wilson(0, 10).over(wilson(5, 10)).value == 0
    assert not wilson(5, 10).over(wilson(0, 10)).is_known


def test_intersections_bands_and_blanks_have_readable_names():
    frame = pd.DataFrame({"age": [20, 25, 70, None], "sex": ["f", "m", None, "f"]})
    groups = Grouping(("sex", "age"), {"age": (25,)}, left_out=("f, age under 25",)).of(frame, {})
    assert groups.tolist()[1:] == ["m, age 25 or more", "sex (blank), age 25 or more", "f, age (blank)"]
    assert groups.isna().tolist() == [True, False, False, False]
    with pytest.raises(InputError, match="limit is 500"):
        Grouping(("id",)).of(pd.DataFrame({"id": map(str, range(501))}), {})
