// Lists every history that the model allows. Nothing is merged or dropped.
#include "infer/alignment/model.h"

typedef struct {
    int32_t slot, row;
    double weight;
} Start;

typedef struct {
    Call *call;
    Model model;
    int32_t slot_count, count;
    Start *starts;
} Listing;

static double sum_from(Listing *listing, State state, int32_t at, double weight);

static double sum_after_start(Listing *listing, const Slot *slot, State state, int32_t row, double weight) {
    const Model *m = &listing->model;
    Reasons reasons = reasons_for_start(m, slot, &state);
    // A silent reconcile needs a cause or a request.
    weight *= total_of(reasons) - reasons.spontaneous * (row == NONE && !slot->is_request);
    weight *= p_end(m, slot, &state) * p_opening(m, slot, &state, row);
    double sum = sum_from(listing, after_start(m, slot, &state, row, reasons), slot->row + 1, weight);
    RESERVE(listing->call, listing->starts, listing->count + 1);
    listing->starts[listing->count++] = (Start){slot->row, row, sum};
    return sum;
}

// The weight of all histories that go on from this state.
static double sum_from(Listing *listing, State state, int32_t at, double weight) {
    const Model *m = &listing->model;
    if (weight <= 0) return 0;
    Slot slot = slot_at(m, fewer(at, listing->slot_count - 1));
    if (at == listing->slot_count) return state.next == m->slots.spent[0] ? weight * p_final(m, &slot, &state) : 0;
    if (state.next < m->slots.due[at]) return 0;
    state = after_event(m, &slot, state);
    double sum = sum_from(listing, state, at + 1, weight * (slot.is_request ? m->foreign[at] : 1));
    if (slot.is_request)
        sum += sum_from(listing, after_request(m, &slot, state), at + 1, weight * p_continue(m, &slot, &state));
    if (state.next < m->slots.spent[at]) sum += sum_after_start(listing, &slot, state, state.next, weight);
    return sum + sum_after_start(listing, &slot, state, NONE, weight);
}

KERNEL(every_history) {
    Listing listing = {call, model_of(call), .slot_count = length(call, "slots.key")};
    double rest = listing.model.slots.opens[0] - listing.model.REST_S, *total = NEW(call, double, 1);
    State state = {0, NONE, NONE, NONE, rest, rest, rest, .p_not_queued = 1, .ready = rest, .since = rest};
    *total = sum_from(&listing, state, 0, 1);
    GIVE(call, "total", total, 1);
    GIVE_FIELD(call, "slot", listing.starts, slot, listing.count);
    GIVE_FIELD(call, "row", listing.starts, row, listing.count);
    GIVE_FIELD(call, "weight", listing.starts, weight, listing.count);
}
