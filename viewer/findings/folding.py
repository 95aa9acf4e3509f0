"""From drafts to a verdict: symptoms go under their cause, repeats under their worst instance, the worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np

from viewer.findings import thresholds
from viewer.findings.draft import Draft, Kind, joint_proof
from viewer.findings.evidence import end_after
from viewer.findings.grouping import known, ranked
from viewer.model.items import Rows
from viewer.model.snapshot import Case, Cost, End, Ending, Finding, Severity
from viewer.model.timeline import Span
from viewer.model.units import SECOND

_LOAD: Final = frozenset({Kind.CHURN, Kind.FIGHT, Kind.HOT_LOOP, Kind.FAN_OUT, Kind.HERD, Kind.CONFLICT_STORM})
_BLOCKS: Final = frozenset({Kind.UNRESOLVED_OWNER, Kind.WEBHOOK_DENIAL, Kind.STUCK_DELETION})
_CAUSES: Final = {
    Kind.WEBHOOK_DENIAL: {Kind.OVERLOAD},
    Kind.STUCK_DELETION: _BLOCKS,
    Kind.FIGHT: {Kind.FIGHT},
    Kind.CHURN: {Kind.FIGHT, Kind.CHURN},
    Kind.HOT_LOOP: {Kind.CHURN, Kind.FIGHT, Kind.FAN_OUT, Kind.STUCK_DELETION, Kind.OVERLOAD},
    Kind.FAN_OUT: {Kind.CHURN, Kind.FIGHT, Kind.HOT_LOOP},
    Kind.CONFLICT_STORM: _LOAD - {Kind.CONFLICT_STORM},
    Kind.NEEDLESS_WRITES: _LOAD | _BLOCKS,
    Kind.READ_STORM: _LOAD | _BLOCKS,
    Kind.OVERLOAD: _LOAD | {Kind.NEEDLESS_WRITES, Kind.READ_STORM},
    Kind.BACKOFF_STALL: _BLOCKS | {Kind.FAN_OUT, Kind.CONFLICT_STORM, Kind.OVERLOAD},
    Kind.THROTTLING: _LOAD | _BLOCKS | {Kind.NEEDLESS_WRITES, Kind.READ_STORM},
    Kind.STARVATION: _LOAD | {Kind.THROTTLING, Kind.OVERLOAD},
}
_END_WITH_THEIR_CAUSE: Final = frozenset(
    {Kind.FIGHT, Kind.CHURN, Kind.HOT_LOOP, Kind.FAN_OUT, Kind.NEEDLESS_WRITES, Kind.READ_STORM}
)
# What disrupts workloads or every client does most harm, then what holds one thing up. All else is wasted work.
_HARM: Final[dict[str, int]] = {
    **dict.fromkeys((Kind.OVERLOAD, Kind.FIGHT, Kind.CHURN), 2),
    **dict.fromkeys((*_BLOCKS, Kind.BACKOFF_STALL, Kind.STARVATION), 1),
}
_CAUSAL_ORDER: Final = {kind: place for place, kind in enumerate(Kind)}
# An object in more findings than this is in repeats of one fault, and the first few speak for the rest.
_MOST_CAUSES_PER_OBJECT: Final = 16
_Party = tuple[str, int]  # an object or a client


@dataclass(eq=False)
class _Storm:
    """A top-level finding in the making."""

    head: Draft
    repeats: list[Draft] = field(default_factory=list)
    symptoms: list[Draft] = field(default_factory=list)
    others: list[Draft] = field(default_factory=list)  # folded in only to keep the list short

    @property
    def folded(self) -> list[Draft]:
        return [*self.repeats, *self.symptoms, *self.others]

    @property
    def grave_symptoms(self) -> list[Draft]:
        """Notes are left to their own rows under a storm that is more."""
        return [draft for draft in self.symptoms if draft.severity >= self.head.severity or draft.latent]


def fold(drafts: Iterable[Draft], covered: list[Span]) -> tuple[Finding, ...]:
    storms = _shorten(_gather(_one_per_subject(drafts)))
    heads = [(_finish_storm(storm, covered), storm) for storm in storms]
    heads.sort(key=lambda pair: _rank(pair[0], [draft.kind for draft in pair[1].grave_symptoms if not draft.latent]))
    findings: list[Finding] = []
    for number, (head, storm) in enumerate(heads, 1):
        parts = sorted(((_finish(draft, covered), draft) for draft in storm.folded), key=lambda pair: _rank(pair[0]))
        passing = {draft for draft in storm.symptoms if draft.kind in _END_WITH_THEIR_CAUSE}
        folded = {
            draft: replace(finding, id=f"F{number}.{place}", parent_id=f"F{number}", ends_with_cause=draft in passing)
            for place, (finding, draft) in enumerate(parts, 1)
        }
        by_kind = defaultdict(list)
        for draft in storm.grave_symptoms:
            by_kind[draft.kind, draft.latent].append(folded[draft])
        repeats, symptoms = tuple(folded[draft] for draft in storm.repeats), tuple(map(tuple, by_kind.values()))
        findings += [replace(head, id=f"F{number}", repeats=repeats, symptoms=symptoms), *folded.values()]
    return tuple(findings)


def _one_per_subject(drafts: Iterable[Draft]) -> list[Draft]:
    """The worst episode of each kind on each subject, with the cost and proof of the others that are as severe."""
    episodes = defaultdict(list)
    for draft in drafts:
        episodes[draft.kind, draft.subject, draft.latent].append(draft)
    return [same[0] if len(same) == 1 else _merge(sorted(same, key=_worst_first)) for same in episodes.values()]


def _merge(drafts: list[Draft]) -> Draft:
    """Drafts that overlap in time are one episode, seen by several detectors."""
    alike = [draft for draft in drafts if draft.severity == drafts[0].severity]
    alike.sort(key=lambda draft: (draft.lead, -draft.precedence))
    starts, ends = np.sort([draft.span for draft in alike], axis=0).T
    episodes = 1 + int(np.count_nonzero(starts[1:] > ends[:-1]))
    counted = tuple(rows for draft in alike for rows in _counted(draft))
    ending = max(alike, key=lambda one: one.span.end).ending
    return replace(_covering(alike), episodes=episodes, counted=counted, ending=ending)


def _counted(draft: Draft) -> tuple[Rows, ...]:
    return draft.counted or (draft.proof,)


def _covering(drafts: list[Draft]) -> Draft:
    """The first draft, widened to all of them. Its rate stays its own."""
    return replace(
        drafts[0],
        counted=_counted(drafts[0]),
        span=Span.covering(draft.span for draft in drafts),
        ongoing=any(draft.ongoing for draft in drafts),
        proof=joint_proof([draft.proof for draft in drafts]),
        unaudited=known(np.concatenate([draft.unaudited for draft in drafts])),
        time_lost=sum(draft.time_lost for draft in drafts),
    )


def _gather(drafts: list[Draft]) -> list[_Storm]:
    """Causes come first, and warnings before notes, so that nothing folds under a finding milder than itself."""
    storms: dict[tuple[object, ...], _Storm] = {}
    latent: dict[tuple[object, ...], _Storm] = {}  # one line of code causes all of a pattern, so they stay together
    involved: dict[_Party, list[tuple[Draft, _Storm]]] = defaultdict(list)
    for draft in sorted(drafts, key=_causes_first):
        pattern = (draft.kind, draft.severity, draft.pattern)
        if storm := _find_cause(draft, involved) or latent.get(pattern):
            storm.symptoms.append(draft)
            if draft.latent:
                latent[pattern] = storm
        elif storm := storms.get(pattern):
            storm.repeats.append(draft)
        else:
            storm = storms[pattern] = _Storm(draft)
        objects = np.union1d(draft.proof.objects, draft.explains).tolist()
        for party in (*(("object", row) for row in objects), *(("client", row) for row in draft.clients)):
            if len(involved[party]) < _MOST_CAUSES_PER_OBJECT:
                involved[party].append((draft, storm))
    return list(storms.values())


def _causes_first(draft: Draft) -> tuple[int, int, bool, float]:
    return -draft.severity, _CAUSAL_ORDER[draft.kind], draft.case == Case.ONE_NAME, -weight_of(_cost(draft))


def _find_cause(symptom: Draft, involved: dict[_Party, list[tuple[Draft, _Storm]]]) -> _Storm | None:
    """The storm that, at that time, involved most of the objects that the symptom blames, or else its client."""
    for sort, blamed in (("object", symptom.blamed), ("client", np.array(symptom.clients, np.int64))):
        votes: Counter[_Storm] = Counter()
        for row, count in ranked(blamed) if symptom.kind in _CAUSES else ():
            causes = involved.get((sort, row), ())
            for storm in dict.fromkeys(own for cause, own in causes if _explains(cause, symptom, sort)):
                votes[storm] += count
        if best := [storm for storm, count in votes.most_common(1) if count >= thresholds.MOST * len(blamed)]:
            return best[0]
    return None


def _explains(cause: Draft, symptom: Draft, shared: str) -> bool:
    """`shared` is the sort of party that both involve."""
    if cause.kind not in _CAUSES[symptom.kind] or not _coincide(cause, symptom):
        return False
    if symptom.kind != Kind.FIGHT:
        return True
    # A controller that copies a contested value to a dependent looks there like two writers of one name.
    is_over_owner = shared == "object" and bool(np.isin(cause.blamed, symptom.proof.objects).any())
    return is_over_owner and symptom.case == Case.ONE_NAME != cause.case


def _coincide(cause: Draft, symptom: Draft) -> bool:
    shared = min(cause.span.end, symptom.span.end) - max(cause.span.start, symptom.span.start)
    least = thresholds.MOST * symptom.span.length if symptom.kind in _END_WITH_THEIR_CAUSE else 0
    return shared + thresholds.LEAST_SILENCE >= least


def _shorten(storms: list[_Storm]) -> list[_Storm]:
    """Fold the mildest storms under the worst of their kind, until the list is short or no two share a kind."""
    storms = sorted(storms, key=lambda storm: _worst_first(storm.head))
    worst = {storm.head.kind: storm for storm in reversed(storms)}
    spare = [storm for storm in storms if worst[storm.head.kind] is not storm]
    folded = spare[max(0, len(spare) - len(storms) + thresholds.MOST_HEADLINES) :]
    for storm in folded:
        worst[storm.head.kind].others += [storm.head, *storm.folded]
    gone = set(folded)
    return [storm for storm in storms if storm not in gone]


def _finish(draft: Draft, covered: list[Span]) -> Finding:
    cost = _cost(draft)
    critical = draft.severity == Severity.WARNING and draft.ongoing and is_dire(cost, draft.span) and not draft.lead
    quiet = int(end_after(covered, draft.span.end) - draft.span.end)
    return Finding(
        kind=draft.kind.value,
        severity=Severity.CRITICAL if critical else draft.severity,
        subject=draft.subject,
        # A body or an Event may date a fault from before the evidence begins.
        span=Span(int(min(max(draft.span.start, covered[0].start), draft.span.end)), int(draft.span.end)),
        facts=draft.facts,
        case=draft.case,
        cost=cost,
        proof=draft.proof,
        counted=draft.counted,
        cited=draft.cited,
        ongoing=bool(draft.ongoing),
        ending=draft.ending or Ending(End.ONGOING if draft.ongoing else End.STOPPED, quiet),
        lead=bool(draft.lead),
        episodes=draft.episodes,
    )


def _finish_storm(storm: _Storm, covered: list[Span]) -> Finding:
    """The head's finding, with the cost of the whole storm and the proof of the part that touches the head."""
    head, members = storm.head, [storm.head, *storm.repeats, *storm.grave_symptoms]
    own = set(head.proof.objects.tolist())
    near = [draft for draft in members[1:] if not own.isdisjoint(draft.proof.objects.tolist())]
    grave = _covering([draft for draft in members if draft.severity == head.severity])
    whole = replace(_covering(members), span=grave.span, ongoing=grave.ongoing, time_lost=_time_lost(members))
    shown = _covering([head, *near])
    finding, span = _finish(_with_ending(whole, head), covered), _finish(shown, covered).span
    severity = max([finding.severity, *(_finish(draft, covered).severity for draft in storm.others)])
    alone = _finish(_alone(storm, near), covered) if members[1:] else None
    return replace(finding, severity=severity, span=span, proof=shown.proof, unrelated=len(storm.others), alone=alone)


