"""Assembles a `Log` from what a reader finds: steps, calls paired with results, touches, plans."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from rework import scope
from rework.logs import cues, git_output, planned_paths, prompts, unread
from rework.logs.content import model_name
from rework.logs.events import (
    CallOutcome,
    Event,
    EventType,
    Kind,
    Log,
    Origin,
    PlannedPath,
    Response,
    Tokens,
    ToolClass,
    Touch,
)
from rework.logs.paths import MAX_PATH_CHARACTERS, Project, file_class
from rework.logs.programs import Effects
from rework.logs.targets import Change, Target, checksums

MAX_OUTPUT_CHARACTERS = 1000  # Kept of a tool's or the client's output.
_MAX_PAUSE_SECONDS = 300
_MAX_DIFFERENCE_CHARACTERS = 4000
_INSTRUCTIONS = re.compile(
    r"(?i)(?:^|/)(?:(?:claude|agents)(?:\.local|\.override)?|copilot-instructions"
    r"|\.claude/(?:rules/.*|feedback)|(?:agent-)?memor(?:y|ies)/.*)\.md$"
)
_CUT_KINDS = frozenset(("output", "injected", "summary", "api_retry", "api_failure"))
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Call(Struct, gc=False):
    """A call that waits for its result."""

    event: Event
    cwd: str | None
    arguments: Any
    targets: Sequence[Target] = ()
    may_write_unnamed: bool = False  # It runs a program that may write files besides `targets`.
    is_slow: bool = False  # It ended in a later step, and no earlier step may know how.


class LogBuilder:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.project = Project(None)
        self.agent_id: str | None = None  # The thread of the entry being read.
        self._cwd: str | None = None
        self._timestamp: str | None = None
        self._block = 0
        self._steps: dict[str | None, int] = defaultdict(int)
        # A queue for each id, because redaction can give many calls the same one.
        self._calls: dict[tuple[str | None, str | None], deque[Call]] = defaultdict(deque)
        self._repeat_keys: dict[int, int] = {}
        self._added: dict[str | None, set[int]] = defaultdict(set)
        self._approved_plans: list[tuple[Event, str]] = []
        self._side_requests: list[Tokens] = []  # Those that wait for a response to count with.

    def start_line(self, number: int) -> None:
        self.log.lines = number
        self._block = 0

    def start_entry(self, timestamp: str | None, cwd: str | None = None) -> None:
        self._timestamp = _utc(timestamp) if timestamp else None
        if cwd and cwd != self._cwd and len(cwd) <= MAX_PATH_CHARACTERS:
            if self._cwd is None:
                self.relocate(cwd)
            self._cwd = cwd

    def relocate(self, folder: str) -> None:
        """Make a folder the project from now on. The log stays with the first that it edited."""
        if len(folder) > MAX_PATH_CHARACTERS:
            return
        place, file = self.project.locate(f"{folder}/_")
        is_inside, self._cwd = self._cwd is not None and place == "project", folder
        if is_inside and file == "_":
            return  # It is the project already, or one of its worktrees.
        has_edits = any(t.action == "edit" and t.place == "project" for t in self.log.touches)
        if is_inside and has_edits:
            return  # Its files keep their names.
        self.project = Project(folder)
        if not has_edits:
            self.log.project, self.log.folder = self.project.root, folder

    def count_unknown(self, entry_type: str | None, *, may_matter: bool) -> None:
        _count(self.log.tally.unknown, entry_type)
        if may_matter:
            self.count_unread(entry_type)

    def count_unread(self, name: str | None) -> None:
        _count(self.log.tally.unread, name)

    @property
    def step(self) -> int:
        return self._steps[self.agent_id]

    def add(
        self, type: EventType, origin: Origin, kind: Kind | None = None, text: str | None = None
    ) -> Event:
        log, agent_id = self.log, self.agent_id
        step = self._steps[agent_id]
        event = Event("", agent_id, log.lines, self._block, step, type, origin, kind)
        event.timestamp = self._timestamp
        if text is not None:
            event.characters = len(text)
            event.text = text[:MAX_OUTPUT_CHARACTERS] if kind in _CUT_KINDS else text
        self._block += 1
        log.events.append(event)
        return event

    def add_utterance(self, origin: Origin, kind: Kind, text: str) -> Event:
        """A text in the user's role. What opens a subagent's thread is another model's writing."""
        if self.agent_id and origin in ("human", "plan") and kind not in ("feedback", "answer"):
            origin, kind = "agent", "task"
        event = self.add("user", origin, kind, text)
        event.is_prompt = not self.agent_id and prompts.is_prompt(origin, kind, text)
        if kind == "typed" and (tag := unread.wrapping_tag(text)):
            self.count_unread(tag)
        return event

    def add_response(self, message_id: str, model: str | None) -> Response:
        """The thread's next step."""
        line, agent_id = self.log.lines, self.agent_id
        step = self._steps[agent_id] = self._steps[agent_id] + 1
        response = Response(
            "", agent_id, step, message_id, line, line, self._timestamp, model_name(model)
        )
        self.log.responses.append(response)
        self.place_side_requests()
        return response

    def add_side_request(self, side: Tokens) -> None:
        """A request that is no step. It counts with the next response, or else with the last."""
        if side.context or side.output:
            self._side_requests.append(side)

    @property
    def has_side_requests(self) -> bool:
        return bool(self._side_requests)

    def place_side_requests(self) -> None:
        """Count those that still wait with the latest response."""
        while self._side_requests and self.log.responses:
            self.log.responses[-1].count_side(self._side_requests.pop())

    def take_back_response(self) -> None:
        """The latest response turns out to have been a side request for a summary."""
        last = self.log.responses.pop()
        self._steps[last.agent_id] -= 1
        self._side_requests += last.own, last.side
        events = self.log.events
        first = bisect_left(events, last.line, key=lambda event: event.line)
        events[first:] = [event for event in events[first:] if event.kind != "thinking"]
        for event in events[first:]:
            event.step = self.step
            if event.origin == "model":
                event.type, event.origin, event.kind = "user", "client", "summary"

    def add_words(self, response: Response, text: str | None) -> None:
        """What the model said, or with no text, that it thought."""
        self.add(
            "assistant", "model", "thinking" if text is None else "text", text
        ).step = response.step
        response.characters += len(text or "")

    def add_call(
        self,
        response: Response,
        call_id: str | None,
        tool: str,
        tool_class: ToolClass,
        arguments: Any,
        text: str | None,
    ) -> Call:
        event = self.add("tool_use", "model", None, text)
        try:
            encoded = _encode_sorted(arguments)
        except RecursionError:  # Nested only just shallowly enough to be decoded.
            encoded = b""
        event.step = response.step
        event.tool, event.tool_class, event.call_id = tool[:200], tool_class, call_id
        event.repeat_key = self._repeat_key((tool, encoded))
        response.calls += 1
        response.characters += len(encoded)
        call = Call(event, self._cwd, arguments)
        self._calls[self.agent_id, call_id].append(call)
        return call

    def set_targets(self, call: Call, targets: list[Target]) -> None:
        """The call's own path is that of its first edit, or else of its first read."""
        call.targets, event = targets, call.event
        for target in targets:
            if event.action is None or (event.action, target.action) == ("read", "edit"):
                event.path, event.action = target.path.replace("\0", ""), target.action

    def add_command(self, call: Call, effects: Effects, targets: list[Target]) -> None:
        """One of the call's command lines, with those of its files that count."""
        event = call.event
        event.command_classes = tuple(sorted(effects.classes.union(event.command_classes or ())))
        event.revert = event.revert or effects.revert
        call.may_write_unnamed |= effects.may_write_unnamed
        if targets:
            self.set_targets(call, [*call.targets, *targets])
        for folder in effects.worktrees:
            self.project.add_worktree(folder, call.cwd)

    def in_folder(self, target: Target, folder: str, cwd: str | None) -> Target:
        """A target of a command that ran in another folder than its call."""
        folder = self.project.clean(folder, cwd)
        if cwd and folder == self.project.clean(cwd):
            return target
        return structs.replace(target, path=self.project.clean(target.path, folder))

    def take_call(self, call_id: str | None) -> Call | None:
        key = (self.agent_id, call_id)
        waiting = self._calls.get(key)
        if waiting and len(waiting) == 1:
            del self._calls[key]
        return waiting.popleft() if waiting else None

    def add_result(self, call_id: str | None, outcome: CallOutcome, text: str) -> Event:
        event = self.add("tool_result", "tool")
        self.set_outcome(event, outcome)
        event.call_id = call_id
        event.characters, event.text = len(text), text[:MAX_OUTPUT_CHARACTERS]
        event.repeat_key = self._repeat_key(text)
        return event

    def set_outcome(self, result: Event, outcome: CallOutcome) -> None:
        result.outcome = outcome
        if outcome == "failed":
            result.type, result.kind = "error", "tool_failure"

    def pair(
        self, call: Call, result: Event, text: str, touched: Sequence[Target] | None = None
    ) -> None:
        """Give a call its result. Only now does it touch files: by default all its own, or none."""
        use = call.event
        use.outcome, use.result_line = result.outcome, result.line
        result.step = result.step if call.is_slow else use.step
        result.path, result.tool, result.tool_class = use.path, use.tool, use.tool_class
        if use.tool_class == "agent":
            result.text = text  # A subagent's report is kept whole.
        elif use.command_classes:
            result.cue = cues.output_cue(use.command_classes, text)
            git_output.note_git_output(self.log, self.project, use.text or "", call.cwd, text)
        if touched is None:
            touched = call.targets if result.outcome == "ok" else ()
        for position, target in enumerate(touched):
            self._add_touch(result, position, target, call.cwd)

    def approve_plan(self, result: Event, plan: str) -> None:
        if result.agent_id is None:
            self._approved_plans.append((result, plan))

    def _repeat_key(self, content: object) -> int:
        return self._repeat_keys.setdefault(hash(content), len(self._repeat_keys))

    def _add_touch(self, result: Event, position: int, target: Target, cwd: str | None) -> None:
        place, file = self.project.locate(target.path, cwd)
        is_shell = result.tool_class == "shell" and not target.is_patch
        touch = Touch(
            "", result.agent_id, result.line, result.block, position, result.step,
            result.timestamp, target.action, "shell" if is_shell else "tool",
            place, file, file_class(file) if file else None, target.read_range,
        )  # fmt: skip
        if target.change:
            self._describe_change(touch, target.change)
        self.log.touches.append(touch)

    def _describe_change(self, touch: Touch, change: Change) -> None:
        touch.is_new, touch.start_line = change.is_new, change.start_line
        is_known = change.is_new or not change.is_blind
        touch.lines_added = len(change.added)
        touch.lines_removed = len(change.removed) if is_known else None
        if touch.file:
            added, removed = checksums(change.added), checksums(change.removed)
            added, removed = added - removed, removed - added  # A line that only moved is neither.
            touch.added_checksums = tuple(sorted(added))
            touch.removed_checksums = tuple(sorted(removed))
            touch.lines_undone = len(removed & self._added[touch.file]) if is_known else None
            self._added[touch.file] |= added
            if _INSTRUCTIONS.search(touch.file):
                touch.difference = change.difference()[:_MAX_DIFFERENCE_CHARACTERS]

    def finish(self) -> Log:
        """Complete the log, once its `session_id` and `agent_id` are known."""
        log = self.log
        self.place_side_requests()
        _complete_responses(log.responses)
        git_output.complete(log, self.project)
        hand_overs = {r.step for r in log.responses if r.agent_id is None and not r.calls}
        for event in log.events:
            if event.kind == "text" and event.agent_id is None and event.step in hand_overs:
                event.cue = cues.closing_cue(event.text or "")
        main_prompts = [event for event in log.events if event.is_prompt]
        self._mark_declared_scope(main_prompts)
        self._add_planned_paths(main_prompts)
        times = [event.timestamp for event in log.events if event.timestamp]
        log.started_at, log.ended_at = min(times, default=None), max(times, default=None)
        own = [response for response in log.responses if response.agent_id == log.agent_id]
        log.ends_mid_turn = bool(own and own[-1].calls)
        if not any(prompt.origin == "human" for prompt in main_prompts):
            log.is_automated |= any(event.kind == "scheduled" for event in log.events)
        log.assign_to(log.session_id)
        return log

    def _mark_declared_scope(self, main_prompts: list[Event]) -> None:
        lines, matchers = [], []
        for prompt in main_prompts:
            if prompt.origin == "human" and (globs := scope.declared_scope(_own_text(prompt))):
                lines.append(prompt.line)
                matchers.append(scope.matcher([self.project.glob(glob) for glob in globs]))
        for touch in self.log.touches if lines else ():
            declarations = bisect_left(lines, touch.line)
            if declarations and touch.place == "project" and touch.file:
                touch.in_declared_scope = matchers[declarations - 1](touch.file)

    def _add_planned_paths(self, main_prompts: list[Event]) -> None:
        opening = next((prompt for prompt in main_prompts if _own_text(prompt)), None)
        handoffs = [prompt for prompt in main_prompts if prompt.origin == "plan"]
        texts: list[tuple[Event, str, Literal["prompt", "plan"]]] = [
            *((event, _own_text(event), "plan") for event in handoffs),
            *((event, plan, "plan") for event, plan in self._approved_plans),
        ]
        if opening and opening.origin == "human":
            texts.append((opening, _own_text(opening), "prompt"))
        if handoffs:
            self.log.handoff_from = planned_paths.transcript_session(_own_text(handoffs[0]))
        planned: dict[str, PlannedPath] = {}
        for event, text, source in sorted(texts, key=lambda entry: entry[0].line):
            for path, is_folder in planned_paths.planned_paths(text, self.project).items():
                row = (self.log.session_id, event.line, event.step, source, path, is_folder)
                planned.setdefault(path, PlannedPath(*row))
        self.log.planned_paths = list(planned.values())


