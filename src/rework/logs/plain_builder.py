"""The builder for a client whose every call has one result, and whose tools are the usual ones.

Such clients differ in what they call a tool's arguments, and extensions add more spellings.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from rework.logs import prompts, unread
from rework.logs.builder import Call, LogBuilder
from rework.logs.clients import Client
from rework.logs.content import seconds_of, string
from rework.logs.events import CallOutcome, Event, Log, Response, Tally, ToolClass
from rework.logs.lines import embedded_json
from rework.logs.shell import parse_command
from rework.logs.targets import Change, Target, patch_targets

# A prompt that comes later than this after unfinished work takes it up again, and steers nothing.
MAX_STEERING_MILLISECONDS = 300_000

_PATHS = ("path", "filePath", "file_path")
_PATCHES = ("patchText", "input", "patch")
_OLD_TEXTS = ("oldText", "oldString", "old_str", "old_string", "old_text")
_NEW_TEXTS = (
    "newText", "newString", "new_str", "new_string", "new_text", "content", "file_text",
)  # fmt: skip
_TEXTS = ("command", "prompt", "task", "plan", "pattern", "query", "url", "skill", "summary")
_BROWSER = re.compile(r"(?i)browser|playwright|puppeteer|chrome|screenshot")


class PlainBuilder(LogBuilder):
    def __init__(self, client: Client, stem: str, tally: Tally) -> None:
        super().__init__(Log(stem, None, client.key, tally=tally, is_named_after_file=True))
        self._classes = client.tool_classes()

    def say(self, text: str, *, is_mid_turn: bool = False, has_image: bool = False) -> Event | None:
        """What reached the model as the user's, where the log does not say who wrote it."""
        if not (text := text.strip() or (prompts.IMAGE if has_image else "")):
            return None
        origin, kind, text = prompts.classify(text)
        event = self.add_utterance(
            origin, "queued" if is_mid_turn and kind == "typed" else kind, text
        )
        event.has_image = has_image and event.is_prompt
        return event

    def reply(self, kind_of_result: CallOutcome, words: str) -> None:
        """What the person wrote when they answered a question or turned a call down."""
        if words := words.strip():
            self.add_utterance("human", "answer" if kind_of_result == "ok" else "feedback", words)

    def compact(self, summary: str | None) -> None:
        self.add("user", "client", "compaction")
        if summary:
            self.add("user", "client", "summary", summary)

    def roll_back(self, lines: set[int]) -> None:
        """The person took back the turns on these lines."""
        undone = (event for event in self.log.events if event.is_prompt and event.line in lines)
        if first := next(undone, None):
            self.add("user", "client", "rollback").undoes_from_line = first.line

    def call(self, response: Response, call_id: str | None, tool: str, given: Any) -> Call:
        arguments = _as_object(given)
        kind = self._class_of(tool, arguments)
        text = None if kind in ("read", "edit") else string(arguments, *_TEXTS)
        # The same command is the same call, whatever the model called it this time.
        identity = text if kind == "shell" else arguments
        call = self.add_call(response, call_id, tool, kind, identity, text)
        path = string(arguments, *_PATHS)
        if kind == "read":
            self.set_targets(call, [Target("read", path or "", _read_range(arguments))])
        elif kind == "edit":
            self.set_targets(call, _edits(path, arguments))
            if change := call.targets[0].change:
                change.is_blind = tool.lower() == "write"
        elif kind == "shell" and text:
            if folder := string(arguments, "workdir", "cwd"):
                call.cwd = self.project.clean(folder, call.cwd)
            effects = parse_command(text, is_powershell=tool == "powershell")
            self.add_command(call, effects, effects.targets)
        elif kind == "search" and path:
            call.event.path = path.replace("\0", "")
        elif kind == "other" and unread.may_edit(arguments):
            self.count_unread(tool)
        return call

    def result(
        self,
        call_id: str | None,
        outcome: CallOutcome,
        text: str,
        applied: Change | None = None,
        path: str | None = None,
    ) -> Event:
        """`applied` and `path` are of an edit as it was made, which its call may not show."""
        result = self.add_result(call_id, outcome, text)
        if call := self.take_call(call_id):
            if applied and call.event.tool_class == "edit" and len(call.targets) == 1:
                _correct(call.targets[0], applied)
                if path and not call.targets[0].path:
                    call.targets[0].path = call.event.path = path.replace("\0", "")
            self.pair(call, result, text)
            if result.tool_class == "plan" and outcome == "ok" and call.event.text:
                self.approve_plan(result, call.event.text)
        return result

    def _class_of(self, tool: str, arguments: dict[str, Any]) -> ToolClass:
        kind = self._classes.get(tool.lower())
        if kind == "edit" and arguments.get("command") == "view":  # One tool for both.
            return "read"
        return kind or ("browser" if _BROWSER.search(tool) else "other")


def time_of(milliseconds: float | None) -> str | None:
    try:
        time = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds or 0)
    except (OverflowError, ValueError):
        return None
    return time.isoformat() if milliseconds else None


def milliseconds_of(timestamp: str | None) -> float | None:
    return None if (seconds := seconds_of(timestamp)) is None else seconds * 1000


def _as_object(given: Any) -> dict[str, Any]:
    """A patch comes as bare text, and some models wrap their arguments in a string."""
    if isinstance(given, str):
        parsed = embedded_json(given)
        return parsed if isinstance(parsed, dict) else {"input": given}
    return given if isinstance(given, dict) else {}


def _read_range(arguments: dict[str, Any]) -> str:
    span = arguments.get("view_range") or [arguments.get("offset"), arguments.get("limit")]
    ends = [*span, None, None][:2] if isinstance(span, list) else [None, None]
    first, last = (n if type(n) is int and 0 < n < 10**9 else "" for n in ends)
    return f"{'' if first == 1 else first}:{last}".rstrip(":") or "all"


def _edits(path: str | None, arguments: dict[str, Any]) -> list[Target]:
    if patched := patch_targets(string(arguments, *_PATCHES) or ""):
        return patched
    listed = arguments.get("edits") or arguments.get("multi")
    listed = embedded_json(listed) if isinstance(listed, str) else listed
    by_path: dict[str, list[dict[str, Any]]] = {path: [arguments]} if path else {}
    for part in listed if isinstance(listed, list) else [listed]:
        if isinstance(part, dict):
            by_path.setdefault(string(part, *_PATHS) or path or "", []).append(part)
    targets = [Target("edit", file, None, _asked(parts)) for file, parts in by_path.items()]
    return targets or [Target("edit", "")]


def _asked(parts: list[dict[str, Any]]) -> Change | None:
    old, new = ([string(part, *names) for part in parts] for names in (_OLD_TEXTS, _NEW_TEXTS))
    if all(text is None for text in (*old, *new)):
        return None
    return Change.between("\n".join(filter(None, old)), "\n".join(filter(None, new)))


def _correct(target: Target, applied: Change) -> None:
    if target.is_patch:
        return
    if applied.added or applied.removed:
        target.change = applied
    elif target.change:
        target.change.is_new = applied.is_new


def unified_change(diff: str) -> Change:
    """The change in one file's unified diff."""
    hunk = re.search(r"^@@ -[\d,]+ \+(\d{1,9}).*\n", diff, re.MULTILINE)
    if hunk is None:
        return Change()
    lines = diff[hunk.end() :].split("\n")
    change = Change.of_diff(lines)
    context = next((n for n, line in enumerate(lines) if line.startswith(("+", "-"))), 0)
    change.start_line = int(hunk[1]) + context
    return change
