import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.store.bundles.export import export
from rework.store.forget import forget
from rework.store.ingest import ingest
from rework.store.labels.answers import (
    Answer,
    answers_path,
    format_answers,
    parse_answers,
    read_answers,
    save_answers,
    save_draws,
)
from tests.store.studies import files_of, new_study, session

DRAW = Answer("s1", 1, None, round="2026-01-05", weight=0.1 + 0.2, priority=1e-7)


@pytest.fixture
def answerable(study, logs):
    """Two sessions, each with a delivery at line 1 and one without a reply at line 7."""
    for id in ("s1", "s2"):
        session(id).prompt("Again").edit("a.py").save(logs)
    ingest(study, [logs])
    return study


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_a_draw_is_read_back_exactly(weight, priority):
    answer = replace(DRAW, weight=weight, priority=priority)
    assert parse_answers(format_answers([answer]), "", [("s1", 1)]) == {("s1", 1): answer}


def test_answering_undoing_and_drawing_again_keep_each_other(study):
    save_draws(study, [DRAW])
    save_answers(study, [Answer("s1", 1, True, "Ana Silva"), Answer("s2", 1, False)])
    save_draws(study, [replace(DRAW, round="2")])
    assert read_answers(study)["s1", 1] == replace(
        DRAW, redone=True, answered_by="person", round="2"
    )
    save_answers(study, [Answer("s1", 1, None), Answer("s2", 1, None)])
    assert list(read_answers(study).values()) == [replace(DRAW, round="2")]


def test_writers_at_once_lose_nothing(study):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda line: save_answers(study, [Answer("s", line, True)]), range(1, 13)))
    assert len(read_answers(study)) == 12


def test_answers_need_no_heavy_library():
    code = "import sys, rework.store.labels.answers\n"
    code += "assert not {'polars', 'duckdb'} & sys.modules.keys()"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_import_keeps_the_draw_and_passes_over_what_has_no_reply(rework, answerable, tmp_path):
    save_draws(answerable, [DRAW])
    (sheet := tmp_path / "a.csv").write_bytes(
        b"Session ID;Line;Redone\r\nS1;1;Yes\r\ns2;1;\r\ns2;7;no"
    )
    result = rework("label", "--import", sheet)
    assert "1 redone, 0 fine" in result.stdout and "no reply" in result.stderr
    assert list(read_answers(answerable).values()) == [replace(DRAW, redone=True)]


def test_a_sheet_of_answers_is_told_which_column_it_lacks(rework, answerable, tmp_path):
    (sheet := tmp_path / "a.csv").write_bytes(b"session_id,line,answer\ns1,1,yes")
    assert "redone" in rework("label", "--import", sheet, fails=True).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("s2,2,no", "no delivery begins at line 2 of session 's2'"),
        ("s9,1,no", "no delivery begins at line 1 of session 's9'"),
        ("s2,1,maybe", "neither yes nor no"),
        ("s2,,no", "needs a session_id and a line"),
        ("s1,1,no", "conflicting duplicate of row 2"),
    ],
)
def test_one_bad_row_refuses_the_import(rework, answerable, tmp_path, row, cause):
    save_answers(answerable, [Answer("s2", 1, True)])
    before = answers_path(answerable).read_bytes()
    (sheet := tmp_path / "a.csv").write_bytes(f"session_id,line,redone\ns1,1,yes\n{row}\n".encode())
    [line] = rework("label", "--import", sheet, fails=True).stderr.splitlines()
    assert "row 3" in line and cause in line
    assert answers_path(answerable).read_bytes() == before


def test_answers_travel_in_bundles_yield_to_ones_own_and_are_forgotten(answerable, tmp_path):
    save_answers(answerable, [replace(DRAW, redone=True), Answer("s2", 1, True)])
    export(answerable, tmp_path / "bundle.zip")
    save_answers(other := new_study(tmp_path / "other"), [Answer("s2", 1, False)])
    ingest(other, [tmp_path / "bundle.zip"])
    assert list(read_answers(other).values()) == [
        replace(DRAW, redone=True),
        Answer("s2", 1, False),
    ]
    forget(other, ["s1"])
    kept = [data for name, data in files_of(other.root).items() if name.endswith("answers.csv")]
    assert len(kept) == 2 and not any(b"s1" in data for data in kept)


@pytest.mark.parametrize("weight", ["1200.5", "1200,5", "1,200.5", "1.200,5", "1 200,5"])
def test_a_weight_may_have_its_thousands_grouped(weight):
    text = f"session_id;line;redone;weight\ns1;1;yes;{weight}\n"
    assert parse_answers(text, "sheet", [("s1", 1)])["s1", 1].weight == 1200.5
