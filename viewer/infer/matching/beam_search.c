// The search for the senders of a sequence of steps. beam_search.py gives the model.
#include "compiled/kernel.h"
#include "infer/searching.h"

#include <string.h>

// As `Steps`, `Options` and `LogLikelihoods` in beam_search.py.
typedef struct {
    const int64_t *start, *end, *first_option;
    const double *nobody;
    const int32_t *step, *reconcile, *step_type, *lane, *first_type;
    const int64_t *began;
    const double *fit;
    const int64_t *first_pair, *following, *pause_row, *pause_edges;
    const double *entering, *leaving, *habit, *pauses;
    int64_t bins;
} Model;

// One step of a hypothesis.
typedef struct {
    double score;    // the log likelihood of all its steps so far, less that of the best hypothesis
    int32_t parent;  // its place among the hypotheses of the step before
    int32_t option;  // NONE: no reconcile took the step
} Move;

// The hypotheses of one step, from the best down.
typedef struct {
    Move *moves;
    int64_t count;
} Beam;

static Model model_of(Call *call) {
    return (Model){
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

// The log likelihood of an option, in a hypothesis in which its lane last took the option `last`.
static double gain(const Model *model, int64_t option, int64_t last) {
    bool is_first = last == NONE || model->reconcile[last] != model->reconcile[option];
    int64_t previous = is_first ? model->first_type[option] : model->step_type[last], type = model->step_type[option];
    int64_t since = is_first ? model->began[option] : model->end[model->step[last]];
    int64_t bin = first_from(model->pause_edges, 0, model->bins - 1, model->start[model->step[option]] - since + 1);
    int64_t stop = model->first_pair[previous + 1];
    int64_t pair = first_from(model->following, model->first_pair[previous], stop, type);
    double order = model->leaving[previous] + model->entering[type];
    if (pair < stop && model->following[pair] == type) order += model->habit[pair];
    return model->fit[option] + order + model->pauses[model->pause_row[type] * model->bins + bin];
}

// Among equals, the move that was offered first stays ahead.
static inline void offer(Beam *beam, int64_t width, Move move) {
    if (beam->count == width && move.score <= beam->moves[width - 1].score) return;
    int64_t place = beam->count < width ? beam->count++ : width - 1;
    for (; place > 0 && beam->moves[place - 1].score < move.score; place--) beam->moves[place] = beam->moves[place - 1];
    beam->moves[place] = move;
}

// `last` is by hypothesis and lane.
static void extend(const Model *model, int64_t step, Beam before, const int32_t *last, int64_t lanes, int64_t width,
                   Beam *after) {
    after->count = 0;
    for (int32_t option = (int32_t)model->first_option[step]; option < model->first_option[step + 1]; option++) {
        // Most hypotheses differ only in other lanes.
        int64_t known = NONE - 1;
        double known_gain = 0;
        for (int32_t parent = 0; parent < before.count; parent++) {
            int64_t own = last[parent * lanes + model->lane[option]];
            if (own != known) known_gain = gain(model, option, known = own);
            offer(after, width, (Move){before.moves[parent].score + known_gain, parent, option});
        }
    }
    for (int32_t parent = 0; parent < before.count && model->nobody[step] > -INFINITY; parent++)
        offer(after, width, (Move){before.moves[parent].score + model->nobody[step], parent, NONE});
    for (int64_t place = after->count - 1; place >= 0; place--) after->moves[place].score -= after->moves[0].score;
}

// The share of a step's hypotheses, by their likelihood then, that took this option.
static double share_of(Beam beam, int32_t option) {
    int64_t agreeing = 0;
    for (int64_t place = 0; place < beam.count; place++) agreeing += beam.moves[place].option == option;
    if (agreeing == beam.count) return 1;
    double own = 0, all = 0;
    for (int64_t place = 0; place < beam.count; place++) {
        double weight = exp(beam.moves[place].score);
        all += weight;
        if (beam.moves[place].option == option) own += weight;
    }
    return own / all;
}

// Searches each segment apart, with a margin of steps on either side that give its ends a context.
KERNEL(search_senders) {
    Model model = model_of(call);
    const int64_t *first = numbers(call, "first");
    int64_t segments = length(call, "first"), steps = length(call, "steps.start"), size = number(call, "size");
    int64_t margin = number(call, "margin"), width = number(call, "width"), lanes = number(call, "lanes"), found = 0;
    int32_t *last = NEW(call, int32_t, width * lanes), *next = NEW(call, int32_t, width * lanes);
    int32_t *alive = NEW(call, int32_t, width), *chosen = NEW(call, int32_t, segments * size);
    double *weight = NEW(call, double, width), *confidence = NEW(call, double, segments * size);
    Beam *trail = NEW(call, Beam, size + 2 * margin + 1);
    Move *moves = NEW(call, Move, (size + 2 * margin + 1) * width);
    for (int64_t place = 0; place <= size + 2 * margin; place++) trail[place].moves = moves + place * width;
    trail[0].count = 1;

    for (int64_t segment = 0; segment < segments; segment++) {
        int64_t since = more(first[segment] - margin, 0), until = fewer(first[segment] + size + margin, steps);
        Beam *beam = trail;
        for (int64_t lane = 0; lane < lanes; lane++) last[lane] = NONE;
        for (int64_t step = since; step < until; step++, beam++) {
            extend(&model, step, beam[0], last, lanes, width, &beam[1]);
            for (int64_t place = 0; place < beam[1].count; place++) {
                Move move = beam[1].moves[place];
                memcpy(next + place * lanes, last + move.parent * lanes, lanes * sizeof *last);
                if (move.option != NONE) next[place * lanes + model.lane[move.option]] = move.option;
            }
            int32_t *spare = last;
            last = next;
            next = spare;
        }

        int64_t survivors = beam->count;
        double all = 0;
        for (int32_t place = 0; place < survivors; place++) {
            alive[place] = place;
            all += weight[place] = exp(beam->moves[place].score);
        }
        for (int64_t step = until - 1; step >= first[segment]; step--, beam--) {
            int32_t winner = beam->moves[alive[0]].option;
            double agreeing = 0;
            for (int64_t place = 0; place < survivors; place++) {
                if (beam->moves[alive[place]].option == winner) agreeing += weight[place];
                alive[place] = beam->moves[alive[place]].parent;
            }
            if (step >= first[segment] + size) continue;
            chosen[found] = winner;
            // Survivors soon share one past, so their agreement alone would overstate it.
            confidence[found] = agreeing / all * share_of(*beam, winner);
            found += winner != NONE;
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
