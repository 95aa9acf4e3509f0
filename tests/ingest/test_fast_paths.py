"""Reading by column gives the very rows of the general way, and leaves to it what it cannot be sure of."""

import json
import random
from unittest import mock

import numpy as np
import pytest

from tests.ingest.logs import CONSOLE_ERROR, GO_STACK, KLOG, compact, dialect_samples, event, zap
from tests.samples import sample_texts
from viewer.ingest import decoding
from viewer.ingest.dialects.interpretation import interpreter_of
from viewer.ingest.encodings.members import Syntax, split_members
from viewer.ingest.encodings.multiline import LINES_OF_A_RUN_ON_PASTE
from viewer.ingest.log_columns import plain_lines
from viewer.ingest.sources.blocks import Block
from viewer.ingest.store import PagedStore
from viewer.ingest.texts import Texts
from viewer.ingest.timestamps import parse_rfc3339, parse_stamp, parse_stamps
from viewer.model.inputs import Cut, DialectChoice
from viewer.model.table import NONE

INTERPRETER = interpreter_of(DialectChoice())
CONSOLE = '2026-03-04T10:15:00.123+0100\tINFO\tkiln\tFiring\t{"controller": "kiln", "name": "k1", "reconcileID": "7c"}'
SAMPLES = [line for line in dialect_samples() if line.startswith('{"level"')]
ALIKE = [zap(0, "k1", "Reconciler error", error=error) for error in ("cold", "wet", {"message": "late"}, "cold")]
MIXED = [KLOG, zap(), zap(ts="2026-03-04T10:15:00Z"), KLOG.replace("7c", "2µs"), CONSOLE] * 20
IN_CRI = [
    [f"2026-03-04T{time} stderr F {line}" for line in MIXED[number:]]
    for number, time in enumerate(["10:15:00.623456789Z", "10:15:00.6Z", "11:15:00.623456789+01:00"], 1)
]
RECORDED = {name: text.splitlines() for name, text in sample_texts("crs-fixed").items()}
ENOUGH = [zap()] * LINES_OF_A_RUN_ON_PASTE  # that text is not taken for a paste


def content(chunk):
    page, tables = chunk.page, chunk.rows.tables()
    texts = [text.strip() for text in PagedStore([page], [0]).texts(np.arange(len(page)))]
    cells = [{name: getattr(table, name).tolist() for name in table.columns()} for table in tables]
    return cells, chunk.texts, texts, page.lines.tolist(), chunk.formats, chunk.line_count


def as_block(lines):
    return Block([(line if isinstance(line, bytes) else line.encode()) + b"\n" for line in lines])


def line_by_line(block):
    with (
        mock.patch.object(decoding, "_plain", return_value=None),
        mock.patch("viewer.ingest.lines.plain_lines", return_value={}),
    ):
        return content(decoding.decode_block(block, Cut()))


def is_fast_and_agrees(lines):
    """Whether a fast path takes these lines. Fails if it reads them otherwise than the general way does."""
    block = as_block(lines)
    with mock.patch.object(decoding, "read_lines", side_effect=NotImplementedError):
        try:
            fast = decoding.decode_block(block, Cut())
        except NotImplementedError:
            return False
    assert content(fast) == line_by_line(block), lines
    return True


@pytest.mark.parametrize("lines", [SAMPLES, ALIKE, MIXED, *IN_CRI, *RECORDED.values()], ids=len)
def test_the_fast_path_reads_as_the_general_way_does(lines):
    assert is_fast_and_agrees(lines)


def test_a_long_line_of_brackets_is_skipped_among_plain_ones_too():
    chunk = decoding.decode_block(as_block([*ALIKE, zap(lists=[[]] * 400_000)]), Cut())
    assert len(chunk.rows.logs) == len(ALIKE)
    assert [chunk.texts[reason] for reason in chunk.rows.skipped.reason] == ["JSON of little else than brackets"]


def test_audit_events_with_bodies_agree_by_line_and_by_column(monkeypatch):
    for long_line in (0, 10**9):
        monkeypatch.setattr(decoding, "_LONG_LINE", long_line)
        assert is_fast_and_agrees(RECORDED["audit.log"])


@pytest.mark.parametrize("prefix", ["", "2026-03-04T10:15:00.6Z stderr F "])
def test_small_logs_that_are_decoded_together_each_get_their_own_rows(prefix):
    chance = random.Random(0)
    logs = [[prefix + some_klog(chance, some_fields(chance)) for _ in range(size)] for size in (51, 70, 60)]
    blocks = [as_block(lines) for lines in logs]
    apart = [content(decoding.decode_block(block, Cut())) for block in blocks]
    with mock.patch.object(decoding, "decode_block", None):
        assert list(map(content, decoding.decode_blocks(blocks, Cut()))) == apart
    for odd in (as_block([prefix + zap()] * 60), as_block([prefix + f"{KLOG} " * 9]), Block([KLOG.encode()])):
        assert list(map(content, decoding.decode_blocks([odd, *blocks], Cut()))) == [
            content(decoding.decode_block(odd, Cut())),
            *apart,
        ]


