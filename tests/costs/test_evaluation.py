import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score

from engine.costs import ConfusionCounts, Costs, DecisionOutcomes, PerCaseCosts, RocHull, ThresholdSweep, reweighed
from engine.intervals import mean_estimate, wilson
from engine.rounding import percent, rounded
from engine.tables import as_groups
from engine.validation import expected_calibration_error, validate

SCORES, EVENTS = np.array([0.9, 0.7, 0.4, 0.4, 0.2, 0.1]), np.array([1, 0, 1, 0, 0, 0], bool)
COSTS = Costs(false_positive=1, false_negative=4)
MIXED_ROWS = (
    st.lists(st.tuples(st.booleans(), st.integers(0, 10)), min_size=2, max_size=40)
    .filter(lambda rows: len({event for event, _ in rows}) == 2)
    .map(lambda rows: (np.array([event for event, _ in rows]), np.array([score / 10 for _, score in rows])))
)


def tally(events, flagged, costs=COSTS):
    return DecisionOutcomes(np.array(events, bool), np.array(flagged, np.int8), PerCaseCosts.of(costs))


def test_the_worked_totals_and_the_cut_on_test_rows():
    sweep = ThresholdSweep.of(EVENTS, SCORES)
    assert 6 * sweep.cost(COSTS, np.arange(6)) == pytest.approx([8, 4, 5, 2, 3, 4])
    assert tally([1, 0, 1, 0], np.array([0.8, 0.5, 0.3, 0.1]) >= 0.4).cost.value == 5 / 4
    assert RocHull.of(sweep).holding_range(missed=0, false_alarms=2) == (2, np.inf)
    assert RocHull.of(sweep).holding_range(missed=1, false_alarms=0) == (0, 2)
    assert RocHull.of(sweep).holding_range(missed=1, false_alarms=1) is None


def test_the_worked_calibration_and_net_benefit():
    validation = validate(EVENTS, SCORES)
    assert validation["brier"].value == pytest.approx(107 / 600)
    assert validation.decision_curve([0.25]).iloc[0].tolist() == pytest.approx([2 / 9, 1 / 9])


def test_the_calibration_error_takes_risks_of_exactly_0_and_1():
    events = np.array([False, False, True, True])
    assert expected_calibration_error(events, np.array([0.0, 0.0, 1.0, 1.0])) == 0
    assert expected_calibration_error(events, np.array([0.0, 0.0, 0.5, 0.5])) == 0.25


@given(MIXED_ROWS, st.integers(1, 9), st.integers(1, 9))
def test_net_benefit_is_the_saving_over_flagging_nobody_in_misses(rows, false_alarm, miss):
    events, risks = rows
    costs = Costs(false_positive=false_alarm, false_negative=miss)
    ours = tally(events, risks >= costs.threshold, costs)
    benefit = validate(events, risks).decision_curve([costs.threshold])["net_benefit"].item()
    assert ours.saving_over(ours.of(0)).value == pytest.approx(miss * benefit, abs=1e-12)


@given(MIXED_ROWS)
def test_the_areas_are_scikit_learns(rows):
    sweep = ThresholdSweep.of(*rows)
    assert sweep.auc.value == pytest.approx(roc_auc_score(*rows))
    assert sweep.auc.low <= sweep.auc.value <= sweep.auc.high
    assert sweep.average_precision == pytest.approx(average_precision_score(*rows))


@given(MIXED_ROWS, st.floats(0.05, 50))
def test_a_cut_is_cheapest_just_within_its_holding_range(rows, ratio):
    sweep = ThresholdSweep.of(*rows)
    missed = sweep.events - sweep.caught
    costs = sweep.false_alarms + ratio * missed
    for cut in range(sweep.last + 1):
        low, high = RocHull.of(sweep).holding_range(missed[cut], sweep.false_alarms[cut]) or (np.inf, np.inf)
        assume(min(abs(ratio - low), abs(ratio - high)) > 1e-6)
        assert (low <= ratio <= high) == np.isclose(costs[cut], costs.min(), rtol=1e-12)


