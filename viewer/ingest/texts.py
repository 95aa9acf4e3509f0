"""Many texts in one buffer, with no Python object for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from viewer.compiled import run
from viewer.model.table import Array


@dataclass(frozen=True)
class Texts:
    data: bytes
    bounds: Array  # text i lies from bounds[i] to bounds[i + 1]

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Self:
        return cls(b"".join(texts), np.cumsum([0, *map(len, texts)], dtype=np.int64))

    @classmethod
    def lines_in(cls, data: bytes) -> Self:
        """Each with its line end."""
        return cls(data, run("find_lines", data=data)["bounds"])

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> bytes:
        return self.data[self.bounds[number] : self.bounds[number + 1]]

    def part(self, start: int, end: int) -> "Texts":
        bounds = self.bounds[start : end + 1]
        return Texts(self.data[bounds[0] : bounds[-1]], bounds - bounds[0])

    def take(self, numbers: Array) -> list[bytes]:
        data, starts, ends = self.data, self.bounds[numbers].tolist(), self.bounds[1:][numbers].tolist()
        return [data[start:end] for start, end in zip(starts, ends, strict=True)]

    def joined(self, numbers: Array) -> Array:
        """The bytes of these texts."""
        return run("join_texts", data=self.data, starts=self.bounds[:-1][numbers], ends=self.bounds[1:][numbers])[
            "joined"
        ]

    def views(self) -> list[memoryview]:
        """All the texts, not copied."""
        data = memoryview(self.data)
        return [data[start:end] for start, end in pairwise(self.bounds.tolist())]

    def checksums(self) -> Array:
        """A hash of each text, without the white space at its end."""
        return run("checksums", data=self.data, bounds=self.bounds)["checksums"]
