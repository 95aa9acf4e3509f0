"""What the annotations of an audit event say about admission webhooks."""

import re
from functools import lru_cache
from typing import Final

import numpy as np
from msgspec import Raw

from viewer.ingest.coded import Coded
from viewer.ingest.encodings.json_text import parse_json
from viewer.ingest.rows import Interner
from viewer.model.table import NONE, Array
from viewer.model.units import parse_duration

_MENTION: Final = re.compile(rb"webhook")
_LATENCY: Final = "apiserver.latency.k8s.io/"


def webhook_columns(annotations: Coded[Raw], is_write: Array, interner: Interner) -> dict[str, Array]:
    """The columns `mutated_by`, `delayed_by` and `webhook_time` of `AuditEvents`."""

    mutated, delayed = np.zeros((2, len(is_write)), np.int32)
    time, rows = np.full(len(is_write), NONE), np.flatnonzero(is_write)
    rows = rows[annotations.take(rows).array(_MENTION.search)]
    for row in rows.tolist():
        mutators, delayers, time[row] = _webhooks(bytes(annotations[row]))
        mutated[row], delayed[row] = interner[mutators], interner[delayers]
    return {"mutated_by": mutated, "delayed_by": delayed, "webhook_time": time}


@lru_cache(1024)
def _webhooks(text: bytes) -> tuple[str, str, int]:
    document = parse_json(text)
    notes = {key: str(value) for key, value in document.items()} if isinstance(document, dict) else {}
    calls = [parse_json(value) for key, value in notes.items() if key.startswith("mutation.webhook.admission.k8s.io/")]
    called = [
        (str(call["webhook"]), call.get("mutated")) for call in calls if isinstance(call, dict) and "webhook" in call
    ]
    mutating, validating, total = (
        parse_duration(notes.get(_LATENCY + part, "")) or 0
        for part in ("mutating-webhook", "validating-webhook", "total")
    )
    # The server times all webhooks of a phase together, and never names the validating ones that answer.
    delayers = [value for key, value in notes.items() if key.startswith("failed-open.")]
    delayers += [name for name, _ in called if 2 * mutating > total > 0]
    mutators = [name for name, has_mutated in called if has_mutated]
    return "\n".join(dict.fromkeys(mutators)), "\n".join(dict.fromkeys(delayers)), mutating + validating or NONE
