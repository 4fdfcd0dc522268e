"""How a trial is going, in plain sentences and tables. They are text, not Markdown."""

import pandas as pd

from engine._intervals import Estimate, Z, wilson
from engine._rounding import percent, rounded, signed, with_interval
from engine._wording import counted, distinct_names, listed
from engine.tables._groups import as_groups
from engine.trials._estimates import FEWEST_FOR_A_GAIN, best_actions, estimated_gain, one_run_bound
from engine.trials._ledger import Ledger
from engine.trials._reasons import margin_text

NOT_COVERED = (
    "Any one patient or subgroup. Departures can be few and still often harmful, so watch the breaches per departure.",
    "The size of a harm, or any outcome that is not a safety outcome here.",
    "Cases that differ from the history in ways that were not declared. If standard care has improved since, the "
    "limits are too lax, and the count of breaches cannot show it.",
    "A history in which standard care was chosen for reasons that are not in the context columns.",
    "Cases that are not logged, departures with no room in the budget, and a trial that stops early: the rate is of "
    "the planned cases.",
)


def budget_text(ledger: Ledger) -> str:
    account = ledger.account
    used = (
        f"{counted(account.breaches, 'breach', 'breaches')} and {account.pending:,} pending, after "
        f"{account.enrolled:,} of {counted(account.planned, 'case')}"
    )
    if account.left < 0:
        return f"The safety budget of {account.budget:,} is overspent by {-account.left:,}: {used}."
    return f"{account.left:,} of {account.budget:,} left in the safety budget: {used}."


def why_void(ledger: Ledger) -> str:
    if ledger.guarantee_holds:
        return ""
    account, numbers = ledger.account, ledger.past_the_gate
    cause = "a correction shows that the budget is overspent"
    if numbers:
        cause = (
            f"{'case' if len(numbers) == 1 else 'cases'} {listed(numbers)} left standard care with no room in the "
            "budget"
        )
    indicative = (account.breaches + account.pending) / account.planned + ledger.protocol.alpha / 2
    return (
        f"The guarantee is void, because {cause}. As an indication only, breaches, pending cases and the harm that "
        f"breaches can miss add up to {percent(indicative)} of the planned cases."
        + " Every new case gets standard care."
        * (not account.is_open)
    )


def guarantee(ledger: Ledger) -> str:
    protocol = ledger.protocol
    margins = listed((f"{margin_text(each)} in {each.column}" for each in protocol.safety), last="or")
    return (
        f"On average, at most {100 * protocol.alpha:g}% of the {protocol.planned:,} planned cases do worse than "
        f"standard care would have done for them by more than {margins}. In any one trial it can be more: up to "
        f"{percent(one_run_bound(ledger))}, 19 times in 20."
    )


def figures_table(ledger: Ledger) -> pd.DataFrame:
    cases, objective, gain = ledger.cases, ledger.protocol.objective, estimated_gain(ledger)[0]
    settled = sum(case.departs and not case.is_pending for case in cases)
    on_standard, breaches = sum(not case.departs for case in cases), ledger.account.breaches
    rows = {
        "On standard care": f"{on_standard:,} of {len(cases):,} ({percent(on_standard / len(cases))})",
        "Breaches per departure": f"{breaches:,} of {settled:,}"
        + f", {with_interval(wilson(breaches, settled))}" * bool(settled),
        f"Change in {objective.column}, per departure": with_interval(gain, signed(rounded))
        if gain.is_known
        else f"not known: under {FEWEST_FOR_A_GAIN} departures have outcomes",
        "Overridden": f"{sum(case.action != case.enrolled.action for case in cases):,}",
        "Awaiting an outcome": f"{sum(not (case.is_complete or case.is_lost) for case in cases):,}",
        "Lost": f"{sum(case.is_lost for case in cases):,}",
    }
    return pd.DataFrame(rows.items(), columns=["Figure", "So far"])


def best_so_far(ledger: Ledger, column: str) -> pd.DataFrame:
    protocol, (frame, best), rows = ledger.protocol, best_actions(ledger), []
    for band, own in best.groupby(as_groups(frame[column])):
        better, cells = own[own["gain"] > 1e-9], ("None yet", "")
        if len(better):
            alike = better[better["action"] == (action := better["action"].mode()[0])]
            gain = Estimate(*(alike["gain"].mean() + side * Z * alike["spread"].mean() for side in (0, -1, 1)))
            change = with_interval(gain.times(protocol.objective.sign), signed(rounded))
            cells = f"{protocol.actions.text(action)}, for {len(alike):,}", change
        rows.append((band, f"{len(better):,} of {len(own):,}", *cells))
    titles = [column, "Cases with a safe, better action", "Most often", f"Its change in {protocol.objective.column}"]
    return pd.DataFrame(rows, columns=distinct_names(titles))
