"""What an outside audit found, in sentences and tables, and beside the truth where that is known."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from engine.analyses.outside import SURE, AuditData, BlackBoxAudit, Driver, share, why_no_error_rates
from engine.fairness import (
    BLEND,
    Recourse,
    ScoreDistance,
    ShownGroups,
    aligned,
    claim,
    count_people,
    ratio_of_means,
    withheld_cells,
)
from engine.intervals import Estimate, Share
from engine.rounding import NOT_KNOWN, percent, points, rounded, signed, with_interval
from engine.simulators import SizeTried, Truth
from engine.tables import is_ordered
from engine.text.fairness import alike_names, verdict_text
from engine.text.key_figures import KeyFigure
from engine.wording import counted, distinct_names, listed, named, quoted, unused_name

NO_PROOF = "A gap proves neither discrimination nor that the model uses the group."
NO_CONCLUSION = "The rebuild is not clearly better than guessing, so nothing is concluded from it."
_TOO_FEW = f"{NOT_KNOWN}: under {ScoreDistance.FEWEST_IN_A_CELL} cases"
_TIMES = "{:.2f}".format


def group_in_view(audit: BlackBoxAudit) -> str:
    """The user's choice, or else the one with the best claim to the headline."""
    if (chosen := audit.audit_config.group) in audit.others:
        return chosen
    return max(
        audit.others,
        key=lambda name: claim(audit.gap(name), name in audit.clear_groups, len(audit.in_log[name])),
    )


def headline(audit: BlackBoxAudit, group: str) -> str:
    gap, reference = audit.gap(group), audit.reference
    own, other = (percent(rate.value) for rate in audit.rates(group))
    opening = "An estimated" if audit.corrects(group) else "In the log,"
    both = f"{opening} {own} in {quoted(group)} are accepted, against {other} in {quoted(reference)}"
    return f"{both}: {verdict_text(gap, group in audit.clear_groups, len(audit.others))}."


def audit_figures(audit: BlackBoxAudit, group: str) -> list[KeyFigure]:
    figures = [
        KeyFigure.of(
            f"Accepted: {name}",
            rate,
            percent,
            f"{counted(len(audit.in_log.get(name, ())), 'decision')} in the log",
            "no case",
        )
        for name, rate in zip((group, audit.reference), audit.rates(group), strict=True)
    ]
    verdict = "More than chance" if group in audit.clear_groups else "No clear gap"
    figures.append(KeyFigure.of("Gap (points)", audit.gap(group), signed(points), verdict, "too few cases"))
    if audit.surrogate:
        ensemble = audit.surrogate.ensemble
        figures.append(
            KeyFigure(
                "Fidelity",
                percent(ensemble.fidelity(audit.method)),
                "no reliable interval",
                f"Guessing: {percent(ensemble.majority)}",
            )
        )
    return figures


def detail(audit: BlackBoxAudit, group: str) -> str:
    audit_data = audit.audit_data
    if audit.surrogate is None:
        return f"This rests on the log's {len(audit_data.accepted):,} decisions alone; no model was rebuilt."
    ensemble = audit.surrogate.ensemble
    text = (
        f"The rebuild predicts {percent(ensemble.fidelity(audit.method))} of the log's decisions without seeing them; "
        f"guessing would get {percent(ensemble.majority)}. "
    )
    if not audit.is_informative:
        return text + NO_CONCLUSION
    if audit.corrects(group):
        assert audit_data.population
        return text + (
            f"The rates are for the population's {len(audit_data.population.frame):,} cases, corrected by the "
            f"log's {len(audit_data.accepted):,} decisions."
        )
    can_improve = audit_data.columns.is_random and audit.gap(group).is_known
    return text + (
        "A population with more of both groups than the log has would usually narrow the gap's interval."
        if can_improve
        else ""
    )


