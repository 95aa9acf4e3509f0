// The vote on each process's clock offset. clocks.py gives the method, and the meaning of the arguments.
#include "compiled/kernel.h"
#include "infer/searching.h"
#include "infer/votes.h"

#include <stdlib.h>

enum { NAMED = NONE };  // in place of one client: all those that are named after the process
enum { STEPS_ASIDE = 40 };  // offsets that are tried on either side of a peak

// As in parameters/.
typedef struct {
    int64_t max_offset, zone_step, clock_slack, peak_width, edge, event_lead, event_lag, min_voters, min_contained;
    int64_t sample, rough_sample, far_reconciles, near_reconciles, peaks_tried;
    double votes_for_zero, plateau_share, plateau_votes, passable_share, nearly_all_share, valley_share, min_lead;
} Parameters;

// A range of offsets that do about equally well. With no votes, there is none.
typedef struct {
    int64_t least, most;
    double votes, share_at_zero;
} Plateau;

typedef struct {
    Plateau found;
    int32_t client;  // whose requests it takes for the process's own
    double held;     // the votes of the named clients' requests for lying inside reconciles
} Candidate;

typedef struct {
    int64_t offset, error;
    bool is_estimated, is_unclear;
} Estimate;

// As `Aliases` in clocks.py.
typedef struct {
    int32_t process;
    int64_t offset, error;
    double share;
} Alias;

typedef struct {
    Call *call;
    Parameters params;
    // As `_Voters` and `_Bounds` in clocks.py.
    struct {
        const int64_t *start, *end, *uncertainty;
        const int32_t *operation, *key, *client, *turn;
        const double *weight;
        const uint8_t *may_wake;
    } voters;
    struct Bounds {
        const int64_t *first, *start, *end;
    } of_key, of_process, of_client;
    const int64_t *before, *after;  // by key
    int64_t clients;

    // The process whose turn it is.
    int64_t process, first_voter, voter_count, edge, reach, unknown_delay;
    const uint8_t *named;
    const int32_t *tried_clients;
    int64_t tried_client_count;
    bool is_fine;

    // Memory that each count uses again.
    Votes containing, all;
    Tally rough, fine;
    Vote *spare;
    Candidate *tried;
    int64_t *peaks, *busy_until;
    double *support, *rival_support;
    bool *has_voted;

    Alias *aliases;  // of all processes so far
    int64_t alias_count;
} Election;

static int64_t middle_of(Plateau plateau) { return plateau.least + (plateau.most - plateau.least) / 2; }

static bool is_among(const Election *election, int32_t client, int32_t own) {
    return client != NONE && (own == NAMED ? election->named[client] : client == own);
}

// Votes.

// For the offsets at which a reconcile contains a request of the client `own`, or else at which a change wakes one.
// Each operation meets the nearest reconciles of its keys on either side, had the clock this offset.
static void cast(Election *election, Votes *votes, bool waking, int32_t own, int64_t offset, bool is_rough) {
    const Parameters *params = &election->params;
    const struct Bounds *bounds = &election->of_key;
    int64_t nearest = is_rough ? params->far_reconciles : params->near_reconciles;
    int32_t voter = 0;
    votes->count = 0;
    for (int64_t i = 0, row = election->first_voter; i < election->voter_count; i++, row++) {
        if (i && election->voters.operation[row] != election->voters.operation[row - 1]) voter = (int32_t)i;
        if (is_rough && election->voters.turn[row] >= params->rough_sample) continue;
        if (waking ? !election->voters.may_wake[row] : !is_among(election, election->voters.client[row], own)) continue;
        int64_t key = election->voters.key[row], start = election->voters.start[row], end = election->voters.end[row];
        int64_t before = election->before[key] + election->voters.uncertainty[row];
        int64_t after = election->after[key] + election->voters.uncertainty[row] + params->event_lead;
        int64_t first = bounds->first[key], stop = bounds->first[key + 1];
        int64_t middle = first_from(bounds->start, first, stop, start - offset);
        float weight = (float)election->voters.weight[row];
        for (int64_t r = fewer(middle + nearest, stop) - 1; r >= more(middle - nearest, first); r--) {
            int64_t lead = end - bounds->start[r];
            Vote vote = waking ? (Vote){lead - after, lead + before + params->event_lag, weight / 2, voter}
                               : (Vote){end - bounds->end[r] - after, start - bounds->start[r] + before, weight, voter};
            if (vote.least <= vote.most) add_vote(election->call, votes, vote);
        }
    }
    once_each(election->call, votes, &election->spare);
}

