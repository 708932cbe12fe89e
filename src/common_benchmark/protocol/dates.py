"""Dates as people write them. A column has one format, and it is never guessed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ..core.problems import Fault
from ..core.words import shown

MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905
MONTH_NUMBERS = {name[:n]: i + 1 for i, name in enumerate(MONTHS) for n in (3, 4, 9)}
CLOCK = re.compile(
    r"(?P<day>.*?[0-9]{2})(?:,? +|T|:)(?P<h>[0-9]{1,2}):(?P<m>[0-9]{2})(?::(?P<s>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?",
    re.IGNORECASE,
)
YEAR_FIRST = r"(?P<y>[0-9]{4})[-/.](?P<m>[0-9]{1,2})[-/.](?P<d>[0-9]{1,2})"
SHAPES = {
    "year first": YEAR_FIRST,
    "day first": r"(?P<d>[0-9]{1,2})[-/.] ?(?P<m>[0-9]{1,2})[-/.] ?(?P<y>[0-9]{4}|[0-9]{2})",
    "month first": r"(?P<m>[0-9]{1,2})[-/.] ?(?P<d>[0-9]{1,2})[-/.] ?(?P<y>[0-9]{4}|[0-9]{2})",
    "day and month name": r"(?P<d>[0-9]{1,2})[-/. ]*(?P<m>[a-z]{3,9})[-/., ]*(?P<y>[0-9]{4}|[0-9]{2})",
    "month name and day": r"(?P<m>[a-z]{3,9})[-. ]+(?P<d>[0-9]{1,2})[-, ]+(?P<y>[0-9]{4}|[0-9]{2})",
    "eight digits": r"(?P<y>(?:19|20)[0-9]{2}|9999(?=1231))(?P<m>[0-9]{2})(?P<d>[0-9]{2})",
}
PATTERNS = {name: re.compile(shape, re.IGNORECASE) for name, shape in SHAPES.items()}
CODES = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MON": "%b",
    "MM": "%m",
    "M": "%m",
    "DD": "%d",
    "D": "%d",
}
EPOCH = datetime(1970, 1, 1)


class DateFault(Fault):
    """`template` has a {} for each of the `texts` that it quotes. The fault lies in the last of them."""

    def __init__(self, template: str, texts: Sequence[str], fix: str) -> None:
        self.template, self.texts, self.text = template, texts, texts[-1]
        super().__init__(self.worded(shown), fix)

    def worded(self, show: Callable[[str], str]) -> str:
        return self.template.format(*map(show, self.texts))


class TwoDigitYear(DateFault):
    """Only a format can say which century is meant."""


class _Written(NamedTuple):
    text: str
    day: str  # the text without its time of day
    clock: timedelta = timedelta()  # from that day's midnight, in UTC
    zoned: bool = False


@dataclass(frozen=True)
class Dates:
    micros: list[float]  # since 1970, in UTC; NaN where the text does not fit
    shape: str
    zoned: bool


def read_dates(texts: Sequence[str], date_format: str | None, known_shape: str = "") -> Dates:
    """Read a column's distinct values. If any fits `known_shape`, all must."""
    values = [_split_clock(text) for text in texts]
    days = {value.day for value in values}
    if date_format:
        moments = [_read_with(value, date_format) for value in values]
        # A file's format does not stop another of its columns from being plain ISO.
        if any(moment for moment, _ in moments) or not any(_read_day(day, "year first") for day in days):
            return _finish(texts, moments, date_format)
    shape, read = _choose_shape(values, days, known_shape)
    moments = [(_later(read[value.day], value.clock), value.zoned) for value in values]
    return _finish(texts, moments, shape if any(read.values()) else "")


