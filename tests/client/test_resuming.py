"""The real Claude Code and Codex go on with a session by the command that the review gives."""

import os
import shlex
import shutil
import subprocess

import pytest

from rework.logs.clients import CLAUDE_CODE, CODEX
from tests.client.codex import Codex, ScriptedResponses, installed_codex

pytestmark = pytest.mark.client


@pytest.fixture
def worktree(home):
    folder = home / "pottery" / ".worktrees" / "glaze"
    folder.mkdir(parents=True)
    return folder


def resume(client, session_id, worktree, function, environment):
    """With the worktree gone. The shell's function stands for the client without its screen."""
    shutil.rmtree(worktree)
    command = client.resume_command(session_id, str(worktree), str(worktree.parents[1]))
    options = {"env": environment, "input": b"", "timeout": 120}
    subprocess.run(["bash", "-c", f"{function}\n{command}"], check=True, **options)


def test_claude_code(client, model, worktree, monkeypatch, home):
    monkeypatch.chdir(worktree)
    session_id = client.run("Fire the kiln")[-1]["session_id"]
    monkeypatch.chdir(home)
    function = f'claude() {{ {shlex.quote(str(client.executable))} -p Again "$@"; }}'
    resume(CLAUDE_CODE, session_id, worktree, function, client.environment)
    [log] = client.logs()
    assert "Again" in log.read_text(encoding="utf-8")


def test_an_archived_thread_of_codex(home, worktree):
    with ScriptedResponses() as model:
        codex = Codex(model, home, worktree)
        thread = codex.start()
        codex.turn(thread, "Fire the kiln")
        codex.request("thread/archive", threadId=thread)
        codex.close()
        real = shlex.quote(str(installed_codex()))
        function = f"""codex() {{
            if [ $1 = resume ]; then {real} exec --skip-git-repo-check "${{@:3}}" resume $2 Again
            else {real} "$@"; fi
        }}"""
        resume(CODEX, thread, worktree, function, {"PATH": os.environ["PATH"], "HOME": str(home)})
        model.shutdown()
    [rollout] = codex.home.glob("sessions/**/rollout-*")
    contexts = [line for line in rollout.read_bytes().splitlines() if b'"turn_context"' in line]
    assert [b"glaze" in line for line in contexts] == [True, False]
