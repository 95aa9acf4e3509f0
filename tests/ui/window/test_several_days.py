"""A time of day does not place a moment in logs of several days."""

import re

import pytest

from tests.report.test_why import kiln_wakes_shelf
from tests.scenes import at
from viewer.model.items import Item, ItemKind
from viewer.model.overview import Activity, Overview
from viewer.model.timeline import Span
from viewer.ui.panes.tables.sheet import time_column


@pytest.mark.parametrize("days", [0, 2])
def test_the_inspector_and_the_tables_give_the_day(user, days):
    scene, *_ = kiln_wakes_shelf()
    scene.request(days * 86_400 + 20, "patch", "Kiln shop/k1", user="ana", spec={"heat": 2})
    user.look_at(scene.snapshot())
    timeline = user.state.snapshot.timeline
    told = [time_column("Time", timeline.reconciles.start, timeline.span).text(0)]
    kinds = (ItemKind.RECONCILE, ItemKind.CHANGE, ItemKind.WAIT, ItemKind.OBJECT)

    for item in (None, *(Item(kind, 0) for kind in kinds)):
        user.state.select(item)
        user.settle()
        told.append(user.reads())

    text = re.sub(r"2026-03-04 .* UTC", "", "\n".join(told))  # an object's span always has its dates
    dates = re.findall(r"(?<![T\d])(03-0\d )?\d\d:\d\d:\d\d", text)
    assert len(dates) > len(kinds)
    assert {bool(date) for date in dates} == {bool(days)}


def test_a_stretch_that_ends_on_another_day_names_both(user):
    spans = Span(at(0), at(60)), Span(at(60), at(86_400))
    overview = Overview(Activity(Span(at(0), at(86_400)), (1,), (0,)), spans)
    user.look_at(kiln_wakes_shelf()[0].snapshot())

    for number, words in enumerate(["2026-03-04 10:15:00 to 10:16:00", "2026-03-04 10:16:00 to 2026-03-05 10:15:00"]):
        user.session.long_log.show(overview, number)
        assert user.window.overview_bar.words.text().startswith(words)
