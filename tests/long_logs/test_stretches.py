"""Logs cut into small stretches, against one batch."""

import csv
import io
import json
import random
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import numpy as np
import pytest

from tests.samples import RUNS, clock_skew, sample, sample_texts
from tests.saved.files import opened
from tests.scenes import Scene, at
from viewer import pipeline
from viewer.findings import profiles
from viewer.findings.budgets import BUDGET_NAMES, find_breaches, parse_budget, tallies_for
from viewer.findings.compare import Mismatch, compare
from viewer.infer import lay_out, learn
from viewer.ingest import intake
from viewer.ingest.sources import blocks, stream
from viewer.long_logs.digest import Wanted, digests, excerpt_of
from viewer.long_logs.naming import stretch_naming
from viewer.long_logs.reports import LongReport
from viewer.model.inputs import Cut, Options, Pasted, Sizes, no_progress
from viewer.model.reconciles import LIKELY, SURE
from viewer.model.units import MILLISECOND, SECOND
from viewer.queries.responses import Reason, responses_to
from viewer.report import Excerpt
from viewer.report.tables import csv_files
from viewer.report.wording import describe_clock
from viewer.saving import copy_of, file_of


@pytest.fixture
def cut(monkeypatch, tmp_path):
    """Gives the stretches of some inputs, read in many small blocks."""
    monkeypatch.setattr(blocks, "PIECE", 1 << 15)
    monkeypatch.setattr(stream, "PIECE", 1 << 15)

    def stretches(inputs, records, margin, options=None, **sizes):
        options = replace(options or Options(), sizes=Sizes(0, records, margin, **sizes))
        return pipeline.stages_or_stretches(inputs, options, tmp_path, no_progress)

    return stretches


@pytest.fixture
def written(tmp_path):
    """Gives the report of some stretches: its tables by name, and its summary."""

    def write(stretches, filter_text=""):
        report = LongReport(stretches, list(digests(stretches, Wanted(filter_text, files=True), no_progress)))
        paths = report.write(tmp_path / "out", {}, excerpt_of(stretches, report.worst_stretch, filter_text), [])
        tables = {path.stem: rows_of(path.read_text("utf-8")) for path in paths if path.suffix == ".csv"}
        return tables, json.loads((tmp_path / "out" / "summary.json").read_text("utf-8"))

    return write


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def batch(snapshot):
    return {name[:-4]: rows_of("".join(text)) for name, text in csv_files(Excerpt(snapshot)).items()}


def columns(rows, *names):
    return sorted(tuple(row[name] for name in names) for row in rows)


def problems(tables):
    return [row for row in tables["findings"] if not row["parent_id"] and row["severity"] != "info"]


