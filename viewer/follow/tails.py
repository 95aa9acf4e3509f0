"""The new lines of pipes, files and folders, through rotation.

A file is known by its inode, so one that is renamed is read on under its new name. One that was truncated no longer
holds the bytes that were read last; if a copy beside it does, reading goes on there, and the file starts afresh. One
that is gone may come back compressed, which is no new input if it unpacks to just what was read.
"""

import io
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Final, NamedTuple

from viewer.follow.pipes import Piped
from viewer.ingest.limits import LONGEST_LINE
from viewer.ingest.sources.charsets import is_binary
from viewer.ingest.sources.files import File, list_files, unreadable
from viewer.ingest.sources.packing import Unpacker
from viewer.model.inputs import Input, Pasted
from viewer.model.recording import PassedOver

_PIECE: Final = 128 * 1024
_COMPARED: Final = 1024  # bytes; enough to hold several time stamps
_BYTES_PER_WEIGHT: Final = 2048
_MOST_HELD_OPEN: Final = 128  # macOS allows a process 256 files
_MOST_REMEMBERED: Final = 128  # files that have ended, and may yet be compressed
_GRACE_SECONDS: Final = 30  # for which a writer may go on in a file that was moved away

TakePiece = Callable[[Piped], bytes | None]
_Inode = tuple[int, int]
_Version = tuple[_Inode, int]  # a file at one size
_REPLACED: Final = " (before it was replaced)"


class _Extent(NamedTuple):
    """Enough of a text to tell it from others."""

    size: int  # bytes
    last: bytes


def weight_of(line: bytes) -> int:
    """What a line counts for against a limit: one, and one more for each 2 kB."""
    return 1 + len(line) // _BYTES_PER_WEIGHT


class Tail:
    """Hands out whole lines. `read` gives b"" while there is nothing new, and None at the end."""

    def __init__(self, name: str, given: Input, read: Callable[[], bytes | None]) -> None:
        self.name, self.given, self._read = name, given, read
        self.ended = False
        self.taken = 0  # lines
        self._ready: deque[bytes] = deque()
        self._half = bytearray()

    @property
    def behind(self) -> bool:
        """Lines were left by the last `take`."""
        return bool(self._ready)

    def take(self, most_weight: int) -> list[bytes]:
        lines = []
        while self._has_line() and most_weight > 0:
            lines.append(self._ready.popleft())
            most_weight -= weight_of(lines[-1])
        self.taken += len(lines)
        return lines

    def end(self) -> None:
        """A last line needs no line end any more."""
        self.ended = True
        self._end_line()

    def _end_line(self) -> None:
        if self._half:
            self._ready.append(bytes(self._half) + b"\n")
            self._half.clear()

    def _has_line(self) -> bool:
        while not self._ready and not self.ended:
            if (piece := self._read()) is None:
                self.end()
            elif not piece:
                break
            else:
                # A writer that keeps its offset leaves zeros at the start of a truncated file.
                whole, newline, rest = (piece if self._half else piece.lstrip(b"\0")).rpartition(b"\n")
                if newline:
                    self._ready.extend(io.BytesIO(bytes(self._half) + whole + newline))
                    self._half.clear()
                self._half += rest
                if len(self._half) > LONGEST_LINE:
                    self._end_line()
        return bool(self._ready)


class FileTail(Tail):
    def __init__(self, name: str, given: Input, path: Path, inode: _Inode, head: bytes, *, holds_open: bool) -> None:
        super().__init__(name, given, self._read_on)
        self.path, self.inode, self.head = path, inode, head
        self.is_listed = True  # it is still among the files that the user's inputs name
        self.grew_at = time.monotonic()
        self._holds_open = holds_open
        self._file: IO[bytes] | None = None
        self._offset, self._last = 0, b""

    @property
    def extent(self) -> _Extent:
        """Of what has been read."""
        return _Extent(self._offset, self._last)

    def end(self) -> None:
        super().end()
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def continues_in(self, path: Path) -> bool:
        """Whether that file has what was read last, at the same place."""
        return _bytes_at(path, self._offset - len(self._last), len(self._last)) == self._last

    def move_to(self, path: Path, inode: _Inode) -> None:
        if inode != self.inode:
            self.close()
        self.name = self.name.removesuffix(self.path.name) + path.name
        self.path, self.inode = path, inode

    def _read_on(self) -> bytes:
        """Nothing from a file that was truncated or replaced: the next scan sees to that."""
        try:
            self._file = self._file or self.path.open("rb", buffering=0)
            self._file.seek(self._offset - len(self._last))
            data = self._file.read(len(self._last) + _PIECE)
        except OSError:
            data = b""
        if not self._holds_open:
            self.close()
        if not data.startswith(self._last) or not (piece := data[len(self._last) :]):
            return b""
        self._offset, self._last, self.grew_at = self._offset + len(piece), data[-_COMPARED:], time.monotonic()
        return piece


