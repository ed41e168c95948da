"""What git and the file system know of recent changes in a working tree."""

import os
import subprocess
from pathlib import Path

from rework.errors import ReworkError
from rework.git import GitError, start

_SECONDS = 5


def git(folder: Path, *arguments: str) -> str | None:
    """A command's output; None outside a repository. It takes no lock from the agent's own git."""
    try:
        process = start(folder, "--no-optional-locks", *arguments)
    except (GitError, OSError):  # Git is not installed, or the folder is gone.
        return None
    with process:
        try:
            output, _ = process.communicate(timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            raise ReworkError(f"git took over {_SECONDS} s in {folder}; try `git gc`.") from None
    return None if process.returncode else os.fsdecode(output)


def top_of(folder: Path) -> Path | None:
    top = git(folder, "rev-parse", "--show-toplevel")
    return Path(top.removesuffix("\n")).resolve() if top else None


def uncommitted(top: Path, within: Path | None = None) -> list[Path]:
    """The files that differ from HEAD, untracked and deleted ones included."""
    status = git(within or top, "status", "--porcelain", "-z", "-uall", "--no-renames", "--", ".")
    return [top / entry[3:] for entry in (status or "").split("\0") if entry]


def committed(top: Path, within: Path, since: int) -> list[Path]:
    """The files of the commits made in this working tree since then, in nanoseconds.

    The reflog tells those from commits that were pulled or checked out.
    """
    names = git(
        top, "log", "--walk-reflogs", f"--since=@{since // 10**9 - 1} +0000",
        "--extended-regexp", "--grep-reflog=^(commit|cherry-pick|revert)", "--no-show-signature",
        "--format=", "--name-only", "--no-renames", "-z", "HEAD", "--", f":(literal){within}",
    )  # fmt: skip
    return [top / name for name in (names or "").split("\0") if name]


def is_tracked(path: Path) -> bool:
    return bool(git(path.parent, "ls-files", "--", path.name))


def keep_out_of_git(path: Path) -> None:
    """Have this clone ignore a file, with no change to commit."""
    folder = path.parent
    if (top := top_of(folder)) and git(folder, "check-ignore", "--", path.name) is None:
        excludes = top / (git(top, "rev-parse", "--git-path", "info/exclude") or "").strip()
        excludes.parent.mkdir(exist_ok=True)
        with excludes.open("ab") as file:
            file.write(os.fsencode(f"\n**/{folder.name}/{path.name}\n"))


def changed_at(path: Path) -> int:
    """When a file last changed or moved, in nanoseconds. For one that is gone, its folder tells."""
    status = next(place for place in (path, *path.parents) if os.path.lexists(place)).lstat()
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
