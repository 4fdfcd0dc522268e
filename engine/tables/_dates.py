"""Dates as people write them: 2024-03-01, 1 March 2024, Mar 1, 2024, 01.03.2024, 3/1/24 2:30 PM."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# Whole names only, or a code such as DECK-10-20 would be a date. Others are those that begin like the English.
_NAME = (
    r"(?:jan(?:uary|uari?|v|vier|eiro)?|feb(?:r|ruary|ruari?|rero|braio)?|mar(?:ch|s|zo|z|ts|co)?|apr(?:ile?)?|mayo?|"
    r"jun(?:e|io?|ho)?|jul(?:y|io?|ho)?|aug(?:ust(?:i|us)?)?|sep(?:t|tember|ti?embre)?|oct(?:ober|[ou]bre)?|"
    r"nov(?:ember|i?embre|embro)?|dec(?:ember|embre)?)"
)
_ANY_ENDING = rf"(?:{'|'.join(_MONTHS)})[a-z]{{1,6}}"  # safe between a day and a whole year
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d{2})"
_TIME = (
    r"(?:[t ,]+(?P<hour>\d{1,2}):(?P<minute>\d{2})(?::(?P<second>\d{2}(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone_hours>[+-]\d{2}):?(?P<zone_minutes>\d{2})?)?)?"
)
_EITHER_ORDER = rf"(?P<day>\d{{1,2}})[-/](?P<month>\d{{1,2}})[-/]{_YEAR}"
_SPELLINGS = {
    spelling: f"^{_WEEKDAY}{spelling}{_TIME}$"
    for spelling in (
        rf"(?P<year>\d{{4}})[-/. ](?P<month>\d{{1,2}}|{_NAME})[-/. ](?P<day>\d{{1,2}})",
        rf"(?P<day>\d{{1,2}}){_ORDINAL}[-/ ]?(?P<month>{_NAME})\.?,?[-/ ]?{_YEAR}",
        rf"(?P<day>\d{{1,2}}){_ORDINAL} (?P<month>{_ANY_ENDING})\.?,? (?P<year>\d{{4}})",
        rf"(?P<month>{_NAME})\.?[-/ ](?P<day>\d{{1,2}}){_ORDINAL},?[-/ ]{_YEAR}",
        # With dots the day always comes first. A short year needs padded parts, or it may be a version.
        r"(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>\d{4})",
        r"(?P<day>\d{2})\.(?P<month>\d{2})\.(?P<year>\d{2})",
        _EITHER_ORDER,
    )
}
DATE = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", form) for form in _SPELLINGS.values()), re.IGNORECASE)
_MOMENT = "datetime64[us]"
_BIRTH = re.compile(
    r"birth|(?<![a-z])(born|d\.?o\.?b|bday)(?![a-z])|geb(urt|oorte)|naissance|nacimiento|nasc[ei]", re.I
)
_DEADLINE = re.compile(r"expir|(?<![a-z])(due|until|ends?)(?![a-z])|matur|deadline|renew", re.IGNORECASE)
_OLDEST_AGE = 105


@dataclass(frozen=True)
class Dates:
    """A column read day first (True) and month first (False). NaT where a cell is no date in that order."""

    by_order: dict[bool, np.ndarray]
    has_short_year: np.ndarray | None = None  # by cell, if any has a year of two digits

    @property
    def readable(self) -> np.ndarray:
        return ~(np.isnat(self.by_order[True]) & np.isnat(self.by_order[False]))

    @property
    def doubtful(self) -> np.ndarray:
        return np.abs(self.by_order[True] - self.by_order[False]) > np.timedelta64(0)

    @property
    def proven_orders(self) -> frozenset[bool]:
        """The orders that some cell, such as 25/12/2024, leaves no doubt about."""
        return frozenset(o for o in (True, False) if (self.readable & np.isnat(self.by_order[not o])).any())

    def read(self, day_first: bool) -> np.ndarray:
        preferred = self.by_order[day_first]
        return np.where(np.isnat(preferred), self.by_order[not day_first], preferred)


def parse_dates(cells: pa.Array) -> Dates:
    """Read cells, none of them blank. Times with an offset become UTC."""
    try:
        values = cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        return Dates({True: values, False: values})
    except pa.ArrowInvalid:
        encoded = pc.utf8_lower(cells).dictionary_encode()
    by_order = {order: np.full(len(encoded.dictionary), "NaT", _MOMENT) for order in (True, False)}
    is_short = np.zeros(len(encoded.dictionary), bool)
    for spelling, form in _SPELLINGS.items():
        matches = pc.extract_regex(encoded.dictionary, form)
        found = matches.is_valid().to_numpy(zero_copy_only=False)
        if found.any():
            parts = pa.Table.from_struct_array(matches.drop_null()).to_pandas()
            by_order[True][found] = by_order[False][found] = _moments(parts)
            is_short[found] = parts["year"].str.len() == 2
            if spelling == _EITHER_ORDER:
                by_order[False][found] = _moments(parts.rename(columns={"day": "month", "month": "day"}))
    of_cell = encoded.indices.to_numpy()
    return Dates(
        {order: values[of_cell] for order, values in by_order.items()}, is_short[of_cell] if is_short.any() else None
    )


def in_likely_century(moments: np.ndarray, name: str, today: date) -> np.ndarray:
    """Move dates with two-digit years out of 1930 to 2029, where the column's name or its other dates call for it."""
    days = pd.DatetimeIndex(moments)
    century, is_ahead = pd.DateOffset(years=100), days.normalize() > pd.Timestamp(today)
    if _DEADLINE.search(name) and not _BIRTH.search(name):
        return days.where(days.year > today.year - 50, days + century).to_numpy(_MOMENT)
    if not _BIRTH.search(name) and not ((days.year >= 1950) & (days.year < 1990)).any():
        return moments
    days = days.where(~is_ahead, days - century)
    if _BIRTH.search(name) and days.year.min() < 2000:
        # Among people born in 1928 and 1935, "25" is 1925: take the reading that keeps the years closest together.
        years = np.unique(days.year.dropna())
        firsts = [np.inf, *years[years >= today.year + 100 - _OLDEST_AGE]]
        first = min(firsts, key=lambda first: np.ptp(np.where(years >= first, years - 100, years)))
        days = days.where(days.year < first, days - century)
    return days.to_numpy(_MOMENT)


