"""Records that were saved twice: in overlapping files, or in overlapping exports that were joined into one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Final

import numpy as np

from viewer.ingest.rows import DraftLogs, Interner, Rows
from viewer.model.arrays import group_ids, mask_of, rank_in_group
from viewer.model.recording import AuditEvents
from viewer.model.table import Array
from viewer.model.units import SECOND

_MOST_JOINED_PARTS: Final = 200


def without_copies(sources: Sequence[Rows], interner: Interner) -> list[Rows]:
    """Without the records that an earlier source, or an earlier part of a joined one, holds too."""
    parts = [
        (rows.logs.time[start:end] // SECOND, rows.logs.checksum[start:end])
        for rows in sources
        for start, end in pairwise([0, *_joins(rows.logs).tolist(), len(rows.logs)])
    ]
    logs = _copies(parts, can_coincide=True)
    # Exports round times differently, so a stage is known by its id. Clients may reuse one, but hardly within a second.
    stages = [(rows.audit.time // SECOND, rows.audit.audit_id * 2 + rows.audit.complete) for rows in sources]
    audit = _copies(stages, can_coincide=False)
    return [
        rows.keeping(~own_logs, ~(own_audit | _repeats(rows.audit, interner)))
        for rows, own_logs, own_audit in zip(
            sources,
            _split(logs, [rows.logs for rows in sources]),
            _split(audit, [rows.audit for rows in sources]),
            strict=True,
        )
    ]


def _split(flags: Array, tables: Sequence[DraftLogs | AuditEvents]) -> list[Array]:
    return np.split(flags, np.cumsum([len(table) for table in tables])[:-1])


def _joins(logs: DraftLogs) -> Array:
    """The rows at which a log goes back in time to a line that it has had already, as after `cat old new`."""
    # Threads write a little out of order, and with coarse stamps their lines can be equal.
    back = np.flatnonzero(-np.diff(logs.time) > logs.timestamp_resolution[1:]) + 1
    if not len(back):
        return back
    alike = np.flatnonzero(np.isin(logs.checksum, logs.checksum[back]))
    again = alike[rank_in_group(group_ids(logs.time[alike], logs.checksum[alike], logs.pod[alike])[0]) > 0]
    return np.intersect1d(back, again)[:_MOST_JOINED_PARTS]


def _repeats(audit: AuditEvents, interner: Interner) -> Array:
    """The stages that this source has had already, with the same id, time and content."""
    if len(audit) < 2:
        return np.zeros(len(audit), bool)
    stage = audit.audit_id.astype(np.int64) * 2 + audit.complete
    _, number, counts = np.unique(stage, return_inverse=True, return_counts=True)
    rows = np.flatnonzero((counts[number] > 1) & (audit.audit_id != 0))
    cells = [getattr(audit, name)[rows] for name in audit.columns() if name != "record"]
    rows = rows[rank_in_group(group_ids(*cells)[0]) > 0]
    texts = list(interner) if len(rows) else []
    # An id with a space stands in for one that an export left out, and two requests can share it.
    return mask_of(rows[[" " not in texts[text] for text in audit.audit_id[rows].tolist()]], len(audit))


def _copies(parts: list[tuple[Array, Array]], can_coincide: bool) -> Array:
    """Which rows are copies, given each part's seconds and fingerprints. Equal rows within one part are not."""
    lengths = [len(seconds) for seconds, _ in parts]
    if np.count_nonzero(lengths) < 2:
        return np.zeros(sum(lengths), bool)
    part, starts = np.repeat(np.arange(len(parts)), lengths), np.cumsum([0, *lengths])
    text, _ = group_ids(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    # The n-th of several equal lines is a copy only of another part's n-th.
    record, originals = group_ids(text, rank_in_group(text * len(parts) + part))
    holder = part[originals[record]]
    is_copy = holder != part
    if can_coincide:
        pair = np.where(is_copy, part * len(parts) + holder, -1)
        pairs, counts = np.unique(pair[is_copy], return_counts=True)
        texts, by_chance = np.split(text, starts[1:-1]), []
        for both, shared in zip(pairs.tolist(), counts.tolist(), strict=True):
            one, other = divmod(both, len(parts))
            if not (_overlap(parts[one][0], parts[other][0], shared) or _continues(texts[one], texts[other], shared)):
                by_chance.append(both)
        is_copy &= ~np.isin(pair, by_chance)
    return is_copy


def _overlap(one: Array, other: Array, shared: int) -> bool:
    """Two processes can write the same line in the same second. Copies share most lines of their common time."""
    start, end = max(one.min(), other.min()), min(one.max(), other.max())
    return 2 * shared > min(int(np.count_nonzero((seconds >= start) & (seconds <= end))) for seconds in (one, other))


def _continues(one: Array, other: Array, shared: int) -> bool:
    """Whether one begins with the very lines that the other ends with, however many more that second holds."""
    return np.array_equal(one[:shared], other[-shared:]) or np.array_equal(other[:shared], one[-shared:])
