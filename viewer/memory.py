"""Keeps glibc from holding on to freed memory. With another C library, these do nothing."""

import ctypes
import sys
from typing import Final

_M_ARENA_MAX: Final = -8
_LIBRARY: Final = ctypes.CDLL(None) if sys.platform == "linux" else None


def release_free_memory() -> None:
    """glibc keeps each freed page that lies below a block in use, so a long job would grow though it holds no more."""
    if trim := getattr(_LIBRARY, "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def share_one_heap() -> None:
    """Each thread would have its own, and what one frees would be of no use to the next. It holds for the process."""
    if set_option := getattr(_LIBRARY, "mallopt", None):
        set_option(_M_ARENA_MAX, 1)
