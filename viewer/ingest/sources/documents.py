"""Exports that are not written line by line, CSV, YAML and tables, turned into JSON lines."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Final

from viewer.ingest.encodings.entry import Fields
from viewer.ingest.encodings.json_text import parse_json, to_json
from viewer.ingest.limits import DEEPEST_DOCUMENT, LONGEST_LINE
from viewer.ingest.sources.kubectl_text import from_event_table, from_metrics, is_event_table, is_metrics

NumberedLines = Iterator[tuple[int, str]]
Converter = Callable[[NumberedLines], NumberedLines]

_LOG_COLUMNS: Final = re.compile(
    r"(?i)@?message|msg|line|log|log_s|logmessage|textpayload|_raw|content|auditid|protopayload\.\w+|jsonpayload\..+"
    r"|objectref\.resource|requesturi"
)
_COLUMN_NAME: Final = re.compile(r"[\w@. /\[\]()-]{0,120}")
_LATEST_HEADER: Final = 12  # lines; a title or a shell prompt may stand above it
_JSON_NUMBERS: Final = ("code", "generation")
_YAML_KEY: Final = re.compile(
    r"^[ -]*(?:auditID|protoPayload|textPayload|jsonPayload|resourceVersion|managedFields|involvedObject):(?: |$)",
    re.MULTILINE,
)
_YAML_START: Final = re.compile(r"(?:- +)?[\"']?[@\w./-]+[\"']?:(?: |$)")
_YAML_BREAK: Final = re.compile(r"---|\.\.\.$|```|[$%>] |PS .*> ")


def converter_for(head: list[str]) -> tuple[str, Converter] | None:
    """The format's name and its converter, for a text with these first lines."""
    if any(map(is_metrics, head[:_LATEST_HEADER])):
        return "Prometheus text", from_metrics
    if any(map(is_event_table, head)):
        return "kubectl text", from_event_table
    if any(map(_delimiter_of, head[:_LATEST_HEADER])):
        return "CSV", _from_csv
    content = (line for line in head if line.strip() and not line.startswith("#") and not _YAML_BREAK.match(line))
    if any(map(_YAML_START.match, islice(content, 2))) and _YAML_KEY.search("\n".join(head)):
        return "YAML", _from_yaml
    return None


def _delimiter_of(line: str) -> str:
    """The delimiter, if the line is the header of a table of log records."""
    if ":" in line[:20_000]:  # as nearly every record has, and no name of a column
        return ""
    for delimiter in ",;\t":
        names = [name.strip('" ') for name in line[:20_000].split(delimiter)]
        if (
            (len(names) > 1 or names == ["@message"])
            and all(map(_COLUMN_NAME.fullmatch, names))
            and any(map(_LOG_COLUMNS.fullmatch, names))
        ):
            return "" if any(name[:1].isdigit() for name in names) else delimiter
    return ""


def _from_csv(lines: NumberedLines) -> NumberedLines:
    for number, line in lines:
        if delimiter := _delimiter_of(line):
            break
        yield number, line
    else:
        return
    names = [name.strip('" ').removesuffix(" [UTC]") for name in line.split(delimiter)]
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    taken: list[tuple[int, str]] = []  # the lines of one row, as a quoted cell may go on over several

    def texts() -> Iterator[str]:
        for numbered in lines:
            taken.append(numbered)
            yield numbered[1] + "\n"

    rows = csv.reader(texts(), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    while True:
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            cells = []
        if len(cells) == len(names) and any(cells):
            yield taken[0][0], to_json(_row(names, cells))
        else:
            yield from ((number, line.strip(delimiter)) for number, line in taken)
        taken.clear()


def _row(names: list[str], cells: list[str]) -> Fields:
    row: Fields = {}
    for name, cell in zip(names, cells, strict=True):
        if cell:
            # Cloud Logging's columns are paths, but the name of a label may hold dots itself.
            path = name.split(".", 1 if name.startswith("labels.") else DEEPEST_DOCUMENT)
            parent = row
            for key in path[:-1]:
                child = parent.setdefault(key, {})
                parent = child if isinstance(child, dict) else {}
            parent[path[-1]] = _cell(cell, path[-1]) if len(path) > 1 or name.endswith("Payload") else cell
    return row


def _cell(text: str, key: str) -> Any:
    if text[0] in "{[" or text.lower() in ("true", "false") or (key in _JSON_NUMBERS and text.isdecimal()):
        value = parse_json(text if text[0] in "{[" else text.lower())
        return text if value is None else value
    return text


def _from_yaml(lines: NumberedLines) -> NumberedLines:
    document: list[tuple[int, str]] = []
    is_list = False
    for number, line in lines:
        # The items of a list at the top are read one by one, so that each has its own line number.
        if _YAML_BREAK.match(line) or (is_list and line.startswith("- ")):
            yield from _yaml_document(document)
            document = []
        if _YAML_BREAK.match(line):
            yield number, "" if line.startswith(("---", "...")) else line
        elif document or (line.strip() and not line.startswith("#")):
            is_list = is_list if document else line.startswith("- ")
            document.append((number, line))
    yield from _yaml_document(document)


def _yaml_document(lines: list[tuple[int, str]]) -> NumberedLines:
    """One line of JSON; or else the lines as they are, to be skipped."""
    from viewer.ingest.sources.yaml_text import as_json  # most runs never need a YAML parser

    if converted := as_json("\n".join(line for _, line in lines)):
        yield lines[0][0], converted
    else:
        yield from lines
