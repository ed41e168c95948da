"""The reader of Codex rollouts: one thread, from one file or from its several files in a row."""

from collections.abc import Iterable

from rework.logs import prompts, unread
from rework.logs.builder import LogBuilder
from rework.logs.codex.calls import Calls
from rework.logs.codex.entries import (
    ENTRIES,
    METADATA_TYPES,
    Entry,
    Payload,
    text_at,
)
from rework.logs.codex.replay import Replay
from rework.logs.codex.steps import Steps
from rework.logs.codex.voices import Voices
from rework.logs.content import text_of
from rework.logs.events import Log, Tally

_TURN_STARTS = ("task_started", "turn_started")
_TURN_ENDS = ("task_complete", "turn_complete", "turn_aborted")


class CodexReader:
    def __init__(self, stem: str, tally: Tally) -> None:
        self._log = Log(stem, None, "codex", tally=tally, is_named_after_file=True)
        self._builder = LogBuilder(self._log)
        self._steps = Steps(self._builder, stem)
        self._calls = Calls(self._builder, self._steps)
        self._voices = Voices(self._builder)
        self._header: Payload | None = None
        self._replay = Replay(Payload(), None)

    def read(self, lines: Iterable[tuple[int, bytes]]) -> Log:
        for number, line in lines:
            self._builder.start_line(number)
            for entry in ENTRIES.entries(line, self._log.tally):
                self._entry(entry, entry.payload or Payload(), line)
        self._calls.finish()
        self._steps.finish()
        is_derived = self._log.tally.repeated or (self._header and self._header.forked_from_id)
        self._log.is_only_copy = bool(is_derived) and not (self._log.events or self._log.responses)
        return self._builder.finish()

    def _entry(self, entry: Entry, payload: Payload, line: bytes) -> None:
        log, type = self._log, entry.type
        if type == "turn_context" or payload.type in _TURN_STARTS:
            self._start_turn(payload)
        if type != "session_meta" and self._replay.holds(entry):
            log.tally.repeated += 1
            if payload.info:
                self._steps.count_tokens(payload.info, is_copy=True)
        else:
            events = len(log.events)
            is_context = type in ("session_meta", "turn_context")
            self._builder.start_entry(entry.timestamp, payload.cwd if is_context else None)
            if type == "event_msg":
                payload = payload.item or payload if payload.type == "item_completed" else payload
                name, is_read = payload.type, self._event(payload, entry.ordinal)
            elif type == "response_item":
                name, is_read = payload.type, self._response_item(payload)
            else:
                name, is_read = type, self._other(entry, payload)
            if is_read or name in METADATA_TYPES:
                log.tally.metadata += len(log.events) == events
            else:
                self._builder.count_unknown(name, may_matter=unread.may_matter(line))
        if payload.type in _TURN_ENDS:
            self._replay.end_turn()
            self._steps.end_turn()
            self._voices.end_turn()

    def _start_turn(self, payload: Payload) -> None:
        is_new = payload.turn_id not in (None, self._steps.turn)
        if is_new or payload.type in _TURN_STARTS:
            self._steps.end_turn()
            self._voices.start_turn()
        if payload.turn_id:
            self._replay.start_turn(payload.turn_id)
        if is_new:
            self._steps.turn = payload.turn_id
            self._steps.start_turn()
        self._steps.may_be_copies = self._replay.may_hold_more

    def _other(self, entry: Entry, payload: Payload) -> bool:
        if entry.type == "session_meta":
            self._session_meta(entry, payload)
        elif entry.type == "turn_context":
            self._steps.model = payload.model
        elif entry.type == "token_usage_record":
            self._steps.entry_usage(payload)
        elif entry.type == "compacted":
            self._compaction(payload.message or "")
        elif entry.type == "inter_agent_communication":
            self._voices.agent_message(text_of(payload.content))
        else:
            return False
        return True

    def _session_meta(self, entry: Entry, payload: Payload) -> None:
        """The first header names the log. A later one is a parent's, or opens a further file."""
        if self._header is None:
            self._header, self._replay = payload, Replay(payload, entry.timestamp)
            self._steps.root = payload.forked_from_id or payload.id or self._steps.root
            self._identify(payload)
        elif payload.id and payload.id != self._header.id:
            self._replay.has_parent = True
            self._steps.root = payload.forked_from_id or payload.id
        elif payload.history_base and payload != self._header:
            self._voices.revert_to(payload.history_base.end_ordinal_exclusive)
        elif entry.ordinal == 0:  # A revert of the first turn keeps no history at all.
            self._voices.revert_to(0)
        if payload.history_base:
            self._steps.resume()
        self._steps.may_be_copies = self._replay.may_hold_more

    def _identify(self, header: Payload) -> None:
        log = self._log
        log.session_id, log.client_version = header.id or log.session_id, header.cli_version
        log.is_named_after_file = not header.id
        log.is_automated = header.source == "exec"
        log.remote = text_at(header.git, "repository_url")
        if isinstance(header.source, dict) and "subagent" in header.source:
            spawn = text_at(header.source, "subagent", "thread_spawn", "parent_thread_id")
            log.agent_id = self._builder.agent_id = log.session_id
            # Not so a reviewer: its own turn is its parent's too, and older than its thread.
            self._replay.has_parent |= spawn is not None
            root = header.session_id if header.session_id != log.agent_id else None
            log.is_session_unsure = root is None
            log.session_id = root or spawn or header.parent_thread_id or log.session_id

    def _event(self, payload: Payload, ordinal: int | None) -> bool:
        match payload.type:
            case "token_count":
                if payload.info:
                    self._steps.count_tokens(payload.info, is_copy=False)
            case "user_message" | "UserMessage":
                self._steps.start_turn()
                self._voices.user_message(payload, ordinal)
            case "entered_review_mode" | "EnteredReviewMode":
                self._voices.start_review(text_at(payload.target, "instructions") or "", ordinal)
            case "exited_review_mode" | "ExitedReviewMode":
                self._voices.end_review()
            case "thread_goal_updated":
                if payload.goal and not self._replay.precedes(payload):
                    is_the_agents = self._calls.is_open("create_goal")
                    self._voices.goal(payload.goal, ordinal, is_the_agents=is_the_agents)
            case "patch_apply_end" | "FileChange":
                self._calls.patch(payload)
            case "exec_command_end" | "CommandExecution":
                self._calls.execution(payload)
            case "sub_agent_activity" | "SubAgentActivity":
                self._calls.spawned(payload)
            case "turn_aborted":
                # Other reasons are the client's. And a fork ends a turn its original left open.
                if payload.reason in (None, "interrupted") and not self._replay.precedes(payload):
                    self._builder.add("user", "client", "interruption")
            case "thread_rolled_back":
                self._voices.roll_back(payload.num_turns or 0)
            case "task_complete" | "turn_complete":
                if payload.error:
                    message = text_at(payload.error, "message") or text_at(payload.error)
                    self._builder.add("error", "client", "api_failure", message)
            case "error":
                self._builder.add("error", "client", "api_failure", payload.message)
            case "stream_error":
                self._builder.add("error", "client", "api_retry", payload.message)
            case other:
                return other in _TURN_STARTS
        return True

    def _response_item(self, payload: Payload) -> bool:
        match payload.type:
            case "reasoning":
                self._builder.add_words(self._steps.current(), None)
            case "message" if payload.role == "assistant" and self._voices.awaits_review:
                self._voices.review_report(text_of(payload.content))
            case "message" if payload.role == "assistant":
                text = text_of(payload.content)
                self._builder.add_words(self._steps.current(), text)
                self._voices.propose_plan(prompts.element(text, "proposed_plan"))
            case "message":
                if payload.role == "user":
                    self._voices.context_message(text_of(payload.content))
            case "agent_message":
                self._voices.agent_message(text_of(payload.content))
            case "function_call" | "custom_tool_call" | "local_shell_call":
                self._voices.note_work()
                self._calls.call(payload)
            case "function_call_output" if payload.name and not payload.call_id:
                if payload.name == "proposed_plan":  # The client's own, and no call's result.
                    self._voices.propose_plan(text_of(payload.output))
            case "function_call_output" | "custom_tool_call_output":
                self._calls.output(payload)
            case _:
                return False
        return True

    def _compaction(self, summary: str) -> None:
        """The model can write the summary as a message, which is then no word to the person."""
        self._steps.set_lone_aside()
        last = self._steps.last
        for event in self._log.events[-1:] if last and not last.calls else ():
            if event.kind == "text" and event.text and summary.endswith(event.text):
                self._steps.take_back()
        self._builder.add("user", "client", "compaction")
