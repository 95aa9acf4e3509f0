"""Reading and analysis in a process of their own. Nothing here imports Qt, so a load can start before Qt does."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple, Self

from viewer.model.inputs import Input, InputError, Options
from viewer.processes import LOST, Child
from viewer.scratch import Scratch, reaches, scratch_for
from viewer.ui.loading.orders import Job, Read
from viewer.ui.loading.worker import Failed, serve

if TYPE_CHECKING:
    from viewer.model.snapshot import Snapshot

_DIED: Final = (
    "The process that reads the logs ended unexpectedly, most likely because memory ran out. "
    "Read a part of them with File › Reading options."
)


WORTH_A_PREVIEW = 64 << 20  # bytes of input


class Previewed(NamedTuple):
    snapshot: "Snapshot"  # of the start of the logs


class Load:
    """Starts reading at once. Its answers wait in the pipe until `on_event` is called."""

    def __init__(
        self, inputs: Sequence[Input], options: Options, job: Job | Failed | None = None, scratch: Scratch | None = None
    ) -> None:
        """With no `job`, all is read into memory. `scratch` holds the files that the job needs."""
        self.inputs, self.options, self.scratch = tuple(inputs), options, scratch
        self.job = job or Read(self.inputs, options)
        self._events: deque[object] = deque()
        self._notify: Callable[[], None] = lambda: None
        self._may_listen = threading.Event()
        self._child = Child(serve)
        self._listener = threading.Thread(target=self._listen, name="stormscope-listener", daemon=True)
        self._listener.start()

    @classmethod
    def of_any_size(
        cls, inputs: Sequence[Input], options: Options, scratch: Scratch | None = None, near: int | None = None
    ) -> Self:
        """Logs too large to hold open as one stretch. `near` is the time in view, if they are open already."""
        try:
            scratch = scratch or scratch_for(inputs)
        except InputError as error:
            return cls(inputs, options, Failed(str(error)))
        wants_preview = scratch is not None and near is None and reaches(inputs, WORTH_A_PREVIEW)
        job = Read(tuple(inputs), options, scratch.folder if scratch else None, wants_preview, near or 0)
        return cls(inputs, options, job, scratch)

    def on_event(self, notify: Callable[[], None]) -> None:
        """`notify` is called from any thread when there may be events to take."""
        self._notify = notify
        self._may_listen.set()

    def take_events(self) -> list[object]:
        """Each is a Working, Failed, Previewed, Overview, StretchBegun or Snapshot."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def cancel(self) -> None:
        """Returns at once."""
        self._notify = lambda: None
        self._child.kill()
        self._may_listen.set()

    def wait(self) -> None:
        """Until its process and thread are gone."""
        self._listener.join()

    @property
    def is_gone(self) -> bool:
        return not self._listener.is_alive()

    def _listen(self) -> None:
        try:
            self._relay()
        except LOST:
            self._may_listen.wait()
            self._post(Failed(_DIED))
        except Exception as error:
            self._post(Failed("The result of the analysis could not be received.", repr(error)))
        finally:
            self._child.close()

    def _relay(self) -> None:
        if isinstance(self.job, Failed):
            self._may_listen.wait()
            self._post(self.job)
            return
        self._child.send(self.job)
        # PySide walks sys.modules while it starts, and dies if another thread imports meanwhile.
        self._may_listen.wait()
        from viewer.model.overview import Overview
        from viewer.model.snapshot import Stage
        from viewer.ui.loading.warming import warmed
        from viewer.ui.loading.wire import Preview, SnapshotDecoder, Update

        decoder = SnapshotDecoder()
        while True:
            message = self._child.receive()
            if isinstance(message, Preview):
                message = Previewed(warmed(SnapshotDecoder().decode(message.update)))
            self._post(warmed(decoder.decode(message)) if isinstance(message, Update) else message)
            if isinstance(message, Failed) or (isinstance(message, Update) and message.stage == Stage.FINDINGS):
                return
            if isinstance(message, Overview) and message.surveyed == len(message.stretches) > 0:
                return

    def _post(self, event: object) -> None:
        self._events.append(event)
        self._notify()
