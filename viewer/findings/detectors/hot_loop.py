"""Hot loop: one object is reconciled or rewritten without rest.

Reconciles show it where a controller logs them, and changes where it does not. Polls, backoff, the burst after a
creation and an owner that follows its children's progress are not loops.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from viewer.findings import thresholds
from viewer.findings.clues import StatedChange, StatedWake, names_in, stated_change, stated_wake
from viewer.findings.detectors.stated_loop import find_logged_writes, find_same_changes
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.evidence import ROLLOUT_CONTROLLERS, CallType, ChangedFields, Evidence
from viewer.findings.grouping import bursts, commonest, groups, ranked, share, typical, within
from viewer.model.arrays import flags_at, lookup, mask_of, no_rows, rank_in_group
from viewer.model.coverage import Shows
from viewer.model.objects import Effect, Role
from viewer.model.reconciles import Cause, Outcome
from viewer.model.snapshot import Case, Facts, Severity
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.model.units import SECOND


class OwnWrites(NamedTuple):
    target: int  # object; NONE for generated names that only a body would show
    call: CallType
    changed: ChangedFields
    has_bodies: bool
    relayed: bool  # they come back through another controller
    undoes: tuple[int, ...]  # the clients whose changes most of them revert


class OtherWrites(NamedTuple):
    target: int  # object
    writers: tuple[int, ...]  # clients, busiest first


class Rewrites(NamedTuple):
    """As many changes to the object as reconciles, though no reconcile can be credited with them."""

    writers: tuple[int, ...]
    changed: ChangedFields


class Partner(NamedTuple):
    """Another loop on a related name, which starts and stops with this one."""

    object: int
    controller: int
    shared_name: str  # that the lines of both mention, or ""
    change: StatedChange | None


class Unexplained(NamedTuple):
    with_many_others: bool  # many keys began to loop together, each with rests, as the victims of a fan-out do
    failing: bool
    stated_watch: bool  # the log puts the reconciles down to watch events
    rest: int | None  # the usual time between two, where the log shows it
    may_be_a_timer: bool
    wake: StatedWake | None
    change: StatedChange | None
    partner: Partner | None = None


Waker = OwnWrites | OtherWrites | Rewrites | Unexplained


class ReconcileLoop(Facts):
    object: int
    controller: int
    count: int
    estimated: bool
    waker: Waker


class SteadyReconciles(Facts):
    object: int
    controller: int
    count: int


class WriteLoop(Facts):
    object: int
    writers: tuple[int, ...]  # clients, busiest first
    count: int
    on_status: bool
    changed: ChangedFields | None  # None without bodies


def detect(evidence: Evidence) -> Iterator[Draft]:
    hops = _hops_back_to_self(evidence)
    tight = _back_to_back(evidence) | (hops > 0)
    loops = list(_reconcile_loops(evidence, hops, tight))
    quick = len(loops)
    loops += _slow_loops(evidence, mask_of(np.concatenate([*loops, no_rows()]), len(hops)))
    wakers = [
        _find_waker(evidence, rows, hops, with_many_others, with_diffs=rank < thresholds.FINDINGS_WITH_DIFFS)
        for rank, (rows, with_many_others) in enumerate(
            zip(loops, _begin_with_many_others(evidence, loops, tight), strict=True)
        )
    ]
    for place, (rows, waker) in enumerate(zip(loops, _with_partners(evidence, loops, wakers), strict=True)):
        yield _from_reconciles(evidence, rows, waker, slow=place >= quick)
    looping = mask_of(np.concatenate([*loops, no_rows()]), len(hops))
    yield from find_same_changes(evidence, looping)
    if not evidence.shows(Shows.CHANGES):  # which would settle the question
        yield from _find_steady_reconciles(evidence, looping)
        yield from find_logged_writes(evidence, looping)
    explained = flags_at(looping, evidence.senders)
    for rank, writes in enumerate(rows for rows in _write_loops(evidence) if share(explained[rows]) < thresholds.MOST):
        yield _from_writes(evidence, writes, with_diffs=rank < thresholds.FINDINGS_WITH_DIFFS)


# --- What tells a loop from other busy stretches, in reconciles and in changes alike


def _is_long(count: int, span: Span) -> bool:
    lasting = count >= thresholds.LOOP_RECONCILES and span.length >= thresholds.LOOP_LENGTH
    return lasting or count >= thresholds.LOOP_RECONCILES_AT_ANY_LENGTH


def _fills_a_paste(evidence: Evidence, starts: Array, span: Span, timestamp_resolution: int = 0) -> bool:
    """A loop keeps an even pace, which the burst after a creation does not."""
    if not evidence.fills_the_log(span):
        return False
    gaps = np.diff(starts)
    # Coarse stamps hide the pace, so there only their number tells the reconciles from a creation's.
    time_uncertainty = timestamp_resolution / 2 if len(starts) > thresholds.CREATION_RECONCILES else 0
    return bool(gaps.max() <= thresholds.BACKOFF_GROWTH * max(gaps.min(), time_uncertainty))


def _makes_progress(evidence: Evidence, subject: int, starts: Array, span: Span) -> bool:
    """Whether the activity of different children accounts for reconciles at these times, as in a scale-up."""
    timeline, children = evidence.timeline, evidence.children_of(subject)
    if len(children) * thresholds.RECONCILES_PER_CHILD < len(starts):
        return False
    writes = within(evidence.changes_to.all_of(children), timeline.changes.earliest, *span)
    reconciles = within(evidence.reconciles_of.all_of(children), timeline.reconciles.start, *span)
    active = len(np.union1d(timeline.changes.object[writes], timeline.reconciles.object[reconciles]))
    if active < 2 or active * thresholds.RECONCILES_PER_CHILD < len(starts):
        return False
    # Children that loop along with their owner are no progress, and those at rest do not explain what follows.
    looping = max(len(writes), len(reconciles)) >= thresholds.LOOP_RECONCILES * active
    rested = int(np.append(timeline.changes.latest[writes], evidence.ends[reconciles]).max())
    return not looping and not _is_long(int(np.count_nonzero(starts > rested)), Span(rested, span.end))


# --- A key that is reconciled without rest, and what wakes it


def _hops_back_to_self(evidence: Evidence) -> Array:
    """For each reconcile, after how many hops a chain of likely triggers leads back to its own key; 0 if never."""
    timeline, likely = evidence.timeline, evidence.likely_triggers
    hops, watched = np.zeros(len(timeline.reconciles), np.int64), likely.take(likely.change != NONE)
    woken, waker = watched.reconcile, evidence.senders[watched.change]
    parents = lookup(evidence.senders, evidence.causes.change)
    for hop in range(1, thresholds.LOOP_HOPS + 1):
        hops[woken[(lookup(timeline.keys, waker) == timeline.keys[woken]) & (hops[woken] == 0)]] = hop
        waker = lookup(parents, waker)
    return hops


def _back_to_back(evidence: Evidence) -> Array:
    """Reconciles that start as the last one ends, or that the log itself puts down to a watch event."""
    reconciles, previous, causes = evidence.timeline.reconciles, evidence.previous, evidence.causes
    rest = reconciles.start - evidence.ends[previous] + evidence.resolutions
    stated = causes.stated & (causes.cause == Cause.WATCH) & (causes.change == NONE)
    return stated | ((previous != NONE) & (rest <= thresholds.BACK_TO_BACK) & ~reconciles.silent)


def _reconcile_loops(evidence: Evidence, hops: Array, tight: Array) -> Iterator[Array]:
    reconciles, keys = evidence.timeline.reconciles, evidence.timeline.keys
    rows = np.flatnonzero(~evidence.timed & (evidence.causes.cause != Cause.BACKOFF))
    pause = np.where(hops > 0, thresholds.LOOP_REST_WHEN_SELF_WOKEN, thresholds.LOOP_REST)
    pause = pause + evidence.resolutions // 2  # neighbouring whole seconds are placed just over a second apart
    place, least = rank_in_group(keys), thresholds.LOOP_RECONCILES_IN_A_PASTE
    for loop in bursts(rows, keys[rows], reconciles.start[rows], evidence.ends[rows], pause=pause[rows], least=least):
        subject, starts, slack = int(reconciles.object[loop[0]]), reconciles.start[loop], evidence.resolutions[loop[0]]
        span = Span(int(starts[0]), int(evidence.ends[loop[-1]]))
        if _is_long(len(loop), span):
            looping = len(loop) >= thresholds.LOOP_UNTIMED_SHARE * (place[loop[-1]] - place[loop[0]] + 1)
            looping &= not (evidence.is_workload[subject] and span.length < thresholds.LONGEST_ROLLOUT)
        else:
            looping = _fills_a_paste(evidence, starts, span, slack)
            looping = looping and share(reconciles.outcome[loop] >= Outcome.REQUEUE) < thresholds.MOST
        fast = len(loop) * SECOND >= thresholds.LOOP_RECONCILES_PER_SECOND * (span.length + int(slack))
        looping = looping and (fast or share(tight[loop]) >= thresholds.MOST)
        if looping and not _makes_progress(evidence, subject, starts, span):
            yield loop


def _slow_loops(evidence: Evidence, looping: Array) -> Iterator[Array]:
    """Logged reconciles that keep up a lower pace for long, or fill their key's time. No line puts them to a timer."""
    reconciles, keys, causes = evidence.timeline.reconciles, evidence.timeline.keys, evidence.causes
    asked = lookup(reconciles.outcome, evidence.previous) == Outcome.REQUEUE_AFTER
    rows = np.flatnonzero(~looping & ~reconciles.silent & ~(evidence.timed & (asked | causes.stated)))
    rows = rows[(reconciles.outcome[rows] < Outcome.REQUEUE) & ~flags_at(evidence.is_workload, reconciles.object[rows])]
    start, end = reconciles.start[rows], evidence.ends[rows]
    pause = np.maximum(thresholds.SLOW_LOOP_REST, 2 * thresholds.BUSY_REST_SHARE * (end - start))
    for loop in bursts(rows, keys[rows], start, end, pause=pause, least=thresholds.CREATION_RECONCILES + 1):
        starts, span = reconciles.start[loop], span_of(reconciles.start[loop], evidence.ends[loop])
        rate, at_work = len(loop) * SECOND / max(span.length, 1), int((evidence.ends[loop] - starts).sum())
        steady = len(loop) >= thresholds.STEADY_LOOP_RECONCILES and rate >= thresholds.STEADY_LOOP_PER_SECOND
        lasting = len(loop) >= thresholds.SLOW_LOOP_RECONCILES and rate >= thresholds.SLOW_LOOP_PER_SECOND
        busy = at_work >= (1 - thresholds.BUSY_REST_SHARE) * span.length >= thresholds.SATURATED_LENGTH
        if (steady or lasting or busy) and not _makes_progress(evidence, int(reconciles.object[loop[0]]), starts, span):
            yield loop


