"""The text encodings: klog, logfmt, and the layouts of console loggers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from viewer.ingest.encodings.entry import Entry, Fields, entry_of, layout_of, level_of
from viewer.ingest.encodings.json_text import parse_record
from viewer.ingest.timestamps import ANY_STAMP, klog_stamp, parse_stamp, uptime_stamp
from viewer.model.patterns import lazy_pattern

# `key=value` lists, as klog, logfmt and others write them.


QUOTED: Final = r'"(?>(?:[^"\\]++|\\.)*)"'

_PLAIN_PAIR: Final = lazy_pattern(r' ([^="]++)=(?:"([^"]*+)"|(\S*+))')
_PLAIN_PAIRS: Final = lazy_pattern(r'(?>(?: [^="\n]++=(?:"[^"\\]*+"|[^\s"<{\[(&]*+))*) ?')
_KEY: Final = lazy_pattern(rf'\s*+({QUOTED}|[^="\n]++)=')
_VALUE: Final = lazy_pattern(rf"({QUOTED})|<\n(.*?)\n ?>(?= |$)|(?=[^\s{{\[(]*+[{{\[(])|(\S*)", re.DOTALL)
_BRACKETS: Final = lazy_pattern(rf"{QUOTED}?|[{{\[(]|[}}\])]|\s")
_INDENT: Final = lazy_pattern(r"^(?:\t| {1,8})", re.MULTILINE)
_ESCAPE: Final = lazy_pattern(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|(.))", re.DOTALL)
_NAMED_ESCAPES: Final = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def parse_pairs(text: str) -> Fields:
    """From ` key=value key="value"`. Keys may hold spaces; of repeated keys, the first counts."""
    if _PLAIN_PAIRS.fullmatch(text):
        return {key: quoted or bare for key, quoted, bare in reversed(_PLAIN_PAIR.findall(text))}
    fields: Fields = {}
    position = 0
    while (key := _KEY.match(text, position)) and (found := _VALUE.match(text, key.end())):
        position = found.end()
        if found[1]:
            value = unquote(found[1])
        elif found[2] is not None:
            value = _INDENT.sub("", found[2])
        elif found[3] is not None:
            value = found[3]
        else:
            position = _end_of_brackets(text, position)
            value = text[key.end() : position]
        fields.setdefault(unquote(key[1]) if key[1][0] == '"' else key[1], value)
    return fields


def unquote(quoted: str) -> str:
    """The value of a Go string literal."""
    return _ESCAPE.sub(_unescape, quoted[1:-1]) if "\\" in quoted else quoted[1:-1]


def _unescape(found: re.Match[str]) -> str:
    if found[4]:
        return _NAMED_ESCAPES.get(found[4], found[4])
    return chr(int(found[1] or found[2] or found[3], 16))


def _end_of_brackets(text: str, start: int) -> int:
    """Where a struct, map or list ends: at the first space outside all brackets."""
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        depth += (token[0] in "{[(") - (token[0] in "}])")
        if depth <= 0 and token[0].isspace():
            return token.start()
    return len(text)


# klog text: a fixed header, then a structured, klogr or printf body.


KLOG_START: Final = r"[IWEF]\d{4} \d\d:\d\d:\d\d"
RECORD_START: Final = (
    rf'\{{\s*"|{KLOG_START}|\[?\d{{4}}[-/]\d\d[-/]\d\d[T ]\d\d:|\d\.\d+e\+\d\d\s|(?:time|ts|level)=|[A-Z]{{4}}\[\d'
)
"""How the records of most encodings begin."""

_HEADER: Final = lazy_pattern(r"([IWEF])(\d{4} \d\d:\d\d:\d\d)(?:\.(\d+))?\s++(?:\d++\s++)?[^\s\]]++\] ?", re.A)
_STRUCTURED: Final = lazy_pattern(rf'{QUOTED}(?=\s*+$| [^="\n]++=)', re.DOTALL)
_KLOGR: Final = lazy_pattern(r'(?:([^\s"]*?):? +)?(?="(?:msg|level|error|caller)"=)')
_NAMED_MESSAGE: Final = lazy_pattern(r"([\w.-]++(?>(?:/[\w.-]++)+)): ")


def decode_klog(text: str) -> Entry | None:
    header = _HEADER.match(text)
    if not header:
        return None
    logger, message, fields = _split(text[header.end() :])
    return Entry("klog", klog_stamp(header[2], header[3]), level_of(header[1]), logger, message, fields, tuple(fields))


def has_klog_body(fields: Fields) -> bool:
    """Whether the message is klog's body: Google's collector takes the header apart, and leaves the rest."""
    return fields.keys() - {"severity", "timestamp"} == {"message", "pid"}


def with_klog_body(entry: Entry) -> Entry:
    logger, message, fields = _split(entry.message)
    return Entry("klog", entry.stamp, entry.level, logger, message, fields, tuple(fields))


def _split(body: str) -> tuple[str, str, Fields]:
    if quoted := _STRUCTURED.match(body):
        message, fields = unquote(quoted[0]), parse_pairs(body[quoted.end() :])
        if "logger" not in fields and (named := _NAMED_MESSAGE.match(message)):
            return named[1], message[named.end() :], fields
        return fields.get("logger", ""), message, fields
    if '"=' in body and (klogr := _KLOGR.match(body)):
        fields = parse_pairs(body[klogr.end() :])
        return klogr[1] or fields.get("logger", ""), fields.get("msg", ""), fields
    return "", body.partition("\n")[0].rstrip(), {}


# The table of text encodings other than klog. The first that matches counts.


Parts = tuple[str, str, Fields]  # logger, message, fields

_WORDS: Final = "TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|SEVERE|CRITICAL|FATAL|DPANIC|PANIC|FINEST|FINER|FINE"
_TIME: Final = rf"(?P<time>{ANY_STAMP})"
_LEVEL: Final = rf"(?P<level>(?:{_WORDS}|{_WORDS.lower()})(?:[+-]\d+)?|(?:LEVEL|Level)\(-?\d+\))"
_LOGFMT: Final = lazy_pattern(r"[\w.@-]++=")
_FIELDS_START: Final = lazy_pattern(r'(?:^|\s)(?=\{\s*")')
_BROKEN_FIELDS: Final = lazy_pattern(r'\s\{"[\w .-]++": ')
_TEXT_FIELD: Final = lazy_pattern(r'"([\w ./-]++)": ?"((?>(?:[^"\\]++|\\.)*))"')
_PAIRS_START: Final = lazy_pattern(r"\s(?=[\w.-]++=)")
_CALLER: Final = lazy_pattern(r"\S+\.go:\d+")
_TAB_COLUMN: Final = lazy_pattern(r"(\S+)\t")
# With tabs turned to spaces, a logger shows by the gap after it, by its dots, or by the capital that follows.
_SPACED_COLUMN: Final = lazy_pattern(r"(\S++(?=  )|[a-z][\w/-]*+\.[\w./:-]++|[a-z][\w/-]*+(?= [A-Z][a-z])) ++(?=\S)")
_SPAN_FIELD: Final = lazy_pattern(r"([\w.]++)=(.*?)(?= [\w.]++=|$)")
_SPANS: Final = lazy_pattern(r"(?>(?:\w[\w -]*+(?:\{[^{}]*+\})?::?)+) ")
_SPAN: Final = lazy_pattern(r"\{([^{}]*+)\}")
_TARGET: Final = lazy_pattern(r"(\w++(?>(?:::\w++)*)): ")
_MOST_TRIES: Final = 4


def _plain(rest: str) -> Parts:
    return "", rest.partition("\n")[0].rstrip(), {}


def _with_pairs(rest: str) -> Parts:
    start = _PAIRS_START.search(rest := f" {rest}")
    if not start:
        return _plain(rest[1:])
    fields = parse_pairs(" " + rest[start.end() :].partition("\n")[0])
    return fields.get("logger", ""), rest[: start.start()].strip(), fields


def _with_spans(rest: str) -> Parts:
    """Rust's `span{key=value}:span: target: message key=value`."""
    found = _SPANS.match(rest)
    spans, rest = (found[0], rest[found.end() :]) if found and "{" in found[0] else ("", rest)
    target = _TARGET.match(rest)
    _, message, fields = _with_pairs(rest[target.end() :] if target else rest)
    for span in _SPAN.findall(spans):
        fields = fields | {key: value.strip('"') for key, value in _SPAN_FIELD.findall(span[:1000])}
    return target[1] if target else "", message, fields


