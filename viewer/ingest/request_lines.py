"""The line that an API server logs for each request from `-v=3` on. It is nearly an audit event without bodies.

klog writes neither year nor zone, so these lines stay log records until their times are complete.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from viewer.ingest.audit import BAD_EVENT, Event, columns_of, decode_event, event_table, target_of
from viewer.ingest.encodings.entry import Fields
from viewer.ingest.encodings.json_text import parse_json, to_json
from viewer.ingest.encodings.text import decode_klog, parse_pairs
from viewer.ingest.intake import SourceRows
from viewer.ingest.limits import LONGEST_OPERATION
from viewer.ingest.rows import Interner, Rows
from viewer.model.recording import AuditEvents, Verb
from viewer.model.table import Array
from viewer.model.units import parse_duration

_MESSAGE: Final = re.compile(r'HTTP$|verb="[A-Z]+" URI="/|[A-Z]{3,6} /\S*: \(\d')  # from 1.19; 1.18; before
_PRINTED: Final = re.compile(
    r"(?P<verb>[A-Z]+) (?P<URI>\S+): \((?P<latency>\S+)\) (?P<resp>\d{3})?(?: \[(?P<userAgent>.*) (?P<srcIP>\S+)\]$)?"
)
_VERBS: Final = {"POST": "create", "PUT": "update", "APPLY": "patch"}
_WATCH: Final = re.compile(r"[?&]watch=(?:true|1)\b|^/apis?/(?:[^/]+/){1,2}watch/")


def with_request_lines(gathered: Sequence[SourceRows], tables: list[Rows], interner: Interner) -> list[Rows]:
    """The same tables, with such lines as audit events. One whose request an audit log has stays a log record."""
    texts, messages = list(interner), np.concatenate([rows.logs.message for rows in tables])
    wanted = [text for text in np.flatnonzero(np.bincount(messages)).tolist() if _MESSAGE.match(texts[text])]
    if not wanted:
        return tables
    audited = np.concatenate([rows.audit.audit_id for rows in tables])
    return [
        _converted(source, rows, np.flatnonzero(np.isin(rows.logs.message, wanted)), audited, interner)
        for source, rows in zip(gathered, tables, strict=True)
    ]


def _converted(source: SourceRows, rows: Rows, lines: Array, audited: Array, interner: Interner) -> Rows:
    lines = lines[np.argsort(rows.logs.record[lines])]
    texts = _texts(source, rows.logs.record[lines])
    parsed = {line: request for line, text in zip(lines.tolist(), texts, strict=True) if (request := _request_in(text))}
    if not parsed:
        return rows
    lines, (events, latencies) = np.array(list(parsed)), zip(*parsed.values(), strict=True)
    time = rows.logs.time[lines]
    audit = event_table(columns_of(events), rows.logs.record[lines], interner).updated(
        time=time, received=time - latencies
    )
    # Controllers and metrics adapters serve requests with the same library, but those are not the cluster's.
    if not ((audit.resource != 0) & ((audit.group == 0) | (audit.verb >= Verb.CREATE))).any():
        return rows
    new = ~np.isin(audit.audit_id, audited)
    source.formats["API server request lines"] = None
    logs = rows.logs.take(np.setdiff1d(np.arange(len(rows.logs)), lines[new]))
    return replace(rows, logs=logs, audit=AuditEvents.concat([rows.audit, audit.take(new)]))


def _texts(source: SourceRows, records: Array) -> Iterator[str]:
    """Of these records, which are in order. Each page is read once."""
    first = 0
    for page in source.pages:
        own = records[slice(*np.searchsorted(records, [first, first + len(page)]))] - first
        first += len(page)
        if len(own):
            data = page.content.read(0, int(page.starts[-1] + page.sizes[-1]))
            for start, size in zip(page.starts[own].tolist(), page.sizes[own].tolist(), strict=True):
                yield data[start : start + size].decode(errors="replace").rstrip()


def _fields_in(text: str) -> Fields:
    if not (entry := decode_klog(text)):
        return fields if isinstance(fields := parse_json(text), dict) else {}
    printed = _PRINTED.match(entry.message)
    return printed.groupdict("") if printed else entry.fields or parse_pairs(" " + entry.message.rstrip(": "))


def _request_in(text: str) -> tuple[Event, int] | None:
    """The event, without its times, and how long the request took, in nanoseconds."""
    fields = _fields_in(text)
    method, uri, code = fields.get("verb"), fields.get("URI"), str(fields.get("resp"))
    if not isinstance(method, str) or not isinstance(uri, str):
        return None
    target, verb = target_of(uri), _VERBS.get(method, method.lower())
    if verb in ("get", "list") and target:
        verb = "watch" if _WATCH.search(uri) else "get" if "name" in target else "list"
    elif verb == "delete" and "name" not in target:
        verb = "deletecollection"
    event = {
        "verb": verb,
        "auditID": fields.get("audit-ID") or f"{text[1:21]} {verb} {uri}",
        "requestURI": uri,
        "userAgent": fields.get("userAgent") or fields.get("UserAgent", ""),
        "sourceIPs": [str(fields.get("srcIP", "")).rpartition(":")[0].strip("[]")],
        "responseStatus": {"code": int(code)} if re.fullmatch(r"[1-5][0-9][0-9]", code) else {},
    }
    latency = parse_duration(str(fields.get("latency"))) or 0
    try:
        return decode_event(to_json(event)), latency if latency < LONGEST_OPERATION else 0
    except BAD_EVENT:
        return None