def _keeps_time(starts: Array) -> bool:
    """Whether these moments come as evenly as a timer's, with at most two a second: a poll and its extra reconcile."""
    gaps = starts[2:] - starts[:-2]
    usual = typical(gaps)
    even = share(abs(gaps - usual) <= thresholds.TIMER_JITTER * usual) >= thresholds.NEARLY_ALL
    return even and usual >= (1 - thresholds.TIMER_JITTER) * SECOND


def _with_partners(evidence: Evidence, loops: list[Array], wakers: list[Waker]) -> list[Waker]:
    """Unexplained loops that start and stop with just one other, on a related name, probably feed each other."""
    timeline, reconciles, wakers = evidence.timeline, evidence.timeline.reconciles, list(wakers)
    open_loops = {place: waker for place, waker in enumerate(wakers) if isinstance(waker, Unexplained)}
    by_namespace = defaultdict(list)
    for place in list(open_loops)[: thresholds.MOST_HEADLINES**2]:
        by_namespace[timeline.objects.namespace[reconciles.object[loops[place][0]]]].append(place)
    for places in by_namespace.values():
        firsts, lasts = (np.array([loops[place][end] for place in places]) for end in (0, -1))
        slack = thresholds.PAIRED_WITHIN + evidence.resolutions[firsts].max()
        together = np.all([abs(t[:, None] - t) <= slack for t in (reconciles.start[firsts], evidence.ends[lasts])], 0)
        for own, row in enumerate(together):
            if np.count_nonzero(row) != 2:
                continue
            other = next(index for index in np.flatnonzero(row).tolist() if index != own)
            if (shared := _related_by(evidence, loops[places[own]], loops[places[other]])) is not None:
                subject, controller = int(reconciles.object[firsts[other]]), int(reconciles.controller[firsts[other]])
                partner = Partner(subject, controller, shared, open_loops[places[other]].change)
                wakers[places[own]] = open_loops[places[own]]._replace(partner=partner)
    return wakers


