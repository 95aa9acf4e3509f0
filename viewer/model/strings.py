"""Interned strings, so that a text column is an array of integers."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from viewer.model.arrays import group_ids
from viewer.model.table import NONE, Array


class Strings:
    """An append-only pool. An id never changes, and id 0 is the empty string."""

    def __init__(self, texts: Iterable[str] = ("",)) -> None:
        self._texts = list(texts)
        self._ids: dict[str, int] = {}

    @classmethod
    def numbered(cls, ids: dict[str, int]) -> Self:
        """Takes over a dictionary whose ids count up from 0."""
        strings = cls(ids)
        strings._ids = ids
        return strings

    def __getitem__(self, text_id: int | np.integer[Any]) -> str:
        return self._texts[text_id]

    def __len__(self) -> int:
        return len(self._texts)

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return Strings, (self._texts,)

    def intern(self, text: str) -> int:
        text_id = self._index().setdefault(text, len(self._texts))
        if text_id == len(self._texts):
            self._texts.append(text)
        return text_id

    def intern_all(self, texts: Iterable[str]) -> Array:
        return np.fromiter(map(self.intern, texts), np.int32)

    def find(self, text: str) -> int:
        """The id of `text`, or NONE, which equals no cell of a text column."""
        return self._index().get(text, NONE)

    def texts(self, ids: Array) -> list[str]:
        return list(map(self._texts.__getitem__, ids.tolist()))

    def apply(self, ids: Array, function: Callable[[str], Any], dtype: type = bool) -> Array:
        """`function` of every cell of a text column, called once per distinct text."""
        text, first = group_ids(ids)
        return np.array([function(each) for each in self.texts(ids[first])], dtype)[text]

    def _index(self) -> dict[str, int]:
        # Built on first use: a process that only shows a snapshot may never need it.
        if not self._ids:
            self._ids = {text: text_id for text_id, text in enumerate(self._texts)}
        return self._ids
