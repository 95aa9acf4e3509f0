"""An envelope is what a collector puts around a log line. Envelopes nest, and are peeled from the outside in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct

from viewer.ingest.encodings.entry import TIME_KEYS, Entry, Fields, layout_of
from viewer.ingest.encodings.multiline import continues
from viewer.ingest.encodings.text import KLOG_START, RECORD_START
from viewer.ingest.otlp import fields_of, record_around, value_of
from viewer.ingest.timestamps import BROWSER, DATED, KIBANA, YEARLESS, Stamp, parse_stamp
from viewer.model.patterns import lazy_pattern


class Wrapping(Struct, frozen=True, gc=False):
    names: tuple[str, ...] = ()  # outermost first
    stamp: Stamp | None = None
    prompt: bool = False  # the stamp was taken as the line was written, and not when a buffer was flushed
    pod: str = ""
    stream: str = ""  # with `pod`: lines of one stream may continue each other
    partial: bool = False  # the stream's next line goes on where this one stops

    def inside(
        self,
        name: str,
        stamp: Stamp | None = None,
        prompt: bool = False,
        pod: str = "",
        stream: str = "",
        partial: bool = False,
    ) -> "Wrapping":
        """With one more envelope. An inner stamp is nearer to the truth, unless it lacks more."""
        if not stamp or (self.stamp and self.stamp[2] < stamp[2]):
            stamp, prompt = self.stamp, self.prompt
        return Wrapping((*self.names, name), stamp, prompt, pod or self.pod, self.stream + stream, partial)


BARE: Final = Wrapping()


# The table of envelopes that stand in front of a line.


_UTC: Final = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_ZONE: Final = r"(?:Z|[+-]\d\d:\d\d)"


@dataclass(frozen=True)
class Prefix:
    name: str
    pattern: re.Pattern[str]  # may name `time`, `pod`, `stream` and `partial`
    sample: str  # what stands in front of the line
    prompt: bool = False  # see Wrapping

    def peel(self, text: str, around: Wrapping) -> tuple[str, Wrapping] | None:
        found = self.pattern.match(text)
        if not found:
            return None
        part = found.groupdict("").get
        stamp, pod, stream = parse_stamp(part("time")), part("pod", ""), part("stream", "")
        return text[found.end() :], around.inside(self.name, stamp, self.prompt, pod, stream, bool(part("partial")))


def _prefix(name: str, pattern: str, sample: str, prompt: bool = False) -> Prefix:
    return Prefix(name, lazy_pattern(pattern, re.A), sample, prompt)


CRI: Final = _prefix(
    "CRI",
    rf"(?P<time>{_UTC}(?:\.\d+)?{_ZONE}) (?P<stream>stdout|stderr) (?:(?P<partial>P)|F)(?::\S*)?(?: |$)",
    "2026-03-04T10:15:00.123456789Z stderr F ",
    prompt=True,
)
UNAMBIGUOUS_PREFIXES: Final = (
    CRI,
    _prefix("kubectl --prefix", r"\[pod/(?P<pod>[^/\s]+)/(?P<stream>[^\]\s]+)\](?: |$)", "[pod/kiln-6f7d/manager] "),
    _prefix(
        "kubectl --timestamps",
        rf"(?P<time>{_UTC}\.\d{{9}}{_ZONE}) (?={RECORD_START})",
        "2026-03-04T10:15:00.123456789Z ",
        prompt=True,
    ),
    _prefix(
        "GitHub Actions",
        rf"(?:(?P<stream>[^\t]{{1,200}})\t[^\t]{{1,200}}\t\ufeff?|(?=\S+ (?![A-Z]{{3,5}}\s|AUDIT: )))"
        rf"(?P<time>{_UTC}\.\d{{7}}Z)(?: |$)",
        "e2e\tRun tests\t2026-03-04T10:15:00.1234567Z ",
    ),
    _prefix(
        "syslog",
        rf"(?:<\d+>)?(?P<time>{YEARLESS}|{DATED}) (?![A-Z]+ |info |debug |warn |error )[\w.-]+ "
        r"(?P<pod>[\w./@-]+)(?:\[\d+\]:|:(?= " + RECORD_START + r"))(?: |$)",
        "Mar 04 10:15:00 node-1 k3s[812]: ",
    ),
    _prefix(
        "syslog",
        rf"<\d+>1 (?P<time>{DATED}) \S+ (?P<pod>\S+) \S+ \S+ (?:-|\[.*?\]) ",
        "<30>1 2026-03-04T10:15:00.123Z node-1 k3s 812 - - ",
    ),
    _prefix("browser time", rf"(?P<time>{BROWSER}) ?", "Wed, Mar 4 2026 10:15:00 am"),
    _prefix(
        "time prefix",
        rf"\[?(?P<time>{DATED}|{KIBANA}|{YEARLESS}|\d{{13}}|\d{{19}})\]?(?:\t| +)"
        rf"(?:\{{(?:\w++=[^{{}}]*+)?\}} ++)?(?={RECORD_START})",
        "2026-03-04 10:15:00.123\t",
    ),
)
# These two are tried only after the encodings, whose headers begin the same way.
GO_LOG: Final = _prefix("Go log", rf"(?=\d{{4}}/)(?P<time>{DATED}) ", "2026/03/04 10:15:00 ")
LONE_TIME: Final = _prefix("time prefix", rf"\[?(?P<time>{DATED}|{YEARLESS})\]?(?:[ \t]|$)", "2026-03-04 10:15:00 ")

_INNER_START: Final = lazy_pattern(rf"(?<![\w\"'=-])(?:{RECORD_START}|\d\d-\d\d \d\d:\d\d:\d\d )|{KLOG_START}")
_STERN: Final = lazy_pattern(r"(?:[a-z0-9-]+ )?(?P<pod>[a-z0-9][a-z0-9.]*+-[a-z0-9.-]+) (?P<stream>[a-z0-9-]+) ")
_LOG_STREAM: Final = lazy_pattern(r"[a-z0-9][\w./]*+-[\w./-]++ ")  # after the time, in what `aws logs tail` prints
_LONGEST_PREFIX: Final = 400


def unknown_prefix(text: str) -> str:
    """What stands before something that looks like a record: stern's names, a node, grep's file name, a bullet."""
    found = _INNER_START.search(text, 1, _LONGEST_PREFIX)
    prefix = text[: found.start()] if found else ""
    return "" if '"' in prefix else prefix


def inside_prefix(prefix: str, around: Wrapping) -> Wrapping:
    if around.names == (LONE_TIME.name,) and _LOG_STREAM.fullmatch(prefix):
        return around.inside("CloudWatch", pod=prefix.rstrip())
    stern = _STERN.fullmatch(prefix)
    return around.inside("stern", pod=stern["pod"], stream=stern["stream"]) if stern else around.inside("line prefix")


# The table of JSON envelopes: objects that carry one log line, and documents that hold many.


@dataclass(frozen=True)
class Carrier:
    name: str
    content: str  # the key of the line, or of the object that a collector has made of it
    beside: tuple[str, ...]  # one of these keys must be there too
    sample: str  # LINE stands for the line, as a JSON string
    prompt: bool = False  # see Wrapping


_GO_TEST: Final = Carrier("go test -json", "Output", ("Action",), '{"Action":"output","Package":"kiln","Output":LINE}')
_DOCKER: Final = Carrier(
    "Docker", "log", ("stream",), '{"log":LINE,"stream":"stderr","time":"2026-03-04T10:15:00.1235Z"}', prompt=True
)
CARRIERS: Final = (
    _GO_TEST,
    Carrier("journald", "MESSAGE", (), '{"__REALTIME_TIMESTAMP":"1772619300123456","MESSAGE":LINE}', prompt=True),
    Carrier("Fluent Bit", "log", ("kubernetes", "date", "logtag"), '{"date":1772619300.123,"log":LINE}'),
    Carrier("Fluent Bit", "message", ("logtag",), '{"logtag":"F","message":LINE}'),
    _DOCKER,
    Carrier("stern", "message", ("podName", "container"), '{"message":LINE,"podName":"kiln-6f7d"}'),
    Carrier("Loki", "line", ("timestamp", "labels"), '{"line":LINE,"timestamp":"1772619300123456789"}'),
    Carrier("Grafana", "Line", (), '{"Time":"2026-03-04 10:15:00.123","Line":LINE}'),
    Carrier("Cloud Logging", "textPayload", (), '{"textPayload":LINE}', prompt=True),
    Carrier("Cloud Logging", "jsonPayload", (), '{"jsonPayload":{"message":LINE}}', prompt=True),
    # `gcloud logging tail` prints the protocol buffer's own names, and the severity as a number.
    Carrier("Cloud Logging", "text_payload", (), '{"text_payload":LINE}', prompt=True),
    Carrier("Cloud Logging", "json_payload", (), '{"json_payload":{"message":LINE}}', prompt=True),
    Carrier("CloudWatch", "@message", ("@timestamp", "@ptr"), '{"@timestamp":"2026-03-04 10:15:00","@message":LINE}'),
    Carrier("CloudWatch", "message", ("logStreamName", "ingestionTime", "id"), '{"logStreamName":"a","message":LINE}'),
    Carrier("Azure", "properties", ("category",), '{"category":"kube-audit","properties":{"log":LINE}}'),
    Carrier("Azure", "log_s", (), '{"log_s":LINE}'),
    Carrier("Azure", "LogMessage", (), '{"LogMessage":LINE}'),
    Carrier(
        "OTLP", "body", ("timeUnixNano", "observedTimeUnixNano"), '{"timeUnixNano":"0","body":{"stringValue":LINE}}'
    ),
    Carrier("JSON wrapper", "log", (), '{"log":LINE}'),
)

_TIME_KEYS: Final = (
    *TIME_KEYS,
    "__REALTIME_TIMESTAMP",
    "timeUnixNano",
    "observedTimeUnixNano",
    "TimeGenerated",
    "_time",
)
_POD_KEYS: Final = ("podName", "pod_name", "pod", "PodName", "logStreamName", "@logStream", "SYSLOG_IDENTIFIER")
_STREAM_KEYS: Final = ("stream", "Package", "containerName", "container")
_LABEL_KEYS: Final = ("kubernetes", "labels", "fields", "resource")
_FOREIGN_KEYS: Final = frozenset({"auditID", "AuditId", "protoPayload", "kubernetes", "textPayload"})
_SEVERITIES: Final = {100: "DEBUG", 400: "WARNING"} | dict.fromkeys((500, 600, 700, 800), "ERROR")
_HOLDS_RECORD: Final = lazy_pattern(rf"\s*(?:\x1b\[[\d;]*m)?(?:{RECORD_START})")
_DOCKER_PIECE: Final = 16_000  # Docker splits lines at 16 KiB; a shorter one has merely lost its newline


def carried(fields: Fields, around: Wrapping) -> tuple[Any, Wrapping] | None:
    """The line or object inside, if these fields are a known envelope and not a record themselves."""
    carrier = _carrier_of(tuple(fields))
    if not carrier:
        return None
    content = fields[carrier.content]
    if isinstance(content, list):  # journald's form for a line with colours in it
        content = bytes(byte & 0xFF for byte in content if isinstance(byte, int)).decode(errors="replace")
    elif carrier.name == "OTLP":
        content = value_of(content)
        if isinstance(content, str) and not holds_record(content):
            content = record_around(content, fields) or content
    elif carrier.name == "Cloud Logging" and isinstance(content, dict):
        content = _with_lifted_fields(content, fields)
    partial = fields.get("logtag") == "P"
    if isinstance(content, str) and not content.endswith("\n"):
        partial |= carrier is _GO_TEST or (carrier is _DOCKER and len(content.encode(errors="replace")) > _DOCKER_PIECE)
    return content, wrapping_of(fields, around, carrier.name, carrier.prompt, partial)


def _with_lifted_fields(payload: Fields, entry: Fields) -> Fields:
    """Cloud Logging moves a record's `severity` and time out of the payload and into the entry."""
    layout = layout_of(tuple(payload))
    if layout.message != "message" or len(payload) == 1:
        return payload
    if isinstance(severity := entry.get("severity"), int):
        entry = entry | {"severity": _SEVERITIES.get(severity, "INFO")}
    lifted = {"severity": not layout.level, "timestamp": not layout.time}
    return payload | {key: entry[key] for key, is_missing in lifted.items() if is_missing and key in entry}


