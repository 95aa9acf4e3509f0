"""The write detectors on changes that have no request, as a watch gives them."""

import pickle

import pytest

from tests.findings.verdicts import RIVAL, alarms, breaches_of, one, snapshot_of, spin
from tests.samples import sample
from tests.scenes import Scene
from tests.wiring import without_requests
from viewer.findings import find_limits, find_storms
from viewer.findings.budgets import BudgetError
from viewer.model.snapshot import Cost, Gap
from viewer.report.findings import summary_of


def watched(scene):
    return without_requests(snapshot_of(scene).timeline)


def test_a_fight_has_its_field_its_proof_and_its_cost():
    scene = Scene()
    scene.request(0.5, "create", "ConfigMap shop/settings", data={"size": "4"})
    for turn in range(12):
        scene.request(1 + turn * 2, "update", "ConfigMap shop/settings", data={"size": "16"}, user=RIVAL)
        scene.request(1.02 + turn * 2, "update", "ConfigMap shop/settings", data={"size": "4"})
    fight = one(find_storms(watched(scene)), "fight")
    assert (fight.facts.contested.paths, fight.facts.values) == (("data.size",), ('"4"', '"16"'))
    assert (len(fight.proof.changes), len(fight.proof.requests), fight.cost) == (23, 0, Cost(changes=23))


def test_churn_blames_nobody_for_the_deletions():
    scene = Scene()
    for number in range(10):
        scene.request(1 + number * 2, "create", "Pod shop/worker")
        scene.request(2.5 + number * 2, "delete", "Pod shop/worker", user=RIVAL)
    timeline = watched(scene)
    findings = find_storms(timeline)
    assert alarms(findings) == [("churn", "Pod shop/worker")]
    assert "only an audit log would show who is deleting it" in summary_of(timeline, findings[0])


def test_dependents_that_go_with_their_owner_are_not_churn():
    scene = Scene()
    for number in range(10):
        scene.request(1 + number * 2, "create", "Kiln shop/k1")
        scene.request(1.1 + number * 2, "create", "Pod shop/worker", owners=["Kiln shop/k1"])
        scene.request(2.5 + number * 2, "delete", "Kiln shop/k1")
        scene.request(2.6 + number * 2, "delete", "Pod shop/worker")
    assert alarms(find_storms(watched(scene))) == [("churn", "Kiln shop/k1")]


def test_a_namespace_is_stuck_while_finalizers_hold_its_content():
    stuck = one(find_storms(without_requests(sample("teardown").timeline)), "stuck-deletion", "Namespace test-ns")
    assert stuck.facts.holders > 0


def test_a_hot_loop_names_its_field():
    scene = Scene()
    spin(scene, "Kiln shop/k1")
    timeline = watched(scene)
    assert "its own write of status.seen" in summary_of(timeline, one(find_storms(timeline), "hot-loop"))


def test_what_a_watch_cannot_count_is_unknown():
    scene = Scene()
    scene.request(1, "create", "Kiln shop/k1")
    timeline = watched(scene)
    assert find_limits(timeline)[0].gap is Gap.WATCH_WITHOUT_AUDIT_LOG
    for budget in ("writes=5", "conflicts=0"):
        with pytest.raises(BudgetError, match="without an audit log"):
            breaches_of(timeline, budget)


@pytest.mark.parametrize("run", ["loops", "crs-storm", "teardown"])
def test_a_sample_has_no_new_alarm_and_its_findings_survive_pickling(run):
    timeline = without_requests(sample(run).timeline)
    findings = find_storms(timeline)
    assert set() < {kind for kind, _ in alarms(findings)} <= {kind for kind, _ in alarms(sample(run).findings)}
    copies = pickle.loads(pickle.dumps(findings))
    assert [summary_of(timeline, each) for each in copies] == [summary_of(timeline, each) for each in findings]
