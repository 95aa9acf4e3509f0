"""What one stretch of a log hands on to the next: the few old records without which new ones would be misread.

    start-up lines      watches, workers and leadership
    a key's last lines  its pending timer, and its failures in a row
    an object's state   its owners and finalizers, and what its next write changes
    deletions           of a namespace or a collection, whose objects may be held for long
    open requests       so that their last stage is no new request
    the recorder's notes

They are plain records, so the analysis needs no other way in. Of each table only the newest `most` stay.
"""

from collections.abc import Mapping, Sequence
from typing import Final, TypeVar

import numpy as np

from viewer.ingest.rows import LIFE_OF_PROCESS, DraftLogs, DraftWatch, Form, Rows
from viewer.model.arrays import (
    TimeIndex,
    first_of_each,
    group_ids,
    last_of_each,
    lookup,
    mask_of,
    no_rows,
    paired,
    rank_in_group,
)
from viewer.model.recording import AuditEvents, Mark, Sighting, SkippedLines, Verb
from viewer.model.table import NONE, Array, Table
from viewer.model.units import HOUR
from viewer.model.workqueue import STOCK_CAP

_TableT = TypeVar("_TableT", bound=Table)

_LAST_LINES: Final = 3  # both bounds of a reconcile, and the start of one that is running
_LINES_OF_FAILURES: Final = 40  # stock backoff reaches its cap at the 19th failure
_LONGEST_REQUEST: Final = 2 * HOUR  # the API server ends a watch within one
_FAILURES: Final = (Mark.ERROR, Mark.REQUEUE)
_GOOD_ENDS: Final = (Mark.SUCCESS, Mark.REQUEUE_AFTER, Mark.FINISHED)


def carried_on(rows: Rows, now: int, most: int, text_ids: Mapping[str, int]) -> Rows:
    """Of these records from before `now`, those that a later stretch may need."""
    logs = rows.logs.take(np.argsort(rows.logs.time, kind="stable"))
    audit = rows.audit.take(np.argsort(rows.audit.time, kind="stable"))
    watch = rows.watch.take(np.argsort(rows.watch.time * rows.watch.has_arrival, kind="stable"))
    pending, states = _open_and_last_writes(audit, now, text_ids)
    deletions = _namespace_deletions(audit, text_ids) | _collection_deletions(audit, states)
    return Rows(
        _newest(logs, _start_up_lines(logs), _last_lines(logs), most),
        _newest(audit, pending, states | deletions, most),
        _newest(watch, *_notes_and_last_states(watch, text_ids), most),
        SkippedLines.of(),
    )


def needed_by(parts: Sequence[Rows], carried: Rows, now: int, text_ids: Mapping[str, int]) -> Rows:
    """What is still pending at `now`, and what concerns an object that these records name."""
    tables = [table for rows in parts for table in (rows.logs, rows.audit, rows.watch)]
    named = np.unique(np.concatenate([no_rows(), *(paired(table.namespace, table.name) for table in tables)]))
    audit_ids = np.concatenate([no_rows(), *(rows.audit.audit_id for rows in parts)])
    logs, audit, watch = carried.logs, carried.audit, carried.watch
    lines, requests, states = (np.isin(paired(each.namespace, each.name), named) for each in (logs, audit, watch))
    namespaces = np.concatenate([no_rows(), *(table.namespace for table in tables)])
    requests |= _is_namespace(audit, text_ids) & (audit.verb == Verb.DELETE) & np.isin(audit.name, namespaces)
    key, first = _keys(logs)
    last = logs.take(last_of_each(key, np.ones(len(logs), bool), len(first)))
    longest = np.where(np.isin(last.mark, _FAILURES), np.maximum(last.delay, STOCK_CAP), last.delay)
    is_pending = (longest != NONE) & (last.time + longest >= now)
    return Rows(
        logs.take(lines | is_pending[key] | np.isin(logs.mark, LIFE_OF_PROCESS)),
        audit.take(np.where(audit.complete, requests | _is_held(audit), np.isin(audit.audit_id, audit_ids))),
        watch.take(states | _is_held(watch) | _is_terminating(watch, text_ids) | (watch.form == Form.NOTE)),
        carried.skipped,
    )


def _newest(table: _TableT, first: Array, others: Array, most: int) -> _TableT:
    """`first` and `others` are masks. There is room for `most` of each."""
    return table.take(np.union1d(np.flatnonzero(first)[-most:], np.flatnonzero(others & ~first)[-most:]))


def _is_last(chosen: Array, *key: Array) -> Array:
    group, first = group_ids(*key)
    return mask_of(last_of_each(group, chosen, len(first)), len(chosen))


def _keys(logs: DraftLogs) -> tuple[Array, Array]:
    return group_ids(logs.controller, logs.namespace, logs.name)