def wrapping_of(fields: Fields, around: Wrapping, name: str, prompt: bool = False, partial: bool = False) -> Wrapping:
    stamp = next(filter(None, (parse_stamp(fields[key]) for key in _TIME_KEYS if key in fields)), None)
    return around.inside(name, stamp, prompt, pod_of(fields), _first_text(fields, _STREAM_KEYS), partial)


def pod_of(fields: Fields, depth: int = 2) -> str:
    inner = (fields[key] for key in _LABEL_KEYS if depth and isinstance(fields.get(key), dict))
    return _first_text(fields, _POD_KEYS) or next(filter(None, (pod_of(part, depth - 1) for part in inner)), "")


def holds_record(value: object) -> bool:
    return isinstance(value, str) and bool(_HOLDS_RECORD.match(value)) and not _is_only_a_time(value)


@lru_cache(1024)
def is_own_record(keys: tuple[str, ...]) -> bool:
    """Whether an object with these keys is plainly a log record: no audit event, and no envelope's work."""
    layout = layout_of(keys)
    return bool(layout.message == "msg" or (layout.message and layout.level)) and _FOREIGN_KEYS.isdisjoint(keys)


def may_carry_line(entry: Entry) -> bool:
    """Whether a JSON record's message may be a line of another log, and the record a mere envelope."""
    if "msg" in entry.fields:
        return False
    return holds_record(entry.message) or (not layout_of(entry.keys).level and continues(entry.message))


