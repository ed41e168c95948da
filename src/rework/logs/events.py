"""What every reader makes of a log. Fields keep their order, and are null where absent."""

from typing import Literal, NamedTuple

from msgspec import Struct, field

# Raise this when a change alters what any log becomes: registrations name the version they froze.
NORMALIZER_VERSION = 4

EventType = Literal["user", "assistant", "tool_use", "tool_result", "error"]
Origin = Literal["human", "plan", "model", "agent", "tool", "hook", "client"]
Kind = Literal[
    # From a person. A `command` is a custom slash command; `builtin` is one such as /clear.
    "typed", "queued", "feedback", "command", "builtin", "shell", "answer",
    # From a plan, from another agent (a subagent's task, a peer's message), from a hook.
    "handoff", "task", "message", "hook_block",
    # From the client. It sends a `scheduled` text on a timer, to set the agent to work.
    "interruption", "compaction", "summary", "notification", "output", "injected", "rollback",
    "scheduled",
    # From the model.
    "text", "thinking",
    # The error families.
    "api_retry", "api_failure", "tool_failure",
]  # fmt: skip
# `rejected` is the person's no, `denied` a hook's or a policy's, `cancelled` nobody's.
CallOutcome = Literal["ok", "failed", "rejected", "denied", "cancelled"]
ToolClass = Literal[
    "read", "edit", "search", "shell", "agent", "plan", "todo", "ask", "web", "browser", "other"
]
CommandClass = Literal[
    "test", "lint", "build", "run", "install", "commit", "vcs", "http", "browser",
    "read", "search", "edit",
]  # fmt: skip
Revert = Literal["revert", "reset", "checkout", "restore", "stash_drop"]
Cue = Literal["failing", "try_it", "question"]
Action = Literal["read", "edit"]
Place = Literal["project", "agent", "outside", "unknown"]
FileClass = Literal["test", "ui", "doc", "config", "source", "other"]


class Event(Struct, gc=False):
    """One thing that happened. (`line`, `block`) orders a log's events and is unique in it."""

    session_id: str
    agent_id: str | None  # Null in the main thread.
    line: int  # From 1.
    block: int  # From 0 within the line.
    step: int  # Responses so far in this thread; a result has the step of its call.
    type: EventType
    origin: Origin
    kind: Kind | None = None
    is_prompt: bool = False
    timestamp: str | None = None  # UTC, as 2026-01-31T09:30:00.000Z.
    tool: str | None = None  # On calls and their results, as are the next four.
    tool_class: ToolClass | None = None
    call_id: str | None = None
    outcome: CallOutcome | None = None  # Null on a call that got no result.
    path: str | None = None  # As logged; for a shell command, the first file edited, else read.
    action: Action | None = None  # What the call set out to do to `path`.
    result_line: int | None = None  # On calls.
    command_classes: tuple[CommandClass, ...] | None = None  # On shell calls.
    cue: Cue | None = None  # On a check's result, and on the words of a hand-over.
    revert: Revert | None = None  # A trace: the command undoes work.
    is_rewind: bool = False  # A trace: the prompt takes the place of an earlier one.
    has_image: bool = False  # On prompts.
    child_id: str | None = None  # The subagent that a result or a notification speaks for.
    # Within a log, calls with one tool and input share a number, and so do equal results.
    repeat_key: int | None = None
    characters: int | None = None  # The length of the text before any cut.
    text: str | None = None
    undoes_from_line: int | None = None  # A trace: the first prompt that a rewind takes back.


class Tokens(NamedTuple):
    """What one request to a model used. A count is null where the log does not give it."""

    input: int | None = None  # Uncached.
    output: int | None = None
    cache_creation: int | None = None
    cache_read: int | None = None

    @property
    def context(self) -> int:
        return (self.input or 0) + (self.cache_creation or 0) + (self.cache_read or 0)


