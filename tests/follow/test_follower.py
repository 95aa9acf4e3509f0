import gzip
import lzma
import random
import shutil
from contextlib import ExitStack, closing

import pytest

from tests.follow.logs import append, audited_loop, calm, indented, start_up, storm, text_of
from tests.long_logs.test_stretches import add_loop, looping
from tests.scenes import Scene, at
from viewer.follow.follower import Follower
from viewer.follow.history import Phase
from viewer.follow.pipes import Piped
from viewer.follow.tails import weight_of
from viewer.model.inputs import Cut, Options
from viewer.model.recording import Mark, Sighting, object_in
from viewer.model.snapshot import Severity
from viewer.model.units import SECOND
from viewer.pipeline import load
from viewer.report import Excerpt
from viewer.report.findings import summary_of
from viewer.report.outline import outline_of


class Run:
    def __init__(self, *inputs, window=20_000, options=None):
        self.now, self.pieces, self.news, self.announced = 0, [], [], []
        self.follower = Follower(inputs, options or Options(), self._piece, window, lambda: self.now)
        self.history, self.most_records = self.follower.history, 0

    def _piece(self, _):
        return self.pieces.pop(0) if self.pieces else b""

    def close(self):
        self.follower.close()

    def catch_up(self, after=0):
        self.now += after * SECOND
        follower = self.follower
        while True:
            follower.step()
            if follower.snapshot:
                self.news += [(entry.kind, entry.subject, entry.phase) for entry, _ in follower.news]
                self.announced += [entry.severity for entry, is_new in follower.news if is_new]
                self.most_records = max(self.most_records, sum(each.records for each in self.recording.sources))
            if not follower.status.behind:
                return self

    @property
    def timeline(self):
        return self.follower.snapshot.timeline

    @property
    def recording(self):
        return self.timeline.recording

    @property
    def counts(self):
        return {source.name: source.records for source in self.recording.sources}

    def assert_places_are_true(self, folder):
        recording = self.recording
        for record in [*recording.logs.record, *recording.watch.record]:
            name, line = recording.place(record).split(":")
            true_line = (folder / name).read_text().splitlines()[int(line) - 1]
            assert true_line == recording.unmasked.text(record).splitlines()[0]


@pytest.fixture
def follow():
    with ExitStack() as stack:
        yield lambda *inputs, **more: stack.enter_context(closing(Run(*inputs, **more))).catch_up()


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "operator.log"
    path.write_bytes(start_up() + calm(0, 2))
    return path


LOOP = "hot-loop", "Kiln shop/k1"


def test_a_half_written_line_waits_for_its_end(follow, log):
    run, more = follow(log), calm(2, 3)
    append(log, more[:-40])
    assert (run.catch_up().counts, len(run.recording.skipped)) == ({"operator.log": 60}, 0)
    append(log, more[-40:])
    assert (run.catch_up().counts, len(run.recording.skipped)) == ({"operator.log": 61}, 0)


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize("how", ["rename", "copy and truncate"])
def test_rotation_loses_and_repeats_nothing(follow, log, how, whole_folder):
    run, old = follow(log.parent if whole_folder else log), log.with_name("operator.log.1")
    append(log, calm(2, 3))
    if how == "rename":
        log.rename(old)
        run.catch_up()
        append(old, calm(3, 4))
    else:
        append(log, calm(3, 4))
        shutil.copy(log, old)
    log.write_bytes(calm(4, 10))  # longer than it was, so its size tells nothing
    assert run.catch_up().counts == {"operator.log.1": 81, "operator.log": 120}
    append(log, b"\n")
    assert run.catch_up().counts == {"operator.log.1": 81, "operator.log": 120}
    assert (len(run.timeline.reconciles), len(run.timeline.controllers)) == (100, 1)
    run.assert_places_are_true(log.parent)


def test_a_named_file_that_is_rotated_twice_is_cited_where_its_lines_are(follow, log):
    run, old = follow(log), log.with_name("operator.log.1")
    shutil.copy(log, old)
    log.write_bytes(calm(2, 3))
    run.catch_up()
    old.rename(log.with_name("operator.log.2"))
    shutil.copy(log, old)
    log.write_bytes(calm(3, 6))
    assert run.catch_up().counts == {"operator.log.2": 41, "operator.log.1": 20, "operator.log": 60}
    run.assert_places_are_true(log.parent)


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
@pytest.mark.parametrize("how", ["rename", "truncate"])
def test_a_file_that_is_compressed_after_it_was_read_is_not_passed_over(follow, log, how, compress):
    run, old, packed = follow(log.parent), log.with_name("operator.log.1"), log.with_name("operator.log.1.z")
    text = log.read_bytes()
    if how == "rename":
        log.rename(old)
        run.catch_up()
    packed.write_bytes(compress(text)[:-30])
    assert [each.name for each in run.catch_up().recording.passed_over] == [packed.name]
    packed.write_bytes(compress(text))
    old.unlink(missing_ok=True)
    log.write_bytes(calm(2, 3))
    for _ in range(3):
        assert (run.catch_up().counts, run.recording.passed_over) == ({packed.name: 41, log.name: 20}, ())


