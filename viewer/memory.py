"""Gives freed memory back to the system."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache


def release_free_memory() -> None:
    """glibc keeps each freed page that lies below a block in use, so a long job would grow though it holds no more."""
    if trim := _malloc_trim():
        trim(ctypes.c_size_t(0))


@cache
def _malloc_trim() -> Callable[[ctypes.c_size_t], int] | None:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
