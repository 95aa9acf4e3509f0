"""From a solution to triggers and senders: attribute causes, and name the unexplained.

What no candidate event explains is named by a decision list: the first rule that holds gives the name, and the
probability that it is right. Rules about timers apply only where bounds are estimated, since a log with exact bounds
shows its timers as candidate events.
"""

from dataclasses import replace

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, has_channel
from viewer.infer.polls import keeps_round_time
from viewer.infer.rates import summed_rules
from viewer.infer.solution import Located, Senders, Solution
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    group_ids,
    last_marked,
    lookup,
    mask_of,
    previous_in_group,
    sorted_order,
)
from viewer.model.reconciles import LIKELY, SURE, Cause, Outcome, Queue, Triggers
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND


def with_causes(evidence: Evidence, solution: Solution) -> Timeline:
    """Fills the triggers, the senders and the watch rules. `solution.located` is row for row with the reconciles."""
    located, senders = solution.located, solution.senders
    attributed = _attributed(solution)

    explained = mask_of(attributed.reconcile[attributed.confidence >= SURE], len(located))
    share = located.unexplained * np.where(explained, params.SECOND_CAUSE_WEIGHT, 1)
    dated = mask_of(senders.reconcile[~senders.by_elimination], len(located))
    triggers = _merged(attributed, name_unexplained(evidence, located.updated(unexplained=share), dated))

    timeline = _with_senders(evidence, senders, senders.probability)
    timeline = replace(timeline, watch_rules=summed_rules(solution.rules))
    return with_triggers(timeline, _worth_listing(triggers, len(located)))


def _attributed(solution: Solution) -> Triggers:
    """A trigger for each event that may have enqueued each reconcile."""
    located, enqueues, row = solution.located, solution.enqueues, solution.enqueues.reconcile
    return Triggers.of(
        len(row),
        time=np.minimum(enqueues.time, located.start[row]),
        confidence=np.clip(enqueues.probability, 0, 1) * np.where(enqueues.doubtful, params.DOUBTFUL_WEIGHT, 1),
        **{name: getattr(enqueues, name) for name in ("reconcile", "cause", "change", "origin", "relation")},
    )


def with_triggers(timeline: Timeline, *parts: Triggers) -> Timeline:
    """The timeline with these triggers in place of its own, in order."""
    triggers = Triggers.concat(parts)
    return replace(
        timeline, triggers=triggers.take(sorted_order(triggers.reconcile, -triggers.confidence, triggers.time))
    )


def _merged(attributed: Triggers, named: Triggers) -> Triggers:
    """A name that a timer or a start-up already gives adds to that row."""
    both = Triggers.concat([attributed, named])
    alike, first = group_ids(both.reconcile, both.change, both.cause)
    row = np.append(np.arange(len(attributed)), first[alike[len(attributed) :]])
    confidence = np.minimum(np.bincount(row, both.confidence, len(both)), 1)
    return both.updated(confidence=confidence).take(distinct_rows(row))


def _worth_listing(triggers: Triggers, reconciles: int) -> Triggers:
    best = np.zeros(reconciles, np.float32)
    np.maximum.at(best, triggers.reconcile, triggers.confidence)
    return triggers.take(triggers.confidence >= np.minimum(best[triggers.reconcile], params.P_WORTH_LISTING))


def _with_senders(evidence: Evidence, senders: Senders, confidence: Array) -> Timeline:
    timeline, operations = evidence.timeline, evidence.operations

    def columns(of_operation: Array, length: int) -> dict[str, Array]:
        rows, credit = of_operation[senders.operation], np.full(length, NONE)
        credit[rows[rows != NONE]] = np.flatnonzero(rows != NONE)
        return {"sender": lookup(senders.reconcile, credit), "sender_confidence": lookup(confidence, credit, 0)}

    return replace(
        timeline,
        requests=timeline.requests.updated(**columns(operations.request, len(timeline.requests))),
        changes=timeline.changes.updated(**columns(operations.change, len(timeline.changes))),
    )


# Naming the unexplained: a retry, a poll, a resync, or something unseen.


