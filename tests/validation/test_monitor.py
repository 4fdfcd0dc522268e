"""Control limits, and monitoring a table of dated cases."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import betabinom
from sklearn.metrics import roc_auc_score

from engine.errors import InputError
from engine.validation import input_shifts, monitor
from engine.validation._control_limits import predicted_range


def cases(count, seed, odds=1, start="2024-01-01", days=365):
    rng = np.random.default_rng(seed)
    log_odds, day = (
        rng.normal(-1.5, 1.2, count),
        pd.Timestamp(start) + pd.to_timedelta(rng.integers(days, size=count), "D"),
    )
    frame = pd.DataFrame({"risk": expit(log_odds), "day": day, "site": rng.choice(["North", "South", "West"], count)})
    factor = odds(frame) if callable(odds) else odds
    return frame.assign(event=rng.random(count) < expit(log_odds + np.log(factor)))


BASELINE = cases(4000, 0)


def watched(frame, **more):
    return monitor(
        frame, **{"baseline": BASELINE, "outcome": "event", "score": "risk", "date": "day", "threshold": 0.3} | more
    )


@given(st.floats(0, 1), st.integers(10, 5000), st.integers(1, 400), st.floats(1e-5, 0.02))
def test_the_limits_are_the_tightest_that_keep_each_tail(centre, baseline, size, tail):
    low, high = predicted_range(centre, baseline, size, tail)
    shares = np.arange(size + 1) / size
    chances = betabinom.pmf(np.arange(size + 1), size, centre * baseline + 0.5, (1 - centre) * baseline + 0.5)
    for outside, edge in ((shares < low, 0), (shares > high, -1)):
        assert chances[outside].sum() <= tail * (1 + 1e-6)
        assert chances[outside].sum() + chances[(shares >= low) & (shares <= high)][edge] > tail * (1 - 1e-6)


def test_each_periods_figures_are_those_by_hand_in_any_order_of_rows():
    frame = cases(4000, 1)
    found, second = watched(frame, groups="site"), frame[frame["day"].dt.quarter == 2]
    flagged = second["risk"] >= 0.3
    assert found["period"].tolist() == ["2024Q1", "2024Q2", "2024Q3", "2024Q4"]
    assert found.loc[1, ["cases", "sensitivity", "ppv", "observed_expected", "auc"]].tolist() == pytest.approx(
        [
            len(second),
            flagged[second["event"]].mean(),
            second["event"][flagged].mean(),
            second["event"].sum() / second["risk"].sum(),
            roc_auc_score(second["event"], second["risk"]),
        ]
    )
    assert not found["alert"].any()
    pd.testing.assert_frame_equal(
        found, watched(frame.sample(frac=1, random_state=0).astype({"day": str}), groups="site")
    )


def test_a_rise_in_the_odds_alerts_from_when_it_began():
    found = watched(cases(4000, 2, lambda frame: np.where(frame["day"].dt.quarter > 2, 1.8, 1)))
    assert found["alert"].tolist() == [False, False, True, True]
    assert "observed_expected" in found["alerts"][3]


def test_a_change_in_one_group_is_named_however_the_group_is_spelt():
    frame = cases(4000, 3, lambda frame: np.where(frame["site"] == "West", 3, 1))
    found = watched(frame.assign(site=frame["site"].str.lower()), groups="site", period="year")
    assert ("site: West" in found["alerts"][0], "North" in found["alerts"][0]) == (True, False)


def test_outcomes_that_are_pending_are_no_non_events_and_raise_no_alert():
    frame = cases(4000, 4).astype({"event": object})
    is_late = (frame["day"].dt.quarter == 4) & ~frame["event"].astype(bool) & (frame.index % 3 > 0)
    found = watched(frame.assign(event=frame["event"].mask(is_late)))
    assert (found["pending"][3], found["alert"].any()) == (is_late.sum(), False)
    assert np.isnan(watched(frame.assign(event=None))["prevalence"]).all()


def test_a_period_of_ten_rows_or_without_events_gives_what_it_can():
    found = watched(cases(10, 5, days=20).assign(event=False), groups="site")
    assert (found["prevalence"][0], np.isnan(found["auc"][0]), found["alert"][0]) == (0, True, False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(risk=100 * frame["risk"]), "one unit"),
        (lambda frame: frame.rename(columns={"risk": "p"}), "lacks “risk”"),
        (lambda frame: frame.assign(day=frame["day"].mask(frame.index == 7)), "row 7"),
        (lambda frame: frame.assign(day=2024), "must hold a date"),
        (lambda frame: frame.assign(event=2), "event"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        watched(change(cases(100, 6)))


def test_only_the_input_that_moved_is_marked():
    later = cases(1000, 7).assign(site=lambda frame: frame["site"].replace("West", "East"))
    found = {each.column: each for each in input_shifts(BASELINE[["risk", "site"]], {pd.Period("2025Q1"): later}, {})}
    assert (found["risk"].is_clear, found["site"].is_clear, found["site"].level) == (False, True, "East")
