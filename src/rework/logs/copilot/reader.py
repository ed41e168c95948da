"""The reader of Copilot CLI's `events.jsonl`, in which subagents' threads are interleaved."""

import re
from collections import defaultdict

from msgspec import Struct

from rework.logs import journal, unread
from rework.logs.clients import COPILOT, Lines
from rework.logs.content import string
from rework.logs.copilot.entries import ENTRIES, Data, Detail, Entry, Request, Usage
from rework.logs.events import CallOutcome, Event, Kind, Log, Origin, Response, Tally
from rework.logs.plain_builder import PlainBuilder, milliseconds_of, unified_change
from rework.logs.targets import Change

# An entry of a new type in one of these families tells of no work that another does not.
_METADATA_FAMILIES = frozenset(
    """assistant external_tool hook human_response mcp model permission session skill subagent
    system tool tool_search""".split()  # noqa: SIM905
)
# By the first word of a message's `source`.
_SOURCES: dict[str, tuple[Origin, Kind]] = {
    "agent": ("agent", "message"),
    "schedule": ("client", "scheduled"),
    "command": ("human", "command"),
}
_INJECTED = ("<skill-context", "<system_notification", "<system_reminder")
_WRAPPERS = re.compile(r"(?s)<(current_datetime|reminder|system_reminder)>.*?</\1>")
_EXIT = re.compile(r"<[^<>\n]*exit code (-?\d+)>\s*$", re.MULTILINE)
_ANSWER = re.compile(r"(?s)User (?:selected|responded): ?(.*)")
_REJECTIONS = ("The user rejected", "The tool execution was denied by", "Plan not approved")
_DENIALS = ("Permission denied and", "Permission to run this tool was", "Denied by preToolUse")
_IMAGE = re.compile(r"(?i)^image/|\.(?:png|jpe?g|gif|webp)$")


class _Thread(Struct, gc=False):
    model: str | None = None
    last: Response | None = None
    request: str | None = None  # The provider's id for that response.
    is_open: bool = False  # More of that response may follow.
    usages: list[Usage] = []  # Each is logged before its response.