def name_unexplained(evidence: Evidence, located: Located, dated: Array) -> Triggers:
    """Triggers that share out `located.unexplained`. `dated` marks the reconciles whose requests give their bounds."""
    timeline, reconciles = evidence.timeline, evidence.timeline.reconciles
    controller, hidden, uncovered = reconciles.controller, ~evidence.is_exact[located.key], evidence.is_uncovered
    previous = previous_in_group(group_ids(located.key, reconciles.session)[0])
    uncertainty = np.where(dated, 0, np.maximum(timeline.controllers.timestamp_resolution[controller], 0))
    likely = located.unexplained >= LIKELY

    announcing = timeline.lines.process[timeline.recording.logs.mark == Mark.RESYNC]
    burst, periodic, recurs = _bursts(
        timeline, located, likely & (hidden | ~np.isin(timeline.controllers.process, announcing)[controller])
    )
    in_burst = (burst != NONE) & ~_mostly(burst, located.after_event) & ~_follows_backlog(timeline, burst, ~likely)
    alike, after_event = _equal_rests(timeline, uncertainty, previous, likely & hidden)
    polls, steady = (alike > 0) & (_mostly(burst, after_event) | ~in_burst), alike >= params.STEADY_RESTS
    known_to_poll = mask_of(controller[polls & steady], len(timeline.controllers))[controller]
    failure, retries = _retries(timeline, located.timer, uncertainty)
    at_once = (previous != NONE) & (reconciles.start - reconciles.end[previous] <= params.BURST_GAP)
    channel, in_process = has_channel(timeline)[controller], _channel_shares(timeline)[controller]

    plain, strong, fair, weak = params.P_NAME_PLAIN, params.P_NAME_STRONG, params.P_NAME_FAIR, params.P_NAME_WEAK
    rules: list[tuple[Array, Cause, Array | float]] = [
        (retries, Cause.BACKOFF, fair),
        (polls & steady & (burst == NONE) & ~uncovered, Cause.REQUEUE_AFTER, plain),
        (polls & (steady | ~uncovered), Cause.REQUEUE_AFTER, fair),
        (in_burst & hidden & _is_first_burst(timeline, burst, previous), Cause.STARTUP, weak),
        # An unseen write to a shared object looks like a resync, but does not keep time.
        (periodic & ~hidden, Cause.RESYNC, np.where(uncovered, strong, plain)),
        (in_burst & recurs & hidden & ~channel, Cause.RESYNC, np.where(uncovered, weak, fair)),
        (keeps_round_time(timeline, previous, likely & hidden), Cause.REQUEUE_AFTER, fair),
        (
            uncovered,
            Cause.WATCH,
            (1 - in_process) * np.select([~hidden, at_once, in_burst], [1, strong, params.P_NAME_UNKNOWN], fair),
        ),
        (in_burst & ~channel, Cause.RESYNC, fair),
        (channel & ~known_to_poll & ~located.after_event, Cause.INTERNAL, np.where(hidden, weak, strong)),
        (located.after_event | known_to_poll, Cause.REQUEUE_AFTER, np.where(known_to_poll, strong, weak)),
    ]
    conditions, causes, chances = zip(*rules, strict=True)
    cause = np.select(conditions, causes, Cause.UNKNOWN)
    share = located.unexplained * np.where(located.unaligned & ~uncovered, params.UNALIGNED_WEIGHT, 1)
    named = Triggers.of(
        len(reconciles),
        reconcile=located.reconcile,
        cause=cause,
        origin=np.select([cause == Cause.BACKOFF, (cause == Cause.REQUEUE_AFTER) & polls], [failure, previous], NONE),
        time=reconciles.start,
        confidence=share * np.select(conditions, chances, params.P_NAME_UNKNOWN),
    )
    # An unseen event may as well have come down a channel.
    internal = named.updated(cause=Cause.INTERNAL, confidence=share * in_process)
    return Triggers.concat([named, internal.take((cause == Cause.WATCH) & channel)])


def _channel_shares(timeline: Timeline) -> Array:
    """For each controller, the share of its events that its list of sources suggests come from channels."""
    watches, count = timeline.watches, len(timeline.controllers)
    is_channel = watches.kind == timeline.strings.find("channel")
    channels, kinds = (np.bincount(watches.controller, flags, count) for flags in (is_channel, ~is_channel))
    return channels / (channels + params.EVENTS_PER_WATCH * kinds + 1)


def _bursts(timeline: Timeline, located: Located, among: Array) -> tuple[Array, Array, Array]:
    """For reconciles in the mask that start with most of their controller's keys, the burst.

    Also whether that keeps exact time, and whether it recurs as roughly as a coarse or a short log can show.
    """
    controllers, is_new = timeline.reconciles.controller, previous_in_group(located.key) == NONE
    number, (periodic, recurs) = np.full(len(located), NONE), np.zeros((2, len(located)), bool)
    for controller in distinct_rows(controllers[among]):
        own = np.flatnonzero(controllers == controller)
        rows, keys_so_far = own[among[own]], np.cumsum(is_new[own])[among[own]]
        # A key that could have been waiting since the last start is part of the same burst.
        opens = np.append(True, located.ready[rows[1:]] > located.start[rows[:-1]] + params.BURST_GAP)
        burst, first = np.cumsum(opens) - 1, rows[opens]
        keys = np.bincount(burst[group_ids(burst, located.key[rows])[1]])
        wide = keys >= np.maximum(params.MIN_BURST_KEYS, params.MIN_BURST_SHARE * keys_so_far[opens])
        number[rows] = np.where(wide, first, NONE)[burst]
        periodic[rows] = np.isin(number[rows], first[wide][_is_periodic(located.start[first[wide]])])
        again = first[wide & (np.bincount(burst, is_new[rows]) == 0)]
        recurs[rows] = np.isin(number[rows], again) & _share_a_period(located.start[again])
    return number, periodic, recurs


