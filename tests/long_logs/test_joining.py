"""Findings of several stretches, joined."""

from dataclasses import replace
from itertools import permutations
from types import SimpleNamespace

import pytest

from viewer.long_logs.costs import Block, Place
from viewer.long_logs.digest import Key, Occurrence
from viewer.long_logs.joining import join
from viewer.model.snapshot import Severity
from viewer.model.timeline import Span
from viewer.model.units import HOUR

LOOP, FIRST, SECOND, THIRD = Key("hot-loop", "a"), *(Key("needless-writes", name) for name in "bcd")


def seen(key, stretch, reconciles, head=None, *, before=0, after=0, shared=0, **fields):
    """Under a head of its own kind it is a repeat, and under any other a symptom.

    It has `shared` further reconciles, in common with all others of its stretch that have as many.
    """
    amounts = zip(Place, (before, reconciles, after), strict=True)
    blocks = [Block(stretch, place, "reconciles", ord(key.subject[0]), amount) for place, amount in amounts]
    span = Span(stretch * HOUR, (stretch + 1) * HOUR - 1)
    occurrence = Occurrence(
        key=key,
        subject=key.subject,
        stretch=stretch,
        head=head or key,
        is_repeat=bool(head) and head.kind == key.kind,
        is_member=bool(head),
        severity=Severity.WARNING,
        span=span,
        ongoing=False,
        is_lead=False,
        blocks=(*blocks, Block(stretch, Place.CORE, "reconciles", 0, shared)),
        weight=reconciles + shared,
        entry=None if head else SimpleNamespace(symptoms=[]),
        pattern="",
        row=None,
        told=span,
    )
    return replace(occurrence, **fields)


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


def costs(storms):
    return {storm.head.teller.key: storm.head.cost.reconciles for storm in storms}


def test_a_symptom_that_becomes_its_own_problem_takes_its_cost_along():
    storms = join([seen(LOOP, 0, 900, shared=5), seen(FIRST, 0, 70, LOOP, shared=5), seen(FIRST, 1, 3_000)])

    assert costs(storms) == {LOOP: 905, FIRST: 3_075}


def test_a_storm_costs_all_of_its_symptom_and_what_they_share_once():
    storms = join([seen(LOOP, 0, 900, shared=5), seen(FIRST, 0, 3_000, LOOP, shared=5), seen(FIRST, 1, 70)])

    assert costs(storms) == {LOOP: 3_975}


def test_what_is_folded_in_only_to_keep_a_list_short_adds_no_cost():
    assert costs(join([seen(LOOP, 0, 900), seen(FIRST, 0, 70, LOOP, is_member=False)])) == {LOOP: 900}


@pytest.mark.parametrize(("stretch", "findings"), [(1, 1), (2, 2)])
def test_throttling_without_a_pause_is_one_finding_under_either_name(stretch, findings):
    client, process, alike = Key("throttling", "stoker"), Key("throttling", "operator"), {"throttled": "operator"}

    storms = join([seen(LOOP, 0, 900), seen(client, 0, 70, LOOP, **alike), seen(process, stretch, 20, **alike)])

    joined = [each for storm in storms for each in (storm.head, *storm.repeats, *storm.others)]
    assert sum(each.teller.key.kind == "throttling" for each in joined) == findings


def test_the_margin_of_a_symptom_counts_where_the_neighbour_found_only_the_cause():
    [storm] = join([seen(LOOP, 0, 900, after=7), seen(FIRST, 0, 70, LOOP, after=20), seen(LOOP, 1, 100)])

    assert storm.head.cost.reconciles == 1_090
