"""A controller's *profile*: the parameters of the model that are learned from its log.

In the M step, each probability is a count of expected transitions, smoothed towards what was assumed (a Dirichlet
prior):

    p = (count + k * assumed) / (total + k)

With k = 3, if 9 of 9 reconciles ended after a status update, against an assumed 0.4, then p = 10.2 / 12 = 0.85.
Each scale of time is a geometric mean, smoothed in the same way.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.alignment.slots import Slots, common_types
from viewer.infer.evidence import Keys, Seconds, Weight, logs_every_reconcile
from viewer.model.arrays import flags_at, group_ids, lookup, mask_of
from viewer.model.table import NONE, Array, Flag, Row, Table
from viewer.model.timeline import Timeline

_ANNOUNCEMENT = re.compile(r"((start|begin)\w* )?reconcil", re.IGNORECASE)


class Transitions(Table):
    """A reconcile's start, or a further request of a reconcile, with the probability that it was so."""

    slot: Row
    starts: Flag
    chance: Weight
    chosen: Flag  # part of the one history that is shown
    logged: Row  # the reconcile, or NONE for a silent one
    opened: Row  # the slot at which the reconcile started
    start: Seconds
    lag: Seconds  # since the key was ready, or since the reconcile's last activity
    prompt: Weight  # the share of a start that is a prompt answer to an event
    lingered: Weight  # one that waited for the unseen end of the reconcile before
    queued: Weight  # one that waited for a worker
    spontaneous: Weight  # and the share that is due to no event and no known timer
    # The reconcile before, for a start.
    after_logged: Row
    after_last: Row
    after_active: Seconds
    after_end: Seconds


@dataclass(frozen=True, eq=False)
class ControllerProfile:
    """Indexed by controller first."""

    signature: Array  # per logged reconcile: its type
    announces: Array  # a line opens every reconcile, so silence is not learned
    p_request: Array  # [last request type, next request type]; 0 stands for the reconcile's start and for its end
    p_messages: Array  # [follows a failure, first request type, signature]; signature 0 is silence
    reaction: Array  # the scale from ready to the first request
    step: Array  # the scale from one request to the next
    ending: Array  # the scale from the last request to a line that is the reconcile's only one
    slow: Array  # the share of steps that take far longer
    parallel: Array  # the share of steps that begin before the last request was answered
    later: Array  # the share of first lines that are not the first thing their reconcile does
    waits: Array  # [contention]: the probability that a ready key finds no worker free
    lingers: Array  # the share of reconciles that run on after the last that is seen of them
    linger: Array  # the scale of that
    spontaneous: Array  # by key
    count_penalty_weight: float = params.COUNT_PENALTY  # see `count_penalty` in model.h


def silent_shares(profile: ControllerProfile) -> Array:
    """For each controller, the share of its reconciles that log nothing."""
    return (profile.p_request[:, 0] * profile.p_messages[:, 0, :, 0]).sum(axis=1)


def assume_profile(timeline: Timeline, keys: Keys, logged: LoggedReconciles, slots: Slots) -> ControllerProfile:
    count, controller = len(timeline.controllers), keys.controller[logged.key]
    signature = common_types(controller, logged.signature)
    sent = slots.operation != NONE
    frequencies = _frequencies(count, slots.controller[sent], slots.request_type[sent], slots.chance[sent])
    request_types = (1 - params.P_STOPS) * frequencies
    request_types[:, 0] = params.P_STOPS
    silent = np.where(np.arange(params.TYPES) == 0, params.P_SILENT_IF_IDLE, params.P_SILENT_IF_BUSY)
    weight, announces = _silence_weights(timeline, controller, logged)
    silent = np.stack([silent, silent * (1 - params.P_FAILS_AGAIN)]) * weight[:, None, None]
    odds = np.where(logged.failed, params.P_FAILS_AGAIN / (1 - params.P_FAILS_AGAIN), 1)
    # In a loop of two alternating reconciles, nothing else tells which of them is the one that writes.
    fewest = np.full(count, np.iinfo(np.int32).max, np.int32)
    np.minimum.at(fewest, controller, logged.line_count)
    says_more = np.where(logged.line_count > fewest[controller], params.SAYS_MORE_WEIGHT, 1)
    idle, busy = (
        np.stack([_frequencies(count, controller, signature, weight * each) for weight in (1 / odds, odds)], axis=1)
        for each in (1 / says_more, says_more)
    )
    p_messages = (1 - silent)[..., None] * np.stack([idle, *[busy] * (params.TYPES - 1)], axis=2)
    p_messages[..., 0] = silent
    p_request = np.repeat(request_types[:, None, :], params.TYPES, axis=1)
    scale = np.full(count, params.STEP_SCALE_S)
    return ControllerProfile(
        signature,
        announces,
        p_request,
        p_messages,
        reaction=scale,
        step=scale,
        ending=scale,
        slow=np.full(count, params.P_SLOW_STEP),
        parallel=np.full(count, params.P_PARALLEL),
        later=np.full(count, params.P_LINE_COMES_LATER),
        waits=np.tile(params.P_WAITS, (count, 1)),
        lingers=np.full(count, params.P_LINGERS),
        linger=np.full(count, params.LINGER_SCALE_S),
        spontaneous=np.full(len(keys), params.SPONTANEOUS_RATE),
    )


