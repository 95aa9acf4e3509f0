"""The lines of a block as keys and values, found in one compiled pass: JSON objects, klog, and zap's console.

Few of a log's values are new, so each distinct one is numbered, and Python need only look at those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from typing import Any, Final, NamedTuple

import numpy as np

from viewer.compiled import run
from viewer.ingest.encodings.json_text import parse_json
from viewer.ingest.limits import MEGABYTE
from viewer.ingest.texts import Texts
from viewer.ingest.timestamps import STAND_IN_YEAR
from viewer.model.table import NONE, Array

TIME: Final = 0  # the first member of a line of text. klog's is in STAND_IN_YEAR
HEAD: Final = 1  # the second: all else that stands before its keys, but for klog's thread and caller


class Syntax(Enum):
    JSON = b"J"
    KLOG = b"K"
    CONSOLE = b"C"
    UNSPLIT = b"?"  # too unusual for this pass, so it has no members


class Shape(NamedTuple):
    syntax: Syntax
    keys: tuple[Any, ...]  # of each member; None for TIME and HEAD, and for one that is not valid JSON

    def mask(self, keys: Iterable[object]) -> int:
        """A bit for each member with one of these keys."""
        return sum(1 << place for place, key in enumerate(self.keys) if key is not None and key in keys)


@dataclass(frozen=True)
class Members:
    shapes: list[Shape]
    shape: Array  # of each line
    first: Array  # each line's first member, and then the count of all
    value: Array  # of each member, in `values`
    values: Texts  # as JSON, each with a comma after it; not yet known to be valid

    def array_of(self, values: Array) -> bytes:
        """These values as a JSON array. An invalid one cannot run into the next: its quotes and brackets balance."""
        return b"".join([b"[", self.values.joined(values).data[:-1], b"]"]) if len(values) else b"[]"

    def parsed_values(self) -> list[Any] | None:
        """None if any is not valid."""
        return parse_json(b"".join([b"[", self.values.data, b"null]"]))

    def at(self, places: Array) -> Array:
        """The value of one member of each line, and NONE where its place is."""
        return np.where(places < 0, places, self.value.take(self.first[:-1] + places, mode="clip"))

    def named(self, key: str) -> Array:
        """The value of each line's first member with this key, or NONE."""
        return self.at(
            np.array([each.keys.index(key) if key in each.keys else NONE for each in self.shapes])[self.shape]
        )

    def grouped(self, kind: Array, masks: Sequence[int]) -> tuple[Array, Array]:
        """Each line's group and each group's first line, in the order of those.

        The lines of a group are of one kind, and equal in the members that `masks` has for that kind.
        """
        found = run("group_lines", kind=kind, masks=np.array(masks, np.int64), first=self.first, value=self.value)
        return found["group"], found["leaders"]


def split_members(lines: Texts) -> Members | None:
    """None if some line plainly has none of these syntaxes, or if no line could be split.

    So too if one is very long: all values get parsed, and only `LineReader` checks what memory that would take.
    """
    if np.diff(lines.bounds).max(initial=0) > MEGABYTE:
        return None
    found = run("split_members", data=lines.data, bounds=lines.bounds, year=b"%04d" % STAND_IN_YEAR)
    if not found or not len(found["value"]):
        return None
    shapes = found["shapes"].tobytes()
    return Members(
        [_shape(shapes[start:end]) for start, end in pairwise(found["shape_bounds"].tolist())],
        found["shape"],
        found["first"],
        found["value"],
        Texts(found["values"].tobytes(), found["value_bounds"]),
    )


@lru_cache(1024)
def _shape(text: bytes) -> Shape:
    letter, *written = text.split(b"\n")
    syntax = Syntax(letter)
    unnamed = 0 if syntax in (Syntax.JSON, Syntax.UNSPLIT) else HEAD + 1
    keys = map(bytes.decode if syntax == Syntax.KLOG else parse_json, written[unnamed:])
    return Shape(syntax, (*[None] * unnamed, *keys))
