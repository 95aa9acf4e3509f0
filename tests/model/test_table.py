import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from viewer.model.table import Row, Table, Time


class Visits(Table):
    guest: Row
    time: Time


VISITS = Visits.of(3, guest=[7, 8, 9], time=[10, 20, 30])


def cells(table):
    return {name: getattr(table, name).tolist() for name in table.columns()}


@pytest.mark.parametrize("rows", [np.array([2, 0, -1], np.int32), np.array([True, False, True]), np.zeros(0, int)])
def test_rows_taken_lazily_are_those_taken_at_once(rows):
    for use in (
        lambda table: table,
        lambda table: table.updated(guest=1),
        lambda table: pickle.loads(pickle.dumps(table)),
    ):
        assert cells(use(VISITS.take_lazily(rows))) == cells(use(VISITS.take(rows)))


def test_a_table_has_just_its_columns_and_keeps_them():
    with pytest.raises(TypeError, match="time"):
        Visits(guest=VISITS.guest)
    with pytest.raises(AttributeError, match="host"):
        _ = VISITS.take_lazily(np.arange(2)).host
    with pytest.raises(FrozenInstanceError):
        VISITS.guest = VISITS.guest
