"""How the loading process does its orders. Only that process imports this."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Final

from viewer.infer import lay_out, with_consequences
from viewer.ingest.reading import read_start
from viewer.ingest.stored import Growth, StoredSource
from viewer.ingest.stretches import Stretches, activity_of
from viewer.model.inputs import InputError, Options, Progress
from viewer.model.masking import mask
from viewer.model.overview import Overview, Unfinished
from viewer.model.snapshot import Snapshot, Stage
from viewer.pipeline import stages_or_stretches, stretch_snapshots
from viewer.processes import Send
from viewer.saved import is_saved
from viewer.ui.loading.orders import Job, OpenStretch, Read, StretchBegun, Survey
from viewer.ui.loading.wire import Preview, SnapshotEncoder

_SECONDS_BETWEEN_OVERVIEWS: Final = 0.5
_MOST_TIME_ON_OVERVIEWS: Final = 0.05  # each goes through all samples so far


def do(job: Job, send: Send, progress: Progress) -> None:
    encoder = SnapshotEncoder()
    for snapshot in _read(job, send, progress) if isinstance(job, Read) else _of_long_log(job, send, progress):
        timeline = with_consequences(snapshot.timeline) if snapshot.stage == Stage.LANES else snapshot.timeline
        send(encoder.encode(replace(snapshot, timeline=timeline)))


def _read(job: Read, send: Send, progress: Progress) -> Iterator[Snapshot]:
    if job.wants_preview and not any(map(is_saved, job.inputs)):
        with suppress(InputError):  # the start of a log may hold nothing, and the whole reading will say so
            start = Snapshot(Stage.LANES, lay_out(read_start(job.inputs, job.options)))
            send(Preview(SnapshotEncoder().encode(start)))
    grew = _overview_sender(job.options, send) if job.wants_preview else lambda _: None
    opened = stages_or_stretches(job.inputs, job.options, job.folder, progress, grew)
    if not isinstance(opened, Stretches):
        return opened
    from viewer.long_logs.overview import overview_of

    overview = overview_of(opened)
    return _of_long_log(OpenStretch(overview, overview.stretch_at(job.near)), send, progress)


def _of_long_log(job: OpenStretch | Survey, send: Send, progress: Progress) -> Iterator[Snapshot]:
    from viewer.long_logs.overview import stretches_of, surveyed

    if isinstance(job, Survey):
        for overview in surveyed(job.overview):
            send(overview)
        return
    stretches = stretches_of(job.overview)
    stretch = stretches.open(job.number, progress)
    send(StretchBegun(job.overview, job.number))
    yield from stretch_snapshots(stretches, stretch, progress)


def _overview_sender(options: Options, send: Send) -> Growth:
    due = 0.0

    def grew(sources: Sequence[StoredSource]) -> None:
        nonlocal due
        if (began := time.monotonic()) >= due:
            unfinished = Unfinished(mask(sources[-1].facts.name), activity_of(sources[-1:], options).span.end)
            send(Overview(activity_of(sources, options), unfinished=unfinished))
            due = began + max(_SECONDS_BETWEEN_OVERVIEWS, (time.monotonic() - began) / _MOST_TIME_ON_OVERVIEWS)

    return grew
