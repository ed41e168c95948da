import json
import shutil
from pathlib import Path

import pytest

from rework.registration.ledger import LEDGER, read_ledger
from rework.registration.records import corpus_that_tested
from rework.registration.rules import registration_folders
from rework.study import Study, published_files
from tests.registration.acts import change, first, freeze, git, trail


def test_init_gives_every_registration_as_a_draft_in_a_repository_of_its_own(rework):
    rework("init", "my études")
    study = Study.find(Path("my études"))
    published = Study(published_files())
    names = [[one.name for one in registration_folders(each)] for each in (study, published)]
    assert names[0] == names[1]
    assert not list(study.registrations.rglob("*.json"))
    assert {path.name for path in study.notebooks.iterdir()} == {
        path.name for glob in ("*.ipynb", "trial_*.*") for path in published.notebooks.glob(glob)
    }
    (study.private / "text").touch()
    assert git(study, "status", "--porcelain") == ""
    assert "already a study" in rework("init", "my études", fails=True).stderr


def test_init_overwrites_nothing(rework):
    Path("README.md").write_bytes(b"mine")
    assert "not an empty folder" in rework("init", ".", fails=True).stderr
    assert "not an empty folder" in rework("init", "README.md", fails=True).stderr
    assert Path("README.md").read_bytes() == b"mine"


