"""Applies the dialects to a record.

A log has few distinct combinations of keys, logger and message, so the choice of dialect and phrase is
made once for each, as a `_Match`. What remains per record is to pick a few values out of its fields.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, Final, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from viewer.ingest.dialects.notations import parse_key
from viewer.ingest.dialects.parsing import SafePattern, built_in, parse_dialect
from viewer.ingest.dialects.schema import (
    KIND_NAMED,
    PHRASE_GROUP,
    Dialect,
    FieldNames,
    Phrase,
    Rule,
    Slot,
    Trigger,
    TriggerCause,
    alternatives,
)
from viewer.ingest.encodings.entry import Entry, Fields
from viewer.ingest.encodings.json_text import to_json
from viewer.ingest.limits import LONGEST_COLUMN_TEXT, LONGEST_OPERATION
from viewer.ingest.timestamps import parse_stamp
from viewer.model.inputs import DialectChoice
from viewer.model.recording import CONFLICT_DETAIL, Level, Mark, StatedTrigger
from viewer.model.table import NONE
from viewer.model.units import HOUR, MILLISECOND, SECOND, parse_duration

API_ERROR: Final = re.compile(r"Operation cannot be fulfilled|Apply failed with \d|denied the request")
ERROR_FIELDS: Final = ("error", "err", "error.message", "exception", "exc_info", "Error")

_CLAIMS: Final = dict(zip(get_args(TriggerCause), StatedTrigger, strict=True))
_NANOSECONDS_FROM: Final = 1_000_000  # slog writes a duration as an integer of them; as seconds, this is 11 days
_GO_TYPE: Final = re.compile(r"(?:Kind=|\[\S+ |\*[\w/.]+\.)(\w+)\]?$")
_OPAQUE_TYPES: Final = ("Unstructured", "PartialObjectMetadata")
_LONGEST_DURATION: Final = 24 * 365 * 100 * HOUR


class MessageFields(NamedTuple):
    """What a record says, but for its time and its object. Many records share one."""

    level: int
    mark: int
    elapsed: int
    delay: int
    due: int
    number: int
    message: str
    dialect: str
    controller: str
    group: str
    kind: str
    detail: str
    error: str
    uid: str
    statements: str  # see `unpack_statements`


def _message_fields(plan: "_Plan", message: str, level: int, slots: Mapping[str, Any]) -> MessageFields:
    mark = plan.mark
    kind, error = _kind(slots.get("kind")), _text(slots.get("error"))
    if not error and (level == Level.ERROR or mark == Mark.ERROR or API_ERROR.search(message)):
        error = message
    due = parse_stamp(slots.get("next_run")) if mark else None
    elapsed = _duration(slots, "duration") if mark else NONE
    number = str(slots.get("workers", ""))
    return MessageFields(
        level,
        int(mark),
        elapsed if elapsed < LONGEST_OPERATION else NONE,
        _duration(slots, "delay") if mark else NONE,
        due[0] if due else NONE,
        int(number) if number.isdecimal() and len(number) < 9 else NONE,
        message,
        plan.dialect,
        _text(slots.get("controller")) or kind.lower(),
        _text(slots.get("group")),
        kind,
        CONFLICT_DETAIL if plan.is_conflict else _detail(mark, slots),
        error,
        _text(holder.get("uid")) if isinstance(holder := slots.get("uid_from"), dict) else "",
        "\n".join(_statements(plan.rule, slots)) if plan.rule.trigger else "",
    )


def unpack_statements(text: str) -> list[tuple[int, str, str, str, str]]:
    """The claim, kind, namespace, name and reason of each statement."""
    rows = (line.split("\t") for line in text.split("\n"))
    return [(int(claim), kind, namespace, name, reason) for claim, kind, namespace, name, reason in rows]


def _statements(rule: "_Rule", slots: Mapping[str, Any]) -> Iterator[str]:
    reason = _text(slots.get("reason"))
    for trigger in rule.trigger:
        if found := rule.compile(trigger.reason).match(reason):
            claim = _CLAIMS[trigger.cause]
            about = found.groupdict().get("trigger_object") or slots.get("trigger_object")
            for kind, namespace, name in map(parse_key, about if isinstance(about, list) else [about]):
                if name or claim != StatedTrigger.ENQUEUES:
                    kind, namespace = (
                        kind or _kind(slots.get("trigger_kind")),
                        namespace or slots.get("trigger_namespace", ""),
                    )
                    parts = (int(claim), kind, namespace, name, reason)
                    yield "\t".join(" ".join(str(part).split()) for part in parts)
            return


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return "" if value in (None, "null", "<nil>") else str(value)[:LONGEST_COLUMN_TEXT]
    if isinstance(value, dict) and isinstance(value.get("message"), str):
        return _text(value["message"])
    return to_json(value)[:LONGEST_COLUMN_TEXT]


def _kind(value: object) -> str:
    """The last word of `Kiln`, `demo.example.org.Kiln` or `demo.example.org/v1, Kind=Kiln`."""
    return value.rpartition(".")[2].rpartition("=")[2][:100] if isinstance(value, str) else ""


def _duration(slots: Mapping[str, Any], slot: str) -> int:
    """A Go duration, or a bare number: of milliseconds if the slot says so, else of seconds or nanoseconds."""
    value, unit = (slots[slot], SECOND) if slot in slots else (slots.get(f"{slot}_ms"), MILLISECOND)
    if not isinstance(value, str | int | float):
        return NONE
    if unit == SECOND and isinstance(value, int) and value >= _NANOSECONDS_FROM:
        unit = 1
    try:
        length = float(value) * unit
    except (ValueError, OverflowError):
        parsed = parse_duration(str(value)[:100])
        return NONE if parsed is None else parsed
    return round(length) if 0 <= length < _LONGEST_DURATION else NONE


def _detail(mark: Mark, slots: Mapping[str, Any]) -> str:
    if mark == Mark.THROTTLED:
        return f"{_text(slots.get('verb'))} {_url(slots.get('url'))}".strip()
    source = _text(slots.get("watched"))[:300]
    if source.startswith("channel source"):
        return "channel"
    found = _GO_TYPE.search(source)
    return found[1] if found and found[1] not in _OPAQUE_TYPES else ""


def _url(value: object) -> str:
    """slog's JSON handler writes the members of Go's `url.URL`."""
    if not isinstance(value, dict):
        return _text(value)
    scheme, host, path, query = (_text(value.get(part)) for part in ("Scheme", "Host", "Path", "RawQuery"))
    return f"{scheme}://{host}{path}?{query}".removeprefix("://").removesuffix("?")


InterpretedRecord = tuple[MessageFields, str, str, str, str]  # with the kind, namespace, name and reconcile id

_SUBJECT_SLOTS: Final = ("object", "namespace", "name", "reconcile_id")
_GENERIC_MESSAGE: Final = "Unhandled Error"  # the real message is in the error


class ObjectLocator(Struct, frozen=True, gc=False):
    """Where records name their object: for each part, the fields that may hold it and what counts without them."""

    key_fields: tuple[str, ...]
    key: str
    namespace_field: Any  # None: there is none
    namespace: str
    name_field: Any
    name: str
    reconcile_id_field: Any
    reconcile_id: str
    namespaced: bool

    def locate(self, message_fields: MessageFields, fields: Fields) -> InterpretedRecord:
        key: Any = self.key
        for field in self.key_fields:
            if key := fields[field]:
                break
        kind, namespace, name = parse_key(key) if key else ("", "", "")
        # Go prints `{a b}` in the order of the struct, which differs, so fields that say which is which count more.
        if not name or (isinstance(key, str) and key[0] == "{" and self.name_field):
            kind, namespace = "", ""
            name = fields.get(self.name_field, self.name)
            if not name or not isinstance(name, str):
                return (
                    _anonymous(message_fields) if self.namespaced else (message_fields, message_fields.kind, "", "", "")
                )
            if "/" in name:
                kind, namespace, name = parse_key(name)
        if not namespace:
            stated = "" if isinstance(key, dict) else fields.get(self.namespace_field, self.namespace)
            namespace = stated if isinstance(stated, str) and " " not in stated else ""
            if not namespace and self.namespaced:
                return _anonymous(message_fields)
        return (
            message_fields,
            message_fields.kind or kind,
            namespace,
            name,
            str(fields.get(self.reconcile_id_field, self.reconcile_id) or ""),
        )


def _anonymous(message_fields: MessageFields) -> InterpretedRecord:
    return message_fields._replace(controller=""), "", "", "", ""


_Sources = dict[str, tuple[str, ...]]  # by slot, the fields that may fill it
_Compile = Callable[[str], Any]


class _Phrase(Struct, eq=False):
    dialect: str
    pattern: str
    compile: _Compile
    means: str
    sources: _Sources


class _Rule(Struct, eq=False):
    """A rule, with what its dialect says for all of its rules."""

    dialect: str
    stated: Rule
    compile: _Compile
    sources: _Sources
    values: dict[str, str]
    phrases: list[_Phrase]

    @property
    def trigger(self) -> list[Trigger]:
        return self.stated.trigger


class _Plan(Struct, eq=False):
    """For the records with some keys that fit one rule and one phrase."""

    rule: _Rule
    dialect: str
    keys: tuple[str, ...]
    mark: Mark
    is_conflict: bool
    fields: Mapping[str, str]  # by slot
    slots: tuple[str, ...]  # those that do not name the object
    pick: Callable[[Fields], Any]  # their values
    by_kind: bool  # whether the field named after the kind may hold the object


class _Match(Struct, eq=False, gc=False):
    plan: _Plan
    message: str
    constants: Mapping[str, str]  # by slot, what the rule states and what the patterns caught


_trusted_pattern: Final = cache(lambda pattern: re.compile(pattern, re.DOTALL))  # several times as fast to call as RE2
_safe_pattern: Final = lru_cache(4096)(SafePattern)


class Interpreter:
    """Reads records with the built-in dialects and those of a `DialectChoice`. The first rule that fits counts."""

    def __init__(self, choice: DialectChoice) -> None:
        dialects: list[tuple[Dialect, _Compile]] = [
            *((parse_dialect(text), _safe_pattern) for text in choice.first),
            *((dialect, _trusted_pattern) for dialect in built_in()),
            *((parse_dialect(text), _safe_pattern) for text in choice.last),
        ]
        shared = [
            [_phrase(dialect, phrase, compile) for phrase in dialect.phrase if phrase.everywhere]
            for dialect, compile in dialects
        ]
        own = len(choice.first)
        before, after = ([phrase for each in part for phrase in each] for part in (shared[:own], shared[own:]))
        self._rules = [
            _rule(dialect, rule, compile, before, after) for dialect, compile in dialects for rule in dialect.rule
        ]
        self._rules.append(_Rule("", Rule(), _trusted_pattern, {"error": ERROR_FIELDS}, {}, before + after))
        self._choice = choice
        self.unpacked = frozenset(field for dialect, _ in dialects for field in dialect.unpack)
        self._match = lru_cache(4096)(self._new_match)
        self._plan = lru_cache(4096)(self._new_plan)
        self._candidates = lru_cache(4096)(self._find_candidates)

    def interpret(self, entry: Entry) -> InterpretedRecord:
        if not self.unpacked.isdisjoint(entry.keys):
            entry = unpack(entry, self.unpacked)
        message_fields, locator = self.message_fields_and_locator(entry)
        return locator.locate(message_fields, entry.fields)

    def message_fields_and_locator(self, entry: Entry) -> tuple[MessageFields, ObjectLocator]:
        message = entry.message[:LONGEST_COLUMN_TEXT]
        said = message_of(entry) if message == _GENERIC_MESSAGE else message
        match = self._match(entry.keys, entry.logger, message, said)
        values = match.plan.pick(entry.fields)
        try:
            return _cached_apply(match, entry.level, values)
        except TypeError:  # a list or an object among the values
            return _apply(match, entry.level, values)

    def keys_of_message_fields(self, keys: tuple[str, ...]) -> set[str]:
        """The fields that, beside level, logger and message, can bear on `message_fields_and_locator`."""
        rules = self._with_fields(keys)
        tables = [*(rule.sources for rule in rules), *(phrase.sources for rule in rules for phrase in rule.phrases)]
        return {self._choice.controller_field} | {
            field
            for table in tables
            for slot, fields in table.items()
            if slot not in _SUBJECT_SLOTS
            for field in fields
        }

    def _new_match(self, keys: tuple[str, ...], logger: str, message: str, said: str) -> _Match:
        rule, constants = next(
            (rule, constants | _groups(found))
            for rule, search, constants in self._candidates(keys, logger)
            if (found := search(said))
        )
        rest = constants.pop(PHRASE_GROUP, said)
        for phrase in rule.phrases:
            if found := phrase.compile(phrase.pattern).match(rest):
                return _Match(self._plan(keys, rule, phrase), message, constants | _groups(found))
        return _Match(self._plan(keys, rule, None), message, constants)

    def _new_plan(self, keys: tuple[str, ...], rule: _Rule, phrase: _Phrase | None) -> _Plan:
        dialect, means, sources = rule.dialect, "nothing", rule.sources
        if phrase:
            dialect, means, sources = dialect or phrase.dialect, phrase.means, sources | phrase.sources
        if not rule.stated.ignore:
            sources = self._corrected(sources, keys)
        fields = {slot: field for slot, names in sources.items() for field in reversed(names) if field in keys}
        picked = {slot: field for slot, field in fields.items() if slot not in _SUBJECT_SLOTS}
        return _Plan(
            rule,
            dialect,
            keys,
            Mark.ERROR if means == "conflict" else Mark[means.upper()],
            means == "conflict",
            fields,
            tuple(picked),
            itemgetter(*picked.values()) if picked else lambda _: (),
            KIND_NAMED in sources.get("object", ()),
        )

    def _corrected(self, sources: _Sources, keys: tuple[str, ...]) -> _Sources:
        if (field := self._choice.controller_field) and field in keys:
            sources = sources | {"controller": (field,)}
        if (field := self._choice.object_field) and field in keys:
            # The kind that a dialect tells is that of the object which it would have chosen.
            own: _Sources = {"object": (field,), "kind": (), "group": (), "name": ()}
            sources = {"namespace": ("namespace",)} | sources | own
        return sources

    def _find_candidates(self, keys: tuple[str, ...], logger: str) -> list[tuple[_Rule, Any, dict[str, str]]]:
        return [
            (rule, rule.compile(rule.stated.message).search, rule.values | _groups(found))
            for rule in self._with_fields(keys)
            if (found := rule.compile(rule.stated.logger).search(logger[:300]))
        ]

    def _with_fields(self, keys: tuple[str, ...]) -> list[_Rule]:
        present = set(keys)
        return [rule for rule in self._rules if not any(map(present.isdisjoint, map(alternatives, rule.stated.has)))]


@lru_cache(16)
def interpreter_of(choice: DialectChoice) -> Interpreter:
    return Interpreter(choice)


def message_of(entry: Entry) -> str:
    """The text on which patterns are matched."""
    said = entry.fields.get("err", entry.message) if entry.message == _GENERIC_MESSAGE else entry.message
    return str(said)[:LONGEST_COLUMN_TEXT]


def unpack(entry: Entry, containers: frozenset[str]) -> Entry:
    """With the members of these fields as fields. The record's own count more."""
    members: Fields = {}
    for key in entry.keys:
        if key in containers and isinstance(inner := entry.fields[key], dict):
            members |= inner
    fields = members | entry.fields
    return replace(entry, fields=fields, keys=tuple(fields))


