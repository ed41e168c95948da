"""The reader of Codex CLI rollouts. Patches are edits, and plain shell reads are reads."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from rework.logs import prompts
from rework.logs.builder import Call, LogBuilder
from rework.logs.changes import Change, Target, patch_targets
from rework.logs.claude.records import Content, Count, text_of
from rework.logs.claude.tools import string
from rework.logs.events import CallOutcome, Log, Response, Tally, ToolClass
from rework.logs.lines import RecordDecoder, embedded_json

RECORD_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_METADATA_TYPES = ("world_state", "inter_agent_communication_metadata")
_TOOLS: dict[ToolClass, str] = {
    "shell": "shell shell_command exec_command local_shell exec",
    "edit": "apply_patch",
    "agent": "spawn_agent",
    "todo": "update_plan",
    "ask": "request_user_input",
    "browser": "view_image",
}
_CLASS_OF = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_EXIT_CODE = re.compile(r'(?:^Process exited with code |^Exit code:? |"exit_code": ?)(-?\d+)', re.M)
_SCRIPTED_COMMAND = re.compile(r'\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*")')
_FAILURES = (
    "apply_patch verification failed",
    "failed to parse",
    "exec_command failed",
    "Script failed",
)
_UNIQUE_ID_CHARACTERS = 16
_REJECTIONS = ("aborted by user", "exec command rejected by user", "patch rejected by user")


class Usage(Struct):
    input_tokens: Count = 0  # Cached tokens included.
    cached_input_tokens: Count = 0
    output_tokens: Count = 0


class Total(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0

    def since(self, earlier: "Total") -> Usage:
        gains = (getattr(self, name) - getattr(earlier, name) for name in Usage.__struct_fields__)
        return Usage(*(gain if 0 <= gain < 2**31 else 0 for gain in gains))


class TokenInfo(Struct):
    total_token_usage: Total | None = None
    last_token_usage: Usage | None = None


class Item(Struct):
    type: str | None = None
    content: Content = None


class Payload(Struct):
    type: str | None = None
    id: str | None = None
    turn_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    cwd: str | None = None
    cli_version: str | None = None
    model: str | None = None
    source: Any = None
    role: str | None = None
    message: str | None = None
    content: Content = None
    item: Item | None = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: str | None = None
    action: Any = None
    output: Content = None
    success: bool | None = None
    changes: dict[str, Any] | None = None
    info: TokenInfo | None = None


class Record(Struct):
    type: str | None = None
    timestamp: str | None = None
    payload: Payload | None = None


RECORDS = RecordDecoder(Record)


class CodexReader:
    """Reads one rollout. Codex names no responses, so each token count closes one."""

    def __init__(self, stem: str, tally: Tally) -> None:
        self._log = Log(stem, None, "codex", tally=tally)
        self._builder = LogBuilder(self._log)
        self._header: Payload | None = None
        self._is_fork = False
        self._root = stem  # The thread that a chain of forks began with.
        self._model: str | None = None
        self._turn: str | None = None
        self._turn_responses: Counter[str] = Counter()
        self._response: Response | None = None
        self._is_closed = True
        self._is_new_turn = False  # Since the last response.
        self._total: Total | None = None
        self._patches: dict[str | None, bool | None] = {}  # Whether each applied, by call id.
        self._last_prompt: tuple[int, str, str | None] | None = None

    def read(self, lines: Iterable[tuple[int, bytes]]) -> Log:
        for number, line in lines:
            self._builder.start_line(number)
            for record in RECORDS.records(line, self._log.tally):
                events = len(self._log.events)
                if record.type in RECORD_TYPES or record.type in _METADATA_TYPES:
                    self._record(record.type, record.timestamp, record.payload or Payload())
                    self._log.tally.metadata += len(self._log.events) == events
                else:
                    self._builder.count_unknown(record.type)
        return self._builder.finish()

    def _record(self, type: str | None, timestamp: str | None, payload: Payload) -> None:
        is_context = type in ("session_meta", "turn_context")
        self._builder.start_record(timestamp, payload.cwd if is_context else None)
        if (is_context or payload.type == "task_started") and payload.turn_id:
            self._is_new_turn |= payload.turn_id != self._turn
            self._turn = payload.turn_id
        if type == "session_meta":
            self._session_meta(payload)
        elif type == "turn_context":
            self._model = payload.model
        elif type == "compacted":  # Its twin `context_compacted` is passed over.
            self._builder.add("user", "client", "compaction")
        elif type == "event_msg":
            self._message(payload)
        elif type == "response_item":
            self._item(payload)

    def _session_meta(self, payload: Payload) -> None:
        log = self._log
        if self._header:
            if payload.id and payload.id != self._header.id:  # The first header names the file.
                self._is_fork, self._root = True, payload.forked_from_id or payload.id
            return
        self._header, self._is_fork = payload, bool(payload.forked_from_id)
        self._root = payload.forked_from_id or payload.id or self._root
        log.session_id, log.client_version = payload.id or log.session_id, payload.cli_version
        log.is_automated = payload.source == "exec"
        if isinstance(payload.source, dict) and "subagent" in payload.source:
            spawn = _field(payload.source, "subagent", "thread_spawn", "parent_thread_id")
            log.agent_id = self._builder.agent_id = log.session_id
            parent = spawn if isinstance(spawn, str) else payload.parent_thread_id
            log.session_id = parent or log.session_id

    def _message(self, payload: Payload) -> None:
        if payload.type == "user_message":
            self._prompt(payload.message or "", payload.type)
        elif payload.item and payload.item.type == "UserMessage":
            if payload.type == "item_completed":
                self._prompt(text_of(payload.item.content), payload.type)
        elif payload.type == "token_count" and payload.info:
            self._count_tokens(payload.info)
        elif payload.type == "patch_apply_end":
            self._patch_applied(payload)
        elif payload.type == "turn_aborted":
            self._builder.add("user", "client", "interruption")
        elif payload.type == "thread_rolled_back":
            self._builder.add("user", "client", "rollback")
        elif payload.type == "error":
            self._builder.add("error", "client", "api_failure", payload.message)
        elif payload.type == "stream_error":
            self._builder.add("error", "client", "api_retry", payload.message)

    def _prompt(self, text: str, form: str | None) -> None:
        last, self._last_prompt = self._last_prompt, (self._builder.step, text, form)
        if last and last[:2] == self._last_prompt[:2] and last[2] != form:
            return  # One prompt, logged in both forms.
        self._is_closed = self._is_new_turn = True
        request = text.rpartition("## My request for Codex:")[2]  # After an editor's context.
        self._builder.add_utterance(*prompts.classify(request.strip() or prompts.IMAGE))

    def _item(self, payload: Payload) -> None:
        if payload.type == "reasoning":
            self._builder.add_words(self._open_response(), None)
        elif payload.type == "message" and payload.role == "assistant":
            self._builder.add_words(self._open_response(), text_of(payload.content))
        elif payload.type in ("function_call", "custom_tool_call", "local_shell_call"):
            self._call(payload)
        elif payload.type in ("function_call_output", "custom_tool_call_output"):
            self._result(payload)

    def _open_response(self) -> Response:
        if self._is_closed or self._response is None:
            # A fork keeps the ids of the turns that it copies, so its copies get the same name.
            turn = self._unique_turn() or f"{self._root}:{self._turn or ''}"
            self._turn_responses[turn] += 1
            message_id = f"{turn}:{self._turn_responses[turn]}"
        else:
            message_id = self._response.message_id
        self._response, self._is_closed = self._builder.response(message_id, self._model), False
        self._response.is_inherited, self._is_new_turn = self._is_fork, False
        return self._response

    def _unique_turn(self) -> str | None:
        """The turn's id, unless it is a mere counter, which other threads use too."""
        return self._turn if self._turn and len(self._turn) >= _UNIQUE_ID_CHARACTERS else None

    def _count_tokens(self, info: TokenInfo) -> None:
        total = info.total_token_usage
        usage = info.last_token_usage or (total and total.since(self._total or Total()))
        if usage is None or (total and total == self._total):
            return
        self._total = total
        self._is_closed |= self._is_new_turn
        response = (None if self._is_new_turn else self._response) or self._open_response()
        response.input_tokens += max(usage.input_tokens - usage.cached_input_tokens, 0)
        response.cache_read_tokens += usage.cached_input_tokens
        response.output_tokens += usage.output_tokens
        response.last_line = self._log.lines
        self._is_closed = True
        if not self._unique_turn():
            # After a fork both sides go on counting alike, and only their usage tells them apart.
            place = response.message_id.partition("#")[0]
            response.message_id = f"{place}#{usage.input_tokens}+{usage.output_tokens}"

    def _call(self, payload: Payload) -> None:
        builder, tool = self._builder, payload.name or "local_shell"
        arguments = _json(payload.arguments) or payload.action
        arguments = arguments if isinstance(arguments, dict) else {}
        match arguments.get("command"):
            case ["apply_patch", str(patch)]:  # Older clients patch through the shell tool.
                tool, arguments = "apply_patch", arguments | {"input": patch}
        kind = _CLASS_OF.get(tool, "other")
        text = _command(tool, payload.input, arguments) if kind == "shell" else None
        identity = text or payload.input or arguments
        call = builder.add_call(self._open_response(), payload.call_id, tool, kind, identity, text)
        if folder := string(arguments, "workdir"):
            call.cwd = builder.project.clean(folder, call.cwd)
        if kind == "edit":
            builder.set_targets(
                call, patch_targets(payload.input or string(arguments, "input") or "")
            )
        elif text:  # On Windows the shell is PowerShell, where a backslash escapes nothing.
            builder.set_command(
                call, text.replace("\\", "/") if builder.project.is_windows else text
            )
        if kind == "edit" or "*** Begin Patch" in (text or ""):
            self._patches[payload.call_id] = None

    def _patch_applied(self, payload: Payload) -> None:
        if payload.call_id in self._patches:
            self._patches[payload.call_id] = payload.success
            return
        # A patch made from inside a script has no call of its own.
        builder, changes = self._builder, payload.changes or {}
        response = self._response or self._open_response()
        call = builder.add_call(response, payload.call_id, "apply_patch", "edit", changes, None)
        builder.set_targets(call, [_changed_file(*entry) for entry in changes.items()])
        builder.take_call(payload.call_id)
        result = builder.add_result(payload.call_id, "ok" if payload.success else "failed", "")
        builder.pair(call, result, "")

    def _result(self, payload: Payload) -> None:
        call, text = self._builder.take_call(payload.call_id), text_of(payload.output)
        outcome = _outcome(call, text)
        if outcome == "ok" and self._patches.pop(payload.call_id, None) is False:
            outcome = "failed"
        result = self._builder.add_result(payload.call_id, outcome, text)
        if call:
            self._builder.pair(call, result, text)
        self._is_closed |= self._total is None  # Without token counts, a result ends a response.


