"""Completes the lines that leave their key or their controller to the line next to them."""

from typing import Final

import numpy as np

from viewer.ingest.rows import Interner, Rows
from viewer.model.arrays import group_ids, last_marked, next_marked, paired
from viewer.model.recording import LogRecords, Mark
from viewer.model.table import NONE, Array
from viewer.model.units import MILLISECOND, SECOND

_AT_ONCE: Final = 5 * MILLISECOND  # between two lines that one worker writes with no request in between
_SAME_RECONCILE: Final = SECOND
_SUBJECT: Final = ("controller", "group", "kind", "namespace", "name")


def with_adjacent_subjects(logs: LogRecords) -> LogRecords:
    """`logs` are in the order in which each source wrote them."""
    for find in (_errors_after_ends, _keyless_bounds, _keyless_triggers):
        rows, donors = find(logs)
        if len(rows):
            columns = {name: getattr(logs, name).copy() for name in _SUBJECT}
            for column in columns.values():
                column[rows] = column[donors]
            logs = logs.updated(**columns)
    return logs


def with_replication_controllers(logs: LogRecords, rows: Rows, interner: Interner) -> LogRecords:
    """Their lines are worded as those of ReplicaSets. A field, another line, an audit log or a watch may tell which."""
    kind, resource = interner.get("ReplicationController", NONE), interner.get("replicationcontrollers", NONE)
    if (kind == NONE and resource == NONE) or "replicaset-controller" not in interner:
        return logs
    shown = (
        (logs, logs.kind == kind),
        (rows.watch, rows.watch.kind == kind),
        (rows.audit, rows.audit.resource == resource),
    )
    paths = np.concatenate([paired(table.namespace[mask], table.name[mask]) for table, mask in shown])
    doubtful = (logs.kind == interner.get("ReplicaSet", NONE)) & (logs.mark == Mark.ERROR)
    meant = (logs.kind == kind) | (doubtful & np.isin(paired(logs.namespace, logs.name), paths))
    meant &= (logs.controller == interner["replicaset-controller"]) & (logs.reconcile_id == 0)
    return logs.updated(
        kind=np.where(meant, interner["ReplicationController"], logs.kind),
        controller=np.where(meant, interner["replicationcontroller-controller"], logs.controller),
    )


def _errors_after_ends(logs: LogRecords) -> tuple[Array, Array]:
    """A sync logs its end as it returns, and the worker then logs the error with no word of whose it is."""
    rows = np.flatnonzero(((logs.mark == Mark.ERROR) | (logs.mark == Mark.FINISHED)) & (logs.name != 0))
    rows = rows[logs.reconcile_id[rows] == 0]
    key = group_ids(logs.source[rows], logs.pod[rows], logs.namespace[rows], logs.name[rows])[0]
    end = last_marked(logs.mark[rows] == Mark.FINISHED, key)
    fits = (logs.mark[rows] == Mark.ERROR) & (end != NONE) & (logs.time[rows] - logs.time[rows[end]] <= _AT_ONCE)
    fits &= logs.controller[rows] == 0
    return rows[fits], rows[end[fits]]


def _keyless_bounds(logs: LogRecords) -> tuple[Array, Array]:
    """A start takes the key of its controller's next line, and an end that of the one before."""
    keyless = (logs.mark != Mark.NOTHING) & (logs.mark <= Mark.FINISHED) & (logs.name == 0) & (logs.controller != 0)
    keyless &= logs.reconcile_id == 0
    if not keyless.any():
        return np.flatnonzero(keyless), np.flatnonzero(keyless)
    author, telling = group_ids(logs.source, logs.pod, logs.controller)[0], keyless | (logs.name != 0)
    donor = np.where(logs.mark == Mark.START, next_marked(telling, author), last_marked(telling, author))
    rows = np.flatnonzero(keyless & (donor != NONE))
    rows = rows[(logs.name[donor[rows]] != 0) & (np.abs(logs.time[rows] - logs.time[donor[rows]]) <= _SAME_RECONCILE)]
    rows = rows[logs.mark[donor[rows]] != logs.mark[rows]]
    return rows, donor[rows]


def _keyless_triggers(logs: LogRecords) -> tuple[Array, Array]:
    """A handler that names only what changed woke the key that is reconciled at once, or else the log's only key."""
    keyless = (logs.mark == Mark.TRIGGER) & (logs.name == 0)
    if not keyless.any():
        return np.flatnonzero(keyless), np.flatnonzero(keyless)
    stream, working = group_ids(logs.source, logs.pod)[0], (logs.name != 0) & (logs.mark != Mark.TRIGGER)
    named = np.flatnonzero(working)
    keys = named[group_ids(stream[named], logs.namespace[named], logs.name[named])[1]]
    has_one_key = np.bincount(stream[keys], minlength=stream.max() + 1)[stream] == 1
    donor = next_marked(working, stream)
    rows = np.flatnonzero(keyless & (donor != NONE) & (has_one_key | (logs.time[donor] - logs.time <= _AT_ONCE)))
    return rows, donor[rows]
