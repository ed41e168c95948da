"""The reader of Claude Code logs. It keeps file order; the record tree only annotates."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from rework.logs import unread
from rework.logs.builder import Call, LogBuilder
from rework.logs.claude import tools as claude_tools
from rework.logs.claude.records import (
    METADATA_TYPES,
    Details,
    Message,
    ProgressRecord,
    Record,
    usable,
)
from rework.logs.claude.responses import Responses
from rework.logs.claude.script_edits import add_script_edits
from rework.logs.claude.voices import Voices
from rework.logs.content import Block, blocks_of, string, text_of
from rework.logs.events import Event, Log, Response, Tally
from rework.logs.lines import RecordDecoder
from rework.logs.repository import note_worktrees
from rework.logs.shell import parse_command

_RECORDS = RecordDecoder(Record)
_DETAILS = RecordDecoder(Details)
_PROGRESS = RecordDecoder(ProgressRecord)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DETAILED_TOOLS = frozenset(("edit", "agent", "plan", "ask"))
_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")
_MAX_EARLY_RESULTS = 20


class ClaudeReader:
    """Reads one log. `stem` is the file's name without suffixes."""

    def __init__(self, stem: str, tally: Tally, *, nested: bool) -> None:
        self._stem = stem
        self._named_subagent = stem.removeprefix("agent-") if stem.startswith("agent-") else None
        self._nested = nested
        self._log = Log("", None, "claude-code", tally=tally)
        self._builder = LogBuilder(self._log)
        self._voices = Voices(self._builder)
        self._responses = Responses(self._builder, stem)
        self._is_recognised = False
        self._threads: dict[str | None, str | None] = {}  # By uuid.
        self._last_subagent: str | None = None
        self._session_ids: dict[str, int] = {}  # The last line of each.
        self._early_results: deque[tuple[Event, str, Record]] = deque(maxlen=_MAX_EARLY_RESULTS)
        self._titles: dict[str, str] = {}

    def read(self, lines: Iterable[tuple[int, bytes]]) -> Log | None:
        for number, line in lines:
            self._builder.start_line(number)
            for record in _RECORDS.records(line, self._log.tally):
                self._record(record, line)
        return self._finish() if self._is_recognised or self._log.events else None

    def _record(self, record: Record, line: bytes) -> None:
        tally = self._log.tally
        if record.type == "progress":
            tally.metadata += 1
            self._is_recognised |= bool(record.session_id and record.uuid)
            if record.is_sidechain:
                self._thread(record)  # An inline subagent's chain may run through it.
            if self._nested:
                self._nested_record(record)
        elif record.type in METADATA_TYPES:
            self._metadata(record)
        elif not (read := _READERS.get(record.type)) or (
            record.message is None and record.type in ("user", "assistant")
        ):
            self._builder.count_unknown(record.type, may_matter=unread.may_matter(line))
        elif record.uuid in self._threads:
            tally.repeated += 1
        else:
            self._builder.agent_id = self._thread(record)
            self._builder.start_record(record.timestamp, record.cwd)
            self._identify(record)
            self._responses.note_time(record)
            events = len(self._log.events)
            read(self, record)
            tally.metadata += len(self._log.events) == events

    def _thread(self, record: Record) -> str | None:
        """The record's subagent. The oldest clients name none, and their chains tell them apart."""
        thread, named = None, self._named_subagent
        if record.is_sidechain:
            thread = record.agent_id or named or self._inline_thread(record)
        elif record.is_sidechain is None:
            thread = record.agent_id or (self._last_subagent if named else None)
        self._last_subagent = thread or self._last_subagent
        if usable(record.uuid):
            self._threads[record.uuid] = thread
        return thread

    def _inline_thread(self, record: Record) -> str:
        """Where its chain is broken, any record but a task continues the latest subagent."""
        blocks = blocks_of(record.message.content if record.message else None)
        is_task = record.type == "user" and all(block.type != "tool_result" for block in blocks)
        thread = self._threads.get(record.parent_uuid) or (None if is_task else self._last_subagent)
        return thread or f"inline-{self._log.lines}"

    def _identify(self, record: Record) -> None:
        if record.session_id:
            self._is_recognised = True
            self._session_ids[record.session_id] = self._log.lines
        if record.team_name and record.agent_name and not self._log.spawned_by:
            self._log.spawned_by = f"{record.agent_name}@{record.team_name}"
        if record.message and self._log.client_version is None:
            self._is_recognised |= bool(
                record.uuid or record.message.content or record.message.usage
            )
            self._log.client_version = record.version
            self._log.is_automated = record.entrypoint == "sdk-cli"

    def _metadata(self, record: Record) -> None:
        self._log.tally.metadata += 1
        self._is_recognised |= bool(record.session_id or record.summary)
        if title := record.custom_title or record.ai_title or record.summary:
            self._titles[record.type or ""] = title
        if (state := record.worktree_session) and state.worktree_path:
            self._builder.project.add_worktree(state.worktree_path)
            folders = filter(None, (state.original_cwd, state.worktree_path))
            note_worktrees(self._log, self._builder.project, folders)
        if record.relocated_cwd:
            self._builder.relocate(record.relocated_cwd)

    def _nested_record(self, record: Record) -> None:
        progress = _PROGRESS.part(record.data)
        if progress and progress.agent_id and (copy := progress.message):
            copy.is_sidechain, copy.agent_id = True, progress.agent_id
            if copy.type in ("user", "assistant"):
                self._record(copy, b"")

    def _assistant(self, record: Record) -> None:
        builder, message = self._builder, record.message or Message()
        if record.is_api_error_message:
            builder.add("error", "client", "api_failure", text_of(message.content))
        elif message.model != "<synthetic>":
            self._response(record, message)

    def _response(self, record: Record, message: Message) -> None:
        builder, response = self._builder, self._responses.of(record, message)
        if not record.parent_uuid and not builder.agent_id:
            self._voices.has_chains = False
        for block in blocks_of(message.content):
            if block.type == "text":
                builder.add_words(response, block.text or "")
            elif block.type in ("thinking", "redacted_thinking"):
                builder.add_words(response, None)
            elif block.type == "tool_use":
                self._call(response, block)
            elif block.type == "server_tool_use":
                self._responses.note_server_tool(response)

    def _call(self, response: Response, block: Block) -> None:
        builder, tool, arguments = self._builder, block.name or "", block.input or {}
        kind = claude_tools.tool_class(tool)
        text = claude_tools.call_text(arguments)
        # The same command is the same call, whatever the model called it this time.
        identity = text if kind == "shell" else arguments
        call = builder.add_call(response, block.id, tool, kind, identity, text)
        if kind in ("read", "edit"):
            builder.set_targets(call, [claude_tools.file_target(kind, arguments)])
        elif kind == "shell" and text:
            effects = parse_command(text, is_powershell=tool == "PowerShell")
            builder.add_command(call, effects, effects.targets)
        elif kind == "search" and (path := string(arguments, "path")):
            call.event.path = path.replace("\0", "")
        elif tool in _SCHEDULING_TOOLS:
            self._voices.expect_scheduled(string(arguments, "prompt") or "")
        elif kind == "other" and unread.may_edit(arguments):
            builder.count_unread(tool)
        if self._early_results:
            self._pair_early_result(call)

    def _user(self, record: Record) -> None:
        blocks, has_result = [], False
        for block in blocks_of(record.message.content if record.message else None):
            if block.type == "tool_result":
                has_result = True
                self._result(record, block)
            else:
                blocks.append(block)
        if blocks:
            self._voices.user(record, blocks, is_beside_result=has_result)
            self._responses.note_prompt(record)

    def _result(self, record: Record, block: Block) -> None:
        builder, text = self._builder, text_of(block.content)
        is_error = block.is_error or text.startswith("<tool_use_error>")
        outcome = claude_tools.failure_outcome(text, record) if is_error else "ok"
        result = builder.add_result(block.tool_use_id, outcome, text)
        if call := builder.take_call(block.tool_use_id):
            self._pair(call, result, text, record)
        elif usable(block.tool_use_id):
            self._early_results.append((result, text, record))
        if outcome == "rejected":
            self._voices.rejection(result, claude_tools.rejection_feedback(text))

    def _pair(self, call: Call, result: Event, text: str, record: Record) -> None:
        builder, kind = self._builder, call.event.tool_class if result.outcome == "ok" else None
        details = _DETAILS.part(record.tool_use_result) if kind in _DETAILED_TOOLS else None
        if kind == "edit":
            call.targets[0].change = claude_tools.applied_change(call.arguments, details)
        elif kind == "shell":
            add_script_edits(builder, call, record.tool_use_result)
        builder.pair(call, result, text)
        if kind == "plan" and result.tool != "EnterPlanMode":
            builder.approve_plan(result, (details and details.plan) or call.event.text or text)
        elif details and kind == "agent":
            result.child_id = details.teammate_id or details.agent_id
        elif kind and result.tool == "SendMessage":
            result.child_id = _recipient(call.arguments, record.team_name)
        elif details and kind == "ask" and (answer := claude_tools.answer_text(details)):
            builder.add_utterance("human", "answer", answer)

    def _pair_early_result(self, call: Call) -> None:
        """A quick tool's result can be written before its call. Their times tell the true order."""
        use = call.event
        for early in self._early_results:
            result = early[0]
            is_same_call = (result.agent_id, result.call_id) == (use.agent_id, use.call_id)
            if is_same_call and (use.timestamp or "") <= (result.timestamp or ""):
                self._early_results.remove(early)
                self._builder.take_call(use.call_id)
                self._pair(call, *early)
                return

    def _system(self, record: Record) -> None:
        if record.subtype in ("compact_boundary", "microcompact_boundary"):
            self._builder.add("user", "client", "compaction")
        elif record.subtype == "api_error":
            self._builder.add("error", "client", "api_retry")
        elif record.subtype == "local_command":
            self._voices.local_command(record)
        elif record.subtype == "scheduled_task_fire":
            self._voices.scheduled_task_fired()

    def _attachment(self, record: Record) -> None:
        self._voices.attachment(record)

    def _queue_operation(self, record: Record) -> None:
        self._voices.queue_operation(record)

    def _finish(self) -> Log:
        log = self._log
        self._voices.finish()
        threads = {event.agent_id: None for event in log.events}
        if threads and None not in threads:
            log.agent_id = next(iter(threads))
        # A fork can open with its original's id, and a copied file can have any name.
        ids = self._session_ids
        is_named = self._stem in ids or _UUID.fullmatch(self._stem)
        use_name = (is_named and not log.agent_id) or not ids
        log.session_id = self._stem if use_name else max(ids, key=ids.__getitem__)
        log.is_named_after_file = not ids
        self._responses.finish(log.session_id)
        titles = (self._titles.get(kind) for kind in ("custom-title", "ai-title", "summary"))
        log.title = next(filter(None, titles), None)
        return self._builder.finish()


def _recipient(arguments: dict[str, Any], team: str | None) -> str | None:
    """The teammate or subagent that a message sets to work again."""
    name = string(arguments, "to") or string(arguments, "recipient")
    return f"{name}@{team}" if name and team else name or None


_READERS: dict[str | None, Callable[[ClaudeReader, Record], None]] = {
    "user": ClaudeReader._user,
    "assistant": ClaudeReader._assistant,
    "system": ClaudeReader._system,
    "attachment": ClaudeReader._attachment,
    "queue-operation": ClaudeReader._queue_operation,
}
