"""A log that is too large to hold, in the window."""

import gc
import json
import os
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QRadioButton

from tests.long_logs.test_stretches import add_loop, with_noise
from tests.scenes import Scene, at
from tests.ui.window.test_export import save
from tests.ui.window.user import LEFT
from viewer import scratch
from viewer.draw.lanes.picture import timeline_picture
from viewer.model.inputs import Cut, Options, Sizes
from viewer.model.investigation import Anchor, Note
from viewer.model.items import ItemKind
from viewer.model.overview import Activity, Overview
from viewer.model.snapshot import Stage
from viewer.model.units import format_time
from viewer.ui import loading
from viewer.ui.loading import jobs
from viewer.ui.loading.orders import Read
from viewer.ui.loading.worker import Failed
from viewer.ui.panes.graph import GraphView
from viewer.ui.windows.export import ExportDialog, Order

SMALL = Options(sizes=Sizes(0, 400, 60))


@pytest.fixture
def logs(monkeypatch, tmp_path):
    """200 s of reads, with a loop from the 150th to the 170th."""
    monkeypatch.setattr(scratch, "WORTH_DISK", 1)
    monkeypatch.setattr(loading, "WORTH_A_PREVIEW", 1)
    monkeypatch.setenv("STORMSCOPE_CACHE", str(tmp_path / "cache"))
    scene = with_noise(Scene(), 200)
    add_loop(scene, "Kiln shop/k1", 150, 20)
    for each in scene.inputs():
        (tmp_path / each.name).write_bytes(each.data)
    return [tmp_path / "audit.log", tmp_path / "operator.log"]


def test_the_start_shows_first_and_then_any_stretch_opens(user, logs):
    bar, titles = user.window.overview_bar, []
    user.session.long_log.changed.connect(lambda: titles.append((bar.title.text(), user.session.busy)))
    user.session.open(logs, SMALL)
    user.settle()
    assert titles[0] == ("Reading", True)
    assert bar.title.text() == "Stretch 1 of 5"
    assert user.state.view.end < at(120)

    user.click("Later")
    user.settle()
    assert bar.title.text() == "Stretch 2 of 5"

    QTest.mouseClick(bar.strip, LEFT, pos=QPoint(bar.strip.width() - 5, 10))
    user.settle()
    assert bar.title.text() == "Stretch 5 of 5"
    assert user.state.view.start > at(150)
    recording = user.state.snapshot.timeline.recording
    assert "configmaps/c999" in recording.text(recording.audit.record[-1])


def test_a_problem_in_another_stretch_is_listed_and_leads_there(user, logs):
    user.session.open(logs, SMALL)
    user.settle()
    assert not user.state.snapshot.findings
    findings = user.named("Findings in the whole log")
    user.wait(lambda: findings.text() == "1 problem in the whole log")

    findings.menu().aboutToShow.emit()
    findings.menu().actions()[0].trigger()
    user.settle()

    assert user.state.selection.kind is ItemKind.FINDING
    assert user.state.snapshot.findings[user.state.selection.row].subject == "Kiln shop/k1"


def test_the_search_says_how_far_it_is(user, logs):
    user.session.open(logs, SMALL)
    user.settle()
    log, findings = user.session.long_log, user.named("Findings in the whole log")
    user.wait(lambda: not log.is_surveying)
    log.overview = replace(log.overview, surveyed=4)

    log.changed.emit()
    assert findings.text() == "The search stopped after 4 of 5 stretches: 1 problem"
    log.survey(logs, SMALL)
    assert findings.text() == "Searched 4 of 5 stretches: 1 problem so far…"


def test_evidence_tells_of_the_users_cut_and_not_of_the_bounds_of_a_stretch(user, logs):
    user.session.open(logs, SMALL)
    user.settle()
    assert "Only a part was read" not in user.reads(user.bench.evidence.view)

    user.session.open(logs, replace(SMALL, cut=Cut(until=at(190))))
    user.settle()
    assert format_time(at(190)) in user.reads(user.bench.evidence.view)


