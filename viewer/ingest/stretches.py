"""A stored log that is too large to hold, cut by time into stretches of about equally many records.

Each record belongs to one stretch. A stretch is read with a margin of its neighbours' records on both sides, and with
what `carry` hands on from all before it. Whoever cuts a stretch leaves that for the next in a scratch file, so any
process can open any stretch.
"""

import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple, TypeVar

import numpy as np

from viewer.ingest.carry import carried_on, needed_by
from viewer.ingest.intake import SourceRows
from viewer.ingest.limits import FARTHEST_FROM_THE_REST
from viewer.ingest.reading import assemble, without_records
from viewer.ingest.rows import Interner, Rows, apply_cut, drop_unused_texts
from viewer.ingest.store import Page
from viewer.ingest.stored import Blob, Store, StoredSource
from viewer.ingest.time_samples import AT_THE_END, TimeSamples, completed, watch_times, with_true_times
from viewer.ingest.unread import why_unread
from viewer.model.inputs import Cut, Options, Progress, Sizes, no_progress
from viewer.model.overview import Activity
from viewer.model.recording import Recording, Source
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.model.units import SECOND
from viewer.scratch import write_named

_T = TypeVar("_T")

_BINS: Final = 480
_USUAL_BACKLOG: Final = 5 * SECOND
_WIDEST_MARGINS: Final = 3
_WORTH_EVENING_OUT: Final = 100_000  # records
_ALWAYS: Final = Span(0, AT_THE_END + 1)

Chosen = tuple[Array, Array, Array]  # masks of a chunk's log lines, audit events and watch events


class Stretch(NamedTuple):
    number: int
    recording: Recording
    core: Span  # the time that is its own, up to but without the end; the first and the last have no outer bound
    own: Array  # the ids of its own records, sorted


class _Placed(NamedTuple):
    """A chunk, and where it lies in time."""

    blob: Blob
    source: int
    span: Span
    watched_until: int
    sampled_rows: Array
    corrections: Array


