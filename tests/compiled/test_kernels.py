import os
import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import viewer
from tests.kernels import library_of
from viewer import compiled
from viewer.compiled import Arguments, building


class Columns(NamedTuple):
    values: np.ndarray
    unused: str = "text"


@pytest.fixture(scope="module")
def run():
    return library_of(Path(__file__).with_name("examples.c")).run


@pytest.mark.parametrize("factor", [2, 2.0, np.int32(2)])
def test_a_table_stands_for_its_columns_however_they_lie_in_memory(run, factor):
    table = Columns(np.arange(6.0)[::-2])
    assert run("scaled", table=table, factor=factor)["scaled"].tolist() == [10, 6, 2]


def test_a_call_adds_to_prepared_arguments_and_overrides_them(run):
    prepared = Arguments(table={"values": np.ones(2)}, factor=2)
    assert run("scaled", prepared, factor=3)["scaled"].tolist() == [3, 3]


def test_pickled_arguments_point_to_their_own_columns(run):
    values = np.ones(2)
    copy = pickle.loads(pickle.dumps(Arguments(table={"values": values}, factor=2)))
    values[:] = 7
    assert run("scaled", copy)["scaled"].tolist() == [2, 2]


@pytest.mark.parametrize("count", [0, 1, 100_000])
def test_results_grow_and_keep_their_types(run, count):
    found = run("squares", count=count)
    assert (found["is_odd"].dtype, found["square"].dtype) == (bool, np.int64)
    assert np.array_equal(found["square"], np.arange(count) ** 2)
    assert np.array_equal(found["is_odd"], np.arange(count) % 2)


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ({"factor": 1}, "table.values"),
        ({"table": Columns(np.ones(2, int)), "factor": 1}, "table.values"),
        ({"table": Columns(np.ones(2, np.float32)), "factor": 1}, "table.values"),
        ({"table": Columns(np.ones(2)), "factor": np.ones(0)}, "factor"),
    ],
)
def test_an_argument_that_does_not_fit_is_named(run, arguments, culprit):
    with pytest.raises(TypeError, match=f"scaled: {culprit} is missing"):
        run("scaled", **arguments)


@pytest.mark.parametrize("count", [-1, 1 << 58, 1 << 62])
def test_a_lack_of_memory_raises(run, count):
    with pytest.raises(MemoryError):
        run("zeros", count=count)


@pytest.mark.parametrize("content", [None, b"junk"])
def test_a_library_that_cannot_be_loaded_gets_a_remedy(content, tmp_path, monkeypatch):
    if content:
        (tmp_path / "kernels.so").write_bytes(content)
    monkeypatch.setattr(compiled, "current_library", lambda: tmp_path / "kernels.so")
    monkeypatch.setattr(compiled, "_own_library", compiled._own_library.__wrapped__)
    with pytest.raises(viewer.StormscopeError, match=r"cannot be loaded \(.*kernels\.so.*Install Stormscope again"):
        viewer.load(Path(viewer.__file__).parent.parent / "sample_logs" / "loops")


def test_a_checkout_builds_again_only_after_a_change(tmp_path, monkeypatch):
    source = tmp_path / "viewer" / "loop.c"
    source.parent.mkdir()
    source.write_text("int answer = 1;")
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.setattr(building, "_PACKAGE", source.parent)
    monkeypatch.setattr(building, "_LIBRARY", source.with_name(building._LIBRARY.name))
    library = building.current_library()
    built = library.stat().st_mtime
    source.write_text("not C")
    os.utime(source, (built - 1, built - 1))
    assert building.current_library() == library
    os.utime(source, (built + 1, built + 1))
    with pytest.raises(OSError, match="did not compile"):
        building.current_library()
