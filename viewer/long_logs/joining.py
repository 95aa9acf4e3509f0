"""One list of findings from those of all stretches.

Occurrences of one kind on one subject are one finding. Its costliest occurrence decides whether it is a symptom, and of
what. Findings are one storm if any stretch took them for repeats of each other, or if their headlines differ only in
object and numbers. So is all throttling of one process, and that is one finding for as long as it has no pause,
whichever client each stretch takes the process for.
"""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Final

from networkx.utils import UnionFind

from viewer.findings import thresholds
from viewer.findings.folding import is_dire, rank_of, weight_of
from viewer.long_logs.costs import Block, Place, total
from viewer.long_logs.digest import Key, Occurrence
from viewer.model.snapshot import Cost, Severity
from viewer.model.timeline import Span
from viewer.report.findings.totals import KnownCost

_WHOLE_SHARE: Final = 0.99  # of a span; each stretch has its own estimate of the clocks


@dataclass(frozen=True, eq=False)
class Joined:
    """A finding over the whole log. A head has the cost, the severity and the span of its whole storm."""

    teller: Occurrence  # whose words stand for all
    subjects: frozenset[str]  # all that stretches called it
    stretches: int  # in how many it was found
    severity: Severity
    span: Span
    ongoing: bool
    cost: Cost
    unknown: frozenset[str]  # the parts of the cost that serve to rank it, but are no figure to state

    @property
    def stated_cost(self) -> KnownCost:
        return KnownCost(**asdict(self.cost) | dict.fromkeys(self.unknown))

    @cached_property
    def rank(self) -> tuple[int, int, bool, float]:
        symptoms = self.teller.entry.symptoms if self.teller.entry else []
        kinds = [self.teller.key.kind, *(each.kind for each in symptoms if each.severity != "info")]
        return rank_of(self.severity, kinds, self.ongoing, self.cost)


@dataclass(frozen=True, eq=False)
class Storm:
    head: Joined
    repeats: list[Joined]
    others: list[Joined]  # symptoms, and what is folded in to keep the list short
    tellings: list[Occurrence]  # the heads that it had in any stretch, the worst first
    unrelated: int = 0


def join(occurrences: Iterable[Occurrence]) -> list[Storm]:
    """The worst first."""
    by_key: dict[Key, list[Occurrence]] = defaultdict(list)
    for occurrence in _with_one_key_per_throttling(list(occurrences)):
        by_key[occurrence.key].append(occurrence)
    causes = _causes(by_key)
    alike = UnionFind(key for key in by_key if key not in causes)
    for key in by_key.keys() - causes.keys():
        alike.union(key, *(each.head for each in by_key[key] if each.is_repeat and each.head not in causes))
    by_pattern: dict[object, list[Key]] = defaultdict(list)
    for key in by_key.keys() - causes.keys():
        severity = _gravity(max(by_key[key], key=_gravity))[0]
        for each in (each for each in by_key[key] if each.pattern and _gravity(each)[0] == severity):
            by_pattern[key.kind, severity, each.pattern].append(key)
    for keys in by_pattern.values():
        alike.union(*keys)
    members: dict[Key, list[Key]] = defaultdict(list)
    for key in by_key:
        members[alike[causes.get(key, key)]].append(key)
    storms = [_storm(keys, by_key, causes) for keys in members.values()]
    return _shortened(sorted(storms, key=lambda storm: storm.head.rank))


def _with_one_key_per_throttling(occurrences: list[Occurrence]) -> list[Occurrence]:
    """It is named after the clients that a stretch finds for the waits, or else after the process."""
    throttlings, by_place = [each for each in occurrences if each.throttled], defaultdict(list)
    for each in throttlings:
        by_place[each.throttled, each.stretch].append(each)
    same = UnionFind(each.key for each in throttlings)
    for each in throttlings:
        following = by_place[each.throttled, each.stretch + 1]
        same.union(each.key, *(other.key for other in following if _goes_on_in(each.span, other.span)))
    worst = {same[each.key]: each.key for each in sorted(throttlings, key=_gravity)}
    keys = {each.key: worst[same[each.key]] for each in throttlings}
    return [
        replace(each, key=keys.get(each.key, each.key), head=keys.get(each.head, each.head))
        if each.key in keys or each.head in keys
        else each
        for each in occurrences
    ]


def _goes_on_in(span: Span, other: Span) -> bool:
    return max(span.start, other.start) - min(span.end, other.end) <= thresholds.THROTTLED_PAUSE


def _causes(by_key: dict[Key, list[Occurrence]]) -> dict[Key, Key]:
    """For each finding that is a symptom, the finding at the top of its chain."""
    worst = {key: _deciding(own) for key, own in by_key.items()}
    causes: dict[Key, Key] = {}

    def top(key: Key) -> Key:
        while key in causes:
            key = causes[key]
        return key

    repeats = defaultdict(list)
    for key in (key for key, each in worst.items() if each.is_repeat):
        repeats[worst[key].head].append(key)
    symptoms = deque(key for key, each in worst.items() if each.head != key and not each.is_repeat)
    while symptoms:
        if top(worst[key := symptoms.popleft()].head) != key:
            causes[key] = worst[key].head
            symptoms += repeats[key]  # the repeat of a symptom is a symptom too
    return {key: top(key) for key in causes}