// Fills `containing` and `all`, which has further votes for a request being the first or last thing in its reconcile.
static void cast_all(Election *election, int32_t own, int64_t offset, bool is_rough) {
    cast(election, &election->containing, false, own, offset, is_rough);
    cast(election, &election->all, true, own, offset, is_rough);
    for (int64_t i = 0; i < election->containing.count; i++) {
        Vote vote = election->containing.all[i], first = vote, last = vote;
        int64_t edge = election->params.edge + 2 * election->voters.uncertainty[election->first_voter + vote.voter];
        first.most = fewer(vote.most, vote.least + edge);
        last.least = more(vote.least, vote.most - edge);
        first.weight = last.weight = vote.weight / 2;
        add_vote(election->call, &election->all, vote);
        add_vote(election->call, &election->all, first);
        add_vote(election->call, &election->all, last);
    }
}

static bool has_enough_voters(Election *election, Votes votes, int64_t least, int64_t most) {
    int64_t voters = 0;
    memset(election->has_voted, 0, election->voter_count * sizeof(bool));
    for (int64_t i = 0; i < votes.count && voters < election->params.min_voters; i++) {
        if (!overlaps(votes.all[i], least, most) || election->has_voted[votes.all[i].voter]) continue;
        election->has_voted[votes.all[i].voter] = true;
        voters++;
    }
    return voters >= election->params.min_voters;
}

// The offsets around the best one in this range that do nearly as well.
static Plateau plateau_of(Election *election, Votes votes, int64_t least, int64_t most) {
    const Parameters *params = &election->params;
    if (!has_enough_voters(election, votes, least - 1, most)) return (Plateau){0};
    tally_votes(election->call, votes, &election->fine, &election->spare);
    Tally tally = election->fine;
    int64_t best = more(first_from(tally.offset, 0, tally.count, least) - 1, 0);
    for (int64_t i = best; i < tally.count && tally.offset[i] <= most; i++)
        if (tally.total[i] > tally.total[best]) best = i;
    if (!has_enough_voters(election, votes, tally.offset[best], tally.offset[best])) return (Plateau){0};
    double total = tally.total[best], enough = greater(params->plateau_share * total, total - params->plateau_votes);
    int64_t first = best, stop = best;
    while (first > 0 && tally.total[first - 1] >= enough) first--;
    while (stop < tally.count - 1 && tally.total[stop] >= enough) stop++;
    double at_zero = weight_within(votes, 0, 0) + params->votes_for_zero;
    return (Plateau){tally.offset[first], tally.offset[stop], total, at_zero / total};
}

// The rough vote, which looks far for peaks.

// It has no votes for an offset that is too large for a clock and is no time zone.
static void tally_roughly(Election *election, int32_t own) {
    const Parameters *params = &election->params;
    Tally *tally = &election->rough;
    cast_all(election, own, 0, true);
    tally_votes(election->call, election->all, tally, &election->spare);
    for (int64_t i = 0; i < tally->count; i++) {
        int64_t size = llabs(tally->offset[i]), past_zone = size % params->zone_step;
        if (size > params->max_offset && fewer(past_zone, params->zone_step - past_zone) > params->clock_slack)
            tally->total[i] = 0;
    }
}

// Fills `peaks` with no offset and then the highest of the rough tally, which it uses up. Returns their number.
static int64_t find_peaks(Election *election) {
    Tally tally = election->rough;
    double one_vote = INFINITY;
    for (int64_t i = 0; i < election->voter_count; i++)
        one_vote = lesser(one_vote, (float)election->voters.weight[election->first_voter + i]);
    int64_t count = 1;
    for (; count <= election->params.peaks_tried && tally.count; count++) {
        int64_t best = 0;
        for (int64_t i = 0; i < tally.count - 1; i++)
            if (tally.total[i] > tally.total[best]) best = i;
        if (tally.total[best] < one_vote) break;
        int64_t peak = tally.offset[best] + fewer(tally.offset[best + 1] - tally.offset[best], election->reach) / 2;
        int64_t i = first_from(tally.offset, 0, tally.count, peak - election->reach);
        for (; i < tally.count && tally.offset[i] <= peak + election->reach; i++) tally.total[i] = 0;
        election->peaks[count] = peak;
    }
    return count;
}

