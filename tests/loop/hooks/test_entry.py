"""A hook never harms a session: the command as installed, through its shell."""

import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rework.loop.hooks import installation
from rework.loop.hooks.dispatch import answer
from rework.loop.state import State
from tests.loop.hooks.driver import (
    configure,
    edit,
    event,
    faults,
    once_there_are,
    prompt,
    send,
    write,
)
from tests.programs import require

COMMAND = installation.handler(sys.executable)["command"]
LESSON = "## Ünïcode 교훈\nHow to apply: test first.\n"


def run(stdin, command=COMMAND):
    require("sh")
    data = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
    done = subprocess.run(["sh", "-c", command], input=data, capture_output=True, check=False)
    assert done.returncode == 0
    return done


@pytest.mark.parametrize(
    "stdin",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe\0",
        b"[" * 100_000,
        b'{"session_id": "s", "hook_event_name": []}',
    ],
    ids=lambda stdin: repr(stdin[:9]),
)
def test_broken_input_is_a_fault_and_nothing_more(stdin):
    assert answer([], io.BytesIO(stdin)) == b""
    assert len(faults()) == 1


@pytest.mark.parametrize("streams", ["", "<&- >&-"], ids=["empty input", "closed streams"])
def test_the_program_exits_0_in_silence_without_its_shells_help(streams):
    done = run(b"", COMMAND.replace("; exit 0", f" {streams}"))
    assert (done.stdout, done.stderr) == (b"", b"")


def test_an_unknown_argument_is_shown_by_the_audit(rework):
    assert not run(event("Stop"), COMMAND.replace("; exit 0", " --later-flag")).stdout
    assert "Unknown argument --later-flag" in rework("audit").stdout


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "PostToolUse", "tool_input": None},
        {"name": "SubagentStop", "agent_transcript_path": "/no/such.jsonl"},
    ],
)
def test_what_is_missing_is_a_fault(fields):
    assert send(**fields) == {}
    assert len(faults()) == 1


@pytest.mark.parametrize("text", ["[hooks", "[hooks.scope]\nenabled = 3", "format = 99"])
def test_a_bad_config_is_a_fault(text):
    configure(text)
    assert send("Stop") == {}
    assert "config.toml" in faults()[0]
    assert "config.toml" in installation.faults()[0]


def test_an_unwritable_state_folder_blocks_nothing_and_the_audit_can_tell(rework, monkeypatch):
    rework("hooks", "install")
    monkeypatch.setenv("REWORK_STATE_DIR", str(write("a-file", "") / "state"))
    done = run(event("UserPromptSubmit", prompt="Scope: src/**"))
    assert (done.stdout, done.stderr) == (b"", b"")
    assert "Hooks cannot write to" in installation.faults()[0]


@pytest.mark.parametrize("has_interpreter", [True, False])
@pytest.mark.posix("quotation marks in a name")
def test_an_uninstalled_package_blocks_nothing_and_the_audit_can_tell(home, has_interpreter):
    python = home / 'it\'s a "venv" $(false)' / "python"
    if has_interpreter:
        write(python, f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n').chmod(0o755)
    entry = installation.handler(str(python))
    write(home / ".claude/settings.json", json.dumps({"hooks": installation.groups(entry)}))

    done = run(event("Stop"), entry["command"])

    assert not done.stdout
    assert (b"No module named 'rework'" in done.stderr) == has_interpreter
    assert f"run {python}, which is gone or lacks rework" in installation.faults()[0]


def test_nothing_is_imported_from_the_project_and_no_locale_garbles_text(home, monkeypatch):
    write(home / ".claude/feedback.md", LESSON)
    for name in ("json.py", "rework/__init__.py"):
        write(name, "open('imported', 'w')")
    for name, value in {"PYTHONPATH": ".", "LC_ALL": "C", "PYTHONIOENCODING": "cp1252"}.items():
        monkeypatch.setenv(name, value)

    output = json.loads(run(event("SessionStart")).stdout.decode("ascii"))

    assert "Ünïcode 교훈" in output["hookSpecificOutput"]["additionalContext"]
    assert not Path("imported").exists()


def test_the_frequent_hooks_import_nothing_slow(home):
    write(home / ".claude/feedback.md", LESSON)
    configure(f'[hooks.gate.projects]\n"{Path.cwd()}" = ["verified.md"]')
    prompt("Scope: src/**")
    edit("articles/a.md", "30% faster")  # This fills the caches.
    command = COMMAND.replace(" -m ", " -X importtime -m ")

    article = {"file_path": "articles/a.md"}
    runs = [
        run(event("UserPromptSubmit", prompt="Scope: src/**", session_id="s2"), command),
        run(event("PostToolUse", tool_input=article, session_id="s2"), command),
    ]

    assert all(done.stdout for done in runs)
    imported = {line.split()[-1] for done in runs for line in done.stderr.decode().splitlines()}
    slow = {"click", "dataclasses", "filelock", "msgspec", "pathspec", "subprocess", "tomllib"}
    assert "rework.scope" in imported and not imported & slow


def test_sessions_and_copies_that_run_at_once_each_speak_once(home):
    write(home / ".claude/feedback.md", LESSON)
    events = [event("UserPromptSubmit", prompt="Go.", session_id=f"s{n % 3}") for n in range(9)]
    with ThreadPoolExecutor(9) as pool:
        spoke = [bool(done.stdout) for done in pool.map(run, events)]
    assert [sum(spoke[n::3]) for n in range(3)] == [1, 1, 1]
    assert faults() == []


def test_a_session_id_cannot_lead_out_of_the_state_folder(home):
    prompt("Scope: src/**", session_id="../../../../../out")
    assert [path.parent.parent.parent for path in home.rglob("scope.json")] == [State().folder]


def test_the_config_cache_follows_the_file_and_holds_no_webhook():
    configure(
        '[notify]\ndiscord = "https://example.invalid/s3cret"\n[hooks.guard]\nenabled = false'
    )
    assert edit("articles/a.md", "30% faster") == {}
    assert not any(b"s3cret" in path.read_bytes() for path in State().folder.glob("cache/*"))
    configure("[hooks.guard]\nenabled = true")
    assert edit("articles/a.md", "30% faster") != {}


def test_the_globs_of_a_scope_are_translated_before_the_first_edit():
    run(event("UserPromptSubmit", prompt="Scope: src/**"))
    assert once_there_are(1, "cache/*.json")
