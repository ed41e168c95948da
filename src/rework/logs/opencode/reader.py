"""The reader of OpenCode's sessions. However they are saved, each message counts as a line."""

import re
from hashlib import blake2b

from rework.logs import unread
from rework.logs.clients import OPENCODE, Lines
from rework.logs.events import CallOutcome, Log, Response, Tally, Tokens
from rework.logs.opencode.messages import (
    MESSAGES,
    Error,
    Message,
    Named,
    Part,
    Usage,
    by_number,
)
from rework.logs.plain_builder import (
    MAX_STEERING_MILLISECONDS,
    PlainBuilder,
    time_of,
    unified_change,
)

_METADATA_TYPES = ("agent-switched", "model-switched", "location-switched", "system", "skill")
_OWN_COMMAND = "The following tool was executed by the user"
# Plugins send these as if the person had typed them.
_PLUGIN_MARKS = re.compile(r"\A\[(?:SYSTEM DIRECTIVE|BACKGROUND TASK)|<!-- OMO_INTERNAL_INITIATOR")
_REASONING_IN_OUTPUT = re.compile(r"0\.|1\.[0-3]\.")
_RULES_OF_RUN = {("question", "deny"), ("plan_enter", "deny"), ("plan_exit", "deny")}
_FAILURES: dict[CallOutcome, re.Pattern[str]] = {
    "rejected": re.compile(r"(?:Error: )?The user (?:rejected|declined|dismissed)"),
    "denied": re.compile(r"(?:Error: )?The user has specified a rule|Permission denied: [a-z_]+$"),
    "cancelled": re.compile(r"Tool execution (?:aborted|interrupted)"),
}


