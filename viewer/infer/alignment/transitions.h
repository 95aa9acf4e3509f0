// What the alignment gives back: `Transitions` and `StartCauses`, which forward_backward.py describes.
#ifndef ALIGNMENT_TRANSITIONS_H
#define ALIGNMENT_TRANSITIONS_H

#include "infer/alignment/model.h"

typedef struct {
    int32_t slot, logged, opened, after_logged, after_last;
    bool starts, chosen;
    double chance, start, lag, prompt, lingered, queued, spontaneous, after_active, after_end;
} Transition;

typedef struct {
    int32_t transition, event;
    double chance;
    double p_joins;  // that it enqueues the key too, if an earlier event has
} Cause;

typedef struct {
    Call *call;
    const Model *model;
    int32_t TIMER, SPONTANEOUS;  // in place of an event
    Transition *transitions;
    Cause *causes;
    int32_t transition_count, cause_count;
} Results;

static inline Results results_of(Call *call, const Model *model) {
    return (Results){call, model, .TIMER = number(call, "TIMER"), .SPONTANEOUS = number(call, "SPONTANEOUS")};
}

static inline void add_cause(Results *results, Cause cause) {
    cause.transition = results->transition_count;
    RESERVE(results->call, results->causes, results->cause_count + 1);
    results->causes[results->cause_count++] = cause;
}

// The first event to enqueue the key must explain when it started. Later ones merely join it.
static inline void add_causes(Results *results, const Slot *slot, const State *before, double start, double chance) {
    const Model *m = results->model;
    int32_t first = results->cause_count;
    double p_not_queued = 1, total = 1e-300;
    int32_t carried = before->p_left_for_next > 0 ? m->slots.last_event[before->opened] : NONE;
    for (int32_t row = carried == NONE ? before->opened + 1 : carried; row <= slot->row; row++) {
        int32_t event = m->slots.event[row];
        if (event == NONE) continue;
        double rate = row == carried ? before->p_left_for_next : m->rate[event], time = m->slots.opens[row];
        double ready = greater(time, before->end);
        double leads = p_not_queued * rate * total_of(p_start_if_queued(m, slot, before, ready, ready));
        add_cause(results, (Cause){.event = event, leads, rate * (1 - p_too_late(m, slot, start - time))});
        total += leads;
        p_not_queued *= 1 - rate;
    }
    Reasons idle = p_start_if_idle(m, slot, before);
    total += p_not_queued * total_of(idle);
    double led = 0;
    for (int32_t row = first; row < results->cause_count; row++) {
        Cause *cause = &results->causes[row];
        double leads = cause->chance / total;
        cause->chance = (leads + cause->p_joins * led) * chance;
        led += leads;
    }
    double timer = p_not_queued * idle.timer / total, spontaneous = p_not_queued * idle.spontaneous / total;
    double delay = m->logged.timer[before->logged];
    if (delay > 0) {  // a timer that fell due while the key waited has enqueued it too
        double overdue = 1 - timer_survival(m, start - before->end - before->uncertainty, delay, slot->reaction);
        add_cause(results, (Cause){.event = results->TIMER, (timer + (1 - timer - spontaneous) * overdue) * chance, 0});
    }
    add_cause(results, (Cause){.event = results->SPONTANEOUS, spontaneous * chance, 0});
}

static inline void record(Results *results, const Slot *slot, const State *before, Reasons reasons, const State *after,
                          double chance, bool chosen) {
    bool starts = after->opened == slot->row;
    double total = total_of(reasons) + 1e-300;
    if (starts) add_causes(results, slot, before, after->start, chance);
    RESERVE(results->call, results->transitions, results->transition_count + 1);
    results->transitions[results->transition_count++] = (Transition){
        .slot = slot->row,
        .starts = starts,
        .chance = chance,
        .chosen = chosen,
        .logged = after->logged,
        .opened = after->opened,
        .start = after->start,
        .lag = slot->opens - (starts ? before->ready : before->active),
        .prompt = reasons.prompt / total,
        .lingered = reasons.lingered / total,
        .queued = reasons.queued / total,
        .spontaneous = reasons.spontaneous / total,
        .after_logged = before->logged,
        .after_last = before->last,
        .after_active = before->active,
        .after_end = before->end,
    };
}

#define TRANSITIONS(name) GIVE_FIELD(r->call, "transitions." #name, r->transitions, name, r->transition_count)
#define CAUSES(name) GIVE_FIELD(r->call, "causes." #name, r->causes, name, r->cause_count)

static inline void give_results(Results *r) {
    RESERVE(r->call, r->transitions, 1), RESERVE(r->call, r->causes, 1);
    TRANSITIONS(slot), TRANSITIONS(starts), TRANSITIONS(chance), TRANSITIONS(chosen), TRANSITIONS(logged);
    TRANSITIONS(opened), TRANSITIONS(start), TRANSITIONS(lag), TRANSITIONS(prompt), TRANSITIONS(lingered);
    TRANSITIONS(queued), TRANSITIONS(spontaneous), TRANSITIONS(after_logged), TRANSITIONS(after_last);
    TRANSITIONS(after_active), TRANSITIONS(after_end);
    CAUSES(transition), CAUSES(event), CAUSES(chance);
}

#endif
