"""The results of the analysis, kept beside the evidence so that opening is quick.

They mirror today's tables, so they are good only for the very code that wrote them, and are dropped for any other.
Reading them calls nothing that the file names: it only fills in the fields of data classes that are loaded already.
"""

import hashlib
import sys
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, Final

import msgspec
import numpy as np

import viewer.findings  # noqa: F401  (its modules hold the classes of facts)
from viewer import __version__
from viewer.ingest.limits import MEGABYTE
from viewer.model.investigation import Investigation
from viewer.model.recording import DataLoss
from viewer.model.snapshot import Snapshot
from viewer.model.strings import Strings
from viewer.model.table import Table
from viewer.saved.container import DamageError, SavedFile, compress, expand
from viewer.saved.numbering import text_columns
from viewer.saved.records import Pages, Places, SavedStore

_STRUCTURE, _STRINGS, _COLUMNS = "results/structure.json.zst", "results/strings.json.zst", "results/columns.bin.zst"
_LIMITS: Final = {_STRUCTURE: 16 * MEGABYTE, _STRINGS: 128 * MEGABYTE, _COLUMNS: 1024 * MEGABYTE}
_ENGINE: Final = ("model", "ingest", "timeline", "infer", "queries", "findings", "saved", "pipeline")
_HOMES: Final = ("viewer.model.", "viewer.findings.", "viewer.queries.", "viewer.saved.records")
_COLLECTIONS: Final = {kind.__name__: kind for kind in (tuple, list, frozenset, set)}
_DTYPES: Final = {np.dtype(code).str: np.dtype(code) for code in np.typecodes["AllInteger"] + "?fd"}
_ALIGNMENT: Final = 8
_MISFIT: Final = (DamageError, LookupError, TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError)


@cache
def engine() -> str:
    """A digest of all that decides the results: the code from reading to findings, and the built-in dialects."""
    root = Path(__file__).parents[1]
    paths = [path for name in _ENGINE for path in (root / f"{name}.py", *(root / name).rglob("*"))]
    digest = hashlib.sha256(__version__.encode())
    for path in sorted(path for path in paths if path.suffix in (".py", ".toml") and path.is_file()):
        digest.update(path.read_bytes())
    if getattr(sys, "frozen", False):  # its code is inside the program
        digest.update(Path(sys.executable).read_bytes())
    return digest.hexdigest()


def members_of(snapshot: Snapshot, pages: Pages) -> dict[str, bytes]:
    """The members that hold these results; none if they are too large to be read back."""
    timeline = snapshot.timeline
    writer = _Writer([timeline.strings, timeline.recording.unmasked, timeline.recording.investigation])
    structure = writer.encode((snapshot, pages.firsts, pages.places))
    contents = {
        _STRUCTURE: msgspec.json.encode(structure),
        _STRINGS: msgspec.json.encode(timeline.strings.texts(np.arange(len(timeline.strings)))),
        _COLUMNS: bytes(writer.columns),
    }
    if any(len(data) > _LIMITS[name] for name, data in contents.items()):
        return {}
    return {name: compress(data) for name, data in contents.items()}


def snapshot_in(file: SavedFile) -> Snapshot | None:
    """None where the results are another engine's or do not fit, so that the evidence must be analysed again."""
    if file.manifest.engine != engine():
        return None
    try:
        structure, texts, columns = (expand(file.members[name], limit) for name, limit in _LIMITS.items())
        strings = Strings(msgspec.json.decode(texts, type=list[str]))
        reader = _Reader(bytearray(columns), strings, file.manifest.investigation)
        _, (results, firsts, places) = msgspec.json.decode(structure)
        pages = [file.members[page] for source in file.manifest.sources for page in source.pages]
        reader.outside[1] = SavedStore(pages, reader.decode(firsts), _checked(reader.decode(places), Places))
        return _checked(reader.decode(results), Snapshot)
    except _MISFIT:
        return None


def _checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(kind.__name__)
    return value


class _Writer:
    """A plain value stands for itself. Any other becomes a list of a tag and what the tag needs."""

    def __init__(self, outside: list[object]) -> None:
        """`outside` are the parts that are stored elsewhere."""
        self.columns = bytearray()
        self._outside = {id(part): number for number, part in enumerate(outside)}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if id(value) in self._outside:
            return ["outside", self._outside[id(value)]]
        if isinstance(value, np.ndarray | np.generic):
            return self._array(np.asarray(value), isinstance(value, np.generic))
        if kind in (float, DataLoss):  # as text, since JSON has no infinity
            return [kind.__name__, str(value)]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, list(map(self.encode, value))]
        if isinstance(value, dict):
            return ["dict", [[self.encode(key), self.encode(each)] for key, each in value.items()]]
        _class_named(name := f"{kind.__module__}:{kind.__qualname__}")
        if isinstance(value, Enum):
            return [name, value.value]
        parts = value if isinstance(value, tuple) else [getattr(value, field.name) for field in fields(value)]
        return [name, list(map(self.encode, parts))]

    def _array(self, array: Any, is_scalar: bool) -> list[Any]:
        self.columns += bytes(-len(self.columns) % _ALIGNMENT)
        place = [_DTYPES[array.dtype.str].str, len(self.columns), array.size, None if is_scalar else array.shape]
        self.columns += array.tobytes()
        return ["array", place]


class _Reader:
    def __init__(self, columns: bytearray, strings: Strings, investigation: Investigation) -> None:
        self._columns, self._text_count = columns, len(strings)
        self.outside: list[object] = [strings, None, investigation]

    def decode(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        tag, content = node
        match tag:
            case "outside":
                return self.outside[content]
            case "array":
                dtype, offset, size, shape = content
                array = np.frombuffer(self._columns, _DTYPES[dtype], size, offset)
                return array[0] if shape is None else array.reshape(shape)
            case "float":
                return float(content)
            case "DataLoss":
                return DataLoss(content)
            case "dict":
                return {self.decode(key): self.decode(each) for key, each in content}
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](map(self.decode, content))
        return self._instance(_class_named(tag), content)

    def _instance(self, kind: Any, content: Any) -> Any:
        if issubclass(kind, Enum):
            return kind(content)
        parts = list(map(self.decode, content))
        if issubclass(kind, tuple):
            return kind._make(parts)
        instance: Any = object.__new__(kind)
        for field, part in zip(fields(kind), parts, strict=True):
            object.__setattr__(instance, field.name, part)
        if isinstance(instance, Table):
            self._check(instance)
        return instance

    def _check(self, table: Table) -> None:
        for name, column in table.columns().items():
            cells = _checked(getattr(table, name), np.ndarray)
            if cells.shape != (len(table),) or cells.dtype != column.dtype:
                raise ValueError(name)
        for name in text_columns(table):
            if len(table) and not 0 <= (cells := getattr(table, name)).min() <= cells.max() < self._text_count:
                raise ValueError(name)


@cache
def _class_named(name: str) -> Any:
    """Raises TypeError or LookupError for all but a data class, a named tuple or an enum of the analysis."""
    module, _, own = _checked(name, str).partition(":")
    kind = vars(sys.modules[module])[own] if module.startswith(_HOMES) else None
    if not (isinstance(kind, type) and kind.__module__ == module):
        raise TypeError(name)
    if not (is_dataclass(kind) or issubclass(kind, Enum) or (issubclass(kind, tuple) and hasattr(kind, "_make"))):
        raise TypeError(name)
    return kind