def members(document: Any, around: Wrapping) -> Iterator[tuple[Any, Wrapping]]:
    """The parts of a document that may be records, for one that is neither a record nor a known envelope."""
    if isinstance(document, list):
        if document and all(isinstance(cell, dict) and isinstance(cell.get("field"), str) for cell in document):
            yield {cell["field"]: cell.get("value") for cell in document}, around  # a row of CloudWatch Insights
        else:
            yield from ((item, around) for item in document if isinstance(item, dict | list) or holds_record(item))
    elif isinstance(labels := document.get("stream"), dict) and isinstance(document.get("values"), list):
        pairs = [pair for pair in document["values"] if isinstance(pair, list) and len(pair) >= 2]
        for pair in pairs[::-1] if pairs and str(pairs[0][0]) > str(pairs[-1][0]) else pairs:
            yield pair[1], around.inside("Loki", parse_stamp(pair[0]), pod=pod_of(labels))
    elif isinstance(columns := document.get("columns"), list) and isinstance(document.get("rows"), list):
        names = [str(column.get("name") if isinstance(column, dict) else column) for column in columns]
        yield from ((dict(zip(names, row, strict=False)), around) for row in document["rows"] if isinstance(row, list))
    elif isinstance(scopes := document.get("scopeLogs"), list):
        resource = document.get("resource")
        attributes = fields_of(resource.get("attributes") if isinstance(resource, dict) else None)
        pod, container = (_first_text(attributes, (f"k8s.{part}.name",)) for part in ("pod", "container"))
        yield scopes, around.inside("JSON wrapper", pod=pod, stream=container)
    elif parts := [value for value in document.values() if isinstance(value, dict | list) or holds_record(value)]:
        is_event_list = document.get("kind") == "EventList"
        wrapping = wrapping_of(document, around, "EventList" if is_event_list else "JSON wrapper")
        yield from ((part, wrapping) for part in parts)


@lru_cache(1024)
def _carrier_of(keys: tuple[str, ...]) -> Carrier | None:
    layout = layout_of(keys)
    for carrier in CARRIERS:
        if carrier.content in keys and (not carrier.beside or any(key in keys for key in carrier.beside)):
            # A collector may also merge the record's fields into its own.
            is_record = layout.message == "msg" or (
                layout.message and layout.level and carrier.content != "textPayload"
            )
            return None if is_record else carrier
    return None


def _first_text(fields: Fields, keys: tuple[str, ...]) -> str:
    for key in keys:
        if isinstance(value := fields.get(key), str):
            return value
    return ""


def _is_only_a_time(text: str) -> bool:
    return len(text) < 44 and "\t" not in text and not re.search(r"[A-Za-z]{4}", text) and bool(parse_stamp(text))
