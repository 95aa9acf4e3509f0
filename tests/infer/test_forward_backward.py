"""The alignment, on cases so small that every history can be listed."""

from collections import defaultdict
from pathlib import Path

import pytest

from tests.kernels import library_of
from tests.scenes import Scene
from viewer.infer.alignment.claims import assume_claims, foreign_weights
from viewer.infer.alignment.enqueues import find_events
from viewer.infer.alignment.forward_backward import Beam, QueueModel, align
from viewer.infer.alignment.logged import find_logged
from viewer.infer.alignment.profile import assume_profile
from viewer.infer.alignment.request_keys import find_request_keys
from viewer.infer.alignment.segments import cut_segments
from viewer.infer.alignment.slots import cut_slots
from viewer.infer.clients import with_clients
from viewer.infer.evidence import gather_evidence
from viewer.infer.identities import find_identities
from viewer.model.arrays import no_rows


@pytest.mark.parametrize("pause", [0.002, 0.01, 0.2])
def test_forward_backward_sums_over_every_history(pause):
    """One line in whole seconds, and two requests that may be of one reconcile or of two."""
    scene = Scene(bodies=False, verbose=False, whole_seconds=True)
    scene.request(5.400, "patch", "Kiln shop/k1", user="ana")
    scene.reconcile(5.403, "Kiln shop/k1", says=["Heating"])
    scene.request(5.404, "create", "ConfigMap shop/k1-heat")
    scene.request(5.406 + pause, "update", "Kiln shop/k1", subresource="status")
    evidence = gather_evidence(scene.laid_out())
    evidence = with_clients(evidence, find_identities(evidence))
    logged, own = find_logged(evidence), find_request_keys(evidence, no_rows())
    events = find_events(evidence, logged, own)
    slots = cut_slots(evidence, logged, own, events)
    profile = assume_profile(evidence.timeline, evidence.keys, logged, slots)
    model = QueueModel(slots, logged, profile)
    model.believe(profile, events.prior, foreign_weights(slots, assume_claims(slots)))
    assert (len(own), len(logged), slots.repeat.max()) == (2, 1, 0)

    listed = library_of(Path(__file__).with_name("every_history.c")).run("every_history", *model.arguments)
    expected = defaultdict(float)
    for slot, row, weight in zip(listed["slot"], listed["row"], listed["weight"], strict=True):
        expected[slot, row] += weight / listed["total"][0]
    assert sum(0.05 < chance < 0.95 for chance in expected.values()) >= 2

    transitions = align(model, cut_segments(slots), Beam(1000, 1e-30))[0]
    starts, found = transitions.take(transitions.starts), dict.fromkeys(expected, 0)
    for slot, row, chance in zip(starts.slot, starts.logged, starts.chance, strict=True):
        found[slot, row] += chance
    # Merging hypotheses is an approximation, and transitions under P_NEGLIGIBLE are left out.
    assert found == pytest.approx(expected, abs=0.02)
