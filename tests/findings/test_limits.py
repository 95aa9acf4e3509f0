import pytest

from tests.findings.verdicts import RIVAL, scene_at, snapshot_of, spin, watching
from tests.scenes import Scene
from viewer.findings import find_limits
from viewer.model.inputs import Pasted
from viewer.pipeline import load
from viewer.report.findings import describe_limit, first_advice, record_command

KILN = "Kiln shop/k1"


def work(scene, audit_delay=0):
    scene.start("kiln")
    for number in range(1, 11):
        scene.reconcile(number, KILN, says=["Syncing"])
        scene.request(number + 0.005 + audit_delay, "update", KILN, spec={"heat": number})
    return scene


def limits(scene, level="full"):
    return [" ".join(describe_limit(limit)) for limit in snapshot_of(scene, level).limits]


@pytest.mark.parametrize(
    ("level", "remedies"),
    [
        ("full", []),
        ("metadata", ["level: RequestResponse"]),
        ("default", ["--zap-log-level=5", "--zap-time-encoding=rfc3339nano", "level: RequestResponse"]),
        ("logs-only", ["--audit-policy-file"]),
        ("audit-only", ["kubectl logs", "level: RequestResponse"]),
    ],
)
def test_each_gap_in_the_evidence_comes_with_its_remedy(level, remedies):
    found = limits(work(scene_at(level)), level)
    assert len(found) == len(remedies)
    assert all(remedy in limit for remedy, limit in zip(remedies, found, strict=True))


def test_logs_that_do_not_overlap():
    assert "does not overlap the audit log: it is 1 h 59 min earlier" in limits(work(Scene(), audit_delay=7150))[0]


def test_an_audit_log_that_covers_little_of_the_controller_log():
    scene = work(Scene())
    scene.reconcile(100, KILN)
    assert "covers only 9 s of the 1 min 40 s" in limits(scene)[0]


@pytest.mark.parametrize(("lines", "sampled"), [(60, False), (102, True), (300, False)])
def test_a_message_that_stops_at_a_hundred_a_second_looks_sampled(lines, sampled):
    scene = Scene(verbose=False)
    for number in range(lines):
        scene.reconcile(1 + number * 0.003, KILN, took=0.001, says=["Syncing"])
    assert any("looks sampled" in describe_limit(limit)[0] for limit in find_limits(scene.laid_out())) == sampled


def test_a_log_without_its_start():
    scene = Scene()
    scene.reconcile(1, KILN)
    assert "lacks its start-up lines" in limits(scene)[-1]


def test_a_busy_writer_whose_log_is_missing():
    scene = work(Scene())
    for number in range(60):
        scene.request(1.1 + number * 0.13, "create", f"Brick shop/b{number}", user=RIVAL, agent="rival/v1")
    assert limits(scene)[0].startswith("No controller log was matched to rival")


def recorded(agent="warmer/1"):
    scene = Scene(watch=True, audit=False)
    scene.watch_line(0, watching=KILNS | {"bodies": True})
    for number in range(1, 6):
        scene.request(number, "patch", KILN, agent=agent, spec={"heat": number})
    return scene


KILNS = {"resource": "kilns", "namespace": "shop"}


@pytest.mark.parametrize(("resumed", "says"), [(False, "Changes made then are lost"), (True, "No change was lost")])
def test_a_gap_in_a_recording(resumed, says):
    scene = recorded()
    scene.watch_line(7, gap=KILNS | {"since": "2026-03-04T10:15:06Z", "reason": "the version expired"})
    scene.watch_line(9, watching=KILNS | {"bodies": True, "resumed": resumed})
    assert f"The recording has 1 gap in kilns, of up to 3 s. {says}" in " ".join(limits(scene))


def test_kinds_that_a_recording_skipped():
    scene = recorded()
    assert not any("left out" in limit or "API group" in limit for limit in limits(scene))
    scene.watch_line(0, skipped={"resource": "secrets", "namespace": "shop", "reason": "forbidden"})
    scene.watch_line(0, skipped={"group": "metrics.k8s.io", "resource": "", "reason": "unavailable"})
    found = " ".join(limits(scene))
    assert "left out secrets, which the login may not read" in found
    assert "An API group did not answer" in found