def _related_by(evidence: Evidence, *loops: Array) -> str | None:
    """ "" if one loop's name continues the other's; or a name of that form that the lines of both mention; or None."""
    timeline = evidence.timeline
    names = sorted(
        (timeline.strings[timeline.objects.name[timeline.reconciles.object[loop[0]]]] for loop in loops), key=len
    )
    controllers = {int(timeline.reconciles.controller[loop[0]]) for loop in loops}
    if len(controllers) > 1 and f"{names[1]}-".startswith(f"{names[0]}-"):
        return ""
    shared = set.intersection(*(names_in(evidence, loop) for loop in loops)) - set(names)
    return min((word for word in shared if word.startswith(tuple(f"{name}-" for name in names))), default=None)


def _begin_with_many_others(evidence: Evidence, loops: list[Array], tight: Array) -> list[bool]:
    """For each loop, whether it rests between reconciles and began together with many such."""
    reconciles, firsts = evidence.timeline.reconciles, np.array([loop[0] for loop in loops], np.int64)
    resting = np.flatnonzero([share(tight[loop]) < thresholds.MOST for loop in loops])
    controller, start = reconciles.controller[firsts[resting]], reconciles.start[firsts[resting]]
    crowds = bursts(resting, controller, start, start, pause=thresholds.WAVE_GAP, least=thresholds.FAN_OUT_OBJECTS)
    return mask_of(np.concatenate([*crowds, no_rows()]), len(loops)).tolist()


