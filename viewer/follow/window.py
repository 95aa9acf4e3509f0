"""The trailing window: the newest lines of every source, and the older ones that are needed to understand them.

Lines are kept as text, and the last reading of them tells their times. All sources are cut at one time, `since`. From
before it stay the newest start-up lines of each controller, the last state of each watched object, the recorder's last
note on each watch, and the header of a table.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np

from viewer.follow.tails import Tail, weight_of
from viewer.ingest.store import PagedStore
from viewer.model.arrays import group_ids
from viewer.model.inputs import Pasted
from viewer.model.recording import Mark, RawStore, Recording, Sighting
from viewer.model.table import NONE, Array

_START_UP: Final = (Mark.WATCH_STARTED, Mark.WORKERS_STARTED, Mark.LEADER_WON, Mark.LEADER_LOST, Mark.SHUTDOWN)
_MOST_START_UP_LINES: Final = 2_000  # of one source, through which any number of pods may pass
_LONGEST_RECORD: Final = 2_000  # lines at the end of a source that may be a record still being written
_NEVER: Final = np.iinfo(np.int64).max


@dataclass
class _Lines:
    texts: list[bytes] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # in the file, from 1
    weights: list[int] = field(default_factory=list)
    carried: int = 0  # so many of the first are from before the window
    times: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # never falling; NONE with no record
    starts: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # the lines on which a record begins
    source: int = NONE  # in the last reading

    def drop(self, stop: int, carried: list[int]) -> None:
        """Drops the lines before `stop`, but for the carried ones."""
        self.texts[:stop] = [self.texts[row] for row in carried]
        self.numbers[:stop] = [self.numbers[row] for row in carried]
        self.weights[:stop] = [self.weights[row] for row in carried]
        self.times, self.carried = np.append(self.times[carried], self.times[stop:]), len(carried)


@dataclass(frozen=True)
class _Renumbered:
    """A raw store whose lines have their numbers in the files, and not in the window."""

    store: RawStore
    numbers: Sequence[Array]  # by source

    def text(self, record: int) -> str:
        return self.store.text(record)

    def texts(self, records: Array) -> Iterator[str]:
        return self.store.texts(records)

    def place(self, record: int) -> tuple[int, int]:
        source, line = self.store.place(record)
        return source, int(self.numbers[source][min(line, len(self.numbers[source])) - 1])


class Window:
    def __init__(self, most_weight: int) -> None:
        self._most_weight = most_weight
        self._lines: dict[Tail, _Lines] = {}
        self.since: int | None = None  # None until a record has left
        self.left = 0  # lines

    @property
    def tails(self) -> list[Tail]:
        """Those with lines, in the order of `inputs`."""
        return list(self._lines)

    def add(self, tail: Tail, texts: list[bytes]) -> None:
        """The lines that were just taken from it."""
        lines = self._lines.setdefault(tail, _Lines())
        lines.texts += texts
        lines.numbers += range(tail.taken - len(texts) + 1, tail.taken + 1)
        lines.weights += map(weight_of, texts)

    def remove(self, tail: Tail) -> None:
        del self._lines[tail]

    def inputs(self) -> list[Pasted]:
        return [
            Pasted(tail.name, b"".join(lines.texts if tail.ended and not tail.behind else _finished(lines.texts)))
            for tail, lines in self._lines.items()
        ]

    def latest(self, tail: Tail) -> int:
        """The time of its last line, or NONE."""
        return int(self._lines[tail].times.max(initial=NONE)) if tail in self._lines else NONE

    def lines_after(self, tail: Tail, time: int) -> int:
        return int(np.count_nonzero(self._lines[tail].times > time)) if tail in self._lines else 0

    def as_in_files(self, recording: Recording, places: Mapping[Tail, int]) -> Recording:
        """A reading of `inputs`, with true line numbers. `places` tells which of the user's inputs a tail is from."""
        held = self.tails
        tails = [held[source.input] for source in recording.sources]
        sources = (replace(each, input=places[tail]) for each, tail in zip(recording.sources, tails, strict=True))
        store = _Renumbered(recording.unmasked, [np.array(self._lines[tail].numbers) for tail in tails])
        return replace(recording, sources=tuple(sources), unmasked=store)

    def date(self, recording: Recording | None) -> None:
        """Take the times of the lines from a reading of `inputs`; None if that found no record."""
        held = list(self._lines.values())
        for lines in held:
            lines.times, lines.starts, lines.source = np.full(len(lines.texts), NONE), np.zeros(0, np.int64), NONE
        if recording:
            for index, source in enumerate(recording.sources):
                _date(held[source.input], recording, index)

    def slide(self, recording: Recording | None, unwanted_before: int | None, unseen_after: int | None) -> None:
        """Drop the oldest lines until the rest fit. Call `date` first, with the same reading."""
        held = list(self._lines.values())
        if not held:
            return
        times = np.concatenate([lines.times[lines.carried :] for lines in held])
        weights = np.concatenate([np.array(lines.weights[lines.carried :], np.int64) for lines in held])
        owner = np.repeat(np.arange(len(held)), [len(lines.texts) - lines.carried for lines in held])
        order = np.argsort(times, kind="stable")
        order = order[times[order] <= (unseen_after or _NEVER)]
        over = np.cumsum(weights[order][::-1])[::-1] > self._most_weight
        leaves = order[over | ((times[order] != NONE) & (times[order] < (unwanted_before or NONE)))]
        if not len(leaves):
            return
        if (newest := int(times[leaves].max())) != NONE:
            # Lines that share a coarse stamp with the last to leave must still be read.
            has_twin = np.count_nonzero(times == newest) > np.count_nonzero(times[leaves] == newest)
            self.since = max(self.since or NONE, newest + (not has_twin))
        counts = np.bincount(owner[leaves], minlength=len(held)).tolist()
        for (tail, lines), count in zip(list(self._lines.items()), counts, strict=True):
            if count:
                self._drop(tail, lines, lines.carried + count, recording, unwanted_before or 0)

    def _drop(self, tail: Tail, lines: _Lines, stop: int, recording: Recording | None, wanted_from: int) -> None:
        length, following = len(lines.texts), lines.starts[lines.starts >= stop]
        stop = int(following[0]) if len(following) else stop
        if not len(following) and not tail.ended:
            last = int(lines.starts[-1]) if len(lines.starts) else 0
            stop = length if _is_whole(lines.texts[-1]) else max(last, length - _LONGEST_RECORD, lines.carried)
        carried = _carried(lines, recording, stop) if recording and lines.source != NONE else [*range(lines.carried)]
        gone = np.setdiff1d(np.arange(stop), carried)
        self.left += int(np.count_nonzero(lines.times[gone] >= wanted_from))
        lines.drop(stop, carried)
        if not lines.texts:
            self.remove(tail)


