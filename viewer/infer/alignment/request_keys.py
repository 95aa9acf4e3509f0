"""Which key each operation was sent for. Which of the key's reconciles sent it is settled later.

A key's weight for an operation is

    (inactive + recent activity + nearness to its lines) * prior of the link + reports this conflict

and its probability is its share of all the weights. A few rounds of expectation-maximisation then favour the controller
that sent most operations of the type, and the key that used the object most.

For example, ConfigMap `k1-heat` is written 4 ms after Kiln `k1` was edited. The activity of `k1` is 10 / (10 + 4), and
the prior of its link 0.5, so it weighs 0.36. An inactive neighbour `k2` weighs 0.002 * 0.01.
"""

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.deletions import deleted_by_anyone
from viewer.infer.evidence import Evidence, Weight
from viewer.infer.relations import closest_links, sending_weights
from viewer.model.arrays import (
    TimeIndex,
    expand_ranges,
    flags_at,
    group_ids,
    join,
    lookup,
    mask_of,
    paired,
    rank_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import Link
from viewer.model.table import NONE, Array, Choice, Row, Table
from viewer.model.units import SECOND


class RequestKeys(Table):
    """A request, and a key that may have sent it."""

    operation: Row
    key: Row
    link: Choice
    affinity: Weight  # the part of the key's weight that does not rest on timing, against the best key's
    chance: Weight


def find_request_keys(evidence: Evidence, credited: Array) -> RequestKeys:
    """The likeliest keys for each request that is not `credited` yet, ordered by request and falling chance."""
    timeline, operations, keys = evidence.timeline, evidence.operations, evidence.keys
    key_process = timeline.controllers.process[keys.controller]
    process, client = _clients_of(evidence, np.unique(key_process[~evidence.is_exact]))
    anonymous = (operations.request == NONE) & flags_at(deleted_by_anyone(timeline), operations.change)
    free = np.flatnonzero((operations.creditable | anonymous) & ~mask_of(credited, len(operations)))
    which, row = join(operations.client[free] + 1, client + 1)
    if not len(which):
        return RequestKeys.of()
    rows, process = free[which], process[row]
    key, linked = evidence.close_links(Link.MENTIONING)
    which, row = join(operations.object[rows], linked)
    own = process[which] == key_process[key[row]]
    near, near_key = _logged_nearby(evidence, rows, process)
    is_near = process[near] == key_process[near_key]
    operation = rows[np.concatenate([which[own], near[is_near]])]
    candidate = np.concatenate([key[row[own]], near_key[is_near]])
    distinct = group_ids(operation, candidate)[1]
    distinct = distinct[
        evidence.may_act_as(keys.controller[candidate[distinct]], operations.client[operation[distinct]])
    ]
    operation, candidate = operation[distinct], candidate[distinct]
    link = closest_links(
        timeline,
        evidence.related,
        keys.object[candidate],
        operations.object[operation],
        operations.namespace[operation],
    )
    options = RequestKeys.of(len(operation), operation=operation, key=candidate, link=link)

    logging = evidence.nearness_to_lines(candidate, operations.start[operation])
    active = params.INACTIVE_WEIGHT + _recent_activity(evidence, options) + logging
    affinity = _priors(evidence, options) + params.REPORTS_CONFLICT_WEIGHT * logging / active * _reported(
        evidence, options
    )
    chance = _learn(evidence, options, active * affinity)
    options = options.updated(chance=chance, affinity=chance / active).take(sorted_order(operation, -chance))
    rank = rank_in_group(options.operation)
    options = options.take((rank == 0) | ((rank < params.MAX_CANDIDATES) & (options.chance >= params.P_CANDIDATE)))
    # What the keys that were dropped had goes to the others, if a close link makes one of those plausible.
    close = mask_of(options.operation[options.link <= Link.NAMED_AFTER], len(operations))[options.operation]
    total = np.where(close, np.bincount(options.operation, options.chance)[options.operation], 1)
    known = np.where(operations.client[options.operation] == NONE, params.P_OWN_DELETION, 1)
    options = options.updated(chance=options.chance / total * known)
    best = np.zeros(len(operations))
    np.maximum.at(best, options.operation, options.affinity)
    return options.updated(affinity=options.affinity / best[options.operation])


def _clients_of(evidence: Evidence, processes: Array) -> tuple[Array, Array]:
    """Pairs of a process and a client that it may act as. Several programs can write under one field manager."""
    clients = evidence.timeline.clients
    own = np.flatnonzero(np.isin(clients.process, processes))
    shared = np.flatnonzero(clients.manager_only & (clients.process != NONE))
    without = processes[~np.isin(processes, clients.process)]
    return (
        np.concatenate([clients.process[own], np.repeat(without, len(shared)), processes]),
        np.concatenate([own, np.tile(shared, len(without)), np.full(len(processes), NONE)]),
    )


def _logged_nearby(evidence: Evidence, rows: Array, process: Array) -> tuple[Array, Array]:
    """Pairs of a place in `rows` and a key that logged about then."""
    timeline, logged = evidence.timeline, np.flatnonzero(~evidence.is_exact[evidence.key])
    logged = logged[group_ids(evidence.key[logged], timeline.reconciles.start[logged])[1]]
    controllers = timeline.controllers.take_lazily(timeline.reconciles.controller[logged])
    index = TimeIndex(controllers.process, timeline.reconciles.start[logged] + controllers.timestamp_resolution // 2)
    place = index.position(process, evidence.operations.start[rows])
    which, near = expand_ranges(
        np.maximum(place - params.NEAREST_LOGGED, 0), np.minimum(place + params.NEAREST_LOGGED, len(logged))
    )
    return which, evidence.key[logged[index.order[near]]]


def _recent_activity(evidence: Evidence, options: RequestKeys) -> Array:
    """How lately one of the key's close relations was written to, or read by the same client."""
    operations, (key, linked) = evidence.operations, evidence.close_links()
    row, recent = join(linked, operations.object)
    before = lookup(recent, TimeIndex(key[row], recent).last_before(options.key, options.operation))
    is_activity = (lookup(operations.change, before) != NONE) | (
        lookup(operations.client, before) == operations.client[options.operation]
    )
    quiet = (operations.start[options.operation] - lookup(operations.end, before)) / SECOND
    return np.where(is_activity, params.ACTIVE_S / (params.ACTIVE_S + np.maximum(quiet, 0)), 0)


def _reported(evidence: Evidence, options: RequestKeys) -> Array:
    """Whether the request lost a conflict on an object that the key's lines report conflicts on."""
    operations, mentions = evidence.operations, evidence.timeline.conflict_mentions
    told = paired(lookup(evidence.key, evidence.timeline.lines.reconcile[mentions.line]), mentions.object)
    lost = operations.failure[options.operation] == Failure.STALE_VERSION
    return lost & np.isin(paired(options.key, operations.object[options.operation]), told)


def _priors(evidence: Evidence, options: RequestKeys) -> Array:
    timeline, keys = evidence.timeline, evidence.keys
    operations, strings, controllers = evidence.operations, timeline.strings, timeline.controllers
    prior = sending_weights(options.link)
    key, linked = evidence.close_links(Link.MENTIONED)
    kinds = paired(key, timeline.objects.resource[linked])
    has_none = ~np.isin(paired(options.key, operations.resource[options.operation]), kinds)
    prior[has_none & (options.link == Link.NEIGHBOUR)] *= params.NONE_OF_ITS_OWN_WEIGHT
    own = options.link == Link.ITSELF
    created = operations.effect[options.operation] == Effect.CREATED
    status = operations.subresource[options.operation] == strings.find("status")
    prior[np.where(own, created, status)] *= params.UNUSUAL_WEIGHT

    names = zip(strings.texts(controllers.name), strings.texts(controllers.kind), strict=True)
    named_for_kind = np.array([name.lower() == kind.lower() for name, kind in names], bool)
    prior[~named_for_kind[keys.controller[options.key]]] *= params.SECOND_CHOICE_WEIGHT

    stems = np.flatnonzero((options.link == Link.NAMED_AFTER) | (options.link == Link.SAME_NAME))
    length = strings.apply(timeline.objects.name[keys.object[options.key[stems]]], len, int)
    stem, first = group_ids(options.operation[stems], -length)
    prior[stems] *= params.SECOND_CHOICE_WEIGHT ** rank_in_group(options.operation[stems[first]])[stem]
    return prior


def _learn(evidence: Evidence, options: RequestKeys, weight: Array) -> Array:
    """A request is probably from the controller that sent most of its type, and the key that used its object most."""
    operations, keys, operation = evidence.operations, evidence.keys, options.operation.astype(np.intp)
    request_type = group_ids(
        operations.verb, operations.resource, operations.subresource, operations.effect == Effect.CREATED
    )[0][operation]
    kind = group_ids(keys.controller[options.key], request_type)[0]
    group, target = group_ids(kind, options.link)[0], operations.object[operation]
    pair, target = group_ids(options.key, target)[0], group_ids(target)[0]
    sent = np.bincount(target, run_starts(operation))[target]

    def shares(weights: Array) -> Array:
        return weights / (np.bincount(operation, weights)[operation] + params.NO_KEY_WEIGHT)

    chance, of_type, is_distant = shares(weight), np.bincount(group)[group], options.link > Link.TOUCHED
    for _ in range(params.LEARNING_ROUNDS):
        by_type = (np.bincount(group, chance)[group] - chance + 1) / (of_type + 1)
        by_pair = (np.bincount(pair, chance)[pair] - chance + 1) / (sent + 1)
        chance = shares(weight * 2 * by_type * np.where(is_distant, 2 * by_pair, 1))
    # Learning alone lets the likelier of two rivals take all, before the alignment has been asked. A rival is a key
    # with a close link, or one of a controller that sends such requests anyway.
    sends = np.bincount(kind, chance)[kind] / np.bincount(request_type, chance)[request_type]
    first = shares(weight * np.where(is_distant, sends, 1))
    return (first + chance) / 2