class OpenCodeReader:
    def __init__(self, stem: str, tally: Tally) -> None:
        self._builder = PlainBuilder(OPENCODE, stem.removesuffix(".json"), tally)
        self._log = self._builder.log
        self._header = Message()
        self._is_copy = False  # The message being read is older than its session, which is a fork.
        self._last_said = ""
        self._worked_at = 0.0
        self._is_between_steps = False
        self._is_own_command = False  # The next response is only the person's shell command.
        self._is_replay_due = False  # After an overflow, the client sends the last prompt again.

    def read(self, lines: Lines) -> Log | None:
        log, builder = self._log, self._builder
        numbered = by_number(lines, log.tally)
        messages = {n: m for n, line in numbered.items() for m in MESSAGES.entries(line, log.tally)}
        self._header = messages.pop(1, self._header)
        if not self._header.id and not any(m.kind and m.time.created for m in messages.values()):
            return None
        self._identify(list(messages.values()))
        builder.start_line(1)
        line_of: dict[str, int] = {}
        for number, message in messages.items():
            builder.start_line(number)
            line_of[message.id], events = number, len(log.events)
            place = message.path or message.location or Named()
            builder.start_entry(time_of(message.time.created), place.cwd or place.directory)
            self._is_copy = 0 < message.time.created < self._header.time.created
            if message.ids:
                self._roll_back({line_of.pop(id, 0) for id in message.ids})
            elif not self._message(message):
                builder.count_unknown(message.kind, may_matter=unread.may_matter(numbered[number]))
                continue
            log.tally.metadata += len(log.events) == events
        undone = self._header.reverted_from  # The next prompt will delete it and all after it.
        if undone and (start := line_of.get(undone)):
            self._roll_back({line for line in line_of.values() if line >= start})
        return builder.finish()

    def _identify(self, messages: list[Message]) -> None:
        log, header = self._log, self._header
        names = (header.id, *(message.session_id for message in messages[:1]))
        if stated := next((name for name in names if name and name != "REDACTED"), None):
            log.session_id, log.is_named_after_file = stated, False
        if header.parent_id:
            log.agent_id = self._builder.agent_id = log.session_id
            log.session_id = header.root_id or header.parent_id
        log.title, log.client_version = header.title, header.version
        log.is_automated = {(r.permission, r.action) for r in header.permission} >= _RULES_OF_RUN
        self._builder.start_entry(None, header.directory or _folder_shown_by(messages))

    def _roll_back(self, lines: set[int]) -> None:
        self._builder.roll_back(lines)
        self._end_turn()

    def _end_turn(self) -> None:
        self._worked_at, self._is_between_steps = 0, False

    def _message(self, message: Message) -> bool:
        builder = self._builder
        match message.kind:
            case "user":
                self._user(message)
            case "assistant" if message.summary is True:
                text = "\n".join(part.text for part in message.all_parts if part.type == "text")
                self._compaction(message, text, is_done=not message.error)
            case "assistant" if self._is_own_command:
                self._is_own_command = False
                for part in message.all_parts:
                    if isinstance(part.state.input, dict):
                        builder.add_utterance(
                            "human", "shell", str(part.state.input.get("command"))
                        )
            case "assistant":
                self._assistant(message)
            case "compaction":
                is_done = message.status in (None, "completed")
                self._compaction(message, str(message.summary or ""), is_done=is_done)
            case "shell":
                builder.add_utterance("human", "shell", message.command)
            case "synthetic" if message.text == _OWN_COMMAND:
                self._is_own_command = True
            case "synthetic":
                child = message.metadata.child_id
                event = builder.add(
                    "user", "client", "notification" if child else "injected", message.text
                )
                event.child_id = child
            case "idle":
                if message.outcome == "interrupted" and self._worked_at and not builder.agent_id:
                    builder.add("user", "client", "interruption")
                self._end_turn()
            case other:
                return other in _METADATA_TYPES
        return True

    def _user(self, message: Message) -> None:
        builder, parts, at = self._builder, message.all_parts, message.time.created
        texts = [part for part in parts if part.type == "text" and part.text.strip()]
        typed = "\n".join(part.text for part in texts if not (part.synthetic or part.ignored))
        has_image = any(part.mime.startswith("image/") for part in parts)
        is_replay = self._is_replay_due and typed == self._last_said
        self._is_replay_due = any(part.type == "compaction" and part.overflow for part in parts)
        self._is_own_command = [part.text for part in texts] == [_OWN_COMMAND]
        is_mid_turn = at < self._worked_at or (
            self._is_between_steps and at - self._worked_at < MAX_STEERING_MILLISECONDS
        )
        if subtask := next((part for part in parts if part.type == "subtask"), None):
            builder.add_utterance(
                "human", "command", f"/{subtask.command or 'task'} {typed}".strip()
            )
        elif (typed or has_image) and not (is_replay or _PLUGIN_MARKS.search(typed)):
            builder.say(typed, is_mid_turn=is_mid_turn, has_image=has_image)
            self._last_said = typed
        elif texts and not self._is_own_command:
            builder.add("user", "client", "injected", "\n".join(part.text for part in texts))

    def _compaction(self, message: Message, summary: str, *, is_done: bool) -> None:
        self._count_aside(message.tokens)
        # The upgrade to OpenCode 2 moves a summary into its request; the archive then has both.
        if is_done and not any(event.kind == "summary" for event in self._log.events[-1:]):
            self._builder.compact(summary)

    def _count_aside(self, usage: Usage | None) -> None:
        if not self._is_copy:
            self._builder.add_side_request(self._tokens(usage))

    def _tokens(self, usage: Usage | None) -> Tokens:
        is_old = _REASONING_IN_OUTPUT.match(self._header.version or "")
        return usage.tokens(is_reasoning_apart=not is_old) if usage else Tokens()

    def _assistant(self, message: Message) -> None:
        builder, error = self._builder, message.error
        self._worked_at = message.time.completed or message.time.created
        self._is_between_steps = False
        for number, (parts, usage) in enumerate(_steps(message)):
            for part in parts:
                if part.type == "retry":
                    builder.add("error", "client", "api_retry", (part.error or Error()).text)
            if any(part.type in ("tool", "reasoning") or part.text for part in parts):
                self._step(message, number, parts, usage)
            else:
                self._count_aside(usage)
        if error:
            builder.start_entry(time_of(self._worked_at))
            if not error.is_abort:
                builder.add("error", "client", "api_failure", error.text)
            elif not builder.agent_id:
                builder.add("user", "client", "interruption")
            self._end_turn()

    def _step(self, message: Message, number: int, parts: list[Part], usage: Usage | None) -> None:
        builder = self._builder
        # The other clients log a response when it comes, and not when it is asked for.
        times = [part.time.start or part.state.time.start or part.time.created for part in parts]
        at = max(message.time.created, min(filter(None, times), default=0))
        builder.start_entry(time_of(at))
        model = message.model_id or (message.model or Named()).id
        response = builder.add_response(self._name(message, number, parts), model)
        response.is_inherited = self._is_copy
        response.count(self._tokens(usage))
        for part in parts:
            if part.type == "reasoning" or (part.type == "text" and part.text.strip()):
                builder.add_words(response, None if part.type == "reasoning" else part.text)
            elif part.type == "tool":
                self._call(response, part)
        self._is_between_steps = bool(response.calls)
        for part in parts:
            if part.type == "tool" and part.state.status in ("completed", "error"):
                builder.start_entry(time_of(part.state.time.end or part.time.completed or at))
                self._result(part)

    def _name(self, message: Message, number: int, parts: list[Part]) -> str:
        """A fork gives its copies new ids, but keeps their times and all that they say."""
        if not message.time.created:
            return f"{self._log.session_id}:{self._log.lines}:{number}"
        said = [(p.call_id or p.id) if p.type == "tool" else p.text for p in parts]
        digest = blake2b(
            repr([self._last_said, *filter(None, said)]).encode(), digest_size=6
        ).hexdigest()
        return f"{message.time.created:.0f}:{number}:{digest}"

    def _call(self, response: Response, part: Part) -> None:
        tool = part.tool or part.name or ""
        self._builder.call(response, part.call_id or part.id, tool, part.state.input)

    def _result(self, part: Part) -> None:
        builder, state, metadata = self._builder, part.state, part.state.metadata
        error = state.error if isinstance(state.error, Error) else Error(message=state.error)
        text = error.text or state.output or "\n".join(each.text for each in state.content)
        outcome, feedback = _outcome(part, error, text)
        applied = unified_change(metadata.diff or "".join(f.patch for f in metadata.files[:1]))
        if metadata.exists is not None or text.startswith(("Created file", "Edit")):
            applied.is_new = metadata.exists is False or text.startswith("Created file")
        result = builder.result(part.call_id or part.id, outcome, text, applied)
        if result.tool_class == "agent":
            result.child_id = metadata.task_id or metadata.subagent_id
        answers = "\n".join(choice for answer in metadata.answers for choice in answer)
        builder.reply(outcome, feedback or answers)
        if outcome in ("rejected", "cancelled") and not feedback:
            self._is_between_steps = False


