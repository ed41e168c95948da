"""Weighs a claim against a subagent's own thread and, while the work is fresh, against git."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from rework.logs.events import Event, Log, Touch
from rework.loop import worktree
from rework.loop.claims.wording import Claim, claim_of, is_patch

Answer = Literal["no claim", "supported", "unsupported", "unknown"]

_HANDBACK = "SubagentHandback"
_HARMLESS_TOOLS = (_HANDBACK, "Skill", "ToolSearch", "SendMessage", "TaskOutput", "BashOutput")
_MAX_COMMAND_CHARACTERS = 20_000
_HEREDOC = re.compile(r"(?ms)<<-?\s*['\"]?(\w+)['\"]?.*?(?:^\t*\1$|\Z)")
# What lets a command write although its class is harmless.
_WRITES_MORE = re.compile(
    r"--(?:fix|write|update)|\b(?:format|fmt|gofmt|black|xargs)\b|-exec\b|-delete\b|\bpatch +[-<]"
    r"|\bgit\b.{0,200}\b(?:apply|am|merge|rebase|cherry-pick|revert|restore|checkout|reset|stash|pull)\b"
)
_ACTS_ELSEWHERE = re.compile(
    r"(?:^|[;&|(\n]) *(?:gh|glab|curl|ssh|docker|kubectl|psql|aws|git push) "
)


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
        is_handed_back = calls and calls[-1].tool == _HANDBACK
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
    edited = [touch.file for touch in thread.edits if touch.file and touch.place != "unknown"]
    lack = _lack(claim, report, edited)
    calls = [call for call in thread.calls if call.outcome in ("ok", "failed", None)]
    commits = [c for c in calls if c.outcome == "ok" and "commit" in (c.command_classes or ())]
    if lack is None or (commits and not edited):
        return Check("supported", claim=claim)
    if not thread.is_whole or any(call.outcome is None for call in calls):
        return Check("unknown", "its own events are absent or incomplete", claim)
    if any(touch.place == "unknown" for touch in thread.edits):
        return Check("unknown", "the name of a file that it edited is lost", claim)
    if unclear := [call for call in calls if _may_write_unseen(call, thread)]:
        is_local = claim.files or not any(map(_acts_elsewhere, unclear))
        changed = _changed(folder, thread, claim) if folder and is_local else None
        if changed is None:
            return Check("unknown", "it ran something whose writes the log does not show", claim)
        if (lack := _lack(claim, report, edited + changed)) is None:
            return Check("supported", claim=claim)
    return Check("unsupported", lack, claim)


def _lack(claim: Claim, report: str, edited: list[str]) -> str | None:
    """What the claim needs and these edits do not hold."""
    real = [file for file in edited if not is_patch(file)]
    if not real:
        return (
            "it wrote only a patch file, which was not applied" if edited else "it edited no file"
        )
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
    """A report may give a path from any folder, so the shorter path need only end the longer."""
    ours = "/" + re.split(r"(?:^|/)(?:\.{2,3}|~)/", name.lower())[-1].lstrip("/")
    theirs = ("/" + file.lower().lstrip("/") for file in files)
    return any(ours.endswith(file) or file.endswith(ours) for file in theirs)


def _may_write_unseen(call: Event, thread: Thread) -> bool:
    if call.tool_class != "shell":
        return call.tool_class in ("agent", "other") and call.tool not in _HARMLESS_TOOLS
    classes = set(call.command_classes or ())
    command = _HEREDOC.sub("", (call.text or "")[:_MAX_COMMAND_CHARACTERS])
    harmless = {"read", "search", "vcs", "browser"}
    if all(is_patch(touch.file or "") for touch in thread.edits):
        harmless |= {"test", "lint"}  # They may add a snapshot to real work, but do not replace it.
    has_touches = any(touch.line == call.result_line for touch in thread.edits)
    if has_touches and not re.search(r"[$*{]", re.sub(r"'[^']*'", "", command)):
        harmless.add("edit")  # No variable or glob hides a file that it wrote.
    is_plain = classes and classes <= harmless and not _WRITES_MORE.search(command)
    return not is_plain or _acts_elsewhere(call)


def _acts_elsewhere(call: Event) -> bool:
    return call.tool_class == "other" or (
        call.tool_class == "shell" and bool(_ACTS_ELSEWHERE.search(call.text or ""))
    )


def _changed(folder: Path, thread: Thread, claim: Claim) -> list[str] | None:
    """The files that changed since the thread began, in any worktree. None if git cannot tell."""
    began = next((event.timestamp for event in thread.events if event.timestamp), None)
    if began is None or not shutil.which("git") or not worktree.top_of(folder):
        return None
    since = datetime.fromisoformat(began)
    listing = worktree.git(folder, "worktree", "list", "--porcelain") or ""
    tops = [Path(top) for top in re.findall(r"(?m)^worktree (.*)$", listing)]
    files = [file for top in tops for file in worktree.uncommitted(top)]
    # Git does not see a file that it ignores, or one outside the repository.
    named = [folder / Path(name).expanduser() for name in claim.files + claim.task_files]
    files += filter(Path.exists, named)
    changed = [f.as_posix() for f in files if worktree.changed_at(f) >= since.timestamp() * 1e9]
    options = ("--all", f"--since={began}", "--name-only", "--no-renames", "--format=", "-z")
    committed = (worktree.git(folder, "log", *options) or "").split("\0")
    return changed + list(filter(None, committed))
