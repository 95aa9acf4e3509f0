"""Causes and senders where the log has the exact bounds of every reconcile."""

import numpy as np
import pytest

from tests.samples import sample
from tests.scenes import Scene
from viewer.infer import explain
from viewer.infer.selectors import find_selected
from viewer.model.inputs import no_progress
from viewer.model.objects import Effect, Part
from viewer.model.reconciles import LIKELY, SURE, Cause
from viewer.model.table import NONE

KILN = "Kiln shop/k1"


def best_causes(timeline):
    return timeline.triggers.take(np.unique(timeline.triggers.reconcile, return_index=True)[1])


def causing_writes(timeline):
    """For each reconcile, the id of the change that most likely woke it."""
    ids = timeline.strings.texts(timeline.changes.id)
    return [None if change == NONE else ids[change] for change in best_causes(timeline).change]


def test_a_backlog_outlasts_slow_handovers():
    scene, writes, time = Scene(), [], 1.2
    scene.start("kiln", watches=["Kiln"])
    for number in range(30):
        writes.append(scene.request(1 + number / 200, "create", f"Kiln shop/k{number}", user="ana", spec={"heat": 1}))
        took = 0.9 if number else time - 1.003
        scene.reconcile(time if number else 1.003, f"Kiln shop/k{number}", took=took)
        time += (took if number else 0) + (0.0003, 0.008, 0.0003, 0.04)[number % 4]
    timeline = scene.timeline()
    assert causing_writes(timeline) == writes
    assert best_causes(timeline).confidence.min() >= SURE


def test_a_process_gets_the_same_causes_beside_another_with_slower_events():
    def confidences(lags):
        scene = Scene(bodies=False)
        for number, lag in enumerate(lags):
            for time in 1 + number / 7 + np.arange(30) ** 1.3:
                target = f"Part{number} team-{number}/item"
                for early in (0.03, 0):
                    scene.request(time - early, "patch", target, user="ana")
                scene.reconcile(time + lag, target, file=f"pod-{number}.log")
        timeline = explain(scene.laid_out(), {f"pod-{number}.log": 0 for number in range(len(lags))}, no_progress)
        namespace = timeline.objects.namespace[timeline.reconciles.object[timeline.triggers.reconcile]]
        return timeline.triggers.confidence[namespace == timeline.strings.find("team-0")]

    assert confidences([0.003, 0.015]) == pytest.approx(confidences([0.003]), abs=1e-4)


def test_requests_that_are_dated_years_off_leave_the_others_their_senders():
    scene = Scene(bodies=False)
    for number in range(40):
        scene.reconcile(1 + number**1.2, f"Kiln shop/k{number}")
        scene.request(1.001 + number**1.2, "update", f"Kiln shop/k{number}", subresource="status")
        scene.request(10 * 365 * 86_400 + number, "get", f"Kiln shop/k{number}")
    requests = scene.timeline().requests
    assert requests.sender.tolist() == [*range(40), *[NONE] * 40]
    assert requests.sender_confidence[:40].min() >= SURE


def test_a_hot_loop_whose_writes_no_source_shows_is_sure_of_its_cause_throughout():
    assert (best_causes(sample("loops", "logs-only").timeline).confidence >= SURE).mean() > 0.995


def test_deleting_a_pod_at_once_wakes_its_key_twice():
    scene, writes = Scene(), []
    scene.start("pod", watches=["Pod"])
    for number in range(8):
        time, pod = 1.0 + 2 * number, f"Pod shop/p{number}"
        writes.append(scene.request(time, "create", pod, user="ana", spec={"node": "n"}))
        scene.reconcile(time + 0.003, pod, took=0.001)
        writes += 2 * [scene.request(time + 1, "delete", pod, user="ana", took=0.04)]
        scene.reconcile(time + 1.015, pod, took=0.001)
        scene.reconcile(time + 1.0405, pod, took=0.001)
    timeline = scene.timeline()
    assert causing_writes(timeline) == writes
    assert len(timeline.triggers.take(timeline.triggers.confidence >= LIKELY)) == len(writes)


def test_a_write_that_a_reconcile_repeats_is_not_the_likeliest_cause():
    scene, writes = Scene(bodies=False), []
    scene.start("kiln", watches=["Kiln"])
    writes.append(scene.request(0.997, "create", KILN, user="ana"))
    for turn in range(20):
        time = 1 + turn * 0.1001
        scene.reconcile(time, KILN, took=0.1)
        writes.append(scene.request(time + 0.0005, "patch", KILN, subresource="status", took=0.04))
        scene.request(time + 0.041, "patch", KILN, subresource="status", took=0.0585)
    timeline = scene.timeline()
    assert causing_writes(timeline) == writes[:-1]
    sure = timeline.triggers.take(timeline.triggers.confidence >= LIKELY)
    assert set(timeline.strings.texts(timeline.changes.id[sure.change])) <= set(writes)


def test_a_name_that_ends_with_the_keys_relates_an_object_to_it():
    scene, writes = Scene(bodies=False), []
    scene.start("kiln", workers=2, watches=["Kiln", "ConfigMap"])
    for turn in range(6):
        for name in ("red", "blue"):
            writes.append(scene.request(1.0 + turn, "patch", f"ConfigMap shop/heat-{name}", user="ana"))
            scene.reconcile(1.003 + turn, f"Kiln shop/{name}")
    assert causing_writes(scene.timeline()) == writes


