"""Plain words for what a timeline holds, shared by the reports and the window. All of it is masked.

Where a function takes an operation, the row of a request will do: see `Operations`.
"""

from collections.abc import Sequence
from typing import Final

from viewer.model.inputs import Cut
from viewer.model.legible import listed
from viewer.model.masking import mask
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import LIKELY, SURE, Cause, ClockBasis, Outcome, Relation, Wait, Winner
from viewer.model.recording import Verb
from viewer.model.table import NONE
from viewer.model.timeline import Span, Timeline
from viewer.model.units import format_clock, format_duration, to_datetime
from viewer.queries.diffs import paths_of
from viewer.queries.operations import operations_of
from viewer.queries.writers import telling_processes

# These tables are keyed by the plain number, so that a cell of a column looks one up as it is.
CAUSES: Final[dict[int, str]] = {
    Cause.UNKNOWN: "unknown cause",
    Cause.WATCH: "watch event",
    Cause.BACKOFF: "retry after backoff",
    Cause.REQUEUE_AFTER: "requeue timer",
    Cause.RESYNC: "cache resync",
    Cause.STARTUP: "start-up sweep",
    Cause.INTERNAL: "in-process enqueue",
}
RELATIONS: Final[dict[int, str]] = {
    Relation.NOTHING: "",
    Relation.OWN_OBJECT: "its own object",
    Relation.OWNER_REFERENCE: "owner reference",
    Relation.SAME_NAME: "same name",
    Relation.MAPPING: "mapping function",
}
OUTCOMES: Final[dict[int, str]] = {
    Outcome.UNKNOWN: "unknown outcome",
    Outcome.SUCCESS: "success",
    Outcome.REQUEUE_AFTER: "requeue after a delay",
    Outcome.REQUEUE: "requeue",
    Outcome.ERROR: "error",
}
WAITS: Final[dict[int, str]] = {
    Wait.BACKOFF: "backoff",
    Wait.REQUEUE_AFTER: "requeue delay",
    Wait.QUEUED: "queued behind busy workers",
    Wait.THROTTLED: "client throttling",
}
WINNERS: Final[dict[int, str]] = {
    Winner.UNKNOWN: "an unknown writer",
    Winner.RIVAL: "a rival writer",
    Winner.SIBLING: "a sibling reconcile",
    Winner.STALE_CACHE: "its own earlier write, through a stale cache",
}
FAILURES: Final[dict[int, str]] = {
    Failure.NOTHING: "",
    Failure.STALE_VERSION: "conflict",
    Failure.ALREADY_EXISTS: "already exists",
    Failure.APPLY_CONFLICT: "field ownership conflict",
    Failure.PRECONDITION: "precondition failed",
    Failure.NOT_FOUND: "not found",
    Failure.WEBHOOK_DENIED: "denied by a webhook",
    Failure.WEBHOOK_DOWN: "webhook did not answer",
    Failure.TOO_MANY_REQUESTS: "too many requests",
    Failure.OTHER: "failed",
}
MANAGER_NOTE: Final = "A field manager is only a name, and may stand for several programs."
_CHANGES: Final[dict[int, str]] = {
    Effect.CREATED: "creation",
    Effect.DELETING: "marking for deletion",
    Effect.DELETED: "deletion",
}


def describe_stretch(spans: Sequence[Span], number: int) -> str:
    return f"stretch {number + 1:,} of the {len(spans):,} in these logs, {describe_span(spans[number], dated=True)}"


def is_partial(timeline: Timeline) -> bool:
    """Whether the logs hold more: it is of a stretch, of the user's cut, or of the newest lines."""
    return timeline.recording.continues or timeline.recording.cut != Cut()


def name_logs(timeline: Timeline) -> str:
    """What a count or a "none" holds for."""
    return "this part of the logs" if is_partial(timeline) else "these logs"


def logs_show(timeline: Timeline) -> str:
    """`name_logs` with its verb."""
    return f"{name_logs(timeline)} show{'s' * is_partial(timeline)}"


def describe_span(span: Span, *, dated: bool = False) -> str:
    """`10:00:01.200 to 10:00:20.400 UTC (19.2 s)`, with the days where they differ."""
    first_day, last_day = map(_day_of, span)
    start = first_day * (dated or first_day != last_day) + format_clock(span.start)
    if span.length <= 0:
        return f"{start} UTC"
    return (
        f"{start} to {last_day * (first_day != last_day)}{format_clock(span.end)} UTC ({format_duration(span.length)})"
    )


