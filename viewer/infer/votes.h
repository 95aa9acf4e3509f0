// Weighted votes for intervals of clock offsets, and their sum at each offset.
#ifndef VOTES_H
#define VOTES_H

#include "compiled/kernel.h"

#include <string.h>

// For the offsets from `least` to `most`. Sums of single-precision weights are exact in a double, so ties are ties.
typedef struct {
    int64_t least, most;
    float weight;
    int32_t voter;  // a voter's votes lie together
} Vote;

// It is emptied and filled again for each count, and keeps its memory.
typedef struct {
    Vote *all;
    int64_t count, room;
} Votes;

// The votes from each offset to the next. After the last there are none.
typedef struct {
    int64_t *offset;
    double *total;
    int64_t count;
} Tally;

static inline void add_vote(Call *call, Votes *votes, Vote vote) {
    if (votes->count == votes->room) RESERVE(call, votes->all, votes->room = 2 * votes->room + 256);
    votes->all[votes->count++] = vote;
}

static inline bool comes_before(Vote a, Vote b) {
    return a.least < b.least || (a.least == b.least && a.weight > b.weight);
}

// Merge sort, as `qsort` takes several times as long. `spare` has room for half of them.
static inline void sort_votes(Vote *votes, int64_t count, Vote *spare) {
    if (count <= 12) {
        for (int64_t i = 1, place; i < count; i++) {
            Vote vote = votes[i];
            for (place = i; place > 0 && comes_before(vote, votes[place - 1]); place--) votes[place] = votes[place - 1];
            votes[place] = vote;
        }
        return;
    }
    int64_t half = count / 2;
    sort_votes(votes, half, spare);
    sort_votes(votes + half, count - half, spare);
    if (!comes_before(votes[half], votes[half - 1])) return;
    memcpy(spare, votes, half * sizeof *votes);
    for (int64_t left = 0, right = half, place = 0; left < half; place++)
        votes[place] = right < count && comes_before(votes[right], spare[left]) ? votes[right++] : spare[left++];
}

// Leaves each voter one vote at any offset, however many reconciles it fits there.
static inline void once_each(Call *call, Votes *votes, Vote **spare) {
    RESERVE(call, *spare, votes->count);
    int64_t kept = 0;
    for (int64_t first = 0, stop = 0; first < votes->count; first = stop) {
        while (stop < votes->count && votes->all[stop].voter == votes->all[first].voter) stop++;
        sort_votes(votes->all + first, stop - first, *spare);
        for (int64_t i = first, unvoted = INT64_MIN; i < stop; i++) {
            Vote vote = votes->all[i];
            vote.least = more(vote.least, unvoted);
            if (vote.least > vote.most) continue;
            votes->all[kept++] = vote;
            unvoted = vote.most + 1;
        }
    }
    votes->count = kept;
}

static inline void tally_votes(Call *call, Votes votes, Tally *tally, Vote **spare) {
    int64_t count = 2 * votes.count;
    Vote *steps = RESERVE(call, *spare, count + votes.count);
    for (int64_t i = 0; i < votes.count; i++) {
        steps[i] = votes.all[i];
        steps[votes.count + i] = (Vote){.least = votes.all[i].most + 1, .weight = -votes.all[i].weight};
    }
    sort_votes(steps, count, steps + count);
    RESERVE(call, tally->offset, count);
    RESERVE(call, tally->total, count);
    tally->count = 0;
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += steps[i].weight;
        if (i + 1 < count && steps[i + 1].least == steps[i].least) continue;
        tally->offset[tally->count] = steps[i].least;
        tally->total[tally->count++] = total;
    }
}

static inline bool overlaps(Vote vote, int64_t least, int64_t most) { return vote.least <= most && least <= vote.most; }

// The sum of the votes for any offset in this range.
static inline double weight_within(Votes votes, int64_t least, int64_t most) {
    double weight = 0;
    for (int64_t i = 0; i < votes.count; i++) weight += overlaps(votes.all[i], least, most) ? votes.all[i].weight : 0;
    return weight;
}

#endif
