"""The solver for logs that leave reconciles out or stamp them coarsely: a hidden semi-Markov model of each key.

Hidden is the key's true sequence of reconciles. Seen are its events and requests on the audit clock, and those of its
reconciles that logged something, in order but perhaps stamped only to the second. docs/sparse-logs.md has an example.

1. `request_keys` gives each operation to a key, so that keys can be aligned apart.
2. `slots` cuts each key's time into the places where a reconcile can start.
3. model.h gives the probability of each thing that can happen at a slot, from a `profile` of the controller.
4. `forward_backward` sums over all the histories that the model allows, and picks one to show.
5. Steps 3 and 4 are repeated on a sample to learn the profile and the firing rates (expectation-maximisation).
6. `history` reads bounds, silent reconciles, senders and causes off the result.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.claims import Claims, assume_claims, foreign_weights, learn_claims
from viewer.infer.alignment.enqueues import find_events
from viewer.infer.alignment.forward_backward import Beam, QueueModel, align
from viewer.infer.alignment.history import History, joined, read_history, to_solution
from viewer.infer.alignment.logged import LoggedReconciles, find_logged
from viewer.infer.alignment.profile import assume_profile, learn_profile, lenient
from viewer.infer.alignment.request_keys import find_request_keys
from viewer.infer.alignment.segments import Segments, batches, cut_segments, is_crowded, sample_of
from viewer.infer.alignment.slots import Slots, cut_slots
from viewer.infer.events import Events
from viewer.infer.evidence import Evidence, Keys
from viewer.infer.rates import FiringRates, predicate_groups
from viewer.infer.solution import Solution
from viewer.model.arrays import expand_ranges, flags_at, group_ids, lookup, previous_in_group, sorted_order
from viewer.model.objects import Changes, Effect
from viewer.model.table import NONE, Array


def solve(evidence: Evidence, credited: Array) -> Solution:
    """`credited` are the operations that already have a sender."""
    if evidence.is_exact.all():
        return Solution()
    with ThreadPoolExecutor(1) as thread:
        finding = thread.submit(find_logged, evidence)
        candidates, logged = find_request_keys(evidence, credited), finding.result()
    own = candidates.take(candidates.chance >= params.P_CANDIDATE)
    if not len(own) and not len(logged):
        return Solution()
    events = find_events(evidence, logged, own)
    slots = cut_slots(evidence, logged, own, events)
    segments = cut_segments(slots)
    sample = sample_of(segments, slots)
    model = _learn_model(evidence, slots, logged, events, sample)
    # A crowd of reconciles needs a wider search, and a log short enough to learn from whole can afford one throughout.
    is_short = len(sample) == len(segments)
    # Where all are logged, no silent one can make up for a history that was dropped too soon.
    widest = is_short & evidence.timeline.controllers.verbose[slots.controller[segments.core]]
    wide = ~widest & (is_crowded(segments, slots, logged) | is_short)
    beams = ((widest, params.WIDEST_BEAM), (wide, params.WIDE_BEAM), (~widest & ~wide, params.NARROW_BEAM))
    parts = [(segments.take(rows), Beam(*beam)) for rows, beam in beams]

    def read(job: tuple[Segments, Beam]) -> History:
        return read_history(model, *align(model, *job))

    with ThreadPoolExecutor(params.THREADS) as threads:
        history = joined(model, threads.map(read, [(batch, beam) for part, beam in parts for batch in batches(part)]))
    return to_solution(evidence, model, history, logged, events, candidates)


def _learn_model(
    evidence: Evidence, slots: Slots, logged: LoggedReconciles, events: Events, sample: Segments
) -> QueueModel:
    keys, limit = evidence.keys, params.MAX_SUPPORT_WEIGHT
    in_sample = expand_ranges(sample.core, sample.core_end)[1]
    rows = slots.event[in_sample]
    rows = rows[flags_at(~events.doubtful, rows)]
    assumed, sampled = assume_profile(evidence.timeline, keys, logged, slots), events.take(rows)
    profile, rate, support = lenient(assumed), np.clip(events.prior, *params.RATE_LIMITS), np.ones(len(events))
    claims, model = assume_claims(slots), QueueModel(slots, logged, assumed)
    before = _write_before(evidence.timeline.changes)
    for _ in range(params.LEARNING_ROUNDS):
        rate = np.minimum(rate, _p_changed(evidence, events, slots, claims, before))
        model.believe(profile, rate, foreign_weights(slots, claims))
        transitions, causes = align(model, sample, Beam(*params.LEARNING_BEAM))
        profile = learn_profile(assumed, keys, logged, slots, transitions)
        claims = learn_claims(slots, claims, in_sample, transitions)
        causes = causes.take(causes.event >= 0)
        fired = np.bincount(causes.event, causes.chance, len(events))[rows]
        # Transitions too unlikely to keep leave a little probability uncounted.
        fired = np.clip(fired, rate[rows] / limit, 0.9999)
        ratio = (fired / (1 - fired)) / (rate[rows] / (1 - rate[rows]))
        # Where another event explains the start anyway, the beam's small errors would add up over a whole group.
        ratio /= np.clip(ratio, 1 / params.NO_SUPPORT_WEIGHT, params.NO_SUPPORT_WEIGHT)
        silence = profile.p_messages[keys.controller[sampled.key], 0, 0, 0] / params.MOSTLY_SILENT_SHARE
        coincidence = np.where(sampled.prior < params.P_FAR_FETCHED, params.COINCIDENCE_WEIGHT, 1)
        support[rows] = np.clip(ratio, np.clip(silence, 1 / limit, 1), limit) / coincidence
        # Events that would each explain a start alone rise together and then fall together, unless they go half way.
        rate[rows] = (rate[rows] + _rates(sampled, keys, support[rows])) / 2
    rate = np.minimum(_rates(events, keys, support), _p_changed(evidence, events, slots, claims, before))
    model.believe(profile, rate, foreign_weights(slots, claims))
    return model


def _write_before(changes: Changes) -> Array:
    """For each write of unknown effect, the one before it to the same place if that is unknown too, or NONE."""
    before = previous_in_group(group_ids(changes.object, changes.subresource)[0])
    unknown = changes.effect == Effect.UNKNOWN
    return np.where(unknown & flags_at(unknown, before), before, NONE)


def _p_changed(evidence: Evidence, events: Events, slots: Slots, claims: Claims, before: Array) -> Array:
    """For each event, the most that its rate can be. Without bodies, a key's repeated write may well change nothing."""
    changes, requests = evidence.timeline.changes, claims.slot[sorted_order(claims.fit * claims.affinity)]
    author = np.full(len(changes) + 1, NONE)
    author[evidence.operations.change[slots.operation[requests]]] = slots.key[requests]
    author = author[:-1]
    repeats = (author != NONE) & (author == lookup(author, before))
    return np.where(flags_at(repeats, events.change), params.P_REPEAT_CHANGES, 1)


def _rates(events: Events, keys: Keys, support: Array) -> Array:
    if not len(events):
        return support
    # The evidence for one key alone is too thin here, so the finest level is left out.
    groups, muted = predicate_groups(events, keys)
    return np.clip(FiringRates(events.prior, groups[:-1], muted).given(support), *params.RATE_LIMITS)
