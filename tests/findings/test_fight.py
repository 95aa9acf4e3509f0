import pytest

from tests.findings.verdicts import (
    RIVAL,
    WITH_AUDIT,
    advice,
    alarms,
    at_levels,
    findings_of,
    one,
    scene_at,
    spin,
    watching,
    words,
)
from tests.scenes import OPERATOR, Scene
from viewer.model.snapshot import Case
from viewer.report.outline import entries_of

SETTINGS = "ConfigMap shop/settings"


def take_turns(scene, ours, theirs, *, rounds=12, every=2.0, lag=0.02, target=SETTINGS, **their_request):
    scene.request(0.5, "create", target, **ours(0))
    for number in range(rounds):
        scene.request(1 + number * every, "update", target, **{"user": RIVAL} | their_request | theirs(number))
        scene.request(1 + number * every + lag, "update", target, **ours(number))


def size(value):
    return lambda _: {"data": {"size": value}}


@at_levels(WITH_AUDIT)
def test_two_writers_that_undo_each_other_fight(level):
    scene = scene_at(level)
    take_turns(scene, size("4"), size("16"))
    assert alarms(findings_of(scene, level)) == [("fight", SETTINGS)]


def test_bodies_name_the_field_and_both_values():
    scene = Scene()
    take_turns(scene, size("4"), size("16"))
    assert words(one(findings_of(scene), "fight")) == (
        "operator and rival keep resetting data.size of ConfigMap shop/settings (4 ↔ 16). It changed back and forth "
        "23 times in 22 s. operator set it to “4”, and rival set it to “16”. It was still going on when the log ended."
    )


def test_without_bodies_it_is_only_probable():
    scene = Scene(bodies=False)
    take_turns(scene, size("4"), size("16"))
    assert "probably fight" in words(one(findings_of(scene), "fight"))


def test_a_fight_shows_although_a_stamp_changes_with_each_write():
    scene = Scene()
    take_turns(scene, lambda n: {"data": {"size": "4", "at": str(n)}}, lambda n: {"data": {"size": "16", "at": str(n)}})
    assert "data.size" in words(one(findings_of(scene), "fight"))


def test_two_copies_of_one_operator_are_told_apart_by_their_agents():
    scene = Scene()
    take_turns(scene, size("4"), size("16"), user=OPERATOR, agent="manager/v2.0.0")
    assert alarms(findings_of(scene)) == [("fight", SETTINGS)]


def test_writers_of_separate_fields_do_not_fight():
    scene = Scene()
    take_turns(scene, lambda n: {"data": {"ours": str(n)}}, lambda n: {"labels": {"theirs": str(n)}})
    assert findings_of(scene) == ()


@at_levels(WITH_AUDIT)
def test_a_spec_writer_and_a_status_writer_do_not_fight(level):
    scene = scene_at(level)
    ours, theirs = lambda n: {"spec": {"heat": n}}, lambda n: {"status": {"heat": n}}
    take_turns(scene, ours, theirs, target="Kiln shop/k1", subresource="status")
    assert findings_of(scene, level) == ()


@at_levels(WITH_AUDIT)
def test_one_revert_of_a_manual_edit_is_no_fight(level):
    scene = scene_at(level)
    take_turns(scene, size("4"), size("16"), rounds=1, user="ana")
    assert findings_of(scene, level) == ()


@pytest.mark.parametrize(("every", "lag"), [(30, 12), (1, 0.3)])
def test_two_independent_timers_do_not_look_like_a_fight(every, lag):
    scene = Scene(bodies=False)
    take_turns(scene, size("4"), size("16"), every=every, lag=lag)
    assert findings_of(scene) == ()