@pytest.mark.parametrize("text", ["\x1b[31mcold\x1b[0m", "a[0m]", "\ufeffkind: Kiln", "5\xa0s"], ids=ascii)
@pytest.mark.parametrize("prefix", ["", "2026-03-04T10:15:00.6Z stderr F "])
@pytest.mark.parametrize("others", [[], ["\x1b[31mno record\x1b[0m"]])
def test_a_json_string_is_kept_as_it_was_logged(text, prefix, others):
    line = json.dumps(json.loads(zap(message=text)), ensure_ascii=False)
    chunk = decoding.decode_block(as_block([prefix + line, *others]), Cut())
    assert chunk.texts[chunk.rows.logs.message[0]] == text
    assert content(chunk)[2][0] == line
    assert is_fast_and_agrees([prefix + line])


def test_colours_are_removed_from_a_line_that_json_carries():
    coloured = CONSOLE.replace("INFO", "\x1b[34mINFO\x1b[0m")
    line = compact({"log": f"{coloured}\n", "stream": "stderr", "time": STAMPS[0]})
    assert content(decoding.decode_block(as_block([line]), Cut()))[2] == [CONSOLE]


@pytest.mark.parametrize("long_line", [0, 10**9])
def test_a_byte_that_is_not_utf8_does_not_cost_an_event_its_body(monkeypatch, long_line):
    monkeypatch.setattr(decoding, "_LONG_LINE", long_line)
    line = compact(event(responseObject=BODY)).encode().replace(b'"u1"', b'"u\xff"')
    chunk = decoding.decode_block(as_block([line]), Cut())
    assert chunk.texts[chunk.rows.audit.uid[0]] == "u\ufffd"


def test_the_last_record_of_a_block_is_stored_as_any_other():
    assert is_fast_and_agrees([*ENOUGH, f"{KLOG} note=a\u2028"])


def test_the_spaces_that_a_web_console_adds_leave_the_fast_path():
    assert not is_fast_and_agrees([f"{CONSOLE} "] * 60)


def test_a_garbled_runtime_stamp_leaves_the_fast_path_quietly():
    line = b'2026-03-04T101::500.061728394Z stderr F {"level":"info","ts":"2026-03-04T10:15:00Z","msg":"Hello"}\n'
    assert decoding.cri_logs(Texts.of([line]), INTERPRETER, True) is None


@pytest.mark.parametrize(
    ("line", "syntax", "keys", "values"),
    [
        (r'{"a": [1,"]\\"], "\u0062":-1E2}', Syntax.JSON, ("a", "b"), [[1, "]\\"], -100]),
        (
            r'W0304 10:15:00.12 7 a.go:8] "Hot" a b="\"x\"" c={d "} "} e=',
            Syntax.KLOG,
            (None, None, "a b", "c", "e"),
            ["2000-03-04 10:15:00.12", '"Hot"', '"x"', '{d "} "}', ""],
        ),
        ("I0304 10:15:00.1 7 a.go:8] Hot a=b", Syntax.KLOG, (None, None), ["2000-03-04 10:15:00.1", "Hot a=b"]),
        ('1.5e+09\tINFO\tHot\t{"a": 1}', Syntax.CONSOLE, (None, None, "a"), [1.5e9, "INFO\tHot\t", 1]),
    ],
)
def test_a_line_is_split_into_its_members(line, syntax, keys, values):
    members = split_members(Texts.of([line.encode()] * 2))
    assert (members.shapes, members.parsed_values()[:-1]) == ([(syntax, keys)], values)
    assert members.value.tolist() == [*range(len(values))] * 2


