"""The reader of Claude Code logs. It keeps file order; the record tree only annotates."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable

from rework.logs import prompts
from rework.logs.builder import Call, LogBuilder
from rework.logs.claude import tools as claude_tools
from rework.logs.claude.queue import PromptQueue
from rework.logs.claude.records import (
    METADATA_TYPES,
    Attachment,
    Block,
    Content,
    Details,
    Message,
    ProgressRecord,
    Record,
    Source,
    blocks_of,
    text_of,
)
from rework.logs.events import Event, Kind, Log, Origin, Response, Tally
from rework.logs.lines import RecordDecoder

_RECORDS = RecordDecoder(Record)
_DETAILS = RecordDecoder(Details)
_PROGRESS = RecordDecoder(ProgressRecord)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INTERRUPTIONS = re.compile(r"\A(?:\[Request interrupted by user[a-z ]*\]\s*)+")
_DETAILED_TOOLS = frozenset(("edit", "agent", "plan", "ask"))
_MAX_EARLY_RESULTS = 20
_STOP_EVENTS = ("Stop", "SubagentStop")
_SOURCES: dict[str | None, tuple[Origin, Kind]] = {
    "task-notification": ("client", "notification"),
    "auto-continuation": ("client", "injected"),
    "system": ("client", "injected"),
    "peer": ("agent", "message"),
    "channel": ("agent", "message"),
    "coordinator": ("agent", "message"),
}


class ClaudeReader:
    """Reads one log. `stem` is the file's name without suffixes."""

    def __init__(self, stem: str, tally: Tally, *, nested: bool) -> None:
        self._stem = stem
        self._named_subagent = stem.removeprefix("agent-") if stem.startswith("agent-") else None
        self._nested = nested
        self._log = Log("", None, "claude-code", tally=tally)
        self._builder = LogBuilder(self._log)
        self._queue = PromptQueue()
        self._is_recognised = False
        self._threads: dict[str | None, str | None] = {}  # By uuid.
        self._last_subagent: str | None = None
        self._session_ids: dict[str, int] = {}  # The last line of each.
        self._writers: list[tuple[Response, str | None]] = []
        self._prompt_parents: set[str | None] = set()
        self._hook_blocks: Counter[tuple[str | None, int, str]] = Counter()
        self._early_results: deque[tuple[Event, str, Record]] = deque(maxlen=_MAX_EARLY_RESULTS)
        self._titles: dict[str, str] = {}
        self._last_utterance: Event | None = None
        self._attached: Event | None = None  # The last queued text that an attachment delivered.

    def read(self, lines: Iterable[tuple[int, bytes]]) -> Log | None:
        for number, line in lines:
            self._builder.start_line(number)
            for record in _RECORDS.records(line, self._log.tally):
                self._record(record)
        return self._finish() if self._is_recognised or self._log.events else None

    def _record(self, record: Record) -> None:
        tally, read = self._log.tally, _READERS.get(record.type)
        if record.type == "progress":
            tally.metadata += 1
            self._is_recognised |= bool(record.session_id and record.uuid)
            if record.is_sidechain:
                self._thread(record)  # An inline subagent's chain may run through it.
            if self._nested:
                self._nested_record(record)
        elif record.type in METADATA_TYPES:
            self._metadata(record)
        elif read is None or (record.message is None and record.type in ("user", "assistant")):
            self._builder.count_unknown(record.type)
        elif record.uuid in self._threads:
            tally.repeated += 1
        else:
            self._builder.agent_id = self._thread(record)
            self._builder.start_record(record.timestamp, record.cwd)
            self._identify(record)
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
        if _usable(record.uuid):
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
        if record.worktree_session and record.worktree_session.worktree_path:
            self._builder.project.add_worktree(record.worktree_session.worktree_path)

    def _nested_record(self, record: Record) -> None:
        progress = _PROGRESS.part(record.data)
        if progress and progress.agent_id and (copy := progress.message):
            copy.is_sidechain, copy.agent_id = True, progress.agent_id
            if copy.type in ("user", "assistant"):
                self._record(copy)

    def _assistant(self, record: Record) -> None:
        builder, message = self._builder, record.message or Message()
        if record.is_api_error_message:
            builder.add("error", "client", "api_failure", text_of(message.content))
        elif message.model != "<synthetic>":
            self._response(record, message)

    def _response(self, record: Record, message: Message) -> None:
        builder = self._builder
        message_id = _usable(message.id) or _usable(record.request_id) or _usable(record.uuid)
        response = builder.response(
            message_id or f"{record.session_id or self._stem}:{self._log.lines}", message.model
        )
        response.is_inherited |= record.forked_from is not None
        self._writers.append((response, record.session_id))
        if (usage := message.usage) and usage.output_tokens >= response.output_tokens:
            response.input_tokens = usage.input_tokens
            response.output_tokens = usage.output_tokens
            response.cache_creation_tokens = usage.cache_creation_input_tokens
            response.cache_read_tokens = usage.cache_read_input_tokens
        for block in blocks_of(message.content):
            if block.type == "text":
                builder.add_words(response, block.text or "")
            elif block.type in ("thinking", "redacted_thinking"):
                builder.add_words(response, None)
            elif block.type == "tool_use":
                self._call(response, block)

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
            builder.set_command(call, text.replace("\\", "/") if tool == "PowerShell" else text)
        elif kind == "search" and (path := claude_tools.string(arguments, "path")):
            call.event.path = path.replace("\0", "")
        if self._early_results:
            self._pair_early_result(call)

    def _user(self, record: Record) -> None:
        blocks = []
        for block in blocks_of(record.message.content if record.message else None):
            if block.type == "tool_result":
                self._result(record, block)
            else:
                blocks.append(block)
        if blocks and (text := _typed_text(blocks)):
            self._user_text(record, text, any(block.type == "image" for block in blocks))

    def _user_text(self, record: Record, text: str, has_image: bool) -> None:
        origin, kind, text = prompts.classify(text)
        if kind == "interruption" and (typed := _INTERRUPTIONS.sub("", text)) not in ("", text):
            self._utter(origin, kind, text.removesuffix(typed).rstrip())
            origin, kind, text = prompts.classify(typed)
        if record.is_compact_summary:
            origin, kind = "client", "summary"
        elif origin == "human":
            source = _named(record.origin) or record.prompt_source
            if source in _SOURCES:
                origin, kind = _SOURCES[source]
            elif record.is_meta:
                origin, kind = "client", "injected"
            elif source == "queued" or record.prompt_source == "queued":
                kind = "queued" if kind == "typed" else kind
        event = self._utter(origin, kind, text)
        if event and event.is_prompt:
            event.has_image = has_image
            if record.parent_uuid:
                event.is_rewind = record.parent_uuid in self._prompt_parents
                self._prompt_parents.add(record.parent_uuid)

    def _utter(self, origin: Origin, kind: Kind, text: str, route: str = "user") -> Event | None:
        builder, last = self._builder, self._last_utterance
        if kind == "hook_block" and not self._is_new_hook_block(route):
            return None
        if last and last.step == builder.step and last.agent_id == builder.agent_id:
            if kind == "interruption" and last.outcome == "rejected":
                return None  # A rejection and the interruption that follows it are one event.
            if route == "user" and last is self._attached and text == last.text:
                return None
            if text.startswith("<local-command-stdout>") and last.kind == "command":
                # Only the client's own commands print, whatever new name they have.
                last.kind = "builtin"
                last.is_prompt = prompts.is_prompt("human", "builtin", last.text or "")
        self._queue.take(text)
        event = self._last_utterance = builder.add_utterance(origin, kind, text)
        if kind == "notification":
            event.child_id = prompts.element(text, "task-id") or None
        return event

    def _is_new_hook_block(self, route: str) -> bool:
        """One block can be logged both as a user record and as an attachment."""
        place = (self._builder.agent_id, self._builder.step)
        self._hook_blocks[*place, route] += 1
        other = "attachment" if route == "user" else "user"
        return self._hook_blocks[*place, route] > self._hook_blocks[*place, other]

    def _result(self, record: Record, block: Block) -> None:
        builder, text = self._builder, text_of(block.content)
        is_error = block.is_error or text.startswith("<tool_use_error>")
        outcome = claude_tools.failure_outcome(text, record.tool_denial_kind) if is_error else "ok"
        result = builder.add_result(block.tool_use_id, outcome, text)
        if call := builder.take_call(block.tool_use_id):
            self._pair(call, result, text, record)
        elif _usable(block.tool_use_id):
            self._early_results.append((result, text, record))
        if outcome == "rejected":
            self._last_utterance = result
            if feedback := claude_tools.rejection_feedback(text):
                builder.add_utterance("human", "feedback", feedback)

    def _pair(self, call: Call, result: Event, text: str, record: Record) -> None:
        builder, kind = self._builder, call.event.tool_class if result.outcome == "ok" else None
        details = _DETAILS.part(record.tool_use_result) if kind in _DETAILED_TOOLS else None
        if kind == "edit":
            call.targets[0].change = claude_tools.applied_change(call.arguments, details)
        builder.pair(call, result, text)
        if kind == "plan" and result.tool != "EnterPlanMode":
            builder.approve_plan(result, (details and details.plan) or call.event.text or text)
        elif details and kind == "agent":
            result.child_id = details.agent_id
        elif details and details.answers:
            builder.add_utterance("human", "answer", "\n".join(map(str, details.answers.values())))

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
            origin, kind, text = prompts.classify(text_of(record.content))
            if kind in ("command", "builtin"):
                self._utter(origin, "builtin", text)
            else:
                self._utter("client", "output", text)

    def _attachment(self, record: Record) -> None:
        attachment = record.attachment or Attachment()
        if attachment.type == "queued_command":
            origin, kind, text = _queued(attachment.prompt)
            source = _named(attachment.origin) or attachment.command_mode
            if origin == "human" and source not in (None, "prompt", "human"):
                origin, kind = _SOURCES.get(source, ("client", "injected"))
            self._attached = self._utter(origin, kind, text, "attachment")
        elif attachment.type == "hook_blocking_error" and attachment.hook_event in _STOP_EVENTS:
            error = attachment.blocking_error
            reason = error.get("blockingError") if isinstance(error, dict) else error
            reason = reason if isinstance(reason, str) else ""
            self._utter("hook", "hook_block", f"Stop hook feedback:\n{reason}", "attachment")

    def _queue_operation(self, record: Record) -> None:
        origin, kind, text = _queued(record.content)
        if record.operation == "enqueue" and kind == "queued":
            self._queue.enqueue(self._builder.add_utterance(origin, kind, text))
        elif record.operation == "popAll":
            self._queue.take(text)

    def _finish(self) -> Log:
        log = self._log
        log.events = self._queue.without_copies(log.events)
        threads = {event.agent_id: None for event in log.events}
        if threads and None not in threads:
            log.agent_id = next(iter(threads))
        # A fork can open with its original's id, and a copied file can have any name.
        ids = self._session_ids
        is_named = self._stem in ids or _UUID.fullmatch(self._stem)
        use_name = (is_named and not log.agent_id) or not ids
        log.session_id = self._stem if use_name else max(ids, key=ids.__getitem__)
        for response, writer in self._writers:
            response.is_inherited |= writer not in (None, log.session_id)
        titles = (self._titles.get(kind) for kind in ("custom-title", "ai-title", "summary"))
        log.title = next(filter(None, titles), None)
        return self._builder.finish()