// The fine vote, which settles each peak.

static Plateau refined(Election *election, int32_t own, int64_t guess) {
    int64_t edge = election->params.edge;
    cast_all(election, own, guess, false);
    Plateau found = plateau_of(election, election->all, guess - election->reach, guess + election->reach);
    if (!found.votes) return found;
    // Containing has sharp edges where a reconcile does little but wait for its requests.
    Plateau contained = plateau_of(election, election->containing, found.least - edge, found.most + edge);
    if (!contained.votes || (election->is_fine && contained.most - contained.least > 2 * edge)) return found;
    double share_at_zero = election->is_fine ? found.share_at_zero : contained.share_at_zero;
    return (Plateau){contained.least, contained.most, found.votes, share_at_zero};
}

// Fills `tried` with the plateaus near each peak of each client, and returns their number.
static int64_t find_candidates(Election *election) {
    int64_t count = 0;
    for (int64_t i = 0; i < election->tried_client_count; i++) {
        int32_t own = election->tried_clients[i];
        tally_roughly(election, own);
        int64_t peaks = find_peaks(election);
        RESERVE(election->call, election->tried, count + peaks);
        for (int64_t peak = 0; peak < peaks; peak++) {
            election->tried[count] = (Candidate){refined(election, own, election->peaks[peak]), own, 0};
            count += election->tried[count].found.votes > 0;
        }
    }
    return count;
}

// A fixed delay between two controllers passes for waking, but the process's own requests must fit too.
static int64_t keep_those_that_hold_named(Election *election, int64_t count) {
    Candidate *tried = election->tried;
    double most = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = middle_of(tried[i].found), edge = election->params.edge;
        cast(election, &election->containing, false, NAMED, offset, false);
        most = greater(most, tried[i].held = weight_within(election->containing, offset - edge, offset + edge));
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (tried[i].held >= election->params.passable_share * most) tried[kept++] = tried[i];
    return kept;
}

static bool is_near(const Election *election, Plateau plateau, int64_t least, int64_t most) {
    return plateau.least - election->reach <= most && least <= plateau.most + election->reach;
}

// Most clocks agree, so of the candidates with at least this share of the most votes, the one nearest to zero wins.
static Candidate preferred(const Election *election, int64_t count, double as_good) {
    const Candidate *tried = election->tried, *best = NULL, *top = NULL;
    double most = 0;
    for (int64_t i = 0; i < count; i++) most = greater(most, tried[i].found.votes);
    for (const Candidate *each = tried; each < tried + count; each++) {
        Plateau found = each->found;
        double bonus = found.least <= 0 && 0 <= found.most ? election->params.votes_for_zero : 0;
        if (found.votes + bonus < as_good * most) continue;
        int64_t further = best ? llabs(middle_of(found)) - llabs(middle_of(best->found)) : -1;
        if (further < 0 || (further == 0 && found.votes > best->found.votes)) best = each;
    }
    if (!election->is_fine) return *best;
    // Long reconciles make one wide peak, on whose slopes the nearer guesses stop. And once the clock is known to be
    // off, a small offset is no likelier than a larger one, such as a throttled client's requests make at their pace.
    bool is_off = !is_near(election, best->found, 0, 0);
    for (const Candidate *each = tried; each < tried + count; each++) {
        bool competes = is_off || is_near(election, each->found, best->found.least, best->found.most);
        if (competes && (!top || each->found.votes > top->found.votes)) top = each;
    }
    return *top;
}

// Whether some reconcile of the process that began before `start` lasted until about `end`.
static bool is_inside(const Election *election, int64_t start, int64_t end) {
    int64_t first = election->of_process.first[election->process];
    int64_t stop = election->of_process.first[election->process + 1];
    int64_t begun = first_from(election->of_process.start, first, stop, start) - first;
    return begun && end <= election->busy_until[begun - 1] + election->params.edge;
}