class Tails:
    """One tail for each pipe, paste and file of the inputs."""

    def __init__(self, take_piece: TakePiece) -> None:
        self._take_piece = take_piece
        self._texts: dict[Pasted, Tail] = {}
        self._files: list[FileTail] = []
        self._ended: deque[FileTail] = deque(maxlen=_MOST_REMEMBERED)
        self._unpacked: dict[_Version, tuple[tuple[bytes, ...], _Extent | None]] = {}  # by the heads tried
        self._read_before: set[_Version] = set()  # compressed files, all of whose lines were read before that
        self._has_scanned = False
        self.passed_over: list[PassedOver] = []

    @property
    def all(self) -> list[Tail]:
        return [*self._texts.values(), *self._files]

    def scan(self, inputs: Sequence[Input]) -> None:
        """Notice files that are new, renamed, truncated or gone."""
        self._texts = {
            each: self._texts.get(each) or self._of_text(each) for each in inputs if isinstance(each, Pasted)
        }
        paths = [each for each in inputs if isinstance(each, Path)]
        listed = list(list_files(paths))
        self.passed_over = [each for each in listed if isinstance(each, PassedOver)]
        found = {
            inode: (file, file.content)
            for file in reversed(listed)
            if isinstance(file, File) and isinstance(file.content, Path) and (inode := _inode(file.content))
        }
        for tail in self._files:
            if tail.inode in found:
                file, tail.path = found[tail.inode]
                tail.name = file.name
            self._check(tail, is_listed=tail.inode in found)
            if tail.given not in paths:
                tail.end()
        self._ended += (tail for tail in self._files if tail.ended and not tail.behind)
        self._files = [tail for tail in self._files if tail.behind or not tail.ended]
        known = {tail.inode for tail in self._files if not tail.ended}
        for inode, (file, path) in reversed(found.items()):
            if inode not in known:
                self._begin(file, paths[file.input], path, inode)
        present = {(inode, file.size) for inode, (file, _) in found.items()}
        self._unpacked = {version: known for version, known in self._unpacked.items() if version in present}
        self._read_before &= present
        self._has_scanned = True

    def close(self) -> None:
        for tail in self._files:
            tail.close()

    def _of_text(self, text: Pasted) -> Tail:
        if isinstance(text, Piped):
            return Tail(text.name, text, lambda: self._take_piece(text))
        pieces = iter([text.data])
        return Tail(text.name, text, lambda: next(pieces, None))

    def _check(self, tail: FileTail, *, is_listed: bool) -> None:
        if tail.ended:
            return
        if is_listed and not tail.continues_in(tail.path):
            taken = {each.inode for each in self._files}
            copies = (each for each in _siblings(tail.path) if each[1] not in taken and tail.continues_in(each[0]))
            if copy := next(copies, None):
                tail.move_to(*copy)
                tail.grew_at, is_listed = time.monotonic(), False  # the next scan tells whether the copy is listed
            else:
                tail.name += " (before it was truncated)"
                tail.end()
        elif not is_listed:
            _trace(tail)
            if tail.is_listed:
                tail.grew_at = time.monotonic()
            elif not tail.behind and time.monotonic() - tail.grew_at > _GRACE_SECONDS:
                tail.end()
        tail.is_listed = is_listed

    def _begin(self, file: File, given: Path, path: Path, inode: _Inode) -> None:
        name = file.name
        try:
            with file.open() as content:
                head = content.read(_COMPARED)
        except OSError as error:
            self.passed_over.append(unreadable(name, error))
            return
        if is_binary(head):
            if self._was_read(file, path, (inode, file.size)):
                return
            sentence = f"{name} is compressed, binary or not UTF-8, so it cannot be followed. Open it without --follow."
            self.passed_over.append(PassedOver(name, sentence))
        elif head and not (self._has_scanned and self._is_copy(path, head)):
            holds_open = len(self._files) < _MOST_HELD_OPEN
            self._files.append(FileTail(name, given, path, inode, head, holds_open=holds_open))

    def _was_read(self, file: File, path: Path, version: _Version) -> bool:
        """Whether it is a file that was read to its end and then compressed. Its lines then go by the new name."""
        if version in self._read_before:
            return True
        gone = [tail for tail in (*self._files, *self._ended) if tail.ended or not tail.is_listed]
        heads = tuple(tail.head for tail in gone)
        tried, extent = self._unpacked.get(version, ((), None))
        if not extent and heads != tried:
            self._unpacked[version] = heads, (extent := _unpacked_extent(file, heads))
        if not (tail := next((each for each in gone if each.extent == extent), None)):
            return False
        tail.name, tail.path = file.name, path
        tail.end()
        self._read_before.add(version)
        return True

    def _is_copy(self, path: Path, head: bytes) -> bool:
        """Rotation copies a file first, and truncates it only then."""
        beside = (tail.path for tail in self._files if tail.path.parent == path.parent and tail.path != path)
        return any(_bytes_at(other, 0, len(head)) == head for other in beside)


def _trace(tail: FileTail) -> None:
    """Keeps true the name of a file that the inputs no longer name."""
    if (there := _inode(tail.path)) == tail.inode or tail.name.endswith(_REPLACED):
        return
    if renamed := next((each for each in _siblings(tail.path) if each[1] == tail.inode), None):
        tail.move_to(*renamed)
    elif there:
        tail.name += _REPLACED


def _unpacked_extent(file: File, heads: tuple[bytes, ...]) -> _Extent | None:
    """None unless it holds one undamaged text that begins with one of `heads`."""
    with suppress(OSError), file.open() as content:
        streams = Unpacker(content, file.size).streams(file.name)
        stream, size, last = next(streams, None), 0, b""
        if stream is None or isinstance(stream, PassedOver) or not stream.head().startswith(heads):
            return None
        for piece in stream.pieces:
            size, last = size + len(piece), (last + piece)[-_COMPARED:]
        is_whole = not stream.warnings and next(streams, None) is None
        return _Extent(size, last) if is_whole else None
    return None


def _inode(path: Path) -> _Inode | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _bytes_at(path: Path, offset: int, size: int) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
    return None


def _siblings(path: Path) -> Iterator[tuple[Path, _Inode]]:
    """The files beside this one whose names begin like its own, as rotated ones do."""
    with suppress(OSError):
        for other in list(path.parent.iterdir()):
            if other != path and other.name.startswith(path.stem) and other.is_file() and (inode := _inode(other)):
                yield other, inode
