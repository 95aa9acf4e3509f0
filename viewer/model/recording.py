"""What the logs say, decoded but not yet interpreted. Times are on each source's own clock."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
import orjson

from viewer.model.arrays import distinct_rows
from viewer.model.inputs import Cut
from viewer.model.investigation import Investigation
from viewer.model.masking import mask
from viewer.model.strings import Strings
from viewer.model.table import (
    Array,
    Choice,
    Duration,
    Flag,
    Hash,
    Number,
    RecordId,
    Row,
    SmallNumber,
    Table,
    Text,
    Time,
)


class Level(IntEnum):
    INFO = 0
    DEBUG = 1
    WARNING = 2
    ERROR = 3


class Mark(IntEnum):
    """What a log record announces."""

    NOTHING = 0
    START = 1
    SUCCESS = 2  # every end may carry `elapsed`
    ERROR = 3  # may carry a stated `delay`
    REQUEUE = 4
    REQUEUE_AFTER = 5  # `delay`
    FINISHED = 6  # an end that does not tell its outcome
    THROTTLED = 7  # `elapsed`; `detail` is "VERB URL"
    WATCH_STARTED = 8  # `detail` is the Kind, "channel", or "" when the line does not tell
    WORKERS_STARTED = 9  # `number` of workers
    SHUTDOWN = 10
    LEADER_WON = 11
    LEADER_LOST = 12
    PRIORITY_QUEUE = 13  # a line that only the priority queue writes
    RESYNC = 14  # `detail` is the Kind
    TRIGGER = 15  # a watch handler's line: part of no reconcile, it speaks of the next one of its key


LEARNED = "learned"  # the name of a dialect that was learned from a source
GUESSED_DIALECTS = ("conventions", LEARNED)  # they do not know the program
CONFLICT_DETAIL = "(conflict)"  # the `detail` of an ERROR that is a lost write to the reconciled object


class LogRecords(Table):
    """Controller log records, in the order in which each source wrote them."""

    record: RecordId
    source: Row
    pod: Text  # from an envelope, where one source holds several processes
    time: Time
    timestamp_resolution: SmallNumber  # the stamp's resolution in nanoseconds
    level: Choice
    message: Text
    dialect: Text  # the name of the one that read it
    controller: Text
    group: Text
    kind: Text  # with `namespace` and `name`: the object being reconciled, never a mere mention
    namespace: Text
    name: Text
    reconcile_id: Text  # the reconcileID, or the log's own counter
    mark: Choice
    elapsed: Duration
    delay: Duration
    number: SmallNumber
    detail: Text
    error: Text  # also taken from the message or a stack trace, when that is where the error is


class StatedTrigger(IntEnum):
    """What a log states about a trigger."""

    ENQUEUES = 0  # this reconcile enqueues the named object
    WOKEN_BY_WATCH = 1  # by the named object; with no name, by some event
    WOKEN_BY_TIMER = 2
    WOKEN_BY_RETRY = 3
    WOKEN_BY_RESYNC = 4
    WOKEN_INTERNALLY = 5


class Statements(Table):
    log: Row
    claim: Choice
    kind: Text
    namespace: Text
    name: Text
    reason: Text


class Verb(IntEnum):
    OTHER = 0
    GET = 1
    LIST = 2
    WATCH = 3
    CREATE = 4  # this and all below it are writes
    UPDATE = 5
    PATCH = 6
    DELETE = 7
    DELETECOLLECTION = 8


class ObjectStates(Table):
    """A digest of an object's body: enough to tell what a write changed, without keeping the body."""

    has_object: Flag  # the record holds the object, so the columns below are known
    kind: Text
    api_version: Text
    uid: Text
    version: Number
    generation: SmallNumber
    replicas: SmallNumber  # `spec.replicas`, also of a Scale
    owners: Text  # see `pack_owners`
    finalizers: Text  # one per line
    deleting_since: Time
    spec_hash: Hash  # all but metadata and status
    status_hash: Hash
    labels_hash: Hash  # labels and annotations
    mentions: Text  # values in the spec and labels that could be object names, one per line
    labels: Text  # as JSON
    selectors: Text  # the labels that each selector in the spec asks for, as a JSON array


