"""Default verbosity, whole-second stamps and no bodies, one situation at a time."""

import pytest

from tests.scenes import OPERATOR, Scene, at, conflict_on, seconds
from viewer.model.inputs import Cut, Options
from viewer.model.reconciles import LIKELY, SURE, Cause, ClockBasis
from viewer.model.table import NONE
from viewer.model.units import MILLISECOND
from viewer.pipeline import load

KILN = "Kiln shop/k1"
RIVAL = "system:serviceaccount:shop:rival"


def sparse_scene(whole_seconds=True):
    return Scene(bodies=False, verbose=False, whole_seconds=whole_seconds)


def answers(timeline):
    """For each reconcile, its likeliest cause: the audit id of a write, or else the sort."""
    triggers, best = timeline.triggers, {}
    for row in reversed(range(len(triggers))):
        change = triggers.change[row]
        named = timeline.strings[timeline.changes.id[change]] if change != NONE else Cause(triggers.cause[row])
        best[triggers.reconcile[row]] = named
    return [best[row] for row in range(len(timeline.reconciles))]


def sender_of(timeline, audit_id):
    requests = timeline.requests
    (sender,) = requests.sender[requests.audit_id == timeline.strings.find(audit_id)]
    return None if sender == NONE else timeline.strings[timeline.reconciles.id[sender]]


def fail_in_a_row(scene, time, tries):
    for step in range(tries):
        scene.reconcile(time, KILN, took=0.001, error="no fuel")
        time += 0.001 + 0.005 * 2**step


def test_a_reconcile_is_placed_within_its_second_by_its_requests():
    scene = sparse_scene()
    edit = scene.request(5.400, "patch", KILN, user="ana")
    reconcile = scene.reconcile(5.403, KILN, says=["Firing"])
    first = scene.request(5.404, "create", "ConfigMap shop/k1-heat")
    last = scene.request(5.408, "update", KILN, subresource="status")
    timeline = scene.timeline()

    assert (seconds(timeline.reconciles.start), seconds(timeline.reconciles.end)) == ([5.404], [5.410])
    assert not timeline.reconciles.start_logged.any()
    assert [sender_of(timeline, request) for request in (edit, first, last)] == [None, reconcile, reconcile]
    assert answers(timeline) == [edit]


def test_requests_with_no_line_near_them_reveal_a_silent_reconcile():
    scene = sparse_scene()
    edits, updates = [], []
    for time in (1.2, 4.2, 9.2):
        edits.append(scene.request(time, "patch", KILN, user="ana", spec=time))
        updates.append(scene.request(time + 0.004, "update", KILN, subresource="status"))
    logged = [scene.reconcile(time, KILN, says=["Firing"]) for time in (1.203, 9.203)]
    timeline = scene.timeline()

    assert timeline.reconciles.silent.tolist() == [False, True, False]
    assert [sender_of(timeline, update) for update in updates] == [
        logged[0],
        "kiln/shop/k1#silent-20260304T101504.204",
        logged[1],
    ]
    assert answers(timeline) == edits
    assert timeline.lines.reconcile.tolist() == [0, 2]


def test_each_turn_of_a_hot_loop_is_tied_to_the_write_before_but_never_surely():
    scene = sparse_scene()
    writes, reconciles = [scene.request(1.5, "create", KILN, user="ana")], []
    for turn in range(150):
        time = 1.5025 + turn * 0.014
        reconciles.append(scene.reconcile(time, KILN, took=0.0002, says=["Firing"]))
        writes.append(scene.request(time + 0.0005, "update", KILN, subresource="status", took=0.013, status=turn))
    scene.reconcile(time + 0.014, KILN, took=0.0002, says=["Firing"])
    timeline = scene.timeline()

    assert answers(timeline) == writes
    assert [sender_of(timeline, write) for write in writes[1:]] == reconciles
    assert timeline.triggers.confidence[timeline.triggers.reconcile == 75].max() < SURE


def test_a_backoff_ladder_needs_no_audit_log():
    scene = sparse_scene()
    fail_in_a_row(scene, 1.3, tries=12)
    timeline = scene.timeline()

    assert answers(timeline) == [Cause.WATCH] + [Cause.BACKOFF] * 11
    backoffs = timeline.triggers.take(timeline.triggers.cause == Cause.BACKOFF)
    assert backoffs.origin.tolist() == list(range(11))


