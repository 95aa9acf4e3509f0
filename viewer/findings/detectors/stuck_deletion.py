"""Stuck deletion: an object or a namespace was told to go and does not.

Bodies show the finalizers that hold it, and a Namespace's conditions what it waits for.
Without them, it shows by still being worked on long after its deletion.
A teardown that keeps removing things is slow and not stuck, so time counts from the last removal.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from viewer.findings import thresholds
from viewer.findings.conditions import Remainder, remainder_of
from viewer.findings.detectors.webhook_denial import Refusal, read_refusal
from viewer.findings.draft import Draft, Kind, proof_of, warning_if
from viewer.findings.evidence import CallType, Evidence
from viewer.findings.grouping import RowsOf, commonest, groups, known, within
from viewer.findings.subjects import MOST_NAMED
from viewer.model.arrays import last_of_each, lookup, mask_of
from viewer.model.coverage import Shows
from viewer.model.objects import Effect, Failure, Part
from viewer.model.reconciles import Outcome
from viewer.model.recording import Verb
from viewer.model.snapshot import End, Ending, Facts
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.timeline.held import held_in

_BEING_DELETED: Final = ("is being deleted", "deletion event", "marked for deletion", "deletion of namespace")
_TERMINATING: Final = "because it is being terminated"  # an effect of a deletion, and never its obstacle
_EXPECTED: Final = (Failure.NOTHING, Failure.NOT_FOUND, Failure.STALE_VERSION, Failure.ALREADY_EXISTS)


class FailedRequest(NamedTuple):
    request: int
    call: CallType
    message: str
    refusal: Refusal | None  # where a webhook is why


class StuckDeletion(Facts):
    object: int
    gone: bool
    start_known: bool  # False: only a controller log shows it, so it may have begun earlier
    is_long: bool  # False: a paste that is too short to show more than futile reconciles
    reconciles: int
    holders: int  # how many objects remain with finalizers
    finalizers: tuple[tuple[str, tuple[str, ...]], ...]  # the labels of the first few of those, with their finalizers
    remainder: Remainder  # of a namespace
    refusal: Refusal | None  # that the remainder reports
    failed: FailedRequest | None  # the last
    error: str  # the last of its reconciles


class Deletion(NamedTuple):
    """One that makes no progress."""

    subject: int
    span: Span  # from when it was asked for until the object went or the log ended
    gone: bool
    holders: Array  # the incarnations that remain with finalizers: its own, or those of a namespace's content
    requests: Array  # since its last progress
    reconciles: Array
    incarnation: int = NONE  # of a namespace


class Listing(NamedTuple):
    request: int  # a deletecollection, whose answer has the object
    finalizers: tuple[str, ...]


def detect(evidence: Evidence) -> Iterator[Draft]:
    emptied = list(_stuck_namespaces(evidence))
    seen = [*emptied, *_held_namespaces(evidence, {each.subject for each in emptied}), *_stuck_objects(evidence)]
    subjects = {deletion.subject for deletion in seen}
    logged = [deletion for deletion in _stuck_in_the_log(evidence) if deletion.subject not in subjects]
    return (_draft(evidence, deletion) for deletion in (*seen, *logged))


def _draft(evidence: Evidence, deletion: Deletion) -> Draft:
    timeline, (subject, span, gone, holders, requests, reconciles, incarnation) = evidence.timeline, deletion
    held, finalizers = timeline.incarnations.object[holders], evidence.finalizers[holders]
    names = [tuple(text.split("\n")) for text in timeline.strings.texts(finalizers[:MOST_NAMED])]
    listed = {} if len(held) else _listed_holders(evidence, requests)
    if listed:
        held, names = np.array(list(listed), np.int64), [each.finalizers for each in listed.values()][:MOST_NAMED]
    failed = _last_failure(evidence, requests)
    obstacles = [failed.request] if failed else [each.request for each in listed.values()][:1]
    remainder = Remainder() if incarnation == NONE or gone else remainder_of(evidence, incarnation)
    telling = _telling_changes(evidence, deletion, with_account=any(remainder) and not failed)
    errors, refusal = timeline.reconciles.error[reconciles], read_refusal(remainder.failure)
    is_long = span.length >= thresholds.STUCK_AFTER or refusal is not None
    objects = np.concatenate([[subject], held, timeline.reconciles.object[reconciles], evidence.targets(requests)])
    # A watch shows no requests, so there the proof is what happened to the object meanwhile.
    changes = within(evidence.changes_to[subject], timeline.changes.latest, *span)
    changes = changes[timeline.changes.request[changes] == NONE]
    return Draft(
        kind=Kind.STUCK_DELETION,
        severity=warning_if(is_long),
        subject=timeline.object_label(subject),
        span=span,
        ongoing=not gone,
        facts=StuckDeletion(
            span,
            object=subject,
            gone=bool(gone),
            start_known=bool(len(requests) or len(holders) or incarnation != NONE),
            is_long=is_long,
            reconciles=len(reconciles),
            holders=len(held),
            finalizers=tuple(zip(map(timeline.object_label, held.tolist()), names, strict=False)),
            remainder=remainder,
            refusal=refusal,
            failed=failed,
            error=timeline.strings[errors[errors != 0][-1]] if errors.any() else "",
        ),
        proof=proof_of(objects=objects, requests=requests, changes=changes, reconciles=reconciles),
        counted=(proof_of(),),  # a state has no rate
        cited=proof_of(requests=obstacles, changes=telling),
        time_lost=span.length,
        pattern=(timeline.objects.kind[subject], *finalizers[:1].tolist()),
        blamed=np.array([subject]),
        explains=evidence.namespaces[timeline.objects.namespace[[subject]]],
        lead=not evidence.shows(Shows.CHANGES) and not len(holders) and incarnation == NONE,
        ending=None if gone else Ending(End.NOT_DELETED),
    )


def _telling_changes(evidence: Evidence, deletion: Deletion, *, with_account: bool) -> Array:
    """The deletion itself, the write that left a holder with its finalizers, and a Namespace's own account."""
    changes = evidence.timeline.changes
    own = within(evidence.changes_to[deletion.subject], changes.latest, *deletion.span)
    holder = deletion.holders[:1]
    left = evidence.changes_to.all_of(evidence.timeline.incarnations.object[holder])
    left = left[np.isin(changes.incarnation[left], holder) & (changes.finalizers[left] != 0)]
    left = left[~evidence.is_rewrite[left] | (changes.parts[left] & Part.FINALIZERS.value != 0)]
    account = own[changes.body[own] != NONE][-1:] if with_account else own[:0]
    return np.concatenate([own[evidence.verbs[own] == Verb.DELETE][:1], left[-1:], account])