MESSAGES = [
    *("Reconciling", "Reconcile successful", "Reconciler error", "Unhandled Error", "Reconciling shop/k7", ""),
    *("Reconcile done, requeueing after 5s", 'Finished syncing deployment "shop/d1" (2ms)', "kiln/fire: lit", "5µs"),
]
VALUES = {
    "controller": ["kiln", "glaze", "", "deployment-controller"],
    "controllerKind": ["Kiln", "Glaze", None],
    "Kiln": ["shop/k1", "k2", {"name": "k3", "namespace": "yard"}, {"name": "k4"}, "{shop k5}", "", {}],
    "namespace": ["shop", "yard", "", "a b", 7],
    "name": ["k1", "k2", "yard/k3", "a{/b", "", 1.5, 'k"\\4'],
    "reconcileID": ["r1", "r2", "r3", "", 0, 12, None, ["r"]],
    "key": ["shop/k1", "k9"],
    "logger": ["admission", "controller.kiln", "replicaset-controller"],
    "err": ["cold", 'Operation cannot be fulfilled on "k1"', {"message": "late"}, "a\nb", "\x07", "<nil>"],
    "duration": ["1.5s", 2, 2.0, True],
    "other key": ["a=b", [1, {"x": "}"}], "é", "&quot;"],
}
STAMPS = [
    *(f"2026-03-04T10:15:00{end}" for end in ("Z", ".5Z", ".1234Z", ".1234567891+01:00", ".123-0130", "")),
    *("2024-02-29 23:59:59Z", "2026-03-04T10:15:00,5Z", 1772619300.25, 1772619300123.4567, 1772619300, "1772619300"),
]


def some_fields(chance):
    """With a key twice now and then."""
    keys = [key for key in VALUES if chance.random() < 0.5] + chance.sample([*VALUES], chance.random() < 0.2)
    return [(key, chance.choice(VALUES[key])) for key in keys]


def as_object(pairs, gap=""):
    return "{" + f",{gap}".join(f"{json.dumps(key)}:{gap}{compact(value)}" for key, value in pairs) + "}"


def some_json(chance, fields):
    level = chance.choice([("level", "info"), ("level", "error"), ("v", 3)])
    return as_object([level, ("ts", chance.choice(STAMPS)), ("msg", chance.choice(MESSAGES)), *fields])


def some_klog(chance, fields):
    def written(value):
        is_bare = isinstance(value, str) and value.isalnum() and chance.random() < 0.3
        return value if is_bare else compact(value).replace("\\u00e9", "é")

    header = f"{chance.choice('IWE')}0304 10:15:0{chance.randrange(9)}.{chance.choice(['123456', '12'])}  1 a.go:8] "
    message = chance.choice(MESSAGES)
    pairs = "".join(f" {key}={written(value)}" for key, value in fields)
    return header + (message if chance.random() < 0.2 else json.dumps(message, ensure_ascii=False) + pairs)


def some_console(chance, fields):
    columns = [chance.choice([*STAMPS[:7], "1.7726193e+09"]), chance.choice(["INFO", "ERROR", "debug"])]
    columns += [*chance.sample(["kiln", "a.go:8"], chance.randrange(3)), chance.choice(MESSAGES[:5])]
    return "\t".join(columns + [as_object(fields, " ")] * bool(fields))


def some_log(chance):
    """Lines that share keys and differ in some values, so that there is something to group."""
    lines = []
    for _ in range(4):
        write, fields, seed = chance.choice([some_json, some_klog, some_console]), some_fields(chance), chance.random()
        for _ in range(6):
            fields = [(key, chance.choice(VALUES[key]) if chance.random() < 0.2 else value) for key, value in fields]
            lines.append(write(random.Random(seed if chance.random() < 0.7 else chance.random()), fields))
    return lines


BODY = {"kind": "Kiln", "metadata": {"name": "k1", "uid": "u1", "resourceVersion": "7"}, "spec": {"replicas": 2}}
EVENT_VALUES = {
    "verb": ["get", "list", "create", "patch", "update", "delete", "deletecollection", "proxy"],
    "stage": ["RequestReceived", "ResponseComplete"],
    "requestURI": [
        *("/api/v1/namespaces/shop/pods?limit=5&continue=x", "/api/v1/namespaces/shop/pods/p/eviction", "/healthz"),
        *("/apis/a.b/v1/kilns/k1/scale?fieldManager=a+b&dryRun=All", "/api/v1/pods?resourceVersion=0"),
    ],
    "user": [{}, {"username": "bo", "extra": {"authentication.kubernetes.io/pod-name": ["p1"]}}],
    "impersonatedUser": [None, {"username": "cy"}],
    "sourceIPs": [[], ["192.0.2.8"]],
    "userAgent": ["", "glaze/v2"],
    "objectRef": [{}, {"resource": "namespaces", "namespace": "yard", "resourceVersion": 5}, {"subresource": "scale"}],
    "responseStatus": [{"code": "409", "reason": "Conflict"}, {"code": 10**12}, {"details": {"uid": "u2"}}],
    "requestObject": [BODY, [{"op": "add"}], {"dryRun": ["All"]}, None],
    "responseObject": [BODY, {"details": {"uid": "u3"}}, "text", None],
    "annotations": [{}, {"failed-open.validating.webhook.admission.k8s.io/round_0_index_0": "check.example.org"}],
    "requestReceivedTimestamp": ["", "2026-03-04T11:15:00+01:00", "soon"],
    "stageTimestamp": ["", "2026-03-04 10:15:59"],
    "timestamp": ["2026-03-04T10:15:30Z"],
}