def test_an_event_that_cuts_a_backoff_short_is_named():
    scene = sparse_scene()
    created = scene.request(1.297, "create", KILN, user="ana")
    fail_in_a_row(scene, 1.3, tries=12)
    edit = scene.request(15.5, "patch", KILN, user="ana")
    scene.reconcile(15.503, KILN, took=0.001, error="no fuel")

    assert answers(scene.timeline()) == [created, *[Cause.BACKOFF] * 11, edit]


def test_start_up_and_then_a_poll_are_told_from_a_paste():
    scene = sparse_scene()
    scene.start("kiln", 0.2)
    for time in (0.3, 30.31, 60.32, 90.33):
        scene.reconcile(time, KILN, says=["Checking"])

    assert answers(scene.timeline()) == [Cause.STARTUP] + [Cause.REQUEUE_AFTER] * 3


def test_keys_that_wake_together_whenever_they_last_ran_are_resynced():
    scene = sparse_scene()
    edits = []
    for number in range(5):
        kiln = f"Kiln shop/k{number}"
        edits.append(scene.request(1.5 + 3 * number, "create", kiln, user="ana"))
        scene.reconcile(1.503 + 3 * number, kiln, says=["Checking"])
        scene.reconcile(40.5, kiln, says=["Checking"])
    scene.request(60, "get", KILN, user="ana")

    assert answers(scene.timeline()) == edits + [Cause.RESYNC] * 5


def test_a_lone_reconcile_that_nothing_explains_is_not_given_a_likely_cause():
    scene = sparse_scene()
    scene.request(1.5, "create", KILN, user="ana")
    scene.reconcile(1.503, KILN, says=["Checking"])
    scene.reconcile(47.5, KILN, says=["Checking"])
    scene.request(60, "get", KILN, user="ana")
    timeline = scene.timeline()

    assert answers(timeline)[1] == Cause.UNKNOWN
    assert timeline.triggers.confidence[timeline.triggers.reconcile == 1].max() < LIKELY


def test_a_rival_with_the_same_user_agent_is_not_taken_for_the_operator():
    scene = sparse_scene()
    own, rival = [], []
    for time in (1.2, 3.2, 5.2):
        rival.append(scene.request(time, "update", "ConfigMap shop/k1-heat", user=RIVAL, data=time))
        scene.request(time + 0.5, "update", "Secret shop/elsewhere", user=RIVAL)
        scene.reconcile(time + 0.003, KILN, says=["Firing"])
        own.append(scene.request(time + 0.004, "update", "ConfigMap shop/k1-heat", data=0))
    timeline = scene.timeline()

    assert timeline.strings.texts(timeline.clients.user[timeline.clients.process != NONE]) == [OPERATOR]
    assert answers(timeline) == rival
    assert None not in [sender_of(timeline, write) for write in own]


def test_a_lost_write_to_a_shared_object_goes_to_the_key_that_reports_it():
    scene = sparse_scene(whole_seconds=False)
    shared, lost, losers = "ConfigMap shop/common", [], []
    for number, time in enumerate((1.0, 1.05, 1.1)):
        kiln = f"Kiln shop/k{number}"
        scene.request(time - 0.003, "create", kiln, user="ana")
        scene.request(time + 0.001, "update", kiln, subresource="status")
        lost.append(scene.request(time + 0.1975, "update", shared, code=409))
        losers.append(scene.reconcile(time, kiln, took=0.2, error=conflict_on(shared)))
    timeline = scene.timeline()

    assert [sender_of(timeline, write) for write in lost] == losers


@pytest.mark.parametrize("behind", [0, 0.04, -0.012])
def test_fine_stamps_give_the_clock_offset(behind):
    scene = sparse_scene(whole_seconds=False)
    edits = []
    for time in (1.1, 2.7, 3.2, 5.9, 7.3, 8.8, 9.4, 11.6):
        edits.append(scene.request(time, "patch", KILN, user="ana", spec=time))
        scene.reconcile(time + 0.0025 - behind, KILN, took=0.0004, says=["Checking"])
    timeline = scene.timeline()

    assert timeline.processes.clock_offset[0] == pytest.approx(behind * 1000 * MILLISECOND, abs=MILLISECOND)
    assert behind == 0 or timeline.processes.clock_basis[0] == ClockBasis.ESTIMATED
    assert answers(timeline) == edits


