"""Backoff stall: an object sleeps or retries without end.

It shows as failures in a row with growing pauses, in reconciles or else in requests or Events; as one error at a
flat pace for long; or as a long requeue delay asked for after a passing error. A poll that waits for something is none
of these, even when it is logged as an error. Nor are scattered errors, where successes are not logged.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Final

import numpy as np

from viewer.findings import thresholds
from viewer.findings.detectors.webhook_denial import read_refusal
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.events import Recurrence, name_subject, recurrences
from viewer.findings.evidence import CallType, Evidence
from viewer.findings.grouping import RowsOf, commonest, groups, share, split, typical
from viewer.model.arrays import flags_at, group_ids, lookup, run_starts, sorted_order
from viewer.model.objects import Effect, Failure, Role
from viewer.model.reconciles import Outcome, Wait
from viewer.model.recording import Verb
from viewer.model.snapshot import Case, End, Ending, Facts, Severity
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.model.workqueue import STOCK_BASE

_NAME: Final = re.compile(r"[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?")
# Troubles that pass within moments. "Not ready" and "waiting" are left out: those are polls.
_PASSING: Final = (" lock", "conflict", "has been modified", "is busy", "try again", "temporar", "transient")
_WAITING: Final = re.compile(r"wait|not (yet|ready)|in progress|pending|still ", re.IGNORECASE)
_FAILED: Final = re.compile(r"Fail|Err|BackOff")
_QUOTA: Final = re.compile(r"(?:exceeded|failed) quota: ([-.\w]*\w)")


class Sleep(Enum):
    """What came of a backoff or a requeue delay."""

    PENDING = auto()
    CUT_SHORT = auto()  # by an event
    SLEPT_THROUGH = auto()
    END_UNSEEN = auto()  # no later reconcile is logged
    ENDED_SOON_AFTER_CURE = auto()
    OUTLASTED_CURE = auto()


class FailureStreak(Facts):
    object: int
    failures: int
    error: str  # the last; "" where it only asked to be requeued
    longest_backoff: int
    flat: bool  # its pauses do not grow, as at a limiter's cap
    sleep: Sleep  # after the last failure
    slept: int  # since the cure, if there is one
    cure: int  # the first change during that sleep to an object that the error names, or NONE


class LongRequeue(Facts):
    object: int
    count: int
    delay: int
    error: str
    sleep: Sleep
    slept: int


class DoublingRetries(Facts):
    request: int  # the last
    call: CallType
    failures: int
    message: str
    longest_backoff: int


class FailureEvents(Facts):
    object: int
    events: Recurrence


def quota_in(error: str) -> str:
    """The name of the ResourceQuota that an error blames, or ""."""
    found = _QUOTA.search(error)
    return found[1] if found else ""


def detect(evidence: Evidence) -> Iterator[Draft]:
    """Reconciles tell most, so requests and Events speak only for a stall that these do not show."""
    by_name = RowsOf(evidence.timeline.objects.name)
    logged = [draft for failures in _streaks(evidence) for draft in _judge_streak(evidence, failures, by_name)]
    grave = [draft for draft in logged if draft.severity > Severity.INFO]
    errors = {draft.facts.error for draft in grave if isinstance(draft.facts, FailureStreak)}
    subjects = {draft.subject for draft in grave}
    yield from logged
    yield from _find_long_requeues(evidence)
    yield from _find_doubling_retries(evidence, errors)
    yield from (draft for draft in _find_failure_events(evidence) if draft.subject not in subjects)


def _case(error: str, *, ongoing: bool) -> Case:
    return Case.QUOTA if quota_in(error) else Case.STILL_FAILING if ongoing else Case.USUAL


# --- Reconciles that fail in a row, and how long the object then slept


def _streaks(evidence: Evidence) -> list[Array]:
    """Each key's failures in a row."""
    timeline = evidence.timeline
    # The garbage collector's retries on an unknown kind delay no object of its own, and are an unresolved owner.
    unmapped = timeline.strings.apply(timeline.reconciles.error, lambda error: "unable to get REST mapping" in error)
    failed = (timeline.reconciles.outcome >= Outcome.REQUEUE) & ~unmapped
    # A reconcile that is only inferred is no proof of a success. The pauses tell whether there was one.
    rows = np.flatnonzero(failed | ~timeline.reconciles.silent)
    rows = rows[sorted_order(timeline.keys[rows], timeline.reconciles.session[rows])]
    opens = run_starts(timeline.keys[rows], timeline.reconciles.session[rows], failed[rows])
    return split(rows[failed[rows]], opens[failed[rows]], thresholds.CAPPED_FAILURES)