_READERS: dict[str | None, Callable[[ClaudeReader, Record], None]] = {
    "user": ClaudeReader._user,
    "assistant": ClaudeReader._assistant,
    "system": ClaudeReader._system,
    "attachment": ClaudeReader._attachment,
    "queue-operation": ClaudeReader._queue_operation,
}


def _usable(id: str | None) -> str | None:
    """An id, unless a publisher's mask has made it the same as many others."""
    return None if id and "REDACTED" in id else id


def _named(source: Source | None) -> str | None:
    return source.kind if source and source.kind != "unclassified" else None


def _typed_text(blocks: list[Block]) -> str:
    """The text of a user's blocks. An image alone is a prompt too."""
    texts = [block.text for block in blocks if block.type == "text" and block.text]
    # The classifier sees wrappers only at a text's ends, and a block between may be one too.
    texts[1:-1] = [text for text in texts[1:-1] if text.isspace() or prompts.unwrapped(text)]
    text = "\n".join(texts).strip()
    return text or (prompts.IMAGE if any(block.type == "image" for block in blocks) else "")


def _queued(content: Content) -> tuple[Origin, Kind, str]:
    origin, kind, text = prompts.classify(_typed_text(blocks_of(content)))
    if kind == "typed" and re.match(r"/[\w:-]+(?:\s|$)", text):
        return prompts.command(text)
    return origin, "queued" if kind == "typed" else kind, text
