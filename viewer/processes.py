"""Runs a function in a child process, and exchanges pickled messages with it over its standard input and output.

No library fits. `multiprocessing` and `concurrent.futures` run a user's script again if it lacks a main guard, and
loky does not start in a frozen app.

A child ends as soon as its input closes, as it does however the parent ends. So killing a process also ends all its
descendants, on every platform. This module imports little, so that a child can start before the window does.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from types import SimpleNamespace
from typing import IO, Any, Final

CHILD_FLAG: Final = "--child-process"  # a frozen app imports this into its main module, and answers it with `serve`
WORTH_WORKERS: Final = 32 << 20  # bytes of input
LOST: Final = (OSError, EOFError, pickle.UnpicklingError)  # what is raised once the other process has gone

Receive = Callable[[], Any]
Send = Callable[[object], None]

_ONE_CORE: Final = "STORMSCOPE_CHILD_HAS_ONE_CORE"
_BOOT: Final = "import sys; sys.path[:] = sys.argv[1:]; from viewer.processes import serve; serve()"
_FIRST_IMPORT: Final = "STORMSCOPE_CHILD_IMPORTS"
_PIPE_SIZE: Final = 1 << 20  # bytes
_MOST_WORKERS: Final = 6  # the parent cannot feed more

_early: Final[list[subprocess.Popen[bytes]]] = []


class Child:
    """A process that runs `function(receive, send)`. Raises OSError if it cannot be started."""

    def __init__(self, function: Callable[[Receive, Send], None], *, one_core: bool = False) -> None:
        """`one_core`: its siblings fill the others, so threads would only cost it memory."""
        self._process = _early.pop() if one_core and _early else _start(one_core)
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        if one_core:
            _widen(self._output)
        with suppress(OSError):  # the next `receive` reports it
            self.send(function)

    def send(self, message: object) -> None:
        _write(self._input, message)

    def receive(self) -> Any:
        """The next message. It is unpickled as it arrives, so other threads run between any two reads."""
        return pickle.load(self._output)

    def kill(self) -> None:
        """Returns at once, from any thread. A `send` or `receive` that is waiting raises one of LOST."""
        self._process.kill()

    def close(self) -> None:
        """Kill the process and wait for it. No other thread may be sending or receiving."""
        with suppress(OSError), self._process:
            self.kill()


@contextmanager
def workers_started_early(module: str) -> Iterator[None]:
    """Within it, the first children with `one_core` import this module while the parent is busy with its own."""
    with suppress(OSError):
        _early.extend(_start(True, module) for _ in range(available_workers()))
    try:
        yield
    finally:
        while _early:
            with suppress(OSError), _early.pop() as unused:
                unused.kill()


def available_workers() -> int:
    cores = own_cores()
    return min(cores, _MOST_WORKERS) if cores > 1 else 0


def own_cores() -> int:
    """How many this process may keep busy."""
    if os.environ.get(_ONE_CORE):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def serve() -> None:
    """The main function of a child."""
    # The pipes move out of the way of libraries that print, or that inspect standard input as they load.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)

    try:
        gc.disable()  # imports leave next to no garbage
        if module := os.environ.get(_FIRST_IMPORT):
            import_module(module)
        function = pickle.load(requests)
        gc.freeze()
        gc.enable()
        threading.Thread(target=listen, daemon=True).start()
        function(inbox.get, lambda message: _write(replies, message))
    finally:
        os._exit(0)


def _start(one_core: bool, module: str = "") -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        _command(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", _ONE_CORE: "1" * one_core, _FIRST_IMPORT: module},
        # Ctrl-C is for the parent to handle. Not a session of its own: Linux would then disregard its niceness.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _widen(pipe: IO[bytes]) -> None:
    """So that a worker can hand over a result in one go. It is refused to a user who has very many pipes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)


def _write(pipe: IO[bytes], message: object) -> None:
    # Gathered first, so that a message that cannot be pickled leaves the pipe usable. Arrays are not copied.
    parts: list[bytes] = []
    pickle.dump(message, SimpleNamespace(write=parts.append), protocol=5)
    pipe.writelines(parts)
    pipe.flush()


def _command() -> list[str]:
    if not getattr(sys, "frozen", False):
        return [sys.executable or "", "-c", _BOOT, *map(str, sys.path)]
    if not hasattr(sys.modules["__main__"], "CHILD_FLAG"):
        raise OSError("this frozen program cannot start a child process")
    return [sys.executable, CHILD_FLAG]
