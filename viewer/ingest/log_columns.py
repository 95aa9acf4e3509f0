"""The fast path for log records of one line each: they are read by column, and not one by one.

Lines are grouped twice: by the members that bear on their message, and by those that name their object. Only the first
line of a group is interpreted, by the code that the general way uses for every line.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress, takewhile
from operator import itemgetter
from typing import Any, Final, NamedTuple

import numpy as np
from msgspec.structs import replace

from viewer.ingest.assembly import Draft, LogColumns, PlainLine
from viewer.ingest.coded import Coded
from viewer.ingest.dialects.interpretation import InterpretedRecord, Interpreter, MessageFields, ObjectLocator
from viewer.ingest.encodings.entry import Entry, entry_of, layout_of
from viewer.ingest.encodings.json_text import parse_record
from viewer.ingest.encodings.members import HEAD, TIME, Members, Shape, Syntax, split_members
from viewer.ingest.encodings.text import decode_klog, decode_text, has_klog_body
from viewer.ingest.envelopes import BARE, UNAMBIGUOUS_PREFIXES, is_own_record, may_carry_line
from viewer.ingest.limits import MEGABYTE
from viewer.ingest.sources.charsets import clean_lines
from viewer.ingest.texts import Texts
from viewer.ingest.timestamps import MissingTimeParts, parse_rfc3339, parse_stamps
from viewer.model.table import NONE, Array

_ALL: Final = (1 << 63) - 1  # as a mask of members
_LIKELY_RECORD: Final = re.compile(r'\{".*\}$|[IWEF]\d{4} |\d[^\t]{10,40}\t', re.A)
_NO_ENTRY: Final = Entry("", None, 0, "", "", {}, ())
_OWN_ID: Final = "that of each line"  # stands in for the reconcile id, which differs within a group


class _Plan(NamedTuple):
    """For the lines of one shape."""

    time: int  # the place of that member, or NONE
    message: int  # a mask of the members that bear on the message
    is_whole: bool  # its members are not simply its fields, so only lines that are equal but for the time are alike


class _Naming(NamedTuple):
    """How some lines name their object."""

    message_fields: MessageFields  # of the first of them, whose kind all share
    locator: ObjectLocator | InterpretedRecord  # or else what all of them say
    places: Sequence[tuple[str, int]] = ()  # of the members that the locator reads, but for the reconcile id
    reconcile_id: int = NONE  # its place


def plain_logs(lines: Texts, members: Members, interpreter: Interpreter, may_be_text: bool) -> Draft | None:
    """None unless every line is a record."""
    found = _by_column(lines, members, interpreter, lambda line: _entry(line, may_be_text))
    if not found or (found[0].stamps[0] == NONE).any():
        return None
    return Draft(columns=found[0], formats={((), encoding): None for encoding in found[1].values})


def plain_lines(lines: Sequence[tuple[int, str]], interpreter: Interpreter) -> dict[int, PlainLine]:
    """By their numbers, those of these clean lines that are records as they stand, whatever lies between them."""
    likely = [line for line in lines if _LIKELY_RECORD.match(line[1]) and len(line[1]) < MEGABYTE]
    texts = Texts.of([text.encode(errors="replace") for _, text in likely])
    members = split_members(texts)
    if not members or not (found := _by_column(texts, members, interpreter, lambda line: _entry(line) or _NO_ENTRY)):
        return {}
    logs, encodings = found
    interpreted = zip(*(column.cells() for column in logs[2:]), strict=True)
    records = zip(encodings.cells(), zip(*logs.stamps.tolist(), strict=True), interpreted, strict=True)
    is_record = encodings.array(bool) & (logs.stamps[0] != NONE)
    return dict(compress(zip(map(itemgetter(0), likely), records, strict=True), is_record.tolist()))


def _by_column(
    lines: Texts, members: Members, interpreter: Interpreter, entry_in: Callable[[bytes], Entry | None]
) -> tuple[LogColumns, Coded[str]] | None:
    """The records and their encodings. None if `entry_in` gives that for a line, or if some value is not valid."""
    plans = [_plan(shape, interpreter) for shape in members.shapes]
    message, leaders = members.grouped(members.shape, [plan.message for plan in plans])
    entries: list[Any] = list(takewhile(bool, map(entry_in, lines.take(leaders))))
    if len(entries) < len(leaders) or (values := members.parsed_values()) is None:
        return None
    stamps = _stamps(members, values, plans, Coded(entries, message))
    message_fields, naming = _messages(members, plans, entries, members.shape[leaders].tolist(), interpreter)
    columns = _columns(members, values, Coded(message_fields, message), Coded(naming.values, naming.codes[message]))
    return LogColumns(np.arange(len(lines)), stamps, *columns), Coded([entry.encoding for entry in entries], message)


@lru_cache(1024)
def _plan(shape: Shape, interpreter: Interpreter) -> _Plan:
    keys = shape.keys if shape.syntax == Syntax.JSON else shape.keys[HEAD + 1 :]
    if shape.syntax == Syntax.UNSPLIT or None in keys:
        return _Plan(NONE, _ALL, True)
    if shape.syntax == Syntax.JSON:
        layout = layout_of(keys)
        if not is_own_record(keys) or not layout.time:
            return _Plan(NONE, 0, True)  # the first line will show that none is a record
        time = keys.index(layout.time) if keys.count(layout.time) == 1 else NONE
        message = shape.mask({layout.message, layout.level, layout.logger})
    else:
        time, message = TIME, 1 << HEAD | shape.mask({"logger"})
    if not keys or len(set(keys)) < len(keys) or not interpreter.unpacked.isdisjoint(keys):
        return _Plan(time, _ALL if time == NONE else _ALL ^ 1 << time, True)
    return _Plan(time, message | shape.mask(interpreter.keys_of_message_fields(keys)), False)


def _entry(line: bytes, may_be_text: bool = True) -> Entry | None:
    """The record, if the line is one as it stands and with no envelope."""
    if line.startswith(b"{"):
        fields = parse_record(line)
        entry = entry_of(fields) if fields and is_own_record(tuple(fields)) else None
        return (
            entry if entry and entry.fields is fields and not (may_carry_line(entry) or has_klog_body(fields)) else None
        )
    text = clean_lines(line)[0]
    # The line is kept as it is, so it must have needed no cleaning.
    if not may_be_text or text.encode(errors="replace") != line.rstrip(b"\r\n"):
        return None
    if not text[0].isdigit():
        return decode_klog(text)
    entry = decode_text(text)
    is_console = entry and entry.encoding == "zap console" and text[-1] != " "  # a web console adds that space
    return entry if is_console and not any(prefix.peel(text, BARE) for prefix in UNAMBIGUOUS_PREFIXES) else None


def _stamps(members: Members, values: list[Any], plans: list[_Plan], entries: Coded[Entry]) -> Array:
    """The three parts of each line's stamp. The time is NONE where the general way has to decide."""
    written, bounds = members.at(np.array([plan.time for plan in plans])[members.shape]), members.values.bounds
    # Without the quotes and the comma. What has no quotes is no time without its first and last character either.
    stamps = parse_rfc3339(members.values.data, bounds[written] + 1, bounds[written + 1] - 2)
    syntaxes = [shape.syntax for shape in members.shapes]
    if Syntax.KLOG in syntaxes:
        stamps[2, np.array([each == Syntax.KLOG for each in syntaxes])[members.shape]] = MissingTimeParts.YEAR
    if len(rows := np.flatnonzero((stamps[0] == NONE) & (written != NONE))):
        others = [values[value] for value in written[rows].tolist()]
        if syntaxes.count(Syntax.JSON) < len(syntaxes):  # a header of text is stricter than `parse_stamp`
            is_json = np.array([each == Syntax.JSON for each in syntaxes])[members.shape[rows]].tolist()
            others = [each if json or type(each) is float else None for each, json in zip(others, is_json, strict=True)]
        stamps[:, rows] = parse_stamps(others)
    for row in np.flatnonzero(written == NONE).tolist():
        stamps[:, row] = entries[row].stamp or NONE
    return stamps


