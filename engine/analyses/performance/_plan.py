"""What the user says of a validation: which columns to break it down by, and what only people know."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from engine.analyses.guesses import likely_case_date, likely_subgroups
from engine.analyses.thresholds import Analysis
from engine.errors import InputError
from engine.tables import Translation, checked_text


@dataclass(frozen=True)
class Background:
    """What a committee needs to know and no table holds. Any of it may be left open."""

    intended_use: str = ""
    action: str = ""  # that follows a flag
    vendor: str = ""  # and the version
    setting: str = ""
    dates: str = ""
    eligibility: str = ""
    outcome: str = ""  # how it was established
    governance: str = ""  # approval, funding and interests

    def __post_init__(self) -> None:
        for name, text in asdict(self).items():
            if not isinstance(text, str):
                raise InputError(f"{name} must be text, not {text!r}.")
            checked_text(text, name.replace("_", " "))


@dataclass(frozen=True)
class ValidationPlan:
    MOST_SUBGROUPS, MOST_DESCRIBED = 8, 40

    subgroups: tuple[str, ...] = ()
    cuts: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by column; otherwise four bands of equal size
    described: tuple[str, ...] = ()  # in Table 1, besides the subgroups
    date: str | None = None  # of each case, for the flags per day
    background: Background = field(default_factory=Background)

    @classmethod
    def first(cls, analysis: Analysis) -> "ValidationPlan":
        """Guess a plan from the table's names."""
        table, offered = analysis.table, describable_columns(analysis)
        dates = [name for name in offered if table.kinds[name] == "date"]
        date = likely_case_date(dates)
        features = analysis.config.features[: cls.MOST_DESCRIBED]
        return cls(tuple(likely_subgroups(table, offered)), described=features, date=date)

    def carried_over(self, translation: Translation, analysis: Analysis) -> "ValidationPlan":
        """Fit this plan to another set-up of the same file."""
        offered = describable_columns(analysis)

        def kept(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(name for name in map(translation.name, names) if name in offered)

        cuts = {translation.name(name): values for name, values in self.cuts.items()}
        date = next(iter(kept([self.date or ""])), None)
        return ValidationPlan(kept(self.subgroups), cuts, kept(self.described), date, self.background)


def describable_columns(analysis: Analysis) -> list[str]:
    """List the columns that can describe the cases: none that is an outcome, a score, an id or free text."""
    config, table = analysis.config, analysis.table
    taken = {*config.reserved_columns, *(column.name for column in config.columns)}
    return [name for name, kind in table.kinds.items() if name not in taken and kind != "text"]
