"""What the name of a folder tells, and how a person's pattern matches one."""

import re
import unicodedata
from fnmatch import fnmatchcase
from pathlib import Path

from rework.logs.events import Log
from rework.logs.paths import BRANCH

# shop-worktrees/fix-cart
BESIDE = re.compile(rf"(.*[^/])[-_](?:worktrees?|wt|trees)/{BRANCH}")
# shop/worktrees/fix-cart
INSIDE = re.compile(rf"(.+?)/(?:\.\w+/)?(?:\.?worktrees?|\.?trees|\.wt)/{BRANCH}")
# ~/.some-tool/worktrees/shop/fix-cart, where the repository shows only by its name.
APART = re.compile(
    rf"(.*/(?:(?:\.claude-|\.)?worktrees|(?:conductor|orca)/workspaces)/([^/]+))(?:/{BRANCH})?"
)
# …/vibe-kanban/worktrees/1a2b-fix-cart/shop
BY_TASK = re.compile(r".*/vibe-kanban/worktrees/[^/]+/([^/]+)")


def folders_of(log: Log) -> set[str]:
    """Where a session began and, if that is a worktree, the main folder as this log shows it."""
    beside = BESIDE.fullmatch(log.project or "")
    folders = (log.project, log.folder, *log.worktrees[:1], beside and beside[1])
    return {folder for folder in folders if folder}


def repository_name(folder_or_remote: str) -> str:
    return name_in(folder_or_remote.replace("\\", "/").rstrip("/")).casefold()


def repositories_of(log: Log) -> set[str]:
    """What joins a folder elsewhere to its project: its remote, and the name in its layout."""
    name = log.project and names_repository(log.project) and repository_name(log.project)
    return {repository for repository in (log.remote, name) if repository}


def names_repository(folder: str) -> bool:
    return bool(APART.fullmatch(folder) or BY_TASK.fullmatch(folder))


def is_worktree(folder: str) -> bool:
    return any(layout.fullmatch(folder) for layout in (APART, BESIDE, INSIDE))


def name_in(folder: str) -> str:
    """The repository's name, as far as a folder shows it."""
    if found := BY_TASK.fullmatch(folder) or APART.fullmatch(folder):
        return found.groups()[-1]
    return folder.rpartition("/")[2]


def matches(pattern: str, path: str) -> bool:
    """Whether a name, a path or a glob matches whole parts of a path, in any letter case."""
    pattern = in_full(pattern)
    if pattern == as_log_folder(path):
        return True
    pattern, path = _plain(pattern), _plain(path)
    return f"/{pattern}/" in f"/{path}/" or fnmatchcase(f"/{path}/", f"*/{pattern}/*")


def as_log_folder(project: str) -> str:
    """The name that Claude Code gives the folder of a project's logs."""
    return re.sub("[^A-Za-z0-9]", "-", project)


def in_full(pattern: str) -> str:
    """A path from the current or the home folder is spelt out. Any other pattern stays."""
    first = pattern.replace("\\", "/").partition("/")[0]
    return str(Path(pattern).expanduser().resolve()) if first in (".", "..", "~") else pattern


def plain_parts(path: str) -> list[str]:
    """The parts by which paths are compared. The first is empty if the path begins at the root."""
    return [""] * path.startswith(("/", "\\")) + _plain(path).split("/")


def _plain(path: str) -> str:
    """macOS stores accents and Hangul decomposed, and a keyboard types them composed."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").strip("/").casefold()