def test_the_time_that_a_file_has_not_reached_is_marked_while_reading(user, logs, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_SECONDS_BETWEEN_OVERVIEWS", 0)
    monkeypatch.setattr(jobs, "_MOST_TIME_ON_OVERVIEWS", float("inf"))
    sent, bar = [], user.window.overview_bar
    jobs.do(Read(tuple(logs), SMALL, tmp_path, wants_preview=True), sent.append, lambda *_: None)
    so_far = [each for each in sent if isinstance(each, Overview)][-1]
    user.session.open(logs)
    user.settle()

    pictures = []
    for overview in (replace(so_far, unfinished=None), so_far):
        user.session.long_log.show(overview)
        user.settle()
        pictures.append(bar.strip.grab().toImage())

    assert bar.words.text().endswith("The hatched time still lacks operator.log")
    width, height = pictures[0].width(), pictures[0].height()
    for left, is_same in ((0.7, True), (0.9, False)):  # it ends at 170 of 200 s
        plain, marked = (each.copy(int(left * width), 0, width // 10, height) for each in pictures)
        assert (plain == marked) == is_same


def test_the_graph_does_not_claim_to_work_on_a_preview(user, logs):
    user.session.open(logs)
    user.settle()
    lanes, view = replace(user.state.snapshot, stage=Stage.LANES, findings=()), user.window.findChild(GraphView)

    for overview, words in ((Overview(Activity(lanes.timeline.span, (), ())), "read to the end"), (None, "Working")):
        user.session.long_log.show(overview)
        user.state.show_snapshot(lanes)
        user.wait(lambda words=words: words in view._notice)


def test_a_note_leads_to_its_own_stretch(user, logs):
    user.session.open(logs, SMALL)
    user.settle()
    note = Note("Here", at(160), at(161), Anchor("object", "Kiln", "shop", "k1"))
    user.state.set_notes([note])

    user.bench.show_notes()
    user.follow("Kiln shop/k1", view=user.bench.notes.view)
    user.settle()

    assert user.session.long_log.number == user.session.long_log.overview.stretch_at(at(160)) > 0
    assert user.state.snapshot.timeline.object_label(user.state.selection.row) == "Kiln shop/k1"
    user.state.set_notes([])


def test_find_and_export_say_that_they_cover_one_stretch(user, logs):
    for options, words in ((SMALL, " in this stretch"), (Options(), "")):
        user.session.open(logs, options)
        user.settle()
        bar = user.bench.find_bar
        bar.begin()
        bar.box.setText("no such words")
        user.wait(lambda bar=bar: not bar.busy)
        assert bar.tally.text() == f"No record{words} has this"
        dialog = ExportDialog(user.state, Order("reports"), user.window)
        assert f"&Everything{words}" in [each.text() for each in dialog.findChildren(QRadioButton)]


def test_what_is_exported_from_one_stretch_says_so(user, logs, tmp_path):
    heights = []
    for options, folder in ((SMALL, tmp_path / "stretch"), (Options(), tmp_path / "whole")):
        user.session.open(logs, options)
        user.settle()
        folder.mkdir()
        assert save(user, folder, "Everything").startswith("Wrote")

        summary, is_stretch = json.loads((folder / "summary.json").read_text("utf-8")), options is SMALL
        assert (summary["partial"], bool(summary["part"])) == (is_stretch, is_stretch)
        for name in ("report.md", "report.html", "trace.json", "summary.json"):
            assert ("stretch 1 of the 5 in these logs" in (folder / name).read_text("utf-8")) == is_stretch
        plain = timeline_picture(user.state.snapshot, theme=user.state.theme, scale=1)
        heights.append(QImage(folder / "timeline.png").height() - plain.height())
    assert heights[0] > heights[1] == 0


def test_an_added_file_keeps_the_place_and_the_others_are_not_read_again(user, logs, tmp_path):
    user.session.open(logs[:1], SMALL)
    user.settle()
    user.session.open_stretch(2)
    user.settle()
    middle, stat = sum(user.session.long_log.overview.stretches[2]) // 2, logs[0].stat()
    logs[0].write_bytes(b"?" * stat.st_size)
    os.utime(logs[0], ns=(stat.st_atime_ns, stat.st_mtime_ns))

    user.window.add(logs[1:])
    user.settle()

    log = user.session.long_log
    assert log.number == log.overview.stretch_at(middle) > 0
    assert len(user.state.snapshot.timeline.requests) > 0


def test_a_log_that_fits_opens_whole_and_closing_clears_the_scratch_files(user, logs, tmp_path):
    user.session.open(logs)
    user.settle()
    assert not user.window.overview_bar.isVisible()
    assert user.state.snapshot.timeline.span.end >= at(200)
    assert list((tmp_path / "cache" / "scratch").iterdir())

    user.session.close()

    user.wait(lambda: gc.collect() >= 0 and not list((tmp_path / "cache" / "scratch").iterdir()))


def test_a_cache_folder_that_cannot_be_written_is_named(user, logs, tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_NEEDS_DISK", 1)
    (tmp_path / "cache").write_text("a file")

    user.session.open(logs)
    user.settle()

    assert "Cannot write scratch files" in user.window.notice.label.text()


@pytest.mark.parametrize("words", ["stopped before the findings", "nothing to save yet", "The disk is full"])
def test_a_warning_about_one_load_goes_with_the_next(user, logs, words):
    notice = user.window.notice
    user.session.open(logs, SMALL)
    user.settle()
    user.state.show_snapshot(replace(user.state.snapshot, stage=Stage.LANES, findings=()))
    user.session.reload()
    user.session.cancel()
    if "save" in words:
        user.window.is_analysed("save")
    elif "disk" in words:
        user.session.failed.emit(Failed(words))
    assert notice.isVisible()
    assert words in notice.label.text()

    user.session.reload()
    user.settle()

    assert not notice.isVisible()


def test_a_file_with_no_record_in_the_open_stretch_is_still_a_source(user, logs, tmp_path):
    early = Scene()
    early.request(2, "get", "ConfigMap shop/early", user="ana", auditID="early")
    (extra := tmp_path / "extra.log").write_bytes(early.inputs()[-1].data)
    user.session.open(logs[:1], SMALL)
    user.settle()
    user.session.open_stretch(2)
    user.settle()

    user.window.add([extra])
    user.settle()

    evidence = user.bench.evidence
    assert len(user.state.snapshot.timeline.recording.sources) == 1
    assert user.window.notice.label.text() == "Added extra.log to this timeline."
    assert evidence.note.text().startswith("2 sources")
    assert "none in this stretch" in user.reads(evidence.view).partition("extra.log")[2]

    user.follow("remove", view=evidence.view)
    user.settle()
    assert user.session.read_inputs == [extra]
