"""The report on trials."""

from functools import partial

from engine.figures._trial import budget_chart
from engine.report._document import Blocks, Bullets, Chart, Table, Text, cautions, part
from engine.study._contents import Contents
from engine.study._trials import TrialListing
from engine.trials._ledger import Ledger
from engine.trials._logs import protocol_table
from engine.trials._progress import NOT_COVERED, budget_text, figures_table, guarantee, why_void


def blocks(contents: Contents) -> Blocks:
    for listing in contents.trials.listings:
        yield from part(listing.name, partial(_trial, listing, contents.trials.journal(listing.id).read()))


def _trial(listing: TrialListing, ledger: Ledger) -> Blocks:
    yield Text(budget_text(ledger), "finding")
    yield from cautions(
        [why_void(ledger), listing.reservation, "The trial's cases are synthetic." if listing.demo else ""]
    )
    yield Text(ledger.why_closed or "The trial is still open.")
    yield Text(f"The guarantee{'' if ledger.guarantee_holds else ' was'}: {guarantee(ledger)} It does not cover:")
    yield Bullets(list(NOT_COVERED))
    if ledger.cases:
        yield Chart("Breaches and pending cases against the budget", budget_chart(ledger).update_layout(height=260))
        yield Table("The trial so far", figures_table(ledger))
        yield Text(
            "The change is against what the history predicts for standard care, not against a control group.", "note"
        )
    yield Table("The protocol", protocol_table(ledger.protocol))
