"""Records that do not take exactly one line: stack traces, long values, and lines that were wrapped or run together."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final

from viewer.ingest.encodings.json_text import parse_json
from viewer.ingest.encodings.text import KLOG_START, QUOTED, RECORD_START, decode_klog
from viewer.ingest.timestamps import DATED
from viewer.model.patterns import lazy_pattern
from viewer.model.recording import Level

_EXCEPTION: Final = r"(?:Caused by: )?(?>(?:[\w$]++\.)*)[\w$]*(?:Exception|Error|Throwable)\b(?::|$)"
_STACK_LINE: Final = lazy_pattern(
    "|".join(
        [
            r"\s",
            r"(?=\S*?\.[\w(])\w[\w./~@%()*?\[\]{},-]*+(?:(?<=,) .*\))?$",  # a Go function
            r"goroutine \d+ |created by |panic[:(]|fatal error: |\[signal |runtime stack:",
            r"Traceback \(|During handling of |The above exception ",
            r"at [\w.$/<>]++\(|\.\.\. \d+ (?:more|common)|Caused by:|Suppressed:",
            r"/\S+\.go:\d+",
            r"Trace\[\d+\]: ",
            r"[}\])]++,?$",
            _EXCEPTION,
        ]
    )
)
_EXCEPTION_LINE: Final = lazy_pattern(rf"\s*({_EXCEPTION}.*)")
_DIFF_LINE: Final = lazy_pattern(r"[-+] \t|@@ -\d")  # of go-cmp, or unified
_DIFF_WITHIN: Final = 20  # lines of context before the first difference
_NO_MESSAGE: Final = lazy_pattern(rf"{RECORD_START}|```|~~~|[$%] |(?:===|---) [A-Z]{{3,}}|(?:ok|FAIL|PASS)\b")
_CONFLICT: Final = "Operation cannot be fulfilled"
_LONGEST_STACK_LINE: Final = 2_000


def lines_of_fields(first: str, following: Sequence[str]) -> int:
    """How many lines it takes to finish the record's own message and fields."""
    if first.endswith("=<"):
        ends = (index for index, line in enumerate(following) if _closes(line) and not line.endswith("=<"))
    elif "\t" in first and not first.endswith("}"):
        ends = (index for index, line in enumerate(following) if '\t{"' in line and line.endswith("}"))
    else:
        return 0
    return next(ends, -1) + 1


def lines_of_message(first: str, following: Sequence[str]) -> int:
    """How many lines a klog message in printf style goes on for: klog neither indents nor quotes those.

    Another writer may share the stream, so the message must show that more is to come: by a closing colon, by a diff,
    or, for a warning or an error, by a blank line before its next paragraph.
    """
    entry = decode_klog(first) if following else None
    if not entry or entry.fields or first.partition("] ")[2].startswith('"'):
        return 0
    has_paragraphs = entry.level >= Level.WARNING and not following[0]
    if not (first.rstrip().endswith(":") or has_paragraphs or any(map(_DIFF_LINE.match, following[:_DIFF_WITHIN]))):
        return 0
    return next((index for index, line in enumerate(following) if _NO_MESSAGE.match(line)), len(following))


def continues(line: str) -> bool:
    return bool(_STACK_LINE.match(line[:_LONGEST_STACK_LINE]))


def error_in(lines: Sequence[str]) -> str:
    """The line of a stack trace that says what went wrong."""
    conflicts = (line.strip() for line in lines if _CONFLICT in line)
    exceptions = (found[1] for line in lines if (found := _EXCEPTION_LINE.match(line[:_LONGEST_STACK_LINE])))
    return next(conflicts, "") or next(exceptions, "")


def _closes(line: str) -> bool:
    return line.lstrip(" ").startswith("> ") or line.strip(" ") == ">"


LINES_OF_A_RUN_ON_PASTE: Final = 50  # a longer text has plainly kept its line ends

NARROWEST_TERMINAL: Final = 40
_MOST_WRAPS: Final = 100
_HEADERS: Final = (
    rf"{KLOG_START}\.\d{{6}} +\d+ \S+\] ",
    rf"{DATED}\s+(?:DEBUG|INFO|WARN|ERROR)\s",
    r'time="?\d{4}-\S+ level=',
)
_ANY_HEADER: Final = lazy_pattern("|".join(_HEADERS))
_HEADER_OR_STRING: Final = lazy_pattern(rf"{QUOTED}?| (?P<gap>)(?={_ANY_HEADER.pattern})")
_FEWEST_RUN_TOGETHER: Final = 3  # a message may well quote one other record


def wrapped_documents(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The first and last line of each JSON object that is cut into pieces of one size."""
    last = -1
    for first in [index for index, line in enumerate(lines) if line[:2] == '{"']:
        if first > last and (end := _end_of_wrapped(lines, first)):
            yield first, (last := end)


def _end_of_wrapped(lines: Sequence[str], first: int) -> int | None:
    width = len(lines[first])
    for end in range(first + 1, min(first + _MOST_WRAPS, len(lines))) if width >= NARROWEST_TERMINAL else ():
        if lines[end].endswith("}") and parse_json("".join(lines[first : end + 1])):
            return end
        # The first piece may have had a prefix, and a space at the edge is often lost. The next record begins alike.
        if len(lines[end].encode(errors="replace")) < width - 1 or lines[end][:8] == lines[first][:8]:
            break
    return None


def apart(line: str) -> list[str]:
    """The records of a line that holds many with only spaces between them; or else just the line."""
    if not _ANY_HEADER.match(line):
        return [line]
    starts = [0, *(found.end() for found in _HEADER_OR_STRING.finditer(line) if found.lastgroup)]
    if len(starts) < _FEWEST_RUN_TOGETHER:
        return [line]
    return [line[start:end].rstrip() for start, end in pairwise([*starts, len(line)])]
