// One key's work queue as a hidden semi-Markov model: what can happen at a slot, and how likely each thing is.
//
// A state is the key's latest reconcile, and the probability that the key has been enqueued since that began. Events
// are summed out, not branched on: one that fires at the rate r multiplies `p_not_queued` by 1 - r. At a slot, either
//
//     the reconcile goes on      weight  p_continue at a request, and 1 in a gap
//     or another one starts      weight  p_end * (prompt + queued + timer + spontaneous) * p_opening
//
// `p_end` is that the last reconcile is over, the sum is that a start falls in this slot for one of four reasons, and
// `p_opening` is that the new reconcile has this first request and these messages, or none.
//
// The model is *semi*-Markov because how long things take is given by survival functions: S(t) is the probability of
// lasting longer than t, so an end between a and b has the probability S(a) - S(b). Every tail is heavy, so that one
// slow moment never rules a history out.
//
// For example, a free worker's reaction has S(t) = (s / (s + t))^2. With a scale s of 4 ms, a first request in the
// millisecond that begins 3 ms after an event has the probability 0.327 - 0.25 = 0.08. A second later it has 3e-8, and
// a spontaneous start, at about 5e-5, is the better explanation.
//
// Throughout, `row` is a logged reconcile, or NONE for a silent one. Times are seconds.
#ifndef ALIGNMENT_MODEL_H
#define ALIGNMENT_MODEL_H

#include "infer/alignment/inputs.h"

// A key's latest reconcile, and what has been enqueued since that began.
typedef struct {
    int32_t next;    // the first logged reconcile that has not started
    int32_t logged;  // the reconcile, or NONE for a silent one
    int32_t opened;  // its slot
    int32_t last;    // the slot of its latest request, or NONE
    double start;
    double active;  // its last activity
    double end;
    double uncertainty;         // how much later it may have ended
    double p_left_for_next;     // that the last event before its start came too late for it
    double p_not_queued;        // that nothing is enqueued
    double p_awaiting_request;  // that the key is enqueued, and its reconcile had sent no request by `ready`
    double p_awaiting_start;    // the same for the start itself, which comes sooner than a first request
    double ready;
    double since;  // when it was enqueued, on average
} State;

// The probability of a start within a slot, by what brings it about.
typedef struct {
    double prompt;    // an event, with a worker free
    double lingered;  // an event, and the unseen end of the reconcile before
    double queued;    // an event, and a worker that became free
    double timer, spontaneous;
} Reasons;

static inline double total_of(Reasons r) { return r.prompt + r.lingered + r.queued + r.timer + r.spontaneous; }

// Survival functions.

// That a free worker takes longer than this to react.
static inline double reaction_survival(double length, double scale) {
    if (length <= 0) return 1;
    double share = scale / (scale + length);
    return share * share;
}

// That a write is seen more than this late. With a scale of 0 it never is.
static inline double lag_survival(double length, double scale) { return reaction_survival(length, scale + 1e-12); }

// That a wait for a worker, or for the outside world, is longer than this.
static inline double wait_survival(const Model *m, double length) {
    return length <= 0 ? 1 : sqrt(sqrt(m->WAIT_SCALE_S / (m->WAIT_SCALE_S + length)));
}

// That a running reconcile shows no activity for longer than this.
static inline double step_survival(const Model *m, double length, double scale, double slow) {
    return length <= 0 ? 1 : (1 - slow) * reaction_survival(length, scale) + slow * wait_survival(m, length);
}

// That a reconcile takes longer than this to write its first line, if that is not at its start.
static inline double first_line_survival(const Model *m, double length) {
    return step_survival(m, length, m->WAIT_SCALE_S, m->P_SLOW_STEP);
}

// That a reconcile takes longer than this to end after its last activity, as after a timeout.
static inline double ending_survival(const Model *m, double length, double scale) {
    return step_survival(m, length, scale, 0.5);
}

// That a timer believed to be set to `delay` takes longer than this to start its key.
static inline double timer_survival(const Model *m, double length, double delay, double scale) {
    double misjudged = 1 / (1 + sqrt(greater(length, 0) / delay));
    return m->P_PUNCTUAL_TIMER * reaction_survival(length - delay, scale) + (1 - m->P_PUNCTUAL_TIMER) * misjudged;
}

// Parts of the weights.

// That the timer which `row` set, if any, has not started the key after this long a rest.
static inline double p_timer_pending(const Model *m, const Slot *slot, int32_t row, double rest) {
    double delay = m->logged.timer[row];
    return delay ? timer_survival(m, rest - m->logged.resolution[row], delay, slot->reaction) : 1;
}

// That a reconcile whose end is not logged still runs this long after its last activity.
static inline double p_lingers(const Model *m, const Slot *slot, int32_t row, double length) {
    return m->logged.over[row] == INFINITY ? slot->lingers * reaction_survival(length, slot->linger) : 0;
}

