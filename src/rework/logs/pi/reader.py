"""The reader of pi's sessions. It keeps file order; the tree of entries only shows rewinds."""

import re
from pathlib import Path
from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType

from rework.logs import unread
from rework.logs.clients import PI, Lines, log_name
from rework.logs.content import Count
from rework.logs.events import CallOutcome, Event, Log, Response, Tally, Tokens
from rework.logs.lines import EntryDecoder
from rework.logs.plain_builder import (
    MAX_STEERING_MILLISECONDS,
    PlainBuilder,
    milliseconds_of,
    time_of,
)
from rework.logs.targets import Change

_METADATA_TYPES = frozenset(
    """model_change thinking_level_change custom label context_edit mode_change service_tier_change
    mcp_tool_selection ttsr_injection""".split()  # noqa: SIM905
)
_SUBAGENT_NAME = re.compile(r"agent-([0-9a-f-]+)\.([0-9a-f]{8})")  # As the table of clients has it.
_SKILL = re.compile(r'(?s)<skill name="([^"]+)" location="[^"]*">\n.*?\n</skill>(.*)')
_ATTACHED_FILES = re.compile(r'(?s)\A(?:<file name="[^"]*">.*?</file>\n)++(?=\s*\S)')
_NUMBERED_CHANGE = re.compile(r"^([+-]) *\d+[ |]?(.*)", re.MULTILINE)
_CANCELLED = re.compile(r"(?:Command|Operation) aborted$|^Skipped due to queued user message")
_NESTED_OUTCOMES: dict[str | None, CallOutcome] = {"ok": "ok", "error": "failed"}


class _Usage(Struct, rename="camel", gc=False):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0

    @property
    def tokens(self) -> Tokens:
        """A response that was cut short has zeros for what it used."""
        return Tokens(self.input, self.output or None, self.cache_write, self.cache_read)


class _Block(Struct, gc=False):
    """Part of a message, or a call that a tool made while it ran."""

    type: str | None = None
    text: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None
    status: str | None = None
    error: str | None = None


class _NestedCalls(Struct, gc=False):
    calls: list[_Block] = []


class _Message(Struct, rename="camel", gc=False):
    role: str | None = None
    content: str | list[_Block] = ""
    timestamp: float | None = None  # For a prompt, when it was typed.
    attribution: str | None = None  # Only oh-my-pi, a fork of pi, has this.
    model: str | None = None
    usage: _Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    is_error: bool = False
    details: Raw = Raw()
    nested_calls: _NestedCalls | None = None
    command: str | None = None
    output: str | None = None

    @property
    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.text)


class _Subagent(Struct, rename="camel", gc=False):
    messages: list[_Message] = []
    session_file: str = ""

    @property
    def id(self) -> str | None:
        """That which its own log gets."""
        named = _SUBAGENT_NAME.match(log_name(Path(self.session_file.replace("\\", "/"))))
        return named[2] if named else None


class _Details(Struct, rename="camel", gc=False):
    diff: str = ""
    first_changed_line: Count | None = None
    path: str | None = None
    results: list[_Subagent] = []  # As pi's own example of a subagent tool gives them.


class _Entry(Struct, rename="camel", gc=False):
    type: str | None = None
    id: str | None = None
    parent_id: str | UnsetType | None = UNSET  # The first version has no tree.
    timestamp: str | None = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None  # Its name in older versions.
    message: _Message | None = None
    content: str | list[_Block] = ""
    summary: str | None = None
    usage: _Usage | None = None
    name: str | None = None
    title: str | None = None


_ENTRIES = EntryDecoder(_Entry)
_DETAILS = EntryDecoder(_Details)


class _Tree:
    """Which prompts lie on the way to each entry, by their lines."""

    def __init__(self) -> None:
        self._last_prompt: dict[str, int] = {}  # By entry; 0 if there is none.
        self._prompt_before: dict[int, int] = {}
        self._at = 0  # The last prompt on the way to the entry being read.
        self._latest = 0

    def __contains__(self, entry_id: object) -> bool:
        return entry_id in self._last_prompt

    def enter(self, entry: _Entry) -> None:
        if entry.parent_id is None:
            self._at = 0
        elif entry.parent_id is not UNSET:
            self._at = self._last_prompt.get(entry.parent_id, self._at)

    def leave(self, entry: _Entry) -> None:
        if entry.id:
            self._last_prompt[entry.id] = self._at

    def add_prompt(self, prompt: Event) -> None:
        kept, left = self._at, self._latest
        while kept != left:  # Climb both branches to where they meet.
            if left > kept:
                prompt.is_rewind, prompt.undoes_from_line = True, left
                left = self._prompt_before[left]
            else:
                kept = self._prompt_before[kept]
        self._prompt_before.setdefault(prompt.line, self._at)
        self._at = self._latest = prompt.line


