"""Fan-out: writes to one object wake many others.

Triggers show it best. Without them, a write that is followed at once by a wave of writes does; and where no
source shows changes, objects that keep starting together hint at a source that cannot be named.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from viewer.findings import thresholds
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.evidence import CallType, ChangedFields, Evidence
from viewer.findings.grouping import bursts, by_frequency, commonest, groups, known, ranked, share, typical, within
from viewer.findings.subjects import controller_subject
from viewer.model.arrays import group_ids, lookup
from viewer.model.coverage import Shows
from viewer.model.objects import Effect, Part, Role
from viewer.model.reconciles import LIKELY, SURE, Cause, Outcome, Relation, Triggers
from viewer.model.snapshot import Case, Facts, Severity
from viewer.model.table import NONE, Array
from viewer.queries.operations import Operations


class FanOut(Facts):
    source: int  # object
    writes: int  # to the source
    call: CallType
    writers: tuple[int, ...]  # clients, busiest first
    reached: Array  # objects


class WideWakes(FanOut):
    changed: ChangedFields
    reconciles: int  # that one of the writes likely woke, as in the graph
    peers: Array | None  # where the woken objects write the source themselves, all of their kinds that do
    owned: bool  # the woken objects own the source
    sure: bool
    backlog: int  # the longest wait in the queue that they filled, or 0
    in_vain: float  # the share of the woken reconciles that changed nothing, if known and nearly all; or else 0


class WriteWaves(FanOut):
    followers: tuple[int, ...]  # clients, busiest first
    follower_writes: int


class Lockstep(Facts):
    controller: int
    objects: Array
    waves: int
    period: int


def detect(evidence: Evidence) -> Iterator[Draft]:
    sources = set()
    for rank, wakes in enumerate(_wide_sources(evidence)):
        sources.add(int(evidence.timeline.changes.object[wakes.change[0]]))
        yield _from_wakes(evidence, wakes, with_diffs=rank < thresholds.FINDINGS_WITH_DIFFS)
    for source, led in _led_waves(evidence).items():
        if source not in sources:
            yield from _judge_waves(evidence, led)
    if not evidence.shows(Shows.CHANGES):
        yield from _find_lockstep(evidence)


# --- An object whose changes are the triggers of many other objects' reconciles


def _credible_wakes(evidence: Evidence) -> Triggers:
    """Triggers by changes to other objects, leaving out deletions and the garbage collector, which cascade by design.

    Where keys write a shared object thick and fast, no single write is the likely cause of any reconcile. So for
    those who write the object themselves, weak triggers count too, each by its confidence.
    """
    timeline = evidence.timeline
    changes, reconciles, triggers = timeline.changes, timeline.reconciles, timeline.triggers
    wakes = triggers.take((triggers.change != NONE) & (triggers.confidence >= thresholds.POSSIBLE_WAKE))
    source, woken = changes.object[wakes.change].astype(np.int64), reconciles.object[wakes.reconcile]
    sent, size = evidence.named_changes[changes.sender[evidence.named_changes] != NONE], len(timeline.objects)
    writers = changes.object[sent].astype(np.int64) * size + reconciles.object[changes.sender[sent]]
    credible = (wakes.confidence >= LIKELY) | np.isin(source * size + woken, writers)
    collector = timeline.strings.apply(timeline.controllers.name, lambda name: "garbage" in name.lower())
    cascading = (changes.effect[wakes.change] >= Effect.DELETING) | collector[reconciles.controller[wakes.reconcile]]
    return wakes.take(credible & ~cascading & (source != NONE) & (source != woken))


def _wide_sources(evidence: Evidence) -> Iterator[Triggers]:
    """For each object with a wide reach, the triggers by which it woke others."""
    timeline, wakes = evidence.timeline, _credible_wakes(evidence)
    source, woken = timeline.changes.object[wakes.change], timeline.reconciles.object[wakes.reconcile]
    pair, first = group_ids(source, woken)
    reached = first[np.bincount(pair, wakes.confidence) >= LIKELY]
    # An owner, a dependent and a sibling wake together all the time, so only objects of one kind add up.
    crowd, first = group_ids(source[reached], timeline.objects.kind[woken[reached]])
    rows = np.flatnonzero(np.isin(source, source[reached[first[np.bincount(crowd) >= thresholds.FAN_OUT_OBJECTS]]]))
    for own in groups(rows, source[rows], least=thresholds.FAN_OUT_OBJECTS):
        if _widths(evidence, wakes.take(own)).max() >= thresholds.WIDE_WRITE:
            yield wakes.take(own)


def _widths(evidence: Evidence, wakes: Triggers) -> Array:
    """For each change, how many objects it is expected to have woken."""
    pairs = group_ids(wakes.change, evidence.timeline.reconciles.object[wakes.reconcile])[1]
    return np.bincount(np.unique(wakes.change[pairs], return_inverse=True)[1], wakes.confidence[pairs]).round()


def _from_wakes(evidence: Evidence, wakes: Triggers, *, with_diffs: bool) -> Draft:
    timeline = evidence.timeline
    changes, reconciles, kinds = timeline.changes, timeline.reconciles, timeline.objects.kind
    writes, rows = known(wakes.change), known(wakes.reconcile)
    source, woken = int(changes.object[writes[0]]), known(reconciles.object[rows])
    span, controller = span_of(changes.earliest[writes], evidence.ends[rows]), commonest(reconciles.controller[rows])
    adds_owners = Part.OWNERS in evidence.changed_fields(writes, with_diffs=False).parts
    owned = adds_owners or share(wakes.relation == Relation.OWNER_REFERENCE) >= thresholds.NEARLY_ALL
    exact = bool(timeline.controllers.has_exact_bounds[controller])
    sure = owned or (exact and share(wakes.confidence >= SURE) >= thresholds.MOST)
    waves = np.count_nonzero(_widths(evidence, wakes) >= thresholds.WIDE_WRITE)
    repeated = bool(waves >= thresholds.FAN_OUT_WAVES and (sure or not _are_retries(evidence, source, rows)))
    if not timeline.controllers.verbose[controller]:
        # The triggers of such a log are partly guessed, and on a contended object retries look just the same.
        contended = np.count_nonzero(timeline.conflicts.object == source) >= thresholds.STORM_CONFLICTS
        shown = adds_owners or not evidence.are_inferred(rows)
        repeated = repeated and shown and not contended and span.length >= thresholds.LOOP_LENGTH
    backlog, made = evidence.backlog_of(rows), evidence.changes_by.all_of(rows)
    clogs = backlog >= thresholds.SATURATED_LENGTH and not evidence.are_inferred(rows)
    likely = known(wakes.reconcile[wakes.confidence >= LIKELY])
    # Where the woken objects are the writers themselves, the cost grows with the square of their number.
    writers = reconciles.object[known(evidence.accepted.sender[evidence.accepted_for[source]])]
    mutual = share(np.isin(woken, writers)) >= thresholds.MOST
    # One write that was credited to a stranger must not make that a peer.
    namespaces = timeline.objects.namespace
    alike = np.isin(kinds[writers], kinds[woken]) & np.isin(namespaces[writers], namespaces[woken])
    described = writes if mutual else writes[changes.effect[writes] != Effect.CREATED]
    idle = share(~np.isin(rows, changes.sender[made])) if exact and evidence.shows(Shows.REQUESTS) else 0
    harm = Case.SHARED_OBJECT if owned else Case.USUAL
    return Draft(
        kind=Kind.FAN_OUT,
        severity=warning_if(repeated or clogs),
        subject=timeline.object_label(source),
        span=span,
        ongoing=(repeated and evidence.goes_on(changes.latest[writes]))
        or (clogs and evidence.goes_on(np.array([span.end]))),
        facts=WideWakes(
            span,
            source,
            writes=len(writes),
            call=evidence.change_type(writes),
            writers=evidence.writers_of(writes),
            reached=woken,
            changed=evidence.changed_fields(described, with_diffs=with_diffs and not mutual),
            reconciles=len(likely),
            peers=np.union1d(woken, writers[alike]) if mutual else None,
            owned=owned,
            sure=sure and bool(timeline.controllers.verbose[controller]),  # to own an object is not to watch it
            backlog=backlog,
            in_vain=idle if idle >= thresholds.NEARLY_ALL else 0,
        ),
        case=harm if repeated else Case.BACKLOG if clogs else Case.HARMLESS,
        proof=proof_of(
            objects=np.append(woken, source),
            reconciles=likely,
            requests=evidence.requests_by.all_of(likely),
            changes=np.append(writes, evidence.changes_by.all_of(likely)),
        ),
        pattern=(controller, mutual),
        blamed=np.array([source]),
    )


def _are_retries(evidence: Evidence, source: int, rows: Array) -> bool:
    """Keys that collide on an object come back by backoff, so they only seem to be woken by the winner's write."""
    timeline = evidence.timeline
    after_failure = lookup(timeline.reconciles.outcome, evidence.previous[rows]) >= Outcome.REQUEUE
    return share(after_failure) >= thresholds.MOST and source in timeline.conflicts.object