def test_init_and_freeze_work_without_git(rework, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git is not installed" in rework("init", "study").stderr
    monkeypatch.chdir("study")
    assert "Nothing was committed" in rework("freeze").stderr
    assert "ok: every file matches" in rework("verify").stdout


def test_freeze_commits_its_folder_alone_whatever_git_is_set_to(new, rework, home):
    (home / "ignored").write_bytes(b"*.sql\n*.json\n")
    git(new, "config", "core.excludesFile", home / "ignored")
    git(new, "config", "commit.gpgsign", "true")
    git(new, "config", "gpg.program", home / "missing")
    (new.root / ".git/hooks").mkdir(exist_ok=True)
    (new.root / ".git/hooks/pre-commit").write_bytes(b"#!/bin/sh\nexit 1\n")
    (new.root / ".git/hooks/pre-commit").chmod(0o755)
    (new.root / "mine.txt").touch()
    git(new, "add", "mine.txt")
    change(new)
    (first(new) / "seen.txt").unlink()

    output = rework("freeze", "--seen", "Two of them.").stdout

    committed = git(new, "show", "--name-only", "--format=").split()
    assert [Path(name).name for name in committed] == ["plan.md", "seal.json", "seen.txt"]
    assert git(new, "status", "--porcelain") == "A  mine.txt\n"
    assert trail(new).changes == ()
    assert trail(new).seal.prior_knowledge == "Two of them."
    assert "is still a draft" in output
    assert "already frozen" in rework("freeze").stdout
    change(new)
    assert "rework amend" in rework("freeze", fails=True).stderr


def test_a_freeze_that_git_refuses_leaves_a_draft(new, rework):
    (new.root / ".git/index.lock").touch()
    assert "Nothing was sealed" in rework("freeze", fails=True).stderr
    assert trail(new).seal is None


def test_on_a_terminal_freeze_asks_what_was_seen(labelled, rework, monkeypatch):
    monkeypatch.setattr("rework.cli.registration.is_terminal", lambda: True)
    rework("freeze", input="y\nA script of my own.\n")
    seal = trail(labelled).seal
    assert (len(seal.seen), seal.prior_knowledge) == (10, "A script of my own.")


@pytest.mark.parametrize(
    ("name", "old", "text", "message"),
    [
        ("rules.toml", "min_lines", "min_line", "unknown field `min_line`"),
        ("rules.toml", "threshold = 0.5", "threshold = nan", "no finite threshold"),
        ("rules.toml", "threshold = 0.5", "threshold = 0,5", "not valid TOML"),
        ("rules.toml", '"reload_rate"', '"../reload_rate"', "rules[2].name"),
        ("rules.toml", '"reload_rate"', '"contact_scope"', "two rules named"),
        ("rules.toml", '"reload_rate"', '"mine"', "has no SQL"),
        ("rules.toml", "format = 1", "format = 2", "format version 2"),
        ("rules.toml", "normalizer = ", "normalizer = 9", "names normalizer 9"),
        ("metrics/reload_rate.sql", "from touches", "from labels", "reload_rate.sql failed"),
    ],
)
def test_a_faulty_draft_is_not_frozen(new, rework, name, old, text, message):
    change(new, name, old, text)
    [line] = rework("freeze", fails=True).stderr.splitlines()
    assert message in line
    assert trail(new).seal is None


def test_a_parameter_that_fails_only_on_rows_is_not_frozen(labelled, rework):
    change(labelled, "rules.toml", "window_reads = 20", "window_reads = -1")
    assert "reload_rate.sql failed" in rework("freeze", fails=True).stderr


# The second reads only the prompt that follows a step, which is where rework surfaces.
FORESEEING = (
    "select session_id, step, line, count(*) over (partition by session_id) as score from steps",
    "select session_id, step, last_line as line, 1 as score from steps "
    "semi join prompts using (session_id, step)",
    "select session_id, 1 as step, last_line as line, reply_line as score from deliveries",
)


@pytest.mark.parametrize("sql", FORESEEING)
def test_sql_that_looks_ahead_is_not_frozen(labelled, rework, sql):
    (first(labelled) / "metrics/reload_rate.sql").write_text(sql, encoding="utf-8")
    assert "reload_rate.sql looks ahead" in rework("freeze", fails=True).stderr


def test_sql_that_looks_ahead_is_not_scored_if_it_was_frozen_before_ingest(labelled, rework):
    (first(labelled) / "metrics/reload_rate.sql").write_text(FORESEEING[0], encoding="utf-8")
    freeze(labelled)
    assert "looks ahead" in rework("score", fails=True).stderr
    assert read_ledger(labelled) == []


def test_values_cannot_be_declared_seen_before_there_are_sessions(new, rework):
    assert "rework ingest" in rework("freeze", "--values-seen", fails=True).stderr
    assert trail(new).seal is None


def test_a_registration_may_lie_outside_the_study(labelled, rework):
    outside = shutil.copytree(first(labelled), labelled.root.parent / "a b" / "01-replication")
    freeze(labelled, outside)
    story = json.loads(rework("show", "early", "--json", "--registration", outside).stdout)
    assert story["status"] == "confirmatory"
    (outside / "plan.md").unlink()
    assert f'`rework amend "{outside}"`' in rework("verify", outside, fails=True).stderr


@pytest.mark.parametrize("choice", ["42", "data", "preregistration"])
def test_what_is_no_registration_does_not_verify(new, rework, choice):
    assert f"There is no registration {choice}" in rework("verify", choice, fails=True).stderr


def test_show_needs_a_label_and_a_freeze_or_the_flag(labelled, rework):
    assert "no label" in rework("show", "unl", "--exploratory", fails=True).stderr
    assert "is a draft" in rework("show", "early", fails=True).stderr
    assert "No session" in rework("show", "%", fails=True).stderr
    assert not (labelled.root / LEDGER).exists()

    lines = [line.split() for line in rework("show", "ear", "--exploratory").stdout.splitlines()]

    assert "contact_scope early: alerts at step 10, a lead of 4".split() in lines  # noqa: SIM905
    assert ["10", "x", "lib/secret_name.py"] in lines
    assert ["14", "29", "DISCOVERY"] in lines
    assert [(one.action, one.sessions) for one in read_ledger(labelled)] == [
        ("explored", ("early",))
    ]


def test_status_starts_with_ingest(new, rework):
    assert rework("status").stdout.endswith("Next: `rework ingest`, to take in your logs.\n")


def test_status_names_the_next_command_and_shows_no_value(labelled, rework):
    def status():
        return json.loads(rework("status", "--json").stdout)

    draft = status()
    assert (draft["next"], draft["sessions"], draft["eligible"]) == ("rework freeze", 10, 8)
    assert draft["computable"] == {"contact_scope": 8, "tokens_per_progress": 0, "reload_rate": 5}
    freeze(labelled)
    assert status()["next"] == "rework label"
    change(labelled)
    assert status()["next"] == "rework amend"
    assert not (labelled.root / LEDGER).exists()


def test_status_names_the_import_where_no_session_has_text(labelled, rework, tmp_path, monkeypatch):
    rework("export", tmp_path / "theirs.zip")
    rework("init", tmp_path / "pool")
    monkeypatch.chdir(tmp_path / "pool")
    rework("ingest", tmp_path / "theirs.zip")
    rework("freeze")
    assert json.loads(rework("status", "--json").stdout)["next"] == "rework label --import FILE"


def test_status_tells_of_seen_sessions_before_they_are_labelled(labelled, rework):
    change(labelled, "seen.txt", "", "unlabelled\n")
    freeze(labelled)
    assert "already seen, on which results are exploratory: 1." in rework("status").stdout


def test_status_tells_of_a_change_to_another_registration(new, rework):
    freeze(new)
    assert "01-replication is frozen." in rework("status", "--registration", "02").stdout
    change(new)
    said = rework("status", "--registration", "02").stdout
    assert "In 01-replication, plan.md was changed" in said
    assert "0 of 0" not in said


def test_freeze_does_not_ask_for_labels_that_are_there(labelled, rework):
    assert rework("freeze").stdout.endswith("Next: `rework status`.\n")


@pytest.mark.parametrize(
    ("name", "choice", "corpus"),
    [
        ("01-replication", None, "02-confirmation"),
        ("03-advice", None, "03-advice"),
        ("03-advice", "02", "02-confirmation"),
    ],
)
def test_a_registration_opens_the_corpus_that_tested_it(name, choice, corpus):
    study = Study.find(published_files(), choice)
    assert corpus_that_tested(study, study.registrations / name).corpus == corpus
