"""Time stamps in every notation that logs use."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import IntEnum
from functools import lru_cache
from typing import Final

import numpy as np

from viewer.compiled import run
from viewer.model.table import NONE, Array
from viewer.model.units import HOUR, MICROSECOND, MILLISECOND, MINUTE, SECOND


class MissingTimeParts(IntEnum):
    """What a stamp leaves out. Each also lacks what stands above it."""

    NOTHING = 0
    ZONE = 1
    YEAR = 2  # counted as if in STAND_IN_YEAR
    DATE = 3  # counted as if on that year's first day
    START = 4  # counted from the start of the process, as if that were on that day's midnight


Stamp = tuple[int, int, int]
"""Nanoseconds, their resolution, and its `MissingTimeParts`. A plain tuple, as there is one per line."""

STAND_IN_YEAR: Final = 2000  # a leap year, so that every date exists
EARLIEST: Final = int(datetime(STAND_IN_YEAR, 1, 1, tzinfo=UTC).timestamp()) * SECOND
LATEST: Final = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp()) * SECOND

_RESOLUTIONS: Final = np.array([SECOND, *[MILLISECOND] * 3, MICROSECOND])  # by the count of digits after the point
# A number of this century is in the first unit whose limit it is below.
_EPOCH_LIMITS: Final = (1e11, 1e14, 1e17)
_EPOCH_UNITS: Final = (SECOND, MILLISECOND, MICROSECOND, 1)
_MONTHS: Final = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
_CLOCK: Final = r"\d\d:\d\d:\d\d"
_ZONE: Final = r"Z| ?[+-]\d\d:?\d\d(?: [A-Z]{3,4}(?= m=|$))?| UTC"
DATED: Final = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:[.,]\d+)?(?:{_ZONE})?"
YEARLESS: Final = rf"(?:(?:{'|'.join(_MONTHS)}) [ \d]?\d|\d\d-\d\d) {_CLOCK}(?:\.\d+)?"
KIBANA: Final = rf"(?:{'|'.join(_MONTHS)}) \d\d?, \d{{4}} @ {_CLOCK}\.\d+"
BROWSER: Final = rf"[A-Z][a-z]{{2}}, (?:{'|'.join(_MONTHS)}) \d\d?,? \d{{4}},? \d\d?:\d\d:\d\d(?:\s?[aApP][mM])?"
_EPOCH_NUMBER: Final = r"\d\.\d+e\+\d\d|\d{10}(?:\d{3}){0,3}(?:\.\d+)?"
ANY_STAMP: Final = rf"{DATED}|{_EPOCH_NUMBER}|{YEARLESS}|{_CLOCK}(?:[.,]\d+)?|\d\d?:\d\d[AP]M"

_DATED: Final = re.compile(rf"(\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK})(?:[.,](\d+))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?", re.A)
_WHOLE_EPOCH_NUMBER: Final = re.compile(_EPOCH_NUMBER, re.A)
_FRACTION: Final = re.compile(r"(?<=:\d\d)[.,](\d+)", re.A)
_LOCAL_DATE: Final = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4})(,?) (\d\d?:\d\d:\d\d\S*(?:\s?([AP]M))?)", re.A)
_OTHER_NOTATIONS: Final = (
    ("%Y %m-%d %H:%M:%S", MissingTimeParts.YEAR),
    ("%Y %H:%M:%S", MissingTimeParts.DATE),
    ("%Y %H:%M", MissingTimeParts.DATE),
    ("%Y-%m-%d %H:%M:%S", MissingTimeParts.ZONE),
    ("%m-%d %Y %H:%M:%S", MissingTimeParts.ZONE),
    ("%m-%d, %Y @ %H:%M:%S", MissingTimeParts.ZONE),
)


def parse_stamp(value: object) -> Stamp | None:
    """None for what is no time, or none in this century."""
    if not isinstance(value, str):
        return _from_number(value) if isinstance(value, (float, int)) else None
    if len(value) > 80:
        return None
    if found := _DATED.match(value):
        second = _whole_second(found[1], found[3])
        return None if second is None else _with_fraction(second, found[2], 0 if found[3] else 1)
    if _WHOLE_EPOCH_NUMBER.fullmatch(value):
        return _from_number(int(value) if value.isdigit() else float(value))
    return _from_other_notation(value)


def klog_stamp(date_and_time: str, fraction: str | None) -> Stamp | None:
    """From `mmdd hh:mm:ss` and the digits after the point."""
    second = _whole_second(f"{STAND_IN_YEAR}{date_and_time}", None)
    return None if second is None else _with_fraction(second, fraction, 2)


def uptime_stamp(seconds: int) -> Stamp:
    return EARLIEST + seconds * SECOND, SECOND, MissingTimeParts.START


def parse_rfc3339(data: bytes, starts: Array, ends: Array) -> Array:
    """The three parts of the stamp in each span, as three rows. The time is NONE for any other notation."""
    found = run("parse_stamps", data=data, starts=starts, ends=ends, earliest=EARLIEST, latest=LATEST)
    return np.array([found["times"], _RESOLUTIONS.take(found["digits"], mode="clip"), ~found["has_zone"]])


def parse_stamps(values: Sequence[object]) -> Array:
    """As `parse_stamp`, in three rows. The time is NONE for what is no stamp. Fast for floats."""
    floats = np.array([value if type(value) is float else 0.0 for value in values])
    unit = np.take(_EPOCH_UNITS, np.searchsorted(_EPOCH_LIMITS, floats, "right"))
    is_time = (floats >= EARLIEST / unit) & (floats < LATEST / unit)
    stamps = np.zeros((3, len(values)), np.int64)
    stamps[0], stamps[1] = np.rint(np.where(is_time, floats, 0) * (unit / MICROSECOND)), MICROSECOND
    stamps[0] *= MICROSECOND
    if others := np.flatnonzero(~is_time).tolist():
        stamps.T[others] = [parse_stamp(values[row]) or (NONE, 0, 0) for row in others]
    return stamps


def parse_utc_column(texts: Sequence[str]) -> Array:
    """Many stamps at once, with NONE for a bad one. Fast for the notation of the API server."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    ends = np.cumsum(sizes)
    times = parse_rfc3339("".join(texts).encode("ascii", "replace"), ends - sizes, ends)[0]
    for row in np.flatnonzero((times == NONE) & (sizes > 0)).tolist():
        if (stamp := parse_stamp(texts[row])) and stamp[2] <= MissingTimeParts.ZONE:
            times[row] = stamp[0]
    return times