def some_events(chance):
    events = []
    for second in range(12):
        fields = event(
            second, **{key: chance.choice(each) for key, each in EVENT_VALUES.items() if chance.random() < 0.4}
        )
        events.append(
            compact({key: each for key, each in fields.items() if key in ("verb", "auditID") or chance.random() < 0.9})
        )
    return events


NOISE = [
    *(bytes([byte]) for byte in b'"\\{}[](),:= \t\r0.eZ<\0\xff'),
    *(text.encode() for text in ("[0m", "\x1b[0m", r"\u001b[0m", "\ufeff", "\xa0", "\u2028", "&quot;")),
]


def mangled(chance, line):
    data = bytearray(line.encode())
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        end = chance.choice([start, start + 1, start + 1, start + chance.randrange(9), len(data)])
        data[start:end] = b"".join(chance.choices(NOISE, k=chance.randrange(3)))
    return bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_any_records_take_the_fast_path_and_agree(seed):
    chance = random.Random(seed)
    for _ in range(15):
        assert is_fast_and_agrees(some_log(chance) + ENOUGH)
        assert is_fast_and_agrees(some_events(chance))


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_line_after_its_original_agrees_or_takes_the_general_way(seed):
    chance, taken = random.Random(seed), []
    for lines, others in [(some_log(chance), ENOUGH) for _ in range(4)] + [(some_events(chance), []) for _ in range(4)]:
        taken += [is_fast_and_agrees([*others, line, mangled(chance, line)]) for line in lines]
    assert 0.1 < np.mean(taken) < 0.9


OTHER_LINES = [
    *([line] for line in ("", "Error: cold", "2026-03-04T10:15:00Z\tnothing", '{"no":"record"}', compact(event()))),
    *([line] for line in (zap(ts="soon"), zap() + " ", f"\x1b[31m{KLOG}", f"[pod/a/b] {zap()}", f"  {KLOG}")),
    [compact({"severity": "INFO", "timestamp": STAMPS[0], "pid": "1", "message": '"Reconciling" name="k1"'})],
    [CONSOLE_ERROR, *GO_STACK],
    [f"{KLOG} err=<", "\tcold", f"\t{KLOG}", " >"],
    json.dumps(json.loads(zap()), indent=2).splitlines(),
]


@pytest.mark.parametrize("seed", range(4))
def test_records_between_other_lines_are_read_by_column_and_agree(seed):
    chance = random.Random(seed)
    for _ in range(6):
        records = [*some_log(chance), *some_log(chance), *ENOUGH[:10]]
        lines = [line for record in records for line in [record, *chance.choice(OTHER_LINES + [[]] * 20)]]
        assert len(plain_lines(list(enumerate(lines)), INTERPRETER)) >= len(records)
        for block in map(as_block, (lines, lines[::-1], [*lines, mangled(chance, records[0])])):
            assert content(decoding.decode_block(block, Cut())) == line_by_line(block)


def test_stamps_by_column_are_those_of_one_at_a_time():
    chance = random.Random(0)

    def part(most):
        return f"{chance.randint(0, most):02}"

    dates = [f"{chance.choice([1999, 2000, 2024, 2026, 2099, 2100])}-{part(13)}-{part(32)}" for _ in range(3000)]
    ends = ["", "Z", ".5Z", ".123", ".1234567891Z", "+01:00", "-2330", ".000001-00:30"]
    written = [f"{date}{chance.choice('T ')}{part(24)}:{part(60)}:{part(60)}{chance.choice(ends)}" for date in dates]
    broken = [mangled(chance, text) for text in written]
    texts = Texts.of([*map(str.encode, written), *broken])
    stamps = parse_rfc3339(texts.data, texts.bounds[:-1], texts.bounds[1:]).T.tolist()
    found = [None if stamp[0] == NONE else tuple(stamp) for stamp in stamps]
    assert found[: len(written)] == list(map(parse_stamp, written))
    for text, stamp in zip(broken, found[len(written) :], strict=True):
        assert stamp in (None, parse_stamp(text.decode(errors="replace")))

    numbers = [chance.uniform(0.5e9, 5e9) * 1000 ** chance.randrange(5) for _ in range(1000)] + [1e308, -1.0, *STAMPS]
    assert list(map(tuple, parse_stamps(numbers).T.tolist())) == [parse_stamp(each) or (NONE, 0, 0) for each in numbers]
