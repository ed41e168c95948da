import codecs
import json
import sys
import tomllib
from functools import cache
from pathlib import Path

import pytest

from rework.loop.hooks import installation
from rework.loop.hooks.dispatch import HANDLERS
from rework.loop.state import State
from rework.loop.worktree import uncommitted
from tests.loop.hooks.driver import git, make_repository, write
from tests.programs import require

REPOSITORY = Path(__file__).parents[3]
THEIRS = {"hooks": [{"type": "command", "command": "echo rework.loop.hooks 끝"}]}
SETTINGS = json.dumps({"model": "opus", "hooks": {"Stop": [THEIRS], "Setup": []}}, indent=4)
HAS_PACKAGE = cache(installation._has_package)


@pytest.fixture(autouse=True)
def probe_each_interpreter_once(monkeypatch):
    monkeypatch.setattr(installation, "_has_package", HAS_PACKAGE)


@pytest.fixture
def settings(home):
    return home / ".claude/settings.json"


def loaded(path):
    return json.loads(path.read_bytes())


def test_install_keeps_every_entry_makes_a_backup_and_is_idempotent(rework, settings):
    write(settings, SETTINGS)
    rework("hooks", "install")
    once = settings.read_bytes()

    assert "already" in rework("hooks", "install").stdout
    assert settings.read_bytes() == once
    assert loaded(settings)["model"] == "opus" and loaded(settings)["hooks"]["Stop"][0] == THEIRS
    assert set(loaded(settings)["hooks"]) == {*HANDLERS, "Setup"}
    assert [b.read_text("utf-8") for b in State().folder.rglob("settings.json")] == [SETTINGS]
    assert installation.faults() == []


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b'{ "a":1.50,"hooks" : {"Stop": []} }',
        codecs.BOM_UTF8 + SETTINGS.replace("\n", "\r\n").encode(),
        SETTINGS.encode("utf-16"),
    ],
    ids=["no file", "empty", "odd layout", "BOM and CRLF", "UTF-16"],
)
def test_uninstall_gives_back_the_very_bytes(rework, settings, original):
    if original is not None:
        write(settings, original)
    rework("hooks", "install")
    assert set(HANDLERS) <= set(loaded(settings)["hooks"])
    rework("hooks", "uninstall")
    assert (settings.read_bytes() if settings.exists() else None) == original


@pytest.mark.posix("links")
def test_an_install_is_a_change_that_can_be_undone_and_keeps_a_hard_link(rework, settings):
    Path("twin.json").hardlink_to(write(settings, SETTINGS))
    rework("hooks", "install")
    assert "SessionEnd" in loaded(Path("twin.json"))["hooks"]
    rework("audit", "undo")
    assert settings.samefile("twin.json") and settings.read_text("utf-8") == SETTINGS


def test_uninstall_keeps_what_changed_since(rework, settings):
    rework("hooks", "install")
    changed = loaded(settings) | {"theme": "dark"}
    changed["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    write(settings, json.dumps(changed))
    rework("hooks", "uninstall")
    assert loaded(settings) == {"hooks": {"Stop": [THEIRS]}, "theme": "dark"}


def test_install_replaces_the_entries_of_an_earlier_interpreter(rework, settings):
    require("git")  # Without it, the hooks are written for PowerShell.
    old = installation.groups(installation.handler(r"C:\O'Neil\python.exe", powershell=True))
    write(settings, json.dumps({"hooks": old}))
    assert r"run C:\O'Neil\python.exe, which is gone" in installation.faults()[0]
    rework("hooks", "install")
    assert loaded(settings)["hooks"] == installation.groups(installation.handler(sys.executable))


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1,}',
        "// note\n{}",
        "[]",
        '{"hooks": []}',
        '{"hooks": {"Stop": [1]}}',
        '{"a":1,"a":2}',
    ],
)
@pytest.mark.parametrize("action", ["install", "uninstall"])
def test_settings_that_do_not_parse_are_refused_and_left(rework, settings, text, action):
    write(settings, text)
    (line,) = rework("hooks", action, fails=True).stderr.splitlines()
    assert str(settings) in line and settings.read_text("utf-8") == text


@pytest.mark.posix("links")
def test_a_link_to_itself_is_refused(rework, settings):
    settings.parent.mkdir()
    settings.symlink_to(settings)
    assert str(settings) in rework("hooks", "install", fails=True).stderr


def test_settings_that_switch_all_hooks_off_get_a_warning(rework, settings):
    write(settings, '{"disableAllHooks": true}')
    assert "sets disableAllHooks" in rework("hooks", "install").stderr


def test_a_command_that_was_broken_by_hand_is_a_fault(settings):
    entry = {"type": "command", "command": "'/gone -E -P -m rework.loop.hooks"}
    write(settings, json.dumps({"hooks": installation.groups(entry)}))
    assert "which is gone" in installation.faults()[0]


def test_a_dry_run_shows_the_change_and_writes_nothing(rework, home):
    assert '+    "Stop": [' in rework("hooks", "install", "--dry-run", "--template").stdout
    assert list(home.iterdir()) == []


@pytest.mark.posix("links")
def test_a_link_stays_a_link_and_the_mode_is_kept(rework, settings):
    real = write("dotfiles/settings.json", SETTINGS)
    real.chmod(0o600)
    settings.parent.mkdir()
    settings.symlink_to(real)
    rework("hooks", "install")
    assert settings.is_symlink() and "SessionEnd" in loaded(real)["hooks"]
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_project_gets_them_in_its_local_settings(rework, settings):
    rework("hooks", "install", "--project")
    assert set(loaded(Path(".claude/settings.local.json"))["hooks"]) == set(HANDLERS)
    assert not settings.exists()
    rework("hooks", "uninstall", "--project", ".")
    assert not Path(".claude/settings.local.json").exists()


def test_the_template_is_offered_and_never_overwrites(rework, home):
    feedback = home / ".claude/feedback.md"
    assert "--template" in rework("hooks", "install").stderr and not feedback.exists()
    rework("hooks", "install", "--template")
    assert "How to apply" in feedback.read_text("utf-8")
    write(feedback, "mine")
    rework("hooks", "install", "--template")
    assert feedback.read_text("utf-8") == "mine"


def test_the_plugin_has_the_same_hooks_through_a_script_of_the_package():
    hooks = loaded(REPOSITORY / "plugin/hooks/hooks.json")["hooks"]
    entry = hooks["Stop"][0]["hooks"][0]
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    assert hooks == installation.groups(entry)
    assert entry["command"].split("; ")[1] in project["scripts"]


def test_a_projects_settings_stay_out_of_git(rework, tmp_path):
    make_repository(tmp_path)
    (tmp_path / "web").mkdir()
    for _ in range(2):
        rework("hooks", "install", "--project", "web")
    assert uncommitted(tmp_path) == []
    assert (tmp_path / ".git/info/exclude").read_bytes().count(b"settings.local.json") == 1
    git("add", "--force", "web")
    assert "git rm --cached" in rework("hooks", "install", "--project", "web").stderr
    tracked = write(tmp_path / "web/.claude/settings.local.json", "{}")
    assert "git rm --cached" in rework("hooks", "install", "--project", "web", fails=True).stderr
    assert tracked.read_bytes() == b"{}"
