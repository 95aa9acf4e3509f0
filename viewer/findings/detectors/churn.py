"""Churn: objects are created and deleted over and over, under one name or under ever new ones.

The measure is turnover: how many came and went, over how many existed at once. A rollout, a scale-up and a
teardown stay near one. Jobs, tests and cascading deletions come and go by design, and are left out.
"""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import Final

import numpy as np

from viewer.findings import thresholds
from viewer.findings.conditions import disruption_of
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.evidence import ROLLOUT_CONTROLLERS, Evidence
from viewer.findings.grouping import commonest, groups, known, sample, share, typical
from viewer.findings.removals import Crash, find_crash, find_stated_reason
from viewer.model.arrays import (
    TimeIndex,
    first_of_each,
    flags_at,
    group_ids,
    join,
    last_of_each,
    lookup,
    mask_of,
    paired,
    sorted_order,
)
from viewer.model.objects import Effect, Role
from viewer.model.recording import Verb
from viewer.model.snapshot import Case, Facts
from viewer.model.table import NONE, Array, Row, Table, Time

EVICTION_REASONS: Final = re.compile(r"Evicted|Descheduled|Preempted|TaintManagerEviction|EvictedBy\w+")
_BY_DESIGN: Final = re.compile(r"garbage-collector|namespace-controller|job-controller|ttl-|pod-gc")


class Churn(Facts):
    object: int  # the first of them
    name_pattern: str  # `shop/web-*`; "" where all had one name
    count: int
    lifetime: int  # the median
    creators: tuple[int, ...]  # clients, busiest first
    deleters: tuple[int, ...]  # empty where nothing names them, as in a watch
    evicted: bool
    reporter: str  # that Events name as the remover, where no request does
    disruption: str  # the reason in the pods' DisruptionTarget condition
    from_wording: bool  # read from the messages of a controller log, and not from changes
    crash: Crash | None
    stated_reason: str  # a log's message, where no body shows a crash


class Lifetimes(Table):
    """Objects that were seen both to come and to go."""

    object: Row
    start: Time
    end: Time
    create: Row  # change
    delete: Row


def detect(evidence: Evidence) -> Iterator[Draft]:
    timeline, objects = evidence.timeline, evidence.timeline.objects
    seen = Lifetimes.concat([_of_incarnations(evidence), _of_unnamed_creates(evidence), _logged(evidence)])
    seen = seen.take(~evidence.is_transient(objects.kind[seen.object]))
    seen = seen.take(sorted_order(seen.start))
    least = thresholds.CHURN_TURNOVER_WORTH_A_NOTE
    same_name = np.bincount(seen.object)[seen.object] >= least
    stems = timeline.strings.apply(objects.name[seen.object], name_stem, object)
    name = np.where(same_name, seen.object, len(objects) + np.unique(stems, return_inverse=True)[1])
    scope = objects.kind[seen.object], objects.namespace[seen.object]
    rank = itertools.count()
    for own in map(seen.take, groups(np.arange(len(seen)), name, *scope, least=least)):
        turnover = len(own) / _most_at_once(own)
        if turnover >= least and typical(own.end - own.start) <= thresholds.CHURN_LIFETIME:
            yield _draft(evidence, own, turnover, with_reason=next(rank) < thresholds.FINDINGS_WITH_DIFFS)


def name_stem(name: str) -> str:
    """A name without its generated or counted tail."""
    return name.rpartition("-")[0] or name.rstrip("0123456789")


def _most_at_once(seen: Lifetimes) -> int:
    """A replacement is often made just before its predecessor goes, so the usual number counts, not the peak."""
    alive = np.arange(1, len(seen) + 1) - np.sort(seen.end).searchsorted(seen.start, "right")
    peak = int(alive.max())
    return max(1, peak - (typical(alive) == peak))


def _between(evidence: Evidence, create: Array, delete: Array) -> Lifetimes:
    changes = evidence.timeline.changes
    start, end = changes.earliest[create], changes.latest[delete]
    return Lifetimes.of(len(create), object=changes.object[delete], start=start, end=end, create=create, delete=delete)