class PiReader:
    def __init__(self, stem: str, tally: Tally) -> None:
        self._builder = PlainBuilder(PI, stem.rpartition("Z_")[2], tally)
        self._log = self._builder.log
        self._tree = _Tree()
        self._has_header = False
        self._as_subagent = _SUBAGENT_NAME.fullmatch(stem)
        self._forked_at = 0.0
        self._at = 0.0  # The time of the entry being read, in milliseconds.
        self._turn_began_at = self._worked_at = 0.0
        self._is_between_steps = False
        self._responses: dict[str | None, Response] = {}  # The latest of each thread.
        self._failure: Event | None = None  # Of the last request, until a prompt follows.

    def read(self, lines: Lines) -> Log | None:
        log, builder = self._log, self._builder
        for number, line in lines:
            builder.start_line(number)
            for entry in _ENTRIES.entries(line, log.tally):
                if entry.id in self._tree and entry.id != "REDACTED":
                    log.tally.repeated += 1
                    continue
                events = len(log.events)
                builder.start_entry(entry.timestamp, entry.cwd)
                self._at = milliseconds_of(entry.timestamp) or self._at
                self._tree.enter(entry)
                if self._entry(entry):
                    log.tally.metadata += len(log.events) == events
                else:
                    name = entry.message.role if entry.message else entry.type
                    builder.count_unknown(name, may_matter=unread.may_matter(line))
                self._tree.leave(entry)
        # What `pi --mode json` prints has a session's header too, and then none of its entries.
        return builder.finish() if log.events else None

    def _entry(self, entry: _Entry) -> bool:
        builder, log = self._builder, self._log
        match entry.type:
            case "message" if entry.message:
                return self._message(entry.message, entry.id)
            case "session" if not self._has_header:
                self._has_header, log.session_id = True, entry.id or log.session_id
                log.is_named_after_file = not entry.id
                if self._as_subagent:
                    log.session_id, log.agent_id = self._as_subagent.groups()
                    builder.agent_id = log.agent_id
                log.title = entry.title or log.title
                self._forked_at = self._at if entry.parent_session or entry.branched_from else 0
            case "session_info" | "title" | "title_change":
                log.title = entry.name or entry.title or log.title
            case "session_init":  # It opens a subagent of oh-my-pi, and names no parent.
                log.is_automated = True
            case "custom_message":
                builder.add("user", "client", "injected", _Message(content=entry.content).text)
            case "compaction":
                builder.compact(entry.summary)
            case "branch_summary":
                builder.add("user", "client", "injected", entry.summary)
            case other if other != "usage" and other not in _METADATA_TYPES:
                return False
        self._count_aside(entry.usage)
        return True

    def _count_aside(self, usage: _Usage | None) -> None:
        if usage and self._at >= self._forked_at:
            self._builder.add_side_request(usage.tokens)

    def _message(self, message: _Message, entry_id: str | None) -> bool:
        builder = self._builder
        match message.role:
            case "user":
                self._user(message)
            case "assistant":
                self._assistant(message, entry_id)
            case "toolResult":
                self._result(message)
            case "bashExecution":
                builder.add_utterance("human", "shell", message.command or "")
                builder.add("user", "client", "output", message.output)
            case "custom" | "hookMessage" | "developer":
                builder.add("user", "client", "injected", message.text)
            case role:
                return role in ("system", "fileMention")
        return True

    def _user(self, message: _Message) -> None:
        builder, text = self._builder, message.text.strip()
        self._failure = None
        if builder.agent_id or message.attribution == "agent":
            builder.add_utterance("agent", "task" if builder.agent_id else "message", text)
            return
        # A message is logged when it is delivered, and holds the time at which it was typed.
        is_mid_turn = self._turn_began_at < (message.timestamp or 0) < self._worked_at or (
            self._is_between_steps and self._at - self._worked_at < MAX_STEERING_MILLISECONDS
        )
        if skill := _SKILL.match(text):
            command = f"/skill:{skill[1]} {skill[2].strip()}".strip()
            event: Event | None = builder.add_utterance(
                "human", "queued" if is_mid_turn else "command", command
            )
        else:
            has_image = any(block.type == "image" for block in message.blocks)
            own = _ATTACHED_FILES.sub("", text)
            event = builder.say(own, is_mid_turn=is_mid_turn, has_image=has_image)
        if event and event.is_prompt:
            self._tree.add_prompt(event)
            if event.is_rewind and event.kind == "queued":  # Only an idle session can be rewound.
                event.kind, is_mid_turn = "typed", False
        if not is_mid_turn:
            self._turn_began_at, self._is_between_steps = self._at, False

    def _assistant(self, message: _Message, entry_id: str | None) -> None:
        builder, blocks = self._builder, message.blocks
        if self._failure:
            self._failure.kind, self._failure = "api_retry", None
        is_cut = message.stop_reason in ("aborted", "error")
        if is_cut and not any(block.text or block.type != "text" for block in blocks):
            self._count_aside(message.usage)
        else:
            # An entry's id is short, and a fork keeps both it and the time.
            place = f"{builder.agent_id or self._log.lines}:{builder.step}"
            name = f"{entry_id or place}@{self._at:.0f}"
            response = self._responses[builder.agent_id] = builder.add_response(name, message.model)
            response.is_inherited = self._at < self._forked_at
            if message.usage:
                response.count(message.usage.tokens)
            for block in blocks:
                if block.type == "toolCall":
                    builder.call(response, block.id, block.name or "", block.arguments)
                elif block.type == "thinking" or block.text:
                    builder.add_words(response, block.text)
        if message.stop_reason == "error":
            self._failure = builder.add("error", "client", "api_failure", message.error_message)
        elif is_cut and not builder.agent_id:
            builder.add("user", "client", "interruption")
        self._worked_at, self._is_between_steps = 0 if is_cut else self._at, False

    def _result(self, message: _Message) -> None:
        builder, text = self._builder, message.text
        details = _DETAILS.part(message.details) or _Details()
        outcome: CallOutcome = _failure_outcome(text) if message.is_error else "ok"
        self._nested_calls(message)
        children = self._subagents(message, details.results) or [s.id for s in details.results]
        applied = Change.of_diff(map("".join, _NUMBERED_CHANGE.findall(details.diff)))
        if details.diff and message.tool_name == "edit":
            applied.is_new, applied.start_line = False, details.first_changed_line
        result = builder.result(message.tool_call_id, outcome, text, applied, details.path)
        result.child_id = children[0] if len(children) == 1 else None
        if result.tool_class == "ask" and outcome == "ok":
            builder.reply(outcome, re.sub(r"^User (?:selected|wrote|answered): ", "", text))
        self._worked_at, self._is_between_steps = self._at, not text.endswith(" aborted")

    def _nested_calls(self, message: _Message) -> None:
        builder = self._builder
        if message.nested_calls and (response := self._responses.get(builder.agent_id)):
            for nested in message.nested_calls.calls:
                builder.call(response, nested.id, nested.name or "", nested.arguments)
                outcome = _NESTED_OUTCOMES.get(nested.status, "cancelled")
                builder.result(nested.id, outcome, nested.error or "")

    def _subagents(self, result: _Message, subagents: list[_Subagent]) -> list[str | None]:
        """Read the threads that a result holds."""
        builder, parent, at = self._builder, self._builder.agent_id, self._at
        children: list[str | None] = []
        for number, subagent in enumerate(subagents if parent is None else ()):
            if subagent.messages:
                builder.agent_id = f"inline-{self._log.lines}-{number}"
                children.append(builder.agent_id)
            for message in subagent.messages:
                self._at = message.timestamp or at
                builder.start_entry(time_of(self._at))
                self._message(message, None)
        if children:
            builder.agent_id, self._at, self._failure = parent, at, None
            builder.start_entry(time_of(at))
        else:
            self._count_aside(result.usage)
        return children


def _failure_outcome(text: str) -> CallOutcome:
    if _CANCELLED.search(text[-100:]):
        return "cancelled"
    if text.startswith("Blocked by user"):
        return "rejected"
    return "denied" if text.startswith("Tool execution was blocked") else "failed"
