"""Dates as people write them. A column has one format, and it is never guessed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from .problems import Fault
from .words import shown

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
    "eight digits": r"(?P<y>(?:19|20)[0-9]{2})(?P<m>[0-9]{2})(?P<d>[0-9]{2})",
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
ISO_IN_SQL = r"[12]\d{3}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"


class DateFault(Fault):
    def __init__(self, position: int, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.position = position


@dataclass(frozen=True)
class Dates:
    micros: list[float]  # since 1970, in UTC; NaN where the text does not fit
    shape: str
    zoned: bool


def read_dates(texts: Sequence[str], date_format: str | None) -> Dates:
    """Read a column's distinct values."""
    parts = [_split_clock(text[:80]) for text in texts]
    days = {day for day, _, _ in parts}
    iso = {day: _read_day(day, "year first") for day in days}
    if date_format:
        by_format = [_read_with(text, part, date_format) for text, part in zip(texts, parts, strict=True)]
        # A file's format does not stop another of its columns from being plain ISO.
        if any(moment for moment, _ in by_format) or not any(iso.values()):
            return _finish(texts, by_format, date_format)
    fits = {shape: {day: _read_day(day, shape) for day in days} for shape in SHAPES}
    counts = Counter({shape: sum(map(bool, read.values())) for shape, read in fits.items()})
    (shape, most), (other, next_most) = counts.most_common(2)
    for position, (day, _, _) in enumerate(parts):
        match = PATTERNS[shape].fullmatch(day)
        if fits[shape][day] and match and len(match["y"]) == 2:
            example = "%d-%b-%y" if "name" in shape else "%d/%m/%y"
            fix = (
                f'write four-digit years, or give date_format, as in "{example}" (69 to 99 are 1969 to 1999)'
            )
            raise DateFault(position, f"{shown(texts[position])} has a two-digit year", fix)
    for position, (day, _, _) in enumerate(parts):
        if most == next_most and fits[shape][day] and fits[other][day] not in (None, fits[shape][day]):
            first = re.sub(r"[0-9]+(\D+)[0-9]+(\D+)[0-9]+", r"%d\1%m\2%Y", day)
            second = first.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
            cause = f"{shown(texts[position])} could be day first or month first"
            raise DateFault(position, cause, f'add date_format: "{first}" or "{second}" beside the path')
    moments = [(_later(fits[shape][day], clock), zoned) for day, clock, zoned in parts]
    return _finish(texts, moments, shape if most else "")


def _later(day: datetime | None, clock: timedelta) -> datetime | None:
    try:
        return day + clock if day else None
    except OverflowError:
        return None


def _finish(texts: Sequence[str], moments: list[tuple[datetime | None, bool]], shape: str) -> Dates:
    zones = {zoned: position for position, (moment, zoned) in enumerate(moments) if moment}
    if len(zones) == 2:
        cause = f"{shown(texts[zones[True]])} has a time zone and {shown(texts[zones[False]])} has none"
        raise DateFault(zones[False], cause, "give every value a zone, or none")
    micros = [
        (moment - EPOCH) / timedelta(microseconds=1) if moment else float("nan") for moment, _ in moments
    ]
    return Dates(micros, shape, True in zones)


def _split_clock(text: str) -> tuple[str, timedelta, bool]:
    """The day's text, the time from its midnight in UTC, and whether a zone is given."""
    match = CLOCK.fullmatch(text)
    if not match or int(match["h"]) > (12 if match["half"] else 23) or int(match["m"]) > 59:
        return text, timedelta(), False
    hours = int(match["h"]) % 12 + 12 * (match["half"].upper() == "PM") if match["half"] else int(match["h"])
    clock = timedelta(hours=hours, minutes=int(match["m"]), seconds=float(match["s"] or 0))
    if (zone := (match["zone"] or "").replace(":", ""))[:1] in ("+", "-"):
        clock -= timedelta(hours=int(zone[:3]), minutes=int(zone[0] + (zone[3:] or "0")))
    return match["day"], clock, bool(zone)


def _read_day(text: str, shape: str) -> datetime | None:
    if not (match := PATTERNS[shape].fullmatch(text)):
        return None
    month = int(match["m"]) if match["m"].isdigit() else MONTH_NUMBERS.get(match["m"].lower(), 0)
    try:
        return datetime(int(match["y"]) + 2000 * (len(match["y"]) == 2), month, int(match["d"]))
    except ValueError:
        return None


def _read_with(
    text: str, part: tuple[str, timedelta, bool], date_format: str
) -> tuple[datetime | None, bool]:
    if "%" not in date_format:
        date_format = re.sub("|".join(CODES), lambda code: CODES[code[0]], date_format.upper().split(" H")[0])
    day, clock, zoned = (text, timedelta(), False) if re.search("%[HI]", date_format) else part
    try:
        moment = datetime.strptime(day, date_format) + clock
        if moment.tzinfo:
            return moment.astimezone(UTC).replace(tzinfo=None), True
    except (ValueError, OverflowError, re.error):
        return None, False
    return moment, zoned
