"""How fast the lanes draw and respond with a million spans on 20,000 lanes. Run: python -m benchmarks.frames"""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from viewer.draw.lanes.layout import GroupBy
from viewer.draw.pictures import start_qt
from viewer.ingest import read
from viewer.model.inputs import Options, Pasted, no_progress
from viewer.model.items import Item, ItemKind
from viewer.model.objects import Changes, Clients, Effect, Objects, Requests
from viewer.model.reconciles import Cause, Controllers, Outcome, Reconciles, Triggers, Wait, Waits
from viewer.model.recording import Verb
from viewer.model.snapshot import Snapshot, Stage
from viewer.model.strings import Strings
from viewer.model.table import NONE
from viewer.model.timeline import Span, Timeline
from viewer.model.units import HOUR, MILLISECOND, SECOND
from viewer.queries.filter import apply_filter
from viewer.ui.panes.filter_bar import FilterBar
from viewer.ui.panes.lanes import LanesPane
from viewer.ui.state import ViewState

WINDOW = (1600, 900)
_START = 1_800_000_000 * SECOND
_KINDS = 8
_HOT_LANES = 4  # which hold a tenth of the spans each
_ONE_LINE = b'{"level":"info","ts":"2027-01-15T08:00:00.000Z","msg":"Starting workers","controller":"c0"}\n'


class Figure(NamedTuple):
    what: str
    milliseconds: float
    target: float


def synthetic_timeline(spans: int = 1_000_000, lanes: int = 20_000) -> Timeline:
    """An hour of reconciles. One in ten writes and so wakes the next, and each failure is followed by a backoff."""
    random, strings = np.random.default_rng(1), Strings()
    is_hot = random.random(spans) < _HOT_LANES / 10
    lane = np.where(is_hot, random.integers(0, _HOT_LANES, spans), random.integers(0, lanes, spans))
    start = _START + np.sort(random.integers(0, HOUR, spans))
    end = start + (random.lognormal(0, 1, spans) * np.where(is_hot, 5, 100) * MILLISECOND).astype(np.int64)
    outcome = random.choice([Outcome.SUCCESS, Outcome.REQUEUE_AFTER, Outcome.ERROR], spans, p=[0.85, 0.1, 0.05])
    kinds = strings.intern_all(f"Kind{number}" for number in range(_KINDS))
    kind = np.where(np.arange(lanes) < _HOT_LANES, 0, np.arange(lanes) % _KINDS)
    failed, wrote = np.flatnonzero(outcome == Outcome.ERROR), np.arange(0, spans - 1, 10)
    due = end[failed] + 5 * MILLISECOND * 2 ** random.integers(0, np.where(is_hot[failed], 2, 10))
    woken_by = np.full(spans, NONE)
    woken_by[wrote + 1] = np.arange(len(wrote))
    return Timeline(
        replace(read([Pasted("one line", _ONE_LINE)], Options(), no_progress), strings=strings),
        objects=Objects.of(
            lanes,
            kind=kinds[kind],
            namespace=strings.intern_all(f"team-{number % 200}" for number in range(lanes)),
            name=strings.intern_all(f"object-{number}" for number in range(lanes)),
        ),
        controllers=Controllers.of(_KINDS, name=kinds, kind=kinds, workers=10, has_exact_bounds=True),
        clients=Clients.of(1, label=strings.intern("operator")),
        reconciles=Reconciles.of(
            spans,
            controller=kind[lane],
            object=lane,
            start=start,
            end=end,
            outcome=outcome,
            start_logged=True,
            end_logged=True,
        ),
        requests=Requests.of(
            len(wrote),
            start=start[wrote],
            end=end[wrote],
            client=0,
            verb=Verb.PATCH,
            object=lane[wrote],
            change=np.arange(len(wrote)),
            sender=wrote,
            sender_confidence=1,
        ),
        changes=Changes.of(len(wrote), request=np.arange(len(wrote)), object=lane[wrote], effect=Effect.CHANGED),
        triggers=Triggers.of(spans, reconcile=np.arange(spans), cause=Cause.WATCH, change=woken_by, confidence=0.95),
        waits=Waits.of(
            len(failed),
            kind=Wait.BACKOFF,
            controller=kind[lane[failed]],
            object=lane[failed],
            reconcile=failed,
            start=end[failed],
            end=due,
            due=due,
        ),
    )