@pytest.mark.parametrize(("agent", "shared"), [("manager/v0.0.0", True), ("warmer/1", False)])
def test_a_field_manager_that_several_programs_may_share(agent, shared):
    assert any("can share the name of manager" in limit for limit in limits(recorded(agent))) == shared


def test_the_first_advice_is_a_recording_of_the_namespace_and_kinds_in_trouble():
    scene = Scene()
    scene.start("kiln", watches=["Kiln", "ConfigMap"], file="kiln-operator.log")
    scene.line(0, "successfully acquired lease kiln-system/lock", file="kiln-operator.log")
    for number in range(400):
        scene.reconcile(1 + number / 50, KILN, took=0.019, file="kiln-operator.log")
    scene.reconcile(1, "Kiln calm/k2", file="kiln-operator.log")
    advice = first_advice(snapshot_of(scene))
    assert advice.command == (
        "stormscope record out -n shop --resource configmap,kiln,events "
        "--logs kiln-system/deploy/kiln-operator --for 2m"
    )
    assert "is a guess" in advice.lead


def test_a_pod_names_its_workload_and_what_is_not_known_is_left_to_fill_in():
    log = Scene()
    log.reconcile(1, KILN)
    lines = log.inputs()[0].data.splitlines(keepends=True)
    prefixed = b"".join(b"[pod/kiln-operator-5d9c7b6f4-x7k2p/manager] " + line for line in lines)
    advice = first_advice(load([Pasted("stdin", prefixed)]))
    assert advice.command == "stormscope record out -n shop --logs NAMESPACE/deploy/kiln-operator --for 2m"
    assert advice.lead.endswith("Fill in NAMESPACE.")


def many_programs(reconciles):
    scene = Scene()
    for number, count in enumerate(reconciles):
        for step in range(count):
            scene.reconcile(1 + 60 * step, f"Part{number} shop/p{step}", file=f"part-{number}.log")
    return first_advice(scene.snapshot())


def test_of_many_programs_that_do_alike_none_is_picked_for_a_recording():
    advice = many_programs([2] * 9)
    assert advice.command == "stormscope record out -n shop --logs NAMESPACE/deploy/NAME --for 2m"
    assert advice.lead.endswith("None of the 9 programs stands out, so fill in the NAMESPACE and NAME of a suspect.")


def test_a_recording_follows_the_programs_that_do_most_and_says_that_there_are_others():
    advice = many_programs([1, 1, 5, 1, 9, 7])
    assert [word[-6:] for word in advice.command.split() if "/" in word] == ["part-4", "part-5", "part-2"]
    assert advice.lead.endswith("It follows the 3 busiest of 6 programs.")


def test_no_text_from_a_log_reaches_the_shell():
    scene = Scene()
    scene.reconcile(1, "Kiln $(id)/k1", file="a;b.log")
    assert record_command(scene.timeline()) == "stormscope record out -n NAMESPACE --for 2m"


def test_no_recording_is_advised_where_nothing_is_lacking():
    scene = Scene()
    scene.start("kiln")
    spin(scene, KILN)
    assert first_advice(snapshot_of(scene)) is None


def test_a_recording_is_not_answered_with_the_advice_to_record():
    scene = Scene(audit=False, watch=True)
    spin(scene, "Kiln shop/k1")
    snapshot = scene.snapshot()
    assert any("lacks its start-up lines" in describe_limit(limit)[0] for limit in snapshot.limits)
    assert first_advice(snapshot) is None


def test_a_recording_without_logs_is_not_answered_with_the_command_that_made_it():
    scene = watching()
    for number in range(10):
        scene.request(number, "patch", KILN, spec={"heat": number})
    snapshot = snapshot_of(scene)
    assert any("each workload that --logs names" in describe_limit(limit)[1] for limit in snapshot.limits)
    assert first_advice(snapshot) is None