def _messages(
    members: Members, plans: list[_Plan], entries: list[Entry], shapes: list[int], interpreter: Interpreter
) -> tuple[list[MessageFields], Coded[_Naming]]:
    """For each of the entries, its message, and how the lines of its group name their object."""
    message_fields, codes = [], []
    namings: list[_Naming] = []
    known: dict[object, int] = {}
    for entry, shape in zip(entries, shapes, strict=True):
        if plans[shape].is_whole:
            whole = interpreter.interpret(entry)
            fields, code = whole[0], len(namings)
            namings.append(_Naming(fields, whole))
        else:
            fields, locator = interpreter.message_fields_and_locator(entry)
            if (code := known.setdefault((shape, locator, fields.kind), len(namings))) == len(namings):
                namings.append(_Naming(fields, *_by_place(locator, members.shapes[shape])))
        message_fields.append(fields)
        codes.append(code)
    return message_fields, Coded(namings, np.array(codes, np.int32))


@lru_cache(1024)
def _by_place(locator: ObjectLocator, shape: Shape) -> tuple[ObjectLocator, list[tuple[str, int]], int]:
    places = {key: place for place, key in enumerate(shape.keys) if key is not None}
    read = {*locator.key_fields, locator.namespace_field, locator.name_field}
    if (reconcile_id := places.get(locator.reconcile_id_field, NONE)) != NONE:
        locator = replace(locator, reconcile_id=_OWN_ID)
    return locator, [(key, place) for key, place in places.items() if key in read], reconcile_id


