"""Reads every input to its end, and gathers each source's chunks."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from viewer.ingest.decoding import Chunk
from viewer.ingest.go_tests import TestMark
from viewer.ingest.limits import MOST_LINES_BEFORE_A_RECORD
from viewer.ingest.lines import may_cut_between
from viewer.ingest.rows import Interner, Rows
from viewer.ingest.sources.blocks import Block, blocks_of
from viewer.ingest.sources.charsets import as_utf8, is_binary
from viewer.ingest.sources.files import File, Names, list_files, unreadable
from viewer.ingest.sources.packing import Unpacker
from viewer.ingest.sources.stream import Stream
from viewer.ingest.store import AnyPage, Page
from viewer.ingest.workers import SMALLEST_BLOCK, decode_all
from viewer.model.inputs import DialectChoice, Input, Options, Progress
from viewer.model.own_reports import is_own_report
from viewer.model.recording import DataLoss, PassedOver
from viewer.model.table import NONE, Array
from viewer.processes import WORTH_WORKERS, available_workers
from viewer.scratch import expanded_size


@dataclass
class SourceRows:
    """All that one source has given. Its records are numbered from 0."""

    name: str
    file: File
    formats: dict[str, None]
    warnings: list[str]
    parts: list[Rows] = field(default_factory=list)
    pages: list[AnyPage] = field(default_factory=list)
    test_marks: list[TestMark] = field(default_factory=list)
    runner_lines: list[tuple[str, int]] = field(default_factory=list)
    begun: int = NONE
    cut: int = 0
    lines: int = 0
    numbered: int = 0  # records and skipped lines
    has_records: bool = False
    reasons: Counter[str] = field(default_factory=Counter)  # for which lines were skipped
    own: Array | None = None  # in one stretch of a log: the records that are not from its margins

    def is_not_a_log(self) -> bool:
        return not self.has_records and self.numbered > MOST_LINES_BEFORE_A_RECORD

    def own_count(self, rows: Rows) -> int:
        if self.own is None:
            return rows.count()
        return sum(int(np.isin(table.record, self.own).sum()) for table in rows.tables()[:-1])

    def add(self, chunk: Chunk, interner: Interner) -> None:
        self.pages.append(self.count_in(chunk))
        chunk.rows.renumber_texts(interner.ids(chunk.texts))
        self.parts.append(chunk.rows)

    def count_in(self, chunk: Chunk) -> Page:
        """Numbers its records on from the earlier ones, in place. Gives its page, with the lines numbered on too."""
        for table in chunk.rows.tables() if self.numbered else ():
            table.record[:] += self.numbered
        page = replace(chunk.page, lines=(chunk.page.lines + self.lines).astype("uint32"))
        self.reasons.update(chunk.texts[reason] for reason in chunk.rows.skipped.reason.tolist())
        self.test_marks += [mark._replace(line=mark.line + self.lines) for mark in chunk.test_marks]
        self.runner_lines += [(text, line + self.lines) for text, line in chunk.runner_lines]
        self.formats |= dict.fromkeys(chunk.formats)
        self.begun = max(self.begun, chunk.begun)
        self.cut += chunk.cut
        self.lines += chunk.line_count
        self.numbered += len(chunk.page.starts)
        self.has_records |= bool(chunk.rows.count() or chunk.cut)
        return page


class Intake:
    def __init__(self, inputs: Sequence[Input], options: Options, progress: Progress) -> None:
        self.interner = Interner()
        self.dialects_of: Callable[[str], DialectChoice] = lambda _: DialectChoice()  # by the name of a source
        self.sources: list[SourceRows] = []
        listed = list(list_files(inputs))
        self.passed_over = [item for item in listed if isinstance(item, PassedOver)]
        self.passed_over_in: dict[str, list[PassedOver]] = {}  # what reading added to those, by the name of the file
        self.files = [item for item in listed if isinstance(item, File)]
        self.most_blocks: int | None = None  # of each file
        self._options, self._progress, self._names, self._share = options, progress, Names(), 0.0

    def run(self) -> None:
        with closing(self.chunks()) as chunks:
            for source, chunk in chunks:
                source.add(chunk, self.interner)

    def chunks(self) -> Generator[tuple[SourceRows, Chunk]]:
        """Each must be counted into its source before the next is asked for."""
        size = sum(max(expanded_size(file.name, file.size), SMALLEST_BLOCK) for file in self.files)
        workers = available_workers() if size >= WORTH_WORKERS and self.most_blocks is None else 0
        with closing(self._blocks()) as blocks, closing(decode_all(blocks, self._options.cut, workers)) as chunks:
            for item in chunks:
                yield item
                self._report()

    def _report(self) -> None:
        self._progress("Reading", self._share)

    def _blocks(self) -> Generator[tuple[SourceRows, Block], None, None]:
        before, total = 0, sum(file.size for file in self.files) or 1
        for file in self.files:
            self._report()
            passed = len(self.passed_over)
            try:
                handle = file.open()
            except OSError as error:
                self.passed_over.append(unreadable(file.name, error))
            else:
                with handle:
                    for item in islice(self._blocks_in(file, handle), self.most_blocks):
                        done = before + min(handle.tell(), file.size) if file.size else before
                        self._share = max(self._share, done / total)
                        yield item
            self.passed_over_in[file.name] = self.passed_over[passed:]
            before += file.size

    def _blocks_in(self, file: File, handle: IO[bytes]) -> Iterator[tuple[SourceRows, Block]]:
        if file.name in self._options.left_out:
            self.passed_over.append(_left_out(self._names.unique(file.name)))
            return
        for stream in Unpacker(handle, file.size).streams(file.name):
            self._report()
            if isinstance(stream, PassedOver):
                self.passed_over.append(stream)
                continue
            stream.name = self._names.unique(stream.name)
            if not stream.formats and file.size and isinstance(file.content, Path):
                stream.path = file.content
            yield from self._blocks_of_source(as_utf8(stream), file)

    def _blocks_of_source(self, stream: Stream, file: File) -> Iterator[tuple[SourceRows, Block]]:
        if stream.name in self._options.left_out:
            self.passed_over.append(_left_out(stream.name))
        elif is_own_report(stream.head()):
            self.passed_over.append(
                PassedOver(stream.name, f"{stream.name} is part of a Stormscope report, not a log.")
            )
        elif is_binary(stream.head()):
            sentence = f"{stream.name} is a binary file, not a log in UTF-8 or in UTF-16 with a byte order mark."
            is_meant = stream.name.endswith((".log", ".txt", ".json", ".jsonl"))
            self.passed_over.append(PassedOver(stream.name, DataLoss(sentence) if is_meant else sentence))
        else:
            blocks = blocks_of(stream, may_cut_between)
            self.sources.append(source := SourceRows(stream.name, file, dict.fromkeys(stream.formats), stream.warnings))
            for block in blocks:
                if source.is_not_a_log():
                    source.warnings.append(
                        f"{source.name} has no record in its first {MOST_LINES_BEFORE_A_RECORD:,} lines, "
                        "and was not read to its end."
                    )
                    break
                yield source, replace(block, dialects=self.dialects_of(source.name))


def _left_out(name: str) -> PassedOver:
    return PassedOver(name, f"{name} was left out, as asked.")