// A failure may be a timeout, but a lone line of success seldom comes long after the last request.
static inline double p_pauses(const Model *m, int32_t row, double length) {
    return m->logged.only_end[row] && !m->logged.failed[row] ? reaction_survival(length, m->UNSEEN_PAUSE_S) : 1;
}

// That what is seen at this time, or up to `spread` later, happened within the row's stamp.
static inline double p_lag(const Model *m, int32_t row, double seen, double spread) {
    double closes = m->logged.closes[row], lag = m->logged.lag[row];
    double width = closes - m->logged.opens[row], length = greater(spread, width);
    double within = lag_survival(seen - closes, lag) - lag_survival(seen - closes + length, lag);
    return within * width / length / (1 - lag_survival(width, lag));
}

// A watch shows a write once it is done, so not just after the line that opens its reconcile.
static inline double p_written_by_then(const Model *m, const Slot *slot, int32_t row) {
    const Logged *logged = &m->logged;
    if (logged->lag[row] <= 0 || logged->resolution[row] >= m->QUICKEST_WRITE_S || logged->only_end[row]) return 1;
    double since = pow(lesser(greater((slot->opens - logged->first[row]) / m->QUICKEST_WRITE_S, 0), 10), 4);
    return since > 0 ? slot->later + (1 - slot->later) * since / (1 + since) : 1;
}

// That an event this long before a start is left for the next reconcile.
static inline double p_too_late(const Model *m, const Slot *slot, double lag) {
    return m->P_TOO_LATE * reaction_survival(lag, slot->reaction);
}

static inline double p_left_for_next(const Model *m, const Slot *slot, const State *s, double start) {
    int32_t event = m->slots.last_event[slot->row];
    if (event <= s->opened) return 0;
    double rate = m->rate[m->slots.event[event]];
    // It can be left over only if another event had enqueued the key already.
    double other = 1 - lesser(s->p_not_queued / (1 - rate), 1);
    return rate * other * p_too_late(m, slot, start - m->slots.opens[event]);
}

// That a reconcile whose only line is its end ended at that line.
static inline double p_end_at_line(const Model *m, const State *s, double scale) {
    int32_t row = s->logged;
    // A start that is known only roughly may lie anywhere up to the last activity.
    double spread = s->last == NONE ? s->active - s->start : 0, width = m->logged.resolution[row] + m->PROMPT_S;
    double soonest = m->logged.opens[row] - s->active, latest = m->logged.closes[row] - s->active + spread;
    double chance = ending_survival(m, soonest, scale) - ending_survival(m, latest, scale);
    chance *= p_pauses(m, row, soonest);
    // Through a watch, the last write can arrive after the line.
    double lag = m->logged.lag[row];
    if (lag > 0) chance += (lag_survival(-latest, lag) - lag_survival(-soonest, lag)) / 2;
    return chance * (width / greater(width, spread));
}

// That a reconcile which starts in the slot writes its first line when `row` did.
static inline double p_first_line(const Model *m, const Slot *slot, int32_t row) {
    double chance, opens = m->logged.opens[row];
    if (row >= m->slots.due[slot->row]) {
        double latest = lesser(slot->closes, slot->opens + m->PROMPT_S);
        double leads = first_line_survival(m, opens - latest) - first_line_survival(m, m->logged.closes[row] - latest);
        chance = slot->later * leads + (1 - slot->later) * (slot->opens >= opens);
    } else {  // A watch shows it late. An event or a request dates the start, which else lies anywhere in the gap.
        chance = p_lag(m, row, slot->opens, slot->event != NONE || slot->is_request ? 0 : slot->closes - slot->opens);
    }
    return slot->is_request ? chance * p_written_by_then(m, slot, row) : chance;
}

// The weights.

// That an enqueued key starts in the slot: at once, as `row` ends, or as a worker frees.
static inline Reasons p_start_if_queued(const Model *m, const Slot *slot, const State *s, double ready, double since) {
    double opens = slot->opens, closes = slot->closes, scale = slot->is_request ? slot->reaction : slot->start_scale;
    double first = p_timer_pending(m, slot, s->logged, since - s->end), unhindered = first * (1 - slot->waits);
    double prompt = reaction_survival(opens - ready, scale) - reaction_survival(closes - ready, scale);
    double ends = p_lingers(m, slot, s->logged, opens - s->end) - p_lingers(m, slot, s->logged, closes - s->end);
    return (Reasons){
        .prompt = unhindered * (1 - p_lingers(m, slot, s->logged, ready - s->end)) * prompt,
        .lingered = unhindered * ends,
        .queued = first * slot->waits * (wait_survival(m, opens - since) - wait_survival(m, closes - since)),
    };
}

