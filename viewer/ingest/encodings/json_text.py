"""JSON text: orjson parses a whole document, and the standard library splits a run of them, which orjson cannot."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Final

import msgspec
import orjson

_BETWEEN_DOCUMENTS: Final = re.compile(r"[\s,\]]*")
_STRING: Final = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?')
_OBJECT_NAME: Final = re.compile(rb'"name(?:space)?": ?"[^"]*+",\s*+"name(?:space)?": ?"[^"]*+"(?=,)')
_LOGGER_KEY: Final = re.compile(rb'"(?:name|namespace|controller|msg|level|ts)":')
_SHORTEST_REPEAT: Final = len('"ts":0,')


def is_json(text: str) -> bool:
    """Whether it is one valid document. Nothing is built, so this takes no memory."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return False
    return True


def parse_json(text: str | bytes) -> Any:
    """The one document that `text` is, or None."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None


def parse_record(text: str | bytes) -> Any:
    """As `parse_json`, for what may be or hold log records: see `_with_first_name`."""
    try:
        document = orjson.loads(text)
        # orjson keeps the last of repeated keys. None repeats if nothing has gone missing, which is quick to tell.
        if len(text) - len(orjson.dumps(document)) < _SHORTEST_REPEAT and (isinstance(text, bytes) or text.isascii()):
            return document
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    if not (pair := _OBJECT_NAME.search(data)) or not _LOGGER_KEY.search(data, pair.end()):
        return document
    if isinstance(document, dict) and (first := parse_json(data[: pair.end()] + b"}")):
        return document | first
    try:
        return _DECODER.decode(data.decode())  # the record is inside an envelope or an array
    except (ValueError, RecursionError):
        return document


def _with_first_name(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """In a record of controller-runtime's, the first `name` wins, where a JSON parser keeps the last.

    Its logger writes the reconciled object's `namespace` and `name` side by side, after its other fields. The
    reconciler's own fields follow, and often use the same keys for another object. So all up to that pair counts more.
    """
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for end, (one, other) in enumerate(pairwise(key for key, _ in pairs), 2):
            if {one, other} == {"namespace", "name"}:
                return fields | dict(pairs[:end])
    return fields


_DECODER: Final = json.JSONDecoder(object_pairs_hook=_with_first_name, strict=False)


def split_documents(text: str) -> Iterator[tuple[Any, str]]:
    """Documents that follow each other, each with its text. What cannot be parsed comes last, with None."""
    position = 0
    while position < len(text):
        try:
            document, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            yield None, text[position:]
            return
        yield document, text[position:end]
        position = _BETWEEN_DOCUMENTS.match(text, end).end()  # type: ignore[union-attr]


def to_json(document: Any) -> str:
    """One line, or "" for what is nested too deeply to write."""
    try:
        return orjson.dumps(document, option=orjson.OPT_NON_STR_KEYS, default=str).decode()
    except orjson.JSONEncodeError:
        pass  # a lone surrogate or a huge integer
    try:
        return json.dumps(document, separators=(",", ":"), default=str, skipkeys=True)
    except (ValueError, RecursionError):
        return ""


def multi_line_documents(lines: Sequence[str]) -> dict[int, int]:
    """For each line that opens an object which a later line closes: that later line."""
    closers: dict[int, int] = {}
    opened: list[int] = []
    for index, line in enumerate(lines):
        if "{" in line or "}" in line:
            bare = _STRING.sub("", line)
            depth = bare.count("{") - bare.count("}")
            opened += [index] * min(depth, 64)
            for _ in range(min(-depth, len(opened))):
                closers[opened.pop()] = index
    return {first: last for first, last in closers.items() if lines[first].lstrip(" \t[").startswith("{")}
