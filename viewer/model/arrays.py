"""Grouping and joining on columns, in place of loops over rows."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewer import compiled
from viewer.model.table import NONE, Array

_WORTH_PACKING: Final = 1_000  # rows
_KEY_BITS: Final = 62
_DENSE: Final = 2  # with no more possible values than this for each row, a table of them all beats a sort
_FEW: Final = 50  # with this many rows for each that is sought, picking them out beats sorting all


def group_ids(*columns: Array) -> tuple[Array, Array]:
    """Number the distinct combinations, in sorted order: each row's group, and each group's first row."""
    count, packed = len(columns[0]), _packed(columns)
    if packed and 1 << packed.bits <= _DENSE * count:
        found = compiled.run("number_groups", group=packed.keys, groups=1 << packed.bits)
        return found["ids"], found["first"]
    if packed:
        keys, order = _sorted(packed.keys)
        opens = run_starts(keys)
    else:
        order = sorted_order(*columns)
        opens = run_starts(*(column.take(order) for column in columns))
    ids = np.empty(count, np.int64)
    ids[order] = np.cumsum(opens) - 1
    return ids, order[opens]


def group_ids_as_met(*columns: Array) -> tuple[Array, Array]:
    """As `group_ids`, numbered by first row. For texts, whose ids depend on where the files were cut into blocks."""
    ids, first = group_ids(*columns)
    met, ids = renumbered(ids, len(first))
    return ids, first[met]


def renumbered(codes: Array, count: int) -> tuple[Array, Array]:
    """The codes that occur, in the order of their first rows, and each row's place among those. All are < `count`."""
    found = compiled.run("renumber", codes=codes.astype(np.int64, copy=False), count=count)
    return found["used"], found["places"]


def sorted_order(*columns: Array) -> Array:
    """Rows by the first column, then by the next, and equal ones as they came."""
    if packed := _packed(columns):
        return _sorted(packed.keys)[1]
    *leading, last = columns
    if not leading or len(last) < _WORTH_PACKING or not _is_time(last):
        return np.lexsort(columns[::-1])
    group = leading[0] if len(leading) == 1 else group_ids(*leading)[0]
    return compiled.run("by_group_and_time", time=_as_integers(last), **_dense_groups(group))["order"]


def _is_time(column: Array) -> bool:
    return column.dtype.kind == "i" or (column.dtype.kind == "f" and not np.isnan(column).any())


def _as_integers(time: Array) -> Array:
    """Integers in the same order as these numbers."""
    if time.dtype.kind != "f":
        return time.astype(np.int64, copy=False)
    bits = (time.astype(np.float64, copy=False) + 0.0).view(np.int64)  # adding turns -0 into 0
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max) if np.min(bits, initial=0) < 0 else bits


class _Packed(NamedTuple):
    keys: Array
    bits: int


def _packed(columns: Sequence[Array]) -> _Packed | None:
    """A row's columns as one integer, if they fit with room for the row's number. Those sort far faster."""
    count = len(columns[0])
    if count < _WORTH_PACKING or any(column.dtype.kind not in "iub" or column.dtype == np.uint64 for column in columns):
        return None
    least = [int(column.min()) for column in columns]
    widths = [(int(column.max()) - low).bit_length() for column, low in zip(columns, least, strict=True)]
    if sum(widths) + count.bit_length() > _KEY_BITS:
        return None
    keys = np.subtract(columns[0], least[0], dtype=np.int64)
    for column, low, width in zip(columns[1:], least[1:], widths[1:], strict=True):
        if width:
            keys <<= width
            keys += np.subtract(column, low, dtype=np.int64)
    return _Packed(keys, sum(widths))


def _sorted(keys: Array) -> tuple[Array, Array]:
    """Packed keys, put in order in place, and their rows."""
    rows, row_bits = np.arange(len(keys)), len(keys).bit_length()
    if (keys[1:] >= keys[:-1]).all():
        return keys, rows
    keys <<= row_bits
    keys += rows
    keys.sort()
    np.bitwise_and(keys, (1 << row_bits) - 1, out=rows)
    keys >>= row_bits
    return keys, rows


