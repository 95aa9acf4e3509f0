"""The store: decoded chunks in scratch files, with only a sample of their times in memory.

A file that is in the store already, unchanged and read in the same way, is not read again.
"""

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any, Final

from viewer.ingest.decoding import Chunk
from viewer.ingest.intake import Intake, SourceRows
from viewer.ingest.learning.mentions import Known
from viewer.ingest.learning.sampling import assumption, known_in, learn_dialect, may_be_unknown
from viewer.ingest.reading import dialect_choice
from viewer.ingest.rows import Interner, Rows
from viewer.ingest.sources.files import File
from viewer.ingest.store import Compressed, OnDisk, Page
from viewer.ingest.time_samples import TimeSamples, sample_times, watch_times
from viewer.model.inputs import DialectChoice, Input, Options, Progress
from viewer.model.recording import LEARNED, PassedOver
from viewer.model.table import NONE, Array
from viewer.scratch import ScratchFile, write_named

_INDEX: Final = "index"
_TEXT_PER_RECORD: Final = 400  # characters of distinct text that take as much memory as a record
_LEARNED_FROM: Final = 500_000  # records


@dataclass(frozen=True)
class Blob:
    """A pickle in a scratch file, which only this user can have written."""

    path: Path
    offset: int
    size: int

    @classmethod
    def of(cls, value: object, file: ScratchFile) -> "Blob":
        data = pickle.dumps(value, protocol=5)
        file.write(data)
        return cls(file.path, file.size - len(data), len(data))

    def load(self) -> Any:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return pickle.loads(file.read(self.size))


@dataclass(frozen=True)
class StoredPage:
    blob: Blob
    count: int

    def __len__(self) -> int:
        return self.count

    @property
    def content(self) -> OnDisk | Compressed:
        return _page_in(self.blob).content

    @property
    def starts(self) -> Array:
        return _page_in(self.blob).starts

    @property
    def sizes(self) -> Array:
        return _page_in(self.blob).sizes

    @property
    def lines(self) -> Array:
        return _page_in(self.blob).lines


@lru_cache(32)
def _page_in(blob: Blob) -> Page:
    return blob.load()


@dataclass(frozen=True)
class StoredChunk:
    blob: Blob
    samples: TimeSamples
    watched_until: int  # the latest time in the source's earlier watch records

    def load(self) -> tuple[Rows, list[str]]:
        """Its records are numbered within the source, and its texts within the chunk."""
        return self.blob.load()