def cautions(audit: BlackBoxAudit, group: str) -> list[str]:
    found = []
    if not audit.audit_data.columns.is_random:
        found.append(
            "The log is not a random sample, so its rates describe only the log, and no corrected gap is given."
        )
    elif audit.shifted:
        found.append(
            f"The log differs from the population in {listed(audit.shifted, most=3)}, by more than a random sample "
            "would. The rebuild may do worse there, and the interval may be too narrow."
        )
    if audit.population_lacks_groups:
        found.append(
            f"The population lacks {named(audit.audit_config.grouping.columns, last='or')}, so it is not used."
        )
    if audit.audit_data.counterfactuals.look_wrong:
        found.append("The advice's numbers lie mostly outside the log's, and may be misread; see the notes.")
    gap, alone = audit.gap(group), audit.log_gap(group)
    if audit.corrects(group) and not audit.shifted and alone.clearance > 0 >= gap.clearance:
        found.append(
            f"The log alone shows a gap of {with_interval(alone, signed(points))} points. The finding is usually "
            "the nearer, because it allows for who happened to be in the log."
        )
    found += filter(None, [audit.withholding])
    found += alike_names(list(audit.in_log))
    if absent := [name for name in audit.scored if name not in audit.in_log and not audit.withholding]:
        found.append(f"The population has {named(absent, most=3)}, and the log does not. Check the spelling.")
    return found


def across_thresholds(audit: BlackBoxAudit, group: str) -> str:
    if (parity := audit.parity(group)) is None:
        return (
            f"This needs at least {ScoreDistance.FEWEST_IN_A_CELL} cases of each of the two groups among those scored."
        )
    own, other = quoted(group), quoted(audit.reference)
    if not parity.exceeds_chance and group in audit.clear_groups:
        missing = "something" if audit.audit_config.group_is_a_feature else "the group itself, which it was not given"
        return (
            f"The rebuild shows no gap between {own} and {other} beyond chance, but the real decisions do. Go by the "
            f"decisions: the rebuild may be missing {missing}."
        )
    if not parity.exceeds_chance:
        return (
            f"Over all thresholds, the rebuild's gap between {own} and {other} is no wider than chance makes it. That "
            "does not show that there is none."
        )
    size = (
        f"{points(parity.by_rank)} points on average, where chance rarely gives more than {points(parity.rank_chance)}"
    )
    is_selected = not (audit.audit_data.columns.is_random or audit.audit_data.population)
    if group not in audit.clear_groups:
        return (
            f"The decisions show no clear gap between {own} and {other}. The rebuild's curves differ by "
            f"{points(parity.by_rank)} points on average, but that may be its own error: ask for more decisions."
        )
    if abs(parity.lead) < parity.by_rank / 2:
        text = f"In the rebuild, which of {own} and {other} is ahead depends on the threshold. The gap is {size}."
    else:
        way = "more" if parity.lead > 0 else "less"
        text = f"Over all thresholds, the rebuild accepts {own} {way} often than {other}: by {size}."
    if is_selected:
        text += " But these are the log's selected cases, and the selection alone can make such a gap."
    return text


def distances_table(audit: BlackBoxAudit, group: str) -> pd.DataFrame:
    found = {"Everyone (TIDP)": audit.parity(group)}
    if not audit.why_no_odds:
        good, bad = audit.odds(group, good=True), audit.odds(group, good=False)
        found |= {"Those with a good outcome (TIEO)": good, "Those with a bad outcome (TIEO)": bad}

    def cells(own: ScoreDistance | None) -> dict[str, str]:
        if own is None:
            return {"Mean gap (points)": f"{NOT_KNOWN}: under {ScoreDistance.FEWEST_IN_A_CELL} cases"}
        return {
            "Mean gap (points)": points(own.by_rank),
            "Gap by chance": f"up to {points(own.rank_chance)}",
            "Shaded area": f"{own.raw:.3f}",
            "Area by chance": f"up to {own.raw_chance:.3f}",
            "Scored higher": (group if own.lead > 0 else audit.reference) if own.lead else "neither",
        }

    return pd.DataFrame({"Among": name} | cells(own) for name, own in found.items())


def members_table(audit: BlackBoxAudit) -> pd.DataFrame:
    assert audit.surrogate
    ensemble = audit.surrogate.ensemble
    return pd.DataFrame(
        {
            "Method": name,
            "Estimated fidelity": percent(ensemble.fidelity(name)),
            "Weight in the blend": "" if name == BLEND else f"{ensemble.weights[name]:.0%}",
        }
        for name in (BLEND, *ensemble.weights)
    )


