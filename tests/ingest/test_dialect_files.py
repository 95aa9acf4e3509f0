"""A user's own dialects."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import viewer
from tests.ingest.logs import compact, read_files, read_paths, readings, zap
from viewer.ingest import intake
from viewer.ingest.dialect_files import check_dialect, load_dialect
from viewer.ingest.dialects.parsing import MistakeError, parse_dialect
from viewer.model.inputs import InputError

VERSION_1 = Path(__file__).with_name("dialects") / "version-1.toml"
POURING = compact({"ts": 1772619300, "msg": "pouring", "loop": "caster", "mould": "shop/m1", "heat": 7})
SMALL = f"""version = 1
name = "small"

[[rule]]
has = ["never"]

[[rule]]
message = 'pouring'
fields = {{ object = "mould" }}

[[rule.phrase]]
message = 'pour'
means = "start"

[[sample]]
line = '{POURING}'
reads = {{ object = "shop/m1" }}
"""


def test_a_file_of_version_1_reads_its_samples_in_a_log():
    lines = [sample.line for sample in parse_dialect(load_dialect(VERSION_1)).sample]
    recording = read_files(lines, dialects=(VERSION_1,))
    assert recording.sources[0].dialects == ("foundry",)
    assert readings(recording)[:3] == [
        "caster: Mould shop/m1 #7 START",
        "caster: Mould shop/m1 #7 ERROR error=too cold",
        "shop/m2 REQUEUE_AFTER elapsed=1.5 delay=60",
    ]


def test_the_example_in_the_manual_is_a_dialect():
    manual = (Path(__file__).parents[2] / "docs" / "dialects.md").read_text("utf-8")
    example = manual.partition("```toml\n")[2].partition("```")[0]
    check_dialect(example)
    assert parse_dialect(example).name == "kiln-operator"


def test_dialects_come_from_a_folder_the_users_folder_and_the_api(monkeypatch, tmp_path):
    assert read_files(POURING).sources[0].dialects == ()
    assert read_files(POURING, dialects=(VERSION_1.parent,)).sources[0].dialects == ("foundry",)
    (log := tmp_path / "a.log").write_text(POURING)
    assert [each.controller for each in viewer.load(log, dialects=VERSION_1).reconciles()] == ["caster"]
    monkeypatch.setenv("STORMSCOPE_DIALECTS", str(VERSION_1.parent))
    assert read_files(POURING).sources[0].dialects == ("foundry",)


def test_workers_get_the_users_and_the_learned_dialects(monkeypatch, tmp_path):
    monkeypatch.setattr(intake, "WORTH_WORKERS", 0)
    monkeypatch.setattr(intake, "available_workers", lambda: 1)
    (tmp_path / "a.log").write_text(POURING + "\n")
    (tmp_path / "b.log").write_text(compact({"ts": 1772619300, "msg": "Reconciling", "it": "shop/k1"}) + "\n")
    assert readings(read_paths(tmp_path, dialects=(VERSION_1,))) == ["caster: Mould shop/m1 #7 START", "shop/k1 START"]


def test_a_phrase_for_everywhere_adds_to_a_built_in_dialect():
    assert readings(read_files(zap(message="hired 3"), dialects=(VERSION_1,))) == [
        "kiln: Kiln shop/k1 #r0 WORKERS_STARTED number=3"
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, tmp_path):
    (path := tmp_path / "d.toml").write_bytes(SMALL.replace("\n", "\r\n").encode(encoding))
    assert readings(read_files(POURING, dialects=(path,))) == ["shop/m1 START"]


@pytest.mark.parametrize(
    ("old", "new", "line", "reason"),
    [
        ("version = 1", "version = 2", 1, "version 2 needs a newer Stormscope"),
        ("version = 1", "", 1, "it must say `version = 1`"),
        ('"small"', '"Small One"', 2, "a name is made of lower-case letters"),
        ("'pouring'\n", "'pouring\n", 8, "this is not valid TOML"),
        ("message = 'pouring'", "mesage = 'pouring'", 8, "there is no key `mesage` here; perhaps `message`"),
        ("'pouring'\n", "'pour(?!s)'\n", 8, "not a pattern in RE2's syntax"),
        ("'pour'", "'(?P<nmae>x)'", 12, "the group `nmae` is named after no slot; perhaps `name`"),
        ("fields = { object", "fields = { objet", 9, "`objet` is no slot; perhaps `object`"),
        ('"start"', '"started"', 13, "`started` is no value of `means`; perhaps `start`"),
        ('means = "start"', "", 11, "the key `means` is missing"),
        ('["never"]', "3", 5, "`has` has the wrong type"),
        ('object = "shop/m1"', 'object = "shop/m2"', 16, "`object` is read as 'shop/m1', not as 'shop/m2'"),
        ("'pouring'\n", "'cooling'\n", 16, "no rule or phrase of this dialect fits the sample"),
        (POURING, "pouring", 16, "not one log record with a time stamp"),
        (SMALL[SMALL.index("[[sample]]") :], "", 15, "it needs a [[sample]]"),
    ],
)
def test_a_bad_file_gets_its_line_and_the_reason(old, new, line, reason, tmp_path):
    (path := tmp_path / "d.toml").write_text(SMALL.replace(old, new))
    with pytest.raises(InputError) as caught:
        read_files(POURING, dialects=(path,))
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert reason in str(caught.value)


def test_a_missing_file_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="Cannot read the dialect"):
        read_files(POURING, dialects=(tmp_path / "none.toml",))
    with pytest.raises(InputError, match="holds no dialect"):
        read_files(POURING, dialects=(tmp_path,))


def test_a_pattern_that_would_backtrack_for_ever_is_harmless(tmp_path):
    (path := tmp_path / "d.toml").write_text(SMALL.replace("'pouring'\n", "'pouring|^(a+)+$'\n"))
    assert readings(read_files(POURING.replace("pouring", "a" * 500 + "!"), dialects=(path,))) == [""]


@given(st.integers(0, len(SMALL)), st.integers(0, 12), st.text("[]{}'\"=.,\n\\(?<>1a ", max_size=4))
def test_a_damaged_file_is_read_or_refused_within_its_lines(start, length, inserted):
    text, line = SMALL[:start] + inserted + SMALL[start + length :], 1
    try:
        check_dialect(text)
    except MistakeError as mistake:
        line = mistake.line
    assert 1 <= line <= text.count("\n") + 1
