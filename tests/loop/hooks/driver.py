"""Sends events to the hooks as the client would, and sets up what they look at."""

import io
import json
import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from rework.config import config_file
from rework.loop.hooks.dispatch import answer
from rework.loop.state import State
from tests.programs import require


def event(name, **fields):
    return {"hook_event_name": name, "session_id": "s1", "cwd": os.getcwd()} | fields


def send(name, *arguments, **fields):
    """The hooks' answer, in this process."""
    sent = io.BytesIO(json.dumps(event(name, **fields)).encode())
    return json.loads(answer(list(arguments), sent) or "{}")


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def prompt(text="Go on.", **fields):
    return context(send("UserPromptSubmit", prompt=text, **fields))


def edit(file, text="new", **fields):
    arguments = {"file_path": str(write(file, text))}
    return send("PostToolUse", tool_name="Write", tool_input=arguments, **fields)


def faults():
    return [fault["message"] for fault in State().faults()]


def summaries_once_there_are(count):
    """A session's end is worked through in a process of its own, whose last step is the summary."""
    return once_there_are(count, "summaries/*.md")


def once_there_are(count, glob):
    """The texts of files that a process in the background writes into the state folder."""
    for _ in range(1200):
        if len(paths := sorted(State().folder.glob(glob))) >= count:
            return [path.read_text("utf-8") for path in paths]
        time.sleep(0.05)
    raise AssertionError(f"No {glob} was saved: {faults()}")


def write(file, text):
    path = Path(file).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def configure(text):
    write(config_file(), text)


def git(*arguments, **variables):
    require("git")
    command = ["git", *map(str, arguments)]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


def make_repository(folder):
    """A repository with app.py and old.py, committed long ago."""
    shutil.copytree(_first_repository().name, folder, dirs_exist_ok=True)


@cache
def _first_repository():
    kept = tempfile.TemporaryDirectory()
    folder = Path(kept.name)
    write(folder / "app.py", "exit(1)\n")
    write(folder / "old.py", "pass\n")
    git("init", "-q", "--template=", folder)
    git("-C", folder, "config", "user.name", "Invented Person")
    git("-C", folder, "config", "user.email", "person@example.invalid")
    git("-C", folder, "add", ".")
    git("-C", folder, "commit", "-qm", "Begin", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    return kept
