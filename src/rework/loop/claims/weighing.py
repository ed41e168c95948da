"""Weighs a claim against a subagent's own thread and, while the work is fresh, against git."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from rework.logs.events import Event, Log, Touch
from rework.logs.paths import file_class
from rework.logs.programs import unwrapped
from rework.logs.shell import parse_command
from rework.loop import worktree
from rework.loop.claims.claim import Claim, claim_of, files_in, is_patch

Answer = Literal["no claim", "supported", "unsupported", "unknown"]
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


class Check(NamedTuple):
    answer: Answer
    reason: str = ""  # Completes "it reported a change, but".
    claim: Claim | None = None


class Thread(NamedTuple):
    """What one subagent did. It is not whole if its log has lost lines."""

    events: list[Event]
    edits: list[Touch]
    is_whole: bool = True

    @property
    def task(self) -> str:
        tasks = [e.text or "" for e in self.events if e.kind in ("task", "typed", "message")]
        return "\n\n".join(tasks)

    @property
    def calls(self) -> list[Event]:
        return [event for event in self.events if event.type == "tool_use"]

    @property
    def last_words(self) -> str:
        """The text of the last response, unless work or a new message followed it."""
        spoken = [e for e in self.events if e.origin != "client" and e.kind != "thinking"]
        words: list[str] = []
        while spoken and spoken[-1].kind == "text" and spoken[-1].step == self.events[-1].step:
            words.insert(0, spoken.pop().text or "")
        return "\n".join(words)

    @property
    def report(self) -> str:
        """In auto mode a report travels in a call, and the last words are only a farewell."""
        calls = self.calls
        is_handed_back = calls and calls[-1].tool == HANDBACK
        return calls[-1].text or "" if is_handed_back else self.last_words

    def ends_with(self, words: str) -> bool:
        logged, said = "".join(self.last_words.split()), "".join(words.split())
        return logged.endswith(said) and bool(self.report)


def threads_of(log: Log) -> dict[str | None, Thread]:
    is_whole = not (log.tally.damaged or log.tally.oversized)
    threads: dict[str | None, Thread] = defaultdict(lambda: Thread([], [], is_whole))
    for event in log.events:
        threads[event.agent_id].events.append(event)
    for touch in log.touches:
        if touch.action == "edit":
            threads[touch.agent_id].edits.append(touch)
    return dict(threads)


def check(thread: Thread, task: str, report: str, folder: Path | None = None) -> Check:
    """Whether the thread bears the report out. `folder` is its working folder, if still fresh."""
    claim = claim_of(task, report)
    if claim is None:
        return Check("no claim")
    named = files_in(task) + files_in(report)
    edited = [touch.file for touch in thread.edits if touch.file and not _is_scratch(touch, named)]
    lack = _lack(claim, task, report, edited)
    calls = [call for call in thread.calls if call.outcome in ("ok", "failed", None)]
    commits = [c for c in calls if c.outcome == "ok" and "commit" in (c.command_classes or ())]
    if lack is None or (commits and not edited):
        return Check("supported", claim=claim)
    if not thread.is_whole or any(call.outcome is None for call in calls):
        return Check("unknown", "its own events are absent or incomplete", claim)
    if any(touch.place == "unknown" for touch in thread.edits):
        return Check("unknown", "the name of a file that it edited is lost", claim)
    did_real_work = not all(map(is_patch, edited))
    unclear = [c for c in calls if may_write_unseen(c, thread.edits, did_real_work=did_real_work)]
    if unclear:
        # Where nobody names a file, the work may lie where git does not look.
        is_local = claim.files or (named and not any(map(acts_elsewhere, unclear)))
        changed = _changed(folder, thread, named) if folder and is_local else None
        if changed is None:
            return Check("unknown", "it ran something whose writes the log does not show", claim)
        if (lack := _lack(claim, task, report, edited + changed)) is None:
            return Check("supported", claim=claim)
    return Check("unsupported", lack, claim)


def _is_scratch(edit: Touch, named: list[str]) -> bool:
    """A plan, a memory or a temporary file is no work, unless the task or the report names it."""
    file = edit.file or ""
    is_named = any(_is_among(name, [file]) for name in named)
    return edit.place == "agent" and file_class(file) == "doc" and not is_named


def _lack(claim: Claim, task: str, report: str, edited: list[str]) -> str | None:
    """What the claim needs and these edits do not hold."""
    real = [file for file in edited if not is_patch(file)]
    # Notes beside a patch file do not apply it.
    is_described = len(real) < len(edited) and not any(
        file_class(file) != "doc" or _base(file) in f"{task} {claim.words}".lower() for file in real
    )
    if is_described:
        return "it wrote only a patch file, which was not applied"
    if not real:
        return "it edited no file"
    if missing := [file for file in claim.files if not _is_among(file, real)]:
        return f"it did not edit {', '.join(missing[:5])}"
    # A fix may well belong in another file than the task supposed, but then the report says where.
    if claim.task_files and not any(_is_among(file, real) for file in claim.task_files):
        is_explained = any(_base(file) in report.lower() for file in real)
        return None if is_explained else f"it did not edit {', '.join(claim.task_files[:5])}"
    return None


def _base(file: str) -> str:
    return file.rpartition("/")[2].lower()


def _is_among(name: str, files: Iterable[str]) -> bool:
    """A report may give a path from any folder, so the shorter path need only end the longer.

    A name may also have lost its start: "+page.svelte" and "User Guide.md" are read in part.
    """
    ours = re.split(r"(?:^|/)(?:\.{2,3}|~)/", name.lower())[-1].lstrip("/")
    ending = re.compile(rf"(?:(?<![a-z0-9_-])|(?=\.)){re.escape(ours)}$")
    theirs = (file.lower().lstrip("/") for file in files)
    return any(ending.search(file) or ours.endswith(f"/{file}") for file in theirs)


def _changed(folder: Path, thread: Thread, named: list[str]) -> list[str] | None:
    """The files that changed since the thread began, in any worktree. None if git cannot tell."""
    began = next((event.timestamp for event in thread.events if event.timestamp), None)
    if began is None or not worktree.top_of(folder):
        return None
    since = datetime.fromisoformat(began)
    listing = worktree.git(folder, "worktree", "list", "--porcelain") or ""
    tops = [Path(top) for top in re.findall(r"(?m)^worktree (.*)$", listing)]
    files = [file for top in tops for file in worktree.uncommitted(top)]
    # Git does not see a file that it ignores, or one outside the repository.
    files += filter(os.path.exists, (folder / os.path.expanduser(name) for name in named))
    changed = [f.as_posix() for f in files if worktree.changed_at(f) >= since.timestamp() * 1e9]
    options = ("--all", f"--since={began}", "--name-only", "--no-renames", "--format=", "-z")
    committed = (worktree.git(folder, "log", *options) or "").split("\0")
    return changed + list(filter(None, committed))


def may_write_unseen(call: Event, edits: Sequence[Touch], *, did_real_work: bool) -> bool:
    """Whether it may have written a file that the log does not show. In doubt, it may have."""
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