def _alone(storm: _Storm, near: list[Draft]) -> Draft:
    """The head, for as long as it or a symptom on its own objects lasts."""
    head, repeats = storm.head, set(storm.repeats)
    own = [head, *(draft for draft in near if draft not in repeats and draft.severity == head.severity)]
    span = Span.covering(draft.span for draft in own)
    return _with_ending(replace(head, span=span, ongoing=any(draft.ongoing for draft in own)), head)


def _with_ending(widened: Draft, head: Draft) -> Draft:
    """The head's ending holds only if nothing outlasts the head."""
    ends_alike = (widened.ongoing, widened.span.end) == (head.ongoing, head.span.end)
    return widened if ends_alike else replace(widened, ending=None)


def _time_lost(members: list[Draft]) -> int:
    """Instances add up. Kinds do not, as a cause and its symptom tell of the same lost time."""
    by_kind: Counter[Kind] = Counter()
    for draft in members:
        by_kind[draft.kind] += draft.time_lost
    return max(by_kind.values())


def _cost(draft: Draft) -> Cost:
    proof = draft.proof
    requests = len(proof.requests) or len(proof.conflicts)
    return Cost(len(proof.reconciles), requests, int(draft.time_lost), len(draft.unaudited))


def _work(cost: Cost) -> int:
    return cost.reconciles + cost.requests + cost.changes


def is_dire(cost: Cost, span: Span) -> bool:
    return _work(cost) >= thresholds.CRITICAL_COST or span.length >= thresholds.CRITICAL_LENGTH


def weight_of(cost: Cost) -> float:
    return _work(cost) + cost.time_lost / SECOND * thresholds.REQUESTS_PER_SECOND_LOST


def _worst_first(draft: Draft) -> tuple[int, float]:
    return -draft.severity, -weight_of(_cost(draft))


def _rank(finding: Finding, symptoms: Iterable[str] = ()) -> tuple[int, int, bool, float]:
    return rank_of(finding.severity, (finding.kind, *symptoms), finding.ongoing, finding.cost)


def rank_of(severity: Severity, kinds: Iterable[str], ongoing: bool, cost: Cost) -> tuple[int, int, bool, float]:
    """Sorts the worst first. `kinds` are those of a finding and of its symptoms."""
    return -severity, -max(_HARM.get(kind, 0) for kind in kinds), not ongoing, -weight_of(cost)
