"""What is assumed by the solver for estimated bounds, and in naming what no event explains."""

from viewer.model.units import MILLISECOND, SECOND

# Alignment: which key each request was sent for.

NO_KEY_WEIGHT = 0.0002  # a goroutine of its own, or a key that is not among the candidates
SECOND_CHOICE_WEIGHT = 0.25  # a shorter stem of the name, or a controller that is not named for the kind
NONE_OF_ITS_OWN_WEIGHT = 10  # a key with no related object of a kind must use an unrelated one, if any
REPORTS_CONFLICT_WEIGHT = 20  # a key that reports the conflict just then outweighs any link
INACTIVE_WEIGHT = 0.002  # a key that shows no activity: a timer may have woken it silently
NEAREST_LOGGED = 3  # stamps on each side of a request whose keys are candidates, whatever their object
P_ONLY_RUNNING = 0.5  # that a request of no clear key is from the only reconcile known to be running

P_OWN_DELETION = 0.2  # that a deletion of no known writer is the process's own
P_CANDIDATE, MAX_CANDIDATES = 0.02, 4  # a request stays open to so many keys, each at least this likely
USUAL_DENSITY = 3.0  # per second: of a request in the history of a key that is active, before that is aligned
BACKGROUND_RATE = 0.005  # requests for a key's objects from no reconcile, per second

# Alignment: slots.

BUNCHED_S = 5e-4  # no object is written twice within this, so events that close were held back on the way
MAX_SPREAD_S = 0.012  # between two of those, if they fill the pause before them
QUICKEST_WRITE_S = 0.003  # from a reconcile's start to the arrival of its first write at a watch: seldom less
LAG_SCALE_S, MAX_LAG_S = 0.006, 0.1  # of a recorded watch behind the controller: a median of 2.5 ms, and a long tail

STAMP_SLACK_S = 5e-4  # the least by which two clocks disagree, and by which an event precedes its reconcile
EARLIEST_STORED_SHARE = 0.3  # of a request's time; what a key does before that cannot answer the write
P_HEARD_AT_START_UP = 0.8  # that a write within the start-up line's stamp came after it
REST_S, TAIL_S = 60.0, 3600.0  # a key is at rest so long before its first slot, and its last gap lasts so long
TYPES = 24  # of request, and of logged reconcile, that are told apart per controller; rarer ones teach nothing
ROOMY_GAP_S, LONG_GAP_S = 0.005, 0.05  # may hold several reconciles, and one that nothing hints at
SHORTEST_S = 2e-4  # no reconcile, and no step of one, is quicker
OWN_RECONCILE_SHARE = 0.7  # of events and requests are taken to have a reconcile to themselves
MAX_REPEATS = 32  # further reconciles in one gap, with nothing to tell them apart, are not worth aligning
COUNT_LEEWAY = 2  # reconciles by which a hypothesis may stray from an even spread at no cost
NOW_S, LATELY_S = 1.0, 5.0  # periods in which active keys are counted against workers
BUSY_SHARE = 0.5  # of the workers, seen to be busy on average: at times they all are, and part of each job is unseen
SLOTS_PER_SEGMENT, SLOT_MARGIN = 256, 16  # aligned at a time, and on either side to see whole reconciles
SLOTS_PER_BATCH, SLOTS_LEARNED_FROM = 30_000, 12_000  # bound the memory, and the cost of learning

# Alignment: what is assumed of a controller until the log shows otherwise.

PROFILE_PRIOR_COUNT = 3  # observations that each of these assumptions is worth
P_STOPS = 0.4  # that a reconcile sends no further request
P_SILENT_IF_IDLE, P_SILENT_IF_BUSY = 0.5, 0.2  # a reconcile that does something is likelier to say so
SAYS_MORE_WEIGHT = 2  # of a reconcile that logs more than the barest, if it sends a request
EARLY_RETURN_WEIGHT = 0.1  # of silence, where one message opens every logged reconcile
OPENING_SHARE = 0.95  # of the logged reconciles must open with that message
P_FAILS_AGAIN = 0.7  # errors seldom clear by the first retry
P_WAITS = (0.5, 0.5, 0.1, 0.01, 0.002)  # that a ready key finds no worker free, by `WorkerContention`
P_LINE_COMES_LATER = 0.3  # that a reconcile does something before its first line
STEP_SCALE_S = 0.004  # between two requests of a reconcile that only computes
P_SLOW_STEP, SLOW_STEP_S = 0.02, 0.25  # that a step waits for something outside the cluster, and what counts as that
P_PARALLEL = 0.03  # that a request is sent before the last one was answered
P_LINGERS = 0.2  # that a reconcile runs on unseen after its last request and line
LINGER_SCALE_S, MAX_LINGER_SCALE_S = 0.05, 0.25  # and for how long; any longer would explain away polls
SPONTANEOUS_RATE = 0.05  # starts without an event or a known timer, per second of a key's rest