def _start_up_lines(logs: DraftLogs) -> Array:
    rows = np.flatnonzero(np.isin(logs.mark, LIFE_OF_PROCESS))
    own = logs.take(rows)
    last = _is_last(np.ones(len(rows), bool), own.source, own.pod, own.controller, own.mark, own.detail)
    return mask_of(rows[last], len(logs))


def _last_lines(logs: DraftLogs) -> Array:
    """The bounds of each key's last good reconcile and of all since, as far as the log marks them."""
    key, first = _keys(logs)
    is_bound = (logs.mark != Mark.NOTHING) & (logs.mark <= Mark.FINISHED)
    opens = (logs.reconcile_id != 0) & (rank_in_group(paired(key, logs.reconcile_id)) == 0)
    is_last = mask_of(last_of_each(key, logs.name != 0, len(first)), len(logs))
    rows = np.flatnonzero((logs.name != 0) & (is_bound | opens | is_last))[::-1]
    key, mark = key[rows], logs.mark[rows]
    depth, good = rank_in_group(key), np.flatnonzero(np.isin(mark, _GOOD_ENDS))
    stop = np.where(
        mask_of(key[np.isin(mark, _FAILURES) & (depth < _LAST_LINES)], len(first)), _LINES_OF_FAILURES, _LAST_LINES
    )
    before_the_last = good[rank_in_group(key[good]) == 1]
    np.minimum.at(stop, key[before_the_last], depth[before_the_last])
    return mask_of(rows[depth < stop[key]], len(logs))


def _is_held(states: AuditEvents | DraftWatch) -> Array:
    return (states.deleting_since != NONE) & (states.finalizers != 0)


def _is_terminating(watch: DraftWatch, text_ids: Mapping[str, int]) -> Array:
    """What holds a Namespace is in its spec, and not among its finalizers."""
    return (watch.deleting_since != NONE) & (watch.kind == text_ids.get("Namespace", NONE))


def _is_namespace(audit: AuditEvents, text_ids: Mapping[str, int]) -> Array:
    return (audit.resource == text_ids.get("namespaces", NONE)) & (audit.subresource == 0)


def _namespace_deletions(audit: AuditEvents, text_ids: Mapping[str, int]) -> Array:
    """The first delete of each namespace since it was last created."""
    accepted = _is_namespace(audit, text_ids) & audit.complete & (audit.code // 100 == 2) & ~audit.dry_run
    rows = np.flatnonzero(accepted)
    name, first = group_ids(audit.name[rows])
    created = last_of_each(name, audit.verb[rows] == Verb.CREATE, len(first))
    deletes = (audit.verb[rows] == Verb.DELETE) & (np.arange(len(rows)) > created[name])
    return mask_of(lookup(rows, first_of_each(name, deletes, len(first))), len(audit))


def _collection_deletions(audit: AuditEvents, states: Array) -> Array:
    """The first deletecollection that met each of these objects with finalizers."""
    rows = np.flatnonzero((audit.verb == Verb.DELETECOLLECTION) & audit.complete & (audit.code // 100 == 2))
    held = np.flatnonzero(states & (audit.finalizers != 0))
    both = np.append(rows, held)
    emptied, holding = np.split(group_ids(audit.resource[both], audit.namespace[both])[0], [len(rows)])
    first = TimeIndex(emptied, audit.time[rows]).first_from(holding, audit.time[held])
    return mask_of(lookup(rows, first), len(audit))


def _open_and_last_writes(audit: AuditEvents, now: int, text_ids: Mapping[str, int]) -> tuple[Array, Array]:
    """Open requests and the objects that finalizers hold; and the last state of the other objects that exist."""
    is_open = (
        ~audit.complete
        & (audit.time > now - _LONGEST_REQUEST)
        & ~np.isin(audit.audit_id, audit.audit_id[audit.complete])
    )
    stored = (
        audit.complete & (audit.verb >= Verb.CREATE) & (audit.code // 100 == 2) & ~audit.dry_run & (audit.name != 0)
    )
    stored &= np.isin(audit.subresource, (0, text_ids.get("status", NONE))) & (
        audit.resource != text_ids.get("events", NONE)
    )
    last = _is_last(stored, audit.group, audit.resource, audit.namespace, audit.name) & audit.has_object
    return is_open | (last & _is_held(audit)), last & (audit.verb < Verb.DELETE) & (audit.deleting_since == NONE)


def _notes_and_last_states(watch: DraftWatch, text_ids: Mapping[str, int]) -> tuple[Array, Array]:
    last = _is_last(watch.form <= Form.BARE, watch.kind, watch.namespace, watch.name)
    last &= (watch.type != Sighting.DELETED) & (watch.detail == 0)
    return (watch.form == Form.NOTE) | (last & (_is_held(watch) | _is_terminating(watch, text_ids))), last