def _steps(message: Message) -> list[tuple[list[Part], Usage | None]]:
    """A message is one step, but the earliest versions put a whole turn into one."""
    steps: list[tuple[list[Part], Usage | None]] = []
    parts: list[Part] = []
    for part in message.all_parts:
        parts.append(part)
        if part.type == "step-finish":
            steps.append((parts, part.tokens))
            parts = []
    if len(steps) > 1:
        return [*steps, (parts, None)]
    return [(message.all_parts, message.tokens or (steps[0][1] if steps else None))]


def _outcome(part: Part, error: Error, text: str) -> tuple[CallOutcome, str]:
    """With the words that the person gave if they turned the call down."""
    if part.state.status == "completed":  # Which it is even if its command failed.
        if "User aborted the command" in text[-200:]:
            return "cancelled", ""
        is_failure = part.state.metadata.exit or part.tool == "invalid"
        return "failed" if is_failure or "exceeding timeout" in text[-400:] else "ok", ""
    for outcome, opening in _FAILURES.items():
        if opening.match(text):
            return outcome, text.partition("with the following feedback:")[2]
    if error.type == "permission.rejected":
        return "rejected", text
    return "cancelled" if error.is_abort else "failed", ""


def _folder_shown_by(messages: list[Message]) -> str | None:
    """Entire's earliest copies name none. But a call's title is its file's path in the project."""
    for message in messages:
        if message.path and message.path.cwd:
            return message.path.cwd
        for part in message.all_parts:
            path = isinstance(part.state.input, dict) and part.state.input.get("filePath")
            title = part.state.title
            if title and isinstance(path, str) and path.endswith((f"/{title}", f"\\{title}")):
                return path[: -len(title) - 1] or None
    return None
