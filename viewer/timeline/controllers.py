"""Which controller wrote each line, where the line itself does not say or may mislead."""

from itertools import compress
from typing import Final

import numpy as np

from viewer.model.arrays import distinct_rows, group_ids, last_marked, lookup, mask_of, next_marked, sorted_order
from viewer.model.recording import GUESSED_DIALECTS, LogRecords, Mark
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array

_UUID: Final = b"00000000-0000-0000-0000-000000000000"
_DIGITS_AS_ZERO: Final = bytes.maketrans(b"123456789abcdef", b"0" * 15)


def is_end(mark: Array) -> Array:
    return (mark >= Mark.SUCCESS) & (mark <= Mark.FINISHED)


def is_work(logs: LogRecords) -> Array:
    """The lines that name a key or a reconcile, and are no watch handler's."""
    return ((logs.name != 0) | (logs.reconcile_id != 0)) & (logs.mark != Mark.TRIGGER)


def are_uuids(strings: Strings, ids: Array) -> Array:
    distinct = distinct_rows(ids)
    texts = strings.texts(distinct)
    fits = np.fromiter(map(len, texts), np.int64, len(texts)) == len(_UUID)
    shapes = "".join(compress(texts, fits.tolist())).encode("ascii", "replace").translate(_DIGITS_AS_ZERO)
    return mask_of(distinct[fits][np.frombuffer(shapes, f"S{len(_UUID)}") == _UUID], len(strings))[ids]


def find_subject_lines(logs: LogRecords, strings: Strings) -> Array:
    """For each line of a reconcile, the line that tells its controller and key: mostly itself. NONE for other lines.

    A program's own logger names neither as its framework does. Its lines belong to the reconcile that is running
    for that name. If none is, and the framework logs every start, they are about something else.
    """
    working = is_work(logs)
    subject = np.where(working, np.arange(len(logs)), NONE)
    has_id = working & (logs.reconcile_id != 0)
    guessed = working & ~has_id & np.isin(logs.dialect, [strings.find(name) for name in GUESSED_DIALECTS])
    if not guessed.any() or not has_id.any():
        return subject
    stream = group_ids(logs.source, logs.pod)[0]
    logs_starts = mask_of(stream[has_id & (logs.mark == Mark.START)], stream.max() + 1)[stream]
    running = _running(logs, has_id, group_ids(stream, logs.namespace, logs.name)[0], logs_starts)
    author = group_ids(stream, logs.controller)[0]
    authors = int(author.max()) + 1
    guessed &= ~mask_of(author[(has_id | (logs.mark == Mark.WORKERS_STARTED)) & (logs.controller != 0)], authors)[
        author
    ]
    inside = guessed & (running != NONE)
    # A controller that does without the framework bounds its reconciles itself, and at times of its own.
    bounds = guessed & ~inside & ((logs.mark == Mark.START) | is_end(logs.mark))
    count_inside, count = (np.bincount(author[mask], minlength=authors) for mask in (inside, guessed))
    is_own = (mask_of(author[bounds], authors) | ~mask_of(author[logs_starts], authors)) & (2 * count_inside < count)
    borrowing = guessed & ~is_own[author]
    subject[borrowing] = np.where(inside | logs_starts, running, subject)[borrowing]
    return subject


def _running(logs: LogRecords, has_id: Array, key: Array, logs_starts: Array) -> Array:
    """For each line, an earlier one of a reconcile of its key that has not ended; or NONE."""
    before, after = last_marked(has_id, key), next_marked(has_id, key)
    ids = logs.reconcile_id
    goes_on = (lookup(ids, before) == lookup(ids, after)) | (logs_starts & ~is_end(logs.mark[before]))
    return np.where(goes_on, before, NONE)


def controller_names(logs: LogRecords, strings: Strings, subject: Array) -> Array:
    """Each line's controller, if that is one that starts or reconciles; the Kind stands in for a missing name."""
    working = subject == np.arange(len(logs))
    names = logs.controller.copy()
    missing = np.flatnonzero(working & (names == 0))
    names[missing] = strings.apply(logs.kind[missing], lambda kind: strings.intern(kind.lower()), np.int32)
    names = _one_for_each_id(logs, strings, names)
    borrowing = np.flatnonzero(~working & (subject != NONE))
    names[borrowing] = names[subject[borrowing]]
    starting = (logs.mark == Mark.WATCH_STARTED) | (logs.mark == Mark.WORKERS_STARTED)
    return np.where(mask_of(names[working | starting], len(strings))[names], names, 0)


def _one_for_each_id(logs: LogRecords, strings: Strings, names: Array) -> Array:
    """Where the logger names the controller, its helpers' loggers lengthen that name within the same reconcile."""
    rows = np.flatnonzero((logs.reconcile_id != 0) & (logs.kind == 0) & (names != 0))
    rows = rows[group_ids(logs.reconcile_id[rows], names[rows])[1]]
    rows = rows[np.bincount(logs.reconcile_id[rows])[logs.reconcile_id[rows]] > 1]
    rows = rows[are_uuids(strings, logs.reconcile_id[rows])]
    if not len(rows):
        return names
    rows = rows[sorted_order(logs.reconcile_id[rows], strings.apply(names[rows], len, np.int32))]
    reconcile, shortest = group_ids(logs.reconcile_id[rows])
    by_id = np.zeros(len(strings), np.int32)
    by_id[logs.reconcile_id[rows]] = names[rows[shortest[reconcile]]]
    # A reconcile in which only the helper spoke goes to the controller that the helper is otherwise seen with.
    renamed = np.arange(len(strings), dtype=np.int32)
    renamed[names[rows]] = by_id[logs.reconcile_id[rows]]
    return np.where(by_id[logs.reconcile_id] != 0, by_id[logs.reconcile_id], renamed[names])


def groups_of_namesakes(logs: LogRecords, named: Array, controller: Array) -> Array:
    """For these lines, the API group that tells like-named controllers apart: their own, or that of a line nearby."""
    group = logs.group[named]
    stated = group != 0
    some = np.zeros(int(controller.max(initial=0)) + 1, np.int32)
    some[controller[stated]] = group[stated]
    if (group[stated] == some[controller[stated]]).all():
        return np.zeros(len(named), np.int32)
    before, after = last_marked(stated, controller), next_marked(stated, controller)
    return np.where(stated, group, lookup(group, np.where(before != NONE, before, after), 0))
