"""What a stored result rested on, and how that has changed since."""

from dataclasses import dataclass, replace

from engine._wording import named, quoted
from engine.fairness._groups import Grouping
from engine.policies._advice_tables import stated_costs
from engine.policies._terms import Terms


@dataclass(frozen=True)
class Grounds:
    table: str
    set_up: str  # the id of the latest analysis of the outcome, not counting those that a search added
    terms: Terms  # on its sliders
    grouping: Grouping


def changes(then: Grounds, now: Grounds) -> list[str]:
    """List the changes of table, set-up and groups, each as a clause. Costs are compared by `cost_changes`."""
    found = []
    if then.table != now.table:
        found.append(f"the table is now {quoted(now.table)}")
    elif then.set_up != now.set_up:
        found.append("the set-up on the Costs page has changed")
    if then.grouping != now.grouping:
        is_same = then.grouping.columns == now.grouping.columns
        found.append(
            "the groups are cut differently"
            if is_same
            else f"the groups are now by {named(now.grouping.columns) or 'nothing'}"
        )
    return found


def cost_changes(then: Terms, now: Terms) -> list[str]:
    """Wording, and a threshold tried by hand, change nothing that was stored."""
    before, after = (stated_costs(replace(terms, words=now.words)) for terms in (then, now))
    found = [
        f"{name[0].lower()}{name[1:]} now costs {after[name]}, not {cost}"
        for name, cost in before.items()
        if cost != after[name]
    ]
    if not found and then.costs != now.costs and not now.cost_columns:
        found.append("the costs have changed slightly")
    if (then.limits, then.reviewer) != (now.limits, now.reviewer):
        found.append("the limits on flags or reviews have changed")
    return found


def out_of_date(clauses: list[str]) -> str:
    return f"Out of date: {'; '.join(clauses)}." if clauses else ""
