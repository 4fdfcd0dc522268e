"""An outside audit, from files as an auditor would bring them."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analyses.guesses import likely_give_aways
from engine.analyses.outside import (
    AuditConfig,
    AuditFile,
    BlackBoxAudit,
    LogColumns,
    ScoredSurrogate,
    compile_audit_data,
    drivers,
    features_for,
    map_of,
)
from engine.analyses.thresholds import Outcome
from engine.demos import templates
from engine.errors import InputError
from engine.fairness import METRIC, RECAST, Grouping
from engine.simulators import KINDS, STYLES, Conditions, lender, simulate
from engine.tables import Corrections, as_csv, as_excel, interpret, load_grid, read_table
from engine.text.outside import (
    NO_CONCLUSION,
    across_thresholds,
    bands_table,
    cautions,
    detail,
    group_in_view,
    headline,
    rates_table,
    reasons_table,
    try_case,
)

DECISION = Outcome("Decision", ("accepted",), ("refused",))
COLUMNS = LogColumns(DECISION, ("Sex", "Income", "Debt", "Home"), "Id", advice_id="Id")
BY_SEX = AuditConfig(Grouping(("Sex",)))


def file(name, content):
    raw = content.encode() if isinstance(content, str) else as_csv(content)
    reading = interpret(load_grid(raw), Corrections())
    return AuditFile(name, replace(reading.table, frame=reading.table.frame.set_axis(reading.row_numbers)))


def people(count, seed=0, handicap=15):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Id": np.arange(1, count + 1),
            "Sex": rng.choice(["f", "m", "m"], count),
            "Income": rng.integers(20, 80, count),
            "Debt": rng.integers(0, 40, count),
            "Home": rng.choice(["own", "rent"], count),
        }
    )
    short = 25 - frame["Income"] + frame["Debt"] + handicap * (frame["Sex"] == "f")
    advice = pd.DataFrame({"Id": frame["Id"], "Income": frame["Income"] + short})[short > 0]
    return frame.assign(Decision=np.where(short > 0, "refused", "accepted")), advice


def inquire(log, advice=None, population=None, columns=COLUMNS, audit_config=BY_SEX):
    others = (None if each is None else file(name, each) for name, each in (("advice", advice), ("all", population)))
    audit_data = compile_audit_data(columns, file("log", log), *others)
    return BlackBoxAudit.of(
        audit_data,
        audit_config,
        ScoredSurrogate.of(audit_data, features_for(audit_data, audit_config)) if columns.features else None,
    )


def test_the_corrected_gap_holds_the_truth_and_is_tighter_than_the_logs():
    everyone = people(4000, 1)[0]
    found = inquire(*people(100), everyone.drop(columns="Decision"))
    gap, alone = found.gap("f"), replace(found, surrogate=None).gap("f")
    assert gap.low < -(everyone["Decision"] == "accepted").groupby(everyone["Sex"]).mean().diff()["m"] < gap.high < 0
    assert gap.high - gap.low < 0.7 * (alone.high - alone.low)
    assert (found.clear_groups, found.parity("f").exceeds_chance, found.parity("f").lead < 0) == ({"f"}, True, True)
    assert ("fewer" in headline(found, "f"), "less" in across_thresholds(found, "f")) == (True, True)
    assert cautions(found, "f") == []
    accepted, gaps = found.gaps_by_threshold("f")
    assert np.trapezoid(np.abs(gaps[::-1]), accepted[::-1]) == pytest.approx(found.parity("f").by_rank, abs=0.005)


def test_decisions_by_lot_lead_to_no_conclusion():
    log = people(100)[0].assign(Decision=np.random.default_rng(3).choice(["accepted", "refused"], 100))
    found = inquire(log, population=people(500, 1)[0])
    assert NO_CONCLUSION in detail(found, "f")
    assert headline(found, "f").startswith("In the log,")


def test_a_selected_log_gets_no_corrected_gap_and_a_shifted_population_a_warning():
    population = people(2000, 1)[0].query("Income > 50")
    selected = inquire(*people(100), population, replace(COLUMNS, is_random=False))
    assert not selected.corrects("f")
    shifted = inquire(*people(100), population)
    assert shifted.shifted[0] == "“Income”"
    assert ("random" in cautions(selected, "f")[0], "Income" in cautions(shifted, "f")[0]) == (True, True)


def test_error_rates_are_withheld_when_only_the_accepted_have_outcomes():
    log, columns = people(100)[0], replace(COLUMNS, outcome=Outcome("Outcome", ("good",), ("bad",)))
    log["Outcome"] = np.where(log["Debt"] < 25, "good", "bad")
    whole = inquire(log, columns=columns)
    assert (whole.why_no_odds, "Refused, though it went well" in rates_table(whole)) == ("", True)
    partial = inquire(log.assign(Outcome=log["Outcome"].where(log["Decision"] == "accepted")), columns=columns)
    assert "accepted" in partial.why_no_odds
    assert len(rates_table(partial).columns) == len(rates_table(whole).columns) - 2


def test_the_log_alone_gives_rates_reasons_and_the_gap_within_bands():
    cells = {
        "f,low,refused,Debt; income": 16,
        "f,low,accepted,": 4,
        "f,high,refused,": 2,
        "f,high,accepted,": 8,
        "m,low,refused,debt": 8,
        "m,low,accepted,": 2,
        "m,high,refused,Income": 6,
        "m,high,accepted,": 24,
    }
    log = "Sex,Score,Decision,Reason\n" + "".join(f"{line}\n" * count for line, count in cells.items())
    found = inquire(log, columns=LogColumns(DECISION, reasons=("Reason",)))
    row = found.table.loc["f", ["acceptance", "gap", "is_corrected", "is_clear"]]
    assert row.tolist() == pytest.approx([0.4, -0.25, False, True])
    assert re.findall(r"\d+", headline(found, "f"))[:3] == ["40", "65", "25"]
    assert rates_table(found)["Ratio"][0].startswith("0.62 (")
    assert found.gap_within_bands(found.within_bands("f", "Score")).value == pytest.approx(0)
    assert len(bands_table(found, "f", "Score")[1]) == 2
    shares = reasons_table(found, "f").set_index("Reason").rename(index=str.lower)
    assert [cell.split()[0] for cell in (*shares.loc["debt"][:2], shares.loc["(none stated)", "f"])] == [
        "89%",
        "57%",
        "11%",
    ]


def test_a_group_under_five_is_withheld():
    log = people(100)[0].assign(Sex=["x"] * 4 + ["m"] * 96)
    with pytest.raises(InputError, match="Withheld: 1 group of under 5 people"):
        inquire(log)
    found = inquire(log.assign(Sex=["LONE"] * 3 + ["f"] * 47 + ["m"] * 50, Band=["a"] * 6 + ["b"] * 94))
    tables = rates_table(found), bands_table(found, "f", "Band")[1]
    assert "LONE" not in "".join(table.to_csv() for table in tables) + " ".join(cautions(found, "f"))
    assert tables[1]["f"].tolist() == ["withheld", "withheld"]  # the second would give the first away


REFUSED = "Id,Sex,Income,Debt,Home,Decision\n" + "".join(
    f"{number:03},{'fm'[number % 2]},{30 + number},10,{'rent,refused' if number < 5 else 'own,accepted'}\n"
    for number in range(1, 9)
)


@pytest.mark.parametrize(
    "advice",
    [
        "Id,Income,Debt,Home\n001,45,,\n002,,2,\n003,,,own\n004,50,,own",
        "id;HOME;debt;income\n1;;;45\n2;;2;\n3;Own;;\n4;own ;;50\n",
        "Advice given in May\n\nId,Income,Debt,Home\n1,45\n2,-,2\n3,,,own\n4,50,,own\n",
        "Id,Sex,Income,Debt,Home,Decision\n1,m,45,10,rent,accepted\n2,f,32,2,rent,accepted\n3,m,33,10,own,accepted\n"
        "4,f,50,10,own,accepted",
        "Id,Feature,New value\n1,Income,45\n2,debt,2\n3,Home,own\n4,Income,50\n4,Home,own",
        "Id,Feature,Old,New\n1,Income,31,45\n2,debt,10,2\n3,Home,rent,own\n4,Income,34,50\n4,Home,rent,own",
    ],
    ids=["changed cells", "retyped", "short rows", "whole rows", "a list", "a list with old values"],
)
def test_advice_in_any_layout_is_the_same_advice(advice):
    advice_id = file("advice", advice).table.frame.columns[0]
    given = compile_audit_data(
        replace(COLUMNS, advice_id=advice_id), file("log", REFUSED), file("advice", advice)
    ).counterfactuals
    rows = [["m", 45, 10, "rent"], ["f", 32, 2, "rent"], ["m", 33, 10, "own"], ["f", 50, 10, "own"]]
    assert (given.cases.tolist(), given.rows.to_numpy().tolist()) == ([0, 1, 2, 3], rows)


def test_what_is_left_out_is_named_by_file_and_row():
    advice = "Id,Income,Home,Colour\n1,45,,red\n77,50,,red\n6,50,,red\n2,32,,red\n3,,boat,red"
    notes = " ".join(
        compile_audit_data(COLUMNS, file("log", REFUSED + "001,m,1,1,own,\n"), file("tips.csv", advice)).notes
    )
    for part in (
        "“log”: left out 1 row neither accepted nor refused in “Decision” (row 10)",
        "fewer than 50 decisions",
        "“tips.csv”: left out 1 row whose id is blank or not in the log (row 3)",
        "whose case was accepted (row 4)",
        "with no change to any feature (row 5)",
        "“Home” holds “boat” in row 6",
        "“Colour” is not among the log's features",
        "fewer than 3 cases is not used",
    ):
        assert part in notes


def test_advice_without_ids_is_used_with_a_warning():
    log, advice = people(100)
    whole = log.loc[advice.index].assign(Income=advice["Income"]).drop(columns="Id")
    found = inquire(log, whole, columns=replace(COLUMNS, advice_id=None))
    assert "fidelity may be too high" in found.audit_data.notes[0]
    assert len(found.surrogate.ensemble.weights) == 5


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (lambda log, advice: (log.assign(Decision="refused"),), "“log”: in “Decision”, all 100 rows are refused"),
        (lambda log, advice: (log, advice, log.drop(columns="Debt")), "“all” lacks “Debt”"),
        (lambda log, advice: (log, advice, log.assign(Debt="some")), "“all”: “Debt” must hold numbers .* row 2"),
        (lambda log, advice: (log, advice.assign(Id=advice["Id"] + 500)), "“advice”: none of its ids"),
        (
            lambda log, advice: (log, None, log.assign(Income=log["Income"] * 1000)),
            "“Income” is typically .* same units",
        ),
        (lambda log, advice: (log.assign(Sex="m"),), "only one group"),
    ],
)
def test_files_that_do_not_fit_are_named(files, message):
    with pytest.raises(InputError, match=message):
        inquire(*files(*people(100)))


def test_the_map_the_drivers_and_a_tried_case_agree_with_the_rule():
    found = inquire(*people(300, handicap=0))
    ensemble = found.surrogate.ensemble
    for key, method in (("metric", METRIC), ("recast", RECAST)):
        accepts = ensemble.models[method](ensemble.evidence.cases) >= 0.5
        by_method = replace(found, audit_config=replace(found.audit_config, method=key))
        np.testing.assert_array_equal(map_of(by_method).cases[:, 0] >= 0, accepts)
    assert [(each.feature, each.favours) for each in drivers(found)[:2]] == [
        ("Income", "higher values"),
        ("Debt", "lower values"),
    ]
    assert "refuses this case" in try_case(found, {"Sex": "f", "Income": 25, "Debt": 30, "Home": None})
    assert "such a value of “Income”" in try_case(found, {"Sex": "f", "Income": 900, "Debt": None, "Home": "own"})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_simulated_advice_works_and_the_audit_is_near_the_truth(kind, style):
    hidden = lender(kind)
    simulation = simulate(hidden, Conditions(style, size=200))
    audit_data = simulation.audit_data()
    assert len(advice := audit_data.counterfactuals.rows) >= 10
    assert (hidden.score(hidden.encoder.encode(advice)) >= 0.5).all()
    found = BlackBoxAudit.of(audit_data, BY_SEX, ScoredSurrogate.of(audit_data, hidden.features))
    assert found.is_informative
    assert simulation.truth(found, "female").fidelity == pytest.approx(
        found.surrogate.ensemble.fidelity(found.method), abs=0.1
    )


def test_the_templates_read_back_whole():
    workbook = as_excel(templates())
    for name, frame in templates().items():
        for back in (read_table(io.BytesIO(as_csv(frame))), read_table(io.BytesIO(workbook), sheet=name)):
            assert back.notna().sum().sum() == frame.notna().sum().sum()
            assert len(back) == len(frame)


@pytest.mark.parametrize(
    "change", [lambda rows: rows[:60], lambda rows: rows.query("Sex == 'm'"), lambda rows: rows.drop(columns="Sex")]
)
def test_a_population_that_cannot_help_leaves_the_logs_own_finding(change):
    columns = replace(COLUMNS, features=("Income", "Debt"))
    found = inquire(*people(300), change(people(2000, 1)[0]), columns)
    assert headline(found, "f") == headline(inquire(*people(300), columns=columns), "f")


def test_a_feature_that_comes_again_begins_another_piece_of_advice():
    advice = file("advice", "Id,Feature,Value\n1,Income,50\n1,Income,40\n1,Debt,3\n2,Debt,1")
    rows = compile_audit_data(COLUMNS, file("log", REFUSED), advice).counterfactuals.rows
    assert rows[["Income", "Debt"]].to_numpy().tolist() == [[50, 10], [40, 3], [32, 1]]


def test_advice_may_number_its_options_or_give_differences():
    advice = file("advice", "Id,Option,Feature,Value\n1,a,Income,+9\n1,b,Debt,-3\n2,a,Debt,-1\n2,a,Income,2")
    given = compile_audit_data(
        replace(COLUMNS, advice_in_differences=True), file("log", REFUSED), advice
    ).counterfactuals
    assert given.rows[["Income", "Debt"]].to_numpy().tolist() == [[40, 10], [31, 7], [34, 9]]


def test_copied_rows_count_once_and_two_spellings_of_a_group_are_pointed_out():
    log = people(100)[0]
    assert len(inquire(pd.concat([log, log[:20]])).audit_data.accepted) == 100
    log.loc[:30, "Sex"] = log["Sex"].map({"f": "female", "m": "male"})
    assert "“f” and “female” count as different groups" in " ".join(cautions(inquire(log), "f"))


def test_a_score_that_settles_the_decision_is_pointed_out():
    log = people(400)[0]
    log["Score"] = log["Income"] / 100 + (log["Decision"] == "accepted")
    assert likely_give_aways(log[["Income", "Debt", "Score"]], (log["Decision"] == "accepted").to_numpy()) == ["Score"]


def test_the_headline_goes_to_the_clear_gap_that_touches_most_people_unless_another_is_chosen():
    sizes, accepted = {"most": 2000, "many": 1000, "few": 60, "one": 1}, {"most": 1200, "many": 400, "few": 3, "one": 1}
    rows = [
        (name, "accepted" if at < accepted[name] else "refused") for name, size in sizes.items() for at in range(size)
    ]
    audit_data = compile_audit_data(LogColumns(DECISION), file("log", pd.DataFrame(rows, columns=["Sex", "Decision"])))
    audit = BlackBoxAudit.of(audit_data, BY_SEX, None)
    assert (group_in_view(audit), len(cautions(audit, "many"))) == ("many", 1)
    assert group_in_view(BlackBoxAudit.of(audit_data, replace(BY_SEX, group="few"), None)) == "few"
    assert rates_table(audit)["Group"].tolist() == ["few", "many", "most"]
