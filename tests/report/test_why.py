import re

import pytest

from tests.scenes import Scene, conflict_on
from viewer.infer import explain
from viewer.model.inputs import no_progress
from viewer.model.snapshot import Snapshot, Stage
from viewer.report.naming import NotFoundError
from viewer.report.page import Page
from viewer.report.why import print_why
from viewer.report.why_not import print_why_not


def why(scene, what):
    page = Page()
    print_why(page, Snapshot(Stage.CAUSES, explain(scene.laid_out(), {"operator.log": 0}, no_progress)), what)
    return str(page)


def kiln_wakes_shelf():
    """Ana creates a Kiln, whose reconcile creates a Shelf, whose reconcile fails and is tried again."""
    scene = Scene()
    scene.start("kiln", watches=["Kiln"])
    scene.start("shelf", watches=["Shelf"])
    for start, number in ((2, 5), (4, 4), (6, 3), (8, 2), (10, 1)):  # enough rounds to learn whose client it is
        kiln, shelf = f"Kiln shop/k{number}", f"Shelf shop/s{number}"
        scene.request(start, "create", kiln, user="ana", spec={"heat": 1})
        scene.reconcile(start + 0.003, kiln, took=0.05)
        write = scene.request(start + 0.02, "create", shelf, spec={"heat": 1}, owners=[kiln])
        scene.reconcile(start + 0.023, shelf, error="no wood")
        retry = scene.reconcile(start + 0.0385, shelf)
    return scene, write, retry


def test_a_chain_is_told_from_its_root():
    scene, _, retry = kiln_wakes_shelf()
    chain = why(scene, retry).split("The likeliest chain")[1].split("\n\n")[0].splitlines()[1:]
    beginnings = [
        "  10:15:10.000  The trail begins with: create of Kiln shop/k1 by ",
        "  10:15:10.003  That woke kiln reconciling Kiln shop/k1",
        "  10:15:10.020  That sent (sure, ",
        "  10:15:10.023  That woke shelf reconciling Shelf shop/s1",
        "  10:15:10.038  Its retry after backoff of 5 ms woke it again",
        "  Weakest link: ",
    ]
    assert [line[: len(start)] for line, start in zip(chain, beginnings, strict=True)] == beginnings


def test_a_write_names_its_sender_and_what_it_woke():
    scene, write, _ = kiln_wakes_shelf()
    text = why(scene, write)
    assert "Sender  kiln reconciling Kiln shop/k1" in text
    assert "It likely woke 1 reconcile, of Shelf shop/s1." in text


@pytest.mark.parametrize("name", ["s1", "shop/s1", "shelf/s1", "Shelf shop/s1", "shelfs/shop/s1"])
def test_an_object_by_any_spelling_has_its_causes_counted(name):
    text = why(kiln_wakes_shelf()[0], name)
    assert text.startswith("Shelf shop/s1\n")
    assert "2 times: 1 success, 1 error" in text
    assert "1 ×  retry after backoff" in text
    assert "2 ×  create of Kiln shop/k1 by " in text


def test_a_long_chain_keeps_both_ends():
    scene = Scene()
    passes = [scene.reconcile(10 + 1.0101 * number, "Kiln shop/k1", after="1s") for number in range(50)]
    text = why(scene, passes[-1])
    assert "42 more reconciles" in text
    assert text.count("Its requeue timer of 1 s woke it again") == 7


def test_a_conflict_is_told_without_an_audit_log():
    scene = Scene()
    loser = scene.reconcile(1, "Kiln shop/k1", error=conflict_on("Kiln shop/k1"))
    assert "conflict on Kiln shop/k1, lost to an unknown writer" in why(scene, loser)


@pytest.mark.parametrize(
    ("what", "sentence"),
    [
        ("k1", "Add a kind or a namespace"),
        ("0000", "Give more of the id"),
        ("", "No reconcile"),
        ("Pod/k1", "Did you mean"),
    ],
)
def test_a_name_that_fits_too_much_or_nothing(what, sentence):
    scene = Scene()
    for number in range(6):
        scene.reconcile(number, f"Kiln shop{number}/k1")
    with pytest.raises(NotFoundError, match=sentence):
        why(scene, what)


@pytest.mark.parametrize("days", [0, 2])
def test_times_have_dates_where_the_logs_cover_several_days(days):
    scene, write, retry = kiln_wakes_shelf()
    scene.request(days * 86_400 + 20, "patch", "Kiln shop/k1", user="ana", spec={"heat": 2})
    page = Page()
    print_why_not(page, scene.snapshot(), "shop/k1")

    told = [why(scene, what) for what in (retry, write, "shop/s1")] + [str(page)]

    lines = [line for line in "".join(told).splitlines() if not line.startswith("  When")]
    times = re.findall(r"(2026-03-0\d )?\d\d:\d\d:\d\d", "\n".join(lines))
    assert set(times) == ({"2026-03-04 ", "2026-03-06 "} if days else {""})
