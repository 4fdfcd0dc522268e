"""A choice model's results and methods, in sentences and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from engine.choices import REASONS, ChoiceModel, GroupComparison
from engine.intervals import Estimate
from engine.rounding import percent, rounded, with_interval
from engine.tables import shown
from engine.text.key_figures import KeyFigure
from engine.text.validation import decimals
from engine.wording import capitalised, counted, distinct_names, listed, named, quoted, shortened

PART_WORTHS_NOTE = (
    "A part-worth is a level's mean value. An attribute's range of points is its importance, so that depends on the "
    "levels. For a number with many values, those are its 5th to 95th percentile. Bars are 95% intervals."
)
TRADE_OFFS_NOTE = (
    "Each is a ratio of two mean slopes over the levels shown, with Fieller's 95% interval. A negative amount is what "
    "people would need in return."
)
SEGMENTS_NOTE = (
    "Segments are claimed only where they beat a smooth spread of tastes. Their figures have no intervals, and flagged "
    "respondents are in none."
)
SHARES_NOTE = (
    "These are shares of stated choices among these options alone, with 95% intervals. Real uptake can differ."
)
SEGMENT_TREE_NOTE = (
    "Counts are the segment's choices for and against a rule. The last boxes give their options' utility."
)

_PRICE = r"price|cost|fee|fare|pay|premium|[$€£]"
_RISK = r"risk|harm|side.?effect"
_FEWEST_NAMED = 3


def _estimate(row: pd.Series) -> Estimate:
    return Estimate(row["estimate"], row["low"], row["high"])


def _name(attribute: object) -> str:
    return quoted(shortened(str(attribute), 40))


def finding(model: ChoiceModel) -> str:
    importance = model.importance
    (first, top), *others = importance.iterrows()
    if not (importance["low"] > 0).any():
        return "No attribute clearly affects the choices."
    if not others or not others[0][1]["low"] > 0:
        return f"{_name(first)} matters most, with {percent(top['estimate'])} of the importance."
    second, next_best = others[0]
    if top["low"] <= next_best["estimate"] or next_best["high"] >= top["estimate"]:
        return (
            f"{_name(first)} ({percent(top['estimate'])}) and {_name(second)} ({percent(next_best['estimate'])}) have "
            "the most importance, in no clear order."
        )
    return (
        f"{_name(first)} matters most, with {percent(top['estimate'])} of the importance. {_name(second)} follows, "
        f"with {percent(next_best['estimate'])}."
    )


def sample_text(model: ChoiceModel) -> str:
    choices = model.choices
    answers, sizes = model.quality["answers"], sorted(set(choices.sizes.tolist()))
    each = f"{answers.min()}" if answers.min() == answers.max() else f"{answers.min()} to {answers.max()}"
    among = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
    return (
        f"{counted(len(choices.respondents), 'respondent')} made {counted(len(choices), 'choice')}, {each} each, among "
        f"{among} alternatives."
    )


def likely_per(model: ChoiceModel, wanted: str | None = None) -> str | None:
    """Choose the attribute to state trade-offs in: the one wanted, or else a price, a risk, or the most important."""
    if wanted in model.numbers:
        return wanted
    clear = [name for name in model.importance.index if name in model.numbers and model.direction(name)]
    labels = pd.Series({name: f"{name} {model.choices.units.get(name, '')}" for name in clear}, dtype="str")
    fitting = [name for kind in (_PRICE, _RISK) for name in labels.index[labels.str.contains(kind, case=False)]]
    return next(iter(fitting + clear + model.numbers), None)


def trade_off_title(model: ChoiceModel, per: str) -> str:
    """Give the field's name for what people would give."""
    label = pd.Series([f"{per} {model.choices.units.get(per, '')}"])
    if model.direction(per) > 0:
        return f"{per} given up"
    if label.str.contains(_PRICE, case=False).any():
        return "Willingness to pay"
    return "Maximum acceptable risk" if label.str.contains(_RISK, case=False).any() else f"More {per} accepted"