// That a key starts in the slot with no event: by the timer that its reconcile set, and otherwise.
static inline Reasons p_start_if_idle(const Model *m, const Slot *slot, const State *s) {
    double soonest = greater(slot->opens - s->end, 0), latest = greater(slot->closes - s->end, 0);
    double length = latest - soonest, delay = m->logged.timer[s->logged];
    double wakes = slot->spontaneous * log((1 + latest) / (1 + soonest)) + slot->round_rest * length;
    // Each further reconcile has less of the gap to fall in.
    Reasons reasons = {.spontaneous = wakes * p_timer_pending(m, slot, s->logged, soonest) / (1 + slot->repeat)};
    if (delay) {
        double fired = timer_survival(m, soonest - s->uncertainty, delay, slot->reaction) -
                       timer_survival(m, latest, delay, slot->reaction);
        reasons.timer = fired * length / (length + s->uncertainty + 1e-12);
    }
    return reasons;
}

static inline bool is_idle(const State *s) {
    return s->p_not_queued == 1 && s->p_awaiting_request == 0 && s->p_awaiting_start == 0;
}

static inline Reasons reasons_for_start(const Model *m, const Slot *slot, const State *s) {
    Reasons idle = p_start_if_idle(m, slot, s);
    if (is_idle(s)) return idle;
    Reasons queued = p_start_if_queued(m, slot, s, s->ready, s->since);
    return (Reasons){
        .prompt = (slot->is_request ? s->p_awaiting_request : s->p_awaiting_start) * queued.prompt,
        .lingered = (1 - s->p_not_queued) * queued.lingered,
        .queued = (1 - s->p_not_queued) * queued.queued,
        .timer = s->p_not_queued * idle.timer,
        .spontaneous = s->p_not_queued * idle.spontaneous,
    };
}

// That the reconcile is over, with what it logged.
static inline double p_end(const Model *m, const Slot *slot, const State *s) {
    int32_t row = s->logged;
    double lines = m->logged.only_end[row] ? p_end_at_line(m, s, slot->ending)
                                           : step_survival(m, m->logged.last[row] - s->active, slot->step, slot->slow);
    if (s->last == NONE) return lines;
    double stops = p_request(m, slot, m->slots.request_type[s->last], 0);
    return stops * (m->slots.refused[s->last] && m->logged.failed[row] ? m->REFUSED_WEIGHT : 1) * lines;
}

// That a reconcile's first request, or its lack of any, and its messages are those of `row` in this slot.
static inline double p_opening(const Model *m, const Slot *slot, const State *before, int32_t row) {
    bool is_seen = row != NONE || m->slots.covered[slot->row];
    double messages = is_seen ? p_messages(m, slot, m->logged.failed[before->logged], slot->request_type, row) : 1;
    double line = row == NONE || m->logged.only_end[row] ? 1 : p_first_line(m, slot, row);
    return p_request(m, slot, 0, slot->request_type) * messages * line;
}

// That the reconcile sends the slot's request.
static inline double p_continue(const Model *m, const Slot *slot, const State *s) {
    int32_t row = s->logged, type = slot->request_type;
    double time = slot->opens, follows, scale;
    if (s->last != NONE) {
        follows = p_request(m, slot, m->slots.request_type[s->last], type);
        if (m->slots.target[s->opened] == m->slots.target[slot->row]) follows *= m->SAME_REQUEST_WEIGHT;
        if (time < s->active) follows *= slot->parallel;
        scale = slot->step;
    } else {
        // A reconcile is placed ahead of its first request only when its first line was written ahead of that.
        if (time < m->logged.closes[row]) return 0;
        follows = p_request(m, slot, 0, type) * p_messages(m, slot, false, type, row) * p_written_by_then(m, slot, row);
        follows /= p_request(m, slot, 0, 0) * p_messages(m, slot, false, 0, row);
        scale = slot->reaction;
    }
    double quiet = greater(time - s->active, 0), over = m->logged.over[row];
    double timing = step_survival(m, quiet, scale, slot->slow) -
                    step_survival(m, quiet + slot->closes - time, scale, slot->slow);
    // Only a logged end shows that a reconcile outlasted a long pause.
    double runs = over == INFINITY ? reaction_survival(time - s->end - s->uncertainty, m->UNSEEN_PAUSE_S)
                                   : lag_survival(time - over, m->logged.lag[row]);
    return follows * timing * runs;
}

// That no other reconcile has started by the slot's end.
static inline double p_rests(const Model *m, const Slot *slot, const State *s) {
    double now = slot->closes, idle = s->p_not_queued * p_timer_pending(m, slot, s->logged, now - s->end);
    if (is_idle(s)) return idle;
    double reacts = (1 - slot->waits) * s->p_awaiting_request * reaction_survival(now - s->ready, slot->reaction);
    double held = slot->waits * wait_survival(m, now - s->since) + p_lingers(m, slot, s->logged, now - s->end);
    return idle + reacts + (1 - s->p_not_queued) * held;
}