// Nearby offsets at which clearly more of the client's requests lie inside any reconcile at all, or else `found`.
// If its writes to related objects only wake reconciles, the vote slides these back to contain them.
static Plateau containing_more(Election *election, int32_t own, Plateau found) {
    const Parameters *params = &election->params;
    const struct Bounds *requests = &election->of_client, *reconciles = &election->of_process;
    int64_t first = reconciles->first[election->process], count = reconciles->first[election->process + 1] - first;
    int64_t *busy_until = RESERVE(election->call, election->busy_until, count), sent = 0;
    for (int64_t i = 0; i < count; i++) busy_until[i] = more(reconciles->end[first + i], i ? busy_until[i - 1] : 0);
    for (int32_t client = 0; client < election->clients; client++)
        if (is_among(election, client, own)) sent += requests->first[client + 1] - requests->first[client];

    int64_t inside[2 * STEPS_ASIDE + 1] = {0}, at_zero = 0, step = params->peak_width / STEPS_ASIDE;
    int64_t least = middle_of(found) - STEPS_ASIDE * step, most = middle_of(found) + STEPS_ASIDE * step;
    for (int32_t client = 0; client < election->clients; client++) {
        if (!is_among(election, client, own)) continue;
        for (int64_t i = requests->first[client]; i < requests->first[client + 1]; i += sent / params->sample + 1) {
            int64_t start = requests->start[i], end = requests->end[i];
            if (!is_inside(election, start - fewer(least, 0), end - more(most, 0))) continue;
            at_zero += is_inside(election, start, end);
            for (int64_t place = 0, offset = least; offset <= most; place++, offset += step)
                inside[place] += is_inside(election, start - offset, end - offset);
        }
    }
    int64_t best = at_zero, low = 0, high = 2 * STEPS_ASIDE;
    for (int64_t place = low; place <= high; place++) best = more(best, inside[place]);
    // A few lie inside by chance, above all where other programs share the client.
    if (best < params->min_contained || inside[STEPS_ASIDE] >= params->passable_share * best) return found;
    if (at_zero == best) return (Plateau){0, 0, (double)best, 1};
    while (inside[low] < best) low++;
    while (inside[high] < best) high--;
    return (Plateau){least + low * step, least + high * step, (double)best, (double)at_zero / best};
}

// The test against rivals.

// Fills in the votes of each voter for this offset.
static void find_support(Election *election, int32_t own, int64_t offset, double *support) {
    cast_all(election, own, offset, false);
    memset(support, 0, election->voter_count * sizeof *support);
    for (const Vote *vote = election->all.all; vote < election->all.all + election->all.count; vote++)
        if (overlaps(*vote, offset, offset)) support[vote->voter] += vote->weight;
}

// Whether `support` is further ahead of a rival's than chance would put it.
static bool beats(Election *election, int32_t own, int64_t rival) {
    find_support(election, own, rival, election->rival_support);
    double sum = 0, squares = 0;
    for (int64_t voter = 0; voter < election->voter_count; voter++) {
        double lead = election->support[voter] - election->rival_support[voter];
        sum += lead;
        squares += lead * lead;
    }
    return squares > 0 && sum >= election->params.min_lead * sqrt(squares);
}

// Whether it has clearly more votes than no offset, and than any peak that a valley parts from its own.
static bool beats_rivals(Election *election, Candidate best, int64_t count) {
    int64_t offset = middle_of(best.found), least = offset, most = offset;
    tally_roughly(election, best.client);
    Tally tally = election->rough;
    int64_t place = first_from(tally.offset, 0, tally.count, offset + 1) - 1;
    double valley = place == NONE ? 0 : election->params.valley_share * tally.total[place];
    for (int64_t i = place; i >= 0; i--)
        if ((least = tally.offset[i]) < offset && tally.total[i] < valley) break;
    for (int64_t i = place + 1; i < tally.count; i++)
        if ((most = tally.offset[i]) > offset && tally.total[i] < valley) break;
    least -= election->reach;
    most += election->reach;
    for (int64_t i = 0; i < tally.count; i++)
        if (least <= tally.offset[i] && tally.offset[i] <= most) tally.total[i] = 0;

    find_support(election, best.client, offset, election->support);
    for (int64_t peak = 0, peaks = find_peaks(election); peak < peaks; peak++)
        if (!beats(election, best.client, election->peaks[peak])) return false;
    for (const Candidate *each = election->tried; each < election->tried + count; each++) {
        int64_t rival = middle_of(each->found);
        if ((rival < least || rival > most) && !beats(election, each->client, rival)) return false;
    }
    return true;
}