def _silence_weights(timeline: Timeline, controller: Array, logged: LoggedReconciles) -> tuple[Array, Array]:
    """For each controller, how much of the usual silence to expect, and whether its log says that it is so.

    A message that opens all types of reconcile is probably written by every one.
    """
    count = len(timeline.controllers)
    opening = group_ids(controller, logged.opening)[0]
    usual_opening = ~logged.only_end & (
        np.bincount(opening)[opening] >= params.OPENING_SHARE * np.bincount(controller)[controller]
    )
    rows = np.flatnonzero(usual_opening & ~logged.failed)
    types = np.bincount(controller[rows[group_ids(controller[rows], logged.signature[rows])[1]]], minlength=count)
    says_so = timeline.strings.apply(logged.opening[rows], lambda message: bool(_ANNOUNCEMENT.match(message)))
    every, announces = logs_every_reconcile(timeline), mask_of(controller[rows[says_so]], count)
    weight = np.select([every, announces | (types > 1)], [params.P_LOST, params.EARLY_RETURN_WEIGHT], 1.0)
    return weight, every | announces


def lenient(profile: ControllerProfile) -> ControllerProfile:
    """To start learning from: a reconcile that does nothing and says nothing costs nothing.

    If it did, one long reconcile that swallows many events would win, and teach that silent reconciles are rare.
    """
    p_request, p_messages = profile.p_request.copy(), profile.p_messages.copy()
    p_request[:, 0, 0] = 1
    p_messages[~profile.announces, 0, 0, 0] /= params.P_SILENT_IF_IDLE
    return replace(profile, p_request=p_request, p_messages=p_messages, count_penalty_weight=params.FIRST_COUNT_PENALTY)