// That nothing more happens after this, a history's last slot.
static inline double p_final(const Model *m, const Slot *slot, const State *s) {
    return p_rests(m, slot, s) * p_end(m, slot, s) + 1e-30;
}

#define MOST_LOOK_AHEAD 4  // `p_rests` is a sum of four probabilities

// The factors that are sure to come, whichever way the history goes on.
static inline double look_ahead(const Model *m, const Slot *slot, const State *s) {
    double now = slot->closes, chance = p_rests(m, slot, s);
    if (chance < 1 && (s->last != NONE || s->logged != NONE))
        chance = greater(chance, step_survival(m, now - s->active, slot->step, slot->slow));
    double until_line = m->logged.opens[s->logged] - s->active;
    chance *= ending_survival(m, until_line, slot->step) * p_pauses(m, s->logged, until_line);
    for (int32_t row = s->next; row < m->slots.due_next[slot->row] && chance > 0; row++)
        chance *= p_lag(m, row, now, 0) + 1e-9;
    return chance + 1e-30;
}

// A penalty, as a logarithm, for having started too few or too many of the stamp's reconciles. Such a hypothesis would
// otherwise pay only at the stamp's end, when no better one is left.
static inline double count_penalty(const Model *m, const Slot *slot, const State *s) {
    double deviation = fabs(s->next - m->slots.expected[slot->row]) - m->slots.leeway[slot->row];
    return m->profile.count_penalty_weight * greater(deviation, 0);
}

// The states that follow.

// After the event that opens the slot, if there is one.
static inline State after_event(const Model *m, const Slot *slot, State s) {
    double woken = 0, p_queued = 1 - s.p_not_queued;
    if (slot->event != NONE) {
        double ready = greater(slot->opens, s.end);
        woken = s.p_not_queued * m->rate[slot->event];
        s.p_not_queued -= woken;
        s.p_awaiting_request = s.p_awaiting_request * reaction_survival(ready - s.ready, slot->reaction) + woken;
        s.p_awaiting_start = s.p_awaiting_start * reaction_survival(ready - s.ready, slot->start_scale) + woken;
        s.ready = ready;
    }
    s.since = (s.since * p_queued + s.ready * (woken + 1e-9)) / (p_queued + woken + 1e-9);
    return s;
}

// A watch can show a reconcile's write after its logged end, which stands all the same.
static inline double end_of(const Model *m, int32_t row, double latest) {
    return m->logged.lag[row] > 0 ? lesser(latest, m->logged.over[row]) : latest;
}

// Once `row` has started in the slot, at the time that its likeliest reason gives.
static inline State after_start(const Model *m, const Slot *slot, const State *s, int32_t row, Reasons reasons) {
    bool prompt = reasons.prompt + reasons.lingered >= reasons.queued + reasons.timer + reasons.spontaneous;
    bool timed = !prompt && reasons.timer >= reasons.queued + reasons.spontaneous;
    double start = slot->opens, active = m->slots.answered[slot->row], end = active, uncertainty = 0;
    if (!slot->is_request) {
        end = start = lesser(greater(slot->opens, s->end + (timed ? m->logged.timer[s->logged] : 0)), slot->closes);
        if (!prompt) uncertainty = lesser(slot->closes - start, timed ? s->uncertainty : INFINITY);
        active = start + uncertainty;
    }
    if (m->logged.last[row] > end + 1e-9) uncertainty = m->logged.resolution[row];
    end = end_of(m, row, greater(end, m->logged.last[row]));
    double left = p_left_for_next(m, slot, s, start);
    return (State){
        .next = row == NONE ? s->next : row + 1,
        .logged = row,
        .opened = slot->row,
        .last = slot->is_request ? slot->row : NONE,
        .start = start,
        .active = active,
        .end = end,
        .uncertainty = uncertainty,
        .p_left_for_next = left,
        .p_not_queued = 1 - left,
        .p_awaiting_request = left,
        .p_awaiting_start = left,
        .ready = end,
        .since = end,
    };
}

// Once the reconcile has sent the slot's request. All that is enqueued waits for it.
static inline State after_request(const Model *m, const Slot *slot, State s) {
    s.last = slot->row;
    s.active = m->slots.answered[slot->row];
    s.since = s.end = end_of(m, s.logged, greater(s.end, s.active));
    if (s.end == s.active) s.uncertainty = 0;
    s.p_awaiting_request = s.p_awaiting_start = 1 - s.p_not_queued;
    s.ready = greater(s.end, s.active);
    return s;
}

#endif
