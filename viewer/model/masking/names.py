"""Finds credentials by the name that they are given.

A name alone proves little: `failed to get token: timeout` and `Secret prod/db-password: not found` are errors that
a reader needs. So after a colon and a space, and in prose, the value must look the part too.
"""

import re
from collections.abc import Iterator
from typing import Final

from viewer.model.masking.secret_data import QUOTED, Stretch
from viewer.model.patterns import lazy_pattern

_KEYS: Final = ("api", "access", "account", "private", "secret", "signing", "encryption", "license", "shared", "auth")
NAME_HINTS: Final = (
    *("pass", "pwd", "token", "cookie", "secret", "credential", "key-data", "_key", "tls.key"),
    *(f"{word}{gap}key" for word in _KEYS for gap in ("", "-")),
    *("api key", "access key", "env["),
)
"""In lower case. A text with none of them has no such name."""

_PASSWORD: Final = (
    r"passw(?:or)?d|passphrase|passcode|(?<![a-z])pwd(?!=/)|_pass|(?-i:(?<=[a-z])Pass)|(?<=[\"'?&.])pass(?=[\"'=])"
)
_NAME: Final = (
    rf"(?i:(?P<password>{_PASSWORD})|token|cookie"
    rf"|(?:{'|'.join(_KEYS)})[_-]?key(?:[_-]?data)?"
    r"|client-key-data|(?:client|jwt|shared|signing|session|hmac|app|api|webhook)-?secret|_secret|secret[_-]?value|token-secret\.value|tls\.key(?=[\"']))"
)
_BARE: Final = r"""(?P<bare>(?>(?:[^\s"'\\]++|\\(?![\\"nrt]))+))"""
_ASSIGNMENT: Final = lazy_pattern(
    rf"""{_NAME}(?:["']\s*+[:=]\s*+(?:\[\]string\{{|\[\s*+)?(?=b?["']|\d{{4}})"""
    rf"""|(?P<sign> ?= ?|:|:[ \t]++)(?![\s=]))(?:{QUOTED}|{_BARE})"""
)
_NEXT_ARGUMENT: Final = r"""["'],\s*+(?=["'][^-])|\s++- (?!-)| (?!-)"""  # in a JSON list, a YAML list, a shell
_FLAG: Final = lazy_pattern(rf"--[\w-]{{0,40}}?{_NAME}(?:{_NEXT_ARGUMENT})(?:{QUOTED}|{_BARE})")
_VARIABLE_NAME: Final = rf"[\w.-]{{0,80}}?(?:{_NAME}|SECRET|_KEY|CREDENTIALS)"
_VARIABLE: Final = lazy_pattern(
    rf"""[nN]ame["']?: ?["']?{_VARIABLE_NAME}["']?[,\s]++["']?[vV]alue["']?: ?(?:{QUOTED}|{_BARE})"""
)
_VARIABLE_VALUE_FIRST: Final = lazy_pattern(rf"""\{{\s*+"value": ?{QUOTED}(?=,\s*+"name": ?"{_VARIABLE_NAME}")""")
_IN_HEADER_MAP: Final = lazy_pattern(rf"""{_NAME}[:=]\[([^\[\]"'{{\n]{{1,4096}}+)\]""")  # as Go and Java print a list
_IN_ELEMENT: Final = lazy_pattern(rf"{_NAME}>([^<>\n]{{1,4096}}+)</")
_IN_PROSE: Final = lazy_pattern(
    rf"""(?:{_NAME}|(?i:api key|access key))(?: is| was| of| to)? """
    r"""(?:"(?P<double>[^"\n]{1,512}+)"|'(?P<single>(?>(?:[^'\n]++|'')+))'|`(?P<ticked>[^`\n]{1,512}+)`"""
    r"|(?P<word>(?=\w{0,99}\d)(?=\w{0,99}[a-zA-Z])\w{8,512}+)(?![./:=-]\w|=))"
)
_OBJECT_NAME: Final = lazy_pattern(r"[a-z_]+|[A-Z_]+|\W{1,3}|[a-z0-9.]*+[/:-][a-z0-9./:-]*+|.{1,5}")
# The API server quotes the value that it refuses.
_INVALID: Final = lazy_pattern(rf"(?:{_NAME}(?:\.value|\])?|env\[\d++\]\.value): \w++ value: {QUOTED}")

