"""What the evidence cannot show."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Final

import numpy as np

from viewer.findings import thresholds
from viewer.findings.evidence import span_of_stamps
from viewer.findings.grouping import RowsOf, by_frequency, ranked
from viewer.model.arrays import distinct_rows, flags_at, group_ids, mask_of
from viewer.model.coverage import Shows
from viewer.model.objects import Effect, Failure, Role
from viewer.model.recording import Sighting, Verb, WatchNote
from viewer.model.snapshot import Gap, Limit
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND
from viewer.queries.operations import operations_of
from viewer.queries.programs import binary_of, known_programs, programs_of

_LOGGERS: Final = ("zap", "klog")
# zap's production logger keeps this many lines of one message a second, and then every hundredth.
_SAMPLER_ALLOWANCE: Final = 100
# What scaffolds call their binary, what client libraries call themselves, and programs that hold many controllers.
_SHARED_MANAGER: Final = re.compile(
    r"manager|controller|controller-manager|operator|main|app|unknown|kube-controller-manager|k3s"
    r"|Go-http-client|OpenAPI-Generator|Swagger-Codegen|kopf|python-requests|fabric8.*|okhttp|Kubernetes Java Client"
)


def find_limits(timeline: Timeline) -> tuple[Limit, ...]:
    checks = (
        *(_missing_logs, _thin_watch, _gaps, _skipped_kinds, _shared_managers),
        *(_little_overlap, _low_verbosity, _whole_seconds, _sampling, _no_start, _thin_audit),
    )
    return tuple(limit for check in checks for limit in check(timeline))


def _missing_logs(timeline: Timeline) -> Iterator[Limit]:
    operations, clients, coverage = operations_of(timeline), timeline.clients, timeline.coverage
    if not coverage.includes(Shows.REQUESTS):
        yield Limit(Gap.WATCH_WITHOUT_AUDIT_LOG if coverage.includes(Shows.CHANGES) else Gap.NO_AUDIT_LOG)
    if not len(timeline.lines):
        yield Limit(Gap.NO_CONTROLLER_LOG)
    elif (clients.process != NONE).any():
        writers = operations.client[operations.is_write & ~operations.background]
        unlogged = writers[flags_at((clients.role == Role.CONTROLLER) & (clients.process == NONE), writers)]
        busy = (client for client, count in ranked(unlogged) if count >= thresholds.WRITES_OF_A_MISSED_LOG)
        if missed := [client for client in busy if _is_log_missed(timeline, client)]:
            yield Limit(Gap.WRITERS_WITHOUT_LOG, tuple(map(timeline.client_label, missed)))
    if len(timeline.lines) and not len(timeline.reconciles):
        yield from _by_program(timeline, Gap.NO_RECONCILES, np.arange(len(timeline.processes)))


def _is_log_missed(timeline: Timeline, client: int) -> bool:
    """Not where its program's log is open but was not matched to it, nor where that log would show no reconciles."""
    programs, label = programs_of(timeline), timeline.client_label(client)
    if program := programs.of_client(client):
        return known_programs()[program].reconciles and program not in programs.of_processes
    open_logs = {PurePosixPath(source.name).name.partition(".")[0] for source in timeline.recording.sources}
    open_logs.update(timeline.strings.texts(timeline.processes.label))
    # Scaffolds call every binary "manager", so that name ties no client to a log.
    names = label.partition(" ")[0], binary_of(timeline, client)
    return not any(name in open_logs and not _SHARED_MANAGER.fullmatch(name) for name in names)


def _by_program(timeline: Timeline, gap: Gap, processes: Array, count: int = 0) -> Iterator[Limit]:
    """One limit for all those processes that the same settings would help."""
    if not len(processes):
        return
    recording, alike, lines_of = timeline.recording, defaultdict(list), RowsOf(timeline.lines.process)
    for process in processes.tolist():
        program = programs_of(timeline).of_processes[process]
        sources = distinct_rows(recording.logs.source[lines_of[process]]).tolist()
        formats = " ".join(name for source in sources for name in recording.sources[source].formats)
        if not program or known_programs()[program].reconciles:
            alike[program, program and next((logger for logger in _LOGGERS if logger in formats), "")].append(process)
    for (program, logger), members in alike.items():
        yield Limit(gap, _names(timeline, np.array(members)), count, program=program, logger=logger)


def _thin_watch(timeline: Timeline) -> Iterator[Limit]:
    """An audit log has times and writers of its own."""
    if timeline.coverage.includes(Shows.REQUESTS):
        return
    watch, sources = timeline.recording.watch, timeline.recording.sources
    streams = watch.source[watch.type != Sighting.LISTED]
    for gap, has in ((Gap.WATCH_WITHOUT_TIMES, watch.has_arrival), (Gap.WATCH_WITHOUT_WRITERS, watch.managers != 0)):
        if len(lacking := np.setdiff1d(streams, watch.source[has])):
            yield Limit(gap, tuple(sources[row].name for row in lacking.tolist()))


def _gaps(timeline: Timeline) -> Iterator[Limit]:
    for gap, caught_up in ((Gap.CHANGES_LOST, False), (Gap.CHANGES_LATE, True)):
        if len(gaps := timeline.gaps.take(timeline.gaps.caught_up == caught_up)):
            resources = tuple(timeline.strings[resource] for resource in by_frequency(gaps.resource))
            yield Limit(gap, resources, len(gaps), (int((gaps.end - gaps.start).max()),))


