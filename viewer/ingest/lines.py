"""The general way from a line to a record: peel envelopes until an encoding fits."""

import re
from typing import Any, Final

import numpy as np
from msgspec.structs import replace

from viewer.ingest.assembly import PlainLine, RecordAssembler, UnparsedLine
from viewer.ingest.audit import BAD_EVENT, decode_event
from viewer.ingest.audit_exports import LegacyAudit, as_event
from viewer.ingest.dialects.interpretation import Interpreter, interpreter_of
from viewer.ingest.encodings.entry import Entry, Fields, entry_of
from viewer.ingest.encodings.json_text import parse_record, split_documents, to_json
from viewer.ingest.encodings.multiline import LINES_OF_A_RUN_ON_PASTE, apart, continues
from viewer.ingest.encodings.text import decode_klog, decode_text, has_klog_body, plain_entry, with_klog_body
from viewer.ingest.encodings.wrapping import rejoined
from viewer.ingest.envelopes import (
    BARE,
    GO_LOG,
    LONE_TIME,
    UNAMBIGUOUS_PREFIXES,
    Wrapping,
    carried,
    holds_record,
    inside_prefix,
    is_own_record,
    may_carry_line,
    members,
    pod_of,
    unknown_prefix,
    wrapping_of,
)
from viewer.ingest.go_tests import mark_in_event
from viewer.ingest.limits import DEEPEST_WRAPPING, DENSEST_JSON, MEGABYTE
from viewer.ingest.log_columns import plain_lines
from viewer.ingest.rows import NO_TIME
from viewer.ingest.sources.charsets import clean_lines, lines_of
from viewer.ingest.timestamps import MissingTimeParts, runs_backwards
from viewer.ingest.watch import BAD_RECORD, TABLE_ROW, decode_watch, form_of, items_of
from viewer.model.inputs import DialectChoice
from viewer.model.recording import Level

_JSON_START: Final = re.compile(r'\s*+(?:\{|\[\s*[{\["])|"(?:\{\\"|[IWEF]?\d{4})')  # the last: a line as a JSON string
_PART_OF_DOCUMENT: Final = re.compile(r'\s++"|\s*+[{}\[\]],?$')
_BATCH_START: Final = re.compile(r'\[\s*|\{[^\[]{0,2000}"(?:items|events|records|logEvents)":\s*\[\s*')
_MOST_PREFIXES: Final = 5_000


