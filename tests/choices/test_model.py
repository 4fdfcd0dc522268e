import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp, softmax

from engine.errors import InputError, InputWarning
from engine.preferences import paths, segment_tree
from tests.choices.studies import ATTRIBUTES, around, fitted, simulated

MEAN = [-0.8, -0.4, 1.0]
OPTIONS = pd.DataFrame({"price": [10, 40, 20], "risk": [4, 1, 2], "route": ["pill", "Pill", "injection"]})


@pytest.fixture
def rows():
    return simulated(around(MEAN, 0.3, 200))


def holds(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).tolist()


@pytest.mark.parametrize("alternatives", [2, 4])
def test_the_intervals_hold_the_true_part_worths_trade_offs_and_shares(alternatives):
    weights = around(MEAN, 0.3, 400)
    model, mean = fitted(simulated(weights, alternatives=alternatives)), weights.mean(axis=0)
    levels = [np.array(own) - np.mean(own) for own in ([1, 2, 4], [1, 2, 4], [0, 1])]
    assert (
        sum(holds(model.part_worths, np.concatenate([own * slope for own, slope in zip(levels, mean, strict=True)])))
        >= 7
    )
    assert holds(model.trade_offs(per="price"), 10 * mean[1:] / mean[0]) == [True, True]
    ranges = pd.Series(abs(mean) * [3, 3, 1], ATTRIBUTES)
    assert holds(model.importance, (ranges / ranges.sum())[model.importance.index]) == [True] * 3
    shares = softmax(weights @ np.array([[1, 4, 2], [4, 1, 2], [1, 1, 0]]), axis=1).mean(axis=0)
    assert model.shares(OPTIONS)["estimate"].to_numpy() == pytest.approx(shares, abs=0.025)
    assert len(model.segments) == 1


def test_the_log_likelihood_is_that_by_plain_simulation():
    rows = simulated(around(MEAN, 0.5, 15), alternatives=3).iloc[3:]  # so that one person has fewer answers
    model = fitted(rows)
    draws = np.random.default_rng(0).multivariate_normal(model.weights, model.fit.population.covariance, 20_000)
    logs = log_softmax((model.coding.features(rows) @ draws.T).reshape(-1, 3, len(draws)), axis=1).reshape(
        len(rows), -1
    )
    by_person = pd.DataFrame(logs[rows["chosen"] == 1]).groupby(rows["who"].to_numpy()[::3]).sum()
    assert model.fit.log_likelihoods == pytest.approx(logsumexp(by_person, axis=1, b=1 / len(draws)), abs=0.15)


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0.001, 1000]))
def test_units_and_the_order_of_rows_change_nothing_much(seed, factor):
    rows = simulated(around(MEAN, 0.3, 40), seed=seed)
    other = rows.assign(price=rows["price"] * factor + 5).sort_values("chosen", kind="stable")
    assert fitted(other).part_worths["estimate"].to_numpy() == pytest.approx(
        fitted(rows).part_worths["estimate"], abs=0.1
    )


def test_a_minoritys_own_answers_show_in_their_utility():
    weights = np.vstack([around(MEAN, 0.2, 57), around([-0.8, 1.5, 1], 0.2, 3)])
    model = fitted(simulated(weights, answers=20))
    riskier = pd.DataFrame({"price": 10, "risk": [1, 4], "route": "pill"})
    assert [np.diff(model.utility(riskier, who))[0] > 0 for who in (None, 1, 60, "60")] == [False, False, True, True]
    assert not model.quality["flagged"].iloc[57:].any()
    with pytest.raises(InputError, match="No respondent 61"):
        model.utility(riskier, 61)


def test_an_attributes_range_of_points_is_its_importance(rows):
    model = fitted(rows)
    ranges = model.scaled_part_worths.groupby("attribute")["estimate"].agg(np.ptp)
    assert ranges[model.importance.index].to_numpy() == pytest.approx(100 * model.importance["estimate"].to_numpy())


def test_a_bend_shows_in_the_part_worths(rows):
    by_middle = (rows["risk"] == 2) * 2 + np.random.default_rng(1).gumbel(size=len(rows))
    rows["chosen"] = by_middle == by_middle.groupby([rows["who"], rows["task"]]).transform("max")
    worths = fitted(rows).part_worths.query("attribute == 'risk'")
    assert worths["estimate"].to_numpy() == pytest.approx([-2 / 3, 4 / 3, -2 / 3], abs=0.25)


def test_three_segments_are_found_with_their_trees_and_one_siders_are_flagged_apart():
    means = [[-2, -0.2, 0.3], [-0.2, -2, 0.3], [-0.2, -0.2, 4]]
    rows = simulated(np.vstack([around(mean, 0.15, size) for mean, size in zip(means, (90, 60, 50), strict=True)]))
    rows.loc[rows["who"] <= 10, "chosen"] = rows.index[rows["who"] <= 10] % 2 ^ 1
    model = fitted(rows)
    assert model.quality["same_side"].iloc[:10].all()
    assert model.quality["flagged"].iloc[10:].mean() <= 0.05
    assert model.segments["share"].to_numpy() == pytest.approx(np.array([80, 60, 50]) / 190, abs=0.06)
    roots = [next(paths(segment_tree(model, segment)))[0].condition.split()[0] for segment in model.segment_list]
    assert roots == ATTRIBUTES
    assert model.membership.iloc[:10].isna().all()
    assert len(model.without_flagged.choices.respondents) == (~model.quality["flagged"]).sum()


def test_an_even_spread_of_tastes_is_no_segments():
    assert len(fitted(simulated(around(MEAN, 0.1, 200) + np.outer(np.linspace(-1, 1, 200), [1, -1, 1]))).segments) == 1


