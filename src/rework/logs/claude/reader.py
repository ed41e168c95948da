"""The reader of Claude Code logs. It keeps file order; the entry tree only annotates."""

import re
from collections import deque
from collections.abc import Callable, Iterable

from rework.logs import unread
from rework.logs.builder import Call, LogBuilder
from rework.logs.claude import tools as claude_tools
from rework.logs.claude.entries import (
    METADATA_TYPES,
    Details,
    Entry,
    Message,
    ProgressEntry,
    usable,
)
from rework.logs.claude.responses import Responses
from rework.logs.claude.tools import add_script_edits
from rework.logs.claude.voices import Voices
from rework.logs.content import Block, blocks_of, string, text_of
from rework.logs.events import Event, Log, Response, Tally
from rework.logs.git_output import note_worktrees
from rework.logs.lines import EntryDecoder
from rework.logs.shell import parse_command

_ENTRIES = EntryDecoder(Entry)
_DETAILS = EntryDecoder(Details)
_PROGRESS = EntryDecoder(ProgressEntry)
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
        self._early_results: deque[tuple[Event, str, Entry]] = deque(maxlen=_MAX_EARLY_RESULTS)
        self._titles: dict[str, str] = {}

    def read(self, lines: Iterable[tuple[int, bytes]]) -> Log | None:
        for number, line in lines:
            self._builder.start_line(number)
            for entry in _ENTRIES.entries(line, self._log.tally):
                self._entry(entry, line)
        return self._finish() if self._is_recognised or self._log.events else None

    def _entry(self, entry: Entry, line: bytes) -> None:
        tally = self._log.tally
        if entry.type == "progress":
            tally.metadata += 1
            self._is_recognised |= bool(entry.session_id and entry.uuid)
            if entry.is_sidechain:
                self._thread(entry)  # An inline subagent's chain may run through it.
            if self._nested:
                self._nested_entry(entry)
        elif entry.type in METADATA_TYPES:
            self._metadata(entry)
        elif not (read := _READERS.get(entry.type)) or (
            entry.message is None and entry.type in ("user", "assistant")
        ):
            self._builder.count_unknown(entry.type, may_matter=unread.may_matter(line))
        elif entry.uuid in self._threads:
            tally.repeated += 1
        else:
            self._builder.agent_id = self._thread(entry)
            self._builder.start_entry(entry.timestamp, entry.cwd)
            self._identify(entry)
            self._responses.note_time(entry)
            events = len(self._log.events)
            read(self, entry)
            tally.metadata += len(self._log.events) == events

    def _thread(self, entry: Entry) -> str | None:
        """The entry's subagent. The oldest clients name none, and their chains tell them apart."""
        thread, named = None, self._named_subagent
        if entry.is_sidechain:
            thread = entry.agent_id or named or self._inline_thread(entry)
        elif entry.is_sidechain is None:
            thread = entry.agent_id or (self._last_subagent if named else None)
        self._last_subagent = thread or self._last_subagent
        if usable(entry.uuid):
            self._threads[entry.uuid] = thread
        return thread

    def _inline_thread(self, entry: Entry) -> str:
        """Where its chain is broken, any entry but a task continues the latest subagent."""
        blocks = blocks_of(entry.message.content if entry.message else None)
        is_task = entry.type == "user" and all(block.type != "tool_result" for block in blocks)
        thread = self._threads.get(entry.parent_uuid) or (None if is_task else self._last_subagent)
        return thread or f"inline-{self._log.lines}"

    def _identify(self, entry: Entry) -> None:
        if entry.session_id:
            self._is_recognised = True
            self._session_ids[entry.session_id] = self._log.lines
        if entry.team_name and entry.agent_name and not self._log.spawned_by:
            self._log.spawned_by = f"{entry.agent_name}@{entry.team_name}"
        if entry.message and self._log.client_version is None:
            self._is_recognised |= bool(entry.uuid or entry.message.content or entry.message.usage)
            self._log.client_version = entry.version
            self._log.is_automated = entry.entrypoint == "sdk-cli"

    def _metadata(self, entry: Entry) -> None:
        self._log.tally.metadata += 1
        self._is_recognised |= bool(entry.session_id or entry.summary)
        if title := entry.custom_title or entry.ai_title or entry.summary:
            self._titles[entry.type or ""] = title
        if (state := entry.worktree_session) and state.worktree_path:
            self._builder.project.add_worktree(state.worktree_path)
            folders = filter(None, (state.original_cwd, state.worktree_path))
            note_worktrees(self._log, self._builder.project, folders)
        if entry.relocated_cwd:
            self._builder.relocate(entry.relocated_cwd)

    def _nested_entry(self, entry: Entry) -> None:
        progress = _PROGRESS.part(entry.data)
        if progress and progress.agent_id and (copy := progress.message):
            copy.is_sidechain, copy.agent_id = True, progress.agent_id
            if copy.type in ("user", "assistant"):
                self._entry(copy, b"")

    def _assistant(self, entry: Entry) -> None:
        builder, message = self._builder, entry.message or Message()
        if entry.is_api_error_message:
            builder.add("error", "client", "api_failure", text_of(message.content))
        elif message.model != "<synthetic>":
            self._response(entry, message)

    def _response(self, entry: Entry, message: Message) -> None:
        builder, response = self._builder, self._responses.of(entry, message)
        if not entry.parent_uuid and not builder.agent_id:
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

    def _user(self, entry: Entry) -> None:
        blocks, has_result = [], False
        for block in blocks_of(entry.message.content if entry.message else None):
            if block.type == "tool_result":
                has_result = True
                self._result(entry, block)
            else:
                blocks.append(block)
        if blocks:
            self._voices.user(entry, blocks, is_beside_result=has_result)
            self._responses.note_prompt(entry)

    def _result(self, entry: Entry, block: Block) -> None:
        builder, text = self._builder, text_of(block.content)
        is_error = block.is_error or text.startswith("<tool_use_error>")
        outcome = claude_tools.failure_outcome(text, entry) if is_error else "ok"
        result = builder.add_result(block.tool_use_id, outcome, text)
        if call := builder.take_call(block.tool_use_id):
            self._pair(call, result, text, entry)
        elif usable(block.tool_use_id):
            self._early_results.append((result, text, entry))
        if outcome == "rejected":
            self._voices.rejection(result, claude_tools.rejection_feedback(text))

    def _pair(self, call: Call, result: Event, text: str, entry: Entry) -> None:
        builder, kind = self._builder, call.event.tool_class if result.outcome == "ok" else None
        details = _DETAILS.part(entry.tool_use_result) if kind in _DETAILED_TOOLS else None
        if kind == "edit":
            call.targets[0].change = claude_tools.applied_change(call.arguments, details)
        elif kind == "shell":
            add_script_edits(builder, call, entry.tool_use_result)
        builder.pair(call, result, text)
        if kind == "plan" and result.tool != "EnterPlanMode":
            builder.approve_plan(result, (details and details.plan) or call.event.text or text)
        elif details and kind == "agent":
            result.child_id = details.teammate_id or details.agent_id
        elif kind and result.tool == "SendMessage":  # It sets a teammate or subagent to work again.
            result.child_id = string(call.arguments, "to", "recipient") or None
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

    def _system(self, entry: Entry) -> None:
        if entry.subtype in ("compact_boundary", "microcompact_boundary"):
            self._builder.add("user", "client", "compaction")
        elif entry.subtype == "api_error":
            self._builder.add("error", "client", "api_retry")
        elif entry.subtype == "local_command":
            self._voices.local_command(entry)
        elif entry.subtype == "scheduled_task_fire":
            self._voices.scheduled_task_fired()

    def _attachment(self, entry: Entry) -> None:
        self._voices.attachment(entry)

    def _queue_operation(self, entry: Entry) -> None:
        self._voices.queue_operation(entry)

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


_READERS: dict[str | None, Callable[[ClaudeReader, Entry], None]] = {
    "user": ClaudeReader._user,
    "assistant": ClaudeReader._assistant,
    "system": ClaudeReader._system,
    "attachment": ClaudeReader._attachment,
    "queue-operation": ClaudeReader._queue_operation,
}
