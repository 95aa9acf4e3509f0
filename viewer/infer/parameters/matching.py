"""What is assumed about relations and candidate events, and by the solver for exact bounds."""

from typing import NamedTuple

from viewer.model.reconciles import Link
from viewer.model.units import MICROSECOND, MILLISECOND, SECOND
from viewer.processes import own_cores


class LinkPrior(NamedTuple):
    sends: float  # the weight of a reconcile sending a request for an object so linked to its own
    wakes_if_watched: float  # the probability that a change to it enqueues the key, if its kind is surely watched
    wakes: float  # the same where the watches are not known


# Relations. Closer links count for more, as `For` and `Owns` are far commoner than mapping functions.

LINK_PRIORS = {
    Link.ITSELF: LinkPrior(1.0, 0.9, 0.9),
    Link.CONTROLLED: LinkPrior(0.8, 0.9, 0.7),
    Link.DEPENDENT: LinkPrior(0.4, 0.7, 0.6),
    Link.SAME_NAME: LinkPrior(0.5, 0.6, 0.25),
    Link.NAMED_AFTER: LinkPrior(0.5, 0.7, 0.6),
    Link.MENTIONED: LinkPrior(0.2, 0.4, 0.15),
    Link.OWNER: LinkPrior(0.02, 0.4, 0.15),
    Link.NAME_STEM: LinkPrior(0.02, 0.3, 0.1),
    Link.MENTIONING: LinkPrior(0.05, 0.4, 0.1),
    Link.TOUCHED: LinkPrior(0.02, 0.3, 0.1),
    Link.NEIGHBOUR: LinkPrior(0.01, 0.05, 0.02),
    Link.STRANGER: LinkPrior(0.004, 0.02, 0.005),
}
MAX_NAMESAKES = 16  # more objects under one name, such as `default`, share it by chance
MAX_SELECTED = 64  # a selector that matches more objects is no closer a link than a namespace
MAX_KEYS_OF_OBJECT = 12  # an object linked to more keys tells nothing about which one sent a request for it

# Shared by several stages.

NEARLY_ALL_SHARE = 0.9  # leaves room for lost lines and a log's two ends
LATE_RESPONSE = 20 * MILLISECOND  # the API server may stamp a response this long after its effects are seen
LINE_JITTER = 5 * MILLISECOND  # two lines about one moment, or an event and its prompt start, lie this far apart
SAMPLE = 1_500  # rows that a vote or a test looks at: more would not change its result
THREADS = min(own_cores(), 4)  # in both solvers; each holds a batch, and more would only queue for the interpreter


# Candidate events. The limits keep the pairs of a change and a key from growing quadratically.

STORED_AT_SHARE = 0.7  # of a request's time: admission comes before the write to etcd, and little after it
WATCH_LAG = 3 * MILLISECOND  # the median time from a write to the arrival of its event at a recorded watch
WATCH_JITTER = 10 * MILLISECOND  # most arrivals are within this of that median; the rest are later
FEW_KEYS = 24  # an object with no more related keys has all its changes paired with them
MAX_STREAMS = 12  # widely shared objects, or kinds of neighbour, that one key is paired with
MAX_CHANGES_BEFORE, MAX_CHANGES_AFTER = 12, 4  # to each of those: before each reconcile, and after the last
MAX_OWNED_PAIRS = 2_000_000  # past this, dependents with many owners count as widely shared too
PAIRS_PER_BATCH = 500_000  # of a controller and a change to a neighbour, which bounds the memory
SELDOM_WATCHED_WEIGHT = 0.05  # of a change to another object of the key's own kind, or to an Event or a Lease
P_LISTED = 0.97  # that the first list enqueues an object which surely exists
P_LISTED_IF_LOGGED, P_LISTED_IF_NEW = 0.7, 0.4  # one that only logs soon after, and one created about then

# Firing rates. Predicates are deterministic, so the rate of a fine enough group of events is near 0 or 1.

RATES = (0.001, 0.1, 0.5, 0.9, 0.998)  # the probabilities that a group's rate can take
P_RATE_IF_IGNORED = (0.9, 0.08, 0.02, 0, 0)  # of each, for a kind that wakes nothing; reversed for one that does
P_RATE_IF_MUTED = (0.7, 0.2, 0.1, 0, 0)  # likewise, for changes that a predicate drops, or that are mostly no-ops
P_GENERATION_PREDICATE = 0.3  # that a controller ignores changes to its own objects that leave the spec as it was
P_REPEATS_ARE_NO_OPS = 0.6  # that where a reconcile sends one write again, that changes nothing
P_INHERITS = 0.6  # that a group has the rate of the coarser group that it lies in

# Matching: which reconcile sent each request.