# --- A change that a wave of writes follows at once


def _led_waves(evidence: Evidence) -> dict[int, list[tuple[int, Operations]]]:
    """By source object: each change that a wave of writes followed, with the wave."""
    changes, rows = evidence.timeline.changes, evidence.named_changes
    starts, kinds, led = changes.earliest[rows], evidence.timeline.objects.kind, defaultdict(list)
    for wave in sorted(evidence.write_waves, key=lambda wave: wave.start[0]):
        recent = rows[slice(*starts.searchsorted((wave.start[0] - thresholds.WAVE_GAP, wave.start[0])))]
        recent = recent[changes.writer[recent] != wave.client[0]]
        # The steps of a rollout touch many kinds, and few objects of each.
        if not len(recent) or ranked(kinds[known(wave.object)])[0][1] < thresholds.WAVE_OBJECTS:
            continue
        if (leader := _leader(evidence, recent, wave)) != NONE:
            led[int(changes.object[leader])].append((leader, wave))
    return led


def _leader(evidence: Evidence, recent: Array, wave: Operations) -> int:
    """A namesake of the wave's objects if there is one; else the latest edit, and a person's before a controller's."""
    changes, name = evidence.timeline.changes, commonest(wave.name)
    originals = recent[changes.name[recent] == name]
    if len(originals) and share(wave.name == name) >= thresholds.MOST:
        return int(originals[-1])
    # New objects that follow a write are its children, and making them is the work that was asked for.
    if share(wave.effect == Effect.CREATED) >= thresholds.MOST:
        return NONE
    # Where triggers explain the wave's reconciles, timing has nothing to add.
    senders = wave.sender[wave.sender != NONE]
    if (evidence.timed[senders] | (evidence.causes.change[senders] != NONE)).sum() >= thresholds.MOST * len(wave):
        return NONE
    edits = recent[np.isin(changes.effect[recent], (Effect.UNKNOWN, Effect.CHANGED))]
    edits = edits[~np.isin(changes.object[edits], wave.object)]
    by_hand = edits[evidence.has_role(changes.writer[edits], Role.PERSON)]
    return int(by_hand[-1] if len(by_hand) else edits[-1] if len(edits) else NONE)


