"""Learns from the sources that the dialects did not explain, and reads those once more.

Learning follows a first reading. So it costs a known format nothing, it can sample a whole source and not just its
start-up, and it has the names from every audit log and watch, in whichever order the files were given.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Final

import numpy as np

from viewer.ingest.dialects.interpretation import unpack
from viewer.ingest.dialects.notations import parse_key
from viewer.ingest.encodings.entry import Entry, entry_of
from viewer.ingest.encodings.json_text import parse_record
from viewer.ingest.encodings.text import decode_klog, decode_text, plain_entry
from viewer.ingest.intake import Intake, SourceRows
from viewer.ingest.learning.mentions import Known, line_of, own_fields
from viewer.ingest.learning.subjects import Context
from viewer.ingest.rows import DraftLogs, Interner, Rows
from viewer.ingest.store import PagedStore
from viewer.ingest.timestamps import DATED, runs_backwards
from viewer.model.arrays import distinct_rows, paired
from viewer.model.inputs import DialectChoice, Input, Options, Progress
from viewer.model.recording import LEARNED, Mark, Recording
from viewer.model.table import Array

if TYPE_CHECKING:
    from viewer.ingest.learning.writing import Learned

_STRETCHES: Final = 4
_STRETCH: Final = 400  # records
_STRAY_SHARE: Final = 0.005  # of the lines that no dialect explains
_LONGEST_TEXT: Final = 20_000
_LEADING_TIME: Final = re.compile(rf"^\[?(?:{DATED})\]?[ \t]+")
# Their lines that name no reconciled object are known to be no work.
_FULLY_KNOWN: Final = ("kube-controller-manager", "kube-apiserver", "kube-scheduler", "kubelet")


def read_and_learn(
    inputs: Sequence[Input], options: Options, choice: DialectChoice, progress: Progress
) -> tuple[Intake, dict[str, str]]:
    """The sources, and by a source's name the dialect that was learned from it."""
    intake = Intake(inputs, options, progress)
    intake.dialects_of = lambda _: choice
    intake.run()
    texts, learned = cache(lambda: list(intake.interner)), {}
    known = cache(lambda: known_in(intake.sources, texts()))
    for source in intake.sources:
        if result := learn_dialect(source, intake.interner, texts, known, choice, progress):
            learned[source.name] = result
    if not learned:
        return intake, {}

    others = {source.name for source in intake.sources} - learned.keys()
    again = Intake(inputs, replace(options, left_out=options.left_out | others), progress)
    again.interner = intake.interner
    again.dialects_of = lambda name: replace(choice, last=(learned[name].dialect,)) if name in learned else choice
    again.run()
    used = intake.interner.get(LEARNED)
    fresh = {each.name: each for each in again.sources if any((part.logs.dialect == used).any() for part in each.parts)}
    fresh = {name: source for name, source in fresh.items() if name in learned}
    for name, source in fresh.items():
        source.warnings.append(assumption(name, learned[name]))
    intake.sources = [fresh.get(source.name, source) for source in intake.sources]
    return intake, {name: learned[name].dialect for name in fresh}


def learn_dialect(
    source: SourceRows,
    interner: Interner,
    texts: Callable[[], list[str]],
    known: Callable[[], Known],
    choice: DialectChoice,
    progress: Progress,
) -> "Learned | None":
    """`texts` are the interner's. They and `known` are worked out only if there is something to learn."""
    logs = DraftLogs.concat(part.logs for part in source.parts) if may_be_unknown(source.parts, interner) else None
    if logs is None or not (entries := _sample(source, logs)):
        return None
    from viewer.ingest.learning.writing import learn  # most runs never need a TOML writer

    progress("Learning the shape of a log", 1)
    containers = _containers([entry for _, entry, _ in entries])
    sample = [line_of(text, unpack(entry, containers), stretch, known()) for text, entry, stretch in entries]
    return learn(sample, _context(logs, texts(), known(), choice), sorted(containers))


def assumption(name: str, learned: "Learned") -> str:
    return f"The shape of {name} was learned from its lines. Assumed: {learned.assumed}."


