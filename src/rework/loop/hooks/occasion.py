"""One event as the hooks see it, their settings, and what a hook may say or start."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rework.config import Config
from rework.errors import ReworkError
from rework.files import read_toml
from rework.logs.paths import Project
from rework.loop.hooks.memory import Memory, cached
from rework.loop.state import State

TAG = "[rework]"  # Opens all that a hook says, so that a log shows whose words they are.
_MAX_ITEM_CHARACTERS = 200


class FeedbackSettings(NamedTuple):
    enabled: bool = True
    file: str = ""
    entries: int = 3
    max_bytes: int = 2000


class Switch(NamedTuple):
    enabled: bool = True


class GuardSettings(NamedTuple):
    enabled: bool = True
    globs: tuple[str, ...] = ("articles/**/*.md",)
    figures: tuple[str, ...] = ()  # Regular expressions beside our own, as are the next.
    qualifiers: tuple[str, ...] = ()


class GateSettings(NamedTuple):
    enabled: bool = True
    max_blocks: int = 3
    projects: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # By folder: the reports it needs.


class HookSettings(NamedTuple):
    """The table [hooks]."""

    feedback: FeedbackSettings = FeedbackSettings()
    scope: Switch = Switch()
    guard: GuardSettings = GuardSettings()
    claims: Switch = Switch()
    gate: GateSettings = GateSettings()
    context: Switch = Switch()


class Reply(NamedTuple):
    to_model: str = ""
    to_user: str = ""
    block: str = ""  # Why the agent may not stop yet.


class Occasion:
    """The fields that the client sent, and all that follows from them, found when first needed."""

    def __init__(self, fields: dict[str, Any], state: State) -> None:
        self.fields = fields
        self.state = state
        self.event = self.text("hook_event_name")
        self.memory = Memory(state, self.text("session_id"))
        self.config = Config(self._read_config)
        self.settings = self.config.table("hooks", HookSettings)

    def _read_config(self, path: Path) -> dict[str, Any]:
        """Only the tables that hooks use: another may hold a webhook, which no cache should."""

        def read() -> dict[str, Any]:
            tables = read_toml(path)
            return {k: v if k in ("format", "hooks", "markers") else {} for k, v in tables.items()}

        return dict(cached(self.state, path.read_bytes(), read))

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return value if isinstance(value, str) else ""

    @property
    def folder(self) -> str:
        """The folder in which the session began. The field `cwd` follows each `cd`."""
        return os.environ.get("CLAUDE_PROJECT_DIR") or self.text("cwd") or os.getcwd()

    @cached_property
    def project(self) -> Project:
        return Project(self.folder)

    @cached_property
    def prompt(self) -> str | None:
        """What the person asked for; None for a task notification or another agent's message."""
        from rework.logs.prompts import classify

        origin, _, text = classify(self.text("prompt"))
        if origin == "plan":
            return ""  # It starts a task, but a model wrote its words.
        if text.startswith("/"):
            text = re.sub(r"^/[\w:-]+\s", "", text)
        return text if origin == "human" else None

    @cached_property
    def edited_path(self) -> Path:
        arguments = self.fields.get("tool_input")
        for key in ("file_path", "notebook_path") if isinstance(arguments, dict) else ():
            if isinstance(path := self.fields["tool_input"].get(key), str) and path:
                return Path(self.text("cwd"), os.path.expanduser(path))
        raise ReworkError("An edit came without its file; run `rework hooks install` again.")

    @cached_property
    def edited_file(self) -> str | None:
        """The file as the normalizer names it. None for the agent's own: plans, memory, temp."""
        place, file = self.project.locate(str(self.edited_path))
        if place != "project":
            for alias in self._aliases():
                self.project.add_worktree(str(alias))
            place, file = self.project.locate(str(self.edited_path))
        return None if place == "agent" else file

    def in_project_terms(self, globs: Sequence[str]) -> list[str]:
        """Globs that match the names of `edited_file`, also those given from `/` or `~`."""
        return [self.project.glob(os.path.expanduser(glob)) for glob in globs]

    def _aliases(self) -> list[Path]:
        """The folders above the edited file that are the project by a link, or as its worktree."""
        real = os.path.realpath(self.folder)
        worktrees = f"gitdir: {Path(real).as_posix()}/.git/worktrees/".encode()
        return [
            folder
            for folder in self.edited_path.parents
            if os.path.realpath(folder) == real
            or (
                (folder / ".git").is_file() and (folder / ".git").read_bytes().startswith(worktrees)
            )
        ]


def listed(items: Sequence[str], limit: int = 5) -> str:
    """Items on one short line."""
    from rework.text import printable, shorten

    shown = [shorten(printable(item), _MAX_ITEM_CHARACTERS) for item in items[:limit]]
    return ", ".join(shown) + (f" and {len(items) - limit} more" if len(items) > limit else "")


def start_in_background(module: str, *arguments: str, wait_seconds: float = 0) -> None:
    """For work that takes longer than a hook has. The client does not wait for that process."""
    command = [sys.executable, "-E", "-P", "-m", f"{__package__}.{module}", *arguments]
    if sys.platform != "win32" and not wait_seconds:  # This spares importing subprocess.
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet)
        return
    import subprocess

    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # Detached, a venv's launcher would have no console, and its child would open one.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait_seconds)
