import time

import pytest

from tests.scenes import ORIGIN, at
from viewer.draw.lanes.ticks import Clock, axis_title, ticks, time_on_clock
from viewer.model.timeline import Span


def labels(since, until, clock):
    view = Span(at(since), at(until))
    return [label for _, label in ticks(view, view.length / 4, clock, ORIGIN)]


@pytest.mark.parametrize(
    ("since", "until", "relative", "utc"),
    [
        (-6, 11, ["−5 s", "0", "5 s", "10 s"], ["10:14:55", "10:15:00", "10:15:05", "10:15:10"]),
        (0.01, 0.04, ["10 ms", "20 ms", "30 ms", "40 ms"], [f"10:15:00.0{digit}" for digit in "1234"]),
        (12.3, 12.9, ["12.4 s", "12.6 s", "12.8 s"], ["10:15:12.4", "10:15:12.6", "10:15:12.8"]),
        (
            125,
            126.5,
            ["2:05.0", "2:05.5", "2:06.0", "2:06.5"],
            ["10:17:05.0", "10:17:05.5", "10:17:06.0", "10:17:06.5"],
        ),
        (1, 7000, ["30 min", "1 h", "1 h 30 min"], ["10:30", "11:00", "11:30", "12:00"]),
        (1, 300_000, ["1 d", "2 d", "3 d"], ["2026-03-05", "2026-03-06", "2026-03-07"]),
    ],
)
def test_labels_are_round_and_as_fine_as_the_zoom(since, until, relative, utc):
    assert labels(since, until, Clock.RELATIVE) == relative
    assert labels(since, until, Clock.UTC) == utc


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed here")
def test_local_ticks_are_round_in_a_zone_with_an_odd_offset(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        local = labels(1, 12_000, Clock.LOCAL)
    time.tzset()

    assert local == ["17:00", "18:00", "19:00"]


@pytest.mark.parametrize(
    ("days", "title", "hint"),
    [(0, "0 = 10:15:00.000 UTC", "10:15:01.000 UTC"), (2, "0 = 03-04 10:15:00 UTC", "2026-03-04 10:15:01.000 UTC")],
)
def test_times_have_dates_where_the_logs_cover_several_days(days, title, hint):
    period = Span(ORIGIN, at(days * 86_400 + 20))

    assert axis_title(period, Clock.RELATIVE, ORIGIN, period) == title
    assert time_on_clock(at(1), Clock.UTC, period) == hint
