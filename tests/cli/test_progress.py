import pytest

from viewer.cli import console, main
from viewer.cli.console import ProgressLine


@pytest.fixture
def drawn(monkeypatch, capsys):
    """Gives the lines that a screen has shown, one after the other."""
    monkeypatch.setattr(console, "on_screen", lambda _: True)
    return lambda: [line.strip() for line in capsys.readouterr().err.split("\r") if line.strip()]


def test_a_step_that_tells_no_share_gets_no_bar_and_replaces_the_last_at_once(drawn, monkeypatch):
    with ProgressLine() as progress:
        monkeypatch.setattr(console, "_REDRAW_SECONDS", 0)
        progress("Reading", 0.5)
        monkeypatch.setattr(console, "_REDRAW_SECONDS", 1000)
        progress("Reading", 0.6)
        progress("Aligning clocks", 0)
    reading, aligning = drawn()
    assert reading.endswith("░  50%  Reading")
    assert aligning == "Aligning clocks…"


def test_an_interruption_while_writing_is_told(drawn, monkeypatch, tmp_path):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("viewer.report.write_reports", interrupt)
    log = tmp_path / "operator.log"
    log.write_text('{"level":"info","ts":"2026-03-04T10:15:00Z","msg":"Starting workers","controller":"kiln"}\n')

    assert main(["report", str(log), "--out", str(tmp_path / "out"), "--no-images"]) == 130
    assert drawn()[-2:] == ["Writing the files…", f"Interrupted while writing the files for {tmp_path / 'out'}."]