def _console(rest: str) -> Parts:
    """zap's columns: a logger and a caller, both optional, then the message, then perhaps a JSON object."""
    head, fields = _split_off_json(rest.rstrip())
    column, logger = _TAB_COLUMN if "\t" in rest else _SPACED_COLUMN, ""
    for _ in range(2):
        if (found := column.match(head)) and (_CALLER.fullmatch(found[1]) or not logger):
            logger = logger if _CALLER.fullmatch(found[1]) else found[1]
            head = head[found.end() :]
    if not fields and "\t" not in rest:
        fields = _with_pairs(head)[2]
    return logger, head, fields


def _split_off_json(text: str) -> tuple[str, Fields]:
    if text.endswith("}"):
        tab = text.rfind("\t{")
        spaced = (found.end() for found, _ in zip(_FIELDS_START.finditer(text), range(_MOST_TRIES), strict=False))
        for start in (tab + 1,) if tab >= 0 else spaced:
            if isinstance(fields := parse_record(text[start:]), dict):
                return text[:start].rstrip(), fields
    # Fields that were cut off or edited by hand still say much.
    if broken := _BROKEN_FIELDS.search(text):
        pairs = _TEXT_FIELD.findall(text, broken.start())
        return text[: broken.start()].rstrip(), {key: unquote(f'"{value}"') for key, value in reversed(pairs)}
    return text, {}