def _sources(fields: Mapping[Slot, FieldNames]) -> _Sources:
    return {slot: alternatives(names) for slot, names in fields.items()}


def _phrase(dialect: Dialect, phrase: Phrase, compile: _Compile) -> _Phrase:
    return _Phrase(dialect.name, phrase.message, compile, phrase.means, _sources(phrase.fields))


def _rule(dialect: Dialect, rule: Rule, compile: _Compile, before: list[_Phrase], after: list[_Phrase]) -> _Rule:
    errors: _Sources = {"error": ERROR_FIELDS}
    if rule.ignore:
        return _Rule(dialect.name, rule, compile, errors, {}, before + after)
    own = [_phrase(dialect, phrase, compile) for phrase in (*rule.phrase, *dialect.phrase)]
    values = {str(slot): value for slot, value in (dialect.values | rule.values).items()}
    sources = errors | _sources(dialect.fields | rule.fields)
    first = [phrase for phrase in before if phrase.dialect != dialect.name]
    return _Rule(dialect.name, rule, compile, sources, values, first + own + after)


def _apply(match: _Match, level: int, values: Any) -> tuple[MessageFields, ObjectLocator]:
    plan, slots = match.plan, dict(match.constants)
    for slot, value in zip(plan.slots, (values,) if len(plan.slots) == 1 else values, strict=True):
        if value not in (None, ""):
            slots[slot] = value
    fields = _message_fields(plan, match.message, level, slots)
    return fields, _locator(plan, fields.kind or fields.controller, *map(match.constants.get, _SUBJECT_SLOTS))


_cached_apply: Final = lru_cache(4096)(_apply)


@lru_cache(4096)
def _locator(plan: _Plan, kind: str, *fixed: str | None) -> ObjectLocator:
    """`fixed`: what the message itself gives for each of `_SUBJECT_SLOTS`."""
    field, (key, namespace, name, reconcile_id) = plan.fields.get, fixed
    by_kind = (kind, kind[:1].lower() + kind[1:], kind.lower()) if plan.by_kind else ()
    # slog's text handler flattens the object into `Kiln.name` and `Kiln.namespace`.
    flattened = next((each for each in by_kind if f"{each}.name" in plan.keys), None)
    return ObjectLocator(
        tuple([each for each in (*by_kind, field("object")) if each and each in plan.keys]),
        key or "",
        f"{flattened}.namespace" if flattened else field("namespace"),
        namespace or "",
        f"{flattened}.name" if flattened else field("name"),
        name or "",
        field("reconcile_id"),
        reconcile_id or "",
        plan.rule.stated.needs_namespace,
    )


def _groups(found: re.Match[str]) -> dict[str, str]:
    return {slot: value for slot, value in found.groupdict().items() if value}