def learn_profile(
    assumed: ControllerProfile, keys: Keys, logged: LoggedReconciles, slots: Slots, transitions: Transitions
) -> ControllerProfile:
    at = slots.take(transitions.slot)
    controller, chance, starts = at.controller, transitions.chance, transitions.starts
    after_sent = transitions.after_last != NONE
    late = ~starts & ~after_sent  # a first request, by a reconcile that was counted as sending none
    last_type = lookup(slots.request_type, transitions.after_last, 0)
    p_request, p_messages = np.zeros_like(assumed.p_request), np.zeros_like(assumed.p_messages)
    none = np.zeros(len(transitions), np.int64)
    _count_by_key(
        p_request,
        np.tile(at.key, 3),
        np.tile(controller, 3),
        np.concatenate([np.where(starts | late, 0, last_type), none, last_type]),
        np.concatenate([at.request_type, none, none]),
        np.concatenate([chance, -chance * late, chance * (starts & after_sent)]),
    )
    after_failure = (flags_at(logged.failed, transitions.after_logged) & starts).astype(int)
    signature = lookup(assumed.signature, transitions.logged, 0)
    np.add.at(
        p_messages, (controller, after_failure, at.request_type, signature), chance * ((starts | late) & at.covered)
    )
    np.add.at(p_messages, (controller, after_failure, none, signature), -chance * (late & at.covered))

    def total(weights: Array) -> Array:
        return np.bincount(controller, chance * weights, len(assumed.step))

    def scale(weights: Array, lag: Array = transitions.lag, usual: float = params.STEP_SCALE_S) -> Array:
        # The mean logarithm of such a lag is one less than that of its scale.
        logs = total(weights * (np.log(np.maximum(lag, params.SHORTEST_S)) + 1))
        return np.exp(
            (logs + params.PROFILE_PRIOR_COUNT * np.log(usual)) / (total(weights) + params.PROFILE_PRIOR_COUNT)
        )

    rest, woke = (
        starts * np.log1p(np.maximum(transitions.start - transitions.after_end, 0)),
        starts * transitions.spontaneous,
    )
    usual = ((total(woke) + 1) / (total(rest) + 1 / params.SPONTANEOUS_RATE))[keys.controller]
    rests, wakings = (np.bincount(at.key, chance * each, len(keys)) for each in (rest, woke))
    ending = lookup(logged.first, transitions.after_logged, 0) - transitions.after_active
    # A coarse stamp cannot tell whether the line came at once.
    timed = starts & flags_at((logged.resolution < params.STEP_SCALE_S) & ~logged.only_end, transitions.logged)
    later = timed & (at.opens < lookup(logged.opens, transitions.logged))
    long = transitions.lag > params.SLOW_STEP_S
    since_end, lingered = at.opens - transitions.after_end, starts * transitions.lingered
    # Only a key that was enqueued before its reconcile's last activity shows whether that ran on.
    at_once = starts * transitions.prompt * (transitions.lag >= since_end - params.SHORTEST_S)
    p_messages = _blend(p_messages, assumed.p_messages)
    # A silent reconcile fits any event and any stray request, so learning alone would find ever more of them.
    limit = np.where(assumed.announces[:, None, None], assumed.p_messages[..., 0], 1)
    p_messages[..., 0] = np.minimum(p_messages[..., 0], limit)
    return ControllerProfile(
        assumed.signature,
        assumed.announces,
        _blend(p_request, assumed.p_request),
        p_messages / p_messages.sum(axis=-1, keepdims=True),
        reaction=scale(starts * transitions.prompt * (at.operation != NONE) + (late & ~long)),
        step=scale(~starts & ~late & ~long & (transitions.lag >= 0)),
        ending=np.minimum(
            scale(starts * flags_at(logged.only_end, transitions.after_logged), ending), params.SLOW_STEP_S
        ),
        slow=np.minimum((total(~starts & long) + 10 * params.P_SLOW_STEP) / (total(~starts) + 10), 0.5),
        parallel=(total(~starts & ~late & (transitions.lag < 0)) + 10 * params.P_PARALLEL)
        / (total(~starts & ~late) + 10),
        later=(total(later) + params.PROFILE_PRIOR_COUNT * params.P_LINE_COMES_LATER)
        / (total(timed) + params.PROFILE_PRIOR_COUNT),
        waits=_waits(assumed.waits, at, transitions),
        lingers=(total(lingered) + params.PROFILE_PRIOR_COUNT * params.P_LINGERS)
        / (total(lingered + at_once) + params.PROFILE_PRIOR_COUNT),
        linger=np.minimum(scale(lingered, since_end, params.LINGER_SCALE_S), params.MAX_LINGER_SCALE_S),
        spontaneous=(wakings + params.PROFILE_PRIOR_COUNT * usual) / (rests + params.PROFILE_PRIOR_COUNT),
    )


def _waits(assumed: Array, at: Slots, transitions: Transitions) -> Array:
    waited, answered = np.zeros_like(assumed), np.zeros_like(assumed)
    np.add.at(waited, (at.controller, at.contention), transitions.chance * transitions.starts * transitions.queued)
    np.add.at(
        answered,
        (at.controller, at.contention),
        transitions.chance * transitions.starts * (transitions.queued + transitions.prompt + transitions.lingered),
    )
    return (waited + params.PROFILE_PRIOR_COUNT * assumed) / (answered + params.PROFILE_PRIOR_COUNT)


def _count_by_key(counts: Array, key: Array, controller: Array, last: Array, then: Array, chance: Array) -> None:
    """A key in a loop does the same thing over and over, which says little about the other keys."""
    cell, first = group_ids(key, last, then)
    seen = np.maximum(np.bincount(cell, chance), 0)
    np.add.at(counts, (controller[first], last[first], then[first]), seen / np.sqrt(np.maximum(seen, 1)))


def _frequencies(count: int, controller: Array, label: Array, weight: Array) -> Array:
    counts = np.bincount(controller * params.TYPES + label, weight, count * params.TYPES).reshape(count, -1)
    return counts / (counts.sum(axis=1, keepdims=True) + 1e-9)


def _blend(counts: Array, assumed: Array) -> Array:
    counts = np.maximum(counts, 0)
    return (counts + params.PROFILE_PRIOR_COUNT * assumed) / (
        counts.sum(axis=-1, keepdims=True) + params.PROFILE_PRIOR_COUNT
    )
