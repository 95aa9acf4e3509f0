"""How often each group of events enqueues its key: a hierarchical Bayesian model, solved by sum-product on a tree.

Groups nest: a kind and link, then a type of change, then one object, then one key. Each group g has a rate r_g, out of
a few possible values. It is its parent's rate, or else goes to 0 or 1 with the parent's rate as the mean, since
predicates and mapping functions are deterministic. Some groups are often *muted*, and then have a low rate whatever
their parent's is: changes that a generation predicate would drop, and writes that may well have changed nothing.

A solver gives each event e a support s_e: how much likelier the log is if e enqueued its key than if it did not. So

    P(log | rates) = product over e of (1 - r + r s_e),  with r the rate of e's finest group

Each event gets the posterior mean of its rate given all the *other* events, as it would otherwise confirm itself.

For example, ten status updates with a prior of 0.9 that no reconcile followed have a support near 0. The eleventh then
gets a rate under 0.01, while changes of the spec, in another group, keep a high one.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from viewer.compiled import Arguments, run
from viewer.infer import parameters as params
from viewer.infer.events import Events
from viewer.infer.evidence import Evidence, Keys
from viewer.model.arrays import group_ids, paired
from viewer.model.objects import Effect
from viewer.model.reconciles import Relation, RuleBasis, WatchRules
from viewer.model.table import NONE, Array

_RATES = np.array(params.RATES)
_TO_EXTREMES = np.outer(1 - _RATES, np.eye(len(_RATES))[0]) + np.outer(_RATES, np.eye(len(_RATES))[-1])
INHERITANCE = params.P_INHERITS * np.eye(len(_RATES)) + (1 - params.P_INHERITS) * _TO_EXTREMES  # [parent, child]


def predicate_groups(events: Events, keys: Keys) -> tuple[list[Array], list[Array]]:
    """Each event's group at each level, coarsest first; and from the second level on, how probably that is muted."""
    groups = [group_ids(keys.controller[events.key], events.cause, events.kind_group)[0]]
    for column in (events.keeps_spec, paired(events.change_group, events.repeats), events.object, events.key):
        groups.append(group_ids(groups[-1], column)[0])
    no_ops = events.repeats * params.P_REPEATS_ARE_NO_OPS
    return groups, [events.keeps_spec * params.P_GENERATION_PREDICATE, no_ops]


class FiringRates:
    def __init__(self, prior: Array, groups: Sequence[Array], muted: Sequence[Array] = ()) -> None:
        """`groups` and `muted` are as `predicate_groups` gives them. Events of one coarsest group share their prior."""
        # The groups of all levels are numbered on, as the nodes of one forest.
        firsts = np.cumsum([0, *(group.max(initial=NONE) + 1 for group in groups)])
        nodes = [group + first for group, first in zip(groups, firsts, strict=False)]
        parent, p_muted, p_root = np.zeros(firsts[-1], np.int64), np.zeros(firsts[-1]), np.zeros(firsts[1])
        for coarse, fine in pairwise(nodes):
            parent[fine] = coarse
        for node, probability in zip(nodes[1:], muted, strict=False):
            p_muted[node] = probability
        p_root[nodes[0]], ignored = prior, params.P_RATE_IF_IGNORED
        self._forest = Arguments(
            parent=parent,
            leaf=nodes[-1],
            muted=p_muted,
            root_prior=np.outer(1 - p_root, ignored) + np.outer(p_root, ignored[::-1]),
            rates=_RATES,
            if_muted=params.P_RATE_IF_MUTED,
            inheritance=INHERITANCE,
        )

    def given(self, support: Array) -> Array:
        """Each event's rate, given for all others how much likelier the log is if they fired."""
        return run("firing_rates", self._forest, support=np.asarray(support, float))["rate"]


def tally_watch_rules(evidence: Evidence, events: Events, fired: Array, basis: RuleBasis) -> WatchRules:
    """Sum, by type of change, the probability that each of these events enqueued its key."""
    timeline, rows = evidence.timeline, np.flatnonzero(events.change != NONE)
    change, changes = events.change[rows], timeline.changes
    # A deletecollection names no object, and is paired only with keys of its own kind.
    subject = np.where(events.object[rows] == NONE, evidence.keys.object[events.key[rows]], events.object[rows])
    rules = WatchRules.of(
        len(rows),
        controller=evidence.keys.controller[events.key[rows]],
        kind=timeline.objects.kind[subject],
        relation=events.relation[rows],
        effect=changes.effect[change],
        parts=changes.parts[change],
        fired=np.minimum(fired[rows], 1),
        seen=1,
        basis=basis,
    )
    return summed_rules(rules)


def summed_rules(rules: WatchRules) -> WatchRules:
    """One row for each rule, in order."""
    change_type = np.ravel_multi_index((rules.relation, rules.effect, rules.parts), (len(Relation), len(Effect), 256))
    rule, first = group_ids(paired(rules.controller, rules.kind), change_type.astype(np.uint16))
    return rules.take(first).updated(fired=np.bincount(rule, rules.fired), seen=np.bincount(rule, rules.seen))
