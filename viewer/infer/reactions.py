"""Which write answers which change, for controllers whose own log is not at hand.

A controller's write, the follower, is weighed against the latest changes to related objects, its possible leaders:

    weight = w * a^n / (1 + (age / h)^2)        confidence = weight / (sum of weights + weight of no leader)

w depends on the relation, and is far less for the client's own change. n counts how often the client has sent the same
write since, and a < 1. h is a half-life. A cause ages slowly while the controller is busy, as it may be waiting in the
queue, and fast while it is idle. For example, a dependent created 200 ms after an edit of its owner by an idle
controller has weight 0.8 / 2 if nothing else came before, against 0.04 for no leader.

Something always comes before a write, so a link that no owner reference backs must also beat chance. A leader falls
into a pause of length I between two of the client's writes to a resource, g before its end. If the two have nothing to
do with each other, then for the latest of k such changes

    u = 1 - (1 - g / I)^k

is uniform from 0 to 1. Fisher's method adds up -ln u over all links of one type, such as "a Pod's status, then this
client's write to an EndpointSlice in its namespace". A leader counts once, however many writes follow it.

Two controllers that answer the same change beat chance too. For Kubernetes's own, what they watch is known.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Operations, find_operations, stored_at
from viewer.infer.identities import components_of_clients
from viewer.infer.relations import find_related
from viewer.model.arrays import (
    TimeIndex,
    flags_at,
    group_ids,
    join,
    lookup,
    paired,
    rank_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.objects import Effect, Role, WriteReactions
from viewer.model.reconciles import Link, Relation
from viewer.model.recording import Verb
from viewer.model.table import NONE, Array, Choice, Probability, Row, Table
from viewer.model.timeline import Timeline

_WORKLOADS: Final = ("replicasets", "replicationcontrollers", "statefulsets", "daemonsets", "jobs")
# What can make kube-controller-manager create or update a resource, beside a change to that resource.
_BUILT_IN_LEADERS: Final = {
    "deployments": ("replicasets", "pods", "horizontalpodautoscalers"),
    "replicasets": ("deployments", "pods", "horizontalpodautoscalers"),
    "statefulsets": ("pods", "controllerrevisions", "horizontalpodautoscalers"),
    "daemonsets": ("pods", "controllerrevisions", "nodes"),
    "jobs": ("cronjobs", "pods"),
    "cronjobs": ("jobs",),
    "pods": (*_WORKLOADS, "nodes", "persistentvolumeclaims"),
    "endpoints": ("services", "pods"),
    "endpointslices": ("services", "pods", "nodes"),
    "poddisruptionbudgets": ("pods",),
    "serviceaccounts": ("namespaces", "pods"),
}


class _Pairs(Table):
    leader: Row  # an operation, as is the follower
    follower: Row
    relation: Choice
    confidence: Probability


def with_reactions(timeline: Timeline) -> Timeline:
    operations, clients = find_operations(timeline), timeline.clients
    unlogged = flags_at((clients.role == Role.CONTROLLER) & (clients.process == NONE), operations.client)
    is_follower = unlogged & (operations.verb >= Verb.CREATE) & ~operations.background
    followers = np.flatnonzero(is_follower & (operations.effect != Effect.DRY_RUN))
    if not len(followers):
        return timeline
    found = _Pairs.concat(_Search(timeline, operations, followers).candidates())
    found = found.take(sorted_order(-found.confidence))
    found = found.take(group_ids(found.follower, found.leader)[1])
    total = np.bincount(found.follower, found.confidence, len(operations)) + params.NO_LEADER_WEIGHT
    least, most = params.P_REACTION_LIMITS
    reactions = WriteReactions.of(
        len(found),
        leader_change=operations.change[found.leader],
        follower=operations.request[found.follower],
        follower_change=operations.change[found.follower],
        relation=found.relation,
        confidence=np.minimum(found.confidence / total[found.follower], most),
    )
    return replace(timeline, reactions=reactions.take(reactions.confidence >= least))


class _Search:
    def __init__(self, timeline: Timeline, operations: Operations, followers: Array) -> None:
        self.timeline, self.operations, self.followers = timeline, operations, followers
        self.writes = np.flatnonzero((operations.change != NONE) & ~operations.background)
        self.stored = lookup(stored_at(timeline.changes), operations.change)
        self.sent = TimeIndex(operations.client[followers], operations.start[followers])
        ordered = followers[self.sent.order]
        gaps = np.diff(operations.start[ordered], prepend=operations.start[ordered[:1]])
        self.aged = np.zeros(len(operations))
        self.aged[ordered] = np.cumsum(_ageing(np.where(run_starts(operations.client[ordered]), 0, gaps)))
        same_target = group_ids(
            operations.client[followers], operations.object[followers], operations.subresource[followers]
        )
        self.target = np.full(len(operations), NONE)
        self.target[followers] = same_target[0]
        self.by_target = TimeIndex(same_target[0], operations.start[followers])
        self.component = components_of_clients(timeline)
        find = timeline.strings.find
        self.known_pairs = np.array(
            [
                (find(written), find(each))
                for written, leaders in _BUILT_IN_LEADERS.items()
                for each in (written, *leaders)
            ]
        ).T

    def candidates(self) -> Iterator[_Pairs]:
        operations, writes, followers = self.operations, self.writes, self.followers
        same_name = np.where(operations.name != 0, group_ids(operations.resource, operations.name)[0], NONE)
        for role, stream in (
            (("itself", Relation.OWN_OBJECT), operations.object),
            (("original", Relation.SAME_NAME), same_name),
            (("neighbour", Relation.MAPPING), operations.namespace),
            (("stranger", Relation.MAPPING), np.zeros(len(operations), np.int8)),
        ):
            yield from self._latest(role, writes, stream[writes], followers, stream[followers])

        written = np.unique(operations.object[np.concatenate([writes, followers])])
        written = written[written != NONE]
        related = find_related(self.timeline, written)
        for links, upward, downward, relation in (
            ((Link.OWNER,), "owner", "dependent", Relation.OWNER_REFERENCE),
            ((Link.SAME_NAME, Link.NAME_STEM, Link.MENTIONED), "named parent", "named child", Relation.MAPPING),
        ):
            parents = related.take(np.isin(related.link, links))
            parents = parents.take(rank_in_group(parents.subject) < params.MAX_PARENTS)
            row, pair = join(operations.object[followers], parents.subject)
            yield from self._latest(
                (upward, relation), writes, operations.object[writes], followers[row], parents.other[pair]
            )
            row, pair = join(operations.object[writes], parents.subject)
            yield from self._latest(
                (downward, relation), writes[row], parents.other[pair], followers, operations.object[followers]
            )

    def _latest(
        self, role: tuple[str, Relation], writes: Array, stream: Array, followers: Array, wanted: Array
    ) -> Iterator[_Pairs]:
        """The last write in the stream that each follower wants, and if that is its own, the last by another."""
        operations, index = self.operations, TimeIndex(stream, self.stored[writes])
        (foreign_weight, own_weight), relation = params.LEADER_WEIGHTS[role[0]], role[1]
        last = index.last_before(wanted, operations.start[followers])
        found = (last != NONE) & (wanted != NONE)
        pause_began = self._previous_starts(followers, wanted)[found]
        followers, wanted, last = followers[found], wanted[found], last[found]
        is_own = operations.client[writes[last]] == operations.client[followers]

        opens_stream = run_starts(stream[index.order])
        opens_turn = opens_stream | run_starts(operations.client[writes[index.order]])
        turn = np.maximum.accumulate(np.where(opens_turn, np.arange(len(writes)), 0))
        before_turn = np.empty(len(writes), np.int64)
        before_turn[index.order] = np.where(opens_stream[turn], NONE, index.order[turn - 1])
        foreign = lookup(writes, np.where(is_own, before_turn[last], last))
        rows = np.flatnonzero(foreign != NONE)
        rows = rows[self._is_watched(foreign[rows], followers[rows])]
        if relation in (Relation.SAME_NAME, Relation.MAPPING):
            rivals = index.position(wanted, lookup(self.stored, foreign) + 1) - index.position(wanted, pause_began)
            rows = rows[self._beats_chance(foreign[rows], followers[rows], pause_began[rows], rivals[rows])]
        yield self._weighed(relation, foreign_weight, foreign[rows], followers[rows])
        if own_weight:
            is_own &= self._is_watched(writes[last], followers)
            leader, followers = writes[last[is_own]], followers[is_own]
            recent = self._sent_since(followers, operations.start[followers] - params.LOOP_PERIOD)
            loops = (recent >= params.LOOP_WRITES) & (self.target[leader] == self.target[followers])
            loops &= operations.change[followers] != NONE
            yield self._weighed(relation, np.where(loops, params.OWN_IN_LOOP_WEIGHT, own_weight), leader, followers)

    def _previous_starts(self, followers: Array, stream: Array) -> Array:
        """When each follower's client last wrote its resource for this stream, or as long ago as a cause can be."""
        start = self.operations.start[followers]
        group = group_ids(self.operations.client[followers], self.operations.resource[followers], stream)[0]
        previous = TimeIndex(group, start).last_before(group, start)
        return np.maximum(lookup(start, previous), start - params.REACTION_REACH)

    def _is_watched(self, leader: Array, follower: Array) -> Array:
        """False where a component of Kubernetes is known not to act on the leader. Any change may end in a deletion."""
        operations, (written, watched) = self.operations, self.known_pairs
        resource = operations.resource[follower]
        component, leading = self.component[operations.client[follower]], operations.resource[leader]
        both = (written > 0) & (watched > 0)
        listed = np.isin(paired(resource, leading), paired(written[both], watched[both]))
        listed |= (operations.verb[follower] >= Verb.DELETE) | ~np.isin(resource, written[both])
        of_node = np.isin(leading, [self.timeline.strings.find(each) for each in ("pods", "nodes")])
        return np.where(np.isin(component, ("kubelet", "kube-scheduler")), of_node, listed | (component == ""))

    def _beats_chance(self, leader: Array, follower: Array, pause_began: Array, rivals: Array) -> Array:
        """Whether each link is of a type whose leaders end the client's pauses. `rivals` changes fell in each pause."""
        operations = self.operations
        kind, first = group_ids(
            operations.resource[leader],
            operations.subresource[leader],
            operations.client[follower],
            operations.resource[follower],
        )
        start, stored = operations.start[follower], self.stored[leader]
        rows = np.flatnonzero(stored > pause_began)
        rows = rows[group_ids(kind[rows], leader[rows])[1]]
        share = (start[rows] - stored[rows] + operations.time_uncertainty[leader[rows]]) / (start - pause_began)[rows]
        chance = 1 - (1 - np.minimum(share, 1)) ** np.maximum(rivals[rows], 1)
        # Under chance, -ln u has mean 1 and variance 1.
        excess = np.bincount(kind[rows], -np.log(np.maximum(chance, params.P_COINCIDENCE)) - 1, len(first))
        return (excess > params.MIN_EXCESS * np.sqrt(np.bincount(kind[rows], minlength=len(first))))[kind]

    def _sent_since(self, follower: Array, time: Array) -> Array:
        """How often each follower's client has sent the same write since then."""
        operations, target = self.operations, self.target[follower]
        sent = self.by_target.position(target, operations.start[follower]) - self.by_target.position(target, time)
        return np.where(operations.object[follower] == NONE, 0, sent)

    def _weighed(self, relation: Relation, weight: Array | float, leader: Array, follower: Array) -> _Pairs:
        operations = self.operations
        near = operations.start[follower] - self.stored[leader] < params.REACTION_REACH
        leader, follower, weight = leader[near], follower[near], np.broadcast_to(weight, near.shape)[near]
        answer = self.followers[self.sent.first_from(operations.client[follower], self.stored[leader])]
        age = _ageing(operations.start[answer] - self.stored[leader]) + self.aged[follower] - self.aged[answer]
        answers_so_far = np.minimum(self._sent_since(follower, self.stored[leader]), params.LOOP_WRITES)
        confidence = weight * params.ANSWERED_WEIGHT**answers_so_far / (1 + (age / params.REACTION_HALF_LIFE) ** 2)
        return _Pairs.of(len(leader), leader=leader, follower=follower, relation=relation, confidence=confidence)


def _ageing(gap: Array) -> Array:
    return np.where(gap < params.BUSY_GAP, gap * params.BUSY_AGEING_SHARE, gap)