class Response(Struct, gc=False):
    """One model response, with the tokens of its own request."""

    session_id: str
    agent_id: str | None
    step: int
    message_id: str
    line: int
    last_line: int
    timestamp: str | None
    model: str | None
    input_tokens: int | None = None  # Uncached. With those of the cache, it is the context.
    output_tokens: int | None = None
    cache_creation_tokens: int | None = None
    cache_read_tokens: int | None = None
    characters: int = 0  # Of its text and tool input.
    is_undercounted: bool = False  # Over 1,000 characters, at under one output token per 40.
    calls: int = 0  # A main-thread response with none is a hand-over.
    active_seconds: int = 0  # Since the thread's previous response; a pause counts 5 minutes.
    is_inherited: bool = False  # The log itself shows that this was copied from another session.
    # Of the requests near it that are no step, such as an advisor's or a compaction's.
    side_input_tokens: int = 0
    side_output_tokens: int = 0
    side_cache_creation_tokens: int = 0
    side_cache_read_tokens: int = 0

    @property
    def own(self) -> Tokens:
        return Tokens(
            self.input_tokens, self.output_tokens,
            self.cache_creation_tokens, self.cache_read_tokens,
        )  # fmt: skip

    @property
    def side(self) -> Tokens:
        return Tokens(
            self.side_input_tokens, self.side_output_tokens,
            self.side_cache_creation_tokens, self.side_cache_read_tokens,
        )  # fmt: skip

    def count(self, own: Tokens) -> None:
        """No request is empty, so a log that counts no input at all does not know it."""
        self.output_tokens = own.output
        if own.context:
            self.input_tokens = own.input or 0
            self.cache_creation_tokens = own.cache_creation or 0
            self.cache_read_tokens = own.cache_read or 0

    def count_side(self, side: Tokens) -> None:
        self.side_input_tokens += side.input or 0
        self.side_output_tokens += side.output or 0
        self.side_cache_creation_tokens += side.cache_creation or 0
        self.side_cache_read_tokens += side.cache_read or 0


class Touch(Struct, gc=False):
    """One successful read or edit of one file. `line` and `block` are those of the result."""

    session_id: str
    agent_id: str | None
    line: int
    block: int
    position: int  # Among the files of one call, from 0.
    step: int
    timestamp: str | None
    action: Action
    via: Literal["tool", "shell"]
    place: Place
    # With forward slashes: relative inside the project, else absolute. Null if `place` is unknown.
    file: str | None
    file_class: FileClass | None
    read_range: str | None = None  # On reads; equal for equal ranges, and "all" for a whole file.
    in_declared_scope: bool | None = None  # Null while the person has declared none.
    is_new: bool | None = None  # This and the rest: on edits, where the log tells.
    start_line: int | None = None  # Where in the file the first change is.
    lines_added: int | None = None
    lines_removed: int | None = None
    lines_undone: int | None = None  # Removed lines that an earlier edit of this log had added.
    # Checksums of the distinctive lines, to tell whose lines an edit removes. They stay private.
    added_checksums: tuple[int, ...] = ()
    removed_checksums: tuple[int, ...] = ()
    difference: str | None = None  # Of an edit to an agent's instructions: its - and + lines.


class PlannedPath(Struct, gc=False):
    """A path that the main thread's plan names, from `line` on."""

    session_id: str
    line: int
    step: int
    source: Literal["prompt", "plan"]
    path: str  # With forward slashes, relative to the project or to some folder in it.
    is_folder: bool


class Tally(Struct, gc=False):
    """What became of the lines that gave no event."""

    damaged: int = 0  # Lines that do not parse as they stand.
    salvaged: int = 0  # Whole entries recovered from those.
    oversized: int = 0  # Lines past the limit on size or nesting.
    repeated: int = 0  # Entries that the log had already given, or copied from another log.
    metadata: int = 0
    unknown: dict[str, int] = field(default_factory=dict)  # By entry type.
    # What the reader does not know and may be a prompt or an edit, by its type, tool or tag.
    unread: dict[str, int] = field(default_factory=dict)


class Log(Struct, gc=False):
    """One log, normalized. A subagent's log has an `agent_id`, and its parent's `session_id`."""

    session_id: str
    agent_id: str | None
    client: str  # Its key in the table of clients.
    client_version: str | None = None
    project: str | None = None
    title: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    lines: int = 0
    handoff_from: str | None = None  # The session whose plan this one carries out.
    is_automated: bool = False  # The log says that a program, not a person, sent the prompts.
    ends_mid_turn: bool = False  # The last step never handed over.
    folder: str | None = None  # The working folder as logged.
    remote: str | None = None  # The repository's host and path, where the log shows them.
    worktrees: list[str] = field(default_factory=list)  # That the log names; the main one first.
    is_session_unsure: bool = False  # `session_id` is its parent's, which may be a subagent.
    # The id of the call that began this subagent, if a file says. For a teammate, NAME@TEAM.
    spawned_by: str | None = None
    is_named_after_file: bool = False  # It states no id, so `session_id` is its file's name.
    is_only_copy: bool = False  # It holds another log's history and nothing else, so is no session.
    tally: Tally = field(default_factory=Tally)
    events: list[Event] = field(default_factory=list)
    responses: list[Response] = field(default_factory=list)
    touches: list[Touch] = field(default_factory=list)
    planned_paths: list[PlannedPath] = field(default_factory=list)

    def assign_to(self, session_id: str, agent_id: str | None = None) -> None:
        """With an `agent_id`, the main thread becomes that subagent of the session."""
        self.session_id, self.agent_id = session_id, self.agent_id or agent_id
        for rows in (self.events, self.responses, self.touches):
            for row in rows:
                row.session_id, row.agent_id = session_id, row.agent_id or agent_id
