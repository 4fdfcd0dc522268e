"""Why the ranking is as it is, and where it is at odds with what the person said."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr

from engine._wording import counted, named, quoted
from engine.preferences._fit import Fit
from engine.preferences._interview import Interview
from engine.preferences._new_options import conformed
from engine.preferences._range_space import RangeSpace
from engine.preferences._ranking import tier_ranks
from engine.preferences._scales import as_levels, as_magnitudes
from engine.preferences._table_space import TableSpace
from engine.tables._display import shown
from engine.tables._quantities import is_ordered

RULES = "The tree's rules"
OWN = "Answers about these options themselves"
_CURVE_POINTS = 11


def difference(fit: Fit, first: int, second: int) -> pd.DataFrame:
    """The gap in value between two rows, in parts that add up to it, with what each option has."""
    space = fit.space
    parts = fit.parts(space.points[[first, second]])
    rows = [
        (name, *(shown(space.options[name].iloc[row], space.units.get(name, "")) for row in (first, second)), a - b)
        for name, (a, b) in zip((scale.name for scale in space.splits.scales), parts.scorecard, strict=True)
    ]
    rows += [(RULES, "", "", parts.rule[0] - parts.rule[1]), (OWN, "", "", parts.own[0] - parts.own[1])]
    return pd.DataFrame(rows, columns=["part", "first", "second", "points"])


def chance_of_order(fit: Fit, first: int, second: int) -> float:
    """The model's belief that the first row is really worth more than the second."""
    points = fit.space.points[[first, second]]
    sides = np.array([1, -1])
    spread = np.sqrt(max(sides @ fit.joint_covariance(points) @ sides, 1e-12))
    return float(ndtr((fit.means[first] - fit.means[second]) / spread))


def scorecard(fit: Fit) -> pd.DataFrame:
    """The points that each level of each attribute adds, attributes with the widest span first."""
    space = fit.space
    if isinstance(space, RangeSpace):
        values = space.values_at(np.linspace(0, 1, _CURVE_POINTS)[:, None].repeat(len(space.ranges), axis=1))
        curves = fit.parts(space.at(values)).scorecard
        rows = [
            (name, shown(value, space.units.get(name, "")), points - curve.mean())
            for name, column, curve in zip(space.ranges, values.T, curves, strict=True)
            for value, points in dict(zip(column, curve, strict=True)).items()
        ]
    else:
        parts = fit.parts(space.points).scorecard
        rows = [
            (scale.name, scale.bin_names[level], part[bins == level].mean())
            for scale, bins, part in zip(space.splits.scales, space.points.bins, parts, strict=True)
            for level in np.unique(bins)
            if scale.passes.size
        ]
    table = pd.DataFrame(rows, columns=["attribute", "level", "points"])
    span = table.groupby("attribute")["points"].transform(lambda points: points.max() - points.min())
    return table.iloc[np.argsort(-span.to_numpy(float), kind="stable")].reset_index(drop=True)


def disagreements(interview: Interview) -> pd.Series:
    """By answer's position, worst first: how far the model, which has seen the answer, still leans the other way."""
    first, second = interview.fit.means[interview.pairs].T
    lean = ndtr((first - second) / np.sqrt(2))
    # An "about equal" is at odds only with a clear gap.
    excess = pd.Series(np.abs(interview.wins - lean) - np.where(interview.wins == 0.5, 0.35, 0.5))
    return excess[excess > 1e-9].sort_values(ascending=False, kind="stable")


def cautions(interview: Interview) -> list[str]:
    """Declared directions that the answers contradict, and a leader that is beaten on all of them."""
    space, result = interview.space, []
    if not space.directions or not len(interview.duels):
        return []
    merits = {name: direction.merit(space.options[name]) for name, direction in space.directions.items()}
    for name, merit in merits.items():
        winner, loser = merit[interview.duels].T
        agree, against = int((winner > loser).sum()), int((winner < loser).sum())
        if against > agree and bdtr(agree, agree + against, 0.5) <= 0.1:
            result.append(
                f"You said that for {quoted(name)}, {space.directions[name]}, but "
                f"{counted(against, 'answer')} went the other way and {agree} agreed."
            )
    ids, by_merit = space.options.index, np.array(list(merits.values()))
    for leader in np.flatnonzero(tier_ranks(interview.fit.means) == 1)[:3]:
        own = by_merit[:, [leader]]
        no_worse = (by_merit >= own) | (np.isnan(by_merit) & np.isnan(own))
        better = np.flatnonzero(no_worse.all(axis=0) & (by_merit > own).any(axis=0))
        if len(better):
            rival = better[interview.fit.means[better].argmax()]
            result.append(
                f"{quoted(ids[leader])} comes first, yet {quoted(ids[rival])} is at least as good on every "
                "attribute whose direction you gave, and better on one. Compare the two before you decide."
            )
            break
    return result


def unfamiliar(options: pd.DataFrame, space: TableSpace | RangeSpace) -> list[str]:
    """Values of new options that the answers can say nothing about."""
    if isinstance(space, RangeSpace):
        return []
    result = []
    for name, column in conformed(
        options, space.table[[name for name in space.needed_columns if name in space.attributes]]
    ).items():
        known = space.table[name]
        if not is_ordered(known):
            if levels := sorted(set(as_levels(column)) - set(as_levels(known))):
                result.append(
                    f"No original option has {named(levels)} for {quoted(name)}, so it is scored as an average one."
                )
        elif known.notna().any():
            new, old = as_magnitudes(column), as_magnitudes(known.dropna())
            if outside := int(((new < old.min()) | (new > old.max())).sum()):
                result.append(
                    f"{quoted(name)} lies outside the original range for {counted(outside, 'option')}, and is "
                    "scored as the nearest end of that range."
                )
    return result