def _choose_shape(
    values: list[_Written], days: set[str], known: str
) -> tuple[str, dict[str, datetime | None]]:
    """The shape that fits most days, and the days as it reads them. Raises DateFault rather than guess."""
    fits = {shape: {day: _read_day(day, shape) for day in days} for shape in SHAPES}
    counts = Counter({shape: sum(map(bool, read.values())) for shape, read in fits.items()})
    if counts[known]:
        counts[known] = len(days) + 1
    (shape, most), (rival, next_most) = counts.most_common(2)
    fitting = [value for value in values if fits[shape][value.day]]
    for value in fitting:
        _check_year(value, shape)
    if most == next_most:
        for value in fitting:
            if fits[rival][value.day] not in (None, fits[shape][value.day]):
                raise _either_order(value)
    return shape, fits[shape]


def _check_year(value: _Written, shape: str) -> None:
    match = PATTERNS[shape].fullmatch(value.day)
    if match and len(match["y"]) == 2:
        example = "%d/%m/%y" if match["m"].isdigit() else "%d-%b-%y"
        fix = f'write four-digit years, or give date_format, as in "{example}" (69 to 99 are 1969 to 1999)'
        raise TwoDigitYear("{} has a two-digit year", [value.text], fix)


def _either_order(value: _Written) -> DateFault:
    day_first, month_first = (
        re.sub(r"[0-9]+(\D+)[0-9]+(\D+)[0-9]+", order, value.day) for order in (r"%d\1%m\2%Y", r"%m\1%d\2%Y")
    )
    fix = f'add date_format: "{day_first}" or "{month_first}" beside the path'
    return DateFault("{} could be day first or month first", [value.text], fix)


def _later(day: datetime | None, clock: timedelta) -> datetime | None:
    try:
        return day + clock if day else None
    except OverflowError:
        return None


def _finish(texts: Sequence[str], moments: list[tuple[datetime | None, bool]], shape: str) -> Dates:
    examples = {zoned: text for text, (moment, zoned) in zip(texts, moments, strict=True) if moment}
    if len(examples) == 2:
        template = "{} has a time zone and {} has none"
        raise DateFault(template, [examples[True], examples[False]], "give every value a zone, or none")
    micros = [
        (moment - EPOCH) / timedelta(microseconds=1) if moment else float("nan") for moment, _ in moments
    ]
    return Dates(micros, shape, True in examples)


def _split_clock(text: str) -> _Written:
    match = CLOCK.fullmatch(text[:80])
    if not match or int(match["h"]) > (12 if match["half"] else 23) or int(match["m"]) > 59:
        return _Written(text, text[:80])
    hours = int(match["h"])
    if match["half"]:
        hours = hours % 12 + (12 if match["half"].upper() == "PM" else 0)
    # Cut at a microsecond. Rounded, the seven nines at the end of a database's day would begin the next.
    clock = timedelta(hours=hours, minutes=int(match["m"]), seconds=float((match["s"] or "0")[:9]))
    if (zone := (match["zone"] or "").replace(":", ""))[:1] in ("+", "-"):
        clock -= timedelta(hours=int(zone[:3]), minutes=int(zone[0] + (zone[3:] or "0")))
    return _Written(text, match["day"], clock, bool(zone))


def _read_day(text: str, shape: str) -> datetime | None:
    if not (match := PATTERNS[shape].fullmatch(text)):
        return None
    month = int(match["m"]) if match["m"].isdigit() else MONTH_NUMBERS.get(match["m"].lower(), 0)
    try:
        return datetime(int(match["y"]) + 2000 * (len(match["y"]) == 2), month, int(match["d"]))
    except ValueError:
        return None


def _read_with(value: _Written, date_format: str) -> tuple[datetime | None, bool]:
    if "%" not in date_format:
        date_format = re.sub("|".join(CODES), lambda code: CODES[code[0]], date_format.upper().split(" H")[0])
    if re.search("%[HI]", date_format):  # the format reads the time of day itself
        value = _Written(value.text, re.sub(r"(:[0-9]{2}\.[0-9]{6})[0-9]+", r"\1", value.text))
    try:
        moment = datetime.strptime(value.day, date_format) + value.clock
        if moment.tzinfo:
            return moment.astimezone(UTC).replace(tzinfo=None), True
    except ValueError, OverflowError, re.error:
        return None, False
    return moment, value.zoned
