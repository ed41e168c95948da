"""The shell commands in a Codex call, and what its output says of how they went."""

import json
import re
import shlex
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, field

from rework.logs.codex.entries import Payload
from rework.logs.content import string
from rework.logs.lines import embedded_json

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
# Other strings are matched too, so that the text of a patch is never taken for an argument.
_SCRIPT_ARGUMENT = re.compile(
    rf"""(?s)["']?\b(cmd|command|workdir)["']?\s*:\s*({_STRING})|{_STRING}"""
)
_POLLED_SESSION = re.compile(r"""write_stdin\(\s*\{[^{}]{0,500}?session_id["']?\s*:\s*["']?(\d+)""")
_EXIT_CODE = re.compile(r"\n(?:Process exited with code |[Ee]xit[ _]code[:=]? ?)(-?\d{1,10})\b")
_RUNNING = re.compile(r"(?m)^(?:Process|Script) running with (session|cell) ID (\S+)")
_RESULT_OBJECT = re.compile(r'\{\s*"(?:chunk_id|wall_time_seconds|exit_code|session_id|output)"')
_MAX_RESULT_OBJECTS = 100
_JSON = json.JSONDecoder(strict=False)


class Command(Struct, gc=False):
    text: str
    folder: str | None = None
    exit_code: int | None = None


class Outputs(Struct, gc=False):
    """What one output says."""

    text: str  # What the commands printed, out of any JSON around it.
    exit_codes: list[int] = field(default_factory=list)
    running: set[str] = field(default_factory=set)  # Such as "session 7", or "cell 2" for a script.


def called_command(arguments: dict[str, Any]) -> Command:
    text = _command_line(arguments.get("cmd") or arguments.get("command"))
    return Command(text, string(arguments, "workdir", "working_directory"))


def executed_command(item: Payload) -> Command:
    folder = item.cwd
    if folder and folder.startswith("file://"):
        folder = re.sub(r"^file://(?:/(?=[A-Za-z]:))?", "", unquote(folder))
    code = item.exit_code if item.exit_code is not None or item.status == "completed" else 1
    return Command(_command_line(item.command), folder, code or 0)


def scripted_commands(script: str) -> list[Command]:
    """The commands that JavaScript spells out. Those that it computes show only once they ran."""
    commands: list[Command] = []
    if "exec_command" not in script and "shell_command" not in script:
        return commands
    last_end, folder = 0, None  # A `workdir` can stand before its command or after it.
    for match in _SCRIPT_ARGUMENT.finditer(script):
        if not match[1]:
            continue
        if match[1] != "workdir":
            commands.append(Command(_unquoted(match[2]), folder))
            last_end, folder = match.end(), None
        elif last_end and "}" not in script[last_end : match.start()]:
            commands[-1].folder, last_end = _unquoted(match[2]), 0
        else:
            folder, last_end = _unquoted(match[2]), 0
    return commands


def polled(tool: str, script: str, arguments: dict[str, Any]) -> set[str]:
    """What a call waits for, named as in `Outputs.running`."""
    if tool == "wait":
        return {f"cell {arguments.get('cell_id')}"}
    if tool == "write_stdin":
        return {f"session {arguments.get('session_id')}"}
    return {f"session {id}" for id in _POLLED_SESSION.findall(script)}


def read_outputs(text: str) -> Outputs:
    header = text[:300].partition("Output:")[0]
    running = set(map(" ".join, _RUNNING.findall(header))) if " running " in header else set()
    if not text.startswith(("Script ", "{")):
        return Outputs(text, list(map(int, _EXIT_CODE.findall(f"\n{header}"))), running)
    # A script prints what it likes, which is mostly each command's result as JSON.
    outputs, parts, end = Outputs("", [], running), [], 0
    for _ in range(_MAX_RESULT_OBJECTS):
        if not (opening := _RESULT_OBJECT.search(text, end)):
            break
        result, stop = {"output": opening[0]}, opening.end()
        with suppress(ValueError, RecursionError):
            result, stop = _JSON.raw_decode(text, opening.start())
        parts += [text[end : opening.start()], string(result, "output") or ""]
        _note_result(result, outputs)
        end = stop
    outputs.text = "".join(parts) + text[end:]
    if not parts:
        outputs.exit_codes = list(map(int, _EXIT_CODE.findall(text)))
    return outputs


def _note_result(result: dict[str, Any], outputs: Outputs) -> None:
    match result:
        case {"exit_code": int(code)} | {"metadata": {"exit_code": int(code)}}:
            outputs.exit_codes.append(code)
        case {"session_id": int(id)}:
            outputs.running.add(f"session {id}")


def _command_line(words: Any) -> str:
    if not isinstance(words, list):
        return words if isinstance(words, str) else ""
    words = [word for word in words if isinstance(word, str)]
    is_script = len(words) > 2 and words[-2].lower() in ("-c", "-lc", "-command")
    return words[-1] if is_script else shlex.join(words)


def _unquoted(literal: str) -> str:
    """The value of a JavaScript string. In a template, `${x}` reads as the shell's own."""
    if literal[0] == '"' and isinstance(value := embedded_json(literal), str):
        return value
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"(?s)\\(.)", lambda match: escapes.get(match[1], match[1]), literal[1:-1])
