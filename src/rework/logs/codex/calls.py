"""A rollout's calls and their results. Patches are edits, and plain shell reads are reads.

By default the model calls one tool, `exec`, with a script. Each patch in a script becomes a call of
its own. The script's commands stay together as one shell call, which fails if any of them does.
"""

from itertools import islice
from typing import Any

from msgspec import Struct, field

from rework.logs import unread
from rework.logs.builder import Call, LogBuilder
from rework.logs.clients import CODEX
from rework.logs.codex import commands
from rework.logs.codex.commands import Command
from rework.logs.codex.entries import Payload, json_object, text_at
from rework.logs.codex.steps import Steps
from rework.logs.content import string, text_of
from rework.logs.events import CallOutcome, Event
from rework.logs.shell import parse_command
from rework.logs.targets import Change, Target, patch_targets

_CLASS_OF = CODEX.tool_classes()
_OPENINGS: dict[CallOutcome, tuple[str, ...]] = {
    "rejected": ("aborted by user", "exec command rejected by user", "patch rejected by user"),
    "failed": (
        "apply_patch verification failed", "failed to parse", "exec_command failed",
        "write_stdin failed", "Script failed",
    ),
    "cancelled": ("Script terminated",),
}  # fmt: skip
_PATCH_OUTCOMES: dict[str | None, CallOutcome] = {"completed": "ok", "declined": "rejected"}
_RECENT_SLOW_CALLS = 20
_KILLED = -1  # The exit code of a process that the client ended, as it does when it quits.


class _Run(Struct, gc=False):
    """A call, and what is known so far of how it went."""

    call: Call
    script: str = ""
    asked: list[Command] = field(default_factory=list)
    executed: list[Command] = field(default_factory=list)  # Only paginated rollouts list these.
    exit_codes: list[int] = field(default_factory=list)  # As its outputs give them.
    polls: set[str] = field(default_factory=set)
    running: set[str] = field(default_factory=set)
    interim: Event | None = None  # The output that said that it is still running.
    printed: str = ""  # All of that output.
    outcome: CallOutcome = "ok"
    has_patch_calls: bool = False

    def unreported(self) -> set[str]:
        """A script's commands with no known end. It need not print that they are still running."""
        is_over = self.outcome != "ok" or self.has_patch_calls or not self.script
        if is_over or len(self.asked) <= max(len(self.executed), len(self.exit_codes)):
            return set()
        ended = {command.text for command in self.executed}
        return {f"command {command.text}" for command in self.asked if command.text not in ended}


