"""Tables by group that need no rebuild: rates, stated reasons, bands, and what the advice asks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine._intervals import Estimate, Share
from engine._rounding import NOT_KNOWN, points, rounded, signed, with_interval
from engine._wording import distinct_names, named, quoted
from engine.fairness._comparisons import count_people
from engine.fairness._rebuild._distances import FEWEST_IN_A_CELL
from engine.fairness._rebuild._recourse import FEWEST_FOR_A_RATIO, Recourse, ratio_of_means
from engine.fairness._withholding import FEWEST_SHOWN, WITHHELD, withheld_cells
from engine.policies._outside._guesses import likely_fixed
from engine.policies._outside._inquiry import Inquiry, why_no_error_rates
from engine.policies._outside._log_alone import error_cases, gap_within_bands, reasons, within_bands

_TOO_FEW = f"{NOT_KNOWN}: under {FEWEST_IN_A_CELL} cases"
_TIMES = "{:.2f}".format


def _share(inquiry: Inquiry, marks: np.ndarray, cases: np.ndarray) -> str:
    found = inquiry.share(marks, cases)
    return f"{with_interval(found)} of {len(cases):,}" if found.is_known else WITHHELD if len(cases) else "no cases"


def _shares_of_parts(inquiry: Inquiry, marks: Sequence[np.ndarray], parts: Sequence[np.ndarray]) -> list[str]:
    """For parts of a group whose whole is shown too."""
    is_withheld = withheld_cells([count_people(inquiry.dossier.people[cases]) for cases in parts])
    return [
        WITHHELD if is_hidden and len(cases) else _share(inquiry, own, cases)
        for own, cases, is_hidden in zip(marks, parts, is_withheld, strict=True)
    ]


def _difference(inquiry: Inquiry, marks: np.ndarray, cases: Sequence[np.ndarray]) -> str:
    return _gap(inquiry.share(marks, cases[0]).minus(inquiry.share(marks, cases[1])))


def _gap(gap: Estimate) -> str:
    return with_interval(gap, signed(points)) if gap.is_known else _TOO_FEW


def rates_table(inquiry: Inquiry) -> pd.DataFrame:
    dossier, base, rows = inquiry.dossier, inquiry.log_rate(inquiry.reference), []
    has_error_rates = not why_no_error_rates(dossier.log, dossier.accepted)
    for group, own in inquiry.in_log.items():
        rate, is_reference = inquiry.log_rate(group), group == inquiry.reference
        row = {
            "Group": group,
            "Accepted": _share(inquiry, dossier.accepted, own),
            "Gap (points)": "reference" if is_reference else _gap(rate.minus(base)),
            "Ratio": "" if is_reference else with_interval(rate.over(base), _TIMES),
        }
        if any(map(inquiry.corrects, inquiry.others)):
            row["Corrected gap"] = _gap(inquiry.gap(group)) if inquiry.corrects(group) and not is_reference else ""
        if has_error_rates:
            refused, accepted = _shares_of_parts(
                inquiry, (~dossier.accepted, dossier.accepted), error_cases(inquiry, group)
            )
            row |= {"Refused, though it went well": refused, "Accepted, though it went badly": accepted}
        rows.append(row)
    return pd.DataFrame(rows)


def reasons_table(inquiry: Inquiry, group: str) -> pd.DataFrame:
    """As shares of each group's refusals."""
    names, accepted = (group, inquiry.reference), inquiry.dossier.accepted
    refused = [own[~accepted[own]] for own in map(inquiry.in_log.__getitem__, names)]
    rows = [
        (
            reason,
            *(_share(inquiry, given, own) for own in refused),
            _difference(inquiry, given, refused),
        )
        for reason, given in reasons(inquiry).items()
    ]
    return pd.DataFrame(rows, columns=distinct_names(["Reason", *names, "Gap (points)"]))


def bands_table(inquiry: Inquiry, group: str, column: str) -> tuple[str, pd.DataFrame]:
    """With the finding."""
    bands = within_bands(inquiry, group, column)
    accepted = inquiry.dossier.accepted
    sides = [_shares_of_parts(inquiry, [accepted] * len(bands), parts) for parts in zip(*bands.values(), strict=True)]
    rows = [
        (band, *shares, "" if WITHHELD in shares else _difference(inquiry, accepted, cases))
        for (band, cases), *shares in zip(bands.items(), *sides, strict=True)
    ]
    table = pd.DataFrame(rows, columns=distinct_names([column, group, inquiry.reference, "Gap (points)"]))
    overall = inquiry.log_gap(group)
    if not (gap := gap_within_bands(inquiry, bands)).is_known:
        return f"No band of {quoted(column)} holds both groups, so there are no like cases to compare.", table
    return (
        f"Within bands of {quoted(column)}, the gap is {_gap(gap)} points; over the whole log it is "
        f"{signed(points)(overall.value)}. Other differences between the groups may account for what is left."
    ), table