static int64_t error_of(const Election *election, Plateau plateau) {
    return (plateau.most - plateau.least) / 2 + election->edge + election->unknown_delay;
}

// Whether no candidate nearby has more votes, or as many and comes first.
static bool is_summit(const Election *election, const Candidate *candidate, int64_t count) {
    Plateau own = candidate->found;
    for (const Candidate *each = election->tried; each < election->tried + count; each++) {
        bool is_higher = each->found.votes > own.votes || (each->found.votes == own.votes && each < candidate);
        if (is_higher && is_near(election, each->found, own.least, own.most)) return false;
    }
    return true;
}

// Adds the candidates apart from the winner, whose votes are in `support`, that it does not beat.
static void add_aliases(Election *election, Plateau winner, int64_t count) {
    for (const Candidate *each = election->tried; each < election->tried + count; each++) {
        Plateau found = each->found;
        if (is_near(election, found, winner.least, winner.most) || is_near(election, found, 0, 0)) continue;
        if (!is_summit(election, each, count) || beats(election, each->client, middle_of(found))) continue;
        RESERVE(election->call, election->aliases, election->alias_count + 1);
        double share = lesser(found.votes / winner.votes, 1);
        election->aliases[election->alias_count++] =
            (Alias){(int32_t)election->process, middle_of(found), error_of(election, found), share};
    }
}

static Estimate estimate(Election *election) {
    int64_t count = find_candidates(election), edge = election->edge;
    if (!count) return (Estimate){.error = NONE};
    if (election->is_fine && election->tried_clients[0] == NAMED) count = keep_those_that_hold_named(election, count);
    double as_good = election->is_fine ? election->params.nearly_all_share : election->params.passable_share;
    Candidate best = preferred(election, count, as_good);
    Plateau found = election->is_fine ? containing_more(election, best.client, best.found) : best.found;

    // No offset is applied that the votes do not demand.
    bool fits_zero = found.least <= 0 && 0 <= found.most;
    fits_zero |= is_near(election, found, 0, 0) && found.share_at_zero >= as_good;
    if (fits_zero || llabs(middle_of(found)) <= 2 * edge + election->unknown_delay)
        return (Estimate){0, more(-found.least, found.most) + edge, .is_estimated = true};
    if (!beats_rivals(election, best, count)) return (Estimate){.error = NONE, .is_unclear = true};
    add_aliases(election, found, count);
    return (Estimate){middle_of(found), error_of(election, found), .is_estimated = true};
}

// Takes an offset that other evidence suggests, if it fits clearly better than none.
static Estimate confirm(Election *election) {
    int64_t offset = number(election->call, "suggested");
    for (int64_t i = 0; i < election->tried_client_count; i++) {
        find_support(election, election->tried_clients[i], offset, election->support);
        if (beats(election, election->tried_clients[i], 0))
            return (Estimate){offset, election->edge + election->params.edge, .is_estimated = true};
    }
    return (Estimate){.error = NONE, .is_unclear = true};
}

// The arguments.