class AuditEvents(ObjectStates):
    """One row per audit stage, with the state of the object where the response has a body."""

    record: RecordId
    source: Row
    audit_id: Text
    complete: Flag  # the last stage of its request
    received: Time
    time: Time
    verb: Choice
    user: Text  # the impersonated one, if any
    impersonator: Text  # who acted as `user`; mostly ""
    agent: Text
    manager: Text  # of a create or an update: the `fieldManager` that it names, or else the program in its agent
    pod: Text  # the client's pod, or else its address
    group: Text
    resource: Text
    subresource: Text
    namespace: Text  # "" for a Namespace itself
    name: Text  # from the response, where the name was generated
    code: SmallNumber
    reason: Text
    message: Text  # of a failure
    dry_run: Flag
    sent_version: Number  # the resourceVersion that the client had read
    paged: Flag  # a list with `limit` or `continue`
    later_page: Flag  # with `continue`: part of a list that an earlier request began
    has_selector: Flag  # of labels or fields
    from_cache: Flag  # `resourceVersion=0`, which the server answers from its watch cache
    mutated_by: Text  # the webhooks that changed the object, one per line
    delayed_by: Text  # those that failed open, and the mutating ones if they took most of a slow request's time
    webhook_time: Duration  # spent in all webhooks; the server notes it only for a request of over 500 ms


class Sighting(IntEnum):
    """The type of a watch event."""

    LISTED = 0  # the object was there already: part of the opening list, or of a new one after a gap
    ADDED = 1
    MODIFIED = 2
    DELETED = 3


class WatchEvents(ObjectStates):
    """One row per object that a watch or a list delivered, in the order in which each source has them."""

    record: RecordId
    source: Row
    type: Choice  # a `Sighting`
    time: Time
    has_arrival: Flag  # `time` is when it arrived; False: a whole second taken from the times inside the objects
    group: Text
    resource: Text  # "" where the source does not tell
    namespace: Text
    name: Text
    created: Time  # its creationTimestamp
    managers: Text  # a digest of managedFields; see `ManagerEntry`


class ManagerEntry(NamedTuple):
    """One entry of managedFields. A digest has one a line, with tabs between these parts."""

    manager: str
    operation: str
    subresource: str
    time: str
    fields_hash: str
    fields_size: str  # bytes of JSON
    owns_status: str  # "" for no


class WatchNote(IntEnum):
    OTHER = 0  # the first and the last line of a recording
    STARTED = 1  # after a list
    RESUMED = 2  # after a gap, with no event lost
    GAP = 3
    SKIPPED = 4


class WatchNotes(Table):
    """What the recorder wrote about its own watches."""

    record: RecordId
    source: Row
    note: Choice
    time: Time
    group: Text
    resource: Text
    namespace: Text
    name: Text  # where only one object is watched
    has_bodies: Flag  # False: metadata only
    reason: Text


class KubernetesEvents(Table):
    """Kubernetes Events. One whose count rises in a watch has a row for each count."""

    record: RecordId
    source: Row
    series: Text  # the same for all rows of one Event
    first: Time
    time: Time  # of its latest occurrence
    count: SmallNumber  # occurrences from `first` to `time`
    is_warning: Flag
    reason: Text
    message: Text
    reporter: Text
    group: Text  # with `kind`, `namespace` and `name`: the object that it is about
    kind: Text
    namespace: Text
    name: Text
    object: Row  # filled in on the timeline


class MetricSamples(Table):
    """The counters of interest in each scrape of `/metrics`. A scrape is one record, and has no time."""

    record: RecordId
    source: Row
    metric: Text
    subject: Text  # the controller or queue; "" for a count of requests
    result: Text  # of a reconcile, or an HTTP status code
    value: Number


class Owner(NamedTuple):
    group: str
    kind: str
    name: str
    uid: str
    controlling: bool


def pack_owners(owners: list[Owner]) -> str:
    """Owner references as one text, so that equal lists share one id."""
    return "\n".join(
        "\t".join([*(" ".join(part.split()) for part in owner[:4]), "!" * owner.controlling]) for owner in owners
    )


