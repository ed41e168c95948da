"""The table of clients: all that the rest of the package knows about each.

Hooks load it, so a client's own code is named here, and imported when it is first needed.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, Protocol
from zlib import crc32

from msgspec import Raw, Struct

from rework.files import folder_from
from rework.logs.events import Log, Tally, ToolClass
from rework.logs.lines import EntryDecoder
from rework.logs.locations import LOG_SUFFIXES, config_folder

if TYPE_CHECKING:
    from rework.logs.disk import Disk

Lines = Iterable[tuple[int, bytes]]


class Reader(Protocol):
    def read(self, lines: Lines) -> Log | None:
        """None if the lines hold no entry of this client."""


class Stored(NamedTuple):
    """A session in a store."""

    id: str
    is_subagent: bool
    stamp: tuple[int, int, int]  # As a file's: about its size, and two times of change in ns.

    @property
    def log_name(self) -> str:
        return "agent-" * self.is_subagent + re.sub(r"[^\w-]", "-", self.id) + ".jsonl"


class Store(Protocol):
    """A file through which sessions are found that are no logs of their own, as in a database."""

    def sessions(self) -> list[Stored]: ...

    def lines(self, session_id: str) -> Iterator[bytes]:
        """One session as a log, with nothing else of the store."""


class Client(Struct, frozen=True, kw_only=True, eq=False):
    key: str  # As the `client` column has it.
    name: str
    entire_name: str  # A pattern for what the Entire tool calls it, in any letter case.
    # Where its logs are.
    folders: Callable[[], list[Path]]  # This user's, whether or not they exist.
    variables: tuple[str, ...]  # Of the environment; they move those folders.
    layout: tuple[str, ...]  # The last parts of those folders, which name no person.
    owns: Callable[[str, str], bool] | None = None  # By folder and name, files not named like logs.
    store: str | None = None  # A function from such a file to its `Store`, or None if it is a log.
    log_name: Callable[[Path], str | None] | None = None  # Where a log's folder says which it is.
    # How they are read.
    wrote: Callable[[bytes], object]  # Whether one of a log's first lines is this client's.
    reader_class: str  # Made from a file's stem and a tally.
    numbering: str = "builtins:dict"  # A function like `by_number`, below.
    journal_entries: str | None = None  # If it deletes from its logs: see `journal`.
    tools: Mapping[ToolClass, str]  # Those that are built in. A bundle names no others.
    # How a person goes on with it.
    resume: str  # The command, with `{}` for a session's id.
    resume_elsewhere: str | None = None  # Another, if it takes that once `{folder}` is gone.
    unarchive: Callable[[str], str | None] | None = None  # What a session may need run first.
    has_live_versions: bool = False  # An older version is still kept up, so its users stay on it.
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

    def resume_command(self, session_id: str, folder: str | None, project: str | None) -> str:
        """For a shell. A session whose folder is gone goes on in what is left of its project."""
        id, command = shlex.quote(session_id.lstrip("-")), self.resume
        start = folder
        if folder and not os.path.isdir(folder):
            around = (each for each in Path(folder).parents if os.path.exists(each / ".git"))
            start = project if os.path.isdir(project or "") else next(map(str, around), None)
            command = (start and self.resume_elsewhere) or command
        command = command.format(id, folder=shlex.quote(folder or ""))
        command = f"cd {shlex.quote(start)} && {command}" if start else command
        first = self.unarchive and self.unarchive(session_id)
        return f"{first} {id}; {command}" if first else command

    def by_number(self, lines: Lines) -> dict[int, bytes]:
        """A log's lines under the numbers that its events have."""
        numbered: dict[int, bytes] = resolve_name(self.numbering)(lines)
        return numbered

    def reader(self, stem: str, tally: Tally, **options: bool) -> Reader:
        reader: Reader = resolve_name(self.reader_class)(stem, tally, **options)
        return reader

    def tool_classes(self) -> dict[str, ToolClass]:
        return {tool: kind for kind, tools in self.tools.items() for tool in tools.split()}


class _PiSettings(Struct, rename="camel"):
    session_dir: str | None = None


_FIELDS = EntryDecoder(dict[str, Raw])
_SETTINGS = EntryDecoder(_PiSettings)
_PI_SUBAGENT = re.compile(r"/\d{4}-[\dT-]{18}Z_([0-9a-f-]{16,36})/(.+\.jsonl)")
_OPENCODE_FILE = re.compile(rb'\A[^{]*\{\s*(?:"info":\s*\{\s*)?"id":\s*"ses_')
# A line of an indented export, or the opening of one that is not.
_OPENCODE_LINE = re.compile(
    rb'\{?\s*"(?:info":\s*\{\s*(?:$|"(?:id|role)")|(?:id|session_id)":\s*"(?:ses|msg)_\w+",\s*$)'
    rb'|\{\s*"session_id":\s*"ses_'
)


