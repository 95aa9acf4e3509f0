import csv
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.follow.logs import append, audited_loop, calm, start_up, storm
from tests.record.fake_cluster import fake_cluster
from tests.record.recordings import eventually
from viewer.follow.follower import Follower


@contextmanager
def running(folder, *arguments, env=None):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[2])} | (env or {})
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "viewer", *arguments], cwd=folder, env=environment, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def line_with(stream, words):
    return next(line for line in map(bytes.decode, stream) if words in line)


def test_findings_come_as_they_begin_and_stop_and_ctrl_c_gives_the_report(tmp_path):
    (log := tmp_path / "operator.log").write_bytes(start_up())
    arguments = "report", "--follow", "operator.log", "--out", "out", "--no-images", "--fail-on", "warning"
    with running(tmp_path, *arguments) as process:
        append(log, storm(1, 9))
        assert "Kiln shop/k1, since 10:15:01 UTC" in line_with(process.stdout, "Hot loop")
        append(log, calm(9, 20))
        assert "Kiln shop/k1, stopped at 10:15:08 UTC" in line_with(process.stdout, "STOPPED")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 1
    assert b"Read 1,021 records" in out
    assert b"--fail-on warning tripped" in err
    assert "hot-loop" in (tmp_path / "out" / "findings.csv").read_text()


def test_an_open_pipe_and_its_end(tmp_path):
    with running(tmp_path, "report", "--follow", "-") as process:
        process.stdin.write(start_up() + storm(1, 9))
        process.stdin.flush()
        line_with(process.stdout, "Hot loop")
        out, _ = process.communicate()
    assert (process.returncode, b"Read 801 records" in out) == (0, True)


def test_closing_the_window_gives_the_report(call, tmp_path, monkeypatch):
    def until_there_is_news(feed, _):
        feed.on_event(lambda: None)
        eventually("an analysis", lambda: feed.news and feed.news.snapshot)
        feed.close()
        feed.wait()
        return 0

    monkeypatch.setattr("viewer.ui.app.run_live", until_there_is_news)
    (log := tmp_path / "operator.log").write_bytes(start_up() + storm(1, 9))
    assert "Hot loop: Kiln shop/k1" in call("--follow", log).out


def test_a_gate_remembers_what_has_left_the_window(spawn, tmp_path):
    text = (storm(1, 9) + calm(9, 1_700)).decode()
    result = spawn("report", "-f", "-", "--fail-on", "warning", "--out", "out", "--no-images", input=text)
    assert result.status == 1
    assert "tripped by hot-loop (Kiln shop/k1)" in result.err
    assert "Found earlier" in result.out
    assert (tmp_path / "out" / "report.md").read_text("utf-8").startswith("## Stormscope: 1 problem found")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["findings"]["warning"], summary["found_earlier"][0]["subject"]) == (1, "Kiln shop/k1")
    [row] = csv.DictReader((tmp_path / "out" / "findings.csv").read_text("utf-8").splitlines())
    cells = [row[name] for name in ("id", "kind", "severity", "subject", "ongoing", "reconciles")]
    assert cells == ["E1", "hot-loop", "warning", "Kiln shop/k1", "", ""]


def test_a_gate_refuses_only_a_name_that_never_came(call, tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.follow.follower.Follower", partial(Follower, window_lines=1_000))
    text = storm(1, 9) + calm(9, 100).replace(b"shop", b"yard")
    monkeypatch.setattr("viewer.cli.follow.Pipes.take", lambda *_: pieces.pop() if pieces else None)
    for namespace, status in (("shop", 1), ("yard", 0), ("shoe", 2)):
        pieces = [text]
        assert call("report", "-f", "-", "--fail-on", "warning", "--filter", f"ns:{namespace}").status == status


def test_a_gate_remembers_a_severity_although_no_line_has_left(tmp_path):
    with running(tmp_path, "report", "--follow", "-", "--fail-on", "critical") as process:
        process.stdin.write(loop := audited_loop(150))
        process.stdin.flush()
        line_with(process.stdout, "CRITICAL")
        out, err = process.communicate(audited_loop(150, 200).removeprefix(loop))
    assert b"It was critical earlier, while the logs were followed." in out.partition(b"1 problem found")[2]
    assert (process.returncode, b"tripped while following" in err) == (1, True)


def test_a_budget_cannot_pass_on_a_part(spawn):
    result = spawn("report", "-f", "-", "--budget", "reconciles-per-object=5", input=calm(0, 1_600).decode())
    assert (result.status, "counts over a whole run" in result.err) == (2, True)


def test_nothing_to_follow(spawn, call):
    assert spawn("report", "--follow", "-", input="")[::2] == (
        2,
        "Following standard input. Ctrl-C ends it.\nNo record came.\n",
    )
    assert "--follow needs a PATH" in call("--follow").err


def test_live_with_no_display_follows_on_the_terminal(tmp_path):
    with fake_cluster(tmp_path / "home") as cluster, running(tmp_path, "live", env=cluster.environment) as process:
        line_with(process.stderr, "Ctrl-C ends it")
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    [watch] = tmp_path.glob("stormscope-*/watch.jsonl")
    assert (process.returncode, b"Kept in" in err, '"stopped"' in watch.read_text()) == (0, True, True)


def test_live_fails_as_record_does(spawn, tmp_path):
    with fake_cluster(tmp_path / "home") as cluster:
        result = spawn("live", "out", "-n", "shoe", env=cluster.environment)
    assert (result.status, "There is no namespace shoe" in result.err, (tmp_path / "out").exists()) == (2, True, False)