def _moments(parts: pd.DataFrame) -> np.ndarray:
    month_numbers = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    numbers = parts.drop(columns="half").assign(month=parts["month"].str[:3].replace(month_numbers))
    numbers = numbers.replace("", "0").astype(float)
    year = numbers["year"]
    # Spreadsheets' own rule for short years: 29 is 2029, and 30 is 1930.
    numbers["year"] = year + np.select([parts["year"].str.len() == 4, year < 30], [0, 2000], 1900)
    hour = np.where(parts["half"] == "", numbers["hour"], numbers["hour"] % 12 + 12 * (parts["half"] == "pm"))
    offset = 60 * numbers["zone_hours"] + np.copysign(numbers["zone_minutes"], numbers["zone_hours"])
    seconds = 60 * (60 * hour + numbers["minute"] - offset) + numbers["second"]
    is_on_clock = (hour < 24) | ((hour == 24) & (numbers["minute"] + numbers["second"] == 0))
    is_on_clock &= (numbers["minute"] < 60) & (numbers["second"] < 61)  # 60 is a leap second
    is_on_clock &= numbers["hour"] <= np.select([parts["half"] == "am", parts["half"] == "pm"], [12, 23], 24)
    exists = is_on_clock & (np.abs(offset) <= 14 * 60) & (numbers["zone_minutes"] < 60) & (numbers["month"] <= 12)
    days = pd.to_datetime(numbers[["year", "month", "day"]], errors="coerce").where(exists)
    return days.to_numpy(_MOMENT) + np.round(seconds.to_numpy() * 1e6).astype("timedelta64[us]")