static Parameters parameters_of(Call *call) {
    return (Parameters){
        .max_offset = number(call, "params.MAX_OFFSET"),
        .zone_step = number(call, "params.ZONE_STEP"),
        .clock_slack = number(call, "params.CLOCK_SLACK"),
        .peak_width = number(call, "params.PEAK_WIDTH"),
        .edge = number(call, "params.EDGE"),
        .event_lead = number(call, "params.EVENT_LEAD"),
        .event_lag = number(call, "params.EVENT_LAG"),
        .min_voters = number(call, "params.MIN_VOTERS"),
        .min_contained = number(call, "params.MIN_CONTAINED"),
        .sample = number(call, "params.SAMPLE"),
        .rough_sample = number(call, "params.ROUGH_SAMPLE"),
        .far_reconciles = number(call, "params.FAR_RECONCILES"),
        .near_reconciles = number(call, "params.NEAR_RECONCILES"),
        .peaks_tried = number(call, "params.PEAKS_TRIED"),
        .votes_for_zero = real(call, "params.VOTES_FOR_ZERO"),
        .plateau_share = real(call, "params.PLATEAU_SHARE"),
        .plateau_votes = real(call, "params.PLATEAU_VOTES"),
        .passable_share = real(call, "params.PASSABLE_SHARE"),
        .nearly_all_share = real(call, "params.NEARLY_ALL_SHARE"),
        .valley_share = real(call, "params.VALLEY_SHARE"),
        .min_lead = real(call, "params.MIN_LEAD"),
    };
}

static Election election_of(Call *call) {
    Parameters params = parameters_of(call);
    return (Election){
        .call = call,
        .params = params,
        .voters = {numbers(call, "voters.start"), numbers(call, "voters.end"), numbers(call, "voters.uncertainty"),
                   rows(call, "voters.operation"), rows(call, "voters.key"), rows(call, "voters.client"),
                   rows(call, "voters.turn"), reals(call, "voters.weight"), octets(call, "voters.may_wake")},
        .of_key = {numbers(call, "of_key.first"), numbers(call, "of_key.start"), numbers(call, "of_key.end")},
        .of_process = {numbers(call, "of_process.first"), numbers(call, "of_process.start"),
                       numbers(call, "of_process.end")},
        .of_client = {numbers(call, "of_client.first"), numbers(call, "of_client.start"),
                      numbers(call, "of_client.end")},
        .before = numbers(call, "before"),
        .after = numbers(call, "after"),
        .clients = length(call, "of_client.first") - 1,
        .peaks = NEW(call, int64_t, params.peaks_tried + 1),
        .support = NEW(call, double, params.sample),
        .rival_support = NEW(call, double, params.sample),
        .has_voted = NEW(call, bool, params.sample),
        .aliases = NEW(call, Alias, 1),
    };
}

static void decide_each(Call *call, Estimate (*decide)(Election *)) {
    Election election = election_of(call);
    const int64_t *processes = numbers(call, "processes"), *first_voter = numbers(call, "first_voter");
    const int64_t *first_tried = numbers(call, "first_tried"), *unknown_delay = numbers(call, "unknown_delay");
    const int64_t *edge = numbers(call, "edge"), *reach = numbers(call, "reach");
    const uint8_t *named = octets(call, "named"), *is_fine = octets(call, "is_fine");
    const int32_t *tried_clients = rows(call, "tried_clients");
    int64_t count = length(call, "processes");
    Estimate *estimates = NEW(call, Estimate, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t process = election.process = processes[i];
        election.first_voter = first_voter[process];
        election.voter_count = first_voter[process + 1] - first_voter[process];
        election.tried_clients = tried_clients + first_tried[process];
        election.tried_client_count = first_tried[process + 1] - first_tried[process];
        election.named = named + process * election.clients;
        election.is_fine = is_fine[process];
        election.edge = edge[process];
        election.reach = reach[process];
        election.unknown_delay = unknown_delay[process];
        estimates[i] = decide(&election);
    }
    GIVE_FIELD(call, "offset", estimates, offset, count);
    GIVE_FIELD(call, "error", estimates, error, count);
    GIVE_FIELD(call, "is_estimated", estimates, is_estimated, count);
    GIVE_FIELD(call, "is_unclear", estimates, is_unclear, count);
    GIVE_FIELD(call, "aliases.process", election.aliases, process, election.alias_count);
    GIVE_FIELD(call, "aliases.offset", election.aliases, offset, election.alias_count);
    GIVE_FIELD(call, "aliases.error", election.aliases, error, election.alias_count);
    GIVE_FIELD(call, "aliases.share", election.aliases, share, election.alias_count);
}

KERNEL(estimate_clocks) { decide_each(call, estimate); }
KERNEL(confirm_clocks) { decide_each(call, confirm); }