class LineReader:
    """Each `_read` method says whether it has accounted for its text. One that has not leaves no trace."""

    def __init__(self, interpreter: Interpreter | None = None, backwards: bool = False) -> None:
        """`backwards`: read what JSON envelopes carry from the last to the first."""
        self._held: list[tuple[int, Fields, Wrapping]] | None = [] if backwards else None
        self.envelope_times: list[int] = []
        self.assembler = RecordAssembler(self._read_json, interpreter or interpreter_of(DialectChoice()))
        self._legacy = LegacyAudit()
        self.unfinished: dict[tuple[str, str], list[UnparsedLine]] = {}
        self._prefixes: dict[str, set[int]] = {}  # by their first word, the lengths of those seen before a record
        self._known: set[str] = set()
        self._go_log_is_the_controllers = False  # and not a library's, as it has named an object

    def feed(self, number: int, text: str, wrapping: Wrapping = BARE) -> None:
        if not self._read_line(number, text, wrapping, sure=True):
            self.assembler.add_unparsed(number, text, wrapping)

    def close(self) -> None:
        # An indented document is read only at the end of its lines, and may itself end in the middle of a record.
        self._finish()
        held, self._held = self._held or [], None
        for number, fields, wrapping in reversed(held):
            if not self._read_fields(number, fields, "", wrapping, 1):
                self.assembler.add_unparsed(number, to_json(fields), wrapping)
        self._finish()

    def _finish(self) -> None:
        while self.unfinished:
            pieces = self.unfinished.popitem()[1]
            whole = "".join(piece.text for piece in pieces)
            self._read_content(pieces[0].number, whole, replace(pieces[0].wrapping, partial=False), sure=True)
        self.assembler.close()

    def _read_line(self, number: int, text: str, wrapping: Wrapping, sure: bool) -> bool:
        """`sure`: the envelopes so far are beyond doubt, so that their content counts even if it is no record."""
        bare = text.lstrip()
        if (
            not bare
            or len(wrapping.names) > DEEPEST_WRAPPING
            or (text[0] == "\t" and self.assembler.inside_value(wrapping))
        ):
            return False
        if _PART_OF_DOCUMENT.match(text):
            return False  # most lines of indented JSON, which the assembler puts together
        if _JSON_START.match(text):
            return self._read_json(number, bare.rstrip(), wrapping)
        if entry := decode_klog(bare):
            return self._read_entry(number, text, wrapping, entry, sure)
        for prefix in UNAMBIGUOUS_PREFIXES:
            if peeled := prefix.peel(bare, wrapping):
                return self._read_content(number, *peeled, sure=sure)
        if entry := decode_text(bare):
            return self._read_entry(number, text, wrapping, entry, sure)
        if event := self._legacy.event(bare):
            return self._read_event(number, event, wrapping, "legacy audit text")
        if peeled := GO_LOG.peel(bare, wrapping) or LONE_TIME.peel(bare, wrapping):
            return self._read_content(number, *peeled, sure=sure)
        return self._read_prefixed(number, bare, wrapping, sure) or (sure and self._read_plain(number, text, wrapping))

    def _read_content(self, number: int, text: str, wrapping: Wrapping, sure: bool) -> bool:
        """What an envelope holds: a piece of a line, a line, or several."""
        if wrapping.partial or self.unfinished:
            key = wrapping.pod, wrapping.stream
            pieces = self.unfinished.pop(key, [])
            pieces.append(UnparsedLine(number, text, wrapping))
            if wrapping.partial:
                self.unfinished[key] = pieces
                return True
            number, text = pieces[0].number, "".join(piece.text for piece in pieces)
            wrapping, sure = replace(pieces[0].wrapping, partial=False), sure or len(pieces) > 1
        first, *others = lines_of(text)
        if not self._read_line(number, first, wrapping, sure):
            if not sure:
                return False
            self.assembler.add_unparsed(number, first, wrapping)
        for line in others:
            self.feed(number, line, wrapping)
        return True

    def _read_prefixed(self, number: int, text: str, wrapping: Wrapping, sure: bool) -> bool:
        """A prefix of no known form counts once a record has followed it, and then for stack traces too."""
        for length in self._prefixes.get(_first_word(text), ()):
            if (prefix := f"{text} "[:length]) in self._known:
                return self._read_content(number, text[length:], inside_prefix(prefix, wrapping), sure)
        prefix = unknown_prefix(text)
        if not prefix or not self._read_content(number, text[len(prefix) :], inside_prefix(prefix, wrapping), False):
            return False
        if len(self._known) < _MOST_PREFIXES:
            self._known.add(prefix)
            self._prefixes.setdefault(_first_word(prefix), set()).add(len(prefix))
        return True

    def _read_plain(self, number: int, text: str, wrapping: Wrapping) -> bool:
        """Free text with nothing but a time is a record if it says something of use, or the controller logs so."""
        if not wrapping.stamp or not text or continues(text) or unknown_prefix(f"_ {text}"):
            return False
        entry = plain_entry(text)
        # A level alone does not make it one, as libraries print their errors too.
        message_fields, _, _, name, _ = self.assembler.interpret(replace(entry, level=Level.INFO))
        by_go_log = wrapping.names[-1] == GO_LOG.name
        self._go_log_is_the_controllers |= by_go_log and bool(name)
        is_record = bool(name or message_fields.mark or message_fields.error) or (
            by_go_log and self._go_log_is_the_controllers
        )
        return is_record and self._read_entry(number, text, wrapping, entry, True)

    def _read_entry(self, number: int, text: str, wrapping: Wrapping, entry: Entry, sure: bool) -> bool:
        is_uptime = entry.stamp and entry.stamp[2] == MissingTimeParts.START
        if stamp := (wrapping.stamp or entry.stamp) if is_uptime else (entry.stamp or wrapping.stamp):
            self.assembler.add_log(number, text, wrapping, entry, stamp)
        elif sure:
            self.assembler.skip(number, text, NO_TIME)
        return bool(stamp) or sure

    def _read_json(self, number: int, text: str, wrapping: Wrapping) -> bool:
        if len(text) > MEGABYTE and text.count("{") + text.count("[") > len(text) // DENSEST_JSON:
            self.assembler.skip(number, text[:1000], "JSON of little else than brackets")
            return True
        if '"auditID"' in text:
            try:
                self.assembler.add_event(number, text, wrapping, decode_event(text), "audit JSON")
            except BAD_EVENT:
                pass  # it may still be a list of events, or one with odd fields
            else:
                return True
        document = parse_record(text)
        if isinstance(document, dict) and is_own_record(tuple(document)):
            return self._read_record(number, document, text, wrapping, 0)
        if document is not None:
            return self._read_document(number, document, text, wrapping, 0)
        # Several documents in a row, or a batch that is cut off.
        batch = _BATCH_START.match(text)
        parts = list(split_documents(text))
        if batch and parts[0][0] is None:
            parts = list(split_documents(text[batch.end() :]))
        return self._read_all(number, [(document, own, wrapping) for document, own in parts], 0)

    def _read_document(self, number: int, document: Any, text: str, wrapping: Wrapping, depth: int) -> bool:
        """`text` is the document's own, or "" if it has to be written anew."""
        if depth > DEEPEST_WRAPPING or not isinstance(document, dict | list | str):
            return False
        if isinstance(document, str):
            return self._read_content(number, document, wrapping, sure=wrapping.names[-1:] == ("Loki",))
        if isinstance(document, dict) and self._read_fields(number, document, text, wrapping, depth):
            return True
        parts = [(part, "", inner) for part, inner in members(document, wrapping)]
        if isinstance(document, list):
            return self._read_all(number, parts, depth)
        return sum(self._read_document(number, *part, depth + 1) for part in parts) > 0

    def _read_all(self, number: int, parts: list[tuple[Any, str, Wrapping]], depth: int) -> bool:
        """If any of these is a record, those that are not are skipped one by one."""
        unread = [part for part in parts if not self._read_document(number, *part, depth + 1)]
        if len(unread) == len(parts):
            return False
        for document, text, wrapping in unread:
            self.assembler.add_unparsed(number, text or to_json(document), wrapping)
        return True

    def _read_fields(self, number: int, fields: Fields, text: str, wrapping: Wrapping, depth: int) -> bool:
        if export := as_event(fields):
            return self._read_event(number, export[1], wrapping, export[0])
        if self._read_watched(number, fields, wrapping, depth):
            return True
        if inside := carried(fields, wrapping):
            if self._held is not None:
                self._held.append((number, fields, wrapping))
                return True
            if stamp := inside[1].stamp:
                self.envelope_times.append(stamp[0])
            if isinstance(inside[0], str):
                return self._read_content(number, *inside, sure=True)
            if self._read_document(number, inside[0], "", inside[1], depth + 1):
                return True
        if "Action" in fields and ("Package" in fields or "Test" in fields) and not is_own_record(tuple(fields)):
            self.assembler.draft.test_marks += filter(None, [mark_in_event(fields, number)])
            return True
        return self._read_record(number, fields, text, wrapping, depth)

    def _read_watched(self, number: int, fields: Fields, wrapping: Wrapping, depth: int) -> bool:
        # An object among log records is one that the program printed, and tells nothing of when it was stored.
        if self.assembler.draft.interpreted and fields.keys().isdisjoint(("at", TABLE_ROW)):
            return False
        if items := items_of(fields):
            return self._read_all(number, [(item, "", wrapping) for item in items], depth)
        if not (form := form_of(fields)):
            return False
        # Written anew, so that equal parts of two objects have equal bytes however they were indented.
        text = to_json(fields)
        try:
            self.assembler.add_watched(number, text, wrapping, decode_watch(text, form), form)
        except BAD_RECORD:
            self.assembler.skip(number, text, "A Kubernetes object or watch event with a missing or malformed field")
        return True

    def _read_record(self, number: int, fields: Fields, text: str, wrapping: Wrapping, depth: int) -> bool:
        entry = entry_of(fields)
        if not entry:
            return False
        if may_carry_line(entry):
            inner = wrapping_of(fields, wrapping, "JSON wrapper")
            # With no time of its own, it can only be an envelope.
            sure = not holds_record(entry.message) or not (depth or inner.stamp)
            if self._read_content(number, entry.message, inner, sure):
                return True
        if has_klog_body(fields):
            entry = with_klog_body(entry)
        if "kubernetes" in fields:
            wrapping = wrapping.inside("Fluent Bit", pod=pod_of(fields))
        return self._read_entry(number, text or to_json(fields), wrapping, entry, sure=not depth and "\n" not in text)

    def _read_event(self, number: int, event: Fields, wrapping: Wrapping, form: str) -> bool:
        text = to_json(event)
        try:
            self.assembler.add_event(number, text, wrapping, decode_event(text), form)
        except BAD_EVENT:
            self.assembler.skip(number, text, "An audit event with a missing or malformed field")
        return True