def _skipped_kinds(timeline: Timeline) -> Iterator[Limit]:
    notes = timeline.recording.watch_notes
    is_hole = notes.reason == timeline.strings.find("incomplete")
    if is_hole.any():
        yield Limit(Gap.LOG_LINES_LOST)
    skipped = notes.resource[(notes.note == WatchNote.SKIPPED) & ~is_hole]
    if skipped.any():
        yield Limit(Gap.KINDS_FORBIDDEN, tuple(sorted(timeline.strings.texts(np.unique(skipped[skipped != 0])))))
    if not skipped.all():  # a whole group, whose resources could not be listed
        yield Limit(Gap.KINDS_UNAVAILABLE)


def _shared_managers(timeline: Timeline) -> Iterator[Limit]:
    changes, clients = timeline.changes, timeline.clients
    writers = changes.writer[~changes.background & flags_at(clients.manager_only, changes.writer)]
    names = (timeline.strings[clients.agent[writer]] for writer in by_frequency(writers))
    if shared := tuple(filter(_SHARED_MANAGER.fullmatch, names)):
        yield Limit(Gap.SHARED_MANAGER, shared)


def _little_overlap(timeline: Timeline) -> Iterator[Limit]:
    since, audit, lines = timeline.recording.cut.since or 0, timeline.recording.audit, timeline.lines
    if (audited := span_of_stamps(audit.time[audit.time >= since])) is None:
        return
    kept_of = RowsOf(np.where(timeline.recording.logs.time >= since, lines.process, NONE))
    for process, name in enumerate(timeline.strings.texts(timeline.processes.label)):
        if (logged := span_of_stamps(lines.time[kept_of[process]])) is None:
            continue
        shared = min(logged.end, audited.end) - max(logged.start, audited.start)
        if shared < -SECOND:
            gap = Gap.LOG_BEFORE_AUDIT_LOG if logged.end < audited.start else Gap.LOG_AFTER_AUDIT_LOG
            yield Limit(gap, (name,), durations=(-shared,))
        elif shared + SECOND < thresholds.MOST * logged.length:
            yield Limit(Gap.SHORT_AUDIT_LOG, (name,), durations=(max(shared, 0), logged.length))


def _low_verbosity(timeline: Timeline) -> Iterator[Limit]:
    controllers = timeline.controllers
    active = mask_of(timeline.reconciles.controller, len(controllers))
    # A verbose process may have a controller that logs less; no flag would help there.
    quiet = np.setdiff1d(timeline.lines.process, controllers.process[active & controllers.verbose])
    if len(timeline.reconciles):
        yield from _by_program(timeline, Gap.LOW_VERBOSITY, quiet[quiet != NONE])


def _whole_seconds(timeline: Timeline) -> Iterator[Limit]:
    controllers = timeline.controllers
    active = mask_of(timeline.reconciles.controller, len(controllers))
    if len(coarse := np.unique(controllers.process[active & (controllers.timestamp_resolution >= SECOND)])):
        yield from _by_program(timeline, Gap.WHOLE_SECONDS, coarse)


def _sampling(timeline: Timeline) -> Iterator[Limit]:
    """A sampled message stops at the allowance, give or take the seconds' edges, in every busy second."""
    lines, controllers = timeline.lines, timeline.controllers
    rows = np.flatnonzero(~np.isin(lines.process, controllers.process[controllers.verbose]))
    second, first = group_ids(lines.process[rows], timeline.recording.logs.message[rows], lines.time[rows] // SECOND)
    counts, process = np.bincount(second), lines.process[rows[first]]
    at_allowance = (counts >= _SAMPLER_ALLOWANCE) & (counts <= _SAMPLER_ALLOWANCE * 1.1)
    if len(sampled := np.setdiff1d(process[at_allowance], process[counts > 2 * _SAMPLER_ALLOWANCE])):
        yield from _by_program(timeline, Gap.SAMPLED, sampled, _SAMPLER_ALLOWANCE)


def _no_start(timeline: Timeline) -> Iterator[Limit]:
    controllers, logs = timeline.controllers, timeline.recording.logs
    # Only controller-runtime announces its workers, and only its lines give both a reconcile id and an API group.
    framework = timeline.lines.process[(logs.reconcile_id != 0) & (logs.group != 0)]
    if len(late := np.setdiff1d(framework, controllers.process[controllers.workers != NONE])):
        yield Limit(Gap.NO_START_UP_LINES, _names(timeline, late))


def _thin_audit(timeline: Timeline) -> Iterator[Limit]:
    requests, audit = timeline.requests, timeline.recording.audit
    rewrites = np.isin(requests.verb, (Verb.UPDATE, Verb.PATCH)) & (requests.effect >= Effect.NO_OP)
    rewrites &= ~requests.background
    # A watch may hold the bodies that the audit log lacks.
    bare = rewrites & ~audit.has_object[requests.event] & ~flags_at(timeline.changes.has_object, requests.change)
    secret = requests.resource == timeline.strings.find("secrets")
    if np.count_nonzero(bare & secret) < thresholds.SECRET_WRITES_WORTH_BODIES:
        bare, rewrites = bare & ~secret, rewrites & ~secret
    if bare.any():
        resources = tuple(timeline.strings[resource] for resource in by_frequency(requests.resource[bare]))
        yield Limit(Gap.SOME_BODIES_MISSING if bare.sum() < rewrites.sum() else Gap.NO_BODIES, resources)
    failed = requests.failure != Failure.NOTHING
    if failed.any() and not audit.message[requests.event[failed]].any():
        yield Limit(Gap.NO_FAILURE_MESSAGES, count=int(failed.sum()))


def _names(timeline: Timeline, processes: Array) -> tuple[str, ...]:
    return tuple(timeline.strings.texts(timeline.processes.label[processes]))