class Stretches:
    """It is small, and can be pickled."""

    def __init__(self, store: Store, options: Options) -> None:
        stored = [source for source in store.sources if source.facts.has_records]
        self.folder, self._name, self.options = store.folder, os.urandom(8).hex(), options
        self._sources, self._learned = [source.with_parts([]) for source in stored], store.learned
        everything = [source.facts for source in store.sources]
        self.passed_over = (*store.passed_over, *without_records(everything))

        samples = _on_one_clock(stored, self._sources, options)
        self._chunks: list[_Placed] = []
        for number, (source, own) in enumerate(zip(stored, samples, strict=True)):
            self._chunks += _placed(number, source, own.time, self._offset_of(number))
        self.sources = tuple(map(_described, self._sources, stored))
        self.unread = why_unread(
            self.sources, [source.facts.reasons for source in stored], everything, self.passed_over
        )
        kept = _within(TimeSamples.concat(samples), options.cut)
        self.activity = _activity(kept)
        self.cores, self._reaches = _plan(kept, options.sizes)

    def __len__(self) -> int:
        return len(self.cores)

    @property
    def spans(self) -> tuple[Span, ...]:
        """The cores, with the log's own start and end as outer bounds."""
        start, end = self.activity.span
        return tuple(Span(min(max(core.start, start), end), max(min(core.end, end), start)) for core in self.cores)

    @property
    def is_worth_workers(self) -> bool:
        return self.options.sizes.stretch >= self.options.sizes.worth_workers

    def open(self, number: int, progress: Progress = no_progress) -> Stretch:
        """Raises InputError."""
        known = next(earlier for earlier in range(number, -1, -1) if not earlier or self._carry_file(earlier).exists())
        for earlier in range(known, number):
            progress("Catching up with the earlier stretches", (earlier - known) / (number - known))
            self._gather(earlier, Interner())
        interner, reach, wanted = Interner(), self._reaches[number], self.options.cut
        sources = self._gather(number, interner)
        since = wanted.since if not number else max(reach.start, wanted.since or 0)
        recording = assemble(sources, self.passed_over, interner, self._learned, self.options, since)
        by_name = {source.name: source for source in sources}
        own, first = [], 0
        for source in (by_name[each.name] for each in recording.sources):
            assert source.own is not None
            own.append(source.own + first)
            first += source.numbered
        is_last = number == len(self) - 1
        cut = Cut(since, wanted.until if is_last else reach.end, wanted.namespaces)
        recording = replace(recording, cut=cut, continues=not is_last, unread=self.unread or recording.unread)
        return Stretch(number, recording, self.cores[number], np.concatenate(own))

    def kept(self, what: str, number: int, work_out: Callable[[int], _T]) -> _T:
        """Something about a stretch, which the first process that needs it works out and leaves for all others."""
        path = self.folder / f"{self._name}-{what}-{number}"
        if not path.exists():
            write_named(path, pickle.dumps(work_out(number)))
        return pickle.loads(path.read_bytes())

    def count(self, choose: Callable[[Rows, Sequence[str], str], Sequence[Chosen]]) -> Array:
        """A row for each choice, with how many records it takes in each stretch.

        `choose` gets a chunk's rows, their texts and the name of their source.
        """
        counts, bounds, cut = [], [core.start for core in self.cores[1:]], self.options.cut
        for chunk in self._chunks:
            rows, texts = chunk.blob.load()
            logged = with_true_times(rows.logs, chunk.sampled_rows, chunk.corrections).time
            watched = watch_times(rows.watch, chunk.watched_until)
            times = np.concatenate([logged + self._offset_of(chunk.source), rows.audit.time, watched])
            kept = (times >= (cut.since or 0)) & (times <= (cut.until or AT_THE_END))
            places = np.searchsorted(bounds, times, "right")
            choices = choose(rows, texts, self._sources[chunk.source].name)
            counts.append([np.bincount(places[kept & np.concatenate(each)], minlength=len(self)) for each in choices])
        total: Array = np.sum(counts, axis=0)
        return total

    def _gather(self, number: int, interner: Interner) -> list[SourceRows]:
        """The sources that have records in the stretch or carried into it. It also leaves the carry for the next."""
        carried = Rows.concat([])
        if number:
            carried, texts = pickle.loads(self._carry_file(number).read_bytes())
            interner.ids(texts)
        core, reach = self.cores[number], self._reaches[number]
        handover = self._reaches[number + 1].start if number + 1 < len(self) else NONE
        is_left = handover == NONE or self._carry_file(number + 1).exists()
        parts, own, cut, leaving = defaultdict(list), defaultdict(list), defaultdict[int, int](int), [carried]
        for chunk, rows, times, cut_out in self._rows_within(reach, core, interner):
            parts[chunk.source].append(rows)
            own[chunk.source].append(_between(rows, times, core).records())
            cut[chunk.source] += cut_out
            leaving += [] if is_left else [_between(rows, times, Span(0, handover))]
        if not is_left:
            onward = carried_on(Rows.concat(leaving), handover, self.options.sizes.carried, interner)
            texts = drop_unused_texts(onward, list(interner))
            write_named(self._carry_file(number + 1), pickle.dumps((onward, texts), protocol=5))
        del leaving
        needed = needed_by([rows for each in parts.values() for rows in each], carried, reach.start, interner)
        sources = []
        for index in sorted({*parts, *(source for table in needed.tables() for source in table.source.tolist())}):
            old = [table.take(np.flatnonzero(table.source == index)) for table in needed.tables()]
            source = self._sources[index]
            sources.append(
                replace(
                    source,
                    parts=[Rows(*(table.take(np.argsort(table.record)) for table in old)), *parts[index]],  # type: ignore[arg-type]
                    own=np.sort(np.concatenate([carried.skipped.record, *own[index]])),
                    cut=cut[index],
                    warnings=[*source.warnings],
                    formats={**source.formats},
                )
            )
        return sources

    def _rows_within(
        self, reach: Span, core: Span, interner: Interner
    ) -> Iterator[tuple[_Placed, Rows, list[Array], int]]:
        """Of each chunk: its rows, their times table by table, and how many the user's cut has left out."""
        wanted = Cut(self.options.cut.since, self.options.cut.until)
        for chunk in self._chunks:
            if chunk.span.end < reach.start or chunk.span.start >= reach.end:
                continue
            whole, texts = chunk.blob.load()
            whole = replace(whole, logs=with_true_times(whole.logs, chunk.sampled_rows, chunk.corrections))
            rows = apply_cut(whole, wanted, {})
            # What has no time, or is cut out, counts where its chunk begins.
            begins_here = core.start <= chunk.span.start < core.end
            times = [
                rows.logs.time + self._offset_of(chunk.source),
                rows.audit.time,
                watch_times(rows.watch, chunk.watched_until),
                np.full(len(rows.skipped), chunk.span.start if begins_here else NONE),
            ]
            cut_out, rows = (whole.count() - rows.count()) * begins_here, _between(rows, times, reach)
            rows.renumber_texts(
                interner.ids(texts if rows.count() == whole.count() else drop_unused_texts(rows, texts))
            )
            for table in rows.tables():
                table.source[:] = chunk.source
            yield chunk, rows, [time[(time >= reach.start) & (time < reach.end)] for time in times], cut_out

    def _offset_of(self, source: int) -> int:
        return self.options.clock_offsets.get(self._sources[source].name, 0)

    def _carry_file(self, number: int) -> Path:
        return self.folder / f"{self._name}-{number}"


def open_stored(store: Store, options: Options) -> Recording | Stretches:
    """The very recording that `read` gives, if it is small enough to hold. Raises InputError."""
    if store.weight > options.sizes.whole and len(stretches := Stretches(store, options)) > 1:
        return stretches
    interner = Interner()
    sources = [source.load(interner) for source in store.sources]
    for source in sources:  # so that the recording outlives the store
        source.pages = [Page(page.content, page.starts, page.sizes, page.lines) for page in source.pages]
    return assemble(sources, store.passed_over, interner, store.learned, options, options.cut.since)


