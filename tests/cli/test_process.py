"""What only a process of its own can show: its imports, its streams, its limits and its sockets."""

import os
import signal
import sys
from pathlib import Path

import pytest

from tests.samples import SAMPLE_LOGS, sample_texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux devices and limits")

STORM = SAMPLE_LOGS / "crs-storm"
LIST_IMPORTS = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
REPORT_SOCKETS = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and print('SOCKET', event))"


def test_with_no_display_the_demo_writes_a_report_and_opens_no_socket(spawn, tmp_path):
    status, out, err = spawn("--demo", prelude=REPORT_SOCKETS)
    assert status == 0
    assert "There is no display" in err
    assert str(tmp_path / "stormscope-report") in err
    assert {"timeline.png", "graph.png", "report.html"} <= {p.name for p in (tmp_path / "stormscope-report").iterdir()}
    assert "SOCKET" not in out
    assert "SOCKET" in spawn("--version", prelude=REPORT_SOCKETS + "; import socket; socket.socket().close()").out


def test_with_no_display_the_window_says_so(spawn):
    status, _, err = spawn(STORM)
    assert (status, err.count("\n")) == (2, 1)
    assert "There is no display" in err


def test_help_loads_no_heavy_library(spawn):
    assert {"click", "numpy", "PySide6", "jinja2"} & set(spawn("--help", prelude=LIST_IMPORTS).err.split()) == {"click"}


def test_a_report_without_images_does_not_import_qt(spawn):
    status, _, err = spawn("report", STORM, "--out", "out", "--no-images", prelude=LIST_IMPORTS)
    assert status == 0
    assert {"numpy", "PySide6", "pyqtgraph"} & set(err.split()) == {"numpy"}


def test_a_closed_pipe_stops_neither_the_files_nor_the_gate(spawn, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    status, _, err = spawn("report", STORM, "--out", "out", "--no-images", "--budget", "conflicts=0", stdout=writer)
    os.close(writer)
    assert status == 1
    assert "Broken" not in err
    assert (tmp_path / "out" / "summary.json").exists()


def test_a_full_standard_output_is_a_failure(spawn):
    with Path("/dev/full").open("w") as full:
        status, _, err = spawn("report", STORM, stdout=full)
    assert (status, err) == (2, "Cannot write to standard output: No space left on device.\n")


def test_a_disk_that_fills_up_leaves_no_part_of_a_report(spawn, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    status, _, err = spawn("report", STORM, "--out", "out", "--no-images", prelude=limit)
    assert (status, err) == (2, "Cannot write out/requests.csv: File too large.\n")
    assert not (tmp_path / "out").exists()


def test_a_pipe_by_name_and_a_terminal_without_unicode(spawn):
    log = sample_texts("crs-storm")["manager.log"]
    status, out, _ = spawn("report", "/dev/stdin", input=log, env={"PYTHONIOENCODING": "ascii"})
    assert status == 0
    assert "130 reconciles" in out
    assert out.isascii()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_command_and_leaves_no_scratch_file(spawn, tmp_path, name):
    prelude = f"""
import signal
from viewer import pipeline, scratch
scratch.WORTH_DISK = 1_000
def open_stored(store, options):
    print(len(list(store.folder.iterdir())), flush=True)
    signal.raise_signal(signal.{name})
pipeline.open_stored = open_stored
signal.signal(signal.{name}, signal.SIG_DFL)
"""
    status, out, err = spawn("report", SAMPLE_LOGS / "stall", prelude=prelude, env={"STORMSCOPE_CACHE": str(tmp_path)})

    assert (status, int(out) > 0, err) == (-getattr(signal, name), True, "")
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_later_signal_counts_if_the_first_came_in_a_finalizer(spawn):
    prelude = """
import signal
from viewer import pipeline
from viewer.cli import signals
signals._TOGETHER_S = 0
class Dropped:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
def build_timeline(recording):
    Dropped()
    print("dropped", flush=True)
    signal.raise_signal(signal.SIGTERM)
    print("ignored", flush=True)
pipeline.build_timeline = build_timeline
signal.signal(signal.SIGTERM, signal.SIG_DFL)
"""
    assert spawn("report", SAMPLE_LOGS / "stall", prelude=prelude)[:2] == (-signal.SIGTERM, "dropped\n")