def _has(**patterns: str) -> Callable[[bytes], bool]:
    """A test for an entry with these fields, whose JSON begins as their patterns say."""

    def test(line: bytes) -> bool:
        return all(f'"{name}"'.encode() in line for name in patterns) and any(
            all(re.match(rule.encode(), entry.get(name, b"")) for name, rule in patterns.items())
            for entry in _FIELDS.entries(line, Tally())
        )

    return test


def _any_of(*tests: Callable[[bytes], object]) -> Callable[[bytes], bool]:
    return lambda line: any(test(line) for test in tests)


def _claude_folders() -> list[Path]:
    configs = [config_folder()]
    if not os.environ.get("CLAUDE_CONFIG_DIR"):
        configs.append(folder_from("XDG_CONFIG_HOME", "~/.config") / "claude")
    return [config / "projects" for config in configs]


def codex_home() -> Path:
    return folder_from("CODEX_HOME", "~/.codex")


def _codex_unarchive(session_id: str) -> str | None:
    logs = (codex_home() / "archived_sessions").glob("rollout-*")
    return "codex unarchive" if any(session_id in log.name for log in logs) else None


def pi_home() -> Path:
    return folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")


def _pi_folders() -> list[Path]:
    moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    with suppress(OSError):
        settings = _SETTINGS.entries((pi_home() / "settings.json").read_bytes(), Tally())
        moved = moved or (settings[0].session_dir if settings else None)
    # A relative one lies in each project, and has to be given.
    folders = pi_home() / "sessions", Path(os.path.expanduser(moved or "."))
    return [folders[0], *filter(Path.is_absolute, folders[1:])]


def _pi_log_name(path: Path) -> str | None:
    """Extensions keep a subagent's log under a folder that is named like its session's log."""
    if found := _PI_SUBAGENT.search(path.as_posix()):
        return f"agent-{found[1]}.{crc32(os.fsencode(found[2])):08x}.jsonl"
    return None


def opencode_config() -> Path:
    return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"


def _opencode_folders() -> list[Path]:
    """Only its stores, since whole checkouts lie beside them."""
    data = folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode"
    usual = data / (os.environ.get("OPENCODE_DB") or "opencode.db")
    return list(dict.fromkeys([usual, *data.glob("opencode*.db"), *data.glob("storage/session")]))


def _is_of_opencode(folder: str, name: str) -> bool:
    """A database, an export, or a session's file from before there was a database."""
    if not name.endswith(".json"):
        return name.startswith("opencode") and name.endswith(".db")
    path = Path(folder, name)
    if name.startswith(("msg_", "prt_", "agent-")) or not os.path.isfile(path):
        return False
    with suppress(OSError), path.open("rb") as file:
        return bool(_OPENCODE_FILE.search(file.read(400).replace(b"\0", b"")))  # UTF-16 too.
    return False


def copilot_home() -> Path:
    return folder_from("COPILOT_HOME", "~/.copilot")


def _copilot_log_name(path: Path) -> str | None:
    is_in_own_folder = path.name == "events.jsonl" and path.parent.parent.name == "session-state"
    return f"{path.parent.name}.jsonl" if is_in_own_folder else None


CLAUDE_CODE = Client(
    key="claude-code",
    name="Claude Code",
    entire_name="claude",
    folders=_claude_folders,
    variables=("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"),
    layout=(".claude", "projects"),
    # It can open with any other entry too, so it also gets what no client claims.
    wrote=re.compile(rb'\{"parentUuid":|\{"type":"queue-operation"').match,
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
    resume_elsewhere="codex resume {} --cd .",
    unarchive=_codex_unarchive,
    instruction_file="AGENTS.md",
    instructions="rework.logs.codex.instructions:sent",
    own_instructions=lambda: codex_home() / "AGENTS.md",
    skills=lambda: Path.home() / ".agents" / "skills",
    skill_call="${}",
)

PI = Client(
    key="pi",
    name="pi",
    entire_name=r"^(?:pi|omp|oh.my.pi)\b",
    folders=_pi_folders,
    variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    layout=(".pi", ".pi/agent", "sessions"),
    log_name=_pi_log_name,
    wrote=_any_of(
        _has(type='"session"', cwd='"'),
        _has(type='"(message|model_change|thinking_level_change)"', parentId='"|null'),
    ),
    reader_class="rework.logs.pi.reader:PiReader",
    tools={
        "read": "read",
        "edit": "edit write apply_patch multi_edit",
        "search": "grep find ls glob",
        "shell": "bash powershell",
        # These come with its examples of extensions, or with oh-my-pi.
        "agent": "subagent task agent",
        "todo": "todo todo_write",
        "ask": "ask ask_user question questionnaire ask_user_question",
        "web": "fetch fetch_content web_fetch web_search",
        "other": "codemode tool_search",
    },
    resume="pi --session {}",
    resume_elsewhere="pi --fork {}",
    instruction_file="AGENTS.md",
    instructions="rework.logs.pi.instructions:sent",
    own_instructions=lambda: pi_home() / "AGENTS.md",
    skills=lambda: pi_home() / "skills",
    skill_call="/skill:{}",
)