def scored_cases(audit: BlackBoxAudit) -> pd.DataFrame:
    """The population, or else the log, whose cases get the scores of fits that left them out."""
    frame = (audit.audit_data.population or audit.audit_data.log).frame
    added = {
        "Rebuilt score": audit.scores,
        "Rebuilt decision": np.where(audit.scores >= 0.5, "accepted", "refused"),
    }
    return frame.assign(**{unused_name(name, list(frame)): column for name, column in added.items()})


def meanings(audit_data: AuditData) -> str:
    own = audit_data.columns
    text = f"Accepted means that {quoted(own.decision.column)} is {own.decision.event_text}."
    if own.outcome:
        text += f" It went well when {quoted(own.outcome.column)} is {own.outcome.event_text}."
    return text + (f" The features are {listed(own.features, most=30)}." if own.features else "")


def _share(audit: BlackBoxAudit, marks: np.ndarray, cases: np.ndarray) -> str:
    found = audit.share(marks, cases)
    return (
        f"{with_interval(found)} of {len(cases):,}"
        if found.is_known
        else ShownGroups.WITHHELD
        if len(cases)
        else "no cases"
    )


def _shares_of_parts(audit: BlackBoxAudit, marks: Sequence[np.ndarray], parts: Sequence[np.ndarray]) -> list[str]:
    """Write the shares for parts of a group whose whole is shown too."""
    is_withheld = withheld_cells([count_people(audit.audit_data.people[cases]) for cases in parts])
    return [
        ShownGroups.WITHHELD if is_hidden and len(cases) else _share(audit, own, cases)
        for own, cases, is_hidden in zip(marks, parts, is_withheld, strict=True)
    ]


def _difference(audit: BlackBoxAudit, marks: np.ndarray, cases: Sequence[np.ndarray]) -> str:
    return _gap(audit.share(marks, cases[0]).minus(audit.share(marks, cases[1])))


def _gap(gap: Estimate) -> str:
    return with_interval(gap, signed(points)) if gap.is_known else _TOO_FEW


def rates_table(audit: BlackBoxAudit) -> pd.DataFrame:
    audit_data, base, rows = audit.audit_data, audit.log_rate(audit.reference), []
    has_error_rates = not why_no_error_rates(audit_data.log, audit_data.accepted)
    for group, own in audit.in_log.items():
        rate, is_reference = audit.log_rate(group), group == audit.reference
        row = {
            "Group": group,
            "Accepted": _share(audit, audit_data.accepted, own),
            "Gap (points)": "reference" if is_reference else _gap(rate.minus(base)),
            "Ratio": "" if is_reference else with_interval(rate.over(base), _TIMES),
        }
        if any(map(audit.corrects, audit.others)):
            row["Corrected gap"] = _gap(audit.gap(group)) if audit.corrects(group) and not is_reference else ""
        if has_error_rates:
            refused, accepted = _shares_of_parts(
                audit, (~audit_data.accepted, audit_data.accepted), audit.error_cases(group)
            )
            row |= {"Refused, though it went well": refused, "Accepted, though it went badly": accepted}
        rows.append(row)
    return pd.DataFrame(rows)


def reasons_table(audit: BlackBoxAudit, group: str) -> pd.DataFrame:
    """Tabulate the stated reasons, as shares of each group's refusals."""
    names, accepted = (group, audit.reference), audit.audit_data.accepted
    refused = [own[~accepted[own]] for own in map(audit.in_log.__getitem__, names)]
    rows = [
        (
            reason,
            *(_share(audit, given, own) for own in refused),
            _difference(audit, given, refused),
        )
        for reason, given in audit.reasons().items()
    ]
    return pd.DataFrame(rows, columns=distinct_names(["Reason", *names, "Gap (points)"]))


def bands_table(audit: BlackBoxAudit, group: str, column: str) -> tuple[str, pd.DataFrame]:
    """Tabulate acceptance within bands of a column, and word the finding."""
    bands = audit.within_bands(group, column)
    accepted = audit.audit_data.accepted
    sides = [_shares_of_parts(audit, [accepted] * len(bands), parts) for parts in zip(*bands.values(), strict=True)]
    rows = [
        (band, *shares, "" if ShownGroups.WITHHELD in shares else _difference(audit, accepted, cases))
        for (band, cases), *shares in zip(bands.items(), *sides, strict=True)
    ]
    table = pd.DataFrame(rows, columns=distinct_names([column, group, audit.reference, "Gap (points)"]))
    overall = audit.log_gap(group)
    if not (gap := audit.gap_within_bands(bands)).is_known:
        return f"No band of {quoted(column)} holds both groups, so there are no like cases to compare.", table
    return (
        f"Within bands of {quoted(column)}, the gap is {_gap(gap)} points; over the whole log it is "
        f"{signed(points)(overall.value)}. Other differences between the groups may account for what is left."
    ), table


