"""What git's output in a log shows of the session's repository: its remote and its worktrees."""

import re
from collections.abc import Iterable

from rework.logs.events import Log
from rework.logs.paths import Project

_MAX_CHARACTERS = 20_000
_MAX_WORKTREES = 100
_TELLING_COMMAND = re.compile(r"git (?:-[Cc] \S+ )*(?:push|pull|fetch|remote|worktree list)\b")
_MOVE = re.compile(r"(?:\bcd|\bpushd|\bgit -C) +(?:\"([^\"]*)\"|'([^']*)'|([^\s;&|)]+))")
# As `git push`, `git fetch` and `git remote -v` print it.
_REMOTE = re.compile(r"^(?:To|From|origin)[ \t]+(\w\S*?:\S+)(?: \(fetch\))?\r?$", re.MULTILINE)
_ADDRESS = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(\w[\w.-]+)(?::\d+/|[:/])/?(\w.*?)(?:\.git)?/?")
# As `git worktree list` prints it, with and without `--porcelain`.
_WORKTREE = re.compile(r"^worktree (.+?)\r?$|^(\S.*?) +[0-9a-f]{7,40} [\[(]", re.MULTILINE)


def note_git_output(log: Log, project: Project, command: str, cwd: str | None, output: str) -> None:
    """Keep what a command showed, unless it ran in another folder, and so perhaps repository."""
    if not _TELLING_COMMAND.search(command[:_MAX_CHARACTERS]):
        return
    folders = [".", *map("".join, _MOVE.findall(command))]
    if any(project.checkout(folder, cwd) != log.project for folder in folders):
        return
    output = output[:_MAX_CHARACTERS]
    if log.remote is None and (found := _REMOTE.search(output)):
        log.remote = found[1]
    if "worktree list" in command:
        note_worktrees(log, project, map("".join, _WORKTREE.findall(output)))


def note_worktrees(log: Log, project: Project, folders: Iterable[str]) -> None:
    """Keep the folders of one repository, the main one first, if the session's is among them."""
    listed = [project.checkout(folder) for folder in folders]
    if log.project in listed:
        log.worktrees = list(dict.fromkeys([*listed, *log.worktrees]))[:_MAX_WORKTREES]


def complete(log: Log, project: Project) -> None:
    """Add the worktrees that the session made, and give the remote one form."""
    log.remote = log.remote and remote_name(log.remote)
    if project.root and project.worktrees:
        note_worktrees(log, project, [*(log.worktrees or [project.root]), *project.worktrees])


def remote_name(address: str) -> str | None:
    """Host and path, which are the same over SSH and HTTPS. A user name or a token is cut."""
    found = _ADDRESS.fullmatch(address[:500])
    return f"{found[1]}/{found[2]}".lower() if found and "REDACTED" not in found[2] else None