def accepted(model: ChoiceModel, per: str) -> dict[str, Estimate]:
    """By change, the most important attribute's first: how much worse `per` may be in return for it.

    A number changes the way that people prefer, and a level from its attribute's first.
    """
    table, found = model.trade_offs(per), {}
    for attribute in model.importance.index.drop(per):
        for change in model.coding.attributes[attribute].changes:
            row = table.loc[attribute if attribute in table.index else f"{attribute}: {change}"]
            amount = _estimate(row).times(model.direction(per))
            if attribute in model.numbers and amount.value < 0:
                amount, change = amount.times(-1), change.removesuffix("more") + "less"
            found[f"{attribute}: {change}"] = amount
    return found


def _amounts(model: ChoiceModel, per: str, amount: Estimate) -> str:
    unit = model.choices.units.get(per, "").replace("%", "points")
    return with_interval(
        amount, lambda number: shown(float(f"{number:.3g}"), unit if number == amount.value else "").replace("-", "−")
    )


def trade_offs_finding(model: ChoiceModel, per: str) -> str:
    if not (amounts := accepted(model, per)):
        return f"There is no other attribute to value in {_name(per)}."
    change, amount = max(amounts.items(), key=lambda item: item[1].low > 0)
    way = "accept" if model.direction(per) < 0 else "give up"
    more = " more" if model.direction(per) < 0 else ""
    if amount.low <= 0:
        return f"No change is clearly worth any {_name(per)}."
    return f"For {quoted(change)}, people would {way} {_amounts(model, per, amount)}{more} in {_name(per)}."


def trade_offs_table(model: ChoiceModel, per: str) -> pd.DataFrame:
    rows = [(change, _amounts(model, per, amount)) for change, amount in accepted(model, per).items()]
    return pd.DataFrame(rows, columns=["For", trade_off_title(model, per)])


def key_figures(everyone: ChoiceModel, model: ChoiceModel, per: str | None) -> list[KeyFigure]:
    choices, flagged = model.choices, int(everyone.quality["flagged"].sum())
    name, top = next(model.importance.iterrows())
    figures = [
        KeyFigure("Respondents", f"{len(choices.respondents):,}", counted(len(choices), "choice"), "In these results"),
        KeyFigure.of("Top importance", _estimate(top), percent, shortened(name, 40), ""),
    ]
    if per and model.direction(per) and (amounts := accepted(model, per)):
        change, amount = next(iter(amounts.items()))
        value, _, ends = _amounts(model, per, amount).partition(" (")
        figures.append(
            KeyFigure(shortened(trade_off_title(model, per), 30), value, ends[:-1], f"For {shortened(change, 40)}")
        )
    share = percent(flagged / len(everyone.choices.respondents))
    return [
        *figures,
        KeyFigure(
            "Flagged", f"{flagged:,}", share, "Left out" if model is not everyone else "Signs of careless answers"
        ),
    ]


def part_worths_table(model: ChoiceModel) -> pd.DataFrame:
    table = model.scaled_part_worths.assign(log_odds=model.part_worths["estimate"], spread=model.part_worths["spread"])
    rows = [
        (name, row["level"], with_interval(_estimate(row), decimals(1)), *map(decimals(2), row[["log_odds", "spread"]]))
        for name, row in table.set_index("attribute").loc[model.importance.index].iterrows()
    ]
    return pd.DataFrame(
        rows, columns=["Attribute", "Level", "Points (95% interval)", "Log odds", "Their SD between people"]
    )


def importance_table(models: Mapping[str, ChoiceModel]) -> pd.DataFrame:
    """Tabulate the importance in each of several models, side by side."""
    order = next(iter(models.values())).importance.index
    columns = [[with_interval(_estimate(model.importance.loc[name])) for name in order] for model in models.values()]
    titles = [f"{title} ({len(model.choices.respondents):,})" for title, model in models.items()]
    return pd.DataFrame(zip(order, *columns, strict=True), columns=distinct_names(["Importance of", *titles]))


