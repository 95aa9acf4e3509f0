"""A few times from each chunk: enough to complete all its stamps, to cut a log evenly, and to draw its overview."""

from collections.abc import Sequence
from typing import Final
from zlib import crc32

import numpy as np

from viewer.ingest.complete_timestamps import Undated, complete_times
from viewer.ingest.intake import SourceRows
from viewer.ingest.rows import DraftLogs, DraftWatch, Form, Rows
from viewer.model.arrays import group_ids, run_ends, run_starts
from viewer.model.inputs import Options
from viewer.model.recording import AuditEvents, Level, SkippedLines
from viewer.model.table import NONE, Array, Choice, Flag, Hash, Row, SmallNumber, Table, Time
from viewer.model.units import MINUTE

AT_THE_END: Final = 2**62  # stands for the time of what has none
_MOST_APART: Final = 256  # rows
_FEWEST: Final = 16  # samples of a table, so that a short source counts where it should
_ZONE_STEP: Final = 15 * MINUTE


class TimeSamples(Table):
    """Those of log records come first. The earliest and the latest record of a chunk are among them."""

    row: Row  # of a log record; NONE for any other
    time: Time
    missing_parts: Choice
    outer_time: Time
    pod: Hash
    is_rough: Flag  # a time from inside an object, which may be days old
    weight: SmallNumber  # of the records that it stands for
    failures: SmallNumber  # among those: errors, conflicts and rejections


def sample_times(rows: Rows, texts: Sequence[str], watched_until: int, weight: int) -> TimeSamples:
    """`weight` is shared out among the samples."""
    logs, audit, watch, parts = rows.logs, rows.audit, rows.watch, []
    share = weight / max(rows.count(), 1)
    if len(logs):
        row, columns = _sample(logs.time, logs.level == Level.ERROR, share, _alike_in_what_they_lack(logs))
        pods = [crc32(texts[pod].encode()) >> 1 for pod in logs.pod[row].tolist()]
        columns |= {"row": row, "missing_parts": logs.missing_parts[row], "outer_time": logs.outer_time[row]}
        parts.append(TimeSamples.of(len(row), pod=pods, **columns))
    if len(audit):
        row, columns = _sample(audit.time, (audit.code == 409) | (audit.code == 429) | (audit.code >= 500), share)
        parts.append(TimeSamples.of(len(row), **columns))
    if len(watch):
        row, columns = _sample(watch_times(watch, watched_until), np.zeros(len(watch), bool), share)
        parts.append(TimeSamples.of(len(row), is_rough=~watch.has_arrival[row], **columns))
    return parts[0] if len(parts) == 1 else TimeSamples.concat(parts)


def watch_times(watch: DraftWatch, watched_until: int, timeless: int = AT_THE_END) -> Array:
    """When each record arrived, or else the latest time that any object up to it states."""
    stated = np.maximum.accumulate(np.maximum(watch.time, watched_until))
    times = np.where(watch.has_arrival, watch.time, stated)
    return np.where((times == NONE) | (watch.form > Form.NOTE), timeless, times)


def completed(sources: Sequence[SourceRows], samples: Sequence[TimeSamples], options: Options) -> list[Array]:
    """The true time of each source's samples. What had to be guessed is added to the sources' warnings."""
    if not any(each.missing_parts.any() for each in samples):
        return [each.time for each in samples]
    undated = []
    for source, each in zip(sources, samples, strict=True):
        own, others = each.take(each.row != NONE), each.time[(each.row == NONE) & ~each.is_rough]
        logs = DraftLogs.of(
            len(own), **{name: getattr(own, name) for name in DraftLogs.columns().keys() & own.columns()}
        )
        rows = Rows(logs, AuditEvents.of(len(others), time=others), DraftWatch.of(), SkippedLines.of())
        undated.append(Undated(source.name, rows, source.begun, source.file.modified, source.warnings))
    complete_times(undated, options)
    times = [each.time.copy() for each in samples]
    for time, each, dated in zip(times, samples, undated, strict=True):
        time[each.row != NONE] = dated.rows.logs.time
    return times


def with_true_times(logs: DraftLogs, sampled_rows: Array, corrections: Array) -> DraftLogs:
    """A chunk's records, given what completing added to the time of each sampled one."""
    if not logs.missing_parts.any():
        return logs
    group, first = _alike_in_what_they_lack(logs)
    return logs.updated(time=logs.time + corrections[np.searchsorted(sampled_rows, first)][group], missing_parts=0)


def _alike_in_what_they_lack(logs: DraftLogs) -> tuple[Array, Array]:
    """Groups whose stamps all take the same correction, and the first row of each."""
    if not logs.missing_parts.any():
        return np.zeros(len(logs), np.int64), np.arange(min(len(logs), 1))
    # An hour comes twice when summer time ends, and a time of day again after midnight.
    order, rounds = np.lexsort((logs.pod, logs.missing_parts)), np.zeros(len(logs), np.int64)
    rounds[order] = np.cumsum(np.diff(logs.time[order], prepend=0) < -_ZONE_STEP)
    return group_ids(logs.missing_parts, logs.pod, rounds, logs.time // _ZONE_STEP)


def _sample(
    time: Array, failed: Array, share: float, groups: tuple[Array, Array] | None = None
) -> tuple[Array, dict[str, Array]]:
    """The sampled rows, with their times, weights and failures. `share` is the weight of one row."""
    is_sampled = np.zeros(len(time) + 1, bool)
    is_sampled[:: min(max(len(time) // _FEWEST, 1), _MOST_APART)] = is_sampled[-1] = True
    if groups is None or len(groups[1]) == 1:
        is_sampled[time.argmin()] = is_sampled[len(time) - 1 - time[::-1].argmax()] = True
    else:
        group, first = groups
        order = np.lexsort((time, group))
        is_sampled[order[run_starts(group[order]) | run_ends(group[order])]] = is_sampled[first] = True
    bounds = is_sampled.nonzero()[0]
    rows, failures = bounds[:-1], np.add.reduceat(failed, bounds[:-1], dtype=np.int32)
    return rows, {"time": time[rows], "weight": np.ceil((bounds[1:] - rows) * share), "failures": failures}