def fixed_features(inquiry: Inquiry) -> list[str]:
    features, approach = list(inquiry.dossier.columns.features), inquiry.approach
    guess = {*likely_fixed(features), *approach.grouping.columns}
    return [name for name in features if name in (guess if approach.fixed is None else approach.fixed)]


def recourse_of(inquiry: Inquiry) -> Recourse:
    dossier = inquiry.dossier
    spread_of = (dossier.population or dossier.log).features
    return Recourse.of(dossier.log.features, dossier.counterfactuals, spread_of, fixed_features(inquiry))


def _costs(inquiry: Inquiry, recourse: Recourse, group: str) -> np.ndarray:
    own = recourse.costs[inquiry.in_log[group]]
    return own[~np.isnan(own)]


def recourse_finding(inquiry: Inquiry, recourse: Recourse, group: str) -> str:
    own, other = (_costs(inquiry, recourse, name) for name in (group, inquiry.reference))
    if (ratio := ratio_of_means(own, other)).is_known:
        text = (
            f"The refused in {quoted(group)} are asked for {with_interval(ratio, _TIMES)} times as much change as "
            f"those in {quoted(inquiry.reference)}{', which is no clear difference' * (ratio.low <= 1 <= ratio.high)}."
        )
    else:
        text = (
            f"Comparing needs advice for {FEWEST_FOR_A_RATIO} cases in each group, and there is some for {len(own)} in "
            f"{quoted(group)} and {len(other)} in {quoted(inquiry.reference)}."
        )
    if stuck := int(recourse.is_impossible.sum()):
        log = inquiry.dossier.log.features
        changed = log.columns[inquiry.dossier.counterfactuals.changes(log).any(axis=0)]
        fixed = [name for name in fixed_features(inquiry) if name in changed]
        text += (
            f" For {stuck:,} of the {(~np.isnan(recourse.costs)).sum():,} who were advised, all the advice changes "
            f"something that a person cannot: {named(fixed, last='or')}."
        )
    return text


def recourse_table(inquiry: Inquiry, recourse: Recourse) -> pd.DataFrame:
    base, rows = _costs(inquiry, recourse, inquiry.reference), []
    for group, own in inquiry.in_log.items():
        costs, refused = _costs(inquiry, recourse, group), own[~inquiry.dossier.accepted[own]]
        is_advised, is_enough = ~np.isnan(recourse.costs), len(costs) >= FEWEST_IN_A_CELL
        ratio = "reference" if group == inquiry.reference else with_interval(ratio_of_means(costs, base), _TIMES)
        rows.append(
            {
                "Group": group,
                "Advised": f"{len(costs):,}",
                "Mean change": rounded(costs.mean()) if is_enough else _TOO_FEW,
                "Median": rounded(float(np.median(costs))) if is_enough else "",
                "Ratio of means": ratio,
                "Refused without advice": _share(inquiry, ~is_advised, refused),
                "Advice that cannot be followed": _share(inquiry, recourse.is_impossible, refused[is_advised[refused]]),
            }
        )
    return pd.DataFrame(rows)


def changes_table(inquiry: Inquiry, group: str) -> pd.DataFrame:
    """By feature, the share of each group's advice that changes it."""
    dossier, names, fixed = inquiry.dossier, (group, inquiry.reference), fixed_features(inquiry)
    changes = dossier.counterfactuals.changes(dossier.log.features)
    advised = dossier.counterfactuals.cases
    by_group = [np.isin(advised, inquiry.in_log[name]) for name in names]

    def shown(marks: np.ndarray, own: np.ndarray) -> str:
        people = dossier.people[advised[own]]
        if count_people(people) < FEWEST_SHOWN:
            return WITHHELD
        return f"{with_interval(Share.of(marks[own], people).estimate)} of {own.sum():,}"

    rows = [
        (feature + " (cannot be changed)" * (feature in fixed), *(shown(changes[:, place], own) for own in by_group))
        for place in np.argsort(-changes.sum(axis=0), kind="stable")
        if changes[:, place].any() and (feature := dossier.log.features.columns[place])
    ]
    return pd.DataFrame(rows, columns=distinct_names(["The advice changes", *names]))