def segments_finding(model: ChoiceModel) -> str:
    segments = model.segments
    if len(segments) == 1:
        return "No distinct segments. Tastes may still vary smoothly, and mild segments go unseen."
    leading = segments.iloc[:, 2:].idxmax(axis=1).str.removeprefix("importance of ")
    worths = model.segment_part_worths

    def wish(segment: str, attribute: str) -> str:
        own = worths.loc[attribute, segment]
        if attribute in model.numbers and own.argmax() in (0, len(own) - 1):
            return f"{'more' if own.argmax() else 'less'} {_name(attribute)}"
        return f"{_name(attribute)} at {shortened(own.idxmax(), 30)}"

    parts = (f"{percent(segments.at[name, 'share'])} mostly want {wish(name, own)}" for name, own in leading.items())
    return f"{len(segments)} segments: {listed(parts, most=5)}."


def segments_table(model: ChoiceModel) -> pd.DataFrame:
    table = model.segments
    rows = {"Share": table["share"].map(percent), "Respondents": table["respondents"].map("{:,}".format)}
    rows |= {f"Importance of {name}": table[f"importance of {name}"].map(percent) for name in model.importance.index}
    return pd.DataFrame(rows).T.rename_axis(index="", columns=None).reset_index()


def groups_finding(groups: GroupComparison) -> str:
    if groups.p_value is None:
        return f"Tastes are compared by {_name(groups.column)} once two of its groups have {_FEWEST_NAMED} people each."
    verdict = "differ" if groups.p_value <= 0.05 else "do not clearly differ"
    return f"Tastes {verdict} by {_name(groups.column)} (p = {rounded(groups.p_value, 1)})."


def group_part_worths(groups: GroupComparison) -> pd.DataFrame:
    return pd.DataFrame(
        {name: model.part_worths.set_index(["attribute", "level"])["estimate"] for name, model in groups.models.items()}
    )


