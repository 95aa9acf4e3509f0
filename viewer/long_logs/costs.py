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

from viewer.findings.folding import weight_of
from viewer.ingest.time_samples import AT_THE_END
from viewer.long_logs.ownership import margin_rows
from viewer.model.arrays import group_ids, rank_in_group, rows_by_group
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
    if not findings:
        return []
    before, after = margin_rows(timeline, own, core)
    spans = dict(zip(Place, (Span(0, core.start), core, Span(core.end, AT_THE_END)), strict=True))
    blocks = [list(_lost_time(each, number, stretch, spans)) for number, each in enumerate(findings)]
    for table in ("reconciles", "requests", "conflicts", "changes"):
        proofs = [getattr(each.proof, table) for each in findings]
        finding, row = np.repeat(np.arange(len(proofs)), list(map(len, proofs))), np.concatenate(proofs)
        if table == "changes":
            is_unaudited = timeline.changes.request[row] == NONE  # the others count as requests
            finding, row = finding[is_unaudited], row[is_unaudited]
        label = _labels(finding, row)
        for place, shown in zip(Place, (before, own, after), strict=True):
            here = np.flatnonzero(getattr(shown, table)[row])
            block, first = group_ids(finding[here], label[here])
            columns = finding[here[first]], label[here[first]], np.bincount(block)
            for holder, number, count in zip(*(each.tolist() for each in columns), strict=True):
                blocks[holder].append(Block(stretch, place, table, number, count))
    return list(map(tuple, blocks))


def total(by_kind: Iterable[Iterable[Block]]) -> Cost:
    """Of some findings' blocks, by the kind of finding. Kinds tell of the same lost time, so that does not add up."""
    kinds = list(map(set, by_kind))
    amounts: Counter[str] = Counter()
    for block in set().union(*kinds):
        amounts[block.measure] += block.amount
    time_lost = max(sum(block.amount for block in blocks if block.measure == "time_lost") for blocks in kinds)
    return Cost(amounts["reconciles"], amounts["requests"] or amounts["conflicts"], time_lost, amounts["changes"])


def weight_in_core(blocks: Iterable[Block]) -> float:
    """Of one finding, to rank it by."""
    return weight_of(total([(block for block in blocks if block.place == Place.CORE)]))


def _labels(finding: Array, row: Array) -> Array:
    """For pairs of a finding, in order, and a row: a number that is the same for rows of the very same findings."""
    label, used = np.zeros(row.max(initial=0) + 1, np.int64), 1
    for pairs in rows_by_group(rank_in_group(row)):  # each row's first finding, then its second, and so on
        group, first = group_ids(label[row[pairs]], finding[pairs])
        label[row[pairs]] = group + used
        used += len(first)
    return label[row]


def _lost_time(finding: Finding, number: int, stretch: int, spans: dict[Place, Span]) -> Iterator[Block]:
    """It has no rows, and is shared out by how much of the finding's time lies in each place."""
    start, end = finding.span.start, max(finding.span.end, finding.span.start + 1)
    for place, span in spans.items():
        inside = max(min(end, span.end) - max(start, span.start), 0)
        if amount := round(finding.cost.time_lost * (inside / (end - start))):
            yield Block(stretch, place, "time_lost", number, amount)
