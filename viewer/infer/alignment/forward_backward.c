// The forward-backward algorithm with a beam, over the slots of one segment after another.
//
// At each slot every hypothesis branches three ways: its reconcile goes on, the next logged reconcile starts, or a
// silent one does. model.h gives each branch i -> j a weight w_ij. Hypotheses in which the same reconcile starts at the
// same slot are merged, and take the state of the likeliest. The unlikeliest are dropped.
//
//     forward    a_j = sum_i a_i w_ij           the weight of all histories that lead to hypothesis j
//     backward   P(i -> j) = P(j) a_i w_ij / a_j,   P(i) = sum_j P(i -> j)
//
// At the last slot, P(j) is a_j times the probability that nothing more happens, as a share of all. The history that is
// shown follows the likeliest branch back from the likeliest end.
//
// For example, two branches of weight 0.03 and 0.01 meet in a hypothesis that ends up with P = 0.8. They then have the
// probabilities 0.6 and 0.2, and the first is shown.
#include "infer/alignment/transitions.h"

typedef enum { PASSES, SENDS, STARTS } Move;

typedef struct {
    State state;      // as its next slot opens
    Reasons reasons;  // for a start in that slot
    double weight, chance;
    bool chosen;
} Hypothesis;

// What hypotheses that are merged have in common.
typedef struct {
    Move move;
    int32_t next, since;
    bool is_silent;
} Likeness;

// A hypothesis for the end of the slot, if the beam keeps it.
typedef struct {
    Likeness likeness;
    int32_t lead;   // the likeliest branch into it
    int32_t place;  // among the hypotheses, or NONE
    double weight, score, least;
    State state;
} Candidate;

typedef struct {
    int32_t slot, source, target;  // the target is a candidate at first, and then a hypothesis
    Move move;
    bool likeliest;  // of those into its target
    double weight;   // and then its share of the target's
} Branch;

typedef struct {
    Call *call;
    const Model *model;
    int64_t width;                  // the most hypotheses that are kept
    double log_least, log_unaligned;  // of the least weight against the best one, and of P_UNALIGNED
    Hypothesis *hypotheses;         // of all the segment's slots so far
    Branch *branches;
    Candidate *candidates;
    int32_t *ranking;
    int32_t first, count;  // the hypotheses from `first` up to `count` are the current ones
    int32_t branch_count, candidate_count;
} Search;

static void add_hypothesis(Search *search, State state, double weight) {
    search->hypotheses[search->count++] = (Hypothesis){.state = state, .weight = weight};
}

// A key's history begins at rest. A later segment begins in any state, and its margin tells which.
static void begin_segment(Search *search, int32_t begin, int32_t core, int32_t last_request) {
    const Slots *slots = &search->model->slots;
    bool resumed = begin < core;
    double end = slots->opens[begin] - (resumed ? 0 : search->model->REST_S), p_queued = resumed / 2.0;
    State state = {
        .logged = NONE,
        .opened = begin - 1,
        .last = last_request,
        .start = end,
        .active = last_request == NONE ? end : slots->answered[last_request],
        .end = end,
        .p_not_queued = 1 - p_queued,
        .p_awaiting_request = p_queued,
        .p_awaiting_start = p_queued,
        .ready = end,
        .since = end,
    };
    int32_t late = slots->due[begin] - slots->pending[begin];
    state.next = more(slots->pending[begin], slots->due[core] - (core - begin) - late);
    search->first = search->count = search->branch_count = 0;
    RESERVE(search->call, search->hypotheses, slots->due[core] + 1 - state.next);
    for (; state.next <= slots->due[core]; state.next++) add_hypothesis(search, state, 1);
}

static bool are_alike(Likeness a, Likeness b) {
    return a.move == b.move && a.next == b.next && a.since == b.since && a.is_silent == b.is_silent;
}

static void add_branch(Search *search, const Slot *slot, int32_t source, double weight, Likeness likeness) {
    int32_t target = likeness.move == PASSES ? search->candidate_count : search->count - search->first;
    while (target < search->candidate_count && !are_alike(search->candidates[target].likeness, likeness)) target++;
    Candidate *candidate = &search->candidates[target];
    search->branches[search->branch_count] = (Branch){slot->row, source, target, likeness.move, false, weight};
    if (target == search->candidate_count) {
        search->candidate_count++;
        candidate->likeness = likeness;
        candidate->lead = search->branch_count;
        candidate->place = NONE;
        candidate->weight = 1e-300;
    } else if (weight > search->branches[candidate->lead].weight) {
        candidate->lead = search->branch_count;
    }
    candidate->weight += weight;
    search->branch_count++;
}

