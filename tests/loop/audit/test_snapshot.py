import json
import os
import zipfile

import pytest

from rework import changes
from rework.loop.audit.snapshot import has_secret
from tests.loop.audit.setups import FAILED, SECRET, Setup, agent, audit, log, write

KEPT = {
    "CLAUDE.md": "@docs/style.md",
    "docs/style.md": "Be brief.",
    "agents/a.md": agent("a"),
    "workflows/a.js": "run()",
    "themes/a.json": "{}",
    "agent-memory/a/MEMORY.md": "A fact.",
    "hooks/nag.sh": "#!/bin/sh\n",
    "skills/a/logo.png": b"\x89PNG\xff\x00",
}


@pytest.fixture
def taken(setup, tmp_path):
    setup.add(KEPT)
    (setup.folder / "hooks/nag.sh").chmod(0o755)
    setup.save(log().prompt("private words"))
    private = (".credentials.json", ".claude.json", "history.jsonl", "skills/a/.env", "plans/a.md")
    setup.add(dict.fromkeys(private, "private words"))
    setup.add(dict.fromkeys(("skills/synced/a/SKILL.md", "unknown/a.txt", "line.py"), "a"))
    (setup.folder / "skills/a/link.json").symlink_to(setup.folder / ".credentials.json")
    settings = {"model": "m", "env": {"A": "private words"}, "statusLine": {"command": SECRET}}
    setup.add({"settings.json": settings, "rules/key.md": f"Use {SECRET}".encode("utf-16")})
    warnings = audit("snapshot", tmp_path / "setup.zip").stderr
    assert "Left out rules/key.md: it seems to hold a secret." in warnings
    assert all(
        f"Left out {name}: " in warnings for name in ("skills/synced/", "unknown/", "line.py")
    )
    assert "docs/" not in warnings
    return tmp_path / "setup.zip"


@pytest.fixture
def other(taken, tmp_path, monkeypatch):
    """The setup of another machine."""
    other = Setup(tmp_path)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(other.folder))
    other.add({"CLAUDE.md": "Mine.", "rules/own.md": "a", "settings.json": {"env": {"B": "b"}}})
    return other


def test_a_snapshot_holds_no_credentials_or_logs(taken):
    with zipfile.ZipFile(taken) as archive:
        names = {name.removeprefix("setup/") for name in archive.namelist()}
        assert names == {*KEPT, "settings.json", "snapshot.json"}
        assert json.loads(archive.read("setup/settings.json")) == {"model": "m"}


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("export API_KEY=your-key-here", False),
        ("OPENAI_API_KEY=sk-... or API_KEY=xxxx", False),
        ("Authorization: Bearer YOUR_TOKEN", False),
        ("postgres://user:password@localhost/db", False),
        ("Credentials: stored in the vault. **Password:** hashed with bcrypt.", False),
        ("Password: swordfish for the staging box", True),
        ("postgres://user:password1@localhost/db", True),
        (f"API_KEY=your-key-here, such as {SECRET}", True),
    ],
)
def test_words_about_secrets_are_no_secret(text, is_secret):
    assert has_secret(text.encode()) == is_secret


def test_an_import_from_outside_is_named(setup):
    setup.add({"CLAUDE.md": f"@{write(setup.home / 'style.md', 'a')}"})
    assert "style.md: it is imported from outside" in audit("snapshot", "a.zip").stderr


def test_a_restore_previews_then_applies_and_can_be_undone(taken, other):
    before = other.contents()
    preview = audit("restore", taken).output
    assert "overwrite  CLAUDE.md\n" in preview
    assert "add        agents/a.md\n" in preview
    assert other.contents() == before
    audit("restore", taken, "--apply")
    after = other.contents()
    assert after.keys() == {*KEPT, *before}
    assert after["CLAUDE.md"] == b"@docs/style.md"
    assert json.loads(after["settings.json"]) == {"env": {"B": "b"}, "model": "m"}
    assert os.access(other.folder / "hooks/nag.sh", os.X_OK)
    assert "already matches" in audit("restore", taken).output
    audit("undo")
    assert other.contents() == before


def test_a_forced_undo_destroys_nothing(taken, other):
    audit("restore", taken, "--apply")
    other.add({"CLAUDE.md": "Later work."})
    assert "--force" in audit("undo", code=FAILED).output
    audit("undo", "--force")
    assert other.contents()["CLAUDE.md"] == b"Mine."
    audit("undo", 2)
    assert other.contents()["CLAUDE.md"] == b"Later work."


def test_a_change_that_fails_part_way_is_rolled_back(taken, other, monkeypatch):
    before, write_atomically = other.contents(), changes.write_atomically

    def fill_up(path, content, **options):
        if path.name == "nag.sh":
            raise OSError(28, "No space left on device")
        write_atomically(path, content, **options)

    monkeypatch.setattr(changes, "write_atomically", fill_up)
    audit("restore", taken, "--apply", code=FAILED)
    assert other.contents() == before


@pytest.mark.parametrize(
    "name",
    ["setup/../a.md", "setup//a.md", "/a.md", "setup/.credentials.json", "setup/projects/a.md"],
)
def test_a_path_that_no_snapshot_holds_is_refused(taken, other, name):
    before = other.contents()
    with zipfile.ZipFile(taken, "a") as archive:
        archive.writestr(name, "a")
    assert "no snapshot may" in audit("restore", taken, "--apply", code=FAILED).output
    assert other.contents() == before


def test_a_damaged_or_newer_snapshot_is_refused(taken, tmp_path):
    cut = write(tmp_path / "cut.zip", taken.read_bytes()[:-30])
    assert "not an intact snapshot" in audit("restore", cut, code=FAILED).output
    with zipfile.ZipFile(tmp_path / "new.zip", "w") as archive:
        archive.writestr("snapshot.json", '{"format": 2}')
    assert "format version 2" in audit("restore", tmp_path / "new.zip", code=FAILED).output