def read_lines(data: bytes, interpreter: Interpreter) -> RecordAssembler:
    """Every line of a block, the general way."""
    lines, width = rejoined([] if data.isspace() else list(enumerate(clean_lines(data))))
    if len(lines) <= LINES_OF_A_RUN_ON_PASTE:
        lines, plain = [(number, record) for number, line in lines for record in apart(line)], {}
    else:
        plain = plain_lines(lines, interpreter)
    assembler = _in_likeliest_order(lines, plain, interpreter)
    if width and assembler.draft.formats:
        assembler.draft.formats[(), f"wrapped at {width} columns"] = None
    return assembler


def _in_likeliest_order(
    lines: list[tuple[int, str]], plain: dict[int, PlainLine], interpreter: Interpreter
) -> RecordAssembler:
    """In a log that is newest first, the lines of one record may be upside down too."""
    reader = _read(lines, plain, interpreter)
    assembler, enveloped = reader.assembler, reader.envelope_times
    records = len(assembler.texts) - len(assembler.draft.skipped)
    if records < len(enveloped) and runs_backwards(np.array(enveloped)):
        upright = _read(lines, plain, interpreter, backwards=True).assembler
    elif (
        records < len(lines) and assembler.draft.runs_backwards() and not any(line.strip() == "{" for _, line in lines)
    ):
        upright = _read(lines[::-1], plain, interpreter).assembler
    else:
        return assembler
    if upright.plausibility() <= assembler.plausibility():
        return assembler
    upright.draft.reverse()
    return upright


def _read(
    lines: list[tuple[int, str]], plain: dict[int, PlainLine], interpreter: Interpreter, backwards: bool = False
) -> LineReader:
    reader = LineReader(interpreter, backwards)
    for number, line in lines:
        if known := plain.get(number):
            reader.assembler.add_interpreted(number, line, BARE, known)
        else:
            reader.feed(number, line)
    reader.close()
    return reader


_TOO_LONG_TO_BE_A_PART: Final = 100_000  # bytes; container runtimes and shippers split lines far sooner


def may_cut_between(before: bytes, after: bytes) -> bool:
    """Whether no record goes on from one of these lines into the next."""
    if all(len(line) > _TOO_LONG_TO_BE_A_PART and line[:1] + line[-2:] == b"{}\n" for line in (before, after)):
        return True
    first, second = LineReader(), LineReader()
    first.feed(0, clean_lines(before)[0])
    second.feed(0, clean_lines(after)[0])
    draft = second.assembler.draft
    return (
        not first.unfinished
        and not after[:1].isspace()
        and bool(draft.interpreted or draft.events or draft.watched or second.unfinished)
    )


def _first_word(text: str) -> str:
    return text[:100].partition(" ")[0].partition(":")[0].partition("\t")[0]
