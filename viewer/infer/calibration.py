"""How a solver's probabilities become the confidences that are shown.

A solver's probability p assumes that its model is complete, so its odds are too strong. Odds above even are softened:

    confidence / (1 - confidence) = (p / (1 - p))^a        a = min(1, exp(sum of weight * doubt))

A doubt, from 0 to 1, is a sign of something that the model may lack, such as a crowded stamp. With a = 0.6, p = 0.99
becomes 0.94. Each kind of evidence has its own weights, which tests/accuracy/calibrate.py fits to recorded runs.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.causes import with_triggers
from viewer.infer.evidence import Evidence, has_channel
from viewer.infer.solution import Located
from viewer.model.arrays import flags_at, lookup
from viewer.model.objects import Changes, Requests
from viewer.model.reconciles import Relation
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline

LOGS: Final = ("exact", "coarse", "sparse")  # both ends of each reconcile, the same in whole seconds, or less
SOURCES: Final = ("audit", "watch", "alone")  # what shows the changes
KINDS: Final = tuple(f"{log}, {source}" for log in LOGS for source in SOURCES)
Weights = Mapping[str, Mapping[str, float]]  # by kind of evidence, and then by doubt


class Claims(NamedTuple):
    """Answers before calibration."""

    probability: Array
    kind: Array  # of evidence: a place in KINDS
    doubts: dict[str, Array]

    def confidences(self, weights: Weights) -> Array:
        total = np.zeros(len(self.probability))
        for name, doubt in self.doubts.items():
            total += np.array([weights[kind].get(name, 0) for kind in KINDS])[self.kind] * doubt
        softened = 1 / (1 + np.exp(-self.log_odds * np.exp(np.minimum(total, 0))))
        return np.minimum(np.where(self.log_odds > 0, softened, self.probability), params.P_CEILING)

    @property
    def log_odds(self) -> Array:
        bounded = np.clip(self.probability.astype(float), params.P_ROUNDING, 1 - params.P_ROUNDING)
        return np.log(bounded / (1 - bounded))


def with_confidences(
    evidence: Evidence,
    located: Located,
    for_causes: Weights = params.CAUSE_CALIBRATION,
    for_senders: Weights = params.SENDER_CALIBRATION,
) -> Timeline:
    """The evidence's timeline, with confidences in place of the probabilities of its triggers and senders."""
    timeline = evidence.timeline
    triggers = timeline.triggers.updated(confidence=cause_claims(evidence, located).confidences(for_causes))

    def credits(sent: Requests | Changes) -> Array:
        confidence = np.zeros(len(sent))
        confidence[sent.sender != NONE] = sender_claims(evidence, located, sent).confidences(for_senders)
        return confidence

    return replace(
        with_triggers(timeline, triggers),
        requests=timeline.requests.updated(sender_confidence=credits(timeline.requests)),
        changes=timeline.changes.updated(sender_confidence=credits(timeline.changes)),
    )


def cause_claims(evidence: Evidence, located: Located) -> Claims:
    """One for each trigger."""
    timeline, triggers, changes = evidence.timeline, evidence.timeline.triggers, evidence.timeline.changes
    row, change = triggers.reconcile, triggers.change
    doubts = _doubts_of_reconciles(located, row) | {
        "channel": has_channel(timeline)[timeline.reconciles.controller[row]],
        "timer": triggers.origin != NONE,
        "change": change != NONE,
        "effect unseen": flags_at(~changes.effect_known, change),
        "own write": lookup(changes.sender, change) != NONE,
        "mapping": triggers.relation == Relation.MAPPING,
    }
    return Claims(triggers.confidence, _kinds(evidence, located)[row], doubts)


def sender_claims(evidence: Evidence, located: Located, sent: Requests | Changes) -> Claims:
    """One for each row that has a sender."""
    rows = np.flatnonzero(sent.sender != NONE)
    row = sent.sender[rows]
    shared = sent.object[rows] != evidence.timeline.reconciles.object[row]
    doubts = _doubts_of_reconciles(located, row) | {"other object": shared}
    return Claims(sent.sender_confidence[rows], _kinds(evidence, located)[row], doubts)


def _doubts_of_reconciles(located: Located, row: Array) -> dict[str, Array]:
    surplus = np.maximum(located.in_stamp[row] - params.FEW_IN_STAMP, 0)
    return {
        "always": np.ones(len(row), bool),
        # No count of lines checks which events wake silent reconciles.
        "silent": located.silent_share[row] ** 2,
        # Requests of no clear key distort the lengths of reconciles.
        "keyless": located.keyless_share[row] ** 2,
        # One unexpected reconcile in a stamp shifts all the others.
        "crowded": surplus / (surplus + params.MANY_IN_STAMP),
    }


def _kinds(evidence: Evidence, located: Located) -> Array:
    """For each reconcile, its kind of evidence."""
    timeline, changes = evidence.timeline, evidence.timeline.changes
    is_watched = 2 * np.count_nonzero(changes.request == NONE) > len(changes)
    source = np.where(evidence.is_uncovered, 2, int(is_watched))
    is_verbose = timeline.controllers.verbose[timeline.reconciles.controller]
    return len(SOURCES) * np.select([evidence.is_exact[located.key], is_verbose], [0, 1], 2) + source
