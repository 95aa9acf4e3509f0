"""Finds the values of a Secret's `data` and `stringData`, however a program printed them. Keys stay readable."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Final

from viewer.model.patterns import lazy_pattern

Stretch = tuple[int, int]

QUOTED: Final = r"""(?:"(?P<double>(?:[^"\\]++|\\.)*+)"?|b?'(?P<single>(?:[^'\\\n]++|\\.)*+)'?)"""
"""A string whose closing quote may have been cut off. The group that matched holds its content."""

_SECRET_KIND: Final = lazy_pattern(r"""kind[\\"' :]{1,24}Secret(?:List)?\b|resource[\\"' :]{1,24}secrets\b""")
_CONFIG_MAP_REQUEST: Final = lazy_pattern(r"""resource[\\"' :]{1,24}configmaps\b""")
_PATCH_OF_DATA: Final = lazy_pattern(r"""path["']?\s*+:\s*+["']?/(?:data|stringData)\b|[\[,]\s*+\{\s*+"value":""")

_JSON_KEY: Final = lazy_pattern(r"""["'](data|stringData|string_data|value)["']\s*+:\s*+""")
_JSON_STRING: Final = lazy_pattern(QUOTED)
_JSON_ENTRY: Final = lazy_pattern(
    rf"""[{{,]\s*+["'][^"'\n]*+["']\s*+:\s*+(?:{QUOTED}|null|None|(?P<bare>[\w.-]++))\s*+"""
)

_YAML_KEY: Final = lazy_pattern(r"^([ +-]*+)(data|stringData|value):(?= |\r?$) *+([^\r\n]*+)\r?", re.MULTILINE)
_YAML_LINE: Final = lazy_pattern(r"""\n([+-]? *+)(["']?[\w.-]++["']?:(?= |\r?$) *+)?([^\r\n]*+)\r?""", re.MULTILINE)

# Go's %v and %#v, Java's toString, Rust's Debug and YAML's flow style.
_PRINTED_MAP: Final = lazy_pattern(
    r"""\b(?P<key>(?:[sS]tring_?)?[dD]ata)[:=] ?(?:Some\()?"""
    r"(?:map\[string\][\w\[\] ]{1,24}(?:\{\})?(?=\{)|map(?!\[string\]))?[\[{]"
)
_LONE_ENTRY: Final = lazy_pattern(
    r"""[ \t]++"?[\w.-]++"?: "?((?>(?:[A-Za-z0-9+/]{4})+)(?:[A-Za-z0-9+/]{2,3}==?)?)"?,?\s*+"""
)
_INVALID_DATA: Final = lazy_pattern(
    rf"\b(?:stringD|d)ata(?:\[[^\]\s]{{1,253}}\]|\.[\w.-]{{1,253}}): \w++ value: {QUOTED}"
)
_SHORTEST_BINARY: Final = 40  # characters of base64; no word is this long
_BRACKET: Final = lazy_pattern(r"[\[\]{}]")


def concerns_secret(text: str) -> bool:
    """Patches and typed Go objects name no kind, so the mere word counts, unless the request says otherwise."""
    return "secret" in text.lower() and bool(not _CONFIG_MAP_REQUEST.search(text) or _SECRET_KIND.search(text))


def find_secret_data(text: str, in_secret: bool) -> Iterator[Stretch]:
    keys = {"stringData", "StringData", "string_data"}
    if in_secret:
        keys |= {"data", "Data"}
        # The path may follow the value, or be cut off, so every value of such a patch is hidden.
        keys |= {"value"} if _PATCH_OF_DATA.search(text) else set()
    if any(key in text for key in keys):
        yield from _in_json(text, keys)
        yield from _in_yaml(text, keys)
        yield from _in_printed_maps(text, keys)
    if in_secret and " value: " in text:
        yield from (found.span(found.lastgroup or 0) for found in _INVALID_DATA.finditer(text))


def find_lone_entry(line: str) -> Stretch | None:
    """The base64 value of one indented line. A document that is cut off is kept line by line, each without its kind."""
    if not (found := _LONE_ENTRY.fullmatch(line)) or len(found[1]) % 4:
        return None
    is_text = (value := b64decode(found[1]).strip()).isascii() and value.decode().isprintable()
    return found.span(1) if is_text or found[1].endswith("=") or len(found[1]) >= _SHORTEST_BINARY else None


def _in_json(text: str, keys: set[str]) -> Iterator[Stretch]:
    position = 0
    while key := _JSON_KEY.search(text, position):
        position = key.end()
        if key[1] not in keys:
            continue
        if key[1] == "value" and (string := _JSON_STRING.match(text, position)):
            yield string.span(string.lastgroup or 0)
            position = string.end()
        while entry := _JSON_ENTRY.match(text, position):
            if entry.lastgroup:
                yield entry.span(entry.lastgroup)
            position = entry.end()


def _in_yaml(text: str, keys: set[str]) -> Iterator[Stretch]:
    position = 0
    while key := _YAML_KEY.search(text, position):
        position = key.end()
        if key[2] not in keys:
            continue
        if key[2] == "value":
            yield key.span(3)
        entry_indent = 0
        while (line := _YAML_LINE.match(text, position)) and (len(line[1]) > len(key[1]) or not line[0].strip()):
            position = line.end()
            entry_indent = entry_indent or len(line[1])
            opens_entry = len(line[1]) == entry_indent and not key[3]
            yield line.start(3) if opens_entry else line.end(1), line.end(3)


def _in_printed_maps(text: str, keys: set[str]) -> Iterator[Stretch]:
    position = 0
    while opening := _PRINTED_MAP.search(text, position):
        position = opening.end()
        if opening["key"] in keys:
            position = _closing_bracket(text, position)
            yield opening.end(), position


def _closing_bracket(text: str, position: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, position):
        depth += 1 if bracket[0] in "[{" else -1
        if not depth:
            return bracket.start()
    return len(text)
