"""Which reconciles were running during an operation, where logs give exact bounds."""

from collections.abc import Iterator

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence
from viewer.model.arrays import expand_ranges
from viewer.model.table import Array
from viewer.model.timeline import Timeline


def time_uncertainties(timeline: Timeline) -> Array:
    """For each process, how far its fine times may be from the audit clock, in nanoseconds."""
    controllers, processes = timeline.controllers, timeline.processes
    resolution, exact = np.zeros(len(processes), np.int64), controllers.has_exact_bounds
    np.maximum.at(resolution, controllers.process[exact], controllers.timestamp_resolution[exact])
    error = np.maximum(processes.clock_error, 0)
    return resolution + np.where(processes.clock_offset, error, np.minimum(error, params.AGREEING_CLOCKS))


class RunningReconciles:
    """The reconciles with exact bounds, of the processes in a mask."""

    def __init__(self, evidence: Evidence, processes: Array) -> None:
        controllers, controller = evidence.timeline.controllers, evidence.timeline.reconciles.controller
        self.rows = np.flatnonzero((controllers.has_exact_bounds & processes[controllers.process])[controller])
        self.process = controllers.process[controller[self.rows]]
        self.start, self.end = evidence.times.start[self.rows], evidence.times.end[self.rows]
        self.slack = params.STAMP_SLACK + time_uncertainties(evidence.timeline)[self.process]

    def around(self, start: Array, end: Array, uncertainty: Array) -> Iterator[tuple[Array, Array]]:
        """Pairs of an operation and a reconcile that was running, each by its place, in batches. `start` is sorted."""
        since, until = self.start - self.slack, self.end + self.slack
        for offset in range(0, len(start), params.RECONCILES_PER_BATCH):
            batch = slice(offset, offset + params.RECONCILES_PER_BATCH)
            times, widest = start[batch], uncertainty[batch].max()
            near = np.flatnonzero((since <= times[-1] + widest) & (until >= times[0] - widest))
            running, row = expand_ranges(
                np.searchsorted(times, since[near] - widest), np.searchsorted(times, until[near] + widest)
            )
            row, running = row + offset, near[running]
            latest = until[running] + uncertainty[row]
            fits = (since[running] - uncertainty[row] <= start[row]) & (start[row] < latest)
            fits &= end[row] <= latest + params.LATE_RESPONSE
            yield row[fits], running[fits]
