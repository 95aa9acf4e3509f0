"""Controllers, their reconciles, and what woke, delayed and thwarted those."""

from enum import IntEnum
from typing import Final

from viewer.model.table import (
    Choice,
    Duration,
    Flag,
    Number,
    Probability,
    RecordId,
    Row,
    SmallNumber,
    Table,
    Text,
    Time,
)

SURE: Final = 0.9
"""From this confidence on, an inference is drawn solid."""
LIKELY: Final = 0.5
"""From this confidence on, an inference is drawn and counted."""


class ClockBasis(IntEnum):
    ASSUMED = 0  # nothing to compare with, so no offset
    ESTIMATED = 1
    SET_BY_USER = 2
    UNCLEAR = 3  # some offset fits, but not clearly better than none or than another, so none is applied
    BORROWED = 4  # estimated in another part of the log, as this one shows too little


class Processes(Table):
    """A program. Sources that share a controller are one, so rotation and restarts do not split it."""

    label: Text
    clock_offset: Number  # nanoseconds added to its stamps to reach the audit clock
    clock_error: Duration  # how far off that estimate may be
    clock_basis: Choice


class Queue(IntEnum):
    UNKNOWN = 0
    CLASSIC = 1
    PRIORITY = 2


class Controllers(Table):
    name: Text
    process: Row
    kind: Text
    workers: SmallNumber
    queue: Choice
    base_delay: Duration  # the first step of its backoff
    max_delay: Duration
    timestamp_resolution: SmallNumber  # the resolution of its stamps
    verbose: Flag  # every reconcile is logged, with both ends
    has_exact_bounds: Flag  # and that to a millisecond or better


class Watches(Table):
    """What start-up lines say a controller watches."""

    controller: Row
    kind: Text  # "channel" for in-process events; "" where the line does not tell


class Lines(Table):
    """What became of each log record; row for row with `Recording.logs`."""

    time: Time  # on the shared clock
    process: Row
    controller: Row
    session: SmallNumber  # see `Reconciles.session`
    reconcile: Row


class Outcome(IntEnum):
    UNKNOWN = 0
    SUCCESS = 1
    REQUEUE_AFTER = 2
    REQUEUE = 3
    ERROR = 4


class Reconciles(Table):
    """Ordered by start; those of one key are always in the order in which they ran."""

    id: Text  # unique
    controller: Row
    session: SmallNumber  # numbers each start of each replica of a controller; timers and counts end with it
    object: Row
    start: Time
    end: Time
    start_logged: Flag  # False: estimated
    end_logged: Flag
    silent: Flag  # it logged nothing, and is inferred from its requests
    outcome: Choice
    delay: Duration  # the backoff or requeue delay set at its end
    delay_logged: Flag  # False: worked out from `step`
    step: SmallNumber  # failures in a row, this one included; NONE where earlier ones may be hidden
    error: Text
    first_record: RecordId
    last_record: RecordId


class Cause(IntEnum):
    UNKNOWN = 0
    WATCH = 1
    BACKOFF = 2
    REQUEUE_AFTER = 3
    RESYNC = 4
    STARTUP = 5
    INTERNAL = 6


class Relation(IntEnum):
    """How a written object leads to the key that it woke."""

    NOTHING = 0
    OWN_OBJECT = 1
    OWNER_REFERENCE = 2  # the key owns the written object
    SAME_NAME = 3
    MAPPING = 4  # some mapping function: by a name in a spec, a label, or the namespace


class Link(IntEnum):
    """What another object is to a reconciled one, closest first. A finer form of `Relation`."""

    ITSELF = 0
    CONTROLLED = 1  # a dependent, by its controlling owner reference
    DEPENDENT = 2  # by any other owner reference
    SAME_NAME = 3
    NAMED_AFTER = 4  # its name starts or ends with the reconciled object's
    MENTIONED = 5  # named in the reconciled object's spec or labels, or matched by a label selector in that spec
    OWNER = 6
    NAME_STEM = 7  # the reconciled object's name starts with its name
    MENTIONING = 8  # its spec or labels name the reconciled object
    TOUCHED = 9  # the object's reconciles send requests for it
    NEIGHBOUR = 10  # in the same namespace, and no more
    STRANGER = 11


class Triggers(Table):
    """Candidate causes, ordered by reconcile and then by falling confidence. Each reconcile has one at least."""

    reconcile: Row
    cause: Choice
    change: Row  # behind a watch event, where the evidence shows it
    origin: Row  # the reconcile that set the timer or enqueued in process
    relation: Choice
    time: Time  # when it enqueued the key
    confidence: Probability
    stated: Flag  # the log says so itself


class RuleBasis(IntEnum):
    EXACT_BOUNDS = 0  # the log shows every reconcile, so a change that none followed woke nothing
    ESTIMATED_BOUNDS = 1  # a change may have woken a reconcile that left no trace, so `fired` is partly a prior


class WatchRules(Table):
    """How often each type of change enqueued a controller's keys: its watches and predicates, as inferred.

    `fired` near 0 out of many `seen` points to a predicate. A type with no row was never a candidate.
    """

    controller: Row
    kind: Text  # of the changed object
    relation: Choice
    effect: Choice  # with `parts`, the type of change; both as in `Changes`
    parts: Choice
    fired: Probability  # summed over those seen, so the expected number that enqueued the key
    seen: Number  # pairs of a change and a key that were weighed, while the controller was up
    basis: Choice


class Wait(IntEnum):
    BACKOFF = 0
    REQUEUE_AFTER = 1
    QUEUED = 2  # ready, but behind busy workers
    THROTTLED = 3


class Waits(Table):
    """Ordered by start."""

    kind: Choice
    process: Row
    controller: Row  # NONE, like `object`, for throttling that fits no reconcile
    object: Row
    reconcile: Row  # that set the timer, or was throttled
    next: Row  # the reconcile that ended the wait
    start: Time
    end: Time  # never past the end of the log
    due: Time  # when the timer was to fire
    overtaken: Flag  # an event came before it was due
    pending: Flag  # the log ended first
    logged: Flag  # its length stands in the log; False: computed or inferred
    record: RecordId


class Winner(IntEnum):
    UNKNOWN = 0
    RIVAL = 1  # another controller or a person
    SIBLING = 2  # the same controller, reconciling another key
    STALE_CACHE = 3  # the same key's own earlier write


class Conflicts(Table):
    """One row per write lost to a stale resourceVersion, ordered by time."""

    time: Time
    object: Row  # the contended one
    resource: Text
    request: Row
    reconcile: Row
    record: RecordId
    winner_change: Row
    winner_reconcile: Row
    winner_kind: Choice
    winner_known: Flag  # shown by resourceVersions, not only by timing
