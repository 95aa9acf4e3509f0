"""What is assumed about clocks, clients, and the reactions of clients without a log."""

from viewer.model.units import MICROSECOND, MILLISECOND, MINUTE, SECOND

# Clocks.

AGREEING_CLOCKS = 300 * MICROSECOND  # how far apart two clocks may be that show no offset
MAX_OFFSET = 2 * MINUTE  # beyond this, only a wrong time zone is believed
ZONE_STEP = 15 * MINUTE  # all time zones are multiples of it
CLOCK_SLACK = 2 * SECOND  # whole-second stamps on a clock that is not aligned yet
PEAK_WIDTH = 10 * MILLISECOND  # offsets this close are one answer
EDGE = 1500 * MICROSECOND  # from a reconcile's start to its first request, or from its last to its end
EVENT_LEAD = 500 * MICROSECOND  # an event usually comes at most this much before the response to its write
EVENT_LAG = 3 * MILLISECOND  # and at most this much after it; so does a start after its timer
UNLOGGED_EDGE = 100 * MILLISECOND  # how far a reconcile may reach beyond its first and last line
MIN_VOTERS = 4  # fewer fit some offset by chance
VOTES_FOR_ZERO = 3  # given in advance, as most clocks agree
PLATEAU_SHARE = 0.97  # offsets with this share of the best one's votes give the error
PLATEAU_VOTES = 3  # but none with so many votes fewer, as a single request rules an offset out
PASSABLE_SHARE = 0.7  # of the best offset's votes: as good as it, where bounds are rough
VALLEY_SHARE = 0.7  # of a peak's votes: a dip below this parts it from the next peak
MIN_LEAD = 2.0  # standard deviations by which an offset must beat each rival
WATCH_DELAY = 10 * MILLISECOND  # a smaller offset from a watch's clock may be only the delay of its events
ROUGH_SAMPLE = 300  # pairs in the first vote, which looks far and so costs most
FAR_RECONCILES, NEAR_RECONCILES = 256, 3  # on either side of a request, in the rough and the fine vote
VOTING_KEYS, VOTING_REQUESTS = 4, 12  # per request, and per key in turn: a hot key fits any offset
CLIENTS_TRIED, PEAKS_TRIED = 3, 4  # the rough vote's best is not always the true one
MIN_CONTAINED = 20  # requests that an offset must put inside reconciles, to overrule the vote by that alone
FINE_STAMP = MILLISECOND  # a stamp this fine dates its line well enough to vote, or to fix a bound
FIRST_LINE_REACH, FIRST_LINE_REQUESTS = SECOND // 2, 16  # on either side of a line; the rough vote covers the rest
FIRST_LINE_SHARE = 0.3  # of the reconciles must agree on an offset; timers and queues explain the others

# Clients.

DISPLACEMENTS = (-1301, -173, -37, 41, 191, 1103)  # ms by which requests are moved to measure chance: no shared rhythm
MIN_INSIDE_SHARE = 0.4  # low, as a test may share its client with the controllers under test
MIN_EXCESS = 3.0  # standard deviations above chance
MIN_NEARNESS = 0.02  # on the scale of `nearness_to_lines`: inside a whole-second stamp, or a moment from a fine one
MIN_SHARED_INSIDE_SHARE = 0.2  # of a field manager's writes, as several programs may share its name
OWN_EVENT_LAG = 3 * MILLISECOND  # after a reconcile starts, an event that arrives sooner may be the one that woke it
UNUSUAL_WEIGHT = 0.05  # a request while its key logs nothing, that creates its own object, or sets another's status
PERSON_WEIGHT = 0.1  # a request with a person's credentials, or an edit of the key's own spec, is seldom a reconcile's
STARTED_TOGETHER_WEIGHT = 10  # a client whose watches began when the process started
NAMED_WEIGHT = 10  # a client that is named after the process
FIRST_CLIENT_SCORE, FURTHER_CLIENT_SCORE = 0.15, 3.0  # in requests: a process has one client, but seldom two
ACTIVE_S = 0.01  # for so long after a line or a write, its key counts as active in full


# Reactions, for clients without a log.

REACTION_HALF_LIFE = 200 * MILLISECOND  # of idle time, after which a cause counts half
BUSY_GAP = 300 * MILLISECOND  # a client that sends again within this is busy, if perhaps throttled
BUSY_AGEING_SHARE = 0.02  # of busy time counts, as the cause may be waiting in the queue
REACTION_REACH = 120 * SECOND  # no queue is taken to be longer
MAX_PARENTS = 4  # per object, which bounds the pairs
NO_LEADER_WEIGHT = 0.04  # a timer, a resync, or a write that no source shows
ANSWERED_WEIGHT = 0.15  # for each time that the follower has sent the same write since
LOOP_WRITES, LOOP_PERIOD = 8, 3 * SECOND  # no one reconcile changes the same thing so often
OWN_IN_LOOP_WEIGHT = 0.3  # so in such a loop, a client's own last write is a fair cause
P_COINCIDENCE = 0.005  # no one link counts as less likely than this to be chance
P_REACTION_LIMITS = (0.25, 0.88)  # less is not listed, and timing alone is never sure
# The weight of the latest change to a related object: another client's, and the follower's own, which is more often
# an earlier step of the same reconcile.
LEADER_WEIGHTS = {
    "itself": (1.0, 0.035),
    "owner": (0.8, 0.03),
    "dependent": (0.5, 0.02),
    "named parent": (0.6, 0.03),
    "named child": (0.3, 0.02),
    "original": (0.8, 0),  # the same resource and name, in another namespace
    "neighbour": (0.1, 0),
    "stranger": (0.03, 0),
}