def _count(counts: dict[str, int], name: str | None) -> None:
    name = name if name and re.fullmatch(r"[\w./-]{1,60}", name) else "?"
    counts[name] = counts.get(name, 0) + 1


def _own_text(prompt: Event) -> str:
    """A prompt's text as a request: of a command only its arguments, and not `/model`'s."""
    text = prompt.text or ""
    if prompt.kind not in ("command", "builtin"):
        return "" if text == prompts.IMAGE else text
    name, _, arguments = text.partition(" ")
    return arguments if prompt.kind == "command" or name in ("/plan", "/goal") else ""


def _complete_responses(responses: list[Response]) -> None:
    latest: dict[str | None, datetime] = {}
    for response in responses:
        if (output := response.output_tokens) is not None:
            response.is_undercounted = response.characters > max(1000, 40 * output)
        if response.timestamp:
            time = datetime.fromisoformat(response.timestamp)
            previous = latest.get(response.agent_id, time)
            seconds = round((time - previous).total_seconds())
            response.active_seconds = min(max(seconds, 0), _MAX_PAUSE_SECONDS)
            latest[response.agent_id] = max(time, previous)


def _utc(timestamp: str) -> str | None:
    try:
        time = datetime.fromisoformat(timestamp)
        if len(timestamp) == 24 and timestamp[4:20:3] == "--T::." and timestamp[23] == "Z":
            return timestamp
        time = time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None
    return time.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
