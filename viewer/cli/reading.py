"""What all commands share: paths, the flags that say how to read them, and the reading itself."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from functools import partial, wraps
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Final, TypeVar

import click

from viewer import scratch
from viewer.cli.console import ProgressLine, complain, on_screen
from viewer.model.inputs import Cut, Input, Options, Pasted, Spooled
from viewer.model.units import YEARS, parse_moment, parse_offset, parse_zone

if TYPE_CHECKING:
    from viewer.ingest.stretches import Stretches
    from viewer.long_logs.digest import Wanted
    from viewer.long_logs.reports import LongReport
    from viewer.model.items import Shown
    from viewer.model.snapshot import Snapshot
    from viewer.model.timeline import Timeline


filter_flag = click.option(
    "--filter", "filter_text", metavar="FILTER", default="", help="Show only what matches: 'kind:Secret code:409'."
)


def check_filter(text: str) -> None:
    """Finds what mistakes it can before the logs are read, which may take a while."""
    if text.strip():
        from viewer.queries.filter.fields import field_of
        from viewer.queries.filter.syntax import parse

        with pointing_at_mistake(text):
            for term in parse(text):
                field_of(term)


def shown_by(text: str, timeline: "Timeline") -> "Shown | None":
    if not text.strip():
        return None
    from viewer.queries.filter import apply_filter

    with pointing_at_mistake(text):
        return apply_filter(timeline, text)


@contextmanager
def pointing_at_mistake(text: str) -> Iterator[None]:
    from viewer.queries.filter import FilterError

    try:
        yield
    except FilterError as error:
        pointer = " " * error.position + "^" * error.length
        raise click.ClickException(f"--filter: {error.message}\n  {text}\n  {pointer}") from error


_T = TypeVar("_T")

_STANDARD_INPUT: Final = "-"
_PIECE: Final = 1 << 20  # bytes
_FLAGS: Final = (
    click.option("--since", metavar="TIME", help="Read nothing older: 2025-03-14T09:26:00Z, or an age such as 2h."),
    click.option("--until", metavar="TIME", help="Read nothing newer."),
    click.option("-n", "--namespace", "namespaces", metavar="NAME", multiple=True, help="Read only these namespaces."),
    click.option("--year", type=int, metavar="YEAR", help="The year of stamps that have none, as in klog."),
    click.option("--zone", metavar="ZONE", help="The zone of stamps that have none: UTC, +02:00 or Europe/Berlin."),
    click.option(
        "--clock-offset",
        "offsets",
        metavar="SOURCE=DURATION",
        multiple=True,
        help="Add this to a log's stamps, in place of the estimate: manager.log=-250ms.",
    ),
    click.option(
        "--dialect",
        "dialects",
        metavar="FILE",
        type=click.Path(path_type=Path, readable=False),
        multiple=True,
        help="Read with this dialect too: a TOML file, or a folder of them.",
    ),
)


def with_reading_flags(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the flags, and hands them to the command as one `options`."""

    @wraps(command)
    def gathered(
        *,
        since: str | None,
        until: str | None,
        namespaces: Sequence[str],
        year: int | None,
        zone: str | None,
        offsets: Sequence[str],
        dialects: Sequence[Path],
        **others: Any,
    ) -> int:
        if year is not None and year not in YEARS:
            raise click.UsageError(f"--year: {year} is not between {YEARS[0]} and {YEARS[-1]}.")
        time_zone = None if zone is None else parsed("--zone", parse_zone, zone)
        clock_offsets = dict(parsed("--clock-offset", _clock_offset, text) for text in offsets)
        cut = _cut(since, until, namespaces, time_zone)
        return command(options=Options(cut, year, time_zone, clock_offsets, dialects=tuple(dialects)), **others)

    decorated: Callable[..., int] = gathered
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated


def parsed(flag: str, parse: Callable[[str], _T], text: str) -> _T:
    try:
        return parse(text)
    except ValueError as error:
        raise click.UsageError(f"{flag}: {error}") from error


def _cut(since: str | None, until: str | None, namespaces: Sequence[str], zone: tzinfo | None) -> Cut:
    start, end = (
        None if text is None else parsed(flag, lambda text: parse_moment(text, zone), text)
        for flag, text in (("--since", since), ("--until", until))
    )
    if start is not None and end is not None and start > end:
        raise click.UsageError("--since is later than --until, which leaves nothing to read.")
    return Cut(start, end, frozenset(name.strip() for names in namespaces for name in names.split(",") if name.strip()))