@at_levels(WITH_AUDIT)
def test_a_fight_over_the_spec_and_a_loop_on_the_status_are_two_findings(level):
    scene, kiln = scene_at(level), "Kiln shop/k1"
    scene.start("kiln")
    scene.request(0.995, "create", kiln, user="ana", spec={"heat": 0})
    for number in range(5):
        spin(scene, kiln, start=1 + number, passes=20, every=0.05)
        scene.request(1.985 + number, "patch", kiln, user=RIVAL, spec={"heat": 1})
        scene.request(1.99 + number, "patch", kiln, user="system:serviceaccount:shop:tuner", spec={"heat": 2})
    assert [kind for kind, _ in alarms(findings_of(scene, level))] == ["fight", "hot-loop"]


def test_one_field_manager_on_both_sides_is_said_to_be_no_identity():
    scene = watching()
    take_turns(scene, size("4"), size("16"), rounds=15, every=0.3, lag=0.1)
    fight = one(findings_of(scene), "fight")
    assert words(fight).startswith("Two writers, both named manager, probably keep resetting data.size of ConfigMap")
    assert "name cannot tell two programs or two reconciles apart" in words(fight)
    assert fight.case is Case.ONE_NAME


@pytest.mark.parametrize(("owners", "problems"), [(["Deployment shop/web"], 1), ([], 2)])
def test_a_dependent_that_follows_a_fight_over_its_owner_is_an_effect_of_that(owners, problems):
    scene, web, copy = watching(), "Deployment shop/web", "ReplicaSet shop/r5d"
    scene.request(0.4, "create", web, spec={"replicas": 1})
    scene.request(0.5, "create", copy, spec={"replicas": 1}, owners=owners)
    for turn in range(40):
        agent, replicas = (("gitops/v1", 2), ("scaler/v1", 5))[turn % 2]
        scene.request(1 + turn / 8, "update", web, spec={"replicas": replicas}, agent=agent)
        scene.request(1.01 + turn / 8, "update", copy, spec={"replicas": replicas})
    snapshot = scene.snapshot()
    heads = [finding for finding in snapshot.findings if not finding.parent_id and finding.kind == "fight"]
    assert [finding.subject for finding in heads] == [web, copy][:problems]
    [entry, *_] = entries_of(snapshot.timeline, snapshot.findings, snapshot.timeline.span)
    effects = [effect.subject for effect in entry.symptoms if effect.kind == "fight"]
    assert (entry.repeats, effects) == ("", [copy] * len(owners))


def test_an_owner_that_goes_back_and_forth_is_no_effect_of_a_fight_over_its_dependent():
    scene, web, copy = watching(), "Deployment shop/web", "ReplicaSet shop/r5d"
    scene.request(0.4, "create", web, spec={"paused": 0})
    scene.request(0.5, "create", copy, spec={"replicas": 1}, owners=[web])
    for turn in range(40):
        agent, replicas = (("gitops/v1", 2), ("scaler/v1", 5))[turn % 2]
        scene.request(1 + turn / 8, "update", copy, spec={"replicas": replicas}, agent=agent)
        scene.request(1.01 + turn / 8, "update", web, spec={"paused": 1 + turn % 2})
    fights = [finding for finding in scene.snapshot().findings if finding.kind == "fight"]
    assert [(finding.subject, finding.parent_id) for finding in fights] == [(copy, ""), (web, "")]


def test_one_manager_that_sets_and_clears_a_field_in_each_poll_does_not_fight():
    scene = watching()
    take_turns(scene, size("idle"), size("busy"), rounds=15, every=30)
    assert findings_of(scene) == ()


def test_a_side_that_only_removes_the_field_is_not_taken_for_its_owner():
    scene = watching()
    take_turns(scene, size("4"), lambda _: {"data": {}}, rounds=15, every=0.3, agent="pruner/v1")
    assert words(one(findings_of(scene), "fight")).startswith("manager and an unknown writer probably keep resetting")


def test_field_managers_tell_the_sides_of_one_client_apart():
    scene = Scene()
    blue, red = ({"data": {"size": team}, "query": f"fieldManager={team}"} for team in ("blue", "red"))
    take_turns(scene, lambda _: blue, lambda _: red, every=20, user=OPERATOR)
    assert words(one(findings_of(scene), "fight")).startswith("operator (as blue) and operator (as red) keep resetting")


