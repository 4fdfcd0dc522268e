"""A choice model, and what researchers report from it: part-worths, importance, trade-offs, segments and shares."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc, softmax

from engine.checks import check_choice, checked_seed, listed_names
from engine.choices._choices import Choices
from engine.choices._coding import OPT_OUT, EffectsCoding, NumberCoding
from engine.choices._layouts import ChoiceColumns
from engine.choices._mixed_logit import MixedLogit, fit_mixed_logit, standard_draws
from engine.choices._quality import respondent_quality
from engine.choices._segments import FEWEST_PEOPLE, find_segments
from engine.errors import InputError, InputWarning
from engine.intervals import FEWEST_IN_A_ROLE, Z, roles_p_value
from engine.tables import Table, as_groups, as_numbers, matched, with_columns
from engine.threads import one_thread
from engine.wording import named, quoted

_DRAWS = 2_000
_SHARE_DRAWS, _SHARE_PEOPLE, _MOST_OFFERED = 200, 4_000, 50
_MOST_GROUPS = 12
_NEVER_BEATEN = 20  # comparisons


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    share: float
    is_member: np.ndarray  # by respondent
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """The model of each group of respondents that is large enough to hide one among them."""

    column: str
    models: dict[str, "ChoiceModel"]
    p_value: float | None  # that tastes differ this much by chance; None without two groups


@dataclass(frozen=True, eq=False, repr=False)
class ChoiceModel:
    """A mixed logit of many people's choices. Get one from `fit_choices`. All intervals are of 95%."""

    choices: Choices
    coding: EffectsCoding
    random_state: int = 0

    @classmethod
    def of(cls, choices: Choices, random_state: int = 0) -> "ChoiceModel":
        return cls(choices, EffectsCoding.of(choices), random_state)

    @cached_property
    def fit(self) -> MixedLogit:
        with one_thread():
            return fit_mixed_logit(self.coding.panel(self.choices), self.coding.prior, self.random_state)

    @property
    def weights(self) -> np.ndarray:
        return self.fit.population.means[0]

    def among(self, is_in: np.ndarray) -> "ChoiceModel":
        """Fit the marked respondents alone, with the same levels."""
        return self if is_in.all() else replace(self, choices=self.choices.among(is_in))

    @cached_property
    def notes(self) -> list[str]:
        """What was left out, and what the choices cannot show."""
        notes = [*self.choices.notes, *self.coding.notes]
        if len(self.choices.respondents) == 1:
            notes.append("There is one respondent, so the intervals rest on an assumption of how much people differ.")
        features = self.coding.features(self.choices.options)
        gaps = np.subtract(*features[self.choices.duels.T])
        settling = [
            name
            for name, span in self.coding.spans.items()
            if max((own := gaps[:, span.start] * np.sign(self.weights[span.start]) > 1e-9).sum(), 0) >= _NEVER_BEATEN
            and (own | (abs(gaps[:, span.start]) < 1e-9)).all()
        ]
        if settling or (len(gaps) >= _NEVER_BEATEN and (gaps @ self.weights > -1e-9).all()):
            notes.append(
                f"The choices follow {named(settling) or 'the attributes'} without exception (perfect "
                "separation). That "
                "gives the direction of the weights; their size and intervals come from the prior."
            )
        return notes

    def _features(self, options: pd.DataFrame) -> np.ndarray:
        frame = with_columns(Table.of(options, "options").frame, list(self.coding.attributes))
        return self.coding.features(frame)

    def utility(self, options: pd.DataFrame, respondent: Hashable | None = None) -> pd.Series:
        """Give a value for each row of `options`: one respondent's, or else the population's mean.

        A gap of 1 between two options is odds of e to 1.
        """
        weights = self.weights
        if respondent is not None:
            ids = self.choices.respondents
            known = (
                respondent if respondent in ids else matched([str(respondent)], ids.astype(str)).get(str(respondent))
            )
            if known is None:
                raise InputError(f"No respondent {respondent!r} made a choice. They are {named(ids, most=3)}.")
            weights = self.fit.beliefs[0].means[ids.astype(str).get_loc(str(known))]
        return pd.Series(self._features(options) @ weights, options.index, name="utility")

    def _estimates(self, contrasts: np.ndarray) -> dict[str, np.ndarray]:
        values = contrasts @ self.weights
        margins = Z * np.sqrt((contrasts @ self.fit.mean_covariance * contrasts).sum(axis=1))
        return {"estimate": values, "low": values - margins, "high": values + margins}

    @property
    def part_worths(self) -> pd.DataFrame:
        """The mean value of each `level` of each `attribute`, around its attribute's mean.

        `estimate` lies between `low` and `high`, and `spread` is its standard deviation between people. These are
        log odds, whose interval holds only if people are about equally consistent. The interval of
        `scaled_part_worths` holds either way.
        """
        contrasts = self.coding.part_worths
        rows = contrasts.to_numpy()
        spreads = np.sqrt((rows @ self.fit.population.covariance * rows).sum(axis=1))
        return pd.DataFrame(self._estimates(rows) | {"spread": spreads}, contrasts.index).reset_index()

    @cached_property
    def _mean_draws(self) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        return rng.multivariate_normal(self.weights, self.fit.mean_covariance, _DRAWS, method="eigh")

    @cached_property
    def scaled_part_worths(self) -> pd.DataFrame:
        """The same in points, so that the attributes' ranges add up to 100, with `low` and `high`.

        Choices say little of the overall scale of people who seldom waver, and points do not depend on it.
        """
        worths = self.coding.part_worths @ np.vstack([self.weights, self._mean_draws]).T
        by_attribute = worths.groupby("attribute", sort=False)
        points = (100 * worths / ((by_attribute.max() - by_attribute.min()).sum() + 1e-300)).to_numpy()
        low, high = np.quantile(points[:, 1:], [0.025, 0.975], axis=1)
        estimate = points[:, 0]
        columns = {"estimate": estimate, "low": np.minimum(low, estimate), "high": np.maximum(high, estimate)}
        return pd.DataFrame(columns, worths.index).reset_index()

    def _importance_of(self, weights: np.ndarray) -> pd.DataFrame:
        """Attributes by sets of weights."""
        by_attribute = (self.coding.part_worths @ weights.T).groupby("attribute", sort=False)
        ranges = by_attribute.max() - by_attribute.min()
        return ranges / (ranges.sum() + 1e-300)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """By attribute, the largest first: its range of part-worths as a share of all ranges, with `low` and `high`."""
        table = self._importance_of(self.weights[None]).set_axis(["estimate"], axis=1)
        low, high = np.quantile(self._importance_of(self._mean_draws), [0.025, 0.975], axis=1)
        # A range is never negative, so its draws miss 0 even for an attribute that nobody minds.
        matters = [self._matters(span) for span in self.coding.spans.values()]
        ends = {"low": np.minimum(low * matters, table["estimate"]), "high": np.maximum(high, table["estimate"])}
        return table.assign(**ends).sort_values("estimate", ascending=False, kind="stable")

    def _matters(self, span: slice) -> bool:
        """Test an attribute's weights by Wald, with its bends and without."""
        places = np.arange(span.start, span.stop)
        p_values = [
            chdtrc(
                len(own),
                self.weights[own] @ np.linalg.solve(self.fit.mean_covariance[np.ix_(own, own)], self.weights[own]),
            )
            for own in (places, places[~self.fit.prior.is_bend[span]])
        ]
        return bool(min(p_values) < 0.025)

    @property
    def numbers(self) -> list[str]:
        """The attributes that a trade-off can be stated in."""
        return [name for name, each in self.coding.attributes.items() if isinstance(each, NumberCoding)]

    def trade_offs(self, per: str) -> pd.DataFrame:
        """By attribute: the units of `per` that one more unit of it is worth, as `estimate`, `low` and `high`.

        This is the ratio of the two mean slopes, with Fieller's interval. Where more of `per` is worse, as with a price
        or a risk, the willingness to pay is minus the estimate. A category has a row for each `change` from its first
        level.

        Raises
        ------
        InputError
            If the effect of `per` is not clear, since the ratio then has no bounds.
        """
        if not self.numbers:
            raise InputError("A trade-off is stated in a numeric attribute, and there is none.")
        check_choice("per", per, self.numbers)
        if not self.direction(per):
            raise InputError(
                f"The effect of {quoted(per)} is not clear: its interval holds 0, so nothing can be valued in it. "
                "People may want opposite things of it, or be too few. Choose another attribute."
            )
        rows = {
            (name if len(each.changes) == 1 else f"{name}: {change}", change): self.coding.contrast(name, contrast)
            for name, each in self.coding.attributes.items()
            if name != per
            for change, contrast in each.changes.items()
        }
        tops, bottom = np.array(list(rows.values())).reshape(-1, len(self.weights)), self._slope(per)
        top, under, covariance = tops @ self.weights, bottom @ self.weights, Z**2 * self.fit.mean_covariance
        a, b = under**2 - bottom @ covariance @ bottom, top * under - tops @ covariance @ bottom
        root = np.sqrt(np.maximum(b**2 - a * (top**2 - (tops @ covariance * tops).sum(axis=1)), 0))
        columns = {"estimate": top / under, "low": (b - root) / a, "high": (b + root) / a}
        index = pd.Index([name for name, _ in rows], name="attribute")
        return pd.DataFrame(columns | {"change": [change for _, change in rows]}, index)

    def _slope(self, name: str) -> np.ndarray:
        return self.coding.contrast(name, next(iter(self.coding.attributes[name].changes.values())))

    def direction(self, name: str) -> int:
        """Give 1 if more of a number is clearly better on average, -1 if it is clearly worse, and otherwise 0."""
        slope = self._estimates(self._slope(name)[None])
        return int(slope["low"][0] > 0) - int(slope["high"][0] < 0)

    def shares(self, options: pd.DataFrame) -> pd.DataFrame:
        """Predict the share of people who would choose each of these options, as `estimate`, `low` and `high`.

        If "none of these" was offered, it gets the last row.
        """
        features, index = self._features(options), options.index
        if self.coding.opt_out is not None and not options.isna().all(axis=1).any():
            features = np.vstack([features, self.coding.features(options.iloc[:0].reindex([0]))])
            index = index.append(pd.Index([OPT_OUT]))
        if not 2 <= len(features) <= _MOST_OFFERED:
            raise InputError(f"Shares need from 2 to {_MOST_OFFERED} options, and there are {len(features):,}.")
        shown = self.choices.options[self.numbers]
        given = (
            with_columns(Table.of(options).frame, self.numbers).apply(as_numbers, purpose="an attribute")
            if self.numbers
            else shown
        )
        if beyond := list(shown.columns[(given.min() < shown.min()) | (given.max() > shown.max())]):
            warnings.warn(
                f"Nobody was shown such values of {named(beyond)}, so the shares are a guess.", InputWarning, 2
            )
        belief, size = self.fit.beliefs[0], len(self.weights)
        people = belief.draws(standard_draws(len(belief.means), size, _SHARE_PEOPLE // len(belief.means), 0))
        utilities = features @ people.transpose(1, 0, 2).reshape(size, -1)
        utilities = utilities[:, np.random.default_rng(0).permutation(utilities.shape[1])[: 2 * _SHARE_PEOPLE]]
        shifts = (self._mean_draws[:_SHARE_DRAWS] - self.weights) @ features.T
        drawn = [softmax(utilities + shift[:, None], axis=0).mean(axis=1) for shift in (*shifts, *-shifts)]
        low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
        return pd.DataFrame({"estimate": softmax(utilities, axis=0).mean(axis=1), "low": low, "high": high}, index)

    @cached_property
    def quality(self) -> pd.DataFrame:
        """By respondent: whether they are `flagged`, and a column for each reason and for the counts behind it."""
        with one_thread():
            return respondent_quality(self.choices, self.fit)

    @cached_property
    def without_flagged(self) -> "ChoiceModel":
        """The model of the respondents who are not flagged, or this one if that is everybody or nobody."""
        is_flagged = self.quality["flagged"].to_numpy()
        if is_flagged.all() or not is_flagged.any():
            return self
        model = self.among(~is_flagged)
        vars(model)["quality"] = self.quality[~is_flagged]  # flagging again would peel off a new layer each time
        return model

    @cached_property
    def segment_list(self) -> list[Segment]:
        """The segments, the largest first. Flagged respondents are in none, or they would make one of their own."""
        is_careful = self.choices.respondents.isin((careful := self.without_flagged).choices.respondents)
        with one_thread():
            mixture = find_segments(careful.fit) if is_careful.sum() >= 2 * FEWEST_PEOPLE else None
            if mixture is None:
                return [Segment("All", 1.0, np.ones(len(is_careful), bool), self.weights)]
            numbers = np.full(len(is_careful), -1)
            numbers[is_careful] = mixture.memberships.argmax(axis=0)
        parts = enumerate(zip(mixture.population.shares, mixture.population.means, strict=True))
        return [Segment(f"Segment {n + 1}", float(share), numbers == n, weights) for n, (share, weights) in parts]

    @property
    def segments(self) -> pd.DataFrame:
        """A row for each of 1 to 5 segments: its `share`, its `respondents`, and the importance of each attribute.

        There is one row unless distinct segments beat a smooth spread of tastes.
        """
        segments = self.segment_list
        sizes = pd.DataFrame(
            [(each.share, each.is_member.sum()) for each in segments], columns=["share", "respondents"]
        )
        importance = self._importance_of(np.array([each.weights for each in segments])).T.add_prefix("importance of ")
        return pd.concat([sizes, importance], axis=1).set_axis(
            pd.Index([each.name for each in segments], name="segment")
        )

    @property
    def segment_part_worths(self) -> pd.DataFrame:
        """By attribute and level, a column of part-worths for each segment."""
        return pd.DataFrame({each.name: self.coding.part_worths @ each.weights for each in self.segment_list})

    @property
    def membership(self) -> pd.Series:
        """Each respondent's likeliest segment; missing for the flagged."""
        names = pd.Series(index=self.choices.respondents, dtype="str", name="segment")
        for segment in self.segment_list:
            names[segment.is_member] = segment.name
        return names

    def by(self, column: str) -> GroupComparison:
        """Fit each group of a background column alone, and test whether the groups' tastes differ."""
        check_choice("column", column, list(self.choices.background))
        groups = as_groups(self.choices.background[column])
        members = {str(name): groups == name for name in groups.categories}
        members = {name: own for name, own in members.items() if own.sum() >= FEWEST_IN_A_ROLE}
        if len(members) > _MOST_GROUPS:
            raise InputError(
                f"{quoted(column)} has {len(members)} groups, and the limit is {_MOST_GROUPS}. Merge some."
            )
        with one_thread():
            p_value = roles_p_value([self.fit.beliefs[0].means[own] for own in members.values()])
        return GroupComparison(column, {name: self.among(own) for name, own in members.items()}, p_value)

    @property
    def fit_statistics(self) -> dict[str, float]:
        """The `log_likelihood`, that of choosing by `chance`, and McFadden's `rho_squared`."""
        own, chance = float(self.fit.log_likelihoods.sum()), float(self.fit.panel.chance.sum())
        return {"log_likelihood": own, "chance": chance, "rho_squared": 1 - own / chance}

    def __repr__(self) -> str:
        people, attributes = len(self.choices.respondents), len(self.coding.attributes)
        return f"ChoiceModel({people:,} respondents, {len(self.choices):,} choices, {attributes} attributes)"


def fit_choices(
    choices: pd.DataFrame,
    *,
    respondent: str,
    task: str,
    chosen: str,
    attributes: Sequence[str],
    background: Sequence[str] = (),
    seconds: str | None = None,
    directions: Mapping[str, str | Sequence[str]] | None = None,
    random_state: int | None = 0,
) -> ChoiceModel:
    """Fit a mixed logit to the choices of one or many respondents.

    Parameters
    ----------
    choices : a row for each alternative that was shown, in the order shown. One with no attribute is "none of these".
    respondent, task : the columns that say whose choice, and which of theirs, a row belongs to.
    chosen : the column that is 1 or True for the alternative that was picked. A task with none is left out.
    attributes : the columns that describe an alternative. A number gets a slope with bends; any other, its levels.
    background : columns that describe a respondent, for `ChoiceModel.by`.
    seconds : the column of the time that each task took, for the flag on speed.
    directions : by attribute, "higher" or "lower" for the better way, or its levels from the best down, for the flag
        on dominated choices.
    """
    columns = ChoiceColumns(
        respondent,
        task,
        chosen,
        listed_names(attributes),
        background=listed_names(background),
        seconds=seconds,
        directions=list((directions or {}).items()),
    )
    model = ChoiceModel.of(columns.read(Table.of(choices, "choices"), ids=choices), checked_seed(random_state))
    for note in model.notes:
        warnings.warn(note, InputWarning, stacklevel=2)
    return model
