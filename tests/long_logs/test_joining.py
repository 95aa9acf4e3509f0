"""Findings of several stretches, joined."""

from itertools import permutations
from types import SimpleNamespace

import pytest

from viewer.long_logs.digest import Costs, Key, Occurrence
from viewer.long_logs.joining import join
from viewer.model.snapshot import Severity
from viewer.model.timeline import Span
from viewer.report.findings.totals import KnownCost

LOOP, FIRST, SECOND, THIRD = Key("hot-loop", "a"), *(Key("needless-writes", name) for name in "bcd")


def seen(key, stretch, reconciles, head=None, *, before=None, after=None):
    """Under a head of its own kind it is a repeat, and under any other a symptom."""
    costs = Costs(*(each and KnownCost(each, None, None, None) for each in (reconciles, before, after)))
    entry, is_repeat = None if head else SimpleNamespace(symptoms=[]), bool(head) and head.kind == key.kind
    span = Span(stretch * 100, stretch * 100 + 99)
    return Occurrence(
        key, stretch, head or key, is_repeat, Severity.WARNING, span, False, False, costs, costs, entry, "", None, span
    )


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_repeat_of_a_repeat_of_a_symptom_is_a_symptom(order):
    stretches = [
        [seen(LOOP, 0, 900), seen(FIRST, 0, 500, LOOP)],
        [seen(FIRST, 1, 100), seen(SECOND, 1, 90, FIRST)],
        [seen(SECOND, 2, 10), seen(THIRD, 2, 9, SECOND)],
    ]

    [storm] = join(each for number in order for each in reversed(stretches[number]))

    assert (storm.head.teller.key, {each.teller.key for each in storm.others}) == (LOOP, {FIRST, SECOND, THIRD})


def test_a_margin_counts_only_where_the_neighbour_did_not_find_the_fault():
    [storm] = join([seen(LOOP, 3, 1_000, before=1, after=20), seen(LOOP, 4, 2_000, before=30, after=400)])

    assert storm.head.cost.reconciles == 3_401
