import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError
from engine.fairness._groups import Grouping
from engine.fairness._outcomes import BENEFIT, CALIBRATION, CAUGHT, COST, FLAGGED, RATES
from engine.figures._groups import gaps_by_threshold
from engine.models._training import MODEL_NAMES
from engine.policies._advice import advise
from engine.policies._audit import Auditee, AuditSettings, run_audit
from engine.policies._breakdown import Breakdown
from engine.policies._decided import Decided
from engine.policies._group_findings import cautions, detail, gaps_table, headline, measures_table
from engine.policies._lens import Lens
from engine.policies._logs import LogRecipe
from engine.policies._recipe import Learner, Outcome, Role, ScoreColumn
from tests.cases import SEPSIS, analysed, as_table, terms

BY_SEX = Lens(Grouping(("sex",)))
FLAGS = Outcome("alert", ("1",), ("0",))


def of_log(frame, recipe, lens=BY_SEX):
    return Breakdown.of(Decided.of_log(as_table(frame), recipe, lens), lens)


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
    breakdown = of_log(counted_out(f=(40, 60, 5, 95), m=(160, 40, 40, 160)), LogRecipe(SEPSIS, FLAGS))
    assert headline(breakdown).startswith("22% of cases in “f” are flagged, against 50% in “m”: 28 points fewer")
    odds = gaps_table(breakdown).set_index("Measure").filter(like="equalised", axis=0).iloc[0]
    assert (odds["Difference (points)"].split()[0], odds["Ratio"].split()[0]) == ("−40", "0.25")
    assert (
        of_log(breakdown.decided.table.frame, LogRecipe(SEPSIS, FLAGS), Lens(BY_SEX.grouping, "f")).reference.name
        == "f"
    )


def test_the_detail_names_the_clear_gaps_that_the_headline_does_not():
    cases = counted_out(high=(9, 0, 6, 0), middle=(40, 14, 37, 156), low=(6, 10, 9, 276))
    breakdown = of_log(cases, LogRecipe(SEPSIS, FLAGS))
    assert "in “middle” are flagged" in headline(breakdown)
    assert detail(breakdown).startswith("The gap is also clear for “high”.")


def test_what_cannot_be_estimated_says_why():
    breakdown = of_log(counted_out(f=(0, 0, 0, 5), m=(20, 20, 20, 20)), LogRecipe(SEPSIS, FLAGS))
    assert measures_table(breakdown, RATES).loc[0, CAUGHT] == "not known: no events"
    assert "no gap can be estimated (no events in “f”)" in detail(breakdown)
    assert gaps_table(breakdown).iloc[3]["Difference (points)"] == "not known: no events in “f”"
    assert "fewer than 30 cases in “f”" in cautions(breakdown)[0]
    assert "cannot show" in headline(of_log(counted_out(f=(0, 5, 0, 5), m=(0, 5, 0, 5)), LogRecipe(SEPSIS, FLAGS)))
    with pytest.raises(InputError, match="only one group, “f”"):
        of_log(counted_out(f=(2, 2, 2, 2)), LogRecipe(SEPSIS, FLAGS))


def test_cases_without_an_outcome_still_count_as_flagged():
    frame = counted_out(f=(10, 10, 10, 10), m=(5, 15, 5, 15))
    partly = of_log(frame.assign(sepsis=frame["sepsis"].where(frame["alert"] == 0)), LogRecipe(SEPSIS, FLAGS))
    for breakdown in (partly, of_log(frame, LogRecipe(flags=FLAGS))):
        assert [group[FLAGGED].value for group in breakdown.groups] == [0.5, 0.25]
    assert "biased" in cautions(partly)[0]


def test_a_policys_groups_add_up_to_the_costs_page(ward):
    analysis = analysed(ward)
    advice = advise(analysis.sample(), terms(4, by_formula=True))
    breakdown = Breakdown.of(Decided.of_advice(advice, analysis.table), Lens(Grouping(("unit", "lactate"))))
    counts, risks = advice.tally.counts, advice.sample.risks
    totals = {
        name: sum(group[name].value * group.rows for group in breakdown.groups)
        for name in (FLAGGED, COST, BENEFIT, CALIBRATION)
    }
    expected = [
        counts.flagged,
        counts.false_alarms + 4 * counts.missed,
        counts.caught - counts.false_alarms / 4,
        counts.events - risks.sum(),
    ]
    assert list(totals.values()) == pytest.approx(expected)


def test_the_curve_passes_through_the_gap_in_use(ward):
    recipe, lens = (
        LogRecipe(SEPSIS, score=ScoreColumn("age", "points", rises=False)),
        Lens(BY_SEX.grouping, threshold=-50),
    )
    breakdown = of_log(ward, recipe, lens)
    line = gaps_by_threshold(breakdown, CAUGHT).data[-1]
    rates = (ward["age"] <= 50)[ward["sepsis"] == "yes"].groupby(ward["sex"]).mean()
    assert line.y[list(line.x).index(50)] == pytest.approx(100 * (rates[line.name] - rates[breakdown.reference.name]))


@pytest.mark.parametrize("kind", MODEL_NAMES)
def test_encoding_once_changes_nothing_and_no_test_row_is_audited(ward, kind):
    analysis = analysed(ward[:300], learners=(Learner(kind),))
    scorer, own = analysis.sample().scorer, Auditee.of_analysis(analysis, None)
    plain = Auditee.of_function(own.table, own.features, lambda rows: scorer.risks(scorer.raw(rows)))
    settings = AuditSettings(BY_SEX.grouping, rows_per_group=10)
    fast, slow = (
        run_audit(each, settings)
        for each in (own, Auditee(own.table, own.features, own.cases, own.reference, plain.predictor))
    )
    assert fast.stability.losses == pytest.approx(slow.stability.losses, abs=1e-7)
    assert not np.isin(fast.positions, np.flatnonzero(analysis.roles == Role.TEST)).any()
    parts = fast.parts_of_gap("female", "male").values()
    assert sum(part.value for part in parts) == pytest.approx(fast.gap("female", "male").value)


def test_an_audit_names_a_group_that_is_too_small(ward):
    analysis = analysed(ward.assign(sex=["rare"] * 5 + ["usual"] * 1195), learners=(Learner("logistic"),))
    with pytest.raises(InputError, match="fewer in “rare”"):
        run_audit(Auditee.of_analysis(analysis, None), AuditSettings(BY_SEX.grouping))