def _listed_holders(evidence: Evidence, rows: Array) -> dict[int, Listing]:
    """By object, the finalizers in the last answer to each deletecollection."""
    timeline, requests, objects = evidence.timeline, evidence.timeline.requests, evidence.timeline.objects
    rows, find = rows[requests.verb[rows] == Verb.DELETECOLLECTION], timeline.strings.find
    found: dict[int, Listing] = {}
    for last in (int(same[-1]) for same in groups(rows, requests.resource[rows])):
        near = np.flatnonzero(
            (objects.resource == requests.resource[last]) & (objects.namespace == requests.namespace[last])
        )
        by_name = dict(zip(objects.name[near].tolist(), near.tolist(), strict=True))
        found |= {
            by_name[find(each.name)]: Listing(last, each.finalizers)
            for each in held_in(timeline, last)
            if find(each.name) in by_name
        }
    return found


def _last_failure(evidence: Evidence, rows: Array) -> FailedRequest | None:
    """Of the commonest sort, as one passing error is no cause. One that names an object says more."""
    timeline, requests = evidence.timeline, evidence.timeline.requests
    failed = rows[~np.isin(requests.failure[rows], _EXPECTED)]
    messages = timeline.recording.audit.message[requests.event[failed]]
    failed = failed[~timeline.strings.apply(messages, lambda message: _TERMINATING in message)]
    failed = failed[requests.code[failed] == commonest(requests.code[failed])]
    named = failed[requests.object[failed] != NONE]
    if not len(last := named[-1:] if len(named) else failed[-1:]):
        return None
    message = evidence.message_of(last[0])
    return FailedRequest(int(last[0]), evidence.request_type(last), message, read_refusal(message))


