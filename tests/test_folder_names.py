"""A study works wherever it lies. DuckDB and git both take some characters for patterns."""

import json
import os
import sys
from pathlib import Path

import pytest

from rework import open as open_study
from tests.store.studies import session

POSIX = pytest.mark.skipif(os.name != "posix", reason="Windows allows no such name")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["study [2]", "Kim's étude {a,b} k=v %s", pytest.param('a *? "c"', marks=POSIX)]
)
def test_every_command_works_in_a_folder_of_any_name(rework, monkeypatch, name):
    rework("init", name)
    monkeypatch.chdir(name)
    for id in ("kept", "forgotten"):
        session(id).save(Path("logs [1]"))
    rework("ingest", "logs [1]")
    for words in (["freeze"], ["status"], ["score"], ["verify"], ["export", "bundle [1].zip"]):
        rework(*words)
    rework("ingest", "bundle [1].zip")
    rework("forget", "forgotten")
    assert json.loads(rework("status", "--json").stdout)["sessions"] == 1
    assert rework("sql", "select session_id from sessions").stdout.split() == ["session_id", "kept"]
    assert len(open_study(".").sql("from steps", text=True)) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows such a name")
@pytest.mark.parametrize(("name", "cause"), [("caf\udce9", "UTF-8"), ("a\\b [1]", "backslash")])
def test_a_name_that_cannot_work_is_refused_before_anything_is_made(rework, name, cause):
    assert cause in rework("init", name, fails=True).stderr
    assert list(Path().iterdir()) == []
