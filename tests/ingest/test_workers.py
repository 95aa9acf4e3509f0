import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.ingest.logs import CONSOLE_ERROR, GO_STACK, compact, event, read_files, read_paths, texts, zap
from viewer import cli, processes
from viewer.ingest import intake, read, workers
from viewer.ingest.sources import blocks, stream
from viewer.model.inputs import Options


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "PIECE", 700)
    monkeypatch.setattr(blocks, "PIECE", 700)


@pytest.fixture
def folder(tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr(intake, "WORTH_WORKERS", 0)
    monkeypatch.setattr(intake, "available_workers", lambda: 2)
    (tmp_path / "a").write_text("".join(compact(event(second)) + "\n" for second in range(30)))
    (tmp_path / "b").write_text("".join(zap(second) + "\n" for second in range(30)))
    return tmp_path


CRI = "2026-03-04T10:15:00.1Z stderr "
RECORDS = [json.loads(zap(second)) for second in range(20)]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join([CONSOLE_ERROR, *GO_STACK * 3] * 20),
        f"{CRI}P {zap()[:50]}\n{CRI}F {zap()[50:]}\n" * 20,
        json.dumps(RECORDS, indent=2),
        json.dumps({"items": RECORDS}, indent=2),
    ],
    ids=["stack traces", "partial lines", "array", "one document"],
)
def test_no_record_is_cut_between_blocks(text, request):
    whole = read_files(text)
    request.getfixturevalue("small_blocks")
    cut = read_files(text)
    assert (texts(cut), len(cut.logs), len(cut.skipped)) == (texts(whole), 20, 0)
    assert list(map(cut.place, cut.logs.record)) == list(map(whole.place, whole.logs.record))


def test_workers_give_the_same_recording(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(workers, "decode_blocks", None)  # so that this process cannot step in
        apart = read_paths(folder)
    monkeypatch.setattr(intake, "available_workers", lambda: 0)
    here = read_paths(folder)
    for ours, theirs in ((here.logs, apart.logs), (here.audit, apart.audit)):
        assert all(np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in ours.columns())
    assert texts(apart) == [zap(second) for second in range(30)]


@pytest.mark.parametrize("command", [["no-such-program"], [sys.executable, "-c", "pass"]])
def test_a_worker_that_fails_leaves_its_blocks_to_the_parent(folder, monkeypatch, command):
    monkeypatch.setattr(processes, "_command", lambda: command)
    assert len(read_paths(folder).logs) == 30


def test_workers_that_were_started_early_do_the_reading(folder, monkeypatch):
    monkeypatch.setattr(processes, "available_workers", lambda: 2)
    monkeypatch.setattr(workers, "decode_blocks", None)
    with processes.workers_started_early(workers.__name__):
        monkeypatch.setattr(processes, "_command", lambda: ["no-such-program"])
        assert len(read_paths(folder).logs) == 30


def test_a_command_starts_workers_early_only_for_large_logs(folder, monkeypatch):
    started = []
    monkeypatch.setattr(cli, "workers_started_early", lambda module: nullcontext(started.append(module)))
    assert (cli.main(["report", str(folder)]), started) == (0, [])
    monkeypatch.setattr(cli, "WORTH_WORKERS", 1000)
    assert (cli.main(["report", str(folder)]), started) == (0, [workers.__name__])


def test_early_workers_that_nobody_used_are_ended(monkeypatch):
    monkeypatch.setattr(processes, "available_workers", lambda: 2)
    before = set(psutil.Process().children())
    with processes.workers_started_early(workers.__name__):
        started = set(psutil.Process().children()) - before
    assert [process.is_running() for process in started] == [False, False]


def test_a_character_that_is_cut_off_before_plain_ascii_is_warned_of(small_blocks):
    text = (zap() + "\n").encode() * 10
    assert "0xE2" in read_files(text[:699] + b"\xe2" + text[699:]).sources[0].warnings[0]


def test_cancelling_ends_the_workers(folder):
    before, seen = set(psutil.Process().children()), set()

    def cancel_when_working(activity, share):
        seen.update(set(psutil.Process().children()) - before)
        if seen:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read([folder], Options(), cancel_when_working)
    assert len(seen) == 2
    assert not any(process.is_running() for process in seen)


def test_a_script_without_a_main_guard_runs_once(folder):
    (script := folder / "script.py").write_text(
        f"import sys; sys.path.insert(0, {str(Path(workers.__file__).parents[2])!r})\n"
        "from pathlib import Path\n"
        "from viewer.ingest import intake, read\n"
        "from viewer.model.inputs import Options, no_progress\n"
        "open(Path(__file__).with_name('runs'), 'a').write('x')\n"
        "intake.WORTH_WORKERS, intake.available_workers = 0, lambda: 1\n"
        "print(len(read([Path(__file__).with_name('b')], Options(), no_progress).logs))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=100, check=True)
    assert (done.stdout, (folder / "runs").read_text()) == ("30\n", "x")


def test_progress_rises_to_one_in_small_steps(tmp_path, small_blocks):
    (tmp_path / "a").write_text("".join(zap(second) + "\n" for second in range(1500)))
    shares = []
    read([tmp_path], Options(), lambda activity, share: shares.append(share))
    assert (shares[0], shares[-1]) == (0, 1)
    assert 0 <= np.diff(shares).min() <= np.diff(shares).max() < 0.3
