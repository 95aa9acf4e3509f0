"""Splitting rows into the groups and bursts that findings are made of."""

from collections import Counter
from typing import Final

import numpy as np

from viewer.model.arrays import expand_ranges, run_starts, sorted_order
from viewer.model.table import NONE, Array

# Most findings hold a handful of rows, and up to this many plain Python is quicker than a call to np.unique.
_FEW: Final = 100


class RowsOf:
    """The rows of each group, in their own order. A look-up costs no more than its answer."""

    def __init__(self, group: Array) -> None:
        self._rows = sorted_order(group)
        self._groups = group[self._rows].astype(np.int64)

    def __getitem__(self, group: int) -> Array:
        first, stop = self._groups.searchsorted((group, group + 1))
        return self._rows[first:stop]

    def all_of(self, groups: Array) -> Array:
        wanted = groups.astype(np.int64)
        _, places = expand_ranges(self._groups.searchsorted(wanted), self._groups.searchsorted(wanted + 1))
        return self._rows[places]


def split(rows: Array, opens: Array, least: int) -> list[Array]:
    """The pieces of `rows` that begin where `opens` is set and have at least `least` rows, largest first."""
    starts = np.flatnonzero(opens)
    sizes = np.diff(starts, append=len(rows))
    kept = np.flatnonzero(sizes >= least)
    kept = kept[sorted_order(-sizes[kept])]
    return [rows[start : start + size] for start, size in zip(starts[kept].tolist(), sizes[kept].tolist(), strict=True)]


def groups(rows: Array, *by: Array, least: int = 1) -> list[Array]:
    """The rows that agree in all columns of `by`, which run parallel to `rows`. Order within a group is kept."""
    order = sorted_order(*by)
    return split(rows[order], run_starts(*(column[order] for column in by)), least)


def bursts(rows: Array, group: Array, start: Array, end: Array, *, pause: int | Array, least: int = 1) -> list[Array]:
    """Each group's rows in time order, split where one starts more than `pause` after the one before it ended.

    All arrays run parallel to `rows`.
    """
    order = sorted_order(group, start)
    rest = start[order] - np.roll(end[order], 1)
    too_long = rest > np.broadcast_to(pause, len(rows))[order]
    return split(rows[order], run_starts(group[order]) | too_long, least)


def known(rows: Array) -> Array:
    """The distinct rows, sorted, without NONE."""
    if len(rows) <= _FEW:
        return np.array(sorted(set(rows.tolist()) - {NONE}), np.int64)
    return np.unique(rows[rows != NONE]).astype(np.int64)


def ranked(values: Array) -> list[tuple[int, int]]:
    """The distinct values other than NONE, each with its count, commonest first."""
    if len(values) <= _FEW:
        counts = Counter(values.tolist())
    else:
        counts = Counter(dict(zip(*(column.tolist() for column in np.unique(values, return_counts=True)), strict=True)))
    del counts[NONE]
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def by_frequency(values: Array) -> tuple[int, ...]:
    """The distinct values other than NONE, commonest first."""
    return tuple(value for value, _ in ranked(values))


def commonest(values: Array) -> int:
    """The commonest value other than NONE, or NONE."""
    return next((value for value, _ in ranked(values)), NONE)


def share(flags: Array) -> float:
    return np.count_nonzero(flags) / len(flags) if len(flags) else 0.0


def typical(values: Array) -> int:
    """The median, or 0 of nothing."""
    return int(np.sort(values)[len(values) // 2]) if len(values) else 0


def within(rows: Array, times: Array, start: int, end: int) -> Array:
    """Those of these rows whose time, in a column of the whole table, lies from `start` to `end`."""
    found = times[rows]
    return rows[(found >= start) & (found <= end)]


def sample(rows: Array, most: int) -> Array:
    """At most this many of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)] if len(rows) > most else rows