def _judge_streak(evidence: Evidence, failures: Array, by_name: RowsOf) -> Iterator[Draft]:
    timeline, reconciles, last = evidence.timeline, evidence.timeline.reconciles, int(failures[-1])
    pauses = reconciles.start[failures[1:]] - evidence.ends[failures[:-1]]
    growing = pauses.max() >= thresholds.BACKOFF_GROWTH * max(pauses.min(), 1) or reconciles.delay_logged[last]
    growing = growing and len(failures) >= thresholds.STALL_FAILURES and _are_in_a_row(evidence, failures, pauses)
    flat = not growing and _is_at_a_cap(evidence, failures, pauses)
    if not (growing or flat):
        return
    asleep, following = int(evidence.ends[last]), int(evidence.next[last])
    # Where the log hides how many failures came before, the last pause is the best guess at the next.
    delay = int(reconciles.delay[last]) if reconciles.delay[last] != NONE else 2 * int(pauses[-1])
    if flat and not reconciles.delay_logged[last]:
        delay = typical(pauses[-thresholds.DOUBLINGS :])
    log_end, slack = evidence.log_end(asleep), int(evidence.resolutions[last])
    ongoing = following == NONE and log_end - asleep <= delay / thresholds.SLEPT_THROUGH + slack
    woke = int(reconciles.start[following]) if following != NONE else min(asleep + delay, log_end)
    if not flat and max(woke - asleep, int(pauses.max()), delay * ongoing) < thresholds.STALL_SLEEP:
        return

    subject, tried = int(reconciles.object[last]), span_of(reconciles.start[failures], evidence.ends[failures])
    error = timeline.strings[reconciles.error[last]]
    cure = _find_cure(evidence, by_name, error, subject, Span(asleep, woke))
    slept = woke - asleep if cure == NONE else max(0, woke - int(timeline.changes.latest[cure]))
    if cure != NONE:
        sleep = Sleep.OUTLASTED_CURE if ongoing or slept >= thresholds.OVERSLEEP else Sleep.ENDED_SOON_AFTER_CURE
    elif ongoing:
        sleep = Sleep.PENDING
    elif slept + slack < thresholds.SLEPT_THROUGH * delay:
        sleep = Sleep.CUT_SHORT
    else:
        sleep = Sleep.END_UNSEEN if following == NONE else Sleep.SLEPT_THROUGH
    yield Draft(
        kind=Kind.BACKOFF_STALL,
        severity=warning_if(sleep not in (Sleep.ENDED_SOON_AFTER_CURE, Sleep.CUT_SHORT)),
        subject=timeline.object_label(subject),
        span=Span(tried.start, woke),
        ongoing=ongoing,
        facts=FailureStreak(
            tried, subject, len(failures), error, max(delay, int(pauses.max())), flat, sleep, slept, cure
        ),
        case=_case(error, ongoing=sleep is Sleep.PENDING),
        counted=(proof_of(reconciles=failures),),
        proof=proof_of(
            objects=np.append(lookup(timeline.changes.object, np.array([cure])), subject),
            reconciles=failures,
            requests=evidence.requests_by.all_of(failures),
            changes=np.append(evidence.changes_by.all_of(failures), cure),
            waits=evidence.backoffs_after.all_of(failures),
        ),
        time_lost=slept if cure != NONE else woke - tried.start,
        pattern=(int(reconciles.controller[last]), _gist(error)),
        blamed=np.array([subject]),
        ending=Ending(End.FAILING, asleep + delay - log_end) if ongoing else _recovery(evidence, following),
    )


def _gist(error: str) -> str:
    """An error without its names and numbers, by which one cause is recognised in several objects."""
    return re.sub(r'"[^"]*"|\S*[\d/]\S*', "", error)


def _are_in_a_row(evidence: Evidence, failures: Array, pauses: Array) -> bool:
    """Where successes are not logged, only the pauses of backoff show that none came in between."""
    timeline, reconciles = evidence.timeline, evidence.timeline.reconciles
    if timeline.controllers.verbose[reconciles.controller[failures[0]]] or reconciles.delay_logged[failures[-1]]:
        return True
    slack = int(evidence.resolutions[failures[0]])
    # Events cut in and raise the count without a wait, so the pauses need only stay within the stock schedule.
    allowed = STOCK_BASE * np.exp2(np.minimum(np.arange(len(pauses)), 32)) / thresholds.SLEPT_THROUGH
    return _doubles(pauses, slack) or bool((pauses <= allowed + slack + thresholds.BACK_TO_BACK).all())


def _doubles(pauses: Array, slack: int = 0) -> bool:
    """Whether the pauses that lead up to the longest each double."""
    (low, high), peak = thresholds.DOUBLING_RANGE, int(np.argmax(pauses >= thresholds.NEARLY_ALL * pauses.max()))
    rise = pauses[: peak + 1][-thresholds.DOUBLINGS - 1 :]
    steps = (rise[1:] + slack >= low * (rise[:-1] - slack)) & (rise[1:] - slack <= high * (rise[:-1] + slack))
    # The step up to a cap may be any smaller one.
    steps[-1:] |= np.count_nonzero(pauses >= thresholds.NEARLY_ALL * pauses.max()) > 1
    return len(steps) == thresholds.DOUBLINGS and bool(steps.all())


