import io
import json
import re
import sys
from functools import partial

import pytest

import viewer
from tests.long_logs.test_stretches import with_noise
from tests.samples import SAMPLE_LOGS, sample_texts
from tests.scenes import Scene
from viewer import scratch
from viewer.model.inputs import Options, Sizes

STALL = SAMPLE_LOGS / "stall"


@pytest.fixture(autouse=True)
def _small_stretches(monkeypatch, tmp_path):
    monkeypatch.setattr(scratch, "WORTH_DISK", 1_000)
    monkeypatch.setattr("viewer.cli.reading.Options", partial(Options, sizes=Sizes(0, 160, 80)))
    monkeypatch.setenv("STORMSCOPE_CACHE", str(tmp_path / "cache"))


def test_report_covers_all_stretches_gates_and_leaves_no_scratch_file(call, tmp_path):
    status, out, err = call("report", STALL, "--out", "out", "--fail-on", "warning")

    assert status == 1
    assert "analysed in 3 stretches" in out
    assert "backoff-stall (Storefront shop/checkout)" in err
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["reconciles"] == 29
    assert "The pictures and the trace show the one from" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert list((tmp_path / "cache" / "scratch").iterdir()) == []


def test_a_gate_refuses_only_a_name_that_no_stretch_holds(call):
    assert call("report", STALL, "--fail-on", "critical", "--filter", "name:checkout").status == 0

    status, _, err = call("report", STALL, "--fail-on", "critical", "--filter", "name:chekout")
    assert status == 2
    assert "'chekout' occurs nowhere" in err


def test_a_budget_holds_the_whole_run(call):
    over, within = (call("report", STALL, "--budget", f"reconciles={limit}") for limit in (28, 29))

    assert (over.status, within.status) == (1, 0)
    assert "analysed in 3 stretches" in over.out
    assert "the run exceeds the budget of 28 with 29" in over.err
    assert call("report", STALL / "audit.log.gz", "--budget", "reconciles=1").status == 2


def test_a_comparison_of_stretches_says_what_that_of_one_piece_does(call, monkeypatch):
    arguments = "compare", SAMPLE_LOGS / "crs-fixed", STALL, "--json", "--fail-on", "worse"
    monkeypatch.setattr("viewer.cli.reading.Options", partial(Options, sizes=Sizes(0, 400, 200)))
    cut = call(*arguments)
    monkeypatch.setattr("viewer.cli.reading.Options", Options)
    whole = call(*arguments)

    told = [json.loads(each.out) for each in (cut, whole)]
    assert (cut.status, told[0]["summary"]) == (whole.status, told[1]["summary"])
    for name in ("reconciles", "errors", "writes", "changes", "conflicts", "settle"):
        assert told[0]["figures"][name] == told[1]["figures"][name]
    problems = [[each for each in document["findings"] if each["severity_after"] == "warning"] for document in told]
    assert problems[0] == problems[1] != []


def test_budgets_and_comparisons_do_without_scratch_files_where_those_fail(call, monkeypatch):
    monkeypatch.setattr(scratch, "LIMIT", 100)

    assert call("report", STALL).status == 2
    for result in (call("report", STALL, "--budget", "reconciles=29"), call("compare", STALL, STALL)):
        assert (result.status, "held in memory whole" in result.err) == (0, True)


def test_what_needs_all_at_once_warns_before_it_reads(call, monkeypatch):
    assert call("report", STALL, "--stand-ins").err.startswith("Warning: --stand-ins needs all names")
    assert "held in memory whole" in call("why", "storefront/shop/checkout#1", STALL).err

    monkeypatch.setattr("viewer.cli.reading.Options", Options)
    assert "held in memory" not in call("report", STALL, "--stand-ins").err


def test_the_api_warns_and_goes_on(monkeypatch, caplog):
    monkeypatch.setattr("viewer.api.run.Options", partial(Options, sizes=Sizes(100)))

    assert len(viewer.load(STALL).reconciles()) == 29
    assert "held in memory whole" in caplog.text


def test_standard_input_goes_by_way_of_a_scratch_file(call, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sample_texts("stall")["audit.log"].encode())))

    status, out, _ = call("report", "-")

    assert status == 0
    assert "293 requests" in out
    assert "stdin" in out


def test_why_says_which_stretch_it_answers_from(call):
    status, out, err = call("why", "shop/checkout", STALL)

    assert status == 0
    assert "Storefront shop/checkout" in out
    assert "from the stretch that has most on it" in err
    assert call("why", "shop/nothing", STALL).status == 2


def test_why_counts_over_the_time_that_it_names_and_calls_that_a_part(call, tmp_path):
    scene = with_noise(Scene(), 200)
    scene.request(1, "create", "Kiln shop/k1", user="ana", spec={"heat": 0})
    for step in range(40):
        scene.request(100 + step * 2, "patch", "Kiln shop/k2", user="ana", spec={"heat": step})
    scene.request(150, "get", "Kiln shop/k1", user="bo")
    (tmp_path / "audit.log").write_bytes(scene.inputs()[-1].data)

    _, out, err = call("why", "client/ana", "audit.log")

    paragraph = out.partition("To send to its team")[2]
    named, counted = (re.findall(r"\d\d:\d\d:\d\d\.\d+", text) for text in (err, paragraph))
    assert named[0] <= counted[0] < counted[1] <= named[1]
    assert "These figures cover only a part of the logs." in paragraph


def test_why_not_does_not_speak_for_the_other_stretches(call):
    for command in ("why", "why-not"):
        assert "these logs" not in call(command, "shop/checkout", STALL).out.lower()


def test_why_takes_an_id_that_counts_the_reconciles_of_a_key(call, tmp_path):
    scene = Scene()
    for step in range(200):
        scene.reconcile(step, f"Kiln shop/k{step % 2}", reconcileID=f"pass-{step}")
    (tmp_path / "kiln.log").write_bytes(scene.inputs()[0].data)

    assert "kiln/shop/k1#20260304T101759.000" in call("why", "kiln/shop/k1#90", "kiln.log").out
    assert call("why", "kiln/shop/k1#101", "kiln.log").status == 2


def test_logs_too_large_to_hold_are_not_saved(call, tmp_path):
    status, _, err = call("save", STALL, "--out", "case.storm")
    assert (status, "too large to save" in err, (tmp_path / "case.storm").exists()) == (2, True, False)