@dataclass(frozen=True)
class Encoding:
    name: str
    header: re.Pattern[str]  # names `level`, and `time`, `uptime` and `logger` where it has them
    split: Callable[[str], Parts]  # for what follows the header
    sample: str  # a warning by the logger `kiln`, where it can have one, that says "no fuel"


def _encoding(name: str, header: str, split: Callable[[str], Parts], sample: str) -> Encoding:
    return Encoding(name, lazy_pattern(header, re.A), split, sample)


ENCODINGS: Final = (
    _encoding("zap console", rf"{_TIME}\t{_LEVEL}\t", _console, '1.7726193e+09\tWARN\tkiln\tno fuel\t{"try": 2}'),
    _encoding(
        "capnslog",
        rf"{_TIME} (?P<level>[CEWNIDT]) \| (?:(?P<logger>[\w./-]+): )?",
        _plain,
        "2026-03-04 10:15:00.123456 W | kiln: no fuel",
    ),
    _encoding(
        "zerolog",
        rf"{_TIME} (?P<level>TRC|DBG|INF|WRN|ERR|FTL|PNC|-\d) (?:\S+ > )?",
        _with_pairs,
        "2026-03-04T10:15:00Z WRN kiln/fire.go:8 > no fuel logger=kiln",
    ),
    _encoding(
        "logrus",
        rf"(?P<level>TRAC|DEBU|INFO|WARN|ERRO|FATA|PANI)\[(?:{_TIME}|(?P<uptime>\d{{1,9}}))\] ?",
        _with_pairs,
        "WARN[2026-03-04T10:15:00Z] no fuel        logger=kiln",
    ),
    _encoding(
        "Python logging",
        rf"\[{_TIME}\] (?P<logger>[\w.-]+) +\[{_LEVEL} *\] ",
        _plain,
        "[2026-03-04 10:15:00,123] kiln         [WARNING ] no fuel",
    ),
    _encoding(
        "Python logging",
        rf"{_TIME} [-|] (?:(?P<logger>[\w.-]+) [-|] )?{_LEVEL} +[-|] ",
        _plain,
        "2026-03-04 10:15:00,123 - kiln - WARNING - no fuel",
    ),
    _encoding(
        "Rust tracing",
        rf"{_TIME} +{_LEVEL} (?=[\w :]++(?:(?<=\w)\{{[\w.]+=)|\w++(?>(?:::\w++)*): )",
        _with_spans,
        "2026-03-04T10:15:00.123456Z  WARN firing{try=2}: kiln: no fuel",
    ),
    _encoding(
        "Rust env_logger",
        rf"\[{_TIME} {_LEVEL} +(?P<logger>[\w:]+)\] ",
        _plain,
        "[2026-03-04T10:15:00Z WARN  kiln] no fuel",
    ),
    _encoding(
        "log4j",
        rf"{_TIME} +(?:\[[^\]]*+\] +)?{_LEVEL} +(?:\d+ --- )?(?:\[[^\]]*+\] +){{0,2}}"
        r"(?P<logger>[\w.$]++)(?::\d+)? +[-:] ",
        _plain,
        "2026-03-04 10:15:00 WARN  kiln:38 - no fuel",
    ),
    _encoding(
        "log4j",
        rf"{_TIME} +{_LEVEL} +\[(?P<logger>[\w.$]+)\] \([^)]*+\) ",
        _plain,
        "2026-03-04 10:15:00,123 WARN  [kiln] (pool-1) no fuel",
    ),
    _encoding(
        "log4j",
        rf"{_TIME} +(?:[\w-]+ +)?(?P<logger>[A-Za-z][\w.$]*+) +\[{_LEVEL} *\] ?",
        _plain,
        "2026-03-04 10:15:00,123 57 kiln    [WARN ] no fuel",
    ),
    _encoding(
        "console text",
        rf"\[?{_TIME}\]?\s+(?:\[[^\]]*+\]\s+)??\[?{_LEVEL}(?: *\]:?\s*|\s+)",
        _console,
        '2026-03-04T10:15:00Z    WARN    kiln    no fuel {"try": 2}',
    ),
    _encoding(
        "console text",
        rf"\[?{_LEVEL}\]?\s+\[?{_TIME}\]?\s+",
        _console,
        "WARN 2026-03-04 10:15:00,123 kiln  no fuel",
    ),
    _encoding("Python logging", rf"{_LEVEL}:(?P<logger>[\w.]+):", _plain, "WARNING:kiln:no fuel"),
    _encoding("zap console", rf"{_LEVEL}\t", _console, "WARN\tkiln\tno fuel"),
)
_ANY_HEADER: Final = lazy_pattern(rf"\[?(?:\d|{_LEVEL}|[A-Z]{{4}}\[|[A-Z][a-z]{{2}} [ \d])")