def test_a_compressed_file_with_lines_that_were_never_read_is_passed_over(follow, log):
    run = follow(log.parent)
    log.with_name("operator.log.1.gz").write_bytes(gzip.compress(log.read_bytes() + calm(2, 3)))
    log.write_bytes(calm(3, 4))
    assert [each.name for each in run.catch_up().recording.passed_over] == ["operator.log.1.gz"]


def test_a_copy_is_not_read_before_the_truncation(follow, log):
    run = follow(log.parent)
    shutil.copy(log, log.with_name("operator.log.1"))
    assert run.catch_up().counts == {"operator.log": 41}
    log.write_bytes(calm(2, 3))
    assert run.catch_up().counts == {"operator.log.1": 41, "operator.log": 20}


def test_truncation_with_no_copy_and_a_writer_that_keeps_its_offset(follow, log):
    run = follow(log)
    log.write_bytes(bytes(log.stat().st_size) + calm(2, 3))
    assert run.catch_up().counts == {"operator.log (before it was truncated)": 41, "operator.log": 20}
    assert not len(run.recording.skipped)


def test_files_appear_in_a_folder(follow, tmp_path):
    run = follow(tmp_path)
    assert "is an empty folder" in run.follower.status.waiting
    (tmp_path / "pod").mkdir()
    (tmp_path / "pod" / "a.log").write_bytes(calm(0, 1))
    (tmp_path / "old.log.gz").write_bytes(gzip.compress(calm(1, 2)))
    assert run.catch_up().counts == {"pod/a.log": 20}
    assert "old.log.gz is compressed" in run.recording.passed_over[0].sentence


def test_a_pipe_in_any_pieces_gives_what_a_file_does(follow, log):
    append(log, storm(2, 6).rstrip())
    run, text = follow(Piped("stdin")), log.read_bytes()
    for start in range(0, len(text), 33_333):
        run.pieces.append(text[start : start + 33_333])
        assert not run.catch_up().follower.status.ended
    run.pieces.append(None)
    assert run.catch_up().follower.status.ended
    batch = load([log])
    assert run.timeline.reconciles.start.tolist() == batch.timeline.reconciles.start.tolist()
    found, expected = ([(each.kind, each.subject) for each in one.findings] for one in (run.follower.snapshot, batch))
    assert (found, found[0]) == (expected, LOOP)


def test_a_storm_begins_stops_and_is_remembered_after_its_lines_have_left(follow, log):
    run = follow(log, window=600)
    for second in range(2, 20, 2):
        append(log, storm(second, second + 2))
        run.catch_up()
    assert run.news == [(*LOOP, Phase.ONGOING)]
    for second in range(20, 70, 5):
        append(log, calm(second, second + 5))
        run.catch_up()
    assert run.news == [(*LOOP, Phase.ONGOING), (*LOOP, Phase.STOPPED)]
    [entry] = run.history.announced
    assert (entry.in_window, entry.span.start, round((entry.span.end - at(0)) / SECOND)) == (False, at(2), 20)
    assert run.most_records <= 901
    assert "left the window" in run.recording.sources[0].warnings[0]
    assert run.recording.logs.mark[0] == Mark.WORKERS_STARTED
    assert run.follower.status.left + run.counts["operator.log"] == len(log.read_text().splitlines())
    run.assert_places_are_true(log.parent)


def test_silence_ends_a_storm_and_it_may_come_again(follow, log):
    append(log, storm(2, 6))
    run = follow(log)
    assert run.catch_up(after=3).news == [(*LOOP, Phase.ONGOING)]
    assert run.catch_up(after=3).news[1:] == [(*LOOP, Phase.STOPPED)]
    assert not run.follower.snapshot.findings[0].ongoing
    append(log, storm(12, 16))
    assert run.catch_up().news[2:] == [(*LOOP, Phase.ONGOING)]


