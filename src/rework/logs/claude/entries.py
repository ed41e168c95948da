"""The fields of Claude Code's entries that the reader uses. All others are skipped unread."""

from typing import Any

from msgspec import Raw, Struct, field

from rework.logs.content import Content, Count

METADATA_TYPES = frozenset(
    """agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route
    api-request-shape atis-latch attribution-snapshot bridge-session call-started
    content-replacement cost-state custom-title file-history-delta file-history-snapshot
    last-prompt mode permission-mode pr-link relocated summary tag tools-used worktree-state
    """.split()  # noqa: SIM905
)


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    iterations: "list[Usage] | None" = None  # The requests that one response took.
    type: str | None = None  # Of an iteration.


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: Content = None
    usage: Usage | None = None


class Source(Struct, gc=False):
    kind: str | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str | None = None
    prompt: Content = None
    command_mode: str | None = None
    origin: Source | None = None
    is_meta: bool | None = None
    hook_event: str | None = None
    blocking_error: Any = None


class Worktree(Struct, rename="camel", gc=False):
    worktree_path: str | None = None
    original_cwd: str | None = None


class Entry(Struct, rename="camel", gc=False):
    """The common fields come first and in the client's order, which decodes fastest."""

    parent_uuid: str | None = ""  # Null on a root, and empty if the log does not say.
    is_sidechain: bool | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    type: str | None = None
    data: Raw = Raw()  # Like `tool_use_result`, large and seldom needed, so decoded on demand.
    message: Message | None = None
    request_id: str | None = None
    uuid: str | None = None
    timestamp: str | None = None
    tool_use_result: Raw = Raw()
    subtype: str | None = None
    agent_id: str | None = None
    entrypoint: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Source | None = None
    prompt_source: str | None = None
    turn_origin: str | None = None
    tool_denial_kind: str | None = None
    interrupted_by_send_now: bool | None = None
    forked_from: Any = None
    attachment: Attachment | None = None
    content: Content = None
    operation: str | None = None
    summary: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    worktree_session: Worktree | None = None
    relocated_cwd: str | None = None
    prompt_id: str | None = None
    team_name: str | None = None
    agent_name: str | None = None


class ProgressEntry(Struct, rename="camel", gc=False):
    """A `progress` entry's data. It can hold a copy of a subagent's entry."""

    agent_id: str | None = None
    message: Entry | None = None


class Hunk(Struct, rename="camel", gc=False):
    new_start: Count = 0
    lines: list[str] = field(default_factory=list)


class Details(Struct, rename="camel", gc=False):
    """A result's `toolUseResult`."""

    type: str | None = None
    structured_patch: list[Hunk] | None = None
    agent_id: str | None = None
    teammate_id: str | None = field(default=None, name="teammate_id")  # NAME@TEAM
    plan: str | None = None
    answers: dict[str, Any] | None = None
    annotations: dict[str, Any] | None = None  # By question, like the answers.


class FileDiff(Struct, rename="camel", gc=False):
    file_path: str = ""
    hunks: list[Hunk] = field(default_factory=list)
    created: bool = False


class EditDiff(Struct, rename="camel", gc=False):
    files: list[FileDiff] = field(default_factory=list)
    changed_files: list[str] = field(default_factory=list)
    shared: bool = False


class ShellDetails(Struct, rename="camel", gc=False):
    """A shell result's `toolUseResult`."""

    bash_edit_diff: EditDiff | None = None


def usable(id: str | None) -> str | None:
    """An id, unless a publisher's mask has made it the same as many others."""
    return None if id and "REDACTED" in id else id
