"""Long histories are cut into *segments* of slots, which are aligned apart."""

from collections.abc import Iterator

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.alignment.slots import Slots
from viewer.model.arrays import (
    group_ids,
    lookup,
    rank_in_group,
    rows_by_group,
    run_starts,
    sorted_order,
)
from viewer.model.reconciles import LIKELY
from viewer.model.table import NONE, Array, Row, Table


class Segments(Table):
    """Ranges of slots. A segment answers for its core only; its margins let it see whole reconciles."""

    begin: Row
    core: Row
    core_end: Row
    end: Row
    last_request: Row  # the key's last slot before `begin` with a request that is likely its own


def cut_segments(slots: Slots) -> Segments:
    """Cuts lie where a stamp ends, as the log then tells how many reconciles have started."""
    place = np.arange(len(slots))
    sizes = np.bincount(slots.key)
    first, last = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(np.cumsum(sizes), sizes)
    able = np.flatnonzero((run_starts(slots.key, slots.due) | ~slots.stamped) & (slots.repeat == 0))
    core = able[run_starts(slots.key[able], ((place - first) // params.SLOTS_PER_SEGMENT)[able])]
    core_end = np.append(core[1:], len(slots))[: len(core)]
    begin, end = (
        np.maximum(core - params.SLOT_MARGIN, first[core]),
        np.minimum(core_end + params.SLOT_MARGIN, last[core]),
    )
    requests = np.flatnonzero(slots.chance >= LIKELY)
    last_request = lookup(requests, np.searchsorted(requests, begin) - 1)
    last_request = np.where(last_request >= first[core], last_request, NONE)
    return Segments.of(len(core), begin=begin, core=core, core_end=core_end, end=end, last_request=last_request)


def is_crowded(segments: Segments, slots: Slots, logged: LoggedReconciles) -> Array:
    """For each segment, whether it has logged reconciles that their stamps do not tell apart."""
    crowded = np.append(0, np.cumsum(logged.confusable > params.FEW_IN_STAMP))
    return crowded[slots.due_next[segments.core_end - 1]] > crowded[slots.pending[segments.core]]


def batches(segments: Segments) -> Iterator[Segments]:
    batch = np.cumsum(segments.end - segments.begin) // params.SLOTS_PER_BATCH
    for rows in rows_by_group(np.cumsum(run_starts(batch)) - 1):
        yield segments.take(rows)


def sample_of(segments: Segments, slots: Slots) -> Segments:
    """Segments spread evenly over each controller's time."""
    controller = group_ids(slots.controller[segments.core])[0]
    order = sorted_order(slots.opens[segments.core], segments.end - segments.begin)
    sizes = np.bincount(controller, segments.end - segments.begin)
    stride = np.ceil(sizes * min(len(sizes), 2) / params.SLOTS_LEARNED_FROM).astype(np.int64)[controller[order]]
    return segments.take(np.sort(order[rank_in_group(controller[order]) % stride == 0]))
