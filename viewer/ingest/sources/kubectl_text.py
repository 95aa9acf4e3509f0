"""What kubectl prints as text: tables of Events and scrapes of `/metrics`, turned into JSON lines."""

import re
from collections.abc import Iterator
from typing import Any, Final

import orjson

from viewer.ingest.watch import SCRAPE, TABLE_ROW

_Lines = Iterator[tuple[int, str]]

# kubectl pads its columns with two spaces or more. A paste or an editor may have made those a tab.
_GAP: Final = re.compile(r" *\t\s*| {2,}")
_LONGEST_HEADER: Final = 2_000
_AGE: Final = re.compile(r"(?:\d{1,5}[ydhms])+")
_REPEATED: Final = re.compile(r"\(x(\d{1,9}) over (\w+)\)")
_SECONDS: Final = {"y": 365 * 86_400, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_LONGEST_AGE: Final = 20 * _SECONDS["y"]
_DESCRIBED: Final = re.compile(r"(Name|Namespace|Kind):\s+(\S+)\s*$")

_SAMPLE: Final = re.compile(r"(\w+)\{(.*)\} (\d[\d.e+]*)(?: \d+)?\s*$")
_LABEL: Final = re.compile(r'\b(\w++)="((?>(?:[^"\\]++|\\.)*))"')
_ANY_SAMPLE: Final = re.compile(r"# (?:HELP|TYPE|EOF)|[a-zA-Z_:][\w:]*(?:\{.*\})? (?:[-+]?[\d.eE+-]+|NaN|[-+]Inf)")
# For each counter of interest, the labels that give its subject and its result.
_COUNTERS: Final = {
    "controller_runtime_reconcile_total": ("controller", "result"),
    "workqueue_work_duration_seconds_count": ("name", ""),
    "workqueue_retries_total": ("name", ""),
    "rest_client_requests_total": ("", "code"),
    "apiserver_request_total": ("", "code"),
}
_START_TIME: Final = "process_start_time_seconds"  # tells of a restart between two scrapes
_STARTED: Final = re.compile(rf"{_START_TIME} (\d[\d.e+]*)")
_METRICS_START: Final = re.compile(rf"# (?:HELP|TYPE) \w+ |(?:{'|'.join(_COUNTERS)})\{{")

_KINDS_BY_COLUMN: Final = {"UP-TO-DATE": "deployments", "RESTARTS": "pods", "CLUSTER-IP": "services"}
_TABLE_HEADER: Final = re.compile(r"\s*(?:EVENT\s+)?(?:NAMESPACE\s+)?NAME\s+(?:[A-Z][A-Z()/ \t-]*\s)?AGE\b")
PLAIN_TABLE: Final = "A table from kubectl get, which has no times, fields or writers"


def is_event_table(line: str) -> bool:
    if len(line) > _LONGEST_HEADER or "{" in line or "REASON" not in (upper := line.strip().upper()):
        return False
    names = set(_GAP.split(upper))
    return {"TYPE", "REASON", "MESSAGE"} <= names and bool({"AGE", "LAST SEEN"} & names)


def is_metrics(line: str) -> bool:
    return bool(_METRICS_START.match(line))


def instead_of_table(header: str) -> str:
    """The reason to skip the header of a plain table, with the command that would have worked; "" for other lines."""
    if not _TABLE_HEADER.match(header):
        return ""
    columns = header.split()
    resource = next((kind for column, kind in _KINDS_BY_COLUMN.items() if column in columns), "KIND")
    flags = " -A" * ("NAMESPACE" in columns) + " -w -o json --output-watch-events --show-managed-fields"
    return f"{PLAIN_TABLE}. Use stormscope record, or: kubectl get {resource}{flags}"


def from_event_table(lines: _Lines) -> _Lines:
    """Of `kubectl get events`, `kubectl events` and `kubectl describe`. Other lines stay as they are."""
    names: list[str] = []
    described: dict[str, str] = {}
    for number, line in lines:
        if is_event_table(line):
            names = _GAP.split(line.strip().upper())
        elif names and (cells := _event_cells(names, line, described)):
            yield number, orjson.dumps({TABLE_ROW: cells}).decode()
        elif line.strip(" \t-") and line.strip() != "Events:":
            if found := _DESCRIBED.match(line):
                described = (described if found[1] != "Name" else {}) | {found[1].lower(): found[2]}
            yield number, line


def _event_cells(names: list[str], line: str, described: dict[str, str]) -> dict[str, Any] | None:
    cells = _GAP.split(line.strip())
    # Only a message has gaps of its own.
    message, last = names.index("MESSAGE"), len(cells) - (len(names) - names.index("MESSAGE") - 1)
    cells[message:last] = ["  ".join(cells[message:last])] if last > message else []
    # Empty cells leave no gap of their own. These are the columns that can be empty.
    for optional in ("SUBOBJECT", "SOURCE", "FROM", "NAMESPACE"):
        if len(cells) < len(names) and optional in names:
            cells.insert(names.index(optional), "")
    row = dict(zip(names, cells, strict=False))
    if row.get("TYPE") not in ("Normal", "Warning") or "MESSAGE" not in row:
        return None
    seen = row.get("LAST SEEN") or row.get("AGE", "")
    repeated, age = _REPEATED.search(seen), _seconds(seen)
    kind, _, name = row.get("OBJECT", "").partition("/")
    return {
        "age": age,
        "first_age": max(age, _seconds(repeated[2] if repeated else row.get("FIRST SEEN", ""))),
        "count": int(repeated[1]) if repeated else int(row["COUNT"]) if _is_count(row.get("COUNT", "")) else 1,
        "is_warning": row["TYPE"] == "Warning",
        "reason": row["REASON"],
        "message": row["MESSAGE"],
        "reporter": (row.get("FROM") or row.get("SOURCE", "")).partition(",")[0],
        "kind": kind or described.get("kind", "object"),
        "namespace": row.get("NAMESPACE", described.get("namespace", "")),
        "name": name or described.get("name", ""),
    }


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _seconds(age: str) -> int:
    """Of an age such as `5h10m`; 0 for `<unknown>`."""
    found = _AGE.match(age)
    parts = re.findall(r"(\d+)(\w)", found[0]) if found else []
    return min(sum(int(number) * _SECONDS[unit] for number, unit in parts), _LONGEST_AGE)


def from_metrics(lines: _Lines) -> _Lines:
    """One line for each scrape, with the counters of interest. A series that comes again starts the next scrape."""
    first, totals, series = 0, dict[tuple[str, str, str], int](), set[str]()
    starts: list[int] = []
    for number, line in lines:
        if (sample := _SAMPLE.match(line)) and sample[1] in _COUNTERS and (value := _count(sample[3])) is not None:
            if sample[1] + sample[2] in series:
                yield first, _scrape(totals, starts)
                totals, series = {}, set()
            first = first if series else number
            series.add(sample[1] + sample[2])
            labels = dict(_LABEL.findall(sample[2]))
            subject, result = (labels.get(label, "") for label in _COUNTERS[sample[1]])
            totals[sample[1], subject, result] = totals.get((sample[1], subject, result), 0) + value
        elif (started := _STARTED.match(line)) and (value := _count(started[1])) is not None:
            starts.append(value)
        elif not _ANY_SAMPLE.match(line):
            yield number, line
    yield first, _scrape(totals, starts) if totals else "Metrics without a counter of reconciles, retries or requests"


def _count(text: str) -> int | None:
    try:
        return int(value) if (value := float(text)) < 2**48 else None
    except ValueError:
        return None


def _scrape(totals: dict[tuple[str, str, str], int], starts: list[int]) -> str:
    """Takes the first of `starts`, as the next scrape may have given its own before any of its counters."""
    if starts:
        totals = totals | {(_START_TIME, "", ""): starts.pop(0)}
    cells = ("metric", "subject", "result", "value")
    return orjson.dumps({SCRAPE: [dict(zip(cells, (*key, n), strict=True)) for key, n in totals.items()]}).decode()