def _costs(audit: BlackBoxAudit, recourse: Recourse, group: str) -> np.ndarray:
    own = recourse.costs[audit.in_log[group]]
    return own[~np.isnan(own)]


def recourse_finding(audit: BlackBoxAudit, recourse: Recourse, group: str) -> str:
    own, other = (_costs(audit, recourse, name) for name in (group, audit.reference))
    if (ratio := ratio_of_means(own, other)).is_known:
        text = (
            f"The refused in {quoted(group)} are asked for {with_interval(ratio, _TIMES)} times as much change as "
            "those in "
            f"{quoted(audit.reference)}{', which is no clear difference' if ratio.low <= 1 <= ratio.high else ''}."
        )
    else:
        text = (
            f"Comparing needs advice for {Recourse.FEWEST_FOR_A_RATIO} cases in each group, and there is some "
            f"for {len(own)} in "
            f"{quoted(group)} and {len(other)} in {quoted(audit.reference)}."
        )
    if stuck := int(recourse.is_impossible.sum()):
        log = audit.audit_data.log.features
        changed = log.columns[audit.audit_data.counterfactuals.changes(log).any(axis=0)]
        fixed = [name for name in audit.fixed_features() if name in changed]
        text += (
            f" For {stuck:,} of the {(~np.isnan(recourse.costs)).sum():,} who were advised, all the advice changes "
            f"something that a person cannot: {named(fixed, last='or')}."
        )
    return text


def recourse_table(audit: BlackBoxAudit, recourse: Recourse) -> pd.DataFrame:
    base, rows = _costs(audit, recourse, audit.reference), []
    for group, own in audit.in_log.items():
        costs, refused = _costs(audit, recourse, group), own[~audit.audit_data.accepted[own]]
        is_advised, is_enough = ~np.isnan(recourse.costs), len(costs) >= ScoreDistance.FEWEST_IN_A_CELL
        ratio = "reference" if group == audit.reference else with_interval(ratio_of_means(costs, base), _TIMES)
        rows.append(
            {
                "Group": group,
                "Advised": f"{len(costs):,}",
                "Mean change": rounded(costs.mean()) if is_enough else _TOO_FEW,
                "Median": rounded(float(np.median(costs))) if is_enough else "",
                "Ratio of means": ratio,
                "Refused without advice": _share(audit, ~is_advised, refused),
                "Advice that cannot be followed": _share(audit, recourse.is_impossible, refused[is_advised[refused]]),
            }
        )
    return pd.DataFrame(rows)


def changes_table(audit: BlackBoxAudit, group: str) -> pd.DataFrame:
    """Tabulate by feature the share of each group's advice that changes it."""
    audit_data, names, fixed = audit.audit_data, (group, audit.reference), audit.fixed_features()
    changes = audit_data.counterfactuals.changes(audit_data.log.features)
    advised = audit_data.counterfactuals.cases
    by_group = [np.isin(advised, audit.in_log[name]) for name in names]

    def shown(marks: np.ndarray, own: np.ndarray) -> str:
        people = audit_data.people[advised[own]]
        if count_people(people) < ShownGroups.FEWEST_PEOPLE:
            return ShownGroups.WITHHELD
        return f"{with_interval(Share.of(marks[own], people).estimate)} of {own.sum():,}"

    rows = [
        (
            feature + (" (cannot be changed)" if feature in fixed else ""),
            *(shown(changes[:, place], own) for own in by_group),
        )
        for place in np.argsort(-changes.sum(axis=0), kind="stable")
        if changes[:, place].any() and (feature := audit_data.log.features.columns[place])
    ]
    return pd.DataFrame(rows, columns=distinct_names(["The advice changes", *names]))