def unpack_owners(text: str) -> list[Owner]:
    rows = (line.split("\t") for line in text.split("\n") if line)
    return [Owner(group, kind, name, uid, bool(flag)) for group, kind, name, uid, flag in rows]


def object_in(record: str) -> Any:
    """The Kubernetes object in the text of an audit event or a watch event; empty if it holds none."""
    try:
        document = orjson.loads(record)
    except orjson.JSONDecodeError:
        return {}
    if isinstance(document, dict) and not document.keys().isdisjoint(("auditID", "responseObject")):
        document = document.get("responseObject")
    for key in ("event", "object"):
        if isinstance(document, dict) and "metadata" not in document:
            document = document.get(key, document)
    return document if isinstance(document, dict) else {}


class SkippedLines(Table):
    record: RecordId
    source: Row
    reason: Text


class GoTests(Table):
    """The tests whose output a log is."""

    source: Row
    name: Text
    start: Time
    end: Time
    result: Text  # "pass", "fail", "skip" or ""


class DataLoss(str):
    """A warning that an unknown part of a source could not be read."""

    __slots__ = ()


@dataclass(frozen=True)
class Source:
    """One file, archive member or paste that held records."""

    name: str  # short, and unique within the recording
    input: int  # which of the user's inputs it came from
    formats: tuple[str, ...]  # as shown: ("gzip", "CRI", "zap JSON")
    records: int
    skipped: int
    repeated: int = 0  # records left out because another source has them too
    cut: int = 0  # records left out by the user's cut
    warnings: tuple[str, ...] = ()  # whole sentences: a guessed year, a cut-off archive
    dialects: tuple[str, ...] = ()  # the names of those that read it, the one with most records first
    learned: str = ""  # the dialect that was learned from it, as TOML; its samples are masked
    modified: int = field(default=0, compare=False)  # when its file was written, which dates what has no time


@dataclass(frozen=True)
class PassedOver:
    """An input, or a file in one, that held nothing to read."""

    name: str
    sentence: str


class RawStore(Protocol):
    """The text of every record and skipped line. It can be pickled."""

    def text(self, record: int) -> str: ...

    def texts(self, records: Array) -> Iterator[str]:
        """Quickly, if the ids rise. Raises InputError where a file is no longer as it was read."""
        ...

    def place(self, record: int) -> tuple[int, int]:
        """The source, and the record's first line in it, counted from 1."""
        ...


@dataclass(frozen=True, eq=False)
class Recording:
    strings: Strings
    sources: tuple[Source, ...]
    passed_over: tuple[PassedOver, ...]
    logs: LogRecords
    statements: Statements
    audit: AuditEvents
    skipped: SkippedLines
    tests: GoTests
    unmasked: RawStore  # for diffs and for a deliberate reveal; all else goes through `text`
    cut: Cut = field(default_factory=Cut)
    watch: WatchEvents = field(default_factory=WatchEvents.of)
    watch_notes: WatchNotes = field(default_factory=WatchNotes.of)
    events: KubernetesEvents = field(default_factory=KubernetesEvents.of)
    metrics: MetricSamples = field(default_factory=MetricSamples.of)
    continues: bool = False  # the log goes on: it is a stretch but not the last, or following is behind
    is_followed: bool = False  # more lines may come
    unread: str = ""  # a sentence, if so much was skipped or not understood that finding nothing proves nothing
    investigation: Investigation = field(default_factory=Investigation)  # what a saved file holds besides records

    def text(self, record: int) -> str:
        return mask(self.unmasked.text(int(record)))

    def records(self) -> Array:
        """The ids of all that counts, rising. Copies, and what lies outside the cut, are in no table."""
        tables = (self.logs, self.audit, self.skipped, self.watch, self.watch_notes, self.events, self.metrics)
        return distinct_rows(np.concatenate([table.record for table in tables]))

    def place(self, record: int) -> str:
        source, line = self.unmasked.place(int(record))
        return f"{self.sources[source].name}:{line}"
