"""One sentence on why an action is recommended."""

import numpy as np

from engine._rounding import rounded
from engine._wording import counted, listed
from engine.trials._choosing import Choice
from engine.trials._conformal import rows_needed
from engine.trials._events import Corrected, Picture, Recorded
from engine.trials._ledger import Case, Ledger
from engine.trials._protocol import Measure


def amount(value: float, measure: Measure) -> str:
    """`value` is in the measure's own direction."""
    return f"{rounded(value, 3)} {measure.unit}".strip()


def margin_text(measure: Measure) -> str:
    """With every digit, since it is part of the protocol."""
    return f"{measure.margin:,.15g} {measure.unit}".strip()


def limit_text(threshold: float, measure: Measure) -> str:
    return (
        f"{measure.column} {'at most' if measure.lower_is_better else 'at least'} "
        f"{amount(measure.sign * threshold, measure)}"
    )


def reason_for(ledger: Ledger, choice: Choice, picture: Picture | None, thresholds: np.ndarray, oddity: str) -> str:
    protocol = ledger.protocol
    if picture is None:
        return f"Standard care, because {_without_looking(ledger, choice, oddity)}."
    limits = " and ".join(map(limit_text, thresholds.tolist(), protocol.safety))
    gain, objective = float(picture.gains[choice.action]), protocol.objective
    near = " within the largest step" * bool(protocol.largest_step)
    match choice.why:
        case "nothing safe":
            return f"Standard care, because no other action{near} is known well enough to keep {limits}."
        case "nothing better":
            return f"Standard care, because no action{near} that looks safe promises more in {objective.column}."
        case "probe":
            return (
                f"Exploratory: it is not yet known to keep {limits}, but it may, and the budget has room to find out."
            )
    keeps = f"{'is likely to' if protocol.method == 'adapted' else 'may'} keep {limits}"
    if gain > picture.gain_spreads[choice.action] / 2:
        way = "lower" if objective.lower_is_better else "raise"
        return f"It is expected to {way} {objective.column} by about {rounded(gain)}, and {keeps}."
    return f"It {keeps}, and is worth trying: its effect on {objective.column} is not yet known."


def second_thoughts(ledger: Ledger, case: Case) -> str:
    """Why an open recommendation can no longer be relied on, or "" if nothing speaks against it."""
    if case.is_confirmed or not case.departs:
        return ""
    actions, later = ledger.protocol.actions, ledger.events[ledger.events.index(case.enrolled) :]
    numbers = sorted({event.number for event in later if isinstance(event, Recorded | Corrected)})
    against = [
        other.number
        for other in map(ledger.case, numbers)
        if other.is_breach and actions.is_on_the_way(other.action, case.enrolled.standard, case.action)
    ]
    if not against:
        return ""
    which = f"case {against[0]} has" if len(against) == 1 else f"cases {listed(against)} have"
    return (
        f"Do not rely on this recommendation. Since it was made, {which} had a breach on this action or a smaller "
        "step towards it."
    )


def _without_looking(ledger: Ledger, choice: Choice, oddity: str) -> str:
    account, protocol = ledger.account, ledger.protocol
    if choice.why == "ruled out":
        return (
            f"the protocol rules out every other action{' within the largest step' * bool(protocol.largest_step)} for "
            "this case"
        )
    if choice.why == "caution":
        return "breaches have come faster than planned; departures resume after more cases"
    if choice.why == "gate" and not account.budget:
        return f"{counted(account.planned, 'planned case')} at this tolerated rate leave no budget for a breach"
    if choice.why == "gate":
        return (
            f"the safety budget of {account.budget} is taken up by {counted(account.breaches, 'breach', 'breaches')} "
            f"and {account.pending} pending"
        )
    if oddity:
        return f"the history has too few cases with {oddity} to say what standard care would give"
    if (count := len(ledger.calibration.weights)) < (needed := rows_needed(protocol.miss_rate)):
        return f"the bound has {count} calibration rows from the history, and needs {needed}"
    if protocol.shift.change == "drift":
        return "the control rows are too few or too old to bound what standard care would give; add new ones"
    return "cases like this one got standard care too rarely in the history to bound what it would give"
