// Numbers byte strings in the order in which they first come. One is put together with `put`, and ended with `commit`.
#ifndef POOL_H
#define POOL_H

#include <string.h>

#include "compiled/kernel.h"

// After so many, a string gets a new number even if it has one, so that colliding input cannot take quadratic time.
// Equal numbers thus always mean equal strings, and the reverse nearly always.
enum { MOST_PROBES = 64 };

typedef struct {
    uint32_t hash;
    int32_t number;  // from 1, as 0 is a free slot
} Slot;

typedef struct {
    Call *call;
    uint8_t *bytes;  // the strings in turn, and then the open one
    int64_t size, room;
    int64_t *bounds;  // string i lies from bounds[i] to bounds[i + 1]
    int64_t count;
    Slot *slots;
    int64_t slot_count;  // a power of two, and over twice `count`
} Pool;

static inline uint32_t hash_of(const uint8_t *bytes, int64_t size) {
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15u;
    uint64_t hash = (uint64_t)size, word = 0;
    for (int64_t at = 0; at + 8 < size; at += 8) {
        memcpy(&word, bytes + at, 8);
        hash = (hash ^ word) * golden_ratio;
        hash ^= hash >> 32;
    }
    if (size >= 8) memcpy(&word, bytes + size - 8, 8);
    for (int64_t at = 0; size < 8 && at < size; at++) word = word << 8 | bytes[at];
    hash = (hash ^ word) * golden_ratio;
    return (uint32_t)((hash ^ hash >> 32) * golden_ratio >> 32);
}

static inline Pool new_pool(Call *call) {
    enum { SLOTS = 256 };
    return (Pool){call, NEW(call, uint8_t, 0), 0, 0, NEW(call, int64_t, SLOTS), 0, NEW(call, Slot, SLOTS), SLOTS};
}

static inline void put(Pool *pool, const void *bytes, int64_t size) {
    if (pool->size + size > pool->room) RESERVE(pool->call, pool->bytes, pool->room = 2 * (pool->size + size));
    memcpy(pool->bytes + pool->size, bytes, (size_t)size);
    pool->size += size;
}

static inline void discard(Pool *pool) { pool->size = pool->bounds[pool->count]; }

static inline void grow(Pool *pool) {
    int64_t count = 4 * pool->slot_count;
    Slot *slots = NEW(pool->call, Slot, count);
    for (const Slot *old = pool->slots; old < pool->slots + pool->slot_count; old++)
        for (int64_t probe = 0; old->number && probe < MOST_PROBES; probe++) {
            Slot *slot = &slots[(old->hash + probe) & (count - 1)];
            if (slot->number) continue;
            *slot = *old;
            break;
        }
    pool->slots = slots;
    pool->slot_count = count;
    RESERVE(pool->call, pool->bounds, count / 2 + 1);
}

// The number of the open string.
static inline int32_t commit(Pool *pool) {
    const uint8_t *open = pool->bytes + pool->bounds[pool->count];
    int64_t size = pool->size - pool->bounds[pool->count];
    uint32_t hash = hash_of(open, size);
    for (int64_t probe = 0; probe < MOST_PROBES; probe++) {
        Slot *slot = &pool->slots[(hash + probe) & (pool->slot_count - 1)];
        if (!slot->number) {
            *slot = (Slot){hash, (int32_t)pool->count + 1};
            break;
        }
        if (slot->hash != hash) continue;
        const int64_t *known = pool->bounds + slot->number - 1;
        if (known[1] - known[0] == size && !memcmp(pool->bytes + known[0], open, (size_t)size)) {
            discard(pool);
            return slot->number - 1;
        }
    }
    pool->bounds[++pool->count] = pool->size;
    if (2 * pool->count >= pool->slot_count) grow(pool);
    return (int32_t)pool->count - 1;
}

#endif