# --- Namespaces


def _stuck_namespaces(evidence: Evidence) -> Iterator[Deletion]:
    """Namespaces that the namespace controller empties with deletecollection again and again, to no effect."""
    timeline = evidence.timeline
    requests, incarnations = timeline.requests, timeline.incarnations
    rows = np.flatnonzero((requests.verb == Verb.DELETECOLLECTION) & (evidence.namespaces[requests.namespace] != NONE))
    contents, own_incarnations = RowsOf(timeline.objects.namespace[incarnations.object]), RowsOf(incarnations.object)
    for own in groups(rows, requests.namespace[rows], least=thresholds.STUCK_DELETE_COLLECTIONS):
        subject, inside = int(evidence.targets(own[:1])[0]), contents[int(requests.namespace[own[0]])]
        asked, gone = (
            int(column[own_incarnations[subject][-1:]].max(initial=NONE))
            for column in (incarnations.deleting, incarnations.gone)
        )
        if asked == NONE and "namespace-controller" not in timeline.client_label(requests.client[own[0]]):
            continue
        asked = asked if asked != NONE else int(requests.start[own[0]])
        seen_since = max(asked, timeline.recording.cut.since or 0)  # removals before a cut are out of sight
        idle = _longest_without(incarnations.gone[inside], Span(seen_since, int(requests.start[own[-1]])))
        futile = within(own, requests.start, idle.start + 1, idle.end)
        left = inside[(incarnations.gone[inside] == NONE) | (incarnations.gone[inside] >= idle.end)]
        failed = futile[~np.isin(requests.failure[futile], _EXPECTED)]
        if _emptying_is_stuck(evidence, futile, idle, left, failing=len(failed) > 0):
            tries = _since(evidence, np.append(incarnations.object[left], subject), asked)
            proof = np.union1d(failed if len(failed) else futile, evidence.requests_by.all_of(tries))
            last = int(requests.end[own[-1]])
            # Without bodies, a namespace that is no longer emptied may have gone unseen.
            rounds = requests.start[own][np.diff(requests.start[own], prepend=0) > thresholds.LEAST_SILENCE]
            over = gone != NONE or not evidence.goes_on(rounds)
            span = Span(asked, gone if gone != NONE else last if over else evidence.log_end(last))
            incarnation = int(own_incarnations[subject].max(initial=NONE))
            yield Deletion(subject, span, over, left[evidence.finalizers[left] != 0], proof, tries, incarnation)


def _held_namespaces(evidence: Evidence, found: set[int]) -> Iterator[Deletion]:
    """For a watch, which shows no deletecollection: namespaces whose content has stopped going, for a stated reason."""
    objects, incarnations = evidence.timeline.objects, evidence.timeline.incarnations
    contents, rows = RowsOf(objects.namespace[incarnations.object]), evidence.terminating_namespaces
    if evidence.shows(Shows.REQUESTS):
        rows = rows[incarnations.listed[rows] != NONE]
    for row in rows[~np.isin(incarnations.object[rows], list(found))].tolist():
        subject, asked, gone = (
            int(ids[row]) for ids in (incarnations.object, incarnations.deleting, incarnations.gone)
        )
        span = Span(asked, gone if gone != NONE else max(asked, evidence.changes_end))
        inside = contents[objects.name[subject]]
        idle = _longest_without(incarnations.gone[inside], span)
        left = inside[(incarnations.gone[inside] == NONE) | (incarnations.gone[inside] >= idle.end)]
        holders = left[evidence.finalizers[left] != 0]
        remainder = remainder_of(evidence, row) if gone == NONE else Remainder()
        # The namespace controller also reports pods in their grace period as a failure.
        failing = remainder.failure and "unexpected items still remain" not in remainder.failure
        held = len(holders) or remainder.finalizers or failing
        refusal = read_refusal(remainder.failure)
        # A webhook that has said no will say it again, so there is no need to wait.
        patience = thresholds.STUCK_AFTER if held else thresholds.STUCK_AFTER_WHEN_WAITING
        if (refusal and not refusal.down) or idle.length >= patience:
            tries = _since(evidence, np.append(incarnations.object[left], subject), asked)
            yield Deletion(subject, span, gone != NONE, holders, holders[:0], tries, row)