def _judge_waves(evidence: Evidence, led: list[tuple[int, Operations]]) -> Iterator[Draft]:
    timeline, changes = evidence.timeline, evidence.timeline.changes
    leaders, writes = np.array([leader for leader, _ in led]), Operations.concat(wave for _, wave in led)
    source, span = int(changes.object[leaders[0]]), span_of(changes.earliest[leaders], writes.end)
    # A source that is written all the time precedes any wave by chance.
    regular = len(led) >= thresholds.MOST * len(within(evidence.changes_to[source], changes.earliest, *span))
    repeated = len(led) >= thresholds.FAN_OUT_WAVES and regular
    # In a busy cluster some write precedes every wave. A single one counts only if it is the kind that many watch.
    is_input = timeline.strings[changes.resource[leaders[0]]] in ("configmaps", "secrets")
    namesake = share(writes.name == changes.name[leaders[0]]) >= thresholds.MOST
    if not (repeated or is_input or namesake or evidence.has_role(changes.writer[leaders], Role.PERSON).any()):
        return
    call, reached = evidence.change_type(leaders), known(writes.object)
    writers, followers = evidence.writers_of(leaders), by_frequency(writes.client)
    yield Draft(
        kind=Kind.FAN_OUT,
        severity=warning_if(repeated),
        subject=timeline.object_label(source),
        span=span,
        ongoing=repeated and evidence.goes_on(changes.latest[leaders]),
        facts=WriteWaves(span, source, len(led), call, writers, reached, followers, len(writes)),
        case=Case.USUAL if repeated else Case.HARMLESS,
        proof=proof_of(
            objects=np.append(reached, source),
            requests=writes.request,
            changes=np.append(leaders, writes.change),
            reconciles=writes.likely_sender,
        ),
        pattern=(followers[:1], timeline.objects.kind[source]),
        blamed=np.array([source]),
    )