def _deciding(occurrences: list[Occurrence]) -> Occurrence:
    """The worst, unless a neighbouring stretch saw most of the same episode and also its cause."""
    worst = max(occurrences, key=_gravity)
    for each in occurrences:
        shared = min(each.span.end, worst.span.end) - max(each.span.start, worst.span.start)
        if each.head != each.key and not each.is_repeat and shared >= thresholds.MOST * worst.span.length:
            return each if _gravity(each)[0] == _gravity(worst)[0] else worst
    return worst


def _storm(keys: list[Key], by_key: dict[Key, list[Occurrence]], causes: dict[Key, Key]) -> Storm:
    findings = {key: _joined(by_key[key]) for key in keys}
    instances = [key for key in keys if key not in causes]
    tellings = sorted((each for key in instances for each in by_key[key] if each.entry), key=_gravity, reverse=True)
    leader = max(tellings, key=lambda each: (each.severity, weight_of(findings[each.key].cost))).key
    counted = [each for key in keys for each in _counted_in_storm(by_key[key], findings, is_symptom=key in causes)]
    own, cost = findings.pop(leader), _total(counted)
    teller = max(
        (each for each in tellings if each.key == leader), key=lambda each: (each.severity, _view(each, own.span))
    )
    ongoing = own.ongoing or any(each.ongoing and each.severity >= teller.severity for each in tellings)
    severity = max(_severity(teller, ongoing, cost, own.span), *(each.severity for each in (own, *findings.values())))
    folded = sorted(findings.values(), key=lambda each: each.rank)
    repeats = [each for each in folded if each.teller.key not in causes]
    span = Span.covering(each.span for each in (own, *repeats))
    unknown = _unknown([each for key in instances for each in by_key[key]], counted)
    return Storm(
        Joined(teller, own.subjects, own.stretches, severity, span, ongoing, cost, unknown),
        repeats,
        [each for each in folded if each.teller.key in causes],
        tellings,
    )


def _counted_in_storm(occurrences: list[Occurrence], storm: Container[Key], *, is_symptom: bool) -> list[Occurrence]:
    """Of one finding. A symptom adds to the cost only if it did so in some stretch, which a mere note does not."""
    if not is_symptom:
        return occurrences
    members = [each for each in occurrences if each.is_member and each.head in storm]
    return [*members, *(each for each in occurrences if each.severity > Severity.INFO)] if members else []


def _joined(occurrences: Sequence[Occurrence]) -> Joined:
    """As within a stretch, milder episodes are left out."""
    worst = max(occurrences, key=_gravity)
    grave = [each for each in occurrences if each.severity >= min(worst.severity, Severity.WARNING)]
    span, ongoing, cost = Span.covering(each.span for each in grave), any(each.ongoing for each in grave), _total(grave)
    teller = max(grave, key=lambda each: (_view(each, span), _gravity(each)))
    subjects, stretches = frozenset(each.subject for each in occurrences), len({each.stretch for each in grave})
    severity = _severity(teller, ongoing, cost, span)
    return Joined(teller, subjects, stretches, severity, span, ongoing, cost, _unknown(grave, grave))


def _unknown(instances: Sequence[Occurrence], counted: Sequence[Occurrence]) -> frozenset[str]:
    """The parts of a cost that no stretch can show; and the requests, if those of some instance are incomplete."""
    unknown = frozenset.intersection(*(each.unknown for each in counted))
    return unknown | {"requests"} if any(each.lacks_requests for each in instances) else unknown


def _view(occurrence: Occurrence, span: Span) -> tuple[bool, bool]:
    """How well placed it is to tell of a finding: it saw how that stood at the end of the log, or it saw all of it."""
    return occurrence.ongoing, occurrence.span.length >= _WHOLE_SHARE * span.length


def _severity(teller: Occurrence, ongoing: bool, cost: Cost, span: Span) -> Severity:
    may_be_critical = teller.severity == Severity.WARNING and ongoing and not teller.is_lead
    return Severity.CRITICAL if may_be_critical and is_dire(cost, span) else teller.severity


def _shortened(storms: list[Storm]) -> list[Storm]:
    """Folds the mildest under the worst of their kind, until the list is short or no two share a kind."""
    kept, kinds = list(storms), [storm.head.teller.key.kind for storm in storms]
    for place in reversed(range(len(storms))):
        first = kinds.index(kinds[place])
        if len(kept) > thresholds.MOST_HEADLINES and first < place:
            spare, worst = kept.pop(place), kept[first]
            gone = [spare.head, *spare.repeats, *spare.others]
            kept[first] = replace(worst, others=[*worst.others, *gone], unrelated=worst.unrelated + len(gone))
    return kept


def _gravity(occurrence: Occurrence) -> tuple[Severity, float]:
    return min(occurrence.severity, Severity.WARNING), occurrence.weight


def _total(occurrences: Sequence[Occurrence]) -> Cost:
    """What lies in a margin counts where the neighbour saw too little to find any kind of fault that it is part of."""
    found, by_kind = {(each.key.kind, each.stretch) for each in occurrences}, defaultdict[str, set[Block]](set)
    for each in occurrences:
        by_kind[each.key.kind].update(each.blocks)
    repeated = {
        block
        for kind, blocks in by_kind.items()
        for block in blocks
        if block.place != Place.CORE and (kind, block.stretch + block.place) in found
    }
    return total(blocks - repeated for blocks in by_kind.values())
