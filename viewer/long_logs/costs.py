"""The costs of a stretch's findings, in a form that adds up for any group of them.

A cause and its symptom share many rows, and only the whole log tells which findings are one storm. So the rows of a
stretch are split into blocks, each of which is in the proofs of the very same findings. A group costs the blocks that
any of its findings has.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from viewer.ingest.time_samples import AT_THE_END
from viewer.long_logs.ownership import margin_rows
from viewer.model.arrays import group_ids
from viewer.model.items import Shown
from viewer.model.snapshot import Cost, Finding
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline


class Place(IntEnum):
    """In a stretch. The value is the step to the stretch that owns what lies there."""

    EARLIER_MARGIN = -1
    CORE = 0
    LATER_MARGIN = 1


class Block(NamedTuple):
    stretch: int
    place: Place
    measure: str  # a table, or "time_lost"
    number: int  # tells it from the others that are alike in all of these
    amount: int  # rows, or nanoseconds


def blocks_of(
    timeline: Timeline, findings: Sequence[Finding], stretch: int, own: Shown, core: Span
) -> list[tuple[Block, ...]]:
    """For each finding."""
    before, after = margin_rows(timeline, own, core)
    rows = dict(zip(Place, (before, own, after), strict=True))
    spans = dict(zip(Place, (Span(0, core.start), core, Span(core.end, AT_THE_END)), strict=True))
    blocks = [list(_lost_time(each, number, stretch, spans)) for number, each in enumerate(findings)]
    for table in ("reconciles", "requests", "conflicts", "changes"):
        proofs = [getattr(each.proof, table) for each in findings]
        if table == "changes":  # the others count as requests
            proofs = [proof[timeline.changes.request[proof] == NONE] for proof in proofs]
        label = _labels(proofs, len(getattr(timeline, table)))
        for its_blocks, proof in zip(blocks, proofs, strict=True):
            for place, shown in rows.items() if len(proof) else ():
                numbers, counts = np.unique(label[proof[getattr(shown, table)[proof]]], return_counts=True)
                pairs = zip(numbers.tolist(), counts.tolist(), strict=True)
                its_blocks += (Block(stretch, place, table, *pair) for pair in pairs)
    return list(map(tuple, blocks))


def total(by_kind: Iterable[Iterable[Block]]) -> Cost:
    """Of some findings' blocks, by the kind of finding. Kinds tell of the same lost time, so that does not add up."""
    kinds = list(map(set, by_kind))
    amounts: Counter[str] = Counter()
    for block in set().union(*kinds):
        amounts[block.measure] += block.amount
    time_lost = max(sum(block.amount for block in blocks if block.measure == "time_lost") for blocks in kinds)
    return Cost(amounts["reconciles"], amounts["requests"] or amounts["conflicts"], time_lost, amounts["changes"])


def _labels(proofs: Sequence[Array], count: int) -> Array:
    """For each of so many rows a number, which it shares with those that are in the very same proofs."""
    label, used = np.zeros(count, np.int64), 1
    for proof in filter(len, proofs):
        group, first = group_ids(label[proof])
        label[proof] = group + used
        used += len(first)
    return label


def _lost_time(finding: Finding, number: int, stretch: int, spans: dict[Place, Span]) -> Iterator[Block]:
    """It has no rows, and is shared out by how much of the finding's time lies in each place."""
    start, end = finding.span.start, max(finding.span.end, finding.span.start + 1)
    for place, span in spans.items():
        inside = max(min(end, span.end) - max(start, span.start), 0)
        if amount := round(finding.cost.time_lost * (inside / (end - start))):
            yield Block(stretch, place, "time_lost", number, amount)
