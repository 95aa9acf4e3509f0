"""Cuts a source into blocks that can be decoded apart from each other, in any process."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Final

from viewer.ingest.encodings.wrapping import cut_width
from viewer.ingest.limits import LONGEST_LINE
from viewer.ingest.sources.charsets import clean_lines, without_markup
from viewer.ingest.sources.documents import NumberedLines, converter_for
from viewer.ingest.sources.stream import PIECE, Stream
from viewer.ingest.timestamps import doubtful_date
from viewer.model.inputs import DialectChoice
from viewer.model.own_reports import SAVED_RECORD_START
from viewer.model.recording import DataLoss

_CutTest = Callable[[bytes, bytes], bool]  # whether a block may end between these lines

_LONE_BRACE: Final = re.compile(rb"^[ \t]*\{\r?\n", re.MULTILINE)
_LONGEST_RECORD: Final = 400  # lines to look back over for the start of a record
_SHOWN_OF_LONG_LINE: Final = 1_000
_LONGEST_PASTE: Final = 256 * 1024  # bytes; more than a chat or a tracker takes


@dataclass(frozen=True)
class Block:
    parts: Sequence[bytes | memoryview]  # joined only when needed, as a worker reads them from `path` itself
    path: Path | None = None  # with `offset`: where the very same bytes lie on disk
    offset: int = 0
    numbers: list[int] | None = None  # of converted lines, in the source and from 0
    too_long: bool = False  # `data` is only the start of a line
    is_saved: bool = False  # it holds the records of a saved investigation
    dialects: DialectChoice = DialectChoice()  # noqa: RUF009 (it is frozen)

    @cached_property
    def data(self) -> bytes:
        return b"".join(self.parts)

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))


def blocks_of(stream: Stream, may_cut: _CutTest) -> Iterator[Block]:
    if stream.head().startswith(SAVED_RECORD_START):
        return (replace(block, is_saved=True) for block in _cut(stream, lambda *_: True))
    head = clean_lines(stream.head())
    converter = converter_for(head)
    if not converter:
        if width := cut_width(head):
            cause = f"The lines of {stream.name} are cut off at {width} columns, as by a pager"
            stream.warnings.append(DataLoss(f"{cause}, so their last fields are missing. Redirect the log to a file."))
        return _without_markup(_cut(stream, may_cut))
    if doubt := doubtful_date("\n".join(head)):
        stream.warnings.append(f"In {stream.name}, {doubt}")
    stream.formats = (*stream.formats, converter[0])
    lines = (line for block in _cut(stream, lambda *_: True) for line in clean_lines(block.data))
    return _gather(converter[1](enumerate(lines)))


def _without_markup(blocks: Iterator[Block]) -> Iterator[Block]:
    """A text with none in its first part has not been through a web page, and is not searched further."""
    has_markup = None
    for block in blocks:
        if has_markup is None:
            has_markup = without_markup(start := block.data[:_LONGEST_PASTE]) != start
        yield replace(block, parts=[without_markup(block.data)], path=None) if has_markup else block


def _cut(stream: Stream, may_cut: _CutTest) -> Iterator[Block]:
    held: list[bytes] = []
    offset, size, wanted = 0, 0, PIECE
    for piece in stream.pieces:
        held.append(piece)
        if (size := size + len(piece)) < wanted:
            continue
        # The first line of a piece is seldom whole.
        if not (end := _late_record(piece, may_cut, piece.find(b"\n") + 1)):
            held = [piece := b"".join(held)]
            end = _place_to_cut(piece, may_cut)
        if end:
            yield (block := Block([*held[:-1], memoryview(piece)[:end]], stream.path, offset))
            offset += block.size
        elif size > LONGEST_LINE:
            yield Block([piece[:_SHOWN_OF_LONG_LINE]], too_long=True)
            passed, piece = _skip_line(stream.pieces)
            offset += size + passed
        held, size = [piece[end:]], len(piece) - end
        wanted = max(PIECE, min(2 * size, LONGEST_LINE + 1))
    if size:
        yield Block(held, stream.path, offset)


def _skip_line(pieces: Iterator[bytes]) -> tuple[int, bytes]:
    """Read on to the next line: how many bytes that passed over, and what was read of the next."""
    passed = 0
    for piece in pieces:
        if end := piece.find(b"\n") + 1:
            return passed + end, piece[end:]
        passed += len(piece)
    return passed, b""


def _late_record(data: bytes, may_cut: _CutTest, first: int = 0) -> int:
    """Where a record starts, after the line that starts at `first`; 0 if none of the last lines is plainly such."""
    end = data.rfind(b"\n") + 1
    for _ in range(_LONGEST_RECORD):
        start = data.rfind(b"\n", 0, max(end - 1, 0)) + 1
        if start <= first:
            break
        before = data[data.rfind(b"\n", 0, start - 1) + 1 : start]
        if max(len(before), end - start) > 8 * PIECE or may_cut(before, data[start:end]):
            return start
        end = start
    return 0


def _place_to_cut(data: bytes, may_cut: _CutTest) -> int:
    """The start of a late record, so that none is cut in two; 0 to ask for more data."""
    if start := _late_record(data, may_cut):
        return start
    # In indented JSON, the first brace on a line of its own shows how the others at its level look.
    for brace, _ in zip(_LONE_BRACE.finditer(data, 0, PIECE // 16), range(3), strict=False):
        again = data.rfind(b"\n" + brace[0]) + 1
        if again > brace.start():
            return again
        if len(data) < LONGEST_LINE // 2:
            return 0
    return data.rfind(b"\n") + 1


def _gather(lines: NumberedLines) -> Iterator[Block]:
    numbers: list[int] = []
    data = bytearray()
    for number, line in lines:
        numbers.append(number)
        data += line.encode(errors="replace") + b"\n"
        if len(data) >= PIECE:
            yield Block([bytes(data)], numbers=numbers)
            numbers, data = [], bytearray()
    if numbers:
        yield Block([bytes(data)], numbers=numbers)