# Alignment: the fixed part of the model, and the search.

UNSEEN_PAUSE_S = 2.0  # a reconcile that shows nothing for longer than this after its last line is probably over
WAIT_SCALE_S = 0.02  # beyond this, a wait is about as likely to be of any magnitude
P_PUNCTUAL_TIMER = 0.75  # the others have a delay that was misjudged, as failures can be hidden
SAME_REQUEST_WEIGHT = 0.1  # a reconcile seldom repeats its own first request
REFUSED_WEIGHT = 4  # a failed reconcile is likelier to end at a refused request
PROMPT_S = 0.002  # how far into a gap a prompt start lies
START_SCALE_S = (0.001, 0.004)  # least and most from ready to started, whatever holds up the first request
P_TOO_LATE = 0.25  # that an event at the moment of a start is left for the next reconcile
P_UNALIGNED = 1e-9  # that a logged reconcile has no place at all: the last resort
P_NEGLIGIBLE = 0.004  # an answer less likely than this is not kept, to save memory
FIRST_COUNT_PENALTY, COUNT_PENALTY = (
    4.5,
    1.5,
)  # log weight per reconcile too many or few; at first only counts can guide
# Each beam is the most hypotheses kept per segment, and the least weight kept against the best one.
LEARNING_BEAM, NARROW_BEAM, WIDE_BEAM, WIDEST_BEAM = (12, 1e-3), (6, 3e-3), (20, 1e-4), (100, 1e-5)
RATE_LIMITS = (0.002, 0.98)  # of an event's firing rate: without bodies, any write may have changed nothing
NO_SUPPORT_WEIGHT = 1.3  # an event that says less than this for or against its group says nothing
MAX_SUPPORT_WEIGHT = 30.0  # the most that one event can say for or against its group
P_REPEAT_CHANGES = 0.5  # at most, that a write of unknown effect changes anything if it follows the same key's own
P_FAR_FETCHED, COINCIDENCE_WEIGHT = 0.2, 2.0  # a silent reconcile fits any event, so an unlikely one must beat this
MOSTLY_SILENT_SHARE = 0.7  # of idle reconciles: from here on, seeing none after an event says nothing against it

# Naming what no event explains. Each `P_NAME_*` is the probability that its rule gives the right name.

BURST_GAP = 100 * MILLISECOND  # between two starts of one burst; an informer hands out its keys at once
MIN_BURST_KEYS, MIN_BURST_SHARE = 3, 0.6  # of the keys seen so far; some are gone, or busy with an event
MIN_RESYNC_PERIOD, RESYNC_JITTER = 2 * SECOND, 20 * MILLISECOND  # an informer draws its period once, then keeps time
MIN_PERIODIC_SHARE = 0.6  # among many bursts, a few are evenly spaced by chance
MIN_RECURRENCES, RESYNC_SPREAD_SHARE = 4, 0.1  # bursts that show a rough period, and how far informers differ in it
RECENT_BURSTS = 16  # each watched kind has a period of its own, so other bursts lie between
BACKLOG = 10  # explained reconciles in the second before a burst: it may be the tail of their queue
START_UP = 15 * SECOND  # from a log's first line to its first list, with a leader election between
SLOW_FAILURE = 30 * SECOND  # the usual timeout: so long before its error may a reconcile have begun
TIMER_JITTER_SHARE = 0.03  # of a delay
STEADY_RESTS = 2  # other rests of the same length that make a poll plain
RECENT_EVENT_S = 2.0  # a reconcile this soon after an event may stem from it through a silent one
EVENTS_PER_WATCH = 3  # a watch brings creations, updates and deletions; a channel one type of event
P_NAME_PLAIN = 0.95  # a steady poll or a periodic burst, where changes are seen and so ruled out
P_NAME_STRONG = 0.85  # one cause is left, such as a channel; the rest are writes that were missed
P_NAME_FAIR = 0.7  # the timing fits, but another cause could mimic it
P_NAME_WEAK = 0.6  # merely the likeliest of several
P_NAME_UNKNOWN = 0.45  # "unknown" explains nothing, so it never counts as likely