// Logged reconciles whose stamps have passed are left out, at a price.
static void arrive(const Model *m, const Slot *slot, Hypothesis *each) {
    int32_t missed = m->slots.pending[slot->row] - each->state.next;
    if (missed > 0) {
        each->state.next += missed;
        each->weight *= pow(m->P_UNALIGNED, fewer(missed, 10));
    }
    each->state = after_event(m, slot, each->state);
}

// One reconcile that sends this request is in the same state, whichever earlier ones it left to others.
static void add_request(Search *search, const Slot *slot, int32_t source) {
    const Model *m = search->model;
    const Hypothesis *from = &search->hypotheses[source];
    bool is_silent = from->state.logged == NONE;
    if (is_silent && from->state.last == NONE) return;  // one that sent nothing where it started sends nothing later
    // A logged one may have started at any slot between the same two events.
    int32_t since = is_silent ? from->state.opened : m->slots.last_event[from->state.opened];
    double weight = from->weight * p_continue(m, slot, &from->state);
    add_branch(search, slot, source, weight, (Likeness){SENDS, from->state.next, since, is_silent});
}

// Reconciles that start here are in the same state, whatever came before them.
static void add_starts(Search *search, const Slot *slot, int32_t source) {
    const Model *m = search->model;
    Hypothesis *from = &search->hypotheses[source];
    const State *state = &from->state;
    if (slot->repeat && state->opened != slot->row - 1) return;
    Reasons reasons = from->reasons = reasons_for_start(m, slot, state);
    double over = p_end(m, slot, state), logs = over * total_of(reasons);
    if (logs > 0 && state->next < m->slots.spent[slot->row]) {
        double weight = logs * p_opening(m, slot, state, state->next) * from->weight;
        add_branch(search, slot, source, weight, (Likeness){STARTS, state->next, NONE, false});
    }
    // A reconcile with no cause, no request and no line would explain nothing.
    reasons.spontaneous *= slot->is_request;
    if (over * total_of(reasons) > 0 && !slot->repeat) {
        double weight = over * total_of(reasons) * p_opening(m, slot, state, NONE) * from->weight;
        add_branch(search, slot, source, weight, (Likeness){STARTS, state->next, NONE, true});
    }
}

static State state_of(const Search *search, const Slot *slot, const Candidate *candidate) {
    const Hypothesis *from = &search->hypotheses[search->branches[candidate->lead].source];
    Likeness likeness = candidate->likeness;
    if (likeness.move == PASSES) return from->state;
    if (likeness.move == SENDS) return after_request(search->model, slot, from->state);
    return after_start(search->model, slot, &from->state, likeness.is_silent ? NONE : likeness.next, from->reasons);
}

// Fills `ranking` with the candidates that may be kept, best first, and returns how many they are.
static int32_t rank_candidates(Search *search, const Slot *slot) {
    const Model *m = search->model;
    int32_t pending = m->slots.pending_next[slot->row], due = m->slots.due_next[slot->row], count = 0;
    // While a start may yet be seen late, those that have not paid for it are no measure for those that have.
    double least_if_paid = search->log_least * (pending < due ? 3 : 1), hopeless = 0;
    for (int32_t row = 0; row < search->candidate_count; row++) {
        Candidate *each = &search->candidates[row];
        if (each->weight < hopeless) continue;
        each->state = state_of(search, slot, each);
        const State *state = &each->state;
        each->score = log(each->weight * look_ahead(m, slot, state) + 1e-300) +
                      search->log_unaligned * more(pending - state->next, 0) - count_penalty(m, slot, state);
        each->least = state->next >= due ? least_if_paid : search->log_least;
        int32_t place = count++;
        for (; place && search->candidates[search->ranking[place - 1]].score < each->score; place--)
            search->ranking[place] = search->ranking[place - 1];
        search->ranking[place] = row;
        if (!place) hopeless = exp(each->score + least_if_paid) / MOST_LOOK_AHEAD;
    }
    return count;
}

