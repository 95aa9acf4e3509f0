"""The raw text of every record: read again from the file where it lies there as it is, else kept compressed."""

import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Final, Protocol
from zlib import crc32

import numpy as np

from viewer.model.arrays import run_starts
from viewer.model.inputs import InputError
from viewer.model.table import Array

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_FINGERPRINTED: Final = 512  # bytes; enough to hold a time stamp


@dataclass(frozen=True)
class OnDisk:
    path: Path
    offset: int
    checked: int
    fingerprint: int

    @classmethod
    def of(cls, path: Path, offset: int, data: bytes) -> "OnDisk":
        return cls(path, offset, min(len(data), _FINGERPRINTED), crc32(data[:_FINGERPRINTED]))

    def read(self, start: int, size: int) -> bytes:
        """Raises InputError."""
        try:
            with self.path.open("rb") as file:
                file.seek(self.offset)
                unchanged = crc32(file.read(self.checked)) == self.fingerprint
                file.seek(self.offset + start)
                if unchanged and len(data := file.read(size)) == size:
                    return data
        except OSError:
            pass
        raise InputError(f"{self.path.name} has been changed or removed since it was read.")


@dataclass(frozen=True, eq=False)
class Compressed:
    data: bytes

    @classmethod
    def of(cls, data: bytes) -> "Compressed":
        return cls(zstd.compress(data, 1))

    def read(self, start: int, size: int) -> bytes:
        return _expanded(self)[start : start + size]


@lru_cache(8)
def _expanded(content: Compressed) -> bytes:
    return zstd.decompress(content.data)


@dataclass(frozen=True)
class Page:
    """The records of one block."""

    content: OnDisk | Compressed
    starts: Array
    sizes: Array
    lines: Array  # from 0

    def __len__(self) -> int:
        return len(self.starts)


class AnyPage(Protocol):
    """A page, in memory or in a scratch file. Only its length is sure to be at hand."""

    def __len__(self) -> int: ...
    @property
    def content(self) -> OnDisk | Compressed: ...
    @property
    def starts(self) -> Array: ...
    @property
    def sizes(self) -> Array: ...
    @property
    def lines(self) -> Array: ...


class PagedStore:
    """Records are numbered through all pages in turn."""

    def __init__(self, pages: Sequence[AnyPage], sources: Sequence[int]) -> None:
        self._pages, self._sources = pages, sources
        self._firsts = list(accumulate(map(len, pages), initial=0))

    def text(self, record: int) -> str:
        number, row = self._find(record)
        page = self._pages[number]
        try:
            return _decoded(page.content.read(int(page.starts[row]), int(page.sizes[row])))
        except InputError as error:
            return f"({error})".encode(errors="replace").decode()

    def texts(self, records: Array) -> Iterator[str]:
        numbers = np.searchsorted(self._firsts, records, "right") - 1
        for first, stop in pairwise([*np.flatnonzero(run_starts(numbers)).tolist(), len(records)]):
            page, rows = self._pages[numbers[first]], records[first:stop] - self._firsts[numbers[first]]
            starts = page.starts[rows]
            ends = starts + page.sizes[rows]
            data = page.content.read(0, int(ends.max()))
            yield from (_decoded(data[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True))

    def place(self, record: int) -> tuple[int, int]:
        number, row = self._find(record)
        return self._sources[number], int(self._pages[number].lines[row]) + 1

    def lines_of(self, records: Array) -> Array:
        """Of each, the line that `place` gives. It reads every page."""
        return np.concatenate([page.lines for page in self._pages])[records].astype(np.int64) + 1

    def _find(self, record: int) -> tuple[int, int]:
        if not 0 <= record < self._firsts[-1]:
            raise IndexError(f"no record {record}")
        number = bisect_right(self._firsts, record) - 1
        return number, record - self._firsts[number]


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace").rstrip("\r\n")
