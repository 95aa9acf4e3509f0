"""Names for findings that hold from run to run. They are public: a change here changes what users have stored."""

import hashlib
import re
from typing import Final

from viewer.findings.subjects import plural
from viewer.model.snapshot import Finding

_GENERATED: Final = re.compile(
    r"""(?<![a-z0-9])(?:
        [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}  # a UUID
        | \d{4}-\d\d-\d\d(?:[t-]\d\d(?:[:-]?\d\d){1,2}z?)?  # a date, or a time
        | (?<=[-.])(?:
            (?=[a-z]*\d)[bcdfghjklmnpqrstvwxz2456789]{5,10}  # the suffix of generateName, or the hash of a template
            | \d{4,}  # a CronJob's minute, a process id, an epoch
            # Any other hash: two or more digits among letters, or hex.
            | (?=[a-z]*\d[a-z0-9]*\d[a-z0-9]*[a-z]|[a-z]*\d+[a-z]+\d|[0-9a-f]{7})[a-z0-9]{5,}
        )
    )(?![a-z0-9])""",
    re.VERBOSE,
)
# One in five such suffixes has no digit. But neither has `pgsql`, so that counts only where names are generated.
_SUFFIX: Final = re.compile(
    r"(?:^(?:pods|replicasets|jobs|endpointslices|machines) \S*|\*)-(?=[bcdfghjklmnpqrstvwxz]{5}$)"
)
_RUN_OF_WILDCARDS: Final = re.compile(r"\*(?:[-.]\*)+")
_LATER_NAMES: Final = re.compile(r"(?:, | and | #\d).*")
_LENGTH: Final = 12  # hex digits


def fingerprint_of(finding: Finding) -> str:
    """`hot-loop-3f9a1c07be52`: the same for one kind of fault on one subject, whatever its times and severity."""
    return fingerprint_for(finding.kind, finding.subject)


def fingerprint_for(kind: str, subject: str) -> str:
    digest = hashlib.sha256(lasting_subject(subject).encode(errors="replace")).hexdigest()
    return f"{kind}-{digest[:_LENGTH]}"


def lasting_subject(subject: str) -> str:
    """`Pod shop/web-5d9c7b6f4-x7k2p` gives `pods shop/web-*`. Of several clients, only the first counts."""
    first, space, rest = _LATER_NAMES.sub("", subject).partition(" ")
    # Thin logs name a resource where fuller ones name its Kind.
    kind = plural(first) if space and first[:1].isupper() else first
    lasting = _GENERATED.sub("*", f"{kind}{space}{rest}".lower())
    if suffix := _SUFFIX.search(lasting):
        lasting = lasting[: suffix.end()] + "*"
    return _RUN_OF_WILDCARDS.sub("*", lasting)
