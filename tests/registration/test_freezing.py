"""A freeze on a bad day."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from rework.errors import ReworkError
from rework.registration import freezing
from rework.registration.plan import mismatches
from rework.registration.rules import Registration, registration_folders
from tests.registration.acts import amend, change, first, freeze, git, trail


def test_of_two_freezes_at_once_one_seals_and_the_other_says_so(new):
    draft = trail(new)
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(freezing.freeze, new, draft, words) for words in ("One", "Two")]
    won, lost = sorted(runs, key=lambda run: run.exception() is not None)
    assert "while this command ran" in str(lost.exception())
    assert trail(new).seals == [won.result()]
    assert git(new, "status", "--porcelain") == ""


def test_two_registrations_can_be_frozen_at_once(new):
    folders = registration_folders(new)
    with ThreadPoolExecutor(len(folders)) as threads:
        list(threads.map(lambda folder: freeze(new, folder), folders))
    assert all("seal.json" in trail(new, folder).history.commits for folder in folders)


def test_an_edit_made_while_freeze_asks_its_questions_is_not_sealed_unchecked(new):
    draft = trail(new)
    change(new)
    with pytest.raises(ReworkError, match="while this command ran"):
        freezing.freeze(new, draft, "")


@pytest.mark.parametrize(("act", "command"), [(freeze, "freeze"), (amend, "amend")])
def test_the_same_command_finishes_what_was_interrupted(new, rework, act, command):
    def interrupt(*_):
        raise KeyboardInterrupt

    if act is amend:
        freeze(new)
        change(new)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(freezing.git, "commit", interrupt)
        act(new)
    assert "is not committed" in rework("verify").stdout
    (new.root / ".git/index.lock").touch()
    assert "delete that file" in rework(command, fails=True).stderr
    (new.root / ".git/index.lock").unlink()
    assert "had not been committed, and now is" in rework(command).stdout
    assert git(new, "status", "--porcelain") == ""
    assert trail(new).history.is_sealed_here


def test_the_published_plans_describe_their_rules(new):
    for folder in registration_folders(new):
        assert mismatches(new, Registration.load(folder)) == []


@pytest.mark.parametrize(
    ("edits", "fault"),
    [
        ([("rules.toml", "min_reads = 10", "min_reads = 5")], "that of the published 01-"),
        ([("metrics/reload_rate.sql", "> 1", "> 2")], "that of the published 01-"),
        ([("plan.md",), ("rules.toml", "= 0.3", "= 0.377")], "never gives 0.377"),
    ],
)
def test_a_plan_that_its_rules_have_left_behind_is_noticed(new, edits, fault):
    for edit in edits:
        change(new, *edit)
    assert fault in mismatches(new, Registration.load(first(new)))[0]


def test_freeze_speaks_of_a_copied_plan_and_on_a_terminal_asks(new, rework, monkeypatch):
    shutil.copy(new.registrations / "02-new-rules" / "plan.md", first(new))
    with monkeypatch.context() as patch:
        patch.setattr("rework.cli.registration.is_terminal", lambda: True)
        assert "all the same?" in rework("freeze", input="n\n", fails=True).stderr
    assert trail(new).seal is None
    assert "seems to describe other rules" in rework("freeze").stderr


def test_init_speaks_of_a_repository_around_it_unless_that_ignores_it(new, rework):
    assert f"inside that of {new.root}" in rework("init", "inner").stderr
    assert rework("init", "data/private/inner").stderr == ""
    assert rework("init", new.root.parent / "beside").stderr == ""
