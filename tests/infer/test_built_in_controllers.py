"""kube-controller-manager gives each of its controllers a client of its own."""

import pytest

from tests.scenes import Scene
from viewer.model.arrays import lookup
from viewer.model.inputs import Pasted
from viewer.model.table import NONE
from viewer.pipeline import load

AGENT = "kube-controller-manager/v1.34.3 (linux/amd64) kubernetes/df11db1"
WEB = "Deployment shop/web"
TIMES = (1.1, 2.7, 3.2, 5.9, 7.3)


def with_account(name):
    user = f"system:serviceaccount:kube-system:{name}"
    return {"user": user, "agent": f"{AGENT}/{user}"}


def with_shared_user(name):
    return {"user": "system:kube-controller-manager", "agent": f"{AGENT}/{name}"}


def klog(time, text):
    return f"I0304 10:15:{time:09.6f}       1 sync.go:88] {text}\n"


def analysed(scene, lines):
    return load([*scene.inputs(), Pasted("manager.log", "".join(sorted(lines)).encode())]).timeline


def senders(scene, lines, resource):
    """The controllers that are credited with the requests for this resource; empty for none."""
    timeline = analysed(scene, lines)
    sender = timeline.requests.sender[timeline.requests.resource == timeline.strings.find(resource)]
    return timeline.strings.texts(lookup(timeline.controllers.name, lookup(timeline.reconciles.controller, sender), 0))


@pytest.mark.parametrize("client", [with_account, with_shared_user])
def test_pods_that_are_created_side_by_side_are_all_the_replica_sets(client):
    scene, lines = Scene(bodies=False), []
    for time in TIMES:
        for key, since, took in (("deployment", 0.0, 30), ("ReplicaSet", 0.0095, 21)):
            name = 'deployment="shop/web"' if key == "deployment" else 'key="shop/web-5d"'
            lines.append(klog(time + since + took / 1000, f'"Finished syncing {key}" {name} duration="{took}ms"'))
        scene.request(time + 0.0004, "update", WEB, subresource="status", took=0.009, **client("deployment-controller"))
        for pod in "ab":
            scene.request(time + 0.01, "create", f"Pod shop/{pod}{time}", took=0.02, **client("replicaset-controller"))
    assert senders(scene, lines, "pods") == ["replicaset-controller"] * 2 * len(TIMES)
    assert senders(scene, lines, "deployments") == ["deployment-controller"] * len(TIMES)


@pytest.mark.parametrize(
    ("line", "controller", "account"),
    [
        ('"Finished syncing deployment" deployment="shop/web" duration="30ms"', "deployment", "deployment"),
        ('"Error syncing deployment" deployment="shop/web" err="cold"', "deployment", "deployment"),
        ('"Finished syncing daemon set" daemonset="shop/web" duration="30ms"', "daemonset", "daemon-set"),
        ('"Finished syncing service" service="shop/web" duration="30ms"', "endpoints", "endpoint"),
    ],
)
def test_a_controller_takes_no_request_of_one_that_logs_nothing(line, controller, account):
    scene = Scene(bodies=False)
    for time in TIMES:
        scene.request(time + 0.0275, "patch", "ConfigMap shop/web", **with_account(f"{account}-controller"))
        for since in (0.01, 0.02):
            scene.request(time + since, "patch", "Secret shop/web", **with_account("token-cleaner"))
    lines = [klog(0, '"Starting controller"'), *(klog(time + 0.03, line) for time in TIMES)]
    assert set(senders(scene, lines, "configmaps")) == {f"{controller}-controller"}
    assert set(senders(scene, lines, "secrets")) == {""}


def test_a_replication_controller_keeps_its_requests_where_no_logger_names_it():
    scene, lines = Scene(), []
    for time in TIMES:
        for kind, account, since in (("ReplicaSet", "replicaset", 0), ("ReplicationController", "replication", 0.3)):
            lines.append(klog(time + since + 0.03, f'"Finished syncing" kind="{kind}" key="shop/web" duration="30ms"'))
            sender = with_account(f"{account}-controller")
            scene.request(time + since + 0.001, "update", f"{kind} shop/web", status={"at": time}, took=0.028, **sender)
    assert set(senders(scene, lines, "replicasets")) == {"replicaset-controller"}
    assert set(senders(scene, lines, "replicationcontrollers")) == {"replicationcontroller-controller"}


def test_an_operator_with_a_controller_of_the_same_name_keeps_its_own_client():
    scene = Scene()
    for time in TIMES:
        scene.reconcile(time, WEB, took=0.03)
        scene.request(time + 0.001, "patch", "Secret shop/web", took=0.028)
        scene.request(time + 0.0275, "patch", "ConfigMap shop/web", **with_account("deployment-controller"))
        scene.request(time + 0.01, "patch", "Service shop/web", **with_account("token-cleaner"))
    lines = [klog(time + 0.03, '"Finished syncing deployment" deployment="shop/web" duration="30ms"') for time in TIMES]
    found = [set(senders(scene, lines, resource)) for resource in ("secrets", "configmaps", "services")]
    assert found == [{"deployment"}, {"deployment-controller"}, {""}]


@pytest.mark.parametrize(("kind", "wakes"), [("ReplicaSet", True), ("EndpointSlice", False)])
def test_only_the_kinds_that_it_watches_wake_it_however_well_others_fit(kind, wakes):
    scene = Scene(bodies=False)
    for time in TIMES:
        scene.request(time, "update", f"{kind} shop/web-5d", spec={"at": time}, **with_account("token-cleaner"))
    lines = [
        klog(time + 0.0125, '"Finished syncing deployment" deployment="shop/web" duration="10ms"') for time in TIMES
    ]
    triggers = analysed(scene, lines).triggers
    assert len(set(triggers.reconcile[triggers.change != NONE])) == len(TIMES) * wakes
