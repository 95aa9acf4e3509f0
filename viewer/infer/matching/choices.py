"""The reconciles that could have sent each operation, and how well each fits it by its object alone."""

from typing import TypeVar

import numpy as np

from viewer.compiled import run
from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence
from viewer.infer.relations import closest_links, sending_weights
from viewer.model.arrays import TimeIndex, group_ids, lookup, run_starts
from viewer.model.reconciles import Link
from viewer.model.table import NONE, Array, Choice, Probability, Row, Table


class Choices(Table):
    """Ordered by operation, and then from the best fit down."""

    operation: Row
    reconcile: Row
    link: Choice
    fit: Probability


_AnyChoices = TypeVar("_AnyChoices", bound=Choices)


def link_choices(evidence: Evidence, operation: Array, reconcile: Array) -> Choices:
    """These pairs, rated by how the operation's object is linked to the reconcile's own."""
    timeline, operations = evidence.timeline, evidence.operations
    subject, written = timeline.reconciles.object[reconcile], operations.object[operation]
    link = closest_links(timeline, evidence.related, subject, written, operations.namespace[operation])
    fit = sending_weights(link)

    # A write that made the subject an owner of its object is as a rule by that subject's own reconcile.
    owned, rows = timeline.ownerships, np.flatnonzero((link == Link.CONTROLLED) | (link == Link.DEPENDENT))
    since = lookup(timeline.changes.earliest, operations.change[operation[rows]])
    pair, reference = TimeIndex(owned.owner, owned.since).between(subject[rows], since, since + 1)
    fit[rows[pair[owned.dependent[reference] == written[rows[pair]]]]] = params.ADOPTION_WEIGHT
    return Choices.of(len(operation), operation=operation, reconcile=reconcile, link=link, fit=fit)


def with_known_uses(evidence: Evidence, choices: Choices, background: Array) -> Choices:
    """A key that ran alone during a request for an object uses that object, and so fits it as well as any other key.

    That proves nothing for the operations marked in `background`, as their like also comes from outside reconciles.
    """
    target = evidence.operations.object[choices.operation]
    pair = group_ids(evidence.key[choices.reconcile], target)[0]
    alone = (np.bincount(choices.operation)[choices.operation] == 1) & (target != NONE) & ~background[choices.operation]
    uses = (np.bincount(pair, alone)[pair] > 0) & (choices.link > Link.NAMED_AFTER)
    opens = run_starts(choices.operation)
    best = choices.fit[opens][np.cumsum(opens) - 1]
    as_good = np.minimum(best, params.LINK_PRIORS[Link.NAMED_AFTER].sends)
    return best_choices(choices.updated(fit=np.where(uses, as_good, choices.fit)))


def best_choices(choices: _AnyChoices, leniency: int = 1) -> _AnyChoices:
    """In order, and without those that fit far worse than their operation's best."""
    columns = {"operation": choices.operation, "reconcile": choices.reconcile, "fit": choices.fit.astype(float)}
    most, least_weight = params.MAX_CHOICES * leniency, params.MIN_CHOICE_WEIGHT
    return choices.take(run("best_choices", most=most, least_weight=least_weight, **columns)["kept"])