# A credential's name may stand for an object, which holds the credential itself or says where it is kept.
_HOLDER: Final = lazy_pattern(
    rf"""(?:(?P<sure>{_NAME})|(?i:credentials?|secret))["']?[:=] ?"""
    r"(?:(?:map\[|&?[\w.]{0,40}+\{)(?P<braced>[^{}\[\]]{0,2000}+)"
    r"|\r?\n(?P<indent> ++)(?P<block>[^\n]*+(?>(?:\n(?P=indent)[^\n]*+){0,20})))"
)
_MEMBER: Final = lazy_pattern(rf"""(?<![\w.-])(?P<key>[\w.-]++)["']?[:=] ?(?:{QUOTED}|(?P<bare>[^\s,"'\\]++))""")
_ITSELF: Final = lazy_pattern(r"(?i:value|plain(?:_?text)?|raw|literal|inline)")
_ABOUT_IT: Final = lazy_pattern(
    r"(?i:name|namespace|key|kind|ref|path|file|type|audience|version|group|mode|source|policy|time|timestamp|seconds|ttl"
    r"|length|url|description|format|pattern|optional|enabled|user|uid|status|reason|message|property)\Z|(?:At|Id|ID)\Z"
)
_ANY_NAME: Final = lazy_pattern(rf"(?i:(?=[_acehjlpstw])(?={_NAME}|api key|access key|credential|secret|env\[))")
_STEMS: Final = ("pass", "pwd", "token", "cookie", "key", "secret", "credential", "env[")  # each such name has one
_LONGEST_BEFORE_STEM: Final = len("encryption_")
_YAML_KEY_START: Final = lazy_pattern(r"(?:\A|\n)[ +-]*+[\w.-]*+\Z")
_LONGEST_YAML_KEY: Final = 120
_LINE_END: Final = lazy_pattern(r"""[ \t]*+(?:[\r\n"]|\\+n|\Z)""")
_LETTERS_AND_DIGITS: Final = lazy_pattern(r"(?=.*\d)(?=.*[a-zA-Z]).{6,}(?<!:)")
_AFTER_A_STRING: Final = lazy_pattern(r",\s*+\Z|[}\]]++,?\s*+\Z|\s++[\w.]++=\Z")
_NO_VALUE: Final = lazy_pattern(r"[*<]?(?i:true|false|null|nil|none|masked)\b|[{\[&|]|\(\*")
_CLOSING_PUNCTUATION: Final = ",;)]}>"


def find_named(text: str) -> Iterator[Stretch]:
    # Names are few, so the text is searched for them once, and each pattern is tried only there.
    names = _starts_of_names(text)
    yield from _in_prose(_matches(_IN_PROSE, text, names))
    yield from _in_holders(_matches(_HOLDER, text, names))
    for pattern in (_IN_HEADER_MAP, _IN_ELEMENT, _INVALID):
        yield from (found.span(found.lastindex or 0) for found in _matches(pattern, text, names))
    assignments = [*_matches(_ASSIGNMENT, text, names), *_FLAG.finditer(text)]
    if "alue" in text:
        yield from (found.span("double") for found in _VARIABLE_VALUE_FIRST.finditer(text))
        assignments += _VARIABLE.finditer(text)
    for found in assignments:
        if found.lastgroup == "bare":
            yield from _bare_value(found)
        elif not _opens_with_closing_quote(found):
            yield found.span(found.lastgroup or 0)


def _starts_of_names(text: str) -> list[int]:
    """Stems are far quicker to look for, but only in ASCII does a lower-case copy show them all, and in place."""
    if not text.isascii():
        return [found.start() for found in _ANY_NAME.finditer(text)]
    lower, near = text.lower(), set[int]()
    for stem in _STEMS:
        place = -1
        while (place := lower.find(stem, place + 1)) >= 0:
            near.update(range(max(place - _LONGEST_BEFORE_STEM, 0), place + 1))
    return [start for start in sorted(near) if _ANY_NAME.match(text, start)]


def _matches(pattern: re.Pattern[str], text: str, starts: list[int]) -> Iterator[re.Match[str]]:
    """Those that begin at one of these places and do not overlap."""
    end = 0
    for start in starts:
        if start >= end and (found := pattern.match(text, start)):
            end = found.end()
            yield found


def _in_prose(matches: Iterator[re.Match[str]]) -> Iterator[Stretch]:
    """`password "x"`. After `token`, what looks like the name of an object or a plain word is taken for one."""
    for found in matches:
        is_name = not found["password"] and _OBJECT_NAME.fullmatch(found[found.lastgroup or 0])
        if not is_name and not _opens_with_closing_quote(found):
            yield found.span(found.lastgroup or 0)


def _in_holders(matches: Iterator[re.Match[str]]) -> Iterator[Stretch]:
    """`password: {value: x}`, but not `password: {secretKeyRef: {name: db}}`."""
    for holder in matches:
        for member in _MEMBER.finditer(holder.string, *holder.span(holder.lastgroup or 0)):
            key, value = member["key"], member.lastgroup or 0
            # The lines after an empty value in YAML may be its siblings, so only the surest keys count there.
            is_held = _ITSELF.fullmatch(key) or (holder["sure"] and holder["braced"] and not _ABOUT_IT.search(key))
            if is_held and not (value == "bare" and (_NO_VALUE.match(member[value]) or member[value].isdecimal())):
                yield member.span(value)


def _opens_with_closing_quote(found: re.Match[str]) -> bool:
    """As in `{"msg":"no token:","next":…`, where the quote ends the string that holds the name."""
    return bool(_AFTER_A_STRING.match(found[found.lastgroup or 0]))


def _bare_value(found: re.Match[str]) -> Iterator[Stretch]:
    sign = found.groupdict().get("sign") or ""
    value = found["bare"]
    kept = value.rstrip(_CLOSING_PUNCTUATION)
    if _NO_VALUE.match(value):
        return
    if not sign.startswith(":") or sign == ":" or _reads_as_value(found, kept):
        yield found.start("bare"), found.start("bare") + len(kept)


def _reads_as_value(found: re.Match[str], value: str) -> bool:
    """Whether the word after `name: ` is a value, and not the start of the next clause."""
    if _LETTERS_AND_DIGITS.fullmatch(value):
        return True
    before = found.string[max(found.start() - _LONGEST_YAML_KEY, 0) : found.start()]
    stands_alone = found["password"] or _YAML_KEY_START.search(before)
    return bool(stands_alone and _LINE_END.match(found.string, found.end()))
