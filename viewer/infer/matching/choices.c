// Picks the best few choices of each operation, which a sort of them all would take far longer to do.
#include "compiled/kernel.h"

// The rows that are kept, by operation and then from the best fit down. Among equals, the later reconcile goes first.
KERNEL(best_choices) {
    const int32_t *operation = rows(call, "operation"), *reconcile = rows(call, "reconcile");
    const double *fit = reals(call, "fit"), least_weight = real(call, "least_weight");
    int64_t count = length(call, "operation"), most = number(call, "most"), lowest = INT32_MAX, highest = 0, found = 0;
    for (int64_t row = 0; row < count; row++) {
        lowest = fewer(lowest, operation[row]);
        highest = more(highest, operation[row]);
    }
    // Each operation's rows as a linked list.
    int64_t operations = more(highest - lowest + 1, 0);
    int64_t *head = NEW(call, int64_t, operations), *next = NEW(call, int64_t, count);
    for (int64_t each = 0; each < operations; each++) head[each] = NONE;
    for (int64_t row = 0; row < count; row++) {
        next[row] = head[operation[row] - lowest];
        head[operation[row] - lowest] = row;
    }

    int64_t *kept = NEW(call, int64_t, count + 1);
    for (int64_t each = 0; each < operations; each++) {
        int64_t *best = kept + found, size = 0;
        for (int64_t row = head[each]; row != NONE; row = next[row]) {
            int64_t place = size;
            for (; place > 0; place--) {
                int64_t rival = best[place - 1];
                if (fit[rival] > fit[row] || (fit[rival] == fit[row] && reconcile[rival] > reconcile[row])) break;
                best[place] = rival;
            }
            best[place] = row;
            size = fewer(size + 1, most);
        }
        while (size && fit[best[size - 1]] < least_weight * fit[best[0]]) size--;
        found += size;
    }
    GIVE(call, "kept", kept, found);
}
