"""Scratch folders in the user's cache folder. They hold log text, so only the user may enter them.

A folder goes when its owner does. The owner holds a lock, which the system frees after a crash, and each new folder
first clears those that nobody holds. This module imports little, so that the window can use it before Qt starts.
"""

import errno
import os
import shutil
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Final, Self

from viewer.model.inputs import Input, InputError, Pasted, Spooled

if TYPE_CHECKING:
    from filelock import BaseFileLock

LIMIT = 32 << 30  # bytes in one folder
WORTH_DISK = 16 << 20  # bytes of input; less is read again in a moment
_NEEDS_DISK: Final = 1 << 30  # bytes of input; less is held in memory where the cache folder is read-only
_PACKED_SUFFIXES: Final = (".gz", ".tgz", ".zst", ".zip", ".bz2", ".xz")
_USUAL_EXPANSION: Final = 15
_ELSEWHERE: Final = "set STORMSCOPE_CACHE to another folder"
_REMEDY: Final = "read less with --since, --until or --namespace"


class ScratchError(InputError):
    """Scratch files cannot be written."""


class Scratch:
    """A new folder, which lasts as long as this object. Raises ScratchError if it cannot be made."""

    def __init__(self) -> None:
        from filelock import FileLock

        root = _root()
        self.folder = root / os.urandom(8).hex()
        with _explained(root):
            root.mkdir(0o700, parents=True, exist_ok=True)
            clear_abandoned()
            lock = FileLock(self.folder.with_suffix(".lock"), mode=0o600, thread_local=False)
            lock.acquire()
            self.close = weakref.finalize(self, _remove, self.folder, lock)
            self.folder.mkdir(0o700)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def scratch_for(inputs: Sequence[Input]) -> Scratch | None:
    """A folder, if the inputs are large enough to gain by one. Raises ScratchError if they cannot do without."""
    if not reaches(inputs, WORTH_DISK):
        clear_abandoned()
        return None
    try:
        return Scratch()
    except ScratchError:
        if reaches(inputs, _NEEDS_DISK):
            raise
        return None


def expanded_size(name: str, size: int) -> int:
    """About how many bytes of text a file holds."""
    return size * (_USUAL_EXPANSION if name.endswith(_PACKED_SUFFIXES) else 1)


def clear_abandoned() -> None:
    with suppress(OSError):
        for path in _root().glob("*.lock"):
            from filelock import FileLock

            with suppress(OSError):  # which includes a lock that is held
                lock = FileLock(path, mode=0o600)
                lock.acquire(blocking=False)
                _remove(path.with_suffix(""), lock)


class ScratchFile:
    """A new file in a scratch folder. Raises ScratchError at the limit, and where the disk is full."""

    def __init__(self, folder: Path) -> None:
        self.path, self.size = folder / os.urandom(8).hex(), 0
        with _explained(folder.parent):
            self._room = LIMIT - sum(_sizes_in(folder))
            self._file = open(self.path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > self._room:
            raise ScratchError(f"These logs need more than {LIMIT / (1 << 30):g} GB of scratch files; {_REMEDY}.")
        with _explained(self.path.parent.parent):
            self._file.write(data)
            self._file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # `write` has reported it
            self._file.close()


def write_named(path: Path, data: bytes) -> None:
    """Another process finds all of it or nothing."""
    with ScratchFile(path.parent) as file:
        file.write(data)
    with _explained(path.parent.parent):
        file.path.replace(path)


def _root() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("STORMSCOPE_CACHE") or user_cache_path("stormscope", appauthor=False)) / "scratch"


def _remove(folder: Path, lock: "BaseFileLock") -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    if not folder.exists():
        with suppress(OSError):
            folder.with_suffix(".lock").unlink()


def reaches(inputs: Sequence[Input], size: int) -> bool:
    """Whether they hold about this many bytes of text or more."""
    # A file counts as a page at least, which bounds the walk through a folder of very many.
    return any(total >= size for total in accumulate(max(each, 4096) for each in _sizes_of(inputs)))


def _sizes_of(inputs: Sequence[Input]) -> Iterator[int]:
    for given in inputs:
        path = given.path if isinstance(given, Spooled) else given
        yield from [len(path.data)] if isinstance(path, Pasted) else _sizes_in(path)


def _sizes_in(path: Path) -> Iterator[int]:
    for folder, _, names in os.walk(path) if os.path.isdir(path) else [(str(path.parent), [], [path.name])]:  # noqa: PTH112
        for name in names:
            with suppress(OSError):
                yield expanded_size(name, Path(folder, name).stat().st_size)


@contextmanager
def _explained(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause = f"The disk is full: logs this large need scratch files in {root}"
            raise ScratchError(f"{cause}. Make room there, {_ELSEWHERE}, or {_REMEDY}.") from error
        raise ScratchError(f"Cannot write scratch files in {root}: {error.strerror or error}; {_ELSEWHERE}.") from error
