"""Regular expressions that are compiled on first use, for long ones that most runs never need."""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        member = vars(self)[name] = getattr(re.compile(self._source, self._flags), name)
        return member


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Use its methods: the functions of `re` would not take it."""
    return cast("re.Pattern[str]", _Deferred(source, flags))
