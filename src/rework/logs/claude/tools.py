"""Claude Code's tools: their classes, the files in their input, and what their results mean."""

import re
from itertools import chain
from typing import Any

from msgspec import Raw

from rework.logs import prompts
from rework.logs.builder import Call, LogBuilder
from rework.logs.claude.entries import Details, EditDiff, Entry, Hunk, ShellDetails
from rework.logs.clients import CLAUDE_CODE
from rework.logs.content import string
from rework.logs.events import CallOutcome, ToolClass
from rework.logs.lines import EntryDecoder
from rework.logs.programs import Effects
from rework.logs.targets import Change, Target

_CLASS_OF = CLAUDE_CODE.tool_classes()
_BROWSER = re.compile(r"(?i)browser|playwright|puppeteer|chrome|screenshot|preview|view_image")
_TEXT_KEYS = ("command", "prompt", "plan", "pattern", "query", "url", "skill", "message")

_REJECTIONS = ("The user doesn't want to", "[Request interrupted by user", "User chose to stay in")
_DENIAL = re.compile(
    r"Hook \w+:\S+ denied|PreToolUse:\S+ hook |\w+ operation blocked by hook"
    r"|Permission (?:for|to) .{0,300}? denied|Claude requested permissions"
    r"|This (?:Bash )?command (?:requires approval|contains multiple operations)|Blocked: "
    r"|\S+ is temporarily unavailable, so auto mode",
    re.DOTALL,
)
_CANCELLATIONS = (
    "Sibling tool call errored", "Cancelled: parallel tool call", "[Tool call did not complete",
    "[Tool call skipped", "[Request interrupted: ", "[This turn ended before it finished",
)  # fmt: skip
_NO_CHOICE = "(notes only)"
_FEEDBACK = re.compile(r"the user said:|following reason for the rejection:")
_DETAILS = EntryDecoder(ShellDetails)


def tool_class(tool: str) -> ToolClass:
    return _CLASS_OF.get(tool) or ("browser" if _BROWSER.search(tool) else "other")


def call_text(arguments: dict[str, Any]) -> str | None:
    return None if arguments.keys().isdisjoint(_TEXT_KEYS) else string(arguments, *_TEXT_KEYS)


def file_target(kind: ToolClass, arguments: dict[str, Any]) -> Target:
    path = string(arguments, "file_path", "notebook_path", "path") or ""
    return Target("read", path, _read_range(arguments)) if kind == "read" else Target("edit", path)


def _read_range(arguments: dict[str, Any]) -> str:
    offset, limit, pages = map(_numbers, map(arguments.get, ("offset", "limit", "pages")))
    offset = "" if offset in ("0", "1") else offset  # Both mean the start.
    return f"{offset}:{limit}:{pages}".rstrip(":") or "all"


def _numbers(value: Any) -> str:
    if not value:
        return ""
    if type(value) is int and 0 < value < 10**9:
        return str(value)
    parts = value[:4] if isinstance(value, list) else [value]
    text = " ".join(str(part) for part in parts if part and isinstance(part, str | int | float))
    return "-".join(re.findall(r"\d{1,9}", text)[:4])


def applied_change(arguments: dict[str, Any], details: Details | None) -> Change:
    """An edit as the client applied it or, where the result does not say, as the call asked."""
    hunks = details and details.structured_patch
    change = hunks_change(hunks) if hunks else _asked_change(arguments)
    change.is_new = details.type == "create" if details else None
    return change


def hunks_change(hunks: list[Hunk]) -> Change:
    change = Change.of_diff(chain.from_iterable([hunk.lines for hunk in hunks]))
    if hunks:
        context = next((n for n, line in enumerate(hunks[0].lines) if line[:1] in "+-"), 0)
        change.start_line = min(hunks[0].new_start + context, 2**31 - 1)
    return change


def _asked_change(arguments: dict[str, Any]) -> Change:
    edits = arguments.get("edits")
    parts = [e for e in edits if isinstance(e, dict)] if isinstance(edits, list) else [arguments]
    old = "\n".join(string(part, "old_string") or "" for part in parts)
    new = "\n".join(string(part, "new_string", "content", "new_source") or "" for part in parts)
    return Change.between(old, new)


def failure_outcome(text: str, entry: Entry) -> CallOutcome:
    """What an `is_error` result means: not every one is a failure of the work."""
    opening = text[:1000].lstrip().removeprefix("<tool_use_error>").removeprefix("Error: ")
    denial_kind = entry.tool_denial_kind
    # These come first, since the client words them as the person's refusal.
    if denial_kind in ("cancelled", "interrupted") or entry.interrupted_by_send_now:
        return "cancelled"
    if denial_kind == "user-rejected" or opening.startswith(_REJECTIONS):
        return "rejected"
    if opening.startswith(_CANCELLATIONS):
        return "cancelled"
    return "denied" if denial_kind or _DENIAL.match(opening) else "failed"


def answer_text(details: Details) -> str:
    """What the person chose for each question, and any note that they added to it."""
    answers, annotations = details.answers or {}, details.annotations or {}
    lines: list[str] = []
    for question in answers | annotations:
        choice, annotation = answers.get(question, ""), annotations.get(question)
        choices = choice if isinstance(choice, list) else [choice]
        note = string(annotation, "notes") if isinstance(annotation, dict) else None
        lines += map(str, choices)
        if note and note.strip() != str(choice).strip():  # A typed answer is its own note.
            lines.append(note)
    return "\n".join(line for line in lines if line not in ("", _NO_CHOICE))


def rejection_feedback(text: str) -> str:
    """The words that the person gave with a rejection, if any."""
    words = "".join(_FEEDBACK.split(text, maxsplit=1)[1:])
    words = prompts.unwrapped(words.partition("Note: The user's next message")[0])
    return "" if words.startswith("The user wants to clarify") else words


def add_script_edits(builder: LogBuilder, call: Call, details: Raw) -> None:
    """Complete a shell call's targets from the diff that the client takes around the command.

    That diff holds whatever changed in the repository meanwhile, so an editor's or a watcher's
    writes are in it too. A file counts only if the command can have written it.
    """
    found = _DETAILS.part(details) if b'"bashEditDiff"' in bytes(details) else None
    if not (found and (diff := found.bash_edit_diff)):
        return

    def file_of(target: Target) -> str:
        return builder.project.locate(target.path, call.cwd)[1] or ""

    changed = {file_of(edit): edit for edit in _edits(diff)}
    targets = [
        changed.pop(file_of(target), target) if target.action == "edit" else target
        for target in call.targets
    ]
    builder.set_targets(call, targets)
    command = (call.event.text or "").lower()
    named = [file for file in changed if file.rpartition("/")[2].lower() in command]
    # Tools keep their own notes in hidden folders. `shared` says that commands ran side by side.
    others = [file for file in changed if not re.match(r"\.[^/]+/", file) and not diff.shared]
    if call.may_write_unnamed and (written := named or others):
        builder.add_command(call, Effects(classes={"edit"}), [changed[file] for file in written])


def _edits(diff: EditDiff) -> list[Target]:
    changes: dict[str, Change | None] = dict.fromkeys(diff.changed_files)  # Some have no hunks.
    for file in diff.files:
        change = changes[file.file_path] = hunks_change(file.hunks)
        change.is_new = file.created
    return [Target("edit", path, change=change) for path, change in changes.items() if path]
