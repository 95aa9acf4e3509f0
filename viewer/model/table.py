"""Columnar tables: one numpy array per column, and no Python object per row.

A table declares its columns with the aliases below. Each alias fixes a dtype and the
value that stands for "not known", so a stage fills only the columns that it knows.
"""

from collections.abc import Iterable
from dataclasses import FrozenInstanceError, dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Final, Self, dataclass_transform, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

NONE: Final = -1
"""No row, no time, no duration, no number."""


@dataclass(frozen=True)
class Column:
    dtype: type
    blank: int


Time = Annotated[Array, Column(np.int64, NONE)]  # nanoseconds since the epoch, UTC
Duration = Annotated[Array, Column(np.int64, NONE)]  # nanoseconds
Number = Annotated[Array, Column(np.int64, NONE)]
SmallNumber = Annotated[Array, Column(np.int32, NONE)]
Row = Annotated[Array, Column(np.int32, NONE)]  # a row of another table
RecordId = Annotated[Array, Column(np.int64, NONE)]  # a key of the raw store
Text = Annotated[Array, Column(np.int32, 0)]  # an id in `Strings`; 0 is ""
Choice = Annotated[Array, Column(np.uint8, 0)]  # an IntEnum or IntFlag
Flag = Annotated[Array, Column(np.bool_, 0)]
Hash = Annotated[Array, Column(np.uint32, 0)]  # 0 is "absent"
Probability = Annotated[Array, Column(np.float32, 0)]


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
class Table:
    """Equally long columns. Never change one in place: snapshots share them."""

    def __init_subclass__(cls) -> None:
        # To generate methods for each of the many tables would take a tenth of the program's start.
        dataclass(init=False, eq=False, repr=False)(cls)

    def __init__(self, **columns: Array) -> None:
        if wrong := columns.keys() ^ self.columns().keys():
            raise TypeError(f"{type(self).__name__} lacks, or has no column for, {', '.join(sorted(wrong))}")
        vars(self).update(columns)

    if not TYPE_CHECKING:  # where these would hide misspelt columns

        def __setattr__(self, name: str, value: object) -> None:
            raise FrozenInstanceError(name)

        def __getattr__(self, name: str) -> Array:
            """A column that `take_lazily` has not gathered yet."""
            if name not in self.columns():
                raise AttributeError(f"{type(self).__name__} has no column {name}")
            source, rows = self._origin
            return vars(self).setdefault(name, getattr(source, name).take(rows))

    @classmethod
    def columns(cls) -> dict[str, Column]:
        table: type = cls
        return _columns_of(table)

    @classmethod
    def of(cls, length: int = 0, /, **values: ArrayLike) -> Self:
        """A table of `length` rows. A scalar fills its column; a column left out is blank."""
        blanks = {name: column.blank for name, column in cls.columns().items()}
        return cls(**cls._conform(length, blanks | values))

    @classmethod
    def concat(cls, tables: Iterable[Self]) -> Self:
        table: type = cls
        parts = [_empty(table), *tables]
        return cls(**{name: np.concatenate([getattr(t, name) for t in parts]) for name in cls.columns()})

    def updated(self, **values: ArrayLike) -> Self:
        """The same rows with these columns replaced."""
        return replace(self, **self._conform(len(self), values))  # type: ignore[type-var]

    def take(self, rows: Array | slice) -> Self:
        """The rows chosen by indices, a mask or a slice."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.shape == (len(self),):
            rows = rows.nonzero()[0]  # once, and not for each column
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
            rows = rows.astype(np.intp, copy=False)
            return type(self)(**{name: getattr(self, name).take(rows) for name in self.columns()})
        return type(self)(**{name: getattr(self, name)[rows] for name in self.columns()})

    def take_lazily(self, rows: Array) -> Self:
        """As `take`, but a column is gathered only when it is read. It keeps this whole table alive."""
        taken = object.__new__(type(self))
        vars(taken)["_origin"] = self, np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        return taken

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.columns()))))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows>"

    @classmethod
    def _conform(cls, length: int, values: dict[str, Any]) -> dict[str, Array]:
        columns = cls.columns()
        arrays: dict[str, Array] = {name: np.asarray(value, columns[name].dtype) for name, value in values.items()}
        for name, array in arrays.items():
            if array.ndim == 0:
                arrays[name] = np.full(length, array)
            elif array.shape != (length,):
                raise ValueError(f"{cls.__name__}.{name} has shape {array.shape}, not {length} rows")
        return arrays


@cache
def _empty(table: Any) -> Any:
    return table.of()


@cache
def _columns_of(table: type) -> dict[str, Column]:
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(table, include_extras=True).items()}
