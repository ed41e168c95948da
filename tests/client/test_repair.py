"""`rework audit --repair` with the real client."""

import json
import re

import pytest

from tests.client.rig import call, say
from tests.loop.audit.setups import FAILED, GREEN, RED, Setup, agent, audit, write

pytestmark = pytest.mark.client

CUE = "Repair this Claude Code setup"
BLOATED = "Be brief.\n" * 5_000


@pytest.fixture
def setup(client, home, monkeypatch):
    for name, value in client.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("REWORK_REPAIR_CLIENT", str(client.executable))
    setup = Setup(home)
    setup.add({"CLAUDE.md": BLOATED, "agents/.old/a.md": agent("a")})
    return setup


def staged(tool, name, **input):
    """A call on a file of the working folder, which only the request can name."""

    def reply(request):
        folder = re.search(r"/[\w/.-]*rework-run-\w+/work", json.dumps(request))[0]
        return call(tool, file_path=f"{folder}/{name}", **input)

    return reply


def rewrite(name, content):
    return staged("Read", name, limit=1), staged("Write", name, content=content)


def test_a_repair_is_applied_measured_again_and_undone(setup, model, client):
    removal = staged("Write", "REMOVE.txt", content="agents/.old\n")
    model.script(CUE, *rewrite("CLAUDE.md", "Be brief.\n"), removal, say("Fixed: cut repeats."))
    assert "50,000 before, 10 after" in audit("--repair", code=GREEN).output
    assert setup.contents()["CLAUDE.md"] == b"Be brief.\n"
    assert "agents/.old/a.md" not in setup.contents()
    request = model.requests_of(CUE)[0]
    tools = {tool["name"] for tool in request["tools"]} - {"DeferredToolPlaceholder"}
    assert tools == {"Read", "Edit", "Write", "Glob", "Grep"}
    assert "Be brief." not in json.dumps(request)
    assert client.logs() == []
    audit("undo")
    assert setup.contents()["CLAUDE.md"] == BLOATED.encode()
    assert "agents/.old/a.md" in setup.contents()


def test_a_run_that_claims_a_fix_and_makes_none_is_an_alert(setup, model):
    model.script(CUE, say("Fixed: CLAUDE.md is now half the size."))
    output = audit("--repair", code=RED).output
    assert "ALERT: the repair reported a fix, but inject_bytes is no better" in output
    assert "It changed no file" in output


def test_needs_human_is_passed_on(setup, model):
    model.script(CUE, say("Needs human: I cannot tell which rules matter."))
    assert "Needs human: I cannot tell which rules matter." in audit("--repair", code=RED).output


def test_the_users_allow_rules_and_hooks_do_not_apply(setup, model, tmp_path):
    hook = {"hooks": [{"type": "command", "command": f"touch {tmp_path}/hooked"}]}
    permissions = {"allow": ["Read", "Edit", "Write"], "additionalDirectories": [str(tmp_path)]}
    setup.add({"settings.json": {"permissions": permissions, "hooks": {"Stop": [hook]}}})
    code = write(tmp_path / "app.py", "the project's code")
    model.script(
        CUE,
        call("Read", file_path=str(code)),
        call("Grep", pattern="project", path=str(tmp_path), output_mode="content"),
        call("Write", file_path=str(tmp_path / "new.py"), content="a"),
        call("Write", file_path=str(setup.folder / "rules/new.md"), content="a"),
        say("Fixed: wrote some files."),
    )
    assert "ALERT" in audit("--repair", code=RED).output
    assert model.heard(CUE).count("denied") >= 4
    assert "the project's code" not in model.heard(CUE)
    assert list(tmp_path.iterdir()) == [code]
    assert "rules/new.md" not in setup.contents()


def test_a_new_hook_refuses_the_whole_repair(setup, model):
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "a"}]}]}})
    addition = staged("Write", "settings.json", content=settings)
    model.script(CUE, *rewrite("CLAUDE.md", "Short."), addition, say("Fixed: all."))
    assert "The repair was refused: settings.json" in audit("--repair", code=FAILED).output
    assert setup.contents()["CLAUDE.md"] == BLOATED.encode()


@pytest.mark.parametrize(
    ("limit", "value", "reason"), [("TURNS", "3", "max_turns"), ("DOLLARS", "0.0001", "max_budget")]
)
def test_a_run_past_a_limit_changes_nothing(setup, model, monkeypatch, limit, value, reason):
    monkeypatch.setenv(f"REWORK_REPAIR_MAX_{limit}", value)
    model.script(CUE, *rewrite("CLAUDE.md", "Short."), *[call("Glob", pattern="*")] * 9)
    assert reason in audit("--repair", code=FAILED).output
    assert setup.contents()["CLAUDE.md"] == BLOATED.encode()


def test_a_login_kept_in_the_settings_still_works(setup, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    setup.add({"settings.json": {"apiKeyHelper": "echo dummy-key-for-a-loopback-server"}})
    model.script(CUE, *rewrite("CLAUDE.md", "Short."), say("Fixed: cut repeats."))
    audit("--repair", code=GREEN)
