"""Whether a call may have written a file that the log does not show. In doubt, it may have."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rework.logs.events import Event, Touch
from rework.logs.programs import unwrapped
from rework.logs.shell import parse_command

HANDBACK = "SubagentHandback"
_HARMLESS_TOOLS = (HANDBACK, "Skill", "ToolSearch", "SendMessage", "TaskOutput", "BashOutput")
_MAX_CHARACTERS = 20_000
_HEREDOC = re.compile(r"(?ms)<<-?\s*['\"]?(\w+)['\"]?([^\n]*).*?(?:^\t*\1$|\Z)")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\`$]|\\.|\$(?!\())*\"""")
# The normalizer's classes will not do here: they pass over a program that it does not know.
_HARMLESS = re.compile(
    r"(?:cd|pwd|ls|tree|cat|head|tail|nl|wc|grep|egrep|rg|find|fd|sed|sort|uniq|cut|tr|jq|diff|stat"
    r"|file|which|echo|printf|date|sleep|true|test|mkdir"
    r"|git (?:-C \S+ |--no-pager )*(?:status|diff|log|show|grep|blame|ls-files|rev-parse|add"
    r"|branch|apply --check))(?: |$)"
)
_WRITES_MORE = re.compile(
    r"(?<![\w-])(?:-(?:[uwAa]|exec\w*|delete)|--(?:write|in-place)|format|fmt|black|pre-commit)\b"
    r"(?!=)|\b(?:fix|update)"
)
_ELSEWHERE = ("gh", "glab", "curl", "ssh", "docker", "kubectl", "psql", "aws")


def may_write_unseen(call: Event, edits: Sequence[Touch], *, did_real_work: bool) -> bool:
    if call.tool_class != "shell":
        return call.tool_class in ("agent", "other", "browser") and call.tool not in _HARMLESS_TOOLS
    text = call.text or ""
    if len(text) > _MAX_CHARACTERS or len(text) < (call.characters or 0):
        return True
    command = _QUOTED.sub(_blanked, _HEREDOC.sub(r"\2", text))
    files = [touch.file or "" for touch in edits if touch.line == call.result_line]
    # A variable, a glob or a folder hides which files were written.
    shows_files = files and all(PurePosixPath(file).suffix for file in files)
    if "edit" in (call.command_classes or ()) and (not shows_files or re.search("[$*{]", command)):
        return True
    return not all(_is_plain(words, did_real_work) for words in _simple_commands(command))


def acts_elsewhere(call: Event) -> bool:
    """Whether what it changed may be no file at all."""
    if call.tool_class != "shell":
        return call.tool_class != "agent"
    commands = _simple_commands((call.text or "")[:_MAX_CHARACTERS])
    return any(words[0] in _ELSEWHERE or words[:2] == ["git", "push"] for words in commands)


def _blanked(quoted: re.Match[str]) -> str:
    return "$_" if quoted[0][0] == '"' and "$" in quoted[0] else "_"


def _simple_commands(command: str) -> Iterator[list[str]]:
    for part in re.split(r"[;|\n()`]|(?<![<>])&(?!>)", command.replace("\\\n", " ")):
        if words := unwrapped(part.split()):
            yield words


def _is_plain(words: list[str], did_real_work: bool) -> bool:
    """Whether a simple command writes only what the normalizer saw, if anything."""
    line = " ".join(words)
    if _HARMLESS.match(line):
        return words[0] not in ("find", "fd") or not re.search(" -(?:-?exec|delete|x)", line)
    effects = parse_command(re.sub(r" \d?[<>].*", "", line))
    if effects.targets:
        return True
    # A check may add a snapshot to real work, but does not replace it.
    is_check = bool(effects.classes & {"test", "lint"})
    return is_check and not did_real_work and not _WRITES_MORE.search(line)