class Calls:
    def __init__(self, builder: LogBuilder, steps: Steps) -> None:
        self._builder = builder
        self._steps = steps
        self._open: dict[str | None, _Run] = {}  # Calls that have no output yet, by id.
        self._slow: dict[str, _Run] = {}  # Calls that outlasted their output, by what was running.
        self._outlasting: list[_Run] = []
        self._ended: set[str] = set()
        self._closed_ids: set[str | None] = set()
        self._children: dict[str | None, str | None] = {}  # By the id of the call that spawned it.
        self._superseded: set[tuple[int, int]] = set()

    def is_open(self, tool: str) -> bool:
        """Whether the model is calling this tool, directly or from a script."""
        return any(tool == run.call.event.tool or tool in run.script for run in self._open.values())

    def call(self, payload: Payload) -> None:
        builder, tool = self._builder, payload.name or "local_shell"
        arguments = json_object(payload.arguments or payload.action)
        match arguments.get("command"):
            case ["apply_patch" | "applypatch", str(patch)]:  # Older clients patch this way.
                tool, arguments = "apply_patch", arguments | {"input": patch}
        kind = _CLASS_OF.get(tool, "other")
        script = payload.input or "" if tool == "exec" else ""
        asked = commands.scripted_commands(script)
        if kind == "shell" and tool != "exec":
            asked = [commands.called_command(arguments)]
        text = "\n".join(command.text for command in asked) if kind == "shell" else None
        identity = text or payload.input or arguments
        call = builder.add_call(self._steps.current(), payload.call_id, tool, kind, identity, text)
        if folder := string(arguments, "workdir"):
            call.cwd = builder.project.clean(folder, call.cwd)
        if kind == "edit":
            patch = payload.input or string(arguments, "input") or ""
            builder.set_targets(call, patch_targets(patch))
        elif kind == "other" and unread.may_edit(arguments):
            builder.count_unread(tool)
        polls = commands.polled(tool, script, arguments)
        if unanswered := self._open.get(payload.call_id):
            self._describe(unanswered)
        self._open[payload.call_id] = _Run(call, script, asked, polls=polls)

    def patch(self, payload: Payload) -> None:
        """A `patch_apply_end`, or the `FileChange` that took its place."""
        builder, call_id, changes = self._builder, payload.call_id or payload.id, payload.changes
        outcome = "ok" if payload.success else _PATCH_OUTCOMES.get(payload.status, "failed")
        targets = [_changed_file(*entry) for entry in (changes or {}).items()]
        if run := self._open.get(call_id):
            run.outcome = outcome
            if targets and not run.call.targets:  # A shell command that Codex took for a patch.
                builder.set_targets(run.call, targets)
                run.has_patch_calls = True
        elif call_id not in self._closed_ids:
            if run := self._running_script():
                run.has_patch_calls = True
            response = self._steps.last or self._steps.current()
            call = builder.add_call(response, call_id, "apply_patch", "edit", changes, None)
            builder.set_targets(call, targets)
            builder.take_call(call_id)
            builder.pair(call, builder.add_result(call_id, outcome, ""), "")

    def execution(self, item: Payload) -> None:
        """A command has ended. That can be long after its call's output."""
        if item.source == "user_shell" or item.exit_code == _KILLED:
            return
        command, process = commands.executed_command(item), f"session {item.process_id}"
        self._ended.add(process)
        run = self._slow.get(process) or self._open.get(item.id or item.call_id)
        if run is None and (item.id or item.call_id) not in self._closed_ids:
            run = self._running_script(command.text)
        if run and (run.call.event.tool == "exec" or process in run.running):
            run.executed.append(command)
            if item.status == "declined":
                run.outcome = "rejected"
            if run.running:
                self._slow[process] = run  # For the call that waits for it.
            ended = {process, f"command {command.text}"}
            self._advance(run, ended, set(), item.aggregated_output or "")

    def spawned(self, activity: Payload) -> None:
        self._children[activity.event_id or activity.id] = activity.agent_thread_id

    def output(self, payload: Payload) -> None:
        builder, call_id, text = self._builder, payload.call_id, text_of(payload.output)
        run, outputs = self._open.pop(call_id, None), commands.read_outputs(text)
        builder.take_call(call_id)
        self._closed_ids.add(call_id)
        outcome = _stated_outcome(text)
        if run is None:
            builder.add_result(call_id, "failed" if any(outputs.exit_codes) else outcome, text)
            return
        # How a slow command ended is its own call's outcome, and not that of the call that waited.
        awaited = {} if run.asked else {n: self._slow[n] for n in run.polls & self._slow.keys()}
        owners = [awaited[name] for name in sorted(awaited)] or [run]
        for owner in owners:
            owner.exit_codes += outputs.exit_codes
        if outcome != "ok":
            has_script_ended = run.call.event.tool == "wait" and text.startswith("Script ")
            (owners[0] if has_script_ended else run).outcome = outcome
        if run.asked or (run.script and not awaited):
            run.running = outputs.running - run.polls - self._ended or run.unreported()
        if run.running:
            run.interim, run.printed = builder.add_result(call_id, "ok", text), outputs.text
            self._slow |= dict.fromkeys(run.running, run)
            self._outlasting.append(run)
        else:
            self._settle(run, builder.add_result(call_id, "ok", text), outputs.text)
        for name, owner in sorted(awaited.items()):
            has_ended = text.startswith("Script ") if "cell" in name else outputs.exit_codes
            ended = {name} if has_ended else set()
            if outputs.exit_codes and len(owner.exit_codes) >= len(owner.asked):
                ended = owner.running
            self._advance(owner, ended, outputs.running - self._ended, outputs.text)
        self._steps.end_without_counts()

    def finish(self) -> None:
        """A command that never ended, such as a server, keeps the output that it had."""
        log = self._builder.log
        for run in self._open.values():
            self._describe(run)
        for run in self._outlasting:
            if run.interim and run.running:
                self._settle(run, run.interim, run.printed)
        log.events = [e for e in log.events if (e.line, e.block) not in self._superseded]
        log.touches.sort(key=lambda touch: (touch.line, touch.block))

    def _running_script(self, command: str | None = None) -> _Run | None:
        """The script that ran a command or a patch: one that spells it out, or else the latest."""
        slow = islice(reversed(self._slow.values()), _RECENT_SLOW_CALLS)
        scripts = [run for run in reversed(self._open.values()) if run.script and not run.polls]
        scripts += [run for run in slow if run.script and run.running]
        spelling = [run for run in scripts if any(command == one.text for one in run.asked)]
        return next(iter(spelling or scripts), None)

    def _advance(self, run: _Run, ended: set[str], running: set[str], text: str) -> None:
        if not (run.interim and run.running):
            return
        run.running = (run.running - ended) | running
        self._slow |= dict.fromkeys(running, run)
        if not run.running:
            run.call.is_slow = True
            self._superseded.add((run.interim.line, run.interim.block))
            result = self._builder.add_result(run.call.event.call_id, "ok", text)
            self._settle(run, result, text)

    def _settle(self, run: _Run, result: Event, text: str) -> None:
        """Give a call its one result."""
        builder, call = self._builder, run.call
        patches = list(call.targets)
        done, has_failure = self._describe(run)
        outcome = "failed" if has_failure and run.outcome == "ok" else run.outcome
        builder.set_outcome(result, outcome)
        builder.pair(call, result, text, [*patches, *done] if outcome == "ok" else done)
        if call.event.tool_class == "agent":
            spawned = self._children.pop(result.call_id, None)
            result.child_id = spawned or text_at(json_object(text), "agent_id")
        elif call.event.tool_class == "ask" and (answers := _answers(text)):
            builder.add_utterance("human", "answer", answers)
        elif "tools.apply_patch(" in run.script and outcome == "ok" and not run.has_patch_calls:
            builder.count_unread("apply_patch")

    def _describe(self, run: _Run) -> tuple[list[Target], bool]:
        """Give the call its commands. Returns the files of the good ones, and if any failed."""
        builder, call = self._builder, run.call
        ran, codes = run.executed or run.asked, run.exit_codes
        if run.executed and not call.event.text:
            call.event.text = "\n".join(command.text for command in ran)
            call.event.characters = len(call.event.text)
        done, has_failure = [], not ran and any(codes)
        for place, command in enumerate(ran):
            code = command.exit_code
            if code is None:  # If the codes cannot be told apart, each command gets the worst.
                code = codes[place] if len(codes) == len(ran) else max(codes, key=abs, default=0)
            effects = parse_command(command.text, is_powershell=builder.project.is_windows)
            targets = [t for t in effects.targets if not (t.is_patch and run.has_patch_calls)]
            if run.script and command.folder:
                targets = [builder.in_folder(t, command.folder, call.cwd) for t in targets]
            builder.add_command(call, effects, targets)
            if code and (code != 1 or effects.classes != {"search"}):  # A search may find nothing.
                has_failure = True
            elif run.outcome == "ok" or command.exit_code is not None:
                done += targets
        return done, has_failure


def _stated_outcome(output: str) -> CallOutcome:
    for outcome, openings in _OPENINGS.items():
        if output.startswith(openings):
            return outcome
    return "ok"


def _changed_file(path: str, details: Any) -> Target:
    verb, content = text_at(details, "type"), text_at(details, "content") or ""
    if verb in ("add", "delete") and content:
        change = Change.between("", content) if verb == "add" else Change.between(content, "")
    else:
        change = Change.of_diff((text_at(details, "unified_diff") or "").split("\n"))
    change.is_new = verb == "add"
    return Target("edit", text_at(details, "move_path") or path, change=change, is_patch=True)


def _answers(output: str) -> str:
    """What the person chose and wrote, from the output of `request_user_input`."""
    words = []
    for answer in json_object(json_object(output).get("answers")).values():
        match answer:
            case {"answers": list(parts)}:
                words += [part.removeprefix("user_note: ") for part in parts if type(part) is str]
    return "\n".join(filter(None, words))
