// What the model is given, as `QueueModel` in forward_backward.py passes it. The Python tables describe each column.
#ifndef ALIGNMENT_INPUTS_H
#define ALIGNMENT_INPUTS_H

#include "compiled/kernel.h"

typedef struct {
    const int32_t *key, *controller, *event, *operation, *request_type, *target, *last_event;
    const int32_t *due, *due_next, *pending, *pending_next, *spent;
    const double *opens, *closes, *repeat, *answered, *expected, *leeway;
    const uint8_t *refused, *stamped, *contention, *covered;
} Slots;

// One more row stands before the first, so that NONE selects a silent reconcile.
typedef struct {
    const double *opens, *closes, *first, *last, *over, *resolution, *lag, *timer, *round_rest;
    const uint8_t *failed, *only_end;
    const int32_t *signature;
} Logged;

typedef struct {
    const double *p_request, *p_messages, *reaction, *step, *ending, *slow, *parallel, *later;
    const double *waits, *lingers, *linger, *spontaneous;
    double count_penalty_weight;
} Profile;

typedef struct {
    Slots slots;
    Logged logged;
    Profile profile;
    const double *rate;        // by event
    const double *foreign;     // by slot
    const uint8_t *is_lagged;  // by key
    int64_t TYPES, CONTENTIONS;
    const double *START_SCALE_S;
    double WAIT_SCALE_S, P_SLOW_STEP, P_PUNCTUAL_TIMER, UNSEEN_PAUSE_S, QUICKEST_WRITE_S, PROMPT_S, REST_S;
    double SAME_REQUEST_WEIGHT, REFUSED_WEIGHT, P_TOO_LATE, P_UNALIGNED, P_NEGLIGIBLE;
} Model;

// One slot, with the part of the profile that holds there.
typedef struct {
    int32_t row, controller, event, request_type;
    bool is_request;
    double opens, closes, repeat, round_rest;
    double reaction, start_scale, step, ending, slow, parallel, later, waits, lingers, linger, spontaneous;
} Slot;

#define SLOTS(type, name) .slots.name = type(call, "slots." #name)
#define LOGGED(type, name) .logged.name = type(call, "logged." #name) + 1
#define PROFILE(type, name) .profile.name = type(call, "profile." #name)
#define PARAMETER(type, name) .name = type(call, "params." #name)

static inline Model model_of(Call *call) {
    return (Model){
        SLOTS(rows, key), SLOTS(rows, controller), SLOTS(rows, event), SLOTS(rows, operation),
        SLOTS(rows, request_type), SLOTS(rows, target), SLOTS(rows, last_event), SLOTS(rows, due),
        SLOTS(rows, due_next), SLOTS(rows, pending), SLOTS(rows, pending_next), SLOTS(rows, spent),
        SLOTS(reals, opens), SLOTS(reals, closes), SLOTS(reals, repeat), SLOTS(reals, answered),
        SLOTS(reals, expected), SLOTS(reals, leeway), SLOTS(octets, refused), SLOTS(octets, stamped),
        SLOTS(octets, contention), SLOTS(octets, covered),

        LOGGED(reals, opens), LOGGED(reals, closes), LOGGED(reals, first), LOGGED(reals, last), LOGGED(reals, over),
        LOGGED(reals, resolution), LOGGED(reals, lag), LOGGED(reals, timer), LOGGED(reals, round_rest),
        LOGGED(octets, failed), LOGGED(octets, only_end), LOGGED(rows, signature),

        PROFILE(reals, p_request), PROFILE(reals, p_messages), PROFILE(reals, reaction), PROFILE(reals, step),
        PROFILE(reals, ending), PROFILE(reals, slow), PROFILE(reals, parallel), PROFILE(reals, later),
        PROFILE(reals, waits), PROFILE(reals, lingers), PROFILE(reals, linger), PROFILE(reals, spontaneous),
        PROFILE(real, count_penalty_weight),

        .rate = reals(call, "rate"), .foreign = reals(call, "foreign"), .is_lagged = octets(call, "is_lagged"),

        .CONTENTIONS = length(call, "params.P_WAITS"), PARAMETER(number, TYPES), PARAMETER(reals, START_SCALE_S),
        PARAMETER(real, WAIT_SCALE_S), PARAMETER(real, P_SLOW_STEP), PARAMETER(real, P_PUNCTUAL_TIMER),
        PARAMETER(real, UNSEEN_PAUSE_S), PARAMETER(real, QUICKEST_WRITE_S), PARAMETER(real, PROMPT_S),
        PARAMETER(real, REST_S), PARAMETER(real, SAME_REQUEST_WEIGHT), PARAMETER(real, REFUSED_WEIGHT),
        PARAMETER(real, P_TOO_LATE), PARAMETER(real, P_UNALIGNED), PARAMETER(real, P_NEGLIGIBLE),
    };
}

static inline Slot slot_at(const Model *m, int32_t row) {
    const Slots *slots = &m->slots;
    const Profile *profile = &m->profile;
    int32_t controller = slots->controller[row], key = slots->key[row];
    // A controller mostly hears of a change before a recorded watch does.
    double start_scale = m->is_lagged[key] ? 0 : profile->reaction[controller] / 3;
    return (Slot){
        .row = row,
        .controller = controller,
        .event = slots->event[row],
        .request_type = slots->request_type[row],
        .is_request = slots->operation[row] != NONE,
        .opens = slots->opens[row],
        .closes = slots->closes[row],
        .repeat = slots->repeat[row],
        .round_rest = slots->stamped[row] ? m->logged.round_rest[slots->due[row]] : 0,
        .reaction = profile->reaction[controller],
        .start_scale = lesser(greater(start_scale, m->START_SCALE_S[0]), m->START_SCALE_S[1]),
        .step = profile->step[controller],
        .ending = profile->ending[controller],
        .slow = profile->slow[controller],
        .parallel = profile->parallel[controller],
        .later = profile->later[controller],
        .waits = profile->waits[controller * m->CONTENTIONS + slots->contention[row]],
        .lingers = profile->lingers[controller],
        .linger = profile->linger[controller],
        .spontaneous = profile->spontaneous[key],
    };
}

static inline double p_request(const Model *m, const Slot *slot, int32_t last_type, int32_t next_type) {
    return m->profile.p_request[(slot->controller * m->TYPES + last_type) * m->TYPES + next_type];
}

static inline double p_messages(const Model *m, const Slot *slot, bool after_failure, int32_t first_type, int32_t row) {
    int64_t first = (slot->controller * 2 + after_failure) * m->TYPES + first_type;
    return m->profile.p_messages[first * m->TYPES + m->logged.signature[row]];
}

#endif
