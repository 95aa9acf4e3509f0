#include "compiled/kernel.h"

KERNEL(scaled) {
    const double *values = reals(call, "table.values");
    int64_t count = length(call, "table.values");
    double *scaled = NEW(call, double, count);
    for (int64_t i = 0; i < count; i++) scaled[i] = values[i] * real(call, "factor");
    GIVE(call, "scaled", scaled, count);
}

KERNEL(squares) {
    struct {
        bool is_odd;
        int64_t square;
    } *found = NULL;
    int64_t count = number(call, "count");
    RESERVE(call, found, 1);
    for (int64_t i = 0; i < count; i++) {
        RESERVE(call, found, i + 1);
        found[i].is_odd = i % 2;
        found[i].square = i * i;
    }
    GIVE_FIELD(call, "is_odd", found, is_odd, count);
    GIVE_FIELD(call, "square", found, square, count);
}

KERNEL(zeros) { GIVE(call, "zeros", NEW(call, int32_t, number(call, "count")), number(call, "count")); }
