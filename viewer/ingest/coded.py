"""A column of Python values that holds each of them once, so that work is done per value and not per row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from viewer.ingest.rows import Interner
from viewer.model.arrays import renumbered
from viewer.model.table import Array

_T = TypeVar("_T")


@dataclass(frozen=True)
class Coded(Generic[_T]):
    values: Sequence[_T]  # they may repeat
    codes: Array  # for each row, the place of its value

    @classmethod
    def of(cls, cells: Sequence[_T]) -> "Coded[_T]":
        return cls(cells, np.arange(len(cells)))

    def __getitem__(self, row: int) -> _T:
        return self.values[self.codes[row]]

    def cells(self) -> Iterator[_T]:
        return map(self.values.__getitem__, self.codes.tolist())

    def as_they_come(self) -> "Coded[_T]":
        """With only the values that some row has, in the order of their first rows."""
        used, codes = renumbered(self.codes, len(self.values))
        return Coded(list(map(self.values.__getitem__, used.tolist())), codes)

    def take(self, rows: Array | slice) -> "Coded[_T]":
        return Coded(self.values, self.codes[rows]).as_they_come()

    def mapped(self, function: Callable[[_T], Any]) -> "Coded[Any]":
        return Coded(list(map(function, self.values)), self.codes)

    def replaced(self, rows: Array, others: "Coded[_T]") -> "Coded[_T]":
        """With `others` in these rows."""
        if not len(rows):
            return self
        codes = self.codes.copy()
        codes[rows] = len(self.values) + others.codes
        return Coded([*self.values, *others.values], codes).as_they_come()

    def array(self, function: Callable[[_T], Any], dtype: type = bool) -> Array:
        """`function` of each row's value."""
        return np.fromiter(map(function, self.values), dtype)[self.codes]

    def ids(self, interner: Interner, text_of: Callable[[Any], str] | None = None) -> Array:
        """Of each row's text. New texts get their ids in the order of the values."""
        return interner.ids(map(text_of, self.values) if text_of else self.values)[self.codes]  # type: ignore[arg-type]
