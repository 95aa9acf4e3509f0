// The search for the senders of a sequence of steps. beam_search.py gives the model.
#include "compiled/kernel.h"
#include "infer/searching.h"

#include <string.h>

// As `Steps`, `Options` and `LogLikelihoods` in beam_search.py.
typedef struct {
    const int64_t *operation, *start, *end, *first_option;
    const double *nobody;
    const int32_t *step, *reconcile, *step_type, *lane, *first_type;
    const int64_t *began;
    const double *fit;
    const int64_t *first_pair, *following, *pause_row, *pause_edges;
    const double *entering, *leaving, *habit, *pauses;
    int64_t bins;
} Model;

// What the future depends on: the last option that each running reconcile took. Histories that agree in it are merged.
typedef struct {
    uint64_t hash;         // of those options
    double forward, best;  // the likelihood of all its histories and of the best one, relative to the step's best
    double backward;       // that of the steps after it
    int32_t parent;        // with `option`: how the best history came here
    int32_t option;
    int32_t place;  // among the step's hypotheses, or NONE if it is dropped
} Hypothesis;

// From a hypothesis of the step before, by an option or else NONE, to one of this step. Each is given by its place.
typedef struct {
    int32_t parent, option, child;
    double likelihood;
} Arc;

// The hypotheses after a step, from the likeliest down, and the arcs that lead to them.
typedef struct {
    Hypothesis *hypotheses;
    int64_t count, first_arc, stop_arc;
} Beam;

typedef struct {
    Call *call;
    Model model;
    int64_t width, lanes;
    double least_weight;
    int32_t *last, *next;  // by hypothesis and lane: the option that it took last
    Arc *arcs;             // of the whole segment
    // Of the step at hand.
    Hypothesis *offered;
    int64_t offers;
    int32_t *by_hash, *ranking;
    uint64_t mask;
} Search;

static Model model_of(Call *call) {
    return (Model){
        .operation = numbers(call, "steps.operation"),
        .start = numbers(call, "steps.start"),
        .end = numbers(call, "steps.end"),
        .first_option = numbers(call, "steps.first_option"),
        .nobody = reals(call, "steps.nobody"),
        .step = rows(call, "steps.options.step"),
        .reconcile = rows(call, "steps.options.reconcile"),
        .step_type = rows(call, "steps.options.step_type"),
        .lane = rows(call, "steps.options.lane"),
        .first_type = rows(call, "steps.options.first_type"),
        .began = numbers(call, "steps.options.began"),
        .fit = reals(call, "steps.options.fit"),
        .entering = reals(call, "model.entering"),
        .leaving = reals(call, "model.leaving"),
        .first_pair = numbers(call, "model.first_pair"),
        .following = numbers(call, "model.following"),
        .habit = reals(call, "model.habit"),
        .pause_row = numbers(call, "model.pause_row"),
        .pauses = reals(call, "model.pauses"),
        .pause_edges = numbers(call, "pause_edges"),
        .bins = length(call, "pause_edges") + 1,
    };
}

// The likelihood of an option, in a hypothesis in which its lane last took the option `last`.
static double gain(const Model *model, int64_t option, int64_t last) {
    bool is_first = last == NONE || model->reconcile[last] != model->reconcile[option];
    int64_t previous = is_first ? model->first_type[option] : model->step_type[last], type = model->step_type[option];
    int64_t since = is_first ? model->began[option] : model->end[model->step[last]];
    int64_t bin = first_from(model->pause_edges, 0, model->bins - 1, model->start[model->step[option]] - since + 1);
    int64_t stop = model->first_pair[previous + 1];
    int64_t pair = first_from(model->following, model->first_pair[previous], stop, type);
    double order = model->leaving[previous] + model->entering[type];
    if (pair < stop && model->following[pair] == type) order += model->habit[pair];
    return exp(model->fit[option] + order + model->pauses[model->pause_row[type] * model->bins + bin]);
}

