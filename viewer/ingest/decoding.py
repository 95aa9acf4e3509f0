"""From a block to a chunk of rows. This is the heavy part, and it needs nothing but the block.

Large logs have one record on each line: JSON, klog or console text, bare or in a CRI file. The fast paths for those
give the same rows as `LineReader`, and None for a block that needs it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

import numpy as np

from viewer.ingest.assembly import TEST_OUTPUT, Draft, RecordAssembler
from viewer.ingest.audit import BAD_EVENT, decode_event, decode_events
from viewer.ingest.dialects.interpretation import Interpreter, interpreter_of
from viewer.ingest.encodings.members import split_members
from viewer.ingest.encodings.multiline import LINES_OF_A_RUN_ON_PASTE
from viewer.ingest.envelopes import CRI
from viewer.ingest.go_tests import TestMark
from viewer.ingest.limits import LONGEST_LINE, MEGABYTE
from viewer.ingest.lines import LineReader, read_lines
from viewer.ingest.log_columns import plain_logs
from viewer.ingest.rows import Interner, Rows, apply_cut, drop_unused_texts
from viewer.ingest.saved_records import read_saved
from viewer.ingest.sources.blocks import Block
from viewer.ingest.sources.charsets import clean_lines, is_utf8
from viewer.ingest.store import Compressed, OnDisk, Page
from viewer.ingest.texts import Texts
from viewer.ingest.timestamps import parse_rfc3339
from viewer.ingest.watch import BAD_RECORD, STREAM, decode_watch
from viewer.model.inputs import Cut
from viewer.model.table import NONE, Array

_LONG_LINE: Final = 2_000  # bytes, on average
_WATCH_START: Final = b'{"at":'
_WHOLE_CRI_LINE: Final = re.compile(
    rb"\n(20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)) std(?:err|out) F "
)


@dataclass(frozen=True)
class Chunk:
    """Its records, texts and lines are numbered within the block."""

    rows: Rows
    texts: list[str]
    page: Page
    line_count: int
    formats: list[str]
    cut: int
    begun: int
    test_marks: list[TestMark]
    runner_lines: list[tuple[str, int]]  # all that is no record, if a test runner wrote some of it


def decode_block(block: Block, cut: Cut) -> Chunk:
    lines, interpreter = Texts.lines_in(block.data), interpreter_of(block.dialects)
    if block.is_saved:
        return _assembled(block, read_saved(lines.take(np.arange(len(lines))), interpreter), 0, cut)
    if block.too_long or not (plain := _plain(lines, interpreter, len(lines) > LINES_OF_A_RUN_ON_PASTE)):
        return _assembled(block, _read_line_by_line(block, interpreter), len(lines), cut)
    return _plain_chunk(block, *plain, cut)


def decode_blocks(blocks: Sequence[Block], cut: Cut) -> list[Chunk]:
    """As `decode_block` on each. Small logs that are alike are read in one go, which shares the fixed costs."""
    return _decode_together(blocks, cut) or [decode_block(block, cut) for block in blocks]


def _decode_together(blocks: Sequence[Block], cut: Cut) -> list[Chunk] | None:
    if len(blocks) < 2 or len({block.dialects for block in blocks}) > 1:
        return None
    if any(block.is_saved or block.too_long or not block.data.endswith(b"\n") for block in blocks):
        return None
    lines = Texts.lines_in(b"".join(block.data for block in blocks))
    bounds = np.searchsorted(lines.bounds, np.cumsum([0, *(block.size for block in blocks)]))
    plain = _plain(lines, interpreter_of(blocks[0].dialects), np.diff(bounds).min() > LINES_OF_A_RUN_ON_PASTE)
    if not plain or not plain[0].columns or len(plain[0].formats) > 1:
        return None
    draft, texts = plain
    return [
        _plain_chunk(block, draft.part(start, end), texts.part(start, end), cut)
        for block, (start, end) in zip(blocks, pairwise(bounds.tolist()), strict=True)
    ]


def _plain(lines: Texts, interpreter: Interpreter, may_be_text: bool) -> tuple[Draft, Texts] | None:
    """The record on each line, and its text. `may_be_text`: the lines are too many to be a paste that ran together."""
    if not is_utf8(lines.data):
        return None  # typed decoding would not notice that in the parts that it passes over
    if draft := long_events(lines) or plain_watch(lines) or plain_records(lines, interpreter, may_be_text):
        return draft, lines
    return cri_logs(lines, interpreter, may_be_text)


def _plain_chunk(block: Block, draft: Draft, texts: Texts, cut: Cut) -> Chunk:
    return _chunk(block, draft, texts, np.arange(len(texts)), len(texts), cut, verbatim=draft.captured is None)


def _assembled(block: Block, assembler: RecordAssembler, line_count: int, cut: Cut) -> Chunk:
    texts = Texts.of([text.encode(errors="replace") + b"\n" for text in assembler.texts])
    return _chunk(block, assembler.draft, texts, np.array(assembler.numbers, np.int64), line_count, cut, verbatim=False)


def _read_line_by_line(block: Block, interpreter: Interpreter) -> RecordAssembler:
    if block.too_long:
        assembler = LineReader().assembler
        assembler.skip(0, clean_lines(block.data)[0], f"A line of more than {LONGEST_LINE // MEGABYTE} MB")
        return assembler
    return read_lines(block.data, interpreter)


def _chunk(
    block: Block, draft: Draft, texts: Texts, numbers: Array, line_count: int, cut: Cut, verbatim: bool
) -> Chunk:
    interner = Interner()
    whole = draft.rows(interner)
    rows, names = apply_cut(whole, cut, interner), interner.texts()
    if len(rows.logs):
        rows.logs.checksum[:] = texts.checksums()[rows.logs.record]
    kept = np.sort(rows.records())
    if len(kept) < len(texts):
        for table in rows.tables():
            table.record[:] = np.searchsorted(kept, table.record)
        names = drop_unused_texts(rows, names)
    lines = numbers if block.numbers is None else np.array(block.numbers)[numbers]
    has_tests = TEST_OUTPUT in draft.skipped.values()
    return Chunk(
        rows,
        names,
        _page(block, texts, kept, lines, verbatim),
        line_count if block.numbers is None else 0,
        [name for envelopes, encoding in draft.formats for name in (*envelopes, encoding)],
        whole.count() - rows.count(),
        draft.begun,
        draft.test_marks,
        [
            (texts[record][:300].decode(errors="ignore").rstrip(), int(lines[record]))
            for record in draft.skipped
            if has_tests
        ],
    )


def _page(block: Block, texts: Texts, kept: Array, lines: Array, verbatim: bool) -> Page:
    sizes = np.diff(texts.bounds).astype(np.int32)[kept]
    content: OnDisk | Compressed
    if verbatim and block.path:
        content, starts = OnDisk.of(block.path, block.offset, block.data), texts.bounds[kept]
    else:
        content = Compressed.of(texts.data if len(kept) == len(texts) else texts.joined(kept).tobytes())
        starts = np.cumsum(sizes) - sizes
    return Page(content, starts.astype(np.int32), sizes, lines[kept])


def long_events(lines: Texts) -> Draft | None:
    """Audit events that are mostly bodies. Those seldom repeat, so reading by column would only add a pass."""
    if len(lines.data) < _LONG_LINE * len(lines):
        return None
    try:
        events = list(map(decode_event, lines.views()))
    except BAD_EVENT:
        return None
    return Draft(event_records=list(range(len(lines))), events=events, formats={((), "audit JSON"): None})


def plain_records(lines: Texts, interpreter: Interpreter, may_be_text: bool) -> Draft | None:
    if not (members := split_members(lines)):
        return None
    if events := decode_events(members):
        return Draft(event_records=list(range(len(lines))), event_columns=events, formats={((), "audit JSON"): None})
    return plain_logs(lines, members, interpreter, may_be_text)


def plain_watch(lines: Texts) -> Draft | None:
    if not lines.data.startswith(_WATCH_START) or lines.data.count(b"\n" + _WATCH_START) < len(lines) - 1:
        return None
    try:
        watched = list(map(decode_watch, lines.take(np.arange(len(lines)))))
    except BAD_RECORD:
        return None
    return Draft(watch_records=list(range(len(lines))), watched=watched, formats={((), STREAM): None})


def cri_logs(lines: Texts, interpreter: Interpreter, may_be_text: bool) -> tuple[Draft, Texts] | None:
    """The records, and their texts without the runtime's prefix."""
    if not _WHOLE_CRI_LINE.match(b"\n" + lines[0]):
        return None
    parts = _WHOLE_CRI_LINE.split(b"\n" + lines.data)
    if len(stamps := Texts.of(parts[1::2])) < len(lines):
        return None
    captured = parse_rfc3339(stamps.data, stamps.bounds[:-1], stamps.bounds[1:])[0]
    texts = Texts.lines_in(b"\n".join(parts[2::2]))
    if (captured == NONE).any() or len(texts) < len(lines) or not (members := split_members(texts)):
        return None
    if not (draft := plain_logs(texts, members, interpreter, may_be_text)):
        return None
    draft.captured, draft.formats = captured, {((CRI.name,), style): None for _, style in draft.formats}
    return draft, texts