class CopilotReader:
    def __init__(self, stem: str, tally: Tally) -> None:
        self._builder = PlainBuilder(COPILOT, stem, tally)
        self._log = self._builder.log
        self._has_header = False
        self._started_at = 0.0
        self._is_copy = False  # The entry being read is older than its session, which is a fork.
        self._lines: dict[str, int] = {}  # By entry id.
        self._threads: dict[str | None, _Thread] = defaultdict(_Thread)
        self._calls: dict[str | None, Event] = {}
        self._children: dict[str | None, str] = {}  # By the call that began each.
        self._tasks: dict[str, str | None] = {}  # The call that gave each, by its text.
        self._own_commands: set[str | None] = set()
        self._is_mid_turn = False
        self._modes: set[bool] = set()  # For each run, whether nobody was there to answer.

    def read(self, lines: Lines) -> Log | None:
        log, builder = self._log, self._builder
        for number, line in lines:
            builder.start_line(number)
            for entry in ENTRIES.entries(line, log.tally):
                if entry.key in self._lines:
                    log.tally.repeated += 1
                    continue
                if entry.key and entry.key != "REDACTED":
                    self._lines[entry.key] = number
                events = len(log.events)
                self._enter(entry)
                if self._entry(entry) or entry.type.partition(".")[0] in _METADATA_FAMILIES:
                    log.tally.metadata += len(log.events) == events
                else:
                    builder.count_unknown(entry.type, may_matter=unread.may_matter(line))
        return self._finish()

    def _enter(self, entry: Entry) -> None:
        builder, data = self._builder, entry.data
        if entry.type == "subagent.started" and data.tool_call_id:
            self._children[data.tool_call_id] = entry.agent_id or data.tool_call_id
        # Older versions name a subagent only by the call that began it.
        parent_call = data.parent_tool_call_id or (data.usage and data.usage.parent_tool_call_id)
        if parent_call:
            self._children.setdefault(parent_call, entry.agent_id or parent_call)
        builder.agent_id = entry.agent_id or self._children.get(parent_call or None)
        cwd = data.context.cwd if data.context else data.cwd
        builder.start_entry(entry.timestamp, None if builder.agent_id else cwd)
        at = milliseconds_of(entry.timestamp)
        self._is_copy = at is not None and at < self._started_at
        if entry.type == "session.start" and not self._has_header:
            self._started_at = at or 0
        thread = self._threads[builder.agent_id]
        if entry.type.startswith(("session.", "assistant.")):
            thread.model = data.new_model or data.selected_model or thread.model

    def _entry(self, entry: Entry) -> bool:
        builder, data = self._builder, entry.data
        thread = self._threads[builder.agent_id]
        match entry.type:
            case "session.start" if not self._has_header:
                self._identify(data)
            case "session.title_changed":
                self._log.title = data.title
            case "user.message":
                thread.is_open = False
                self._user(data)
            case "assistant.turn_start":
                thread.is_open = False
            case "assistant.message":
                self._assistant(entry, thread)
            case "session.usage_record" | "assistant.usage" if data.usage:
                self._usage(data.usage, thread)
            case "tool.user_requested":
                self._own_commands.add(data.tool_call_id)
                command = isinstance(data.arguments, dict) and string(data.arguments, "command")
                builder.add_utterance("human", "shell", command or "")
            case "tool.execution_start" if data.tool_call_id not in self._own_commands:
                if data.tool_call_id not in self._calls:
                    request = Request(data.tool_call_id, data.tool_name, data.arguments)
                    self._call(thread.last or self._response(entry, thread), request)
            case "tool.execution_complete":
                if not (data.is_user_requested or data.tool_call_id in self._own_commands):
                    self._result(data)
            case "abort":
                self._is_mid_turn = False
                if not builder.agent_id and "limit" not in (data.reason or ""):
                    builder.add("user", "client", "interruption")
            case "session.error":
                self._is_mid_turn = False
                builder.add("error", "client", "api_failure", data.message)
            case "session.resume":
                self._is_mid_turn = False
            case "session.compaction_complete":
                self._count_aside(data.compaction_tokens_used)
                if data.success:
                    builder.compact(data.summary_content)
            case "system.notification":
                event = builder.add("user", "client", "notification", data.content)
                event.child_id = data.kind.agent_id if isinstance(data.kind, Detail) else None
            case "system.message" if not builder.agent_id and data.content.startswith("You are"):
                self._modes.add("running in non-interactive mode" in data.content[:200])
            case journal.DELETION:
                self._is_mid_turn = False
                builder.roll_back({self._lines.get(id, 0) for id in entry.ids})
            case _:
                return False
        return True

    def _identify(self, header: Data) -> None:
        log, context = self._log, header.context or Detail()
        self._has_header = True
        log.session_id = header.session_id or log.session_id
        log.is_named_after_file = not header.session_id
        log.client_version = header.copilot_version
        if context.repository:
            log.remote = f"{context.repository_host or 'github.com'}/{context.repository}"

    def _user(self, data: Data) -> None:
        builder, source = self._builder, (data.source or "user").partition("-")[0]
        text = data.content.strip() or _WRAPPERS.sub("", data.transformed_content).strip()
        if not builder.agent_id and text in self._tasks:  # Some versions do not mark a task.
            call = self._tasks[text]
            builder.agent_id = self._children.setdefault(call, call or "?")
        if builder.agent_id and source in ("user", "agent"):
            builder.add_utterance("agent", "task", text)
        elif source != "user" or data.is_autopilot_continuation or text.startswith(_INJECTED):
            builder.add_utterance(*_SOURCES.get(source, ("client", "injected")), text)
        else:
            is_mid_turn = data.delivery != "idle" if data.delivery else self._is_mid_turn
            files = (file.mime_type or file.path or "" for file in data.attachments)
            builder.say(text, is_mid_turn=is_mid_turn, has_image=any(map(_IMAGE.search, files)))

    def _assistant(self, entry: Entry, thread: _Thread) -> None:
        builder, data = self._builder, entry.data
        is_more = thread.is_open and thread.request == data.api_call_id
        response = thread.last if is_more and thread.last else self._response(entry, thread)
        response.last_line = self._log.lines
        if data.output_tokens and not response.own.context:
            response.output_tokens = max(data.output_tokens, response.output_tokens or 0)
        if data.reasoning_text:
            builder.add_words(response, None)
        if data.content.strip():
            builder.add_words(response, data.content)
        for request in data.tool_requests:
            self._call(response, request)
        if not builder.agent_id:
            self._is_mid_turn = bool(response.calls)

    def _response(self, entry: Entry, thread: _Thread) -> Response:
        data = entry.data
        own = next((u for u in reversed(thread.usages) if u.api_call_id == data.api_call_id), None)
        for usage in thread.usages:
            self._count_aside(None if usage is own else usage)
        names = (name for name in (data.message_id, entry.id) if name and "REDACTED" not in name)
        name = next(names, f"{self._log.session_id}:{self._log.lines}")
        model = data.model or thread.model
        response = self._builder.add_response(name, None if model == "auto" else model)
        response.is_inherited = self._is_copy
        if own:
            response.count(own.tokens)
        thread.last, thread.request, thread.is_open = response, data.api_call_id, True
        thread.usages = []
        return response

    def _usage(self, usage: Usage, thread: _Thread) -> None:
        if "compaction" in usage.interaction_type:
            return  # The compaction's own entry has it.
        last = thread.last
        if (
            last
            and usage.api_call_id
            and usage.api_call_id == thread.request
            and not last.own.context
        ):
            last.count(usage.tokens)
        else:
            thread.usages.append(usage)

    def _count_aside(self, usage: Usage | None) -> None:
        if usage and not self._is_copy:
            self._builder.add_side_request(usage.tokens)

    def _call(self, response: Response, request: Request) -> None:
        call = self._builder.call(response, request.tool_call_id, request.name, request.arguments)
        self._calls[request.tool_call_id] = use = call.event
        if use.tool_class == "agent" and use.text:
            self._tasks[use.text.strip()] = use.call_id
        elif use.tool == "task_complete" and use.text:  # On autopilot, this is the hand-over.
            self._builder.add_words(response, use.text)

    def _result(self, data: Data) -> None:
        builder, use = self._builder, self._calls.get(data.tool_call_id)
        builder.agent_id = use.agent_id if use else builder.agent_id
        thread = self._threads[builder.agent_id]
        thread.is_open = False
        if thread.last and not thread.last.model:  # Older versions name it only here.
            thread.last.model = thread.model = data.model
        given, error = _detail(data.result), _detail(data.error)
        text, tool = error.message or given.content, (use and use.tool) or ""
        outcome = _outcome(data, error.code, text, is_shell=tool.endswith(("bash", "powershell")))
        applied = (
            unified_change(given.detailed_content) if use and use.action == "edit" else Change()
        )
        applied.is_new = tool == "create"
        result = builder.result(data.tool_call_id, outcome, text, applied)
        if outcome == "rejected":
            builder.reply(outcome, text.partition("User feedback:")[2])
        elif result.tool_class == "ask" and (answer := _ANSWER.match(text)):
            builder.reply(outcome, answer[1])
        if not builder.agent_id and (outcome == "rejected" or tool == "task_complete"):
            self._is_mid_turn = False
        if use and use.text and use.tool_class == "agent":
            self._tasks.pop(use.text.strip(), None)

    def _finish(self) -> Log | None:
        log, builder = self._log, self._builder
        if not self._has_header:
            if all(event.agent_id for event in log.events):  # Its session's log has all of it.
                return None
            if log.session_id in ("events", "full"):  # Every session's file has that name.
                log.session_id = next(iter(self._lines), log.session_id)
        for thread in self._threads.values():
            for usage in thread.usages:
                self._count_aside(usage)
        for event in log.events:
            if event.tool_class == "agent" and event.result_line is None:
                event.child_id = self._children.get(event.call_id)
        log.is_automated = self._modes == {True}
        builder.finish()
        last = next((event for event in reversed(log.events) if event.tool), None)
        log.ends_mid_turn &= not (last and last.tool == "task_complete")
        return log


def _detail(value: Detail | str | None) -> Detail:
    return value if isinstance(value, Detail) else Detail(content=value or "", message=value or "")


def _outcome(data: Data, code: str | None, text: str, *, is_shell: bool) -> CallOutcome:
    if code == "rejected" or text.startswith(_REJECTIONS):
        return "rejected"
    if not data.success:
        if code == "denied" or text.startswith(_DENIALS):
            return "denied"
        is_cancelled = text.startswith(("The execution of this tool, or", "Operation aborted"))
        return "cancelled" if is_cancelled else "failed"
    # A command that ran counts as a success, whatever its exit code.
    exit_code = data.shell_execution and data.shell_execution.exit_code
    stated = _EXIT.findall(text[-2000:]) if is_shell else []
    return "failed" if exit_code or (stated and stated[-1] != "0") else "ok"
