import time
from pathlib import Path

import pytest

from tests.loop.audit.setups import files_of_at_most
from tests.loop.hooks.driver import configure, faults, git, make_repository, prompt, send, write


@pytest.fixture(autouse=True)
def gated(tmp_path):
    make_repository(tmp_path)
    configure(f'[hooks.gate.projects]\n"{tmp_path}" = ["checks/tests.md", "review.md"]')


def play(*steps):
    """Does each step in turn, and gives the answer to a stop after the last."""
    actions = {
        "start": lambda: send("SessionStart", source="startup"),
        "prompt": prompt,
        "notify": lambda: prompt("<task-notification>done</task-notification>"),
        "edit": lambda: write("app.py", str(time.time())),
        "add": lambda: write("new file.py", "new"),
        "delete": Path("old.py").unlink,
        "rename": lambda: git("mv", "old.py", "moved.py"),
        "scratch": lambda: write("scratch", "").unlink(),
        "commit": lambda: git("commit", "-qam", "Change"),
        "tests": lambda: write("checks/tests.md", "passed"),
        "review": lambda: write("review.md", "approved"),
        "blank": lambda: write("review.md", ""),
        "stop": lambda: send("Stop"),
    }
    for step in steps:
        actions[step]()
        time.sleep(0.012)  # The clock that stamps files is coarse.
    return send("Stop")


@pytest.mark.parametrize(
    ("steps", "unmet"),
    [
        ("prompt", None),
        ("prompt edit", "checks/tests.md (missing), review.md (missing)."),
        ("prompt add tests", "them: review.md (missing)."),
        ("prompt delete", "(missing)"),
        ("prompt rename", "(missing)"),
        ("prompt edit notify", "(missing)"),
        ("prompt edit prompt", "(missing)"),  # Typed in the middle of the turn.
        ("prompt edit commit prompt", "(missing)"),
        ("edit", "(missing)"),  # The gate was set up during this task.
        ("prompt edit tests blank", "review.md (empty)"),
        ("prompt edit tests review", None),
        ("prompt delete tests review", None),
        ("prompt edit tests review add", "review.md (older than the last change)"),
        ("prompt edit tests review delete", "review.md (older than the last change)"),
        ("prompt edit commit", "(missing)"),
        ("prompt delete commit", "(missing)"),
        ("prompt edit tests review commit", None),
        ("prompt tests review edit commit", "(older than the last change)"),
        # Leftovers neither satisfy the gate,
        ("tests review prompt edit", "review.md (older than the last change)"),
        ("prompt edit tests review stop prompt edit", "(older than the last change)"),
        # nor trigger it.
        ("edit add prompt", None),
        ("edit prompt commit", None),
        ("prompt edit commit stop prompt", None),
        ("prompt edit start prompt", None),
        ("prompt tests", None),
        ("prompt edit stop prompt", None),
        ("delete start prompt scratch", None),
    ],
)
def test_gate(steps, unmet):
    output = play(*steps.split())
    assert output == {} if unmet is None else unmet in output["reason"]
    assert faults() == []


def test_it_gives_up_aloud_and_starts_afresh_with_the_next_task():
    outputs = [play("prompt", "edit"), *(play("edit") for _ in range(4))]
    assert [output.get("decision") for output in outputs] == ["block"] * 3 + [None] * 2
    assert "gave up after 3 blocks" in outputs[3]["systemMessage"] and outputs[4] == {}
    assert "block 1 of at most 3" in play("prompt", "edit")["reason"]


def test_it_waits_for_a_subagent_but_not_for_a_server_or_a_teammate():
    play("prompt", "edit")
    servers = [{"type": "shell"}, {"type": "monitor"}, {"type": "teammate", "status": "running"}]
    assert send("Stop", background_tasks=[{"type": "subagent"}]) == {}
    assert send("Stop", background_tasks=servers)["decision"] == "block"


def test_it_follows_the_session_into_a_worktree(home, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    git("worktree", "add", home / "side")
    monkeypatch.chdir(home / "side")
    assert play("prompt", "edit")["decision"] == "block"
    assert play("tests", "review") == {}


@pytest.mark.parametrize("config", ["", '[hooks.gate.projects]\n"/elsewhere" = ["a.md"]'])
def test_it_is_opt_in(config):
    configure(config)
    assert play("prompt", "edit") == {}


def test_it_does_not_block_when_it_cannot_count_its_blocks(home, monkeypatch):
    monkeypatch.setenv("REWORK_STATE_DIR", str(write(home / "a-file", "") / "state"))
    assert play("prompt", "edit") == {}


def test_work_that_was_only_pulled_is_no_diff(home):
    git("worktree", "add", "-b", "theirs", home / "side")
    write(home / "side" / "app.py", "theirs")
    git("-C", home / "side", "commit", "-qam", "Theirs")
    prompt()
    git("merge", "theirs")
    assert play() == {}


@pytest.mark.posix("a limit on the size of files")
def test_it_does_not_block_on_a_full_disk():
    play("prompt", "edit")
    with files_of_at_most(0):
        assert send("Stop", last_assistant_message="Again.") == {}
        prompt()
    assert play() == {}  # The edit was the last task's, though this one's start is not known.