@dataclass
class StoredSource:
    facts: SourceRows  # with no `parts`
    chunks: list[StoredChunk] = field(default_factory=list)
    records: int = 0
    weight: int = 0  # records, and more for much text
    has_logs: bool = False
    may_be_unknown: bool = True  # by its first chunk
    unexplained: int = 0  # lines that no dialect explains, or that were skipped
    uses_learned: bool = False
    watched_until: int = NONE

    def add(self, chunk: Chunk, file: ScratchFile) -> None:
        rows, page = chunk.rows, self.facts.count_in(chunk)
        if not self.chunks:
            self.may_be_unknown = may_be_unknown([rows], dict(zip(chunk.texts, count(), strict=False)))
        self.facts.pages.append(StoredPage(Blob.of(page, file), len(page)))
        weight = max(rows.count(), sum(map(len, chunk.texts)) // _TEXT_PER_RECORD) if rows.count() else 0
        samples = sample_times(rows, chunk.texts, self.watched_until, weight)
        self.chunks.append(StoredChunk(Blob.of((rows, chunk.texts), file), samples, self.watched_until))
        self.watched_until = int(watch_times(rows.watch, self.watched_until, NONE).max(initial=self.watched_until))
        self.records += rows.count()
        self.weight += weight
        self.unexplained += len(rows.skipped) + int((rows.logs.dialect == 0).sum())
        self.has_logs |= len(rows.logs) > 0
        self.uses_learned |= LEARNED in chunk.texts and bool((rows.logs.dialect == chunk.texts.index(LEARNED)).any())

    def with_parts(self, parts: list[Rows]) -> SourceRows:
        """A copy that may be changed."""
        return replace(self.facts, parts=parts, warnings=[*self.facts.warnings], formats={**self.facts.formats})

    def load(self, interner: Interner, chunks: slice = slice(None)) -> SourceRows:
        parts = []
        for chunk in self.chunks[chunks]:
            rows, texts = chunk.load()
            rows.renumber_texts(interner.ids(texts))
            parts.append(rows)
        return self.with_parts(parts)


@dataclass
class Store:
    folder: Path
    sources: list[StoredSource] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    learned: dict[str, str] = field(default_factory=dict)  # a dialect, by the name of its source

    @property
    def weight(self) -> int:
        return sum(source.weight for source in self.sources)


Growth = Callable[[Sequence[StoredSource]], None]
"""Told of the sources so far, after each chunk."""


def read_into(folder: Path, inputs: Sequence[Input], options: Options, progress: Progress, grew: Growth) -> Store:
    """As `read_and_learn`, but to disk."""
    choice = dialect_choice(options)
    store = _stored(folder, Intake(inputs, options, progress), options, lambda _: choice, grew)
    step = store.weight // _LEARNED_FROM + 1

    @cache
    def known() -> Known:
        interner = Interner()
        sources = [
            source.load(interner, slice(-place % step, None, step)) for place, source in enumerate(store.sources)
        ]
        return known_in(sources, list(interner))

    learned = {}
    for source in store.sources:
        is_other_evidence = source.records and not source.has_logs
        if source.may_be_unknown and source.unexplained and not is_other_evidence:
            interner = Interner()
            sample = source.load(interner, slice(None, None, step))
            if result := learn_dialect(sample, interner, cache(partial(list, interner)), known, choice, progress):
                learned[sample.name] = result
    if not learned:
        return store

    def dialects_of(name: str) -> DialectChoice:
        return replace(choice, last=(learned[name].dialect,)) if name in learned else choice

    others = {source.facts.name for source in store.sources} - learned.keys()
    options = replace(options, left_out=options.left_out | others)
    again = _stored(folder, Intake(inputs, options, progress), options, dialects_of, lambda _: None, learned)
    fresh = {each.facts.name: each for each in again.sources if each.uses_learned and each.facts.name in learned}
    for name, source in fresh.items():
        source.facts.warnings.append(assumption(name, learned[name]))
        store.learned[name] = learned[name].dialect
    store.sources = [fresh.get(source.facts.name, source) for source in store.sources]
    return store


def _stored(
    folder: Path,
    intake: Intake,
    options: Options,
    dialects_of: Callable[[str], DialectChoice],
    grew: Growth,
    learned: Collection[str] = (),
) -> Store:
    def key_of(file: File) -> tuple[object, ...]:
        content = file.content
        what = (content, file.size, file.modified) if isinstance(content, Path) else hashlib.sha256(content).digest()
        left_out = frozenset(name for name in options.left_out if name.startswith(file.name))
        choices = tuple(dialects_of(name) for name in (file.name, *learned) if name.startswith(file.name))
        return file.name, what, options.cut, left_out, choices

    index: dict[object, Store] = pickle.loads((folder / _INDEX).read_bytes()) if (folder / _INDEX).exists() else {}
    files, keys = intake.files, {file.name: key_of(file) for file in intake.files}
    store = Store(folder, passed_over=[*intake.passed_over])
    intake.files, intake.dialects_of = [file for file in files if keys[file.name] not in index], dialects_of
    so_far = [source for key in keys.values() if key in index for source in index[key].sources]
    new: dict[str, StoredSource] = {}
    with ScratchFile(folder) as scratch, closing(intake.chunks()) as chunks:
        for facts, chunk in chunks:
            if facts.name not in new:
                so_far.append(new.setdefault(facts.name, StoredSource(facts)))
            new[facts.name].add(chunk, scratch)
            grew(so_far)
    by_file = defaultdict(list)
    for facts in intake.sources:
        by_file[facts.file.name].append(new.get(facts.name) or StoredSource(facts))
        facts.file = replace(facts.file, content=b"")
    read = {
        keys[file.name]: Store(folder, by_file[file.name], intake.passed_over_in[file.name]) for file in intake.files
    }
    # What held nothing is tried again, as it may have become readable.
    write_named(folder / _INDEX, pickle.dumps(index | {key: each for key, each in read.items() if each.sources}))
    for file in files:
        entry = read.get(keys[file.name]) or index[keys[file.name]]
        for source in entry.sources:
            source.facts.file = replace(file, content=b"")
        store.sources += entry.sources
        store.passed_over += entry.passed_over
    return store