def doubtful_date(text: str) -> str:
    """A sentence on the first local date in the text, if its day and month could be the other way round."""
    found = _LOCAL_DATE.search(text)
    if not found or found[2] == "." or int(found[1]) == int(found[3]) or max(int(found[1]), int(found[3])) > 12:
        return ""
    return f"{found[0].split()[0].rstrip(',')} is read as {_year_first(found).split()[0]}, which is a guess."


def runs_backwards(times: Array) -> bool:
    return bool(np.sign(np.diff(times)).sum() < 0)


def _from_number(value: float) -> Stamp | None:
    """Seconds, milliseconds, microseconds or nanoseconds: only one of them lands in this century."""
    unit = _EPOCH_UNITS[bisect_right(_EPOCH_LIMITS, value)]
    if not EARLIEST <= value * unit < LATEST:
        return None
    if isinstance(value, int):
        return value * unit, max(unit, MICROSECOND), 0
    return round(value * (unit / MICROSECOND)) * MICROSECOND, MICROSECOND, 0


def _with_fraction(second: int, digits: str | None, lacks: int) -> Stamp:
    if not digits:
        return second, SECOND, lacks
    return second + int(digits[:9].ljust(9, "0")), MICROSECOND if len(digits) > 3 else MILLISECOND, lacks


@lru_cache(4096)
def _whole_second(text: str, zone: str | None) -> int | None:
    try:
        time = int(datetime.fromisoformat(text.replace("/", "-")).replace(tzinfo=UTC).timestamp()) * SECOND
    except ValueError:
        return None
    if zone and zone[0] in "+-":
        digits = zone[1:].replace(":", "")
        time -= int(zone[0] + "1") * (int(digits[:2]) * HOUR + int(digits[2:] or 0) * MINUTE)
    return time if EARLIEST <= time < LATEST else None


def _from_other_notation(text: str) -> Stamp | None:
    fraction = _FRACTION.search(text)
    found = _other_whole_second(_FRACTION.sub("", text))
    return found and _with_fraction(found[0], fraction and fraction[1], found[1])


@lru_cache(4096)
def _other_whole_second(text: str) -> tuple[int, int] | None:
    if local := _LOCAL_DATE.fullmatch(text):
        text = _year_first(local)
    elif re.fullmatch(BROWSER, text):
        text = text[5:8] + text[8:].replace(",", "").upper()
    # strptime knows month names and AM and PM only in the user's language, so they are taken out first.
    if text[:3] in _MONTHS:
        text = f"{_MONTHS.index(text[:3]) + 1}-{text[3:].lstrip()}"
    half = text[-2:] if text.endswith(("AM", "PM")) else ""
    text = text.removesuffix(half).strip()
    for notation, lacks in _OTHER_NOTATIONS:
        try:
            moment = datetime.strptime(f"{STAND_IN_YEAR} {text}" if lacks >= MissingTimeParts.YEAR else text, notation)
        except ValueError:
            continue
        hour = moment.hour % 12 + 12 * (half == "PM") if half else moment.hour
        time = int(moment.replace(hour=hour, tzinfo=UTC).timestamp()) * SECOND
        return (time, int(lacks)) if EARLIEST <= time < LATEST else None
    return None


def _year_first(local: re.Match[str]) -> str:
    """Browsers put the month first only with AM and PM. .NET and PowerShell do so always, and write no comma."""
    one, separator, other, year, comma, clock, half = local.groups()
    day_first = int(one) > 12 or (int(other) <= 12 and not half and bool(comma or separator != "/"))
    day, month = (one, other) if day_first else (other, one)
    return f"{year}-{int(month):02}-{int(day):02} {clock}"
