"""What is measured, and against which target."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from benchmarks.encodings import as_klog, in_cri, write_converted, write_gzipped
from benchmarks.following import RATE, resident_on_a_pipe
from benchmarks.ordinary import BIG_BODIES, DAYS, MANY_FILES, Shape
from benchmarks.recording import flood
from benchmarks.replay import write_replays
from benchmarks.shapes import SHAPES, write_shape
from benchmarks.timing import Run, probe, run

_FULL_SIZE = 500  # megabytes, at which the shapes have their stated sizes
_FLOOD_RATE, _FLOOD_SECONDS = 2_000, 20
_JQ_TALLY = 'reduce inputs as $record ({}; .[$record.verb // "line"] += 1)'
_LNAV_SETTINGS = Path(__file__).parent / "lnav"  # without these formats it takes the logs for plain text


@dataclass(frozen=True)
class Result:
    what: str
    value: float
    unit: str
    target: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        verdict = "" if self.target is None else f"{'within' if self.value <= self.target else 'OVER'} {self.target:g}"
        return f"{self.what:52}{self.value:8.1f} {self.unit:9}{verdict:12}{self.detail}".rstrip()


class Suite:
    def __init__(self, scratch: Path, megabytes: int, repeats: int) -> None:
        self.scratch, self.megabytes, self.repeats = scratch, megabytes, repeats

    @cached_property
    def logs(self) -> Path:
        return self._replays(self.megabytes)

    @cached_property
    def floor(self) -> float:
        return self._middle(lambda: probe("floor", self.logs)["seconds"])

    @cached_property
    def main_report(self) -> Run:
        return self._report(self.logs, self.repeats)

    def report(self) -> Iterator[Result]:
        yield Result(f"the floor: orjson alone on {self.megabytes} MB", self.floor, "s")
        yield self._against_floor("stormscope report", self.main_report.seconds, 4)
        yield Result("its peak memory, all processes", self.main_report.megabytes, "MB", 400)
        yield self._growth(
            "from a tenth of the input", self._report(self._replays(self.megabytes / 10)), self.main_report
        )

    def rivals(self) -> Iterator[Result]:
        files = sorted(self.logs.iterdir())
        if shutil.which("jq"):
            yield self._against_floor("jq: a tally of the records", run(["jq", "-n", _JQ_TALLY, *files]).seconds)
        if shutil.which("lnav"):
            count = ["lnav", "-I", _LNAV_SETTINGS, "-n", "-c", ";select count(*) from all_logs", *files]
            counted = run(count, {"HOME": str(self.scratch)})
            yield self._against_floor(f"lnav: a count of {counted.output.split()[-1]} records", counted.seconds)

    def window(self) -> Iterator[Result]:
        loads = [probe("window", self.logs) for _ in range(self.repeats)]
        yield _first_lanes(loads)
        yield Result("longest stall of the UI thread", median([load["stall"] for load in loads]) * 1000, "ms", 100)
        if cancel := probe("window", self.logs, "cancel").get("cancel"):
            yield Result("cancel", cancel * 1000, "ms", 500)
        ours, empty = (self._middle(lambda name=name: _until_shown(name)) for name in ("window", "empty_pyqtgraph"))
        yield Result("first window, against an empty pyqtgraph one", ours / empty, "times", 1.5, f"{ours:.2f} s")

    def frames(self) -> Iterator[Result]:
        for name, milliseconds in probe("frames").items():
            what, _, target = name.partition("|")
            if target:
                yield Result(what, milliseconds, "ms", float(target))

    def formats(self) -> Iterator[Result]:
        packed = self.scratch / "gzip"
        write_gzipped(self.logs, packed)
        seconds = self._report(packed, self.repeats).seconds
        yield Result("gzip, against plain", seconds / self.main_report.seconds, "times", 1.4, f"{seconds:.1f} s")
        yield Result("a raw line out of gzip", probe("reading", packed)["opening"] * 1000, "ms", 20)
        json_log = self.logs / "manager.log"
        json_cost = self._cost_per_record(json_log)
        for name, convert in (("klog text", as_klog), ("CRI-wrapped JSON", in_cri)):
            write_converted(json_log, self.scratch / "converted.log", convert)
            cost = self._cost_per_record(self.scratch / "converted.log")
            yield Result(f"{name} per record, against JSON", cost / json_cost, "times", 3, f"{cost * 1e6:.1f} µs")

    def shapes(self) -> Iterator[Result]:
        for shape, (_, full_size) in SHAPES.items():
            size, runs = full_size * self.megabytes // _FULL_SIZE, []
            for scaled in (size // 10, size):
                write_shape(self.scratch / "shape", shape, scaled)
                runs.append(self._report(self.scratch / "shape"))
            yield self._growth(f"{shape.format(size)}, from a tenth", *runs)

    def record(self) -> Iterator[Result]:
        took = flood(self.scratch / "flood", _FLOOD_RATE, _FLOOD_SECONDS)
        detail = f"{took.rate:,.0f} a second reached the disk, of {took.event_bytes / 1000:.1f} kB each"
        yield Result(f"recording {_FLOOD_RATE:,} events a second", took.core_share * 100, "% core", 100, detail)
        yield Result("its processor time, against orjson alone", took.floor_ratio, "× floor")
        detail = f"{took.early_megabytes:.0f} to {took.late_megabytes:.0f} MB"
        yield Result("its memory, from a tenth", took.late_megabytes / took.early_megabytes, "times", 1.1, detail)

    def follow(self) -> Iterator[Result]:
        took = probe("following", self.scratch / "growing.log")
        usual = f"{took['usual delay']:.1f} s as a rule"
        yield Result(f"{RATE} reconciles a second on screen, at worst", took["longest delay"], "s", 2, usual)
        yield Result("a loop among them named after", took["named"], "s", 5)
        yield Result("the longest stall of the window meanwhile", took["stall"] * 1000, "ms", 100)
        for what, target in (("frame", 16), ("select", 200), ("filter", 200)):
            yield Result(f"{what}, meanwhile", took[what], "ms", target)
        minutes = max(60 * self.megabytes / _FULL_SIZE, 5)  # the trailing window must be full after a fifth
        resident = list(resident_on_a_pipe(minutes))
        early, late = max(resident[: len(resident) // 5]), max(resident)
        detail = f"{early:.0f} to {late:.0f} MB"
        yield Result(f"peak memory over {minutes:g} min of log, from a fifth", late / early, "times", 1.1, detail)

    def saved(self) -> Iterator[Result]:
        logs, file = self._replays(self.megabytes / 5), self.scratch / "case.storm"
        report, loading = self._report(logs, self.repeats), self._middle(lambda: probe("loading", logs)["seconds"])
        saving = run([sys.executable, "-m", "viewer", "save", logs, "--out", file]).seconds
        detail = f"{saving:.1f} s, to {file.stat().st_size / 1e6:.1f} MB"
        yield Result(
            f"saving {self.megabytes / 5:g} MB, against a report", saving / report.seconds, "times", None, detail
        )
        for what, seconds, of_logs in (
            ("opening it", self._middle(lambda: probe("loading", file)["seconds"]), loading),
            ("a report on it", self._report(file, self.repeats).seconds, report.seconds),
        ):
            detail = f"{seconds:.2f} s of {of_logs:.1f} s"
            yield Result(f"{what}, against the logs", 100 * seconds / of_logs, "%", 20, detail)

    def days(self) -> Iterator[Result]:
        for shape in DAYS:
            yield self._on_shape(shape, shape.size)[0]

    def files(self) -> Iterator[Result]:
        result, large = self._on_shape(MANY_FILES, MANY_FILES.size)
        yield result
        yield self._growth("from a tenth of the logs", self._on_shape(MANY_FILES, MANY_FILES.size // 10)[1], large)

    def bodies(self) -> Iterator[Result]:
        yield self._on_shape(BIG_BODIES, BIG_BODIES.size)[0]

    def fourfold(self) -> Iterator[Result]:
        return self._large(self.megabytes * 4)

    def tenfold(self) -> Iterator[Result]:
        return self._large(self.megabytes * 10)

    def _large(self, megabytes: int) -> Iterator[Result]:
        logs = self._replays(megabytes)
        floor, report = probe("floor", logs)["seconds"], self._report(logs)
        detail = f"{report.seconds:.1f} s"
        yield Result(f"stormscope report on {megabytes:,} MB", report.seconds / floor, "× floor", 4, detail)
        yield Result("its peak memory, all processes", report.megabytes, "MB", 600)
        yield _first_lanes([probe("window", logs, "cancel")])
        shutil.rmtree(logs)

    def _on_shape(self, shape: Shape, full_size: int) -> tuple[Result, Run]:
        size, folder = max(full_size * self.megabytes // _FULL_SIZE, 1), self.scratch / "ordinary"
        shape.write(folder, size)
        floor = self._middle(lambda: probe("floor", folder)["seconds"])
        report = self._report(folder, self.repeats)
        shutil.rmtree(folder)
        detail = f"{report.seconds:.1f} s, {report.megabytes:.0f} MB"
        return Result(shape.title.format(size), report.seconds / floor, "× floor", shape.target, detail), report

    def _replays(self, megabytes: float) -> Path:
        write_replays(self.scratch / f"{megabytes:g}", megabytes)
        return self.scratch / f"{megabytes:g}"

    def _report(self, folder: Path, repeats: int = 1) -> Run:
        runs = [run([sys.executable, "-m", "viewer", "report", folder]) for _ in range(repeats)]
        return Run(median([each.seconds for each in runs]), max(each.megabytes for each in runs), "")

    def _cost_per_record(self, log: Path) -> float:
        readings = [probe("reading", log) for _ in range(self.repeats)]
        return median([reading["seconds"] / reading["records"] for reading in readings])

    def _middle(self, measure: Callable[[], float]) -> float:
        return median([measure() for _ in range(self.repeats)])

    def _against_floor(self, what: str, seconds: float, target: float | None = None) -> Result:
        return Result(what, seconds / self.floor, "× floor", target, f"{seconds:.1f} s")

    def _growth(self, what: str, small: Run, large: Run) -> Result:
        detail = f"{small.seconds:.1f} to {large.seconds:.1f} s, {small.megabytes:.0f} to {large.megabytes:.0f} MB"
        return Result(what, large.seconds / small.seconds, "times", 12, detail)


def _first_lanes(loads: list[dict[str, float]]) -> Result:
    return Result(
        "first lanes, after the window opens", median(each["lanes"] - each["shown"] for each in loads), "s", 3
    )


def _until_shown(name: str) -> float:
    figures = probe(name)
    return figures["shown"] - figures["began"]


PARTS: dict[str, Callable[[Suite], Iterator[Result]]] = {
    part.__name__: part
    for part in (
        Suite.report,
        Suite.rivals,
        Suite.window,
        Suite.frames,
        Suite.formats,
        Suite.shapes,
        Suite.record,
        Suite.follow,
        Suite.saved,
        Suite.days,
        Suite.files,
        Suite.bodies,
        Suite.fourfold,
        Suite.tenfold,
    )
}