def test_dominated_choices_changed_repeats_and_speed_are_flagged():
    rows = simulated(around([-2, -2, 0], 0.1, 30)).assign(took=lambda own: np.where(own["who"] == 3, 1, 8))
    again = rows[rows["task"] <= 4].iloc[::-1].assign(task=lambda own: own["task"] + 12)
    again.loc[again["who"] == 2, "chosen"] ^= 1
    rows = pd.concat([rows, again], ignore_index=True)
    rows.loc[rows["who"] == 1, "chosen"] ^= 1
    quality = fitted(rows, ["price", "risk"], seconds="took", directions={"price": "lower", "risk": "lower"}).quality
    assert quality.index[quality["inconsistent"]].tolist() == [2]
    assert quality.index[quality["too_fast"]].tolist() == [3]
    assert (quality["dominated"].loc[1], quality["dominated"].loc[3:].any()) == (True, False)


def test_a_file_with_the_chosen_row_first_flags_nobody_for_it(rows):
    assert not fitted(rows.sort_values("chosen", ascending=False)).quality["same_side"].any()


def test_groups_are_compared_and_a_tiny_one_is_not_shown():
    rows = simulated(np.vstack([around(MEAN, 0.2, 30), around([-0.1, -1.2, 1], 0.2, 32)]))
    rows["role"] = pd.cut(rows["who"], [0, 30, 60, 62], labels=["doctor", "patient", "porter"])
    model = fitted(rows.assign(even=rows["who"] % 2), background=["role", "even"])
    groups = model.by("role")
    assert {name: own.importance.index[0] for name, own in groups.models.items()} == {
        "doctor": "price",
        "patient": "risk",
    }
    assert groups.p_value < 0.01 < model.by("even").p_value


def test_an_opt_out_gets_a_constant_and_a_share(rows):
    is_dear = rows.groupby(["who", "task"])["price"].transform("min") == 40
    nones = rows[::2][["who", "task"]].assign(chosen=is_dear[::2].astype(int))
    model = fitted(pd.concat([rows.assign(chosen=rows["chosen"] * ~is_dear), nones], ignore_index=True))
    cheap, dear = (model.shares(OPTIONS.assign(price=price))["estimate"].iloc[-1] for price in (10, 40))
    assert cheap < 0.05 < 0.3 < dear


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda rows: rows.assign(chosen=rows["chosen"].mask(rows["task"] == 1, 0)), "200 tasks with no choice"),
        (lambda rows: rows.assign(risk=rows["task"]), "“risk” never differs"),
        (lambda rows: rows.assign(risk=rows["price"] * 2 + 1), "“risk” only repeats “price”"),
        (lambda rows: rows[rows["who"] == 1], "one respondent"),
        (lambda rows: rows.assign(price=rows["price"] - 50 * rows["chosen"]), "perfect separation"),
    ],
)
def test_odd_choices_give_a_finite_result_and_a_warning_that_names_the_cause(rows, change, note):
    with pytest.warns(InputWarning, match=note):
        model = fitted(change(rows))
    assert np.isfinite(model.part_worths[["estimate", "low", "high"]]).all(axis=None)
    assert (model.importance["estimate"].sum(), model.segments["share"].sum()) == pytest.approx((1, 1))


def test_people_with_one_answer_each_give_a_result(rows):
    assert fitted(rows[rows["task"] == 1]).direction("price") == -1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.assign(chosen=rows["chosen"].mask(rows.index < 2, 1)), "task “1” of respondent “1”"),
        (lambda rows: rows.assign(chosen=rows["chosen"] + 1), "must be 1 or True"),
        (lambda rows: rows.assign(chosen=0), "No task has"),
        (lambda rows: rows.assign(who=rows["who"].mask(rows.index == 5)), "“who” is blank"),
        (lambda rows: rows.assign(price=1, risk=1, route="pill"), "No attribute differs"),
        (lambda rows: rows.assign(price=rows["price"].mask(rows.index == 0, np.inf)), "finite"),
        (lambda rows: rows.drop(columns="risk"), "attributes names “risk”"),
    ],
)
def test_choices_that_cannot_be_modelled_are_refused_with_the_cause(rows, change, cause):
    with pytest.raises(InputError, match=cause):
        fitted(change(rows))


def test_nothing_is_valued_in_a_price_whose_effect_is_unclear():
    model = fitted(simulated(around([0, -1, 1], 0, 60)))
    with pytest.raises(InputError, match="“price” is not clear"):
        model.trade_offs(per="price")
    assert model.importance.loc["price", "low"] == 0


def test_an_attribute_that_only_one_alternative_has_is_estimated():
    rows = simulated(around([-0.5, -0.6, 0], 0, 200)).assign(mode=lambda own: np.where(own.index % 2, "train", "car"))
    rng, wait = np.random.default_rng(1), rows["risk"].where(rows["mode"] == "train")
    liking = 1 - 0.05 * rows["price"] - 0.6 * wait.fillna(2) + rng.gumbel(size=len(rows))
    rows = rows.assign(wait=wait, chosen=liking == liking.groupby(rows.index // 2).transform("max"))
    assert holds(fitted(rows, ["price", "wait"]).trade_offs(per="price"), 12) == [True]


def test_ordered_levels_keep_their_order_and_shares_beyond_what_was_shown_warn(rows):
    model = fitted(rows.assign(route=pd.Categorical(rows["route"], ["pill", "injection"])))
    assert model.part_worths["level"].tolist()[-2:] == ["pill", "injection"]
    with pytest.warns(InputWarning, match="“price”"):
        model.shares(OPTIONS.assign(price=[10, 20, 4000]))