def _dense_groups(group: Array) -> dict[str, object]:
    """For a kernel: the groups as small numbers in the same order, and a bound on those."""
    if group.dtype.kind in "iub" and len(group):
        least, most = int(group.min()), int(group.max())
        if most - least < _DENSE * max(len(group), _WORTH_PACKING):
            dense = np.subtract(group, least, dtype=np.int64, casting="unsafe") if least else group
            return {"group": dense.astype(np.int64, copy=False), "groups": most - least + 1}
    return {"group": group_ids(group)[0], "groups": len(group)}


def run_starts(*columns: Array) -> Array:
    """True where a row differs from the one before it in any column."""
    opens = np.zeros(len(columns[0]), bool)
    opens[:1] = True
    for column in columns:
        opens[1:] |= column[1:] != column[:-1]
    return opens


def run_ends(*columns: Array) -> Array:
    """True where a row differs from the one after it in any column."""
    return np.roll(run_starts(*columns), -1)


def previous_in_group(group: Array) -> Array:
    """For each row, the nearest earlier row of the same group, or NONE."""
    return last_marked(np.ones(len(group), bool), group)


def next_in_group(group: Array) -> Array:
    """For each row, the nearest later row of the same group, or NONE."""
    mirrored = previous_in_group(group[::-1])[::-1]
    return np.where(mirrored == NONE, NONE, len(group) - 1 - mirrored)


def lookup(column: Array, rows: Array, blank: float = NONE) -> Array:
    """`column[rows]`, with `blank` where the row is NONE."""
    if not len(column):
        return np.full(len(rows), blank)
    return np.where(rows == NONE, blank, column.take(rows, axis=0))


def expand_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every (i, j) with starts[i] <= j < stops[i]."""
    counts = np.maximum(stops - starts, 0)
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (starts - (np.cumsum(counts) - counts))[which]


def join(left: Array, right: Array) -> tuple[Array, Array]:
    """Every pair of rows (i, j) with left[i] == right[j]."""
    if not len(right):
        return no_rows(), no_rows()
    if len(right) >= _WORTH_PACKING and _FEW * len(left) < len(right):
        order = np.flatnonzero(np.isin(right, left))
        order = order[sorted_order(right[order])]
    else:
        order = sorted_order(right)
    keys = right[order]
    i, j = expand_ranges(np.searchsorted(keys, left, "left"), np.searchsorted(keys, left, "right"))
    return i, order[j]


class TimeIndex:
    """Rows ordered by group and then time, searched for many (group, time) pairs at once."""

    def __init__(self, group: Array, time: Array) -> None:
        self.order = sorted_order(group, time)
        self._is_float = time.dtype.kind == "f"
        groups, times = group.take(self.order).astype(np.int64, copy=False), self._comparable(time.take(self.order))
        self._sorted = compiled.Arguments(order=self.order, groups=groups, times=times)

    def position(self, group: Array, time: Array) -> Array:
        """The place in `order` of the group's first row at or after `time`, or else the group's end."""
        return self._search("positions", group, time)

    def last_before(self, group: Array, time: Array) -> Array:
        """The group's last row strictly before `time`, or NONE."""
        return self._search("rows_nearby", group, time, step=-1)

    def first_from(self, group: Array, time: Array) -> Array:
        """The group's first row at or after `time`, or NONE."""
        return self._search("rows_nearby", group, time, step=0)

    def between(self, group: Array, since: Array, until: Array) -> tuple[Array, Array]:
        """Every (query, row) of the query's group with since <= time < until."""
        query, place = expand_ranges(self.position(group, since), self.position(group, until))
        return query, self.order[place]

    def _comparable(self, time: Array) -> Array:
        """Integers that compare with the index's as these times do with its times."""
        if self._is_float:
            return _as_integers(time.astype(np.float64, copy=False))
        if time.dtype.kind == "f":
            time = np.ceil(np.clip(time, -(2.0**_KEY_BITS), 2.0**_KEY_BITS))
        return time.astype(np.int64, copy=False)

    def _search(self, kernel: str, group: Array, time: Array, **others: int) -> Array:
        group, time = np.broadcast_arrays(group.astype(np.int64, copy=False), self._comparable(np.asarray(time)))
        found = compiled.run(kernel, self._sorted, sought_groups=group, sought_times=time, **others)["found"]
        return found.reshape(group.shape)