def _main_target(evidence: Evidence, changes: Array) -> tuple[int, Array]:
    """The object that most of these changes go to, and the changes that do."""
    objects = evidence.timeline.changes.object[changes]
    target = commonest(objects)
    return target, np.sort(changes[objects == target])


def _find_waker(evidence: Evidence, loop: Array, hops: Array, with_many_others: bool, *, with_diffs: bool) -> Waker:
    changes, reconciles, causes = evidence.timeline.changes, evidence.timeline.reconciles, evidence.causes
    target, own = _main_target(evidence, evidence.changes_by.all_of(loop))
    if len(own) >= thresholds.MOST * len(loop):
        undone, bodies = changes.undoes[own], changes.has_object[own]
        rivals = evidence.writers_of(undone) if share(undone != NONE) >= thresholds.MOST else ()
        rewrites = own[bodies & (changes.effect[own] == Effect.CHANGED)]
        changed = evidence.changed_fields(rewrites, with_diffs=with_diffs and not rivals)
        relayed = share(hops[loop] > 1) >= thresholds.MOST
        return OwnWrites(target, evidence.change_type(own), changed, bool(bodies.any()), relayed, rivals)
    wakers = causes.change[loop]
    if share((wakers != NONE) & (hops[loop] == 0)) >= thresholds.MOST:
        target, wakers = _main_target(evidence, wakers[wakers != NONE])
        # Where no sender is likely, the controller's own writes look like another's.
        own_process = evidence.timeline.controllers.process[reconciles.controller[loop[0]]]
        processes = lookup(evidence.timeline.clients.process, evidence.writers[wakers])
        if share((processes == own_process) & (evidence.senders[wakers] == NONE)) < thresholds.MOST:
            return OtherWrites(target, evidence.writers_of(wakers))
    span = span_of(reconciles.start[loop], evidence.ends[loop] + evidence.resolutions[loop])
    rewrites = within(evidence.changes_to[int(reconciles.object[loop[0]])], changes.latest, *span)
    if len(rewrites) >= thresholds.MOST * len(loop):
        return Rewrites(evidence.writers_of(rewrites), evidence.changed_fields(rewrites, with_diffs=with_diffs))
    exact = reconciles.end_logged[loop].all() and evidence.resolutions[loop[0]] < thresholds.BACK_TO_BACK
    return Unexplained(
        with_many_others,
        failing=share(reconciles.outcome[loop] == Outcome.ERROR) >= thresholds.MOST,
        stated_watch=share(causes.stated[loop] & (causes.cause[loop] == Cause.WATCH)) >= thresholds.MOST,
        rest=typical(reconciles.start[loop[1:]] - evidence.ends[loop[:-1]]) if exact else None,
        may_be_a_timer=bool((causes.cause[loop] == Cause.REQUEUE_AFTER).any()) or not exact,
        wake=stated_wake(evidence, loop) if with_diffs else None,
        change=stated_change(evidence, loop) if with_diffs else None,
    )


