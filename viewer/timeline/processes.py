"""Which program and which controller wrote each line, and when each controller was running."""

from dataclasses import replace

import numpy as np

from viewer.model.arrays import (
    group_ids,
    group_ids_as_met,
    last_marked,
    last_of_each,
    lookup,
    mask_of,
    next_in_group,
    previous_in_group,
    sorted_order,
)
from viewer.model.reconciles import Controllers, Lines, Processes, Queue, Reconciles, Watches
from viewer.model.recording import LogRecords, Mark
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.timeline.controllers import controller_names, groups_of_namesakes, is_work
from viewer.timeline.kinds import resolve_controllers
from viewer.timeline.programs import find_programs


def with_processes(timeline: Timeline, subject: Array) -> tuple[Timeline, Array]:
    """Fills in processes, controllers, watches and lines. Also gives the lines in the order of their writing.

    `subject` is as `find_subject_lines` gives it.
    """
    logs, strings = timeline.recording.logs, timeline.strings
    names = controller_names(logs, strings, subject)
    stream, process, labels = find_programs(timeline.recording, names)
    processes = Processes.of(len(labels), label=strings.intern_all(labels), clock_offset=0)
    line_process = process[stream]
    names = resolve_controllers(logs, strings, names, line_process)
    # Lines that name an object but no controller are the work of the program as a whole.
    names = np.where((names == 0) & (subject != NONE), processes.label[line_process], names)

    named = np.flatnonzero(names != 0)
    controller = np.full(len(logs), NONE)
    controller[named], opening = group_ids(line_process[named], group_ids_as_met(names[named])[0])
    if (groups := groups_of_namesakes(logs, named, controller[named])).any():
        controller[named], opening = group_ids(controller[named], groups)
    order = _writing_order(logs.time, stream, len(process))
    lines = Lines.of(len(logs), time=logs.time, process=line_process, controller=controller)
    controllers = Controllers.of(len(opening), name=names[named[opening]], process=line_process[named[opening]])
    return replace(
        timeline,
        processes=processes,
        controllers=_described(
            controllers, logs.updated(kind=np.where(subject != NONE, logs.kind[subject], logs.kind)), lines
        ),
        watches=_watches(logs, controller),
        lines=lines.updated(session=_sessions(logs, lines, order, len(controllers))),
    ), order


def _writing_order(time: Array, stream: Array, streams: int) -> Array:
    """By time. Equal stamps keep their order within a file, and the file that began first goes first."""
    began, ended = np.full(streams, np.iinfo(np.int64).max), np.full(streams, NONE)
    np.minimum.at(began, stream, time)
    np.maximum.at(ended, stream, time)
    by_stream = sorted_order(group_ids(began, ended)[0][stream])
    return by_stream[sorted_order(time[by_stream])]


def _sessions(logs: LogRecords, lines: Lines, order: Array, controllers: int) -> Array:
    """A controller starts afresh with its workers or, if it does not log that, when its process takes the lead."""
    controller, pod, mark = lines.controller[order], logs.pod[order], logs.mark[order]
    starts = mark == Mark.WORKERS_STARTED
    began = np.where(starts, np.arange(len(order)), last_marked(starts, group_ids(controller, pod)[0]))
    says_so = mask_of(controller[starts], controllers + 1)[controller]
    if not says_so[controller != NONE].all():
        elected = last_marked(mark == Mark.LEADER_WON, group_ids(lines.process[order], pod)[0])
        began = np.where(says_so, began, elected)
    session = np.full(len(order), NONE)
    named = np.flatnonzero(controller != NONE)
    session[order[named]] = group_ids(controller[named], began[named], pod[named])[0]
    return session


def _described(controllers: Controllers, logs: LogRecords, lines: Lines) -> Controllers:
    def latest(column: Array, mask: Array, blank: int) -> Array:
        return lookup(column, last_of_each(lines.controller, mask, len(controllers)), blank)

    dumps = logs.mark == Mark.PRIORITY_QUEUE
    by_priority = mask_of(lines.controller[dumps], len(controllers))
    by_priority |= np.isin(controllers.process, lines.process[dumps & (lines.controller == NONE)])
    # A stamp on a whole millisecond or second may be chance, so the finest one tells the resolution.
    timestamp_resolution = np.full(len(controllers) + 1, np.iinfo(np.int32).max, np.int32)
    np.minimum.at(timestamp_resolution, lines.controller, logs.timestamp_resolution)
    return controllers.updated(
        kind=latest(logs.kind, logs.kind != 0, 0),
        workers=latest(logs.number, (logs.mark == Mark.WORKERS_STARTED) & (logs.number > 0), NONE),
        queue=np.where(by_priority, Queue.PRIORITY, Queue.UNKNOWN),
        timestamp_resolution=np.maximum(timestamp_resolution[:-1], 1),
    )


def _watches(logs: LogRecords, controller: Array) -> Watches:
    rows = np.flatnonzero((logs.mark == Mark.WATCH_STARTED) & (controller != NONE))
    rows = rows[group_ids(controller[rows], logs.detail[rows])[1]]
    return Watches.of(len(rows), controller=controller[rows], kind=logs.detail[rows])


class Sessions:
    """A controller's queue, timers and failure counts last as long as one session.

    Columns by session, with one more row for the session NONE.
    """

    def __init__(self, timeline: Timeline) -> None:
        lines, logs = timeline.lines, timeline.recording.logs
        count = int(lines.session.max(initial=NONE)) + 1
        # Other lines, such as those that announce watches, come before the workers of the next session.
        at_work = is_work(logs) | (logs.mark == Mark.WORKERS_STARTED)
        session = np.where(at_work | (logs.mark == Mark.SHUTDOWN), lines.session, NONE)
        last_line = _latest(session, lines.time, count)
        sample = last_of_each(lines.session, lines.session != NONE, count)
        first_line = -_latest(session, -lines.time, count)
        began = np.where(last_line > 0, first_line, NONE)
        newest = _latest(lines.controller[sample], began, len(timeline.controllers))[lines.controller[sample]]
        succeeded = (newest >= last_line) & (newest > began)

        stopped = mask_of(lines.session[logs.mark == Mark.SHUTDOWN], count) | succeeded
        last_heard = _latest(lines.process, lines.time, len(timeline.processes))[lines.process[sample]]
        self.stopped = np.append(stopped, False)
        self.last_heard = np.append(np.where(stopped, last_line, last_heard), timeline.span.end)
        # A program with nothing to do writes nothing, so it may last as long as the recording.
        self.end = np.where(self.stopped, self.last_heard, timeline.span.end)


def previous_of_key(reconciles: Reconciles) -> Array:
    return previous_in_group(_keys(reconciles))


def next_of_key(reconciles: Reconciles) -> Array:
    return next_in_group(_keys(reconciles))


def _keys(reconciles: Reconciles) -> Array:
    return group_ids(reconciles.controller, reconciles.session, reconciles.object)[0]


def _latest(group: Array, time: Array, groups: int) -> Array:
    latest = np.full(groups + 1, -np.iinfo(np.int64).max)
    np.maximum.at(latest, group.astype(np.intp), time)
    return latest[:groups]
