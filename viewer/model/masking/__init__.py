"""The one gate for outgoing text: secret values are replaced, and all else stays as it was.

The text may be cut off, wrapped, or no format at all, so it is never parsed. Finders point at the
stretches to hide. They know no escapes: a quoted string that holds a document of its own is unquoted,
searched again, and what is found there is traced back. Every step is linear in the length of the text.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import Final

from viewer.model.masking.names import NAME_HINTS, find_named
from viewer.model.masking.secret_data import Stretch, concerns_secret, find_lone_entry, find_secret_data
from viewer.model.masking.shapes import SHAPE_HINTS, find_shapes

MASK: Final = "<masked>"

_HINTS: Final = tuple(sorted({"stringdata", "string_data", "auth\\", *NAME_HINTS, *SHAPE_HINTS}))
_ANY_HINT: Final = re.compile("|".join(map(re.escape, _HINTS)))
_SHORT: Final = 100  # characters; in a longer text it is quicker to look for each hint in turn
_BETWEEN_QUOTES: Final = re.compile(r'(?:[^"\\]++|\\.)++', re.DOTALL)
_ESCAPE: Final = re.compile(r"\\(?:u[0-9a-fA-F]{4}|.)", re.DOTALL)
_WHITESPACE_ESCAPES: Final = {"n": "\n", "r": "\r", "t": "\t"}
_JSON_IN_CSV: Final = re.compile(r'[{,]\s?""\w++"":')
_DOUBLED_QUOTE: Final = re.compile('""')
_COLOUR: Final = re.compile(r"(?:\x1b|\^\[|[␛\ufffd])?\[[\d;]{0,40}m")  # its escape character may be spelt out, or lost
_DEEPEST_QUOTING: Final = 8  # an export of an envelope of an event with a last-applied annotation has 3


def mask(text: str, instead: Callable[[str, int, int], str] = lambda *_: MASK) -> str:
    """`text` without Secret data, tokens, passwords and private keys. Give it a whole record where there is one.

    `instead` is given the text and the bounds of a secret in it, and returns what takes its place.
    """
    if text[:1].isspace() and (entry := find_lone_entry(text)):
        return text[: entry[0]] + instead(text, *entry) + text[entry[1] :]
    lower = text.lower()
    if not (_ANY_HINT.search(lower) if len(text) < _SHORT else any(map(lower.__contains__, _HINTS))):
        return text
    parts, position = [], 0
    for start, end in sorted(_find(text, concerns_secret(text), 0)):
        if position <= start < end:
            parts += [text[position:start], instead(text, start, end)]
        position = max(position, end) if start < end else position
    return "".join([*parts, text[position:]])


def _find(text: str, in_secret: bool, depth: int) -> Iterator[Stretch]:
    if depth > _DEEPEST_QUOTING:
        yield 0, len(text)
        return
    yield from _find_as_written(text, in_secret)
    if "\x1b" in text or "[0m" in text:
        yield from _find_without_colours(text, in_secret)
    if not depth and _JSON_IN_CSV.search(text):
        yield from _find_unescaped(text, 0, _DOUBLED_QUOTE, in_secret, depth)
    elif "\\" in text:
        for string in _BETWEEN_QUOTES.finditer(text):
            if "\\" in string[0]:
                yield from _find_unescaped(string[0], string.start(), _ESCAPE, in_secret, depth)


def _find_as_written(text: str, in_secret: bool) -> Iterator[Stretch]:
    hints = set(filter(text.lower().__contains__, _HINTS))
    yield from find_secret_data(text, in_secret)
    yield from find_shapes(text, hints)
    if not hints.isdisjoint(NAME_HINTS):
        yield from find_named(text)


def _find_without_colours(text: str, in_secret: bool) -> Iterator[Stretch]:
    """A logger that colours its keys puts a code between a name and its value, and JSON strings keep those."""
    places, shifts = [], [0]
    for code in _COLOUR.finditer(text):
        places.append(code.start() - shifts[-1])
        shifts.append(shifts[-1] + len(code[0]))
    for start, end in _find_as_written(_COLOUR.sub("", text), in_secret):
        yield start + shifts[bisect_right(places, start)], end + shifts[bisect_left(places, end)]


def _find_unescaped(text: str, origin: int, escape: re.Pattern[str], in_secret: bool, depth: int) -> Iterator[Stretch]:
    """Search `text` with its escapes undone, and answer in positions of the text that holds it at `origin`."""
    places, shifts = [], [0]

    def undo(found: re.Match[str]) -> str:
        places.append(found.start() - shifts[-1])
        shifts.append(shifts[-1] + len(found[0]) - 1)
        code = found[0][1:]
        return chr(int(code[1:], 16)) if len(code) > 1 else _WHITESPACE_ESCAPES.get(code, code)

    for start, end in _find(escape.sub(undo, text), in_secret, depth + 1):
        yield origin + start + shifts[bisect_left(places, start)], origin + end + shifts[bisect_left(places, end)]
