import pytest

from tests.findings.verdicts import ALL_LEVELS, RIVAL, alarms, at_levels, findings_of, one, scene_at, words
from tests.scenes import Scene, conflict_on
from viewer.model.snapshot import Severity

LEDGER = "Ledger shop/books"


def contend(scene, rounds, every=0.5):
    """In each round one of six keys wins the shared object and the others lose."""
    scene.start("kiln", workers=6)
    scene.request(0.5, "create", LEDGER, user="ana", spec={"total": 0})
    for number in range(rounds):
        read = scene.version(LEDGER)
        for place in range(6):
            time, won = 1 + number * every + place * 0.02, place == 0
            kiln = f"Kiln shop/k{(number + place) % 6}"
            scene.reconcile(time, kiln, error="" if won else conflict_on(LEDGER), says=["Booking"])
            scene.request(
                time + 0.005, "update", LEDGER, code=200 if won else 409, quoting=read, spec={"total": number + 1}
            )


@at_levels(ALL_LEVELS)
def test_keys_that_keep_losing_on_one_object_are_a_storm(level):
    scene = scene_at(level)
    contend(scene, rounds=8)
    ((kind, subject),) = alarms(findings_of(scene, level, until=60))
    assert (kind, subject.split()[1]) == ("conflict-storm", "shop/books")


def test_it_counts_the_losses_and_names_the_rivals():
    scene = Scene()
    contend(scene, rounds=8)
    summary = words(one(findings_of(scene, until=60), "conflict-storm"))
    assert summary.startswith("6 Kilns collided on Ledger shop/books, and lost 40 of 47 writes to conflicts.")
    assert "The kiln controller writes this one object for each of them." in summary


@at_levels(ALL_LEVELS)
def test_conflicts_that_heal_within_moments_are_a_note(level):
    scene = scene_at(level)
    contend(scene, rounds=3, every=0.15)
    assert one(findings_of(scene, level, until=60), "conflict-storm").severity == Severity.INFO


def test_it_names_a_rival_that_wins():
    scene = Scene()
    scene.request(0, "create", LEDGER, user="ana", spec={"total": 0})
    for number in range(1, 13):
        read = scene.version(LEDGER)
        scene.request(number, "update", LEDGER, user=RIVAL, spec={"total": number})
        scene.request(number + 0.01, "update", LEDGER, code=409, quoting=read)
    assert "operator lost them to rival." in words(one(findings_of(scene), "conflict-storm"))


def test_a_busy_writer_that_seldom_loses_is_no_storm():
    scene = Scene()
    for number in range(120):
        scene.request(number, "update", LEDGER, spec={"total": number}, code=409 if number % 10 == 5 else 200)
    assert alarms(findings_of(scene)) == []


def test_already_exists_and_lost_elections_are_no_conflicts():
    scene = Scene()
    for number in range(40):
        scene.request(
            number, "create", LEDGER, code=409, reason="AlreadyExists", message='ledgers "books" already exists'
        )
        scene.request(number, "update", "Lease shop/leader", code=409)
    assert findings_of(scene) == ()


@pytest.mark.parametrize(
    ("url", "is_effect"), [("/api/v1/things?limit=500&resourceVersion=0", False), ("/api/v1/things/one", True)]
)
def test_throttling_is_its_effect_but_not_that_of_the_first_lists(url, is_effect):
    scene, reason = Scene(), "client-side throttling, not priority and fairness"
    contend(scene, rounds=8)
    for time in (2, 2.5, 3, 3.5):
        scene.line(
            time, "Waited before sending request", delay="1.5s", reason=reason, verb="GET", URL=f"https://k{url}"
        )
    assert bool(one(findings_of(scene), "throttling").parent_id) == is_effect