def _of_incarnations(evidence: Evidence) -> Lifetimes:
    timeline = evidence.timeline
    changes, ownerships, count = timeline.changes, timeline.ownerships, len(timeline.incarnations)
    create = first_of_each(changes.incarnation, ~changes.background & (changes.effect == Effect.CREATED), count)
    delete = first_of_each(changes.incarnation, evidence.verbs == Verb.DELETE, count)
    creator, deleter = lookup(changes.writer, create), lookup(changes.writer, delete)
    by_design = evidence.is_named(deleter, _BY_DESIGN) | evidence.is_named(creator, _BY_DESIGN)
    # A watch names neither the job controller nor who deleted, but it shows that a Job owns the pod.
    transient = evidence.is_transient(timeline.objects.kind[ownerships.owner])
    of_a_job = mask_of(ownerships.dependent[transient], len(timeline.objects))
    by_design |= (deleter == NONE) & of_a_job[timeline.incarnations.object]
    kept = (create != NONE) & (delete != NONE) & ~evidence.has_role(creator, Role.PERSON) & ~by_design
    seen = _between(evidence, create[kept], delete[kept])
    return seen.take((deleter[kept] != NONE) | ~_outlived_an_owner(evidence, seen))


def _outlived_an_owner(evidence: Evidence, seen: Lifetimes) -> Array:
    """Whether an owner was being deleted during the lifetime, so that the garbage collector probably ended it."""
    ownerships, incarnations = evidence.timeline.ownerships, evidence.timeline.incarnations
    row, owned = join(seen.object, ownerships.dependent)
    owner = TimeIndex(incarnations.object, incarnations.deleting).last_before(
        ownerships.owner[owned], seen.end[row] + 1
    )
    gone = lookup(incarnations.gone, owner)
    doomed = (lookup(incarnations.deleting, owner) != NONE) & ((gone == NONE) | (gone >= seen.start[row]))
    return mask_of(row[doomed], len(seen))


def _of_unnamed_creates(evidence: Evidence) -> Lifetimes:
    """Without bodies a generated name shows only later. A pod's binding dates its creation.

    Any other object is paired with the oldest create left.
    """
    timeline, changes = evidence.timeline, evidence.timeline.changes
    count, scope = len(timeline.incarnations), paired(changes.resource, changes.namespace)
    unnamed = (changes.effect == Effect.CREATED) & (changes.object == NONE) & ~changes.background
    unnamed &= ~evidence.has_role(changes.writer, Role.PERSON)
    delete = first_of_each(changes.incarnation, evidence.verbs == Verb.DELETE, count)
    binding = first_of_each(changes.incarnation, changes.subresource == timeline.strings.find("binding"), count)
    by_design = evidence.is_named(changes.writer, _BY_DESIGN)
    orphan = (timeline.incarnations.created == NONE) & (delete != NONE) & ~flags_at(by_design, delete)

    bound, creates = np.flatnonzero(orphan & (binding != NONE)), np.flatnonzero(unnamed)
    scopes, moment = group_ids(scope)[0], changes.earliest[binding[bound]]
    create = lookup(
        creates, TimeIndex(scopes[creates], changes.earliest[creates]).last_before(scopes[binding[bound]], moment)
    )
    dated = (create != NONE) & (moment - lookup(changes.earliest, create) <= thresholds.SCHEDULING)
    dated &= ~flags_at(by_design, create)
    pairs = list(zip(create[dated].tolist(), delete[bound[dated]].tolist(), strict=True))

    # These replace old objects by new ones, and which is which cannot be told here.
    removal = mask_of(delete[orphan], len(changes)) & ~evidence.is_named(changes.writer, ROLLOUT_CONTROLLERS)
    rows = np.flatnonzero(((unnamed & ~by_design) | removal) & ~np.isin(scope, scope[known(binding)]))
    for own in groups(rows, scope[rows], least=thresholds.CHURN_TURNOVER):
        waiting = deque(own[unnamed[own]].tolist())
        pairs += [(waiting.popleft(), last) for last in own[removal[own]].tolist() if waiting and waiting[0] < last]
    return _between(evidence, *np.array(pairs, np.int64).reshape(-1, 2).T)


def _logged(evidence: Evidence) -> Lifetimes:
    """Objects that only a log names, whose first line tells of their making and whose last of their removal."""
    timeline = evidence.timeline
    lines, objects = timeline.lines, timeline.objects
    about = lookup(timeline.reconciles.object, lines.reconcile)
    messages = np.where(flags_at(objects.resource == 0, about), timeline.recording.logs.message, 0)
    made = timeline.strings.apply(messages, lambda text: text.lower().startswith(("launched", "created")))
    removed = timeline.strings.apply(messages, lambda text: text.lower().startswith(("deleted", "terminated")))
    first, last = first_of_each(about, made, len(objects)), last_of_each(about, removed, len(objects))
    rows = np.flatnonzero((first != NONE) & (last > first))
    return Lifetimes.of(len(rows), object=rows, start=lines.time[first[rows]], end=lines.time[last[rows]])