def activity_of(sources: Sequence[StoredSource], options: Options) -> Activity:
    """Of a store that may still be growing."""
    samples = _on_one_clock(sources, [source.with_parts([]) for source in sources], options)
    return _activity(_within(TimeSamples.concat(samples), options.cut))


def _described(facts: SourceRows, source: StoredSource) -> Source:
    skipped, warnings = facts.reasons.total(), tuple(facts.warnings)
    return Source(facts.name, facts.file.input, tuple(facts.formats), source.records, skipped, 0, facts.cut, warnings)


def _on_one_clock(stored: Sequence[StoredSource], sources: Sequence[SourceRows], options: Options) -> list[TimeSamples]:
    samples = [TimeSamples.concat(chunk.samples for chunk in source.chunks) for source in stored]
    return [
        each.updated(time=time + (each.row != NONE) * options.clock_offsets.get(source.name, 0))
        for source, each, time in zip(sources, samples, completed(sources, samples, options), strict=True)
    ]


def _placed(number: int, source: StoredSource, times: Array, offset: int) -> Iterator[_Placed]:
    """`times` are those of all its samples. A chunk that has none lies with the one before it."""
    span = Span(*[int(times[0]) if len(times) else 0] * 2)
    ends = np.cumsum([len(chunk.samples) for chunk in source.chunks])
    for chunk, own in zip(source.chunks, np.split(times, ends[:-1]), strict=True):
        span = Span(int(own.min()), int(own.max())) if len(own) else Span(span.end, span.end)
        samples = chunk.samples
        chosen = (samples.row != NONE) & samples.missing_parts.any()
        corrections = (own - offset - samples.time)[chosen]
        yield _Placed(chunk.blob, number, span, chunk.watched_until, samples.row[chosen], corrections)


def _between(rows: Rows, times: list[Array], span: Span) -> Rows:
    masks = ((time >= span.start) & (time < span.end) for time in times)
    return Rows(*(table if mask.all() else table.take(mask) for table, mask in zip(rows.tables(), masks, strict=True)))  # type: ignore[arg-type]


def _within(samples: TimeSamples, cut: Cut) -> TimeSamples:
    """In the order of time."""
    kept = samples.take((samples.time >= (cut.since or 0)) & (samples.time <= (cut.until or AT_THE_END)))
    return kept.take(np.argsort(kept.time, kind="stable"))


def _plan(samples: TimeSamples, sizes: Sizes) -> tuple[list[Span], list[Span]]:
    """The cores, and the same with their margins."""
    samples = samples.take(samples.time != AT_THE_END)
    before, total = np.cumsum(samples.weight, dtype=np.int64) - samples.weight, int(samples.weight.sum())
    if total <= sizes.whole:
        return [_ALWAYS], [_ALWAYS]

    def time_after(records: Array) -> Array:
        return samples.time[np.minimum(np.searchsorted(before, records), len(before) - 1)]

    count = -(-total // sizes.stretch)
    if total >= _WORTH_EVENING_OUT:
        count += count % 2  # two are analysed at a time, and the last should not run alone
    bounds = np.unique(time_after(np.arange(1, count) * total // count))
    bounds = bounds[bounds > samples.time[0]]
    # Records with one stamp stay together, so a margin is counted from the far side of those at the bound.
    first, last = (
        before[np.searchsorted(samples.time, bounds, side) - (side == "right")] for side in ("left", "right")
    )
    # In a burst the margin's records cover little time, while queues are at their longest.
    widened = np.maximum(bounds - _USUAL_BACKLOG, time_after(first - _WIDEST_MARGINS * sizes.margin))
    since = np.minimum(time_after(first - sizes.margin), widened)
    starts = [_ALWAYS.start, *bounds.tolist()], [_ALWAYS.start, *since.tolist()]
    ends = [*bounds.tolist(), _ALWAYS.end], [*(time_after(last + sizes.margin) + 1).tolist(), _ALWAYS.end]
    return list(map(Span, starts[0], ends[0])), list(map(Span, starts[1], ends[1]))


def _activity(samples: TimeSamples) -> Activity:
    samples = samples.take(samples.time != AT_THE_END)
    samples = samples if samples.is_rough.all() else samples.take(~samples.is_rough)
    if not len(samples):
        return Activity(Span(0, 1), (), ())
    samples = samples.take(np.abs(samples.time - samples.time[len(samples) // 2]) <= FARTHEST_FROM_THE_REST)
    span = Span(int(samples.time[0]), int(samples.time[-1]) + 1)
    count = min(_BINS, max(len(samples) // 8, 1))  # with fewer samples in a bin, chance would show as structure
    bins = np.minimum((samples.time - span.start) / span.length * count, count - 1).astype(np.int64)
    records, failures = (
        np.bincount(bins, each, count).astype(int).tolist() for each in (samples.weight, samples.failures)
    )
    return Activity(span, tuple(records), tuple(failures))
