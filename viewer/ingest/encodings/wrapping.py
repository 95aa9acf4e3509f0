"""Lines that a terminal, a mail program or a pager has broken or cut at a fixed width."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from viewer.ingest.encodings.multiline import NARROWEST_TERMINAL, continues
from viewer.ingest.encodings.text import RECORD_START

NumberedLine = tuple[int, str]

_WIDEST_TERMINAL: Final = 500
_TAB: Final = 8
_FEWEST_ALIKE: Final = 3  # lines of just one width that are no coincidence
_HEADER: Final = re.compile(rf"\s*(?:\[pod/|{RECORD_START})")
_INDENTED_FIELDS: Final = re.compile(r' +\{"')
_ESCAPE: Final = re.compile(r"\\.")
_FIELD: Final = re.compile(r'="|": ')
_DIGITS: Final = str.maketrans("123456789WEF", "000000000III")


def rejoined(lines: list[NumberedLine]) -> tuple[list[NumberedLine], int]:
    """The lines as they were written, and the width at which they were wrapped; 0 if they were not."""
    if len(lines) > 1 and all(text.endswith(" ") for _, text in lines if text):
        lines = [(number, text[:-1]) for number, text in lines]  # a web console adds that space
    for texts in ([text for _, text in lines], [text.expandtabs() for _, text in lines]):
        widths = list(map(len, texts))
        if not NARROWEST_TERMINAL <= (width := max(widths, default=0)) <= _WIDEST_TERMINAL:
            continue
        at_edge, at_words = _groups(texts, width, between_words=False), _groups(texts, width, between_words=True)
        even = {line for group in at_edge for line in range(group.start, group.stop - 1)}
        ragged = [group for group in at_words if not even.issuperset(range(group.start, group.stop - 1))]
        by_edge, by_words = (sum(_is_completed(texts[group]) for group in groups) for groups in (at_edge, ragged))
        # The longest lines of any log have some line after them. Wrapped ones need it to be whole.
        if by_words > 1 and 2 * by_words >= len(ragged):
            return _joined(lines, widths, at_words, between_words=True), width
        if 4 * by_edge >= len(at_edge) > 0 or _are_no_coincidence([texts[group] for group in at_edge]):
            return _joined(lines, widths, at_edge, between_words=False), width
    return lines, 0


def cut_width(lines: Sequence[str]) -> int:
    """The width past which the ends of records are missing, as in a copy from a pager; or 0."""
    width = max(map(len, lines), default=0)
    cut = [
        line
        for line, following in pairwise(lines)
        if len(line) == width <= _WIDEST_TERMINAL
        and _is_open(line)
        and _HEADER.match(line)
        and _shape(line) == _shape(following)
    ]
    return width if len(cut) >= _FEWEST_ALIKE else 0


def _groups(texts: list[str], width: int, between_words: bool) -> list[slice]:
    """The runs of lines that would each be one line, if the text were wrapped in this way."""
    groups, first = [], 0
    for index, (text, following) in enumerate(pairwise([*texts, ""]), 1):
        # A space at the edge is often lost, and so is the gap before the fields of a console line.
        room = len(following.partition(" ")[0]) + 1 if between_words else 1
        room = _TAB if _INDENTED_FIELDS.match(following) else room
        goes_on = following and len(text) + room >= width and _shape(following) != _shape(texts[first])
        if goes_on and (_HEADER.match(following) or (between_words and continues(following))):
            goes_on = _is_open(whole := "".join(texts[max(first, index - 100) : index])) or (
                following.lstrip().startswith("{") and "{" not in whole
            )
        if not goes_on:
            groups += [slice(first, index)] * (index - first > 1)
            first = index
    return groups


def _are_no_coincidence(groups: list[list[str]]) -> bool:
    """Whether different messages have the very same width, and go on in what is no stack trace."""
    firsts = (first for first, second, *_ in groups if not continues(second) and not first.endswith(("}", '"')))
    return len({" ".join(filter(str.isalpha, first.split())) for first in firsts}) >= _FEWEST_ALIKE


def _is_completed(pieces: list[str]) -> bool:
    """Whether the later pieces end a string or an object that the earlier ones begin, or hold more of their fields."""
    first, second = pieces[:2]
    more_fields = _HEADER.match(first) and _FIELD.search(second) and not second.startswith(("\t", "  ", " >"))
    is_cut = more_fields or _is_open(first) or _is_open(first + second)
    return bool(is_cut) and not _is_open("".join(pieces))


def _joined(
    lines: list[NumberedLine], widths: list[int], groups: list[slice], between_words: bool
) -> list[NumberedLine]:
    result: list[NumberedLine] = []
    width, done = max(widths), 0
    for group in groups:
        pieces = [text for _, text in lines[group]]
        for index, piece in enumerate(pieces[:-1]):
            is_full = widths[group.start + index] == width and not (between_words and " " in piece)
            pieces[index] += "" if is_full or piece.endswith((" ", "\t")) else " "
        result += [*lines[done : group.start], (lines[group.start][0], "".join(pieces))]
        done = group.stop
    return result + lines[done:]


def _is_open(text: str) -> bool:
    """Whether it ends inside a quoted string or a JSON object."""
    parts = (_ESCAPE.sub("", text) if "\\" in text else text).split('"')
    outside = "".join(parts[::2])
    return len(parts) % 2 == 0 or (len(parts) > 1 and outside.count("{") > outside.count("}"))


def _shape(text: str) -> str:
    """How a line begins, whatever its time and level."""
    return text[:8].translate(_DIGITS)
