"""Following a controller with 500 reconciles a second: in the window at that pace, and an hour of it on a pipe."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import orjson
import psutil

from viewer.model.items import Item, ItemKind
from viewer.model.timeline import Span
from viewer.model.units import SECOND, format_time

if TYPE_CHECKING:
    from viewer.ui.windows.workbench import Workbench

RATE = 500  # reconciles a second
_BATCHES_A_SECOND = 50
_FULL_AFTER = 25  # seconds, by which the trailing window is full
_LOOP_AT, _USED_AT, _SECONDS = 35, 45, 55  # from `_USED_AT` on, a user pans, selects and filters
_TURNS, _THINKING_MS = 9, 150
_OBJECTS = 5_000
_LOOPING = "looping"


def _batch(origin: int, number: int, *, loops: bool) -> bytes:
    """The lines of a fiftieth of a second. With `loops`, one object is reconciled back to back all through it."""
    step, lines = SECOND // RATE, []
    for index in range(number * RATE // _BATCHES_A_SECOND, (number + 1) * RATE // _BATCHES_A_SECOND):
        is_loop = loops and index % (RATE // _BATCHES_A_SECOND) == 0
        fields = {"controller": "kiln", "controllerKind": "Kiln", "namespace": "shop"}
        fields |= {"name": _LOOPING if is_loop else f"kiln-{index % _OBJECTS}", "reconcileID": f"{index:036x}"}
        took = SECOND // _BATCHES_A_SECOND - step // 10 if is_loop else step // 2
        for offset, message in ((0, "Reconciling"), (took, "Reconcile successful")):
            lines.append(
                {"level": "Level(-5)", "ts": format_time(origin + index * step + offset), "msg": message} | fields
            )
    return b"".join(orjson.dumps(line) + b"\n" for line in sorted(lines, key=lambda line: line["ts"]))


def _write_in_real_time(path: Path, origin: int) -> None:
    with path.open("ab", buffering=0) as file:
        for number in range(_SECONDS * _BATCHES_A_SECOND):
            time.sleep(max(origin / SECOND + (number + 1) / _BATCHES_A_SECOND - time.time(), 0))
            file.write(_batch(origin, number, loops=number >= _LOOP_AT * _BATCHES_A_SECOND))


def in_the_window(path: str) -> dict[str, float]:
    """Seconds, once the trailing window is full. A delay is that of the first line that a frame adds."""
    from PySide6.QtCore import QTimer

    from viewer.model.inputs import Options
    from viewer.ui.loading.live import Feed
    from viewer.ui.windows.desktop import Desktop
    from viewer.ui.windows.menus import main_window

    desktop, origin = Desktop.start(), time.time_ns()
    window = main_window(desktop)
    state, lanes = window.session.state, window.workbench.lanes
    frames: list[tuple[float, float]] = []  # when, and the newest line in it
    ticks: list[float] = []
    named: list[float] = []
    responses: dict[str, float] = {}

    def tick() -> None:
        ticks.append(now := time.time() - origin / SECOND)
        if state.snapshot and any(_LOOPING in finding.subject for finding in state.snapshot.findings):
            named.append(now)
        if page := lanes.presenter.page:
            newest = (page.chart.timeline.span.end - origin) / SECOND
            frames.extend([(now, newest)] if not frames or frames[-1][1] != newest else [])
        if now > _USED_AT:
            timer.stop()
            responses.update(_responses(window.workbench))
            window.close()

    timer = QTimer(window, interval=10)
    timer.timeout.connect(tick)
    timer.start()
    window.keep_up_with(Feed([Path(path)], Options()))
    with subprocess.Popen([sys.executable, "-m", __name__, path, str(origin)]):
        desktop.run(window)
    delays = [shown - newest for (_, newest), (shown, _) in pairwise(frames) if shown > _FULL_AFTER]
    return responses | {
        "usual delay": median(delays),
        "longest delay": max(delays),
        "named": min(named, default=float("inf")) - _LOOP_AT,
        "stall": max(after - before for before, after in pairwise(ticks) if before > _FULL_AFTER),
    }


def _responses(workbench: "Workbench") -> dict[str, float]:
    """Median milliseconds, while the log goes on being followed. The filter's text is matched within its time."""
    from PySide6.QtTest import QTest

    from benchmarks.frames import until_drawn

    lanes, bar = workbench.lanes, workbench.filter_bar
    state = lanes.presenter.state
    acts = {
        "frame": lambda _: state.set_view(Span(*(edge - state.view.length // 200 for edge in state.view))),
        "select": lambda turn: state.select(Item(ItemKind.RECONCILE, 100 * turn)),
        "filter": lambda turn: bar.set_text(f"-name:kiln-{turn}"),
    }
    took = defaultdict(list)
    for what, act in acts.items():
        for turn in range(_TURNS):
            took[what].append(until_drawn(lanes, partial(act, turn), time.perf_counter, bar))
            QTest.qWait(_THINKING_MS)
    return {what: median(each) for what, each in took.items()}


def resident_on_a_pipe(minutes: float) -> Iterator[float]:
    """The megabytes of `report --follow -` after each second of log, which is written as fast as it is read."""
    command, origin = [sys.executable, "-m", "viewer", "report", "--follow", "-"], time.time_ns()
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        for number in range(round(minutes * 60 * _BATCHES_A_SECOND)):
            process.stdin.write(_batch(origin, number, loops=number // _BATCHES_A_SECOND % 60 < 10))
            if number % _BATCHES_A_SECOND == 0:
                yield process.memory_info().rss / 1e6
        process.stdin.close()
        if process.wait():
            raise SystemExit("report --follow failed.")


if __name__ == "__main__":
    _write_in_real_time(Path(sys.argv[1]), int(sys.argv[2]))
