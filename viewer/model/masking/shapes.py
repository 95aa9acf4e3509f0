"""Finds credentials by their own shape, or by their place in a URL, a header, an SQL statement or a command line."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from viewer.model.masking.secret_data import Stretch
from viewer.model.patterns import lazy_pattern


class _Shape(NamedTuple):
    hints: tuple[str, ...]  # in lower case; a text with none of them is not searched
    pattern: re.Pattern[str]  # the last group that matched is the credential


def _shape(hints: str, pattern: str) -> _Shape:
    return _Shape(tuple(hints.split("|")), lazy_pattern(pattern))


_NO_DIGEST: Final = r"(?!sha\d{3}:)"  # after the `@` of an image
_SQL_STRING: Final = r"""(?:[NE]?'((?>(?:[^'\n]++|'')*))|"([^"\n]*+))"""
_GAP: Final = r"""(?:["'], ?+(?=["'])|\s++- | ++)"""  # between arguments: in a JSON list, a YAML list, a shell
_ARGUMENT: Final = r"""(?:'([^'\n]++)|"([^"\n,\]}][^"\n]*+)|([^\s"'\\-][^\s"'\\]*+))"""
_USER_AND_PASSWORD: Final = r"""["']?[^\s:"'\\]{1,256}+:(?!//)([^\s"'\\]++)"""


def _option(programs: str, letter: str, gap: str = _GAP) -> _Shape:
    """A short option that takes a password in these programs, and something else in others."""
    return _shape(programs, rf"""\b(?:{programs})[^|;&]{{0,400}}?[\s"']-{letter}{gap}{_ARGUMENT}""")


# Some groups are `(?>(?:…)+)` and not `(?:…)++`, which Python before 3.11.5 gets wrong when a round fails halfway.
_SHAPES: Final = (
    # Tokens and keys
    _shape("eyj", r"(eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{4,}+(?:\.[\w-]*+)*+)"),  # a JSON web token
    _shape(
        "private key",
        r"BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?>(?:\s|\\++[nr])*)"
        r"((?>(?:[\w+/=:,]++|-(?!-)|(?>(?:\s|\\++[nr])+)(?!-))+))",
    ),
    _shape("ls0t", r"(LS0tLS1CRUdJTi(?:BSU0Eg|BQUklW|BFQyBQ|BPUEVO|BFTkNS)[\w+/=]++)"),  # such a key in base64
    _shape(
        "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|xox|aiza|sha256~|hvs.|sk-|sk_|ya29.|dckr_pat_|age-secret-key-",
        r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|sha256~|hvs\.|sk[-_](?:ant|proj|live)|ya29\.|dckr_pat_"
        r"|AGE-SECRET-KEY-)[\w-]{20,}+)",
    ),
    _shape("akia|asia", r"\b(A[KS]IA[A-Z0-9]{16}\b)"),
    _shape('"auth', r'"auth": ?"([\w+/]{8,}+=*+)"'),  # in a Docker configuration
    # These words mostly lead to the name of an object, which has no capitals, and seldom a long word with a digit.
    _shape(
        "secret|credential",
        r"""\b(?:secret|credentials?)["']?[:=] ?["']?(?=[\w+/-]{0,99}\d)"""
        r"((?=[\w+/-]{0,99}[A-Z]|\w{12,99}+(?![./-]))[\w+/-]{12,}+=*+)",
    ),
    # URLs and connection strings. Digits and a slash after the colon are a port and a path.
    _shape("://", rf"""://[^\s/:@"'\[]{{0,256}}+:([^\s/"'\\]{{1,512}}|(?!\d*+/)[^\s"'\\@]{{1,512}}+)@{_NO_DIGEST}"""),
    _shape(
        "://", rf"://((?=[\w.~%+=-]{{20}}|[\w.~%+=-]{{0,19}}\d)[\w.~%+=-]{{10,512}}+)(?::x-oauth-basic|:)?@{_NO_DIGEST}"
    ),
    _shape("@tcp(", r""":([^\s:"'\\]{1,512})@tcp\("""),
    _shape("sig=|signature=", r"""[?&](?i:sig|signature|x-amz-signature|x-goog-signature)=([^\s&"'\\]++)"""),
    _shape(
        "key=|code=|auth=|secret=|jwt=",
        r"""[?&](?i:(?:[a-z]{1,20}[_-])?key|code|auth|secret|jwt)=(?=[\w.~%+=-]{0,99}[\dA-Z])([\w.~%+=-]{8,}+)(?!/)""",
    ),
    _shape(
        "hooks.slack.com|/api/webhooks/|webhook.office.com|api.telegram.org",
        r"(?:hooks\.slack\.com/\w++/|discord(?:app)?\.com/api/webhooks/|webhook\.office\.com/\w++/|api\.telegram\.org/bot)"
        r"([\w/@:-]++)",
    ),
    # Headers, also as Go, Python and JSON print a map of them
    _shape(
        "authorization",
        r"""(?i:authorization["']?(?:[:=]|, ) ?(?:\[\]string\{|\[)?["']?"""
        r"""(?:(?:bearer|basic|token|negotiate|api-?key|splunk|ssws) ++"""
        r"""|(?=[\w.~+/=-]{0,99}\d)(?=[\w.~+/=-]{12,}+[^ ]|[\w.~+/=-]{12,}+$)))"""
        r"""([^\s"'\\\],]++)""",
    ),
    _shape("bearer ", r"(?i:bearer )((?=[\w.~+/=-]{20}|[\w.~+/=-]{0,19}\d)[\w.~+/=-]{8,}+)"),
    _shape("cookie", r"""(?i:cookie)["']?: ?(?:\[\]string\{|\[)?["']?([\w.-]{1,99}+=[^\r\n"'\\\]]++)"""),
    # SQL
    _shape("identified ", rf"(?i:identified (?:with \w++ )?(?:by|as) (?:password )?){_SQL_STRING}"),
    _shape("password $$", r"(?i:password) \$\$([^$\n]++)"),
    _shape("identified by ", r"""IDENTIFIED BY (?!PASSWORD|RANDOM)([^\s"'\\;:]++)"""),
    _shape(
        "password",
        rf"(?i:password ?\( ?|password ?= ?(?=N')|password (?=[NE]')"
        rf"|set password for \S{{1,200}}+ ?= ?){_SQL_STRING}",
    ),
    # Command lines
    _option("mysql|mariadb", "p", gap=r"(?=[^\s\"]|\"[^,\s\]}])"),
    _option("sshpass|mongosh|mongodump|mongorestore|mongo |cqlsh", "p"),
    _option("docker login|podman login|registry login|oc login|az login", "p"),
    _option("redis-cli|valkey-cli", "a"),
    _option("sqlcmd|ipmitool", "P"),
    _option("ldapsearch|ldapadd|ldapmodify", "w"),
    _shape("curl", rf"""\bcurl\b[^|;&]{{0,400}}?[\s"']-[a-zA-Z]{{0,6}}[uU]{_GAP}?{_USER_AND_PASSWORD}"""),
    _shape(
        "-user|-creds|-auth",
        rf"--(?:(?:proxy-)?user|(?:src-|dest-)?creds|auth)(?:=|{_GAP})(?![\"']?system:|[\"']?\d++:){_USER_AND_PASSWORD}",
    ),
    _shape(
        "storepass|keypass|--pass|requirepass|masterauth",
        rf"-(?:\w{{0,4}}storepass|keypass|-pass|-requirepass|-masterauth)(?:=|{_GAP}){_ARGUMENT}",
    ),
    _shape("pass:", r"""-pass(?:in|out|word)? pass:([^\s"'\\]++)"""),  # openssl
    _shape("from-literal", r"""--from-literal[= ]["']?[\w.-]{1,253}+=["']?([^\s"'\\]++)"""),
)
SHAPE_HINTS: Final = tuple({hint: None for shape in _SHAPES for hint in shape.hints})


def find_shapes(text: str, hints: set[str]) -> Iterator[Stretch]:
    """`hints` are those that the text has."""
    for shape in _SHAPES:
        if not hints.isdisjoint(shape.hints):
            yield from (found.span(found.lastindex or 0) for found in shape.pattern.finditer(text))