def measure(timeline: Timeline | None = None, clock: Callable[[], float] = time.perf_counter) -> list[Figure]:
    """Medians, but for the longest stall. Pass `time.process_time` as the clock on a busy machine."""
    start_qt()
    state = ViewState()
    pane = LanesPane(state)
    pane.resize(*WINDOW)
    pane.show()
    QApplication.processEvents()
    snapshot = Snapshot(Stage.CAUSES, timeline or synthetic_timeline())
    stall = _longest_stall(pane, lambda: state.show_snapshot(snapshot), clock)
    figures = [
        *_frames(pane, clock),
        *_responses(pane, clock),
        Figure("longest stall as a snapshot arrives", stall, 100),
    ]
    pane.close()
    return figures


def _frames(pane: LanesPane, clock: Callable[[], float]) -> list[Figure]:
    state, figures = pane.presenter.state, []

    def pan(length: int) -> float:
        starts = _START + (HOUR - length) // 2 + np.arange(20) * (length // 200)
        views = [Span(start, start + length) for start in starts.tolist()]
        return median(until_drawn(pane, lambda view=view: state.set_view(view), clock) for view in views)

    for name, length in (("the whole hour", HOUR), ("six minutes", HOUR // 10), ("five seconds", 5 * SECOND)):
        figures.append(Figure(f"frame, readable lanes, {name}", pan(length), 16))
    state.set_view(Span(_START, _START + HOUR))
    scrolls = [until_drawn(pane, lambda: pane.navigator.scroll(60), clock) for _ in range(20)]
    figures.append(Figure("frame, readable lanes, scrolling", median(scrolls), 16))
    pane.presenter.set(fit_all=True, scroll=0)
    figures.append(Figure("frame, every lane and span at once", pan(HOUR), 50))
    pane.presenter.set(fit_all=False)
    return figures


def _responses(pane: LanesPane, clock: Callable[[], float]) -> list[Figure]:
    """From the change to the finished frame. Matching the filter's text is not the lanes' work, and is left out."""
    state, lanes = pane.presenter.state, pane.presenter
    timeline = state.snapshot.timeline
    rows = cycle(range(0, len(timeline.reconciles), len(timeline.reconciles) // 50 * 10))
    filters = cycle([apply_filter(timeline, text) for text in ("-kind:Kind1", "-outcome:requeue_after")])
    groupings = cycle(GroupBy)
    actions = {
        "select": lambda: state.select(Item(ItemKind.RECONCILE, next(rows))),
        "regroup": lambda: lanes.arrange(group_by=next(groupings)),
        "filter": lambda: state.set_shown(next(filters)),
    }
    return [Figure(what, median(until_drawn(pane, act, clock) for _ in range(5)), 200) for what, act in actions.items()]


def until_drawn(pane: LanesPane, act: Callable[[], object], clock: Callable[[], float], *others: FilterBar) -> float:
    """Milliseconds from the act to the finished frame."""
    started = clock()
    act()
    while any(each.busy for each in (pane, *others)):
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()  # which paints
    return (clock() - started) * 1000


def _longest_stall(pane: LanesPane, act: Callable[[], object], clock: Callable[[], float]) -> float:
    """The longest time between two beats of a timer, which only runs when the UI thread is free."""
    beats, timer = [clock()], QTimer(interval=1)
    timer.timeout.connect(lambda: beats.append(clock()))
    timer.start()
    until_drawn(pane, act, clock)
    timer.stop()
    return max(later - earlier for earlier, later in pairwise([*beats, clock()])) * 1000


if __name__ == "__main__":
    for figure in measure():
        print(f"{figure.what:45} {figure.milliseconds:7.1f} ms   target {figure.target:g} ms")
