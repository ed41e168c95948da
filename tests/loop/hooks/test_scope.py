from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.loop.hooks.scope import matches
from rework.loop.state import State
from rework.scope import matcher
from tests.loop.hooks.driver import configure, context, edit, git, make_repository, prompt, send


def test_each_file_outside_gets_one_notice_for_model_and_user():
    prompt("Fix the login.\nScope: src/auth/**, tests/auth/**")
    prompt("Go on.")
    notice = edit("src/pay.py")
    assert context(notice) == notice["systemMessage"]
    assert context(notice).startswith("[rework] src/pay.py is outside") and "decision" not in notice
    assert edit("src/pay.py") == edit("src/auth/a.py") == edit("b.py", session_id="other") == {}
    assert edit("b.py", agent_id="a1") != {}


@pytest.mark.parametrize(
    ("text", "declares"),
    [
        ("/fix Scope: src/**", True),
        ("Scope: only the login page", False),
        ("<task-notification>\nScope: src/**\n</task-notification>", False),
        ("Implement the following plan:\nScope: src/**", False),
    ],
)
def test_only_a_person_declares(text, declares):
    prompt(text)
    assert bool(edit("b.py")) == declares


def test_a_later_declaration_replaces_the_first():
    prompt("Scope: src/**")
    edit("b.py")
    prompt(f"Scope: {Path.cwd()}/docs/**")
    assert edit("docs/a.md") == {} != edit("src/a.py")
    assert "b.py is outside" in context(edit("b.py"))


def test_a_read_is_no_edit():
    prompt("Scope: src/**")
    assert send("PostToolUse", tool_name="Read", tool_input={"file_path": "b.py"}) == {}


def test_the_agents_own_files_are_never_outside_but_another_projects_are(home):
    prompt("Scope: src/**")
    assert edit(home / ".claude/plans/plan.md") == {}
    elsewhere = send("PostToolUse", tool_input={"notebook_path": "/srv/other/a.ipynb"})
    assert "/srv/other/a.ipynb is outside" in context(elsewhere)


def test_globs_hold_after_a_cd_through_a_link_and_in_a_worktree(tmp_path, monkeypatch):
    make_repository(tmp_path / "shop")
    git("-C", "shop", "worktree", "add", "../side")
    Path("link").symlink_to("shop")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "shop"))
    prompt("Scope: src/**")
    for folder in ("shop", "link", "side"):
        assert edit(f"{folder}/src/a.py", cwd=str(tmp_path / folder / "src")) == {}
        assert f"] {folder}.py is outside" in context(edit(f"{folder}/{folder}.py"))


def test_it_can_be_switched_off():
    configure("[hooks.scope]\nenabled = false")
    prompt("Scope: src/**")
    assert edit("b.py") == {}


GLOBS = ["a", "a/", "a/**", "a/b", "a/b/", "*.py", "/c.py", "**/b/*.py", "a/*", "[", "#", "!"]
FILES = ["c.py", "a/c.py", "a/b/c.py", "a/b/d.md", "b/a/c.py", "a/b"]


@given(st.lists(st.tuples(st.sampled_from(["", "!"]), st.sampled_from(GLOBS)).map("".join)))
def test_the_cached_globs_match_as_the_normalizers_do(globs):
    assert [matches(State(), globs, file) for file in FILES] == list(map(matcher(globs), FILES))