static void keep_the_best(Search *search, int32_t ranked, int32_t first_branch) {
    const Candidate *best = &search->candidates[search->ranking[0]];
    search->first = search->count;
    for (int32_t place = 0; place < fewer(ranked, search->width); place++) {
        Candidate *each = &search->candidates[search->ranking[place]];
        if (each->score < best->score + each->least) continue;
        each->place = search->count;
        add_hypothesis(search, each->state, each->weight / best->weight);
    }
    int32_t kept = first_branch;
    for (int32_t row = first_branch; row < search->branch_count; row++) {
        Branch branch = search->branches[row];
        const Candidate *target = &search->candidates[branch.target];
        if (target->place == NONE) continue;
        branch.target = target->place;
        branch.likeliest = target->lead == row;
        branch.weight /= target->weight;
        search->branches[kept++] = branch;
    }
    search->branch_count = kept;
}

static void advance(Search *search, const Slot *slot) {
    const Model *m = search->model;
    int32_t most = 4 * (search->count - search->first), first_branch = search->branch_count;
    RESERVE(search->call, search->hypotheses, search->count + most);
    RESERVE(search->call, search->branches, first_branch + most);
    RESERVE(search->call, search->candidates, most);
    RESERVE(search->call, search->ranking, most);
    search->candidate_count = 0;
    double foreign = m->foreign[slot->row];
    for (int32_t source = search->first; source < search->count; source++) {
        arrive(m, slot, &search->hypotheses[source]);
        add_branch(search, slot, source, search->hypotheses[source].weight * foreign, (Likeness){.move = PASSES});
    }
    for (int32_t source = search->first; source < search->count; source++) {
        if (slot->is_request) add_request(search, slot, source);
        add_starts(search, slot, source);
    }
    keep_the_best(search, rank_candidates(search, slot), first_branch);
}

static void weigh_endings(Search *search, const Slot *last) {
    Hypothesis *first = &search->hypotheses[search->first], *end = &search->hypotheses[search->count], *best = first;
    double total = 0;
    for (Hypothesis *each = first; each < end; each++) {
        total += each->chance = each->weight * p_final(search->model, last, &each->state);
        if (each->chance > best->chance) best = each;
    }
    for (Hypothesis *each = first; each < end; each++) each->chance /= total;
    best->chosen = true;
}

// Turns each branch's share of its target into its probability, and `likeliest` into whether it is shown.
static void walk_back(Search *search) {
    for (int32_t row = search->branch_count - 1; row >= 0; row--) {
        Branch *branch = &search->branches[row];
        Hypothesis *source = &search->hypotheses[branch->source], *target = &search->hypotheses[branch->target];
        source->chance += branch->weight *= target->chance;
        source->chosen |= branch->likeliest &= target->chosen;
    }
}

static void record_core(const Search *search, int32_t core, int32_t core_end, Results *results) {
    for (const Branch *each = search->branches; each < search->branches + search->branch_count; each++) {
        if (each->move == PASSES || each->slot < core || each->slot >= core_end) continue;
        if (!each->likeliest && !(each->weight > search->model->P_NEGLIGIBLE)) continue;
        const Hypothesis *source = &search->hypotheses[each->source];
        Slot slot = slot_at(search->model, each->slot);
        const State *after = &search->hypotheses[each->target].state;
        record(results, &slot, &source->state, source->reasons, after, each->weight, each->likeliest);
    }
}

KERNEL(align) {
    Model model = model_of(call);
    Search search = {
        .call = call,
        .model = &model,
        .width = number(call, "beam.width"),
        .log_least = log(real(call, "beam.least_weight")),
        .log_unaligned = log(model.P_UNALIGNED),
    };
    Results results = results_of(call, &model);
    const int32_t *begin = rows(call, "segments.begin"), *end = rows(call, "segments.end");
    const int32_t *core = rows(call, "segments.core"), *core_end = rows(call, "segments.core_end");
    const int32_t *last_request = rows(call, "segments.last_request");
    for (int64_t segment = 0, count = length(call, "segments.begin"); segment < count; segment++) {
        begin_segment(&search, begin[segment], core[segment], last_request[segment]);
        for (int32_t row = begin[segment]; row < end[segment]; row++) {
            Slot slot = slot_at(&model, row);
            advance(&search, &slot);
            if (row + 1 == end[segment]) weigh_endings(&search, &slot);
        }
        walk_back(&search);
        record_core(&search, core[segment], core_end[segment], &results);
    }
    give_results(&results);
}
