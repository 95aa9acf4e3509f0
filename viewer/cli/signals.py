"""Ending in good order when the system asks, so that no scratch file with log text stays behind."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

_ENDING: Final = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_TOGETHER_S: Final = 1.0  # `timeout` sends two at once, and the second must not break off the clearing up


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the block, as Ctrl-C does, and only then end the process."""
    caught: list[tuple[int, float]] = []

    def unwind(number: int, _: object) -> None:
        # A later one counts again, as Python drops an exception that is raised in a finalizer.
        if not caught or time.monotonic() - caught[-1][1] >= _TOGETHER_S:
            caught.append((number, time.monotonic()))
            raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in _ENDING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0][0])