STAMP_SLACK = 200 * MICROSECOND  # between taking a time and writing its line; also the narrowest bin of pauses
ADOPTION_WEIGHT = 8.0  # a write that makes an object the owner of another is nearly always by that owner's reconcile
LOGS_IN_FLIGHT_WEIGHT = 0.02  # a reconcile is as a rule one goroutine, and so silent during its own request
MAX_CHOICES, MIN_CHOICE_WEIGHT = 16, 0.008  # reconciles kept per request; no stranger stays beside the object's own
BACKGROUND_PRIOR_COUNT = 0.02  # requests of a type from no reconcile that are assumed, beside those that are seen
SHORTEST_EXPOSURE = 10 * SECOND  # a shorter log shows too little to rule such requests out
P_ANY_STEP = 0.1  # that one type of step follows another, before any is learned
STEP_PRIOR_COUNT = 5  # observations that the prior on order and pauses is worth
P_SHORT_PAUSE, SHORT_PAUSE_MS = 0.7, (0.4, 0.3)  # a request mostly follows the last at once: centre and width
LEARNING_ROUNDS = 3  # of expectation-maximisation, in both solvers; more gain nothing
STEPS_PER_SEGMENT, STEP_MARGIN = 384, 48  # searched at a time, and on either side so that the ends have a context
SEGMENTS_LEARNED_FROM = 16  # bounds the cost of learning
SENDER_BEAM, WIDE_SENDER_BEAM = 12, 48  # hypotheses; a log short enough to learn from whole can afford more
MIN_HYPOTHESIS_WEIGHT = 1e-12  # against the likeliest; later steps do not make up for such odds
MAX_RUNNING = 128  # reconciles that a hypothesis tracks at a time, which bounds its memory

# Matching: which reconcile made each change that only a watch shows.

BACKGROUND_DENSITY = 8e-5  # per ms: of a write from no reconcile; a fiftieth of a stranger's weight
MAX_WATCH_LAG = 200 * MILLISECOND  # a reconcile that ended longer before a change arrived is not considered
LAG_STEPS = (1, 0.7, 1.5, 2.2)  # factors by which the median lag may move in each round of learning
QUICKEST_WRITE = MILLISECOND  # from asking to the write to etcd
ROOM_FOR_TWO = 5 * MILLISECOND  # a shorter reconcile has no time to change one object twice
SLOWEST_BUNCH_PACE = 5 * MILLISECOND  # writes whose events arrive together lay at most this far apart, as a rule
P_STRETCH = (0.175, 0.175, 0.175, 0.175, 0.3)  # that a write lies in each quarter of its reconcile, or at its very end
OWN_SPEC_WEIGHT = 0.02  # a reconcile seldom creates or deletes its own object, or edits its spec
UNTYPICAL_ORDER_WEIGHT = 0.1  # one reconcile makes the same change twice, or two writes seem to be out of order
FINE_SPREAD = 2 * MILLISECOND  # a write that its sender dates this well counts as one with a response

# Matching: which events enqueued each reconcile.

START_DELAYS = (300 * MICROSECOND, 3 * MILLISECOND, 30 * MILLISECOND, SECOND)  # of a ready key with a worker free
P_START_DELAY = (0.85, 0.12, 0.025, 0.005)  # of each: any process is at times not scheduled
HANDOVER = 500 * MICROSECOND  # a worker that is free for less has gone from one job to the next
HANDOVER_SHARE = 0.1  # of the job before it, or of a delay: a gap that is longer is no handover
HANDOVER_TAIL = 30  # scheduling delays have a long tail: the slowest take so many times as long as nine in ten do
DELIVERY_BINS_MS = (-100, -20, -5, -2, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 20, 50, 200, 1000)  # finest at 0
# Centre and width of the prior delay, by `Route`.
DELIVERY_MS = ((0.7, 0.8), (0.4, 0.4), (-0.1, 0.1), (0.5, 3), (-20, 20))
DELIVERY_PRIOR_COUNT = 20  # observations that this prior is worth
PROPAGATION_ROUNDS = 7  # of propagating and learning, by when the rates have settled
RETIMING_ROUNDS = (1, 3)  # those after which delays are learned too; it is costly, as the graph is built anew
MAX_WINDOWS = 4  # that one event is weighed against; it reaches the queue long before a fifth start
MIN_EDGE_WEIGHT = 0.001  # against an unseen event; a pair of an event and a window below this is not weighed
P_LOST = 0.002  # that an event or a line has no place in the model, so that no single one rules an answer out
P_PLAUSIBLE = 0.1  # an event less likely than this is neither learned from nor taken for a hint
P_IDLE = 0.02  # a kind with no likelier event than this wakes nothing, and is dropped for speed
P_TIMER_FIRES = 0.995  # all but those lost in a restart
P_UNSEEN_WRITE = 0.3  # that a reconcile whose writes no source shows wakes its own key
MAX_RESYNCS = 8  # lines per reconcile; each informer resyncs at a moment of its own
MIN_QUEUE_LEAD = 2  # timers by which one kind of queue must beat the other, as one may fit by chance
RECONCILES_PER_BATCH = 5_000  # enough to learn from, and few enough to stay in the processor's cache


# Triggers that a log states.

ENQUEUE_REACH = 5 * SECOND  # where reconciles can be silent, a later one is not the one that an enqueue led to
P_NEXT_IS_LOGGED = 0.8  # that no silent reconcile took the enqueue first
P_ONLY_CHANGE = 0.97  # that the only change which fits a stated event is its cause
UNSTATED_WEIGHT = 0.5  # an inferred cause, when the log names another


# Conflicts and waits.

CACHE_LAG = 100 * MILLISECOND  # how long after a write a cache may plausibly still lack it
ALL_BUSY_SHARE = 0.5  # of a wait, all workers must have been busy for it to count as time in the queue
THROTTLED_SENT = (-2 * MILLISECOND, 30 * MILLISECOND)  # from the line that ends a wait to the arrival of its request
MAX_THROTTLED_TRIED = 8  # requests compared with one such line, which bounds the pairs