def rank_in_group(group: Array) -> Array:
    """For each row, how many earlier rows are of the same group."""
    return compiled.run("rank_in_group", **_dense_groups(group))["rank"]


def flags_at(flags: Array, rows: Array) -> Array:
    """`flags[rows]`, with False where the row is NONE."""
    return flags.take(rows) & (rows != NONE) if len(flags) else np.zeros(np.shape(rows), bool)


def mask_of(rows: Array, length: int) -> Array:
    """A mask that is True at these rows. NONE marks no row."""
    mask = np.zeros(length + 1, bool)
    mask[rows] = True
    return mask[:length]


def last_marked(marked: Array, group: Array) -> Array:
    """For each row, the nearest earlier marked row of the same group, or NONE."""
    marked = np.broadcast_to(marked, group.shape).astype(bool, copy=False)  # the kernel trusts its length
    return compiled.run("last_marked", marked=marked, **_dense_groups(group))["found"]


def next_marked(marked: Array, group: Array) -> Array:
    """For each row, the nearest later marked row of the same group, or NONE."""
    mirrored = last_marked(marked[::-1], group[::-1])[::-1]
    return np.where(mirrored == NONE, NONE, len(group) - 1 - mirrored)


def last_of_each(group: Array, marked: Array, groups: int) -> Array:
    """For each group, its last marked row, or NONE. A row of group NONE belongs to none."""
    rows = np.flatnonzero(marked)
    last = np.full(groups + 1, NONE)
    np.maximum.at(last, group[rows], rows)
    return last[:groups]


def first_of_each(group: Array, marked: Array, groups: int) -> Array:
    """For each group, its first marked row, or NONE. A row of group NONE belongs to none."""
    rows = np.flatnonzero(marked)
    first = np.full(groups + 1, len(group))
    np.minimum.at(first, group[rows], rows)
    return np.where(first < len(group), first, NONE)[:groups]


def distinct_rows(rows: Array) -> Array:
    """Each row once, in order, and without NONE."""
    length = int(rows.max(initial=NONE)) + 1
    if _FEW * len(rows) < length:
        rows = np.sort(rows[rows != NONE]).astype(np.int64)
        return rows[run_starts(rows)]
    return np.flatnonzero(mask_of(rows, length))


def rows_by_group(group: Array) -> list[Array]:
    """The rows of each group, in order. Groups are numbered as `group_ids` numbers them."""
    return np.split(sorted_order(group), np.cumsum(np.bincount(group))[:-1]) if len(group) else []


def no_rows() -> Array:
    return np.empty(0, np.int64)


def sum_before(values: Array, opens: Array) -> Array:
    """For each row, the sum over the earlier rows of its run. `opens` is as `run_starts` gives it."""
    before = np.cumsum(values) - values
    return before - before[opens][np.cumsum(opens) - 1]


def first_that_holds(rules: Sequence[tuple[Array, ArrayLike]], otherwise: int) -> Array:
    """For each row, the value of the first rule whose condition is true there."""
    return np.select([condition for condition, _ in rules], [np.asarray(value) for _, value in rules], otherwise)


def paired(first: Array, second: Array) -> Array:
    """Two columns of rows or texts as one of integers, to compare or join on both."""
    return (first.astype(np.int64) << 32) + second