def offered(model: ChoiceModel, typed: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Make options of what the user typed. At first they are two that trade the attributes against each other."""
    worths, rows = model.part_worths.set_index(["attribute", "level"])["estimate"], []
    for number in range(max(len(typed), 2)):
        row = {}
        for place, name in enumerate(model.importance.index):
            levels = model.coding.attributes[name].levels
            usual = levels[worths[name].idxmax() if (place + number) % 2 == 0 else worths[name].idxmin()]
            given = typed[number].get(name, usual) if number < len(typed) else usual
            row[name] = float(given) if name in model.numbers else given if given in levels.index else usual
        rows.append(row)
    return pd.DataFrame(rows, [f"Option {chr(ord('A') + number)}" for number in range(len(rows))])


def shares_table(model: ChoiceModel, options: pd.DataFrame) -> pd.DataFrame:
    def levels(name: str) -> str:
        own = options.loc[name].items() if name in options.index else ()
        return "; ".join(
            f"{attribute}: {shown(value, model.choices.units.get(attribute, ''))}" for attribute, value in own
        )

    rows = [(name, levels(name), with_interval(_estimate(row))) for name, row in model.shares(options).iterrows()]
    return pd.DataFrame(rows, columns=["Option", "Levels", "Share (95% interval)"])


def quality_finding(model: ChoiceModel) -> str:
    flagged, careful = model.quality["flagged"], model.without_flagged
    if not flagged.any():
        return "No respondent is flagged. With under 8 answers each, few could be."
    text = (
        f"{flagged.sum():,} of {counted(len(flagged), 'respondent')} {'is' if flagged.sum() == 1 else 'are'} flagged."
    )
    if careful is model:
        return text
    moves = (careful.importance["estimate"] - model.importance["estimate"]).abs()
    return (
        f"{text} Without them, no importance moves by more than {counted(max(round(100 * moves.max()), 1), 'point')}."
    )


def quality_table(model: ChoiceModel) -> pd.DataFrame:
    quality = model.quality
    checks = {
        "same_side": "So often that neither chance (p ≤ 0.01) nor their tastes explain it",
        "at_random": "Coin flips fit their answers better than any tastes do",
        "dominated": f"In at least 3, and half, of their tasks with one. In all, {quality['dominated_chosen'].sum():,} "
        f"of {quality['dominance_tests'].sum():,} such tasks were failed",
        "inconsistent": f"At least 3, and half, of theirs. In all, {quality['repeats_changed'].sum():,} of "
        f"{quality['repeats'].sum():,} repeats were changed",
        "too_fast": "Their median time is under 30% of the median respondent's",
    }
    lacks = {
        "dominated": ""
        if quality["dominance_tests"].any()
        else "no task has one"
        if model.choices.directions
        else "nobody said which way is better",
        "inconsistent": "" if quality["repeats"].any() else "no task was repeated",
        "too_fast": "" if quality["median_seconds"].notna().any() else "no times were recorded",
    }
    rows = [
        (capitalised(title), "–", f"Not checked: {lacks[reason]}")
        if lacks.get(reason)
        else (capitalised(title), f"{quality[reason].sum():,}", checks[reason])
        for reason, title in REASONS.items()
    ]
    return pd.DataFrame(rows, columns=["Check", "Flagged", "Rule"])


def flagged_table(model: ChoiceModel) -> pd.DataFrame:
    quality = model.quality[model.quality["flagged"]]
    rows = [
        (str(name), row["answers"], listed(title for reason, title in REASONS.items() if row[reason]))
        for name, row in quality.iterrows()
    ]
    return pd.DataFrame(rows, columns=["Respondent", "Answers", "Why"])


def with_and_without(model: ChoiceModel, per: str | None) -> pd.DataFrame:
    """Set the main results of everyone beside those without the flagged."""
    models = {"Everyone": model, "Without the flagged": model.without_flagged}
    table = importance_table(models)
    rows = [[f"Importance of {name}", *cells] for name, *cells in table.itertuples(index=False)]
    if per and all(each.direction(per) for each in models.values()):
        amounts = [accepted(each, per) for each in models.values()]
        rows += [
            [f"{trade_off_title(model, per)} for {change}", *(_amounts(model, per, own[change]) for own in amounts)]
            for change in amounts[0]
            if change in amounts[1]
        ]
    return pd.DataFrame(rows, columns=["Result", *table.columns[1:]])


def methods(model: ChoiceModel) -> str:
    statistics, numbers = model.fit_statistics, model.numbers
    categories = [name for name in model.coding.attributes if name not in numbers]
    sentences = [
        "The choices were analysed with a panel mixed logit, whose weights were normal and correlated between "
        "respondents. It was fitted by variational EM and importance sampling, with weak priors.",
        f"For {named(numbers, most=30)}, the utility was a line with bends, which were held near 0 unless the choices "
        "showed them." * bool(numbers),
        f"For {named(categories, most=30)}, each level had its own value, and those added up to 0." * bool(categories),
        "The opt-out had a constant." * (model.coding.opt_out is not None),
        f"The log likelihood was {decimals(1)(statistics['log_likelihood'])}, against "
        f"{decimals(1)(statistics['chance'])} for chance (McFadden's ρ² = {decimals(2)(statistics['rho_squared'])}).",
        "Intervals are of 95%, and come from the Fisher information; those of part-worths, importance and "
        "shares, from draws.",
        "Mixtures of 2 to 5 normal segments were compared by BIC, and one was accepted only if it beat both the single "
        "population and itself with the gaps between its segments filled in.",
    ]
    return " ".join(filter(None, sentences))


def exports(everyone: ChoiceModel, model: ChoiceModel, per: str | None) -> dict[str, pd.DataFrame]:
    """Give the exact results, for a workbook."""
    log_odds = model.part_worths[["estimate", "spread"]].add_prefix("log_odds_")
    sheets = {"Part-worths": model.scaled_part_worths.join(log_odds), "Importance": model.importance.reset_index()}
    if per and model.direction(per):
        sheets["Trade-offs"] = pd.DataFrame(
            [(change, *amount.numbers) for change, amount in accepted(model, per).items()],
            columns=["For", f"{trade_off_title(model, per)}, in {per}", "low", "high"],
        )
    return sheets | {
        "Segments": model.segments.reset_index(),
        "Segments' part-worths": model.segment_part_worths.reset_index(),
        "Respondents": everyone.quality.assign(segment=model.membership).reset_index(),
    }
