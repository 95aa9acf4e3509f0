"""How keys that are aligned apart settle which of them sent a request: belief propagation between their histories.

A key's history may leave a request out, at the weight that the request has elsewhere:

    foreign = (background + the claims of the other keys) / this key's affinity

A key's claim is how well the request fits its history, whatever the others say. If the alignment gives it the request
with the probability q, then

    claim = affinity * foreign * q / (1 - q)

For example, two keys start with equal claims, and one takes the request with q = 0.9. Its claim grows ninefold, so in
the next round the other leaves the request out nine times as readily.
"""

from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.profile import Transitions
from viewer.infer.alignment.slots import INSTANT, Slots
from viewer.model.arrays import group_ids
from viewer.model.table import NONE, Array


class Claims(NamedTuple):
    """Each has one value per slot."""

    fit: Array  # the claim, without the affinity
    affinity: Array
    background: Array


def assume_claims(slots: Slots) -> Claims:
    fit = params.USUAL_DENSITY * INSTANT * slots.chance / np.maximum(slots.affinity, 1e-9)
    return Claims(fit, slots.affinity, _assumed_background(slots) * INSTANT)


def foreign_weights(slots: Slots, claims: Claims) -> Array:
    """For each slot, the weight of a history that leaves its request out."""
    request, claim = slots.operation + 1, claims.fit * claims.affinity
    unlisted = np.maximum(1 - np.bincount(request, slots.chance), 0) * params.USUAL_DENSITY * INSTANT
    rivals = np.maximum((np.bincount(request, claim) + unlisted)[request] - claim, 0)
    return (claims.background + rivals) / np.maximum(claims.affinity, 1e-9)


def learn_claims(slots: Slots, claims: Claims, aligned: Array, transitions: Transitions) -> Claims:
    """The claims once the slots in `aligned` have been aligned under the earlier ones."""
    rows, foreign = aligned[slots.operation[aligned] != NONE], foreign_weights(slots, claims)
    taken = np.minimum(np.bincount(transitions.slot, transitions.chance, len(slots)), 1)
    sure = np.clip(taken[rows], params.P_NEGLIGIBLE, 1 - params.P_NEGLIGIBLE)
    fit = claims.fit.copy()
    # Keys that all answer at once would take a request together, and then drop it together, so each goes half way.
    fit[rows] = np.sqrt(fit[rows] * foreign[rows] * sure / (1 - sure))

    # A key that keeps using an object has an affinity for it, whatever their names say.
    pair, kind = group_ids(slots.key, slots.target)[0], group_ids(slots.key, slots.request_type)[0]
    used = (np.bincount(pair, taken)[pair] - taken) / (
        np.bincount(kind, taken)[kind] - taken + params.PROFILE_PRIOR_COUNT
    )

    unsent = (1 - taken) * slots.chance * claims.background / np.maximum(foreign * claims.affinity, 1e-300)
    cell, length = _cells(slots), np.minimum(slots.closes - slots.opens, params.REST_S)
    watched = np.bincount(slots.controller[aligned], length[aligned], slots.controller.max() + 1)[slots.controller]
    count = np.bincount(cell[rows], unsent[rows], cell.max() + 1)[cell]
    background = (count + _assumed_background(slots) * params.REST_S) / (watched + params.REST_S)
    return Claims(fit, np.maximum(slots.affinity, used), background * INSTANT)


def _assumed_background(slots: Slots) -> Array:
    """Per second, shared out among a controller's types of request as they occur."""
    cell, sent = _cells(slots), np.bincount(slots.controller, slots.chance)[slots.controller]
    return params.BACKGROUND_RATE * np.bincount(cell, slots.chance)[cell] / np.maximum(sent, 1)


def _cells(slots: Slots) -> Array:
    return slots.controller * params.TYPES + slots.request_type