@given(MIXED_ROWS, st.floats(0, 1))
def test_the_cost_curve_is_the_lowest_of_all_lines(rows, share):
    sweep = ThresholdSweep.of(*rows)
    lines = (1 - sweep.caught / sweep.events) * share + sweep.false_alarms / sweep.others * (1 - share)
    assert np.interp(share, *sweep.cost_envelope()) == pytest.approx(lines.min(), abs=1e-9)


@given(MIXED_ROWS)
def test_another_prevalence_is_like_repeating_the_other_rows(rows):
    events, risks = rows
    repeats = np.where(events, 1, 3)
    here, there = ThresholdSweep.of(events, risks), ThresholdSweep.of(events.repeat(repeats), risks.repeat(repeats))
    prevalence = there.events / there.rows
    assert here.cheapest(reweighed(COSTS, events.mean(), prevalence)) == there.cheapest(COSTS)
    projected = tally(events, risks >= 0.5).cost_at_prevalence(prevalence)
    assert projected == pytest.approx(there.cost(COSTS, there.cut_at(0.5)))
    at = validate(events, risks, prevalence=prevalence).decision_curve([0.5])["net_benefit"].item()
    cut = there.cut_at(0.5)
    assert at == pytest.approx((there.caught[cut] - there.false_alarms[cut]) / there.rows)


@given(MIXED_ROWS, st.randoms())
def test_groups_add_up_with_blanks_as_one_of_them(rows, random):
    events, risks = rows
    whole, column = tally(events, risks >= 0.5), pd.Series(random.choices(["a", "b", None], k=len(events)))
    parts = whole.by_group(risks, as_groups(column))
    assert len(parts) == column.nunique(dropna=False)
    assert np.sum([part.counts.cells for part in parts], axis=0).tolist() == [*whole.counts.cells]
    assert sum(part.cost.value * part.counts.rows for part in parts) == pytest.approx(whole.row_costs.sum())
    assert all(part.own_cost <= part.cost.value + 1e-12 for part in parts)


@given(st.tuples(*[st.integers(0, 5000)] * 4).filter(any), st.sampled_from([100, 1000]))
def test_counts_per_1000_add_up_and_never_round_an_error_away(cells, people):
    shown = ConfusionCounts(*cells).per(people).cells
    assert sum(shown) == pytest.approx(people, abs=0.5)
    assert all(abs(each - cell * people / sum(cells)) <= 1 for each, cell in zip(shown, cells, strict=True))
    assert [each > 0 for each in shown] == [cell > 0 for cell in cells]


@given(st.integers(0, 50), st.integers(0, 50))
def test_wilsons_interval_is_scipys(count, rest):
    if not count + rest:
        assert not wilson(0, 0).is_known
        return
    ours = wilson(count, count + rest)
    assert (ours.low, ours.high) == pytest.approx(binomtest(count, count + rest).proportion_ci(method="wilson"))


@pytest.mark.parametrize("share_missed", [0.002, 0.02, 0.2])
def test_the_interval_of_a_cost_covers_the_truth_even_when_dear_errors_are_rare(share_missed):
    rng = np.random.default_rng(0)
    samples = rng.choice([0.0, 1, 50], (400, 300), p=[0.8 - share_missed, 0.2, share_missed])
    estimates = [mean_estimate(sample, (0, 50)) for sample in samples]
    assert np.mean([each.low <= 0.2 + 50 * share_missed <= each.high for each in estimates]) > 0.92


def test_rounding_for_reading():
    assert [rounded(x) for x in (0, 0.01234, 9.96, 12.5001, -1234.4, np.nan)] == [
        "0",
        "0.012",
        "10",
        "13",
        "−1,234",
        "not known",
    ]
    assert [percent(x) for x in (1, 0.9996, 0.00004)] == ["100%", "99.96%", "0.004%"]
