"""One list of findings from those of all stretches.

Occurrences of one kind on one subject are one finding. Its costliest occurrence decides whether it is a symptom, and of
what. Findings are one storm if any stretch took them for repeats of each other, or if their headlines differ only in
object and numbers. So is all throttling of one process.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

from networkx.utils import UnionFind

from viewer.findings import thresholds
from viewer.findings.folding import is_dire, rank_of, weight_of
from viewer.long_logs.digest import Costs, Key, Occurrence
from viewer.model.snapshot import Cost, Severity
from viewer.model.timeline import Span
from viewer.report.findings.totals import KnownCost

_WHOLE_SHARE: Final = 0.99  # of a span; each stretch has its own estimate of the clocks


@dataclass(frozen=True, eq=False)
class Joined:
    """A finding over the whole log. A head has the cost, the severity and the span of its whole storm."""

    teller: Occurrence  # whose words stand for all
    stretches: int  # in how many it was found
    severity: Severity
    span: Span
    ongoing: bool
    cost: KnownCost
    unknown: frozenset[str]  # the parts of the cost that serve to rank it, but are no figure to state

    @property
    def stated_cost(self) -> KnownCost:
        return self.cost._replace(**dict.fromkeys(self.unknown))

    @cached_property
    def rank(self) -> tuple[int, int, bool, float]:
        symptoms = self.teller.entry.symptoms if self.teller.entry else []
        kinds = [self.teller.key.kind, *(each.kind for each in symptoms if each.severity != "info")]
        return rank_of(self.severity, kinds, self.ongoing, _counted(self.cost))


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
    for occurrence in occurrences:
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
    leader = max(tellings, key=lambda each: (each.severity, weight_of(_counted(findings[each.key].cost)))).key
    own, cost = findings.pop(leader), _total([(each.stretch, each.storm_costs) for each in tellings])
    teller = max(
        (each for each in tellings if each.key == leader), key=lambda each: (each.severity, _view(each, own.span))
    )
    ongoing = own.ongoing or any(each.ongoing and each.severity >= teller.severity for each in tellings)
    severity = max(_severity(teller, ongoing, cost, own.span), *(each.severity for each in (own, *findings.values())))
    folded = sorted(findings.values(), key=lambda each: each.rank)
    repeats = [each for each in folded if each.teller.key not in causes]
    span = _covering([own.span, *(each.span for each in repeats)])
    unknown = frozenset(["requests"] * any(each.lacks_requests for key in instances for each in by_key[key]))
    return Storm(
        Joined(teller, own.stretches, severity, span, ongoing, cost, unknown),
        repeats,
        [each for each in folded if each.teller.key in causes],
        tellings,
    )


def _joined(occurrences: Sequence[Occurrence]) -> Joined:
    """As within a stretch, milder episodes are left out."""
    worst = max(occurrences, key=_gravity)
    grave = [each for each in occurrences if each.severity >= min(worst.severity, Severity.WARNING)]
    span = _covering([each.span for each in grave])
    ongoing, cost = any(each.ongoing for each in grave), _total([(each.stretch, each.costs) for each in grave])
    teller = max(grave, key=lambda each: (_view(each, span), _gravity(each)))
    stretches = len({each.stretch for each in grave})
    unknown = ["requests"] * any(each.lacks_requests for each in grave)
    # The head of a stretch has only the lost time of its whole storm there.
    unknown += ["time_lost"] * any(each.storm_costs is not each.costs and each.costs.own.time_lost for each in grave)
    return Joined(teller, stretches, _severity(teller, ongoing, cost, span), span, ongoing, cost, frozenset(unknown))


def _covering(spans: Sequence[Span]) -> Span:
    return Span(min(each.start for each in spans), max(each.end for each in spans))


def _view(occurrence: Occurrence, span: Span) -> tuple[bool, bool]:
    """How well placed it is to tell of a finding: it saw how that stood at the end of the log, or it saw all of it."""
    return occurrence.ongoing, occurrence.span.length >= _WHOLE_SHARE * span.length


def _severity(teller: Occurrence, ongoing: bool, cost: KnownCost, span: Span) -> Severity:
    may_be_critical = teller.severity == Severity.WARNING and ongoing and not teller.is_lead
    return Severity.CRITICAL if may_be_critical and is_dire(_counted(cost), span) else teller.severity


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
    return min(occurrence.severity, Severity.WARNING), weight_of(_counted(occurrence.costs.own))


def _total(found: Sequence[tuple[int, Costs]]) -> KnownCost:
    """Of these stretches. A margin counts where the neighbour saw too little of the fault to find it."""
    stretches, parts = {stretch for stretch, _ in found}, []
    for stretch, (own, before, after) in found:
        margins = (cost for cost, step in ((before, -1), (after, 1)) if cost and stretch + step not in stretches)
        parts += [own, *margins]
    return KnownCost(*map(known_sum, zip(*parts, strict=True)))


def known_sum(counts: Iterable[int | None]) -> int | None:
    """Of those that are known, or None if none is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _counted(cost: KnownCost) -> Cost:
    return Cost(**{name: count or 0 for name, count in cost._asdict().items()})
