"""The result of an analysis: the timeline, the verdicts on it, and what limits them."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple, dataclass_transform

from viewer.model.items import Rows
from viewer.model.timeline import Span, Timeline


class Severity(IntEnum):
    INFO = 0
    WARNING = 1
    CRITICAL = 2


@dataclass(frozen=True)
class Cost:
    reconciles: int = 0
    requests: int = 0
    time_lost: int = 0  # nanoseconds
    changes: int = 0  # that only a watch showed, so that their requests are unknown


@dataclass_transform(frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False)
class Facts:
    """What a detector saw, as rows, numbers, enums and unmasked log text. Each subclass is a frozen dataclass."""

    span: Span  # that the figures count over

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class Case(Enum):
    """The form that a fault takes, where that changes what to do about it."""

    USUAL = auto()
    HARMLESS = auto()
    SHARED_OBJECT = auto()  # many keys own or write one object
    STALE_CACHE = auto()
    BACKLOG = auto()  # quick reconciles, but too many at once
    OUTSIDE_TRIGGER = auto()  # the wakes come from another object or writer
    STILL_FAILING = auto()
    LONG_REQUEUE = auto()
    WEBHOOK_DOWN = auto()
    POLICY = auto()  # a ValidatingAdmissionPolicy refuses, and not a webhook
    SLOW_WEBHOOK = auto()
    QUOTA = auto()
    CRASH_LOOP = auto()
    EVICTED = auto()
    REPLICAS = auto()  # the contested field is spec.replicas
    ONE_NAME = auto()  # nothing tells the two sides apart
    TWO_OWNERS = auto()  # one controller writes the object for two of its keys
    PAIRED = auto()  # two loops that start and stop together
    ENDLESS_CHILDREN = auto()
    NEVER_CONVERGES = auto()
    REPEATED_GETS = auto()


class End(Enum):
    STOPPED = auto()
    ONGOING = auto()
    NOT_DELETED = auto()
    ASLEEP = auto()
    FAILING = auto()
    NO_MORE_FAILURES = auto()
    NEXT_SUCCEEDED = auto()
    NEXT_WITHOUT_ERROR = auto()


class Ending(NamedTuple):
    """How things stood when the log ended."""

    state: End
    margin: int = 0  # nanoseconds: since it was last seen, or until the next try of one that is FAILING


@dataclass(frozen=True, eq=False)
class Finding:
    """`viewer.report.findings` puts one into words."""

    kind: str  # as reports spell it: "fan-out"
    severity: Severity
    subject: str
    span: Span
    facts: Facts  # of its worst episode
    case: Case
    cost: Cost
    proof: Rows  # its `objects` are the lanes to bring together
    ongoing: bool  # it, or one of its `members`, had not stopped when the log ended
    ending: Ending
    id: str = ""
    parent_id: str = ""  # the finding that it is folded under
    lead: bool = False  # it rests on a log or on Events alone, and a recording of the changes would settle it
    episodes: int = 1  # how often the subject had this fault
    counted: tuple[Rows, ...] = ()  # what its rate counts in each episode, that of `facts` first; by default, the proof
    cited: Rows = field(default_factory=Rows)  # the few rows that show its cause, and are quoted before the proof
    repeats: "tuple[Finding, ...]" = ()  # the same fault on other subjects
    symptoms: "tuple[tuple[Finding, ...], ...]" = ()  # those that count towards its cost: by kind, worst first
    ends_with_cause: bool = False  # it is folded under a cause, and has no life of its own
    unrelated: int = 0  # how many are folded under it only to keep the list short
    alone: "Finding | None" = None  # of one with `members`: its own course, without what befell other subjects
    was_critical: bool = False  # it was announced as that while following, and is no longer

    @property
    def members(self) -> "tuple[Finding, ...]":
        """Its repeats, and then its symptoms but for mere notes under a problem."""
        least = min(self.severity, Severity.WARNING)
        return (*self.repeats, *(each for alike in self.symptoms for each in alike if each.severity >= least))

    @property
    def is_outlasted(self) -> bool:
        """It had stopped on its own subject, and is ongoing only through one of its `members`."""
        return self.ongoing and not (self.alone or self).ongoing

    @property
    def instances(self) -> int:
        return 1 + len(self.repeats)


@dataclass(frozen=True)
class EarlierFinding:
    """A problem that was found while following, in lines that are no longer held. Its words are masked."""

    kind: str
    subject: str
    severity: Severity  # the worst that it has had
    span: Span
    course: str  # how it ended: "stopped at 10:15:40 UTC, after 38 s"
    summary: str


class Gap(Enum):
    NO_AUDIT_LOG = auto()
    WATCH_WITHOUT_AUDIT_LOG = auto()
    WATCH_WITHOUT_TIMES = auto()
    WATCH_WITHOUT_WRITERS = auto()
    CHANGES_LOST = auto()
    CHANGES_LATE = auto()
    KINDS_FORBIDDEN = auto()
    KINDS_UNAVAILABLE = auto()
    LOG_LINES_LOST = auto()
    SHARED_MANAGER = auto()
    NO_CONTROLLER_LOG = auto()
    WRITERS_WITHOUT_LOG = auto()
    NO_RECONCILES = auto()
    LOG_BEFORE_AUDIT_LOG = auto()
    LOG_AFTER_AUDIT_LOG = auto()
    SHORT_AUDIT_LOG = auto()
    LOW_VERBOSITY = auto()
    WHOLE_SECONDS = auto()
    SAMPLED = auto()
    NO_START_UP_LINES = auto()
    NO_BODIES = auto()
    SOME_BODIES_MISSING = auto()
    NO_FAILURE_MESSAGES = auto()


@dataclass(frozen=True)
class Limit:
    """Something that the evidence cannot show."""

    gap: Gap
    names: tuple[str, ...] = ()  # of the sources, processes, clients or resources that it concerns
    count: int = 0  # of failed requests, of gaps, or of the lines a second at which sampling sets in
    durations: tuple[int, ...] = ()  # nanoseconds: between the logs, of the longest gap, or covered and logged
    program: str = ""  # the dialect whose advice fits, where one does
    logger: str = ""  # the logging library, where its flags are known


class Stage(IntEnum):
    LANES = 0
    CAUSES = 1
    FINDINGS = 2


@dataclass(frozen=True, eq=False)
class Snapshot:
    stage: Stage
    timeline: Timeline
    findings: tuple[Finding, ...] = ()  # worst first, each followed by those folded under it
    limits: tuple[Limit, ...] = ()
    earlier: tuple[EarlierFinding, ...] = ()