def _from_reconciles(evidence: Evidence, loop: Array, waker: Waker, *, slow: bool) -> Draft:
    timeline, reconciles = evidence.timeline, evidence.timeline.reconciles
    subject, controller = int(reconciles.object[loop[0]]), int(reconciles.controller[loop[0]])
    # The few that a timer started in between count too, as they do on the lane.
    every = evidence.reconciles_of[subject]
    every = every[(every >= loop[0]) & (every <= loop[-1]) & (reconciles.controller[every] == controller)]
    span, made = span_of(reconciles.start[loop], evidence.ends[loop]), evidence.changes_by.all_of(every)
    partner, doubtful, target = None, False, subject if isinstance(waker, Rewrites) else NONE
    if isinstance(waker, Unexplained):
        driven, partner = waker.with_many_others, waker.partner
        # A slow loop may be a poll: if it keeps time, or if changes are recorded and it makes none.
        may_poll = evidence.shows(Shows.CHANGES) or _keeps_time(reconciles.start[loop])
        doubtful = evidence.are_inferred(loop) or (slow and may_poll and not (partner or waker.change))
    else:
        driven, target = isinstance(waker, OtherWrites), target if isinstance(waker, Rewrites) else waker.target
        doubtful = slow and _keeps_time(reconciles.start[loop])
    pattern: tuple[object, ...] = (controller, driven, NONE if target == NONE else timeline.objects.kind[target])
    if partner:
        pattern = (frozenset((subject, partner.object)),)
    return Draft(
        kind=Kind.HOT_LOOP,
        severity=warning_if(not driven and not doubtful and len(loop) > thresholds.LOOP_RECONCILES_IN_A_PASTE),
        subject=timeline.object_label(subject),
        span=span,
        ongoing=evidence.goes_on(evidence.ends[loop]),
        facts=ReconcileLoop(span, subject, controller, len(every), bool(reconciles.silent[every].any()), waker),
        counted=(proof_of(reconciles=every),),
        case=Case.PAIRED if partner else Case.OUTSIDE_TRIGGER if driven else Case.USUAL,
        proof=proof_of(
            objects=[subject, target], reconciles=every, requests=evidence.requests_by.all_of(every), changes=made
        ),
        pattern=pattern,
        blamed=np.array([subject if target == NONE else target]),
        clients=evidence.writers_of(made)[:1],
        lead=isinstance(waker, Unexplained) and not evidence.shows(Shows.CHANGES),
    )


def _find_steady_reconciles(evidence: Evidence, looping: Array) -> Iterator[Draft]:
    """Keys whose even reconciles fill a paste: too slow to be surely a loop, but most likely what it is about."""
    timeline, reconciles = evidence.timeline, evidence.timeline.reconciles
    asked = lookup(reconciles.outcome, evidence.previous) == Outcome.REQUEUE_AFTER
    explained = looping | (evidence.timed & (asked | evidence.causes.stated)) | (reconciles.outcome >= Outcome.REQUEUE)
    for rows in groups(np.arange(len(reconciles)), timeline.keys, least=thresholds.STEADY_RECONCILES):
        starts, span = reconciles.start[rows], span_of(reconciles.start[rows], evidence.ends[rows])
        quick = len(rows) * SECOND > thresholds.STEADY_RECONCILES_PER_SECOND * span.length
        steady = quick and _fills_a_paste(evidence, starts, span, evidence.resolutions[rows[0]])
        if steady and share(explained[rows]) < 1 - thresholds.LOOP_UNTIMED_SHARE:
            subject, controller = int(reconciles.object[rows[0]]), int(reconciles.controller[rows[0]])
            yield Draft(
                kind=Kind.HOT_LOOP,
                severity=Severity.INFO,
                subject=timeline.object_label(subject),
                span=span,
                ongoing=evidence.goes_on(evidence.ends[rows]),
                facts=SteadyReconciles(span, subject, controller, len(rows)),
                proof=proof_of(objects=[subject], reconciles=rows),
                pattern=(SteadyReconciles, controller),
                lead=True,
                blamed=np.array([subject]),
            )


# --- An object that is rewritten without rest