def _is_at_a_cap(evidence: Evidence, failures: Array, pauses: Array) -> bool:
    """Even pauses that are very long, or that repeat one error for long."""
    timeline, usual = evidence.timeline, typical(pauses[-thresholds.FLAT_FAILURES :])
    slack = thresholds.LIMIT_TOLERANCE * usual + evidence.resolutions[failures[0]]
    if share(abs(pauses[-thresholds.FLAT_FAILURES :] - usual) <= slack) < thresholds.MOST:
        return False
    if usual >= thresholds.CAPPED_SLEEP:
        return True
    if len(failures) < thresholds.FLAT_FAILURES or pauses.sum() < thresholds.FLAT_FAILURES_LENGTH:
        return False
    errors = timeline.reconciles.error[failures]
    gists = np.unique(timeline.strings.apply(errors, _gist, object), return_inverse=True)[1]
    same = errors[-1] != 0 and share(gists == commonest(gists)) >= thresholds.NEARLY_ALL
    return bool(same and not _WAITING.search(timeline.strings[errors[-1]]))


def _find_cure(evidence: Evidence, by_name: RowsOf, error: str, subject: int, sleep: Span) -> int:
    """The first change during the sleep to another object that the error names, or NONE."""
    objects, changes = evidence.timeline.objects, evidence.timeline.changes
    words = np.array([evidence.timeline.strings.find(word) for word in set(_NAME.findall(error))], np.int64)
    named = by_name.all_of(words[words > 0])
    namespace = objects.namespace[named]
    near = (namespace == objects.namespace[subject]) | (namespace == 0) | np.isin(namespace, words)
    rows = evidence.changes_to.all_of(named[near & (named != subject)])
    rows = rows[(changes.latest[rows] > sleep.start) & (changes.earliest[rows] <= sleep.end)]
    # What the object's own retry writes, such as the child that was refused before, is the recovery and not its cause.
    retried = lookup(evidence.timeline.reconciles.object, evidence.senders[rows]) == subject
    made = (changes.effect[rows] == Effect.CREATED) & np.isin(changes.object[rows], evidence.children_of(subject))
    rows = rows[~retried & ~made]
    return int(rows.min()) if len(rows) else NONE


def _recovery(evidence: Evidence, following: int) -> Ending:
    if following == NONE:
        return Ending(End.NO_MORE_FAILURES)
    succeeded = evidence.timeline.reconciles.outcome[following] in (Outcome.SUCCESS, Outcome.REQUEUE_AFTER)
    return Ending(End.NEXT_SUCCEEDED if succeeded else End.NEXT_WITHOUT_ERROR)


# --- A long requeue delay after a passing error: a risk to tests, and a stall once it is slept through


def _find_long_requeues(evidence: Evidence) -> Iterator[Draft]:
    timeline, waits = evidence.timeline, evidence.timeline.waits
    long = np.flatnonzero((waits.kind == Wait.REQUEUE_AFTER) & (waits.due - waits.start >= thresholds.LONG_REQUEUE))
    if not len(long):
        return
    lines = evidence.lines_saying(*_PASSING)
    trouble = np.full(len(timeline.reconciles) + 1, NONE)
    trouble[timeline.lines.reconcile[lines]] = lines
    troubled, askers = trouble[:-1] != NONE, waits.reconcile[long]
    # A key that asks for the same delay when all is well is polling, trouble or not.
    timer = group_ids(timeline.keys[askers], timeline.reconciles.delay[askers])[0]
    long = long[~np.isin(timer, timer[~troubled[askers]])]
    for own in groups(long, timeline.keys[waits.reconcile[long]]):
        yield _from_requeues(evidence, own, int(trouble[waits.reconcile[own[0]]]), flags_at(troubled, waits.next[own]))