@pytest.mark.parametrize("length", [3, 9], ids=["milder", "worse"])
@pytest.mark.parametrize("start", [4, 12], ids=["meanwhile", "later"])
def test_a_loop_on_a_second_object_is_announced_and_stops_by_its_own_name(follow, log, start, length):
    run, end, second_loop = follow(log), max(start, 8) + length, ("hot-loop", "Kiln shop/k2")
    for second in range(2, end):
        first = storm(second, second + 1) if second < 8 else calm(second, second + 1)
        append(log, first + (storm(second, second + 1, "k2") if second >= start else b""))
        run.catch_up(after=1)
    assert run.news == [(*LOOP, Phase.ONGOING), (*LOOP, Phase.STOPPED), (*second_loop, Phase.ONGOING)]
    assert run.catch_up(after=6).news[3:] == [(*second_loop, Phase.STOPPED)]
    assert [round((each.span.end - at(0)) / SECOND) for each in run.history.announced] == [8, end]
    assert not any(each.ongoing for head in run.follower.snapshot.findings for each in (head, *head.members))


def test_loops_that_run_and_stop_together_are_announced_once(follow, log):
    run = follow(log)
    for second in range(2, 8):
        append(log, b"".join(storm(second, second + 1, name) for name in ("k1", "k2", "k3")))
        run.catch_up(after=1)
    assert [phase for *_, phase in run.catch_up(after=6).news] == [Phase.ONGOING, Phase.STOPPED]


def test_a_storm_is_critical_in_the_name_of_the_object_that_goes_on(follow, log):
    scene = looping(150, 0)
    scene.request(154.99, "create", "Kiln shop/k2", user="ana")
    add_loop(scene, "Kiln shop/k2", 155, 10)
    log.write_bytes(text_of(scene, "audit.log"))
    assert [(each.subject, each.severity, each.phase) for each in follow(log).history.announced] == [
        ("Kiln shop/k1", Severity.WARNING, Phase.STOPPED),
        ("Kiln shop/k2", Severity.CRITICAL, Phase.ONGOING),
    ]


def test_a_report_says_which_object_goes_on(log):
    append(log, storm(2, 8) + storm(14, 17, "k2"))
    snapshot = load([log])
    head = snapshot.findings[0]
    words = summary_of(snapshot.timeline, head)
    assert (head.ongoing, "kept reconciling Kiln shop/k1" in words) == (True, True)
    assert "It had stopped, but the same fault on Kiln shop/k2 was still going on when the log ended." in words


def test_the_wait_between_batches_is_no_silence(follow, log):
    run = follow(log)
    for start in (2, 9, 16):
        append(log, storm(start, start + 7))
        run.catch_up(after=1 if start > 2 else 7).catch_up(after=6)
    assert run.news == [(*LOOP, Phase.ONGOING)]
    assert run.catch_up(after=9).news[-1] == (*LOOP, Phase.STOPPED)


def test_a_storm_ends_when_a_new_pod_takes_over(follow, log):
    append(log, storm(2, 6))
    run = follow(log.parent)
    log.with_name("next-pod.log").write_bytes(calm(8, 14))
    assert run.catch_up().news == [(*LOOP, Phase.ONGOING), (*LOOP, Phase.STOPPED)]


def test_a_backlog_is_gone_through_with_all_files_in_step(follow, log):
    append(log, calm(2, 30) + storm(30, 40) + calm(40, 100))
    sparse = Scene()
    for second in range(0, 100, 5):
        sparse.reconcile(second, f"Oven shop/o{second}")
    log.with_name("ovens.log").write_bytes(text_of(sparse))
    run = follow(log.parent, window=600)
    assert run.news == [(*LOOP, Phase.ONGOING), (*LOOP, Phase.STOPPED)]
    assert run.timeline.span.end == at(99.905)
    assert run.most_records < 1_000
    assert not run.recording.unread


@pytest.mark.parametrize("form", [bytes, indented])
def test_each_watched_object_keeps_its_last_state(follow, tmp_path, form):
    scene = Scene(audit=False, watch=True)
    for name in ("kept", "gone"):
        scene.request(0, "create", f"ConfigMap shop/{name}", data={"n": "0"})
    scene.request(1, "update", "ConfigMap shop/kept", data={"n": "1"})
    scene.request(2, "delete", "ConfigMap shop/gone")
    for second in range(3, 300):
        scene.request(second, "update", "ConfigMap shop/busy", data={"n": str(second)})
    (tmp_path / "watch.jsonl").write_bytes(form(text_of(scene, "watch.jsonl")))
    run = follow(tmp_path, window=100 if form is bytes else 2_000)
    watch, names = run.recording.watch, run.recording.strings.texts(run.recording.watch.name)
    assert run.follower.status.left
    assert (names.count("kept"), names.count("gone"), len(run.recording.skipped)) == (1, 0, 0)
    row = names.index("kept")
    assert watch.type[row] == Sighting.LISTED
    assert object_in(run.recording.text(watch.record[row]))["data"] == {"n": "1"}
    if form is bytes:
        run.assert_places_are_true(tmp_path)