def decode_text(text: str) -> Entry | None:
    if _LOGFMT.match(text):
        fields = parse_pairs(" " + text.partition("\n")[0])
        layout = layout_of(tuple(fields))
        return entry_of(fields, "logfmt") if layout.time or layout.level else None
    for encoding in ENCODINGS if _ANY_HEADER.match(text) else ():
        if header := encoding.header.match(text):
            named = header.groupdict()
            logger, message, fields = encoding.split(text[header.end() :])
            stamp = uptime_stamp(int(named["uptime"])) if named.get("uptime") else parse_stamp(named.get("time"))
            level = level_of(named["level"])
            return Entry(encoding.name, stamp, level, named.get("logger") or logger, message, fields, tuple(fields))
    return None


_EARLY_LEVEL: Final = lazy_pattern(rf"(?:\S++\s++){{0,4}}?[\[<(|]?({_WORDS})[\]>)|:]?\s")


def plain_entry(text: str) -> Entry:
    """Text with no header of a known form. A level in capitals among its first words still counts."""
    level = level_of(found[1] if (found := _EARLY_LEVEL.match(text)) else "info")
    logger, message, fields = _console(text) if text.endswith("}") else ("", text, _with_pairs(text)[2])
    return Entry("plain text", None, level, logger, message, fields, tuple(fields))