def _share_a_period(times: Array) -> bool:
    """Whether each time has another about one period before or after it. Informers draw theirs from a narrow range."""
    times = times[: params.RECENT_BURSTS]
    apart = abs(times[:, None] - times)
    periods = apart[:1][apart[:1] >= params.MIN_RESYNC_PERIOD][:, None, None]
    paired_up = np.all(np.any(abs(apart - periods) <= params.RESYNC_SPREAD_SHARE * periods, axis=2), axis=1)
    return len(times) >= params.MIN_RECURRENCES and bool(paired_up.any())


def _is_periodic(times: Array) -> Array:
    """Whether each time is one of three that are evenly spaced."""
    periodic = np.zeros(len(times), bool)
    for apart in range(1, min(params.RECENT_BURSTS, len(times))):
        period = times[apart:] - times[:-apart]
        third = np.minimum(np.searchsorted(times, times[apart:] + period - params.RESYNC_JITTER), len(times) - 1)
        first = np.flatnonzero(
            (abs(times[third] - times[apart:] - period) <= params.RESYNC_JITTER) & (period >= params.MIN_RESYNC_PERIOD)
        )
        periodic[np.concatenate([first, first + apart, third[first]])] = True
    periodic &= periodic.sum() >= params.MIN_PERIODIC_SHARE * len(times)
    return periodic


def _follows_backlog(timeline: Timeline, burst: Array, explained: Array) -> Array:
    """A burst is numbered by its first reconcile."""
    controller, start = timeline.reconciles.controller, timeline.reconciles.start
    index, began = TimeIndex(controller[explained], start[explained]), lookup(start, burst)
    return index.position(controller, began) - index.position(controller, began - SECOND) >= params.BACKLOG


def _is_first_burst(timeline: Timeline, burst: Array, previous: Array) -> Array:
    """Whether it brings keys that have not run yet, just as the log of a controller that announces no start begins."""
    reconciles, lines = timeline.reconciles, timeline.lines
    began = np.full(len(timeline.processes) + 1, np.iinfo(np.int64).max)
    np.minimum.at(began, np.where(lines.time == NONE, NONE, lines.process), lines.time)
    controllers = timeline.controllers.take_lazily(reconciles.controller)
    early = (reconciles.start - began[controllers.process] < params.START_UP) & (controllers.workers == NONE)
    return early & _mostly(burst, previous == NONE) & (reconciles.outcome != Outcome.ERROR)


def _mostly(burst: Array, flags: Array) -> Array:
    """Whether the flag is set for most reconciles of each one's burst."""
    return np.bincount(burst + 1, 2.0 * flags - 1)[burst + 1] > 0


def _equal_rests(timeline: Timeline, uncertainty: Array, previous: Array, likely: Array) -> tuple[Array, Array]:
    """How many other rests of the key were as long as the one before each reconcile, and whether one followed an event.

    A poll counts from the end of any reconcile. A resync keeps its own time, so an event does not reset it.
    """
    reconciles, rows = timeline.reconciles, np.flatnonzero(likely & (previous != NONE))
    length = reconciles.start[rows] - reconciles.end[previous[rows]]
    slack = _timer_slack(length, np.maximum(uncertainty[rows], uncertainty[previous[rows]]))
    rows, length, slack = (column[length > slack] for column in (rows, length, slack))
    key = timeline.keys[rows]

    def as_long(among: Array) -> Array:
        index = TimeIndex(key[among], length[among])
        return index.position(key, length + slack) - index.position(key, length - slack)

    alike = np.zeros(len(reconciles), np.int64)
    alike[rows] = as_long(np.ones(len(rows), bool)) - 1
    return alike, mask_of(rows[as_long(~likely[previous[rows]]) > 0], len(reconciles))


def _retries(timeline: Timeline, timer: Array, uncertainty: Array) -> tuple[Array, Array]:
    """The key's last failure before each reconcile, and whether the reconcile is its retry after all.

    An event overtook the timer, but the classic queue kept it. Or the retry failed too, long after it began.
    """
    reconciles, start = timeline.reconciles, timeline.reconciles.start
    if not timer.any():
        return np.full(len(start), NONE), np.zeros(len(start), bool)
    failure, previous = (
        last_marked(reconciles.outcome >= Outcome.REQUEUE, timeline.keys),
        previous_in_group(timeline.keys),
    )
    delay = lookup(timer, failure, 0)
    due, slack = lookup(reconciles.end, failure) + delay, _timer_slack(delay, uncertainty)
    in_time = (due >= lookup(start, previous)) & (due <= start + slack)
    prompt = start <= np.maximum(due, lookup(reconciles.end, previous)) + slack + params.BURST_GAP
    kept = (failure != previous) & (timeline.controllers.queue[reconciles.controller] != Queue.PRIORITY)
    again = (
        (reconciles.outcome == Outcome.ERROR) & (start <= due + params.SLOW_FAILURE) & (reconciles.end >= due - slack)
    )
    return failure, (delay > 0) & ((kept & in_time & prompt) | again)


def _timer_slack(delay: Array, uncertainty: Array) -> Array:
    return uncertainty + (params.TIMER_JITTER_SHARE * delay).astype(np.int64) + params.LINE_JITTER
