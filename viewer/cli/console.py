"""Standard output for results, and standard error for all else. Either may be closed or full."""

import io
import os
import shutil
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Final, Self, TextIO

import click

from viewer.model.legible import one_line, printable
from viewer.model.masking import mask

if TYPE_CHECKING:
    from viewer.report.page import Page

DONE: Final = 0
GATE_TRIPPED: Final = 1
FAILED: Final = 2

_WIDEST_TEXT: Final = 110  # longer lines are hard to read
_BAR_WIDTH: Final = 24
_REDRAW_SECONDS: Final = 0.2
_LOG_LINE_SECONDS: Final = 10


def escape_unencodable() -> None:
    """Have a character that the terminal's encoding lacks written as an escape, as standard error does already."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def on_screen(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def new_page() -> "Page":
    from viewer.report.page import Page

    if not on_screen(sys.stdout):
        return Page()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Page(min(shutil.get_terminal_size().columns - 1, _WIDEST_TEXT), colour=colour)


def show(result: object) -> None:
    """A reader that has left, as `head` does, is no failure: the files and the gates still count."""
    try:
        _write(sys.stdout, str(result))
    except BrokenPipeError:
        pass
    except OSError as error:
        raise click.ClickException(f"Cannot write to standard output: {error.strerror or error}.") from error


def complain(*sentences: str) -> None:
    with suppress(OSError):
        _write(sys.stderr, "".join(printable(mask(sentence)) + "\n" for sentence in sentences))


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Python flushes once more at exit, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


class ProgressLine:
    """Progress on standard error: a bar on a screen, and a line now and then in a log. Quick work shows nothing."""

    def __init__(self, activity: str = "") -> None:
        """`activity` tells nothing of its progress, so a screen shows it from the start."""
        self._on_screen = on_screen(sys.stderr)
        self._shown_at, self._activity = time.monotonic(), activity
        self._drawn = 0

    def __enter__(self) -> Self:
        if self._activity and self._on_screen:
            self._show(self._activity, 0)
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            self._draw("")

    def __call__(self, activity: str, share: float) -> None:
        is_due = time.monotonic() - self._shown_at >= (_REDRAW_SECONDS if self._on_screen else _LOG_LINE_SECONDS)
        if is_due or (self._drawn and not share and activity != self._activity):
            self._show(activity, share)

    def _show(self, activity: str, share: float) -> None:
        """A step that has told no share gets no bar, as it may never tell one."""
        self._shown_at, self._activity, filled = time.monotonic(), activity, round(share * _BAR_WIDTH)
        if not self._on_screen:
            complain(f"{activity}: {share:.0%}" if share else f"{activity}…")
        elif share:
            self._draw(f"{'█' * filled}{'░' * (_BAR_WIDTH - filled)} {share:4.0%}  {one_line(mask(activity))}")
        else:
            self._draw(f"{one_line(mask(activity))}…")

    def _draw(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        with suppress(OSError):
            _write(sys.stderr, f"\r{line:{self._drawn or 1}}\r")
        self._drawn = len(line)
