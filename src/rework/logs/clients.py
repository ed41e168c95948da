"""The table of clients: all that the rest of the package knows about each.

Hooks load it, so a client's own code is named here, and imported when it is first needed.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from msgspec import Raw, Struct

from rework.logs.events import Log, Tally, ToolClass
from rework.logs.lines import RecordDecoder
from rework.logs.locations import config_folder

if TYPE_CHECKING:
    from rework.logs.disk import Disk

Lines = Iterable[tuple[int, bytes]]


class Reader(Protocol):
    def read(self, lines: Lines) -> Log | None:
        """None if the lines hold no entry of this client."""


class Client(Struct, frozen=True, kw_only=True, eq=False):
    key: str  # As the `client` column has it.
    name: str
    entire_name: str  # A pattern for what the Entire tool calls it, in any letter case.
    # Where its logs are.
    folders: Callable[[], list[Path]]  # This user's, whether or not they exist.
    variables: tuple[str, ...]  # Of the environment; they move those folders.
    layout: tuple[str, ...]  # The last parts of those folders, which name no person.
    # How they are read.
    wrote: Callable[[bytes], object]  # Whether one of a log's first lines is this client's.
    reader_class: str  # Made from a file's stem and a tally.
    tools: Mapping[ToolClass, str]  # Those that are built in. A bundle names no others.
    # How a person goes on with it.
    resume: str  # The command, with `{}` for a session's id.
    instruction_file: str  # The one to make in a project that has none.
    instructions: str  # A function like `sent`, below.
    own_instructions: Callable[[], Path]  # The file that it reads in all of this user's projects.
    skills: Callable[[], Path]  # This user's folder of `NAME/SKILL.md`.
    skill_call: str  # What a person types to use one, with `{}` for its name.
    runs_our_hooks: bool = False

    def sent(self, folder: Path, disk: "Disk", version: str | None = None) -> dict[Path, str]:
        """The text that each file gives a session begun in this folder. By default, of today."""
        texts: dict[Path, str] = resolve_name(self.instructions)(folder, disk, version)
        return texts

    def reader(self, stem: str, tally: Tally, **options: bool) -> Reader:
        reader: Reader = resolve_name(self.reader_class)(stem, tally, **options)
        return reader

    def tool_classes(self) -> dict[str, ToolClass]:
        return {tool: kind for kind, tools in self.tools.items() for tool in tools.split()}


_FIELDS = RecordDecoder(dict[str, Raw])


def _has(**patterns: str) -> Callable[[bytes], bool]:
    """A test for an entry with these fields, whose JSON begins as their patterns say."""

    def test(line: bytes) -> bool:
        return all(f'"{name}"'.encode() in line for name in patterns) and any(
            all(re.match(rule.encode(), entry.get(name, b"")) for name, rule in patterns.items())
            for entry in _FIELDS.records(line, Tally())
        )

    return test


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _claude_folders() -> list[Path]:
    configs = [config_folder()]
    if not os.environ.get("CLAUDE_CONFIG_DIR"):
        configs.append(_folder("XDG_CONFIG_HOME", "~/.config") / "claude")
    return [config / "projects" for config in configs]


def codex_home() -> Path:
    return _folder("CODEX_HOME", "~/.codex")


CLAUDE_CODE = Client(
    key="claude-code",
    name="Claude Code",
    entire_name="claude",
    folders=_claude_folders,
    variables=("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"),
    layout=(".claude", "projects"),
    wrote=lambda line: False,  # It can open with any entry, so it gets what no other claims.
    reader_class="rework.logs.claude.reader:ClaudeReader",
    tools={
        "read": "Read NotebookRead",
        "edit": "Edit MultiEdit Write NotebookEdit",
        "search": "Grep Glob LS LSP",
        "shell": "Bash PowerShell",
        "agent": "Task Agent",
        "plan": "EnterPlanMode ExitPlanMode exit_plan_mode",
        "todo": "TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet",
        "ask": "AskUserQuestion",
        "web": "WebFetch WebSearch",
        "other": """BashOutput CronCreate EnterWorktree ExitWorktree KillShell Monitor
            ScheduleWakeup SendMessage Skill SlashCommand TaskOutput TaskStop TeamCreate
            TeamDelete ToolSearch""",
    },
    resume="claude --resume {}",
    instruction_file="CLAUDE.md",
    instructions="rework.logs.claude.instructions:sent",
    own_instructions=lambda: config_folder() / "CLAUDE.md",
    skills=lambda: config_folder() / "skills",
    skill_call="/{}",
    runs_our_hooks=True,
)

CODEX = Client(
    key="codex",
    name="Codex",
    entire_name="codex",
    folders=lambda: [codex_home() / "sessions", codex_home() / "archived_sessions"],
    variables=("CODEX_HOME",),
    layout=(".codex", "sessions", "archived_sessions"),
    wrote=_has(
        type='"(session_meta|turn_context|response_item|event_msg|compacted)"', payload=r"\{"
    ),
    reader_class="rework.logs.codex.reader:CodexReader",
    tools={
        "shell": "shell shell_command exec_command local_shell container.exec exec",
        "edit": "apply_patch",
        "agent": "spawn_agent followup_task",
        "todo": "update_plan",
        "ask": "request_user_input request_user_input_async",
        "browser": "view_image",
        "other": "close_agent send_input send_message wait wait_agent web_search write_stdin",
    },
    resume="codex resume {}",
    instruction_file="AGENTS.md",
    instructions="rework.logs.codex.instructions:sent",
    own_instructions=lambda: codex_home() / "AGENTS.md",
    skills=lambda: Path.home() / ".agents" / "skills",
    skill_call="${}",
)

CLIENTS = {client.key: client for client in (CLAUDE_CODE, CODEX)}


def client_of(first_lines: Iterable[bytes]) -> Client:
    writers = (client for line in first_lines for client in CLIENTS.values() if client.wrote(line))
    return next(writers, CLAUDE_CODE)


def client_names(conjunction: str) -> str:
    *names, last = (client.name for client in CLIENTS.values())
    return f"{', '.join(names)} {conjunction} {last}"


def default_log_folders() -> list[Path]:
    """The folders in which this user's clients would keep logs, whether or not they exist."""
    return [folder for client in CLIENTS.values() for folder in client.folders()]
