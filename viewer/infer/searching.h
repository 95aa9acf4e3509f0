// Binary search, for the kernels of the inference.
#ifndef SEARCHING_H
#define SEARCHING_H

#include <stdint.h>

// The first place from `first` up to `stop` whose value is at least `wanted`, or else `stop`. The values are sorted.
static inline int64_t first_from(const int64_t *values, int64_t first, int64_t stop, int64_t wanted) {
    while (first < stop) {
        int64_t middle = first + (stop - first) / 2;
        if (values[middle] < wanted) first = middle + 1;
        else stop = middle;
    }
    return first;
}

#endif