def test_a_complete_controller_keeps_its_rows_when_sparse_ones_are_added_and_moved():
    scene = Scene(bodies=False)
    edit = scene.request(2.5, "create", "Oven shop/o1", user="ana")
    oven = scene.reconcile(2.503, "Oven shop/o1", file="ovens.log")
    write = scene.request(
        2.504, "update", "Oven shop/o1", subresource="status", user="system:serviceaccount:shop:ovens"
    )
    scene.verbose, scene.whole_seconds = False, True
    for time in (1.2, 2.8):
        scene.request(time, "patch", KILN, user="ana")
        scene.request(time + 0.004, "update", KILN, subresource="status")
    scene.reconcile(2.803, KILN, says=["Firing"])
    timeline = scene.timeline()

    assert seconds(timeline.reconciles.start) == [1.204, 2.503, 2.804]
    assert (answers(timeline)[1], sender_of(timeline, write)) == (edit, oven)


def test_a_restart_reconciles_each_key_that_ran_before_though_none_leaves_a_trace():
    scene = sparse_scene()
    for time in (0.1, 40.1):
        scene.start("kiln", time)
    scene.request(2.4, "create", "Kiln shop/filtered-out", user="ana")
    edit = scene.request(5.4, "create", KILN, user="ana")
    scene.reconcile(5.403, KILN, says=["Firing"])
    scene.stop("kiln", 30)
    timeline = scene.timeline()

    assert answers(timeline) == [edit, Cause.STARTUP]
    assert timeline.reconciles.silent.tolist() == [False, True]
    assert timeline.triggers.confidence[-1] < SURE


def test_a_slow_retry_is_not_put_down_to_a_write_just_before_its_error():
    scene = Scene(verbose=False, audit=False, watch=True)
    scene.request(0.5, "create", KILN, user="ana", spec={"heat": 1})
    scene.reconcile(0.503, KILN, took=0.497, error="no fuel")
    for step in range(5):
        time = 1 + 3 * step + 0.005 * 2**step
        scene.reconcile(time, KILN, took=4 + 3 * step - time, error="no fuel")
        scene.request(3.98 + 3 * step, "patch", "ConfigMap shop/k1-heat", user="ana", data={"heat": step})
    timeline = scene.timeline()
    likely = timeline.triggers.take(timeline.triggers.confidence >= LIKELY)
    assert likely.cause[likely.reconcile > 0].tolist() == [Cause.BACKOFF] * 5


def test_a_lone_error_is_not_stretched_back_to_an_event_long_before():
    scene = Scene(verbose=False)
    scene.request(0.5, "create", KILN, user="ana", spec={"heat": 1})
    scene.reconcile(0.503, KILN, took=0.002, error="no fuel")
    scene.request(0.506, "patch", KILN, user="ana", spec={"heat": 2})
    scene.reconcile(30, KILN, took=0.002, error="no fuel")
    scene.request(31, "patch", "Kiln shop/other", user="ana", spec={"heat": 2})
    reconciles = scene.timeline().reconciles
    assert max(reconciles.end - reconciles.start) < 100 * MILLISECOND


def test_a_round_rest_is_a_poll_and_no_answer_to_an_event_that_arrives_later():
    scene = Scene(verbose=False, audit=False, watch=True)
    scene.request(0.5, "create", KILN, user="ana", spec={"heat": 1})
    for turn in range(9):
        scene.reconcile(0.503 + 10 * turn, KILN, took=0, says=["Firing"])
    for time in (10.53, 30.57, 60.55):
        scene.request(time, "patch", "ConfigMap shop/k1-heat", user="ana", data={"heat": time})
    assert answers(scene.timeline())[1:] == [Cause.REQUEUE_AFTER] * 8


def test_one_line_is_enough():
    scene = sparse_scene()
    scene.reconcile(1, KILN, error="no fuel")

    assert answers(scene.timeline()) == [Cause.WATCH]


def test_a_start_up_before_a_cut_adds_no_silent_reconciles():
    scene = sparse_scene()
    scene.start("kiln", 1, watches=["Kiln"])
    for number in range(5):
        scene.request(0.5, "create", f"Kiln shop/k{number}", user="ana")
        scene.request(40 + number, "patch", f"Kiln shop/k{number}", user="ana")
        scene.reconcile(40.003 + number, f"Kiln shop/k{number}", says=["Heating"])
        scene.request(40.004 + number, "update", f"Kiln shop/k{number}", subresource="status")
    assert min(seconds(scene.timeline().reconciles.start)) < 2
    assert min(seconds(load(scene.inputs(), Options(cut=Cut(since=at(30)))).timeline.reconciles.start)) >= 40
