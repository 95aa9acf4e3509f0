"""Calls the loops that are written in C. kernel.h shows how to write one, and docs/architecture.md says when to."""

import ctypes
import struct
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import IntEnum
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from viewer.compiled.building import current_library

_COLUMN: Final = struct.Struct("PPqqq")  # name, data, length, type, stride
_DTYPES: Final = {ord(letter): np.dtype(np.dtype(letter).str) for letter in "dqiIB?"}  # numpy's own int64 may be "l"
_TYPES: Final = {dtype: letter for letter, dtype in _DTYPES.items()}
_MEMORY: Final = ctypes.c_char * (sys.maxsize // 2)  # one type for every length, as making one is slow
_loading: Final = Lock()


class _Status(IntEnum):
    DONE = 0
    NO_MEMORY = 1
    BAD_ARGUMENT = 2


class _Outcome(ctypes.Structure):
    _fields_ = (
        ("call", ctypes.c_void_p),
        ("results", ctypes.c_void_p),
        ("result_count", ctypes.c_int64),
        ("culprit", ctypes.c_char_p),
    )


class Arguments:
    """Arguments made ready once, for several calls.

    Each is an array, a number or `bytes`. A table, dataclass, named tuple or mapping stands for its members, as
    "table.column". Nothing is cast: a kernel refuses a column of another type than it asks for.
    """

    def __init__(self, **values: object) -> None:
        self._columns = [(_c_text(name), array) for name, array in _flattened("", values)]  # kept alive
        self.packed = b"".join(
            _COLUMN.pack(ctypes.addressof(name), array.ctypes.data, array.size, _TYPES[array.dtype], array.itemsize)
            for name, array in self._columns
        )

    def __reduce__(self) -> tuple[Callable[[], "Arguments"], tuple[()]]:
        """A copy needs addresses of its own."""
        return partial(Arguments, **{name.value.decode(): array for name, array in self._columns}), ()


class Library:
    def __init__(self, path: Path) -> None:
        self._loaded = loaded = ctypes.CDLL(str(path))
        loaded.begin_call.argtypes = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int64, ctypes.POINTER(_Outcome))
        loaded.end_call.argtypes, loaded.end_call.restype = (ctypes.c_void_p,), None

    def run(self, kernel: str, /, *prepared: Arguments, **values: object) -> dict[str, NDArray[Any]]:
        outcome, own, function = _Outcome(), Arguments(**values), getattr(self._loaded, f"kernel_{kernel}")
        packed = b"".join(each.packed for each in (own, *prepared))
        try:
            status = self._loaded.begin_call(function, packed, len(packed) // _COLUMN.size, outcome)
            if status == _Status.NO_MEMORY:
                raise MemoryError
            if status == _Status.BAD_ARGUMENT:
                raise TypeError(f"{kernel}: {outcome.culprit.decode()} is missing, or of another type or size")
            results = ctypes.string_at(outcome.results, outcome.result_count * _COLUMN.size)
            return {ctypes.string_at(name).decode(): _copied(*rest) for name, *rest in _COLUMN.iter_unpack(results)}
        finally:
            self._loaded.end_call(outcome.call)


def run(kernel: str, /, *prepared: Arguments, **values: object) -> dict[str, NDArray[Any]]:
    """The arrays that one of the package's kernels gives, by name. Other threads run meanwhile."""
    with _loading:
        library = _own_library()
    return library.run(kernel, *prepared, **values)


def _flattened(prefix: str, values: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in values.items():
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        elif hasattr(value, "_asdict"):
            value = value._asdict()
        if isinstance(value, Mapping):
            yield from _flattened(f"{prefix}{name}.", value)
            continue
        array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.ascontiguousarray(value)
        if array.dtype in _TYPES:
            yield prefix + name, array


@cache
def _c_text(name: str) -> "ctypes.Array[ctypes.c_char]":
    return ctypes.create_string_buffer(name.encode())


def _copied(data: int, length: int, letter: int, stride: int) -> NDArray[Any]:
    return np.ndarray(length, _DTYPES[letter], memoryview(_MEMORY.from_address(data)), strides=stride).copy()


@cache
def _own_library() -> Library:
    try:
        return Library(current_library())
    except OSError as error:
        remedy = "Install Stormscope again; in a checkout, with: pip install -e '.[compiler]'"
        raise ImportError(f"Stormscope's compiled loops cannot be loaded ({error}). {remedy}") from error