def _write_loops(evidence: Evidence) -> Iterator[Array]:
    changes, rows = evidence.timeline.changes, evidence.named_changes
    by_hand = evidence.has_role(changes.writer[rows], Role.PERSON)
    rows = rows[evidence.is_rewrite[rows] & ~by_hand & ~_are_timed_or_shared(evidence, rows)]
    by_rollout = evidence.is_named(changes.writer, ROLLOUT_CONTROLLERS)
    target = changes.object[rows].astype(np.int64) * 2 + evidence.on_status[rows]
    start, end, least = changes.earliest[rows], changes.latest[rows], thresholds.LOOP_RECONCILES_IN_A_PASTE
    quick = [
        writes
        for writes in bursts(rows, target, start, end, pause=thresholds.LOOP_REST, least=least)
        if _pace(evidence, writes) >= thresholds.LOOP_WRITES_PER_SECOND and _outlasts_a_burst(evidence, writes)
    ]
    taken = mask_of(np.concatenate([*quick, no_rows()]), len(changes))
    slow = [
        writes
        for writes in bursts(
            rows, target, start, end, pause=thresholds.SLOW_LOOP_REST, least=thresholds.SLOW_LOOP_RECONCILES
        )
        if _pace(evidence, writes) >= thresholds.SLOW_LOOP_PER_SECOND
        and share(taken[writes]) < thresholds.MOST
        and not _keeps_time(changes.latest[writes])
    ]
    for writes in quick + slow:
        subject, starts = int(changes.object[writes[0]]), changes.earliest[writes]
        span = span_of(starts, changes.latest[writes])
        rolling = evidence.is_workload[subject] and (evidence.on_status[writes[0]] or by_rollout[writes[0]])
        rolling = rolling and span.length < thresholds.LONGEST_ROLLOUT
        if not (rolling or _makes_progress(evidence, subject, starts, span) or _serves_many(evidence, writes, span)):
            yield writes


def _pace(evidence: Evidence, writes: Array) -> float:
    """Changes a second by the busiest writer. Several slow ones add up without any of them looping."""
    changes = evidence.timeline.changes
    busiest = max((count for _, count in ranked(changes.writer[writes])), default=len(writes))
    return (busiest - 1) * SECOND / max(span_of(changes.earliest[writes], changes.latest[writes]).length, 1)


def _outlasts_a_burst(evidence: Evidence, writes: Array) -> bool:
    starts = evidence.timeline.changes.earliest[writes]
    span = span_of(starts, evidence.timeline.changes.latest[writes])
    return _is_long(len(writes), span) or _fills_a_paste(evidence, starts, span)


def _serves_many(evidence: Evidence, writes: Array, span: Span) -> bool:
    """Whether the object is probably shared: its writer went through many others, and wrote it about once for each."""
    accepted = evidence.accepted
    during = slice(*accepted.start.searchsorted((span.start, span.end + 1)))
    own = (accepted.client[during] == commonest(evidence.timeline.changes.writer[writes])) & ~accepted.background[
        during
    ]
    others = [count for _, count in ranked(accepted.object[during][own]) if count < thresholds.MOST * len(writes)]
    few_each = len(writes) <= thresholds.WIDE_WRITE * len(others) and sum(others) >= thresholds.MOST * len(writes)
    return few_each and len(others) >= thresholds.FAN_OUT_OBJECTS


def _are_timed_or_shared(evidence: Evidence, writes: Array) -> Array:
    """Changes from reconciles that a timer started, and changes to an object that many keys share."""
    timeline, sender = evidence.timeline, evidence.senders[writes]
    target, key = timeline.changes.object[writes].astype(np.int64), lookup(timeline.keys, sender)
    pairs = np.unique((target * (len(timeline.keys) + 1) + key)[key != NONE])
    writers = np.bincount(pairs // (len(timeline.keys) + 1), minlength=len(timeline.objects))
    return flags_at(evidence.timed, sender) | (writers[target] >= thresholds.FAN_OUT_OBJECTS)


def _from_writes(evidence: Evidence, writes: Array, *, with_diffs: bool) -> Draft:
    timeline, changes = evidence.timeline, evidence.timeline.changes
    subject, writers = int(changes.object[writes[0]]), evidence.writers_of(writes)
    span = span_of(changes.earliest[writes], changes.latest[writes])
    changed = evidence.changed_fields(writes, with_diffs=with_diffs) if changes.has_object[writes].any() else None
    return Draft(
        kind=Kind.HOT_LOOP,
        severity=warning_if(len(writes) > thresholds.LOOP_RECONCILES_IN_A_PASTE),
        subject=timeline.object_label(subject),
        span=span,
        ongoing=evidence.goes_on(changes.latest[writes]),
        facts=WriteLoop(span, subject, writers, len(writes), bool(evidence.on_status[writes[0]]), changed),
        proof=proof_of(objects=[subject], changes=writes, reconciles=evidence.senders[writes]),
        counted=(proof_of(changes=writes),),
        pattern=(writers, timeline.objects.kind[subject]),
        clients=writers[:1],
        blamed=np.array([subject]),
    )
