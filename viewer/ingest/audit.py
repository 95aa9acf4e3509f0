"""Audit events as columns. Typed decoding skips the fields not needed."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, Final
from urllib.parse import unquote, unquote_plus

import msgspec
import numpy as np
from msgspec import Raw, Struct

from viewer.ingest.bodies import digest_columns, replicas_in
from viewer.ingest.coded import Coded
from viewer.ingest.encodings.members import Members, Syntax
from viewer.ingest.limits import LONGEST_OPERATION
from viewer.ingest.rows import Interner
from viewer.ingest.timestamps import parse_utc_column
from viewer.ingest.webhooks import webhook_columns
from viewer.model.arrays import mask_of, renumbered
from viewer.model.recording import AuditEvents, Verb
from viewer.model.table import NONE, Array

_PATH: Final = re.compile(
    r"/(?:api|apis/(?P<apiGroup>[^/]+))/(?P<apiVersion>[^/]+)(?:/watch)?"
    r"(?:/namespaces/(?P<namespace>[^/]+)(?=/(?!(?:status|finalize)$).))?"
    r"/(?P<resource>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<subresource>[^/]+))?"
)


def target_of(uri: str) -> dict[str, str]:
    """An event's `objectRef`; empty for a path that is no resource's."""
    found = _PATH.match(uri.partition("?")[0])
    return {key: unquote(value) for key, value in found.groupdict().items() if value} if found else {}


class _Extra(Struct, frozen=True, gc=False):
    pod: tuple[str, ...] = msgspec.field(default=(), name="authentication.kubernetes.io/pod-name")


class _User(Struct, frozen=True, gc=False):
    username: str = ""
    extra: _Extra = _Extra()


class _Target(Struct, frozen=True, gc=False, rename="camel"):
    api_group: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    resource_version: str | int = ""


class _Details(Struct, frozen=True, gc=False):
    uid: str = ""


class _Status(Struct, frozen=True, gc=False):
    details: _Details = _Details()
    code: int = NONE
    reason: str = ""
    message: str = ""


_NO_TARGET: Final = _Target()


class Event(Struct, gc=False, rename="camel"):
    verb: str
    audit_id: str = msgspec.field(name="auditID")
    stage: str = "ResponseComplete"
    uri: str = msgspec.field(default="", name="requestURI")
    user: _User = _User()
    impersonated_user: _User | None = None
    addresses: tuple[str, ...] = msgspec.field(default=(), name="sourceIPs")
    user_agent: str = ""
    object_ref: _Target = _NO_TARGET
    response_status: _Status = _Status()
    request_object: Raw = Raw()
    response_object: dict[str, Raw] | list[Raw] | str | None = None
    annotations: Raw = Raw()
    request_received_timestamp: str = ""
    stage_timestamp: str = ""
    timestamp: str = ""  # all that the oldest events have


decode_event: Final = msgspec.json.Decoder(Event, strict=False).decode
BAD_EVENT: Final = (ValueError, RecursionError, msgspec.MsgspecError)

_VERBS: Final = {verb.name.lower(): int(verb) for verb in Verb}
_EDITS: Final = (Verb.CREATE, Verb.UPDATE, Verb.PATCH)
_DELETES: Final = (Verb.DELETE, Verb.DELETECOLLECTION)
_WRITES: Final = (*_EDITS, *_DELETES)
_COLLECTION_VERBS: Final = (Verb.LIST, Verb.WATCH, Verb.DELETECOLLECTION)
# An `=` inside a value is escaped in a URI, so these need no `&` in front, which would make them slow.
_LIST_OPTIONS: Final = {
    "paged": re.compile(r"limit=[1-9]"),
    "later_page": re.compile(r"continue=[^&]"),
    "has_selector": re.compile(r"Selector=[^&]"),
    "from_cache": re.compile(r"resourceVersion=0(?![^&])"),
}
_DRY_RUN_OPTION: Final = re.compile(rb'"dryRun": *\[ *"')
_FIELD_MANAGER: Final = re.compile(r"fieldManager=([^&]+)")
_UNFINISHED: Final = ("RequestReceived", "ResponseStarted")


EventColumns = dict[str, Coded[Any]]
"""By the fields of `Event`. The values of each are in the order of their first rows."""

_FIELDS: Final = msgspec.structs.fields(Event)


@cache
def _array_decoder(item: Any) -> Callable[[bytes], list[Any]]:
    return msgspec.json.Decoder(list[item], strict=False).decode


def columns_of(events: Sequence[Event]) -> EventColumns:
    columns, rows = zip(*map(msgspec.structs.astuple, events), strict=True), np.arange(len(events))
    return {field.name: Coded(cells, rows) for field, cells in zip(_FIELDS, columns, strict=True)}


def decode_events(members: Members) -> EventColumns | None:
    """As `decode_event` on each line, with each distinct value decoded once. None unless all are plainly events."""
    required = {field.encode_name for field in _FIELDS if field.required}
    for shape in members.shapes:
        keys = set(shape.keys)
        if shape.syntax != Syntax.JSON or not required <= keys or None in keys or len(keys) < len(shape.keys):
            return None
    columns, is_decoded = {}, np.zeros(len(members.values) + 1, bool)
    try:
        for field in _FIELDS:
            # A line without the member has the value past the last.
            used, codes = renumbered(members.named(field.encode_name) % len(is_decoded), len(is_decoded))
            is_absent = used == len(members.values)
            values = _array_decoder(field.type)(members.array_of(used[~is_absent]))
            if is_absent.any():
                values.insert(is_absent.argmax(), field.default)
            columns[field.name], is_decoded[used] = Coded(values, codes), True
        _array_decoder(Raw)(members.array_of(np.flatnonzero(~is_decoded[:-1])))  # the others must be JSON too
    except BAD_EVENT:
        return None
    return columns


def event_table(events: EventColumns, records: Array, interner: Interner) -> AuditEvents:
    """An event whose stamp cannot be read gets the time NONE."""

    def texts(column: Coded[Any], path: str) -> Array:
        return column.ids(interner, attrgetter(path))

    verb = events["verb"].array(lambda word: _VERBS.get(word, 0), np.uint8)
    targets, status, bodies = _targets(events), events["response_status"], events["response_object"]
    resource = texts(targets, "resource")
    digests = {name: cells[bodies.codes] for name, cells in digest_columns(bodies.values, interner).items()}
    asked_name, given_name = texts(targets, "name"), digests.pop("name")
    uid = digests.pop("uid")  # without a body, the answer to a delete may still name it
    user = texts(events["user"], "username")
    impersonated = events["impersonated_user"].ids(interner, lambda user: user.username if user else "")
    subresource = texts(targets, "subresource")
    for row in np.flatnonzero((subresource == interner["scale"]) & ~digests["has_object"]).tolist():
        digests["replicas"][row] = _replicas_sent_in(events["request_object"][row])
    return AuditEvents.of(
        len(records),
        record=records,
        audit_id=events["audit_id"].ids(interner),
        complete=~events["stage"].array(_UNFINISHED.__contains__),
        verb=verb,
        user=np.where(impersonated == 0, user, impersonated),
        impersonator=np.where(impersonated == 0, 0, user),
        agent=events["user_agent"].ids(interner),
        manager=_managers(events, _is_any(verb, _EDITS), interner),
        pod=_pods(events).ids(interner),
        group=texts(targets, "api_group"),
        resource=resource,
        subresource=subresource,
        namespace=np.where(resource == interner["namespaces"], 0, texts(targets, "namespace")),
        name=np.where(asked_name == 0, given_name, asked_name),
        uid=np.where(uid == 0, texts(status, "details.uid"), uid),
        code=status.array(lambda each: each.code if abs(each.code) < 1000 else NONE, np.int32),
        reason=texts(status, "reason"),
        message=texts(status, "message"),
        dry_run=_dry_runs(events, verb),
        sent_version=_sent_versions(events, verb),
        **_times(events),
        **_list_options(events["uri"], _is_any(verb, _COLLECTION_VERBS)),
        **webhook_columns(events["annotations"], _is_any(verb, _WRITES), interner),
        **digests,
    )


def _is_any(verb: Array, verbs: Iterable[Verb]) -> Array:
    return mask_of(np.array([*verbs]), max(Verb) + 1)[verb]


def _targets(events: EventColumns) -> Coded[_Target]:
    given = events["object_ref"]
    rows = np.flatnonzero(given.array(lambda target: target is _NO_TARGET))
    return given.replaced(rows, events["uri"].take(rows).mapped(lambda uri: msgspec.convert(target_of(uri), _Target)))


def _managers(events: EventColumns, is_edit: Array, interner: Interner) -> Array:
    programs = events["user_agent"].take(is_edit).mapped(lambda agent: agent.partition("/")[0])
    named = events["uri"].take(is_edit).mapped(_FIELD_MANAGER.search)
    rows = np.flatnonzero(named.array(bool))
    managers = np.zeros(len(is_edit), np.int32)
    managers[is_edit] = programs.replaced(rows, named.take(rows).mapped(lambda found: unquote_plus(found[1]))).ids(
        interner
    )
    return managers


def _pods(events: EventColumns) -> Coded[str]:
    pods = events["user"].mapped(attrgetter("extra.pod"))
    rows = np.flatnonzero(pods.array(bool))
    return events["addresses"].replaced(rows, pods.take(rows)).mapped(lambda names: names[0] if names else "")


def _times(events: EventColumns) -> dict[str, Array]:
    written = [events[name] for name in ("request_received_timestamp", "timestamp", "stage_timestamp")]
    received, time = _first_stamp(written), _first_stamp(written[::-1])
    plausible = (received <= time) & (time - received < LONGEST_OPERATION)
    return {"received": np.where(plausible, received, time), "time": time}


def _first_stamp(columns: list[Coded[str]]) -> Array:
    """The time in the first of these that a row has."""
    stamps = columns[0]
    for other in columns[1:]:
        if not all(stamps.values):
            rows = np.flatnonzero(~stamps.array(bool))
            stamps = stamps.replaced(rows, other.take(rows))
    return parse_utc_column(stamps.values)[stamps.codes]


def _list_options(uris: Coded[str], is_of_collection: Array) -> dict[str, Array]:
    queries = uris.take(is_of_collection).mapped(lambda uri: uri.partition("?")[2])
    columns = {name: np.zeros(len(is_of_collection), bool) for name in _LIST_OPTIONS}
    for name, option in _LIST_OPTIONS.items():
        columns[name][is_of_collection] = queries.mapped(option.search).array(bool)
    columns["paged"] |= columns["later_page"]
    return columns


def _dry_runs(events: EventColumns, verb: Array) -> Array:
    """DeleteOptions come in the body: on their own, or inside an Eviction."""
    uris, creates = events["uri"], np.flatnonzero(verb == Verb.CREATE)
    has_options = _is_any(verb, _DELETES)
    has_options[creates] = uris.take(creates).array(lambda uri: "/eviction" in uri)
    has_options[creates] |= events["object_ref"].take(creates).array(lambda target: target.subresource == "eviction")
    dry_run = uris.array(lambda uri: "dryRun=" in uri)
    dry_run[has_options] |= events["request_object"].take(has_options).mapped(_DRY_RUN_OPTION.search).array(bool)
    return dry_run


def _sent_versions(events: EventColumns, verb: Array) -> Array:
    stated = events["object_ref"].mapped(lambda target: str(target.resource_version))
    versions = stated.array(_version_number, np.int64)
    in_body = ~stated.array(bool) & _is_any(verb, (Verb.PATCH, Verb.UPDATE)) & events["request_object"].array(len)
    versions[in_body] = events["request_object"].take(in_body).mapped(_version_sent_in).array(_version_number, np.int64)
    return versions


def _version_number(version: str) -> int:
    return int(version) if version.isdecimal() and len(version) < 19 else NONE


class _Version(Struct, frozen=True, rename="camel"):
    resource_version: str | None = None


class _Sent(Struct):
    metadata: _Version = _Version()
    spec: Raw = Raw()


_decode_sent: Final = msgspec.json.Decoder(_Sent).decode


def _version_sent_in(body: Raw) -> str:
    """The resourceVersion by which a patch or update asks to fail if the object has changed."""
    try:
        return _decode_sent(body).metadata.resource_version or ""
    except BAD_EVENT:
        return ""  # a JSON Patch


def _replicas_sent_in(body: Raw) -> int:
    try:
        return replicas_in(_decode_sent(body).spec)
    except BAD_EVENT:
        return NONE