# --- Objects that keep starting together, with nothing to name what wakes them


def _reconcile_waves(evidence: Evidence) -> list[Array]:
    """Runs of one controller's reconciles of resting keys, for which no change, timer or resync accounts."""
    reconciles, causes, previous = evidence.timeline.reconciles, evidence.causes, evidence.previous
    rested = (previous == NONE) | (reconciles.start - evidence.ends[previous] >= thresholds.WAVE_REST)
    unexplained = np.isin(causes.cause, (Cause.UNKNOWN, Cause.WATCH, Cause.INTERNAL)) & (causes.change == NONE)
    rows = np.flatnonzero(rested & unexplained & ~evidence.timed & ~reconciles.silent)
    start, least = reconciles.start[rows], thresholds.LOCKSTEP_OBJECTS
    found = bursts(rows, reconciles.controller[rows], start, start, pause=thresholds.WAVE_GAP, least=least)
    return [wave for wave in found if len(np.unique(reconciles.object[wave])) >= least]


def _find_lockstep(evidence: Evidence) -> Iterator[Draft]:
    timeline, reconciles = evidence.timeline, evidence.timeline.reconciles
    by_controller = defaultdict(list)
    for wave in _reconcile_waves(evidence):
        by_controller[int(reconciles.controller[wave[0]])].append(wave)
    for controller, waves in by_controller.items():
        rows, least = np.concatenate(waves), thresholds.FAN_OUT_WAVES
        woken, starts = known(reconciles.object[rows]), np.sort(reconciles.start[[wave[0] for wave in waves]])
        # Waves of ever different objects are only a busy controller.
        same = typical(np.array([len(known(reconciles.object[wave])) for wave in waves])) >= thresholds.MOST * len(
            woken
        )
        if len(waves) >= least and same:
            span = span_of(starts, evidence.ends[rows])
            yield Draft(
                kind=Kind.FAN_OUT,
                severity=Severity.INFO,
                subject=f"unknown trigger of {controller_subject(timeline, controller)}",
                span=span,
                ongoing=evidence.goes_on(starts),
                facts=Lockstep(span, controller, woken, len(waves), typical(np.diff(starts))),
                case=Case.OUTSIDE_TRIGGER,
                proof=proof_of(objects=woken, reconciles=rows),
                pattern=(Lockstep,),
                lead=True,
                blamed=woken,
            )
