"""The little that a study asks of git."""

import os
from collections.abc import Iterable
from pathlib import Path

from rework.git import GitError, run

__all__ = ["GitError", "commit", "literal", "run", "succeeds", "why_no_repository"]

_STAND_IN = {"user.name": "rework", "user.email": "rework@localhost"}


def succeeds(folder: Path, *arguments: str) -> bool:
    try:
        run(folder, *arguments)
    except GitError:
        return False
    return True


def why_no_repository(folder: Path) -> str | None:
    """None where git can be used."""
    try:
        run(folder, "rev-parse", "--git-dir")
    except GitError as error:
        return "there is no git repository" if "not a git repository" in str(error) else str(error)
    return None


def literal(path: str) -> str:
    """A path that git does not take for a pattern, whatever is in its name."""
    return f":(literal){path or '.'}"


def commit(folder: Path, files: Iterable[str], message: str) -> str:
    """Commit a folder alone, with these files added. What else is staged stays staged."""
    tracked = set(os.fsdecode(run(folder, "ls-files", "-z")).split("\0"))
    new = [literal(file) for file in files if file not in tracked]
    if new:
        run(folder, "add", "--force", "--", *new)  # A global ignore list may name *.sql.
    identity = [
        word
        for key, value in _STAND_IN.items()
        if not succeeds(folder, "config", key)
        for word in ("-c", f"{key}={value}")
    ]
    words = [*identity, "commit", "--quiet", "--only", "--message", message]
    try:
        if not succeeds(folder, *words, "--", "."):
            run(folder, *words, "--no-gpg-sign", "--", ".")  # The key may be locked or missing.
    except GitError:
        if new:
            succeeds(folder, "rm", "--cached", "--force", "--quiet", "--", *new)
        raise
    return run(folder, "rev-parse", "HEAD").decode().strip()