def _clock_offset(text: str) -> tuple[str, int]:
    source, _, offset = text.rpartition("=")
    if not source:
        raise ValueError(f"{text!r} names no source. Write it as manager.log=-250ms.")
    return source, parse_offset(offset)


def inputs_from(paths: Sequence[str]) -> list[Input]:
    """Pipes are read here and now: they can be read only once, and only by this process."""
    if paths.count(_STANDARD_INPUT) > 1:
        raise click.UsageError("Standard input can be read only once.")
    if "" in paths:
        raise click.UsageError("One of the paths is empty.")
    return [_input(path) for path in paths]


def _input(path: str) -> Input:
    try:
        if path != _STANDARD_INPUT:
            if not Path(path).is_fifo():
                return Path(path)
            with Path(path).open("rb") as pipe:
                return _drained(path, pipe)
        if on_screen(sys.stdin):
            complain("Reading standard input. Paste the log, then press Ctrl+D.")
        return _drained("stdin", sys.stdin.buffer) if sys.stdin else Pasted("stdin", b"")
    except OSError as error:
        raise click.ClickException(f"Cannot read {path}: {error.strerror or error}.") from error


def _drained(name: str, pipe: IO[bytes]) -> Pasted:
    """Much text goes to a scratch file, which lasts as long as the command."""
    head = pipe.read(scratch.WORTH_DISK)
    is_zip = head.startswith(b"PK")  # as a saved investigation is, which is read from memory
    if is_zip or not (folder := _for_the_command(scratch.scratch_for([Pasted(name, head)]))):
        return Pasted(name, head + (pipe.read() if len(head) == scratch.WORTH_DISK else b""))
    with scratch.ScratchFile(folder) as file:
        for piece in chain([head], iter(partial(pipe.read, _PIECE), b"")):
            file.write(piece)
    return Spooled(name, head[:_PIECE], path=file.path)


def _for_the_command(held: scratch.Scratch | None) -> Path | None:
    return click.get_current_context().with_resource(held).folder if held else None


def analyse_or_cut(inputs: Sequence[Input], options: Options) -> "Snapshot | Stretches":
    """The finished analysis; or, of logs too large to hold, their stretches."""
    from viewer.ingest.stretches import Stretches
    from viewer.pipeline import finished, stages_or_stretches

    folder = _for_the_command(scratch.scratch_for(inputs))
    with ProgressLine() as progress:
        opened = stages_or_stretches(inputs, options, folder, progress)
        return opened if isinstance(opened, Stretches) else finished(opened)


def analyse_by_any_means(inputs: Sequence[Input], options: Options) -> "Snapshot | Stretches":
    """As `analyse_or_cut`, but in memory where scratch files fail. Budgets and comparisons must work without a disk."""
    try:
        return analyse_or_cut(inputs, options)
    except scratch.ScratchError as error:
        complain(f"Warning: {error}")
    return analyse(inputs, options, "There are no scratch files")


def analyse(inputs: Sequence[Input], options: Options, reason: str) -> "Snapshot":
    """In one piece, however large. `reason` says what needs that."""
    from viewer.pipeline import load

    warn_of_memory(inputs, options, reason)
    with ProgressLine() as progress:
        return load(inputs, options, progress)


def warn_of_memory(inputs: Sequence[Input], options: Options, reason: str) -> None:
    from viewer.pipeline import memory_warning

    if warning := memory_warning(inputs, options, reason):
        complain(f"Warning: {warning} --since, --until and --namespace read less.")


def report_on(stretches: "Stretches", wanted: "Wanted") -> "LongReport":
    from viewer.long_logs.digest import digests
    from viewer.long_logs.reports import LongReport

    with ProgressLine() as progress, pointing_at_mistake(wanted.filter_text):
        return LongReport(stretches, digests(stretches, wanted, progress), bool(wanted.filter_text.strip()))


def check_offsets(options: Options, *runs: "Snapshot | Stretches") -> None:
    from viewer.model.snapshot import Snapshot
    from viewer.report.naming import NotFoundError, check_sources

    read = (run.timeline.recording if isinstance(run, Snapshot) else run for run in runs)
    try:
        check_sources(options.clock_offsets, [source for each in read for source in each.sources])
    except NotFoundError as error:
        raise click.UsageError(f"--clock-offset: {error}") from error


def warn_of_losses(run: "Snapshot | LongReport") -> None:
    from viewer.model.snapshot import Snapshot
    from viewer.report.outline import losses, losses_in

    notes = losses(run.timeline.recording) if isinstance(run, Snapshot) else losses_in(run.sources, run.remarks)
    complain(*(f"{label}: {sentence}" for label, sentence in notes))
