"""Tells glibc what to do with freed memory. With another C library, these do nothing."""

import ctypes
import sys
from typing import Final

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_REUSED: Final = 16 << 20  # bytes
_LIBRARY: Final = ctypes.CDLL(None) if sys.platform == "linux" else None


def release_free_memory() -> None:
    """glibc keeps each freed page that lies below a block in use, so a long job would grow though it holds no more."""
    if trim := getattr(_LIBRARY, "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def share_one_heap() -> None:
    """Each thread would have its own, and what one frees would be of no use to the next. It holds for the process."""
    _set_option(_M_ARENA_MAX, 1)


def reuse_free_memory() -> None:
    """The pages of one block or column would go back to the system, only to be faulted in again for the next."""
    _set_option(_M_MMAP_THRESHOLD, _REUSED)
    _set_option(_M_TRIM_THRESHOLD, 2 * _REUSED)


def _set_option(option: int, value: int) -> None:
    if mallopt := getattr(_LIBRARY, "mallopt", None):
        mallopt(option, value)