def _columns(
    members: Members, values: list[Any], messages: Coded[MessageFields], namings: Coded[_Naming]
) -> tuple[Coded[MessageFields], Coded[str], Coded[str], Coded[str], Coded[str]]:
    """The message, kind, namespace, name and reconcile id of each line."""
    masks = [sum(1 << place for _, place in naming.places) for naming in namings.values]
    subject, leaders = members.grouped(namings.codes, masks)
    own = [namings.values[code] for code in namings.codes[leaders].tolist()]
    located, kinds, namespaces, names, stated_ids = zip(*_located(members, values, own, leaders), strict=True)

    # A line that lacks the namespace which its dialect needs is no controller's.
    is_anonymous = np.array([fields is not naming.message_fields for fields, naming in zip(located, own, strict=True)])
    if is_anonymous.any():
        both = [*messages.values, *(fields._replace(controller="") for fields in messages.values)]
        messages = Coded(both, messages.codes + len(messages.values) * is_anonymous[subject]).as_they_come()

    places = np.array(
        [naming.reconcile_id if stated == _OWN_ID else NONE for naming, stated in zip(own, stated_ids, strict=True)]
    )
    written = members.at(places[subject])
    ids = Coded([*values, *stated_ids], np.where(written == NONE, len(values) + subject, written)).as_they_come()
    reconcile_ids = Coded([each if type(each) is str else str(each or "") for each in ids.values], ids.codes)
    return messages, Coded(kinds, subject), Coded(namespaces, subject), Coded(names, subject), reconcile_ids


def _located(members: Members, values: list[Any], namings: Sequence[_Naming], rows: Array) -> list[InterpretedRecord]:
    value = members.value.data
    return [
        locator.locate(fields, {key: values[value[first + place]] for key, place in places})
        if isinstance(locator, ObjectLocator)
        else locator
        for (fields, locator, places, _), first in zip(namings, members.first[rows].tolist(), strict=True)
    ]
