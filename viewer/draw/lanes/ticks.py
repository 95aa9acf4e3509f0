"""Round times for the axis, and their labels."""

from datetime import UTC, datetime
from enum import Enum
from typing import Final

import numpy as np

from viewer.model.table import Array
from viewer.model.timeline import Span
from viewer.model.units import HOUR, MICROSECOND, MILLISECOND, MINUTE, SECOND, to_datetime

_DAY: Final = 24 * HOUR
_STEPS: Final = (
    *(digit * MICROSECOND * 10**power for power in range(7) for digit in (1, 2, 5)),
    *(count * unit for unit in (SECOND, MINUTE) for count in (10, 15, 30)),
    *(count * MINUTE for count in (1, 2, 5)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(digit * _DAY * 10**power for power in range(5) for digit in (1, 2, 5)),
)


class Clock(Enum):
    RELATIVE = "relative"
    UTC = "UTC"
    LOCAL = "local"


def next_clock(clock: Clock) -> Clock:
    clocks = list(Clock)
    return clocks[(clocks.index(clock) + 1) % len(clocks)]


def round_step(at_least: float) -> int:
    return min((step for step in _STEPS if step >= at_least), default=max(_STEPS))


def slice_edges(span: Span, step: int) -> Array:
    """Slices start at whole multiples of their length, so that they do not shimmer in a pan."""
    return np.arange(span.start // step, span.end // step + 2) * step


def ticks(view: Span, least_step: float, clock: Clock, origin: int) -> list[tuple[int, str]]:
    """Times in the view that are round on this clock. Relative time counts from `origin`."""
    step = round_step(least_step)
    if clock is not Clock.RELATIVE:
        offset = _on_clock(view.start, clock).utcoffset()
        origin = -round(offset.total_seconds()) * SECOND if offset else 0
    times = range(view.start + (origin - view.start) % step, view.end + 1, step)
    if clock is Clock.RELATIVE:
        farthest = max(abs(view.start - origin), abs(view.end - origin))
        return [(time, _relative(time - origin, step, farthest)) for time in times]
    return [(time, _absolute(time, step, clock)) for time in times]


def axis_title(view: Span, clock: Clock, origin: int, period: Span) -> str:
    """There is room for the origin's day or for its milliseconds. `period` is that of the logs."""
    if clock is Clock.RELATIVE and _needs_date(period, Clock.UTC):
        return f"0 = {_on_clock(origin, Clock.UTC):%m-%d %H:%M:%S %Z}"
    if clock is Clock.RELATIVE:
        return f"0 = {time_on_clock(origin, Clock.UTC, period)}"
    return _on_clock(view.start, clock).strftime("%Y-%m-%d %Z")


def time_on_clock(time: int, clock: Clock, period: Span) -> str:
    """With its date, if the `period` of the logs has several."""
    moment = _on_clock(time, clock)
    day = f"{moment:%Y-%m-%d} " * _needs_date(period, clock)
    return f"{day}{moment:%H:%M:%S}.{moment.microsecond // 1000:03} {moment:%Z}"


def _needs_date(period: Span, clock: Clock) -> bool:
    return _on_clock(period.start, clock).date() != _on_clock(period.end, clock).date()


def _on_clock(time: int, clock: Clock) -> datetime:
    return to_datetime(max(time, 0)).astimezone(None if clock is Clock.LOCAL else UTC)


def _relative(offset: int, step: int, farthest: int) -> str:
    sign, size = "−" * (offset < 0), abs(offset)
    if not offset:
        return "0"
    if farthest < SECOND:
        return f"{sign}{size // MILLISECOND}{_fraction(size, step, MILLISECOND)} ms"
    if farthest < 100 * SECOND:
        return f"{sign}{size // SECOND}{_fraction(size, step, SECOND)} s"
    if step >= MINUTE:
        parts = ((size // _DAY, "d"), (size % _DAY // HOUR, "h"), (size % HOUR // MINUTE, "min"))
        return sign + " ".join(f"{count} {unit}" for count, unit in parts if count)
    minutes, seconds = divmod(size // SECOND, 60)
    lead = f"{minutes // 60}:{minutes % 60:02}" if farthest >= HOUR else f"{minutes}"
    return f"{sign}{lead}:{seconds:02}{_fraction(size, step, SECOND)}"


def _absolute(time: int, step: int, clock: Clock) -> str:
    moment = _on_clock(time, clock)
    if step >= _DAY or (step >= MINUTE and not (moment.hour or moment.minute)):
        return f"{moment:%Y-%m-%d}"
    return f"{moment:%H:%M}" if step >= MINUTE else f"{moment:%H:%M:%S}{_fraction(time, step, SECOND)}"


def _fraction(time: int, step: int, unit: int) -> str:
    """As many decimals of the unit as the step needs."""
    places = len(str(unit)) - len(str(step))
    return "." + str(unit + time % unit)[1 : places + 1] if places > 0 else ""