@pytest.mark.parametrize(
    "spec", [lambda labels: {"fuel": {"matchLabels": labels}}, lambda labels: {"selector": labels}]
)
def test_a_label_selector_relates_an_object_to_the_key(spec):
    scene, writes, fuels = Scene(), [], {"k1": "oak", "k2": "ash"}
    scene.start("kiln", workers=2, watches=["Kiln", "ConfigMap"])
    for name, wood in fuels.items():
        writes.append(scene.request(0.5, "create", f"Kiln shop/{name}", user="ana", spec=spec({"wood": wood})))
        scene.reconcile(0.503, f"Kiln shop/{name}")
    for turn in range(1, 7):
        for name, wood in fuels.items():
            pile = f"ConfigMap shop/pile-{len(writes)}"
            writes.append(scene.request(turn, "create", pile, user="ana", labels={"wood": wood, "dry": "yes"}))
            scene.reconcile(turn + 0.003, f"Kiln shop/{name}")
    assert causing_writes(scene.timeline()) == writes


@pytest.mark.parametrize(
    ("selector", "related"),
    [
        ({"matchLabels": {"wood": "oak"}}, True),
        ({"matchLabels": {"wood": "oak", "dry": "yes"}}, False),
        ({"matchExpressions": [{"key": "dry", "operator": "Exists"}], "matchLabels": {"wood": "oak"}}, False),
        ({"matchLabels": {"wood": "oak"}, "matchExpressions": [{"key": "dry", "operator": "Exists"}]}, False),
    ],
)
def test_a_selector_must_match_all_at_once_and_be_understood_whole(selector, related):
    scene = Scene()
    scene.request(1, "create", KILN, user="ana", spec={"selector": selector})
    scene.request(2, "create", "ConfigMap shop/pile", user="ana", labels={"wood": "oak"})
    scene.request(3, "update", "ConfigMap shop/pile", user="ana", labels={"dry": "yes"})
    timeline = scene.laid_out()
    assert len(find_selected(timeline, np.arange(len(timeline.objects)))[0]) == related


def test_a_process_that_also_writes_outside_reconciles_is_not_credited_with_those_writes():
    scene, updates = Scene(bodies=False), []
    scene.start("kiln", watches=["Kiln"])
    for turn in range(20):
        scene.request(1.0 + turn, "patch", KILN, user="ana")
        scene.reconcile(1.003 + turn, KILN, took=0.2)
        updates.append(scene.request(1.004 + turn, "update", KILN, subresource="status"))
    polls = [scene.request(1.01 + 0.137 * turn, "patch", "Gauge shop/meter") for turn in range(140)]
    timeline = scene.timeline()
    sent = timeline.requests.take(timeline.requests.sender_confidence >= LIKELY)
    credited = set(timeline.strings.texts(sent.audit_id))
    assert (credited & set(updates), credited & set(polls)) == (set(updates), set())


def watched_scene():
    scene = Scene(audit=False, watch=True)
    scene.start("kiln", watches=["Kiln", "ConfigMap"])
    scene.request(0.5, "create", "ConfigMap other/first", user="ana", data={"a": "b"})
    scene.request(0.997, "create", KILN, user="ana", spec={"heat": 1})
    return scene


def test_a_hot_loop_is_followed_through_a_watch_that_lags_and_stalls():
    scene, turns, arrival = watched_scene(), 200, 0
    for turn, lag in enumerate(np.random.default_rng(0).lognormal(np.log(0.003), 0.8, turns)):
        time = 1 + turn * 0.0041
        scene.reconcile(time, KILN, took=0.004)
        arrival = max(arrival + 0.00005, time + 0.0035 + lag + 0.025 * (turn == 100))
        scene.watch_lag = arrival - time - 0.0035
        scene.request(time + 0.0005, "update", KILN, subresource="status", status={"turn": turn}, took=0.003)
    timeline = scene.timeline()
    reports = np.flatnonzero(timeline.changes.parts == Part.STATUS)
    assert timeline.changes.sender[reports].tolist() == list(range(turns))
    assert best_causes(timeline).change[1:].tolist() == reports[:-1].tolist()


def test_a_deletion_goes_to_the_reconcile_that_had_time_to_send_it():
    scene, expected = watched_scene(), []
    for turn in range(12):
        time, child = 1.0 + turn, f"ConfigMap shop/k1-c{turn}"
        scene.reconcile(time, KILN, took=0.02)
        scene.request(time + 0.001, "create", child, owners=[KILN], data={"a": "b"})
        scene.request(time + 0.01, "delete", child)
        scene.request(time + 0.017, "update", KILN, subresource="status", status={"turn": turn})
        # The garbage collector's deletion wakes a reconcile that is over in no time.
        scene.request(time + 0.3, "create", f"Secret shop/k1-s{turn}", user="ana", data={"a": "b"})
        scene.request(time + 0.5, "delete", f"Secret shop/k1-s{turn}", user="system:gc")
        scene.reconcile(time + 0.5025, KILN, took=0.0002)
        expected += [2 * turn, NONE]
    timeline = scene.timeline()
    assert timeline.changes.likely_sender[timeline.changes.effect == Effect.DELETED].tolist() == expected
    assert best_causes(timeline).cause[0] == Cause.WATCH


def test_an_owners_edit_is_no_cause_for_a_dependent_that_was_made_in_answer():
    scene = Scene()
    scene.request(0.5, "create", KILN, user="ana", spec={"heat": 0})
    scene.reconcile(0.503, KILN)
    edit = scene.request(1, "patch", KILN, user="ana", spec={"heat": 1})
    scene.reconcile(1.0023, KILN, took=0.02)
    # The event of the creation overtakes its slow response.
    creation = scene.request(1.003, "create", "Brick shop/k1-b", took=0.015, owners=[KILN], labels={"kiln": "k1"})
    scene.reconcile(1.0055, "Brick shop/k1-b")
    timeline = scene.timeline()
    assert causing_writes(timeline)[1:] == [edit, creation]
    assert (timeline.triggers.reconcile == 2).sum() == 1