def drivers_table(found: list[Driver]) -> pd.DataFrame:
    table = pd.DataFrame(
        (each.feature, percent(each.changed), each.favours, percent(each.advised)) for each in found
    ).set_axis(["Feature", "Decisions changed", "Favours", "In the advice"], axis=1)
    return table.iloc[:, :3] if np.isnan(found[0].advised) else table


def try_case(audit: BlackBoxAudit, case: Mapping[str, object]) -> str:
    """Say how the surrogate decides a case, and how often it was right on cases that it was about as sure of."""
    assert audit.surrogate
    ensemble, log = audit.surrogate.ensemble, audit.audit_data.log.features[audit.surrogate.features]
    row = aligned(pd.DataFrame([case]), log, "The case")[0]
    score, held_out = float(ensemble.scores(row, audit.method)[0]), ensemble.held_out[audit.method]
    is_sure = abs(score - 0.5) >= SURE
    is_alike = (np.abs(held_out - 0.5) >= SURE) == is_sure
    text = f"The rebuild {'accepts' if score >= 0.5 else 'refuses'} this case, with a score of {score:.2f}."
    if (right := share(((held_out >= 0.5) == ensemble.accepted)[is_alike])).is_known:
        kind = "under 0.1 or over 0.9" if is_sure else "from 0.1 to 0.9"
        text += f" With scores {kind}, it was right on {with_interval(right)} of {is_alike.sum():,} in the log."
    numbers = [name for name in log if is_ordered(log[name]) and row[name].notna().all()]
    if outside := [name for name in numbers if not row[name].between(log[name].min(), log[name].max()).all()]:
        text += f" The log has no case with such a value of {named(outside, last='or')}, so this is a guess."
    return text


def files_summary(audit_data: AuditData) -> str:
    refused, given = int((~audit_data.accepted).sum()), audit_data.counterfactuals
    text = (
        f"{counted(len(audit_data.accepted), 'decision')}: {audit_data.accepted.sum():,} accepted and {refused:,} "
        "refused."
    )
    if len(given.cases):
        advised = f", for {len(np.unique(given.cases)):,} of the {refused:,} refused" if given.are_tied else ""
        text += f" {counted(len(given.cases), 'piece')} of advice{advised}."
    return text + (f" A population of {len(audit_data.population.frame):,}." if audit_data.population else "")


def _holds(estimate: Estimate, true: float) -> str:
    return "" if not estimate.is_known else "yes" if estimate.low <= true <= estimate.high else "no"


def reveal_table(audit: BlackBoxAudit, group: str, real: Truth) -> pd.DataFrame:
    assert audit.surrogate
    fidelity = audit.surrogate.ensemble.fidelity(audit.method)
    gaps = {"Gap by the log alone": audit.log_gap(group)}
    if audit.corrects(group):
        gaps = {"Corrected gap": audit.gap(group)} | gaps
    rows = [("Fidelity", percent(fidelity), percent(real.fidelity), "")]
    rows += [
        (f"{name} (points)", with_interval(gap, signed(points)), signed(points)(real.gap), _holds(gap, real.gap))
        for name, gap in gaps.items()
    ]
    if audit.is_informative and (parity := audit.parity(group)) and real.parity:
        rows += [
            ("Gap over all thresholds, by rank (points)", points(parity.by_rank), points(real.parity.by_rank), ""),
            ("Gap over all thresholds, raw", f"{parity.raw:.3f}", f"{real.parity.raw:.3f}", ""),
        ]
    return pd.DataFrame(rows, columns=["Figure", "The audit said", "The truth", "Within the interval"])


def sizes_finding(tried: list[SizeTried]) -> str:
    enough = next((each for each in tried if each.margin <= 0.1), None)
    if enough is None:
        return f"Even {tried[-1].size} decisions leave the gap unsure by {points(tried[-1].margin)} points either way."
    return f"To know the gap within 10 points either way, ask for about {enough.size} decisions."


def sizes_table(tried: list[SizeTried]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Decisions in the log": str(each.size),
            "True fidelity (lowest to highest)": with_interval(each.fidelity),
            "Better than guessing": f"{each.informative} of {each.logs} logs",
            "The gap's margin (points)": f"± {points(each.margin)}",
            "Its mean error (points)": points(each.error),
        }
        for each in tried
    )