def _is_whole(line: bytes) -> bool:
    return line.startswith(b"{") and line.rstrip().endswith(b"}")


def _finished(texts: list[bytes]) -> list[bytes]:
    """Without an indented JSON record that is still being written, whether alone or in an array."""
    for row in reversed(range(max(len(texts) - _LONGEST_RECORD, 0), len(texts))):
        line = texts[row].rstrip()
        if line in (b"{", b"  {"):
            return texts[:row]
        if not line.startswith(b" ") or line in (b"  }", b"  },"):
            break
    return texts


def _lines_of(recording: Recording, records: Array, lines: _Lines) -> Array:
    assert isinstance(recording.unmasked, PagedStore)
    return np.minimum(recording.unmasked.lines_of(records), len(lines.texts)) - 1


def _date(lines: _Lines, recording: Recording, source: int) -> None:
    """A line has the earliest time from it on, so that a stamp from the future holds nothing back."""
    times = np.full(len(lines.texts), _NEVER)
    for table in (recording.logs, recording.audit, recording.watch, recording.watch_notes):
        own = table.source == source
        # A note on a gap is dated back to when that began.
        if table is not recording.watch_notes or not (times != _NEVER).any():
            np.minimum.at(times, _lines_of(recording, table.record[own], lines), table.time[own])
    dated = np.flatnonzero(times != _NEVER)
    others = [table.record[table.source == source] for table in (recording.watch_notes, recording.events)]
    lines.starts, lines.source = np.union1d(dated, _lines_of(recording, np.concatenate(others), lines)), source
    if len(dated):
        times[dated[-1] :] = times[dated[-1]]
        lines.times = np.minimum.accumulate(times[::-1])[::-1]


def _carried(lines: _Lines, recording: Recording, stop: int) -> list[int]:
    """Which of the lines before `stop` stay."""

    def newest(records: Array, among: Array, *key: Array) -> tuple[Array, Array]:
        """For each key, its last row before `stop`, and the line of that."""
        rows = np.flatnonzero(among)
        at = _lines_of(recording, records[rows], lines)
        rows, at = rows[at < stop][::-1], at[at < stop][::-1]
        last = group_ids(*(column[rows] for column in key))[1] if len(rows) else rows
        return rows[last], at[last]

    logs, watch, notes, source = recording.logs, recording.watch, recording.watch_notes, lines.source
    starting = (logs.source == source) & np.isin(logs.mark, _START_UP)
    _, start_up = newest(logs.record, starting, logs.pod, logs.controller, logs.mark, logs.detail)
    _, noted = newest(notes.record, notes.source == source, notes.resource, notes.namespace)
    is_object = (watch.source == source) & (watch.kind != recording.strings.find("Event"))
    rows, states = newest(watch.record, is_object, watch.kind, watch.namespace, watch.name)
    kept = {*np.sort(start_up)[-_MOST_START_UP_LINES:].tolist(), *noted.tolist()}
    states = states[watch.type[rows] != Sighting.DELETED]
    ends = np.append(lines.starts, stop)[np.searchsorted(lines.starts, states, "right")]
    for first, end in zip(states.tolist(), ends.tolist(), strict=True):
        kept.update(range(first, first + 1 if _is_whole(lines.texts[first]) else min(end, stop)))
    if "CSV" in recording.sources[source].formats:
        kept.add(0)
    return sorted(kept)