OPENCODE = Client(
    key="opencode",
    name="OpenCode",
    entire_name="opencode",
    folders=_opencode_folders,
    variables=("OPENCODE_DB", "OPENCODE_CONFIG_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME"),
    layout=(".local/share/opencode", "opencode*.db", "storage/session"),
    owns=_is_of_opencode,
    store="rework.logs.opencode.stores:store_at",
    wrote=_any_of(
        _OPENCODE_LINE.match, _has(id='"(ses|msg)_', time=r"\{"), _has(info=r"\{", parts=r"\[")
    ),
    reader_class="rework.logs.opencode.reader:OpenCodeReader",
    numbering="rework.logs.opencode.messages:by_number",
    journal_entries="rework.logs.opencode.messages:entries",
    tools={
        "read": "read",
        "edit": "edit write multiedit patch apply_patch",
        "search": "grep glob list lsp codesearch",
        "shell": "bash shell",
        "agent": "task subagent",
        "plan": "plan_enter plan_exit",
        "todo": "todowrite todoread",
        "ask": "question",
        "web": "webfetch websearch",
        "other": "batch execute invalid skill",
    },
    resume="opencode --session {}",
    # It goes on only in the folder where it began.
    resume_elsewhere="git worktree add --force --detach {folder}; cd {folder} && opencode -s {}",
    has_live_versions=True,
    instruction_file="AGENTS.md",
    instructions="rework.logs.opencode.instructions:sent",
    own_instructions=lambda: opencode_config() / "AGENTS.md",
    skills=lambda: opencode_config() / "skills",
    skill_call="/{}",
)

COPILOT = Client(
    key="copilot",
    name="Copilot CLI",
    entire_name="copilot",
    folders=lambda: [copilot_home() / "session-state"],
    variables=("COPILOT_HOME",),
    layout=(".copilot", "session-state"),
    log_name=_copilot_log_name,
    wrote=_has(type=r'"(session|user|assistant|tool|hook|system|subagent)\.\w+"', data=r"\{"),
    reader_class="rework.logs.copilot.reader:CopilotReader",
    journal_entries="rework.logs.copilot.entries:entries",
    tools={
        "read": "view",
        "edit": "edit create apply_patch str_replace str_replace_editor",
        "search": "grep glob rg lsp",
        "shell": "bash powershell",
        "agent": "task",
        "plan": "exit_plan_mode",
        "todo": "update_todo",
        "ask": "ask_user",
        "web": "web_fetch web_search",
        "other": """fetch_copilot_cli_documentation list_agents list_bash list_powershell read_agent
            read_bash read_powershell report_intent session_store_sql skill sql stop_bash
            stop_powershell store_memory task_complete write_agent write_bash write_powershell""",
    },
    resume="copilot --resume={}",
    instruction_file="AGENTS.md",
    instructions="rework.logs.copilot.instructions:sent",
    own_instructions=lambda: copilot_home() / "copilot-instructions.md",
    skills=lambda: copilot_home() / "skills",
    skill_call="/{}",
)

CLIENTS = {client.key: client for client in (CLAUDE_CODE, CODEX, PI, OPENCODE, COPILOT)}


def client_of(first_lines: Iterable[bytes]) -> Client:
    writers = (client for line in first_lines for client in CLIENTS.values() if client.wrote(line))
    return next(writers, CLAUDE_CODE)


def is_owned(folder: str, name: str) -> bool:
    return any(client.owns(folder, name) for client in CLIENTS.values() if client.owns)


def store_at(path: Path) -> Store | None:
    if path.name.lower().endswith(LOG_SUFFIXES):
        return None
    stores = (resolve_name(client.store)(path) for client in CLIENTS.values() if client.store)
    return next(filter(None, stores), None)


def log_name(path: Path) -> str:
    """The name that a log is read and archived under. A subagent's begins with `agent-`."""
    names = (client.log_name(path) for client in CLIENTS.values() if client.log_name)
    return next(filter(None, names), path.name)


def client_names(conjunction: str) -> str:
    *names, last = (client.name for client in CLIENTS.values())
    return f"{', '.join(names)} {conjunction} {last}"


def default_log_folders() -> list[Path]:
    """The folders and stores where this user's clients would keep logs, existing or not."""
    return [folder for client in CLIENTS.values() for folder in client.folders()]