def _draft(evidence: Evidence, seen: Lifetimes, turnover: float, *, with_reason: bool) -> Draft:
    timeline, members = evidence.timeline, known(seen.object)
    first, usual = int(members[0]), typical(seen.end - seen.start)
    label, name, name_pattern = timeline.object_label(first), timeline.strings[timeline.objects.name[first]], ""
    if len(members) > 1:
        label = f"{label.removesuffix(name)}{name_stem(name)}{'-' * ('-' in name)}*"
        name_pattern = label.partition(" ")[2]
    # The first may have existed long before the trouble began.
    span = span_of(np.maximum(seen.start, seen.end - usual), seen.end)
    # A watch tells only by when a change was stored, so there a life lasts from one arrival to the other.
    watched = flags_at(timeline.changes.request == NONE, seen.create)
    lived = typical(seen.end - np.where(watched, lookup(timeline.changes.latest, seen.create), seen.start))
    from_wording = share(seen.create != NONE) < thresholds.MOST
    writes = known(np.append(seen.create, seen.delete))
    senders, creators, deleters = evidence.senders[writes], *map(evidence.writers_of, (seen.create, seen.delete))
    reporter, evicted, disruption = ("", False, "") if deleters or from_wording else _stated_removal(evidence, seen)
    evicted = evicted or share(flags_at(evidence.is_eviction, seen.delete)) >= thresholds.MOST
    deletes = known(seen.delete) if with_reason else writes[:0]
    crash = find_crash(evidence, deletes)
    line = NONE if crash else find_stated_reason(evidence, deletes)
    reason = "" if line == NONE else timeline.strings[timeline.recording.logs.message[line]]
    removal = evicted, reporter, disruption, from_wording, crash, reason
    return Draft(
        kind=Kind.CHURN,
        severity=warning_if(turnover >= thresholds.CHURN_TURNOVER),
        subject=label,
        span=span,
        ongoing=evidence.goes_on(np.sort(np.append(seen.start, seen.end))),
        facts=Churn(span, first, name_pattern, len(seen), lived, creators, deleters, *removal),
        case=Case.EVICTED if evicted else Case.CRASH_LOOP if crash else Case.USUAL,
        proof=proof_of(
            objects=np.concatenate([members, evidence.owners_of(members), lookup(timeline.reconciles.object, senders)]),
            changes=writes,
            reconciles=evidence.reconciles_of.all_of(members) if from_wording else senders,
        ),
        counted=() if from_wording else (proof_of(changes=seen.delete),),
        cited=proof_of(changes=[crash.change, crash.delete] if crash else [], lines=[line]),
        pattern=(timeline.objects.kind[first], creators[:1], deleters[:1], evicted, reporter),
        blamed=members,
        explains=np.append(
            evidence.ancestors_of(first), evidence.descendants_of(sample(members, thresholds.DIFFS_PER_FINDING))
        ),
        lead=from_wording,
    )


def _stated_removal(evidence: Evidence, seen: Lifetimes) -> tuple[str, bool, str]:
    """For a watch: the remover that Events name, whether it evicts, and the reason in the pods' own condition."""
    timeline, events, strings = evidence.timeline, evidence.timeline.events, evidence.timeline.strings
    members, sampled = known(seen.object), sample(known(seen.delete), thresholds.DIFFS_PER_FINDING)
    reasons = Counter(disruption_of(evidence, row) for row in timeline.changes.incarnation[sampled].tolist())
    disruption = reasons.most_common(1)[0][0]
    evicting = strings.apply(events.reason, lambda reason: bool(EVICTION_REASONS.fullmatch(reason)))
    evicting &= np.isin(events.object, members)
    if disruption or np.count_nonzero(evicting) >= thresholds.MOST * len(seen):
        return strings[max(0, commonest(events.reporter[evicting]))], True, disruption
    deleting = (events.reason == strings.find("SuccessfulDelete")) & np.isin(events.object, evidence.owners_of(members))
    # Events are rate-limited, so a few stand for all.
    enough = np.count_nonzero(deleting) >= thresholds.CHURN_TURNOVER
    return strings[commonest(events.reporter[deleting])] if enough else "", False, ""
