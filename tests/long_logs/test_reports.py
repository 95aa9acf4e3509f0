"""The words and figures of one finding in a long log agree with each other."""

import re

import pytest

from tests.long_logs.test_stretches import (
    add_loop,
    batch,
    columns,
    cut,
    in_stretches,
    inputs_of,
    problems,
    with_noise,
    written,
)
from tests.samples import sample
from tests.scenes import GROUP, Scene, at
from viewer.long_logs.digest import Wanted, digests
from viewer.long_logs.reports import LongReport
from viewer.model.inputs import no_progress
from viewer.model.units import SECOND
from viewer.pipeline import load
from viewer.report import Excerpt
from viewer.report.outline import outline_of

__all__ = ["cut", "written"]  # fixtures


def report_of(stretches):
    return LongReport(stretches, digests(stretches, Wanted(files=True), no_progress))


@pytest.fixture
def loops():
    """Seven alike, of 20 s each, from 10:15:00 to 10:17:20."""
    scene = Scene()
    for number in range(7):
        add_loop(scene, f"Kiln shop/k{number}", 20 * number, 20)
    return scene


def test_when_runs_from_the_first_repeat_to_the_last(cut, loops):
    report = report_of(cut(loops.inputs(), 1_500, 200))

    assert report.storms[0].head.span == pytest.approx((at(0), at(140)), abs=SECOND)
    for outline in (report.outline, outline_of(Excerpt(loops.snapshot()))):
        assert outline.entries[0].when.endswith("(2 min 20 s), repeats included")


def test_when_has_its_date_where_the_log_covers_several_days(cut, loops):
    loops.request(2 * 86_400, "get", "Kiln shop/k1")

    for outline in (report_of(cut(loops.inputs(), 1_500, 200)).outline, outline_of(Excerpt(loops.snapshot()))):
        assert outline.entries[0].when.startswith("2026-03-04 10:1")


def test_repeats_are_counted_once_and_over_the_whole_log(cut, written, loops):
    stretches = cut(loops.inputs(), 1_500, 200)

    [entry], rows = report_of(stretches).outline.entries, written(stretches)[0]["findings"]

    assert entry.repeats.endswith(" and 2 more")
    assert "Also seen" not in entry.details
    assert [f"Also seen for {entry.repeats}." in row["summary"] for row in rows] == [True, *[False] * 6]
    assert not any("Also seen" in row["summary"] for row in rows[1:])


def test_a_storm_that_goes_on_only_in_a_repeat_says_so(cut):
    scene = with_noise(Scene(), 160)
    add_loop(scene, "Kiln shop/k1", 110, 30)
    add_loop(scene, "Kiln shop/k2", 152, 10)
    report = report_of(cut(scene.inputs(), 1_500, 1_500))

    [entry] = report.outline.entries

    assert report.storms[0].head.teller.is_outlasted
    assert entry.details.count("when the log ended") == 1
    assert entry.details.endswith("It, or a repeat or an effect of it, had not stopped when the log ended.")


def test_effects_name_the_findings_that_stand_below_them(cut, written):
    records = sum(source.records for source in sample("crs-storm").timeline.recording.sources)
    stretches = cut(inputs_of("crs-storm", "full"), records // 3 + 1, records // 6)

    entry, rows = report_of(stretches).outline.entries[0], written(stretches)[0]["findings"]

    effects = re.findall(r"[:;] [a-z -]+ of (.+?)(?: \(and (\d+) more like it\))?(?=;|\.$)", entry.details)
    below = {
        each.subject: sum((row["parent_id"], row["kind"]) == ("F1", each.kind) for row in rows)
        for each in entry.symptoms
    }
    assert effects
    assert {subject: 1 + int(more or 0) for subject, more in effects}.items() <= below.items()
    assert {(each.id, each.subject) for each in entry.symptoms} <= {(row["id"], row["subject"]) for row in rows}


def test_a_storm_and_each_finding_in_it_cost_what_they_do_in_one_piece(cut, written):
    whole, tables = batch(sample("teardown")), in_stretches(cut, written, "teardown", "full")

    ours, theirs = ([row for row in each["findings"] if row["severity"] != "info"] for each in (tables, whole))
    figures = "kind", "subject", "reconciles", "requests"
    assert columns(ours, *figures) == columns(theirs, *figures)


def test_the_throttling_of_a_start_up_stays_apart_from_that_of_the_work(cut, written):
    for tables in (batch(sample("teardown")), in_stretches(cut, written, "teardown", "full")):
        subjects = {row["subject"] for row in tables["findings"] if row["kind"] == "throttling"}
        assert subjects == {"kube-controller-manager", "generic-garbage-collector"}


def test_a_repeat_that_headed_a_storm_in_its_stretch_has_only_its_own_cost(cut, written, loops):
    rows = written(cut(loops.inputs(), 1_500, 200))[0]["findings"]

    timeline = loops.timeline()
    assert int(rows[0]["reconciles"]) == len(timeline.reconciles)
    assert {(row["reconciles"], row["time_lost_seconds"] != "") for row in rows[1:]} == {
        (str(len(timeline.reconciles) // 7), True)
    }


def throttled(audited_until):
    """A request a second for 100 s, each of which waits. Others keep the audit log going."""
    scene = with_noise(Scene())
    for second in range(100):
        scene.reconcile(1 + second, f"Kiln shop/k{second}", took=0.9)
        scene.throttle(1.8 + second, "790ms", f"https://10.96.0.1/apis/{GROUP}/v1/namespaces/shop/kilns/k{second}")
        if second < audited_until:
            scene.request(1.801 + second, "update", f"Kiln shop/k{second}", user="system:serviceaccount:shop:stoker")
    return scene.inputs()


def test_requests_that_waited_but_are_not_in_the_audit_log_are_unknown(cut, written):
    stretches = cut(throttled(audited_until=0), 400, 60)

    [row] = problems(written(stretches)[0])

    assert (row["kind"], row["requests"]) == ("throttling", "")
    assert "request" not in report_of(stretches).outline.entries[0].cost


def test_requests_that_waited_count_if_all_are_in_the_audit_log(cut, written):
    [row] = problems(written(cut(throttled(audited_until=100), 400, 60))[0])

    assert row["requests"] == "100"


def test_a_throttled_process_is_one_problem_whichever_client_a_stretch_takes_it_for(cut, written):
    tables, _ = written(cut(throttled(audited_until=50), 400, 60))

    [row] = problems(tables)
    assert [each for each in tables["findings"] if each["kind"] == "throttling"] == [row]
    assert (row["instances"], row["requests"]) == ("1", "")
    assert float(row["time_lost_seconds"]) == pytest.approx(79, rel=0.02)


@pytest.mark.parametrize(("audited_until", "requests"), [(0, ""), (50, ""), (100, "100")])
def test_in_one_piece_too_requests_that_waited_count_only_if_all_are_in_the_audit_log(audited_until, requests):
    [row] = problems(batch(load(throttled(audited_until))))

    assert (row["kind"], row["requests"]) == ("throttling", requests)
