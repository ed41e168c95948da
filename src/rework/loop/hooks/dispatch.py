"""Hands one event to its hooks. A fault in one is recorded, and costs the others nothing."""

import json
import sys
from importlib import import_module
from typing import BinaryIO

from rework.errors import ReworkError
from rework.loop.hooks.occasion import Occasion, Reply
from rework.loop.state import State

# By event: the hook, which names both its module and its table in the settings, and its function.
HANDLERS = {
    "SessionStart": (("feedback", "on_start"), ("guard", "on_start"), ("gate", "on_start")),
    "UserPromptSubmit": (("feedback", "on_prompt"), ("scope", "on_prompt"), ("gate", "on_prompt")),
    "PostToolUse": (("scope", "on_edit"), ("guard", "on_edit")),
    "SubagentStop": (("claims", "on_subagent_stop"),),
    "Stop": (("claims", "on_stop"), ("gate", "on_stop")),
    "SessionEnd": (("feedback", "on_end"),),
}
# The context notice is installed apart from the others, and its command has this argument.
NOTICE = "context"
NOTICE_HANDLERS = {"SessionStart": (("context", "on_start"),), "Stop": (("context", "on_stop"),)}
EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# The hooks of these events say each thing once by themselves, however many copies run, as the
# notice does.
_IDEMPOTENT = ("UserPromptSubmit", "PostToolUse")
_MAX_INPUT_BYTES = 64_000_000


def answer(arguments: list[str], stdin: BinaryIO) -> bytes:
    """What to print for the event on stdin; nothing when all is well."""
    state = State()
    event = "input"
    try:
        raw = b"" if stdin.isatty() else stdin.read(_MAX_INPUT_BYTES)
        if arguments not in ([], [NOTICE]):
            raise ReworkError(f"Unknown argument {arguments[0]}; run `rework hooks install` again.")
        fields = _parse(raw)
        event = fields["hook_event_name"]
        if fields.get("tool_name") not in (None, *EDIT_TOOLS):
            return b""  # Someone has widened the matcher.
        occasion = Occasion(fields, state)
        if not (arguments or event in _IDEMPOTENT or _is_ours_to_answer(occasion, raw)):
            return b""
        handlers = NOTICE_HANDLERS.get(event, ()) if arguments else HANDLERS[event]
        return _output(event, [_run(*handler, occasion) for handler in handlers])
    except Exception as error:
        state.record_fault(event, error)
        return b""


def _parse(raw: bytes) -> dict[str, str]:
    try:
        fields = json.loads(raw.decode("utf-8-sig", "replace"))
    except ValueError:
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("session_id"), str):
        raise ReworkError("A hook got empty or broken input; check what else runs its command.")
    if str(fields.get("hook_event_name")) not in HANDLERS:
        raise ReworkError("A hook got an event that it does not serve; run `rework hooks install`.")
    return fields


def _is_ours_to_answer(occasion: Occasion, raw: bytes) -> bool:
    """The plugin and the settings may both hold the hooks. The first copy to arrive answers."""
    copy = f"{sys.executable} {sys.argv[0]}"
    try:
        return occasion.memory.owner(raw, copy) == copy
    except OSError as error:
        occasion.state.record_fault(occasion.event, error)
        return True


def _run(hook: str, function: str, occasion: Occasion) -> Reply:
    try:
        if getattr(occasion.settings, hook).enabled:
            return getattr(import_module(f"{__package__}.{hook}"), function)(occasion) or Reply()
    except Exception as error:
        occasion.state.record_fault(hook, error)
    return Reply()


def _output(event: str, replies: list[Reply]) -> bytes:
    output: dict[str, object] = {}
    if context := "\n\n".join(reply.to_model for reply in replies if reply.to_model):
        output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    if notice := "\n".join(reply.to_user for reply in replies if reply.to_user):
        output["systemMessage"] = notice
    if reason := "\n\n".join(reply.block for reply in replies if reply.block):
        output |= {"decision": "block", "reason": reason}
    return json.dumps(output).encode() + b"\n" if output else b""
