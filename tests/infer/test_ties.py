"""The order in which strings were interned depends on where files were cut into blocks, and must decide nothing."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from tests.samples import sample
from viewer.infer import explain, lay_out
from viewer.model.arrays import lookup
from viewer.model.inputs import no_progress
from viewer.model.strings import Strings
from viewer.model.table import NONE, Table, Text


def with_strings_reversed(recording):
    moved, text = np.append(0, np.arange(len(recording.strings) - 1, 0, -1)), get_args(Text)[1]
    tables = {
        name: table.updated(
            **{each: moved[vars(table)[each]] for each, kind in table.columns().items() if kind == text}
        )
        for name, table in vars(recording).items()
        if isinstance(table, Table)
    }
    return replace(recording, strings=Strings(recording.strings.texts(moved)), **tables)


def causes_and_senders(timeline):
    ids, triggers = timeline.strings.texts(timeline.reconciles.id), timeline.triggers
    changed = lookup(timeline.changes.latest, triggers.change)
    return (
        {(ids[row], *rest) for row, *rest in zip(triggers.reconcile, triggers.cause, changed, strict=True)},
        [None if row == NONE else ids[row] for row in timeline.requests.sender],
    )


@pytest.mark.parametrize(
    ("run", "level"),
    [
        ("crs-storm", "metadata"),
        ("quiet", "full"),
        ("teardown", "skewed"),
        ("hierarchy", "full"),
        ("fanout", "default"),
    ],
)
def test_causes_and_senders_are_the_same_with_strings_interned_backwards(run, level):
    timeline = sample(run, level).timeline
    backwards = explain(lay_out(with_strings_reversed(timeline.recording)), {}, no_progress)
    assert causes_and_senders(backwards) == causes_and_senders(timeline)