def _outcome(call: Call | None, text: str) -> CallOutcome:
    if text.startswith(_REJECTIONS):
        return "rejected"
    if text.startswith(_FAILURES):
        return "failed"
    # The code stands in a header, or in the oldest rollouts at the end of a JSON object.
    code = _EXIT_CODE.search(text[-200:] if text[:1] == "{" else text[:300].partition("Output:")[0])
    is_search = call is not None and call.event.command_classes == ("search",)
    return "ok" if not code or code[1] == "0" or (code[1] == "1" and is_search) else "failed"


def _command(tool: str, script: str | None, arguments: dict[str, Any]) -> str:
    if tool == "exec":  # JavaScript that calls the shell tool.
        commands = map(_json, _SCRIPTED_COMMAND.findall(script or ""))
        return "\n".join(command for command in commands if isinstance(command, str))
    words = arguments.get("command")
    if isinstance(words, list):
        words = [word for word in words if isinstance(word, str)]
        is_script = len(words) > 2 and words[-2] in ("-c", "-lc", "-Command")
        return words[-1] if is_script else shlex.join(words)
    return string(arguments, "cmd", "command") or ""


def _changed_file(path: str, details: Any) -> Target:
    details = details if isinstance(details, dict) else {}
    change = Change.of_diff((string(details, "unified_diff") or "").split("\n"))
    change.is_new = details.get("type") == "add"
    if change.is_new:
        change.added = Change.between("", string(details, "content") or "").added
    return Target("edit", path, change=change)


def _json(value: Any) -> Any:
    return embedded_json(value) if isinstance(value, str) else value


def _field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