def is_of_several_days(span: Span) -> bool:
    """Whether a time of day does not place a moment in it."""
    return _day_of(span.start) != _day_of(span.end)


def describe_moment(time: int, *, dated: bool, is_rough: bool = False) -> str:
    """`2026-03-04 10:00:01.200`, with no more digits than are known."""
    return _day_of(time) * dated + (rough_clock if is_rough else format_clock)(time)


def brief_moment(time: int, *, dated: bool, is_rough: bool = False) -> str:
    """`03-04 10:00:01.200`, for a narrow column."""
    return f"{to_datetime(time):%m-%d} " * dated + describe_moment(time, dated=False, is_rough=is_rough)


def _day_of(time: int) -> str:
    return f"{to_datetime(time):%Y-%m-%d} "


def rough_clock(time: int) -> str:
    """`≈10:00:01`, for a time that is good to a second at best."""
    return f"≈{to_datetime(time):%H:%M:%S}"


def describe_rough_time(timeline: Timeline, operation: int) -> str:
    """What is known of the time of a change that `is_rough`, and why that is all."""
    changes, watch, change = timeline.changes, timeline.recording.watch, operations_of(timeline).change[operation]
    pattern = "%Y-%m-%d " * is_of_several_days(timeline.span) + "%H:%M:%S"
    earliest, latest = (to_datetime(times[change]).strftime(pattern) for times in (changes.earliest, changes.latest))
    if watch.has_arrival[watch.record == changes.record[change]].any():
        return f"between {earliest} and {latest} UTC, while the watch was interrupted"
    return f"{earliest} UTC or later; the watch has no arrival times"


def kind_title(kind: str) -> str:
    """A finding's kind as a heading: `Conflict storm`."""
    return (kind if kind == "fan-out" else kind.replace("-", " ")).capitalize()


def certainty(confidence: float, stated: bool = False) -> str:
    """`stated in the log`, or `sure, 98%`. An inference never reads as 100%."""
    if stated:
        return "stated in the log"
    word = "sure" if confidence >= SURE else "likely" if confidence >= LIKELY else "possible"
    return f"{word}, {min(float(confidence), 0.99):.0%}"


def name_target(timeline: Timeline, operation: int) -> str:
    """The object of an operation, or else its collection."""
    operations, strings = operations_of(timeline), timeline.strings
    if operations.object[operation] != NONE:
        return timeline.object_label(operations.object[operation])
    namespace = strings[operations.namespace[operation]]
    return strings[operations.resource[operation]] + (f" in {namespace}" if namespace else "")


def name_action(timeline: Timeline, operation: int) -> str:
    """The verb, as in `patch`. A watch shows none, so there it is what happened: `change`, `deletion`."""
    operations = operations_of(timeline)
    if operations.request[operation] == NONE:
        return _CHANGES.get(operations.effect[operation], "change")
    return "request" if operations.verb[operation] == Verb.OTHER else Verb(operations.verb[operation]).name.lower()


def name_client(timeline: Timeline, client: int) -> str:
    """`kubectl`, or `field manager kubectl` where only managedFields name it."""
    is_manager = client != NONE and timeline.clients.manager_only[client]
    return "field manager " * bool(is_manager) + timeline.client_label(client)


def by_whom(timeline: Timeline, operation: int) -> str:
    """`by kubectl`, or `probably by field manager kubectl`. A shared name gives way to the program's."""
    operations = operations_of(timeline)
    if (process := telling_processes(timeline)[operation]) != NONE:
        hedge = "probably " * bool(operations.sender_confidence[operation] < SURE)
        return f"{hedge}by {timeline.strings[timeline.processes.label[process]]}"
    hedge = "probably " * bool(operations.client_guessed[operation])
    return f"{hedge}by {name_client(timeline, operations.client[operation])}"


def describe_event(timeline: Timeline, row: int) -> str:
    """`Warning BackOff ×12`, for a row of `Timeline.events`."""
    events = timeline.events
    words = f"{'Warning' if events.is_warning[row] else 'Normal'} {timeline.strings[events.reason[row]]}"
    return mask(words.strip() + f" ×{events.count[row]:,}" * bool(events.count[row] > 1))


def describe_gap(timeline: Timeline, row: int) -> str:
    """`pods in prod not watched for 6 s: the version expired`."""
    gaps, strings = timeline.gaps, timeline.strings
    scope = " in ".join(filter(None, [strings[gaps.resource[row]], strings[gaps.namespace[row]]]))
    words = f"{scope} not watched for {format_duration(gaps.end[row] - gaps.start[row])}".strip()
    return mask(": ".join(filter(None, [words, strings[gaps.reason[row]]])))


