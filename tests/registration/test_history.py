"""The trail through branches, moves, and a second machine."""

import json
import shutil

import pytest

from rework.registration.ledger import LEDGER, enter_look, read_ledger
from rework.study import Study
from tests.registration.acts import amend, change, commit, first, freeze, git, show, trail

CHANGED = ("plan.md was changed in a commit",)


def second(study):
    return study.registrations / "02-new-rules"


def clone(study):
    git(study, "clone", study.root, study.root.parent / "clone")
    return Study.find(study.root.parent / "clone")


def change_and_revert(study):
    change(study)
    commit(study)
    git(study, "revert", "--no-edit", "HEAD")


def leave_a_backup(study):
    (first(study) / "plan.md.bak").write_bytes(b"old")
    commit(study)


def as_first_released(study):
    """Its entries did not say what was frozen."""
    entries = [json.loads(line) for line in (study.root / LEDGER).read_bytes().splitlines()]
    lines = [json.dumps({k: v for k, v in one.items() if k != "frozen"}) + "\n" for one in entries]
    for path in (study.root / LEDGER, study.private / LEDGER.name):
        path.write_text("".join(lines), encoding="utf-8")


@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("pull", ["--rebase", "--no-rebase"])
def test_what_another_machine_scored_before_the_freeze_is_seen(new, pull, is_released):
    freeze(new)
    laptop = clone(new)
    show(new, "a")
    if is_released:
        as_first_released(new)
    commit(new)
    assert freeze(laptop, second(laptop)).seen == ()
    git(laptop, "pull", pull, "--no-edit")
    assert show(laptop, "a", folder=second(laptop)).status == "exploratory"
    assert show(laptop, "a", "b").status == "confirmatory"
    assert show(laptop, "b", folder=second(laptop)).status == "confirmatory"


def test_a_look_is_seen_even_if_it_is_committed_after_the_freeze_is_pulled(new):
    laptop = clone(new)
    enter_look(laptop, "query", "select 1", ["a"])
    freeze(new)
    git(laptop, "pull", "--rebase")
    commit(laptop)
    assert show(laptop, "a").status == "exploratory"


@pytest.mark.parametrize(
    ("is_taken_in_first", "status"), [(True, "exploratory"), (False, "confirmatory")]
)
def test_the_ledger_of_a_corpus_scored_apart_counts_from_its_commit(
    new, rework, is_taken_in_first, status
):
    freeze(new)
    show(new, "a")
    commit(new)
    laptop = clone(new)
    freeze(laptop, second(laptop))
    rework("init", new.root.parent / "apart")
    apart = Study.find(new.root.parent / "apart")
    show(apart, "b", folder=first(new))
    taker = new if is_taken_in_first else laptop
    with (taker.root / LEDGER).open("ab") as ledger:
        ledger.write((apart.root / LEDGER).read_bytes())
    commit(taker)
    git(laptop, "pull", "--no-rebase", "--no-edit")
    assert show(laptop, "b", folder=second(laptop)).status == status


def test_a_look_uses_sessions_up_for_later_freezes_only_and_is_entered_once(new):
    freeze(new)
    for _ in range(2):
        enter_look(new, "query", "select 1", ["a"])
    assert [(one.action, one.sessions) for one in read_ledger(new)] == [("explored", ("a",))]
    assert show(new, "a").status == "confirmatory"
    assert freeze(new, second(new)).seen == ("a",)


@pytest.mark.parametrize("how", ["git", "rework"])
def test_a_frozen_folder_of_another_study_is_confirmatory_when_copied_in(new, rework, how):
    theirs = clone(new)
    freeze(theirs, second(theirs))
    show(new, "a")
    commit(new)
    shutil.copy(second(theirs) / "seal.json", second(new))
    commit(new) if how == "git" else rework("freeze", "02")
    assert "seal.json" in trail(new, second(new)).history.commits
    assert show(new, "a", folder=second(new)).status == "confirmatory"


@pytest.mark.parametrize("is_amended", [False, True])
@pytest.mark.parametrize(("act", "changes"), [(change_and_revert, CHANGED), (leave_a_backup, ())])
def test_a_merged_branch_answers_to_the_seal_that_it_knew(new, act, changes, is_amended):
    freeze(new)
    git(new, "checkout", "-b", "side")
    act(new)
    git(new, "checkout", "-")
    if is_amended:
        change(new, "seen.txt")
        amend(new)
    git(new, "merge", "--no-ff", "--no-edit", "side")
    assert trail(new).changes == changes
    if changes:
        amend(new)
        assert trail(new).changes == ()


def test_a_branch_that_tried_out_the_draft_is_no_change(new):
    git(new, "checkout", "-b", "side")
    change_and_revert(new)
    git(new, "checkout", "-")
    freeze(new)
    git(new, "merge", "--no-edit", "side")
    assert trail(new).changes == ()


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_folder_keeps_its_trail_when_it_is_moved(new, is_broken):
    freeze(new)
    show(new, "a")
    commit(new)
    if is_broken:
        change_and_revert(new)
    folder = first(new)
    for name in ("01-moved [1]", "01-movéd again", "01-replication"):
        git(new, "mv", folder, folder := new.registrations / name)
        assert trail(new, folder).changes == (CHANGED if is_broken else ())
        commit(new)
        assert trail(new, folder).changes == (CHANGED if is_broken else ())
        assert show(new, "a", folder=folder).is_earned != is_broken


def test_a_copy_of_a_frozen_folder_can_change_without_harm_to_it(new):
    freeze(new)
    copy = shutil.copytree(first(new), new.registrations / "07-mine")
    commit(new)
    (copy / "plan.md").write_bytes(b"Mine")
    commit(new)
    assert trail(new).changes == ()


def test_entries_that_a_merge_dropped_are_missed(new):
    freeze(new)
    git(new, "checkout", "-b", "side")
    show(new, "a")
    commit(new)
    git(new, "checkout", "-")
    git(new, "merge", "--no-ff", "--no-edit", "--strategy=ours", "side")
    assert "lost entries" in trail(new).changes[0]


@pytest.mark.parametrize("name", ["~$plan.md", ".~lock.rules.toml#", "PLAN.BAK", ".vscode/x.json"])
def test_a_lock_file_is_no_change_whenever_it_comes_and_goes(new, name):
    lock = first(new) / name
    lock.parent.mkdir(exist_ok=True)
    lock.touch()
    assert name not in freeze(new).files
    commit(new)
    lock.unlink()
    commit(new)
    assert trail(new).changes == ()


def test_a_name_is_the_same_composed_or_decomposed(new):
    composed, decomposed = first(new) / "r\u00e9sum\u00e9.md", first(new) / "re\u0301sume\u0301.md"
    decomposed.touch()
    freeze(new)
    standing = show(new, "a")
    decomposed.rename(composed)
    commit(new)
    assert show(new, "a") == standing
    assert standing.is_earned
