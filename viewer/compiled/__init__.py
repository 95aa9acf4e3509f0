"""Calls the loops that are written in C. kernel.h shows how to write one, and docs/architecture.md says when to."""

import ctypes
import struct
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import IntEnum
from functools import cache
from threading import Lock
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from viewer.compiled.building import current_library

_COLUMN: Final = struct.Struct("PPqq")  # name, data, length, type
_TYPES: Final = {np.dtype(letter): ord(letter) for letter in "dqiIB?"}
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
        self._columns = [(ctypes.c_char_p(name.encode()), array) for name, array in _flattened("", values)]
        self.packed = b"".join(
            _COLUMN.pack(ctypes.c_void_p.from_buffer(name).value, array.ctypes.data, array.size, _TYPES[array.dtype])
            for name, array in self._columns
        )


def run(kernel: str, /, *prepared: Arguments, **values: object) -> dict[str, NDArray[Any]]:
    """The arrays that the kernel gives, by name. Other threads run meanwhile."""
    with _loading:
        library = _library()
    outcome, own = _Outcome(), Arguments(**values)
    packed = b"".join(each.packed for each in (own, *prepared))
    try:
        status = library.begin_call(getattr(library, f"kernel_{kernel}"), packed, len(packed) // _COLUMN.size, outcome)
        if status == _Status.NO_MEMORY:
            raise MemoryError
        if status == _Status.BAD_ARGUMENT:
            raise TypeError(f"{kernel}: {outcome.culprit.decode()} is missing, or of another type")
        results = ctypes.string_at(outcome.results, outcome.result_count * _COLUMN.size)
        return {ctypes.string_at(name).decode(): _copied(*rest) for name, *rest in _COLUMN.iter_unpack(results)}
    finally:
        library.end_call(outcome.call)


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


def _copied(data: int, length: int, letter: int) -> NDArray[Any]:
    array = np.empty(length, np.dtype(chr(letter)).str)
    ctypes.memmove(array.ctypes.data, data, array.nbytes)
    return array


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(current_library()))
    library.begin_call.argtypes = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int64, ctypes.POINTER(_Outcome))
    library.end_call.argtypes, library.end_call.restype = (ctypes.c_void_p,), None
    return library