def test_the_copy_of_the_manifest_is_never_the_field_that_is_named():
    def manifest(value):
        return lambda _: {"labels": {"last-applied-configuration": value}, "data": {"size": value}}

    scene = Scene()
    take_turns(scene, manifest("4"), manifest("16"))
    assert "resetting data.size of" in words(one(findings_of(scene), "fight"))


def scale_in_turns(scene, *, resets):
    """A scaler adds a pod every 6 s. The other side takes it away again, or only sets a label."""
    web, replica_sets = "Deployment shop/web", "system:serviceaccount:kube-system:replicaset-controller"
    scene.request(0.5, "create", web, user="ana", spec={"replicas": 2})
    for number in range(10):
        time, pod = 1 + number * 6, f"Pod shop/web-5d4-x{number}z"
        scene.request(time, "update", web, subresource="scale", user=RIVAL, spec={"replicas": 3})
        scene.request(time + 0.1, "create", pod, user=replica_sets)
        scene.request(time + 3, "patch", web, spec={"replicas": 2})
        if resets:
            scene.request(time + 3.1, "delete", pod, user=replica_sets)


def test_a_fight_through_scale_shows_without_bodies_and_holds_its_churn():
    scene = Scene(bodies=False)
    scale_in_turns(scene, resets=True)
    fight, churn = findings_of(scene)
    assert (fight.kind, churn.kind, churn.parent_id) == ("fight", "churn", fight.id)
    assert "Pods came after the writes of rival, and went after those of operator." in words(fight)
    assert "Probable effect: replicaset-controller keeps creating and deleting Pods shop/web-5d4-*." in words(fight)


def test_a_scaler_and_a_writer_after_whom_no_pod_goes_do_not_fight():
    scene = Scene(bodies=False)
    scale_in_turns(scene, resets=False)
    assert findings_of(scene) == ()


@pytest.mark.parametrize(("kilns", "expected"), [(2, [("fight", "ledgers shop/books")]), (4, [])])
def test_two_keys_that_rewrite_one_object_in_turns_fight_but_many_share_it(kilns, expected):
    scene = Scene(bodies=False)
    scene.start("kiln")
    for number in range(120):
        scene.reconcile(1 + number * 0.1, f"Kiln shop/k{number % kilns}", took=0.05, says=["Wrote books"])
        scene.request(1.02 + number * 0.1, "update", "Ledger shop/books", spec={"for": number % kilns})
    assert [alarm for alarm in alarms(findings_of(scene)) if alarm[0] == "fight"] == expected


@pytest.mark.parametrize(
    ("other", "file", "sides", "fix"),
    [
        ("Kiln shop/k2", "operator.log", "The reconciles of Kiln shop/k2 and Kiln shop/k1 ", "Two objects claim"),
        ("Oven shop/o1", "operator.log", "The oven controller and the kiln controller ", "Give the field one owner"),
        ("Oven shop/o1", "tuner.log", "tuner and operator ", "Give the field one owner"),
    ],
)
def test_sides_under_one_identity_are_named_by_the_widest_that_differs(other, file, sides, fix):
    scene = Scene(audit=False, watch=True)
    for number in range(120):
        key, log = (other, file) if number % 2 else ("Kiln shop/k1", "operator.log")
        scene.reconcile(1 + number * 0.1, key, took=0.05, file=log)
        scene.request(1.02 + number * 0.1, "update", SETTINGS, data={"size": number % 2})
    findings = findings_of(scene)
    assert words(fight := one(findings, "fight")).startswith(sides)
    assert advice(fight).startswith(fix)
    assert {advice(each) for each in findings if each.kind == "hot-loop"} == {
        "Fix its cause first, as this should end with it."
    }