def _longest_without(removals: Array, span: Span) -> Span:
    moments = np.unique(np.append(removals[(removals > span.start) & (removals < span.end)], span))
    if len(moments) < 2:
        return span
    longest = int(np.diff(moments).argmax())
    return Span(int(moments[longest]), int(moments[longest + 1]))


def _emptying_is_stuck(evidence: Evidence, futile: Array, idle: Span, left: Array, *, failing: bool) -> bool:
    timeline = evidence.timeline
    incarnations = timeline.incarnations
    is_pod = timeline.objects.resource[incarnations.object[left]] == timeline.strings.find("pods")
    in_grace = is_pod.any() and not failing and not evidence.finalizers[left].any()
    patience = thresholds.STUCK_AFTER_WHEN_WAITING if in_grace else thresholds.STUCK_AFTER
    rounds = np.unique(timeline.requests.resource[futile], return_counts=True)[1].max(initial=0)
    return bool(rounds >= thresholds.STUCK_DELETE_COLLECTIONS and idle.length >= patience)


def _since(evidence: Evidence, objects: Array, time: int) -> Array:
    tries = np.sort(evidence.reconciles_of.all_of(objects))
    return tries[evidence.ends[tries] + evidence.resolutions[tries] >= time]


# --- Other objects


def _stuck_objects(evidence: Evidence) -> Iterator[Deletion]:
    timeline = evidence.timeline
    incarnations, requests, reconciles = timeline.incarnations, timeline.requests, timeline.reconciles
    gone = np.where(_outlived_by_failures(evidence), NONE, incarnations.gone)
    # One object can be delivered under two kinds, as when only its metadata is watched.
    same_uid = last_of_each(incarnations.uid, (incarnations.uid != 0) & (gone != NONE), len(timeline.strings))
    gone = np.where(gone != NONE, gone, lookup(gone, same_uid[incarnations.uid]))
    end = np.where(gone != NONE, gone, evidence.changes_end)
    is_namespace = np.isin(incarnations.object, evidence.namespaces)
    held = (incarnations.deleting != NONE) & (end - incarnations.deleting >= thresholds.STUCK_AFTER) & ~is_namespace
    # Of those that went in the end, most only sat out a grace period.
    failed = np.append(
        reconciles.object[reconciles.outcome == Outcome.ERROR], requests.object[requests.failure != Failure.NOTHING]
    )
    troubled = mask_of(failed, len(timeline.objects))[incarnations.object]
    held &= (gone == NONE) | troubled | (end - incarnations.deleting >= thresholds.STUCK_AFTER_WHEN_WAITING)
    own_incarnations = RowsOf(incarnations.object)
    for incarnation in np.flatnonzero(held).tolist():
        subject = int(incarnations.object[incarnation])
        span = Span(int(incarnations.deleting[incarnation]), int(end[incarnation]))
        removals = incarnations.gone[own_incarnations.all_of(evidence.children_of(subject))]
        progress = int(removals[removals < span.end - thresholds.LEAST_SILENCE].max(initial=span.start))
        tries = _since(evidence, np.array([subject]), span.start)
        tries = tries[reconciles.start[tries] <= span.end]
        touches = evidence.requests_for[subject]
        touches = touches[(requests.incarnation[touches] == incarnation) & (requests.start[touches] >= span.start)]
        if _is_stuck(evidence, incarnation, Span(progress, span.end), tries, touches):
            holders = np.array([incarnation] if evidence.finalizers[incarnation] else [], np.int64)
            proof = np.union1d(touches, evidence.requests_by.all_of(tries))
            yield Deletion(subject, span, gone[incarnation] != NONE, holders, proof, tries)