def field_names(recording: Recording) -> list[str]:
    """The fields of a sample of the log records, the most frequent first."""
    records = recording.logs.record[:: len(recording.logs) // _STRETCH + 1].tolist()
    entries = (_entry(recording.unmasked.text(record)) for record in records)
    return [key for key, _ in Counter(key for entry in entries for key in own_fields(entry)).most_common()]


def may_be_unknown(parts: Sequence[Rows], text_ids: Mapping[str, int]) -> bool:
    """Not if a framework logs the start of each reconcile: then all other lines are known to be none.

    A few such lines among very many are another program's.
    """
    tables = [part.logs for part in parts]
    if any(len(part.audit) or len(part.watch) for part in parts) and not any(map(len, tables)):
        return False
    fully_known, known = [text_ids[name] for name in _FULLY_KNOWN if name in text_ids], 0
    for logs in tables:
        is_known = (logs.mark == Mark.START) & (logs.reconcile_id != 0)
        known += int(np.count_nonzero(is_known | np.isin(logs.dialect, fully_known) if fully_known else is_known))
    return bool(known <= _STRAY_SHARE * sum(np.count_nonzero(logs.dialect == 0) for logs in tables))


def _sample(source: SourceRows, logs: DraftLogs) -> list[tuple[str, Entry, int]]:
    """Unexplained records, oldest first: the text, the entry, and which unbroken stretch it is from."""
    skipped = np.concatenate([logs.record[:0], *(part.skipped.record for part in source.parts)])
    # Free text after a time becomes a record only once it is seen to name an object.
    skipped = skipped if len(skipped) >= len(logs) else skipped[:0]
    records = np.sort(np.concatenate([logs.record[logs.dialect == 0], skipped]))
    if runs_backwards(logs.time):
        records = records[::-1]
    store = PagedStore(source.pages, [0] * len(source.pages))
    return [
        (text := store.text(record)[:_LONGEST_TEXT], _entry(text), stretch)
        for stretch, rows in enumerate(_stretches(records))
        for record in rows.tolist()
    ]


def _stretches(records: Array) -> list[Array]:
    if len(records) <= _STRETCHES * _STRETCH:
        return [records]
    starts = np.linspace(0, len(records) - _STRETCH, _STRETCHES).astype(int)
    return [records[start : start + _STRETCH] for start in starts]


def _entry(text: str) -> Entry:
    if text.startswith("{") and isinstance(fields := parse_record(text), dict) and (entry := entry_of(fields)):
        return entry
    return decode_klog(text) or decode_text(text) or plain_entry(_LEADING_TIME.sub("", text))


def _containers(entries: list[Entry]) -> frozenset[str]:
    """The fields in which most records nest their context."""
    counts = Counter(
        key
        for entry in entries
        for key in own_fields(entry)
        if isinstance(value := entry.fields[key], dict) and value and not parse_key(value)[2]
    )
    return frozenset(key for key, count in counts.items() if 2 * count > len(entries))


def known_in(sources: list[SourceRows], texts: list[str]) -> Known:
    tables = [table for source in sources for part in source.parts for table in (part.audit, part.watch) if len(table)]
    names, namespaces = (
        frozenset(texts[each] for table in tables for each in distinct_rows(getattr(table, column)).tolist()) - {""}
        for column in ("name", "namespace")
    )
    return Known(names, namespaces)


def _context(logs: DraftLogs, texts: list[str], known: Known, choice: DialectChoice) -> Context:
    read = np.flatnonzero((logs.dialect != 0) & (logs.name != 0))
    distinct = read[np.unique(paired(logs.namespace[read], logs.name[read]), return_index=True)[1]]
    paths = zip(logs.namespace[distinct].tolist(), logs.name[distinct].tolist(), strict=True)
    reconciled = frozenset((texts[namespace], texts[name]) for namespace, name in paths)
    only_errors = bool((logs.mark[read] == Mark.ERROR).all())
    return Context(
        known, reconciled, only_errors, bool(logs.reconcile_id.any()), choice.object_field, choice.controller_field
    )