// A hypothesis's hash is the sum of these over its lanes. The mixing is SplitMix64's.
static inline uint64_t hash_of(int64_t option) {
    uint64_t bits = (uint64_t)(option - NONE) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

static inline void offer(Search *search, const Beam *before, Beam *after, Arc arc, uint64_t hash) {
    uint64_t slot = hash & search->mask;
    while (search->by_hash[slot] != NONE && search->offered[search->by_hash[slot]].hash != hash)
        slot = (slot + 1) & search->mask;
    if (search->by_hash[slot] == NONE) {
        search->by_hash[slot] = (int32_t)search->offers;
        search->offered[search->offers++] = (Hypothesis){.hash = hash, .best = -1, .place = NONE};
    }
    arc.child = search->by_hash[slot];
    search->arcs[after->stop_arc++] = arc;
    Hypothesis *child = &search->offered[arc.child];
    const Hypothesis *parent = &before->hypotheses[arc.parent];
    child->forward += parent->forward * arc.likelihood;
    if (parent->best * arc.likelihood <= child->best) return;
    child->best = parent->best * arc.likelihood;
    child->parent = arc.parent;
    child->option = arc.option;
}

static void offer_all(Search *search, int64_t step, const Beam *before, Beam *after) {
    const Model *model = &search->model;
    int64_t first = model->first_option[step], stop = model->first_option[step + 1];
    int64_t most = (stop - first + 1) * before->count;
    for (search->mask = 1; search->mask < 2 * (uint64_t)most;) search->mask = 2 * search->mask + 1;
    memset(RESERVE(search->call, search->by_hash, search->mask + 1), NONE, (search->mask + 1) * sizeof(int32_t));
    RESERVE(search->call, search->offered, most);
    RESERVE(search->call, search->arcs, before->stop_arc + most);
    after->first_arc = after->stop_arc = before->stop_arc;
    search->offers = 0;

    bool ends = model->operation[step] == NONE;
    for (int32_t option = (int32_t)first; option < stop; option++) {
        // Most hypotheses differ only in other lanes.
        int64_t known = NONE - 1;
        double likelihood = 0;
        uint64_t change = 0;
        for (int32_t parent = 0; parent < before->count; parent++) {
            int64_t own = search->last[parent * search->lanes + model->lane[option]];
            if (own != known) {
                likelihood = gain(model, option, known = own);
                change = hash_of(ends ? NONE : option) - hash_of(own);
            }
            Arc arc = {parent, option, NONE, likelihood};
            offer(search, before, after, arc, before->hypotheses[parent].hash + change);
        }
    }
    double nobody = exp(model->nobody[step]);
    for (int32_t parent = 0; parent < before->count && !ends; parent++)
        offer(search, before, after, (Arc){parent, NONE, NONE, nobody}, before->hypotheses[parent].hash);
}

// Among equals, the hypothesis that was offered first stays ahead.
static void keep_likeliest(Search *search, Beam *beam) {
    Hypothesis *offered = search->offered;
    int32_t *ranking = search->ranking;
    double most = 0, best = 0;
    for (int64_t i = 0; i < search->offers; i++) most = greater(most, offered[i].forward);
    beam->count = 0;
    for (int32_t i = 0; i < search->offers; i++) {
        if (offered[i].forward < search->least_weight * most) continue;
        int64_t place = beam->count;
        for (; place > 0 && offered[ranking[place - 1]].forward < offered[i].forward; place--)
            ranking[place] = ranking[place - 1];
        ranking[place] = i;
        beam->count = fewer(beam->count + 1, search->width);
    }
    for (int64_t place = 0; place < beam->count; place++) best = greater(best, offered[ranking[place]].best);
    for (int32_t place = 0; place < beam->count; place++) {
        Hypothesis *kept = &offered[ranking[place]];
        kept->place = place;
        kept->forward /= most;
        kept->best /= best;
        beam->hypotheses[place] = *kept;
    }
    int64_t stop = beam->stop_arc;
    beam->stop_arc = beam->first_arc;
    for (int64_t i = beam->first_arc; i < stop; i++) {
        Arc arc = search->arcs[i];
        arc.child = offered[arc.child].place;
        arc.likelihood /= most;
        if (arc.child != NONE) search->arcs[beam->stop_arc++] = arc;
    }
}

static void advance(Search *search, int64_t step, const Beam *before, Beam *after) {
    offer_all(search, step, before, after);
    keep_likeliest(search, after);
    for (int64_t place = 0, lanes = search->lanes; place < after->count; place++) {
        const Hypothesis *each = &after->hypotheses[place];
        int32_t *own = memcpy(search->next + place * lanes, search->last + each->parent * lanes, lanes * sizeof *own);
        if (each->option == NONE) continue;
        own[search->model.lane[each->option]] = search->model.operation[step] == NONE ? NONE : each->option;
    }
    int32_t *spare = search->last;
    search->last = search->next;
    search->next = spare;
}

// Carries `backward` over a step. Returns the option's probability in hindsight, times its probability at the time:
// the beam has dropped rivals since, so the first alone would overstate it.
static double go_back(const Search *search, Beam *before, const Beam *after, int32_t option) {
    double then = 0, all_then = 0, since = 0, all_since = 0;
    for (const Arc *arc = search->arcs + after->first_arc; arc < search->arcs + after->stop_arc; arc++) {
        Hypothesis *parent = &before->hypotheses[arc->parent];
        double weight = parent->forward * arc->likelihood, backward = after->hypotheses[arc->child].backward;
        parent->backward += arc->likelihood * backward;
        all_then += weight;
        all_since += weight * backward;
        if (arc->option != option) continue;
        then += weight;
        since += weight * backward;
    }
    return then / all_then * since / all_since;
}

// Searches each segment apart, with a margin of steps on either side that give its ends a context.
KERNEL(search_senders) {
    const int64_t *first = numbers(call, "first");
    int64_t segments = length(call, "first"), steps = length(call, "steps.start"), size = number(call, "size");
    int64_t margin = number(call, "margin"), width = number(call, "width"), lanes = number(call, "lanes"), found = 0;
    Search search = {call, model_of(call), width, lanes, real(call, "least_weight"),
                     .last = NEW(call, int32_t, width * lanes),
                     .next = NEW(call, int32_t, width * lanes),
                     .ranking = NEW(call, int32_t, width + 1)};
    int32_t *chosen = NEW(call, int32_t, segments * size);
    double *confidence = NEW(call, double, segments * size);
    Beam *trail = NEW(call, Beam, size + 2 * margin + 1);
    Hypothesis *room = NEW(call, Hypothesis, (size + 2 * margin + 1) * width);
    for (int64_t place = 0; place <= size + 2 * margin; place++) trail[place].hypotheses = room + place * width;
    trail[0].count = 1;

    for (int64_t segment = 0; segment < segments; segment++) {
        int64_t since = more(first[segment] - margin, 0), until = fewer(first[segment] + size + margin, steps);
        Beam *beam = trail;
        trail[0].hypotheses[0] = (Hypothesis){.forward = 1, .best = 1};
        for (int64_t lane = 0; lane < lanes; lane++) search.last[lane] = NONE;
        for (int64_t step = since; step < until; step++, beam++) advance(&search, step, beam, beam + 1);

        int64_t best = 0;
        for (int64_t place = 0; place < beam->count; place++) {
            beam->hypotheses[place].backward = 1;
            if (beam->hypotheses[place].best > beam->hypotheses[best].best) best = place;
        }
        for (int64_t step = until - 1; step >= first[segment]; step--, beam--) {
            int32_t option = beam->hypotheses[best].option;
            double probability = go_back(&search, beam - 1, beam, option);
            best = beam->hypotheses[best].parent;
            if (option == NONE || step >= first[segment] + size) continue;
            chosen[found] = option;
            confidence[found++] = probability;
        }
    }
    GIVE(call, "option", chosen, found);
    GIVE(call, "confidence", confidence, found);
}

// Small numbers for intervals in order of start, different for those that overlap as long as `most` suffice.
KERNEL(assign_lanes) {
    const int64_t *start = numbers(call, "start"), *end = numbers(call, "end");
    int64_t count = length(call, "start"), most = number(call, "most"), used = 0;
    int64_t *taken_until = NEW(call, int64_t, most);
    int32_t *lane = NEW(call, int32_t, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t soonest = 0;
        for (int64_t other = 1; other < used; other++)
            if (taken_until[other] < taken_until[soonest]) soonest = other;
        if (!used || (taken_until[soonest] >= start[i] && used < most)) soonest = used++;
        taken_until[soonest] = end[i];
        lane[i] = (int32_t)soonest;
    }
    GIVE(call, "lane", lane, count);
}
