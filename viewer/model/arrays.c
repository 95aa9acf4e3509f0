// The loops of arrays.py that take one pass here, and a sort in numpy. A group is a number below `groups`.
#include "compiled/kernel.h"

#include <string.h>

enum { HINTS = 1 << 12 };

// Numbers the groups that occur, in their order.
KERNEL(number_groups) {
    const int64_t *group = numbers(call, "group");
    int64_t count = length(call, "group"), groups = number(call, "groups"), used = 0;
    int64_t *ids = NEW(call, int64_t, count), *first = NEW(call, int64_t, fewer(count, groups));
    int64_t *of_group = NEW(call, int64_t, groups);  // the row after its first, and then its number
    for (int64_t row = count; row > 0; row--) of_group[group[row - 1]] = row;
    for (int64_t each = 0; each < groups; each++) {
        if (!of_group[each]) continue;
        first[used] = of_group[each] - 1;
        of_group[each] = used++;
    }
    for (int64_t row = 0; row < count; row++) ids[row] = of_group[group[row]];
    GIVE(call, "ids", ids, count);
    GIVE(call, "first", first, used);
}

KERNEL(renumber) {
    const int64_t *codes = numbers(call, "codes");
    int64_t row_count = length(call, "codes"), count = number(call, "count"), met = 0;
    int64_t *places = NEW(call, int64_t, row_count), *used = NEW(call, int64_t, fewer(row_count, count));
    int32_t *after_place = NEW(call, int32_t, count);
    for (int64_t row = 0; row < row_count; row++) {
        int64_t code = codes[row];
        require(call, code >= 0 && code < count, "codes");
        if (!after_place[code]) used[met++] = code, after_place[code] = (int32_t)met;
        places[row] = after_place[code] - 1;
    }
    GIVE(call, "used", used, met);
    GIVE(call, "places", places, row_count);
}

KERNEL(last_marked) {
    const int64_t *group = numbers(call, "group");
    const uint8_t *marked = octets(call, "marked");
    int64_t count = length(call, "group");
    int64_t *found = NEW(call, int64_t, count), *after_latest = NEW(call, int64_t, number(call, "groups"));
    for (int64_t row = 0; row < count; row++) {
        found[row] = after_latest[group[row]] - 1;
        if (marked[row]) after_latest[group[row]] = row + 1;
    }
    GIVE(call, "found", found, count);
}

KERNEL(rank_in_group) {
    const int64_t *group = numbers(call, "group");
    int64_t count = length(call, "group");
    int64_t *rank = NEW(call, int64_t, count), *seen = NEW(call, int64_t, number(call, "groups"));
    for (int64_t row = 0; row < count; row++) rank[row] = seen[group[row]]++;
    GIVE(call, "rank", rank, count);
}

typedef struct {
    int64_t time, row;
} Entry;

static int64_t end_of_run(const Entry *entries, int64_t count, int64_t place) {
    for (place++; place < count && entries[place - 1].time <= entries[place].time;) place++;
    return fewer(place, count);
}

// A natural merge sort, which takes no pass at all for times that come in order.
static void sort_by_time(Entry *entries, Entry *spare, int64_t count) {
    while (end_of_run(entries, count, 0) < count) {
        for (int64_t out = 0; out < count;) {
            int64_t left = out, middle = end_of_run(entries, count, left);
            for (int64_t right = middle, end = end_of_run(entries, count, right); out < end; out++) {
                bool from_left = right == end || (left < middle && entries[left].time <= entries[right].time);
                spare[out] = entries[from_left ? left++ : right++];
            }
        }
        memcpy(entries, spare, count * sizeof *entries);
    }
}

KERNEL(by_group_and_time) {
    const int64_t *group = numbers(call, "group"), *time = numbers(call, "time");
    int64_t count = length(call, "group"), groups = number(call, "groups");
    int64_t *next = NEW(call, int64_t, groups + 1);
    Entry *entries = NEW(call, Entry, count), *spare = NEW(call, Entry, count);
    for (int64_t row = 0; row < count; row++) next[group[row] + 1]++;
    for (int64_t each = 0; each < groups; each++) next[each + 1] += next[each];
    for (int64_t row = 0; row < count; row++) entries[next[group[row]]++] = (Entry){time[row], row};
    for (int64_t each = 0, first = 0; each < groups; first = next[each++])
        sort_by_time(entries + first, spare, next[each] - first);
    GIVE_FIELD(call, "order", entries, row, count);
}

typedef struct {
    const int64_t *groups, *times;
} Index;

static inline bool is_before(Index index, int64_t place, int64_t group, int64_t time) {
    return index.groups[place] < group || (index.groups[place] == group && index.times[place] < time);
}

// For each sought pair of group and time, how many of the sorted pairs come before it. A search gallops from where the
// group's last one ended, so times that come in order cost next to nothing, however their groups are mixed.
static int64_t *places_sought(Call *call) {
    Index index = {numbers(call, "groups"), numbers(call, "times")};
    const int64_t *groups = numbers(call, "sought_groups"), *times = numbers(call, "sought_times");
    int64_t size = length(call, "groups"), count = length(call, "sought_groups");
    int64_t *places = NEW(call, int64_t, count), *hints = NEW(call, int64_t, HINTS);
    for (int64_t i = 0; i < count; i++) {
        int64_t group = groups[i], time = times[i], *hint = &hints[(uint64_t)group % HINTS];
        int64_t low = *hint, high = *hint;
        for (int64_t step = 1; high < size && is_before(index, high, group, time); step *= 4)
            low = high + 1, high = fewer(high + step, size);
        for (int64_t step = 1; low > 0 && !is_before(index, low - 1, group, time); step *= 4)
            high = low - 1, low = more(high - step, 0);
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            if (is_before(index, middle, group, time)) low = middle + 1;
            else high = middle;
        }
        places[i] = *hint = low;
    }
    return places;
}

KERNEL(positions) {
    int64_t *places = places_sought(call);
    GIVE(call, "found", places, length(call, "sought_groups"));
}

// The row that lies `step` from each of those places, or NONE unless it is of the sought group.
KERNEL(rows_nearby) {
    const int64_t *order = numbers(call, "order"), *groups = numbers(call, "groups");
    const int64_t *sought = numbers(call, "sought_groups");
    int64_t size = length(call, "order"), count = length(call, "sought_groups"), step = number(call, "step");
    int64_t *found = places_sought(call);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = found[i] + step;
        found[i] = place >= 0 && place < size && groups[place] == sought[i] ? order[place] : NONE;
    }
    GIVE(call, "found", found, count);
}