def _from_requeues(evidence: Evidence, own: Array, line: int, troubled_again: Array) -> Draft:
    timeline, waits, logs = evidence.timeline, evidence.timeline.waits, evidence.timeline.recording.logs
    subject, span = int(waits.object[own[0]]), span_of(waits.start[own], waits.end[own])
    asked, slept = waits.due[own] - waits.start[own], waits.end[own] - waits.start[own]
    # Where the next reconcile meets the same trouble, it had not passed and the sleep was no loss.
    through = (slept >= thresholds.SLEPT_THROUGH * asked) & (waits.next[own] != NONE) & ~troubled_again
    stalled = through | ((waits.next[own] == NONE) & (slept >= thresholds.LONG_REQUEUE))
    ongoing, lost = bool(waits.pending[own].any()), int(slept[stalled].sum())
    sleep = Sleep.SLEPT_THROUGH if stalled.any() else Sleep.CUT_SHORT if waits.overtaken[own].all() else Sleep.PENDING
    error = f"{timeline.strings[logs.message[line]]}: {timeline.strings[logs.error[line]]}".strip(": ")
    return Draft(
        kind=Kind.BACKOFF_STALL,
        severity=warning_if(stalled.any()),
        subject=timeline.object_label(subject),
        span=span,
        ongoing=ongoing,
        facts=LongRequeue(span, subject, len(own), int(asked.max()), error, sleep, lost),
        case=Case.LONG_REQUEUE,
        proof=proof_of(objects=[subject], reconciles=waits.reconcile[own], waits=own, lines=[line]),
        time_lost=lost,
        pattern=(LongRequeue, int(waits.controller[own[0]])),
        blamed=np.array([subject]),
        ending=Ending(End.ASLEEP) if ongoing else None,
        latent=True,
    )


# --- The same request failing at doubling pauses, from a client whose reconciles are not at hand


def _find_doubling_retries(evidence: Evidence, logged_errors: set[str]) -> Iterator[Draft]:
    requests = evidence.timeline.requests
    failed = (requests.failure != Failure.NOTHING) & ~requests.background & (requests.verb != Verb.WATCH)
    rows = np.flatnonzero(failed & evidence.has_role(requests.client, Role.CONTROLLER))
    same = (requests.client, requests.verb, requests.resource, requests.namespace, requests.name, requests.code)
    for tries in groups(rows, *(column[rows] for column in same), least=thresholds.STALL_FAILURES):
        pauses = np.diff(requests.start[tries])
        message = evidence.message_of(tries[-1])
        logged = share(evidence.request_senders[tries] != NONE) >= thresholds.MOST
        logged = logged or bool(message and any(message in error for error in logged_errors))
        if not logged and pauses.max() >= thresholds.STALL_SLEEP and _doubles(pauses):
            yield _from_requests(evidence, tries, int(pauses.max()))


def _from_requests(evidence: Evidence, tries: Array, longest: int) -> Draft:
    timeline, requests, last = evidence.timeline, evidence.timeline.requests, int(tries[-1])
    span, ongoing = span_of(requests.start[tries], requests.end[tries]), evidence.goes_on(requests.end[tries])
    collection = " in ".join(
        filter(None, (timeline.strings[ids[last]] for ids in (requests.resource, requests.namespace)))
    )
    target = evidence.targets(tries[-1:])
    return Draft(
        kind=Kind.BACKOFF_STALL,
        severity=Severity.WARNING,
        subject=collection if requests.object[last] == NONE else timeline.object_label(requests.object[last]),
        span=span,
        ongoing=ongoing,
        facts=DoublingRetries(span, last, evidence.request_type(tries), len(tries), evidence.message_of(last), longest),
        case=_case(evidence.message_of(last), ongoing=ongoing),
        proof=proof_of(objects=target, requests=tries),
        time_lost=span.length,
        pattern=(DoublingRetries, requests.client[last], requests.resource[last], requests.code[last]),
        blamed=target,
    )


# --- Warning Events that recur


def _find_failure_events(evidence: Evidence) -> Iterator[Draft]:
    timeline, events = evidence.timeline, evidence.timeline.events
    failed = events.is_warning & timeline.strings.apply(events.reason, lambda reason: bool(_FAILED.search(reason)))
    # A crashing pod's Events matter only while it is there.
    incarnations = timeline.incarnations
    gone = np.setdiff1d(incarnations.object, incarnations.object[incarnations.gone == NONE])
    for found in recurrences(evidence, failed & ~np.isin(events.object, gone), thresholds.STALL_FAILURES):
        crashing = found.is_crash_loop
        refused = "forbidden" in found.message or read_refusal(found.message)
        patience = thresholds.CRASHING_LENGTH if crashing else thresholds.FLAT_FAILURES_LENGTH
        if found.span.length < (thresholds.REFUSED_LENGTH if refused else patience):
            continue
        yield Draft(
            kind=Kind.BACKOFF_STALL,
            severity=warning_if(found.ongoing),
            subject=name_subject(timeline, found.object),
            span=found.span,
            ongoing=found.ongoing,
            facts=FailureEvents(found.span, found.object, found),
            case=Case.CRASH_LOOP if crashing else _case(found.message, ongoing=found.ongoing),
            proof=proof_of(objects=[found.object], events=found.rows),
            time_lost=found.span.length,
            pattern=(FailureEvents, found.reason, quota_in(found.message) or _gist(found.message)),
            blamed=np.array([found.object]),
        )
