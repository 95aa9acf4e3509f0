"""The quick ways for long columns, against plain sorting."""

from bisect import bisect_left
from collections import Counter

import numpy as np
import pytest

from viewer.model.arrays import TimeIndex, group_ids, join, last_marked, rank_in_group, renumbered, sorted_order

ROWS = 3_000


def column(seed, least, most, dtype=np.int64):
    return np.random.default_rng(seed).integers(least, most, ROWS, endpoint=True).astype(dtype)


@pytest.mark.parametrize(
    "columns",
    [
        [column(1, -1, 40, np.int32), column(2, 0, 1, bool), column(3, 0, 255, np.uint8)],
        [column(1, 2**60, 2**60 + 9), column(2, -128, 127, np.int8), column(3, 7, 7)],
        [column(1, -(2**63), 2**63 - 1), column(2, 0, 3)],
        [column(1, 0, 5, float), column(2, 0, 2**32 - 1, np.uint32)],
        [column(1, -1, 4), column(2, 0, 9, np.int32)],
        [np.sort(column(1, 0, 2**30))],
        [column(1, -1, 4), column(2, -(2**63), 2**63 - 1)],
        [column(1, 0, 2**40) % 7 << 40, column(2, 0, 1, bool), column(3, -3, 3, float) * column(4, -1, 1) / 7],
    ],
)
def test_groups_are_numbered_in_sorted_order(columns):
    rows = list(zip(*(each.tolist() for each in columns), strict=True))
    distinct = {row: number for number, row in enumerate(sorted(set(rows)))}

    ids, first = group_ids(*columns)

    assert ids.tolist() == [distinct[row] for row in rows]
    assert first.tolist() == list(map(rows.index, distinct))
    assert sorted_order(*columns).tolist() == sorted(range(ROWS), key=rows.__getitem__)


@pytest.mark.parametrize(("least", "most"), [(-1, 500), (2**60, 2**60 + 500), (-1, 2**61)])
def test_a_time_index_finds_places_also_beyond_its_groups_and_times(least, most):
    group, time = column(1, -1, 30, np.int32), column(2, least, most)
    asked_group, asked_time = column(3, -4, 34), np.append(column(4, least - 9, most + 9)[2:], [-(2**63), 2**63 - 1])
    rows = sorted(zip(group.tolist(), time.tolist(), strict=True))

    places = TimeIndex(group, time).position(asked_group, asked_time)

    assert places.tolist() == [
        bisect_left(rows, pair) for pair in zip(asked_group.tolist(), asked_time.tolist(), strict=True)
    ]


def test_a_time_index_finds_the_neighbouring_rows_of_the_same_group_only():
    index = TimeIndex(np.array([1, 0, 1]), np.array([20, 10, 10]))
    group, time = np.array([-1, 0, 0, 1, 1, 1, 2]), np.array([10, 10, 11, 10, 11, 21, 0])

    assert index.last_before(group, time).tolist() == [-1, -1, 1, -1, 2, 0, -1]
    assert index.first_from(group, time).tolist() == [-1, 1, -1, 2, 0, -1, -1]


def test_codes_are_renumbered_as_they_come():
    assert [each.tolist() for each in renumbered(np.array([4, 0, 4, 2]), 5)] == [[4, 0, 2], [0, 1, 0, 2]]
    with pytest.raises(TypeError, match="codes"):
        renumbered(np.array([5]), 5)


@pytest.mark.parametrize("types", [(float, float), (float, int), (int, float)])
def test_a_time_index_compares_seconds_and_integers_by_value(types):
    def times(seed, kind):
        halves = column(seed, -9, 9) / 2 * column(seed + 1, -1, 1)  # with both zeros
        return np.append(halves[2:], [-np.inf, np.inf]) if kind is float else halves.astype(int)

    group, time, asked = column(1, 0, 3), times(2, types[0]), times(4, types[1])
    rows = sorted(zip(group.tolist(), time.tolist(), strict=True))

    places = TimeIndex(group, time).position(group, asked)

    assert places.tolist() == [bisect_left(rows, pair) for pair in zip(group.tolist(), asked.tolist(), strict=True)]


@pytest.mark.parametrize("group", [column(1, -1, 30, np.int32), column(1, -1, 30) << 50, column(1, 0, 1, bool)])
def test_ranks_and_earlier_rows_are_those_of_a_walk_through_the_rows(group):
    marked, seen, latest, ranks, earlier = column(2, 0, 1, bool), Counter(), {}, [], []
    for row, each in enumerate(group.tolist()):
        ranks.append(seen[each])
        earlier.append(latest.get(each, -1))
        seen[each] += 1
        if marked[row]:
            latest[each] = row

    assert rank_in_group(group).tolist() == ranks
    assert last_marked(marked, group).tolist() == earlier


@pytest.mark.parametrize("count", [5, 300])
def test_a_join_gives_every_equal_pair_in_order(count):
    left, right = column(1, -1, 200)[:count], column(2, -1, 200)

    assert np.array_equal(join(left, right), np.nonzero(left[:, None] == right))