def _outlived_by_failures(evidence: Evidence) -> Array:
    """Incarnations taken for gone only because no request followed the delete, yet reconciled in vain much later."""
    timeline = evidence.timeline
    incarnations, requests, reconciles = timeline.incarnations, timeline.requests, timeline.reconciles
    changes = timeline.changes
    deduced = (changes.effect == Effect.DELETED) & ~changes.effect_known
    guessed = mask_of(changes.incarnation[deduced], len(incarnations))
    guessed &= ~mask_of(requests.incarnation[requests.failure == Failure.NOT_FOUND], len(incarnations))
    last = last_of_each(reconciles.object, np.ones(len(reconciles), bool), len(timeline.objects))[incarnations.object]
    missing = timeline.strings.apply(lookup(reconciles.error, last, 0), lambda error: "not found" in error)
    failing = (lookup(reconciles.outcome, last) == Outcome.ERROR) & ~missing
    late = lookup(reconciles.start, last) - incarnations.gone >= thresholds.STUCK_AFTER
    return guessed & failing & late & (evidence.last_created[incarnations.object] <= incarnations.gone)


def _is_stuck(evidence: Evidence, incarnation: int, idle: Span, tries: Array, touches: Array) -> bool:
    timeline = evidence.timeline
    incarnations, requests, reconciles = timeline.incarnations, timeline.requests, timeline.reconciles
    failures = tries[reconciles.outcome[tries] == Outcome.ERROR]
    refusals = touches[~np.isin(requests.failure[touches], _EXPECTED)]
    if max(len(failures), len(refusals)) >= thresholds.STUCK_ATTEMPTS:
        return idle.length >= thresholds.STUCK_AFTER
    polling = (reconciles.outcome[tries[-1:]] == Outcome.REQUEUE_AFTER).any()
    is_pod = timeline.objects.resource[incarnations.object[incarnation]] == timeline.strings.find("pods")
    waiting = polling or incarnations.gone[incarnation] != NONE or (is_pod and not evidence.finalizers[incarnation])
    patience = thresholds.STUCK_AFTER_WHEN_WAITING if waiting else thresholds.STUCK_AFTER
    if evidence.finalizers[incarnation]:
        return idle.length >= patience
    # With no body to show it held, it must have been seen alive that long.
    alive = touches[(requests.failure[touches] == Failure.NOTHING) & (requests.effect[touches] != Effect.DELETED)]
    return bool(requests.start[alive].max(initial=0) - idle.start >= patience)


# --- From a controller log alone


def _stuck_in_the_log(evidence: Evidence) -> Iterator[Deletion]:
    """Objects whose deletion no change shows, but whose reconciles say again and again that they are being deleted."""
    timeline = evidence.timeline
    reconciles = timeline.reconciles
    tries = known(timeline.lines.reconcile[evidence.lines_saying(*_BEING_DELETED)])
    shown = timeline.incarnations.object[timeline.incarnations.deleting != NONE]
    tries = tries[~np.isin(reconciles.object[tries], shown)]
    for own in groups(tries, timeline.keys[tries], least=thresholds.STUCK_ATTEMPTS):
        span = Span(int(reconciles.start[own[0]]), int(evidence.ends[own[-1]]))
        polling = reconciles.outcome[own[-1]] == Outcome.REQUEUE_AFTER
        lasting = span.length >= (thresholds.STUCK_AFTER_WHEN_WAITING if polling else thresholds.STUCK_AFTER)
        ongoing = evidence.goes_on(evidence.ends[own])
        failing = reconciles.outcome[own[-1]] == Outcome.ERROR
        if (lasting and (ongoing or failing)) or (not polling and evidence.fills_the_log(span)):
            span = Span(span.start, evidence.log_end(span.end)) if ongoing else span
            yield Deletion(int(reconciles.object[own[0]]), span, not ongoing, own[:0], own[:0], own)
