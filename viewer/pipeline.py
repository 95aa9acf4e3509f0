"""Inputs to snapshots: the one way in, for the window, the command line and the API."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Final

from viewer import saved
from viewer.findings import find_limits, find_storms
from viewer.infer import explain, learn
from viewer.infer.lessons import Exchange, Lessons
from viewer.ingest import read
from viewer.ingest.stored import Growth, StoredSource, read_into
from viewer.ingest.stretches import Stretch, Stretches, open_stored
from viewer.memory import release_free_memory
from viewer.model.inputs import Input, Options, Progress, no_progress
from viewer.model.recording import Recording
from viewer.model.snapshot import Severity, Snapshot, Stage
from viewer.scratch import reaches
from viewer.timeline import build_timeline

_BYTES_PER_RECORD: Final = 500  # between a log line and an audit event
_NEIGHBOURS: Final = 2  # on either side, that a stretch may learn from
_CHUNKS_BETWEEN_RELEASES: Final = 100


def load(inputs: Sequence[Input], options: Options | None = None, progress: Progress = no_progress) -> Snapshot:
    """The finished analysis. Raises InputError if nothing can be read."""
    return finished(stages(inputs, options or Options(), progress))


def stages(inputs: Sequence[Input], options: Options, progress: Progress = no_progress) -> Iterator[Snapshot]:
    """The snapshots of logs or of saved investigations, up to the finished one. All is held in memory."""
    if any(map(saved.is_saved, inputs)):
        return saved.snapshots(inputs, options, progress, snapshots)
    return snapshots(read(inputs, options, progress), options, progress)


def memory_warning(inputs: Sequence[Input], options: Options, reason: str) -> str:
    """For a caller that must hold all of the logs, to say before it reads them; "" unless they are large."""
    if any(map(saved.is_saved, inputs)) or not reaches(inputs, options.sizes.whole * _BYTES_PER_RECORD):
        return ""
    return f"{reason}, so these large logs are held in memory whole, at about 1 GB for each million records."


def stages_or_stretches(
    inputs: Sequence[Input], options: Options, folder: Path | None, progress: Progress, grew: Growth = lambda _: None
) -> Iterator[Snapshot] | Stretches:
    """As `stages`. With a scratch folder, it reads by way of that, and cuts logs that are too large to hold."""
    if not folder or any(map(saved.is_saved, inputs)):
        return stages(inputs, options, progress)
    chunks = count(1)

    def has_grown(sources: Sequence[StoredSource]) -> None:
        if not next(chunks) % _CHUNKS_BETWEEN_RELEASES:
            release_free_memory()
        grew(sources)

    store = read_into(folder, inputs, options, progress, has_grown)
    progress("Reading", 1)
    opened = open_stored(store, options)
    del store
    if not isinstance(opened, Stretches):
        return snapshots(opened, options, progress)
    release_free_memory()
    return opened


def finished(staged: Iterable[Snapshot]) -> Snapshot:
    return deque(staged, maxlen=1).pop()


def stretch_snapshots(stretches: Stretches, stretch: Stretch, progress: Progress = no_progress) -> Iterator[Snapshot]:
    """Findings that lie wholly in a margin go: the neighbouring stretch sees more of what surrounds them.

    One that lasts until the log ends stays, however long it has been silent, as only the last stretch can tell that.
    """
    core, is_last = stretch.core, not stretch.recording.continues
    exchange = partial(_exchange_with_neighbours, stretches, stretch.number)
    for snapshot in snapshots(stretch.recording, stretches.options, progress, exchange):
        kept = {each.id for each in snapshot.findings if each.span.start < core.end and each.span.end >= core.start}
        kept |= {each.id for each in snapshot.findings if each.ongoing and is_last}
        kept |= {each.parent_id for each in snapshot.findings if each.id in kept}
        yield replace(snapshot, findings=tuple(each for each in snapshot.findings if each.id in kept))


def _exchange_with_neighbours(stretches: Stretches, number: int, own: Lessons) -> Iterator[Lessons]:
    """Each stretch's lessons are of its own records alone, so it makes no difference who works them out, or when."""

    def learn_from(other: int) -> Lessons:
        return learn(build_timeline(stretches.open(other).recording), stretches.options.clock_offsets)

    stretches.kept("lessons", number, lambda _: own)
    # A report has dealt with the earlier ones already.
    nearest = [*reversed(range(number)[-_NEIGHBOURS:]), *range(number + 1, len(stretches))[:_NEIGHBOURS]]
    return (stretches.kept("lessons", other, learn_from) for other in nearest)


def snapshots(
    recording: Recording, options: Options, progress: Progress = no_progress, exchange: Exchange | None = None
) -> Iterator[Snapshot]:
    """One snapshot per stage, so that lanes can be shown while causes are still being inferred.

    The first has no conflicts, waits or markers. One who shows it adds those, with `infer.with_consequences`.
    """
    progress("Building the timeline", 0)
    timeline = build_timeline(recording)
    yield Snapshot(Stage.LANES, timeline)
    timeline = explain(timeline, options.clock_offsets, progress, exchange)
    yield Snapshot(Stage.CAUSES, timeline)
    progress("Looking for storms", 0)
    findings = find_storms(timeline)
    if recording.continues:  # only what has not stopped is critical, and only the end of the log can tell
        findings = tuple(replace(each, severity=min(each.severity, Severity.WARNING)) for each in findings)
    yield Snapshot(Stage.FINDINGS, timeline, findings, find_limits(timeline))
