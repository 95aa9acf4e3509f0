// The loops of texts.py.
#include "ingest/pool.h"

KERNEL(find_lines) {
    const uint8_t *data = octets(call, "data");
    int64_t size = length(call, "data"), count = 1, *bounds = NEW(call, int64_t, 1);
    for (int64_t at = 0; at < size; bounds[count++] = at) {
        const uint8_t *line_end = memchr(data + at, '\n', (size_t)(size - at));
        at = line_end ? line_end + 1 - data : size;
        RESERVE(call, bounds, count + 1);
    }
    GIVE(call, "bounds", bounds, count);
}

KERNEL(checksums) {
    const uint8_t *data = octets(call, "data");
    const int64_t *bounds = numbers(call, "bounds");
    int64_t count = length(call, "bounds") - 1;
    uint32_t *checksums = NEW(call, uint32_t, count);
    for (int64_t text = 0; text < count; text++) {
        int64_t start = bounds[text], end = bounds[text + 1];
        while (end > start && memchr(" \t\n\r\v\f", data[end - 1], 6)) end--;
        checksums[text] = hash_of(data + start, end - start);
    }
    GIVE(call, "checksums", checksums, count);
}

KERNEL(join_texts) {
    const uint8_t *data = octets(call, "data");
    const int64_t *starts = numbers(call, "starts"), *ends = numbers(call, "ends");
    int64_t count = length(call, "starts"), size = 0;
    for (int64_t text = 0; text < count; text++) size += ends[text] - starts[text];
    uint8_t *joined = NEW(call, uint8_t, size), *next = joined;
    for (int64_t text = 0; text < count; next += ends[text] - starts[text], text++)
        memcpy(next, data + starts[text], (size_t)(ends[text] - starts[text]));
    GIVE(call, "joined", joined, size);
}
