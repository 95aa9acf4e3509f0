from tests.findings.verdicts import RIVAL, WITH_AUDIT, advice, alarms, at_levels, findings_of, one, scene_at, words
from tests.scenes import Scene
from viewer.model.snapshot import Severity

RECIPE = "ConfigMap shop/recipe"
KILNS = [f"Kiln shop/k{number}" for number in range(12)]


def shop(level="full"):
    scene = scene_at(level)
    scene.start("kiln", workers=2, watches=["Kiln", "ConfigMap"])
    scene.request(0.5, "create", RECIPE, user="ana", data={"glaze": "none"})
    for number, kiln in enumerate(KILNS):
        scene.request(1 + number * 0.4, "create", kiln, user="ana", spec={"recipe": "recipe"})
        scene.reconcile(1.003 + number * 0.4, kiln, says=["Syncing"])
    return scene


def wave(scene, time, *, writing=False):
    for number, kiln in enumerate(KILNS):
        start = time + 0.003 + number // 2 * 0.0101
        scene.reconcile(start, kiln, says=["Syncing"])
        if writing:
            scene.request(start + 0.004, "update", kiln, subresource="status", status={"glazed": time})


@at_levels(["full", "metadata", "default"])
def test_a_heartbeat_that_wakes_every_user_is_a_fan_out(level):
    scene = shop(level)
    for time in range(10, 30, 2):
        scene.request(time, "update", RECIPE, user=RIVAL, data={"glaze": "none", "beat": str(time)})
        wave(scene, time)
    assert alarms(findings_of(scene, level)) == [("fan-out", RECIPE)]


def test_it_names_the_field_and_the_cost():
    scene = shop()
    for time in range(10, 30, 2):
        scene.request(time, "update", RECIPE, user=RIVAL, data={"glaze": "none", "beat": str(time)})
        wave(scene, time)
    summary = words(one(findings_of(scene), "fan-out"))
    assert summary.startswith(
        "10 writes to ConfigMap shop/recipe by rival woke 12 Kilns. 120 reconciles in 18.1 s can be traced to them. "
        "What changed was data.beat."
    )
    assert "None of the reconciles wrote any change." in summary


@at_levels(WITH_AUDIT)
def test_one_wave_after_a_real_edit_is_a_note(level):
    scene = shop(level)
    scene.request(10, "patch", RECIPE, user="ana", data={"glaze": "blue"})
    wave(scene, 10, writing=True)
    assert one(findings_of(scene, level, until=30), "fan-out", "shop/recipe").severity == Severity.INFO


def test_the_audit_log_alone_shows_waves_of_writes():
    scene = shop("audit-only")
    for time in range(10, 30, 2):
        scene.request(time, "update", RECIPE, user=RIVAL, data={"beat": str(time)})
        wave(scene, time, writing=True)
    assert alarms(findings_of(scene, "audit-only")) == [("fan-out", RECIPE)]


def test_without_an_audit_log_the_source_stays_unnamed():
    scene = shop()
    for time in (10, 11, 14.5, 16, 23, 24.2):
        wave(scene, time)
    finding = one(findings_of(scene, "logs-only"), "fan-out")
    assert (finding.subject, finding.severity) == ("unknown trigger of kiln controller", Severity.INFO)


@at_levels(["full", "metadata", "logs-only"])
def test_aligned_timers_are_no_fan_out(level):
    scene = scene_at(level)
    scene.start("kiln", workers=12, watches=["Kiln", "ConfigMap"])
    for number in range(10):
        for kiln in KILNS:
            scene.reconcile(1 + number * 5.0105, kiln, after="5s")
        scene.request(3 + number * 5, "update", RECIPE, user=RIVAL, data={"beat": str(number)})
    assert [finding for finding in findings_of(scene, level) if finding.kind == "fan-out"] == []


def test_children_made_for_a_new_parent_are_no_fan_out():
    scene = Scene()
    for parent in range(4):
        scene.request(parent * 5, "create", KILNS[parent], user="ana")
        for child in range(20):
            scene.request(
                parent * 5 + 0.01 + child * 0.005, "create", f"Brick shop/k{parent}-{child}", owners=[KILNS[parent]]
            )
    assert findings_of(scene) == ()


def crowded_queue(each):
    """One edit wakes 200 keys, which one worker takes in turn."""
    scene = Scene()
    scene.start("kiln", watches=["Kiln", "ConfigMap"])
    scene.request(10, "patch", RECIPE, user="ana", data={"glaze": "blue"})
    for number in range(200):
        scene.reconcile(10.003 + number * each, f"Kiln shop/k{number}", took=each - 0.0001)
    return findings_of(scene, until=100)


def test_a_wave_that_fills_the_queue_for_long_is_the_cause_of_its_starvation():
    wave, starvation = crowded_queue(each=0.2)
    assert (wave.kind, wave.severity, starvation.kind) == ("fan-out", Severity.WARNING, "starvation")
    assert starvation.parent_id == wave.id
    assert advice(starvation).startswith("The reconciles are quick")


def test_a_wave_that_drains_within_seconds_is_no_alarm():
    findings = crowded_queue(each=0.03)
    assert (alarms(findings), one(findings, "starvation").parent_id) == ([], one(findings, "fan-out").id)


def test_a_wave_that_happens_to_follow_some_status_write_gets_no_note():
    scene = Scene(bodies=False)
    scene.request(5, "update", "Pod shop/web", subresource="status", user="system:node:n1")
    for number in range(12):
        scene.request(5.05 + number * 0.01, "update", f"Kiln shop/k{number}")
    assert findings_of(scene) == ()


def test_wakes_of_owners_are_only_probable_where_the_log_hides_reconciles():
    owners = [f"Kiln shop/k{number}" for number in range(12)]

    def told(verbose):
        scene = Scene(verbose=verbose)
        scene.start("kiln", workers=12)
        for beat in range(10):
            scene.request(1 + 2 * beat, "update", "Secret shop/fuel", user=RIVAL, owners=owners, data={"beat": beat})
            for owner in owners:
                scene.reconcile(1.004 + 2 * beat, owner, says=["Syncing"])
        return words(one(findings_of(scene), "fan-out"))

    assert "rival woke 12 Kilns" in told(verbose=True)
    assert "rival probably woke 12 Kilns" in told(verbose=False)


def test_one_write_that_is_credited_to_a_stranger_adds_no_owner_to_the_count():
    scene, owners, secret = Scene(), [f"Kiln shop/k{number}" for number in range(10)], "Secret shop/fuel"
    scene.start("kiln", workers=11, watches=["Kiln", "Secret"])
    scene.request(0.5, "create", secret, user="ana")
    for count, writer in enumerate(owners, 1):
        scene.reconcile(count, writer, took=0.004)
        scene.request(count + 0.001, "patch", secret, owners=owners[:count])
        for woken in owners[:count]:
            scene.reconcile(count + 0.0042, woken, took=0.0005)
    scene.reconcile(12, "Kiln yard/k1", took=0.004)
    scene.request(12.001, "patch", secret, owners=owners)
    assert words(one(findings_of(scene), "fan-out")).startswith("10 Kilns each add an owner reference")