def describe_gap_loss(timeline: Timeline, row: int) -> str:
    if timeline.gaps.caught_up[row]:
        return "No change was lost, but those made meanwhile have only rough times."
    return "Changes made meanwhile may be missing, or show as one."


def describe_request(timeline: Timeline, operation: int, *, client: bool = True) -> str:
    """`status patch of Deployment prod/web by kubectl`, or `deletion of Pod prod/web-0 by an unknown writer`."""
    operations, target = operations_of(timeline), name_target(timeline, operation)
    subresource = timeline.strings[operations.subresource[operation]]
    words = [subresource, name_action(timeline, operation), target and f"of {target}"]
    if client and (operations.client[operation] != NONE or operations.request[operation] == NONE):
        words.append(by_whom(timeline, operation))
    return mask(" ".join(filter(None, words)))


def describe_change(timeline: Timeline, change: int, *, client: bool = True) -> str:
    """As `describe_request`, for a row of `Changes`."""
    return describe_request(timeline, operations_of(timeline).of_change(change), client=client)


def describe_changes(timeline: Timeline, operation: int) -> str:
    """`, changing spec.replicas`, where bodies show that."""
    operations = operations_of(timeline)
    if operations.effect[operation] != Effect.CHANGED:
        return ""
    paths = listed(paths_of(timeline, operations.change[operation]))
    return paths and f", changing {paths}"


def describe_reconcile(timeline: Timeline, reconcile: int) -> str:
    """`deployment reconciling Deployment prod/web`."""
    reconciles = timeline.reconciles
    controller = timeline.controller_label(reconciles.controller[reconcile]) or "a controller"
    return mask(f"{controller} reconciling {timeline.object_label(reconciles.object[reconcile])}")


def describe_outcome(timeline: Timeline, reconcile: int) -> str:
    """`error, backoff 20 ms`."""
    outcome, delay = timeline.reconciles.outcome[reconcile], timeline.reconciles.delay[reconcile]
    if delay == NONE:
        return OUTCOMES[outcome]
    if outcome == Outcome.REQUEUE_AFTER:
        return f"requeue after {format_duration(delay)}"
    return f"{OUTCOMES[outcome]}, backoff {format_duration(delay)}"


def describe_trigger(timeline: Timeline, trigger: int) -> str:
    """What woke a reconcile, as a noun phrase: `patch of Secret prod/tls by kubectl (owner reference)`."""
    triggers, reconciles = timeline.triggers, timeline.reconciles
    cause, change, origin = triggers.cause[trigger], triggers.change[trigger], triggers.origin[trigger]
    words = CAUSES[cause] if change == NONE else describe_change(timeline, change)
    if origin != NONE and cause in (Cause.BACKOFF, Cause.REQUEUE_AFTER):
        delay = reconciles.delay[origin]
        words += "" if delay == NONE else f" of {format_duration(delay)}"
    elif origin != NONE and change == NONE:
        words += f" from {describe_reconcile(timeline, origin)}"
    relation = RELATIONS[triggers.relation[trigger]]
    return f"{words} ({relation})" if relation else words


def describe_loss(timeline: Timeline, conflict: int, *, target: bool = True) -> str:
    """`conflict on Secret prod/tls, probably lost to a rival writer`."""
    conflicts = timeline.conflicts
    contended, winner = conflicts.object[conflict], conflicts.winner_kind[conflict]
    place = f" on {timeline.object_label(contended)}" if target and contended != NONE else ""
    hedge = "" if conflicts.winner_known[conflict] or winner == Winner.UNKNOWN else "probably "
    return mask(f"conflict{place}, {hedge}lost to {WINNERS[winner]}")


def describe_clock(timeline: Timeline, process: int) -> str:
    """`+212 ms ± 3 ms, estimated`."""
    processes = timeline.processes
    offset, error = int(processes.clock_offset[process]), int(processes.clock_error[process])
    if processes.clock_basis[process] == ClockBasis.ASSUMED:
        return "taken as it is"
    if processes.clock_basis[process] == ClockBasis.UNCLEAR:
        return "taken as it is, since no offset fits clearly best"
    shift = "+" * (offset > 0) + format_duration(offset)
    if processes.clock_basis[process] == ClockBasis.SET_BY_USER:
        return f"{shift}, set by you"
    if processes.clock_basis[process] == ClockBasis.BORROWED:  # its error there says nothing of a pod that has moved
        return f"{shift}, as estimated in another part of the log"
    return f"{shift}, estimated" if error <= 0 else f"{shift} ± {format_duration(error)}, estimated"
