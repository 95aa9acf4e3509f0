"""How keys that are aligned apart settle which of them sent a request: belief propagation between their histories.

A key's history may leave a request out, at the weight that the request has elsewhere:

    foreign = (background + the claims of the other keys) / this key's affinity

A key's claim is how well the request fits its history, whatever the others say. If the alignment gives it the request
with the probability q, then

    claim = affinity * foreign * q / (1 - q)

For example, two keys start with equal claims, and one takes the request with q = 0.9. Its claim grows ninefold, so in
the next round the other leaves the request out nine times as readily.
"""

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.profile import Transitions
from viewer.infer.alignment.slots import INSTANT, Slots
from viewer.infer.evidence import Weight
from viewer.model.arrays import group_ids, mask_of
from viewer.model.table import NONE, Array, Row, Table


class Claims(Table):
    """One row for each slot that is a request."""

    slot: Row
    operation: Row
    controller: Row
    cell: Row  # the same for a controller's requests of one type
    chance: Weight
    assumed_background: Weight  # per second, shared out among a controller's types of request as they occur
    fit: Weight  # the claim, without the affinity
    affinity: Weight
    background: Weight


def assume_claims(slots: Slots) -> Claims:
    rows = np.flatnonzero(slots.operation != NONE)
    controller, chance, affinity = slots.controller[rows], slots.chance[rows], slots.affinity[rows]
    cell, sent = controller * params.TYPES + slots.request_type[rows], np.bincount(controller, chance)[controller]
    background = params.BACKGROUND_RATE * np.bincount(cell, chance)[cell] / np.maximum(sent, 1)
    return Claims.of(
        len(rows),
        slot=rows,
        operation=slots.operation[rows],
        controller=controller,
        cell=cell,
        chance=chance,
        assumed_background=background,
        fit=params.USUAL_DENSITY * INSTANT * chance / np.maximum(affinity, 1e-9),
        affinity=affinity,
        background=background * INSTANT,
    )


def foreign_weights(slots: Slots, claims: Claims) -> Array:
    """For each slot, the weight of a history that leaves its request out."""
    weights = np.ones(len(slots))
    weights[claims.slot] = _foreign(claims)
    return weights


def learn_claims(slots: Slots, claims: Claims, aligned: Array, transitions: Transitions) -> Claims:
    """The claims once the slots in `aligned` have been aligned under the earlier ones."""
    rows, foreign, at = np.flatnonzero(mask_of(aligned, len(slots))[claims.slot]), _foreign(claims), claims.slot
    taken = np.minimum(np.bincount(transitions.slot, transitions.chance, len(slots))[at], 1)
    sure = np.clip(taken[rows], params.P_NEGLIGIBLE, 1 - params.P_NEGLIGIBLE)
    fit = claims.fit.copy()
    # Keys that all answer at once would take a request together, and then drop it together, so each goes half way.
    fit[rows] = np.sqrt(fit[rows] * foreign[rows] * sure / (1 - sure))

    # A key that keeps using an object has an affinity for it, whatever their names say.
    pair, kind = (group_ids(slots.key[at], column[at])[0] for column in (slots.target, slots.request_type))
    used = (np.bincount(pair, taken)[pair] - taken) / (
        np.bincount(kind, taken)[kind] - taken + params.PROFILE_PRIOR_COUNT
    )

    unsent = (1 - taken) * claims.chance * claims.background / np.maximum(foreign * claims.affinity, 1e-300)
    length = np.minimum(slots.closes[aligned] - slots.opens[aligned], params.REST_S)
    watched = np.bincount(slots.controller[aligned], length, claims.controller.max(initial=0) + 1)[claims.controller]
    count = np.bincount(claims.cell[rows], unsent[rows], claims.cell.max(initial=0) + 1)[claims.cell]
    background = (count + claims.assumed_background * params.REST_S) / (watched + params.REST_S)
    return claims.updated(fit=fit, affinity=np.maximum(slots.affinity[at], used), background=background * INSTANT)


def _foreign(claims: Claims) -> Array:
    request, claim = claims.operation, claims.fit * claims.affinity
    unlisted = np.maximum(1 - np.bincount(request, claims.chance), 0) * params.USUAL_DENSITY * INSTANT
    rivals = np.maximum((np.bincount(request, claim) + unlisted)[request] - claim, 0)
    return (claims.background + rivals) / np.maximum(claims.affinity, 1e-9)
