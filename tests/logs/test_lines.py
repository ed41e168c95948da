import contextlib
import copy
import gzip
import json
import lzma

import msgspec
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from rework.logs.invented import InventedLog
from rework.logs.lines import NotALog
from rework.logs.reader import read_log
from tests.logs import rollouts

SAMPLE = InventedLog().prompt("장바구니 src/a.py").edit("a.py").shell("cat a.py").compact()
ROLLOUT = [rollouts.header(), *rollouts.turn("t1", 1), *rollouts.shell("cat a.py")]
TEXT = st.text('a1 /\\<"\0\n\u2028\ud83d가😀', max_size=8)
LEAF = st.none() | st.booleans() | st.integers() | TEXT
OBJECT = st.dictionaries(st.sampled_from(["", "type", "text"]), LEAF, max_size=2)
JSON = LEAF | OBJECT | st.lists(LEAF | OBJECT, max_size=2)
FORMS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "no-last-newline": bytes.rstrip,
    "blank-lines-at-the-end": lambda data: data + b"\n \n",
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16-without-a-mark": lambda data: data.decode().encode("utf-16-be"),
    "counts-as-floats": lambda data: data.replace(b'_tokens": 100', b'_tokens": 100.0'),
    "counts-as-text": lambda data: data.replace(b'_tokens": 100', b'_tokens": "100"'),
    "gzip": gzip.compress,
    "zstandard": lambda data: zstandard.compress(data[:99]) + zstandard.compress(data[99:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_like_the_clean_one(read, tmp_path, form):
    (tmp_path / "full.jsonl").write_bytes(FORMS[form](SAMPLE.to_bytes()))
    assert read_log(tmp_path / "full.jsonl") == read(SAMPLE)


def test_blank_lines_keep_their_numbers(read):
    found = read(b"\n" + SAMPLE.to_bytes())
    assert (found.events[0].line, found.tally.damaged) == (2, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"type": "user", "name": "A"}\n[1]\n', "no session log"),
        (b'{"display": "hi", "sessionId": "s"}\n', "no session log"),
        (json.dumps(SAMPLE.entries, indent=2).encode(), "one entry on each line"),
        (lzma.compress(SAMPLE.to_bytes(), preset=0), "unpack it first"),
        (gzip.compress(SAMPLE.to_bytes())[:-20], "cannot be unpacked"),
        (zstandard.compress(SAMPLE.to_bytes())[:-20], "cannot be unpacked"),
    ],
    ids=["empty", "other-data", "prompt-history", "indented", "xz", "cut-gzip", "cut-zstandard"],
)
def test_a_file_that_is_no_log_says_why(rework, tmp_path, content, cause):
    (tmp_path / "a.jsonl").write_bytes(content)
    assert cause in rework("events", "a.jsonl", fails=True).stderr


@pytest.mark.parametrize(("depth", "lost"), [(500, 0), (200_000, 1)])
def test_deep_nesting_costs_only_its_line(read, depth, lost):
    deep = b'{"type":"mode","x":' + b"[" * depth + b"]" * depth + b"}\n"
    found = read(deep + SAMPLE.to_bytes())
    assert (found.tally.oversized, len(found.events)) == (lost, len(read(SAMPLE).events))


@settings(max_examples=200)
@given(st.binary(max_size=40), st.integers(0, 2500), st.integers(0, 200))
def test_no_bytes_crash_the_reader(read, noise, start, length):
    data = SAMPLE.to_bytes()
    with contextlib.suppress(NotALog):
        found = read(data[:start] + noise + data[start + length :])
        assert msgspec.json.encode(found)


@settings(max_examples=300)
@given(st.sampled_from([SAMPLE.entries, ROLLOUT]), st.data())
def test_no_value_in_any_field_crashes_the_reader(read, records, data):
    records = copy.deepcopy(records)
    parent = data.draw(st.sampled_from(records))
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else [0]))
        if not parent[key] or not isinstance(parent[key], dict | list):
            break
        if data.draw(st.integers(0, 3)) == 0:
            break
        parent = parent[key]
    parent[key] = data.draw(JSON)
    places = [(event.line, event.block) for event in read(records).events]
    assert places == sorted(set(places))
