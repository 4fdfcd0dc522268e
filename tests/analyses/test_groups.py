import re

import numpy as np
import pandas as pd
import pytest

from engine.analyses.groups import AuditedModel, DecidedCases, GesdConfig, GroupMetrics, GroupSpec, LogConfig
from engine.analyses.thresholds import Learner, Outcome, Role, ScoreColumn, choose_operating_point
from engine.errors import InputError
from engine.fairness import RATES, Grouping, GroupMeasure
from engine.figures import gaps_by_threshold
from engine.models import MODEL_NAMES
from engine.text.fairness import cautions, detail, gaps_table, headline, is_one_decision, measures_table
from tests.cases import SEPSIS, analysed, as_table, settings

BY_SEX = GroupSpec(Grouping(("sex",)))
FLAGS = Outcome("alert", ("1",), ("0",))


def of_log(frame, config, group_spec=BY_SEX):
    return GroupMetrics.of(DecidedCases.of_log(as_table(frame), config, group_spec), group_spec)


def counted_out(**cells):
    """By group: the numbers caught, missed, falsely flagged and cleared."""
    kinds = [("yes", 1), ("yes", 0), ("no", 1), ("no", 0)]
    rows = [
        (name, *kind)
        for name, counts in cells.items()
        for kind, count in zip(kinds, counts, strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["sex", "sepsis", "alert"])


def test_gaps_as_differences_and_ratios():
    metrics = of_log(counted_out(f=(40, 60, 5, 95), m=(160, 40, 40, 160)), LogConfig(SEPSIS, FLAGS))
    flagged = metrics.table.loc[("f", GroupMeasure.FLAGGED), ["estimate", "gap", "is_clear"]]
    assert flagged.tolist() == pytest.approx([0.225, -0.275, True])
    assert re.findall(r"\d+", headline(metrics))[:3] == ["22", "50", "28"]
    odds = gaps_table(metrics).set_index("Measure").filter(like="equalised", axis=0).iloc[0]
    assert (odds["Difference (points)"].split()[0], odds["Ratio"].split()[0]) == ("−40", "0.25")
    assert (
        of_log(metrics.decided.table.frame, LogConfig(SEPSIS, FLAGS), GroupSpec(BY_SEX.grouping, "f")).reference.name
        == "f"
    )


def test_the_detail_names_the_clear_gaps_that_the_headline_does_not():
    cases = counted_out(high=(9, 0, 6, 0), middle=(40, 14, 37, 156), low=(6, 10, 9, 276))
    metrics = of_log(cases, LogConfig(SEPSIS, FLAGS))
    assert metrics.leading(GroupMeasure.FLAGGED)[0].name == "middle"
    assert [group.name for group in metrics.others if metrics.is_clear(group, GroupMeasure.FLAGGED)] == [
        "high",
        "middle",
    ]
    assert ("middle" in headline(metrics), "high" in detail(metrics).split(". ")[0]) == (True, True)


def test_what_cannot_be_estimated_says_why():
    metrics = of_log(counted_out(f=(0, 0, 0, 5), m=(20, 20, 20, 20)), LogConfig(SEPSIS, FLAGS))
    assert measures_table(metrics, RATES).loc[0, GroupMeasure.SENSITIVITY] == "not known: no events"
    assert "no gap can be estimated (no events in “f”)" in detail(metrics)
    assert gaps_table(metrics).iloc[3]["Difference (points)"] == "not known: no events in “f”"
    assert "fewer than 30 cases in “f”" in cautions(metrics)[0]
    nobody = of_log(counted_out(f=(0, 5, 0, 5), m=(0, 5, 0, 5)), LogConfig(SEPSIS, FLAGS))
    assert (is_one_decision(nobody), "%" in headline(nobody)) == (True, False)
    with pytest.raises(InputError, match="only one group, “f”"):
        of_log(counted_out(f=(2, 2, 2, 2)), LogConfig(SEPSIS, FLAGS))


def test_cases_without_an_outcome_still_count_as_flagged():
    frame = counted_out(f=(10, 10, 10, 10), m=(5, 15, 5, 15))
    partly = of_log(frame.assign(sepsis=frame["sepsis"].where(frame["alert"] == 0)), LogConfig(SEPSIS, FLAGS))
    for metrics in (partly, of_log(frame, LogConfig(flags=FLAGS))):
        assert [group[GroupMeasure.FLAGGED].value for group in metrics.groups] == [0.5, 0.25]
    assert "biased" in cautions(partly)[0]


def test_a_policys_groups_add_up_to_the_costs_page(ward):
    analysis = analysed(ward)
    point = choose_operating_point(analysis.sample(), settings(4, by_formula=True))
    metrics = GroupMetrics.of(DecidedCases.of_point(point, analysis.table), GroupSpec(Grouping(("unit", "lactate"))))
    counts, risks = point.tally.counts, point.sample.risks
    totals = {
        name: sum(group[name].value * group.rows for group in metrics.groups)
        for name in (GroupMeasure.FLAGGED, GroupMeasure.COST, GroupMeasure.NET_BENEFIT, GroupMeasure.CALIBRATION)
    }
    expected = [
        counts.flagged,
        counts.false_alarms + 4 * counts.missed,
        counts.caught - counts.false_alarms / 4,
        counts.events - risks.sum(),
    ]
    assert list(totals.values()) == pytest.approx(expected)


def test_the_curve_passes_through_the_gap_in_use(ward):
    config, group_spec = (
        LogConfig(SEPSIS, score=ScoreColumn("age", "points", rises=False)),
        GroupSpec(BY_SEX.grouping, threshold=-50),
    )
    metrics = of_log(ward, config, group_spec)
    line = gaps_by_threshold(metrics, GroupMeasure.SENSITIVITY).data[-1]
    rates = (ward["age"] <= 50)[ward["sepsis"] == "yes"].groupby(ward["sex"]).mean()
    assert line.y[list(line.x).index(50)] == pytest.approx(100 * (rates[line.name] - rates[metrics.reference.name]))


@pytest.mark.parametrize("kind", MODEL_NAMES)
def test_encoding_once_changes_nothing_and_no_test_row_is_audited(ward, kind):
    analysis = analysed(ward[:300], learners=(Learner(kind),))
    scorer, own = analysis.sample().scorer, AuditedModel.of_analysis(analysis, None)
    plain = AuditedModel.of_function(own.table, own.features, lambda rows: scorer.risks(scorer.raw(rows)))
    settings = GesdConfig(BY_SEX.grouping, rows_per_group=10)
    fast, slow = (
        each.audit(settings)
        for each in (own, AuditedModel(own.table, own.features, own.cases, own.reference, plain.predictor))
    )
    assert fast.stability.losses == pytest.approx(slow.stability.losses, abs=1e-7)
    assert not np.isin(fast.positions, np.flatnonzero(analysis.roles == Role.TEST)).any()
    parts = fast.parts_of_gap("female", "male").values()
    assert sum(part.value for part in parts) == pytest.approx(fast.gap("female", "male").value)


def test_an_audit_names_a_group_that_is_too_small(ward):
    analysis = analysed(ward.assign(sex=["rare"] * 5 + ["usual"] * 1195), learners=(Learner("logistic"),))
    with pytest.raises(InputError, match="fewer in “rare”"):
        AuditedModel.of_analysis(analysis, None).audit(GesdConfig(BY_SEX.grouping))