def in_stretches(cut, written, run, level, count=3):
    records = sum(source.records for source in sample(run, level).timeline.recording.sources)
    tables, summary = written(cut(inputs_of(run, level), records // count + 1, records // count // 2))
    assert summary["records"] == records
    assert summary["stretches"] in (count, count + 1)  # records with much text count for more
    return tables


def inputs_of(run, level):
    return [Pasted(name, text.encode()) for name, text in sample_texts(run, level).items()]


def likeliest(tables):
    return {row["reconcile_id"]: (row["cause"], row["audit_id"]) for row in reversed(tables["triggers"])}


def causes_from(confidence, tables):
    rows = (row for row in tables["triggers"] if float(row["confidence"] or 0) >= confidence)
    return {(row["reconcile_id"], row["cause"], row["audit_id"]) for row in rows}


def assert_agreement(tables, whole, same_likeliest):
    """Of two causes that both woke a reconcile either may come first, so a sure one need only be likely."""
    causes = likeliest(whole)
    sure = causes_from(SURE, whole) & {(reconcile, *cause) for reconcile, cause in causes.items()}
    assert columns(tables["requests"], "audit_id") == columns(whole["requests"], "audit_id")
    assert len(causes.items() & likeliest(tables).items()) >= same_likeliest * len(causes)
    assert len(sure & causes_from(LIKELY, tables)) >= 0.98 * len(sure)


VERDICT = "kind", "subject", "severity", "ongoing"


@pytest.mark.parametrize(
    ("run", "level"),
    [
        *((run, "full") for run in RUNS if run != "hierarchy"),
        *((run, "skewed") for run in ("crs-fixed", "stall", "quiet", "teardown")),
        ("stall", "default"),
        ("stall", "logs-only"),
        ("loops", "audit-only"),
    ],
)
def test_a_sample_in_three_stretches_agrees_with_one_batch(cut, written, run, level):
    whole, tables = batch(sample(run, level)), in_stretches(cut, written, run, level)

    for name, key in (("reconciles", "reconcile_id"), ("conflicts", "audit_id")):
        assert columns(tables[name], key) == columns(whole[name], key)
    assert columns(problems(tables), *VERDICT) == columns(problems(whole), *VERDICT)
    assert_agreement(tables, whole, same_likeliest=0.95)


@pytest.mark.parametrize(
    ("run", "level", "same_likeliest"),
    [("crs-storm", "skewed", 0.97), ("fanout", "skewed", 0.93), ("hierarchy", "full", 0.9)],
)
def test_stretches_of_thin_evidence_agree_on_what_is_sure(cut, written, run, level, same_likeliest):
    whole, tables = batch(sample(run, level)), in_stretches(cut, written, run, level)

    assert_agreement(tables, whole, same_likeliest)
    assert columns(problems(tables), "kind", "severity") == columns(problems(whole), "kind", "severity")


@pytest.mark.parametrize(
    ("run", "level", "same_likeliest"),
    [("crs-storm", "default", 0.75), ("hierarchy", "default", 0.69), ("hierarchy", "skewed", 0.81)],
)
def test_stretches_too_small_to_learn_from_agree_on_most_causes(cut, written, run, level, same_likeliest):
    causes = likeliest(batch(sample(run, level)))

    agreed = causes.items() & likeliest(in_stretches(cut, written, run, level)).items()

    assert len(agreed) >= same_likeliest * len(causes)


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_stretch_with_too_little_of_a_program_takes_its_clock_from_others(cut, order):
    whole = sample("stall", "skewed").timeline
    stretches = cut(inputs_of("stall", "skewed"), 152, 75)
    assert not learn(lay_out(stretches.open(1).recording), {}).clocks

    for number in order:
        timeline = excerpt_of(stretches, number, "").timeline
        assert timeline.processes.clock_offset == pytest.approx(whole.processes.clock_offset, abs=MILLISECOND)
        is_own = bool(learn(lay_out(stretches.open(number).recording), {}).clocks)
        assert describe_clock(timeline, 0).endswith(", estimated" if is_own else "in another part of the log")


@pytest.mark.parametrize("backwards", [False, True])
def test_stretches_settle_on_the_alias_of_a_throttled_client_that_all_of_them_allow(cut, backwards):
    """With no second program, whose clock would tell."""
    inputs = [each for each in inputs_of("teardown", "skewed") if "shop" not in each.name]
    records = sum(source.records for source in pipeline.load(inputs).timeline.recording.sources)
    stretches, skew = cut(inputs, records // 4 + 1, records // 8), clock_skew("teardown").total_seconds()
    [alone] = set(learn(lay_out(stretches.open(1).recording), {}).clocks.values())
    assert abs(alone[0].offset / SECOND - skew) > 0.05

    for number in sorted(range(1, len(stretches)), reverse=backwards):
        offsets = excerpt_of(stretches, number, "").timeline.processes.clock_offset
        assert offsets / SECOND == pytest.approx([skew], abs=0.002)


@pytest.mark.parametrize("behind", [(0.3, 0.3, 0.9, 0.9), (0.3, 0.306, 0.312, 0.318)], ids=["step", "drift"])
def test_a_clock_that_changes_is_followed(cut, behind):
    scene, gaps = Scene(), random.Random(1)
    for part, lag in enumerate(behind):
        for time in (1000 * part + 10 * step + gaps.uniform(1, 9) for step in range(50)):
            scene.request(time, "patch", "Kiln shop/k1", user="ana", spec={"heat": time})
            scene.reconcile(time + 0.003 - lag, "Kiln shop/k1", took=0.03)
            scene.request(time + 0.02, "update", "Kiln shop/k1", subresource="status", status={"at": time}, took=0.012)
    records = sum(source.records for source in scene.timeline().recording.sources)
    stretches = cut(scene.inputs(), records // 4 + 1, 5)

    offsets = [excerpt_of(stretches, number, "").timeline.processes.clock_offset[0] / SECOND for number in range(4)]

    assert offsets == pytest.approx(behind, abs=0.002)


@pytest.mark.parametrize("count", [3, 8])
def test_a_stuck_namespace_has_the_duration_and_the_cost_that_it_has_in_one_batch(cut, written, count):
    whole, tables = batch(sample("teardown")), in_stretches(cut, written, "teardown", "full", count)

    stuck = [[row for row in each["findings"] if row["kind"] == "stuck-deletion"] for each in (tables, whole)]
    assert columns(stuck[0], "start", "end", "headline") == columns(stuck[1], "start", "end", "headline")
    ours, theirs = (next(row for row in rows if row["subject"] == "Namespace test-ns") for rows in stuck)
    assert float(ours["time_lost_seconds"]) == pytest.approx(float(theirs["time_lost_seconds"]))
    if count == 3:  # with more, some stretches and their margins are too short to show that it is stuck
        assert (ours["reconciles"], ours["requests"]) == (theirs["reconciles"], theirs["requests"])


def add_loop(scene, target, start, seconds):
    """About ten turns a second, each woken by the last one's write."""
    lengths, time = random.Random(1), start
    while time < start + seconds:
        took = lengths.uniform(0.02, 0.17)
        scene.reconcile(time, target, took=took)
        scene.request(time + took - 0.003, "update", target, subresource="status", status={"seen": time})
        time += took + 0.001


def looping(until, quiet_until):
    scene = Scene()
    scene.start("kiln", watches=["Kiln"])
    scene.request(0.99, "create", "Kiln shop/k1", user="ana")
    add_loop(scene, "Kiln shop/k1", 1, until)
    for step in range(until * 10 + 20, quiet_until * 10):
        scene.request(step / 10, "get", f"ConfigMap shop/c{step}", user=f"system:node:n{step}")
    return scene


@pytest.mark.parametrize(("quiet_until", "severity", "ongoing"), [(0, "critical", "true"), (130, "warning", "false")])
def test_a_loop_through_many_stretches_is_one_finding_with_all_its_cost(cut, written, quiet_until, severity, ongoing):
    scene = looping(60, quiet_until)
    [whole] = problems(batch(scene.snapshot()))

    [joined] = problems(written(cut(scene.inputs(), 400, 60))[0])

    assert (joined["kind"], joined["severity"], joined["ongoing"]) == ("hot-loop", severity, ongoing)
    figures = "severity", "reconciles", "requests", "fingerprint"
    assert columns([joined], *figures) == columns([whole], *figures)
    assert [joined[bound][:21] for bound in ("start", "end")] == [whole[bound][:21] for bound in ("start", "end")]
    assert "stretches in which it was found" in joined["summary"]
    assert ("when the log ended" in joined["summary"]) == (ongoing == "true")


@pytest.mark.parametrize("quiet_until", [0, 100])
def test_every_budget_comes_to_what_it_does_in_one_batch(cut, quiet_until):
    scene = looping(30, quiet_until)
    add_loop(scene, "Kiln shop/k2", 5, 10)
    add_loop(scene, "Kiln shop/k2", 24, 5)
    budgets = tuple(parse_budget(f"{name}=0") for name in BUDGET_NAMES)
    options = Options(clock_offsets={"operator.log": 0})
    stretches = cut(scene.inputs(), 400, 60, options)

    report = LongReport(stretches, digests(stretches, Wanted(budgets=budgets), no_progress))

    whole = tallies_for(pipeline.load(scene.inputs(), options).timeline, budgets)
    assert find_breaches(report.tallies, budgets) == find_breaches(whole, budgets)
    assert report.tallies["settle"].objects == whole["settle"].objects
    assert whole["settle"].total > max(span.length for span in stretches.spans[:2])


def tallies_whole_and_cut(cut, run):
    budgets, timeline = tuple(parse_budget(f"{name}=0") for name in BUDGET_NAMES), sample(run).timeline
    records = sum(source.records for source in timeline.recording.sources)
    stretches = cut(inputs_of(run, "full"), records // 4 + 1, records // 10)
    report = LongReport(stretches, digests(stretches, Wanted(budgets=budgets), no_progress))
    return tallies_for(timeline, budgets), report.tallies


@pytest.mark.parametrize("run", ["resync", "quiet"])
def test_a_stretch_without_reconciles_makes_no_count_partial(cut, run):
    whole, joined = tallies_whole_and_cut(cut, run)

    assert {name: each.is_exact for name, each in joined.items()} == {
        name: each.is_exact for name, each in whole.items()
    }


def test_waits_that_lose_their_object_at_a_margin_make_a_count_per_object_partial(cut):
    whole, joined = (tallies["throttled-per-object"] for tallies in tallies_whole_and_cut(cut, "crs-storm"))

    assert max(joined.objects.values()).amount < max(whole.objects.values()).amount
    assert (whole.is_exact, joined.is_exact) == (True, False)


def test_a_part_of_a_long_log_is_known_as_such_from_a_sample_of_its_stamps(cut, monkeypatch):
    monkeypatch.setattr(profiles, "_MOST_STAMPS", 100)
    inputs = looping(30, 0).inputs()
    stretches = cut(inputs, 400, 60)
    run = LongReport(stretches, digests(stretches, Wanted(comparison=True), no_progress)).run
    other = Scene()
    add_loop(other, "Kiln shop/k1", 1.0123, 15)

    assert len(run.profile.stamps) == 100
    assert compare(run, pipeline.load(inputs, Options(Cut(until=at(15))))).mismatch == Mismatch.PART_OF_THE_OTHER
    assert compare(run, other.snapshot()).mismatch != Mismatch.PART_OF_THE_OTHER


def test_like_faults_in_stretches_apart_are_one_storm(cut, written):
    scene = Scene()
    for start, name in ((0, "Kiln shop/k1"), (100, "Kiln yard/k2")):
        add_loop(scene, name, start, 30)
        for step in range(900):
            scene.request(start + 35 + step / 15, "get", f"ConfigMap shop/c{step}", user=f"system:node:n{step}")

    [storm] = problems(written(cut(scene.inputs(), 900, 50))[0])

    [whole] = problems(batch(scene.snapshot()))
    assert (storm["instances"], storm["reconciles"]) == ("2", whole["reconciles"])


def with_noise(scene, seconds=100):
    for step in range(seconds * 5):
        scene.request(2 + step / 5, "get", f"ConfigMap shop/c{step}", user=f"system:node:n{step}")
    return scene


def test_timers_and_the_states_of_objects_are_carried_past_stretches_that_never_name_them(cut, written):
    scene = with_noise(Scene())
    scene.start("kiln", watches=["Kiln"])
    scene.request(0.9, "create", "Kiln shop/k1", user="ana", spec={"heat": 1})
    scene.reconcile(0.91, "Kiln shop/k1", after="1m30s")
    woken = scene.reconcile(90.921, "Kiln shop/k1")
    rewrite = scene.request(95, "update", "Kiln shop/k1", user="ana", spec={"heat": 1})

    tables, summary = written(cut(scene.inputs(), 100, 10))

    whole = batch(scene.snapshot())
    assert summary["stretches"] > 4
    assert likeliest(tables)[woken] == likeliest(whole)[woken] == ("requeue_after", "")
    assert [row["effect"] for row in tables["requests"] if row["audit_id"] == rewrite] == ["no_op"]
    assert tables["waits"] == whole["waits"]


def test_backoff_steps_of_a_sparse_log_are_counted_in_every_stretch(cut, written):
    scene = Scene(verbose=False, whole_seconds=True)
    scene.start("kiln")
    for second in range(1, 200):
        target = f"Kiln shop/k{second % 7}"
        for step in range(25 if second == 30 else second % 3):
            scene.reconcile(second + step / 50, target, says=["Firing"], error="no fuel")
        if second != 30:
            scene.reconcile(second + 0.9, target, says=["Firing"])

    tables, _ = written(cut(scene.inputs(), 150, 5))

    steps = "reconcile_id", "backoff_step"
    late = [[row for row in each["reconciles"] if row["name"] != "k2"] for each in (tables, batch(scene.snapshot()))]
    assert columns(late[0], *steps) == columns(late[1], *steps)
    assert {row["backoff_step"] for row in late[0]} == {"", "1", "2"}


def test_a_stretch_with_too_little_of_a_program_takes_its_client_from_others(cut):
    scene, user = with_noise(Scene(verbose=False)), "system:serviceaccount:shop:stoker"
    for step in range(20):
        scene.reconcile(2 + step, f"Kiln shop/k{step}", says=["Firing"])
        scene.request(2.004 + step, "update", f"Kiln shop/k{step}", subresource="status", user=user)
    scene.reconcile(80, "Kiln shop/k50", says=["Firing"])
    scene.request(80.004, "update", "Kiln shop/k50", subresource="status", user=user)
    for step in range(10):
        scene.request(70 + step, "get", "Secret yard/key", user=user)
    stretches = cut(scene.inputs(), 300, 20)
    assert not learn(lay_out(stretches.open(1).recording), {}).clients

    for timeline in (excerpt_of(stretches, 1, "").timeline, scene.timeline()):
        assert list(map(timeline.client_label, np.flatnonzero(timeline.clients.process == 0))) == ["stoker"]


def test_a_request_whose_stages_lie_far_apart_counts_once(cut, written):
    scene = with_noise(Scene())
    scene.request(1, "watch", "Kiln shop/")
    [log] = scene.inputs()
    first, rest = log.data.split(b"\n", 1)
    last = json.dumps(json.loads(first) | {"stageTimestamp": "2026-03-04T10:17:00.000000Z"}).encode()
    data = first.replace(b"ResponseComplete", b"ResponseStarted") + b"\n" + rest + last + b"\n"

    tables, _ = written(cut([replace(log, data=data)], 100, 10))

    assert [row["verb"] for row in tables["requests"]].count("watch") == 1


def test_stamps_without_a_year_cross_new_year_in_the_right_order(cut, written):
    line = 'I{} 1 controller.go:1] "Reconciling" controller="kiln" namespace="shop" name="k{}" reconcileID="r{}"\n'
    stamps = [
        f"{day}:{minute:02}:{second:02}.000000"
        for day in ("1231 23", "0101 00")
        for minute in range(60)
        for second in (0, 20, 40)
    ]
    log = Pasted("kiln.log", "".join(line.format(stamp, n, n) for n, stamp in enumerate(stamps)).encode())
    options = Options(year=2026, zone=UTC)

    tables, summary = written(cut([log], 100, 10, options))

    assert summary["span_seconds"] == pytest.approx(7180)
    names = "reconcile_id", "start"
    assert columns(tables["reconciles"], *names) == columns(batch(pipeline.load([log], options))["reconciles"], *names)


def test_a_cut_a_filter_and_skipped_lines_count_as_in_one_batch(cut, written):
    inputs = [replace(each, data=each.data.replace(b"\n", b"\n{broken\n", 3)) for each in looping(20, 40).inputs()]
    options = Options(Cut(since=at(5)))
    recording = pipeline.load(inputs, options).timeline.recording

    tables, summary = written(cut(inputs, 200, 30, options), "kind:Kiln")

    assert summary["records"] == sum(source.records for source in recording.sources)
    assert summary["skipped_lines"] == len(tables["skipped"]) == len(recording.skipped) > 0
    assert {row["resource"] for row in tables["requests"]} == {"kilns"}


def test_a_saved_stretch_keeps_its_verdict(cut):
    stretches = cut(looping(200, 0).inputs(), 3_000, 300)
    snapshot = excerpt_of(stretches, 0, "").snapshot
    copy = copy_of(snapshot, stretches.options)

    assert (copy.lost, copy.gained) == ([], [])
    for options in (Options(), Options(cut=Cut(1))):
        assert opened(file_of(copy), options).findings[0].severity.name == "WARNING"


def test_workers_give_what_one_process_does(cut, written):
    inputs = looping(20, 40).inputs()

    assert written(cut(inputs, 200, 30, worth_workers=0)) == written(cut(inputs, 200, 30))


def test_a_name_leads_to_the_stretch_that_holds_it(cut):
    scene = with_noise(Scene())
    reconcile, request = scene.reconcile(50, "Kiln shop/k1"), scene.request(90, "patch", "Kiln shop/k2")
    stretches = cut(scene.inputs(), 100, 10)

    for name, time in {reconcile: 50, "Kiln shop/k1": 50, request: 90, "kiln/shop/k#20260304T101610.000": 70}.items():
        core = stretches.cores[stretch_naming(stretches, name)]
        assert core.start <= at(time) < core.end


def test_a_namespace_a_kind_or_a_program_leads_to_its_own_stretch(cut):
    scene = with_noise(Scene())
    for step in range(9):
        scene.reconcile(10 + step / 10, "Kiln shop/k1")
    scene.reconcile(30, "Kiln other/k1")
    scene.request(50, "patch", "Secret shop/k1")
    scene.reconcile(70, "Oven shop/o1")
    scene.request(90, "patch", "Kiln shop/k2", user="system:serviceaccount:shop:tidier")
    stretches = cut(scene.inputs(), 100, 10)

    times = {"k1": 10, "other/k1": 30, "Kiln other/k1": 30, "secret/k1": 50, "controller/oven": 70, "oven": 70}
    for name, time in (times | {"client/tidier": 90, "tidier": 90}).items():
        core = stretches.cores[stretch_naming(stretches, name)]
        assert core.start <= at(time) < core.end, name


def test_a_change_from_before_a_stretch_is_not_judged_in_it(cut):
    scene = with_noise(Scene())
    scene.start("kiln", watches=["Kiln"])
    for number in range(5):
        scene.request(1 + number, "create", f"Kiln shop/k{number}", user="ana")
        for time in (1.01 + number, 50 + number, 90 + number):
            scene.reconcile(time, f"Kiln shop/k{number}")
    stretches = cut(scene.inputs(), 200, 10)
    timeline = excerpt_of(stretches, len(stretches) - 1, "").timeline

    assert responses_to(timeline, np.arange(len(timeline.changes))).reason.tolist() == [Reason.BEFORE_THE_CUT] * 5


def test_a_stall_that_is_silent_in_the_last_stretch_still_goes_on(cut, written):
    inputs = [Path(__file__).parents[1] / "ui" / "window" / "recordings" / "cluster-faults-watch.jsonl.xz"]
    whole = pipeline.load(inputs)
    records = whole.timeline.recording.sources[0].records
    tables, summary = written(cut(inputs, records // 3 + 1, records // 6))

    assert summary["stretches"] == 3
    for rows in (problems(batch(whole)), problems(tables)):
        [stall] = [row for row in rows if "ResourceQuota" in row["summary"]]
        assert (stall["ongoing"], " is blocked by " in stall["summary"]) == ("true", True)


def test_only_a_new_or_changed_file_is_read(monkeypatch, tmp_path):
    read, blocks_of = [], intake.blocks_of
    monkeypatch.setattr(intake, "blocks_of", lambda stream, *rest: read.append(stream.name) or blocks_of(stream, *rest))
    paths = [tmp_path / each.name for each in looping(5, 0).inputs()]
    for path, each in zip(paths, looping(5, 0).inputs(), strict=True):
        path.write_bytes(each.data)
    (tmp_path / "scratch").mkdir()

    def opened(inputs):
        read.clear()
        return pipeline.finished(pipeline.stages_or_stretches(inputs, Options(), tmp_path / "scratch", no_progress))

    opened(paths[:1])
    both = opened(paths)
    assert read == [paths[1].name]
    assert batch(both) == batch(pipeline.load(paths))

    paths[0].write_bytes(looping(6, 0).inputs()[0].data)
    assert len(opened(paths).timeline.reconciles) > len(both.timeline.reconciles)
    assert read == [paths[0].name]