def test_the_recorders_notes_stay(follow, tmp_path):
    scene = Scene(audit=False, watch=True)
    scene.watch_line(0, watching={"resource": "configmaps", "namespace": "shop"})
    scene.watch_line(0, watching={"resource": "pods", "namespace": "shop"})
    scene.watch_line(0, skipped={"resource": "secrets", "namespace": "shop", "reason": "forbidden"})
    for second in range(1, 300):
        scene.request(second, "update", "ConfigMap shop/busy", data={"n": str(second)})
    (tmp_path / "watch.jsonl").write_bytes(text_of(scene, "watch.jsonl"))
    run = follow(tmp_path, window=100)
    assert run.recording.strings.texts(run.recording.watch_notes.resource) == ["configmaps", "pods", "secrets"]
    assert run.timeline.coverage.start.min() == run.follower.status.since > at(100)


def test_the_users_cut_holds_and_can_be_changed(follow, log):
    append(log, calm(2, 10))
    run = follow(log, options=Options(Cut(since=at(5))))
    assert (len(run.timeline.reconciles), run.follower.status.loss) == (50, "")
    run.follower.change([log], Options(Cut(until=at(5.95))))
    assert len(run.catch_up().timeline.reconciles) == 10


def test_lines_that_come_too_late_are_owned_up_to(follow, log):
    append(log, calm(2, 100))
    run = follow(log.parent, window=600)
    log.with_name("late.log").write_bytes(storm(5, 7))
    assert "late.log came when their time had left the window" in run.catch_up().recording.unread


def test_text_that_is_no_log_does_not_pile_up(follow, tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"nothing here\n" * 6_000)
    run = follow(tmp_path, window=1_000)
    assert "holds no controller log records" in run.follower.status.waiting
    assert "6,000" not in run.follower.status.waiting


def test_the_verdict_counts_a_storm_however_much_of_it_has_left_the_window(follow, log):
    append(log, storm(2, 10))
    run = follow(log, window=1_000)
    for second in range(10, 70, 3):
        append(log, calm(second, second + 3))
        assert outline_of(Excerpt(run.catch_up().follower.snapshot)).verdict == "1 problem found"
    assert [(each.kind, each.subject) for each in run.follower.snapshot.earlier] == [LOOP]


def test_a_backlog_that_is_cut_in_mid_storm_is_not_critical(follow, log):
    log.write_bytes(audited_loop(150, 200))
    run = follow(log, window=sum(map(weight_of, audited_loop(140).splitlines())))
    assert (run.announced, run.history.failing(Severity.CRITICAL)) == ([Severity.WARNING], [])


def test_a_rise_in_severity_is_news(follow, log):
    lines = audited_loop(150).splitlines(keepends=True)
    log.write_bytes(b"".join(lines[:400]))
    run = follow(log)
    append(log, b"".join(lines[400:]))
    assert run.catch_up().announced == [Severity.WARNING, Severity.CRITICAL]


@pytest.mark.parametrize("seen_going_on", [True, False])
def test_a_warning_that_was_announced_as_critical_says_so(follow, log, seen_going_on):
    whole = audited_loop(150, 200)
    log.write_bytes(first := audited_loop(150) if seen_going_on else whole)
    run = follow(log)
    assert "critical" not in summary_of(run.timeline, run.follower.snapshot.findings[0])
    append(log, whole.removeprefix(first))
    finding = run.catch_up().follower.snapshot.findings[0]
    assert finding.severity == Severity.WARNING
    assert ("It was critical earlier" in summary_of(run.timeline, finding)) == seen_going_on
    assert not run.follower.step()


def test_a_window_with_too_little_of_a_program_keeps_its_clock_offset():
    scene, lengths = Scene(), random.Random(1)
    for step in range(60):
        time, target = step + lengths.random() / 2, f"Kiln shop/k{step}"
        scene.reconcile(time - 0.3, target, took=0.01)
        scene.request(time + 0.004, "update", target, subresource="status")
    for step in range(600):
        scene.request(70 + step / 10, "get", f"ConfigMap shop/c{step}", user=f"system:node:n{step}")
    scene.reconcile(129, "Kiln shop/last")

    with closing(Run(*scene.inputs(), window=300)) as run:
        timeline = run.catch_up().timeline

    assert len(timeline.reconciles) == 1
    assert timeline.processes.clock_offset.tolist() == [pytest.approx(0.3 * SECOND, rel=0.02)]


def test_a_log_that_is_followed_is_not_said_to_have_ended(tmp_path):
    (log := tmp_path / "operator.log").write_bytes(start_up() + storm(1, 9))

    with closing(Run(log)) as run:
        [entry] = run.catch_up().history.announced

    assert "still going on when the last line so far was written" in entry.summary
