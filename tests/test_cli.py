"""What holds for every command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rework import cli
from rework.asking.example import example_logs
from rework.logs.invented import InventedLog
from rework.study import Study, personal_folder


@pytest.mark.parametrize(
    ("words", "cause", "next_step"),
    [
        ("stauts", "No such command", "`rework status`"),
        ("report", "No such command", "'report'. See `rework --help`"),
        ("--json", "No such option", "`rework --help`"),
        ("show", "Missing argument", "`rework show --help`"),
        ("ingest --since yesterday", "'yesterday'", "`rework ingest --help`"),
        ("hooks install --al\x1bl", "No such option", "`rework hooks install --help`"),
        ("forget", "Name a session", "`rework forget --help`"),
    ],
)
def test_a_usage_error_is_one_line(rework, words, cause, next_step):
    result = rework(*words.split(), fails=True)
    [line] = result.stderr.splitlines()
    assert cause in line and next_step in line and line.isprintable()
    assert result.exit_code == 2


@pytest.mark.parametrize("words", ["init ~no-such-user", "ingest ~no-such-user/logs"])
def test_a_tilde_without_its_slash_is_explained(rework, words):
    Study.create(Path())
    assert "write ~/NAME" in rework(*words.split(), fails=True).stderr


@pytest.mark.parametrize("command", ["", "review", "ingest", "label", "audit", "sql", "hooks"])
def test_the_help_and_the_light_commands_load_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-m", "rework", *command.split(), "--help"]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in loaded and loaded.isdisjoint({"duckdb", "matplotlib", "polars", "scipy"})


def test_without_a_command_the_help_is_given(rework):
    assert "in the order of use" in rework(fails=True).output


@pytest.mark.parametrize("path", ["../try", "../try/data/private/archive"])
def test_the_example_is_not_ingested_into_a_real_study(rework, monkeypatch, path):
    example = Study.create(Path("try"), is_example=True)
    example_logs()[0].save(example.private / "archive")
    monkeypatch.chdir(Study.create(Path("mine")).root)
    assert "example study" in rework("ingest", path, fails=True).stderr


def test_ingest_says_that_a_study_is_feasible_and_what_comes_next(rework, monkeypatch, home):
    for log in example_logs()[:15]:
        log.save(home / ".claude/projects/shop")
    rework("init", "mine")
    monkeypatch.chdir("mine")
    said = rework("ingest", "--workers", "1").stdout
    assert "feasible if at least 5 of these had rework and 10 were normal" in said
    assert "Next: `rework status`" in said


def test_on_windows_paths_are_expanded_and_patterns_are_not(tmp_path, monkeypatch):
    for name in ("clients/a", "clients/b"):
        (tmp_path / name).mkdir(parents=True)
    calls = []
    monkeypatch.setattr(cli, "rework", lambda *words, **options: calls.append((words, options)))
    monkeypatch.setattr(sys, "argv", ["rework", "ingest", "clients/*", "--exclude", "clients/*"])
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(sys, "platform", "win32")
    cli.main()
    [((words,), options)] = calls
    paths = [os.path.join("clients", name) for name in "ab"]
    assert words == ["ingest", *paths, "--exclude", "clients/*"]
    assert options["windows_expand_args"] is False


def test_outside_any_study_every_command_means_the_personal_one(rework, tmp_path):
    assert "not in a study" in rework("status", fails=True).stderr
    log = InventedLog().prompt("Add a page").edit("page.py").say("Done.").save(tmp_path / "logs")
    rework("review", log, "--json")
    assert json.loads(rework("status", "--json").stdout)["sessions"] == 1
    assert "Add a page" in rework("digest", "invented-1").stdout
    assert "has no label" in rework("show", "invented-1", fails=True).stderr
    assert str(personal_folder()) in rework("freeze").stderr
